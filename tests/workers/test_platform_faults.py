"""Workers that crash, hang or send nonsense, and plans and settings that name them wrongly."""

import contextlib
import json
import os
import signal

import pytest

from tests.support.command import settings
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from tests.support.worker_programs import is_running
from tests.workers.trial import COMMAND, Trial, call, numbers


@pytest.fixture
def trial(dalang):
    """No worker may be left when a test ends."""
    made = Trial(dalang)
    yield made
    pids = made.pids() | {event["child"] for event in made.events("child")}
    wait_until(lambda: not any(map(is_running, pids)), "the workers have ended")


def command(*words):
    return settings(f"workers.trial.command={json.dumps(words)}")


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (command("no-such-program", "secret"), 'cannot start the worker "trial": no-such-program: No such file'),
        (command("python --key secret"), "python ...: No such file or directory. No shell splits a command"),
        (command("./plan.json"), 'cannot start the worker "trial": ./plan.json: Permission denied'),
        (command(*COMMAND, "exits"), 'the worker "trial" exited with status 7 before it said hello'),
        (command(*COMMAND, "babbles"), 'the worker "trial" did not start with hello'),
        (command(*COMMAND, "newer"), "speaks version 2 of the protocol, and this dalang speaks version 1"),
        (command(*COMMAND, "mute") + settings("worker.start_timeout=200ms"), "worker.start_timeout of 0.2 s"),
    ],
)
def test_a_program_that_is_no_worker(trial, options, message):
    assert "secret" not in trial.run(numbers(1), call("same"), options=options).failed(message).stderr


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({}, "exited with status 3"),
        ({"signal": int(signal.SIGKILL)}, "was ended by signal 9 (Killed)"),
        ({"leaves_child": True}, "exited with status 3"),
    ],
)
def test_a_crash(trial, arguments, message):
    result = trial.run(numbers(1_000_000), call("same"), call("crash", **arguments))
    result.failed(f'the function of same or crash failed: the worker "trial" {message}')


def test_a_crash_is_reported_while_the_input_stalls(trial, dalang):
    os.mkfifo(dalang.folder / "lines")
    with trial.start({"op": "read_text", "path": "lines"}, call("crash")) as process:
        with open(dalang.folder / "lines", "wb", buffering=0) as lines:
            with contextlib.suppress(BrokenPipeError):
                lines.write(b"a line\n" * 1_000_000)
            assert process.wait(PATIENCE_SECONDS) == 1
        assert b"exited with status 3" in process.stderr.read()


def test_a_hang_ends_at_the_timeout(trial):
    trial.run(numbers(1), call("hang"), options=settings("worker.timeout=2s")).failed(
        'hang failed: the worker "trial" sent nothing for the worker.timeout of 2 s'
    )


@pytest.mark.parametrize(("number", "status"), [(signal.SIGINT, 130), (signal.SIGKILL, -signal.SIGKILL)])
def test_a_worker_that_hangs_ends_with_its_host(trial, number, status):
    with trial.start(numbers(1), call("hang")) as process:
        wait_until(lambda: trial.events("call"), "the function is called")
        process.send_signal(number)
        assert process.wait(PATIENCE_SECONDS) == status


def test_a_worker_below_a_launcher_ends_with_its_killed_host(trial):
    launcher = command("sh", "-c", '"$@"; exit', "sh", *COMMAND)
    with trial.start(numbers(1), call("hang"), options=launcher) as process:
        wait_until(lambda: trial.events("call"), "the function is called")
        process.kill()
        wait_until(lambda: not any(map(is_running, trial.pids())), "the worker has ended")


@pytest.mark.parametrize(
    ("kind", "message"),
    [
        ("function", 'the function of fail "second" failed: no '),
        ("data", 'error: fail "second": no '),
        ("usage", 'the worker "trial" cannot run fail "second": no '),
    ],
)
def test_a_reported_error_names_its_function(trial, kind, message):
    result = trial.run(numbers(9), call("same"), call("fail", kind=kind, hints={"name": "second"})).failed(message)
    assert "\x1b" not in result.stderr
    assert ("at line 9" in result.stderr) == (kind == "function")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("type", 'sent wrong rows for wrong: the column "s" has the type int64, not string'),
        ("width", "there are 1 columns, not 2"),
        ("swapped", 'column 1 is "t", not "s"'),
        ("utf8", "invalid UTF8"),
        ("offsets", "offset"),
        ("cut", "sent wrong rows"),
        ("twice", "more follows the end"),
        ("noise", "sent wrong rows"),
        ("head", "broke the protocol: a message's head is not a JSON object"),
        ('{"type": "hello"}', 'it sent "hello" out of turn'),
        ('{"type": "rows"}', '"rows" must have one part'),
        ('{"type": "rows", "parts": [-1]}', '"parts" has something other than a count'),
        ('{"type": "rows", "parts": [9000000000000000000]}', "does not fit in memory"),
        ('{"type": "done", "figures": [[1, 1, 1], [1, 1, 1]]}', "an entry for each function"),
    ],
)
def test_wrong_replies(trial, fault, message):
    trial.run(numbers(1), call("wrong", fault=fault)).failed('the worker "trial"', message)


def test_another_layout_of_the_right_type_is_converted(trial):
    assert trial.run(numbers(1), call("wrong", fault="large")).rows == [("abc", "x"), ("de", "y")]


@pytest.mark.parametrize(
    ("operator", "message"),
    [
        (call("same", "trail"), 'there is no worker "trail". Did you mean "trial"?'),
        (call("absent"), 'the worker "trial" cannot run absent'),
        (call("twins"), 'needs a name of its own, which "A" is not'),
        (call("same", columns=["m"]), 'its input has no column "m"'),
        (call("same", columns=["n", "N"]), '"N" twice'),
        (call("same", holds_rows=1), '"holds_rows"'),
        ({"op": "worker", "worker": "trial"}, '"function"'),
    ],
)
def test_wrong_operators(trial, operator, message):
    trial.run(numbers(1), operator | {"id": "mine"}).failed('"mine"', message)


def test_a_file_that_was_only_found_defines_no_worker(trial, dalang):
    words = [*COMMAND, "a, b", " ", ""]
    (dalang.folder / "dalang.toml").write_text(f"[workers.mine]\ncommand = {json.dumps(words)}\n")
    trial.run(numbers(1), call("same", "mine")).failed("dalang.toml, line 2", "give -c dalang.toml", status=2)
    assert not trial.events("start")
    assert trial.run(numbers(1), call("same", "mine"), options=["-c", "dalang.toml"]).value == "0"
    assert trial.events("start")[0]["arguments"] == ["a, b", " ", ""]


def test_variables_define_workers_and_mark_them(trial):
    trial.env |= {"DALANG_WORKERS_MY_OWN_COMMAND": ",".join(COMMAND), "DALANG_WORKER": "1"}
    assert trial.run(numbers(1), call("same", "my_own")).value == "0"


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("workers.x.command=", "must be a program and its arguments"),
        ("workers.x.command=[1]", "must be a program and its arguments"),
        ("workers.x.comand=x", 'Did you mean "workers.x.command"?'),
    ],
)
def test_wrong_settings(dalang, setting, message):
    dalang.sql("SELECT 1", *settings(setting)).failed(message, status=2)


def test_a_script_defines_no_worker(dalang):
    assert "is fixed at the start" in dalang.sql("SET workers.x.command = 'true'; SELECT 1").stderr

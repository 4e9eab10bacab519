"""What lasts from job to job in one context, and how costs choose between this process and workers."""

import json
import os
import shlex
import signal

import pytest

import dalang
from tests.support.waiting import wait_until
from tests.support.worker_programs import is_running
from tests.workers.trial import COMMAND, Trial


@pytest.fixture
def trial(dalang):
    return Trial(dalang)


def open_context(trial, **more):
    own = {"workers.trial.command": json.dumps(COMMAND), "workers.trial.environment.TRIAL_LOG": str(trial.log)}
    return dalang.Context(settings={"threads": 1} | own | more)


def call(context, function, rows=3, **arguments):
    numbers = context.sql(f"SELECT range AS n FROM range({rows})")
    return numbers.apply("worker", worker="trial", function=function, **arguments)


def values(table):
    return table.to_arrow().column(0).to_pylist()


def test_a_process_serves_job_after_job_until_the_context_ends(trial):
    with open_context(trial) as context:
        assert values(call(context, "add", amount=1)) == [1, 2, 3]
        with pytest.raises(dalang.FunctionError):
            values(call(context, "fail", kind="function"))
        assert values(call(context, "add", amount=2)) == [2, 3, 4]
        (pid,) = trial.pids()
        assert len(trial.events("open")) == len(trial.events("close")) == 3
    wait_until(lambda: not is_running(pid), "the worker has ended")


def test_a_process_that_has_died_is_replaced(trial):
    with open_context(trial) as context:
        with pytest.raises(dalang.FunctionError, match="exited with status 3"):
            values(call(context, "crash"))
        assert values(call(context, "same")) == [0, 1, 2]
        (idle,) = filter(is_running, trial.pids())
        os.kill(idle, signal.SIGKILL)
        wait_until(lambda: not is_running(idle), "the worker has ended")
        assert values(call(context, "same")) == [0, 1, 2]


def test_a_program_that_was_built_again_gets_new_processes(trial, tmp_path):
    program = tmp_path / "program"
    with open_context(trial, **{"workers.trial.command": json.dumps([str(program)])}) as context:
        for build in ("first", "second"):
            made = tmp_path / build
            made.write_text(f"#!/bin/sh\nGREETING={build} exec {shlex.join(COMMAND)}\n")
            made.chmod(0o700)
            made.replace(program)
            assert json.loads(*values(call(context, "tell", rows=1)))["greeting"] == build


def test_arguments_that_are_too_long_are_the_plans_fault(trial):
    with open_context(trial) as context, pytest.raises(dalang.QueryError, match="Pass large data as a broadcast"):
        values(call(context, "same", text="x" * (16 << 20)))


def test_a_function_that_changes_the_folder_does_so_for_its_job_only():
    def move(_):
        before = os.getcwd()
        os.chdir("/")
        return os.getpid(), before

    with dalang.Context(settings={"threads": 1}) as context:
        first, second = (context.collection([0]).map(move).hint(platforms="worker").collect() for _ in range(2))
    assert first == second
    assert first[0][1] == os.getcwd()


def test_an_idle_process_is_ended(trial):
    with open_context(trial, **{"worker.idle_timeout": "100ms"}) as context:
        assert values(call(context, "same")) == [0, 1, 2]
        wait_until(lambda: trial.pids("end") == trial.pids(), "the workers have ended by themselves")


def test_a_job_that_is_not_read_blocks_no_other(trial):
    with open_context(trial) as context:
        paused = iter(call(context, "repeat", times=10**12))
        assert next(paused)[0] == 0
        assert values(call(context, "same")) == [0, 1, 2]
        paused.close()


@pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")
def test_a_fork_leaves_its_parents_workers_alone(trial):
    with open_context(trial) as context:
        assert values(call(context, "same")) == [0, 1, 2]
        (worker,) = trial.pids()
        pipes = {os.readlink(f"/proc/{worker}/fd/{number}") for number in (3, 4)}
        if (child := os.fork()) == 0:
            paths = [f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd")]
            os._exit(len(pipes & {os.readlink(path) for path in paths if os.path.exists(path)}))
        assert os.waitpid(child, 0)[1] == 0
        assert values(call(context, "same")) == [0, 1, 2]
        assert trial.pids() == {worker}


def test_a_plan_keeps_the_operator_and_not_the_command(trial, tmp_path):
    with open_context(trial) as context:
        sink = call(context, "add", amount=5, columns=["n"]).to_file(tmp_path / "out.csv")
        plan = dalang.plan_json([sink])
        assert "trial_worker" not in plan
        sinks = context.read_plan(plan)
        assert dalang.plan_json(sinks) == plan
        context.job(sinks).run()
    assert (tmp_path / "out.csv").read_text().split() == ["n", "5", "6", "7"]


def function_platforms(table):
    stages = json.loads(str(table.explain(format="json")))["stages"]
    return [stage["platform"] for stage in stages if "chains" in stage]


def mapped(context, rows, *costs):
    table = context.sql(f"SELECT range AS n FROM range({rows})" if rows > 1 else "SELECT 0::BIGINT AS n")
    for cost in costs:
        table = table.map_batches(lambda batch: batch, schema={"n": int}).hint(cost_ns=cost)
    return table


@pytest.mark.parametrize(
    ("threads", "rows", "costs", "platform"),
    [
        (4, 1000, [1000], "python"),
        (4, 10**7, [1000], "worker"),
        (4, 8, [10**9], "worker"),
        (4, 1, [10**9], "python"),
        (1, 10**7, [1000], "python"),
        (4, 10**7, [1, 1000, 1], "worker"),
    ],
)
def test_costs_choose_one_place_for_a_chain(threads, rows, costs, platform):
    with dalang.Context(settings={"threads": threads}) as context:
        assert function_platforms(mapped(context, rows, *costs)) == [platform]


def test_a_warm_pool_costs_no_start():
    with dalang.Context(settings={"threads": 2}) as context:
        middling = mapped(context, 1000, 50_000)
        assert function_platforms(middling) == ["python"]
        assert values(mapped(context, 2, 1).hint(platforms=["worker"])) == [0, 1]
        assert function_platforms(middling) == ["worker"]


def test_another_languages_start_does_not_make_pythons_free(trial):
    with open_context(trial, threads=2) as context:
        middling = mapped(context, 1000, 50_000).apply("worker", worker="trial", function="same")
        assert function_platforms(middling) == ["python", "worker"]

"""The run log: what later plans take from it, what it holds, and what it survives."""

import fcntl
import json
import os
import random
import re
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.command import attach, settings
from tests.support.runner import Runner

# Samples and replanning would mend the same estimates, and hide what the log does.
LEARNING = {"learning.enabled": True, "optimizer.sampling": False, "optimizer.replans": 0}
LEARN = settings(*(f"{key}={str(value).lower()}" for key, value in LEARNING.items()))
COUNTS = "Row counts from earlier runs were used."
RATIOS = "Estimates were corrected by earlier runs with other constants."
DAMAGED = "was damaged"


def overlap(shift, width=1):
    """`width` rows in a thousand pass. Each half passes every second row, so statistics expect a quarter."""
    return f"(id + {shift + 1}) % 1000 < 500 AND (id + {shift + 1 + width}) % 1000 > 499"


def rare(shift=7):
    return f"SELECT id FROM items WHERE {overlap(shift)}"


def fill(lite, rows, start=0):
    lite.execute(
        "CREATE TABLE IF NOT EXISTS items (id INTEGER PRIMARY KEY, tag TEXT)",
        f"WITH RECURSIVE n(i) AS (SELECT {start} UNION ALL SELECT i + 1 FROM n WHERE i + 1 < {rows}) "
        "INSERT INTO items SELECT i, 'tag' || i % 10 FROM n",
        "ANALYZE",
    )


@pytest.fixture
def items(lite):
    fill(lite, 20_000)
    return lite


@pytest.fixture
def runner(tmp_path, items):
    with Runner(tmp_path, LEARNING, lite=items.target) as runner:
        yield runner


@pytest.fixture
def log(dalang):
    return dalang.state / "runs.log"


def estimate(plan):
    return plan["stages"][-1]["estimated_rows"]


def interval(plan):
    return tuple(plan["stages"][-1]["estimate"][end] for end in ("low", "high"))


def records(log):
    heading, *lines = log.read_text().splitlines()
    assert heading == "dalang run log 1"
    return [json.loads(line.split(" ", 1)[1]) for line in lines]


def warnings_of(result):
    return result.succeeded().stats["warnings"]


def test_a_second_run_knows_the_rows_and_moves_fewer(tmp_path, pg, items):
    fill(items, 200_000, start=20_000)
    pg.execute(
        "CREATE TABLE events (id int PRIMARY KEY, amount int)",
        "INSERT INTO events SELECT n, n % 7 FROM generate_series(0, 9999) n",
        "ANALYZE",
    )
    sql = f"SELECT sum(amount) FROM events JOIN ({rare(0)}) few ON events.id = few.id * few.id % 9973"
    with Runner(tmp_path, LEARNING, pg=pg.target, lite=items.target) as runner:
        first, second = runner.sql(sql), runner.sql(sql)

    def from_sqlite(result):
        (stage,) = (stage for stage in result.stats["stages"] if stage["platform"] == "sqlite")
        return stage

    assert first.value == second.value == str(sum(n * n % 9973 % 7 for n in range(498, 200_000, 1000)))
    assert from_sqlite(first)["estimated_rows"] > 10_000
    assert from_sqlite(second)["estimated_rows"] == from_sqlite(second)["rows"] == 200
    assert (first.stats["remarks"], second.stats["remarks"]) == ([], [COUNTS])
    moved = [sum(transfer["rows"] for transfer in each.stats["transfers"]) for each in (first, second)]
    assert moved[1] < 1000 < moved[0]


def test_another_query_with_the_same_part_knows_it_too(runner, tmp_path, items):
    before = runner.explain(rare())
    runner.sql(rare()).succeeded()
    other = (
        "SELECT upper(tag) FROM shop.items AS i WHERE 499 < (i.id + 9) % 1000 AND (i.id + 8) % 1000 < 500 ORDER BY 1"
    )
    with Runner(tmp_path, LEARNING, shop=items.target) as later:
        plan = later.explain(other)
    assert estimate(before) != 20
    assert estimate(plan) == 20
    low, high = interval(plan)
    assert 10 < low < 20 < high < 40
    assert estimate(runner.explain(rare(8))) == estimate(before)


def test_another_database_with_the_same_names_knows_nothing(runner, tmp_path, items):
    runner.sql(rare()).succeeded()
    (tmp_path / "copy.db").write_bytes(items.path.read_bytes())
    with Runner(tmp_path, LEARNING, lite="sqlite:copy.db") as other:
        assert other.explain(rare())["remarks"] == []


def test_the_order_of_joins_does_not_matter(runner):
    a, b, c = (
        f"(SELECT id, tag FROM items WHERE id < {n}) {name}" for name, n in zip("abc", (5, 50, 500), strict=True)
    )
    first = f"SELECT a.id FROM {a} JOIN {b} ON a.tag = b.tag JOIN {c} ON b.tag = c.tag AND b.id + c.id < 30"
    second = f"SELECT c.tag FROM {c} JOIN {a} ON c.tag = a.tag JOIN {b} ON b.tag = a.tag AND 30 > b.id + c.id"
    before = estimate(runner.explain(second))
    rows = len(runner.sql(first).rows)
    assert estimate(runner.explain(second)) == rows != before
    assert estimate(runner.explain(second.replace("b.tag = a.tag", "b.id = a.id"))) != rows


def test_a_count_grows_with_its_table_until_it_says_nothing(runner, items):
    runner.sql(rare()).succeeded()
    fill(items, 60_000, start=20_000)
    plan = runner.explain(rare())
    low, high = interval(plan)
    assert estimate(plan) == pytest.approx(60, abs=1)
    assert low <= 20
    assert high >= 120

    fill(items, 250_000, start=60_000)
    assert runner.explain(rare())["remarks"] == []


def test_a_stage_that_a_limit_stopped_is_not_taken_for_all(runner):
    most = "SELECT id FROM items WHERE id % 1000 <> 7"
    options = {"executor.batch_rows": 10, "executor.queue_batches": 1}
    assert len(runner.sql(f"SELECT * FROM ({most}) WHERE md5(id::VARCHAR) > '' LIMIT 5", **options).rows) == 5
    assert estimate(runner.explain(most)) > 5000


def test_other_constants_borrow_only_an_error_that_repeats(runner):
    def uneven(n):
        return f"SELECT id FROM items WHERE id * id < {n * n}"

    for n, bound in enumerate((3, 10_000, 100), 1):
        assert runner.sql(rare(n)).stats["remarks"] == []
        runner.sql(uneven(bound)).succeeded()
    plan = runner.explain(rare(4))
    assert (estimate(plan), plan["remarks"]) == (20, [RATIOS])
    assert runner.explain(uneven(50))["remarks"] == []


@pytest.fixture
def scanned(runner, items):
    """Gives a function for the stage that scans a table which is worth sampling."""
    fill(items, 500_000, start=20_000)

    def stage(condition, sampling, runs=False):
        sql = f"SELECT max(id) FROM items WHERE {condition}"
        options = {"platforms": "duckdb", "optimizer.sampling": sampling}
        plan = runner.sql(sql, **options).succeeded().stats if runs else runner.explain(sql, **options)
        return next(stage for stage in plan["stages"] if stage["platform"] == "sqlite")

    return stage


def test_a_sample_overrules_what_other_constants_suggest(scanned):
    for n in range(3):
        assert scanned(overlap(n), sampling=True, runs=True)["rows"] == 500
    assert scanned(overlap(5, 400), sampling=False)["estimated_rows"] < 1000
    assert scanned(overlap(5, 400), sampling=True)["estimated_rows"] > 100_000


def test_a_sample_overrules_a_count_once_the_table_has_changed(scanned, items):
    late = "length((id * 2)::VARCHAR) > 6"
    assert scanned(late, sampling=True, runs=True)["rows"] == 0
    assert scanned(late, sampling=True)["estimated_rows"] == 1
    fill(items, 600_000, start=500_000)
    assert scanned(late, sampling=False)["estimated_rows"] == 1
    assert scanned(late, sampling=True)["estimated_rows"] > 50_000


def test_a_job_that_fails_keeps_what_it_saw(runner, log):
    runner.sql("SELECT * FROM absent").failed("absent")
    assert not log.exists()
    failing = f"SELECT CASE WHEN count(*) > 0 THEN error('no good') END FROM ({rare()})"
    runner.sql(failing, platforms="duckdb").failed("no good")
    assert estimate(runner.explain(rare())) == 20


def test_a_loops_body_is_known_for_one_run(runner):
    def counting(limit):
        return f"""WITH RECURSIVE r(n) AS (SELECT id FROM items WHERE id < 40 UNION ALL
                   SELECT n + 1000 FROM r WHERE n < {limit}) SELECT n FROM r"""

    first = runner.sql(counting(9000), prefer="duckdb", platforms="duckdb")
    assert len(first.rows) == 400
    assert estimate(runner.explain(counting(9000), prefer="duckdb", platforms="duckdb")) == 400
    assert estimate(runner.explain(counting(2000), prefer="duckdb", platforms="duckdb")) != 400


def test_the_model_gets_evidence_and_takes_a_query_for_one_whatever_its_constants(scanned, log):
    for condition in ("id % 10 < 5", "id % 10 < 6", "id % 10 > 5"):
        scanned(condition, sampling=True, runs=True)
    first, second, third = records(log)
    assert first["query"] == second["query"] != third["query"]
    assert any(stage["busy_ms"] > 0 and stage["work_ms"].get("scan") for stage in first["stages"])


def test_only_ordinary_runs_are_logged_or_advised(runner, log):
    runner.explain(rare())
    pinned = runner.pin(rare()).succeeded().stdout
    others = [
        lambda: runner.sql(rare(), **{"learning.enabled": False}),
        lambda: runner.sql(rare(), **{"optimizer.random_seed": 3}),
        lambda: runner.sql(rare(), **{"state.directory": ""}),
        lambda: runner.pinned_sql(pinned, rare()),
    ]
    for run in others:
        assert warnings_of(run()) == []
    assert not log.parent.exists()

    runner.sql(rare()).succeeded()
    for run in others:
        assert COUNTS not in run().stats["remarks"]
    assert len(records(log)) == 1


def test_forget_removes_only_what_was_learned(dalang, runner, log):
    dalang.run("forget").succeeded()
    runner.sql(rare()).succeeded()
    (log.parent / "notes.txt").touch()
    assert runner.explain(rare())["remarks"] == [COUNTS]
    dalang.run("forget").succeeded()
    assert [path.name for path in log.parent.iterdir()] == ["notes.txt"]
    assert runner.explain(rare())["remarks"] == []


def test_the_files_are_private_and_hold_no_names_or_values(dalang, pg, tmp_path):
    pg.execute("CREATE TABLE patients (diagnosis text, born int)", "INSERT INTO patients VALUES ('measles', 19870612)")
    pg.add_reader()
    target = pg.url(pg.reader, "hunter2hunter2")
    pg.execute(f"ALTER ROLE {pg.reader} PASSWORD 'hunter2hunter2'")
    (tmp_path / "wards.csv").write_text("diagnosis\nmeasles\n")
    sql = "SELECT * FROM patients JOIN 'wards.csv' USING (diagnosis) WHERE born = 19870612 AND diagnosis <> 'mumps'"
    for folder in ("one", "two"):
        assert dalang.sql(sql, *attach(clinic=target), *LEARN, *settings(f"state.directory={folder}")).rows

    assert stat.S_IMODE((tmp_path / "one").stat().st_mode) == 0o700
    secrets = f"patients diagnosis measles mumps 19870612 hunter2 wards clinic 127.0.0.1 {pg.reader} {tmp_path.name}"
    for path in (tmp_path / "one").iterdir():
        assert stat.S_IMODE(path.stat().st_mode) == 0o600
        assert [secret for secret in secrets.split() if secret.encode() in path.read_bytes()] == []
    one, two = (set(re.findall(r"\b[0-9a-f]{16}\b", (tmp_path / f / "runs.log").read_text())) for f in ("one", "two"))
    assert len(one) > 3
    assert not one & two


def test_the_files_stay_within_their_size_and_keep_the_latest(runner, log):
    def size():
        return sum(path.stat().st_size for path in log.parent.iterdir())

    for n in range(60):
        runner.sql(rare(n)).succeeded()
    assert size() > 10_000
    for n in range(60, 130):
        assert warnings_of(runner.sql(rare(n), **{"learning.log_size": 10_000})) == []
        assert size() <= 10_000
    assert runner.explain(rare(129))["remarks"] == [COUNTS]
    assert runner.explain(rare(0))["remarks"] != [COUNTS]


@pytest.mark.parametrize("log_size", ["4MB", "10KB"])
def test_processes_share_the_log(tmp_path, items, log, log_size):
    options = LEARNING | {"learning.log_size": log_size}

    def work(first):
        with Runner(tmp_path, options, lite=items.target) as runner:
            return [warnings_of(runner.sql(rare(n))) for n in range(first, first + 10)]

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(work, range(0, 60, 10))) == [[[]] * 10] * 6
    assert len({record["salt"] for record in records(log)}) == 1
    if log_size == "4MB":
        assert len(records(log)) == 60
        with Runner(tmp_path, options, lite=items.target) as runner:
            assert all(runner.explain(rare(n))["remarks"] == [COUNTS] for n in range(60))


def test_killed_processes_leave_a_log_that_works(dalang, runner, items, log, request):
    script = ";".join(rare(n) for n in range(1000))
    arguments = ("sql", script, *attach(lite=items.target), *LEARN, *settings("learning.log_size=10KB"))
    for _ in range(30 if request.config.getoption("--full") else 1):
        with ExitStack() as stack:
            processes = [stack.enter_context(dalang.start(*arguments)) for _ in range(3)]
            for process in processes:
                assert process.stdout.read(500)
                process.send_signal(signal.SIGKILL)
        runner.sql(rare()).succeeded()
        again = runner.sql(rare())
        assert (again.stats["remarks"], warnings_of(again)) == ([COUNTS], [])


def flip(line, position):
    return line[:position] + bytes([line[position] ^ 0x55]) + line[position + 1 :]


# Each takes the heading and three records, and says which records are left.
DAMAGE = {
    "cut in a record": (lambda h, a, b, c: h + a + b + c[:40], [0, 1]),
    "cut in the heading": (lambda h, a, b, c: h[:9], []),
    "emptied": (lambda h, a, b, c: b"", []),
    "a wrong byte": (lambda h, a, b, c: h + a + flip(b, 90) + c, [0, 2]),
    "a wrong heading": (lambda h, a, b, c: flip(h, 3) + a + b + c, [0, 1, 2]),
    "a lost line end": (lambda h, a, b, c: h + a[:-1] + b + c, [1, 2]),
    "zeros": (lambda h, a, b, c: h + bytes(len(a)) + b + c, [1, 2]),
    "noise": (lambda h, a, b, c: random.Random(1).randbytes(5000), []),
}


@pytest.mark.parametrize(("damage", "kept"), DAMAGE.values(), ids=DAMAGE)
def test_damage_costs_one_warning_and_only_its_records(runner, log, damage, kept):
    for n in range(3):
        runner.sql(rare(n)).succeeded()
    log.write_bytes(damage(*log.read_bytes().splitlines(keepends=True)))
    os.utime(log, (1, 1))  # The clock of files may not have ticked since the last run.
    (warning,) = warnings_of(runner.sql("SELECT 1"))
    assert DAMAGED in warning
    assert str(log) in warning
    assert warnings_of(runner.sql("SELECT 1")) == []
    assert [n for n in range(3) if runner.explain(rare(n))["remarks"] == [COUNTS]] == kept


@pytest.mark.parametrize("start", [0, 200, None], ids=["all", "buckets", "cut"])
def test_a_damaged_index_is_made_again(runner, log, start):
    runner.sql(rare()).succeeded()
    index = log.with_suffix(".index")
    good = index.read_bytes()
    index.write_bytes(good[:5000] if start is None else good[:start] + random.Random(1).randbytes(len(good) - start))
    assert warnings_of(runner.sql(rare(8))) == []
    assert estimate(runner.explain(rare())) == 20


def test_a_damaged_model_costs_one_warning(runner, log):
    runner.sql(rare()).succeeded()
    log.with_suffix(".model").write_text("dalang cost model 1\n[{")
    result = runner.sql(rare())
    assert [DAMAGED in warning for warning in warnings_of(result)] == [True]
    assert result.stats["remarks"] == [COUNTS]
    assert warnings_of(runner.sql(rare())) == []


@pytest.mark.parametrize(("name", "title"), [("runs.log", "run log"), ("runs.model", "cost model")])
def test_a_newer_version_is_left_alone(dalang, log, name, title):
    dalang.sql("SELECT 1", *LEARN).succeeded()
    (log.parent / name).write_text(f"dalang {title} 2\nwho knows\n")
    before = {path: path.read_bytes() for path in log.parent.iterdir()}
    result = dalang.sql("SELECT 1", *LEARN)
    assert result.value == "1"
    assert re.fullmatch(rf"warning: .*{name} has version 2, .*`dalang forget`\. .*\n", result.stderr)
    assert {path: path.read_bytes() for path in log.parent.iterdir()} == before


@pytest.mark.parametrize("obstacle", ["file", "parent", "folder", "pipe"])
def test_a_log_that_cannot_be_written_costs_a_warning(runner, tmp_path, obstacle):
    state = tmp_path / "state"
    if obstacle in ("file", "parent"):
        state.touch()
    else:
        state.mkdir()
        (os.mkdir if obstacle == "folder" else os.mkfifo)(state / "runs.log")
    result = runner.sql(rare(), **{"state.directory": state / "sub" if obstacle == "parent" else state})
    assert len(result.rows) == 20
    (warning,) = warnings_of(result)
    assert warning.startswith("the run log is not in use: cannot ")
    assert str(state) in warning
    assert "learning.enabled" in warning


def test_a_lock_that_stays_held_costs_a_warning(runner, log):
    runner.sql(rare()).succeeded()
    with log.with_suffix(".lock").open() as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        result = runner.sql(rare())
    assert result.stats["remarks"] == [COUNTS]
    assert ["another process holds it" in warning for warning in warnings_of(result)] == [True]

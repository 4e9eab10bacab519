"""The Go, C++ and Python workers of the settings, on executors that can see none of their files."""

import json
import uuid
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from pathlib import Path

import pytest

import dalang
from tests.spark.hosting import hidden_worker, on_spark, processes_with, spark_chains
from tests.support.command import settings
from tests.support.waiting import wait_until
from tests.support.worker_programs import LANGUAGES, ROOT
from tests.workers import type_samples

MARK = uuid.uuid4().hex


@pytest.fixture(scope="module")
def context(spark):
    workers = {}
    for language in LANGUAGES:
        name = language.replace("+", "p")
        workers[f"workers.{name}.command"] = hidden_worker(spark, language)
        workers[f"workers.{name}.environment.TEST_MARK"] = MARK
    workers["workers.python.environment.PYTHONPATH"] = f"{ROOT}:{ROOT / 'python'}"
    with dalang.Context(settings=on_spark(spark, **workers)) as context:
        yield context


def languages(*quick):
    names = ["go", "cpp", "python"]
    return pytest.mark.parametrize(
        "worker", [pytest.param(n, marks=() if n in quick else pytest.mark.full) for n in names]
    )


def call(rows, worker, function, *broadcasts, **arguments):
    return rows.apply("worker", *broadcasts, worker=worker, function=function, **arguments)


def upto(context, count):
    return context.sql(f"SELECT range AS n FROM range({count})")


def values(table):
    return [value for (value,) in table.collect()]


@languages("cpp")
def test_each_type_makes_a_round_trip(context, worker):
    further = "echo" if worker == "cpp" else "further"
    for query, function in [(type_samples.COMMON, "common"), (type_samples.FURTHER, further)]:
        as_text = "SELECT COLUMNS(*)::VARCHAR FROM rows"
        rows = context.sql(query).to_arrow()
        passed = call(call(context.from_arrow(rows), worker, "echo"), worker, function).to_arrow()
        assert spark_chains(context) == [f"{worker}: echo -> {function}"]
        with dalang.Context() as here:
            assert here.sql(as_text, rows=passed).collect() == here.sql(as_text, rows=rows).collect()


@languages("go")
def test_adjacent_functions_fuse_and_keep_the_order(context, worker):
    rows = upto(context, 300).sort("n", descending=True)
    for function in ("even", "repeat", "square"):
        rows = call(rows, worker, function)
    assert values(rows) == [n * n for n in range(298, -1, -2) for _ in range(n)]
    assert spark_chains(context) == [f"{worker}: even -> repeat -> square"]


@pytest.mark.full
@pytest.mark.parametrize("worker", ["go", "cpp"])
@pytest.mark.parametrize("count", [0, 100_000])
def test_partial_totals_arrive_at_the_end(context, worker, count):
    rows = context.sql(f"SELECT 'k' || range % 3 AS first, range AS second FROM range({count})")
    totals = call(rows, worker, "totals", holds_rows=True).group_by("first").aggregate(dalang.col("second").sum())
    assert sorted(totals.collect()) == [(f"k{key}", sum(range(key, count, 3))) for key in range(min(count, 3))]
    assert spark_chains(context) == [f"{worker}: totals"]


@pytest.mark.full
def test_a_random_input_is_drawn_once_for_a_function_that_holds_rows(context):
    rows = context.sql("SELECT 'k' AS first, n AS second FROM (VALUES (1::BIGINT), (2)) t(n) WHERE random() < 2")
    assert sum(total for _, total in call(rows, "go", "totals", holds_rows=True).collect()) == 3
    assert spark_chains(context) == ["go: totals"]


@pytest.mark.full
def test_rows_that_are_held_back_need_saying_so(context):
    with pytest.raises(dalang.QueryError, match=r"totals held rows back.*holds_rows"):
        call(context.sql("SELECT 'k' AS first, 1::BIGINT AS second"), "go", "totals").collect()


@languages("go")
def test_a_loop_broadcasts_anew_in_each_iteration(context, worker):
    steps = upto(context, 4)
    start = context.sql("SELECT 1::BIGINT AS value")
    last = start.repeat(3, lambda now: call(now, worker, "shift", steps, now).select(value=dalang.col("value") * 2))
    # The variable cancels itself out only if the worker has its latest value.
    assert values(last) == [12]
    assert spark_chains(context) == [f"{worker}: shift"]


@pytest.mark.full
@pytest.mark.parametrize("count", [0, 200_000])
def test_a_broadcast_may_be_empty_or_big_or_come_from_a_function(context, count):
    squares = call(upto(context, 4), "go", "square")
    shifted = call(upto(context, 2).sort("n"), "go", "shift", upto(context, count), squares)
    assert values(shifted) == [n + sum(range(count)) - 14 for n in range(2)]
    assert sorted(spark_chains(context)) == ["go: shift", "go: square"]


@languages("python")
def test_arguments_reach_the_function(context, worker):
    arguments = {"text": "Zoë '$\\", "numbers": [1, -2], "ratio": 2, "flag": True}
    assert [row.as_dict() for row in call(upto(context, 1), worker, "given", **arguments).collect()] == [arguments]
    assert spark_chains(context) == [f"{worker}: given"]


@languages("go")
def test_an_error_is_the_one_that_it_is_here(context, worker):
    rows = call(call(upto(context, 5), worker, "repeat"), worker, "misbehave", how="fail")
    errors = []
    for prefer in ("spark", "worker"):
        with pytest.raises(dalang.FunctionError, match="three is not allowed") as caught:
            rows.to_memory().job({"prefer": prefer}).run()
        errors.append((caught.value.operator_name, str(caught.value).splitlines()[0]))
        assert [stage.platform for stage in context.last_report.stages if stage.chains] == [prefer]
    assert errors[0] == errors[1]


@languages()
@pytest.mark.parametrize(
    ("function", "how", "kind", "message"),
    [
        ("misbehave", "crash", dalang.FunctionError, "misbehave.*signal 9"),
        ("misbehave", "rant", dalang.FunctionError, "x{60000}"),
        ("bad_text", None, dalang.DataError, "bad_text"),
    ],
)
def test_other_failures_are_clear(context, worker, function, how, kind, message):
    with pytest.raises(kind, match=message) as caught:
        call(upto(context, 5), worker, function, **({"how": how} if how else {})).collect()
    assert "pyspark" not in str(caught.value)


@languages()
@pytest.mark.parametrize("how", ["print", "spawn"])
def test_printing_and_starting_programs_do_no_harm(context, worker, how):
    assert sorted(values(call(upto(context, 5), worker, "misbehave", how=how))) == list(range(5))
    assert spark_chains(context) == [f"{worker}: misbehave"]


def executors_workers(spark):
    """They run in the session's folder."""
    found = set()
    for pid in processes_with(f"TEST_MARK={MARK}"):
        try:
            if Path(f"/proc/{pid}/cwd").readlink().is_relative_to(spark.folder):
                found.add(pid)
        except OSError:
            continue
    return found


def test_a_worker_serves_later_jobs(context, spark):
    seen = []
    for _ in range(6):
        assert values(call(context.sql("SELECT 3::BIGINT"), "go", "square")) == [9]
        seen.append(executors_workers(spark))
    assert seen[0]
    assert any(before == after for before, after in pairwise(seen))


@pytest.mark.full
def test_cancelling_ends_the_worker(context, spark):
    log = spark.folder / "connect.log"
    start = log.stat().st_size

    def hanging():
        words = log.read_bytes()[start:].split()
        return [int(pid) for word, pid in pairwise(words) if word == b"hanging"]

    job = call(upto(context, 5), "go", "misbehave", how="hang").to_memory().job()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job.run)
        wait_until(lambda: executors_workers(spark).intersection(hanging()), "the function hangs")
        job.cancel()
        with pytest.raises(dalang.Cancelled):
            running.result()
    wait_until(lambda: not executors_workers(spark).intersection(hanging()), "the worker has ended")


@pytest.mark.full
def test_a_silent_worker_is_ended(context):
    rows = call(upto(context, 5), "go", "misbehave", how="hang")
    with pytest.raises(dalang.FunctionError, match=r"misbehave.*worker.timeout of 2 s"):
        rows.to_memory().job({"worker.timeout": "2s"}).run()


@pytest.mark.full
def test_a_plan_file_runs_from_the_command_line(dalang, spark):
    operators = [
        {"id": "rows", "op": "sql", "text": "SELECT range AS n FROM range(4) ORDER BY n DESC"},
        {"id": "squares", "op": "worker", "inputs": ["rows"], "worker": "mine", "function": "square"},
    ]
    plan = {"version": 1, "operators": operators, "sinks": [{"input": "squares"}]}
    (dalang.folder / "plan.json").write_text(json.dumps(plan))
    options = settings(f"spark.remote={spark.url}", f"workers.mine.command={json.dumps(hidden_worker(spark, 'go'))}")
    result = dalang.run("run", "plan.json", "--prefer", "spark", "--stats", "stats.json", *options)
    assert result.rows == [("9",), ("4",), ("1",), ("0",)]
    stages = json.loads((dalang.folder / "stats.json").read_text())["stages"]
    assert [(stage["platform"], stage["chains"]) for stage in stages if stage.get("chains")] == [
        ("spark", ["mine: square"])
    ]

"""The `worker` platform with a worker that behaves: fusion, order, broadcasts, loops and plans."""

import json

import pytest

from tests.support.command import settings
from tests.support.placement import platforms_running
from tests.support.worker_programs import is_running
from tests.workers.trial import Trial, call, numbers, sql

SUM = {"op": "aggregate", "aggregates": ["count(*)", "sum(n)"]}
ONE_THREAD = settings("threads=1")


@pytest.fixture
def trial(dalang):
    return Trial(dalang)


def integers(result):
    return [int(value) for (value,) in result.rows]


def chains(result):
    return [chain for stage in result.stats["stages"] for chain in stage.get("chains", [])]


def test_adjacent_functions_are_one_chain_in_the_process_that_described_them(trial):
    result = trial.run(numbers(3), call("add", amount=10), call("same"), call("add", amount=100), options=ONE_THREAD)
    assert integers(result) == [110, 111, 112]
    assert platforms_running(result.stats, "worker") == {"worker"}
    assert chains(result) == ["trial: add -> same -> add"]
    assert [event["functions"] for event in trial.events("open")] == [["add", "same", "add"]]
    assert [len(trial.events(kind)) for kind in ("start", "describe", "call", "close", "end")] == [1, 3, 1, 1, 1]
    assert not any(map(is_running, trial.pids()))


def test_the_program_may_change_within_a_stage(trial):
    result = trial.run(numbers(30_000), call("add", amount=1), call("uneven", "other"), call("add", amount=1))
    assert integers(result) == list(range(2, 30_002))
    assert [stage.get("chains") for stage in result.stats["stages"]] == [
        None,
        ["trial: add", "other: uneven", "trial: add"],
    ]


def test_order_is_kept_across_processes(trial):
    descending = {"op": "sort", "keys": ["n DESC"]}
    result = trial.run(numbers(50_000), descending, call("meet"), call("uneven"), options=settings("threads=3"))
    assert integers(result) == list(reversed(range(50_000)))
    assert 2 <= len(trial.pids("call")) <= 3


def test_two_slow_rows_go_to_two_processes(trial):
    assert integers(trial.run(numbers(2), call("meet"))) == [0, 1]


def test_small_batches_are_gathered(trial):
    result = trial.run(numbers(2_000_000), call("same"), SUM, options=ONE_THREAD)
    assert result.rows == [("2000000", "1999999000000")]
    assert 10_000 < max(event["rows"] for event in trial.events("call")) < 300_000


def test_a_limit_stops_a_function_that_gives_without_end(trial):
    result = trial.run(numbers(10**12), call("repeat", times=10**12), {"op": "limit", "count": 3})
    assert len(result.rows) == 3
    assert not any(map(is_running, trial.pids()))


def test_stages_that_stream_into_each_other_need_only_one_thread(trial):
    odd = {"op": "filter", "condition": "n % 2 = 1"}
    options = [*ONE_THREAD, *settings("executor.queue_batches=1")]
    result = trial.run(numbers(20_000), call("repeat", times=50), odd, call("same"), SUM, options=options)
    assert result.rows == [("500000", str(50 * 10_000**2))]
    assert chains(result) == ["trial: repeat", "trial: same"]


def test_a_later_stage_reuses_the_process_of_an_earlier_one(trial):
    total = {"op": "aggregate", "aggregates": ["sum(n)::BIGINT AS n"]}
    result = trial.run(numbers(5), call("same"), total, call("add", amount=1), options=ONE_THREAD)
    assert result.value == "11"
    assert len(trial.pids()) == 1


@pytest.mark.parametrize("count", [0, 40_000])
def test_rows_that_are_held_back_come_at_the_end(trial, count):
    result = trial.run(numbers(count), call("total", holds_rows=True), call("same"))
    assert 1 <= len(result.rows) <= 2
    assert sum(integers(result)) == sum(range(count))


def test_holding_rows_back_must_be_declared(trial):
    trial.run(numbers(3), call("total")).failed("total held rows back", '"holds_rows": true')


def test_names_for_later_options_are_reserved(trial):
    trial.run(numbers(3), call("add", worker_count=2)).failed('"worker_count" needs another name')


def test_no_rows_need_no_call(trial):
    result = trial.run(numbers(0), call("crash"))
    assert (result.columns, result.rows) == (["n"], [])


def test_a_shared_function_runs_once_for_an_input_and_a_broadcast(trial):
    result = trial.run(numbers(4), call("add", amount=1, id="shared"), call("add", inputs=["shared", "shared", "0"]))
    assert integers(result) == [n + 10 + 6 for n in (1, 2, 3, 4)]
    assert sum(event["rows"] for event in trial.events("call")) == 8


def test_a_loop_keeps_its_chain_and_its_unchanged_broadcast(trial):
    result = trial.run(
        numbers(2) | {"id": "first"},
        numbers(5) | {"id": "constant"},
        {"id": "state", "op": "variable", "loop": "loop"},
        {"id": "number", "op": "iteration", "loop": "loop"},
        call("add", id="next", inputs=["state", "constant", "number"]),
        {"id": "loop", "op": "loop", "inputs": ["first"], "next": ["next"], "iterations": 20},
        options=ONE_THREAD,
    )
    assert sorted(integers(result)) == [n + 20 * 10 + sum(range(20)) for n in (0, 1)]
    assert [len(trial.events(kind)) for kind in ("start", "open", "call", "close")] == [1, 1, 20, 1]
    assert sorted(event["rows"] for event in trial.events("broadcast")) == [1] * 20 + [5]


def test_a_function_sees_the_chosen_columns_under_their_latest_names(trial):
    renamed = {"op": "rename", "names": ["x", "y", "z"]}
    result = trial.run(sql("SELECT 1 a, 2 b, 3 c"), call("same"), renamed, call("names", columns=["Z", "x"]))
    assert result.value == "z,x"


def test_every_type_comes_back_as_it_went(trial):
    values = [
        *(f"7::{name}" for name in ("TINYINT", "UBIGINT", "HUGEINT", "FLOAT", "DECIMAL(9,2)", "BOOLEAN", "VARCHAR")),
        *(f"'2024-02-29 01:02:03'::{name}" for name in ("DATE", "TIMESTAMP", "TIMESTAMPTZ", "TIMESTAMP_NS")),
        "'01:02:03.4'::TIME",
        "INTERVAL '1 month 2 days 3 seconds'",
        "'\\x00\\xFF'::BLOB",
        "'4ac7a9e9-607c-4c8a-84f3-843f0191e3fd'::UUID",
        "'[1]'::JSON",
        "['é', NULL, range::VARCHAR]",
        "[range, 2]::BIGINT[2]",
        "{a: range, b: [{c: 'x'}]}",
        "MAP {'k': range}",
    ]
    # CASE takes no arrays, but an index past a list's end is a NULL of any type.
    columns = ", ".join(f"[{value}][1 + (range % 3 = 1)::INT] AS c{i}" for i, value in enumerate(values))
    rows = sql(f"SELECT {columns} FROM range(5000)")
    typed = {"op": "select", "expressions": ["*", "typeof(COLUMNS(*)) AS 't_\\0'"]}
    assert trial.run(rows, call("same"), typed).rows == trial.run(rows, typed).rows


def test_a_worker_gets_its_arguments_and_nothing_of_the_hosts(trial):
    arguments = {"text": "é\n", "list": [1, 2.5, None, [True]], "nan": {"double": "NaN"}, "raw": {"bytes": "ff00"}}
    result = trial.run(numbers(1), call("tell", "other", **arguments))
    facts = {"arguments": arguments, "greeting": "hello, world", "input": "", "leads_group": True, "blocked": []}
    assert json.loads(result.value) == facts
    assert "noise on standard output" in result.stderr
    assert trial.events("start")[0]["descriptors"] == [0, 1, 2, 3, 4]


def test_explain_shows_the_chains_and_calls_nothing(trial):
    plan = trial.explain(numbers(9), call("add", amount=1, hints={"name": "bump"}), call("crash")).stdout
    assert '  chains:\n    trial: add "bump" -> crash\n' in plan
    assert 'trial.add {"amount":1}' in plan
    assert not trial.events("open")


def test_the_database_filters_before_rows_cross(trial, lite):
    lite.execute("CREATE TABLE t (n INTEGER, wide TEXT)", "INSERT INTO t VALUES (1, 'a'), (2, 'b'), (3, 'c')")
    operators = {"op": "table", "name": "t"}, {"op": "filter", "condition": "n > 1"}, call("same", columns=["n"])
    options = ["-a", f"lite={lite.target}", "--prefer", "worker"]
    result = trial.run(*operators, options=options)
    assert integers(result) == [2, 3]
    assert [(move["from"], move["to"], move["rows"]) for move in result.stats["transfers"]] == [("sqlite", "worker", 2)]


def test_the_platform_can_be_left_out(trial):
    trial.run(numbers(1), call("same"), options=["-p", "duckdb"]).failed("worker: it is not among the platforms")


def test_a_functions_time_is_learned(trial):
    def estimate():
        plan = trial.explain(numbers(3), call("uneven"), options=[*learning, "--format", "json"]).json()
        return plan["stages"][-1]["estimated_ms"]

    learning = settings("learning.enabled=true", "threads=1")
    before = estimate()
    trial.run(numbers(3), call("uneven"), options=learning).succeeded()
    assert before < 5 < 25 < estimate()


def test_a_pinned_plan_runs_its_functions(trial, dalang):
    trial.explain(numbers(2), call("add", amount=5), call("add", amount=1), options=["--save-plan", "pinned.json"])
    assert integers(dalang.run("run", "pinned.json", *trial.options, env=trial.env)) == [6, 7]


def test_a_job_that_is_planned_again_gives_the_same_rows(trial):
    even = {"op": "filter", "condition": "n % 2 = 0"}
    options = settings("optimizer.force_replans=true")
    result = trial.run(numbers(100), call("add", amount=1), even, call("add", amount=1), SUM, options=options)
    assert result.rows == [("50", str(sum(range(3, 102, 2))))]
    assert result.stats["replans"] > 0


def test_a_volatile_function_sees_each_row_once_in_a_job_that_is_planned_again(trial):
    both = {"op": "sql", "text": "SELECT sum(n) FROM a JOIN b USING (n)", "inputs": ["a", "b"], "names": ["a", "b"]}
    result = trial.run(
        numbers(600_000),
        call("same", id="a", volatile=True),
        numbers(3),
        call("same", id="b", volatile=True),
        both,
        options=settings("optimizer.force_replans=true"),
    )
    assert integers(result) == [3]
    assert sum(event["rows"] for event in trial.events("call")) == 600_003

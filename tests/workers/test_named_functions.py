"""Runs the worker of each language from JSON plans, with `dalang run`."""

import json
import re

import pytest

from tests.support.command import settings
from tests.support.waiting import wait_until
from tests.support.worker_programs import LANGUAGES, command_of, is_running
from tests.workers import type_samples


class Plans:
    def __init__(self, dalang, language):
        self.language = language
        self._dalang = dalang
        self._worker = settings(f"workers.mine.command={json.dumps(command_of(language))}")

    def _write(self, operators):
        """Each operator reads the one before it, unless it names its inputs or is a query of its own."""
        listed = []
        for operator in operators:
            follows = {"inputs": [listed[-1]["id"]]} if listed and operator["op"] != "sql" else {}
            listed.append({"id": f"step{len(listed)}"} | follows | operator)
        plan = {"version": 1, "operators": listed, "sinks": [{"input": listed[-1]["id"]}]}
        (self._dalang.folder / "plan.json").write_text(json.dumps(plan))
        return ["run", "plan.json", "--stats", "stats.json", *self._worker]

    def run(self, *operators, options=()):
        return self._dalang.run(*self._write(operators), *options)

    def start(self, *operators):
        return self._dalang.start(*self._write(operators))

    @property
    def chains(self):
        stages = json.loads((self._dalang.folder / "stats.json").read_text())["stages"]
        return [chain for stage in stages if stage["platform"] == "worker" for chain in stage["chains"]]


@pytest.fixture(params=LANGUAGES)
def plans(request, dalang):
    return Plans(dalang, request.param)


def sql(text, **keys):
    return {"op": "sql", "text": text} | keys


def call(function, **keys):
    return {"op": "worker", "worker": "mine", "function": function} | keys


def upto(count, **keys):
    return sql(f"SELECT range AS n FROM range({count})", **keys)


def test_each_type_makes_a_round_trip(plans):
    further = "echo" if plans.language == "c++" else "further"
    for query, function in [(type_samples.COMMON, "common"), (type_samples.FURTHER, further)]:
        expected = plans.run(sql(query)).succeeded().stdout
        assert plans.run(sql(query), call("echo"), call(function)).succeeded().stdout == expected
        assert plans.chains == [f"mine: echo -> {function}"]


def test_adjacent_functions_fuse_and_keep_their_order(plans):
    result = plans.run(upto(300), call("even"), call("repeat"), call("square"), options=settings("threads=2"))
    assert [int(value) for (value,) in result.rows] == [n * n for n in range(0, 300, 2) for _ in range(n)]
    assert plans.chains == ["mine: even -> repeat -> square"]


@pytest.mark.parametrize("plans", ["go", "c++"], indirect=True)
def test_partial_totals_arrive_at_the_end(plans):
    result = plans.run(
        sql("SELECT 'k' || range % 3 AS first, range AS second FROM range(100000)"),
        call("totals", holds_rows=True),
        {"op": "aggregate", "groups": ["first"], "aggregates": ["sum(second)", "count(*) < 100"]},
    )
    assert sorted(result.rows) == [(f"k{key}", str(sum(range(key, 100000, 3))), "true") for key in range(3)]


def test_a_loop_broadcasts_anew_in_each_iteration(plans):
    result = plans.run(
        sql("SELECT 1::BIGINT AS value", id="start"),
        upto(4, id="steps"),
        {"op": "variable", "id": "current", "loop": "loop", "inputs": []},
        call("shift", id="next", inputs=["current", "steps", "current"]),
        {"op": "loop", "id": "loop", "inputs": ["start"], "next": ["twice"], "iterations": 3},
        {"op": "select", "id": "twice", "inputs": ["next"], "expressions": ["value * 2 AS value"]},
        {"op": "select", "inputs": ["loop"], "expressions": ["value"]},
    )
    # The variable cancels itself out only if the worker has its latest value.
    assert result.value == "12"


def test_arguments_reach_the_function(plans):
    arguments = {"text": "Zoë", "numbers": [1, -2], "ratio": 2, "flag": True}
    assert plans.run(upto(1), call("given", **arguments), options=["--format", "json"]).json() == [arguments]


def test_an_error_names_the_function(plans):
    plans.run(upto(5), call("repeat"), call("misbehave", how="fail")).failed("misbehave", "three is not allowed")


def test_a_wrong_name_fails_before_anything_runs(plans):
    plans.run(upto(5), call("sqare", id="mistyped")).failed("mistyped", "sqare", "square")


def test_a_crash_is_a_clear_error(plans):
    plans.run(upto(5), call("misbehave", how="crash")).failed("misbehave", "signal 9")


def test_printing_leaves_the_result_alone(plans):
    result = plans.run(upto(5), call("misbehave", how="print"), options=["--format", "csv"])
    assert result.succeeded().stdout.split() == ["value", *"01234"]
    assert result.problems == "chatter\n"


def test_a_busy_worker_dies_with_its_parent(plans):
    with plans.start(upto(5), call("misbehave", how="hang")) as process:
        pid = int(re.fullmatch(rb"hanging (\d+)\n", process.stderr.readline())[1])
        assert is_running(pid)
        process.kill()
        wait_until(lambda: not is_running(pid), "the worker has ended")

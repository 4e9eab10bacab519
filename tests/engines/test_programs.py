"""Plans whose operators meet on different platforms."""

import json

import pytest

from tests.support.command import attach, settings
from tests.support.placement import platforms_running

TOP = {"id": "top", "op": "sql", "text": "SELECT range AS n FROM range(10) ORDER BY n DESC LIMIT 3"}


def on(platform, operator):
    return operator | {"hints": {"platforms": [platform]}}


def run(dalang, operators, *options):
    plan = {"version": 1, "operators": operators, "sinks": [{"input": operators[-1]["id"]}]}
    return dalang.run("run", "-", "--format", "csv", *options, stdin=json.dumps(plan))


@pytest.mark.parametrize(
    ("reader", "rows"),
    [
        ({"op": "aggregate", "inputs": ["top"], "aggregates": ["max(n)"]}, ["9"]),
        ({"op": "join", "inputs": ["top", "top"], "using": ["n"]}, ["7", "8", "9"]),
        ({"op": "intersect", "inputs": ["top", "top"]}, ["7", "8", "9"]),
        ({"op": "sort", "inputs": ["top"], "keys": ["n"]}, ["7", "8", "9"]),
    ],
)
def test_sorted_rows_go_to_a_reader_that_ignores_their_order(dalang, pg, reader, rows):
    result = run(dalang, [on("duckdb", TOP), on("pg", {"id": "reader"} | reader)], *attach(pg=pg.target))
    assert sorted(result.succeeded().stdout.split()[1:]) == rows


def test_sorted_rows_do_not_go_where_a_reader_would_miss_their_order(dalang, pg):
    first = {"id": "first", "op": "limit", "inputs": ["top"], "count": 1}
    run(dalang, [on("duckdb", TOP), on("pg", first)], *attach(pg=pg.target)).failed("in its order")


def test_many_shared_sorts_with_a_preferred_database(dalang, pg):
    operators = [TOP]
    for i in range(8):
        last = operators[-1]["id"]
        operators.append({"id": f"both{i}", "op": "intersect", "inputs": [last, last]})
        operators.append({"id": f"sorted{i}", "op": "sort", "inputs": [f"both{i}"], "keys": ["n"]})
    result = run(dalang, operators, *attach(pg=pg.target), "--prefer", "pg")
    assert result.succeeded().stdout.split() == ["n", "7", "8", "9"]


@pytest.mark.parametrize("options", [["--prefer", "pg"], *(settings(f"optimizer.random_seed={n}") for n in range(3))])
def test_a_later_limit_ends_a_recursion(dalang, pg, options):
    operators = [
        {"id": "all", "op": "sql", "text": "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) FROM r"},
        {"id": "big", "op": "filter", "inputs": ["all"], "condition": "n > 2"},
        {"id": "first", "op": "limit", "inputs": ["big"], "count": 3},
    ]
    assert run(dalang, operators, *attach(pg=pg.target), *options).succeeded().stdout.split() == ["n", "3", "4", "5"]


def test_null_differs_from_nothing_in_a_subquery(dalang, tmp_path):
    """Plain DuckDB gives the row with the NULL too, unless its optimizer is off."""
    (tmp_path / "x.csv").write_text("id,a,b\n1,1,1\n2,,1\n3,2,2\n")
    (tmp_path / "y.csv").write_text("a,b\n1,3\n2,\n")
    result = dalang.sql(
        "SELECT id FROM 'x.csv' x WHERE EXISTS (FROM 'y.csv' y WHERE y.a = x.b AND y.b <> x.a) OR id = 100"
    )
    assert result.value == "1"
    assert platforms_running(result.stats, "join") == {"duckdb"}

"""A batch of random queries, and the proof that the fuzzer would notice a wrong answer."""

import subprocess
from dataclasses import replace

import pytest

from tests.fuzz.campaign import Campaign
from tests.fuzz.comparison import Outcome, judge, mismatch
from tests.fuzz.data import make_tables
from tests.fuzz.engines import Engines
from tests.fuzz.generator import make_queries
from tests.fuzz.placements import make_placements
from tests.fuzz.reproduction import reproduction
from tests.fuzz.shrinker import shrink
from tests.fuzz.trees import ROUGH, Expression, Item, Join, Order, Query, Select, Stored
from tests.support.answers import parse_csv

SEED = 1


@pytest.fixture
def engines(server, tmp_path):
    with Engines(server, tmp_path) as engines:
        yield engines


def test_random_queries_give_the_answers_of_duckdb(engines, request):
    findings = []
    summary = Campaign(engines, SEED, findings.append).run(range(2000 if request.config.getoption("--full") else 150))
    assert not summary.differences, "\n".join(findings)
    # A fuzzer whose queries are empty, excused or kept out of the databases would pass too.
    assert summary.share("with rows", "queries") > 0.8, str(summary)
    assert summary.share("lowered", "answered") > 0.95, str(summary)
    assert sum(map(len, summary.excused.values())) < 0.03 * summary.counts["runs"], str(summary)
    for placement in ("postgres", "sqlite"):
        assert summary.remote_share(placement, scans=False) > 0.85, str(summary)


def test_a_number_decides_its_query_and_data():
    assert next(make_queries(3, 7)) == next(make_queries(3, 7)) != next(make_queries(3, 8))
    assert make_tables(3) == make_tables(3) != make_tables(4)


def test_a_planted_fault_is_found_and_shrunk(engines, monkeypatch):
    def run_with_inner_joins(query, placement):
        sql = query.sql(placement.store_of).replace("LEFT JOIN", "INNER JOIN")
        return engines.runner.sql(sql, query.used_parameters(), **placement.settings)

    monkeypatch.setattr(engines, "run", run_with_inner_joins)
    findings = []
    campaign = Campaign(engines, SEED, findings.append, one_spread=True)
    candidates = (number for number in range(200) if "LEFT JOIN" in next(make_queries(SEED, number)).root.sql())
    assert any(campaign.run([number]).differences for number in candidates)
    assert findings[0].count("JOIN") == findings[0].count("LEFT JOIN") == 1
    assert "), ('" not in findings[0], "a table kept several rows"


def _select(*kinds, order=None):
    items = tuple(Item(Expression(kind, "t1.id"), f"c{number}") for number, kind in enumerate(kinds))
    return Select(items, Stored("items", "t1"), order=order)


def test_the_shrinker_keeps_only_what_fails():
    condition = Expression("bool", "({0} AND {1})", (Expression("bool", "t1.ok"), Expression("bool", "t1.k > 1")))
    source = Join("FULL", Stored("items", "t1"), Stored("events", "t2"), Expression("bool", "true"))
    query = Query(replace(_select("int", "text", order=Order((), (" DESC",))), source=source, where=(condition,)))
    tables = make_tables(SEED)
    culprit = tables[0].rows[3]

    def fails(query, tables):
        return query.reads("items") and "t1.k > 1" in query.root.sql() and culprit in tables[0].rows

    query, tables = shrink(query, tables, fails)
    assert query.sql(lambda alias: "pg") == "SELECT t1.id AS c1 FROM pg.items AS t1 WHERE t1.k > 1"
    assert tables[0].rows == (culprit,)


def test_a_reproduction_runs_as_printed(engines, pg, dalang, tmp_path_factory):
    source = Join(
        "CROSS", Stored("items", "t1"), Join("CROSS", Stored('"Odd Names"', "t2"), Stored("events", "t3"), None), None
    )
    total = Expression("text", """max(t1.s || t2."Mixed Case" || t3.s) FILTER (WHERE t1.id > $p1)""")
    query, tables = Query(Select((Item(total, "c1"),), source), (("p1", 2),)), make_tables(SEED)
    placement = next(
        each
        for number in range(100)
        for each in make_placements(SEED, number)
        if len({each.store_of(alias) for alias in ("t1", "t2", "t3")}) == 3
    )
    engines.load(tables)
    printed = subprocess.run(
        ["bash", "-e", "-c", reproduction(query, tables, placement)],
        cwd=tmp_path_factory.mktemp("reproduction"),
        env=dalang.environment({"URL": pg.target}),
        capture_output=True,
        check=True,
    )
    assert parse_csv(printed.stdout.decode())[1:] == engines.run(query, placement).rows != [(None,)]


def _rows(*values):
    return Outcome(("c0",), tuple((value,) for value in values))


OVERFLOW = Outcome(error="overflow")


@pytest.mark.parametrize(
    ("kind", "expected", "actual", "difference"),
    [
        ("int", _rows("1", "2"), _rows("2", "1"), None),
        ("int", _rows("1", "1", "2"), _rows("1", "2", "2"), "rows"),
        ("int", _rows("1"), _rows("1", "1"), "rows"),
        ("int", _rows("1"), replace(_rows("1"), columns=("C0",)), "column names"),
        ("text", _rows(""), _rows(None), "rows"),
        ("text", _rows("0.0"), _rows("-0.0"), "rows"),
        ("double", _rows("0.0"), _rows("-0.0"), None),
        ("double", _rows("0.3"), _rows("0.30000000000000004"), "rows"),
        (ROUGH, _rows("0.3", None), _rows(None, "0.30000000000000004"), None),
        (ROUGH, _rows("0.3"), _rows("0.301"), "rows"),
        (ROUGH, _rows("9007199254740993"), _rows("9007199254740992"), "rows"),
        ("int", OVERFLOW, OVERFLOW, None),
        ("int", OVERFLOW, replace(OVERFLOW, broke=True), "dalang broke"),
        ("int", _rows(), OVERFLOW, "only dalang raised"),
    ],
)
def test_comparison(kind, expected, actual, difference):
    assert mismatch(Query(_select(kind)), expected, actual) == difference


def test_order_counts_where_the_query_fixes_it():
    assert mismatch(Query(_select("int", order=Order((), ("",)))), _rows("1", "2"), _rows("2", "1")) == "order"


@pytest.mark.parametrize(
    ("optimized", "unoptimized", "actual", "needs_every_row", "is_difference"),
    [
        (_rows("1"), _rows("1"), OVERFLOW, False, True),
        (_rows("1"), OVERFLOW, OVERFLOW, False, False),
        (_rows("1"), OVERFLOW, OVERFLOW, True, True),
        (_rows("1"), _rows("2"), _rows("2"), False, False),
        (_rows("1"), _rows("2"), _rows("3"), False, True),
        (OVERFLOW, _rows("2"), _rows("3"), False, True),
        (OVERFLOW, OVERFLOW, _rows("1"), False, False),
        (OVERFLOW, OVERFLOW, _rows("1"), True, True),
    ],
)
def test_excuses(optimized, unoptimized, actual, needs_every_row, is_difference):
    answers = {True: optimized, False: unoptimized}
    query = Query(_select("int"), needs_every_row=needs_every_row)
    assert judge(query, actual, lambda optimized: answers[optimized]).is_difference == is_difference

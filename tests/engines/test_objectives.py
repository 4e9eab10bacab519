"""Each objective changes where the work runs, and never the rows. tests/api/pinning_test.cpp has a plugin's own."""

import pytest

from tests.support.command import attach, settings

# The join multiplies its rows, so it is best done where the result is wanted.
PAIRS = "SELECT a.id, b.id FROM events a JOIN events b USING (kind) WHERE a.id < 1000 AND b.id < 1000"
MONEY = "optimizer.objective=money"


def place_of(result, operator):
    return {stage["platform"] for stage in result.stats["stages"] if operator in stage["operators"]}


@pytest.fixture
def run(dalang, events):
    return lambda query, *assignments: dalang.sql(query, *attach(pg=events.target), *settings(*assignments))


def test_a_price_per_second_moves_work_off_an_engine(run):
    fastest, cheapest = run(PAIRS), run(PAIRS, MONEY, "duckdb.price_per_second=0.01")

    assert (place_of(fastest, "join"), place_of(cheapest, "join")) == ({"duckdb"}, {"postgres"})
    assert sorted(cheapest.rows) == sorted(fastest.rows)


def test_a_price_per_byte_moves_fewer_bytes(run):
    dear_engine = (MONEY, "duckdb.price_per_second=0.01")
    free, charged = run(PAIRS, *dear_engine), run(PAIRS, *dear_engine, "sources.pg.price_per_byte=1e-6")

    assert (place_of(free, "join"), place_of(charged, "join")) == ({"postgres"}, {"duckdb"})
    assert sorted(charged.rows) == sorted(free.rows)


def test_energy_avoids_a_hungry_engine(run):
    fastest, frugal = run(PAIRS), run(PAIRS, "optimizer.objective=energy", "duckdb.watts_per_core=10000")

    assert (place_of(fastest, "join"), place_of(frugal, "join")) == ({"duckdb"}, {"postgres"})
    assert sorted(frugal.rows) == sorted(fastest.rows)
    assert (frugal.stats["objective"], frugal.stats["objective_unit"]) == ("energy", "J")


def test_the_amount_follows_the_price_and_explain_shows_it(dalang):
    def explain(price, *options):
        return dalang.run(
            "explain", "FROM range(99999)", *settings(MONEY, f"duckdb.price_per_second={price}"), *options
        )

    plan = explain(2, "--format", "json").json()
    assert plan["estimated_cost"] == pytest.approx(2 * plan["estimated_ms"] / 1000, rel=0.05)
    assert "Estimated money: " in explain(2).succeeded().stdout


@pytest.mark.parametrize(
    ("assignment", "fragment"),
    [
        ("optimizer.objective=mony", 'Did you mean "money"'),
        (MONEY, "no price is set"),
        ("duckdb.price_per_second=-1", "not negative"),
        ("native.watts_per_core=inf", "a number"),
        ("sources.files.price_per_byte=1", "unknown setting"),
    ],
)
def test_wrong_settings(dalang, assignment, fragment):
    dalang.sql("SELECT 1", *attach(files="."), *settings(assignment)).failed(fragment, status=2)

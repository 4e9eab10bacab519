"""decimal_div and decimal_avg on every platform, against Python's exact fractions."""

import math
import random
from fractions import Fraction

import pytest

from tests.conformance.casefiles import connect_to_data
from tests.support.answers import connect
from tests.support.command import attach
from tests.support.placement import platforms
from tests.support.runner import Runner
from tests.support.stores import ParquetFolder, SqliteFile

TABLES = ["people", "sales", "nums", "vacant"]
HALF = Fraction(1, 2)
ROUNDINGS = {
    "half_up": lambda q: math.floor(q + HALF) if q > 0 else math.ceil(q - HALF),
    "half_even": round,
    "down": math.trunc,
    "up": lambda q: math.ceil(q) if q > 0 else math.floor(q),
    "floor": math.floor,
    "ceiling": math.ceil,
}
# The least and the greatest unscaled value of each type, and its scale.
TYPES = {
    "TINYINT": (-128, 127, 0),
    "INTEGER": (-(2**31), 2**31 - 1, 0),
    "BIGINT": (-(2**63), 2**63 - 1, 0),
    "UBIGINT": (0, 2**64 - 1, 0),
    "HUGEINT": (-(2**127), 2**127 - 1, 0),
} | {
    f"DECIMAL({width},{scale})": (1 - 10**width, 10**width - 1, scale)
    for width, scale in [(4, 1), (9, 2), (18, 6), (38, 0), (38, 10), (38, 37)]
}


def spelt(unscaled, scale):
    digits = str(abs(unscaled)).rjust(scale + 1, "0")
    return "-" * (unscaled < 0) + (f"{digits[:-scale]}.{digits[-scale:]}" if scale else digits)


def rounded(quotient, scale, rounding="half_up"):
    return spelt(ROUNDINGS[rounding](quotient * 10**scale), scale)


def average(values, *how):
    known = [Fraction(value) for value in values if value is not None]
    return rounded(sum(known) / len(known), *how) if known else None


@pytest.fixture(scope="module")
def reference():
    with connect_to_data() as connection:
        yield connection


@pytest.fixture(scope="module")
def runner(reference, server, tmp_path_factory):
    folder = tmp_path_factory.mktemp("money")
    with server.database() as database:
        stores = {"duck": ParquetFolder(folder / "files"), "pg": database, "lite": SqliteFile(folder / "data.db")}
        for store in stores.values():
            store.load(reference, TABLES)
        with Runner(folder, **{name: store.target for name, store in stores.items()}) as runner:
            yield runner


@pytest.fixture(params=[("duck", "duckdb"), ("pg", "postgres"), ("lite", "sqlite")], ids=lambda each: each[1])
def run(request, runner):
    """Runs a query over the tables of one platform, and asserts that it computed all of it."""
    source, kind = request.param

    def run(sql, **parameters):
        result = runner.sql(sql.replace("data.", f"{source}."), parameters, prefer=kind)
        if result.status == 0:
            assert result.stats["lowered"] and platforms(result.stats) == {kind}, result
        return result

    return run


def draw(rng, type_name):
    """An unscaled value. Small ones make ties, and the extremes overflow a narrow intermediate result."""
    least, greatest, scale = TYPES[type_name]
    size = 10 ** rng.randint(1, 39)
    choices = [least, greatest, rng.randint(-size, size), rng.randint(-9, 9), rng.choice([-8, 2, 4]) * 10**scale]
    return min(max(rng.choices(choices, [1, 1, 4, 4, 4])[0], least), greatest)


@pytest.mark.parametrize("seed", range(len(TYPES)))
def test_quotients_are_exact(run, seed):
    rng = random.Random(seed)
    types = [list(TYPES)[seed], rng.choice(list(TYPES))]
    scales = [TYPES[name][2] for name in types]
    scale = rng.choice([0, 2, scales[0], 20, 37])
    rows, expected = [], []
    for _ in range(60):
        a, b = (draw(rng, name) for name in types)
        quotient = Fraction(a * 10 ** scales[1], b * 10 ** scales[0]) if b else math.inf
        if abs(quotient) * 10**scale < 10**38 - 1:
            rows.append(f"({len(rows)}, '{spelt(a, scales[0])}'::{types[0]}, '{spelt(b, scales[1])}'::{types[1]})")
            expected.append(tuple(rounded(quotient, scale, rounding) for rounding in ROUNDINGS))
    calls = ", ".join(f"decimal_div(a, b, {scale}, '{rounding}')" for rounding in ROUNDINGS)

    result = run(f"SELECT {calls} FROM (VALUES {', '.join(rows)}) t(n, a, b), data.people WHERE id = 1 ORDER BY n")

    assert result.rows == expected


def test_ties_and_nulls(run, reference):
    calls = ", ".join(f"decimal_div(a, nullif(b, 0), 0, '{rounding}')" for rounding in ROUNDINGS)
    calls += ", " + ", ".join(f"decimal_div(id - 4, -2, 0, '{rounding}')" for rounding in ROUNDINGS)
    assert run(f"SELECT {calls}, decimal_div(a, NULL, 2) FROM data.nums ORDER BY id").rows == [
        (
            *(rounded(Fraction(a, b), 0, rounding) if a is not None and b else None for rounding in ROUNDINGS),
            *(rounded(Fraction(n - 4, -2), 0, rounding) for rounding in ROUNDINGS),
            None,
        )
        for n, a, b in reference.sql("SELECT id, a, b FROM nums ORDER BY id").fetchall()
    ]


def test_the_widest_scale(run):
    result = run("SELECT decimal_div(id, 3, 38, 'up') FROM data.nums WHERE id = 1")
    assert Fraction(result.value) == Fraction(rounded(Fraction(1, 3), 38, "up"))


def test_parameters(run):
    sql = "SELECT decimal_div(pay, $n, $scale, $rounding) FROM data.people WHERE id = 1"
    assert run(sql, n="0.3", scale=3, rounding="down").value == "333.666"


def test_averages(run, reference):
    result = run(
        "SELECT decimal_avg(price, 3), decimal_avg(qty, 0, 'half_even'), decimal_avg(DISTINCT qty, 4, 'floor'), "
        "decimal_avg(price, 1) FILTER (WHERE qty > 8) FROM data.sales GROUP BY person_id ORDER BY person_id"
    )
    groups = reference.sql("SELECT list(price), list(qty) FROM sales GROUP BY person_id ORDER BY person_id").fetchall()
    assert result.rows == [
        (
            average(prices, 3),
            average(counts, 0, "half_even"),
            average(set(counts), 4, "floor"),
            average([price for price, count in zip(prices, counts, strict=True) if (count or 0) > 8], 1),
        )
        for prices, counts in groups
    ]


def test_average_of_nothing(run):
    assert run("SELECT decimal_avg(id, 2), count(*) FROM data.vacant").rows == [(None, "0")]


def test_averages_over_windows(run, reference):
    result = run(
        "SELECT decimal_avg(pay, 2) OVER w, \"decimal_avg\"(coalesce(pay, 0), 1, 'up') FILTER (id > 2) "
        "OVER (ORDER BY id ROWS 1 PRECEDING) FROM data.people WINDOW w AS (ORDER BY id) ORDER BY id"
    )
    pays = [pay for (pay,) in reference.sql("SELECT pay FROM people ORDER BY id").fetchall()]
    assert result.rows == [
        (average(pays[:n], 2), average([pay or 0 for pay in pays[max(n - 2, 2) : n]], 1, "up"))
        for n in range(1, len(pays) + 1)
    ]


def test_a_guard_protects_from_zero(run):
    assert run("SELECT count(*) FROM data.nums WHERE b <> 0 AND decimal_div(a, b, 1) > 0").value == "2"
    assert run("SELECT sum(CASE WHEN b <> 0 THEN decimal_div(a, b, 1) END) FROM data.nums").value == "-2.8"


@pytest.mark.parametrize(
    ("call", "message"), [("decimal_div(a, b, 2)", "division by zero"), ("decimal_div(a, 1, 35)", "overflow")]
)
def test_bad_rows_are_errors(run, call, message):
    assert message in run(f"SELECT {call} FROM data.nums").failed().stderr


@pytest.mark.parametrize(
    ("call", "message"),
    [
        ("decimal_div(x, 2, 2)", "not DOUBLE. Cast"),
        ("decimal_div(a, '2', 2)", "not VARCHAR. Cast"),
        ("decimal_avg(x, 2)", "not DOUBLE. Cast"),
        *((f"decimal_div(a, 2, {scale})", "integer from 0 to 38") for scale in ["39", "-1", "1.5", "NULL", "id"]),
        *((f"decimal_div(a, 2, 2, {rounding})", "'half_even'") for rounding in ["'nearest'", "NULL", "id::TEXT"]),
        ("decimal_avg(DISTINCT a)", "decimal_avg(value, scale [, rounding])"),
        ("decimal_avg((random() * 9)::INT, 2)", "volatile"),
        ("decimal_avg(repeat('9', 38)::DECIMAL(38, 0) - id, 0)", "Overflow"),
    ],
)
def test_bad_calls_are_errors(runner, call, message):
    assert message in runner.sql(f"SELECT {call} FROM duck.nums").failed().stderr


def test_the_sum_and_the_count_are_split_below_a_union(dalang, pg, lite):
    with connect() as source:
        source.execute("CREATE TABLE t AS SELECT (range % 997 * 0.01)::DECIMAL(7, 2) AS price FROM range(20000)")
        pg.load(source, ["t"])
        lite.load(source, ["t"])
    sql = "SELECT decimal_avg(price, 5) FROM (FROM pg.t UNION ALL FROM lite.t)"
    result = dalang.sql(sql, *attach(pg=pg.target, lite=lite.target))
    assert result.value == average([Fraction(n % 997, 100) for n in range(20000)], 5)
    assert [transfer["rows"] for transfer in result.stats["transfers"] if transfer["from"] == "postgres"] == [1]


def test_in_a_query_that_runs_whole_in_duckdb(runner):
    result = runner.sql(
        "SELECT decimal_avg(DISTINCT pay, 2), decimal_div(1, 8, 2, 'half_even') "
        "FROM (FROM pg.people WHERE id < 3) POSITIONAL JOIN (SELECT 1)"
    )
    assert result.rows == [("150.15", "0.12")]
    assert result.stats["lowered"] is False

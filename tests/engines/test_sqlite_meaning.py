"""SQLite computes what plain DuckDB does, on awkward values. They reach it through temporary tables."""

import itertools

import duckdb
import pytest

from tests.engines.sqlite_sweep import DATES, DECIMALS, DOUBLES, INTEGERS, SWEEPS, TEXTS, values
from tests.support.answers import Answer, connect, text_rows
from tests.support.placement import operators_on
from tests.support.runner import Runner
from tests.support.stores import SqliteFile

VALUES = {
    "tinyint": INTEGERS["TINYINT"],
    "bigint": INTEGERS["BIGINT"],
    "ubigint": INTEGERS["UBIGINT"],
    "decimal-4-2": DECIMALS["decimal-4-2"],
    "decimal-18-4": DECIMALS["decimal-18-4"],
    "double": values("DOUBLE", "0|0.5|-2.5|7|1000.25|3|3"),
    "not-finite": values("DOUBLE", "1|nan|2|3|4|inf|5|6|7|-inf|8"),
    "text": TEXTS,
    "date": DATES,
}
EDGES = ["UNBOUNDED PRECEDING", "3 PRECEDING", "1 PRECEDING", "0 PRECEDING", "CURRENT ROW", "1 FOLLOWING"]
EDGES += ["3 FOLLOWING", "UNBOUNDED FOLLOWING"]


def create(connection, table, a, b):
    def column(type_name, texts):
        return f"(SELECT unnest(?::VARCHAR[])::{type_name})", [*texts, None]

    (left, left_texts), (right, right_texts) = column(*a), column(*b)
    connection.execute(
        f'CREATE TABLE "{table}" AS SELECT row_number() OVER () AS id, * FROM {left} l(a), {right} r(b)',
        [left_texts, right_texts],
    )


class Engines:
    def __init__(self, plain, runner):
        self.plain = plain
        self.runner = runner

    def in_sqlite(self, sql):
        result = self.runner.sql(sql, prefer="sqlite")
        if result.status == 0:
            assert operators_on(result.stats, "duckdb") <= {"scan"}, result
        return result

    def failing_rows(self, table, expression):
        def fails(rows):
            try:
                self.plain.sql(f'SELECT ({expression})::VARCHAR FROM "{table}" WHERE {rows}').fetchall()
            except duckdb.Error:
                return True
            return False

        if not fails("true"):
            return []
        try:
            failing = self.plain.sql(f'SELECT id FROM "{table}" WHERE try([({expression})::VARCHAR]) IS NULL')
            return [row for (row,) in failing.fetchall()]
        except duckdb.Error:
            return [row for (row,) in self.plain.sql(f'SELECT id FROM "{table}"').fetchall() if fails(f"id = {row}")]


@pytest.fixture(scope="module")
def engines(tmp_path_factory):
    folder = tmp_path_factory.mktemp("meaning")
    lite = SqliteFile(folder / "lite.db")
    lite.execute("CREATE TABLE unused (id INTEGER)")
    with connect(folder / "values.duckdb") as connection:
        for name, sweep in SWEEPS.items():
            create(connection, name, sweep.a, sweep.b)
        for name, a in VALUES.items():
            create(connection, f"of-{name}", a, values("INTEGER", "1|2"))
        connection.execute(
            """CREATE TABLE alphabet AS SELECT i // 4096 AS id, string_agg(chr(i::INTEGER), '' ORDER BY i) AS a
               FROM range(1, 1114112) r(i) WHERE i NOT BETWEEN 55296 AND 57343 GROUP BY 1"""
        )
    with connect() as plain, Runner(folder, lite=lite.target, data="duckdb:values.duckdb") as runner:
        # Its optimizer picks among versions of a function by the table's statistics, and they do not all agree.
        plain.execute(f"ATTACH '{folder}/values.duckdb' AS data (READ_ONLY); USE data; PRAGMA disable_optimizer")
        yield Engines(plain, runner)


def unsigned_nan(text):
    return "nan" if text == "-nan" else text


@pytest.mark.parametrize("name", SWEEPS)
def test_expressions(engines, name, request):
    failing = {expression: engines.failing_rows(name, expression) for expression in SWEEPS[name].expressions}
    columns = [
        f"CASE WHEN id NOT IN {tuple(rows)} THEN {expression} END" if rows else expression
        for expression, rows in failing.items()
    ]
    sql = f'SELECT id, a, b, {", ".join(columns)} FROM "{name}" ORDER BY id'
    expected = text_rows(engines.plain.sql(sql))
    differences = [
        f"{expression} over {wanted[1:3]} is {got!r} and not {value!r}"
        for row, wanted in zip(engines.in_sqlite(sql).rows, expected, strict=True)
        for expression, got, value in zip(["id", "a", "b", *failing], row, wanted, strict=True)
        if unsigned_nan(got) != unsigned_nan(value)
    ]

    errors = [(expression, row) for expression, rows in failing.items() for row in rows]
    for expression, row in errors if request.config.getoption("--full") else errors[:: len(errors) // 3 + 1]:
        result = engines.in_sqlite(f'SELECT CASE WHEN id = {row} THEN {expression} END FROM "{name}"')
        if result.status == 0:
            differences.append(f"{expression} over {expected[row - 1][1:3]} does not fail")
        else:
            result.failed()
    assert not differences, "\n".join(differences)


def test_every_code_point_changes_case_and_is_trimmed_alike(engines, request):
    # The planes after the second have no letters with a case.
    rows = "true" if request.config.getoption("--full") else "id < 32"
    sql = f"SELECT id, upper(a), lower(a) FROM alphabet WHERE {rows}"
    Answer.of(engines.plain, sql).check(engines.in_sqlite(sql))
    sql = "SELECT count(*), sum(i) FROM range(1, 13000) r(i) WHERE trim(chr(i::INTEGER)) = ''"
    Answer.of(engines.plain, sql).check(engines.runner.sql(sql, prefer="sqlite"))


def aggregates(name):
    calls = ["count(a)", "min(a)", "max(a)", "count_if(b = 1)", "bool_and(b = 1)"]
    return calls if name in ("text", "date") else [*calls, "sum(a)", "avg(a)"]


@pytest.mark.parametrize("name", VALUES)
def test_aggregates(engines, name):
    calls = [*aggregates(name), "any_value(a ORDER BY id)", "arg_min(a, id)", "arg_max(b, a) IS NULL"]
    calls += ["first(a ORDER BY id DESC)", "last(a ORDER BY id)"]
    calls += [call.replace("(", "(DISTINCT ") for call in aggregates(name)]
    calls += [f"{call} FILTER (id % 4 = 1)" for call in aggregates(name)]
    if name in ("tinyint", "double", "decimal-4-2"):
        calls += ["var_samp(a)", "stddev_pop(a)", "covar_samp(a, id)", "covar_pop(a, b)", "corr(a, id)", "corr(a, b)"]
    for rest in ("GROUP BY b", "GROUP BY a", "GROUP BY id", "WHERE id < 0"):
        keys = "min(id)" if "GROUP" in rest else "0"
        sql = f'SELECT {keys}, {", ".join(calls)} FROM "of-{name}" {rest}'
        Answer.of(engines.plain, sql).check(engines.in_sqlite(sql))


def test_variance_of_infinity_is_an_error(engines):
    engines.in_sqlite('SELECT stddev(a) FROM "of-not-finite"').failed("out of range")


def is_irregular(unit, start, end, exclude):
    """DuckDB departs from the standard for these frames, so they stay with it."""
    is_empty = start[0].isdigit() and end[0].isdigit() and EDGES.index(start) > EDGES.index(end)
    return (unit, end) == ("RANGE", "0 PRECEDING") or (exclude == "TIES" and is_empty)


@pytest.mark.parametrize(
    "frame", ["RANGE BETWEEN 1 PRECEDING AND 0 PRECEDING", "ROWS BETWEEN 0 PRECEDING AND 3 PRECEDING EXCLUDE TIES"]
)
def test_irregular_frame_is_left_to_duckdb(engines, frame):
    sql = f'SELECT count(*) OVER (ORDER BY b {frame}) FROM "of-bigint"'
    assert "window" in operators_on(engines.runner.explain(sql, prefer="sqlite"), "duckdb")


@pytest.mark.parametrize("unit", ["ROWS", "RANGE", "GROUPS"])
@pytest.mark.parametrize("exclude", ["NO OTHERS", "CURRENT ROW", "GROUP", "TIES"])
def test_frames(engines, unit, exclude, request):
    def kind(edge):
        return 0 if edge == EDGES[0] else 4 if edge == EDGES[-1] else 1 + ("ROW" in edge) + 2 * ("FOLLOWING" in edge)

    frames = [(start, end) for start, end in itertools.product(EDGES[:-1], EDGES[1:]) if kind(start) <= kind(end)]
    frames = [(start, end) for start, end in frames if not is_irregular(unit, start, end, exclude)]
    full = request.config.getoption("--full")
    for name, direction in itertools.product(
        ["bigint", "not-finite"] if full else ["bigint"], ["", "DESC NULLS FIRST"]
    ):
        # Keys with ties, gaps and NULLs. What depends on the order within a tie is asked only of ROWS.
        key = "id" if unit == "ROWS" else "nullif(id // 7 * 2, 4)"
        calls = aggregates(name)[:3] + aggregates(name)[5:6]
        calls += ["var_pop(id)"]
        if unit == "ROWS":
            calls += ["first_value(a)", "last_value(a)", "nth_value(a, 2)", "string_agg(id::VARCHAR, '-')"]
        windows = [
            f"{call} OVER (PARTITION BY b ORDER BY k {direction} {unit} BETWEEN {start} AND {end} EXCLUDE {exclude})"
            for start, end in (frames if full else frames[bool(direction) :: 4])
            for call in calls
        ]
        sql = f'SELECT id, {", ".join(windows)} FROM (SELECT *, {key} AS k FROM "of-{name}") ORDER BY id'
        result, answer = engines.in_sqlite(sql), Answer.of(engines.plain, sql)
        for position, window in enumerate(windows, 1):
            if answer.types[position] != "DOUBLE":
                assert [row[position] for row in result.rows] == [row[position] for row in answer.rows], window
        answer.check(result)


@pytest.mark.parametrize("keys", [DOUBLES, TEXTS, DATES, DECIMALS["decimal-38-10"]], ids=lambda keys: keys[0])
def test_values_sort_and_rank_alike(engines, keys):
    table = next(name for name, sweep in SWEEPS.items() if sweep.a is keys and sweep.b is keys)
    ranks = [f"{name}() OVER w" for name in ("rank", "dense_rank", "percent_rank", "cume_dist")]
    ranks += [f"{call} OVER v" for call in ("ntile(5)", "lag(id, 2, -1)", "lead(id)", "lag(id, -1)", "lead(id, -2, 0)")]
    sql = f"""SELECT id, {", ".join(ranks)} FROM "{table}"
              WINDOW w AS (PARTITION BY a ORDER BY b DESC), v AS (PARTITION BY b ORDER BY a, id) ORDER BY a, b, id"""
    Answer.of(engines.plain, sql).check(engines.in_sqlite(sql))


def test_text_of_nan_is_left_to_duckdb(engines):
    sql = 'SELECT id, a::VARCHAR FROM "of-not-finite"'
    result = engines.runner.sql(sql, prefer="sqlite")
    Answer.of(engines.plain, sql).check(result)
    assert result.stats["replans"] == 1


def test_many_unusual_spellings_are_left_to_duckdb(engines):
    sql = "SELECT sum((' ' || (id + 1000 * n))::INTEGER) FROM \"double-pairs\", (VALUES (0), (1)) v(n)"
    result = engines.runner.sql(sql, prefer="sqlite")
    Answer.of(engines.plain, sql).check(result)
    assert result.stats["replans"] == 1

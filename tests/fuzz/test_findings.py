"""Faults that the fuzzer found, and that a conformance case cannot hold because plain DuckDB has them too, or
because the query runs whole in DuckDB, or only one placement shows them."""

from tests.support.answers import connect
from tests.support.command import attach
from tests.support.runner import Runner


def test_substring_does_not_depend_on_whether_a_column_is_all_ascii(dalang):
    with connect(dalang.folder / "words.duckdb") as connection:
        connection.execute("CREATE TABLE plain AS SELECT 'abc' AS w, 5 AS n")
        connection.execute("CREATE TABLE mixed AS FROM plain UNION ALL SELECT 'é', 0")
    for table in ("plain", "mixed"):
        sql = f"SELECT substring(w, -4, 2), substring(w, n, -2), substring(w, 2, 5) FROM {table} WHERE n = 5"
        assert dalang.sql(sql, *attach(words="duckdb:words.duckdb")).rows == [("a", "c", "bc")]


def test_cast_of_a_structs_member_stays_behind_its_guard(dalang):
    with connect(dalang.folder / "forms.duckdb") as connection:
        connection.execute(
            "CREATE TABLE t AS SELECT ok, {'f': f, 'g': 0} AS s FROM (VALUES (0, 'a'), (1, '7')) v(ok, f)"
        )
    for sql in (
        "SELECT max(CASE WHEN ok = 1 THEN s.f::INTEGER END) FROM t",
        "SELECT s['f']::INTEGER FROM t WHERE ok = 1",
        "SELECT max(try(s.f::INTEGER)) FROM t",
        # A scalar subquery's columns travel as a struct.
        "SELECT max(CASE WHEN ok = 1 THEN (SELECT s.f FROM t u WHERE u.ok = t.ok)::INTEGER END) FROM t",
    ):
        assert dalang.sql(sql, *attach(forms="duckdb:forms.duckdb")).value == "7"


def test_remainder_by_zero_of_decimals_too_wide_for_one_type(dalang):
    rows = "(SELECT range::DECIMAL(38, 3) AS a, range::DECIMAL(38, 1) AS b FROM range(1))"
    assert dalang.sql(f"SELECT a % b, mod(a, 0.00000) FROM {rows}").rows == [(None, None)]
    assert dalang.sql(f"SELECT isnan(a::DOUBLE % b::DOUBLE) FROM {rows}").value == "true"
    assert dalang.sql(f"SELECT a % 7, a::DOUBLE % 0.5 FROM {rows}").stats["lowered"]


def test_row_in_under_a_correlation_reads_a_stream_once(lite, tmp_path):
    lite.execute("CREATE TABLE pairs (a INTEGER, b INTEGER)", "INSERT INTO pairs VALUES (1, 3), (2, NULL), (5, 5)")
    sql = """WITH steps (n) AS MATERIALIZED (SELECT a FROM pairs)
             SELECT n, (SELECT count(*) FROM pairs WHERE a > n OR (a, b) IN (SELECT n, n + 2 FROM steps))
             FROM steps ORDER BY n"""
    expected = [("1", "3"), ("2", "2"), ("5", "1")]
    with Runner(tmp_path, lite=lite.target) as runner:
        for seed in range(1, 41):
            assert runner.sql(sql, **{"optimizer.random_seed": seed}).rows == expected

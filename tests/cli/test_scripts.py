"""Scripts of several statements, and SET."""

import json
import signal

import pytest

from tests.support.command import settings
from tests.support.waiting import PATIENCE_SECONDS

ENDLESS = "SELECT sum(hash(range)) FROM range(10000000000000)"


def test_semicolons_split_only_outside_quotes_and_comments(dalang):
    script = (
        "\ufeff;; SELECT 'a;b' AS \"c;d\";\r\n"
        "/* ; /* ; */ ; */ SELECT $x$;'$x$ AS e, E'\\';' AS f; -- ;\r\n"
        "SELECT\u00a0range\u2003FROM\u00a0range(1);;\r\n-- the end"
    )
    assert dalang.sql(stdin=script).succeeded().stdout == "c;d\na;b\n\ne,f\n;',';\n\nrange\n0\n"


@pytest.mark.parametrize(
    ("fault", "fragments"),
    [
        ("SELECT 'é' FROM FROM", ["syntax error", "line 2, column 27"]),
        ("SELEC 1", ["syntax error", "line 2, column 11"]),
        ("EXPLAIN SELECT FROM FROM", ["syntax error", "line 2, column 31"]),
        ("CREATE VIEW v AS\n  SELECT FROM FROM", ["syntax error", "line 3, column 15"]),
        ("SELECT 'open", ["unterminated", "line 2, column 18"]),
        ("/* open; SELECT 3", ["unterminated comment", "line 2, column 11"]),
        ("SELECT $absent", ["$absent", "line 2, column 18"]),
        ("SELECT 1 AS a ORDER BY ?", ["cannot choose a column", "line 2, column 11"]),
        ("FROM (SELECT 1 GROUP BY $n)", ["cannot choose a column", "GROUP BY"]),
        ("DESCRIBE PIVOT t ON a", ["depend on the data"]),
        ("CREATE RECURSIVE VIEW v (a) AS SELECT 1", ["WITH RECURSIVE"]),
        ("ALTER TABLE t ADD a INTEGER", ["ALTER", "line 2, column 11"]),
        ("WITH a AS (SELECT 1) DELETE FROM t RETURNING *", ["RETURNING", "line 2, column 46"]),
        ("EXPLAIN ANALYZE CREATE SCHEMA s", ["only tables and views", "line 2, column 27"]),
        ("EXPLAIN CREATE TABLE t", ["AS and a query", "line 2, column 33"]),
        ("BEGIN", ["no COMMIT"]),
        ("PRAGMA threads = 1", ["DuckDB's own"]),
        ("LOAD httpfs", ["DuckDB's own"]),
        ("SET enable_external_access = false", ["unknown setting", "line 2"]),
        ("SET optimizer.budgte = 1", ['Did you mean "optimizer.budget"']),
        ("SET optimizer.budget = -1", ["whole number"]),
        ("SET optimizer.budget = 1 + 1", ["no expression"]),
        ("SET optimizer.budget", ["TO"]),
        ("SET threads = 999", ["--set threads="]),
        ("RESET memory_limit", ["--set memory.limit="]),
        ("SET TimeZone = 'Mars/Olympus'", ["Mars/Olympus"]),
        ("SET prefer = postgers", ['Did you mean "postgres"']),
        ("SET VARIABLE x = 1", ["--param"]),
        ("SET LOCAL prefer = duckdb", ["without LOCAL"]),
    ],
)
def test_fault_is_found_before_anything_runs(dalang, fault, fragments):
    assert dalang.sql(f"SELECT 1;\nSELECT 2; {fault}").failed(*fragments).stdout == ""


def test_opening_sets_size_the_context(dalang):
    opening = "SET prefer = duckdb; SET threads TO $n; SET memory_limit = '400MiB';"
    query = "SELECT current_setting('threads'), current_setting('memory_limit')"

    assert dalang.sql(opening + query, "--param", "n=7", "--set", "threads=5").rows == [("7", "300.0 MiB")]
    dalang.sql("SET threads = none; SELECT 1").failed("SET at line 1", "threads", status=2)


@pytest.mark.parametrize(
    "statement",
    [
        "SET sources.shop.target = '{}'",
        "SET sources.other.target = '{}'",
        "SET sources.shop.pushdown = '{}'",
        "SET prefer = '{}'",
        "SET time_zone = '{}'",
        "SET sources.shop.target '{}'",
        "SET sources.shop.target = '{}",
        "ATTACH '{}' AS pg",
        "CREATE SECRET (PASSWORD '{}')",
        "\\connect {}",
        "SELECT 1 ATTACH '{}' AS pg",
        "SELECT nothing('dbname=shop password=hunter2')",
    ],
)
def test_error_shows_no_password(dalang, shop, statement):
    result = dalang.sql(statement.format("postgresql://ani:hunter2@localhost/shop"), *shop).failed("line 1")
    assert "hunter2" not in result.stderr + json.dumps(result.stats)


@pytest.mark.parametrize("option", ["-c", "-o"])
@pytest.mark.parametrize("value", ["postgresql://ani:hunter2@localhost/shop", '{"jdbcPassword": "hunter2"}'])
def test_password_in_the_place_of_a_file(dalang, option, value):
    assert "hunter2" not in dalang.sql("SELECT 1", option, value).failed("must name a file", status=2).stderr


def test_script_stops_at_its_first_error(dalang):
    result = dalang.sql("SELECT 1 AS a;\n\nSELECT 'x'::INT; SELECT 3").failed("starts at line 3")
    assert result.stdout.split() == ["a", "1"]
    assert result.stats["status"] == "failed"


def test_error_in_a_name_points_into_the_script(dalang, shop):
    result = dalang.sql("SELECT 1;\nSELECT 2; SELECT nme FROM customers", *shop).failed("line 2, column 18")
    assert "\n  SELECT nme FROM customers\n         ^" in result.stderr


def test_results_in_turn(dalang):
    script = "SELECT 1 AS a; SELECT 2 AS b"
    assert dalang.sql(script, "--format", "jsonl").succeeded().stdout.replace(" ", "") == '{"a":1}\n{"b":2}\n'
    assert "(1 row)\n\nb\n" in dalang.sql(script, "--format", "table").succeeded().stdout


@pytest.mark.parametrize("name", ["json", "parquet", "arrow"])
def test_format_that_holds_one_result(dalang, name):
    assert dalang.sql("SELECT 1; SELECT 2", "--format", name).failed("2 results", status=2).output == b""


def test_output_file_takes_the_last_result(dalang, tmp_path):
    result = dalang.sql("SELECT 1 AS a; SELECT 2 AS b; RESET ALL", "-o", "last.json")
    assert result.succeeded().stdout == "a\n1\n"
    assert json.loads((tmp_path / "last.json").read_text()) == [{"b": 2}]
    dalang.sql("RESET ALL", "-o", "none.csv").failed("has none", status=2)


def test_stats_are_those_of_the_last_plan(dalang, shop):
    assert dalang.sql("SELECT 1; FROM customers; RESET prefer", *shop).succeeded().stats["rows"] == 3


def test_time_zone(dalang):
    hour = "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00');"
    script = f"""SET TimeZone = 'Asia/Jakarta'; {hour} SET TIME ZONE 'Asia/Tokyo'; {hour} RESET TimeZone; {hour}
                 SET time_zone TO $zone; {hour} SET SESSION time_zone = DEFAULT; {hour}"""
    result = dalang.sql(script, "--format", "text", "--param", "zone=UTC", *settings("time_zone=Europe/Paris"))
    assert result.succeeded().stdout.split() == ["7", "9", "1", "0", "1"]


@pytest.mark.parametrize(
    ("statements", "platform"),
    [
        ("SET prefer = shop", "sqlite"),
        ("SET prefer = duckdb; SET platforms = 'sqlite'; SET prefer TO 'sqlite'", "sqlite"),
        ("SET platforms = duckdb, native", "duckdb"),
        ("SET platforms = ['duckdb']; RESET ALL; SET prefer = shop", "sqlite"),
        ("SET prefer = shop; SET Sources.Shop.pushdown = filters", "duckdb"),
    ],
)
def test_set_moves_the_work(dalang, shop, statements, platform):
    script = f"{statements}; SELECT count(*) FROM customers"
    result = dalang.sql(script, *shop)
    assert result.value == "3"
    for report in (result.stats, dalang.explain(script, *shop)):
        assert [stage["platform"] for stage in report["stages"] if "aggregate" in stage["operators"]] == [platform]


def test_explain_runs_no_query_of_the_script(dalang):
    assert dalang.explain(f"{ENDLESS}; CREATE VIEW v AS SELECT 1; FROM v")["stages"]
    dalang.run("explain", "RESET ALL").failed("no query")


def test_parameters_across_statements(dalang, shop):
    script = """CREATE VIEW some_ids AS SELECT id FROM customers WHERE id IN ($a, $b) AND name LIKE $like;
                FROM some_ids ORDER BY id DESC LIMIT $a;
                SELECT $day::DATE + 1;
                SELECT count(*) FROM customers WHERE $like IS NULL OR name IS DISTINCT FROM $like;
                SELECT ? || '?' || ?; SELECT $2 || $1; SELECT ?2 || ?1"""
    values = ["a=1", "b=3", "like=%y", "day=2024-02-28", "1=x", "2=y"]
    result = dalang.sql(script, *shop, "--format", "text", *(f"--param={value}" for value in values))
    assert result.succeeded().stdout.split() == ["3", "2024-02-29", "3", "x?y", "yx", "yx"]


@pytest.mark.parametrize("statement", [ENDLESS, f"EXPLAIN ANALYZE {ENDLESS}"], ids=["query", "explain"])
def test_interrupt_ends_the_script(dalang, statement):
    with dalang.start("sql", f"SELECT 1 AS a; {statement}; SELECT 'after'") as process:
        assert [process.stdout.readline() for _ in range(3)] == [b"a\n", b"1\n", b"\n"]
        process.send_signal(signal.SIGINT)
        output, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 130
    assert b"after" not in output

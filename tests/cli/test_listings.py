"""SHOW, DESCRIBE and EXPLAIN."""

import json

import duckdb
import pytest

from tests.support.command import attach


def first_column(result):
    return [row[0] for row in result.rows]


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("CREATE VIEW v AS SELECT 1; SHOW TABLES", ["files.orders", "shop.main.customers", "v"]),
        ("CREATE VIEW v AS SELECT 1; SHOW TABLES FROM Shop", ["shop.main.customers"]),
        ("SHOW TABLES FROM shop.main", ["shop.main.customers"]),
        ("SHOW TABLES FROM main", ["shop.main.customers"]),
        ("SHOW DATABASES", ["files", "shop"]),
        ("SELECT schema_name FROM (SHOW SCHEMAS)", ["main"]),
        ("FROM (SHOW TABLES) WHERE name LIKE '%ord%'", ["files.orders"]),
        ("DESCRIBE 'files/orders.csv'", ["id", "customer_id", "amount"]),
        ("CREATE VIEW v (a) AS FROM customers; DESC v", ["a", "name", "country"]),
        ("WITH w AS (SELECT 1 AS x) FROM (DESCRIBE w)", ["x"]),
        ("DESCRIBE SELECT (SELECT max(id) FROM customers)", ["(SELECT max(id) FROM customers)"]),
    ],
)
def test_listing(dalang, shop, sql, expected):
    result = dalang.sql(sql, *shop)
    assert first_column(result) == expected
    assert result.stats["lowered"]
    assert "scan" not in [name for stage in result.stats["stages"] for name in stage["operators"]]


def test_no_tables(dalang):
    assert dalang.sql("SHOW TABLES").succeeded().stdout == "name\n"


def test_unknown_source(dalang, shop):
    dalang.sql("SHOW TABLES FROM shp", *shop).failed('Did you mean "shop"')


def test_each_listed_name_can_be_read(dalang, lite, tmp_path):
    lite.execute(*(f"CREATE TABLE {name} (a INT)" for name in ['"a.b"', '"it\'s ""x"""', '"Order"', '"1st"']))
    with duckdb.connect(tmp_path / "d.duckdb") as database:
        database.sql('CREATE SCHEMA "x.y"; CREATE TABLE "x.y"."z.w" (a INT)')
    (tmp_path / "parts" / "v1.2").mkdir(parents=True)
    (tmp_path / "parts" / "v1.2" / "a.csv").write_text("a\n1\n")
    sources = attach(**{"my-db": lite.target, "table": "duckdb:d.duckdb", "parts": "parts"})
    view = 'CREATE VIEW "select" AS SELECT 1 AS a;'
    names = first_column(dalang.sql(view + "SHOW TABLES", *sources))
    assert len(names) == 7
    assert dalang.sql(view + " UNION ALL ".join(f"FROM {name}" for name in names), *sources).rows == [("1",), ("1",)]


def test_all_tables_with_one_that_cannot_be_read(dalang, shop, tmp_path):
    (tmp_path / "files" / "broken.parquet").write_text("not Parquet")
    assert dalang.sql("CREATE VIEW v AS SELECT 1 AS a; SHOW ALL TABLES", *shop).rows == [
        ("files", None, "broken", None, None, "false"),
        ("files", None, "orders", "[id, customer_id, amount]", "[BIGINT, BIGINT, BIGINT]", "false"),
        ("shop", "main", "customers", "[id, name, country]", "[BIGINT, VARCHAR, VARCHAR]", "false"),
        (None, None, "v", "[a]", "[INTEGER]", "true"),
    ]


def test_describe_has_duckdbs_columns(dalang, shop):
    result = dalang.sql("DESCRIBE customers", *shop)
    assert result.columns == ["column_name", "column_type", "null", "key", "default", "extra"]
    assert result.rows[:2] == [("id", "BIGINT", "NO", None, None, None), ("name", "VARCHAR", "YES", None, None, None)]


def test_summarize(dalang, shop):
    sql = "CREATE VIEW v AS FROM orders; SELECT max FROM (SUMMARIZE v) WHERE column_name = 'amount'"
    assert dalang.sql(sql, *shop).value == "20"


def test_explain_gives_the_commands_lines(dalang, shop):
    sql = "SELECT country, count(*) FROM customers WHERE id > $n GROUP BY ALL"
    options = (*shop, "--param", "n=1", "--prefer", "shop")
    result = dalang.sql(f"EXPLAIN {sql}", *options)
    assert result.columns == ["plan"]
    assert first_column(result) == list(filter(None, dalang.run("explain", sql, *options).stdout.splitlines()))


@pytest.mark.parametrize("explain", ["EXPLAIN ANALYZE (FORMAT json)", "explain (format JSON, analyze)"])
def test_explain_analyze(dalang, shop, explain):
    result = dalang.sql(f"{explain} (FROM customers)", *shop)
    assert [stage["rows"] for stage in json.loads(result.value)["stages"]] == [3]
    assert [stage["platform"] for stage in result.stats["stages"]] == ["sqlite"]


def test_only_analyze_runs_the_query(dalang, shop):
    sql = "SELECT name::INT FROM customers"
    dalang.sql(f"EXPLAIN {sql}", *shop).succeeded()
    dalang.run("explain", f"EXPLAIN ANALYZE {sql}", *shop).succeeded()
    dalang.sql(f"EXPLAIN ANALYZE {sql}", *shop).failed("Ani")
    dalang.sql(f"EXPLAIN (COSTS) {sql}", *shop).failed("FORMAT json")

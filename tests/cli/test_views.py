"""CREATE VIEW and DROP VIEW."""

import pytest

VIEWS = """
CREATE VIEW people (key) AS FROM shop.customers;
CREATE TEMP VIEW spent AS SELECT customer_id AS key, sum(amount) AS total FROM 'files/orders.csv' GROUP BY ALL;
CREATE VIEW "Best Ones" AS SELECT name, total FROM people JOIN spent USING (key) ORDER BY total DESC;
"""


@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ('FROM "best ones"', "Ani,30 Cy,7 Bo,5"),
        ('SELECT name FROM "Best Ones" WHERE total < 30 LIMIT 1', "Cy"),
        ("SELECT a.name, b.name FROM people a JOIN people b ON a.key + 2 = b.key", "Ani,Cy"),
        ("SELECT name FROM people WHERE 6 > (SELECT total FROM spent WHERE spent.key = people.key)", "Bo"),
        ("WITH people AS (SELECT 9 AS key) FROM people", "9"),
        ('WITH people AS (SELECT 9 AS key) SELECT count(*) FROM "Best Ones"', "3"),
        ("CREATE VIEW customers AS FROM shop.customers WHERE id = 2; SELECT name FROM customers", "Bo"),
        ("CREATE VIEW customers AS SELECT 1; DROP VIEW customers; SELECT count(*) FROM customers", "3"),
        ('CREATE OR REPLACE VIEW spent AS SELECT 2 AS key, 0.5 AS total; FROM "Best Ones"', "Bo,0.5"),
        (
            "CREATE VIEW IF NOT EXISTS people AS FROM absent; DROP VIEW IF EXISTS absent; SELECT max(key) FROM people",
            "3",
        ),
        ("CREATE VIEW v AS SELECT name FROM people WHERE name COLLATE nocase = 'BO'; FROM v", "Bo"),
        ("CREATE VIEW v (b) AS SELECT 1 AS a, 2 AS a, 3 AS A, 4 AS b; SELECT b, a, a_1, b_1 FROM v", "1,2,3,4"),
        (
            "WITH RECURSIVE r (n) AS (SELECT 1 UNION ALL SELECT key FROM r JOIN people ON key = n + 1) FROM r",
            "1 2 3",
        ),
    ],
)
def test_view_is_lowered_with_its_reader(dalang, shop, sql, expected):
    result = dalang.sql(VIEWS + sql, *shop)
    assert " ".join(",".join(row) for row in result.rows) == expected
    assert result.stats["lowered"]


def test_each_reader_pushes_its_own_filter_and_columns_to_the_source(dalang, shop):
    sql = """CREATE VIEW outer_view AS FROM people;
             SELECT name FROM outer_view WHERE key = 1 UNION ALL SELECT name FROM outer_view WHERE key = 2"""
    result = dalang.sql(VIEWS + sql, *shop, "-p", "duckdb")
    assert sorted(result.rows) == [("Ani",), ("Bo",)]
    scans = [stage for stage in result.stats["stages"] if stage["platform"] == "sqlite"]
    assert [stage["rows"] for stage in scans] == [1, 1]
    assert not any("country" in stage["sql"] for stage in scans)


def test_view_in_a_query_that_falls_back(dalang, shop):
    result = dalang.sql(VIEWS + "PIVOT people ON country USING count(*) GROUP BY key ORDER BY key LIMIT 1", *shop)
    assert (result.columns, result.rows) == (["key", "ID", "SE"], [("1", "1", "0")])
    assert not result.stats["lowered"]


def test_view_whose_query_falls_back(dalang, shop):
    script = "CREATE VIEW v AS SELECT name FROM customers WHERE name = 'Bo' USING SAMPLE 9 ROWS;"
    assert dalang.sql(script + "FROM v", *shop).value == "Bo"
    assert dalang.sql(script + "DESCRIBE v", *shop).succeeded().stats["lowered"]


@pytest.mark.parametrize(
    ("sql", "fragments"),
    [
        ("CREATE VIEW v AS\nSELECT nme FROM people", ['view "v"', "nme", "line 6, column 8"]),
        ("CREATE VIEW PEOPLE AS SELECT 1", ["exists already", "OR REPLACE"]),
        ("CREATE VIEW v (a, b) AS SELECT 1", ["2 columns"]),
        ("CREATE VIEW shop.v AS SELECT 1", ["cannot be qualified"]),
        ("DROP VIEW shop.main.customers", ["cannot be qualified"]),
        ("DROP VIEW peopel", ['Did you mean "people"']),
        ("DROP VIEW customers", ["no view"]),
        ("FROM peopel", ['Did you mean "people"']),
        ("CREATE VIEW customers AS FROM customers", ["cannot read itself", "source.table"]),
        ('CREATE OR REPLACE VIEW spent AS FROM "Best Ones"', ["spent reads Best Ones reads spent"]),
        ('DROP VIEW spent; FROM "Best Ones"', ['view "Best Ones"', 'no table "spent"', "line 4"]),
        ("CREATE VIEW v AS SELECT name COLLATE nocase AS n FROM people", ["collation"]),
        ("CREATE MATERIALIZED VIEW v AS SELECT 1", ["only tables and views"]),
    ],
)
def test_wrong_view(dalang, shop, sql, fragments):
    dalang.sql(VIEWS + sql, *shop).failed(*fragments)


def test_creating_a_view_reads_no_rows_and_writes_nothing(dalang, shop):
    script = "CREATE VIEW v AS SELECT name::INT FROM customers"
    assert dalang.sql(script, *shop).succeeded().stdout == ""
    dalang.sql("FROM v", *shop).failed('no table "v"')

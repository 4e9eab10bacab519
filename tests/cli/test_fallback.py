"""A query that cannot be lowered runs whole in DuckDB, with the right rows."""

import pytest

from tests.support.answers import Answer, connect

QUERIES = {
    "pivot-without-in": "PIVOT (SELECT country, amount FROM customers c JOIN orders ON c.id = customer_id) "
    "ON country USING sum(amount)",
    "recursion-with-a-key": "WITH RECURSIVE r(id, n) USING KEY (id) AS (SELECT id, 0 FROM customers "
    "UNION ALL SELECT id, n + 1 FROM r WHERE n < id) FROM r",
    "recursion-reads-recurring": "WITH RECURSIVE r(n) AS (SELECT min(id) FROM customers "
    "UNION ALL SELECT n + (SELECT sum(n) FROM recurring.r) FROM r WHERE n < 50) FROM r",
    "volatile-recursive-term": "WITH RECURSIVE r(n) AS (SELECT min(id) FROM customers "
    "UNION ALL SELECT n + 1 FROM r, (SELECT random() AS x) WHERE n < 5 AND x < 2) FROM r",
    "recursive-term-after-empty-base": "WITH RECURSIVE r(n) AS (SELECT id FROM customers WHERE id < 0 "
    "UNION ALL SELECT count(*) FROM r HAVING count(*) = 0) FROM r",
    "limit-ends-recursion-through-join": "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) "
    "SELECT count(*) FROM (FROM r LEFT JOIN customers ON id = n LIMIT 5)",
    "sample": "SELECT name FROM customers USING SAMPLE 5 ROWS",
    "table-read-twice": "SELECT count(*) FROM customers a POSITIONAL JOIN customers b",
    "full-asof-join": "SELECT c.id, o.id AS other FROM customers c ASOF FULL JOIN orders o ON c.id > o.id",
    "counted-asof-join": "SELECT count(*) FROM (SELECT id + 1 AS n FROM customers) "
    "ASOF JOIN orders ON n > id AND n + id > 3",
    "collated-intersection": "SELECT count(*) FROM (SELECT name COLLATE nocase FROM customers INTERSECT SELECT 'BO')",
    "collation-in-a-list": "SELECT list_sort([name COLLATE nocase, 'b']) AS names FROM customers",
    "percentage": "SELECT id FROM orders ORDER BY id LIMIT 50 PERCENT",
}


@pytest.mark.parametrize("name", QUERIES)
def test_right_rows(dalang, shop, lite, tmp_path, name):
    reference = connect()
    reference.execute(f"CREATE TABLE orders AS FROM '{tmp_path}/files/orders.csv'")
    reference.execute("CREATE TABLE customers (id BIGINT, name VARCHAR, country VARCHAR)")
    with lite.connect() as connection:
        reference.executemany(
            "INSERT INTO customers VALUES (?, ?, ?)", list(connection.execute("SELECT * FROM customers"))
        )

    result = dalang.sql(QUERIES[name], *shop)

    Answer.of(reference, QUERIES[name]).check(result)
    assert result.stats["lowered"] is False


def test_explain_says_so(dalang, shop):
    assert dalang.explain(QUERIES["sample"], *shop)["lowered"] is False


def test_a_function_that_only_duckdb_has_needs_no_fallback(dalang, shop):
    result = dalang.sql("SELECT levenshtein(name, 'Anita') FROM customers WHERE id = 1", *shop)
    assert result.value == "2"
    assert result.stats["lowered"] is True


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT v FROM customers c, LATERAL (VALUES (c.id), (0)) t(v) WHERE country = 'SE'",
        "SELECT g FROM customers c, range(c.id) t(g) WHERE country = 'SE'",
        "SELECT list_transform([1], lambda x: x + id) FROM customers WHERE country = 'SE'",
        "SELECT amount FROM customers c ASOF JOIN orders o ON c.id >= o.id WHERE country = 'SE'",
        "SELECT name FROM customers WHERE (country, id) IN (('SE', 2), ('SE', 3))",
        "SELECT v FROM customers UNPIVOT (v FOR k IN (name)) WHERE country = 'SE'",
    ],
)
def test_filters_reach_the_source_of_what_is_lowered(dalang, shop, sql):
    stages = dalang.sql(sql, *shop, "-p", "duckdb").succeeded().stats["stages"]
    assert [stage["rows"] for stage in stages if stage["platform"] == "sqlite"] == [1]


def test_an_asof_join_that_duckdb_plans_wrongly_is_refused(dalang, shop):
    subquery = "SELECT sum(b.id) FROM orders a ASOF JOIN (FROM orders WHERE customer_id = c.id) b ON a.id >= b.id"
    dalang.sql(f"SELECT ({subquery}) FROM customers c", *shop).failed("Write ASOF LEFT JOIN")


def test_an_asof_join_below_a_positional_join_does_not_crash(dalang):
    sql = "SELECT count(*) FROM (SELECT range + 1 AS n FROM range(5)) ASOF JOIN range(3) ON n >= range"
    dalang.sql(sql + " POSITIONAL JOIN range(2) other").failed("row_number()")

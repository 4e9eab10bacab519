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
    "correlated-recursion": "SELECT id, (WITH RECURSIVE r(n) AS (SELECT id UNION ALL SELECT n - 1 FROM r WHERE n > 0) "
    "SELECT sum(n) FROM r) AS total FROM customers",
    "volatile-recursive-term": "WITH RECURSIVE r(n) AS (SELECT min(id) FROM customers "
    "UNION ALL SELECT n + 1 FROM r, (SELECT random() AS x) WHERE n < 5 AND x < 2) FROM r",
    "recursive-term-after-empty-base": "WITH RECURSIVE r(n) AS (SELECT id FROM customers WHERE id < 0 "
    "UNION ALL SELECT count(*) FROM r HAVING count(*) = 0) FROM r",
    "limit-ends-recursion-through-join": "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r) "
    "SELECT count(*) FROM (FROM r LEFT JOIN customers ON id = n LIMIT 5)",
    "lambda": "SELECT name, list_transform([1, 2], lambda x: x * id) AS multiples FROM customers",
    "table-read-twice": "SELECT list_filter([a.id, b.id], lambda x: x > 1) AS ids FROM customers a, customers b",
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
    assert dalang.explain(QUERIES["lambda"], *shop)["lowered"] is False


def test_a_function_that_only_duckdb_has_needs_no_fallback(dalang, shop):
    result = dalang.sql("SELECT levenshtein(name, 'Anita') FROM customers WHERE id = 1", *shop)
    assert result.value == "2"
    assert result.stats["lowered"] is True

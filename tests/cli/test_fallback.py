"""A query that cannot be lowered runs whole in DuckDB, with the right rows."""

import pytest

from tests.support.answers import Answer, connect

QUERIES = {
    "pivot-without-in": "PIVOT (SELECT country, amount FROM customers c JOIN orders ON c.id = customer_id) "
    "ON country USING sum(amount)",
    "recursive-cte": "WITH RECURSIVE r(n) AS (SELECT min(id) FROM customers "
    "UNION ALL SELECT c.id FROM r JOIN customers c ON c.id = n + 1) FROM r",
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

"""How names resolve, and what a mistake in a query gets."""

import re

import pytest

from tests.support.command import attach


@pytest.mark.parametrize("name", ["shop.main.customers", "shop.customers", "customers", "SHOP.Customers"])
def test_spellings_of_a_table(dalang, shop, name):
    assert dalang.sql(f"SELECT count(*) FROM {name}", *shop).value == "3"


def test_postgres_schemas(dalang, pg):
    pg.execute("CREATE SCHEMA old", "CREATE TABLE old.t AS SELECT 1 AS n", "CREATE TABLE t AS SELECT 2 AS n")
    result = dalang.sql("SELECT a.n, b.n, c.n FROM pg.old.t a, pg.public.t b, pg.t c", *attach(pg=pg.target))
    assert result.rows == [("1", "2", "2")]


def test_tables_of_one_name_join_without_aliases(dalang, shop, tmp_path):
    (tmp_path / "customers.csv").write_text("id\n1\n")
    sql = "SELECT id FROM shop.customers JOIN other.customers USING (id)"
    assert dalang.sql(sql, *shop, "-a", "other=customers.csv").value == "1"


def test_cte_hides_a_table(dalang, shop):
    assert dalang.sql("WITH customers AS (SELECT 9) FROM customers", *shop).value == "9"


def test_name_in_two_sources_must_be_qualified(dalang, shop, tmp_path):
    (tmp_path / "files" / "customers.csv").write_text("id\n1\n")
    dalang.sql("FROM customers", *shop).failed("ambiguous", "shop.", "files.")
    assert dalang.sql("SELECT count(*) FROM shop.customers, files.customers f", *shop).value == "3"


@pytest.mark.parametrize(
    ("second_line", "mistake", "fragments"),
    [
        ("name FROM customers WHERE )", ")", ["syntax"]),
        ("name FROM custmers", "custmers", ["customers"]),
        ("name FROM shop.custmers", "shop.custmers", ["customers"]),
        ("name FROM shpo.customers", "shpo", ["shop"]),
        ("contry FROM customers", "contry", ["country"]),
        ("uper(name) FROM customers", "uper", ["upper"]),
        ("id FROM customers, orders", "id", ["ambiguous"]),
    ],
    ids=["syntax", "table", "qualified-table", "source", "column", "function", "ambiguous-column"],
)
def test_mistake_is_shown_with_its_place_and_the_nearest_name(dalang, shop, second_line, mistake, fragments):
    result = dalang.sql(f"SELECT\n{second_line}", *shop).failed(mistake, *fragments)
    assert re.search(r"line 2|\b2:\d|^ *2 \|", result.stderr, re.IGNORECASE | re.MULTILINE), result
    assert result.stdout == ""

"""Where the query comes from, its parameters, and wrong usage."""

import pytest

from tests.support.command import settings


def test_query_file(dalang, tmp_path):
    (tmp_path / "q.sql").write_text("-- a comment\nSELECT 'a;b';\n")
    assert dalang.sql("-q", "q.sql").value == "a;b"


def test_standard_input(dalang):
    assert dalang.sql(stdin="SELECT\n 6 * 7;\n").value == "42"


def test_missing_query_file(dalang):
    dalang.sql("-q", "absent.sql").failed("absent.sql")


@pytest.mark.parametrize(
    ("sql", "value", "expected"),
    [
        ("SELECT name FROM customers WHERE id = $p", "2", "Bo"),
        ("SELECT max(id) + $p FROM customers", "4", "7"),
        ("SELECT count(*) FROM customers WHERE id >= $p AND id <= $p", "3", "1"),
        ("SELECT count(*) FROM (FROM customers LIMIT $p)", "2", "2"),
        ("SELECT DATE '2024-03-01' > $p", "2024-02-29", "true"),
        ("SELECT $p", "007", "007"),
        ("SELECT $p", "a=b, c", "a=b, c"),
        ("SELECT '$p ' || $p", "it's", "$p it's"),
        ("SELECT count(*) FROM customers WHERE name = $p", "x' OR 'a' = 'a", "0"),
    ],
)
def test_parameter_is_a_value_of_the_type_its_place_needs(dalang, shop, sql, value, expected):
    assert dalang.sql(sql, *shop, "--param", f"p={value}").value == expected


def test_parameter_stays_text_beside_one_that_must_be_a_number(dalang):
    assert dalang.sql("SELECT $code, $n + 1", "--param", "code=007", "--param", "n=2").rows == [("007", "3")]


def test_parameter_without_a_value(dalang):
    dalang.sql("SELECT $country").failed("country")


def test_parameter_of_the_wrong_type(dalang, shop):
    dalang.sql("FROM customers WHERE id = $p", *shop, "--param", "p=seven").failed("seven")


@pytest.mark.parametrize(
    ("options", "fragment"),
    [
        (["--no-such-flag"], "--no-such-flag"),
        (["--format", "xml"], "xml"),
        (["-a", "no-equals-sign"], "no-equals-sign"),
        (["--param", "no-equals-sign"], "no-equals-sign"),
        (["-p", "duckbd"], "duckdb"),
        (["--prefer", "postgers"], "postgres"),
        (settings("thraeds=2"), "threads"),
        (settings("threads=many"), "threads"),
        (settings("memory.limit=lots"), "memory.limit"),
        (settings("optimizer.disabled_rules=push_filter"), "push_filters"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_wrong_usage(dalang, options, fragment):
    assert dalang.sql("SELECT 1", *options).failed(fragment, status=2).stdout == ""


def test_unknown_command(dalang):
    dalang.run("sqll").failed(status=2)


def test_help_lists_the_commands(dalang):
    assert {"sql", "explain", "check"} <= set(dalang.run("--help").succeeded().stdout.split())

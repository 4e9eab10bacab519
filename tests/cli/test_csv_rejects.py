"""Declared schemas, and the rows that do not fit them."""

import csv
import json

import pytest

from tests.cli.csv_support import many, reader, remarked, save
from tests.support.command import attach, settings

SCHEMA = "columns = {'id': 'INTEGER', 'day': 'DATE', 'amount': 'DECIMAL(6,2)'}"
DIRTY = (
    'id,day,amount\n1,2024-01-31,10.50\n2.5,2024-02-30,1\n"3\n",2024-01-01\n4,2024-01-01,1.005\n\n5,,\n6,2024-01-01,2\n'
)


@pytest.fixture
def read(dalang):
    return reader(dalang)


def rejects(dalang):
    with (dalang.folder / "bad.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_rejects_have_file_line_text_and_cause(dalang, read):
    result = read(DIRTY, f"{SCHEMA}, rejects = 'bad.csv'")
    assert result.rows == [("1", "2024-01-31", "10.50"), ("5", None, None), ("6", "2024-01-01", "2.00")]
    assert (result.stats["rows_read"], result.stats["rows_rejected"]) == (3, 3)
    bad = rejects(dalang)
    assert [(row["file"], row["line"], row["text"]) for row in bad] == [
        ("t.csv", "3", "2.5,2024-02-30,1"),
        ("t.csv", "4", '"3\n",2024-01-01'),
        ("t.csv", "6", "4,2024-01-01,1.005"),
    ]
    for row, fragments in zip(bad, [('"2.5"', '"2024-02-30"'), ("3 columns",), ('"amount"',)], strict=True):
        assert all(fragment in row["cause"] for fragment in fragments)


def test_a_clean_run_empties_the_rejects(dalang, read):
    read(DIRTY, f"{SCHEMA}, rejects = 'bad.csv'").succeeded()
    assert read("id,day,amount\n", f"{SCHEMA}, rejects = 'bad.csv'", select="sum(amount)").rows == [(None,)]
    assert rejects(dalang) == []


def test_rejects_do_not_depend_on_the_query(dalang, read):
    assert read(DIRTY, f"{SCHEMA}, rejects = 'bad.csv'", select="count(*)").value == "3"
    lines, count = many("1,2024-01-31,10.50\n")
    result = read(f"id,day,amount\n{lines}x,,\n{lines}", f"{SCHEMA}, rejects = 'bad.csv'", select="id", rest="LIMIT 1")
    assert (result.rows, result.stats["replans"]) == ([("1",)], 0)
    assert [row["line"] for row in rejects(dalang)] == [str(count + 2)]


def test_too_many_rejects_fail_the_job_before_it_writes(dalang, lite):
    save(dalang.folder, DIRTY)
    lite.execute("CREATE TABLE kept (id INTEGER)")
    table = f"read_csv('t.csv', {SCHEMA}, rejects = 'bad.csv', max_rejects = $most)"
    flags = [*attach(db=lite.target), "--param"]
    for statement in ("INSERT INTO db.kept SELECT id FROM {}", "COPY (FROM {}) TO 'out.csv'", "FROM {}"):
        result = dalang.sql(statement.format(table), *flags, "most=2").failed("t.csv: line 6", "max_rejects is 2")
        assert (result.stdout, result.stats["rows_rejected"], len(rejects(dalang))) == ("", 3, 3)
    assert not (dalang.folder / "out.csv").exists()
    script = f"INSERT INTO db.kept SELECT id FROM {table}; SELECT count(*) FROM db.kept"
    assert dalang.sql(script, *flags, "most=3").value == "3"


def test_without_rejects_the_first_misfit_is_an_error(read):
    read(DIRTY, SCHEMA).failed("t.csv: line 3", 'INTEGER column "id"', '"2.5"', "rejects")


def test_ignore_errors_counts_what_it_leaves_out(read):
    result = remarked(read(DIRTY, f"{SCHEMA}, ignore_errors = true", select="count(*)"), "line 3", "rejected")
    assert (result.value, result.stats["rows_rejected"]) == ("3", 3)


@pytest.mark.parametrize(
    ("content", "cause"),
    [("id,day,amount\n1,01/02/2024,1\n", "dateformat"), ('id,day,amount\n1,,"1\n2,,2\n3,,3\n', "not closed")],
)
def test_good_rows_are_never_rejected(read, content, cause):
    read(content, f"{SCHEMA}, rejects = 'bad.csv'").failed("t.csv: line 2", cause)


@pytest.mark.parametrize(
    ("declared", "value", "printed"),
    [
        ("TINYINT", "-128", "-128"),
        ("TINYINT", "128", None),
        ("INTEGER", "007", "7"),
        ("INTEGER", "12.0", "12"),
        ("UINTEGER", "4294967295", "4294967295"),
        ("UINTEGER", "-1", None),
        ("UBIGINT", "18446744073709551615", "18446744073709551615"),
        ("HUGEINT", "-" + "9" * 30, "-" + "9" * 30),
        ("DECIMAL(4,1)", "-999,90", "-999.9"),
        ("DECIMAL(4,1)", "1000", None),
        ("DECIMAL(9,2)", "1.234,5", "1234.50"),
        ("DECIMAL(30,10)", "12345678901234567.5", "12345678901234567.5000000000"),
        ("FLOAT", "0.1", "0.1"),
        ("FLOAT", "1e39", None),
        ("DOUBLE", "n/a", None),
        ("BOOLEAN", "Yes", "true"),
        ("DATE", "31.01.2024 00:00", "2024-01-31"),
        ("DATE", "2024-01-31 10:00", None),
        ("TIMESTAMP", "2024-01-31 10:00:00+02", None),
        ("TIMESTAMP", "2024-01-31 10:00:00.0000001", None),
        ("TIMESTAMPTZ", "2024-01-31 10:00", "2024-01-31 10:00:00+00"),
        ("TIME", "9:30", "09:30:00"),
        ("INTERVAL", "2 days", "2 days"),
        ("INTERVAL", "soon", None),
        ("UUID", "none", None),
        ("INTEGER[]", "[1, NULL, 2.0]", "[1, NULL, 2]"),
        ("INTEGER[]", "[1, x]", None),
        ("INTEGER[]", "[1, 2.5]", None),
        ("STRUCT(a DECIMAL(4,1))", "{a: 0.25}", None),
        ("TIMESTAMP_S", "2024-01-31 10:00:00.7", None),
    ],
)
def test_a_declared_type_takes_a_value_exactly_or_not_at_all(read, declared, value, printed):
    result = read(f"k;v\nx;{value}\n", f"types = {{'v': '{declared}'}}", select="v::VARCHAR")
    if printed is None:
        result.failed("t.csv: line 2", '"v"', f'"{value}"')
    else:
        assert result.value == printed


def test_types_that_duckdb_casts_have_rejects_too(dalang, read):
    key = "00000000-0000-0000-0000-00000000000a"
    filler, count = many(f"{key},a,{'x' * 100}\n")
    content = f"id,kind,note\n{key[1:]},a,\n,,x\n{filler}{key.replace('-', '')},b,\n{key},c,\n"
    schema = "columns = $$id UUID, kind ENUM('a', 'b'), note TEXT$$, rejects = 'bad.csv'"
    result = read(content, schema, select="count(*), count(DISTINCT id)", flags=settings("threads=4"))
    assert result.rows == [(str(count + 2), "1")]
    assert [row["line"] for row in rejects(dalang)] == ["2", str(count + 5)]


def test_reports_name_the_file_and_not_the_call(read):
    result = read(DIRTY, f"{SCHEMA}, rejects = 'bad.csv'", select="count(*)")
    assert "info: t.csv: 3 rows rejected\n" in result.stderr
    assert result.stats["reads"] == [{"table": "t.csv", "rows": 3, "rejected": 3}]


def test_rejects_and_figures_never_take_the_place_of_the_result(dalang, read):
    result = read(DIRTY, f"{SCHEMA}, rejects = 'bad.csv'", flags=["-o", "./bad.csv"])
    assert not result.failed("rejects cannot go", status=2).stats["retryable"]
    dalang.run("sql", "SELECT 1", "-o", "out.json", "--stats", "./out.json").failed("same file", status=2)
    assert [file.name for file in dalang.folder.glob("*.*") if file.is_file()] == ["t.csv"]


def test_declared_columns_are_found_by_name_or_else_by_position(read):
    row = [("1", "2024-01-31", "2.00")]
    assert remarked(read("Amount,note,id,day\n2,x,1,2024-01-31\n", SCHEMA), '"note"').rows == row
    assert remarked(read("No,Datum,Betrag\n1,2024-01-31,2\n", SCHEMA), "by position").rows == row
    assert read("1,2024-01-31,2\n", SCHEMA).rows == row
    read("amount,id,dy\n2,1,2024-01-31\n", SCHEMA).failed("t.csv: line 1", 'no column "day"')
    read("1,2\n", SCHEMA).failed("t.csv: line 1", "2 columns")


@pytest.mark.parametrize("table", ["in/t.csv", "in/*.csv", "in"])
def test_rejects_never_replace_or_join_the_input(dalang, table):
    save(dalang.folder, DIRTY, "in/t.csv")
    target = "in/t.csv" if table == "in/t.csv" else "in/bad.csv"
    dalang.sql(f"FROM read_csv('{table}', {SCHEMA}, rejects = './{target}')").failed("rejects cannot go", status=2)
    assert [file.read_text() for file in (dalang.folder / "in").iterdir()] == [DIRTY]


def test_settings_and_json_plans_declare_schemas(dalang):
    save(dalang.folder, DIRTY)
    columns = "id INTEGER, day DATE, amount DECIMAL(6,2)"
    options = settings(f"sources.t.csv_columns={columns}", "sources.t.csv_rejects=bad.csv")
    assert dalang.sql("SELECT sum(amount) FROM t", *attach(t="t.csv"), *options).value == "12.50"
    assert len(rejects(dalang)) == 3

    step = {"id": "t", "op": "read_csv", "path": "t.csv", "columns": columns, "max_rejects": 3}
    save(dalang.folder, json.dumps({"version": 1, "operators": [step], "sinks": [{"input": "t"}]}), "plan.json")
    assert [row[0] for row in dalang.run("run", "plan.json", "--format", "csv").rows] == ["1", "5", "6"]

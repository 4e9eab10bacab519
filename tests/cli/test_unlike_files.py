"""Files of one table whose columns, types or spellings differ."""

import pytest

from tests.cli.csv_support import remarked, save
from tests.support.answers import connect
from tests.support.command import attach

ROWS = [("1", "1.0", None), ("2", "2.5", "x")]


@pytest.mark.parametrize(
    ("extension", "function"), [("csv", "read_csv"), ("parquet", "read_parquet"), ("json", "read_json")]
)
def test_columns_are_matched_by_name(dalang, extension, function):
    (dalang.folder / "t").mkdir()
    with connect() as db:
        db.execute(f"COPY (SELECT 1 AS id, 1 AS v) TO '{dalang.folder}/t/a.{extension}'")
        db.execute(f"COPY (SELECT 'x' AS note, 2.5::DOUBLE AS v, 2 AS id) TO '{dalang.folder}/t/b.{extension}'")
    for table in ("fs.t", f"'t/*.{extension}'", f"{function}('t/*.{extension}')"):
        assert dalang.sql(f"SELECT id, v, note FROM {table} ORDER BY id", *attach(fs=".")).rows == ROWS
    if extension != "json":
        remarked(dalang.sql("FROM fs.t", *attach(fs=".")), f"a.{extension}", '"note"', "NULL")


def test_each_file_has_its_own_spelling(dalang):
    save(dalang.folder, "id,day,v\n1,31/01/2024,1.5\n", "t/a.csv")
    save(dalang.folder, "Report\nV;ID;Day\n1.234,5;2;2024-02-03\n".encode("utf-16"), "t/b.csv")
    save(dalang.folder, "id,day,v\n3,01/02/2024,7\n", "t/c.csv")
    save(dalang.folder, "", "t/d.csv")
    result = dalang.sql("FROM fs.t", *attach(fs="."))
    assert result.rows == [("1", "2024-01-31", "1.5"), ("2", "2024-02-03", "1234.5"), ("3", "2024-02-01", "7.0")]
    remarked(remarked(result, "c.csv: line 2", "other files"), "d.csv is empty")


def test_files_that_cannot_be_matched(dalang):
    save(dalang.folder, "id,v\n1,2\n", "t/a.csv")
    save(dalang.folder, "3,4\n", "t/b.csv")
    dalang.sql("FROM 't/*.csv'").failed("b.csv: line 1", "header")
    assert dalang.sql("SELECT sum(v) FROM read_csv('t', columns = 'id INT, v INT')").value == "6"
    save(dalang.folder, "id,w\n3,4\n", "t/b.csv")
    dalang.sql("FROM read_csv('t/*.csv', union_by_name = false)").failed("b.csv: line 1", '"v"')


def test_partitions_that_a_filter_rules_out_are_not_scanned(dalang):
    save(dalang.folder, "n\n1\n2\n", "t/year=2023/shop=a%2Fb/x.csv")
    save(dalang.folder, "n\n3\n", "t/year=2024/shop=__HIVE_DEFAULT_PARTITION__/x.csv")
    assert dalang.sql("SELECT n, shop, year + 1 FROM t", *attach(fs=".")).rows[1:] == [
        ("2", "a/b", "2024"),
        ("3", None, "2025"),
    ]
    result = dalang.sql(
        "SELECT n FROM t WHERE year > 2023 AND n > 0", *attach(fs="."), "--set", "optimizer.sampling=false"
    )
    assert (result.rows, result.stats["rows_read"]) == ([("3",)], 1)
    assert dalang.sql("SELECT count(*) FROM t WHERE year = 1999", *attach(fs=".")).value == "0"


def test_json_does_not_guess_the_order_of_a_date(dalang):
    save(dalang.folder, '{"a": "01-02-2024", "b": "2024-02-01"}\n', "t.jsonl")
    assert dalang.sql("SELECT a, typeof(b) FROM 't.jsonl'").rows == [("01-02-2024", "DATE")]


def test_json_may_have_a_byte_order_mark(dalang):
    save(dalang.folder, '\ufeff\r\n[{"n": 1}, {"n": 2}]', "in/a.json")
    save(dalang.folder, '[{"n": 4}]', "in/b.json")
    assert dalang.sql("SELECT (SELECT sum(n) FROM 'in'), sum(n) FROM read_json('in/a.json')").rows == [("7", "3")]


def test_a_workbook_in_an_old_format_is_not_passed_over_in_silence(dalang):
    for name in ("january.csv", "february.XLS", "notes.md"):
        save(dalang.folder, "n\n1\n", f"in/{name}")
    assert remarked(dalang.sql("SELECT sum(n) FROM 'in'"), "in/february.XLS is left out,").value == "1"


def test_a_glob_may_start_with_a_wildcard(dalang):
    for name, n in (("a.json", 1), ("k=1/a.json", 2), ("k=2/a.json", 4), (".k=3/a.json", 8)):
        save(dalang.folder, f'{{"n": {n}}}', name)
    tables = ["'a*.json'", "'*/a.json'", "'k=*/*.json'", "read_json('**/a.json', hive_partitioning = false)"]
    sums = ", ".join(f"(SELECT sum(n) FROM {table})" for table in tables)
    assert dalang.sql(f"SELECT {sums}").rows == [("1", "6", "6", "7")]

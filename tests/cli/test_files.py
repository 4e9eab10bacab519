"""Files as tables."""

import pyarrow as pa
import pytest

from tests.support.answers import connect
from tests.support.command import attach
from tests.support.placement import platforms

TABLE = "FROM (VALUES (1, 'a, \"b\"'), (2, 'é'), (3, NULL)) t(id, label)"
ROWS = [("2", 'a, "b"'), ("3", "é"), ("4", None)]
COPY_OPTIONS = {
    "t.csv": "FORMAT csv",
    "t.tsv": "FORMAT csv, DELIMITER '\t'",
    "t.json": "FORMAT json, ARRAY true",
    "t.jsonl": "FORMAT json",
    "t.parquet": "FORMAT parquet",
    "t.csv.gz": "FORMAT csv, COMPRESSION gzip",
    "t.csv.zst": "FORMAT csv, COMPRESSION zstd",
    "t.jsonl.gz": "FORMAT json, COMPRESSION gzip",
}


def write(file, sql=TABLE):
    file.parent.mkdir(parents=True, exist_ok=True)
    connection = connect()
    if file.suffix == ".arrow":
        table = connection.sql(sql).to_arrow_table()
        with pa.ipc.new_file(file, table.schema) as writer:
            writer.write_table(table, max_chunksize=2)
    else:
        connection.execute(f"COPY ({sql}) TO '{file}' ({COPY_OPTIONS['t' + ''.join(file.suffixes)]})")


def read(dalang, table, *options):
    result = dalang.sql(f"SELECT id + 1, label FROM {table} ORDER BY id", *options).succeeded()
    assert result.stats["lowered"]
    assert platforms(result.stats) == {"duckdb"}
    return result.rows


@pytest.mark.parametrize("name", [*COPY_OPTIONS, "t.arrow"])
def test_format_by_path_and_in_a_folder(dalang, tmp_path, name):
    write(tmp_path / "data" / name)
    assert read(dalang, f"'data/{name}'") == ROWS
    assert read(dalang, "fs.t", *attach(fs="data")) == ROWS


def test_path_in_double_quotes(dalang, tmp_path):
    (tmp_path / "one.csv").write_text("a\n7\n")
    assert dalang.sql('SELECT one.a FROM "one.csv"').value == "7"


def test_single_file_attached(dalang, tmp_path):
    write(tmp_path / "t.parquet")
    assert read(dalang, "fs.t", *attach(fs="t.parquet")) == ROWS


@pytest.mark.parametrize("extension", ["csv", "parquet"])
def test_glob_and_sub_folder(dalang, tmp_path, extension):
    write(tmp_path / "data" / "parts" / f"a.{extension}", f"{TABLE} WHERE id = 1")
    write(tmp_path / "data" / "parts" / f"b.{extension}", f"{TABLE} WHERE id > 1")
    assert read(dalang, f"'data/parts/*.{extension}'") == ROWS
    assert read(dalang, "parts", *attach(fs="data")) == ROWS


def test_hive_folder(dalang, tmp_path):
    for year in (2023, 2024):
        write(tmp_path / "data" / "events" / f"year={year}" / "part.parquet")
    result = dalang.sql("SELECT year, count(*) FROM fs.events WHERE year > 2023 GROUP BY year", *attach(fs="data"))
    assert result.rows == [("2024", "3")]


def test_reader_function_with_options(dalang, tmp_path):
    (tmp_path / "t.txt").write_text("007;x\n")
    result = dalang.sql("FROM read_csv('t.txt', delim = ';', header = false, all_varchar = true)")
    assert result.rows == [("007", "x")]


def test_duckdb_file_is_read_and_left_unchanged(dalang, tmp_path):
    file = tmp_path / "store.duckdb"
    with connect(file) as connection:
        connection.execute(f"CREATE SCHEMA old; CREATE TABLE old.u AS {TABLE}; CREATE TABLE t AS {TABLE}")
    before = file.read_bytes()
    for table in ("db.t", "db.old.u"):
        assert read(dalang, table, *attach(db="duckdb:store.duckdb")) == ROWS
    assert file.read_bytes() == before


@pytest.mark.parametrize(
    ("arguments", "name"),
    [
        (["FROM 'absent.csv'"], "absent.csv"),
        (["FROM 'absent/*.parquet'"], "absent/"),
        (["FROM fs.t", *attach(fs="absent")], "absent"),
        (["FROM db.t", *attach(db="duckdb:absent.duckdb")], "absent.duckdb"),
    ],
    ids=["file", "glob", "folder", "duckdb"],
)
def test_missing(dalang, tmp_path, arguments, name):
    dalang.sql(*arguments).failed(name)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize("name", ["t.parquet", "t.arrow", "t.json"])
def test_truncated(dalang, tmp_path, name):
    file = tmp_path / name
    write(file)
    file.write_bytes(file.read_bytes()[:-12])
    dalang.sql(f"FROM '{name}'").failed(name)


def test_corrupt_file_does_not_block_its_neighbours(dalang, tmp_path):
    write(tmp_path / "data" / "t.csv")
    (tmp_path / "data" / "broken.parquet").write_text("not Parquet")
    assert read(dalang, "t", *attach(fs="data")) == ROWS

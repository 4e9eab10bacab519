"""Result formats, and `-o`."""

import json

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from tests.support.answers import Answer, connect, parse_csv
from tests.support.command import settings

QUERY = """FROM (VALUES (1, 'a,"b"', true), (2, '', false), (3, NULL, NULL), (4, 'é' || chr(10), true)) t(n, s, b)
    ORDER BY n"""
OBJECTS = [
    {"n": 1, "s": 'a,"b"', "b": True},
    {"n": 2, "s": "", "b": False},
    {"n": 3, "s": None, "b": None},
    {"n": 4, "s": "é\n", "b": True},
]
RECORDS = [("n", "s", "b"), ("1", 'a,"b"', "true"), ("2", "", "false"), ("3", None, None), ("4", "é\n", "true")]
READERS = {
    "csv": lambda data: parse_csv(data.decode()),
    "json": json.loads,
    "jsonl": lambda data: [json.loads(line) for line in data.splitlines()],
    "parquet": lambda data: pq.ParquetFile(pa.BufferReader(data)).read().to_pylist(),
    "arrow": lambda data: pa.ipc.open_file(data).read_all().to_pylist(),
}
FAILS_LATE = "SELECT (CASE WHEN n < 299999 THEN '1' ELSE 'x' END)::INTEGER AS n FROM 'numbers.parquet'"


def expected(name):
    return RECORDS if name == "csv" else OBJECTS


@pytest.mark.parametrize("name", READERS)
def test_format_on_standard_output(dalang, name):
    result = dalang.sql(QUERY, "--format", name, *settings("executor.batch_rows=3")).succeeded()
    assert READERS[name](result.output) == expected(name)
    assert result.stderr == ""


@pytest.mark.parametrize("name", READERS)
def test_format_from_the_extension(dalang, tmp_path, name):
    file = tmp_path / f"out.{name}"
    file.write_text("old")
    assert dalang.sql(QUERY, "-o", file.name).succeeded().stdout == ""
    assert READERS[name](file.read_bytes()) == expected(name)
    assert list(tmp_path.iterdir()) == [file]


@pytest.mark.parametrize("name", READERS)
def test_no_rows(dalang, name):
    result = dalang.sql(f"{QUERY} LIMIT 0", "--format", name).succeeded()
    assert READERS[name](result.output) == (RECORDS[:1] if name == "csv" else [])


def test_format_option_beats_the_extension(dalang, tmp_path):
    dalang.sql(QUERY, "-o", "out.csv", "--format", "json").succeeded()
    assert json.loads((tmp_path / "out.csv").read_text()) == OBJECTS


def test_default_in_a_pipe_is_csv_that_tells_null_from_empty(dalang):
    result = dalang.sql("SELECT 1 AS a, NULL AS b, '' AS c, 'x\"y' AS \"d,e\"").succeeded()
    assert result.stdout.splitlines() == ['a,b,c,"d,e"', '1,,"","x""y"']


def test_table_aligns_its_columns(dalang):
    sql = "FROM (VALUES ('a', 'one'), ('much longer', 'two')) t(k, label)"
    lines = dalang.sql(sql, "--format", "table").succeeded().stdout.splitlines()
    starts = [line.index(word) for line in lines for word in ("one", "two") if word in line]
    assert len(starts) == 2 and starts[0] == starts[1]


def test_values_print_as_duckdb_casts_them(dalang):
    sql = """SELECT 1.50 AS a, 1e20 AS b, 2::DOUBLE AS c, 0.1::FLOAT AS d, 'inf'::DOUBLE AS e, DATE '2024-02-29' AS f,
        TIMESTAMPTZ '2024-01-01 12:00:00.5+02' AS g, INTERVAL 14 MONTH AS h, [1, NULL] AS i, {'k': 'v'} AS j,
        '\\x00a'::BLOB AS k"""
    Answer.of(connect(), sql).check(dalang.sql(sql), exact=True)


@pytest.mark.parametrize("name", ["csv", "parquet"])
@pytest.mark.parametrize("existed", [True, False], ids=["old-file", "no-file"])
def test_failure_leaves_the_output_path_as_it_was(dalang, tmp_path, name, existed):
    connect().sql("FROM range(300000) t(n)").write_parquet(str(tmp_path / "numbers.parquet"))
    if existed:
        (tmp_path / f"out.{name}").write_text("old")
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    dalang.sql(FAILS_LATE, "-o", f"out.{name}").failed()
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_output_may_replace_the_input(dalang, tmp_path):
    (tmp_path / "t.csv").write_text("n\n1\n2\n")
    dalang.sql("SELECT n + 1 AS n FROM 't.csv' ORDER BY n", "-o", "t.csv").succeeded()
    assert (tmp_path / "t.csv").read_text().split() == ["n", "2", "3"]


def test_output_folder_is_missing(dalang):
    dalang.sql("SELECT 1", "-o", "nowhere/out.csv").failed("nowhere")


@pytest.mark.parametrize("shape", ["{}", "[NULL, {}]", "{{'n': 1, 'i': [{}]}}", "MAP {{'a': {}}}", "MAP {{{}: 1}}"])
def test_parquet_never_cuts_an_interval(dalang, shape):
    whole, finer = (f"SELECT {shape.format(f'to_microseconds({count})')} AS wait" for count in (3000, 3001))

    dalang.sql(whole, "-o", "out.parquet").succeeded()
    dalang.sql(finer, "-o", "out.parquet").failed('"wait"', "milliseconds")
    assert dalang.sql("FROM 'out.parquet'").rows == dalang.sql(whole).rows

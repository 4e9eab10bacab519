"""The options of results, through `--output-option` and `COPY ... TO`."""

import gzip
import json

import duckdb
import pyarrow.parquet
import pytest

ROW = "FROM (SELECT -1234.50, 1.5e-7, 'a.b;c', NULL, DATE '2024-01-31') t(net, rate, note, gap, day)"


def options(*assignments):
    return [word for assignment in assignments for word in ("--output-option", assignment)]


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ([], "net,rate,note,gap,day\n-1234.50,1.5e-07,a.b;c,,2024-01-31\n"),
        (["delimiter=;", "decimal_separator=,"], 'net;rate;note;gap;day\n-1234,50;1,5e-07;"a.b;c";;2024-01-31\n'),
        (["decimal_separator=,", "header=false"], '"-1234,50","1,5e-07",a.b;c,,2024-01-31\n'),
        (["sep=\\t", "bom=true", "header=0"], "\ufeff-1234.50\t1.5e-07\ta.b;c\t\t2024-01-31\n"),
        (["delim=¦", "new_line=\\r\\n"], "net¦rate¦note¦gap¦day\r\n-1234.50¦1.5e-07¦a.b;c¦¦2024-01-31\r\n"),
        (["header=off", "nullstr=a.b;c", "dateformat=%d.%m.%Y"], '-1234.50,1.5e-07,"a.b;c",a.b;c,31.01.2024\n'),
        (["header=false", "force_quote=net,GAP"], '"-1234.50",1.5e-07,a.b;c,,2024-01-31\n'),
        (["header=false", "force_quote=*"], '"-1234.50","1.5e-07","a.b;c",,"2024-01-31"\n'),
    ],
)
def test_csv_dialects(dalang, given, expected):
    assert dalang.sql(ROW, *options(*given)).succeeded().stdout == expected


def test_a_plans_sink_takes_them_with_their_types(dalang, tmp_path):
    def run(*sinks):
        rows = {"id": "t", "op": "sql", "text": ROW}
        plan = {"version": 1, "operators": [rows], "sinks": [{"input": "t", **sink} for sink in sinks]}
        return dalang.run("run", "-", stdin=json.dumps(plan))

    csv = {"delimiter": ";", "decimal_separator": ",", "bom": True, "header": False, "force_quote": ["net", "day"]}
    parquet = {"partition_by": ["day"], "compression": "zstd", "compression_level": 5}
    run({"path": "out.csv", "options": csv}, {"path": "out", "format": "parquet", "options": parquet}).succeeded()
    assert (tmp_path / "out.csv").read_text() == '\ufeff"-1234,50";1,5e-07;"a.b;c";;"2024-01-31"\n'
    footer = pyarrow.parquet.read_metadata(tmp_path / "out/day=2024-01-31/data_0.parquet")
    assert footer.row_group(0).column(0).compression == "ZSTD"
    assert "bom must be true or false" in run({"path": "out.csv", "options": {"bom": 2}}).problems


def test_copy_takes_the_same_options(dalang, tmp_path):
    dalang.sql(f"COPY ({ROW}) TO 'a.csv' (DELIMITER ';', DECIMAL_SEPARATOR ',', BOM, HEADER false)").succeeded()
    given = options("delimiter=;", "decimal_separator=,", "bom=true", "header=false")
    dalang.sql(ROW, "-o", "b.csv", *given).succeeded()
    expected = b'\xef\xbb\xbf-1234,50;1,5e-07;"a.b;c";;2024-01-31\n'
    assert (tmp_path / "a.csv").read_bytes() == (tmp_path / "b.csv").read_bytes() == expected


def test_a_european_file_reads_back(dalang):
    rows = "SELECT range AS id, range * -1.25::DOUBLE - 0.5 AS net, ' x;' || range || ' ' AS note FROM range(5)"
    dalang.sql(f"COPY ({rows}) TO 'a.csv' (SEP ';', DECIMAL_SEPARATOR ',', BOM, NEW_LINE '\\r\\n')").succeeded()
    assert dalang.sql("FROM 'a.csv'").rows == dalang.sql(rows).rows


def test_formulas_are_escaped_and_negative_numbers_are_not(dalang):
    risky = ["=1+1", "+49 30", "-2+3", "@SUM(A1)", "\tx", "\r=1", "  =1", "-", "--1", "-1e", "＝1", "-1 day"]
    safe = ["-1", "-12.5", "-1.234,50", "-1e-07", "-.5", "a=b", "1-1", "'x", ""]
    values = ", ".join("('" + text.replace("'", "''") + "', -3, -0.5)" for text in risky + safe)
    result = dalang.sql(f'FROM (VALUES {values}) t("=name", n, d)', *options("escape_formulas=true"))
    assert result.columns == ["'=name", "n", "d"]
    assert [row[0] for row in result.rows] == ["'" + text for text in risky] + safe
    assert {tuple(row[1:]) for row in result.rows} == {("-3", "-0.5")}
    assert dalang.sql("SELECT '=1+1'").value == "=1+1"


def test_a_formula_cannot_hide_behind_another_delimiter(dalang):
    assert dalang.sql("SELECT 'a;=1' AS x", *options("escape_formulas=true")).stdout == 'x\n"a;=1"\n'


def test_the_extension_gives_tabs_and_compression(dalang, tmp_path):
    rows = "SELECT range AS n, md5(range::VARCHAR) AS text FROM range(20000)"
    plain = dalang.sql(rows).output
    for name in ("a.tsv", "a.csv.gz", "a.csv.zst", "a.jsonl.gz"):
        dalang.sql(f"COPY ({rows}) TO '{name}'").succeeded()
        assert duckdb.sql(f"FROM '{tmp_path / name}'").fetchall() == duckdb.sql(rows).fetchall()
    assert (tmp_path / "a.tsv").read_bytes() == plain.replace(b",", b"\t")
    assert gzip.decompress((tmp_path / "a.csv.gz").read_bytes()) == plain
    assert gzip.decompress(dalang.sql(rows, *options("compression=gzip")).output) == plain


def test_json_as_lines_or_an_array(dalang):
    assert dalang.sql("SELECT 1 AS a", "--format", "json", *options("array=false")).json() == {"a": 1}
    assert dalang.sql("SELECT 1 AS a", "--format", "jsonl", *options("array=true")).json() == [{"a": 1}]


@pytest.mark.parametrize(
    ("given", "codec"),
    [
        ("FORMAT parquet", "SNAPPY"),
        ("COMPRESSION zstd, COMPRESSION_LEVEL 9", "ZSTD"),
        ("CODEC 'GZIP'", "GZIP"),
        ("COMPRESSION 'none'", "UNCOMPRESSED"),
    ],
)
def test_parquet_compression(dalang, tmp_path, given, codec):
    dalang.sql(f"COPY (FROM range(10000)) TO 'a.parquet' ({given}, ROW_GROUP_SIZE 4096)").succeeded()
    metadata = pyarrow.parquet.read_metadata(tmp_path / "a.parquet")
    assert metadata.row_group(0).column(0).compression == codec
    assert (metadata.num_rows, metadata.num_row_groups) == (10000, 3)


@pytest.mark.parametrize(
    ("name", "given", "fragments"),
    [
        ("a.csv", ["delimeter=;"], ['Did you mean "delimiter"']),
        ("a.parquet", ["bom=true"], ["bom is for csv", "parquet"]),
        ("a.csv", ["sep=;", "delimiter=|"], ["given once"]),
        ("a.csv", ["delimiter=ab"], ["one character"]),
        ("a.csv", ["header=maybe"], ["true or false"]),
        ("a.csv", ["decimal_separator=;"], ["'.' or ','"]),
        ("a.csv", ["nullstr=a,b"], ["nullstr"]),
        ("a.csv", ["append=true"], ["append", "partition_by"]),
        ("a.csv", ["overwrite=false"], ["always replaced"]),
        ("a.parquet", ["compression=rar"], ["snappy, zstd"]),
        ("a.parquet", ["compression_level=3"], ["zstd"]),
        ("a.xlsx", ["sheet=a/b"], ["31 characters"]),
        ("a.arrow", ["partition_by=net"], ["partition_by is for"]),
        ("a", ["partition_by=net", "overwrite=true", "append=true"], ["only one"]),
    ],
)
def test_wrong_options(dalang, tmp_path, name, given, fragments):
    dalang.sql(ROW, "-o", name, *options(*given)).failed(*fragments, status=2)
    assert list(tmp_path.iterdir()) == []

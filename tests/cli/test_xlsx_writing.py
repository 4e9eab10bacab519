"""Workbooks that the command writes, as openpyxl and the command itself read them."""

import io
import random
import zipfile
from datetime import datetime, time

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from tests.support.command import settings


@pytest.fixture
def write(dalang, tmp_path):
    """Gives the sheet and the command's result."""

    def run(rows, *arguments):
        result = dalang.sql(rows, "-o", "out.xlsx", *arguments).succeeded()
        return openpyxl.load_workbook(tmp_path / "out.xlsx").active, result

    return run


def test_values_have_their_kinds(write):
    cases = [
        ("-7", -7, "0"),
        ("999999999999999", 999999999999999, "0"),
        ("12.50::DECIMAL(30,2)", 12.5, "0.00"),
        ("-0.5::DECIMAL(1,1)", -0.5, "0.0"),
        ("0.1::DOUBLE + 0.2", 0.1 + 0.2, "General"),
        ("0.1::FLOAT", 0.1, "General"),
        ("true", True, "General"),
        ("NULL", None, "General"),
        ("DATE '2024-02-29'", datetime(2024, 2, 29), r"yyyy\-mm\-dd"),
        (
            "TIMESTAMP '2024-01-31 23:59:59.125'",
            datetime(2024, 1, 31, 23, 59, 59, 125000),
            r"yyyy\-mm\-dd\ hh:mm:ss.000",
        ),
        ("TIMESTAMPTZ '2024-01-31 10:00:00+00'", datetime(2024, 1, 31, 11), r"yyyy\-mm\-dd\ hh:mm:ss"),
        ("TIME '08:30:00'", time(8, 30), "hh:mm:ss"),
        ("DATE '1850-01-01'", "1850-01-01", "@"),
        ("DATE 'infinity'", "infinity", "@"),
        ("'nan'::DOUBLE", "nan", "@"),
        ("[1, 2]", "[1, 2]", "@"),
        ("INTERVAL 2 DAY", "2 days", "@"),
    ]
    columns = ", ".join(f"{sql} AS c{i}" for i, (sql, _, _) in enumerate(cases))
    sheet, result = write(f"SELECT {columns}", *settings("time_zone=Europe/Berlin"))
    assert [(cell.value, cell.number_format) for cell in sheet[2]] == [(value, form) for _, value, form in cases]
    assert sheet["A1"].font.bold
    assert sheet.freeze_panes == "A2"
    assert sheet.column_dimensions["J"].width > len("2024-01-31 23:59:59.125")
    assert not result.problems


def test_text_stays_text(write):
    texts = [
        "007",
        "=1+1",
        "+49",
        "12345678901234567890",
        "1e5",
        "2024-01-31",
        "TRUE",
        "#N/A",
        " a ",
        '<&">',
        "a\r\nb",
        "😀",
    ]
    values = ", ".join(f"('{text}')" for text in texts)
    sheet, _ = write(f'FROM (VALUES {values}) t("=name")')
    assert [(cell.value, cell.data_type) for cell in sheet["A"]] == [(text, "s") for text in ["=name", *texts]]


def test_any_text_reads_back(dalang, tmp_path):
    pieces = [
        "_x0041_",
        "_x005F",
        "_",
        "x",
        "\x00",
        "\x01",
        "\x1b",
        "\r",
        "\n",
        "\t",
        " ",
        "&amp;",
        "]]>",
        "\uffff",
        "é😀",
    ]
    choose = random.Random(6)
    texts = ["".join(choose.choices(pieces, k=choose.randrange(5))) for _ in range(2000)]
    pyarrow.parquet.write_table(pyarrow.table({"n": range(len(texts)), "text": texts}), tmp_path / "in.parquet")
    dalang.sql("COPY (FROM 'in.parquet') TO 'out.xlsx'").succeeded()
    assert [row["text"] for row in dalang.sql("FROM 'out.xlsx' ORDER BY n", "--format", "json").json()] == texts
    assert openpyxl.load_workbook(tmp_path / "out.xlsx").active.max_row == len(texts) + 1


def test_typed_values_read_back(dalang):
    rows = """SELECT range - 2500 AS i, range / 7 AS d, range % 2 = 0 AS b,
        DATE '1899-01-01' + (range * 20)::INT AS day,
        TIMESTAMP '1999-12-31' + to_milliseconds(range * 987654321) AS moment,
        TIME '00:00' + to_milliseconds(range * 17001) AS clock, nullif(range % 3, 0) AS sparse FROM range(5000)"""
    dalang.sql(f"COPY ({rows}) TO 'out.xlsx'").succeeded()
    assert dalang.sql("FROM 'out.xlsx'").stdout == dalang.sql(rows).stdout


def test_long_numbers_are_not_rounded(write):
    sheet, result = write("FROM (VALUES (1, 1.5, 1), (9007199254740993, 12345678901234.56, 2)) t(id, amount, n)")
    assert list(sheet.values)[1:] == [("1", "1.50", 1), ("9007199254740993", "12345678901234.56", 2)]
    assert '"id" is written as text' in result.problems
    assert '"amount" is written as text' in result.problems


def test_microseconds_get_a_warning(write):
    _, result = write("SELECT TIMESTAMP '2024-01-31 10:00:00.123456' AS seen")
    assert '"seen" has times that a spreadsheet rounds' in result.problems


def test_sheet_and_header(dalang, tmp_path):
    dalang.sql("COPY (SELECT 1 AS a) TO 'out.xlsx' (SHEET 'P&L \"24\"', HEADER false)").succeeded()
    assert list(openpyxl.load_workbook(tmp_path / "out.xlsx")['P&L "24"'].values) == [(1,)]


def test_no_rows(dalang, write):
    sheet, _ = write("SELECT 1 AS a, 2 AS b WHERE false")
    assert list(sheet.values) == [("a", "b")]
    assert dalang.sql("FROM 'out.xlsx'").stdout == "a,b\n"


def test_the_bytes_are_the_same_each_time_and_through_a_pipe(dalang, write, tmp_path):
    write("FROM range(5000)")
    piped = dalang.sql("FROM range(5000)", "--format", "xlsx").succeeded().output
    assert piped == (tmp_path / "out.xlsx").read_bytes()
    # A higher version would be ZIP64's.
    assert {part.extract_version for part in zipfile.ZipFile(io.BytesIO(piped)).infolist()} == {20}


def test_the_limits_of_a_sheet(dalang, write, tmp_path):
    sheet, _ = write("SELECT repeat('é', 32767) AS note")
    assert len(sheet["A2"].value) == 32767
    before = (tmp_path / "out.xlsx").read_bytes()
    dalang.sql("SELECT 1, repeat('😀', 16384) AS note", "-o", "out.xlsx").failed("out.xlsx", "B2", '"note"', "32767")
    dalang.sql("FROM range(1048576)", "-o", "out.xlsx").failed("out.xlsx", "1048576 rows")
    assert (tmp_path / "out.xlsx").read_bytes() == before


def test_a_full_sheet(dalang):
    dalang.sql("COPY (SELECT if(range % 1024 = 1022, range, NULL) AS n FROM range(1048575)) TO 'a.xlsx'").succeeded()
    assert dalang.sql("SELECT n FROM read_xlsx('a.xlsx', range = 'A1048576', header = false) t(n)").value == "1048574"

"""Workbooks as people and programs save them."""

import csv
import zipfile
from datetime import date, datetime, time, timedelta

import openpyxl
import pytest
from openpyxl.utils.datetime import CALENDAR_MAC_1904

from tests.cli.csv_support import remarked
from tests.support.command import attach

HEADER = ["id", "name", "amount"]
ROWS = [[1, "Ani", 10.5], [2, "Bo", 20], [3, "Cy", -4.25]]
CLEAN = "id,name,amount\n1,Ani,10.5\n2,Bo,20.0\n3,Cy,-4.25\n"


@pytest.fixture
def save(tmp_path):
    def run(rows, name="in.xlsx", merge=(), formats=None, **more_sheets):
        book = openpyxl.Workbook()
        book.active.title = "Data"
        for title, its_rows in {"Data": rows, **more_sheets}.items():
            sheet = book[title] if title in book else book.create_sheet(title)
            for row in its_rows:
                sheet.append(row)
        for cells in merge:
            book.active.merge_cells(cells)
        for cell, number_format in (formats or {}).items():
            book.active[cell].number_format = number_format
        (tmp_path / name).parent.mkdir(exist_ok=True)
        book.save(tmp_path / name)
        return book

    return run


@pytest.fixture
def read(dalang):
    return lambda *options: dalang.sql(f"FROM read_xlsx({', '.join([repr('in.xlsx'), *options])})")


@pytest.fixture
def save_xml(tmp_path):
    """For what openpyxl does not write. It has the strict form's names, a prefix, and parts in unusual places."""

    def run(rows, strings="", book="", prolog=""):
        main = 'xmlns:x="http://purl.oclc.org/ooxml/spreadsheetml/main"'
        kinds = "http://purl.oclc.org/ooxml/officeDocument/relationships"

        def relations(**parts):
            items = (
                f'<Relationship Id="{kind}" Type="{kinds}/{kind}" Target="{part}"/>' for kind, part in parts.items()
            )
            return f"<Relationships>{''.join(items)}</Relationships>"

        sheets = f'<x:sheets><x:sheet name="Data" xmlns:r="{kinds}" r:id="worksheet"/></x:sheets>'
        with zipfile.ZipFile(tmp_path / "in.xlsx", "w") as package:
            package.writestr("_rels/.rels", relations(officeDocument="/b/book.xml"))
            package.writestr("b/_rels/book.xml.rels", relations(worksheet="../cells.xml", sharedStrings="/b/s.xml"))
            package.writestr("b/book.xml", f"<x:workbook {main}>{sheets}{book}</x:workbook>")
            package.writestr("b/s.xml", f"<sst>{strings}</sst>")
            cells = "".join(f"<x:row>{row}</x:row>" for row in rows)
            package.writestr(
                "cells.xml", f"{prolog}<x:worksheet {main}><x:sheetData>{cells}</x:sheetData></x:worksheet>"
            )

    return run


def inline(text):
    return f'<c t="inlineStr"><is><t>{text}</t></is></c>'


def test_types(dalang, save):
    cases = [
        ("007", "General", "007", "VARCHAR"),
        ("12345678901234567890", "General", "12345678901234567890", "VARCHAR"),
        ("2024-01-31", "General", "2024-01-31", "VARCHAR"),
        (123, "00000", "00123", "VARCHAR"),
        (12345678, "000-00-0000", "012345678", "VARCHAR"),
        (-5, "#,##0", "-5", "BIGINT"),
        (5, '#,##0.00 "days"', "5.0", "DOUBLE"),
        (5, "0.00 DM", "5.0", "DOUBLE"),
        (5, "[Red]0", "5", "BIGINT"),
        (0.125, "0%", "0.125", "DOUBLE"),
        (1e-20, "0.00E+00", "1e-20", "DOUBLE"),
        (True, "General", "true", "BOOLEAN"),
        (date(2024, 2, 29), "mm-dd-yy", "2024-02-29", "DATE"),
        (date(1900, 1, 1), "[$-407]d. mmmm yyyy;@", "1900-01-01", "DATE"),
        (datetime(2024, 1, 31, 18), "dd/mm/yyyy", "2024-01-31 18:00:00", "TIMESTAMP"),
        (datetime(2024, 1, 31, 23, 59, 59, 5000), "yyyy-mm-dd hh:mm:ss.000", "2024-01-31 23:59:59.005", "TIMESTAMP"),
        (time(13, 5), "h:mm AM/PM", "13:05:00", "TIME"),
        (timedelta(hours=-30, minutes=-5), "[h]:mm", "-30:05:00", "INTERVAL"),
    ]
    formats = {f"{chr(ord('A') + i)}2": case[1] for i, case in enumerate(cases)}
    save([[f"c{i}" for i in range(len(cases))], [case[0] for case in cases]], formats=formats)
    assert list(dalang.sql("FROM 'in.xlsx'").rows[0]) == [case[2] for case in cases]
    assert list(dalang.sql("SELECT typeof(COLUMNS(*)) FROM 'in.xlsx'").rows[0]) == [case[3] for case in cases]


@pytest.mark.parametrize(("attribute", "value"), [("epoch", CALENDAR_MAC_1904), ("iso_dates", True)])
def test_other_ways_to_store_dates(dalang, save, tmp_path, attribute, value):
    book = save([["day", "moment", "clock"], [date(2024, 2, 29), datetime(1904, 1, 2, 6), time(7, 30)]])
    setattr(book, attribute, value)
    book.save(tmp_path / "in.xlsx")
    assert list(dalang.sql("FROM 'in.xlsx'").rows[0]) == ["2024-02-29", "1904-01-02 06:00:00", "07:30:00"]


def test_strings_and_cached_results(read, save_xml):
    rich = "<si><r><t>Ri</t></r><r><t xml:space='preserve'>ch _x0041_</t></r><rPh><t>guide</t></rPh></si>"
    save_xml(
        [
            '<c t="s"><v>0</v></c>' + inline("n") + inline("note"),
            '<c t="s"><v>1</v></c><c><f>1+1</f><v>2</v></c><c t="str"><f>"a"&amp;"b"</f><v>ab</v></c>',
            inline("=1+1") + '<c t="str"><f>""</f><v></v></c>' + inline("_xD83D__xDE00_"),
            '<c t="str"><f>""</f><v></v></c>',
            inline("long") + "<c><v>9007199254740993</v></c>",
        ],
        strings=f"<si><t>text</t></si>{rich}",
    )
    assert read().stdout == "text,n,note\nRich A,2,ab\n=1+1,,😀\nlong,9007199254740993,\n"


@pytest.mark.parametrize("number", ["9007199254740993", "12345678901234567890123", "1234567890123456.789"])
def test_digits_beyond_a_double_are_not_dropped(read, save_xml, number):
    save_xml([inline("n"), "<c><v>0.10000000000000001</v></c>", f"<c><v>{number}</v></c>"])
    read().failed("cell A3", "more digits")
    assert [row[0] for row in read("types = {'n': 'VARCHAR'}").rows] == ["0.1", number]


def test_formulas_without_results(read, save, save_xml):
    save([["a", "b"], [1, "=A2*2"]])
    read().failed('in.xlsx, sheet "Data", cell B2', "=A2*2", "never computed")
    save_xml([inline("a"), "<c><f>1+1</f><v>0</v></c>"], book='<calcPr fullCalcOnLoad="1"/>')
    read().failed("cell A2", "never computed")
    save_xml([inline("a"), "<c><f>1-1</f><v>0</v></c>"])
    assert read().value == "0"


def test_errors_and_false_dates(dalang, read, save):
    save([["n", "day"], ["#N/A", date(2024, 1, 1)], [2, 60]], formats={"B3": "yyyy-mm-dd"})
    read().failed("cell A2", "is an error", "nullstr = '#N/A'")
    read("all_varchar = true").failed("cell A2")
    read("nullstr = '#N/A'").failed("cell B3", "stands for none")
    assert read("nullstr = ['#N/A', '60']").stdout == "n,day\n,2024-01-01\n2,\n"
    assert [row[0] for row in dalang.sql("DESCRIBE FROM 'in.xlsx'").rows] == ["n", "day"]


@pytest.mark.parametrize(
    ("rows", "remark"),
    [
        ([HEADER, *ROWS], ""),
        ([[], [None, *HEADER], *([None, *row] for row in ROWS)], ""),
        ([[" id", "name ", None, "amount"], [], *([*row[:2], " ", row[2]] for row in ROWS), [], [" "]], ""),
        ([HEADER, ["1", "Ani", " 10.5 "], ROWS[1], [3, "Cy", "-4,25"]], ""),
        ([["Sales"], ["January"], HEADER, *ROWS], "rows 1 to 2: left out as a title"),
        ([["Sales"], ["Printed", date(2024, 2, 1)], [], HEADER, *ROWS], "title"),
        ([HEADER, *ROWS, ["Total", None, 26.25]], "row 5: left out as a total"),
        ([HEADER, *ROWS, [], [None, None, "=SUM(C2:C4)"], [], ["Confidential"]], "row 8: left out as a note"),
        ([HEADER, *ROWS[:2], ["Subtotal", None, 30.5], ROWS[2], ["Grand total", None, 26.25]], "rows 4, 6"),
        ([HEADER, *ROWS, ["Total", None, 26.25], ["Average", None, 8.75]], "rows 5, 6: left out as a total"),
        ([HEADER, *ROWS, [4, "Total", 26.25]], "row 5: left out as a total"),
        ([HEADER, ROWS[0], HEADER, *ROWS[1:]], "row 3: left out, like any row that repeats the header"),
    ],
)
def test_an_untidy_sheet_reads_as_the_clean_one(read, save, rows, remark):
    save(rows)
    result = read().succeeded()
    assert result.stdout == CLEAN
    assert remark in result.stderr


@pytest.mark.parametrize(
    ("rows", "fragments", "option"),
    [
        ([["Unit", "Finance"], HEADER, *ROWS], ["row 1", "skip = 0 or skip = 1"], "skip = 1"),
        ([HEADER, *ROWS, ["Total", None, 99]], ["row 5", "skip_footer = 1"], "skip_footer = 1"),
        ([HEADER, *ROWS, [None, None, 26.25]], ["row 5", "a total"], "range = '1:4'"),
        ([HEADER, *ROWS, [], ["Printed today"], ["Page 1"]], ["row 6", "skip_footer = 2"], "skip_footer = 2"),
    ],
)
def test_a_doubtful_layout_names_the_option(read, save, rows, fragments, option):
    save(rows)
    read().failed('in.xlsx, sheet "Data"', *fragments)
    assert read(option).stdout == CLEAN


def test_a_row_called_total_is_data_unless_it_adds_up(read, save):
    save([["firm", "n"], ["Shell", 5], ["Total", 7], ["Eni", 12]])
    assert len(read().rows) == 3
    save([["firm", "n"], ["Shell", 5], ["Eni", 2], ["Total", 7]])
    assert len(read("skip_footer = 0").rows) == 3


@pytest.mark.parametrize(
    ("footer", "remark"),
    [
        ([["Everywhere", 35]], "sum of the rows above"),
        ([["Total amount", 36]], "label of a total"),
        ([["Total", 35], ["VAT", 7]], "below this total"),
    ],
)
def test_last_rows_that_may_be_no_data_are_pointed_out(read, save, footer, remark):
    save([["region", "n"], ["North", 10], ["South", 20], ["East", 5], *footer])
    option = f"skip_footer = {len(footer)}"
    assert len(remarked(read(), "row 5", remark, option).rows) == 4
    assert len(read(option).rows) == 3


def test_reports_tell_the_sheets_of_a_workbook_apart(dalang, save):
    save([["n"], [1]], Other=[["n"], [2], [3]])
    result = dalang.sql("FROM read_xlsx('in.xlsx') a, read_xlsx('in.xlsx', sheet = 'Other') b").succeeded()
    reads = {read["table"]: read["rows"] for read in result.stats["reads"]}
    assert reads == {"in.xlsx": 1, 'in.xlsx, sheet "Other"': 2}


def test_headers(read, save):
    save([["region", 2023, "Region", None], ["east", 1, 2, 3]])
    read().failed("row 1", "B1", "header = true")
    assert read("header = true").stdout == "region,2023,Region_1,D\neast,1,2,3\n"
    assert read("header = false", "range = 'B2:E'").stdout == "B,C,D,E\n1,2,3,\n"
    save([[1, 2], [3, 4]])
    assert read().stdout == "A,B\n1,2\n3,4\n"
    save([["Customers"], [], ["name"], ["Ani"]])
    read().failed("skip = 0 or skip = 2")
    save([["name"], ["Ani"], ["Bo", "ask her"], ["Cy"]])
    read().failed("skip = 0 or skip = 2")


def test_merged_cells(read, save):
    save([["Sales"], ["region", "n"], ["east", 1], [None, 2], ["west", 3]], merge=["A1:B1", "A3:A4"])
    read().failed("cells A3:A4", "merged_cells = 'fill'")
    assert read("merged_cells = 'fill'").stdout == "region,n\neast,1\neast,2\nwest,3\n"
    assert read("merged_cells = 'first'").stdout == "region,n\neast,1\n,2\nwest,3\n"
    save([["name", None, "n"], ["Ani", None, 1]], merge=["A1:B1", "A2:B2"])
    assert read().stdout == "name,n\nAni,1\n"
    save([["region", "Sales"], [None, "Q1", "Q2"], ["east", 1, 2]], merge=["A1:A2", "B1:C1"])
    read().failed("cells B1:C1")
    assert read("skip = 1", "merged_cells = 'fill'").stdout == "region,Q1,Q2\neast,1,2\n"


@pytest.mark.parametrize("odd", ["n/a", "007", "1.234", "$5", True, date(2024, 1, 1)])
def test_a_late_cell_of_another_kind_is_an_error(read, save, odd):
    save([["n"], *([1] for _ in range(3000)), [odd]])
    read().failed("in.xlsx", "cell A3002", "rejects")


def test_mixed_columns(dalang, read, save):
    save([["n"], *([1] for _ in range(3000)), [2.5]])
    assert dalang.sql("SELECT sum(n) FROM 'in.xlsx'").value == "3002.5"
    save([["code"], ["A1"], [17], ["B2"]])
    read().failed("cell A3", "types = {'code': 'VARCHAR'}")
    assert read("types = {'code': 'VARCHAR'}").stdout == "code\nA1\n17\nB2\n"


def test_padding_is_kept_unless_asked(read, save):
    save([["name", "n"], [" Ani ", 1]])
    assert "trim = true" in read().stderr
    assert (read().rows[0][0], read("trim = true").rows[0][0]) == (" Ani ", "Ani")


def test_declared_types_read_text_and_forgive_only_noise(read, save):
    save([["day", "net", "ok"], ["01/02/2024", "1.234,50 €", "yes"], [datetime(2024, 3, 1), 100.1 - 100, 0]])
    columns = "columns = {'net': 'DECIMAL(8,2)', 'day': 'DATE', 'ok': 'BOOLEAN'}"
    read(columns).failed("cell A2", "dateformat")
    assert (
        read(columns, "dateformat = '%d/%m/%Y'").stdout
        == "net,day,ok\n1234.50,2024-02-01,true\n0.10,2024-03-01,false\n"
    )


@pytest.mark.parametrize(
    ("value", "declared"),
    [
        (0.125, "DECIMAL(8,2)"),
        (1 / 3, "DECIMAL(8,2)"),
        (1000, "DECIMAL(4,2)"),
        (2.5, "INTEGER"),
        (200, "TINYINT"),
        (45000, "DATE"),
        (datetime(2024, 1, 1, 5), "DATE"),
        (2, "BOOLEAN"),
    ],
)
def test_a_value_is_never_cut_to_its_declared_type(read, save, value, declared):
    save([["v"], [value]])
    read(f"types = {{'v': '{declared}'}}").failed("cell A2", f"does not fit {declared}")


def test_declared_columns_pick_or_rename(read, save):
    save([HEADER, ROWS[0]])
    picked = read("columns = 'amount DOUBLE, ID INT'")
    assert picked.stdout == "amount,ID\n10.5,1\n"
    assert '"name" is left out' in picked.stderr
    renamed = read("columns = 'a INT, b TEXT, c DOUBLE'")
    assert renamed.stdout == "a,b,c\n1,Ani,10.5\n"
    assert "by position" in renamed.stderr


def test_rejects(dalang, save, tmp_path):
    save([HEADER, ROWS[0], ["x", "Bo, Jr", 1], ROWS[2], [4, "Di", "#DIV/0!"]])
    table = "read_xlsx('in.xlsx', columns = 'id INT, name TEXT, amount REAL', rejects = 'bad.csv', max_rejects = {})"
    result = dalang.sql(f"FROM {table.format(2)}")
    assert [row[0] for row in result.rows] == ["1", "3"]
    assert [(read["rows"], read["rejected"]) for read in result.stats["reads"]] == [(2, 2)]
    with (tmp_path / "bad.csv").open() as file:
        rejected = list(csv.DictReader(file))
    expected = [("in.xlsx", "3", 'x,"Bo, Jr",1'), ("in.xlsx", "5", "4,Di,#DIV/0!")]
    assert [(row["file"], row["line"], row["text"]) for row in rejected] == expected
    assert "cell C5" in rejected[1]["cause"]

    dalang.sql(f"COPY (FROM {table.format(1)} LIMIT 1) TO 'out.csv'").failed("cell C5", "max_rejects is 1")
    assert not (tmp_path / "out.csv").exists()


def test_sheets(dalang, read, save, tmp_path):
    book = save([], Secret=[["x"], [0]], Sales=[HEADER, *ROWS], Costs=[["n"], [7]])
    book["Secret"].sheet_state = "hidden"
    book.save(tmp_path / "in.xlsx")
    assert read().stdout == CLEAN
    assert 'the sheet "Sales" and not "Costs"' in read().stderr
    assert read("sheet = 'secret'").value == "0"
    read("sheet = 'Cost'").failed("in.xlsx", 'Did you mean "Costs"')
    read("sheet = 'Data'").failed("no cells")
    assert read("sheet = 'Data'", "columns = {'a': 'INT'}").stdout == "a\n"
    assert dalang.sql("SELECT sum(n * id) FROM book.costs, sales", *attach(book="in.xlsx")).value == "42"
    assert dalang.sql('FROM here."in".costs', *attach(here=".")).value == "7"
    assert (
        dalang.sql("FROM read_xlsx($file, sheet = $sheet)", "--param", "file=in.xlsx", "--param", "sheet=Costs").value
        == "7"
    )


def test_a_folder_of_workbooks(dalang, save, tmp_path):
    save([["id", "n"], [1, 1]], "months/1.xlsx")
    save([["N", "note", "id"], [2.5, "late", 2]], "months/2.xlsx")
    (tmp_path / "months/~$1.xlsx").write_text("the lock of an open workbook")
    result = dalang.sql("FROM months ORDER BY id", *attach(here="."))
    assert result.stdout == "id,n,note\n1,1.0,\n2,2.5,late\n"
    assert 'lacks "note"' in result.stderr
    assert dalang.sql("SELECT max(filename) FROM read_xlsx('months/*.xlsx', filename = true)").value == "months/2.xlsx"
    dalang.sql("FROM read_xlsx('months/*.xlsx', union_by_name = false)").failed("1.xlsx", '"note"')


@pytest.mark.parametrize(
    ("option", "fragment"),
    [
        ("shet = 'a'", 'Did you mean "sheet"'),
        ("range = 'C1:A1'", "B3:F20"),
        ("merged_cells = 'all'", "'fill' or 'first'"),
        ("types = {'nmae': 'INT'}", 'Did you mean "name"'),
        ("types = {'id': 'INT) FROM t --'}", "no type"),
        ("types = {'id': 'INT[]'}", "Declare it as VARCHAR"),
        ("columns = {'id': 'INT'}, header = false", "3 columns"),
        ("columns = {'name': 'TEXT', 'key': 'INT', 'amount': 'DOUBLE'}", 'no column "key"'),
    ],
)
def test_wrong_options(read, save, option, fragment):
    save([HEADER, *ROWS])
    read(option).failed(fragment)


def test_files_that_are_no_workbooks(read, save, tmp_path):
    save([HEADER, *ROWS])
    whole = (tmp_path / "in.xlsx").read_bytes()
    for contents, fragment in [
        (whole[:-100], "incomplete"),
        (b"", "incomplete"),
        (b"id,name\n", "no workbook"),
        (b"\xd0\xcf\x11\xe0" + bytes(600), "password"),
    ]:
        (tmp_path / "in.xlsx").write_bytes(contents)
        read().failed("in.xlsx", fragment)


@pytest.mark.parametrize(
    "cells",
    [
        '<c t="s"><v>5</v></c>',
        "<c><v>1,5</v></c>",
        '<c s="4"><v>1</v></c>',
        '<c r="B2"/><c r="A2"/>',
        '<c r="A9"/>',
        "<c>",
    ],
)
def test_damaged_cells(read, save_xml, cells):
    save_xml([inline("n"), cells])
    read().failed("in.xlsx", "damaged")


def test_a_changed_byte_and_a_doctype_are_damage(read, save_xml, tmp_path):
    save_xml([inline("n"), "<c><v>1111</v></c>"])
    (tmp_path / "in.xlsx").write_bytes((tmp_path / "in.xlsx").read_bytes().replace(b"1111", b"1112"))
    read().failed("damaged", "CRC")
    save_xml([inline("&a;")], prolog='<!DOCTYPE x [<!ENTITY a "b">]>')
    read().failed("damaged", "DOCTYPE")

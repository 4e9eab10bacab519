"""CSV files as people save them give the rows of the clean file, or a message that says how to settle them."""

import gzip

import pytest

from tests.cli.csv_support import reader, remarked, save
from tests.support.command import attach, settings

CLEAN = "id,name,day,amount\n1,Zoë,2024-01-31,1234.5\n2,Bo,2024-02-01,-20.25\n3,Cy,2024-12-25,0.75\n"
HEADER, *LINES = CLEAN.splitlines(keepends=True)
BODY = "".join(LINES)
ROWS = [tuple(line.strip().split(",")) for line in LINES]
TYPES = ("BIGINT", "VARCHAR", "DATE", "DOUBLE")
SEMICOLONS = CLEAN.replace(",", ";")


@pytest.fixture
def read(dalang):
    return reader(dalang)


SAME = {
    "clean": CLEAN,
    "semicolons": SEMICOLONS,
    "tabs": CLEAN.replace(",", "\t"),
    "pipes": CLEAN.replace(",", "|"),
    "separator line": "sep=:\n" + CLEAN.replace(",", ":"),
    "decimal comma": SEMICOLONS.replace(".", ","),
    "thousands points": SEMICOLONS.replace(".", ",").replace("1234", "1.234"),
    "thousands spaces": SEMICOLONS.replace(".", ",").replace("1234", "1\u00a0234"),
    "thousands commas": CLEAN.replace("1234.5", '"1,234.5"'),
    "thousands apostrophes": CLEAN.replace("1234", "1'234"),
    "exponent": CLEAN.replace("1234.5", "1.2345E+03"),
    "minus sign": CLEAN.replace("-20.", "\u221220."),
    "mark": "\ufeff" + CLEAN,
    "utf-16": CLEAN.encode("utf-16"),
    "utf-16 big-endian": ("\ufeff" + CLEAN).encode("utf-16-be"),
    "utf-16 unmarked": CLEAN.encode("utf-16-le"),
    "utf-32": CLEAN.encode("utf-32"),
    "gzip of utf-16, in two members": gzip.compress(HEADER.encode("utf-16")) + gzip.compress(BODY.encode("utf-16-le")),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "mixed line ends": CLEAN.replace("\n", "\r\n", 2),
    "no last line end": CLEAN.rstrip(),
    "end-of-file mark": CLEAN + "\x1a",
    "empty lines": "\n" + CLEAN.replace("\n", "\n\n  \n"),
    "all quoted": "".join('"' + line.replace(",", '","') + '"\n' for line in CLEAN.splitlines()),
    "delimiter after each row": CLEAN.replace("\n", ",\n"),
    "delimiter after each row but the header": HEADER + BODY.replace("\n", ",\n"),
    "padded numbers": CLEAN.replace("1234.5", "\u00a0 1234.5\t").replace("name", " name "),
    "day first": CLEAN.replace("2024-01-31", "31/01/2024").replace("2024-02-01", "1/2/2024"),
    "month first": CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "02/01/2024"),
    "dots": CLEAN.replace("2024-02-01", "01.02.2024"),
    "year first": CLEAN.replace("2024-02-01", "2024/02/01"),
    "month names": CLEAN.replace("2024-01-31", "31 Jan 2024").replace("2024-02-01", '"February 1, 2024"'),
}


@pytest.mark.parametrize("content", SAME.values(), ids=SAME.keys())
def test_reads_as_the_clean_file_without_a_word(read, content):
    result = read(content, select="*, typeof(COLUMNS(*))")
    assert (result.columns[:4], result.rows) == (HEADER.strip().split(","), [row + TYPES for row in ROWS])
    assert "t.csv:" not in result.stderr


REMARKED = {
    "windows-1252": (CLEAN.encode("cp1252"), "Windows-1252", "encoding"),
    "title": ("Sales report\n" + CLEAN, "line 1", "skip = 0"),
    "padded title": ("Sales report,,,\nAs of,2024-12-31,,\n,,,\n" + CLEAN, "above line 4", "skip = 0"),
    "title with commas": ("Sales, by day, 2024\n\n" + SEMICOLONS, "above line 3", "skip = 0"),
    "group names": ("Customer,,Sale,\n" + CLEAN, "line 1", "skip = 0"),
    "units": (HEADER + ",,,EUR\n" + BODY, "line 2", "units"),
    "comments": (HEADER + "# checked\n" + BODY, "line 2", "comment"),
    "total": (CLEAN + "Total,,,1215.00\n", "line 5", "skip_footer = 0"),
    "total in a text column": (CLEAN + ",Summe:,,1215\n", "line 5", "total"),
    "total in another language": (CLEAN + "Yhteensä,,,1215\n", "line 5", "total"),
    "title as wide as the table": ("Sales, by day, in May, 2024\n" + CLEAN, "line 1", "title"),
    "total without a label": (CLEAN + ",,,1215\n", "line 5", "total"),
    "total after a date": (CLEAN + "4,Total,2024-12-31,1215\n", "line 5", "total"),
    "total of a currency": (CLEAN + ",Total EUR,2024-12-31,1215\n", "line 5", "total"),
    "summaries below the total": (CLEAN + ",Total,,1215\n,Average,,405\n,Count,,3\n", "line 5", "2 more"),
    "files that were joined": (
        "\ufeff" + HEADER + LINES[0] + "\ufeff" + HEADER + "".join(LINES[1:]),
        "line 3",
        "header",
    ),
    "subtotals": (
        HEADER + "".join(LINES[:2]) + "Subtotal,,,1214.25\n" + LINES[2] + "Total,,,1215\n",
        "line 4",
        "1 more",
    ),
    "note": (CLEAN + "\nPrinted by the ledger\n", "line 6", "note"),
    "fence": ("```csv\n" + CLEAN + "```\n", "line 6", "note"),
    "rows of delimiters": (HEADER + ",,,\n" + BODY + ",,,\n", "line 2", "skip_empty_rows"),
    "header again": (HEADER + LINES[0] + HEADER + "".join(LINES[1:]), "line 3", "header"),
    "padded text": (CLEAN.replace(",", " , "), "line 2", "trim = false"),
    "brackets": (CLEAN.replace("-20.25", "(20.25)"), "line 3", "negative"),
    "minus last": (CLEAN.replace("-20.25", "20.25-"), "line 3", "negative"),
    "currency": (CLEAN.replace("1234.5", '"$1,234.50"').replace("-20", "-$20"), "line 2", "currency"),
    "short years": (CLEAN.replace("2024-01-31", "1/31/24").replace("2024-02-01", "2/1/24"), "line 2", "2068"),
}


@pytest.mark.parametrize("case", REMARKED.values(), ids=REMARKED.keys())
def test_reads_as_the_clean_file_and_says_what_it_assumed(read, case):
    result = read(case[0], select="*, typeof(COLUMNS(*))")
    assert (result.columns[:4], result.rows) == (HEADER.strip().split(","), [row + TYPES for row in ROWS])
    remarked(result, "t.csv", *case[1:])


@pytest.mark.parametrize(
    ("content", "line", "cause", "option", "value"),
    [
        ("k,v\na,01/02/2024\n", 2, "2024-02-01 or 2024-01-02", "dateformat = '%d/%m/%Y'", "2024-02-01"),
        ("k,v\na,01/02/2024 10:30\n", 2, "2024-02-01", "dateformat = '%d/%m/%Y'", "2024-02-01 10:30:00"),
        ("k,v\na,31-01-24\n", 2, "2031-01-24", "dateformat = '%d-%m-%y'", "2024-01-31"),
        ('k,v\na,5\nb,"1,234"\n', 3, "1234 or 1.234", "decimal_separator = '.'", "1234"),
        ("k;v\na;1.234\n", 2, "1.234 or 1234", "decimal_separator = '.'", "1.234"),
        ("k,v\nShell,10\nBP,20\nTotal,15\n", 4, "may be a total", "skip_footer = 0", "15"),
        ("k,v\nTotal,1\nBP,2\nEni,4\nTotal,7\n", 5, "may be a total", "skip_footer = 0", "7"),
        ("k\tv\na\t15\nb\t2.500\n", 3, "2.5 or 2500", "decimal_separator = '.'", "2.5"),
        ("k,v\na,1\nb\n", 3, "2 columns", "null_padding = true", None),
        ('k,v\na,x\nb,"5" disk\n', 3, "text follows", "quote = ''", '"5" disk'),
        ("May\nk,7\na,1\n", 1, "title", "skip = 1", "1"),
    ],
)
def test_message_names_the_option_that_settles_it(read, content, line, cause, option, value):
    read(content).failed(f"t.csv: line {line}", cause, option)
    assert read(content, option).rows[-1][1] == value


def test_an_ambiguous_column_troubles_only_the_queries_that_use_it(read):
    assert read("day,n\n01/02/2024,1\n", select="count(*), sum(n)").rows == [("1", "1")]


def test_other_columns_settle_what_is_ambiguous(read):
    result = read("a;b;c;d\n1.200;2,5;01/02/2024;31/01/2024\n")
    assert result.rows == [("1200", "2.5", "2024-02-01", "2024-01-31")]
    remarked(remarked(result, '"1.200"', "other columns"), '"01/02/2024"', "other columns")
    assert read("a,b\n1.200,x\n").rows == [("1.2", "x")]


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        (["1", "2", "007"], "may be a code"),
        (["1", "2", "12E3"], "may be a code"),
        (["1", "2", "#DIV/0!"], "is no number"),
        (["1.5", "2.5", "3,5"], "another decimal separator"),
        (["$1", "$2", "€3"], "another currency"),
        (["2024-01-01", "2024-01-02", "2023-02-29"], "is no date"),
        (["31/01/2024", "30/01/2024", "01/31/2024"], "another order"),
    ],
)
def test_a_column_with_an_odd_value_stays_text_and_says_why(read, values, cause):
    result = read("k;v\n" + "".join(f"x;{value}\n" for value in values), select="v")
    assert result.rows == [(value,) for value in values]
    remarked(result, "t.csv: line 4", cause)


@pytest.mark.parametrize(
    ("value", "kind", "printed"),
    [
        ("00123", "VARCHAR", None),
        ("+4915112345678", "VARCHAR", None),
        ("192.168.100.200", "VARCHAR", None),
        ("1.2.10", "VARCHAR", None),
        ("Nan", "VARCHAR", None),
        ("F", "VARCHAR", None),
        ("1e999", "VARCHAR", None),
        ("5%", "VARCHAR", None),
        ("9" * 40, "VARCHAR", None),
        ("-9223372036854775808", "BIGINT", None),
        ("9223372036854775808", "DECIMAL(38,0)", None),
        ("12345678901234567.89", "DECIMAL(38,2)", None),
        ("0.30000000000000004", "DOUBLE", None),
        ("TRUE", "BOOLEAN", "true"),
        ("23:59:59.5", "TIME", None),
        ("2024-01-31T10:15:00.25", "TIMESTAMP", "2024-01-31 10:15:00.25"),
        ("1/31/2024 12:05 AM", "TIMESTAMP", "2024-01-31 00:05:00"),
        ("2024-01-31 10:15:00+02:00", "TIMESTAMP WITH TIME ZONE", "2024-01-31 08:15:00+00"),
    ],
)
def test_no_value_loses_anything_to_its_type(read, value, kind, printed):
    assert read(f"k,v\nx,{value}\n", select="typeof(v), v::VARCHAR").rows == [(kind, printed or value)]


def test_words_for_missing_values_are_null_only_in_typed_columns(read):
    result = read("country,n\nNA,n/a\nSE,2\n")
    assert result.rows == [("NA", None), ("SE", "2")]
    remarked(result, "line 2", "NULL", "nullstr")
    assert read("country,n\nNA,n/a\nSE,2\n", "nullstr = ''").rows[0] == ("NA", "n/a")


@pytest.mark.parametrize(
    "content",
    [
        "firm,country,n\nShell,NL,10\nTotal,FR,15\n",
        "firm,n\nShell,10\nTotal,15\nBP,20\n",
        "firm,n\nShell,10\nTotal Wine,15\n",
        "sex,country,n\nMale,SE,4\nFemale,SE,6\nTotal,SE,10\nMale,NO,1\nFemale,NO,2\nTotal,NO,3\n",
        "name,score\nAnn,absent\nBo,3\nCy,4\n",
        "name,city\nAnn Lee,Oslo\nBo Ek,\n",
        "tag,n\n#1,5\nb,6\n",
        ",name\na,Ann\nb,Bo\n",
        "country,2023,2024\nSE,1,2\n",
        "name\nSmith, Jo\nDoe, Al\n",
    ],
)
def test_rows_that_only_look_odd_are_kept(read, content):
    rows = read(content).rows
    assert [",".join(value or "" for value in row) for row in rows] == content.splitlines()[1:]


def test_a_last_row_with_the_sum_and_an_unknown_label_is_pointed_out(read):
    result = read("region,n\nNorth,10\nSouth,20\nEast,5\nEverywhere,35\n", select="count(*)")
    assert remarked(result, "line 5", "is kept", "skip_footer = 1").value == "4"


def test_a_total_below_a_firm_of_that_name(read):
    result = read("firm,country,n\nTotal,FR,15\nShell,UK,20\nTotal,,35\n", select="sum(n)")
    assert remarked(result, "line 4", "left out as a total").value == "35"


@pytest.mark.parametrize(
    ("footer", "remark", "rows"),
    [("Total amount,36\n", "label of a total", 1), ("Total,35\nVAT,7\n", "below this total", 2)],
)
def test_last_rows_that_may_be_no_data_are_pointed_out(read, footer, remark, rows):
    content = "region,n\nNorth,10\nSouth,20\nEast,5\n" + footer
    assert remarked(read(content, select="count(*)"), "line 5", remark, f"skip_footer = {rows}").value == "4"
    assert read(content, f"skip_footer = {rows}", select="sum(n)").value == "35"


def test_one_value_that_decides_for_many_is_pointed_out(read):
    result = read('k,v\na,"1,234"\nb,"5,678"\nc,"12,34"\n', select="v")
    assert remarked(result, '"1,234"', "as in line 4", "decimal_separator = '.'").rows[0] == ("1.234",)


def test_one_column(read):
    assert read("amount\n1,5\n2,25\n").rows == [("1.5",), ("2.25",)]
    assert remarked(read("1\n2\n"), "line 1", "header = true").columns == ["column0"]
    assert remarked(read("n\n7\n\n9\n\n"), "line 3", "NULL").rows == [("7",), (None,), ("9",)]


def test_quoting(read):
    assert read('a,b\n" x ", "y,""z""\r\nw" \n5" disk,\n').rows == [(" x ", 'y,"z"\r\nw'), ('5" disk', None)]
    assert read('a,b\n"say \\"hi\\"",1\n').rows == [('say "hi"', "1")]
    assert read("a,b\n'x,y',2\n'z',3\n").rows == [("x,y", "2"), ("z", "3")]
    assert read('a\tb\n"Big" Al\t1\n').rows == [('"Big" Al', "1")]


@pytest.mark.parametrize(
    ("content", "fragments"),
    [
        ("", ["empty", "columns"]),
        ("name,n\nAnn,1\nBo Ek", ["line 3", "2 columns"]),
        ("a,b\n1,2\n3,4,\n5,6\n", ["line 3", "into 3"]),
        ('a,b\n"x\ny",1\n2,"open\n3,4\n', ["line 4", "not closed"]),
        ("a,b\n1,é\n".encode() + "2,é\n".encode("cp1252"), ["line 3", "UTF-8", "encoding"]),
        (b"a,b\n1,x\n2,\x81\n", ["line 3", "Windows-1252", "encoding"]),
        ("a,b\n1,2\n".encode("utf-16")[:-1], ["line 2", "UTF-16"]),
        (gzip.compress(CLEAN.encode())[:-9], ["cut short"]),
        (b"PK\x03\x04rest", ["read_xlsx"]),
    ],
)
def test_broken_files(read, content, fragments):
    read(content).failed("t.csv", *fragments)


@pytest.mark.parametrize(
    ("content", "options", "columns", "rows"),
    [
        ("x\n1#007\n", "sep := '#', skip = 1, header = false, all_varchar = true", "column0 column1", [("1", "007")]),
        ("1,2\n", "names = ['a'], dtypes = ['DOUBLE']", "a column1", [("1.0", "2")]),
        ("a,b\n1,2\n", "auto_detect = false, columns = {'x': 'TEXT', 'y': 'TEXT'}", "x y", [("a", "b"), ("1", "2")]),
        ("a,b\n-1,\n2,x\n", "nullstr = ['-1', 'x']", "a b", [(None, ""), ("2", None)]),
        ('a,b\n"",\n', "allow_quoted_nulls = false", "a b", [("", None)]),
        ("a,b\n1,\n", "force_not_null = ['b'], filename = true", "a b filename", [("1", "", "t.csv")]),
        ("% a\na,b\n1,2 % c\n% d\n", "comment = '%'", "a b", [("1", "2")]),
        ("a,b\n1, x \n,\n", "trim = false, skip_empty_rows = false", "a b", [("1", " x "), (None, None)]),
        ("a,b\n1,2\n3,4\n\nx\n", "skip_footer = 2", "a b", [("1", "2")]),
        ("a;b\n20240131;1.200\n", "dateformat = '%Y%m%d', thousands = '.'", "a b", [("2024-01-31", "1200")]),
        ("a\n2024.31.01 7h\n", "timestampformat = '%Y.%d.%m %-Hh'", "a", [("2024-01-31 07:00:00",)]),
        ("Größe (m),1st,A,a\nx,y,z,w\n", "normalize_names = true", "groe_m _1st a a_1", [("x", "y", "z", "w")]),
        ("a\nЖ\n".encode("cp1251"), "encoding = 'windows-1251'", "a", [("Ж",)]),
        ("a||b\n1||2\n", "delim = '||'", "a b", [("1", "2")]),
        ('a,b\n1,"[1, 2]"\n', "/* a, b) */ types = {'b': $$INT[]$$}", "a b", [("1", "[1, 2]")]),
    ],
)
def test_options(read, content, options, columns, rows):
    result = read(content, options)
    assert (result.columns, result.rows) == (columns.split(), rows)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("delimm = ';'", 'mean "delim"'),
        ("skip = 'many'", "whole number"),
        ("dateformat = '%Q'", "%Q"),
        ("types = {'amont': 'INT'}", 'mean "amount"'),
        ("types = {'amount': 'MONY'}", "MONY"),
        ("types = {'amount': 'INT) WHERE (true'}", "no type"),
        ("types = {'id': 'DATE'}", "dateformat"),
        ("encoding = 'klingon'", "klingon"),
        ("store_rejects = true", "rejects = 'PATH'"),
    ],
)
def test_wrong_options(read, options, message):
    read(CLEAN, options).failed(message)


def test_a_source_has_the_options_as_settings(dalang):
    save(dalang.folder, "day,n\n01/02/2024,007\n", "in/t.csv")
    save(dalang.folder, "other\n1\n", "in/u.csv")
    dalang.sql("FROM t", *attach(fs="in")).failed("t.csv: line 2", "sources.fs.csv_dateformat = '%d/%m/%Y'")
    save(
        dalang.folder,
        '[sources.fs]\ntarget = "in"\ncsv_dateformat = "%d/%m/%Y"\ncsv_types = ["n INT"]\n',
        "dalang.toml",
    )
    assert dalang.sql("FROM t, u").rows == [("2024-02-01", "7", "1")]
    dalang.sql("FROM t", *settings("sources.fs.csv_header=maybe")).failed("sources.fs.csv_header", status=2)

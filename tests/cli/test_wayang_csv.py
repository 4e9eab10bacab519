"""CSV headers that declare types, and the delimiters of Wayang's files."""

import gzip

import pytest

from tests.support.command import attach, settings

CALCITE = settings("sources.fs.csv_style=calcite")


@pytest.fixture
def read(dalang):
    """Writes `t.csv` in a folder attached as `fs`, and queries it."""

    def run(text, *options, sql="FROM fs.t"):
        (dalang.folder / "t.csv").write_bytes(text.encode())
        return dalang.sql(sql, *attach(fs="."), *options)

    return run


def test_every_type_and_its_empty_field(read):
    columns = [
        ("string", "VARCHAR", "007"),
        ("char", "VARCHAR", "x"),
        ("boolean", "BOOLEAN", "true"),
        ("byte", "TINYINT", "-128"),
        ("short", "SMALLINT", "32767"),
        ("Int", "INTEGER", "7"),
        ("long", "BIGINT", "9007199254740993"),
        ("float", "FLOAT", "1.5"),
        ("double", "DOUBLE", "1e+300"),
        ("decimal(20,2)", "DECIMAL(20,2)", "123456789012345678.90"),
        ("date", "DATE", "2024-02-29"),
        ("time", "TIME", "23:59:59"),
        ("timestamp", "TIMESTAMP", "2024-02-29 01:02:03.5"),
    ]
    declared, types, values = zip(*columns, strict=True)
    header = ",".join(f"c{i}:{name}" for i, name in enumerate(declared))
    text = f"{header},plain\n{','.join(values)},1\n{',' * len(columns)}\n"
    assert read(text).rows == [(*values, "1"), ("", "", *[None] * 11, "")]
    assert read(text, sql="SELECT typeof(COLUMNS(*)) FROM fs.t LIMIT 1").rows == [(*types, "VARCHAR")]


@pytest.mark.parametrize(
    "text",
    [
        "id:int,price:decimal(5,2)\n1,2.5\n",
        'id:int,price:"decimal(5,2)"\n1;2.500\n',
        '"id:int","price:decimal(5, 2)"\n"1"|"2.5"',
        "\ufeffid:int;price:decimal(5,2)\r\n+01;25E-1\r\n\r\n",
        "id:int, price:decimal(5,2)\n1\t 2.5\n",
    ],
)
def test_spellings_and_delimiters(read, text):
    result = read(text)
    assert (result.columns, result.rows) == (["id", "price"], [("1", "2.50")])


def test_a_quoted_header_with_another_delimiter_loses_no_rows(read):
    assert read('"a:string","b:int"\n"x\n;";\n\n;2\n').rows == [("x\n;", None), ("", "2")]
    assert read('"a","b"\n1;2\n', *CALCITE).rows == [("1", "2")]


def test_the_delimiter_is_the_one_that_fits_the_types(read):
    assert read("id:int,name:string\n1;Smith, Jo\n").rows == [("1", "Smith, Jo")]
    assert read("id:int,name:string\n1,a;b\n").rows == [("1", "a;b")]
    assert read('name:string\na,b;c\n"d"\n').rows == [("a,b;c",), ("d",)]
    both = "a:string,b:string\nw,x;y\n"
    read(both).failed("t.csv", "csv_delimiter")
    assert read(both, *settings("sources.fs.csv_delimiter=;")).rows == [("w,x", "y")]
    read(both, *settings("sources.fs.csv_delimiter=;;")).failed("csv_delimiter", status=2)


@pytest.mark.parametrize("header", ["time:start,n", "dc:title,dc:date", "id:int,ratio 1:2"])
def test_other_colons_are_part_of_names(read, header):
    assert read(f"{header}\nx,1\ny,2\n").columns == header.split(",")


def test_calcites_rules_for_headers(read):
    assert read("id:int,name:varchar\n1;x\n", *CALCITE).columns == ["id", "name"]
    assert read("time:start,n\n1,2\n", *CALCITE).columns == ["time:start", "n"]
    assert read("id,2024\n1;5\n2;6\n", *CALCITE, sql='SELECT sum("2024") FROM t').value == "11"
    assert read("id,n\n1#5\n", *CALCITE, *settings("sources.fs.csv_delimiter=#")).rows == [("1", "5")]


def test_paths_are_typed_unless_that_is_switched_off(read):
    assert read("id:long\n1\n", sql="FROM 't.csv'").columns == ["id"]
    for sql in ("FROM 't.csv'", "FROM fs.t"):
        assert read("id:long\n1\n", *settings("csv.typed_headers=false"), sql=sql).columns == ["id:long"]


@pytest.mark.parametrize("end", ["", "\n"])
def test_a_header_alone_keeps_its_types(read, end):
    assert read("id:int,day:date" + end, sql="SELECT count(*), typeof(max(day)) FROM t").rows == [("0", "DATE")]


@pytest.mark.parametrize(
    ("declared", "value"),
    [
        ("int", "1.5"),
        ("int", "0x10"),
        ("int", "+"),
        ("byte", "128"),
        ("boolean", "yes"),
        ("double", "n/a"),
        ("decimal(4,2)", "1.005"),
        ("decimal(4,2)", "1e-3"),
        ("decimal(4,2)", "100"),
        ("date", "2023-02-29"),
        ("date", "2024-01-01 10:00:00"),
        ("timestamp", "2024-01-01 10:00:00+02"),
    ],
)
def test_a_value_that_does_not_fit_names_its_place(read, declared, value):
    text = f'note:string,v:{declared}\n"two\nlines";\n\nx;{value}\n'
    read(text).failed("t.csv: line 5", f'{declared} column "v"', f'"{value}"')


def test_columns_that_are_not_read_are_not_converted(read):
    assert read("a:int,b:int\n1,x\n2,y\n", sql="SELECT a FROM t WHERE a > 1").rows == [("2",)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a:int,b:int\n1;2\n3\n", "line 3: the header has 2 columns"),
        ("a:int,b:int\n1;2\n3;4;5\n", "line 3: the header has 2 columns"),
        ('"a:int","b:int"\n1;\n\n3\n', "line 4: the header has 2 columns"),
        ('"a:int","b:int"\n1;2\n3;4;5;6\n', "line 3: the header has 2 columns"),
        ("a:int,A:long\n", "two columns"),
        ("a:int,:int\n", "column 2 has no name"),
        ("a:decimal(40,2)\n", "1 to 38"),
    ],
)
def test_malformed_files(read, text, message):
    read(text).failed("t.csv", message)


def test_compressed_partitions(dalang):
    def write(year, text):
        (dalang.folder / f"t/year={year}").mkdir(parents=True, exist_ok=True)
        (dalang.folder / f"t/year={year}/part.csv.gz").write_bytes(gzip.compress(text.encode()))

    write(2023, "id:int,it's:string\n")
    write(2024, "id:int,it's:string\n1;a\n2;b\n")
    assert dalang.sql("FROM fs.t WHERE id = 2", *attach(fs=".")).rows == [("2", "b", "2024")]
    write(2025, "id:int,it's:string\n" + "3;c\n" * 50_000 + "x;d\n")
    dalang.sql("SELECT sum(id) FROM fs.t", *attach(fs=".")).failed("year=2025/part.csv.gz: line 50002", '"id"')
    write(2025, "id:long,it's:string\n")
    dalang.sql("FROM fs.t", *attach(fs=".")).failed("year=2025", "header differs")


def test_rows_are_estimated(read):
    result = read("id:int,name:string\n" + "1;abc\n" * 30_000, sql="SELECT id FROM t").succeeded()
    assert 20_000 < result.stats["stages"][0]["estimated_rows"] < 40_000

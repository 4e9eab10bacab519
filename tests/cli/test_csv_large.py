"""Files too big to be surveyed before the job is planned: what comes late, and scans on several threads."""

import gzip

import pytest

from tests.cli.csv_support import many, reader, remarked, save
from tests.support.answers import connect
from tests.support.command import attach, settings

THREADS = settings("threads=4")
FILLER = "x" * 100


@pytest.fixture
def read(dalang):
    return reader(dalang)


def test_a_fraction_after_300000_integers(read):
    assert read("1\n" * 300_000 + "2.5\n", select="sum(column0)").value == "300002.5"


@pytest.mark.parametrize(
    ("early", "late", "kind", "value"),
    [
        ("1", "2.5", "DOUBLE", "2.5"),
        ("1", "2,5", "DOUBLE", "2.5"),
        ("1", "007", "VARCHAR", "007"),
        ("1", "n/a", "BIGINT", None),
        ("1", "99999999999999999999", "DECIMAL(38,0)", "99999999999999999999"),
        ("1.5", "1,234.5", "DOUBLE", "1234.5"),
        ("1,234", "2,5", "DOUBLE", "2.5"),
        ("2024-01-31", "2024-01-31 10:00:00", "TIMESTAMP", "2024-01-31 10:00:00"),
        ("01/02/2024", "01/31/2024", "DATE", "2024-01-31"),
        ("true", "maybe", "VARCHAR", "maybe"),
    ],
)
def test_a_late_value_changes_the_type(read, early, late, kind, value):
    lines, _ = many(f"{FILLER};{early}\n")
    result = read(f"k;v\n{lines}last;{late}\n", select="typeof(v), v", rest="WHERE k = 'last'", flags=THREADS)
    assert result.rows == [(kind, value)]
    assert result.stats["replans"] == 1


@pytest.mark.parametrize(
    ("early", "late", "script"),
    [
        ("1", "A12", "SELECT k FROM 't.csv' WHERE v = 'A12'"),
        ("1", "A12", "SELECT k FROM fs.t WHERE v LIKE 'A%'"),
        ("1", "A12", "CREATE VIEW coded AS FROM 't.csv' WHERE length(v) = 3; SELECT k FROM coded"),
        ("2024-01-31", "soon", "SELECT k FROM 't.csv' WHERE v = 'soon'"),
        ("true", "maybe", "SELECT k FROM 't.csv' WHERE v = 'maybe'"),
    ],
)
def test_a_query_may_need_the_type_of_a_late_value(dalang, early, late, script):
    lines, _ = many(f"{FILLER},{early}\n")
    save(dalang.folder, f"k,v\n{lines}last,{late}\n")
    assert dalang.sql(script, *attach(fs=".")).value == "last"


def test_only_an_error_about_types_has_all_rows_read(dalang):
    """The late row is an error for whoever surveys it."""
    lines, _ = many(f"{FILLER},1\n")
    save(dalang.folder, f"k,v\n{lines}Total,7\n")
    dalang.sql("SELECT w FROM 't.csv'").failed('"w"')
    dalang.sql("SELECT length(v) FROM 't.csv'").failed("may be a total")
    dalang.sql("SELECT length(v) FROM read_csv('t.csv', skip_footer = 1)").failed("length(BIGINT)")


def test_a_column_that_is_empty_for_long(read):
    lines, _ = many(f"{FILLER},\n")
    assert read(f"k,v\n{lines}last,5\n", select="sum(v)").value == "5"
    assert read(f"k,v\n{lines * 2}last,5\n", select="typeof(max(v)), max(v)").rows == [("BIGINT", "5")]


def test_rows_are_printed_once_and_in_the_final_type(dalang):
    lines, count = many(f"{FILLER},1\n")
    save(dalang.folder, gzip.compress(f"k,v\n{lines * 2}last,2.5\n".encode(), 1), "in/t.csv.gz")
    result = dalang.sql("SELECT v FROM t", *attach(fs="in")).succeeded()
    assert result.stdout.split() == ["v", *["1.0"] * (2 * count), "2.5"]
    assert result.stats["rows_read"] == 2 * count + 1


def test_late_text_in_a_sum_names_its_line(read):
    lines, count = many(f"{FILLER},1\n")
    read(f"k,v\n{lines}last,oops\n", select="sum(v)").failed(f"t.csv: line {count + 2}", "oops")


@pytest.mark.parametrize("footer", ["Total,{}\n", ",{}\n", "\nEnd of report\n"])
def test_a_footer_is_left_out(read, footer):
    lines, count = many(f"{FILLER},2\n")
    result = read(f"k,v\n{lines}{footer.format(2 * count)}", select="count(*), sum(v)", flags=THREADS)
    assert result.rows == [(str(count), str(2 * count))]
    remarked(result, "left out")


@pytest.mark.parametrize(
    ("first", "footer", "is_kept"),
    [("a", "Gesamtbetrag,,{}", True), ("Total", "Total,,{}", False), ("a", "2024-01-31,Total,{}", False)],
)
def test_a_total_is_found_by_its_sum_as_in_a_small_file(read, first, footer, is_kept):
    lines, count = many(f"a,{FILLER},2\n")
    result = read(f"k,note,v\n{first},x,0\n{lines}{footer.format(2 * count)}\n", select="count(*)")
    assert remarked(result, f"line {count + 3}", "is kept" if is_kept else "left out").value == str(count + 1 + is_kept)


def test_a_total_shows_in_a_column_that_the_query_does_not_use(read):
    lines, count = many(f"1,{FILLER},2\n")
    assert read(f"id,k,v\n{lines}Saldo,,{2 * count}\n", select="sum(v)").value == str(2 * count)


def test_an_ordinary_last_row_costs_no_second_plan(read):
    lines = "".join(f"{FILLER},{i},{i % 7 or ''}\n" for i in range(90_000))
    assert read(f"k,id,rare\n{lines}last,90000,\n", select="sum(id)").succeeded().stats["replans"] == 0


def test_a_late_byte_changes_the_encoding(read):
    lines, count = many(f"{FILLER},1\n")
    assert read(f"k,v\n{lines}é€,1\n".encode("cp1252"), select="max(k)").value == "é€"
    mixed = f"k,v\né,1\n{lines}".encode("cp1252") + "é,1\n".encode()
    read(mixed, select="max(k)").failed(f"t.csv: line {count + 3}", "encoding")


def test_a_late_fault_has_its_line(read):
    lines, count = many(f'"{FILLER}\r\n",1\r\n')
    read(f"k,v\r\n{lines}x,1,2\r\n{lines}", select="count(*)", flags=THREADS).failed(f"line {2 * count + 2}:")
    read(f'k,v\nx,"1\n{lines.replace(chr(34), "")}', "max_line_size = 100000, quote = '\"'").failed("line 2", "quote")


def test_threads_keep_the_rows_and_their_order(dalang):
    """Quotes and line ends in values lie across the places where blocks would end."""
    rows = """
        SELECT i, repeat(['a', '"', ',', chr(10), 'é', ',"'][1 + i % 6], 1 + i % 97) || '.' AS text, i / 7 AS x,
            DATE '2000-01-01' + (i % 9000)::INT AS day, CASE WHEN i % 3 = 0 THEN i END AS rare
        FROM range(160000) r(i)"""
    with connect() as db:
        db.execute(f"COPY ({rows}) TO '{dalang.folder}/t.csv'")
        result = dalang.sql("FROM 't.csv'", "-o", "out.parquet", *THREADS).succeeded()
        assert db.sql(f"FROM '{dalang.folder}/out.parquet'").fetchall() == db.sql(rows).fetchall()
        digest = "SELECT count(*), sum(i), sum(length(text)), count(rare), max(day)::VARCHAR FROM "
        expected = tuple(map(str, db.sql(f"{digest} ({rows})").fetchone()))
    assert result.stats["replans"] == 0
    assert dalang.sql(digest + "'t.csv'", *THREADS).rows == [expected]


def test_a_limit_reads_only_the_start(read):
    lines, count = many(f"{FILLER},1\n")
    result = read(f"k,v\n{lines}", select="v", rest="LIMIT 2")
    assert result.rows == [("1",), ("1",)]
    assert result.stats["rows_read"] < count / 2


def test_a_file_that_grows_during_the_scan_fails_the_job(dalang):
    """The scan waits for the reader of its rows."""
    save(dalang.folder, "k,v\n" + "a,1\n" * 1_000_000)
    with dalang.start("sql", "FROM 't.csv'", *settings("executor.queue_batches=1")) as job:
        assert job.stdout.readline() == b"k,v\n"
        with (dalang.folder / "t.csv").open("a") as file:
            file.write("a,1\n")
        errors = job.communicate()[1]
    assert (job.returncode, b"t.csv: it changed" in errors) == (1, True)


def test_a_late_change_in_json(dalang):
    save(dalang.folder, '{"v": 1}\n' * 500_000 + '{"v": 2.5, "late": "x"}\n', "t.jsonl")
    for table in ("'t.jsonl'", "read_json('t.jsonl')"):
        assert dalang.sql(f"SELECT sum(v), max(late) FROM {table}").rows == [("500002.5", "x")]

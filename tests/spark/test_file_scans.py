"""Local files that the executors read, or that are read here because they would not read the same."""

import os
import shutil

import duckdb
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dalang
from tests.support.placement import operators_on, platforms_running
from tests.support.spark_data import check_same, in_pyspark, on_spark, remarks, rows, scanned_on, stats

full = pytest.mark.full


@pytest.fixture(scope="module")
def context(spark):
    with on_spark(spark) as made:
        yield made


def write(path, query, options=""):
    path.parent.mkdir(parents=True, exist_ok=True)
    duckdb.sql(f"COPY ({query}) TO '{path}' (FORMAT parquet{options})")
    return path


def aged(path):
    """Only a file that has been left alone for a while is remembered."""
    os.utime(path, (1_600_000_000, 1_600_000_000))
    return path


def planned_scans(context, query):
    return {stage.platform for stage in context.sql(query).to_memory().job().plan().stages if "scan" in stage.operators}


def test_parquet_has_the_same_values_on_spark(context, tmp_path):
    path = write(
        tmp_path / "odd [name] {1}%20*.parquet",
        """SELECT i, i = 1 AS b, (-128)::TINYINT AS t, 255::UTINYINT AS u8, 65535::USMALLINT AS u16,
                  4294967295::UINTEGER AS u32, 18446744073709551615::UBIGINT AS u64, 1.25::DECIMAL(4,2) AS small,
                  -1234567890123456789012345.678::DECIMAL(38,3) AS big, 'nan'::FLOAT AS f, '-0.0'::DOUBLE AS d,
                  'Grüße' AS "a `b`.c ${x}", '\\xFF'::BLOB AS "Bytes", DATE '0001-01-01' AS early,
                  DATE '1582-10-10' AS gap, 'infinity'::DATE AS never, TIMESTAMP '1500-02-28 01:02:03.456789' AS ts,
                  TIMESTAMPTZ '1850-01-01 00:00:00+05' AS tz, '2020-01-01 00:00:00.123'::TIMESTAMP_MS AS ms,
                  [1, NULL] AS list, {'x y': i, 'Z': ['a']} AS struct, MAP {'k': 1.5} AS map
           FROM range(2) t(i)""",
    )
    check_same(context, f"FROM '{path}' ORDER BY i", "spark")


@full
def test_int96_and_timestamps_of_other_writers(context, tmp_path):
    micros = pa.array([0, -20_000_000_000_000_001, None], pa.timestamp("us"))
    table = pa.table({"i": [1, 2, 3], "ts": micros, "ms": pa.array([1, -1, None], pa.timestamp("ms", "UTC"))})
    pq.write_table(table, tmp_path / "old.parquet", use_deprecated_int96_timestamps=True)
    pq.write_table(table, tmp_path / "new.parquet", compression="zstd", data_page_version="2.0")
    check_same(context, f"FROM '{tmp_path}/old.parquet' ORDER BY i", "spark")
    check_same(context, f"FROM read_parquet('{tmp_path}/new.parquet') ORDER BY i", "spark")


@pytest.mark.parametrize(
    ("values", "options"),
    [
        (pa.array([1], pa.timestamp("ns")), {}),
        (pa.array([1], pa.timestamp("ns", "UTC")), {}),
        (pa.array([1], pa.time64("us")), {}),
        (pa.array([b"0123456789abcdef"], pa.uuid()), {}),
        (pa.array([1], pa.decimal256(50, 0)), {}),
        (pa.array([1]), {"compression": "brotli"}),
        (pa.array([1.5]), {"use_dictionary": False, "use_byte_stream_split": True}),
    ],
)
def test_a_column_that_spark_reads_otherwise_is_read_here(context, tmp_path, values, options):
    pq.write_table(pa.table({"v": values}), tmp_path / "t.parquet", **options)
    assert planned_scans(context, f"SELECT v FROM '{tmp_path}/t.parquet'") == {"duckdb"}
    assert planned_scans(context, f"SELECT count(*) FROM '{tmp_path}/t.parquet'") == {"spark"}


@full
def test_dates_in_the_legacy_calendar_are_read_here(spark, context, tmp_path):
    in_pyspark(
        spark,
        "SET spark.sql.parquet.datetimeRebaseModeInWrite=LEGACY",
        f"INSERT OVERWRITE DIRECTORY '{tmp_path}/t' USING parquet SELECT 1 AS i, DATE '1000-01-01' AS d",
    )
    check_same(context, f"SELECT d FROM '{tmp_path}/t'", "duckdb")
    check_same(context, f"SELECT i FROM '{tmp_path}/t'", "spark")


def test_files_of_unlike_schemas(context, tmp_path):
    write(tmp_path / "t/a.parquet", "SELECT 1 AS i, 1::INT AS wider, 'a' AS name, 7 AS only_a")
    write(tmp_path / "t/b.parquet", "SELECT 2 AS i, 2::BIGINT AS wider, 'b' AS \"NAME\"")
    write(tmp_path / "t/.hidden.parquet", "SELECT 3 AS i")
    check_same(context, f"SELECT i, only_a FROM '{tmp_path}/t' ORDER BY i", "spark")
    for column in ("wider", "name"):
        assert planned_scans(context, f"SELECT {column} FROM '{tmp_path}/t'") == {"duckdb"}


def test_partitions_are_read_and_skipped_by_spark(spark, context, tmp_path):
    with dalang.Context() as here:
        values = "VALUES (1, 'a/b%', DATE '2024-01-02', 1), (2, NULL, NULL, 2), (2, 'null', DATE '1999-12-31', 3)"
        here.sql(f"FROM ({values}) t(n, s, d, v)").write(tmp_path / "t", "parquet", partition_by=["n", "s", "d"])
    check_same(context, f"FROM '{tmp_path}/t' ORDER BY v", "spark")
    assert check_same(context, f"SELECT v FROM '{tmp_path}/t/**/*.parquet' WHERE n = 1 AND v > 0", "spark") == [("1",)]
    plans = [each["planDescription"] for each in spark.api("sql?details=true&length=1000000")]
    plan = [each for each in plans if f"{tmp_path}/t" in each and "Scan parquet" in each][-1]
    assert "GreaterThan(v,0)" in plan
    assert "PartitionFilters: [" in plan


def test_a_partition_that_spark_decodes_otherwise_is_read_here(context, tmp_path):
    write(tmp_path / "t/k=%C3%A9/a.parquet", "SELECT 1 AS v")
    assert planned_scans(context, f"SELECT k FROM '{tmp_path}/t'") == {"duckdb"}


@full
def test_statistics_of_floats_lose_no_rows(context, tmp_path):
    pq.write_table(pa.table({"d": [1.0, float("nan"), -0.0]}), tmp_path / "t.parquet")
    assert rows(context, f"SELECT d FROM '{tmp_path}/t.parquet' WHERE d > 5") == [("nan",)]
    assert rows(context, f"SELECT d FROM '{tmp_path}/t.parquet' WHERE d = 0") == [("-0.0",)]
    assert scanned_on(context) == {"spark"}


def test_a_file_that_spark_does_not_see_is_sent(spark, context, tmp_path):
    hidden = write(spark.new_hidden_folder() / "t.parquet", "SELECT 1 AS k, 'hidden' AS a")
    shared = write(tmp_path / "t.parquet", "SELECT 1 AS k, 'shared' AS b")
    assert rows(context, f"SELECT a, b FROM '{hidden}' JOIN '{shared}' USING (k)") == [("hidden", "shared")]
    assert scanned_on(context) == {"duckdb", "spark"}
    assert "join" in operators_on(stats(context), "spark")
    assert f"does not see {hidden}" in remarks(context)
    assert str(shared) not in remarks(context)


def test_another_file_at_the_same_path_is_not_read(spark, context):
    ours = aged(write(spark.new_hidden_folder() / "t.parquet", "SELECT 1 AS v"))
    theirs = aged(write(spark.seen_in_place_of(ours), "SELECT 2 AS v"))
    assert ours.stat().st_size == theirs.stat().st_size
    assert check_same(context, f"SELECT v + 1 FROM '{ours}'", "duckdb") == [("2",)]
    assert "has other files" in remarks(context)


@full
def test_a_copy_is_read_until_the_file_changes_and_is_checked_once(spark, context):
    ours = aged(write(spark.new_hidden_folder() / "t.parquet", "SELECT 1 AS v"))
    spark.seen_in_place_of(ours).parent.mkdir()
    shutil.copy2(ours, spark.seen_in_place_of(ours))
    for _ in range(2):
        assert check_same(context, f"SELECT v + 1 FROM '{ours}'", "spark") == [("2",)]
    plans = [each["planDescription"] for each in spark.api("sql?details=true&length=1000000")]
    assert sum(str(ours) in each and "Scan binaryFile" in each for each in plans) == 1
    write(ours, "SELECT 5 AS v")
    assert check_same(context, f"SELECT v + 1 FROM '{ours}'", "duckdb") == [("6",)]


def lines(context, path, **options):
    found = context.read_text(path, **options).collect()
    return found, platforms_running(stats(context), "read_text")


def test_lines_are_split_alike_and_keep_the_order_of_their_files(context, tmp_path):
    (tmp_path / "a").write_bytes(b"\xef\xbb\xbfone\r\n\ntwo\rthree\r\r\n")
    (tmp_path / "b").touch()
    (tmp_path / "c [1].txt").write_text("é\n" + "the longest file\n" * 9 + "no end")
    (tmp_path / "_SUCCESS").write_text("hidden\n")
    expected = ["one", "", "two\rthree\r", "é", *["the longest file"] * 9, "no end"]
    assert lines(context, tmp_path) == (expected, {"spark"})


@pytest.mark.parametrize(("name", "text"), [("t.txt", "a\nb\r"), ("t.gz", "a\nb")])
def test_text_that_spark_splits_otherwise_is_read_here(context, tmp_path, name, text):
    (tmp_path / name).write_bytes(text.encode())
    assert lines(context, tmp_path / name) == (text.split("\n"), {"native"})


@full
def test_bad_bytes_and_hidden_text_are_read_here(spark, context, tmp_path):
    (tmp_path / "t.txt").write_bytes(b"a\nb\xe2\x82\n")
    assert lines(context, tmp_path / "t.txt", errors="replace") == (["a", "b\ufffd\ufffd"], {"native"})
    with pytest.raises(dalang.DataError, match=r"t\.txt, line 2"):
        lines(context, tmp_path / "t.txt")
    hidden = spark.new_hidden_folder() / "t.txt"
    hidden.write_text("a\n")
    assert lines(context, hidden) == (["a"], {"native"})


CSV = (
    "i,name,price,day,at,ok\r\n"
    '1,"a, ""b""",0.1234567890123456789,2024-02-29,2024-01-01 00:00:00.5,true\r\n'
    '2,"",,,,\r\n'
    "\r\n"
    "-3,é x,1.5e-07,1999-12-31,2024-01-01T23:59:59,FALSE\r\n"
)


def test_plain_csv_is_read_by_the_executors(context, tmp_path):
    (tmp_path / "t.csv").write_bytes(b"\xef\xbb\xbf" + CSV.encode())
    assert len(check_same(context, f"FROM '{tmp_path}/t.csv' ORDER BY i", "spark")) == 3


@pytest.mark.parametrize(
    "line",
    [
        '4,"two\n5,lines,1,,,\n",1,,,',
        pytest.param("4, padded ,1,,,", marks=full),
        pytest.param("4,x,n/a,,,", marks=full),
        pytest.param(",,,,,", marks=full),
        pytest.param("4,x,1,,,\r5,y,1,,,", marks=full),
    ],
)
def test_csv_with_a_line_that_is_not_plain_is_read_here(context, tmp_path, line):
    (tmp_path / "t.csv").write_bytes(f"{CSV}{line}\n6,z,2.5,,,\n".encode())
    check_same(context, f"SELECT count(*) FROM '{tmp_path}/t.csv'", "duckdb")


@full
@pytest.mark.parametrize("delimiter", ["|", "\t", ";"])
def test_csv_that_is_longer_than_its_sample(context, tmp_path, delimiter):
    body = "".join(delimiter.join((str(i), f"name {i}", str(i % 7))) + "\n" for i in range(400_000))
    (tmp_path / "t.csv").write_text(delimiter.join(("i", "name", "n")) + "\n" + body)
    query = f"SELECT count(*), sum(n), max(name) FROM '{tmp_path}/t.csv'"
    check_same(context, query, "spark")
    with (tmp_path / "t.csv").open("a") as file:
        file.write(delimiter.join(("Total", "", str(sum(i % 7 for i in range(400_000))))) + "\n")
    check_same(context, query, "duckdb")

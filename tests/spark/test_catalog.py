"""Reading and writing the tables of Spark's catalog."""

import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import dalang
from tests.support.spark_data import in_pyspark, on_spark, rows, scanned_on, spark_database, stats

full = pytest.mark.full


@pytest.fixture(scope="module")
def db(spark):
    with spark_database(
        spark,
        """CREATE TABLE {db}.kinds (i INT, c CHAR(4), v VARCHAR(3), blind STRING COLLATE UTF8_LCASE, ts TIMESTAMP,
               `Odd ``name` STRUCT<`a b`: ARRAY<DECIMAL(5,2)>, m: MAP<STRING, DATE>>, span INTERVAL DAY, doc VARIANT)
           USING parquet""",
        """INSERT INTO {db}.kinds VALUES
               (1, 'ab', 'x', 'abc', TIMESTAMP '2024-01-01 00:00:00Z',
                named_struct('a b', array(1.5), 'm', map('k', DATE '2020-02-02')), INTERVAL 2 DAYS, parse_json('[1]')),
               (2, NULL, NULL, 'ABC', NULL, NULL, NULL, NULL)""",
        "CREATE TABLE {db}.parts (n BIGINT, c CHAR(2), v VARCHAR(2), k STRING) USING parquet PARTITIONED BY (k)",
        "CREATE VIEW {db}.few AS SELECT i FROM {db}.kinds",
    ) as name:
        yield name


@pytest.fixture(scope="module")
def context(spark):
    with dalang.Context(settings={"spark.remote": spark.url}) as made:
        yield made


def written(context, statement):
    (write,) = context.execute(statement).writes
    assert write.committed
    return write


def test_a_table_has_the_types_and_values_of_the_plan(context, db):
    query = f"FROM spark.{db.upper()}.Kinds WHERE i = 1"
    assert [field.type for field in context.sql(query).fields()] == [
        *("INTEGER", "VARCHAR", "VARCHAR", "VARCHAR", "TIMESTAMP WITH TIME ZONE"),
        *('STRUCT("a b" DECIMAL(5,2)[], "m" MAP(VARCHAR, DATE))', "VARCHAR", "VARCHAR"),
    ]
    nested = "{'a b': [1.50], 'm': {k=2020-02-02}}"
    assert rows(context, query) == [
        ("1", "ab", "x", "abc", "2024-01-01 00:00:00+00", nested, "INTERVAL '2' DAY", "[1]")
    ]
    assert scanned_on(context) == {"spark"}


def test_text_compares_by_its_bytes(spark, db):
    query = (
        "SELECT count(DISTINCT blind), count(*) FILTER (blind = 'abc'), min(blind), count(*) FILTER (c = 'ab'), "
        f"count(*) FILTER (c = 'ab  ') FROM spark.{db}.kinds"
    )
    with on_spark(spark) as context:
        assert rows(context, query) == [("2", "1", "ABC", "1", "0")]
        assert {stage["platform"] for stage in stats(context)["stages"]} == {"spark"}


@full
def test_tables_are_listed_and_suggested(context, db):
    names = {name for (name,) in rows(context, f"SHOW TABLES FROM spark.{db}")}
    assert names >= {f"spark.{db}.{name}" for name in ("kinds", "parts", "few")}
    with pytest.raises(dalang.QueryError, match=f'Did you mean "spark.{db}.kinds"'):
        context.sql(f"FROM spark.{db}.kimds").to_arrow()


def test_a_table_is_created_filled_replaced_and_dropped(context, db):
    table = f"spark.{db}.made"
    created = written(context, f'CREATE TABLE {table} AS SELECT i, [c] AS "a list" FROM spark.{db}.kinds')
    assert (created.inserted, created.in_place) == (2, True)
    assert written(context, f"INSERT INTO {table} (i) VALUES (3)").inserted == 1
    assert rows(context, f"FROM {table} ORDER BY i") == [("1", "[ab]"), ("2", "[NULL]"), ("3", None)]

    replaced = written(context, f"CREATE OR REPLACE TABLE {table} AS SELECT sum(i) AS total FROM {table}")
    assert (replaced.inserted, replaced.deleted) == (1, 3)
    assert rows(context, f"FROM {table}") == [("6",)]
    written(context, f"DROP TABLE {table}")
    names = [name for (name,) in rows(context, f"SHOW TABLES FROM spark.{db}")]
    assert not [name for name in names if "made" in name or "dalang_" in name]


@full
def test_a_failed_write_changes_nothing(context, db):
    table = f"spark.{db}.stays"
    failing = f"SELECT i * 2147483647 AS i FROM spark.{db}.kinds"
    with pytest.raises(dalang.DataError):
        context.execute(f"CREATE TABLE {table} AS {failing}")
    written(context, f"CREATE TABLE {table} AS SELECT 7 AS i")
    for start in (f"INSERT INTO {table}", f"CREATE OR REPLACE TABLE {table} AS"):
        with pytest.raises(dalang.DataError):
            context.execute(f"{start} {failing}")
    with pytest.raises(dalang.DataError, match=r"cannot hold 1\.5"):
        context.from_arrow(pa.table({"i": [1, 1.5]})).write_table(table, "append")
    assert rows(context, f"FROM {table}") == [("7",)]


@full
def test_bulk_rows_replace_those_of_a_partitioned_table(spark, context, db):
    written(context, f"INSERT INTO spark.{db}.parts VALUES (0, 'a', 'b', 'old')")
    many = pa.table({"n": range(300_000), "k": ["x", "y/z", None] * 100_000})
    context.from_arrow(many).write_table(f"spark.{db}.parts", "replace")
    (counts,) = in_pyspark(spark, f"SELECT k, count(*) FROM {db}.parts GROUP BY k ORDER BY k")
    assert counts == [[None, 100_000], ["x", 100_000], ["y/z", 100_000]]


@pytest.mark.parametrize(
    ("column", "value"), [("v", "ab "), pytest.param("c", "a ", marks=full), pytest.param("k", "", marks=full)]
)
def test_text_that_spark_would_change_is_refused(context, db, column, value):
    with pytest.raises(dalang.DataError, match=f"its column \"{column}\" .* cannot hold '{value}' exactly"):
        context.execute(f"INSERT INTO spark.{db}.parts (n, {column}) VALUES (1, '{value}')")


@full
@pytest.mark.parametrize(
    ("statement", "message"),
    [
        ("UPDATE spark.{db}.kinds SET i = 0", "cannot be changed or deleted"),
        ("DELETE FROM spark.{db}.kinds WHERE i = 1", "cannot be changed or deleted"),
        ("INSERT INTO spark.{db}.few VALUES (1)", "it is a view"),
        ("INSERT INTO spark.{db}.kinds (doc) VALUES ('1')", "is variant"),
        ("CREATE TABLE spark.{db}.kinds AS SELECT 1 AS i", "exists already"),
        ("CREATE TABLE spark.{db}.t AS SELECT TIME '01:02:03' AS t", "cannot store"),
        ("CREATE TABLE spark.{db}.t (i INT PRIMARY KEY)", "no primary keys"),
        ("CREATE TABLE spark.{db}x.t AS SELECT 1 AS i", "no database"),
        ("BEGIN; CREATE TABLE spark.{db}.t AS SELECT 1 AS i; COMMIT", "no transactions"),
    ],
)
def test_what_spark_cannot_do_is_said(context, db, statement, message):
    with pytest.raises(dalang.QueryError, match=message):
        context.execute(statement.format(db=db))


@full
def test_what_another_session_writes_and_analyzes_is_seen(spark, context, db):
    table = f"{db}.grows"
    written(context, f"CREATE TABLE spark.{table} AS SELECT 0::BIGINT AS i")
    assert rows(context, f"SELECT count(*) FROM spark.{table}") == [("1",)]
    in_pyspark(
        spark,
        f"INSERT INTO {table} SELECT id FROM range(1, 1000)",
        f"ANALYZE TABLE {table} COMPUTE STATISTICS FOR ALL COLUMNS",
    )
    assert len(rows(context, f"FROM spark.{table} WHERE i < 100")) == 100
    assert 80 <= stats(context)["stages"][0]["estimated_rows"] <= 120


@full
def test_a_view_has_the_rows_that_its_table_got_since_it_was_read(spark, context, db):
    written(context, f"CREATE TABLE spark.{db}.viewed AS SELECT 1 AS i")
    assert rows(context, f"SELECT sum(i) FROM spark.{db}.viewed") == [("1",)]
    in_pyspark(spark, f"INSERT INTO {db}.viewed VALUES (2)", f"CREATE VIEW {db}.later AS SELECT i FROM {db}.viewed")
    assert rows(context, f"SELECT sum(i) FROM spark.{db}.later") == [("3",)]


@pytest.mark.parametrize("url", ["file:///none/t.parquet?sig=a/secret", "file://me:secret@/none/t.parquet"])
def test_a_url_with_a_secret_is_refused(context, url):
    with pytest.raises(dalang.SourceError, match=r"cannot read file:///none/t\.parquet: Spark would show") as raised:
        rows(context, f"FROM '{url}'")
    assert "secret" not in str(raised.value)


@pytest.mark.parametrize("url", ["file://me:secret?x=secret@/t.parquet", "file://h:1/t.parquet?sig=secret@secret"])
def test_no_part_of_an_ambiguous_url_is_shown(context, url):
    with pytest.raises(dalang.SourceError, match=r"cannot read file://\.\.\.: Spark would show") as raised:
        rows(context, f"FROM '{url}'")
    assert "secret" not in str(raised.value)


def test_a_path_that_only_the_cluster_has_is_a_table(spark, context):
    path = spark.new_hidden_folder() / "t.parquet"
    spark.seen_in_place_of(path).parent.mkdir()
    pq.write_table(pa.table({"v": [1, 2]}), spark.seen_in_place_of(path))
    assert rows(context, f"SELECT sum(v) FROM 'file://{path}'") == [("3",)]
    assert scanned_on(context) == {"spark"}
    assert rows(context, f"SELECT sum(v) FROM 'file://{path.parent}/?.parquet'") == [("3",)]
    with pytest.raises(dalang.SourceError, match=r"cannot read file://.*missing\.parquet"):
        rows(context, f"FROM 'file://{path.parent}/missing.parquet'")
    with pytest.raises(dalang.SourceError, match="only Parquet and ORC"):
        rows(context, f"FROM 'file://{path.parent}/t.csv'")

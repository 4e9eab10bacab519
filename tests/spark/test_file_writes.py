"""Parquet files that the executors write."""

import duckdb
import pytest

import dalang
from tests.support.spark_data import on_spark, remarks, stats

ROWS = 120_000
BY_EXECUTORS = ""


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "t.parquet"
    duckdb.sql(
        f"""COPY (SELECT i, ['a/b', '', NULL, 'null', 'é'][i % 5 + 1] AS k, DATE '1500-01-01' + (i % 2)::INT AS d,
                         (i / 8)::DECIMAL(12,3) AS price, TIMESTAMP '1500-01-01 01:02:03.456789' AS ts,
                         TIMESTAMPTZ '2024-01-01 00:00:00+02' AS tz, {{'x y': [i]}} AS nested, 1::UTINYINT AS tiny
                  FROM range({ROWS}) t(i)) TO '{path}'"""
    )
    return path


@pytest.fixture(scope="module")
def context(spark):
    with on_spark(spark) as made:
        yield made


def contents(target):
    """By each file's place in the target: its mode, and its types and rows in order."""
    found = {}
    for path in sorted(target.rglob("*")) if target.is_dir() else [target]:
        if path.suffix == ".parquet":
            table = duckdb.read_parquet(str(path), hive_partitioning=False)
            found[path.relative_to(target)] = (path.stat().st_mode, table.types, table.to_arrow_table())
        elif path.is_file():
            found[path.relative_to(target)] = path.read_text()
    return found


def check_written(context, query, folder, remark, *names, **options):
    """Writes once for each name, and finds what the ordinary writer makes."""
    with dalang.Context() as here:
        for each in names or [""]:
            more = options | ({each: True} if each else {})
            here.sql(query).write(folder / "here.parquet", **more)
            context.sql(query).write(folder / "there.parquet", **more)
            assert remark in remarks(context)
            (write,) = stats(context)["writes"]
            assert (write["inserted"], write["in_place"]) == (ROWS, remark == BY_EXECUTORS)
    assert contents(folder / "there.parquet") == contents(folder / "here.parquet")
    assert sorted(path.name for path in folder.iterdir()) == ["here.parquet", "there.parquet"]


def test_a_file_is_written_by_the_executors(context, source, tmp_path):
    query = f'SELECT * EXCLUDE (tiny), i AS "I", i::HUGEINT AS "a `b`.c" FROM \'{source}\' ORDER BY i DESC'
    check_written(context, query, tmp_path, BY_EXECUTORS)
    assert not stats(context)["transfers"]


@pytest.mark.parametrize("modes", [("",), pytest.param(("", "append", "overwrite_partitions"), marks=pytest.mark.full)])
def test_partitions_are_written_by_the_executors(context, source, tmp_path, modes):
    query = f"SELECT i, k, d, price FROM '{source}' ORDER BY i DESC"
    check_written(context, query, tmp_path, BY_EXECUTORS, *modes, partition_by=["k", "d"], compression="zstd")


def test_a_folder_that_spark_does_not_see_is_written_here(spark, context, source):
    query = f"SELECT i FROM '{source}' ORDER BY i DESC"
    check_written(context, query, spark.new_hidden_folder(), "do not see the target's folder")


@pytest.mark.full
@pytest.mark.parametrize(
    ("items", "options", "remark"),
    [("tiny", {}, 'column "tiny" is UTINYINT'), ("repeat('x', 150) AS k", {"partition_by": ["k"]}, "a long text")],
)
def test_what_spark_would_write_otherwise_is_written_here(context, source, tmp_path, items, options, remark):
    check_written(context, f"SELECT i, {items} FROM '{source}' ORDER BY i DESC", tmp_path, remark, **options)


@pytest.mark.full
def test_a_failed_write_leaves_the_target_as_it_was(context, source, tmp_path):
    (tmp_path / "t.parquet").write_text("old")
    with pytest.raises(dalang.DataError):
        context.sql(f"SELECT i * 92233720368547758 FROM '{source}'").write(tmp_path / "t.parquet")
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"t.parquet": "old"}

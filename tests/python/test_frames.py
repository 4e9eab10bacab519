"""Arrow data and data frames, in and out."""

import datetime as dt
import gc
import uuid
import weakref
from decimal import Decimal

import duckdb
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dalang
from dalang import col

ROWS = 150_001
MOMENT = dt.datetime(2024, 2, 29, 1, 2, 3)
LAYOUTS = [
    (pa.bool_(), True),
    (pa.uint64(), 2**64 - 1),
    (pa.large_string(), "é" * 20),
    (pa.large_binary(), b"\0\xff"),
    (pa.string_view(), "longer than twelve bytes"),
    (pa.dictionary(pa.int8(), pa.string()), "label"),
    (pa.decimal32(5, 2), Decimal("1.25")),
    (pa.decimal256(40, 2), Decimal("1.25")),
    (pa.date64(), MOMENT.date()),
    (pa.time32("s"), MOMENT.time()),
    (pa.timestamp("ms"), MOMENT),
    (pa.timestamp("s", "Asia/Tokyo"), MOMENT.replace(tzinfo=dt.UTC)),
    (pa.duration("ms"), dt.timedelta(days=2, seconds=1)),
    (pa.uuid(), uuid.UUID(int=2**127 + 171)),
    (pa.large_list(pa.large_string()), ["a", None]),
    (pa.list_(pa.int8(), 2), [1, None]),
    (pa.struct({"a": pa.string_view(), "b": pa.struct({"c": pa.int8()})}), {"a": "x", "b": {"c": 1}}),
    (pa.null(), None),
]


def address(table, name, buffer=1):
    return table[name].chunk(0).buffers()[buffer].address


def test_buffers_pass_in_and_out_without_a_copy(ctx):
    texts = pa.array(map(str, range(ROWS)))
    given = pa.table({"n": np.arange(ROWS), "short": texts, "large": texts.cast(pa.large_string())})
    taken = ctx.from_arrow(given).to_arrow()
    assert taken.cast(given.schema) == given
    for name, buffer in [("n", 1), ("short", 1), ("short", 2), ("large", 2)]:
        assert address(taken, name, buffer) == address(given, name, buffer)

    numbers = np.arange(1000)
    for frame in (pd.DataFrame({"n": numbers}, copy=False), pl.DataFrame({"n": numbers})):
        rows = ctx.sql("FROM frame", frame=frame)
        assert address(rows.to_arrow(), "n") == numbers.ctypes.data
        assert rows.to_polars()["n"].to_numpy().ctypes.data == numbers.ctypes.data
        assert address(pa.table(rows.to_pandas(arrow_dtypes=True)), "n") == numbers.ctypes.data


@pytest.mark.parametrize(("kind", "value"), LAYOUTS, ids=[str(kind) for kind, _ in LAYOUTS])
def test_each_layout_keeps_its_values_in_slices_and_chunks(ctx, kind, value):
    values = [value, None, value] * 7
    whole = pa.array([each.bytes if isinstance(each, uuid.UUID) else each for each in values], kind)
    given = pa.table({"v": pa.chunked_array([whole[10:], whole[:0], whole[1:4]])})
    rows = ctx.from_arrow(given)
    for table in (rows, rows.with_columns(other=dalang.lit(1)).hint(platforms="duckdb")):
        assert [row.v for row in table.collect()] == values[10:] + values[1:4]


def test_only_the_columns_that_are_read_are_converted(ctx):
    too_long = pa.array([2**62], pa.duration("s"))
    rows = ctx.from_arrow(pa.table({"n": [1], "bad": too_long}))
    assert rows.select("n").collect() == rows.count().collect() == [(1,)]
    with pytest.raises(dalang.DataError, match='column "bad": a duration'):
        rows.collect()


def test_a_frame_keeps_its_order_through_a_filter(ctx):
    numbers = np.random.default_rng(1).permutation(ROWS * 3)
    even = ctx.from_arrow(pa.table({"n": numbers})).filter(col("n") % 2 == 0).to_arrow()["n"].to_numpy()
    assert np.array_equal(even, numbers[numbers % 2 == 0])


def test_arrays_series_batches_and_readers_are_tables(ctx):
    batch = pa.record_batch({"value": [1, 2]})
    sources = [
        batch,
        batch["value"],
        pa.chunked_array([[1], [2]]),
        pl.Series("value", [1, 2]),
        pd.Series([1, 2]),
        pa.RecordBatchReader.from_batches(batch.schema, iter([batch[:1], batch[1:]])),
        duckdb.sql("SELECT unnest([1, 2]) AS value"),
    ]
    for source in sources:
        ctx.add_table("t", source)
        assert ctx.sql("SELECT sum(a.value * b.value) FROM t a, t b").item() == 9
    assert ctx.from_arrow(batch[:0]).to_polars().schema == {"value": pl.Int64}


def test_an_index_with_a_name_or_labels_becomes_a_column(ctx):
    frame = pd.DataFrame({"k": ["a", "b", "a"], "x": [1.0, np.nan, 3.0]})
    assert ctx.from_arrow(frame.iloc[[2, 1]]).collect() == [("a", 3.0), ("b", None)]
    assert ctx.from_arrow(frame.groupby("k").sum()).collect() == [("a", 4.0), ("b", 0.0)]
    assert ctx.from_arrow(frame.describe()).head(1).collect() == [("count", 2.0)]


def test_columns_of_objects_are_read_exactly_or_refused(ctx):
    ids = pd.DataFrame({"id": [None, uuid.UUID(int=7)]})
    assert ctx.from_arrow(ids).collect() == [(None,), (uuid.UUID(int=7),)]
    assert ids["id"][1] == uuid.UUID(int=7)
    for other in (MOMENT.date(), MOMENT.replace(tzinfo=dt.UTC)):
        with pytest.raises(dalang.DataError, match="'at' mixes"):
            ctx.from_arrow(pd.DataFrame({"at": [other, None, MOMENT]}, dtype=object))
    with pytest.raises(dalang.DataError, match="'o' holds Python objects"):
        ctx.from_arrow(pl.Series("o", [object()], pl.Object))
    assert ctx.from_arrow(pl.Series([2**100], dtype=pl.Int128)).item() == 2**100


@pytest.mark.parametrize("convert", [dalang.Table.to_pandas, dalang.Table.to_polars])
def test_a_frame_refuses_infinite_dates(ctx, convert):
    for value in ("DATE 'infinity'", "TIMESTAMP '-infinity'", "TIMESTAMPTZ 'infinity'"):
        with pytest.raises(dalang.DataError, match="'d' has an infinite"):
            convert(ctx.sql(f"SELECT unnest([{value}, '2024-01-01', NULL]) AS d"))
    assert len(convert(ctx.sql("SELECT NULL::DATE"))) == 1


def test_a_sum_of_decimals_can_be_multiplied_in_pandas(ctx):
    assert (ctx.sql("SELECT sum(1.25) AS total").to_pandas()["total"] * 2).tolist() == [Decimal("2.50")]


def test_periods_are_text(ctx):
    months = pd.DataFrame({"month": pd.PeriodIndex(["2024-01", None], freq="M")})
    assert ctx.from_arrow(months).collect() == [("2024-01",), (None,)]


def test_data_that_cannot_be_read_says_why(ctx):
    def failing():
        yield pa.record_batch({"n": [1]})
        raise ValueError("the disk is gone")

    with pytest.raises(dalang.SourceError, match="the disk is gone"):
        ctx.from_arrow(pa.RecordBatchReader.from_batches(pa.schema({"n": pa.int64()}), failing()))
    with pytest.raises(dalang.DataError, match="column mixed"):
        ctx.from_arrow(pd.DataFrame({"mixed": [1, "a"]}))
    with pytest.raises(dalang.DataError, match="no columns"):
        ctx.from_arrow(pa.table({}))
    union = pa.UnionArray.from_sparse(pa.array([0], pa.int8()), [pa.array([1])])
    with pytest.raises(dalang.DataError, match='"u" has the type'):
        ctx.from_arrow(pa.table({"u": union}))
    with pytest.raises(dalang.UsageError, match=r"collect\(\) first"):
        ctx.sql("FROM t", t=pl.LazyFrame({"n": [1]}))


def test_a_frame_lives_as_long_as_its_tables_and_no_longer(ctx):
    numbers = np.arange(1000)
    alive = weakref.ref(numbers)
    total = ctx.from_arrow(pa.table({"n": numbers})).agg(col("n").sum())
    del numbers
    gc.collect()
    assert total.item() == 499_500
    del total
    assert alive() is None


def test_a_small_frames_keys_go_to_the_database(pg):
    pg.execute(
        "CREATE TABLE events AS SELECT i AS id, 'note ' || i AS note FROM generate_series(1, 100000) i",
        "ALTER TABLE events ADD PRIMARY KEY (id)",
        "ANALYZE",
    )
    with dalang.Context({"pg": pg.target}) as ctx:
        for frame in (pd.DataFrame({"id": [5, 70_000, -1]}), pl.DataFrame({"id": [5, 70_000, None]})):
            joined = ctx.sql("FROM pg.events JOIN picks USING (id) ORDER BY id", picks=frame)
            assert joined.collect() == [(5, "note 5"), (70_000, "note 70000")]
            assert sum(stage.rows for stage in ctx.last_report.stages if stage.platform == "postgres") == 2


@pytest.mark.parametrize("platform", ["duckdb", "sqlite"])
def test_a_frame_is_read_whichever_platforms_may_compute(lite, platform):
    lite.execute("CREATE TABLE t (id INTEGER)", "INSERT INTO t VALUES (1), (2)")
    with dalang.Context({"db": lite.target}, {"platforms": platform}) as ctx:
        sink = ctx.table("db.t").join(pa.table({"id": [2, 3]}), "id").to_memory()
        job = sink.job()
        job.pin()
        assert job.run().stages[-1].platform == platform
        assert sink.result.rows() == [(2,)]


def test_the_optimizer_knows_a_frames_rows_and_values(ctx):
    ids = np.arange(ROWS)
    rows = ctx.from_arrow(pa.table({"id": ids, "kind": np.random.default_rng(1).integers(0, 50, ROWS)}))

    def estimate(table):
        return table.explain().report.stages[-1].estimated_rows

    assert estimate(rows) == ROWS
    assert estimate(rows.group_by("kind").agg(dalang.count())) == pytest.approx(50, rel=0.1)
    assert estimate(rows.filter(col("id") == 7)) == pytest.approx(1, abs=1)
    assert estimate(rows.filter(col("id") < ROWS // 10)) == pytest.approx(ROWS / 10, rel=0.1)


def test_other_libraries_take_a_table_directly(ctx):
    table = ctx.sql("SELECT range AS n FROM range(?)", [ROWS])
    total = ROWS * (ROWS - 1) // 2
    assert pa.table(table)["n"].to_numpy().sum() == pl.DataFrame(table)["n"].sum() == total
    assert duckdb.from_arrow(table).sum("n").fetchone() == (total,)
    with pytest.raises(OSError, match="late"):
        pa.table(ctx.sql("SELECT error('late ' || max(range)) FROM range(9)"))


def test_a_stream_runs_as_it_is_read_and_stops_when_closed(ctx):
    endless = ctx.sql("FROM range(1000000000000)")
    with endless.stream() as stream:
        assert stream.fields == [("range", "BIGINT")]
        assert next(stream)["range"][0].as_py() == 0
    assert stream.report().status == "interrupted"
    with pytest.raises(dalang.UsageError, match="closed"):
        next(stream)
    assert next(iter(endless)) == (0,)
    with pytest.raises(dalang.DataError, match="late"):
        ctx.sql("SELECT error('late ' || max(range)) FROM range(9)").to_arrow_reader().read_all()


def test_pandas_gets_every_value_unchanged(ctx):
    frame = ctx.sql("""
        SELECT * FROM (VALUES
            (1, 9007199254740993, 255::UTINYINT, true, 1.10, [9007199254740993, NULL], 'a', DATE '9999-01-01',
             INTERVAL '1 day 1 second', 7::HUGEINT),
            (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
        ) t(id, big, small, flag, price, list, s, day, span, sum)
    """).to_pandas()
    assert frame.dtypes.astype(str).tolist()[:4] == ["int32", "Int64", "UInt8", "boolean"]
    assert frame.iloc[0].tolist() == [
        *(1, 2**53 + 1, 255, True, Decimal("1.10"), [2**53 + 1, None], "a"),
        *(dt.datetime(9999, 1, 1), dt.timedelta(1, 1), 7),
    ]
    assert frame.iloc[1, 1:].isna().all()
    frame.loc[0, ["id", "big"]] = 5
    assert ctx.sql("SELECT NULL::INT a, NULL::INT a").to_pandas().shape == (1, 2)


def test_intervals_are_durations_unless_they_have_months(ctx):
    spans = ctx.sql("SELECT INTERVAL '-1 day' AS i, [NULL, INTERVAL 1 HOUR] AS l")
    assert spans.to_polars().rows() == [(dt.timedelta(-1), [None, dt.timedelta(hours=1)])]
    month = ctx.sql("SELECT INTERVAL 1 MONTH AS m")
    assert month.to_pandas()["m"][0].months == 1
    with pytest.raises(dalang.DataError, match='"m" has an interval'):
        month.to_polars()


def test_types_that_arrow_lacks_survive_a_round_trip(ctx):
    table = ctx.sql("SELECT uuid() u, 1::HUGEINT h, ['{}'::JSON] j")
    assert ctx.from_arrow(table.to_arrow()).fields() == table.fields()


def test_polars_needs_no_pyarrow(python):
    script = """
        import sys
        sys.modules["pyarrow"] = None
        import dalang, polars
        print(dalang.Context().sql("SELECT upper(s) FROM t", t=polars.DataFrame({"s": ["a"]})).to_polars().item())
    """
    assert python(script) == "A\n"

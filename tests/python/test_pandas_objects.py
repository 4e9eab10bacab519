"""pandas' indexes, and its columns of Python objects."""

from datetime import UTC, time, timedelta
from decimal import Decimal

import pandas as pd
import pytest

import dalang


@pytest.mark.parametrize("times", [[time(5, tzinfo=UTC)], [time(5), None, time(5, tzinfo=UTC)]])
def test_a_time_does_not_lose_its_zone(ctx, times):
    with pytest.raises(dalang.DataError, match=r"'at' .*times with a zone"):
        ctx.from_arrow(pd.DataFrame({"at": times}))
    assert ctx.from_arrow(pd.DataFrame({"at": [None, time(5)]})).collect() == [(None,), (time(5),)]


def test_a_table_made_from_decimals_takes_larger_ones(tmp_path):
    with dalang.Context({"db": f"duckdb:{tmp_path / 'prices.duckdb'}"}) as ctx:
        ctx.from_arrow(pd.DataFrame({"price": [Decimal("1.50"), None]})).write_table("db.prices")
        ctx.from_arrow(pd.DataFrame({"price": [Decimal("1234.5")]})).write_table("db.prices", "append")
        assert ctx.table("db.prices").sort("price").collect() == [(Decimal("1.50"),), (Decimal("1234.50"),), (None,)]


@pytest.mark.parametrize("platform", ["python", "worker"])
def test_a_batch_function_computes_with_a_sum_of_decimals(ctx, platform):
    totals = ctx.sql("SELECT sum(x) AS total FROM (VALUES (1.25), (2.50)) v(x)")
    doubled = totals.map_batches(lambda frame: frame.assign(twice=frame.total * 2), format="pandas")
    assert doubled.hint(platforms=platform).collect() == [(Decimal("3.75"), Decimal("7.50"))]
    assert [field.type for field in doubled.fields()] == ["DECIMAL(38,2)"] * 2


def test_a_number_among_durations_is_refused(ctx):
    with pytest.raises(dalang.DataError, match="'took' mixes durations and ints"):
        ctx.from_arrow(pd.DataFrame({"took": [timedelta(days=1), 5]}, dtype=object))


def test_the_keys_of_a_groupby_are_never_lost(ctx):
    headless = pd.DataFrame([[10, "a", "b"]])
    assert ctx.from_arrow(headless.groupby([1, 2]).sum()).collect()[0].as_dict() == {"1": "a", "2": "b", "0": 10}
    frame = pd.DataFrame({"k": ["a", "a"], "v": [1, 2]})
    with pytest.raises(dalang.DataError, match="an index and another column called 'k'"):
        ctx.from_arrow(frame.groupby("k").agg({"k": "count"}))
    assert ctx.from_arrow(frame.set_index("k", drop=False)).columns == ["k", "v"]
    assert ctx.from_arrow(frame.groupby("k").agg({"v": ["sum", "max"]})).collect() == [("a", 3, 2)]
    assert ctx.from_arrow(pd.DataFrame(columns=["v"], index=[])).columns == ["v"]

"""Columns that pandas holds as Python objects."""

from datetime import UTC, time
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

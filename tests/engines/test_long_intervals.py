"""Arrow counts an interval's time in nanoseconds, and so holds less than DuckDB does."""

import pytest

from tests.support.runner import Runner


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    with Runner(tmp_path_factory.mktemp("intervals")) as runner:
        yield runner


@pytest.mark.parametrize("shape", ["@", "-@", "[NULL, @]", "{'a': 1, 'b': [@]}", "MAP {1: @}", "array_value(@, NULL)"])
def test_interval_that_leaves_duckdb(runner, shape):
    sql = f"SELECT {shape} FROM range(3) t(i)".replace("@", "to_hours(i * $hours::INT)")
    assert "2562046:00:00" in runner.sql(sql, {"hours": 1_281_023}).succeeded().stdout
    runner.sql(sql, {"hours": 1_281_024}).failed("overflow", "2,562,047 hours", "VARCHAR")


@pytest.mark.parametrize("interval", ["to_hours(3000000)", "INTERVAL '3000000 hours'"])
def test_long_constant(runner, interval):
    sql = f"SELECT DATE '2000-01-01' + i::INT + {interval}, ({interval})::VARCHAR FROM range(1) t(i)"
    assert runner.sql(sql).rows == [("2342-03-29 00:00:00", "3000000:00:00")]

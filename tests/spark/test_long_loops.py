"""Loops whose cost on Spark's driver must not grow with their iterations."""

import duckdb
import pytest

import dalang as dl


@pytest.mark.full
def test_a_loop_may_join_its_state_with_itself_many_times(spark, tmp_path):
    """Left to itself, Spark's estimate of the state's size would come to have billions of digits."""
    path = tmp_path / "ring.parquet"
    duckdb.sql(f"COPY (SELECT range AS id, (range + 1) % 100003 AS next FROM range(100003)) TO '{path}'")

    def jump_four(state):
        rows = state
        for _ in range(3):
            further = state.select(dl.col("id").alias("source"), dl.col("next").alias("target"))
            rows = rows.join(further, dl.sql_expr("next = source")).select("id", dl.col("target").alias("next"))
        return rows

    with dl.Context(settings={"spark.remote": spark.url, "prefer": "spark", "optimizer.replans": 0}) as context:
        ends = context.read_parquet(path).repeat(16, jump_four).filter("id = 0")
        assert ends.collect() == [(0, 4**16 % 100003)]
        report = context.last_report
    assert {stage.platform for stage in report.stages if "join" in stage.operators} == {"spark"}
    assert {transfer.channel for transfer in report.transfers if transfer.rows > 1} == {"kept"}

"""What stays on Spark between stages and iterations, and when a job leaves it."""

import json

import duckdb
import pytest

import dalang as dl
from tests.support.command import settings
from tests.support.placement import platforms


@pytest.fixture
def numbers(tmp_path):
    path = tmp_path / "numbers.parquet"
    duckdb.sql(f"COPY (SELECT range AS id, range % 100 AS v FROM range(200000)) TO '{path}'")
    return path


def next_state(state):
    return state.select("id", (dl.col("v") + 1).alias("v"))


def total(rows):
    return rows.aggregate(dl.sql_expr("count(*)").alias("n"), dl.sql_expr("sum(v)::BIGINT").alias("s"))


def run(context, rows, folder):
    output = folder / "out.csv"
    report = context.job([rows.to_file(output)]).run()
    return output.read_text().splitlines()[1], report


def test_big_state_stays_while_the_condition_runs_here(spark, numbers, tmp_path):
    def unfinished(state):
        least = state.aggregate(dl.sql_expr("min(v)").alias("least"))
        return least.filter("least < 2").hint(platforms=["duckdb"])

    context = dl.Context(settings={"spark.remote": spark.url, "prefer": "spark"})
    row, report = run(context, total(context.read_parquet(numbers).do_while(next_state, unfinished)), tmp_path)
    assert row == "200000,10300000"
    body = [stage for stage in report.stages if stage.loop is not None]
    assert {stage.platform for stage in body if "filter" in stage.operators} == {"duckdb"}
    assert {stage.platform for stage in body if "aggregate" in stage.operators} == {"spark"}
    assert sum(transfer.bytes for transfer in report.transfers) < 1000
    assert {transfer.channel for transfer in report.transfers if transfer.rows >= 200000} == {"kept"}


def test_a_loop_comes_back_once_its_state_has_shrunk(spark, numbers, tmp_path):
    """The profile and the hint make 200,000 rows seem slow here. Only ten pass the first iteration."""
    slow = dict.fromkeys(["scan", "compute", "sort", "fetch", "send"], 1000)
    profile = tmp_path / "profile.json"
    profile.write_text(json.dumps({"version": 1, "platforms": {"duckdb": {"slowness": slow}}}))

    def shrink(state):
        return next_state(state.filter("id < 10").hint(selectivity=1))

    context = dl.Context(settings={"spark.remote": spark.url, "optimizer.profile": str(profile)})
    row, report = run(context, total(context.read_parquet(numbers).repeat(50, shrink)), tmp_path)
    assert row == "10,545"
    (first,) = report.abandoned
    assert [stage.runs for stage in first.stages if stage.loop is not None and stage.platform == "spark"] == [1]
    assert "spark" not in {stage.platform for stage in report.stages}


@pytest.mark.full
def test_a_pinned_plan_runs_there(dalang, spark, numbers):
    cluster = settings(f"spark.remote={spark.url}")
    query = f"SELECT count(*) FROM '{numbers}' WHERE v < $most"
    dalang.explain(*cluster, "--prefer", "spark", "--param", "most=1", "--save-plan", "plan.json", query)
    result = dalang.sql(*cluster, "--param", "most=2", "--plan", "plan.json", query)
    assert result.value == "4000"
    assert platforms(result.stats) == {"spark"}


def test_check_includes_it(dalang, spark):
    assert "Spark 4" in dalang.run("check", *settings(f"spark.remote={spark.url}")).succeeded().stdout

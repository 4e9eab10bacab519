"""Which jobs on Spark can be pinned, and what the others are told."""

import duckdb
import pytest

import dalang as dl
from tests.support.command import settings
from tests.support.cpp_operators import Outcome, write_text


def test_a_keyed_cpp_operator_says_why_it_cannot_be_pinned(spark, tmp_path):
    write_text(tmp_path, 100)
    outcome = Outcome(tmp_path, 100, ["word_count"], {"spark.remote": spark.url, "prefer": "spark"}, PIN="1")
    assert "cannot be pinned: it runs reduce_by_key outside this process" in str(outcome.stats("word_count")["error"])


@pytest.mark.full
def test_a_cpp_function_runs_there_pinned(spark, tmp_path):
    write_text(tmp_path, 100)
    outcome = Outcome(tmp_path, 100, ["filter"], {"spark.remote": spark.url, "prefer": "spark"}, PIN="1")
    assert outcome.answer("filter") == Outcome(tmp_path, 100, ["filter"]).answer("filter")
    assert outcome.computed_on("filter") == {"spark"}


@pytest.mark.full
def test_a_keyed_python_dataset_runs_there_pinned(spark, tmp_path):
    def job(context):
        sums = context.collection([(n % 2, n) for n in range(10)]).reduce_by_key(lambda a, b: a + b)
        return context.job([sums.as_table().to_file(tmp_path / "out.csv")])

    with dl.Context(settings={"spark.remote": spark.url, "prefer": "spark"}) as context:
        pinned = job(context).pin()
    with dl.Context(settings={"spark.remote": spark.url}) as context:
        again = job(context)
        again.hold_to(pinned)
        assert "spark" in {stage.platform for stage in again.run().stages}
    assert sorted((tmp_path / "out.csv").read_text().split()[1:]) == ["0,20", "1,25"]


def test_a_file_that_the_cluster_cannot_see_fails_a_pinned_scan(dalang, spark):
    path = spark.new_hidden_folder() / "numbers.parquet"
    duckdb.sql(f"COPY (SELECT range AS n FROM range(10)) TO '{path}'")
    flags = [*settings(f"spark.remote={spark.url}"), "--prefer", "spark", "--save-plan", "plan.json"]
    dalang.sql(*flags, f"SELECT sum(n) FROM '{path}'").failed("the executors cannot read", "The plan is pinned")

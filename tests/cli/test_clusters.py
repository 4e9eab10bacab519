"""What a cluster's setting does before any job reaches it. None of these may contact the cluster."""

import socket

import pytest

from tests.support.command import attach, settings
from tests.support.placement import platforms, platforms_running


@pytest.fixture
def cluster():
    """The flags for a cluster that never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listener:
        listener.setblocking(False)
        yield settings(f"spark.remote=sc://127.0.0.1:{listener.getsockname()[1]}")
        with pytest.raises(BlockingIOError):
            listener.accept()


@pytest.fixture
def lake(dalang):
    (dalang.folder / "lake").mkdir()
    dalang.sql("SELECT range AS n FROM range(1000)", "-o", "lake/numbers.parquet").succeeded()
    return attach(lake="lake")


def test_a_small_job_stays_here(dalang, cluster, lake):
    result = dalang.sql(*cluster, *lake, "SELECT sum(n) FROM numbers JOIN 'lake/numbers.parquet' USING (n)")
    assert result.value == "499500"
    assert platforms(result.stats) == {"duckdb"}


def test_names_that_are_not_its_own_are_not_looked_up_there(dalang, cluster, lake):
    assert dalang.sql(*cluster, *lake, "SHOW TABLES").rows == [("lake.numbers",)]
    dalang.sql(*cluster, *lake, "FROM number").failed('no table "number"', "lake.numbers")
    dalang.sql(*cluster, *lake, "FROM other.numbers").failed('no table "other.numbers"')
    dalang.sql(*cluster, "FROM 'absent.parquet'").failed("absent.parquet")
    dalang.sql(*cluster, *lake, "INSERT INTO absent VALUES (1)").failed("no source has such a table")


def test_a_preferred_cluster_gets_the_scans_too(dalang, cluster, lake):
    plan = dalang.explain(*cluster, *lake, "--prefer", "spark", "SELECT max(n) FROM numbers")
    assert platforms(plan) == {"spark"}


def test_only_it_computes_under_platforms(dalang, cluster, lake):
    plan = dalang.explain(*cluster, *lake, "-p", "spark", "SELECT max(n) FROM numbers")
    assert platforms_running(plan, "aggregate") == {"spark"}


def test_wayangs_names_mean_it(dalang, cluster, lake):
    plan = dalang.explain(*cluster, *lake, "-p", "java,spark", "--prefer", "spark-graph", "SELECT max(n) FROM numbers")
    assert platforms(plan) == {"spark"}


@pytest.mark.parametrize("flag", ["--prefer", "--platforms"])
def test_naming_an_absent_cluster_says_what_to_set(dalang, flag):
    dalang.sql(flag, "spark", "SELECT 1").failed(f"{flag} names spark", "--set spark.remote=", status=2)


def test_an_absent_cluster_beside_others_is_left_out(dalang):
    assert dalang.sql("-p", "java,spark", "SELECT 1").value == "1"


def test_its_address_is_fixed_for_a_context(dalang):
    result = dalang.sql("SET spark.remote = 'sc://127.0.0.1:1'; SELECT 1")
    result.failed("spark.remote is fixed at the start", "--set spark.remote=")


def test_a_source_may_have_its_name_only_without_it(dalang, cluster, lake):
    assert dalang.sql(*attach(spark="lake"), "SELECT count(*) FROM spark.numbers").value == "1000"
    dalang.sql(*cluster, *attach(spark="lake"), "SELECT 1").failed("spark.remote", "another name", status=2)


def test_it_has_prices(dalang, cluster, lake):
    money = settings("optimizer.objective=money", "duckdb.price_per_second=1")
    query = "SELECT max(n) FROM numbers"
    assert platforms(dalang.explain(*cluster, *lake, *money, query)) == {"spark"}
    dear = settings("spark.price_per_second=1")
    assert platforms(dalang.explain(*cluster, *lake, *money, *dear, query)) == {"duckdb"}


def test_a_pinned_plan_needs_it(dalang, cluster, lake):
    saving = ["--prefer", "spark", "--save-plan", "plan.json", "SELECT max(n) FROM numbers"]
    dalang.explain(*cluster, *lake, *saving)
    assert platforms(dalang.explain(*cluster, *lake, "--plan", "plan.json")) == {"spark"}
    dalang.run("run", "plan.json", *lake).failed("no longer applies", "spark")

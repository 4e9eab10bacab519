"""Errors, shared results, loops, lost executors and calibration."""

import json
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

import dalang as package
from tests.spark.watching import User, port_of, write_numbers
from tests.support.command import settings
from tests.support.placement import platforms_running
from tests.support.spark import Spark
from tests.support.waiting import wait_until
from tools.proxy import Proxy
from tools.spark import SMALL_QUERIES, SparkServer, spark_python


def count_up(context, iterations):
    """Adds 1 to each of the rows of many.parquet in each iteration, with a shuffle, and gives the total."""
    step = "SELECT i, max(n) + 1 AS n FROM state GROUP BY i"
    first = context.sql("SELECT i, 0 AS n FROM 'many.parquet'")
    last = first.repeat(iterations, lambda state: context.sql(step, state=state))
    ((total,),) = context.sql("SELECT sum(n) FROM last", last=last).collect()
    stats = json.loads(context.last_report.stats_json())
    assert platforms_running(stats, "aggregate") == {"spark"}
    return total, stats


def test_sparks_errors_are_one_line_of_the_right_kind(spark, tmp_path):
    (tmp_path / "words.csv").write_text("w\n12\ntwelve\n")
    with package.Context(settings=User(spark).settings) as context:
        with pytest.raises(package.DataError, match=r"^Spark: .*overflow") as raised:
            context.sql(f"SELECT length(w) + 9223372036854775807 FROM '{tmp_path}/words.csv'").collect()
        message = str(raised.value)
        assert "\n" not in message
        assert not any(noise in message for noise in ("org.apache", "SQLSTATE", "try_", "spark.sql", "dalang_"))


def test_a_wrong_session_setting_is_named(dalang, spark):
    options = [*User(spark).options, *settings("spark.conf.spark.sql.shuffle.partitions=many")]
    dalang.sql("SELECT sum(n) FROM (VALUES (1), (2)) t(n)", *options).failed("spark.sql.shuffle.partitions", "many")


def test_a_session_setting_reaches_spark(dalang, spark):
    write_numbers(dalang, few=100)
    user = User(spark)
    own = settings("spark.conf.spark.sql.shuffle.partitions=7", "spark.conf.spark.sql.adaptive.enabled=false")
    result = dalang.sql("SELECT i % 3, count(*) FROM 'few.parquet' GROUP BY 1", *user.options, *own)
    assert sorted(result.rows) == [("0", "34"), ("1", "33"), ("2", "33")]
    wait_until(lambda: any(job["numTasks"] == 1 + 7 for job in user.jobs()), "the job shows")


def test_a_shared_result_is_computed_once(dalang, spark, monkeypatch):
    write_numbers(dalang, few=1000)
    monkeypatch.chdir(dalang.folder)
    user = User(spark)
    query = """WITH r AS MATERIALIZED (SELECT i, random() AS x FROM 'few.parquet')
               SELECT count(*) FROM r a JOIN r b ON a.i = b.i AND a.x = b.x"""
    with package.Context(settings=user.settings) as context:
        assert context.sql(query).collect() == [(1000,)]
        assert platforms_running(json.loads(context.last_report.stats_json()), "join") == {"spark"}


@pytest.mark.full
def test_kept_rows_are_freed_while_the_session_goes_on(dalang, spark, monkeypatch):
    write_numbers(dalang, many=100_000)
    monkeypatch.chdir(dalang.folder)
    user = User(spark)
    collect_garbage = (
        "from pyspark.sql import SparkSession\n"
        f"session = SparkSession.builder.remote({spark.url!r}).create()\n"
        "session.sql(\"SELECT reflect('java.lang.System', 'gc')\").collect()\n"
        "session.stop()"
    )

    def is_freed():
        subprocess.run([spark_python(), "-c", collect_garbage], check=True)
        return not user.kept_parts()

    with package.Context(settings=user.settings) as context:
        total, stats = count_up(context, 2)
        assert total == 2 * 100_000
        assert "kept" in {stage.get("output") for stage in stats["stages"]}
        wait_until(is_freed, "the blocks are gone")
        assert user.sessions() == [True]


def test_a_loop_sends_its_invariant_input_once(dalang, spark):
    rows, iterations = 30_000, 4
    (dalang.folder / "rows.csv").write_text("i\n" + "".join(f"{i}\n" for i in range(rows)))
    query = f"""
        WITH RECURSIVE s(step, total) AS (
          SELECT 0, 0::BIGINT
          UNION ALL
          SELECT step + 1, total + i FROM s JOIN 'rows.csv' ON i = step + 10 WHERE step < {iterations})
        SELECT max(total) FROM s"""
    with Proxy(port_of(spark.url)) as proxy:
        inline = settings("spark.compression=none", "optimizer.replans=0")
        result = dalang.sql(query, *User(spark, proxy.url_for(spark.url)).options, *inline)
    assert result.value == str(10 + 11 + 12 + 13)
    assert platforms_running(result.stats, "join") == {"spark"}
    assert proxy.counters().bytes_to_server < 2 * rows * 8


@pytest.mark.full
@pytest.mark.parametrize("replicas", [2, 1])
def test_a_worker_that_is_killed_in_a_loop_changes_no_answer(dalang, monkeypatch, replicas):
    write_numbers(dalang, many=100_000)
    monkeypatch.chdir(dalang.folder)
    # Each executor must get a part of each state.
    own = {"spark.replicas": replicas, "spark.conf.spark.sql.adaptive.enabled": "false"}
    with SparkServer(SMALL_QUERIES | {"spark.locality.wait": "0"}, workers=2, jdbc=False) as server:
        user = User(Spark(server.url))
        wait_until(lambda: len(user.spark.api("executors")) == 3, "both executors are there")

        with package.Context(settings=user.settings | own) as context, ThreadPoolExecutor(1) as pool:
            run = pool.submit(count_up, context, 4)
            # Once a second state is being stored, the first has lost its lineage.
            while not run.done() and len(user.spark.api("storage/rdd")) < 2:
                time.sleep(0.2)
            assert not run.done(), run.result()
            server.kill("worker1")
            total, _ = run.result()
        wait_until(lambda: not all(each["isActive"] for each in user.spark.api("allexecutors")), "the loss shows")
    assert total == 4 * 100_000


@pytest.mark.full
def test_calibration_learns_the_start_the_width_and_the_link(dalang, spark):
    with Proxy(port_of(spark.url), delay_ms=30, megabits=40) as proxy:
        result = dalang.run("calibrate", *settings(f"spark.remote={proxy.url_for(spark.url)}")).succeeded()
    assert "ms to start" in result.stdout
    entry = json.loads((dalang.state / "profile.json").read_text())["platforms"][f"spark 127.0.0.1:{proxy.port}"]
    assert entry["cores"] == sum(executor["totalCores"] for executor in spark.api("executors"))
    # A busy machine only ever adds to these.
    assert entry["startup_ms"] > 0
    assert entry["round_trip_ms"] >= 30
    assert entry["network_ns_per_byte"] > 8000 / 40 / 4

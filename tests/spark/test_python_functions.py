"""Python functions of batches on the executors. They are nested, so that they travel without this module."""

import time
from concurrent.futures import ThreadPoolExecutor

import pyarrow as pa
import pytest

import dalang
from tests.spark.hosting import on_spark, spark_chains
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def context(spark):
    with dalang.Context(settings=on_spark(spark)) as context:
        yield context


def upto(context, count):
    return context.from_arrow(pa.table({"n": pa.array(range(count), pa.int64())}))


def test_a_function_gets_its_broadcast_and_its_closure(context):
    big = bytes(1 << 20)

    def shifted(batch, steps):
        return {"n": [n + len(big) + sum(steps["n"].to_pylist()) for n in batch["n"].to_pylist()]}

    rows = upto(context, 30_000).map_batches(shifted, dalang.broadcast(upto(context, 4)), schema="n BIGINT")
    assert rows.to_arrow()["n"].to_pylist() == [n + len(big) + 6 for n in range(30_000)]
    assert len(spark_chains(context)) == 1


def test_progress_follows_sparks_tasks_before_any_row_arrives(context, tmp_path):
    go_on = tmp_path / "go_on"

    def linger(batch):
        while 99 in batch["n"].to_pylist() and not go_on.exists():
            time.sleep(0.05)
        return batch

    lingering = upto(context, 100).map_batches(linger, schema="n BIGINT")
    sink = context.sql("SELECT count(n) AS counted FROM lingering", lingering=lingering).to_memory()
    job = sink.job()
    with ThreadPoolExecutor(1) as pool:
        run = pool.submit(job.run)
        try:
            wait_until(lambda: run.done() or job.progress() > 0.2, "some tasks count as done")
            assert job.progress() < 1
        finally:
            go_on.touch()
        assert run.result().stages[-1].platform == "spark"
    assert job.progress() == 1


def test_an_exception_arrives_as_itself(context):
    class Refused(Exception):
        pass

    def check(batch):
        raise Refused("no plan", 7)

    with pytest.raises(dalang.FunctionError) as caught:
        upto(context, 1).map_batches(check, schema="n BIGINT").collect()
    assert len(spark_chains(context)) == 1
    assert caught.value.operator_name == "map_batches(check)"
    assert type(caught.value.__cause__) is Refused
    assert caught.value.__cause__.args == ("no plan", 7)
    assert caught.value.__cause__.__traceback__.tb_frame.f_code.co_name == "check"


@pytest.mark.full
def test_a_missing_module_is_named(context):
    def framed(batch):
        import polars

        return polars.from_arrow(batch)

    with pytest.raises(dalang.FunctionError, match=r"executors' Python.* has no module polars\. Install it there"):
        upto(context, 1).map_batches(framed, schema="n BIGINT").collect()


@pytest.mark.full
def test_infinite_and_nested_values_pass(context):
    rows = context.sql(
        """SELECT 'infinity'::TIMESTAMP_S AS late, '-infinity'::TIMESTAMP_MS AS early, 'infinity'::DATE AS never,
                  [MAP {1::UBIGINT: [INTERVAL 3 MONTH, NULL]}, NULL] AS deep,
                  {'at': ['12:00'::TIME]::TIME[1]} AS clock"""
    ).to_arrow()
    passed = context.from_arrow(rows).map_batches(lambda batch: batch, schema=rows.schema).to_arrow()
    assert len(spark_chains(context)) == 1
    assert passed.equals(rows)


@pytest.mark.full
def test_a_limit_ends_an_endless_function(context):
    def endless(batch):
        while True:
            yield {"n": list(range(10_000))}

    assert len(upto(context, 1).map_batches(endless, schema="n BIGINT").limit(3).collect()) == 3
    assert len(spark_chains(context)) == 1


@pytest.mark.full
def test_slow_rows_are_spread_over_tasks_in_their_order(context, tmp_path):
    def note_process(batch):
        import os
        import time

        time.sleep(0.01 * len(batch))
        return {"n": batch["n"], "process": [os.getpid()] * len(batch)}

    groups = context.sql("SELECT range % 200 AS n FROM range(1000)").distinct().sort("n")
    rows = groups.map_batches(note_process, schema="n BIGINT, process BIGINT").hint(cost_ns=1e7).collect()
    assert [row.n for row in rows] == list(range(200))
    assert len({row.process for row in rows}) > 1
    assert len(spark_chains(context)) == 1


@pytest.mark.full
def test_a_task_whose_worker_dies_is_tried_again(context, tmp_path):
    flag = str(tmp_path / "died")

    def die_once(batch):
        import os

        if 7 in batch["n"].to_pylist() and not os.path.exists(flag):
            open(flag, "w").close()
            os._exit(1)
        return batch

    assert [n for (n,) in upto(context, 100).map_batches(die_once, schema="n BIGINT").collect()] == list(range(100))
    assert (tmp_path / "died").exists()

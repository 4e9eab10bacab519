"""Batch functions, each in this process and in workers."""

import itertools
import os
import random
import threading
import time
import traceback
from datetime import date
from decimal import Decimal

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import dalang
from tests.python.places import place  # noqa: F401

# ruff: noqa: F811

EVERY_TYPE = """
SELECT * FROM (VALUES
  (1, true, 9007199254740993, 1.5::DOUBLE, 12.34::DECIMAL(10,2), 'é', '\\xFF'::BLOB, DATE '2024-02-29',
   TIME '01:02:03.000004', TIMESTAMP '2024-01-01 00:00:00.000001', TIMESTAMPTZ '2024-01-01 00:00:00+02',
   INTERVAL '3 days 4 seconds', '12345678-1234-5678-1234-567812345678'::UUID, 5::HUGEINT, [9007199254740993, NULL],
   {'a': 1, 'b': ['x']}, [1, 2]::INTEGER[2]),
  (2, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL, NULL)
) ORDER BY 1"""


def numbers(place, count):
    return place.sql(f"SELECT range AS n FROM range({count})")


@pytest.mark.parametrize("format", ["arrow", "pandas", "polars"])
@pytest.mark.parametrize("declared", [True, False])
def test_every_type_passes_unchanged(place, format, declared):
    table = place.sql(EVERY_TYPE)
    schema = dict(table.fields()) if declared else None
    mapped = table.map_batches(lambda batch: batch, schema=schema, format=format)
    assert place.collect(mapped) == table.collect()
    assert not declared or mapped.fields() == table.fields()


@pytest.mark.parametrize("format", ["arrow", "pandas", "polars"])
def test_a_map_passes_unchanged(place, format):
    table = place.sql("SELECT MAP {'a': 1, 'b': NULL} AS m")
    mapped = table.map_batches(lambda batch: batch, schema="m MAP(VARCHAR, INTEGER)", format=format)
    assert place.collect(mapped) == [({"a": 1, "b": None},)]


def test_it_runs_in_the_process_that_the_plan_names(place):
    def where(batch):
        return {"pid": [os.getpid()], "folder": [os.getcwd()], "threads": [pa.cpu_count()]}

    (row,) = place.collect(numbers(place, 1).map_batches(where))
    assert (row.pid == os.getpid()) == (place.name == "python")
    assert row.folder == os.getcwd()
    assert place.name == "python" or row.threads == 1


def test_order_and_names_last_through_a_chain(place):
    table = numbers(place, 300_000).sort(dalang.col("n").desc()).rename({"n": "first"})
    doubled = table.map_batches(lambda batch: {"twice": pc.multiply(batch["first"], 2)}, schema="twice BIGINT")
    result = doubled.map_batches(lambda batch: {"n": pc.add(batch["twice"], 1)}, schema={"n": int}).to_arrow()
    place.check()
    assert np.array_equal(result["n"].to_numpy(), np.arange(300_000)[::-1] * 2 + 1)
    assert [stage.platform for stage in place.context.last_report.stages].count(place.name) == 1


def test_a_hint_chooses_the_format(place):
    def typed(batch):
        return {"kind": [type(batch).__module__.partition(".")[0]]}

    for package in ("pandas", "polars"):
        typed.__annotations__ = {"batch": __import__(package).DataFrame}
        assert place.collect(numbers(place, 1).map_batches(typed)) == [(package,)]


def test_pandas_frames_can_be_changed_and_grouped(place):
    def totals(frame):
        frame.loc[0, "n"] = 10
        frame["day"] = frame["day"].astype("datetime64[s]")
        return frame.groupby("day").sum()

    table = place.sql("SELECT DATE '2024-01-01' AS day, 1 AS n").map_batches(
        totals, format="pandas", schema="n INTEGER, day DATE"
    )
    assert place.collect(table) == [(10, date(2024, 1, 1))]


def test_broadcasts_and_arguments(place):
    def scaled(batch, factor, offsets):
        return {"n": pc.add(pc.multiply(batch["n"], factor), pc.sum(offsets["n"]))}

    table = numbers(place, 3).sort("n").map_batches(scaled, 10, dalang.broadcast(numbers(place, 5)))
    assert place.collect(table) == [(10,), (20,), (30,)]


def test_a_loop_gives_each_iteration_its_own_broadcast(place):
    def add(batch, state):
        return {"n": pc.add(batch["n"], state["n"][0])}

    five = place.sql("SELECT 5::BIGINT AS n")
    result = numbers(place, 1).repeat(3, lambda state: five.map_batches(add, dalang.broadcast(state), schema="n LONG"))
    assert place.collect(result) == [(15,)]
    with pytest.raises(dalang.UsageError, match="give map_batches a schema"):
        five.repeat(1, lambda state: state.map_batches(lambda batch: batch))


def test_no_rows_still_have_types(place):
    table = numbers(place, 0).map_batches(lambda batch: {"half": pc.divide(batch["n"], 2.0)})
    assert table.fields() == [("half", "DOUBLE")]
    assert table.collect() == []


def test_a_limit_ends_an_endless_generator(place):
    def endless(batch):
        return ({"n": [each]} for each in itertools.count())

    assert place.collect(numbers(place, 1).map_batches(endless).limit(3)) == [(0,), (1,), (2,)]


@pytest.mark.parametrize("size", [10, 100_000])
def test_a_function_may_use_its_buffer_again(place, size):
    def counting(batch):
        buffer = np.empty(size, np.int64)
        for value in range(4):
            buffer[:] = value
            yield {"n": buffer}

    result = numbers(place, 1).map_batches(counting, schema="n BIGINT").to_arrow()
    place.check()
    assert np.array_equal(result["n"].to_numpy(), np.repeat(range(4), size))


def test_columns_that_are_passed_on_stay_beside_new_ones(place):
    def squared(batch):
        return {"n": batch["n"], "square": pc.multiply(batch["n"], batch["n"]), "again": batch["n"]}

    result = numbers(place, 2_000_000).sort("n").map_batches(squared).to_arrow()
    place.check()
    n = np.arange(2_000_000)
    assert result.equals(pa.table({"n": n, "square": n * n, "again": n}))


def test_a_function_may_keep_its_batches(place):
    kept = []

    def keep(batch):
        kept.append((batch, pc.sum(batch["n"]).as_py()))
        return {"intact": [all(pc.sum(old["n"]).as_py() == total for old, total in kept)]}

    assert set(place.collect(numbers(place, 2_000_000).map_batches(keep, schema="intact BOOL"))) == {(True,)}
    assert kept == []


def test_the_global_random_generators_are_not_copied(place):
    draws = (random.random, np.random.rand)
    table = numbers(place, 1).map_batches(lambda batch: {"x": [draw() for draw in draws]}, schema="x DOUBLE")
    assert len({*place.collect(table), *place.collect(table)}) == 4


def test_all_workers_agree_on_hashes():
    def seen():
        with dalang.Context() as context:
            return (
                context.collection(["a"]).map(lambda text: (os.getpid(), hash(text))).hint(platforms="worker").single()
            )

    (first, first_hash), (second, second_hash) = seen(), seen()
    assert len({first, second, os.getpid()}) == 3
    assert first_hash == second_hash


def test_a_function_is_copied_when_its_operator_is_added(place):
    state = {"n": 1}
    table = numbers(place, 1).map_batches(lambda batch: {"n": [state["n"]]})
    state["n"] = 2
    assert place.collect(table) == [(1,)]


@pytest.mark.parametrize(
    ("result", "message"),
    [
        ({"price": [Decimal("1.005")]}, r"1\.005.*the column 'price'.*2 places"),
        ({"cost": [1]}, r"has the columns \(cost\), and its schema has \(price\)"),
        ({"price": 1}, "a column is an array"),
        (None, "returned None"),
    ],
)
def test_a_result_that_does_not_fit_is_a_data_error(place, result, message):
    table = numbers(place, 1).map_batches(lambda batch: result, schema="price DECIMAL(10,2)")
    with pytest.raises(dalang.DataError, match=message) as raised:
        table.collect()
    place.check()
    assert "map_batches" in str(raised.value)


class Declined(Exception):
    """Unpickling it the usual way would fail, and so would pickling its lock."""

    def __init__(self, account, amount):
        super().__init__(f"{account} lacks {amount}")
        self.account = account
        self.lock = threading.Lock()


def charge(batch):
    try:
        {}["balance"]
    except KeyError as error:
        raise Declined("ada", 5) from error


def test_an_exception_arrives_as_itself_and_blames_its_function(place):
    table = numbers(place, 1)
    for function in (lambda batch: batch, charge, lambda batch: batch):
        table = table.map_batches(function, schema="n BIGINT")
    error = place.failure(table, dalang.FunctionError)
    assert "map_batches(charge)" in str(error)
    assert "Declined: ada lacks 5" in str(error)
    cause = error.__cause__
    assert (type(cause), str(cause), cause.account) == (Declined, "ada lacks 5", "ada")
    (frame,) = traceback.extract_tb(cause.__traceback__)
    assert (frame.filename, frame.name, frame.line) == (__file__, "charge", 'raise Declined("ada", 5) from error')
    assert type(cause.__cause__) is KeyError
    assert '{}["balance"]' in "".join(traceback.format_exception(error))


@pytest.mark.parametrize(
    "exception",
    [SystemExit(3), StopIteration(), FileNotFoundError(2, "gone", "a.csv"), ExceptionGroup("all", [KeyError(1)])],
    ids=repr,
)
def test_unusual_exceptions_fail_the_job_too(place, exception):
    def fail(batch):
        raise exception

    cause = place.failure(numbers(place, 1).map_batches(fail, schema="n INT"), dalang.FunctionError).__cause__
    assert (type(cause), str(cause)) == (type(exception), str(exception))


def test_cancelling_stops_a_function_that_swallows_exceptions(place, tmp_path):
    def stubborn(batch):
        (tmp_path / "started").touch()
        for _ in range(3):
            try:
                while True:
                    pass
            except BaseException:
                pass
        return batch

    job = numbers(place, 1).map_batches(stubborn, schema="n BIGINT").to_memory().job()

    def cancel():
        while not (tmp_path / "started").exists():
            time.sleep(0.01)
        job.cancel()

    threading.Thread(target=cancel, daemon=True).start()
    with pytest.raises(dalang.Cancelled):
        job.run()
    place.check()
    assert place.collect(numbers(place, 1).map_batches(lambda batch: batch)) == [(0,)]


def test_a_function_that_cannot_be_pickled_stays_and_explain_says_why(place):
    lock = threading.Lock()
    table = numbers(place, 1).map_batches(lambda batch: lock and {"pid": [os.getpid()]})
    assert table.collect() == [(os.getpid(),)]
    assert "cannot pickle '_thread.lock'" in table.explain()


def test_costs_keep_few_rows_here_and_send_many_to_workers():
    def platforms(count):
        rows = context.sql(f"FROM range({count})").as_dataset().map(str)
        return {stage.platform for stage in rows.to_memory().job().plan().stages}

    with dalang.Context(settings={"threads": 4}) as context:
        assert platforms(1000) == {"duckdb", "python"}
        assert platforms(50_000_000) == {"duckdb", "worker"}


def test_mistakes_are_found_when_the_operator_is_added():
    with dalang.Context() as context:
        table = context.sql("SELECT 1 AS n")
        for arguments, options, message in [
            ((1,), {}, "needs a function"),
            ((len, table), {}, "dalang.broadcast"),
            ((len,), {"format": "numpy"}, "format must be"),
            ((len,), {"schema": "n BIGNIT"}, "BIGNIT"),
            ((lambda batch: {"other": [None]},), {}, "'other' is unknown.*give a schema"),
        ]:
            with pytest.raises(dalang.UsageError, match=message):
                table.map_batches(*arguments, **options)
        with pytest.raises(dalang.FunctionError, match="on a sample") as raised:
            table.map_batches(charge)
        assert type(raised.value.__cause__) is Declined

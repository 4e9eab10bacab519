"""Python functions that SQL calls."""

import dataclasses
import itertools
import math
import threading
import traceback
from datetime import date, timedelta
from decimal import Decimal
from typing import Annotated
from uuid import UUID

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import dalang


@pytest.fixture
def context():
    with dalang.Context() as made:
        yield made


def one(context, expressions):
    (row,) = context.sql(f"SELECT {expressions}").collect()
    return row


def test_null_arrives_as_none_and_a_decimal_as_a_decimal(context):
    @context.add_function
    def shown(price: Decimal | None) -> str:
        return repr(price)

    assert one(context, "shown(NULL), shown(12.50), shown(3)") == ("None", "Decimal('12.50')", "Decimal('3')")
    for digits in ("0." + "1" * 37, "9" * 36 + ".25"):
        assert one(context, f"shown({digits})") == (f"Decimal('{digits}')",)


def test_a_parameter_without_a_type_takes_any(context):
    context.add_function("pair", lambda a, b: repr((a, b)), returns=str)
    context.add_function("longest", lambda texts: texts.str.len(), returns=int, format="pandas")
    assert one(context, "pair(NULL, 'a'), pair([1.5], DATE '2024-01-31'), longest('abc')") == (
        "(None, 'a')",
        "([Decimal('1.5')], datetime.date(2024, 1, 31))",
        3,
    )
    rows = context.sql("SELECT pair(range::VARCHAR, NULL) FROM range(3000) ORDER BY range").collect()
    assert rows == [(repr((str(n), None)),) for n in range(3000)]
    with pytest.raises(dalang.QueryError, match=r"pair cannot take ENUM.* as argument 2\. Cast it"):
        one(context, "pair(1, 'a'::ENUM('a'))")


def test_the_ways_to_add_one(context):
    def twice(n: int) -> int:
        return 2 * n

    context.add_function(twice)
    context.add_function("double_it", twice)
    context.add_function("decorated")(twice)
    context.add_function("hypot", math.hypot, parameters=[float, "DOUBLE"], returns=pa.float64())
    context.add_function("seven", lambda: 7, returns=int)

    @context.add_function(returns="DECIMAL(5,1)")
    def tenth(n: int):
        return Decimal(n) / 10

    assert one(context, "twice(1), double_it(2), decorated(3), hypot(3, 4), seven(), tenth(5)") == (
        *(2, 4, 6, 5.0, 7, Decimal("0.5")),
    )


def test_it_works_in_expressions_and_stays_a_function(context):
    @context.add_function
    def padded(text: str, width: int) -> str:
        """Pads."""
        return text.rjust(width, "0")

    table = context.sql("SELECT '7' AS code").select(code=padded(dalang.col("code"), 3))
    assert table.collect() == [("007",)]
    assert (padded("1", 2), padded.__doc__) == ("01", "Pads.")
    in_worker = context.collection(["2"]).map(lambda text: padded(text, 2)).hint(platforms="worker")
    assert in_worker.collect() == ["02"]


@dataclasses.dataclass
class Stay:
    start: date
    nights: list[int]


def test_nested_and_rich_types(context):
    @context.add_function
    def extended(stay: Stay, by: timedelta) -> Stay:
        return Stay(stay.start - by, [*stay.nights, by.days])

    @context.add_function
    def versions(ids: list[UUID]) -> dict[str, int]:
        return {each.hex[:2]: each.version for each in ids}

    assert one(
        context,
        "extended({'start': DATE '2024-03-01', 'nights': [2]}, INTERVAL 1 DAY), "
        "versions(['ab345678-1234-4678-9234-567812345678'::UUID])",
    ) == ({"start": date(2024, 2, 29), "nights": [2, 1]}, {"ab": 4})


def test_a_volatile_function_is_called_once_for_each_row(context):
    counter = itertools.count()
    context.add_function("next_id", lambda: next(counter), returns=int)
    context.add_function("drawn", lambda step: next(counter) * step, parameters=[int], returns=int, volatile=True)
    assert context.sql("SELECT count(DISTINCT next_id()), count(DISTINCT drawn(2)) FROM range(5)").collect() == [(5, 5)]
    rows = context.sql("SELECT id - id FROM (SELECT drawn(1) AS id FROM range(4)) WHERE id % 2 = 0").collect()
    assert (rows, next(counter)) == ([(0,), (0,)], 14)


def test_a_function_that_is_defined_again_replaces_itself(context):
    @context.add_function
    def scaled(n: int) -> int:
        return n * 2

    assert one(context, "scaled(1)") == (2,)

    def scaled(n: int) -> int:  # noqa: F811
        return -n

    context.add_function(scaled)
    assert one(context, "scaled(1)") == (-1,)
    with pytest.raises(dalang.UsageError, match="other types"):
        context.add_function(scaled, returns=float)
    with pytest.raises(dalang.UsageError, match="added before"):
        context.add_function("SCALED", abs, parameters=[int], returns=int)


def test_skip_nulls(context):
    context.add_function("minus", lambda a, b: a - b, parameters=[int, int], returns=int, skip_nulls=True)
    rows = context.sql("SELECT minus(a, b) FROM (VALUES (3, 1), (NULL, 1), (1, NULL)) t(a, b) ORDER BY 1").collect()
    assert rows == [(2,), (None,), (None,)]


def by_arrow(n: Annotated[pa.Array, "BIGINT"]) -> Annotated[pa.Array, "BIGINT"]:
    return pc.add(n, 1)


def by_pandas(n: Annotated[pd.Series, "BIGINT"]) -> Annotated[pd.Series, "BIGINT"]:
    return n + 1


def by_polars(n: Annotated[pl.Series, "BIGINT"]) -> Annotated[pl.Series, "BIGINT"]:
    return n + 1


@pytest.mark.parametrize("function", [by_arrow, by_pandas, by_polars])
def test_a_batch_function_keeps_nulls_and_large_integers(context, function):
    context.add_function("next", function)
    query = "SELECT count(*) FILTER (next(n) IS DISTINCT FROM n + 1), count(next(n)) FROM numbers"
    numbers = context.sql("SELECT if(range % 5 = 0, NULL, range + 9007199254740993) AS n FROM range(10000)")
    assert context.sql(query, numbers=numbers).collect() == [(0, 8000)]


def test_an_exception_keeps_its_traceback_and_try_gives_null(context):
    @context.add_function
    def inverse(n: int) -> float:
        return 1 / n

    with pytest.raises(dalang.FunctionError, match="inverse failed: ZeroDivisionError") as raised:
        context.sql("SELECT inverse(range) FROM range(3)").collect()
    assert [frame.line for frame in traceback.extract_tb(raised.value.__cause__.__traceback__)] == ["return 1 / n"]
    assert context.sql("SELECT TRY(inverse(range)) FROM range(2) ORDER BY 1").collect() == [(1.0,), (None,)]


def test_a_wrong_result_is_refused(context):
    context.add_function("half", lambda n: n / 2, parameters=[int], returns=int)
    context.add_function("first_only", lambda n: n[:1], parameters=[int], returns=int, format="arrow")
    with pytest.raises(dalang.FunctionError, match=r"0\.5 does not fit the column 'half' \(BIGINT\): round it"):
        one(context, "half(1)")
    with pytest.raises(dalang.FunctionError, match="1 values for 3 rows"):
        context.sql("SELECT first_only(range) FROM range(3)").collect()


def test_cancelling_stops_an_endless_call(context):
    started = threading.Event()

    @context.add_function
    def forever(n: int) -> int:
        started.set()
        while True:
            pass

    job = context.sql("SELECT forever(range) FROM range(2)").to_memory().job()
    threading.Thread(target=lambda: started.wait() and job.cancel(), daemon=True).start()
    with pytest.raises(dalang.Cancelled):
        job.run()


@pytest.mark.parametrize(
    ("arguments", "options", "message"),
    [
        ((lambda: 1,), {"returns": int}, "no name of its own"),
        (("f", 1), {}, "needs a function"),
        (("f", lambda *all: 1), {"returns": int}, "any number of arguments"),
        (("f", lambda n: n), {"parameters": [int]}, "result of f has no known type"),
        (("f", lambda n: n), {"parameters": [int, int], "returns": int}, "too many"),
        (("f", lambda n: n), {"parameters": "BIGINT", "returns": int}, "must be a list"),
        (("f", lambda: 1), {"returns": "BIGNIT"}, "BIGNIT"),
        (("upper", lambda: 1), {"returns": int}, "SQL has a function"),
    ],
)
def test_mistakes(context, arguments, options, message):
    with pytest.raises(dalang.UsageError, match=message):
        context.add_function(*arguments, **options)

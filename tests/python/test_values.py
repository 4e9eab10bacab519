"""Python values to Arrow and back, and the ways to give types."""

import dataclasses
import enum
import pickle
import random
import subprocess
import sys
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal, localcontext
from typing import Annotated, Any, Literal, NamedTuple, NotRequired, TypedDict
from uuid import UUID

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from dalang_worker import Row, values
from dalang_worker.failure import Misfit, Misuse

ID = UUID("12345678-1234-5678-1234-567812345678")

SAMPLES = {
    "BOOLEAN": [True, False],
    "TINYINT": [-128, 127],
    "INTEGER": [0, -(2**31)],
    "BIGINT": [2**63 - 1, -(2**63), 0],
    "UBIGINT": [2**64 - 1, 0],
    "HUGEINT": [10**38 - 1, -(2**64), -1],
    "FLOAT": [0.5, float("inf")],
    "DOUBLE": [0.1, -0.0, 1e308],
    "DECIMAL(38,10)": [Decimal("9" * 28 + "." + "9" * 10), Decimal("-0.0000000001"), Decimal("0E-10")],
    "VARCHAR": ["", "plain", "nul\0"],
    "TEXT": ["", "é", "\U0001f600 and more"],
    "BLOB": [b"", b"\xff\0"],
    "DATE": [date.min, date.max, date(1969, 12, 31)],
    "TIME": [time.min, time.max],
    "TIMESTAMP": [datetime.min, datetime.max, datetime(1969, 12, 31, 23, 59, 59, 999_999)],
    "TIMESTAMP_S": [datetime(1900, 1, 1, 0, 0, 1)],
    "TIMESTAMP_NS": [datetime(2024, 1, 1, 0, 0, 0, 7)],
    "TIMESTAMPTZ": [datetime(2024, 1, 1, tzinfo=UTC)],
    "INTERVAL": [timedelta(seconds=-1), timedelta(400, 5, 6), pa.MonthDayNano([14, -2, 3000])],
    "UUID": [ID],
    "JSON": ['{"a": 1}'],
    "BIGINT[]": [[], [1, None], [3]],
    "VARCHAR[2]": [["a", None], ["b", "c"]],
    "UUID[][]": [[[ID], None, []], []],
    "STRUCT(a DATE, b STRUCT(c BOOLEAN))": [{"a": date(2024, 1, 1), "b": None}, {"a": None, "b": {"c": True}}],
    "MAP(VARCHAR, DOUBLE[])": [{}, {"a": [1.0], "b": None}],
    "MAP(INTEGER[], INTEGER)": [{(1, 2): 3}],
}


def column(sql, items):
    return values.to_arrow(items, values.as_field("x", sql))


def back(sql, items):
    return values.to_python(column(sql, items), values.as_field("x", sql))


@pytest.mark.parametrize("sql", SAMPLES)
def test_every_slice_of_every_type_comes_back_the_same(sql):
    field, draw = values.as_field("x", sql), random.Random(sql)
    for choices in (SAMPLES[sql], [*SAMPLES[sql], None], [None]):
        items = draw.choices(choices, k=70)
        whole = values.to_arrow(items, field)
        whole.validate(full=True)
        assert whole.type == field.type
        for first, end in [(0, 70), (0, 0), (3, 4), (9, 67), (64, 70)]:
            assert repr(values.to_python(whole[first:end], field)) == repr(items[first:end])


@pytest.mark.parametrize("sql", ["DECIMAL(38,10)", "TEXT", "DATE", "TIME", "TIMESTAMP", "TIMESTAMPTZ", "BOOLEAN"])
def test_pyarrow_reads_the_same_values(sql):
    items = [None, *SAMPLES[sql]]
    assert column(sql, items).to_pylist() == items


@pytest.mark.parametrize(
    ("sql", "value", "remedy"),
    [
        ("BIGINT", 2.5, "round it"),
        ("BIGINT", Decimal("2.5"), "round it"),
        ("BIGINT", True, "int()"),
        ("BIGINT", np.True_, "int()"),
        ("BIGINT", float("nan"), "None"),
        ("BIGINT", Decimal("sNaN"), "None"),
        ("BIGINT", "1", "convert it"),
        ("BIGINT", 2**63, "wider"),
        ("UTINYINT", -1, "0 to 255"),
        ("DOUBLE", False, "int()"),
        ("DOUBLE", 2**53 + 1, "float()"),
        ("DOUBLE", Decimal("0.1"), "float()"),
        ("DOUBLE", 10**400, "range"),
        ("FLOAT", 1e300, "DOUBLE"),
        ("FLOAT", 2**24 + 1, "float()"),
        ("DECIMAL(10,2)", Decimal("1.005"), "2 places"),
        ("DECIMAL(10,2)", 0.1 + 0.2, "2 places"),
        ("DECIMAL(10,2)", 10**8, "8 digits"),
        ("DECIMAL(10,2)", Decimal("NaN"), "None"),
        ("HUGEINT", 1.5, "round it"),
        ("BOOLEAN", 1, "bool()"),
        ("VARCHAR", 1, "str()"),
        ("VARCHAR", b"a", "decode"),
        ("VARCHAR", "\ud800", "surrogate"),
        ("BLOB", "a", "encode"),
        ("DATE", datetime(2024, 1, 1), ".date()"),
        ("TIME", time(tzinfo=UTC), "time zone"),
        ("TIMESTAMP", date(2024, 1, 1), "combine"),
        ("TIMESTAMP", datetime(2024, 1, 1, tzinfo=UTC), "TIMESTAMPTZ"),
        ("TIMESTAMP", pd.Timestamp(1), "finer"),
        ("TIMESTAMPTZ", datetime(2024, 1, 1), "no time zone"),
        ("TIMESTAMP_S", datetime(2024, 1, 1, microsecond=1), "finer"),
        ("TIMESTAMP_NS", datetime.max, "range"),
        ("INTERVAL", pd.Timedelta(1), "microseconds"),
        ("UUID", "twelve", "uuid.UUID"),
        ("JSON", "{", "json.dumps"),
        ("VARCHAR[]", "abc", "give a list"),
        ("BIGINT[]", [1, 2.5], "round it"),
        ("BIGINT[2]", [1], "2 items"),
        ("MAP(VARCHAR, BIGINT)", {None: 1}, "key"),
        ("STRUCT(a BIGINT)", {"a": 1, "b": 2}, "'b' is not among"),
        ("STRUCT(a BIGINT)", (1, 2), "1 values, not 2"),
    ],
)
def test_a_value_that_would_change_is_refused(sql, value, remedy):
    with pytest.raises(Misfit) as raised:
        column(sql, [None, value])
    assert "the column 'x" in str(raised.value)
    assert remedy in str(raised.value)


def test_a_refusal_names_the_value_and_the_type():
    with pytest.raises(Misfit, match=r"the float 2\.5 does not fit the column 'x\.item' \(BIGINT\)"):
        column("BIGINT[]", [[1], [2.0, 2.5]])


class Colour(enum.Enum):
    RED = "red"


def test_values_that_lose_nothing_are_converted():
    assert back("BIGINT", [2.0, Decimal("3.00"), np.int8(4), pd.NA, pa.scalar(5)]) == [2, 3, 4, None, 5]
    assert back("DOUBLE", [1, np.float32(0.5), Decimal("0.25")]) == [1.0, 0.5, 0.25]
    assert back("DECIMAL(4,2)", [1, 0.1, Decimal("2.500")]) == [Decimal(1), Decimal("0.1"), Decimal("2.5")]
    assert back("VARCHAR", [Colour.RED, np.str_("a")]) == ["red", "a"]
    assert back("UUID", [ID.hex.upper()]) == [ID]
    assert back("DOUBLE[]", [np.array([1.0, 2.0]), (3,), range(1)]) == [[1.0, 2.0], [3.0], [0.0]]
    assert back("TIMESTAMP_NS", [pd.Timestamp(1), np.datetime64(2, "ns"), pd.NaT]) == [*map(pd.Timestamp, [1, 2]), None]
    noon = datetime(2024, 1, 1, 12, tzinfo=timezone(timedelta(hours=2)))
    assert back("TIMESTAMPTZ", [noon])[0].hour == 10


def test_the_decimal_context_rounds_nothing():
    with localcontext(prec=3):
        assert str(back("DECIMAL(10,2)", [Decimal("12345.67")])[0]) == "12345.67"


def test_a_date_that_python_lacks_is_an_error():
    with pytest.raises(Misfit, match=r"'due' has a DATE that Python cannot hold.*VARCHAR"):
        values.rows_of(pa.table({"due": pa.array([2**31 - 1], pa.date32())}))


@dataclasses.dataclass
class Order:
    id: int
    price: Annotated[Decimal, "DECIMAL(10,2)"] | None


class Pair(NamedTuple):
    price: Decimal
    id: int


class Tagged(TypedDict):
    tags: list[str]
    note: NotRequired[str]


@dataclasses.dataclass
class Tree:
    children: "list[Tree]"


def test_rows_match_by_name_or_else_by_position():
    schema, price = values.as_schema(Order), Decimal("1.50")
    shapes = [
        Order(1, price),
        Pair(price, 1),
        {"price": price, "id": 1},
        (1, price),
        [1, price],
        Row(price=price, id=1),
    ]
    for rows in [shapes, *([shape] * 2 for shape in shapes), []]:
        assert values.tuples_of(values.to_batch(rows, schema)) == [(1, price)] * len(rows)
    assert values.tuples_of(values.to_batch([{"id": 1}], schema)) == [(1, None)]
    with pytest.raises(Misfit, match=r"the int 1 does not fit a row \(id, price\)"):
        values.to_batch([1], schema)


def test_a_row_of_one_column_may_be_bare():
    assert values.tuples_of(values.to_batch([1, (2,), {"n": 3}, None], values.as_schema("n INT"))) == [
        *[(1,), (2,), (3,), (None,)]
    ]
    lists = values.to_batch([[1], ([2],), {"n": [3]}, (4,)], values.as_schema("n INT[]"))
    assert values.tuples_of(lists) == [([1],), ([2],), ([3],), ([4],)]


def spelled(schema):
    return ", ".join(f"{field.name} {values.sql_type(field)}" for field in schema)


@pytest.mark.parametrize(
    ("given", "expected"),
    [
        ('id int, "a ""b" double precision[][3]', 'id INTEGER, a "b DOUBLE[][3]'),
        ("t timestamp with time zone, d numeric(5)", "t TIMESTAMPTZ, d DECIMAL(5,0)"),
        ({"a": int, "b": "UUID", "c": pa.large_list(pa.large_string())}, "a BIGINT, b UUID, c VARCHAR[]"),
        (pa.schema({"a": pa.dictionary(pa.int8(), pa.string()), "b": pa.uuid()}), "a VARCHAR, b UUID"),
        ([("a", pa.duration("s")), pa.field("b", pa.timestamp("ns", "Asia/Tokyo"))], "a INTERVAL, b TIMESTAMPTZ"),
        (Order, "id BIGINT, price DECIMAL(10,2)"),
        (Pair, "price DECIMAL(38,18), id BIGINT"),
        (Tagged, "tags VARCHAR[], note VARCHAR"),
        (tuple[str, int | float], "_0 VARCHAR, _1 DOUBLE"),
        (dict[Literal["a"], tuple[Colour, ...]] | None, "value MAP(VARCHAR, VARCHAR[])"),
        (list[Order], 'value STRUCT("id" BIGINT, "price" DECIMAL(10,2))[]'),
    ],
)
def test_the_ways_to_give_a_schema(given, expected):
    assert spelled(values.as_schema(given)) == expected


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ("id BIGNIT", "found 'BIGNIT'"),
        ("id", "a type for 'id'"),
        ("id INT,", "a name"),
        ("id INT NOT NULL", "expected the end"),
        ("d DECIMAL(40,2)", "from 1 to 38"),
        ("a INT, A INT", "twice"),
        ({}, "at least one"),
        ({"a": object}, "no type for 'a'"),
        (["a"], "a name and a type"),
        (Tree, "no schema"),
    ],
)
def test_a_wrong_schema_says_why(given, message):
    with pytest.raises(Misuse, match=message):
        values.as_schema(given)


def test_an_unknown_name_spoils_only_its_own_hint():
    def function(first: "Missing", second: "Order") -> "int": ...  # noqa: F821

    assert values.hints_of(function) == ([Any, Order], int)


@pytest.mark.parametrize(
    ("rows", "expected"),
    [
        ([None, 1, 2.5], "value DOUBLE"),
        ([2**70], "value HUGEINT"),
        ([("a", Decimal("1.5")), (None, Decimal("0.125"))], "_0 VARCHAR, _1 DECIMAL(38,3)"),
        ([{"a": []}, {"a": [ID], "b": {1: b""}}], "a UUID[], b MAP(BIGINT, BLOB)"),
        ([Order(1, None)], "id BIGINT, price DECIMAL(10,2)"),
        ([Pair(Decimal("1.5"), 1)], "price DECIMAL(38,1), id BIGINT"),
        ([Row(count=datetime.now(UTC))], "count TIMESTAMPTZ"),
    ],
)
def test_types_from_a_sample_hold_it(rows, expected):
    schema = values.schema_of_sample(rows)
    assert spelled(schema) == expected
    assert values.to_batch(rows, schema).num_rows == len(rows)


@pytest.mark.parametrize("rows", [[], [None], [1, "a"], [True, 1], [object()], [{"a": None}]])
def test_a_sample_that_says_too_little_is_an_error(rows):
    with pytest.raises(Misuse):
        values.schema_of_sample(rows)


@pytest.mark.parametrize(
    ("given", "sql"),
    [
        (pa.array([2.5]), "BIGINT"),
        (pa.array([True]), "BIGINT"),
        (pa.array([300]), "TINYINT"),
        (pa.array([2**53 + 1]), "DOUBLE"),
        (pa.array([1.005]), "DECIMAL(10,2)"),
        (pa.array([Decimal("1.005")]), "DECIMAL(10,2)"),
        (pa.array([Decimal("100")]), "DECIMAL(4,2)"),
        (pa.array([1]), "VARCHAR"),
        (pa.array(["1"]), "BIGINT"),
        (pa.array(["a"]), "UUID"),
        (pa.array([datetime(2024, 1, 1, 1)]), "DATE"),
        (pa.array([datetime(2024, 1, 1)]), "TIMESTAMPTZ"),
        (pa.array([1], pa.timestamp("ns")), "TIMESTAMP"),
        (pa.array([1], pa.time64("ns")), "TIME"),
        (pa.array([[2.5]]), "BIGINT[]"),
        (pa.array([{"a": 1, "b": 2}]), "STRUCT(a BIGINT)"),
    ],
    ids=str,
)
def test_arrow_columns_follow_the_same_rules(given, sql):
    with pytest.raises(Misfit, match="the column 'x"):
        values.conform(pa.record_batch({"x": given}), values.as_schema(f"x {sql}"))


def test_arrow_columns_are_cast_where_nothing_changes():
    given = {
        "b": pa.array(["a"]).dictionary_encode(),
        "a": pa.array([2.0]),
        "c": pa.array([timedelta(1)]),
        "d": pa.array([ID.bytes], pa.uuid()),
        "e": pa.array([5]),
    }
    batch = values.conform(
        pa.record_batch(given), values.as_schema("a INT, b TEXT, c INTERVAL, d UUID, e DECIMAL(4,2)")
    )
    assert values.tuples_of(batch) == [(2, "a", timedelta(1), ID, Decimal(5))]


def test_a_row_is_a_tuple_with_names():
    (row,) = values.rows_of(pa.table({"count": [1], "unit price": [2.5], "as_dict": [None]}))
    assert (row.count, row["unit price"], row[0], row[1:]) == (1, 2.5, 1, (2.5, None))
    assert row.as_dict() == {"count": 1, "unit price": 2.5, "as_dict": None}
    assert repr(pickle.loads(pickle.dumps(row))) == "Row(count=1, unit price=2.5, as_dict=None)"
    with pytest.raises(AttributeError, match="no column 'cost'; it has count, unit price"):
        _ = row.cost


def test_converting_does_not_import_pandas():
    script = """
import sys
from dalang_worker import chain, pickles, server, values
schema = values.as_schema("a INT, b VARCHAR[], c MAP(INT, DATE), d STRUCT(e DECIMAL(4,2)), f INT[1], g TIMESTAMP")
values.rows_of(values.to_batch([(1, ["a"], {1: None}, {"e": 1}, [1], None)], schema))
pickles.unpack(pickles.pack([1]))
assert "pandas" not in sys.modules and "dalang" not in sys.modules
"""
    subprocess.run([sys.executable, "-c", script], check=True)

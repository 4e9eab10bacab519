"""The bytes of keys, and the tables that combine by key, agree with Python's == and <."""

import dataclasses
import enum
import itertools
import math
import operator
import os
import pickle
import random
import subprocess
import sys
import weakref
from collections import OrderedDict, defaultdict, namedtuple
from datetime import UTC, date, datetime, time, timedelta, timezone
from decimal import Decimal
from fractions import Fraction
from uuid import UUID
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import pytest

from dalang_worker.dataset import value_table
from dalang_worker.dataset.keys import encode, encode_all
from dalang_worker.failure import Misfit
from dalang_worker.row import Row


class Colour(enum.Enum):
    RED = 2
    GREEN = 1


class Level(enum.IntEnum):
    LOW = 1


@dataclasses.dataclass(order=True)
class Place:
    name: str
    floor: int
    note: str = dataclasses.field(default="", compare=False)


@dataclasses.dataclass
class Person:
    name: str
    floor: int


def number(rng):
    base = rng.choice([0, 1, 2**53, 2**64, 10**22, 10**400, Fraction(1, 10), Fraction(1, 3), Fraction(1, 10**330)])
    exact = rng.choice([1, -1]) * (base + rng.choice([0, 0, 1, Fraction(1, 2), Fraction(rng.randint(-3, 3), 10**25)]))
    exact = Fraction(exact)
    match rng.randrange(5):
        case 0:
            return int(exact)
        case 1:
            return float(exact) if abs(exact) < 10**300 else math.inf if exact > 0 else -math.inf
        case 2:
            return Decimal(f"{int(exact * 10**25)}e-25")
        case 3:
            return rng.choice([True, False, -0.0, Decimal("-0.00"), Decimal("Infinity"), Decimal("1e-400")])
    return exact


def text(rng):
    return "".join(rng.choices("\0\1a\xff\ud800\uffff\U0001f600", k=rng.randrange(4)))


def zone(rng):
    return timezone(timedelta(hours=rng.randint(-1, 1)))


FAMILIES = [
    number,
    text,
    lambda rng: rng.choice([bytes, bytearray])(rng.choices(b"\0\1\xff", k=rng.randrange(4))),
    lambda rng: date.fromordinal(rng.choice([1, 255, 256, 700_000, date.max.toordinal()])),
    lambda rng: datetime(rng.choice([1, 1970, 9999]), 1, 1, rng.randrange(2), 0, 0, rng.randrange(2)),
    lambda rng: datetime(rng.choice([1, 2024]), 1, 1, rng.randrange(3), tzinfo=zone(rng)),
    lambda rng: time(rng.randrange(2), 0, 0, rng.randrange(2)),
    lambda rng: time(rng.randrange(3), tzinfo=zone(rng)),
    lambda rng: rng.choice([timedelta.min, timedelta.max, timedelta(rng.randint(-1, 1), 0, rng.randint(-1, 1))]),
    lambda rng: UUID(int=rng.choice([0, 1, 2**127, 2**128 - 1])),
    lambda rng: tuple(number(rng) for _ in range(rng.randrange(3))),
    lambda rng: [(text(rng), rng.randrange(2)) for _ in range(rng.randrange(3))],
    lambda rng: Place(text(rng), rng.randrange(2), text(rng)),
]


@pytest.mark.parametrize("family", FAMILIES)
def test_the_bytes_sort_as_the_keys_do(family):
    rng = random.Random(1)
    keys = [family(rng) for _ in range(250 if family is number else 80)]
    for (a, of_a), (b, of_b) in itertools.combinations(zip(keys, encode_all(keys), strict=True), 2):
        assert (of_a < of_b, of_a == of_b) == (a < b, a == b), (a, b)


def test_keys_of_any_kinds_have_equal_bytes_only_if_they_are_equal():
    rng = random.Random(2)
    berlin = ZoneInfo("Europe/Berlin")
    keys = [family(rng) for family in FAMILIES for _ in range(12)]
    keys += [None, (), [], {}, set(), frozenset(), "", b"", (None,), ((),), ((), ()), (((),),), ("a", "b"), ("ab",)]
    keys += [1, 1.0, 1 + 0j, 1 + 1j, Level.LOW, Colour.GREEN, Colour.RED, Person("a", 1), Place("a", 1), ("a", 1)]
    keys += [Row(a="a", b=1), namedtuple("Named", "x y")("a", 1.0), {1, "a"}, frozenset(["a", True])]
    keys += [{"a": 1, "b": 2}, {"b": 2.0, "a": 1}, defaultdict(int, a=1, b=2), {"a": 2, "b": 1}]
    keys += [date(2024, 1, 1), datetime(2024, 1, 1), datetime(2024, 1, 1, tzinfo=UTC)]
    keys += [datetime(2024, 1, 1, 1, tzinfo=berlin), datetime(2024, 10, 27, 0, 30, tzinfo=UTC)]
    keys += [datetime(2024, 10, 27, 2, 30, tzinfo=berlin, fold=fold) for fold in (0, 1)]
    for (a, of_a), (b, of_b) in itertools.combinations(zip(keys, encode_all(keys), strict=True), 2):
        assert (of_a == of_b) == (a == b), (a, b)
        assert of_a == of_b or not (of_a.startswith(of_b) or of_b.startswith(of_a)), (a, b)


def test_nan_equals_itself_and_none_is_last():
    assert len({*encode_all([math.nan, -math.nan, Decimal("NaN"), Decimal("sNaN"), np.float32("nan")])}) == 1
    ascending = encode_all([-math.inf, 0, 10**400, math.inf, math.nan, "a", (1, 2), (1, None), None])
    assert ascending == sorted(set(ascending))
    assert encode(Colour.GREEN) < encode(Colour.RED)


def test_the_scalars_of_numpy_and_pandas_are_their_values():
    theirs = [np.int8(-3), np.uint64(2**63), np.float64(0.1), np.bool_(True), np.str_("a"), pd.Timestamp(2024, 1, 2)]
    assert encode_all(theirs) == encode_all([-3, 2**63, 0.1, 1, "a", datetime(2024, 1, 2)])
    assert encode(pd.Timestamp(0)) < encode(pd.Timestamp(1)) < encode(datetime(1970, 1, 1, 0, 0, 0, 1))


def test_another_process_gives_the_same_bytes():
    key = ("a", frozenset("abcdefgh"), {"x": Decimal("0.1"), "y": None})
    code = f"import pickle; from {encode.__module__} import *; print(encode(pickle.loads({pickle.dumps(key)!r})).hex())"
    there = subprocess.check_output([sys.executable, "-c", code], env={**os.environ, "PYTHONHASHSEED": "7"}, text=True)
    assert there.strip() == encode(key).hex()


class Folded(str):
    def __eq__(self, other):
        return self.lower() == other.lower()


@dataclasses.dataclass
class Near:
    x: float

    def __eq__(self, other):
        return abs(self.x - other.x) < 1


@dataclasses.dataclass(eq=False)
class Unique:
    x: int


@pytest.mark.parametrize(
    "key",
    [object(), Folded("a"), Near(1), Unique(1), OrderedDict(a=1), np.zeros(2), np.timedelta64(1, "ns"), (1, [len])],
)
def test_a_key_with_an_equality_of_its_own_is_refused(key):
    with pytest.raises(Misfit, match="cannot be a key"):
        encode(key)


def test_a_key_without_bounds_is_refused():
    endless = []
    endless.append(endless)
    with pytest.raises(Misfit, match="holds itself"):
        encode_all([endless])
    with pytest.raises(Misfit, match="exponent"):
        encode(Decimal("1e999999999"))


@pytest.fixture(params=["plain", "compiled"])
def new_table(request):
    assert value_table.fastest() is not value_table.ValueTable
    return value_table.fastest() if request.param == "compiled" else value_table.ValueTable


def test_a_value_table_reduces_as_a_dict_does(new_table):
    rng, table, expected = random.Random(3), new_table(), {}
    assert (table.get(1), len(table), list(table.keys())) == (None, 0, [])
    makers = [int, float, str, lambda n: n << 40, lambda n: (n % 7, -1 - n % 2), lambda n: n * (2**61 - 1) % 2**66]
    for _ in range(60):
        block = [(rng.choice(makers)(rng.randrange(2000)), rng.choice("abc")) for _ in range(rng.randrange(300))]
        assert table.fold(block, operator.add) == []
        for key, value in block:
            expected[key] = expected.get(key, "") + value
    assert dict(zip(table.keys(), table.values(), strict=True)) == expected
    assert len(table) == len(expected)
    assert [table.get(key) for key in expected] == list(expected.values())
    others = [([1], 2), "ab", (1, 2, 3), [1, 2], None]
    assert table.fold([Row(key="new", value=1), *others], operator.add) == others
    assert table.get("new") == 1


def test_a_value_table_passes_errors_on_and_lets_go_of_its_objects(new_table):
    class Thing:
        def __hash__(self):
            return 1

        def __eq__(self, other):
            raise OverflowError

    things, table = [Thing() for _ in range(4)], new_table()
    watched = list(map(weakref.ref, things))
    table.fold([(things[0], things[1]), (things[0], things[2])], lambda _, newer: newer)
    with pytest.raises(KeyError):
        table.fold([(things[0], things[3])], lambda *_: {}[0])
    with pytest.raises(OverflowError):
        table.fold([(things[3], 0)], max)
    del things
    assert [each() is not None for each in watched] == [True, False, True, False]
    del table
    assert [each() for each in watched] == [None] * 4

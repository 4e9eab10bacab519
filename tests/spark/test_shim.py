"""The parts of the shim that need no Spark."""

import random
import sys
from itertools import groupby, pairwise
from pathlib import Path

import pyarrow as pa
import pytest

sys.path.append(str(Path(__file__).parents[2] / "platforms/spark/shim"))

from dalang_shim.calls import Pace, calls
from dalang_shim.layouts import converted, meaning

SPAN = pa.struct({"f0": pa.int32(), "f1": pa.int32(), "f2": pa.int64()})
INFINITY = 2**63 - 1


@pytest.mark.parametrize("seed", range(20))
def test_calls_keep_all_rows_and_never_cut_a_run(seed):
    draw = random.Random(seed)
    keys = [b"%d" % key for key in range(draw.randrange(1, 60)) for _ in range(draw.choice([1, 2, 30, 700]))]
    rows = pa.record_batch({"key": keys, "number": range(len(keys))})
    cuts = sorted({0, len(keys), *(draw.randrange(len(keys)) for _ in range(draw.randrange(40)))})
    pace = Pace()
    pace.rows = draw.choice([1, 16, 1000])
    made = list(calls((rows[start:end] for start, end in pairwise(cuts)), pace, whole_runs=True))
    assert pa.concat_batches(made).equals(rows)
    runs = [key for call in made for key, _ in groupby(call["key"].to_pylist())]
    assert len(runs) == len(set(keys))


def test_calls_grow_while_they_are_quick():
    pace = Pace()
    pace.observe(pace.rows, 0.001)
    assert pace.rows == 256
    pace.observe(pace.rows, 4)
    assert pace.rows == 64


@pytest.mark.parametrize(
    ("ours", "values", "sparks", "held"),
    [
        (pa.uint64(), [2**64 - 1], pa.decimal128(20, 0), [2**64 - 1]),
        (pa.time64("us"), [5], pa.int64(), [5]),
        (pa.timestamp("ns"), [-1], pa.int64(), [-1]),
        (pa.timestamp("s"), [-1, INFINITY, -INFINITY], pa.timestamp("us"), [-(10**6), INFINITY, -INFINITY]),
        (pa.month_day_nano_interval(), [(1, -2, 3000)], SPAN, [(1, -2, 3)]),
        (pa.list_(pa.uint8(), 2), [[255, None]], pa.list_(pa.int16()), [[255, None]]),
        (
            pa.map_(pa.string(), pa.struct({"a": pa.month_day_nano_interval()})),
            [[("k", {"a": (0, 1, 0)}), ("l", None)], []],
            pa.list_(pa.struct({"f0": pa.string(), "f1": pa.struct({"f0": SPAN})})),
            [[("k", ((0, 1, 0),)), ("l", None)], []],
        ),
    ],
)
def test_values_go_to_sparks_layout_and_back(ours, values, sparks, held):
    # A slice has an offset, as the rows of a worker may have.
    here, there = (pa.array([None, *rows, None, *rows], kind)[1:] for rows, kind in ((values, ours), (held, sparks)))
    for source, target in ((here, there), (there, here), (here[:0], there[:0]), (there[:0], here[:0])):
        result = converted(source, target.type)
        result.validate(full=True)
        assert result.equals(target)


def test_a_value_that_does_not_fit_is_an_error():
    with pytest.raises(pa.ArrowInvalid):
        converted(pa.array([2**62], pa.timestamp("s")), pa.timestamp("us"))


@pytest.mark.parametrize("layout", [pa.large_string(), pa.string_view(), pa.dictionary(pa.int8(), pa.string())])
def test_other_layouts_of_a_type_are_taken(layout):
    lists = pa.array([["a", None], None], pa.large_list(layout))
    assert meaning(lists.type) == meaning(pa.list_(pa.string())) != meaning(pa.list_(pa.binary()))
    assert converted(lists, pa.list_(pa.string())).equals(pa.array([["a", None], None]))

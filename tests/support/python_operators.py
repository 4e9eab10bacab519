"""Every operator of a Python dataset on awkward data, to compare placements.

The functions are lambdas, which are pickled by value, so that a cluster needs nothing of the tests.
"""

import math
import operator
import random
from datetime import date
from decimal import Decimal
from functools import cached_property

from dalang import broadcast, broadcast_one

_ODD_KEYS = [None, math.nan, -0.0, 0, 2**70, Decimal("1.5"), 1.5, "é\0", b"", (1, (None, "a")), date(1, 1, 1)]


class Inputs:
    def __init__(self, context, size, folder):
        self.context, self.size, self.folder = context, size, folder
        self.left = context.collection(self._pairs(size, 1, skewed=True))
        self.right = context.collection(self._pairs(size // 2, 2, skewed=False))
        self.numbers = self.left.values()
        self.rare = self.numbers.filter(lambda n, every: n % every == 0, size // 20 + 1)
        self.start = context.collection([3, 1, 2])
        self.lines = context.read_text(folder / "text")

    @staticmethod
    def _pairs(size, seed, skewed):
        rng = random.Random(seed)
        keys = [7 if skewed and n % 2 else rng.randrange(size) for n in range(size)]
        return list(zip(_ODD_KEYS * 2 + keys, range(size), strict=False))

    @cached_property
    def table(self):
        path = self.folder / "table.parquet"
        self.context.sql(f"SELECT range % 7 AS n FROM range({self.size})").write(path)
        return self.context.read_parquet(path).as_dataset(int)


def _folded(state, rows):
    return state.map(lambda n, each: n + sum(at * value for at, value in enumerate(each)), broadcast(rows))


def _next(state):
    return state.map(lambda n: n + 1)


ORDERED = {
    "map": lambda d: d.numbers.map(operator.add, broadcast_one(d.numbers.count())),
    "flat_map": lambda d: d.lines.flat_map(str.split),
    "map_partitions": lambda d: d.numbers.map_partitions(list),
    "key_by": lambda d: d.rare.key_by(str).map_values(float),
    "keys": lambda d: d.left.keys(),
    "broadcast": lambda d: _folded(d.start, d.numbers),
    "zip_with_id": lambda d: d.numbers.zip_with_id(),
    "zip_lines": lambda d: d.lines.zip_with_id(),
    "limit": lambda d: d.numbers.limit(d.size // 3),
    "limit_lines": lambda d: d.lines.limit(5),
    "sample": lambda d: d.numbers.sample(20, seed=1),
    "sample_fraction": lambda d: d.numbers.sample(fraction=0.3, seed=1),
    "sort": lambda d: d.left.sort(),
    "sort_by": lambda d: d.left.sort_by(operator.itemgetter(0), descending=True),
    "sort_table": lambda d: d.table.sort(),
    "top_k": lambda d: d.left.top_k(30),
    "union_all": lambda d: d.rare.union_all(d.lines).union_all(d.start),
    "cache": lambda d: _next(d.rare.cache()),
    "repeat": lambda d: d.start.repeat(2, lambda state: _folded(state, d.numbers.sample(3, seed=2))),
    "do_while": lambda d: d.start.do_while(_next, lambda state: state[0] < 5),
    "loop": lambda d: d.start.loop(d.start, lambda a, b: (_folded(a, b), _next(b)), lambda b: b[0] < 5),
}
UNORDERED = {
    "count": lambda d: d.numbers.count(),
    "count_lines": lambda d: d.lines.count(),
    "reduce": lambda d: d.numbers.reduce(operator.add),
    "reduce_by_key": lambda d: d.left.reduce_by_key(operator.add),
    "word_count": lambda d: d.lines.flat_map(str.split).map(lambda word: (word, 1)).reduce_by_key(operator.add),
    "group": lambda d: d.numbers.group(),
    "group_by_key": lambda d: d.left.group_by_key(),
    "group_by": lambda d: d.table.group_by(lambda n: n % 2),
    "co_group": lambda d: d.left.co_group(d.right),
    "join": lambda d: d.left.join(d.right),
    "left_join": lambda d: d.left.left_join(d.right),
    "right_join": lambda d: d.left.right_join(d.right),
    "full_join": lambda d: d.left.full_join(d.right),
    "semi_join": lambda d: d.left.semi_join(d.right),
    "anti_join": lambda d: d.left.anti_join(d.right),
    "cartesian": lambda d: d.rare.cartesian(d.start),
    "distinct": lambda d: d.left.keys().distinct(),
    "intersect": lambda d: d.left.keys().intersect(d.right.keys()),
    "difference": lambda d: d.left.keys().difference(d.right.keys()),
}
CASES = ORDERED | UNORDERED


def _comparable(value):
    """Of equal keys, an operator without an order may give any."""
    if isinstance(value, tuple):
        return tuple(map(_comparable, value))
    if isinstance(value, list):
        return sorted(value)
    return float(value) + 0.0 if isinstance(value, int | float | Decimal) else value


def answer(case, inputs):
    """As text, in which NaN equals itself."""
    elements = CASES[case](inputs).collect()
    return list(map(repr, elements)) if case in ORDERED else sorted(repr(_comparable(each)) for each in elements)


def computed_on(context):
    """The platforms of the last job that did more than hold a source or drive a loop."""
    passive = {"from_arrow", "cache", "loop", "loop_variable", "variable", "reuse", "input", "results"}
    return {stage.platform for stage in context.last_report.stages if set(stage.operators) - passive}

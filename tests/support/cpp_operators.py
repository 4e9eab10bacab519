"""Runs the cases of tests/workers/operators.cpp, and compares their elements between placements."""

import json
import math
import os
import random
import shutil
import subprocess
from pathlib import Path
from tempfile import mkdtemp

import pyarrow as pa
import pytest

ORDERED = [
    *["map", "map_values", "map_partitions", "filter", "keys", "broadcast", "zip_with_id", "zip_wide", "limit"],
    *["limit_none", "bernoulli", "bernoulli_all", "reservoir", "fixed", "sort", "sort_down", "sort_by", "sorted_ids"],
    *["top_k", "top_k_by", "union_all", "cache", "repeat", "repeat_reduce", "do_while", "loop", "lines"],
]
GROUPS = ["group", "group_by_key", "co_group"]
UNORDERED = [
    *["count", "reduce", "reduce_by_key", "reduce_broadcast", *GROUPS, "join", "left_join", "right_join", "full_join"],
    *["full_join_none", "semi_join", "anti_join", "cartesian", "cartesian_wide", "distinct", "intersect", "difference"],
    *["count_words", "distinct_words", "word_count"],
]
CASES = ORDERED + UNORDERED
SOURCES = {"collection", "read_text", "cache"}
_PATIENCE_SECONDS = 900


def program():
    return shutil.which("test_operators") or pytest.fail("test_operators is not on PATH: run the tests with ./dev test")


def write_text(folder, size):
    """Three files, of which a later one is larger."""
    rng = random.Random(1)
    (folder / "text").mkdir()
    for name, lines in [("a", size // 40), ("b", size // 10), ("c", 0)]:
        words = (rng.choices(["the", "", "naïve", f"w{rng.randrange(size)}"], k=rng.randrange(6)) for _ in range(lines))
        (folder / "text" / name).write_text("".join(" ".join(line) + "\n" for line in words), encoding="utf-8")


def _comparable(value, sorts_lists):
    """Of equal keys, an operator without an order may give any."""
    if isinstance(value, dict):
        return tuple(_comparable(member, sorts_lists) for member in value.values())
    if isinstance(value, list):
        items = [_comparable(item, sorts_lists) for item in value]
        return sorted(items) if sorts_lists else items
    return value + 0.0 if isinstance(value, float) and not math.isnan(value) else value


class Outcome:
    """One run of some cases. `folder` is one for which `write_text` was called."""

    def __init__(self, folder, size, cases, settings=None, **variables):
        self.folder = Path(mkdtemp(dir=folder))
        words = [word for setting in (settings or {}).items() for word in setting]
        command = [program(), self.folder, str(size), ",".join(cases), *words]
        done = subprocess.run(
            command, capture_output=True, text=True, timeout=_PATIENCE_SECONDS, env=os.environ | variables
        )
        assert done.returncode == 0, done.stderr

    def stats(self, case):
        return json.loads((self.folder / f"{case}.json").read_text())

    def explained(self, case):
        return (self.folder / f"{case}.txt").read_text()

    def rows(self, case):
        assert self.stats(case)["error"] is None
        return pa.ipc.open_file(self.folder / f"{case}.arrow").read_all().to_pylist()

    def answer(self, case):
        """As text, in which NaN equals itself."""
        if case in ORDERED:
            return [repr(row) for row in self.rows(case)]
        return sorted(repr(_comparable(row, case in GROUPS)) for row in self.rows(case))

    def computed_on(self, case):
        """The platforms that did more than hold a source or drive a loop."""
        passive = SOURCES | {"loop", "loop_variable", "variable", "reuse", "input", "results"}
        return {stage["platform"] for stage in self.stats(case)["stages"] if set(stage["operators"]) - passive}

"""The Python worker of these tests. The workers of the other languages have the same functions."""

import os
import signal
import subprocess
from collections import Counter
from collections.abc import Iterator

import pyarrow as pa

from dalang_worker import function
from dalang_worker.step import Run, Step


@function
def echo(batch: pa.RecordBatch):
    return batch


@function(schema=lambda fields: fields)
def common(row):
    return row


function(name="further", schema=lambda fields: fields)(common)


@function
def square(row) -> int:
    return row[0] ** 2


@function(schema=lambda fields: fields)
def even(row):
    return row if row["n"] % 2 == 0 else None


@function
def repeat(row) -> Iterator[int]:
    return iter([row[0]] * row[0])


@function
def shift(row, up, down) -> int:
    return row[0] + sum(step[0] for step in up) - sum(step[0] for step in down)


@function(schema="text VARCHAR, numbers BIGINT[], ratio DOUBLE, flag BOOLEAN")
def given(row, text, numbers, ratio, flag=None):
    return text, numbers, ratio, flag


@function
def bad_text(row) -> str:
    return "\udcff"


@function
def misbehave(row, how) -> int:
    if row[0] != 3:
        return row[0]
    if how == "fail":
        raise ValueError("three is not allowed")
    if how == "rant":
        raise ValueError("x" * (1 << 20))
    if how == "panic":
        return [][3]
    if how == "print":
        print("chatter")
    if how == "crash":
        os.kill(os.getpid(), signal.SIGKILL)
    if how == "hang":
        print("hanging", os.getpid())
        while True:
            pass
    if how == "spawn":
        check = 'test -z "$DALANG_WORKER" -a ! -p /dev/fd/3 -a ! -p /dev/fd/4'
        subprocess.run(["sh", "-c", check], close_fds=False, check=True)
    return 3


class Totals(Step):
    """A named function cannot hold rows in Python, so this one is sent as a payload."""

    takes = gives = "batch"

    def start(self, output, broadcasts):
        return _Adding(output)


class _Adding(Run):
    def __init__(self, output):
        self._output = output
        self._totals = Counter()

    def call(self, block):
        for key, amount in zip(*block.to_pydict().values(), strict=True):
            self._totals[key] += amount
        return ()

    def flush(self):
        totals, self._totals = self._totals, Counter()
        return [pa.record_batch([list(totals), list(totals.values())], schema=self._output)] if totals else []

"""Cuts and joins Spark's batches into calls of a good size."""

from __future__ import annotations

from bisect import bisect_left
from collections.abc import Iterable, Iterator

import pyarrow as pa

_FIRST_ROWS = 16
_MOST_ROWS = 1 << 18
_GROWTH = 16
_LONGEST_CALL_S = 1.0
_LEAST_BYTES = 1 << 18
"""A batch with so many is not worth copying to make a larger one."""
_MOST_BYTES = 1 << 21


class Pace:
    """How many rows a call may have. Nothing tells how slow a function is until it has been called."""

    def __init__(self) -> None:
        self.rows = _FIRST_ROWS

    def observe(self, rows: int, seconds: float) -> None:
        fitting = int(rows * _LONGEST_CALL_S / max(seconds, 1e-6))
        if seconds > _LONGEST_CALL_S:
            self.rows = max(min(self.rows, fitting), _FIRST_ROWS)
        else:
            self.rows = max(self.rows, min(rows * _GROWTH, fitting, _MOST_ROWS))


def calls(batches: Iterable[pa.RecordBatch], pace: Pace, whole_runs: bool) -> Iterator[pa.RecordBatch]:
    """With `whole_runs`, adjacent rows that agree in their first column come in one call."""
    for batch in _gathered(_of_whole_runs(batches) if whole_runs else batches, pace):
        most = max(batch.num_rows * _MOST_BYTES // max(batch.nbytes, 1), 1)
        start = 0
        while start < batch.num_rows:
            end = min(start + min(pace.rows, most), batch.num_rows)
            if whole_runs:
                end = _end_of_run(batch.column(0), end - 1)
            yield batch.slice(start, end - start)
            start = end


def _joined(batches: list[pa.RecordBatch]) -> pa.RecordBatch:
    if len(batches) == 1:
        return batches[0]
    columns = [pa.concat_arrays(pieces) for pieces in zip(*(batch.columns for batch in batches), strict=True)]
    return pa.RecordBatch.from_arrays(columns, schema=batches[0].schema)


def _gathered(batches: Iterable[pa.RecordBatch], pace: Pace) -> Iterator[pa.RecordBatch]:
    waiting: list[pa.RecordBatch] = []
    rows = size = 0
    for batch in batches:
        waiting.append(batch)
        rows, size = rows + batch.num_rows, size + batch.nbytes
        if rows >= pace.rows or size >= _LEAST_BYTES:
            yield _joined(waiting)
            waiting, rows, size = [], 0, 0
    if waiting:
        yield _joined(waiting)


def _end_of_run(keys: pa.Array, row: int) -> int:
    key = keys[row]
    return bisect_left(range(len(keys)), True, lo=row, key=lambda at: not keys[at].equals(key))


def _of_whole_runs(batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
    """The last run of each batch waits, since the next one may go on with it."""
    waiting: list[pa.RecordBatch] = []
    for batch in batches:
        keys = batch.column(0)
        last = keys[-1]
        start = bisect_left(range(len(keys)), True, key=lambda at: keys[at].equals(last))
        if start > 0:
            waiting.append(batch.slice(0, start))
        if waiting and not waiting[-1].column(0)[-1].equals(last):
            yield _joined(waiting)
            waiting = []
        waiting.append(batch.slice(start))
    if waiting:
        yield _joined(waiting)

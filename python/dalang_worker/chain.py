"""Passes rows through steps, each taking what the one before it gives.

Objects move in short lists. A list is counted by its length and timed as a whole, so figures cost nothing for each
object, and only one step's code runs at a time, so an error has one step to blame.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from itertools import islice
from time import perf_counter_ns
from typing import Any

import pyarrow as pa

from dalang_worker import pickles
from dalang_worker.failure import Misfit, StepFailed
from dalang_worker.step import Form, Run, Step

_MOST_OBJECTS = 2048
_BLOCK_NS = 10_000_000
"""What making one list should take. Time stands for size, which Python cannot tell cheaply."""

_SMALL_BYTES = 1 << 17
_GATHERED_BYTES = 1 << 20
_GATHERING_NS = 50_000_000
_MOST_BYTES = 1 << 24
_MOST_ROWS = 1 << 20


class Chain:
    """`call` and `flush` raise StepFailed. Each batch that they give must be used or copied before the next."""

    def __init__(self, steps: Sequence[Step], outputs: Sequence[pa.Schema]) -> None:
        self._functions = [_Stage(at, *link) for at, link in enumerate(zip(steps, outputs, strict=True))]
        self._stages: list[_Stage] = []
        form: Form = "batch"
        for stage in self._functions:
            if stage.step.takes != form:
                blamed = stage.position if form == "batch" else stage.position - 1
                self._stages.append(_Stage(blamed, _Crossing(form), pickles.OBJECT_SCHEMA))
            self._stages.append(stage)
            form = stage.step.gives
        if form != "batch":
            self._stages.append(_Stage(len(steps) - 1, _Crossing(form), pickles.OBJECT_SCHEMA))
        self._types = outputs[-1].types

    def broadcast(self, function: int, position: int, rows: pa.Table) -> None:
        self._functions[function].set_broadcast(position, rows)

    def call(self, batches: Iterable[pa.RecordBatch]) -> Iterator[pa.RecordBatch]:
        return self._run((0, self._stages[0].call(batch)) for batch in batches if batch.num_rows)

    def flush(self) -> Iterator[pa.RecordBatch]:
        return self._run((at, stage.flush()) for at, stage in enumerate(self._stages))

    def take_figures(self) -> list[tuple[int, int, int]]:
        """Each function's rows in, rows out and nanoseconds since this was last asked."""
        figures = [(stage.rows_in, stage.rows_out, stage.ns) for stage in self._functions]
        for stage in self._functions:
            stage.rows_in = stage.rows_out = stage.ns = 0
        return figures

    def _run(self, sources: Iterable[tuple[int, Iterator[Any]]]) -> Iterator[pa.RecordBatch]:
        outlet = _Outlet()
        for source in sources:
            # A stack and not recursion, so that a chain may be of any length.
            stack = [source]
            while stack:
                at, blocks = stack[-1]
                block = self._stages[at].advance(blocks)
                if block is None:
                    stack.pop()
                elif len(block) and at + 1 < len(self._stages):
                    stack.append((at + 1, self._stages[at + 1].call(block)))
                elif len(block):
                    yield from outlet.add(self._checked(block))
                if outlet.is_due():
                    yield from outlet.empty()
        yield from outlet.empty()

    def _checked(self, batch: pa.RecordBatch) -> pa.RecordBatch:
        """The host takes the buffers for those of the types that it expects."""
        if batch.schema.types != self._types:
            wrong = Misfit(f"it gave the types {batch.schema.types}, and its operator has {self._types}")
            raise StepFailed(len(self._functions) - 1, wrong)
        return batch


class _Stage:
    def __init__(self, position: int, step: Step, output: pa.Schema) -> None:
        self.position, self.step = position, step
        self.rows_in = self.rows_out = self.ns = 0
        self._output = output
        self._broadcasts: dict[int, pa.Table] = {}
        self._run: Run | None = None
        self._taking, self._giving = Pace(), Pace()

    def set_broadcast(self, position: int, rows: pa.Table) -> None:
        self._broadcasts[position] = rows
        self._run = None

    def advance(self, blocks: Iterator[Any]) -> Any:
        """The next block of `call` or `flush`, or None."""
        start = perf_counter_ns()
        try:
            block = next(blocks, None)
        except BaseException as error:
            raise StepFailed(self.position, error) from None
        self.ns += perf_counter_ns() - start
        if block is not None:
            self.rows_out += len(block)
        return block

    def call(self, block: Any) -> Iterator[Any]:
        run = self._started()
        self.rows_in += len(block)
        if self.step.takes == "batch" and not isinstance(self.step, _Crossing):
            yield from self._cut(run.call(block))
            return
        first = 0
        while first < len(block):
            piece = block if len(block) <= self._taking.size and not first else block[first : first + self._taking.size]
            first += len(piece)
            before, start = self.ns, perf_counter_ns()
            blocks = run.call(piece)
            spent = perf_counter_ns() - start
            yield from self._cut(blocks)
            self._taking.note(len(piece), max(spent, self.ns - before))

    def flush(self) -> Iterator[Any]:
        yield from self._cut(self._started().flush())

    def _started(self) -> Run:
        if self._run is None:
            self._run = self.step.start(self._output, [rows for _, rows in sorted(self._broadcasts.items())])
        return self._run

    def _cut(self, blocks: Iterable[Any]) -> Iterator[Any]:
        for block in blocks:
            if self.step.gives == "batch" or type(block) is list:
                yield block
                continue
            objects = iter(block)
            while True:
                size, start = self._giving.size, perf_counter_ns()
                piece = list(islice(objects, size))
                self._giving.note(len(piece), perf_counter_ns() - start)
                yield piece
                if len(piece) < size:
                    break


class Pace:
    """How many objects to handle at once: many if they are quick to make, and few if they may be large."""

    def __init__(self) -> None:
        self.size = 8

    def note(self, count: int, ns: int) -> None:
        if ns > _BLOCK_NS:
            self.size = max(1, count * _BLOCK_NS // ns)
        elif count == self.size < _MOST_OBJECTS:
            self.size = min(count * _BLOCK_NS // (ns + 1), count * 8, _MOST_OBJECTS)


class _Crossing(Step, Run):
    """Turns one form into the other."""

    def __init__(self, takes: Form) -> None:
        self.takes = takes
        self.gives = "objects" if takes == "batch" else "batch"

    def start(self, output: pa.Schema, broadcasts: Sequence[pa.Table]) -> Run:
        return self

    def call(self, block: Any) -> Iterable[Any]:
        return [pickles.unpack(block) if self.takes == "batch" else pickles.pack(block)]


class _Outlet:
    """Gathers small batches, since each one costs a message, and cuts large ones."""

    def __init__(self) -> None:
        self._held: list[pa.RecordBatch] = []
        self._bytes = 0
        self._since = 0

    def add(self, batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        size = batch.get_total_buffer_size()
        if size >= _SMALL_BYTES:
            yield from self.empty()
            yield from cut(batch) if size > _MOST_BYTES or len(batch) > _MOST_ROWS else [batch]
            return
        if not self._held:
            self._since = perf_counter_ns()
        # A copy, since a function may use its buffers again.
        self._held.append(pa.concat_batches([batch]))
        self._bytes += size

    def is_due(self) -> bool:
        """A slow function's rows must not wait for long: a limit may need no more of them."""
        return bool(self._held) and (self._bytes >= _GATHERED_BYTES or perf_counter_ns() - self._since > _GATHERING_NS)

    def empty(self) -> list[pa.RecordBatch]:
        held, self._held, self._bytes = self._held, [], 0
        return held if len(held) < 2 else [pa.concat_batches(held)]


def cut(batch: pa.RecordBatch) -> list[pa.RecordBatch]:
    """Views of the batch, of a bounded size."""
    rows = max(1, min(_MOST_ROWS, len(batch) * _MOST_BYTES // max(batch.nbytes, 1)))
    return [batch.slice(first, rows) for first in range(0, len(batch), rows)]

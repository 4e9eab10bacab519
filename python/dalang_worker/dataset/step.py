"""The one Step of all dataset operators, which brings a Work its elements and its function."""

from __future__ import annotations

import reprlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from time import perf_counter_ns
from typing import Any, ClassVar

import pyarrow as pa

from dalang_worker.chain import Pace
from dalang_worker.dataset.readers import Pickles, Reader
from dalang_worker.failure import Misfit
from dalang_worker.step import Form, Run, Step


class Work(Run):
    """What an operator does to lists of elements. Further arguments are already bound to its function."""

    gives: ClassVar[Form] = "objects"
    own_arguments: ClassVar[int] = 1
    cost_ns: ClassVar[float] = 100
    """For each element, with a small function, until the optimizer has measured it."""

    def __init__(self, function: Any) -> None:
        self.function = function


@dataclass(frozen=True)
class Placeholder:
    """Stands among a function's further arguments for the step's next broadcast."""

    reader: Reader
    is_single: bool

    def value(self, rows: pa.Table) -> Any:
        if self.is_single and rows.num_rows != 1:
            raise Misfit(f"broadcast_one needs exactly one element, and its dataset has {rows.num_rows}")
        elements = self.reader.read(rows) if rows.num_rows else []
        return elements[0] if self.is_single else elements


class ElementStep(Step):
    """Runs `work(function, *options)` on the elements that `reader` finds in its input."""

    def __init__(
        self, reader: Reader, work: type[Work], function: Any, arguments: Sequence[Any], options: Sequence[Any]
    ) -> None:
        self.takes = "objects" if reader == Pickles() else "batch"
        self.gives = work.gives
        self._reader = reader
        self._work = work
        self._function = function
        self._arguments = arguments
        self._options = options
        self._decoded: dict[int, tuple[pa.Table, Any]] = {}

    def start(self, output: pa.Schema, broadcasts: Sequence[pa.Table]) -> Run:
        places = [at for at, argument in enumerate(self._arguments) if isinstance(argument, Placeholder)]
        arguments = list(self._arguments)
        for at, rows in zip(places, broadcasts, strict=True):
            # In a loop, one broadcast may change while another stays.
            known = self._decoded.get(at)
            if known is None or known[0] is not rows:
                self._decoded[at] = known = rows, arguments[at].value(rows)
            arguments[at] = known[1]
        work = self._work(_bound(self._function, self._work.own_arguments, arguments), *self._options)
        return work if self.takes == "objects" else _Reading(self._reader, work)


def _bound(function: Callable[..., Any], own_arguments: int, further: list[Any]) -> Callable[..., Any]:
    if not further:
        return function
    if own_arguments == 1 and len(further) == 1:
        only = further[0]
        return lambda element: function(element, only)
    return lambda *own: function(*own, *further)


class _Reading(Run):
    def __init__(self, reader: Reader, work: Work) -> None:
        self._reader = reader
        self._work = work
        self._pace = Pace()

    def call(self, block: pa.RecordBatch) -> Iterator[Any]:
        elements, first = self._reader.read(block), 0
        while piece := elements[first : first + self._pace.size]:
            first += len(piece)
            start = perf_counter_ns()
            blocks = self._work.call(piece)
            self._pace.note(len(piece), perf_counter_ns() - start)
            yield from blocks

    def flush(self) -> Iterable[Any]:
        return self._work.flush()


class Unchanged(Step, Run):
    """Passes batches on, so that a plan can say of its rows that they have an order."""

    takes = gives = "batch"
    meets_objects = False

    def start(self, output: pa.Schema, broadcasts: Sequence[pa.Table]) -> Run:
        return self

    def call(self, block: pa.RecordBatch) -> Iterable[Any]:
        return (block,)


def pairs(block: list[Any]) -> list[Any]:
    """The block, unless it holds what is no pair but might unpack as one, such as a string of two letters."""
    if set(map(type, block)) != {tuple} or set(map(len, block)) != {2}:
        for element in block:
            if not isinstance(element, tuple | list) or len(element) != 2:
                raise Misfit(
                    f"it needs pairs of a key and a value, and got the {type(element).__name__} {reprlib.repr(element)}"
                )
    return block

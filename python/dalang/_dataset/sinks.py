"""The ways in which elements reach the user's own process."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from typing import Any

import pyarrow as pa

from dalang import _functions
from dalang._dataset.elements import Elements
from dalang._job import MemorySink, Sink
from dalang._rows import Rows


class ElementSink[T](Sink):
    """A sink that holds a dataset's elements."""

    def __init__(self, elements: Elements) -> None:
        self._elements = elements
        self._rows = MemorySink(elements.context, elements.flow)
        super().__init__(elements.context, self._rows._native)

    @property
    def result(self) -> list[T]:
        """The elements of the last run that succeeded, as new objects each time."""
        batches = self._rows.result.to_arrow().to_batches()
        return [element for batch in batches for element in _read(self._elements, batch)]


def _read(elements: Elements, batch: pa.RecordBatch) -> list[Any]:
    with _functions.own_errors():
        return elements.reader.read(batch)


def collect(elements: Elements) -> list[Any]:
    sink = ElementSink[Any](elements)
    sink.job().run()
    return sink.result


def iterate(elements: Elements) -> Iterator[Any]:
    with Rows(elements.context, elements.flow).stream() as stream:
        for batch in stream:
            yield from _read(elements, batch)


def to_callback(elements: Elements, callback: Callable[[Any], object]) -> Sink:
    def pass_on(batch: pa.RecordBatch) -> None:
        for element in _read(elements, batch):
            callback(element)

    return Rows(elements.context, elements.flow).to_batch_callback(pass_on)

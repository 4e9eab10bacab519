"""Steps that take a table's rows and give a table's rows."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import Any

import pyarrow as pa

from dalang_worker import frames, values
from dalang_worker.step import Run, Step

_MOST_ROWS = 4096


@dataclass
class BroadcastAt:
    """Among a function's further arguments, the place of a broadcast."""

    position: int


@dataclass
class _TableStep(Step):
    takes = "batch"
    gives = "batch"
    meets_objects = False

    function: Callable[..., Any]
    arguments: Sequence[Any] = ()
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def _bound(self, broadcasts: Sequence[Any]) -> Callable[[Any], Any]:
        arguments = [broadcasts[each.position] if isinstance(each, BroadcastAt) else each for each in self.arguments]
        return lambda rows: self.function(rows, *arguments, **self.keywords)


class _Calling(Run):
    def __init__(self, convert: Callable[[pa.RecordBatch], Iterator[pa.RecordBatch]]) -> None:
        self._convert = convert

    def call(self, block: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
        return self._convert(block)


@dataclass
class MapBatches(_TableStep):
    format: frames.Format = "arrow"

    def results(self, broadcasts: Sequence[pa.Table]) -> Callable[[pa.RecordBatch], Iterator[Any]]:
        """What gives the function's results for a batch, as it returns them."""
        function = self._bound([frames.to_frame(rows, self.format) for rows in broadcasts])
        return lambda batch: frames.results_of(function(frames.to_frame(batch, self.format)))

    def start(self, output: pa.Schema, broadcasts: Sequence[pa.Table]) -> Run:
        results = self.results(broadcasts)
        return _Calling(lambda batch: (each for result in results(batch) for each in frames.to_batches(result, output)))


class MapRows(_TableStep):
    """Its function takes a Row. It returns a row or None, or yields any number."""

    def start(self, output: pa.Schema, broadcasts: Sequence[pa.Table]) -> Run:
        function = self._bound([values.rows_of(rows) for rows in broadcasts])

        def results(batch: pa.RecordBatch) -> Iterator[Any]:
            for first in range(0, len(batch), _MOST_ROWS):
                for row in values.rows_of(batch.slice(first, _MOST_ROWS)):
                    result = function(row)
                    if isinstance(result, Iterator):
                        yield from result
                    elif result is not None:
                        yield result

        def convert(batch: pa.RecordBatch) -> Iterator[pa.RecordBatch]:
            rows = results(batch)
            while some := list(islice(rows, _MOST_ROWS)):
                yield values.to_batch(some, output)

        return _Calling(convert)

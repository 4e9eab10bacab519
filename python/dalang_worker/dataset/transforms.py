"""The operators that need no key.

They call a function from a comprehension. The built-in `map` would take a StopIteration from it for the block's end.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from functools import reduce
from itertools import chain
from typing import Any

import pyarrow as pa

from dalang_worker import values
from dalang_worker.dataset.step import Work, pairs
from dalang_worker.failure import Misfit

COUNT_SCHEMA = pa.schema([("value", pa.int64())])


class Keep(Work):
    def call(self, block: list[Any]) -> Iterable[Any]:
        return (block,)


class Map(Work):
    def call(self, block: list[Any]) -> Iterable[Any]:
        function = self.function
        return ([function(element) for element in block],)


class FlatMap(Work):
    def call(self, block: list[Any]) -> Iterable[Any]:
        function = self.function
        return (chain.from_iterable(items for element in block if (items := function(element)) is not None),)


class MapPartitions(Work):
    def call(self, block: list[Any]) -> Iterable[Any]:
        items = self.function(block) if block else None
        return () if items is None else (iter(items),)


class Filter(Work):
    def call(self, block: list[Any]) -> Iterable[Any]:
        function = self.function
        return ([element for element in block if function(element)],)


class KeyBy(Work):
    def call(self, block: list[Any]) -> Iterable[Any]:
        function = self.function
        return ([(function(element), element) for element in block],)


class MapValues(Work):
    def call(self, block: list[Any]) -> Iterable[Any]:
        function = self.function
        return ([(key, function(value)) for key, value in pairs(block)],)


class Keys(Work):
    def call(self, block: list[Any]) -> Iterable[Any]:
        return ([key for key, _ in pairs(block)],)


class Values(Work):
    def call(self, block: list[Any]) -> Iterable[Any]:
        return ([value for _, value in pairs(block)],)


class Count(Work):
    """Counts in part, so that the elements need not be pickled."""

    gives = "batch"
    _count = 0

    def call(self, block: list[Any]) -> Iterable[Any]:
        self._count += len(block)
        return ()

    def flush(self) -> Iterable[Any]:
        count, self._count = self._count, 0
        return (values.to_batch([count], COUNT_SCHEMA),)


class Reduce(Work):
    """Combines what this worker sees."""

    own_arguments = 2

    def __init__(self, function: Any) -> None:
        super().__init__(function)
        self._held: list[Any] = []

    def call(self, block: list[Any]) -> Iterable[Any]:
        if block:
            self._held = [reduce(self.function, block, *self._held)]
        return ()

    def flush(self) -> Iterable[Any]:
        held, self._held = self._held, []
        return (held,)


class ToRows(Work):
    gives = "batch"

    def __init__(self, function: None, schema: pa.Schema, remedy: str) -> None:
        super().__init__(function)
        self._schema = schema
        self._remedy = remedy

    def call(self, block: list[Any]) -> Iterator[Any]:
        try:
            yield values.to_batch(block, self._schema)
        except Misfit as error:
            raise Misfit(f"{error}{self._remedy}") from None


class ToLines(ToRows):
    def call(self, block: list[Any]) -> Iterator[Any]:
        for line in block:
            if not isinstance(line, str):
                raise Misfit(f"it needs strings, and got an element of type {type(line).__name__}")
        return super().call(block)


# These are the functions of a FlatMap over one row. They get a whole dataset as a broadcast.


def grouped(_: Any, elements: list[Any]) -> list[Any]:
    return [list(elements)]


def reduced(_: Any, elements: list[Any], reducer: Any, *arguments: Any) -> list[Any]:
    return [reduce(lambda a, b: reducer(a, b, *arguments), elements)] if elements else []


def guard(_: Any, elements: list[Any], condition: Any, *arguments: Any) -> list[Any]:
    return [None] if condition(list(elements), *arguments) else []

"""What comes before and after the engine's join or sort on encoded keys."""

from __future__ import annotations

import heapq
import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from functools import reduce
from itertools import batched, chain, islice
from operator import itemgetter
from typing import Any, Literal

import pyarrow as pa

from dalang_worker import values
from dalang_worker.dataset import partials, value_table
from dalang_worker.dataset.keys import encode_all
from dalang_worker.dataset.step import Work, pairs
from dalang_worker.failure import Misfit
from dalang_worker.pickles import pickled
from dalang_worker.step import OBJECT_COLUMN

KEYED_SCHEMA = pa.schema([("key", pa.binary()), (OBJECT_COLUMN, pa.binary())])

KeyOf = Literal["first", "element", "function"]
"""Where an element's key is: first in a pair, the element itself, or what the function makes of it."""

_BATCH_ENTRIES = 4096
_ENTRY_BYTES = 64
"""What a dict spends on an entry."""
_MOST_UNCHECKED = 1 << 16
_SAMPLED = 4


def _rows(keys: Sequence[bytes], objects: Sequence[Any]) -> pa.RecordBatch:
    columns = [values.to_arrow(keys, KEYED_SCHEMA.field(0)), pickled(objects)]
    return pa.RecordBatch.from_arrays(columns, schema=KEYED_SCHEMA)


class Keying(Work):
    gives = "batch"
    cost_ns = 1000

    def __init__(self, function: Any, key_of: KeyOf) -> None:
        super().__init__(function)
        self._key_of = key_of

    def keys(self, block: list[Any]) -> list[bytes]:
        function = self.function
        if self._key_of == "first":
            return encode_all([key for key, _ in pairs(block)])
        return encode_all(block if self._key_of == "element" else [function(element) for element in block])

    def call(self, block: list[Any]) -> Iterable[Any]:
        return (_rows(self.keys(block), block),)


class KeysAlone(Keying):
    """For the side of a join that is only looked up."""

    def call(self, block: list[Any]) -> Iterable[Any]:
        keys = list(dict.fromkeys(self.keys(block)))
        return (_rows(keys, [None] * len(keys)),)


class Top(Keying):
    """Holds this worker's best elements, and at most as many more."""

    def __init__(self, function: Any, key_of: KeyOf, count: int, descending: bool) -> None:
        super().__init__(function, key_of)
        self._count = count
        self._best = heapq.nlargest if descending else heapq.nsmallest
        self._held: list[tuple[bytes, Any]] = []

    def call(self, block: list[Any]) -> Iterable[Any]:
        self._held += zip(self.keys(block), block, strict=True)
        if len(self._held) > 2 * self._count:
            self._held = self._best(self._count, self._held, key=itemgetter(0))
        return ()

    def flush(self) -> Iterator[Any]:
        best, self._held = self._best(self._count, self._held, key=itemgetter(0)), []
        for entries in batched(best, _BATCH_ENTRIES):
            yield _rows(*zip(*entries, strict=True))


class _Unhashable:
    """Lets a list or a plain dataclass be a dict's key."""

    __slots__ = ("encoded", "key")

    def __init__(self, key: Any) -> None:
        self.key = key
        (self.encoded,) = encode_all([key])

    def __hash__(self) -> int:
        return hash(self.encoded)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Unhashable) and self.encoded == other.encoded


def _size(value: Any, depth: int = 4) -> int:
    """A guess at the bytes that it takes, from a few of its parts."""
    size = sys.getsizeof(value, 0)
    if depth == 0 or isinstance(value, str | bytes | int | float):
        return size
    parts: Any = value.items() if isinstance(value, dict) else value
    if not isinstance(value, tuple | list | set | frozenset | dict):
        # An array may only view its data.
        size = max(size, held if isinstance(held := getattr(value, "nbytes", 0), int) else 0)
        slots = getattr(type(value), "__slots__", ())
        parts = [*getattr(value, "__dict__", {}).values(), *(getattr(value, name, None) for name in slots)]
    some = [_size(part, depth - 1) for part in islice(parts, _SAMPLED)]
    return size + (sum(some) * len(parts) // len(some) if some else 0)


def _hashable(key: Any) -> Any:
    try:
        hash(key)
    except TypeError:
        return _Unhashable(key)
    return key


class _Combining(Work):
    """Folds elements into a table, and gives its entries as partial results whenever it grows past `most_bytes`.

    The table tells some equal keys apart, such as NaNs. The merge after the sort brings those together.
    """

    gives = "batch"
    cost_ns = 250

    def __init__(self, function: Any, most_bytes: int, side: int = 0) -> None:
        super().__init__(function)
        self._most_bytes = most_bytes
        self._side = side
        self._table = self.new_table()
        self._folded = 0
        self._next_check = 0

    def new_table(self) -> Any:
        return {}

    @abstractmethod
    def fold(self, block: list[Any]) -> list[Any]:
        """Adds the elements to the table, and gives them as `held_bytes` takes them."""

    @abstractmethod
    def held_bytes(self, latest: list[Any]) -> int:
        """A guess, from a few of the latest elements."""

    def states(self, entries: Iterable[Any]) -> Iterable[Any]:
        return entries

    def call(self, block: list[Any]) -> Iterable[Any]:
        folded = self.fold(block)
        self._folded += len(block)
        if self._folded <= self._next_check:
            return ()
        held = self.held_bytes(folded[-_SAMPLED:])
        if held > self._most_bytes:
            return self.flush()
        # Measuring is slow, so it waits until the table can have grown by an eighth of its room.
        self._next_check = self._folded + min(_MOST_UNCHECKED, self._most_bytes * len(self._table) // (8 * held))
        return ()

    def flush(self) -> Iterator[Any]:
        table, self._table, self._folded, self._next_check = self._table, self.new_table(), 0, 0
        keys = [key.key if type(key) is _Unhashable else key for key in table.keys()]  # noqa: SIM118
        return partials.to_rows(keys, self.states(table.values()))


class CombineValues(_Combining):
    """A key's state is its values, reduced."""

    own_arguments = 2

    def new_table(self) -> Any:
        return value_table.fastest()()

    def fold(self, block: list[Any]) -> list[Any]:
        if others := self._table.fold(block, self.function):
            refused = self._table.fold([(_hashable(key), value) for key, value in pairs(others)], self.function)
            if refused:
                raise Misfit(f"keys of type {type(refused[0][0]).__name__} cannot be compared")
        return block

    def held_bytes(self, latest: list[Any]) -> int:
        # These tend to be frequent keys, whose states may have grown.
        sizes = [_ENTRY_BYTES + _size(key) + _size(self._table.get(_hashable(key))) for key, _ in latest]
        return len(self._table) * sum(sizes) // len(sizes)


class CombineGroups(_Combining):
    """A key's state is the number of this input, and a list of its values."""

    def fold(self, block: list[Any]) -> list[Any]:
        function, table = self.function, self._table
        block = pairs(block) if function is None else [(function(element), element) for element in block]
        for key, value in block:
            try:
                table[key].append(value)
            except KeyError:
                table[key] = [value]
            except TypeError:
                table.setdefault(_Unhashable(key), []).append(value)
        return block

    def held_bytes(self, latest: list[Any]) -> int:
        keys = sum(2 * _ENTRY_BYTES + _size(key) for key, _ in latest) * len(self._table)
        return (keys + sum(8 + _size(value) for _, value in latest) * self._folded) // len(latest)

    def states(self, entries: Iterable[Any]) -> Iterable[Any]:
        return [(self._side, entry) for entry in entries]


class CombineElements(_Combining):
    """The keys are the elements, and the state is the number of this input."""

    def fold(self, block: list[Any]) -> list[Any]:
        table, side = self._table, self._side
        for element in block:
            try:
                table[element] = side
            except TypeError:
                table[_Unhashable(element)] = side
        return block

    def held_bytes(self, latest: list[Any]) -> int:
        return len(self._table) * sum(_ENTRY_BYTES + _size(element) for element in latest) // len(latest)


class _Merging(Work):
    """Takes what `partials.Runs` reads."""

    cost_ns = 1000


class MergeValues(_Merging):
    own_arguments = 2

    def call(self, block: list[Any]) -> Iterable[Any]:
        reducer = self.function
        return ([(key, reduce(reducer, states)) for key, states in block],)


def _values_of(states: list[tuple[int, list[Any]]], wanted: int) -> list[Any]:
    return list(chain.from_iterable([items for side, items in states if side == wanted]))


class MergeGroups(_Merging):
    def call(self, block: list[Any]) -> Iterable[Any]:
        return ([(key, _values_of(states, 0)) for key, states in block],)


class MergeCoGroups(_Merging):
    def call(self, block: list[Any]) -> Iterable[Any]:
        return ([(key, (_values_of(states, 0), _values_of(states, 1))) for key, states in block],)


class MergeElements(_Merging):
    """Keeps the elements that are in exactly these inputs."""

    def __init__(self, function: None, sides: set[int]) -> None:
        super().__init__(function)
        self._sides = sides

    def call(self, block: list[Any]) -> Iterable[Any]:
        return ([element for element, sides in block if set(sides) == self._sides],)

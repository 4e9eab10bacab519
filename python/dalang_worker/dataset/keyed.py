"""What comes before and after the engine's join or sort on encoded keys."""

from __future__ import annotations

import heapq
import sys
from abc import abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from itertools import batched, chain, islice
from operator import itemgetter
from typing import Any, Literal

import pyarrow as pa

from dalang_worker import values
from dalang_worker.dataset import partials
from dalang_worker.dataset.keys import encode_all
from dalang_worker.dataset.step import Work, pairs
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


class _Combining(Work):
    """Folds pairs into a dict, and gives each entry as a partial result whenever that grows past `most_bytes`.

    The dict tells some equal keys apart, such as NaNs. The merge after the sort brings those together.
    """

    gives = "batch"
    cost_ns = 250

    def __init__(self, function: Any, most_bytes: int) -> None:
        super().__init__(function)
        self._most_bytes = most_bytes
        self._table: dict[Any, Any] = {}
        self._folded = 0
        self._next_check = 0

    @abstractmethod
    def fold(self, block: list[Any]) -> list[Any]:
        """Adds the elements to the table. Gives back those whose keys cannot be hashed, wrapped so that they can."""

    def state(self, entry: Any) -> Any:
        return entry

    def held_bytes(self) -> int:
        # The first entries tend to be the most frequent, whose states may have grown.
        entries = self._table.items()
        some = [*islice(entries, _SAMPLED), *islice(reversed(entries), _SAMPLED)]
        return len(entries) * sum(_ENTRY_BYTES + _size(key) + _size(state) for key, state in some) // len(some)

    def checked(self, block: list[Any]) -> list[Any]:
        return pairs(block)

    def call(self, block: list[Any]) -> Iterable[Any]:
        if unhashable := self.fold(self.checked(block)):
            self.fold(unhashable)
        self._folded += len(block)
        if self._folded <= self._next_check:
            return ()
        held = self.held_bytes()
        if held > self._most_bytes:
            return self.flush()
        # Measuring takes as long as folding a block. This is before the table can have grown by an eighth of its room.
        self._next_check = self._folded + min(_MOST_UNCHECKED, self._most_bytes * len(self._table) // (8 * held))
        return ()

    def flush(self) -> Iterator[Any]:
        table, self._table, self._folded, self._next_check = self._table, {}, 0, 0
        for entries in batched(table.items(), _BATCH_ENTRIES):
            states = [(key.key if type(key) is _Unhashable else key, self.state(entry)) for key, entry in entries]
            yield partials.to_rows(states)


class CombineValues(_Combining):
    """A key's state is its values, reduced."""

    own_arguments = 2

    def fold(self, block: list[Any]) -> list[Any]:
        table, reducer, unhashable = self._table, self.function, []
        for key, value in block:
            try:
                state = table[key]
            except KeyError:
                table[key] = value
            except TypeError:
                unhashable.append((_Unhashable(key), value))
            else:
                table[key] = reducer(state, value)
        return unhashable


class CombineGroups(_Combining):
    """A key's state is the number of this input, and a list of its values."""

    def __init__(self, function: Any, most_bytes: int, side: int) -> None:
        super().__init__(function, most_bytes)
        self._side = side
        self._latest: list[Any] = []

    def checked(self, block: list[Any]) -> list[Any]:
        function = self.function
        block = pairs(block) if function is None else [(function(element), element) for element in block]
        self._latest = block[-_SAMPLED:] or self._latest
        return block

    def fold(self, block: list[Any]) -> list[Any]:
        table, unhashable = self._table, []
        for key, value in block:
            try:
                table[key].append(value)
            except KeyError:
                table[key] = [value]
            except TypeError:
                unhashable.append((_Unhashable(key), value))
        return unhashable

    def state(self, entry: Any) -> Any:
        return self._side, entry

    def held_bytes(self) -> int:
        keys = sum(2 * _ENTRY_BYTES + _size(key) for key, _ in self._latest) * len(self._table)
        return (keys + sum(8 + _size(value) for _, value in self._latest) * self._folded) // len(self._latest)


class CombineElements(_Combining):
    """The keys are the elements, and the state is the number of this input."""

    def __init__(self, function: None, most_bytes: int, side: int) -> None:
        super().__init__(function, most_bytes)
        self._side = side

    def checked(self, block: list[Any]) -> list[Any]:
        return block

    def fold(self, block: list[Any]) -> list[Any]:
        table, side, unhashable = self._table, self._side, []
        for element in block:
            try:
                table[element] = side
            except TypeError:
                unhashable.append(_Unhashable(element))
        return unhashable


class _Merging(Work):
    """Takes what `partials.Runs` reads."""

    cost_ns = 1000


class MergeValues(_Merging):
    own_arguments = 2

    def call(self, block: list[Any]) -> Iterable[Any]:
        reducer, merged = self.function, []
        for key, (value, *others) in block:
            for other in others:
                value = reducer(value, other)
            merged.append((key, value))
        return (merged,)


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

"""A table's row."""

from __future__ import annotations

from collections import namedtuple
from collections.abc import Callable, Iterable
from functools import lru_cache
from typing import Any, ClassVar


class Row(tuple[Any, ...]):
    """A tuple whose items also have their columns' names: `row.price`, `row["price"]` and `row[1]` are the same.

    `Row(id=1, price=2.5)` makes one. Rows compare and hash as tuples do.
    """

    __slots__ = ()
    _fields: ClassVar[tuple[str, ...]] = ()
    _positions: ClassVar[dict[str, int]] = {}

    def __new__(cls, /, **columns: Any) -> Row:
        return row_class(tuple(columns))(columns.values())

    def __getitem__(self, key: Any) -> Any:
        if isinstance(key, str):
            if key not in self._positions:
                raise KeyError(self._lacks(key))
            key = self._positions[key]
        return tuple.__getitem__(self, key)

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(self._lacks(name))

    def __reduce__(self) -> tuple[Any, ...]:
        return _row, (self._fields, tuple(self))

    def __repr__(self) -> str:
        return f"Row({', '.join(f'{name}={value!r}' for name, value in zip(self._fields, self, strict=True))})"

    def as_dict(self) -> dict[str, Any]:
        """The values by their columns' names."""
        return dict(zip(self._fields, self, strict=True))

    _asdict = as_dict

    def _lacks(self, name: str) -> str:
        return f"the row has no column {name!r}; it has {', '.join(self._fields)}"


def row_class(names: Iterable[str]) -> Callable[[Iterable[Any]], Row]:
    """What makes a row with these columns from an iterable of its values."""
    return _row_class(tuple(names))


@lru_cache(maxsize=1024)
def _row_class(names: tuple[str, ...]) -> Callable[[Iterable[Any]], Row]:
    positions = {name: position for position, name in reversed(list(enumerate(names)))}
    # A named tuple's descriptors read any tuple, several times faster than a property does.
    # The class needs a name: were only its dict kept, the garbage collector could empty that.
    getters = namedtuple("getters", [f"at{position}" for position in range(len(names))])  # type: ignore[misc]
    members = {name: vars(getters)[f"at{at}"] for name, at in positions.items() if not _is_reserved(name)}
    members |= {"__slots__": (), "__new__": tuple.__new__, "_fields": names, "_positions": positions}
    return type("Row", (Row,), members)


def _is_reserved(name: str) -> bool:
    """Columns may hide `count` and `index`, but not what Python or this class relies on."""
    return name.startswith("__") or name in vars(Row)


def _row(names: tuple[str, ...], values: tuple[Any, ...]) -> Row:
    return _row_class(names)(values)

"""How rows stand for elements, one for one. A reader works inside whatever next needs the elements."""

from __future__ import annotations

import dataclasses
import typing
from abc import ABC, abstractmethod
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from functools import cached_property
from typing import Any
from uuid import UUID

import pyarrow as pa

from dalang_worker import values
from dalang_worker.failure import Misuse
from dalang_worker.pickles import unpickled
from dalang_worker.row import Row, row_class
from dalang_worker.values import hints

SCALARS = (bool, int, float, Decimal, str, bytes, date, time, datetime, timedelta, UUID)


class Reader(ABC):
    @abstractmethod
    def read(self, rows: pa.RecordBatch | pa.Table) -> list[Any]:
        """An element for each row."""


@dataclass(frozen=True)
class Pickles(Reader):
    """One column of pickles."""

    def read(self, rows: pa.RecordBatch | pa.Table) -> list[Any]:
        return unpickled(rows.column(0))


@dataclass(frozen=True)
class Matches(Reader):
    """Two columns of pickles, of which either may be NULL: `(left, right)`."""

    def read(self, rows: pa.RecordBatch | pa.Table) -> list[Any]:
        return list(zip(unpickled(rows.column(0)), unpickled(rows.column(1)), strict=True))


@dataclass(frozen=True)
class PairMatches(Matches):
    """The same, where both are pairs with one key: `(key, (left value, right value))`."""

    def read(self, rows: pa.RecordBatch | pa.Table) -> list[Any]:
        return [((left or right)[0], (left and left[1], right and right[1])) for left, right in super().read(rows)]


@dataclass(frozen=True)
class Numbered(Reader):
    """A column of numbers before another reader's: `(number, element)`."""

    inner: Reader

    def read(self, rows: pa.RecordBatch | pa.Table) -> list[Any]:
        elements = self.inner.read(rows.select(list(range(1, rows.num_columns))))
        return list(zip(values.to_python(rows.column(0)), elements, strict=True))


@dataclass(frozen=True)
class Columns(Reader):
    """A table's own columns, as `Table.as_dataset(element)` describes them."""

    element: Any

    @cached_property
    def members(self) -> dict[str, Any] | None:
        """The hints of the members that are read by name, if the element is a record."""
        members = hints.members_of(self.element) if self.element is not Row else None
        if members is not None and dataclasses.is_dataclass(self.element):
            return {each.name: members[each.name] for each in dataclasses.fields(self.element) if each.init}
        return members

    def column_hints(self, count: int) -> list[Any]:
        """The hint of each column, of which there are so many."""
        if (members := self.members) is not None:
            return list(members.values())
        if self.element in (Row, tuple, dict):
            return [Any] * count
        items = typing.get_args(self.element) if self._is_tuple else (self.element,)
        return [items[0]] * count if items[-1] is ... else list(items)

    @property
    def _is_tuple(self) -> bool:
        return tuple in (self.element, typing.get_origin(self.element))

    def read(self, rows: pa.RecordBatch | pa.Table) -> list[Any]:
        element, schema = self.element, rows.schema
        wanted = self.column_hints(len(schema))
        if len(wanted) != len(schema):
            raise Misuse(
                f"as_dataset({_name(element)}) takes {len(wanted)} column{'s' * (len(wanted) != 1)}, but the table has "
                f"{len(schema)}: {', '.join(schema.names)}"
            )
        columns = list(map(_column, rows.columns, schema, wanted))
        tuples = zip(*columns, strict=True)
        if element is Row:
            return list(map(row_class(schema.names), tuples))
        if self._is_tuple:
            return list(tuples)
        if element is dict and len(set(schema.names)) < len(schema):
            raise Misuse(f"as_dataset(dict) needs columns with different names, and has {', '.join(schema.names)}")
        names = schema.names if element is dict else self.members
        if names is None:
            return columns[0]
        if element is dict or typing.is_typeddict(element):
            return [dict(zip(names, row, strict=True)) for row in tuples]
        if dataclasses.is_dataclass(element) and any(each.kw_only for each in dataclasses.fields(element)):
            return [self.element(**dict(zip(names, row, strict=True))) for row in tuples]
        return [element(*row) for row in tuples]


def _name(hint: Any) -> str:
    return hint.__name__ if isinstance(hint, type) else repr(hint)


def _column(column: pa.Array | pa.ChunkedArray, field: pa.Field, hint: Any) -> list[Any]:
    """The column's values, of the hint's class."""
    items = values.to_python(column, field)
    kind = hints.bare(hint)
    if kind not in SCALARS:
        build = hints.builder(hint)
        return items if build is None else [build(item) for item in items]
    found = type(next((item for item in items if item is not None), None))
    if found in (kind, type(None)) or (kind is timedelta and pa.types.is_interval(field.type)):
        return items
    if kind is datetime and issubclass(found, datetime):
        return items
    is_whole = found is Decimal and field.type.scale == 0
    if (found, kind) in ((int, float), (Decimal, float), (int, Decimal), (UUID, str)) or (is_whole and kind is int):
        return [None if item is None else kind(item) for item in items]
    raise Misuse(
        f"as_dataset needs {_name(kind)} for the column {field.name!r}, which is {values.sql_type(field)}. "
        "Cast it in SQL"
    )

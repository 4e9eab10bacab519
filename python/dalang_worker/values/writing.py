"""Python values as Arrow columns.

It fills the buffers itself, since `pyarrow.array` truncates some values without a word, and imports pandas.
"""

from __future__ import annotations

import contextlib
import dataclasses
import reprlib
from array import array
from collections.abc import Collection, Iterable, Mapping, Sequence
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from itertools import accumulate, chain
from operator import attrgetter, itemgetter
from types import NoneType
from typing import Any

import pyarrow as pa

from dalang_worker.failure import Misfit
from dalang_worker.values.reading import NUMBER_CODES
from dalang_worker.values.scalars import Refused, converter, plain
from dalang_worker.values.sql_types import carried_type, carrier, sql_type

_BUILT_IN = {NoneType, bool, int, float, str, bytes, Decimal, date, time, datetime, timedelta, list, tuple, dict}
_DIGITS = bytes.maketrans(b"\0\1", b"01")
_MOST_OFFSET = 2**31 - 1
_SHORT = reprlib.Repr(maxstring=80, maxother=120, maxlong=60)


def to_batch(rows: Sequence[Any], schema: pa.Schema) -> pa.RecordBatch:
    """A batch of dicts, dataclasses and named tuples, matched by name, or of tuples and lists, matched by position.

    With one column, a row may also be the bare value.
    """
    fields = list(schema)
    if len(fields) == 1:
        bare = not any(map(_may_be_row, set(map(type, rows))))
        columns = [rows if bare else [_only_value(row, fields[0]) for row in rows]]
    else:
        columns = _members(rows, fields, "a row")
    return pa.RecordBatch.from_arrays(list(map(to_arrow, columns, fields)), schema=schema)


def to_arrow(values: Sequence[Any], field: pa.Field) -> pa.Array:
    """The values as a column of the field's type. Raises Misfit rather than change one."""
    kinds = set(map(type, values))
    if not kinds <= _BUILT_IN:
        values = list(map(plain, values))
        kinds = set(map(type, values))
    valid = bit_buffer([value is not None for value in values]) if NoneType in kinds else None
    kinds.discard(NoneType)
    kind = field.type
    if pa.types.is_struct(kind):
        members = _members(values, list(kind), f"the column {field.name!r}", nullable=True)
        children = [to_arrow(each, _inner(field, of)) for each, of in zip(members, kind, strict=True)]
        return pa.Array.from_buffers(kind, len(values), [valid], children=children)
    if pa.types.is_map(kind):
        return _maps(values, field, valid)
    if pa.types.is_list(kind) or pa.types.is_fixed_size_list(kind):
        return _lists(values, kinds, field, valid)
    if (held := carrier(field)).type != kind:
        return to_arrow(values, held).cast(kind)
    return pa.Array.from_buffers(kind, len(values), [valid, *_buffers(values, kinds, field, valid is not None)])


def misfit(value: Any, field: pa.Field, remedy: str) -> Misfit:
    return Misfit(f"{_shown(value)} does not fit the column {field.name!r} ({sql_type(field)}): {remedy}")


def _shown(value: Any) -> str:
    kind, text = type(value).__name__, _SHORT.repr(value)
    return text if f"{kind}(" in text else f"the {kind} {text}"


def bit_buffer(bits: Iterable[bool]) -> pa.Buffer:
    digits = bytes(bits).translate(_DIGITS)[::-1]
    return pa.py_buffer(int(digits or b"0", 2).to_bytes((len(digits) + 63) // 64 * 8, "little"))


def _offsets(values: Iterable[Collection[Any]], field: pa.Field) -> pa.Buffer:
    try:
        return pa.py_buffer(array("i", accumulate(map(len, values), initial=0)))
    except OverflowError:
        raise Misfit(f"one batch of the column {field.name!r} has over {_MOST_OFFSET} bytes or items") from None


def _buffers(values: Sequence[Any], kinds: set[type], field: pa.Field, has_nulls: bool) -> list[pa.Buffer]:
    """Values of the type's own class are taken whole. If that fails, one at a time finds the one to blame."""
    kind = field.type
    own: type | None
    blank: Any
    if pa.types.is_string(kind):
        own, blank = (str, "") if carried_type(field) is None else (None, "")
    else:
        own, blank = _OWN_CLASSES.get(kind) or (None, bytes(16) if kind.bit_width == 128 else 0)
    if kinds <= {own}:
        with contextlib.suppress(OverflowError, UnicodeEncodeError):
            return _filled([blank if value is None else value for value in values] if has_nulls else values, field)
    convert, stored = converter(field), []
    try:
        for value in values:
            stored.append(blank if value is None else convert(value))
    except Refused as refusal:
        raise misfit(values[len(stored)], field, str(refusal)) from None
    return _filled(stored, field)


_OWN_CLASSES: dict[pa.DataType, tuple[type, Any]] = {
    **{kind: (int, 0) for kind in NUMBER_CODES if pa.types.is_integer(kind)},
    pa.float64(): (float, 0.0),
    pa.bool_(): (bool, False),
    pa.binary(): (bytes, b""),
}


def _filled(stored: Sequence[Any], field: pa.Field) -> list[pa.Buffer]:
    kind = field.type
    if pa.types.is_boolean(kind):
        return [bit_buffer(stored)]
    if pa.types.is_string(kind):
        if (text := "".join(stored)).isascii():
            return [_offsets(stored, field), pa.py_buffer(text.encode())]
        stored = list(map(str.encode, stored))
    if pa.types.is_string(kind) or pa.types.is_binary(kind):
        return [_offsets(stored, field), pa.py_buffer(b"".join(stored))]
    if kind.bit_width == 128:
        return [pa.py_buffer(b"".join(stored))]
    return [pa.py_buffer(array(NUMBER_CODES.get(kind) or ("i" if kind.bit_width == 32 else "q"), stored))]


def _inner(outer: pa.Field, member: pa.Field) -> pa.Field:
    return member.with_name(f"{outer.name}.{member.name}")


def _items(value: Any, field: pa.Field) -> Sequence[Any]:
    if isinstance(value, str | bytes | bytearray | Mapping) or not isinstance(value, Collection):
        raise misfit(value, field, "give a list")
    return list(value)


def _lists(values: Sequence[Any], kinds: set[type], field: pa.Field, valid: pa.Buffer | None) -> pa.Array:
    size = getattr(field.type, "list_size", None)
    if valid is not None or not kinds <= {list, tuple}:
        blank = [None] * (size or 0)
        values = [blank if value is None else _items(value, field) for value in values]
    if size is not None and (wrong := [value for value in values if len(value) != size]):
        raise misfit(wrong[0], field, f"give {size} items, or declare a list")
    items = to_arrow(list(chain.from_iterable(values)), _inner(field, field.type.value_field))
    buffers = [valid] if size is not None else [valid, _offsets(values, field)]
    return pa.Array.from_buffers(field.type, len(values), buffers, children=[items])


def _maps(values: Sequence[Any], field: pa.Field, valid: pa.Buffer | None) -> pa.Array:
    kind, maps = field.type, [{} if value is None else value for value in values]
    for value in maps:
        if not isinstance(value, Mapping):
            raise misfit(value, field, "give a dict")
    keys = to_arrow(list(chain.from_iterable(maps)), _inner(field, kind.key_field))
    if keys.null_count:
        raise misfit(next(each for each in maps if None in map(plain, each)), field, "a key cannot be None")
    items = to_arrow([item for value in maps for item in value.values()], _inner(field, kind.item_field))
    entries = pa.StructArray.from_arrays([keys, items], fields=[kind.key_field, kind.item_field])
    return pa.Array.from_buffers(kind, len(maps), [valid, _offsets(maps, field)], children=[entries])


def names_of(kind: type) -> tuple[str, ...] | None:
    """The members of a dataclass, a named tuple or a Row."""
    if dataclasses.is_dataclass(kind):
        return tuple(member.name for member in dataclasses.fields(kind))
    return getattr(kind, "_fields", None) if issubclass(kind, tuple) else None


def _may_be_row(kind: type) -> bool:
    return kind is not pa.MonthDayNano and (issubclass(kind, tuple | list | Mapping) or dataclasses.is_dataclass(kind))


def _only_value(row: Any, field: pa.Field) -> Any:
    """Tells a row of one column from a value that is itself nested."""
    if not _may_be_row(type(row)):
        return row
    if (tuple(row) if isinstance(row, Mapping) else names_of(type(row))) == (field.name,):
        return row[field.name] if isinstance(row, Mapping) else getattr(row, field.name)
    if not pa.types.is_nested(field.type):
        return _values(row, [field.name], "a row")[0]
    is_wrapped = isinstance(row, tuple) and len(row) == 1 and (row[0] is None or _may_be_row(type(row[0])))
    return row[0] if is_wrapped else row


def _members(rows: Sequence[Any], fields: list[pa.Field], whole: str, nullable: bool = False) -> list[Sequence[Any]]:
    """A column for each field."""
    names, kinds = [field.name for field in fields], set(map(type, rows))
    if len(kinds) == 1:
        kind = kinds.pop()
        own = names_of(kind)
        if own == tuple(names) and not issubclass(kind, tuple):
            return [list(map(attrgetter(name), rows)) for name in names]
        if own == tuple(names) or (kind in (tuple, list) and set(map(len, rows)) == {len(names)}):
            return list(zip(*rows, strict=True))
        if kind is dict and set(map(len, rows)) == {len(names)}:
            with contextlib.suppress(KeyError):
                return [list(map(itemgetter(name), rows)) for name in names]
    blank = [None] * len(names)
    listed = [blank if row is None and nullable else _values(row, names, whole) for row in rows]
    return list(zip(*listed, strict=True)) if listed else [[] for _ in names]


def _values(row: Any, names: list[str], whole: str) -> Sequence[Any]:
    def wrong(remedy: str) -> Misfit:
        return Misfit(f"{_shown(row)} does not fit {whole} ({', '.join(names)}): {remedy}")

    own = names_of(type(row))
    if isinstance(row, Mapping):
        named = row
    elif own is not None and (not isinstance(row, tuple) or not set(own).isdisjoint(names)):
        named = dict(zip(own, row if isinstance(row, tuple) else [getattr(row, name) for name in own], strict=True))
    elif not isinstance(row, tuple | list):
        raise wrong("give a tuple, a dict or a dataclass")
    elif len(row) != len(names):
        raise wrong(f"give {len(names)} values, not {len(row)}")
    else:
        return row
    if extra := [name for name in named if name not in names]:
        raise wrong(f"{extra[0]!r} is not among these; drop it, or declare it in a schema")
    return [named.get(name) for name in names]

"""Arrow columns as Python values. It reads the buffers, since `to_pylist` makes an Arrow scalar for each value."""

from __future__ import annotations

import struct
from collections.abc import Callable
from datetime import UTC, date, datetime, time, timedelta
from decimal import MAX_PREC, Context, Decimal
from itertools import pairwise
from typing import Any
from uuid import UUID

import pyarrow as pa

from dalang_worker.failure import Misfit
from dalang_worker.row import Row, row_class
from dalang_worker.values.sql_types import carried_type, sql_type

EPOCH = datetime(1970, 1, 1)
ZONED_EPOCH = EPOCH.replace(tzinfo=UTC)
EPOCH_DAY = EPOCH.toordinal()
NANOSECONDS = {"s": 10**9, "ms": 10**6, "us": 1000, "ns": 1}
INTERVAL = struct.Struct("=iiq")
EXACT = Context(prec=MAX_PREC)
"""Decimal arithmetic that never rounds, whatever the user's context is."""

NUMBER_CODES = {
    pa.int8(): "b",
    pa.int16(): "h",
    pa.int32(): "i",
    pa.int64(): "q",
    pa.uint8(): "B",
    pa.uint16(): "H",
    pa.uint32(): "I",
    pa.uint64(): "Q",
    pa.float32(): "f",
    pa.float64(): "d",
}


def rows_of(batch: pa.RecordBatch | pa.Table) -> list[Row]:
    return list(map(row_class(batch.schema.names), zip(*_columns(batch), strict=True)))


def tuples_of(batch: pa.RecordBatch | pa.Table) -> list[tuple[Any, ...]]:
    return list(zip(*_columns(batch), strict=True))


def _columns(batch: pa.RecordBatch | pa.Table) -> list[list[Any]]:
    return [to_python(column, field) for column, field in zip(batch.columns, batch.schema, strict=True)]


def to_python(column: pa.Array | pa.ChunkedArray, field: pa.Field | None = None) -> list[Any]:
    """The values, with None for NULL. `field` names the column in errors, and tells a UUID from text."""
    if field is None:
        field = pa.field("value", column.type)
    if isinstance(column, pa.ChunkedArray):
        values = []
        for chunk in column.chunks:
            values += to_python(chunk, field)
        return values
    if column.null_count == len(column):
        return [None] * len(column)
    if column.type in NUMBER_CODES:
        return _with_nulls(column, _numbers(column, NUMBER_CODES[column.type]))
    reader = _READERS.get(column.type.id)
    return column.to_pylist() if reader is None else reader(column, field)


def _bits(buffer: pa.Buffer, first: int, count: int) -> str:
    """A "0" or a "1" for each bit."""
    data = memoryview(buffer)[first // 8 : (first + count + 7) // 8]
    return format(int.from_bytes(data, "little"), f"0{len(data) * 8}b")[::-1][first % 8 : first % 8 + count]


def _with_nulls(column: pa.Array, values: list[Any]) -> list[Any]:
    if not column.null_count:
        return values
    valid = _bits(column.buffers()[0], column.offset, len(column))
    return [value if bit == "1" else None for value, bit in zip(values, valid, strict=True)]


def _slots(column: pa.Array, width: int, extra: int = 0) -> memoryview:
    return memoryview(column.buffers()[1])[column.offset * width : (column.offset + len(column) + extra) * width]


def _numbers(column: pa.Array, code: Any, extra: int = 0) -> list[Any]:
    numbers: list[Any] = _slots(column, struct.calcsize(code), extra).cast(code).tolist()
    return numbers


def _spans(column: pa.Array) -> tuple[int, int, list[int]]:
    """Where a column's contents start, their length, and each value's offset within them."""
    offsets = _numbers(column, "i", extra=1)
    first = offsets[0]
    return first, offsets[-1] - first, [offset - first for offset in offsets] if first else offsets


def _converted(raw: list[Any], convert: Callable[[Any], Any], field: pa.Field) -> list[Any]:
    try:
        return [None if value is None else convert(value) for value in raw]
    except (OverflowError, ValueError) as error:
        raise Misfit(
            f"the column {field.name!r} has a {sql_type(field)} that Python cannot hold ({error}); "
            "cast it to VARCHAR, or take the rows as Arrow batches"
        ) from None


def _booleans(column: pa.Array, field: pa.Field) -> list[Any]:
    return _with_nulls(column, [bit == "1" for bit in _bits(column.buffers()[1], column.offset, len(column))])


def _contents(column: pa.Array) -> tuple[bytes, list[int]]:
    first, size, offsets = _spans(column)
    return column.buffers()[2].slice(first, size).to_pybytes() if size else b"", offsets


def _blobs(column: pa.Array, field: pa.Field) -> list[Any]:
    data, offsets = _contents(column)
    return _with_nulls(column, [data[start:end] for start, end in pairwise(offsets)])


def _texts(column: pa.Array, field: pa.Field) -> list[Any]:
    data, offsets = _contents(column)
    if data.isascii():
        text = data.decode()
        texts = _with_nulls(column, [text[start:end] for start, end in pairwise(offsets)])
    else:
        blobs = _with_nulls(column, [data[start:end] for start, end in pairwise(offsets)])
        texts = _converted(blobs, bytes.decode, field)
    if carried_type(field) == "UUID":
        return _converted(texts, UUID, field)
    return texts


def _decimals(column: pa.Array, field: pa.Field) -> list[Any]:
    halves = struct.iter_unpack("=Qq", _slots(column, 16))
    numbers = _with_nulls(column, [high << 64 | low for low, high in halves])
    if carried_type(field) == "HUGEINT":
        return numbers
    unit, multiply = Decimal(f"1e-{column.type.scale}"), EXACT.multiply
    return [None if number is None else multiply(number, unit) for number in numbers]


def _dates(column: pa.Array, field: pa.Field) -> list[Any]:
    days = _with_nulls(column, [day + EPOCH_DAY for day in _numbers(column, "i")])
    return _converted(days, date.fromordinal, field)


def _time(nanoseconds: int) -> time:
    if nanoseconds >= 86_400 * 10**9 or nanoseconds % 1000:
        raise ValueError("it is 24:00:00, or has nanoseconds")
    return (EPOCH + timedelta(0, 0, nanoseconds // 1000)).time()


def _times(column: pa.Array, field: pa.Field) -> list[Any]:
    unit = NANOSECONDS[column.type.unit]
    return _converted(_with_nulls(column, _numbers(column, "q")), lambda ticks: _time(ticks * unit), field)


def _timestamps(column: pa.Array, field: pa.Field) -> list[Any]:
    ticks, unit = _with_nulls(column, _numbers(column, "q")), NANOSECONDS[column.type.unit]
    if unit == 1:
        if any(tick and tick % 1000 for tick in ticks):
            # Only a pandas.Timestamp holds nanoseconds. Without pandas, pyarrow refuses to round them.
            return _converted(list(column), lambda scalar: scalar.as_py(), field)
        ticks, unit = [tick and tick // 1000 for tick in ticks], 1000
    epoch, step = EPOCH if column.type.tz is None else ZONED_EPOCH, timedelta(microseconds=unit // 1000)
    return _converted(ticks, lambda tick: epoch + step * tick, field)


def _interval(parts: tuple[int, int, int]) -> Any:
    months, days, nanoseconds = parts
    if months or nanoseconds % 1000 or abs(days) >= timedelta.max.days // 2:
        return pa.MonthDayNano(parts)
    return timedelta(days, 0, nanoseconds // 1000)


def _intervals(column: pa.Array, field: pa.Field) -> list[Any]:
    return _converted(_with_nulls(column, list(INTERVAL.iter_unpack(_slots(column, 16)))), _interval, field)


def _inner(outer: pa.Field, member: pa.Field) -> pa.Field:
    return member.with_name(f"{outer.name}.{member.name}")


def _lists(column: pa.Array, field: pa.Field) -> list[Any]:
    first, size, offsets = _spans(column)
    items = to_python(column.values.slice(first, size), _inner(field, field.type.value_field))
    return _with_nulls(column, [items[start:end] for start, end in pairwise(offsets)])


def _arrays(column: pa.Array, field: pa.Field) -> list[Any]:
    # flatten() leaves out what lies under a NULL, which may be anything.
    size, items = column.type.list_size, to_python(column.flatten(), _inner(field, field.type.value_field))
    arrays = (items[position * size : (position + 1) * size] for position in range(len(column)))
    return [None if valid is None else next(arrays) for valid in _with_nulls(column, [True] * len(column))]


def _structs(column: pa.Array, field: pa.Field) -> list[Any]:
    names = [member.name for member in column.type]
    members = [to_python(each, _inner(field, of)) for each, of in zip(column.flatten(), field.type, strict=True)]
    return _with_nulls(column, [dict(zip(names, values, strict=True)) for values in zip(*members, strict=True)])


def _hashable(key: Any) -> Any:
    if isinstance(key, dict):
        return tuple(map(_hashable, key.values()))
    return tuple(map(_hashable, key)) if isinstance(key, list) else key


def _maps(column: pa.Array, field: pa.Field) -> list[Any]:
    first, size, offsets = _spans(column)
    entries = column.values.slice(first, size)
    keys = to_python(entries.field(0), _inner(field, field.type.key_field))
    if pa.types.is_nested(column.type.key_type):
        keys = list(map(_hashable, keys))
    pairs = list(zip(keys, to_python(entries.field(1), _inner(field, field.type.item_field)), strict=True))
    return _with_nulls(column, [dict(pairs[start:end]) for start, end in pairwise(offsets)])


_READERS: dict[int, Callable[[pa.Array, pa.Field], list[Any]]] = {
    pa.bool_().id: _booleans,
    pa.binary().id: _blobs,
    pa.string().id: _texts,
    pa.decimal128(1).id: _decimals,
    pa.date32().id: _dates,
    pa.time64("us").id: _times,
    pa.timestamp("us").id: _timestamps,
    pa.month_day_nano_interval().id: _intervals,
    pa.list_(pa.null()).id: _lists,
    pa.list_(pa.null(), 1).id: _arrays,
    pa.struct([]).id: _structs,
    pa.map_(pa.int8(), pa.null()).id: _maps,
}

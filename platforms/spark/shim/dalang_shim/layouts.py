"""Converts between the Arrow of workers and that in which Spark holds the same values: see platforms/spark/types.h.

Nothing here calls `pa.array`, which would import pandas in each of Spark's processes.
"""

from __future__ import annotations

from typing import Any

import pyarrow as pa

_is = pa.types
_TICKS = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_INFINITY = 2**63 - 1
_NANOSECONDS = 1000


def converted(array: pa.Array, target: pa.DataType) -> pa.Array:
    """Raises ArrowInvalid for a value that does not fit."""
    source = array.type
    if source == target:
        return array
    if _is.is_dictionary(source):
        return converted(array.dictionary_decode(), target)
    if _is.is_interval(source):
        return _interval_members(array, target)
    if _is.is_interval(target):
        return _intervals(array)
    if _is.is_struct(target):
        members = [converted(array.field(at), member.type) for at, member in enumerate(target)]
        return _assembled(target, array, [], members)
    if _is.is_nested(target):
        return _lists(array, target)
    if _is.is_timestamp(source) and _is.is_timestamp(target):
        return _rescaled(array.view(pa.int64()), _TICKS[source.unit], _TICKS[target.unit]).view(target)
    if _is.is_temporal(source) or _is.is_temporal(target):
        return array.view(target)
    return array.cast(target)


def meaning(kind: pa.DataType) -> Any:
    """Equal for types that differ only in their layout."""
    if _is.is_dictionary(kind):
        return meaning(kind.value_type)
    if _is.is_map(kind):
        return "map", meaning(kind.key_type), meaning(kind.item_type)
    if _is.is_struct(kind):
        return "struct", *(meaning(member.type) for member in kind)
    if _is.is_nested(kind) and kind.num_fields == 1:
        return "list", getattr(kind, "list_size", None), meaning(kind.field(0).type)
    if _is.is_timestamp(kind):
        return "timestamp", kind.unit, kind.tz is None
    if _is.is_decimal(kind):
        return "decimal", kind.precision, kind.scale
    return str(kind).removeprefix("large_").removesuffix("_view")


def flags(rows: int) -> pa.Array:
    """The one column of rows that have none."""
    return pa.Array.from_buffers(pa.bool_(), rows, [None, pa.py_buffer(b"\xff" * ((rows + 7) // 8))])


def _assembled(kind: pa.DataType, like: pa.Array, buffers: list[Any], children: list[pa.Array] | None) -> pa.Array:
    """An array with the NULLs of `like`."""
    validity = like.is_valid().buffers()[1] if like.null_count else None
    return pa.Array.from_buffers(kind, len(like), [validity, *buffers], children=children)


def _lists(array: pa.Array, target: pa.DataType) -> pa.Array:
    if not (_is.is_list(array.type) or _is.is_map(array.type)):
        array = array.cast(pa.list_(array.type.value_field))
    element = target.field(0)
    elements = [converted(array.values, element.type)]
    kind = target if _is.is_map(target) else pa.list_(element)
    lists = pa.Array.from_buffers(kind, len(array), array.buffers()[:2], offset=array.offset, children=elements)
    return lists if kind == target else lists.cast(target)


def _number(value: int) -> pa.Scalar:
    return pa.Array.from_buffers(pa.int64(), 1, [None, pa.py_buffer(value.to_bytes(8, "little", signed=True))])[0]


def _rescaled(ticks: pa.Array, source: int, target: int) -> pa.Array:
    if source == target:
        return ticks
    import pyarrow.compute as pc

    is_infinite = pc.equal(pc.abs(ticks), _number(_INFINITY))
    finite = pc.if_else(is_infinite, _number(0), ticks)
    if source > target:
        return pc.if_else(is_infinite, ticks, pc.divide(finite, _number(source // target)))
    return pc.if_else(is_infinite, ticks, pc.multiply_checked(finite, _number(target // source)))


def _values(array: pa.Array, code: Any) -> memoryview:
    width = array.type.bit_width // 8
    data = memoryview(array.buffers()[1] or b"").cast("B")
    values: memoryview = data[array.offset * width : (array.offset + len(array)) * width].cast(code)
    return values


def _interval_members(array: pa.Array, target: pa.DataType) -> pa.Array:
    import pyarrow.compute as pc

    def member(kind: pa.DataType, values: memoryview) -> pa.Array:
        return _assembled(kind, array, [pa.py_buffer(values.tobytes())], None)

    months, days = (member(pa.int32(), _values(array, "i")[at::4]) for at in (0, 1))
    microseconds = pc.divide(member(pa.int64(), _values(array, "q")[1::2]), _number(_NANOSECONDS))
    return _assembled(target, array, [], [months, days, microseconds])


def _intervals(array: pa.Array) -> pa.Array:
    import pyarrow.compute as pc

    months, days, microseconds = array.flatten()
    data = memoryview(bytearray(16 * len(array)))
    if len(array):
        data.cast("i")[0::4] = _values(months, "i")
        data.cast("i")[1::4] = _values(days, "i")
        data.cast("q")[1::2] = _values(pc.multiply_checked(microseconds, _number(_NANOSECONDS)), "q")
    return _assembled(pa.month_day_nano_interval(), array, [pa.py_buffer(data)], None)

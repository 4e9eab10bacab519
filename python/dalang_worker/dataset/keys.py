"""Keys as bytes, which the engine can join and sort without knowing Python.

Two keys have the same bytes exactly if `==` holds for them, except that NaN equals itself. The bytes sort as the keys
do. They are the same in every process. No encoding is a prefix of another, so a tuple's is its items' in a row.
"""

from __future__ import annotations

import dataclasses
import math
import numbers
import struct
from collections.abc import Callable, Iterable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from fractions import Fraction
from types import NoneType
from typing import Any
from uuid import UUID

from dalang_worker.failure import Misfit

# The first byte. It orders the kinds that Python cannot compare with each other.
_END = b"\x00"
_NEGATIVE, _POSITIVE = 0x10, 0x11
_NAN = b"\x12"
_COMPLEX = b"\x13"
_TEXT, _BYTES, _UUID = b"\x20", b"\x21", b"\x22"
_DATE, _DATETIME, _INSTANT, _TIME, _ZONED_TIME, _DURATION = (bytes([tag]) for tag in range(0x30, 0x36))
_TUPLE, _LIST, _SET, _DICT, _ENUM, _RECORD = (bytes([tag]) for tag in range(0x40, 0x46))
_NONE = b"\xf0"

# Where a number lies, beside the float that is nearest to it.
_BELOW, _EXACT, _ABOVE = 0, 1, 2
_pack_float = struct.Struct(">BdB").pack
_INVERTED = bytes(range(255, -1, -1))
_EXACT_INTEGERS = 2**53
_MOST_EXPONENT = 10_000
"""Of a Decimal, whose ratio would otherwise take unbounded time and memory."""


def encode(key: Any) -> bytes:
    """The bytes of one key. Raises Misfit for one whose equality is not known."""
    return _encoders[type(key)](key)


def encode_all(keys: Iterable[Any]) -> list[bytes]:
    """The bytes of each key."""
    encoders = _encoders
    try:
        return [encoders[type(key)](key) for key in keys]
    except RecursionError:
        raise Misfit("a key holds itself, or is nested too deeply") from None


def compares_members(kind: type) -> bool:
    """Whether the class has the `==` that `dataclass` writes."""
    code = getattr(kind.__eq__, "__code__", None)
    return dataclasses.is_dataclass(kind) and code is not None and code.co_filename == "<string>"


def _negated(positive: bytes) -> bytes:
    return bytes([_NEGATIVE]) + positive[1:].translate(_INVERTED)


def _float(value: float) -> bytes:
    if value >= 0:
        return _pack_float(_POSITIVE, value + 0.0, _EXACT)  # The sum makes 0.0 of -0.0.
    return _negated(_pack_float(_POSITIVE, -value, _EXACT)) if value < 0 else _NAN


def _integer(value: int) -> bytes:
    if 0 <= value <= _EXACT_INTEGERS:
        return _pack_float(_POSITIVE, value, _EXACT)
    return _float(float(value)) if -_EXACT_INTEGERS <= value < 0 else _ratio(int(value), 1)


def _ratio(top: int, bottom: int) -> bytes:
    """The nearest float, and if that is not the number, its continued fraction, of which each number has one."""
    if top < 0:
        return _negated(_ratio(-top, bottom))
    try:
        nearest = top / bottom
        near_top, near_bottom = nearest.as_integer_ratio()
        excess = top * near_bottom - near_top * bottom
    except OverflowError:
        nearest, excess = math.inf, -1
    if excess == 0:
        return _pack_float(_POSITIVE, nearest, _EXACT)
    terms = []
    while bottom:
        whole, rest = divmod(top, bottom)
        size = (whole.bit_length() + 7) // 8
        terms.append((bytes([size]) if size < 0xFE else b"\xfe" + size.to_bytes(8)) + whole.to_bytes(size))
        top, bottom = bottom, rest
    terms.append(b"\xff")  # An endless term, which adds nothing.
    # A greater term at an odd place makes a smaller number.
    terms[1::2] = [term.translate(_INVERTED) for term in terms[1::2]]
    return _pack_float(_POSITIVE, nearest, _ABOVE if excess > 0 else _BELOW) + b"".join(terms)


def _decimal(value: Decimal) -> bytes:
    if not value.is_finite():
        return _NAN if value.is_nan() else _float(float(value))
    if value and abs(value.adjusted()) > _MOST_EXPONENT:
        raise Misfit(f"the Decimal {value:.3e} cannot be a key, since its exponent is beyond {_MOST_EXPONENT}")
    return _ratio(*value.as_integer_ratio())


def _complex(value: complex) -> bytes:
    return _COMPLEX + _float(value.real) + _float(value.imag) if value.imag else _float(value.real)


def _text(value: str) -> bytes:
    return _TEXT + value.encode("utf-8", "surrogatepass").replace(b"\0", b"\0\xff") + b"\0\1"


def _bytes(value: bytes | bytearray) -> bytes:
    return _BYTES + bytes(value).replace(b"\0", b"\0\xff") + b"\0\1"


def _microseconds(span: timedelta) -> int:
    return (span.days * 86_400 + span.seconds) * 10**6 + span.microseconds


def _ticks(microseconds: int, nanoseconds: int = 0) -> bytes:
    return (microseconds * 1000 + nanoseconds + (1 << 79)).to_bytes(10)


def _clock(value: datetime | time) -> int:
    return ((value.hour * 60 + value.minute) * 60 + value.second) * 10**6 + value.microsecond


def _datetime(value: datetime, nanoseconds: int = 0) -> bytes:
    local = value.toordinal() * 86_400 * 10**6 + _clock(value)
    offset = None if value.tzinfo is None else value.replace(fold=0).utcoffset()
    if offset is None:
        return _DATETIME + _ticks(local, nanoseconds)
    # A time that its zone repeats or skips equals only the same reading of the clock in that zone.
    zone = _END if offset == value.replace(fold=1).utcoffset() else _text(str(value.tzinfo))
    return _INSTANT + _ticks(local - _microseconds(offset), nanoseconds) + zone


def _time(value: time) -> bytes:
    offset = value.utcoffset()
    if offset is None:
        return _TIME + _ticks(_clock(value))
    return _ZONED_TIME + _ticks(_clock(value) - _microseconds(offset))


def _items(tag: bytes) -> Callable[[Iterable[Any]], bytes]:
    return lambda items: tag + b"".join([_encoders[type(item)](item) for item in items]) + _END


def _set(items: Iterable[Any]) -> bytes:
    return _SET + b"".join(sorted(map(encode, items))) + _END


def _dict(items: Mapping[Any, Any]) -> bytes:
    return _DICT + b"".join(sorted(encode(key) + encode(value) for key, value in items.items())) + _END


def _class_name(kind: type) -> bytes:
    # Not the qualified name, which a class loses when it is pickled by value.
    return _text(f"{kind.__module__}.{kind.__name__}")


def _enum(member: Enum) -> bytes:
    try:
        value = encode(member.value)
    except Misfit:
        value = _NONE
    return _ENUM + _class_name(type(member)) + value + encode(member.name)


def _record(kind: type) -> Callable[[Any], bytes]:
    writer: Any = next(base for base in kind.__mro__ if "__eq__" in vars(base))
    names = [member.name for member in dataclasses.fields(writer) if member.compare]
    members = _items(_RECORD + _class_name(kind))
    return lambda record: members([getattr(record, name) for name in names])


def _refuse(key: Any) -> bytes:
    raise Misfit(
        f"an object of type {type(key).__name__} cannot be a key, since no other process can tell what equals it. "
        "Use strings, bytes, numbers, dates, times, UUIDs, enums, or tuples, lists, sets, dicts or dataclasses of them"
    )


def _numpy_scalar(key: Any) -> bytes:
    plain = key.item()
    return _refuse(key) if type(plain) is type(key) else encode(plain)


# A subclass comes before its base.
_BUILT_IN: dict[type, Callable[[Any], bytes]] = {
    NoneType: lambda _: _NONE,
    bool: _integer,
    int: _integer,
    float: _float,
    Decimal: _decimal,
    Fraction: lambda value: _ratio(value.numerator, value.denominator),
    complex: _complex,
    str: _text,
    bytes: _bytes,
    bytearray: _bytes,
    UUID: lambda value: _UUID + value.bytes,
    datetime: _datetime,
    date: lambda value: _DATE + value.toordinal().to_bytes(3),
    time: _time,
    timedelta: lambda value: _DURATION + _ticks(_microseconds(value)),
    tuple: _items(_TUPLE),
    list: _items(_LIST),
    set: _set,
    frozenset: _set,
    dict: _dict,
}


def _encoder(kind: type) -> Callable[[Any], bytes]:
    equality: object = kind.__eq__
    for base, encoder in _BUILT_IN.items():
        if equality is base.__eq__ and issubclass(kind, base):
            return encoder
    if equality is Enum.__eq__ and issubclass(kind, Enum):
        return _enum
    if compares_members(kind):
        return _record(kind)
    package = kind.__module__.partition(".")[0]
    if package == "numpy" and kind.__name__ != "timedelta64":
        is_plain = issubclass(kind, numbers.Number | str | bytes) or kind.__name__ in ("bool", "bool_")
        return _numpy_scalar if is_plain else _refuse
    if package == "pandas" and kind.__name__ == "Timestamp":
        return lambda value: _datetime(value.to_pydatetime(warn=False), value.nanosecond)
    return _refuse


class _Encoders(dict[type, Callable[[Any], bytes]]):
    def __missing__(self, kind: type) -> Callable[[Any], bytes]:
        # Each job brings its own copies of the user's classes, which must not pile up in a worker.
        if len(self) > 1000:
            self.clear()
        self[kind] = encoder = _encoder(kind)
        return encoder


_encoders = _Encoders()

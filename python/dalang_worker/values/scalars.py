"""One Python value as what its column stores. A value that would change is refused, with the remedy."""

from __future__ import annotations

import json
import math
import numbers
import struct
import sys
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from functools import partial
from typing import Any
from uuid import UUID

import pyarrow as pa

from dalang_worker.values.reading import EPOCH, EPOCH_DAY, EXACT, INTERVAL, NANOSECONDS, ZONED_EPOCH
from dalang_worker.values.sql_types import carried_type

_MICROSECOND = timedelta(microseconds=1)
_DAY_NANOSECONDS = 86_400 * 10**9
_SINGLE = struct.Struct("f")
_OTHER_TYPE = "convert it, or declare another type"


class Refused(Exception):
    """Its argument is the remedy."""


def plain(value: Any) -> Any:
    """The built-in value that an enum's member, or a scalar of numpy, pandas or pyarrow, stands for."""
    package = type(value).__module__.partition(".")[0]
    if package == "numpy" and isinstance(value, sys.modules["numpy"].generic):
        if value.dtype.kind in "mM":
            # item() gives a bare number for nanoseconds.
            return pa.array(value.reshape(1))[0].as_py()
        return value.item()
    if package == "pandas" and (value is sys.modules["pandas"].NA or value is sys.modules["pandas"].NaT):
        return None
    if isinstance(value, pa.Scalar):
        return value.as_py()
    return plain(value.value) if isinstance(value, Enum) else value


def converter(field: pa.Field) -> Callable[[Any], Any]:
    """What turns a value, other than None, into the number, text or bytes that this field's buffer holds."""
    kind, is_ = field.type, pa.types
    if is_.is_integer(kind):
        least = -(2 ** (kind.bit_width - 1)) if is_.is_signed_integer(kind) else 0
        return partial(_integer, least, least + 2**kind.bit_width - 1)
    if is_.is_floating(kind):
        return _single if kind.bit_width == 32 else _double
    if is_.is_decimal(kind):
        return partial(_decimal, kind.precision, kind.scale)
    if is_.is_timestamp(kind):
        return partial(_timestamp, kind.tz is not None, NANOSECONDS[kind.unit])
    if is_.is_string(kind):
        return {"UUID": _uuid, "JSON": _json}.get(carried_type(field) or "", _text)
    return _PLAIN[kind]


def _check_number(value: Any) -> None:
    if isinstance(value, bool):
        raise Refused("use int() to make a number of it, or declare BOOLEAN")
    if not isinstance(value, numbers.Real | Decimal):
        raise Refused(_OTHER_TYPE)


def _integer(least: int, most: int, value: Any) -> int:
    _check_number(value)
    if value.is_nan() if isinstance(value, Decimal) else value != value:
        raise Refused("give None for a missing value, or declare DOUBLE")
    if not least <= value <= most:
        raise Refused(f"the type holds {least} to {most}; declare a wider one")
    if value != int(value):
        raise Refused("round it, or declare DOUBLE or DECIMAL")
    return int(value)


def _double(value: Any) -> float:
    _check_number(value)
    try:
        number = float(value)
    except (OverflowError, ValueError):
        raise Refused("it is out of range") from None
    if number != value and not math.isnan(number):
        raise Refused("it would be rounded; use float() to allow that, or declare an exact type")
    return number


def _single(value: Any) -> float:
    """A float is rounded, since declaring FLOAT asks for that. An exact number is not."""
    number = _double(value)
    narrow: float = _SINGLE.unpack(_SINGLE.pack(number))[0]
    if math.isinf(narrow) and not math.isinf(number):
        raise Refused("it is out of range; declare DOUBLE")
    if narrow != number and not isinstance(value, float):
        raise Refused("it would be rounded; use float() to allow that, or declare an exact type")
    return narrow


def _decimal(width: int, scale: int, value: Any) -> bytes:
    if type(value) is not Decimal:
        _check_number(value)
        if not isinstance(value, int | float | Decimal):
            raise Refused(_OTHER_TYPE)
        # A float means the digits that Python prints for it.
        value = Decimal(repr(value)) if isinstance(value, float) else Decimal(value)
    if not value.is_finite():
        raise Refused("give None for a missing value, or declare DOUBLE")
    if value and value.adjusted() >= width - scale:
        raise Refused(f"the type holds {width - scale} digits before the point; declare a wider one")
    scaled = value.scaleb(scale, EXACT)
    number = int(scaled)
    if number != scaled:
        raise Refused(f"round it to {scale} places, or declare more")
    return number.to_bytes(16, sys.byteorder, signed=True)


def _boolean(value: Any) -> bool:
    if not isinstance(value, bool):
        raise Refused("use bool(), or declare another type")
    return value


def _text(value: Any) -> str:
    if not isinstance(value, str):
        raise Refused(
            "decode it, or declare BLOB" if isinstance(value, bytes) else "use str(), or declare another type"
        )
    try:
        value.encode()
    except UnicodeEncodeError:
        raise Refused("it has a lone surrogate, which UTF-8 cannot hold; encode it and declare BLOB") from None
    return value


def _uuid(value: Any) -> str:
    try:
        return str(value if isinstance(value, UUID) else UUID(_text(value)))
    except (ValueError, Refused):
        raise Refused("give a uuid.UUID, or its text") from None


def _json(value: Any) -> str:
    try:
        json.loads(_text(value))
    except (ValueError, Refused):
        raise Refused("give JSON text, as json.dumps() does") from None
    return str(value)


def _blob(value: Any) -> bytes:
    if not isinstance(value, bytes | bytearray | memoryview):
        raise Refused("encode it, or declare VARCHAR" if isinstance(value, str) else _OTHER_TYPE)
    return bytes(value)


def _date(value: Any) -> int:
    if isinstance(value, datetime):
        raise Refused("use .date() to drop its time, or declare TIMESTAMP")
    if not isinstance(value, date):
        raise Refused("give a datetime.date")
    return value.toordinal() - EPOCH_DAY


def _time(value: Any) -> int:
    if not isinstance(value, time):
        raise Refused("give a datetime.time")
    if value.tzinfo is not None:
        raise Refused("the type has no time zone; use .replace(tzinfo=None)")
    return ((value.hour * 60 + value.minute) * 60 + value.second) * 10**6 + value.microsecond


def _timestamp(zoned: bool, unit: int, value: Any) -> int:
    if not isinstance(value, datetime):
        raise Refused("use datetime.combine(), or declare DATE" if isinstance(value, date) else "give a datetime")
    if (value.utcoffset() is not None) != zoned:
        raise Refused(
            "it has no time zone; give it one, or declare TIMESTAMP"
            if zoned
            else "it has a time zone; declare TIMESTAMPTZ, or use .replace(tzinfo=None)"
        )
    # A pandas.Timestamp is a datetime with nanoseconds besides.
    since = datetime.__sub__(value, ZONED_EPOCH if zoned else EPOCH)
    ticks, rest = divmod(since // _MICROSECOND * 1000 + getattr(value, "nanosecond", 0), unit)
    if rest:
        raise Refused("it is finer than the type; round it, or declare a finer one")
    if abs(ticks) >= 2**63 - 1:
        raise Refused("it is out of range; declare TIMESTAMP")
    return ticks


def _interval(value: Any) -> bytes:
    if isinstance(value, pa.MonthDayNano):
        months, days, nanoseconds = value
    elif isinstance(value, timedelta):
        total = ((value.days * 86_400 + value.seconds) * 10**6 + value.microseconds) * 1000
        total += getattr(value, "nanoseconds", 0)
        # Toward zero, so that minus a second is not minus a day plus the rest.
        months, days = 0, abs(total) // _DAY_NANOSECONDS * (1 if total > 0 else -1)
        nanoseconds = total - days * _DAY_NANOSECONDS
    else:
        raise Refused("give a datetime.timedelta, or a pyarrow.MonthDayNano")
    if nanoseconds % 1000:
        raise Refused("round it to microseconds")
    try:
        return INTERVAL.pack(months, days, nanoseconds)
    except struct.error:
        raise Refused("it is out of range") from None


_PLAIN: dict[pa.DataType, Callable[[Any], Any]] = {
    pa.bool_(): _boolean,
    pa.binary(): _blob,
    pa.date32(): _date,
    pa.time64("us"): _time,
    pa.month_day_nano_interval(): _interval,
}

"""An operator's arguments as Python values. docs/plans.md has the forms that stand for what JSON lacks."""

from __future__ import annotations

import contextlib
import os
import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any
from uuid import UUID

from dalang_worker.failure import Misuse


def decode_arguments(arguments: dict[str, Any]) -> dict[str, Any]:
    return {name: _decoded(name, value) for name, value in arguments.items()}


def _decoded(name: str, value: Any) -> Any:
    match value:
        case list():
            return [_decoded(name, item) for item in value]
        case {"double": text}:
            return float(text)
        case {"bytes": digits}:
            return os.fsdecode(bytes.fromhex(digits))
        case {"type": sql, "text": text}:
            with contextlib.suppress(KeyError, ValueError, ArithmeticError):
                return _READERS[sql.upper().partition("(")[0].strip()](text)
            raise Misuse(f"the argument {name!r} is the {sql} {text!r}, which Python cannot read; pass it as text")
    return value


def _blob(text: str) -> bytes:
    return re.sub(rb"\\x([0-9a-fA-F]{2})", lambda escape: bytes([int(escape[1], 16)]), text.encode("ascii"))


def _interval(text: str) -> timedelta:
    """Whole numbers of units that have a fixed length."""
    words, total = text.lower().split(), timedelta()
    for count, unit in zip(words[::2], words[1::2], strict=True):
        if (units := unit.removesuffix("s") + "s") not in _UNITS:
            raise ValueError(unit)
        total += timedelta(**{units: int(count)})
    return total


def _timestamp(text: str) -> datetime:
    if re.search(r"\.\d{6}0*[1-9]", text):
        raise ValueError("it has nanoseconds")
    return datetime.fromisoformat(text)


_UNITS = ("weeks", "days", "hours", "minutes", "seconds", "milliseconds", "microseconds")
_INTEGERS = ("TINYINT", "SMALLINT", "INTEGER", "BIGINT", "HUGEINT")
_READERS: dict[str, Callable[[str], Any]] = {
    **dict.fromkeys([*_INTEGERS, *(f"U{each}" for each in _INTEGERS), "INT"], int),
    **dict.fromkeys(["FLOAT", "DOUBLE"], float),
    **dict.fromkeys(["DECIMAL", "NUMERIC"], Decimal),
    **dict.fromkeys(["VARCHAR", "TEXT", "JSON"], str),
    **dict.fromkeys(["TIME", "TIMETZ"], time.fromisoformat),
    **dict.fromkeys(["TIMESTAMP", "TIMESTAMP_S", "TIMESTAMP_MS", "TIMESTAMP_NS"], _timestamp),
    **dict.fromkeys(["TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"], _timestamp),
    "DATE": date.fromisoformat,
    "INTERVAL": _interval,
    "UUID": UUID,
    "BLOB": _blob,
}

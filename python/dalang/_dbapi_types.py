"""The exceptions, type objects and constructors that PEP 249 asks of `dalang.dbapi`."""

from __future__ import annotations

import datetime
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NamedTuple

from dalang import _errors


class Error(_errors.Error):
    """The base of what a connection raises. The error of the rest of the package, if any, is its `__cause__`."""


class InterfaceError(Error):
    """The connection or the cursor is closed."""


class DatabaseError(Error):
    """The base of the errors of statements, and itself the failure of a user's function."""


class DataError(DatabaseError):
    """The statement failed on its data: an overflow, a failed cast, a value that does not fit its column."""


class IntegrityError(DataError):
    """A constraint or an assertion does not hold."""


class OperationalError(DatabaseError):
    """A source cannot be reached, read or written, or the job was stopped."""


class InternalError(DatabaseError):
    """A fault in dalang or in a plugin."""


class ProgrammingError(DatabaseError):
    """The statement, a parameter or a setting is wrong, or a method was called at the wrong time."""


class NotSupportedError(DatabaseError):
    """Nothing raises it: a statement that dalang lacks is a ProgrammingError."""


_KINDS: dict[type[_errors.Error], type[Error]] = {
    _errors.UsageError: ProgrammingError,
    _errors.QueryError: ProgrammingError,
    _errors.SourceError: OperationalError,
    _errors.TimedOut: OperationalError,
    _errors.Cancelled: OperationalError,
    _errors.AssertionFailed: IntegrityError,
    _errors.DataError: DataError,
    _errors.InternalError: InternalError,
}
# Only the engines' words tell a constraint from other faults in the data.
_BROKEN_CONSTRAINT = re.compile(r"violates [a-z -]+ constraint|constraint failed", re.IGNORECASE)


@contextmanager
def standard_errors() -> Iterator[None]:
    """Raises these errors in place of the package's."""
    try:
        yield
    except Error:
        raise
    except _errors.Error as error:
        kind = next((ours for theirs, ours in _KINDS.items() if isinstance(error, theirs)), DatabaseError)
        standard = (IntegrityError if kind is DataError and _BROKEN_CONSTRAINT.search(str(error)) else kind)(str(error))
        standard.retryable = error.retryable
        raise standard from error


class Column(NamedTuple):
    """An item of `Cursor.description`."""

    name: str
    type_code: str
    """The type as SQL spells it. It also equals one of STRING, BINARY, NUMBER and DATETIME, if any fits."""
    display_size: None = None
    internal_size: None = None
    precision: int | None = None
    scale: int | None = None
    null_ok: None = None


def describe(name: str, sql_type: str) -> Column:
    if decimal := re.fullmatch(r"DECIMAL\((\d+),(\d+)\)", sql_type):
        return Column(name, sql_type, precision=int(decimal[1]), scale=int(decimal[2]))
    return Column(name, sql_type)


class TypeGroup:
    """Equals the `type_code` of each column of its types."""

    def __init__(self, name: str, pattern: str) -> None:
        self._name = name
        self._pattern = re.compile(pattern, re.DOTALL)

    def __eq__(self, other: object) -> bool:
        return self is other or (isinstance(other, str) and self._pattern.fullmatch(other) is not None)

    def __hash__(self) -> int:
        return hash(self._name)

    def __repr__(self) -> str:
        return f"dalang.dbapi.{self._name}"


STRING = TypeGroup("STRING", r"VARCHAR|JSON|ENUM\(.*\)")
BINARY = TypeGroup("BINARY", r"BLOB")
NUMBER = TypeGroup("NUMBER", r"U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|DECIMAL\(.*\)|BOOLEAN")
DATETIME = TypeGroup("DATETIME", r"DATE|TIME[A-Z_ ]*|INTERVAL")
ROWID = TypeGroup("ROWID", r"(?!)")

Date = datetime.date
Time = datetime.time
Timestamp = datetime.datetime
Binary = bytes


def DateFromTicks(ticks: float) -> datetime.date:
    """The local date at that many seconds since 1970."""
    return TimestampFromTicks(ticks).date()


def TimeFromTicks(ticks: float) -> datetime.time:
    """The local time of day at that many seconds since 1970."""
    return TimestampFromTicks(ticks).time()


def TimestampFromTicks(ticks: float) -> datetime.datetime:
    """The local date and time at that many seconds since 1970."""
    return datetime.datetime.fromtimestamp(ticks)

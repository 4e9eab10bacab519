"""Rows on their way into and out of a DB-API cursor."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from datetime import date, datetime
from decimal import Decimal
from itertools import batched, chain, islice
from typing import TYPE_CHECKING, Any

from dalang import _errors
from dalang._arguments import Parameters
from dalang._dbapi_types import ProgrammingError
from dalang._results import Result, Stream

if TYPE_CHECKING:
    import pyarrow as pa

_NAME = r'(?:\w++|(?:"[^"]*+")++)'
_PLAIN_INSERT = re.compile(
    rf"(?P<head>\s*INSERT\s+INTO\s+{_NAME}(?:\.{_NAME})*\s*(?:\(\s*{_NAME}(?:\s*,\s*{_NAME})*\s*\)\s*)?)"
    r"\bVALUES\s*(?P<row>\(\s*\?(?:\s*,\s*\?)*\s*\))[\s;]*",
    re.IGNORECASE,
)
_ROWS_PER_TABLE = 65_536
# Planning a VALUES list takes longer for each value as it grows.
_VALUES_PER_LIST = 400


class PendingRows:
    """A query's rows that have not been fetched."""

    def __init__(self, source: Stream | Result) -> None:
        self._stream = source if isinstance(source, Stream) else None
        self._held: deque[pa.RecordBatch] = deque(() if isinstance(source, Stream) else source.to_arrow().to_batches())
        self._rows: Iterator[tuple[Any, ...]] = iter(())
        self._failure: Exception | None = None
        self._count = 0
        self.total: int | None = None
        """Known once all were fetched."""
        # So that a query that fails at once does so in execute().
        self._read()
        if self._failure:
            raise self._failure

    def take(self, most: int | None) -> list[tuple[Any, ...]]:
        taken = list(islice(self._rows, most))
        try:
            while (most is None or len(taken) < most) and self._convert():
                taken += islice(self._rows, None if most is None else most - len(taken))
        except KeyboardInterrupt:
            self._give_up()
            raise
        return taken

    def hold(self) -> None:
        """Reads the rest into memory, which ends the query."""
        try:
            while self._stream is not None:
                self._read()
        except KeyboardInterrupt:
            self._give_up()
            raise

    def close(self) -> None:
        stream, self._stream = self._stream, None
        if stream is not None:
            stream.close()

    def _give_up(self) -> None:
        """Some rows may be lost, so the others must not be fetched as if they were all."""
        self._failure = _errors.Cancelled("the query was interrupted")
        self._held.clear()
        self._rows = iter(())
        self.close()

    def _read(self) -> None:
        if self._stream is None:
            return
        try:
            self._held.append(next(self._stream))
        except StopIteration:
            self.close()
        except _errors.Error as error:
            self._failure = error
            self.close()

    def _convert(self) -> bool:
        """Makes the next batch the current rows. After a failure it always raises, so no short result seems whole."""
        from dalang import _functions
        from dalang_worker import values

        if not self._held:
            self._read()
        if not self._held:
            if self._failure:
                raise self._failure
            self.total = self._count
            return False
        with _functions.own_errors():
            self._rows = iter(values.tuples_of(self._held[0]))
        self._count += len(self._held.popleft())
        return True


def merge_inserts(operation: str, rows: Iterable[Parameters]) -> Iterator[tuple[str, Parameters]]:
    """Each statement is a job, so a plain INSERT takes many rows at once. For others, that may change the meaning."""
    insert = _PLAIN_INSERT.fullmatch(operation)
    if insert is None:
        yield from ((operation, row) for row in rows)
        return
    width = insert["row"].count("?")
    for chunk in batched(_checked(rows, width), _ROWS_PER_TABLE):
        if (table := _as_table(chunk)) is not None:
            yield f"{insert['head']} SELECT * FROM dalang_parameters", {"dalang_parameters": table}
            continue
        for some in batched(chunk, max(1, _VALUES_PER_LIST // width)):
            yield f"{insert['head']} VALUES {', '.join([insert['row']] * len(some))}", list(chain(*some))


def _checked(rows: Iterable[Parameters], width: int) -> Iterator[tuple[object, ...]]:
    for number, row in enumerate(rows, 1):
        if isinstance(row, str | bytes | bytearray) or not isinstance(row, Sequence) or len(row) != width:
            raise ProgrammingError(f"row {number} of the parameters must be a list or a tuple of {width} values")
        yield tuple(row)  # The caller may fill the same list again.


def _as_table(rows: Sequence[tuple[object, ...]]) -> pa.Table | None:
    """None unless one Arrow type holds all of each column's values as they are."""
    import pyarrow as pa

    columns = list(zip(*rows, strict=True))
    if not all(map(_is_uniform, columns)):
        return None
    try:
        return pa.table({str(position): pa.array(column) for position, column in enumerate(columns)})
    except (OverflowError, TypeError, ValueError):
        return None


def _is_uniform(column: Sequence[Any]) -> bool:
    values = [value for value in column if value is not None]
    kinds = set(map(type, values))
    if kinds == {datetime}:
        return all(value.tzinfo is None for value in values)
    if kinds == {Decimal}:
        return len({value.as_tuple().exponent for value in values}) == 1
    return len(kinds) <= 1 and kinds <= {bool, bytes, date, float, int, str}

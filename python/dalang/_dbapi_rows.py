"""Rows on their way into and out of a DB-API cursor."""

from __future__ import annotations

import re
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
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
    rf"(?P<head>\s*INSERT\s+INTO\s+{_NAME}(?:\.{_NAME})*\s*(?:\(\s*{_NAME}(?:\s*,\s*{_NAME})*\s*\)\s*)?VALUES\s*)"
    r"(?P<row>\(\s*\?(?:\s*,\s*\?)*\s*\))[\s;]*",
    re.IGNORECASE,
)
_VALUES_PER_INSERT = 2000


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
    for chunk in batched(enumerate(rows, 1), max(1, _VALUES_PER_INSERT // width)):
        for number, row in chunk:
            if isinstance(row, str | bytes | bytearray) or not isinstance(row, Sequence) or len(row) != width:
                raise ProgrammingError(f"row {number} of the parameters must be a list or a tuple of {width} values")
        yield insert["head"] + ", ".join([insert["row"]] * len(chunk)), list(chain(*(row for _, row in chunk)))

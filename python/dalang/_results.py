"""Rows that a job has computed, and the forms in which Python takes them."""

from __future__ import annotations

import contextlib
import warnings
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, Self

from dalang import _core
from dalang._errors import DataError, Notice, UsageError
from dalang._report import Report

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    from dalang._context import Context
    from dalang._job import Job
    from dalang_worker.row import Row


class Field(NamedTuple):
    """A column: its name, and its type as SQL spells it."""

    name: str
    type: str


class _Exported:
    def __init__(self, capsule: object) -> None:
        self._capsule = capsule

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._capsule


class Result:
    """Rows in memory. They can be read any number of times, and outlive their context."""

    def __init__(self, native: _core.Result) -> None:
        self._native = native

    @property
    def fields(self) -> list[Field]:
        """The names and SQL types of the columns."""
        return [Field(*field) for field in self._native.fields()]

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        return self._native.stream(False)

    def to_arrow(self) -> pa.Table:
        """A pyarrow table in the same buffers."""
        return _reader(self).read_all()

    def _to_batch(self) -> pa.RecordBatch:
        return _reader(self).read_next_batch()

    def to_polars(self) -> pl.DataFrame:
        """A Polars data frame. An interval becomes a Duration, so one with months raises DataError."""
        import polars as pl

        fields = self.fields
        names = [field.name for field in fields]
        if len(set(names)) < len(names):
            repeated = next(name for name in names if names.count(name) > 1)
            raise DataError(f"Polars cannot hold several columns called {repeated!r}. Rename them first.")
        frame = pl.DataFrame(_Exported(self._native.stream(True)))
        for column, field in zip(frame, fields, strict=True):
            if column.dtype in (pl.Date, pl.Datetime):
                refuse_infinite(field, column.to_physical().min(), column.to_physical().max())
        return frame

    def to_pandas(self, *, arrow_dtypes: bool = False) -> pd.DataFrame:
        """A pandas data frame in which no value has changed.

        Columns have NumPy's types where those can hold them. Integers and booleans with NULLs get pandas' nullable
        types, and decimals, times and nested values stay in Arrow. With `arrow_dtypes` all do, and nothing is copied.
        """
        from dalang import _pandas

        table = None
        with contextlib.suppress(DataError):
            table = _reader(_Exported(self._native.stream(True))).read_all()
        return _pandas.to_frame(self.to_arrow() if table is None else table, self.fields, arrow_dtypes)

    def rows(self) -> list[Row]:
        """Python values. NULL is None, and a decimal is a Decimal."""
        return _rows_of(self.to_arrow())


class Stream:
    """A job that runs while its rows are read, once. Iterating gives `pyarrow.RecordBatch`es.

    Closing or dropping it stops the job.
    """

    def __init__(self, context: Context, make_job: Callable[[_core.Target], Job]) -> None:
        def start(target: _core.Target) -> _core.Job:
            self._job = job = make_job(target)._native
            context._note_report(lambda: Report._of(job.report()))
            return job

        self._context = context
        self._native: _core.Stream | None = _core.Stream(context._native, start)
        self._empty = Result(self._native.empty())
        self._ended = False

    @property
    def fields(self) -> list[Field]:
        """The names and SQL types of the columns."""
        return self._empty.fields

    @property
    def schema(self) -> pa.Schema:
        """The schema of its batches."""
        return _reader(self._empty).schema

    def report(self) -> Report:
        """What the job has done. It is complete once the stream has ended."""
        return Report._of(self._job.report())

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> pa.RecordBatch:
        if self._ended:
            raise StopIteration
        batch = self._open().next()
        if batch is not None:
            return Result(batch)._to_batch()
        self._ended = True
        warn_of(self._job.report())
        raise StopIteration

    def rows(self) -> Iterator[Row]:
        """The rest of it as Python values."""
        for batch in self:
            yield from _rows_of(batch)

    def to_arrow_reader(self) -> pa.RecordBatchReader:
        """The rest of it as a pyarrow reader, which raises dalang's errors."""
        import pyarrow as pa

        return pa.RecordBatchReader.from_batches(self.schema, self)

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Hands the rest of it to a consumer, which raises errors of its own with dalang's messages."""
        capsule = self._open().export()
        self._native = None
        return capsule

    def close(self) -> None:
        """Stops the job, if it still runs."""
        native, self._native = self._native, None
        if native is not None:
            native.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _open(self) -> _core.Stream:
        self._context._check()
        if self._native is None:
            raise UsageError("the stream is closed, or was handed to another library. Start a new one.")
        return self._native


def refuse_infinite(field: Field, least: object, greatest: object) -> None:
    """Takes the ends of a column of dates or timestamps as stored. A frame would show infinity as some far-off year."""
    infinity = 2**31 - 1 if field.type == "DATE" else 2**63 - 1
    if least == -infinity or greatest == infinity:
        raise DataError(
            f"the column {field.name!r} has an infinite {field.type}, which a data frame cannot hold. "
            "Replace it in the query, where isinf() finds it."
        )


def warn_of(report: _core.Report) -> None:
    """Says what the command would print on standard error, at the user's own line."""
    for message in report.messages():
        warnings.warn(message, Notice, skip_file_prefixes=(__file__.removesuffix("_results.py"),))


def _reader(source: Any) -> pa.RecordBatchReader:
    import pyarrow as pa

    return pa.RecordBatchReader.from_stream(source)


def _rows_of(rows: pa.Table | pa.RecordBatch) -> list[Row]:
    from dalang import _functions
    from dalang_worker import values

    with _functions.own_errors():
        return values.rows_of(rows)

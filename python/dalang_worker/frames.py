"""Arrow batches as pandas and Polars frames, and what a batch function returns as Arrow again."""

from __future__ import annotations

import contextlib
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, Literal

import pyarrow as pa

from dalang_worker import values
from dalang_worker.failure import Misfit
from dalang_worker.values.casts import check_names
from dalang_worker.values.sql_types import carried_type, carrier

Format = Literal["arrow", "pandas", "polars"]
FORMATS: tuple[Format, ...] = ("arrow", "pandas", "polars")

Columns = list[tuple[pa.Field, Any]]
"""Each is Arrow's, or a list of Python values with a field of the type null."""


def format_of(hint: Any) -> Format | None:
    """The library to which a hint such as `pandas.DataFrame` belongs."""
    package = str(getattr(hint, "__module__", "")).partition(".")[0]
    return next((each for each in FORMATS if package.removeprefix("py") == each), None)


def to_frame(rows: pa.RecordBatch | pa.Table, format: Format) -> Any:
    if format == "arrow":
        return rows
    series = [to_series(column, field, format) for column, field in zip(rows.columns, rows.schema, strict=True)]
    if format == "polars":
        return sys.modules["polars"].DataFrame(series)
    frame = sys.modules["pandas"].DataFrame(dict(enumerate(series)), copy=False)
    return frame.set_axis(rows.schema.names, axis="columns")


def to_series(column: pa.Array | pa.ChunkedArray, field: pa.Field, format: Format) -> Any:
    if format == "arrow":
        return column
    if pa.types.is_interval(column.type):
        column = _durations(column, field)
    if format == "polars":
        import polars

        return polars.Series(field.name, column)
    import pandas

    if carried_type(field) == "HUGEINT":
        # A sum of integers has this type, and nearly always fits 64 bits.
        with contextlib.suppress(pa.ArrowInvalid):
            column = column.cast(pa.int64())
    kind, is_ = column.type, pa.types
    if is_narrow_decimal(kind) or is_.is_date(kind) or is_.is_time(kind) or is_.is_nested(kind):
        return pandas.Series(pandas.arrays.ArrowExtensionArray(column), name=field.name)
    if column.null_count and (pa.types.is_integer(kind) or pa.types.is_boolean(kind)):
        # numpy would make floats of these, which rounds large integers.
        masked = "boolean" if pa.types.is_boolean(kind) else str(kind).title().replace("Ui", "UI")
        return column.to_pandas(types_mapper={kind: pandas.api.types.pandas_dtype(masked)}.get).rename(field.name)
    # A copy, since a view of Arrow's memory could not be assigned to.
    return column.to_pandas().rename(field.name).copy()


def is_narrow_decimal(kind: pa.DataType) -> bool:
    """Arrow's arithmetic fails where its result could have more than 38 digits, as any product of wider ones could."""
    return bool(pa.types.is_decimal(kind) and kind.precision <= 18)


def _durations(column: pa.Array | pa.ChunkedArray, field: pa.Field) -> pa.Array:
    intervals = values.to_python(column, field)
    if any(isinstance(each, pa.MonthDayNano) for each in intervals):
        raise Misfit(f"the column {field.name!r} has an interval with months, which only the format 'arrow' holds")
    return pa.array(intervals, pa.duration("us"))


def _is_a(value: Any, package: str, *names: str) -> bool:
    return package in sys.modules and isinstance(value, tuple(getattr(sys.modules[package], name) for name in names))


def results_of(result: Any) -> Iterator[Any]:
    """A function returns one batch, or yields any number."""
    is_many = isinstance(result, Iterator | list | pa.RecordBatchReader)
    return iter(result) if is_many else iter([result])


def column_of(name: str, column: Any) -> tuple[pa.Field, Any]:
    """An array, a series or a list, as an entry of Columns."""
    if _is_a(column, "polars", "Series"):
        # Arrow has neither of these.
        column = column.to_list() if str(column.dtype) in ("Object", "Int128", "UInt128") else column.to_arrow()
    elif _is_a(column, "pandas", "Series", "Index"):
        if column.dtype == object:
            column = [None if isinstance(each, float) and each != each else each for each in column]
        else:
            column = pa.array(column, from_pandas=True)
    elif _is_a(column, "numpy", "ndarray") and column.ndim:
        column = pa.array(column) if column.ndim == 1 and column.dtype.kind in "biufmM" else column.tolist()
    if isinstance(column, pa.Array | pa.ChunkedArray):
        return pa.field(name, column.type), column
    if isinstance(column, str | bytes) or not isinstance(column, Sequence):
        raise Misfit(f"{name!r} is one {type(column).__name__}, and a column is an array, a series or a list")
    return pa.field(name, pa.null()), list(column)


def columns_of(result: Any) -> Columns:
    if _is_a(result, "polars", "LazyFrame"):
        result = result.collect()
    if _is_a(result, "polars", "DataFrame"):
        return [column_of(series.name, series) for series in result.get_columns()]
    if _is_a(result, "pandas", "DataFrame"):
        # The keys of a groupby are in the index.
        keys = [name for name in result.index.names if name is not None and name not in result.columns]
        result = result.reset_index(keys) if keys else result
    elif not isinstance(result, Mapping):
        if not (hasattr(result, "__arrow_c_stream__") and hasattr(result, "columns")):
            raise Misfit(
                f"it returned {'None' if result is None else f'one {type(result).__name__}'}; a batch function returns "
                "or yields a pyarrow batch or table, a data frame, or a dict of columns"
            )
        table = result if isinstance(result, pa.RecordBatch | pa.Table) else pa.table(result)
        return list(zip(table.schema, table.columns, strict=True))
    return [column_of(str(name), column) for name, column in result.items()]


def to_column(given: pa.Field, column: Any, field: pa.Field) -> pa.Array | pa.ChunkedArray:
    """An entry of Columns in the field's type."""
    if isinstance(column, list):
        return values.to_arrow(column, field)
    if isinstance(column, pa.ChunkedArray):
        return pa.chunked_array([values.conform_column(chunk, field, given) for chunk in column.chunks], field.type)
    return values.conform_column(column, field, given)


def to_batches(result: Any, schema: pa.Schema) -> list[pa.RecordBatch]:
    """One result of a function, with the columns of the schema."""
    if isinstance(result, pa.RecordBatch):
        return [values.conform(result, schema)] if result.num_rows else []
    columns = columns_of(result)
    lengths = {len(column) for _, column in columns}
    if len(lengths) > 1:
        raise Misfit(f"its columns differ in length: {', '.join(f'{f.name} has {len(c)}' for f, c in columns)}")
    if not any(lengths):
        return []
    check_names([given.name for given, _ in columns], schema)
    by_name = {given.name: (given, column) for given, column in columns}
    table = pa.Table.from_arrays([to_column(*by_name[field.name], field) for field in schema], schema=schema)
    return list(table.to_batches())


def schema_of(result: Any, input: pa.Schema) -> pa.Schema:
    """The types of one result. A column's namesake in `input` says what its own values cannot."""
    namesakes = {field.name: field for field in input}
    fields = [_field_of(given, column, namesakes.get(given.name)) for given, column in columns_of(result)]
    return values.carrier_schema(pa.schema(fields))


def _field_of(given: pa.Field, column: Any, namesake: pa.Field | None) -> pa.Field:
    is_list = isinstance(column, list)
    if namesake is not None and (all(each is None for each in column) if is_list else given.type == pa.null()):
        return namesake
    field = values.field_of_sample(given.name, column) if is_list else carrier(given)
    if namesake is not None and namesake.type == field.type:
        # A data frame holds a UUID as text.
        with contextlib.suppress(Misfit):
            to_column(given, column, namesake)
            return namesake
    return field

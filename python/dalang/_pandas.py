"""Between pandas and Arrow, where pyarrow alone would change a value."""

from __future__ import annotations

import contextlib
import datetime
import uuid
from typing import Any

import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from dalang._errors import DataError
from dalang._results import Field, refuse_infinite
from dalang_worker.frames import is_narrow_decimal


def from_frame(frame: pd.DataFrame) -> pa.Table:
    frame = _with_index(frame)
    uuids = []
    for position, (name, column) in enumerate(frame.items()):
        kinds = _kinds_in(column) if column.dtype == object else set()
        if len(kinds) > 1:
            raise DataError(f"the column {name!r} mixes {' and '.join(sorted(kinds))}. Convert it to one type.")
        if kinds == {"times with a zone"}:
            raise DataError(f"the column {name!r} has times with a zone, which Arrow lacks. Convert it to text.")
        if kinds == {"UUIDs"}:
            uuids.append(position)
        # Arrow would hold periods as bare counts since 1970.
        if kinds == {"UUIDs"} or isinstance(column.dtype, pd.PeriodDtype):
            frame.isetitem(position, column.astype("string"))
    try:
        table = pa.Table.from_pandas(frame, preserve_index=False)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise DataError(f"cannot read the data frame: {'; '.join(map(str, error.args))}") from error
    for position in uuids:
        field = table.field(position).with_metadata({"dalang.type": "UUID"})
        table = table.set_column(position, field, table.column(position))
    for position, kind in enumerate(frame.dtypes):
        # pyarrow takes just the digits that these have, so a table made from them would refuse the next day's.
        field = table.field(position)
        if pd.api.types.is_object_dtype(kind) and pa.types.is_decimal128(field.type):
            wide = field.with_type(pa.decimal128(38, field.type.scale))
            table = table.set_column(position, wide, table.column(position).cast(wide.type))
    return table


def _with_index(frame: pd.DataFrame) -> pd.DataFrame:
    """An index holds data if it has a name, or labels. Any other, as a filter leaves behind, only numbers the rows."""
    # Without names, since pandas takes a level's position for a name wherever one is that number.
    index = frame.index.set_names([None] * frame.index.nlevels)
    result = frame.copy(deep=False)
    for level, name in reversed(list(enumerate(frame.index.names))):
        labels = index.get_level_values(level)
        if name is None and (labels.dtype.kind in "iu" or (index.nlevels == 1 and labels.inferred_type == "empty")):
            continue
        if name is None:
            name = "index" if index.nlevels == 1 and "index" not in frame.columns else f"level_{level}"
        if name not in result.columns:
            result.insert(0, name, labels)
        elif result[name].ndim != 1 or not labels.equals(pd.Index(result[name])):
            raise DataError(f"the data frame has both an index and another column called {name!r}. Rename one.")
    return result


def _kinds_in(column: pd.Series) -> set[str]:
    """pyarrow gives a column of dates and times the type of its first, and converts the others to that."""
    first = next((value for value in column.array if value is not None and not _is_nan(value)), None)
    is_guessed = isinstance(first, datetime.date | datetime.time | datetime.timedelta | uuid.UUID)
    return set(map(_kind_of, column.dropna())) if is_guessed else set()


def _is_nan(value: object) -> bool:
    return value is pd.NA or value is pd.NaT or (isinstance(value, float) and value != value)


def _kind_of(value: object) -> str:
    if isinstance(value, datetime.datetime):
        return "datetimes without a zone" if value.utcoffset() is None else "datetimes with a zone"
    if isinstance(value, datetime.timedelta):
        return "durations"
    if isinstance(value, datetime.time):
        return "times without a zone" if value.tzinfo is None else "times with a zone"
    return "dates" if isinstance(value, datetime.date) else f"{type(value).__name__}s"


def to_frame(table: pa.Table, fields: list[Field], arrow_dtypes: bool) -> pd.DataFrame:
    for column, field in zip(table.columns, fields, strict=True):
        if pa.types.is_date(column.type) or pa.types.is_timestamp(column.type):
            ends = pc.min_max(column)
            refuse_infinite(field, ends["min"].value, ends["max"].value)
    # Positions stand in for the names, which may repeat.
    names = [str(position) for position in range(len(fields))]
    if arrow_dtypes:
        frame = table.rename_columns(names).to_pandas(types_mapper=pd.ArrowDtype)
    else:
        columns = dict(zip(names, map(_narrowed, table.columns, fields), strict=True))
        masked = {name: column for name, column in columns.items() if _needs_mask(column)}
        plain = {name: column for name, column in columns.items() if name not in masked}
        frame = pa.table(plain).to_pandas(types_mapper=_kept_in_arrow, date_as_object=False)
        if masked:
            frame = pd.DataFrame({n: _masked(masked[n]) if n in masked else frame[n] for n in names}, copy=False)
    frame.columns = [field.name for field in fields]
    result: pd.DataFrame = frame
    return result


def _narrowed(column: pa.ChunkedArray, field: Field) -> pa.ChunkedArray:
    """A sum of integers is a HUGEINT, which Arrow holds as a decimal, though it nearly always fits 64 bits."""
    if field.type == "HUGEINT":
        with contextlib.suppress(pa.ArrowInvalid):
            return column.cast(pa.int64())
    return column


def _needs_mask(column: pa.ChunkedArray) -> bool:
    return bool(column.null_count and (pa.types.is_integer(column.type) or pa.types.is_boolean(column.type)))


def _masked(column: pa.ChunkedArray) -> Any:
    name = "boolean" if pa.types.is_boolean(column.type) else str(column.type).replace("int", "Int").replace("u", "U")
    return column.to_pandas(types_mapper=lambda _: pd.api.types.pandas_dtype(name))


def _kept_in_arrow(kind: pa.DataType) -> pd.ArrowDtype | None:
    """NumPy would hold these as objects, which are slow to make, and turn nested integers beside a NULL into floats."""
    stays = is_narrow_decimal(kind) or pa.types.is_time(kind) or pa.types.is_nested(kind)
    return pd.ArrowDtype(kind) if stays else None

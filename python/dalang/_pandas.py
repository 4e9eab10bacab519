"""Arrow's columns in the pandas types that keep their values."""

from __future__ import annotations

import contextlib
from typing import Any

import pandas as pd
import pyarrow as pa

from dalang._results import Field


def to_frame(table: pa.Table, fields: list[Field], arrow_dtypes: bool) -> pd.DataFrame:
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
    stays = pa.types.is_decimal(kind) or pa.types.is_time(kind) or pa.types.is_nested(kind)
    return pd.ArrowDtype(kind) if stays else None

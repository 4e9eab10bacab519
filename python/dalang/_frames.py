"""Other libraries' data, which comes in through the Arrow PyCapsule interface."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Protocol

from dalang import _core
from dalang._errors import DataError, SourceError, UsageError

if TYPE_CHECKING:
    import polars as pl


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


type RowsLike = ArrowStream | ArrowArray
"""A table, a dataset, a data frame, or any other Arrow data."""


def is_rows(value: object) -> bool:
    """Also for a lazy frame, so that it is refused with the right advice."""
    return (
        hasattr(type(value), "collect")
        or hasattr(type(value), "__arrow_c_stream__")
        or hasattr(type(value), "__arrow_c_array__")
    )


def import_rows(context: _core.Context, data: Any) -> _core.Flow:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.Series):
        data = data.to_frame("value" if data.name is None else data.name)
    if pandas is not None and isinstance(data, pandas.DataFrame):
        from dalang import _pandas

        data = _pandas.from_frame(data)
    polars = sys.modules.get("polars")
    if polars is not None and isinstance(data, polars.Series):
        data = data.to_frame(data.name or "value")
    if polars is not None and isinstance(data, polars.DataFrame):
        data = _from_polars(data)
    if hasattr(type(data), "__arrow_c_stream__"):
        try:
            return context.from_stream(data.__arrow_c_stream__())
        except SourceError as error:
            # If the producer is Python code, Ctrl-C is raised in there, and only its text passes through Arrow.
            if str(error).rstrip().endswith("\nKeyboardInterrupt"):
                raise KeyboardInterrupt from None
            raise
    if hasattr(type(data), "__arrow_c_array__"):
        return context.from_array(*data.__arrow_c_array__())
    advice = " Call its collect() first." if hasattr(data, "collect") else ""
    raise UsageError(f"a {type(data).__name__} is not a table, a data frame or other Arrow data.{advice}")


def _from_polars(frame: pl.DataFrame) -> pl.DataFrame:
    """Polars exports these types in forms of its own: an object as its address."""
    import polars as pl

    for name, kind in frame.schema.items():
        if kind == pl.Object:
            raise DataError(f"the column {name!r} holds Python objects. Convert it to one of Polars' types.")
    wide = [name for name, kind in frame.schema.items() if str(kind) in ("Int128", "UInt128")]
    try:
        return frame.cast(dict.fromkeys(wide, pl.Decimal(38, 0))) if wide else frame
    except pl.exceptions.PolarsError as error:
        raise DataError(f"cannot read the data frame: {error}") from error

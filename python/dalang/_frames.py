"""Other libraries' data, which comes in through the Arrow PyCapsule interface."""

from __future__ import annotations

import sys
from typing import TYPE_CHECKING, Any, Protocol

from dalang import _core
from dalang._errors import DataError, SourceError, UsageError

if TYPE_CHECKING:
    import pandas as pd


class ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: Any = None) -> object: ...


class ArrowArray(Protocol):
    def __arrow_c_array__(self, requested_schema: Any = None) -> tuple[object, object]: ...


type RowsLike = ArrowStream | ArrowArray
"""A table, a dataset, a data frame, or any other Arrow data."""


def is_rows(value: object) -> bool:
    return hasattr(type(value), "__arrow_c_stream__") or hasattr(type(value), "__arrow_c_array__")


def import_rows(context: _core.Context, data: Any) -> _core.Flow:
    pandas = sys.modules.get("pandas")
    if pandas is not None and isinstance(data, pandas.Series):
        data = data.to_frame("value" if data.name is None else data.name)
    if pandas is not None and isinstance(data, pandas.DataFrame):
        data = _from_pandas(data)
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


def _from_pandas(frame: pd.DataFrame) -> Any:
    """An index that has names holds data. Any other, as a filter leaves behind, only numbers the rows."""
    import pandas as pd
    import pyarrow as pa

    named = [name for name in frame.index.names if name is not None and name not in frame.columns]
    frame = frame.reset_index(named) if named else frame
    # Arrow would hold them as bare counts since 1970.
    if periods := {name: "string" for name, kind in frame.dtypes.items() if isinstance(kind, pd.PeriodDtype)}:
        frame = frame.astype(periods)
    try:
        return pa.Table.from_pandas(frame, preserve_index=False)
    except (pa.ArrowException, ValueError, OverflowError) as error:
        raise DataError(f"cannot read the data frame: {'; '.join(map(str, error.args))}") from error

"""`Table.map_batches`."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from itertools import islice
from typing import Any

import pyarrow as pa

from dalang import _core, _functions
from dalang._dataset import Broadcast
from dalang._errors import FunctionError, UsageError
from dalang._rows import Rows
from dalang._table import Table
from dalang_worker import failure, frames, pickles, values
from dalang_worker.failure import Misfit, Misuse
from dalang_worker.table_steps import BroadcastAt, MapBatches

_SAMPLE_ROWS = 1000
_SAMPLE_RESULTS = 16


def map_batches(
    table: Table, function: Callable[..., Any], arguments: Sequence[Any], schema: Any, format: str | None
) -> Table:
    if not callable(function):
        raise UsageError(f"map_batches needs a function, and got a {type(function).__name__}")
    if format is None:
        format = frames.format_of(next(iter(values.hints_of(function)[0]), None)) or "arrow"
    if format not in frames.FORMATS:
        raise UsageError(f"format must be 'arrow', 'pandas' or 'polars', not {format!r}")
    broadcasts: list[Table] = []
    places: list[Any] = []
    for argument in arguments:
        if isinstance(argument, Rows):
            raise UsageError("to give a function all rows of a table, pass dalang.broadcast(table)")
        if not isinstance(argument, Broadcast):
            places.append(argument)
            continue
        rows = table._context._rows(argument.rows)
        if argument.is_single or not isinstance(rows, Table):
            raise UsageError("a batch function takes a broadcast as a table; use dalang.broadcast() on a table")
        places.append(BroadcastAt(len(broadcasts)))
        broadcasts.append(rows)
    step = MapBatches(function, places, format=format)
    label = _functions.label_of(function)
    with _functions.own_errors():
        fields = _sampled(step, label, table, broadcasts) if schema is None else values.as_schema(schema)
    inputs = [rows._flow for rows in (table, *broadcasts)]
    flow = _functions.add_step(
        table._context, step, inputs, name="map_batches", detail=label, fields=fields, order="kept", rows="any"
    )
    return Table(table._context, flow)


def _sampled(step: MapBatches, label: str, table: Table, broadcasts: list[Table]) -> pa.Schema:
    """The types that the function gives for the table's first rows."""
    if _core.open_iterations():
        raise UsageError("inside a loop's body there are no rows to take types from; give map_batches a schema")
    sample = table.limit(_SAMPLE_ROWS).to_arrow()
    batch = next(iter(sample.combine_chunks().to_batches()), None)
    if batch is None:
        batch = pa.RecordBatch.from_pylist([], sample.schema)
    whole = [rows.to_arrow() for rows in broadcasts]
    # A copy, so that the trial leaves no trace in what the function refers to.
    held, _ = _functions.frozen(step)
    copy = pickles.load_function(held) if isinstance(held, bytes) else step
    try:
        results = list(islice(copy.results(whole)(batch), _SAMPLE_RESULTS))
    except (Misfit, Misuse):
        raise
    except Exception as error:
        name = f"map_batches({label})"
        failed = FunctionError(f"the function of {name} failed on a sample: {failure.message_of(error)}")
        failed.operator_name = name
        raise failed from failure.without_own_frames(error)
    unknown = Misuse("it gave no batch for a sample, so its types are unknown; give a schema")
    for result in results:
        try:
            return frames.schema_of(result, sample.schema)
        except Misuse as error:
            unknown = error
        except Misfit as error:
            raise Misfit(f"map_batches({label}): {error}") from None
    raise Misuse(f"map_batches({label}): {unknown}")

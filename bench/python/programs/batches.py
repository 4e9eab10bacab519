"""Passes `rows` rows of `columns` integers from memory through a function in workers, and sums what comes back."""

from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from bench.python.programs.harness import Job, Settings, main, untrained_context


def _doubled(batch: pa.RecordBatch) -> pa.RecordBatch:
    return pa.record_batch([pc.add(column, column) for column in batch.columns], schema=batch.schema)


def _dalang(function: Callable[[pa.RecordBatch], pa.RecordBatch], settings: Settings) -> Job:
    numbers = np.arange(int(settings["rows"]))
    data = pa.table({f"c{position}": numbers + position for position in range(int(settings["columns"]))})
    context = untrained_context()
    sums = f"SELECT {', '.join(f'sum({name})' for name in data.column_names)} FROM returned"

    def run() -> Any:
        returned = context.from_arrow(data).map_batches(function, schema=data.schema)
        (row,) = context.sql(sums, returned=returned.hint(platforms="worker")).collect()
        return row, context.last_report

    return run


def _answer(result: Any, _: Settings) -> object:
    row, report = result
    from_workers = sum(stage.rows for stage in report.stages if stage.platform == "worker")
    return {"sums": list(map(int, row)), "rows_from_workers": from_workers}


if __name__ == "__main__":
    main({"unchanged": partial(_dalang, lambda batch: batch), "doubled": partial(_dalang, _doubled)}, _answer)

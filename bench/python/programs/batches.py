"""Passes `rows` rows of `columns` integers from memory through a function in workers, and sums what comes back."""

from typing import Any

import numpy as np
import pyarrow as pa

from bench.python.programs.harness import Job, Settings, main, untrained_context


def _dalang(settings: Settings) -> Job:
    numbers = np.arange(int(settings["rows"]))
    data = pa.table({f"c{position}": numbers + position for position in range(int(settings["columns"]))})
    context = untrained_context()
    sums = f"SELECT {', '.join(f'sum({name})' for name in data.column_names)} FROM returned"

    def run() -> Any:
        returned = context.from_arrow(data).map_batches(lambda batch: batch, schema=data.schema)
        (row,) = context.sql(sums, returned=returned.hint(platforms="worker")).collect()
        return row, context.last_report

    return run


def _answer(result: Any, _: Settings) -> object:
    row, report = result
    from_workers = sum(stage.rows for stage in report.stages if stage.platform == "worker")
    return {"sums": list(map(int, row)), "rows_from_workers": from_workers}


if __name__ == "__main__":
    main({"dalang": _dalang}, _answer)

"""Reads all of lineitem into a frame of `library`, with the types that each contender gives by default."""

import os
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc

from bench.python.programs.harness import Job, Settings, main, untrained_context

_QUERY = "SELECT * FROM lineitem"


def _dalang(settings: Settings) -> Job:
    def read() -> Any:
        with untrained_context(pg=settings["url"]) as context:
            rows = context.sql(_QUERY)
            return rows.to_pandas() if settings["library"] == "pandas" else rows.to_polars()

    return read


def _connector_x(settings: Settings) -> Job:
    import connectorx

    partitions = {"partition_on": "l_orderkey", "partition_num": len(os.sched_getaffinity(0))}
    return lambda: connectorx.read_sql(settings["url"], _QUERY, return_type=settings["library"], **partitions)


def _adbc(settings: Settings) -> Job:
    from adbc_driver_postgresql import dbapi

    def read() -> Any:
        with dbapi.connect(settings["url"]) as connection, connection.cursor() as cursor:
            cursor.execute(_QUERY)
            return cursor.fetch_df() if settings["library"] == "pandas" else cursor.fetch_polars()

    return read


def _summands(column: pa.ChunkedArray, kind: str) -> pa.ChunkedArray:
    """A contender may give a decimal as text or as a float, and a date as a timestamp."""
    if isinstance(column.type, pa.BaseExtensionType):
        column = column.cast(column.type.storage_type)
    if kind == "text":
        return pc.utf8_length(column.cast(pa.large_string()))
    if kind == "date":
        return column.cast(pa.date32()).cast(pa.int32())
    return pc.round(pc.multiply(column.cast(pa.float64()), 100)).cast(pa.int64())


def _answer(frame: Any, settings: Settings) -> object:
    table = pa.table(frame)
    kinds = zip(table.column_names, settings["kinds"].split(","), strict=True)
    return {"rows": len(table), "sums": {name: pc.sum(_summands(table[name], kind)).as_py() for name, kind in kinds}}


if __name__ == "__main__":
    main({"dalang": _dalang, "connector-x": _connector_x, "ADBC": _adbc}, _answer)

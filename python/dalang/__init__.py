"""One query over many databases, files and data frames, with each part run where it is cheapest.

import dalang

ctx = dalang.Context(attach={"pg": "postgresql://localhost/shop", "fs": "data/"})
ctx.sql("SELECT * FROM pg.orders JOIN fs.returns USING (id)").to_pandas()
"""

import atexit
import importlib
from typing import TYPE_CHECKING

from dalang import _core
from dalang._context import Check, Context
from dalang._errors import (
    AssertionFailed,
    Cancelled,
    DataError,
    Error,
    FunctionError,
    InternalError,
    Notice,
    QueryError,
    SourceError,
    TimedOut,
    TransientError,
    UsageError,
)
from dalang._expression import (
    CaseExpression,
    Expression,
    FunctionCall,
    OrderKey,
    call,
    coalesce,
    col,
    count,
    dense_rank,
    lag,
    lead,
    lit,
    param,
    rank,
    row_number,
    sql_expr,
    when,
)
from dalang._graph import Graph, Vertex
from dalang._job import Job, MemorySink, Program, Sink, pinned_program, plan_json
from dalang._report import (
    AbandonedPlan,
    Explanation,
    NoteReport,
    OperatorReport,
    ReadReport,
    Report,
    ScriptReport,
    StageReport,
    TransferReport,
    WriteReport,
)
from dalang._results import Field, Result, Stream
from dalang._rows import Rows
from dalang._script import Statement
from dalang._table import GroupedTable, Table
from dalang_worker.row import Row

if TYPE_CHECKING:
    from dalang._dataset import Broadcast, Dataset, ElementSink, broadcast, broadcast_one
    from dalang.dbapi import connect

__version__ = _core.version()

# They are imported on first use, since most of them need pyarrow, which is slow to load.
_DEFERRED = {
    "Broadcast": "dalang._dataset",
    "Dataset": "dalang._dataset",
    "ElementSink": "dalang._dataset",
    "broadcast": "dalang._dataset",
    "broadcast_one": "dalang._dataset",
    "connect": "dalang.dbapi",
}

__all__ = [
    "AbandonedPlan",
    "AssertionFailed",
    "Broadcast",
    "Cancelled",
    "CaseExpression",
    "Check",
    "Context",
    "DataError",
    "Dataset",
    "ElementSink",
    "Error",
    "Explanation",
    "Expression",
    "Field",
    "FunctionCall",
    "FunctionError",
    "Graph",
    "GroupedTable",
    "InternalError",
    "Job",
    "MemorySink",
    "NoteReport",
    "Notice",
    "OperatorReport",
    "OrderKey",
    "Program",
    "QueryError",
    "ReadReport",
    "Report",
    "Result",
    "Row",
    "Rows",
    "ScriptReport",
    "Sink",
    "SourceError",
    "StageReport",
    "Statement",
    "Stream",
    "Table",
    "TimedOut",
    "TransferReport",
    "TransientError",
    "UsageError",
    "Vertex",
    "WriteReport",
    "broadcast",
    "broadcast_one",
    "call",
    "coalesce",
    "col",
    "connect",
    "count",
    "dense_rank",
    "lag",
    "lead",
    "lit",
    "param",
    "pinned_program",
    "plan_json",
    "rank",
    "row_number",
    "sql_expr",
    "when",
]

# Tracebacks then show the exceptions by the names under which users catch them.
for _name in __all__:
    if isinstance(_value := globals().get(_name), type) and issubclass(_value, BaseException):
        _value.__module__ = __name__

# A job's threads may call into Python, which they must not do once the interpreter has begun to end.
atexit.register(_core.stop_all)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> object:
        if name == "dbapi":
            return importlib.import_module("dalang.dbapi")
        if name not in _DEFERRED:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(importlib.import_module(_DEFERRED[name]), name)

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]

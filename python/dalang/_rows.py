"""What tables and datasets have in common: rows that are not computed yet, and the ways to get them."""

from __future__ import annotations

import numbers
import os
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Any, Literal, NoReturn, Self

from dalang import _arguments, _core
from dalang._arguments import PathLike
from dalang._errors import UsageError
from dalang._job import MemorySink, Sink
from dalang._report import Explanation
from dalang._results import Field, Result, Stream

if TYPE_CHECKING:
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    from dalang._context import Context

Format = Literal["table", "csv", "json", "jsonl", "parquet", "arrow", "text", "xlsx"]
WriteMode = Literal["create", "append", "replace", "upsert"]
_WRITE_MODES = ("create", "append", "replace", "upsert")


class Rows:
    """The base of Table and Dataset. It is immutable, and many threads may use it."""

    def __init__(self, context: Context, flow: _core.Flow) -> None:
        self._context = context
        self._unchecked_flow = flow

    @property
    def _flow(self) -> _core.Flow:
        self._context._check()
        return self._unchecked_flow

    def _with_flow(self, flow: _core.Flow) -> Self:
        """The same kind of view of other rows with the same columns."""
        other = object.__new__(type(self))
        other.__dict__.update(self.__dict__, _unchecked_flow=flow)
        return other

    def __reduce__(self) -> Any:
        raise TypeError(
            f"a {type(self).__name__} cannot be pickled or used inside a function. "
            "Collect its rows first, or pass it as a broadcast."
        )

    def __bool__(self) -> NoReturn:
        raise self._not_a_value()

    def __eq__(self, other: object) -> bool:
        # `rows.count() == 0` would always be false.
        if isinstance(other, numbers.Number):
            raise self._not_a_value()
        return self is other

    __hash__ = object.__hash__

    def _not_a_value(self) -> TypeError:
        return TypeError(
            f"a {type(self).__name__} is not computed yet, so it is no number and neither true nor false. "
            "For the value of count() or the like, call a table's item() or a dataset's single()."
        )

    def cache(self) -> Self:
        """The first job that computes these rows keeps them for later jobs, while anything made from them lives."""
        return self._with_flow(self._flow.apply("cache", {}, []))

    def named(self, name: str) -> Self:
        """Names the last operator, for `explain` and for errors."""
        return self.hint(name=name)

    def hint(
        self,
        *,
        name: str = "",
        platforms: str | Sequence[str] = (),
        selectivity: float | None = None,
        cost_ns: float | None = None,
    ) -> Self:
        """Tells the optimizer about the last operator. Hints never change the answer.

        It may run only on `platforms`, which are kinds or attached names. `selectivity` is the rows that it gives for
        each row of its first input, and `cost_ns` the time of one call of its function.
        """
        return self._with_flow(self._flow.hint(_arguments.hints(name, platforms, selectivity, cost_ns)))

    def fields(self) -> list[Field]:
        """The names and SQL types of the columns. It asks the sources, but reads no rows."""
        return [Field(*field) for field in self._flow.fields()]

    def explain(self, *, analyze: bool = False, format: Literal["text", "json"] = "text") -> Explanation:
        """The plan that would compute the rows. With `analyze`, it runs, and the plan has the actual figures."""
        job = self.to_memory().job()
        if analyze:
            job.analyze()
        return job.explain(format=format)

    # Sinks, for Context.job().

    def to_file(self, path: PathLike, format: Format | None = None, **options: object) -> Sink:
        """A sink for a file. Without a format, the extension decides. The options are those of `COPY ... TO`."""
        return self._to(_core.Target.output(_arguments.path(path), format, _arguments.arguments(options)))

    def to_table(self, name: str, mode: WriteMode = "create", *, keys: str | Sequence[str] = ()) -> Sink:
        """A sink for a database's table. An upsert matches rows by `keys`, or else by the primary key."""
        position = _WRITE_MODES.index(_arguments.choice("mode", mode, _WRITE_MODES))
        return self._to(_core.Target.table(name, position, _arguments.names(keys)))

    def to_memory(self) -> MemorySink:
        """A sink that holds the rows once its job has succeeded."""
        return MemorySink(self._context, self._flow)

    def to_batch_callback(self, callback: Callable[[pa.RecordBatch], object]) -> Sink:
        """A sink that passes on each batch while the job runs: in order, one call at a time, on any thread."""
        return self._to(_core.Target.callback(lambda batch: callback(Result(batch)._to_batch())))

    def _to(self, target: _core.Target) -> Sink:
        return Sink(self._context, _core.Sink(self._flow, target))

    # Each of these runs a job.

    def write(self, path: PathLike, format: Format | None = None, **options: object) -> None:
        """Writes a file, as `to_file` describes. It is replaced only if the job succeeds."""
        self.to_file(path, format, **options).job().run()

    def write_table(self, name: str, mode: WriteMode = "create", *, keys: str | Sequence[str] = ()) -> None:
        """Writes to a database's table in one transaction, as `to_table` describes."""
        self.to_table(name, mode, keys=keys).job().run()

    def _result(self) -> Result:
        sink = self.to_memory()
        sink.job()._run()
        return sink.result

    def to_arrow(self) -> pa.Table:
        """All rows as a pyarrow table, which shares the job's buffers."""
        return self._result().to_arrow()

    def to_pandas(self, *, arrow_dtypes: bool = False) -> pd.DataFrame:
        """All rows as a pandas data frame. See `Result.to_pandas` for its types."""
        return self._result().to_pandas(arrow_dtypes=arrow_dtypes)

    def to_polars(self) -> pl.DataFrame:
        """All rows as a Polars data frame. It does not need pyarrow."""
        return self._result().to_polars()

    def stream(self) -> Stream:
        """Starts a job that gives its batches as they are read, so the rows need not fit in memory."""
        return Stream(self._context, lambda target: self._to(target).job())

    def to_arrow_reader(self) -> pa.RecordBatchReader:
        """`stream()` as a pyarrow reader."""
        return self.stream().to_arrow_reader()

    def __arrow_c_stream__(self, requested_schema: object = None) -> object:
        """Starts a job for a consumer of the Arrow PyCapsule interface, such as pyarrow, Polars or DuckDB."""
        return self.stream().__arrow_c_stream__(requested_schema)

    def __arrow_c_schema__(self) -> object:
        """Spares a consumer from starting a job only to learn the columns."""
        return _core.arrow_schema(self._flow)

    def show(self, rows: int | None = 20) -> None:
        """Prints the first rows, or with None all of them, as an aligned table."""
        if rows is not None and rows < 0:
            raise UsageError(f"show cannot print {rows} rows")
        shown = self if rows is None else self._with_flow(self._flow.apply("limit", {"count": rows}, []))
        text = shown._text()
        # It would pass for the number of all rows.
        footer = f"({rows} rows)\n"
        sys.stdout.write(f"{text.removesuffix(footer)}(the first {rows} rows)\n" if text.endswith(footer) else text)

    def print(self) -> None:
        """Prints all rows as an aligned table."""
        self.show(None)

    def _text(self) -> str:
        import tempfile

        # A notebook's sys.stdout is not the descriptor to which the core would write.
        with tempfile.TemporaryDirectory(prefix="dalang-") as folder:
            path = os.path.join(folder, "rows")
            self.write(path, "table")
            with open(path, encoding="utf-8") as file:
                return file.read()

    def _repr_html_(self) -> str:
        from dalang import _notebook

        return _notebook.rows_html(self)

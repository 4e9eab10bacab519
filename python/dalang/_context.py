"""The entry to the package."""

from __future__ import annotations

import re
import threading
import warnings
import weakref
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, NamedTuple, Self, TypedDict, TypeVar, Unpack, overload

from dalang import _arguments, _core, _frames
from dalang._arguments import Parameters, PathLike, SettingValues
from dalang._errors import Notice, UsageError
from dalang._frames import RowsLike
from dalang._job import Job, Sink
from dalang._report import Report, ScriptReport
from dalang._rows import Format, Rows
from dalang._script import Statement, run_script
from dalang._table import Table

if TYPE_CHECKING:
    from dalang._dataset import Dataset

T = TypeVar("T")

# In DuckDB and Spark, sql() runs these at once. Here it would do nothing, and no one would notice.
_ACTION = re.compile(
    r"(?:\s|--[^\n]*+|/\*.*?\*/)*+"
    r"(insert|update|delete|merge|create|drop|alter|truncate|copy|set|reset|begin|commit|rollback|assert)\b",
    re.IGNORECASE | re.DOTALL,
)

Body = Callable[..., Any]


class FunctionOptions(TypedDict, total=False):
    """The keywords of `Context.add_function`."""

    parameters: Sequence[object]
    returns: object
    format: Literal["row", "arrow", "pandas", "polars"]
    skip_nulls: bool
    volatile: bool


class Check(NamedTuple):
    """What `Context.check` or `Context.calibrate` found for one source or engine."""

    name: str
    kind: str
    ok: bool
    message: str


class Context:
    """The attached sources, the embedded engines and the memory budget. Many threads may share one.

    Building a table or a dataset reads nothing and checks no names: that happens when a job is planned.

    Args:
        attach: Sources by name: a PostgreSQL URL, a SQLite or DuckDB file, or a folder. None is connected to yet.
        settings: Values by key, such as `{"memory.limit": "4GB", "threads": 8}`.
        attach_read_only: More sources, to which every write is refused.
        config: A file of settings. The `DALANG_*` variables replace its values, and the arguments replace both.
        environment: Whether to read those variables.
        progress: Whether long jobs show a progress bar. By default they do on a terminal and in a notebook.
    """

    def __init__(
        self,
        attach: Mapping[str, PathLike] | None = None,
        settings: SettingValues | None = None,
        *,
        attach_read_only: Mapping[str, PathLike] | None = None,
        config: PathLike | None = None,
        environment: bool = True,
        progress: bool | None = None,
    ) -> None:
        layers = _core.Settings()
        if config is not None:
            for notice in layers.read_file(_arguments.path(config)):
                warnings.warn(notice, Notice, stacklevel=2)
        if environment:
            layers.read_environment()
        _arguments.add_settings(layers, settings)
        for sources, read_only in ((attach, False), (attach_read_only, True)):
            for name, target in _arguments.mapping("the sources to attach", sources).items():
                layers.attach(name, _arguments.path(target), read_only)

        self.progress = progress
        self._source_names = [*(attach or ()), *(attach_read_only or ())]
        self._unchecked_native = _core.Context(layers)
        self._generation = _core.process_generation()
        self._closed = False
        self._lock = threading.RLock()
        self._dependents: weakref.WeakSet[_core.Job | _core.Statement] = weakref.WeakSet()
        self._thread = threading.local()
        self._sql_functions: dict[str, list[Any]] = {}

    # Lifetime.

    def close(self) -> None:
        """Cancels its jobs, undoes open transactions, and frees its connections, workers and memory.

        Its tables cannot be used afterwards, while results that were fetched stay valid.
        """
        if self._generation != _core.process_generation():
            return
        with self._lock:
            if self._closed:
                return
            self._closed = True
            dependents = list(self._dependents)
        for dependent in dependents:
            dependent.close()
        self._unchecked_native.close()
        self._sql_functions.clear()

    @property
    def closed(self) -> bool:
        """Whether `close` was called."""
        return self._closed

    def __enter__(self) -> Self:
        self._check()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def __repr__(self) -> str:
        return f"<dalang.Context{' (closed)' * self._closed}: {', '.join(self._source_names) or 'no sources given'}>"

    def __reduce__(self) -> Any:
        raise TypeError("a dalang.Context cannot be pickled. Make a new one in the other process.")

    def _check(self) -> None:
        _core.require_generation(self._generation)
        if self._closed:
            raise UsageError("the context is closed")

    @property
    def _native(self) -> _core.Context:
        self._check()
        return self._unchecked_native

    def _adopt(self, dependent: _core.Job | _core.Statement) -> None:
        """Has `close` close something that would keep the native context alive."""
        self._check()  # In a forked child, the lock may be taken for good.
        with self._lock:
            self._check()
            self._dependents.add(dependent)

    # SQL.

    def sql(self, query: str, /, params: Parameters | None = None, **bindings: object) -> Table:
        """The rows of one query. Nothing runs until they are asked for.

        `params` has the values of `?` or `$1` as a sequence, or those of `$name` as a mapping. A keyword is a `$name`
        too, or a table of that name if it is a table, a dataset, a data frame or other Arrow data.
        """
        if action := _ACTION.match(_arguments.text(query)):
            raise UsageError(f"sql() takes a query, and {action[1].upper()} gives no rows. Run it with execute().")
        return Table(self, self._native.sql(query, self._bindings(query, params, bindings)))

    def execute(self, script: str, /, params: Parameters | None = None, **bindings: object) -> ScriptReport:
        """Runs a script's statements in order, drops their rows, and stops at the first error.

        Its views and settings hold for later jobs. The parameters are as for `sql`.
        """
        return run_script(self, self.statements(script, params, **bindings))

    def statements(self, script: str, /, params: Parameters | None = None, **bindings: object) -> list[Statement]:
        """Checks the syntax of all of a script's statements, and runs none."""
        found = self._native.statements(_arguments.text(script), self._bindings(script, params, bindings))
        return [Statement(self, statement) for statement in found]

    def _bindings(self, sql: str, params: Parameters | None, keywords: Mapping[str, object]) -> _core.Bindings:
        bindings: _core.Bindings = []
        for name, value in (*_arguments.parameters(params), *keywords.items()):
            # A series is a table after FROM, and a list after IN.
            is_table = _frames.is_rows(value) and not name.isdigit()
            if is_table and (isinstance(value, Rows) or not re.search(rf"\${re.escape(name)}\b", sql, re.IGNORECASE)):
                bindings.append((name, self._rows(value)._flow))
            else:
                bindings.append((name, _arguments.argument(value, f"${name}")))
        if isinstance(params, Sequence) and params:
            unbound = self._native.sql(sql, [])
            try:
                unbound.bind({str(len(params)): None})
            except UsageError:
                raise UsageError(
                    f"params has a value number {len(params)}, but the SQL has no ? or ${len(params)} for it"
                ) from None
        return bindings

    # Tables.

    def table(self, name: str) -> Table:
        """`source.schema.table`, `source.table` or a bare name, spelled as in SQL."""
        return Table(self, self._native.table(_arguments.text(name)))

    def read_csv(self, path: PathLike, **options: object) -> Table:
        """A file, a folder or a glob. The options are those of `read_csv` in SQL."""
        return self.apply("read_csv", path=_arguments.path(path), **options)

    def read_parquet(self, path: PathLike) -> Table:
        """A file, a folder or a glob."""
        return self.apply("read_parquet", path=_arguments.path(path))

    def read_xlsx(self, path: PathLike, **options: object) -> Table:
        """A sheet of a workbook. The options are those of `read_xlsx` in SQL."""
        return self.apply("read_xlsx", path=_arguments.path(path), **options)

    def read_arrow(self, path: PathLike) -> Table:
        """An Arrow IPC file."""
        return self.apply("read_arrow", path=_arguments.path(path))

    def from_arrow(self, data: RowsLike) -> Table:
        """A table over a pandas or Polars frame, a pyarrow table, or anything with the Arrow PyCapsule interface.

        It shares the data's buffers, which must not change while it lives. A stream is read to its end now.
        """
        return Table(self, self._rows(data)._flow)

    def _rows(self, data: object) -> Rows:
        if not isinstance(data, Rows):
            return Table(self, _frames.import_rows(self._native, data))
        if data._context is not self:
            raise UsageError("the rows belong to another context. Pass their to_arrow() instead.")
        return data

    def add_table(self, name: str, rows: RowsLike) -> None:
        """Gives rows a name in the queries that are built from now on. It hides a source's table of that bare name."""
        self._native.add_table(_arguments.text(name), self._rows(rows)._flow)

    def apply(self, op: str, /, *inputs: RowsLike, **arguments: object) -> Table:
        """An operator of JSON plans, or a plugin's, by its name."""
        flows = [self._rows(rows)._flow for rows in inputs]
        return Table(self, self._native.apply(op, flows, _arguments.arguments(arguments)))

    # Datasets and functions.

    def read_text(self, path: PathLike, *, errors: Literal["strict", "replace"] = "strict") -> Dataset[str]:
        """The lines of a file, a folder or a glob, without their ends.

        A byte that is not UTF-8 raises DataError, or with `errors="replace"` becomes U+FFFD.
        """
        from dalang import _dataset

        return _dataset.read_text(
            self, _arguments.path(path), _arguments.choice("errors", errors, ("strict", "replace"))
        )

    def collection(self, elements: Iterable[T]) -> Dataset[T]:
        """A dataset of these objects."""
        from dalang import _dataset

        return _dataset.collection(self, elements)

    @overload
    def add_function(self, function: Body, /, **options: Unpack[FunctionOptions]) -> Body: ...
    @overload
    def add_function(self, name: str, function: Body, /, **options: Unpack[FunctionOptions]) -> Body: ...
    @overload
    def add_function(self, name: str = ..., /, **options: Unpack[FunctionOptions]) -> Callable[[Body], Body]: ...
    def add_function(self, name: Any = None, function: Any = None, /, **options: Unpack[FunctionOptions]) -> Any:
        """Makes a Python function callable from SQL, by `name` or its own. It also works as a decorator.

        Its types come from its hints, or from `parameters=[...]` and `returns=...`. It takes single values, with None
        for NULL unless `skip_nulls=True`, or whole columns in the `format` "arrow", "pandas" or "polars". What this
        returns calls the function, or gives an Expression if an argument is one.

        Calls may be repeated or left out, so one whose result can differ for equal arguments needs `volatile=True`.
        That is the default for a function without parameters.
        """
        from dalang._functions_sql import add_function

        if not (name is None or isinstance(name, str)):
            if function is not None:
                raise UsageError("add_function takes the name first, and then the function")
            name, function = None, name
        if function is None:
            return lambda body: add_function(self, name, body, **options)
        return add_function(self, name, function, **options)

    # Jobs.

    def job(self, sinks: Sink | Sequence[Sink], settings: SettingValues | None = None) -> Job:
        """A job whose sinks share their common work. `settings` hold for this job only."""
        listed = [sinks] if isinstance(sinks, Sink) else sinks
        return Job(self, self._native.job(Sink._natives(listed), _arguments.settings(settings)))

    def read_plan(
        self,
        json: str,
        params: Mapping[str, object] | None = None,
        *,
        output: PathLike | None = None,
        format: Format | None = None,
    ) -> list[Sink]:
        """The sinks of a JSON plan, with values for its `$name`s.

        One without a path goes to the file `output`, or else to memory, as a MemorySink.
        """
        path = "" if output is None else _arguments.path(output)
        target = _core.Target.output(path, format if path else "csv", {})
        sinks = self._native.read_plan(_arguments.text(json), _arguments.arguments(params or {}), target)
        return [Table(self, s.rows()).to_memory() if s.is_standard_output() else Sink(self, s) for s in sinks]

    @property
    def last_report(self) -> Report | None:
        """The report of the last job or script that this thread ran here, even if that failed."""
        report: Callable[[], Report] | None = getattr(self._thread, "report", None)
        return report() if report else None

    def _note_report(self, report: Callable[[], Report]) -> None:
        """It must not refer to this context, or only the garbage collector could free that."""
        self._thread.report = report

    # Upkeep.

    def check(self) -> list[Check]:
        """Tries all attached sources at once."""
        return [Check(*found) for found in self._native.check()]

    def calibrate(self) -> list[Check]:
        """Measures this machine, each engine and each link, and stores the cost profile that later jobs plan with."""
        return [Check(*found) for found in self._native.calibrate()]

    def reset_calibration(self) -> None:
        """Removes the cost profile, so that the built-in costs hold again."""
        self._native.reset_calibration()

    def reset_learning(self) -> None:
        """Removes the run log, and all that was learned from it."""
        self._native.reset_learning()

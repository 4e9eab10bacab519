"""The statements of a script, for programs that run them one by one."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

from dalang import _arguments, _core
from dalang._arguments import PathLike, SettingValues
from dalang._job import Job
from dalang._report import ScriptReport
from dalang._results import Result, Stream
from dalang._rows import Format
from dalang._table import Table

if TYPE_CHECKING:
    import pyarrow as pa

    from dalang._context import Context

StatementKind = Literal["query", "write", "transaction", "assertion", "definition"]
_KINDS: tuple[StatementKind, ...] = ("query", "write", "transaction", "assertion", "definition")


class Statement:
    """A statement whose syntax is right, with the values of its parameters.

    A transaction that is not committed is undone once its statements and their jobs are gone.

    Attributes:
        text: As the script has it, without the semicolon and the comments around it.
        line: Where it starts in the script, from 1.
        kind: SHOW, DESCRIBE and EXPLAIN are queries too. A definition is of a view or a setting.
    """

    def __init__(self, context: Context, native: _core.Statement) -> None:
        context._adopt(native)
        self._context = context
        self._native = native
        self.text = native.text()
        self.line = native.line()
        self.kind = _KINDS[native.kind()]

    def __repr__(self) -> str:
        return f"<dalang.Statement: {self.kind} at line {self.line}>"

    @property
    def gives_rows(self) -> bool:
        """Whether it is a query."""
        return self.kind == "query"

    @property
    def writes(self) -> bool:
        """Whether it changes a table or a file, or begins or ends a transaction."""
        return self.kind in ("write", "transaction")

    def inside(self, begin: Statement) -> Statement:
        """The same statement as a part of the transaction that `begin`, the BEGIN of another script, starts."""
        return Statement(self._context, self._native.inside(begin._native))

    def table(self) -> Table:
        """Its rows, as `Context.sql` would give them. Inside a transaction, use `result` or `stream`."""
        return Table(self._context, self._native.table())

    def job(
        self, settings: SettingValues | None = None, *, output: PathLike | None = None, format: Format | None = None
    ) -> Job:
        """A job that runs it, with the views and settings of now. Its rows go to the file `output`, or are dropped."""
        target = None if output is None else _core.Target.output(_arguments.path(output), format, {})
        return self._job(target, settings)

    def result(self, settings: SettingValues | None = None) -> Result:
        """Runs a query and gives its rows."""
        collector = _core.Collector()
        self._job(_core.Target.collector(collector), settings)._run()
        result = collector.result()
        assert result is not None
        return Result(result)

    def to_arrow(self) -> pa.Table:
        """The same as `result().to_arrow()`."""
        return self.result().to_arrow()

    def stream(self, settings: SettingValues | None = None) -> Stream:
        """Starts a query, which runs as its rows are read."""
        return Stream(self._context, lambda target: self._job(target, settings))

    def _job(self, target: _core.Target | None, settings: SettingValues | None) -> Job:
        return Job(self._context, self._native.job(target, _arguments.settings(settings)))


def run_script(context: Context, statements: list[Statement]) -> ScriptReport:
    report = _core.ScriptReport()
    try:
        for statement in statements:
            job = statement.job()
            try:
                job._run()
            finally:
                report.add(job._native.report(), statement.line)
                job._native.close()
    finally:
        # A traceback would keep them, and with them the locks of a transaction that was interrupted between two.
        for statement in statements:
            statement._native.close()
        context._note_report(lambda: ScriptReport._of_script(report))
    return ScriptReport._of_script(report)

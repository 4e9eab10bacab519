"""Jobs, and the sinks that say where their results go."""

from __future__ import annotations

import contextlib
import threading
from collections.abc import Callable, Iterable, Iterator
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from dalang import _arguments, _core
from dalang._arguments import SettingValues
from dalang._errors import UsageError
from dalang._report import Explanation, Report
from dalang._results import Result, warn_of

if TYPE_CHECKING:
    from dalang._context import Context


class Sink:
    """Some rows and where they go. Tables and datasets make them, and `Context.job` takes them."""

    def __init__(self, context: Context, native: _core.Sink) -> None:
        self._context = context
        self._native = native

    def job(self, settings: SettingValues | None = None) -> Job:
        """A job with this sink alone."""
        return self._context.job([self], settings)

    @staticmethod
    def _natives(sinks: Iterable[Sink]) -> list[_core.Sink]:
        natives = []
        for sink in sinks:
            if not isinstance(sink, Sink):
                raise TypeError(f"a job takes sinks, such as table.to_file(path), and not a {type(sink).__name__}")
            natives.append(sink._native)
        return natives


class MemorySink(Sink):
    """A sink that holds its rows."""

    def __init__(self, context: Context, flow: _core.Flow) -> None:
        self._collector = _core.Collector()
        super().__init__(context, _core.Sink(flow, _core.Target.collector(self._collector)))

    @property
    def result(self) -> Result:
        """The rows of the last run that succeeded."""
        result = self._collector.result()
        if result is None:
            raise UsageError("the sink has no rows yet: run its job first")
        return Result(result)


class Program(NamedTuple):
    """A program as `dalang run` reads it: a script with one query, or a JSON plan."""

    kind: Literal["sql", "plan"]
    text: str


class Job:
    """One program with its sinks. One thread plans or runs it, while any may call `cancel`, `progress` and `report`."""

    def __init__(self, context: Context, native: _core.Job) -> None:
        context._adopt(native)
        self._context = context
        self._native = native
        self._busy = threading.Lock()

    def plan(self) -> Report:
        """Plans it afresh, without running it."""
        with self._alone():
            self._native.plan()
        return self.report()

    def run(self) -> Report:
        """Plans it afresh and runs it. Files, tables and memory sinks change only once every result is complete."""
        return Report._of(self._run(self._native.run))

    def analyze(self) -> Report:
        """Runs it, but drops the rows and writes nothing."""
        return Report._of(self._run(self._native.analyze))

    def explain(self, *, format: Literal["text", "json"] = "text") -> Explanation:
        """The plan, with actual figures if the job has run. Plans it first if it has not been planned."""
        report = self.report()
        if report.logical_plan is None and not report.writes:
            report = self.plan()
        return report.explain(format=format)

    def pin(self, program: Program | None = None) -> str:
        """Plans the job, holds it to that plan from now on, and gives the plan as JSON.

        With the `program` that the job was made from, `dalang run` needs no other file.
        """
        with self._alone():
            if program is None:
                return self._native.pin()
            is_sql = _arguments.choice("a program's kind", program.kind, ("sql", "plan")) == "sql"
            return self._native.pin_with(is_sql, _arguments.text(program.text))

    def hold_to(self, pinned_plan: str) -> None:
        """Holds the job to a plan that `pin` gave. If that no longer applies, it fails before it reads any rows."""
        with self._alone():
            self._native.hold_to(_arguments.text(pinned_plan))

    def cancel(self) -> None:
        """Stops it for good, also in databases. The thread that runs it gets Cancelled."""
        self._native.cancel()

    def progress(self) -> float:
        """An estimate from 0 to 1."""
        return self._native.progress()

    def report(self) -> Report:
        """Complete once `plan`, `analyze` or `run` has returned or raised."""
        return Report._of(self._native.report())

    @contextlib.contextmanager
    def _alone(self) -> Iterator[None]:
        self._context._check()
        if not self._busy.acquire(blocking=False):
            raise UsageError("the job is running already. Make a job for each thread.")
        try:
            yield
        finally:
            self._busy.release()

    def _run(self, run: Callable[[_core.Tick], None] | None = None) -> _core.Report:
        """Gives the report unconverted, since few callers look at it."""
        with self._alone(), contextlib.ExitStack() as bars:
            try:
                (run or self._native.run)(None if self._context.progress is False else self._progress_bar(bars))
            finally:
                report = self._native.report()
                self._context._note_report(lambda: Report._of(report))
        warn_of(report)
        return report

    def _progress_bar(self, bars: contextlib.ExitStack) -> Callable[[], None]:
        """A short job never calls it, and so pays nothing."""
        bar: Any = None

        def update() -> None:
            nonlocal bar
            if bar is None:
                from dalang import _progress

                bar = bars.enter_context(_progress.watching(self._context.progress))
            bar.update(self.progress())

        return update


def plan_json(sinks: Sink | Iterable[Sink]) -> str:
    """The sinks' program as a JSON plan. Raises UsageError, naming the operator, for a function or a data frame."""
    return _core.plan_json(Sink._natives([sinks] if isinstance(sinks, Sink) else sinks))


def pinned_program(pinned_plan: str) -> Program | None:
    """The program that a pinned plan holds, or None if only code can build it."""
    program = _core.pinned_program(_arguments.text(pinned_plan))
    return None if program is None else Program("sql" if program[0] else "plan", program[1])

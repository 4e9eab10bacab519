"""How a job was planned and what it did."""

from __future__ import annotations

from dataclasses import dataclass, field
from typing import Any, Literal, NamedTuple

from dalang import _arguments, _core

_STATUSES = ("planned", "done", "failed", "interrupted")
_TRANSACTION_STATES = (None, "open", "committed", "undone")


class OperatorReport(NamedTuple):
    """An operator, and the tree under it."""

    name: str
    detail: str
    inputs: list[OperatorReport]


class StageReport(NamedTuple):
    """A part of the plan that runs on one platform. In a loop, estimates are for one run, and figures for all."""

    platform: str
    """Its kind."""
    source: str
    """The instance's name."""
    root: OperatorReport
    operators: list[str]
    """Their names, inputs first."""
    chains: list[str]
    """The functions that are fused into one call."""
    sql: str
    estimated_rows: float
    low_rows: float
    high_rows: float
    confidence: float
    """That the true number of rows is from `low_rows` to `high_rows`."""
    estimated_ms: float
    checkpoint: bool
    """Whether the rest is planned again if its rows leave that interval."""
    rows: int
    ms: float
    runs: int
    loop: int | None
    """The stage of the innermost loop whose body it is in."""
    iterations: int
    """For a loop's own stage."""
    counted: bool
    """If not, its rows stayed outside this process, and no platform told their number."""
    output: str
    """The first channel that its rows take, unless that is a plain stream."""


class TransferReport(NamedTuple):
    """Rows that go from one stage to another. A stage's id is its position in `Report.stages`."""

    from_stage: int
    to_stage: int
    channel: str
    estimated_rows: float
    rows: int
    bytes: int
    """That passed through this process."""
    direct: bool
    """Whether the rows go around this process."""


class NoteReport(NamedTuple):
    """Why an operator did not go to the database that holds its input, or why its function stays in this process."""

    operator_name: str
    detail: str
    platform: str
    source: str
    reason: str


class AbandonedPlan(NamedTuple):
    """A plan that the job gave up, with the figures of what it had done by then."""

    cause: str
    stages: list[StageReport]
    transfers: list[TransferReport]


class ReadReport(NamedTuple):
    """What a job read from a table or a file. `rows` is None if no one counted them."""

    table: str
    rows: int | None
    rejected: int


class WriteReport(NamedTuple):
    """What a job did to a table or a file. A row that is left as it was does not count."""

    target: str
    action: str
    """create, replace, insert, upsert, update, delete, merge, drop, or write for a file."""
    inserted: int
    updated: int
    deleted: int
    in_place: bool
    """No row left the target's database."""
    committed: bool


class Explanation(str):
    """A plan as text or JSON. A prompt shows it as `print` would, and a notebook draws it."""

    report: Report

    def __repr__(self) -> str:
        return str.__str__(self)

    def __reduce__(self) -> tuple[Any, ...]:
        return str, (str.__str__(self),)

    def _repr_html_(self) -> str:
        from dalang import _notebook

        return _notebook.plan_html(self, self.report)


@dataclass(frozen=True, repr=False)
class Report:
    """A job's plan and figures. After a replan, the times cover all attempts, and the rest is of the last."""

    status: Literal["planned", "done", "failed", "interrupted"]
    error: str
    error_kind: str
    retryable: bool
    optimize_ms: float
    execute_ms: float
    replans: int
    rows: int
    """Of all results."""
    spilled_bytes: int
    reads: list[ReadReport]
    writes: list[WriteReport]
    transaction: Literal["open", "committed", "undone"] | None
    fallback_reason: str | None
    """Why the query runs whole in DuckDB."""
    exact_search: bool
    pinned: bool
    rank: int
    estimated_ms: float
    objective: str
    objective_unit: str
    estimated_cost: float
    logical_plan: OperatorReport | None
    stages: list[StageReport]
    """Producers first."""
    transfers: list[TransferReport]
    notes: list[NoteReport]
    abandoned: list[AbandonedPlan]
    remarks: list[str]
    """What the plan rests on besides statistics."""
    notices: list[str]
    """What readers of files left out or assumed."""
    warnings: list[str]
    _native: _core.Report = field(compare=False)

    @staticmethod
    def _of(native: _core.Report) -> Report:
        return Report(**_converted(native))

    def __repr__(self) -> str:
        return (
            f"<dalang.{type(self).__name__}: {self.status}, rows={self.rows}, "
            f"optimize_ms={self.optimize_ms:.1f}, execute_ms={self.execute_ms:.1f}>"
        )

    def explain(self, *, format: Literal["text", "json"] = "text") -> Explanation:
        """The plan as the command's `explain` prints it, with actual figures if the job ran."""
        is_text = _arguments.choice("format", format, ("text", "json")) == "text"
        explanation = Explanation(self._native.explain_text() if is_text else self._native.explain_json())
        explanation.report = self
        return explanation

    def stats_json(self) -> str:
        """The figures as the command's `--stats` writes them."""
        return self._native.stats_json()


@dataclass(frozen=True, repr=False)
class ScriptReport(Report):
    """The reads, writes, times and messages of all of a script's statements, and the plan of the last that had one."""

    statements: list[tuple[int, Report]]
    """The line at which each starts, and its own report."""
    _script: _core.ScriptReport = field(compare=False)

    @staticmethod
    def _of_script(native: _core.ScriptReport) -> ScriptReport:
        statements = [(line, Report._of(report)) for line, report in native.statements()]
        return ScriptReport(**_converted(native.total()), statements=statements, _script=native)

    def stats_json(self) -> str:
        """The figures of the total and of each statement, as the command's `--stats` writes them."""
        return self._script.stats_json()


def _operator(members: dict[str, Any]) -> OperatorReport:
    """Without recursion, since a plan may be deeper than Python's stack."""
    root = OperatorReport(**members)
    waiting: list[list[Any]] = [root.inputs]
    while waiting:
        inputs = waiting.pop()
        inputs[:] = [OperatorReport(**each) for each in inputs]
        waiting += [each.inputs for each in inputs]
    return root


def _with_plan(members: dict[str, Any]) -> dict[str, Any]:
    stages = [StageReport(**stage | {"root": _operator(stage["root"])}) for stage in members["stages"]]
    return members | {"stages": stages, "transfers": [TransferReport(**each) for each in members["transfers"]]}


def _converted(native: _core.Report) -> dict[str, Any]:
    members = _with_plan(native.members())
    return members | {
        "status": _STATUSES[members["status"]],
        "transaction": _TRANSACTION_STATES[members["transaction"]],
        "reads": [ReadReport(**each) for each in members["reads"]],
        "writes": [WriteReport(**each) for each in members["writes"]],
        "notes": [NoteReport(**each) for each in members["notes"]],
        "abandoned": [AbandonedPlan(**_with_plan(each)) for each in members["abandoned"]],
        "logical_plan": members["logical_plan"] and _operator(members["logical_plan"]),
        "_native": native,
    }

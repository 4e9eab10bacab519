"""The `choice` and `link` parts: the plan that the optimizer chooses, against the best that we can find."""

import json
import math
import statistics
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import IO

from bench.measure import RunFailed
from bench.scorecard import Scorecard, slowdown
from bench.tpch.answers import Reference
from bench.tpch.contest import print_row
from bench.tpch.engines import Run, run_dalang
from bench.tpch.sources import Source

_SAMPLED_PLANS = 10
_CLOSE = 1.2
_CLOSE_SHARE = 0.95
_WORST = 2.0
# A rival whose one run took this much longer than the chosen plan's cannot be the best by a margin that counts.
_NEAR = 1.05


@dataclass(frozen=True)
class Method:
    """A rival is stopped at `patience` times the best time so far. `record` takes each run's figures."""

    runs: int
    patience: float
    record: IO[str] | None = None


@dataclass(frozen=True)
class Outcome:
    """Times are those of execution, since every plan needs planning."""

    chosen_ms: float
    best_ms: float
    best: str
    rivals: int

    @property
    def slowdown(self) -> float:
        return slowdown(self.chosen_ms, self.best_ms)


class Case:
    """One query over one set of sources."""

    def __init__(
        self,
        name: str,
        query: Path,
        reference: Reference,
        sources: Sequence[Source],
        options: Sequence[str],
        method: Method,
    ) -> None:
        self.name = name
        self._arguments: list[str | Path] = ["-q", query, "--format", "csv", *options]
        self._reference = reference
        self._sources = sources
        self._method = method
        self._overhead_ms = 0.0  # Of the process and of planning, which grows with the rank.
        self._last: Run | None = None

    def contest(self) -> Outcome:
        """Runs each rival once. The two fastest, if they came near, run again, in turns with the chosen plan."""
        self._time([])  # This brings the case's tables into memory.
        first_ms = self._time([])
        times: dict[str, float] = {}
        for rival in self._rivals():
            times[rival] = self._time(rival.split(), self._method.patience * min([first_ms, *times.values()]))
        leaders = [rival for rival in sorted(times, key=times.__getitem__)[:2] if times[rival] < _NEAR * first_ms]
        # The first run of a leader was picked for being fast, so it does not count.
        rounds = [[self._time(plan.split()) for plan in ("", *leaders)] for _ in range(self._method.runs)]
        medians = [statistics.median(column) for column in zip(*rounds, strict=True)]
        best_ms, best = min(zip(medians, ["chosen", *leaders], strict=True))
        return Outcome(medians[0], best_ms, best, len(times))

    def _rivals(self) -> Iterator[str]:
        yield "-p duckdb"
        databases = [source for source in self._sources if source.kind != "parquet"]
        yield from (f"--prefer {source.name}" for source in databases)
        if sum(source.kind == "postgres" for source in databases) > 1:
            yield "--prefer postgres"
        for rank in range(1, _SAMPLED_PLANS + 1):
            yield f"--set optimizer.rank={rank}"
            if self._last and self._last.stats["rank"] < rank:
                return

    def _time(self, options: Sequence[str], limit_ms: float | None = None) -> float:
        while True:
            stop_after_ms = None if limit_ms is None else limit_ms + 1.1 * self._overhead_ms
            run = self._last = run_dalang([*self._arguments, *options], self._sources, stop_after_ms)
            ms = float(run.stats["execute_ms"])
            if not run.stopped:
                self._reference.check(run.rows)
            elif limit_ms is not None and ms < limit_ms:
                self._overhead_ms = 1.2 * self._overhead_ms + (limit_ms - ms if ms else self._overhead_ms)
                continue
            self._overhead_ms = run.wall_ms - ms
            if self._method.record:
                print(
                    json.dumps({"case": self.name, "options": options, **run.stats}),
                    file=self._method.record,
                    flush=True,
                )
            return math.inf if run.stopped else ms


def run_contests(card: Scorecard, subject: str, cases: Sequence[Case]) -> None:
    """Prints a table, and records the targets on the scorecard."""
    width = max(len(case.name) for case in cases)
    print(f"\n{subject}, milliseconds")
    print_row("", ["chosen", "best", "chosen / best", "rivals"], width)
    outcomes = {}
    for case in cases:
        try:
            outcome = outcomes[case.name] = case.contest()
        except RunFailed as error:
            card.fail(f"{subject}: {case.name}", error)
            continue
        ratio = f"{outcome.chosen_ms / outcome.best_ms:.2f}x"
        cells = [f"{outcome.chosen_ms:.0f}", f"{outcome.best_ms:.0f}", ratio, str(outcome.rivals), f"  {outcome.best}"]
        print_row(case.name, cells, width)
    if not outcomes:
        return
    close = sum(outcome.slowdown <= _CLOSE for outcome in outcomes.values())
    needed = math.ceil(_CLOSE_SHARE * len(cases))
    card.record(
        f"{subject}: within {_CLOSE}x of the best", f"{close} of {len(cases)}", f">= {needed}", met=close >= needed
    )
    worst, name = max((outcome.slowdown, name) for name, outcome in outcomes.items())
    card.ratio(f"{subject}: the worst, {name}", worst, 1, at_most=_WORST)

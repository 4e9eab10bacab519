"""The `queries` part: every query in every layout, beside the peers."""

import statistics
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path

from bench.measure import RunFailed
from bench.scorecard import Scorecard
from bench.tpch.answers import Reference
from bench.tpch.data import Dataset
from bench.tpch.engines import Run, run_dalang, run_duckdb, run_postgres
from bench.tpch.sources import Source, Sources

_PLANNING_LIMIT_MS = 30
_COLUMNS = ("dalang", "(planning)", "(process)", "DuckDB", "PostgreSQL", "dalang/DuckDB")

# The best run of each query that was answered rightly.
Results = dict[str, Run]


class QueryBenchmark:
    """Prints a table per layout, and records the targets on the scorecard."""

    def __init__(self, card: Scorecard, data: Dataset, queries: dict[str, Path], *, runs: int, peers: bool) -> None:
        self._card = card
        self._data = data
        self._queries = queries
        self._runs = runs
        self._peers = peers
        self._references = {name: Reference(file.read_text(), data.parquet()) for name, file in queries.items()}

    def run(self, sources: Sources, layouts: Sequence[str]) -> None:
        loaded = {layout: sources.layout(layout, self._data) for layout in layouts}
        postgres = self._postgres_alone(sources.all_in_postgres(self._data)) if self._peers else {}
        ours = [run for layout in layouts for run in self._layout(layout, loaded[layout], postgres).values()]
        if ours:
            self._card.all_of("queries that did not run whole in DuckDB", sum(run.lowered for run in ours), len(ours))
            planning = statistics.median(run.optimize_ms for run in ours)
            self._card.under("planning, median", planning, _PLANNING_LIMIT_MS, "ms")

    def _postgres_alone(self, source: Source) -> Results:
        source.warm()
        results: Results = {}
        for name, file in self._queries.items():
            results |= self._best("PostgreSQL", name, partial(run_postgres, file.read_text(), source))
        return results

    def _layout(self, layout: str, sources: Sequence[Source], postgres: Results) -> Results:
        for source in sources:
            source.warm()
        print(f"\n{layout}, scale factor {self._data.scale}, milliseconds")
        _print_row("", _COLUMNS)
        ours: Results = {}
        duckdb: Results = {}
        for name, file in self._queries.items():
            ours |= self._best(f"{layout}: dalang", name, partial(run_dalang, ["-q", file, "--format", "csv"], sources))
            if self._peers:
                duckdb |= self._best(f"{layout}: DuckDB", name, partial(run_duckdb, file.read_text(), sources))
            _print_row(name, _cells([name], ours, duckdb, postgres))
        _print_row("geomean", _cells(list(self._queries), ours, duckdb, postgres))

        self._card.all_of(f"{layout}: right answers", len(ours), len(self._queries))
        if both := ours.keys() & duckdb.keys():
            self._card.ratio(f"{layout}: time against DuckDB", _mean(ours, both), _mean(duckdb, both), at_most=1)
        if both := ours.keys() & postgres.keys():
            ratio = _mean(ours, both) / _mean(postgres, both)
            self._card.inform(f"{layout}: time against PostgreSQL alone", f"{ratio:.2f}x")
        return ours

    def _best(self, engine: str, query: str, run_once: Callable[[], Run]) -> Results:
        """The fastest run, or nothing if any run fails or is wrong."""
        try:
            runs = [run_once() for _ in range(self._runs)]
            for run in runs:
                self._references[query].check(run.rows)
        except RunFailed as error:
            self._card.fail(f"{engine} on {query}", error)
            return {}
        return {query: min(runs, key=lambda run: run.ms)}


def _mean(results: Results, queries: Iterable[str], figure: str = "ms") -> float:
    return statistics.geometric_mean(getattr(results[query], figure) for query in queries)


def _cells(queries: Sequence[str], ours: Results, duckdb: Results, postgres: Results) -> list[str]:
    """The geometric means over these queries, under _COLUMNS. An engine that lacks one of them gets a dash."""

    def mean(results: Results, figure: str = "ms") -> float | None:
        return _mean(results, queries, figure) if results.keys() >= set(queries) else None

    our_ms, their_ms = mean(ours), mean(duckdb)
    times = (our_ms, mean(ours, "optimize_ms"), mean(ours, "wall_ms"), their_ms, mean(postgres))
    ratio = f"{our_ms / their_ms:.2f}x" if our_ms and their_ms else "-"
    return [*("-" if ms is None else f"{ms:.0f}" for ms in times), ratio]


def _print_row(label: str, cells: Sequence[str]) -> None:
    print(f"{label:<8}" + "".join(f"{cell:>15}" for cell in cells), flush=True)

"""The `queries` part: every query in every layout, beside the peers."""

import statistics
from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from bench.scorecard import Scorecard, slowdown
from bench.tpch.answers import references
from bench.tpch.contest import Contest, Results, geometric_mean, print_row
from bench.tpch.data import Dataset
from bench.tpch.engines import Run, run_dalang, run_duckdb, run_postgres
from bench.tpch.foreign_tables import run_fdw
from bench.tpch.sources import ALL_PARQUET, Source, Sources

_PLANNING_LIMIT_MS = 30
_WORST_SLOWDOWN = 1.25
_PARQUET_SLOWDOWN = 1.1
# Against DuckDB, by layout. In any other, dalang must only be no slower.
_SPEEDUPS = {"one-server": 2.5, "warehouse": 2.0, "two-servers": 2.0, "lake": 1.3}
_PEER_SPEEDUPS = {"PostgreSQL": 1.2, "postgres_fdw": 3.0}


class QueryBenchmark:
    """Prints a table per layout, and records the targets on the scorecard."""

    def __init__(self, card: Scorecard, data: Dataset, queries: dict[str, Path], *, runs: int, peers: bool) -> None:
        self._card = card
        self._data = data
        self._queries = queries
        self._peers = peers
        self._contest = Contest(card, references(queries, data.parquet()), runs)

    def run(self, sources: Sources, layouts: Sequence[str]) -> None:
        loaded = {layout: sources.layout(layout, self._data) for layout in layouts}
        ours = [run for layout in layouts for run in self._layout(layout, loaded[layout]).values()]
        if ours:
            lowered = sum(run.stats["lowered"] for run in ours)
            self._card.all_of("queries that did not run whole in DuckDB", lowered, len(ours))
            planning = statistics.median(run.optimize_ms for run in ours)
            self._card.under("planning, median", planning, _PLANNING_LIMIT_MS, "ms")

    def _engines(self, file: Path, sources: Sequence[Source]) -> dict[str, Callable[[], Run]]:
        engines: dict[str, Callable[[], Run]] = {
            "dalang": partial(run_dalang, ["-q", file, "--format", "csv"], sources)
        }
        if not self._peers:
            return engines
        sql = file.read_text()
        engines["DuckDB"] = partial(run_duckdb, sql, sources)
        kinds = [source.kind for source in sources]
        if kinds == ["postgres"]:
            engines["PostgreSQL"] = partial(run_postgres, sql, sources[0])
        if kinds == ["postgres", "postgres"]:
            engines["postgres_fdw"] = partial(run_fdw, sql, sources)
        return engines

    def _layout(self, layout: str, sources: Sequence[Source]) -> Results:
        for source in sources:
            source.warm()
        _, *peers = self._engines(next(iter(self._queries.values())), sources)
        print(f"\n{layout}, scale factor {self._data.scale}, milliseconds")
        print_row("", ["dalang", "(planning)", "(process)", *(cell for peer in peers for cell in (peer, "/ dalang"))])
        results: dict[str, Results] = defaultdict(dict)
        for name, file in self._queries.items():
            for engine, run in self._contest.run(name, self._engines(file, sources)).items():
                results[engine][name] = run
            print_row(name, _cells([name], results, peers))
        print_row("geomean", _cells(list(self._queries), results, peers))

        self._card.all_of(f"{layout}: right answers", len(results["dalang"]), len(self._queries))
        for peer in peers:
            self._score(layout, peer, results["dalang"], results[peer])
        return results["dalang"]

    def _score(self, layout: str, peer: str, ours: Results, theirs: Results) -> None:
        both = ours.keys() & theirs.keys()
        if not both:
            return
        means = geometric_mean(ours, both), geometric_mean(theirs, both)
        if layout == ALL_PARQUET:
            self._card.ratio(f"{layout}: time against {peer}", *means, at_most=_PARQUET_SLOWDOWN)
            return
        target = _PEER_SPEEDUPS.get(peer) or _SPEEDUPS.get(layout, 1.0)
        self._card.speedup(f"{layout}: speed against {peer}", *means, at_least=target)
        if peer == "DuckDB":
            worst, query = max((slowdown(ours[query].ms, theirs[query].ms), query) for query in both)
            self._card.ratio(f"{layout}: time of the worst query, {query}", worst, 1, at_most=_WORST_SLOWDOWN)


def _cells(queries: Sequence[str], results: dict[str, Results], peers: Sequence[str]) -> list[str]:
    """The geometric means over these queries. An engine that lacks one of them gets a dash."""

    def mean(engine: str, figure: str = "ms") -> float | None:
        return geometric_mean(results[engine], queries, figure) if results[engine].keys() >= set(queries) else None

    def text(ms: float | None) -> str:
        return "-" if ms is None else f"{ms:.0f}"

    ours = mean("dalang")
    cells = [text(ours), text(mean("dalang", "optimize_ms")), text(mean("dalang", "wall_ms"))]
    for peer in peers:
        theirs = mean(peer)
        cells += [text(theirs), f"{theirs / ours:.2f}x" if ours and theirs else "-"]
    return cells

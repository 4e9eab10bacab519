"""The `replanning` part: what planning again gains when estimates are far off, and what it costs when they are not."""

import tempfile
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

import duckdb

from bench.scorecard import Scorecard
from bench.tpch.answers import Reference
from bench.tpch.contest import Contest, Results, geometric_mean, print_row
from bench.tpch.data import Dataset
from bench.tpch.engines import Run, quote, run_dalang
from bench.tpch.sources import Source, Sources

_LAYOUT = "warehouse"
_GAIN = 3
_COST = 1.02
_LABEL_WIDTH = 24
_FLAGS = [f"flag{number}" for number in range(10)]

# Each order has a row. Its flags are all set together, and `copy` differs from `number` once in a thousand.
_PICKS = f"""
    SELECT o_orderkey AS id, o_custkey AS number, o_custkey + (hash(o_orderkey) % 1000 = 0)::INTEGER AS copy,
        {", ".join(f"(hash(o_orderkey) % 50 != 0)::INTEGER AS {flag}" for flag in _FLAGS)}
    FROM orders ORDER BY hash(o_orderkey + 1)"""
_FILTERS = {
    "1000 times too few": " AND ".join(f"{flag} = 1" for flag in _FLAGS),
    "1000 times too many": "number <> copy",
}
_QUERY = "SELECT count(*) AS n, sum(l_partkey + number) AS total FROM {} JOIN lineitem ON l_orderkey = id WHERE {}"


def run_replanning(
    card: Scorecard, sources: Sources, data: Dataset, queries: dict[str, Path], answers: dict[str, Reference], runs: int
) -> None:
    """Prints a table, and records the targets on the scorecard."""
    attached = sources.layout(_LAYOUT, data)
    for source in attached:
        source.warm()
    print("\nreplanning, milliseconds")
    print_row("", ["with", "without", "replans"], _LABEL_WIDTH)
    with tempfile.TemporaryDirectory() as folder, duckdb.connect() as db:
        picks = Path(folder, "picks.parquet")
        db.read_parquet(str(data.parquet() / "orders.parquet")).create_view("orders")
        db.sql(_PICKS).write_parquet(str(picks))
        for name, condition in _FILTERS.items():
            sql = _QUERY.format(quote(picks), condition)
            contest = Contest(card, {name: Reference(sql, data.parquet())}, runs)
            # A sample would put the estimate right.
            if pair := _both_ways(contest, name, [sql, "--set", "optimizer.sampling=false"], attached):
                card.speedup(f"replanning: gain on {name}", pair[0].ms, pair[1].ms, at_least=_GAIN)

    contest = Contest(card, answers, runs)
    on: Results = {}
    off: Results = {}
    for name, file in queries.items():
        if pair := _both_ways(contest, name, ["-q", file], attached):
            on[name], off[name] = pair
    if on:
        card.ratio("replanning: cost on TPC-H", geometric_mean(on, on), geometric_mean(off, on), at_most=_COST)


def _both_ways(
    contest: Contest, name: str, query: Sequence[str | Path], sources: Sequence[Source]
) -> tuple[Run, Run] | None:
    arguments = [*query, "--format", "csv"]
    engines: dict[str, Callable[[], Run]] = {
        "with replanning": partial(run_dalang, arguments, sources),
        "without replanning": partial(run_dalang, [*arguments, "--set", "optimizer.replans=0"], sources),
    }
    results = contest.run(name, engines)
    if len(results) < len(engines):
        return None
    on, off = results.values()
    print_row(name, [f"{on.ms:.0f}", f"{off.ms:.0f}", str(on.stats["replans"])], _LABEL_WIDTH)
    return on, off

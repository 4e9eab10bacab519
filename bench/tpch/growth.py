"""The `growth` part: one layout's time and memory at ten times the data."""

from functools import partial
from pathlib import Path

from bench.scorecard import Scorecard
from bench.tpch.answers import references
from bench.tpch.contest import Contest, Results, geometric_mean, print_row
from bench.tpch.data import Dataset
from bench.tpch.engines import run_dalang
from bench.tpch.sources import Sources


def run_growth(
    card: Scorecard, sources: Sources, layout: str, sizes: tuple[Dataset, Dataset], queries: dict[str, Path], runs: int
) -> None:
    """`sizes` has the smaller first."""
    small, large = (_run(card, sources, layout, data, queries, runs) for data in sizes)
    both = [query for query in queries if query in small and query in large]
    if not both:
        return
    print(f"\n{layout}, by scale factor")
    print_row("", [f"{unit} at {data.scale}" for unit in ("ms", "MB") for data in sizes])
    for label, some in [*((query, [query]) for query in both), ("geomean", both)]:
        print_row(
            label, [f"{geometric_mean(of, some, figure):.0f}" for figure in ("ms", "peak_mb") for of in (small, large)]
        )
    factor = float(sizes[1].scale) / float(sizes[0].scale)
    for subject, figure in (("time", "ms"), ("peak memory", "peak_mb")):
        means = geometric_mean(large, both, figure), geometric_mean(small, both, figure)
        card.ratio(f"{layout}: {subject} on {factor:g} times the data", *means, at_most=factor)
        worst, query = max((getattr(large[query], figure) / getattr(small[query], figure), query) for query in both)
        print(f"{subject} grows most in {query}: {worst:.1f} times")


def _run(card: Scorecard, sources: Sources, layout: str, data: Dataset, queries: dict[str, Path], runs: int) -> Results:
    attached = sources.layout(layout, data)
    contest = Contest(card, references(queries, data.parquet()), runs)
    for source in attached:
        source.warm()
    return {
        name: run
        for name, file in queries.items()
        for run in contest.run(
            name, {"dalang": partial(run_dalang, ["-q", file, "--format", "csv"], attached)}
        ).values()
    }

"""Runs queries several times on an engine, and checks each answer."""

import statistics
from collections.abc import Callable, Iterable

from bench.measure import RunFailed
from bench.scorecard import Scorecard
from bench.tpch.answers import Reference
from bench.tpch.engines import Run, median

# The median run of each query that was answered rightly.
Results = dict[str, Run]


class Contest:
    """`references` are by query."""

    def __init__(self, card: Scorecard, references: dict[str, Reference], runs: int) -> None:
        self._card = card
        self._references = references
        self._runs = runs

    def run(self, query: str, engines: dict[str, Callable[[], Run]]) -> dict[str, Run]:
        """Each engine's median run. They take turns, so that a slow spell of the machine hits them alike.

        One that fails or is wrong is left out, and the scorecard says so. One that is stopped does not run again.
        """
        runs: dict[str, list[Run]] = {engine: [] for engine in engines}
        for _ in range(self._runs):
            for engine in [engine for engine, done in runs.items() if not (done and done[-1].stopped)]:
                try:
                    run = engines[engine]()
                    if not run.stopped:
                        self._references[query].check(run.rows, rounded=run.rounded)
                    runs[engine].append(run)
                except RunFailed as error:
                    self._card.fail(f"{engine} on {query}", error)
                    del runs[engine]
        return {engine: median(done) for engine, done in runs.items()}


def geometric_mean(results: Results, queries: Iterable[str], figure: str = "ms") -> float:
    """Of one of the runs' figures."""
    return statistics.geometric_mean(getattr(results[query], figure) for query in queries)


def print_row(label: str, cells: Iterable[str], label_width: int = 8) -> None:
    """A line of a table."""
    print(f"{label:<{label_width}}" + "".join(f"{cell:>14}" for cell in cells), flush=True)

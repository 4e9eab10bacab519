"""The `startup` part: a one-row query, as a whole process."""

import statistics

from bench.measure import RunFailed, measure
from bench.scorecard import Scorecard
from tools.paths import DALANG, ENV_BIN
from tools.process import Command

_SAMPLES = 21
_LIMIT = 3


def run_startup(card: Scorecard, *, peers: bool) -> None:
    """Prints the median times, and records the target on the scorecard."""
    print(f"\nSELECT 1 as a whole process, median of {_SAMPLES}")
    try:
        ours = _median_ms("dalang", [DALANG, "sql", "SELECT 1"])
        if peers:
            theirs = _median_ms("DuckDB", [ENV_BIN / "duckdb", "-c", "SELECT 1"])
            card.ratio("start-up: time against the duckdb program", ours, theirs, at_most=_LIMIT)
    except RunFailed as error:
        card.fail("start-up", error)


def _median_ms(engine: str, command: Command) -> float:
    median = statistics.median(measure(command).wall_ms for _ in range(_SAMPLES))
    print(f"{engine:<8}{median:>10.1f} ms", flush=True)
    return median

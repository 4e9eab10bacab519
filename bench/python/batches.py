"""The `batches` part: how fast rows pass through a batch function in a worker."""

from bench.python.contenders import best_ms, contender
from bench.scorecard import Scorecard

_BYTES = 1_000_000_000
_COLUMNS = 4
_LEAST_GB_A_SECOND = 1


def run_batches(card: Scorecard, scale: float, runs: int) -> None:
    """Each byte goes to a worker and comes back, and counts once. The clock covers the whole job."""
    rows = max(1, round(_BYTES * scale / (8 * _COLUMNS)))
    gigabytes = rows * 8 * _COLUMNS / 1e9
    print(f"\n{gigabytes:.2f} GB of integers through a batch function, best of {runs} after a warm-up", flush=True)
    # The column at each position holds the row's number plus that position.
    sums = [rows * (rows - 1) // 2 + rows * position for position in range(_COLUMNS)]
    settings = {"rows": rows, "columns": _COLUMNS}
    # Columns that a function only passes on are spared a copy, so the second case computes them all.
    for name, factor in (("unchanged", 1), ("doubled", 2)):
        expected = {"sums": [factor * each for each in sums], "rows_from_workers": rows}
        if ms := best_ms(card, "batches", contender(name, "batches"), settings, expected, runs):
            speed = gigabytes / (ms / 1000)
            subject, target = f"batches: to a worker, and back {name}", f">= {_LEAST_GB_A_SECOND} GB/s"
            card.record(subject, f"{speed:.2f} GB/s", target, met=speed >= _LEAST_GB_A_SECOND)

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
    settings, expected = {"rows": rows, "columns": _COLUMNS}, {"sums": sums, "rows_from_workers": rows}
    if ms := best_ms(card, "batches", contender("dalang", "batches"), settings, expected, runs):
        speed = gigabytes / (ms / 1000)
        target = f">= {_LEAST_GB_A_SECOND} GB/s"
        card.record("batches: through a worker and back", f"{speed:.2f} GB/s", target, met=speed >= _LEAST_GB_A_SECOND)

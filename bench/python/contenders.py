"""Times the programs that run a job several times in one process."""

import sys
from collections.abc import Callable
from functools import partial
from pathlib import Path

from bench.dataflow.contenders import Contender
from bench.dataflow.jobs import Answer, Settings, check_equal
from bench.measure import RunFailed
from bench.scorecard import Scorecard


def contender(name: str, program: str, python: Callable[[], Path] = lambda: Path(sys.executable)) -> Contender:
    """A module of programs/, which takes the contender's name as its job."""
    return Contender(name, lambda: [python(), "-P", "-m", f"bench.python.programs.{program}"])


def best_ms(card: Scorecard, part: str, who: Contender, settings: Settings, answer: Answer, runs: int) -> float | None:
    """Prints and returns the best time after a warm-up, or records the failure."""
    try:
        outcome = who.run(who.name, settings, partial(check_equal, expected=answer), runs=1 + runs)
    except RunFailed as error:
        card.fail(f"{part}: {who.name}", error)
        return None
    print(f"{who.name:<12}{outcome.warm_ms:>10.0f} ms   warm-up {outcome.times_ms[0]:.0f} ms", flush=True)
    return outcome.warm_ms

"""The jobs: their sizes, their settings and what counts as a right answer."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

from bench.measure import RunFailed

Answer = Mapping[str, Any]
Settings = Mapping[str, object]

# The points lie in a square of side 100, and only the order of the additions may differ.
_CENTROID_TOLERANCE = 1e-6
# Two fair samplers end about 0.5% apart in their weights and 1e-5 in their loss. One that keeps its first sample ends
# about 3% and 3e-4 away.
_WEIGHTS_TOLERANCE = 0.015
_LOSS_TOLERANCE = 1e-4


@dataclass(frozen=True)
class Job:
    """`size` is in bytes of text or in points. `check` takes an answer and the expected one, and raises RunFailed."""

    name: str
    size: int
    least_size: int
    settings: Settings
    check: Callable[[Answer, Answer], None]

    def size_at(self, scale: float) -> int:
        return max(self.least_size, round(self.size * scale))


def as_arguments(settings: Settings) -> list[str]:
    """The settings as every program of this benchmark takes them."""
    return [f"{name}={value}" for name, value in settings.items()]


def check_equal(found: Answer, expected: Answer) -> None:
    if found != expected:
        raise RunFailed(f"wrong answer: {found}, expected {expected}")


def _check_centroids(found: Answer, expected: Answer) -> None:
    for ours, theirs in zip(found["centroids"], expected["centroids"], strict=True):
        _check_within("a centroid", math.dist(ours, theirs), _CENTROID_TOLERANCE)


def _check_model(found: Answer, expected: Answer) -> None:
    distance = math.dist(found["weights"], expected["weights"])
    _check_within("the vector of weights", distance, _WEIGHTS_TOLERANCE * math.hypot(*expected["weights"]))
    _check_within("the loss", abs(found["loss"] - expected["loss"]), _LOSS_TOLERANCE)


def _check_within(what: str, error: float, tolerance: float) -> None:
    if math.isnan(error) or error > tolerance:
        raise RunFailed(f"wrong answer: {what} is off by {error:.3g}, and may be off by {tolerance:.3g}")


WORD_COUNT = Job("word-count", 500_000_000, 1_000, {}, check_equal)
K_MEANS = Job("k-means", 5_000_000, 1_000, {"clusters": 16, "iterations": 20}, _check_centroids)
SGD = Job("sgd", 5_000_000, 20_000, {"sample": 10_000, "iterations": 500, "rate": 4}, _check_model)
JOBS = (WORD_COUNT, K_MEANS, SGD)

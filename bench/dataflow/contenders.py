"""Runs a job on one contender and checks its answers. harness.h gives the command line and the output."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from bench.dataflow.jobs import SGD, WORD_COUNT, Answer, Settings, as_arguments
from bench.dataflow.jvm_peers import spark_peer, wayang_peer
from bench.measure import RunFailed, measure
from tools.paths import RELEASE_BUILD
from tools.process import Command


@dataclass(frozen=True)
class Contender:
    """A program that runs the jobs. `variants` lists, by job, the settings to choose from."""

    name: str
    command: Callable[[], Command]
    target: str | None = None
    variants: Mapping[str, Sequence[Settings]] = field(default_factory=dict)

    def run(self, job: str, settings: Settings, check: Callable[[Answer], None], *, runs: int) -> "Outcome":
        """Runs the job several times in one process. Raises RunFailed unless every answer passes the check."""
        process = measure([*self.command(), job, *as_arguments({**settings, "runs": runs})])
        times, stats = [], []
        try:
            for report in map(json.loads, process.output.splitlines()):
                check(report["answer"])
                times.append(float(report["ms"]))
                stats.append(report.get("stats", {}))
        except (KeyError, TypeError, ValueError) as error:
            raise RunFailed(f"malformed answer: {error!r}") from error
        if len(times) != runs:
            raise RunFailed(f"{len(times)} answers for {runs} runs")
        return Outcome(times, process.peak_mb, stats)


@dataclass(frozen=True)
class Outcome:
    """The time of each run, and the peak memory of the whole process. For dalang, also each run's `--stats`."""

    times_ms: Sequence[float]
    peak_mb: float
    stats: Sequence[Mapping[str, Any]]

    @property
    def warm_ms(self) -> float:
        """The best time after the first run, which warms up."""
        return min(self.times_ms[1:])


def _built_by_cmake(name: str, target: str) -> Contender:
    return Contender(name, lambda: [RELEASE_BUILD / "bin" / target], target)


def _choices(name: str, *values: str) -> list[Settings]:
    return [{name: value} for value in values]


DALANG = _built_by_cmake("dalang", "dataflow_with_dalang")
HANDWRITTEN = _built_by_cmake("handwritten", "dataflow_handwritten")
WAYANG = Contender(
    "wayang",
    wayang_peer,
    variants={
        WORD_COUNT.name: _choices("parallel", "false", "true"),
        # With parallel=true, Wayang's loops die of a ConcurrentModificationException.
        SGD.name: _choices("sampler", "random", "reservoir"),
    },
)
SPARK = Contender("spark", spark_peer, variants={SGD.name: _choices("sampler", "bernoulli", "indexed")})
CONTENDERS = (DALANG, HANDWRITTEN, WAYANG, SPARK)

"""The `word-count` and `loops` parts: C++ functions on the executors."""

from dataclasses import replace
from functools import partial

from bench.dataflow.contenders import DALANG, Contender, Outcome
from bench.dataflow.data import generate
from bench.dataflow.jobs import K_MEANS, SGD, WORD_COUNT, Answer, Job
from bench.measure import RunFailed
from bench.scorecard import Scorecard
from bench.spark.cluster import check_ran_on_spark, preferring
from tools.paths import ROOT
from tools.spark import SparkServer, spark_python

# Each iteration is a Spark job, so there are fewer than in process.
SHORT_K_MEANS = replace(K_MEANS, size=2_000_000, settings={**K_MEANS.settings, "iterations": 10})
_SHORT_SGD = replace(SGD, size=200_000, settings={**SGD.settings, "iterations": 100})
# A collection starts in the program's memory.
_SOURCES = ("collection",)


def run_job(cluster: SparkServer, job: Job, scale: float, runs: int) -> Outcome:
    """Raises RunFailed unless each answer is right and was computed on Spark."""
    data = generate(job, scale)
    variables = [f"DALANG_{key.upper().replace('.', '_')}={value}" for key, value in preferring(cluster).items()]
    ours = Contender(DALANG.name, lambda: ["env", *variables, *DALANG.command()])
    check = partial(_check, job, data.expected)
    outcome = ours.run(job.name, {"input": data.file, **job.settings}, check, runs=runs)
    for stats in outcome.stats:
        check_ran_on_spark(stats["stages"], except_for=_SOURCES)
    return outcome


def run_word_count(card: Scorecard, cluster: SparkServer, scale: float, runs: int) -> None:
    """The peer is PySpark's RDD word count, as an application of its own on the same master and workers."""
    text = generate(WORD_COUNT, scale)
    print(f"\nword count on {text.file.stat().st_size / 1e6:.0f} MB, best of {runs} after a warm-up", flush=True)
    variables = [f"{name}={value}" for name, value in (cluster.environment() | {"PYTHONPATH": str(ROOT)}).items()]
    peer = Contender("PySpark", lambda: ["env", *variables, spark_python(), "-m", "bench.python.programs.word_count"])
    try:
        ours = run_job(cluster, WORD_COUNT, scale, 1 + runs)
        check = partial(_check, WORD_COUNT, text.expected)
        theirs = peer.run(peer.name, {"input": text.file, "master": cluster.master}, check, runs=1 + runs)
    except RunFailed as error:
        card.fail("word count", error)
        return
    for name, outcome in (("dalang", ours), (peer.name, theirs)):
        print(f"{name:<12}{outcome.warm_ms:>10.0f} ms   warm-up {outcome.times_ms[0]:.0f} ms", flush=True)
    card.speedup("word count on Spark: speed against PySpark", ours.warm_ms, theirs.warm_ms, at_least=2)
    card.inform("word count on Spark: the same for the first run", f"{theirs.times_ms[0] / ours.times_ms[0]:.2f}x")


def run_loops(card: Scorecard, cluster: SparkServer, scale: float) -> None:
    """Each runs once, so its time includes sending the program and the points."""
    for job in (SHORT_K_MEANS, _SHORT_SGD):
        try:
            (ms,) = run_job(cluster, job, scale, runs=1).times_ms
        except RunFailed as error:
            card.fail(job.name, error)
            continue
        card.record(f"{job.name}: {job.settings['iterations']} iterations on Spark", f"{ms:.0f} ms", "right", met=True)


def _check(job: Job, expected: Answer, found: Answer) -> None:
    job.check(found, expected)

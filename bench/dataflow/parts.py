"""The benchmark's parts. Each prints its figures and records its targets on the scorecard."""

from collections.abc import Sequence
from functools import partial

from bench.dataflow.contenders import DALANG, HANDWRITTEN, SPARK, Contender, Outcome
from bench.dataflow.data import Input, generate, repeated_text
from bench.dataflow.jobs import WORD_COUNT, Job, Settings, as_arguments, check_equal
from bench.measure import RunFailed
from bench.scorecard import Scorecard

EMPTY_LOOP = "empty-loop"
MEMORY = "memory"

_HANDWRITTEN_LIMIT = 1.3
_SPARK_SPEEDUP = 10
_LOOP_ITERATIONS = 100_000
_LOOP_LIMIT_MICROSECONDS = 50
_TEXT_GROWTH = 10
_MEMORY_GROWTH_LIMIT = 1.2


def run_job(card: Scorecard, job: Job, contenders: Sequence[Contender], *, scale: float, runs: int) -> None:
    """Times one job on each contender."""
    data = generate(job, scale)
    print(f"\n{job.name} on {data.file.stat().st_size / 1e6:.1f} MB, best of {runs} after a warm-up", flush=True)
    best: dict[str, float] = {}
    for contender in contenders:
        for variant in contender.variants.get(job.name, [{}]):
            label = " ".join([contender.name, *as_arguments(variant)])
            try:
                outcome = _run(contender, job, data, variant, runs=1 + runs)
            except RunFailed as error:
                card.fail(f"{job.name}: {label}", error)
                continue
            print(f"{label:<26}{outcome.warm_ms:>10.1f} ms{outcome.peak_mb:>8.0f} MB", flush=True)
            best[contender.name] = min(outcome.warm_ms, best.get(contender.name, outcome.warm_ms))

    if (ours := best.get(DALANG.name)) is None:
        return
    if handwritten := best.get(HANDWRITTEN.name):
        card.ratio(f"{job.name}: time against hand-written oneTBB", ours, handwritten, at_most=_HANDWRITTEN_LIMIT)
    if spark := best.get(SPARK.name):
        card.speedup(f"{job.name}: speed against Spark's local mode", ours, spark, at_least=_SPARK_SPEEDUP)


def run_empty_loop(card: Scorecard, *, scale: float, runs: int) -> None:
    """Times a loop whose body adds 1 to a single number, from 0. Planning is inside the clock."""
    iterations = max(1_000, round(_LOOP_ITERATIONS * scale))
    print(f"\n{EMPTY_LOOP} of {iterations} iterations, best of {runs} after a warm-up", flush=True)
    check = partial(check_equal, expected={"value": iterations})
    try:
        ms = DALANG.run(EMPTY_LOOP, {"iterations": iterations}, check, runs=1 + runs).warm_ms
    except RunFailed as error:
        card.fail(EMPTY_LOOP, error)
        return
    print(f"{DALANG.name:<26}{ms:>10.1f} ms", flush=True)
    card.under(f"{EMPTY_LOOP}: time for each iteration", ms * 1000 / iterations, _LOOP_LIMIT_MICROSECONDS, "µs")


def run_memory(card: Scorecard, *, scale: float) -> None:
    """Compares the peak memory of one word count with that of one on much more text."""

    def peak_mb(text: Input) -> float:
        peak = _run(DALANG, WORD_COUNT, text, {}, runs=1).peak_mb
        print(f"{f'{text.file.stat().st_size / 1e6:.1f} MB of text':<26}{peak:>10.0f} MB", flush=True)
        return peak

    text = generate(WORD_COUNT, scale)
    print(f"\npeak memory of {WORD_COUNT.name} on {DALANG.name}", flush=True)
    try:
        before = peak_mb(text)
        with repeated_text(text, _TEXT_GROWTH) as longer:
            after = peak_mb(longer)
    except (RunFailed, OSError) as error:
        card.fail(MEMORY, error)
        return
    subject = f"{WORD_COUNT.name}: peak memory on {_TEXT_GROWTH} times the text"
    card.ratio(subject, after, before, at_most=_MEMORY_GROWTH_LIMIT)


def _run(contender: Contender, job: Job, data: Input, variant: Settings, *, runs: int) -> Outcome:
    settings = {"input": data.file, **job.settings, **variant}
    return contender.run(job.name, settings, lambda answer: job.check(answer, data.expected), runs=runs)

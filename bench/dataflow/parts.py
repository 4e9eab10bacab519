"""The benchmark's parts. Each prints its figures and records its targets on the scorecard."""

from collections.abc import Sequence
from functools import partial

from bench.dataflow.contenders import DALANG, HANDWRITTEN, SPARK, WAYANG, Contender, Outcome
from bench.dataflow.data import Input, generate, repeated_text
from bench.dataflow.jobs import WORD_COUNT, Job, Settings, as_arguments, check_equal
from bench.dataflow.jvm_peers import WAYANG_VERSION
from bench.measure import RunFailed
from bench.scorecard import Scorecard

EMPTY_LOOP = "empty-loop"
MEMORY = "memory"

_HANDWRITTEN_LIMIT = 1.3
_WAYANG_SPEEDUP = 10
_LOOP_ITERATIONS = 100_000
_LOOP_LIMIT_MICROSECONDS = 50
_TEXT_GROWTH = 10
_MEMORY_GROWTH_LIMIT = 1.2
_TRIAL_SHARE = 0.1
_LABEL_WIDTH = 26


def run_job(card: Scorecard, job: Job, contenders: Sequence[Contender], *, scale: float, runs: int) -> None:
    """Times one job on each contender."""
    chosen = _choose_variants(card, job, contenders, scale=scale)
    data = generate(job, scale)
    print(f"\n{job.name} on {_size_of(data)}, best of {runs} after a warm-up", flush=True)
    times = {
        contender.name: _time(card, contender, job, data, chosen[contender.name], runs=runs)
        for contender in contenders
        if contender.name in chosen
    }

    if (ours := times.get(DALANG.name)) is None:
        return
    if handwritten := times.get(HANDWRITTEN.name):
        card.ratio(f"{job.name}: time against hand-written oneTBB", ours, handwritten, at_most=_HANDWRITTEN_LIMIT)
    if wayang := times.get(WAYANG.name):
        card.speedup(f"{job.name}: speed against Wayang {WAYANG_VERSION}", ours, wayang, at_least=_WAYANG_SPEEDUP)
    if spark := times.get(SPARK.name):
        card.inform(f"{job.name}: speed against Spark's local mode", f"{spark / ours:.2f}x")


def run_empty_loop(card: Scorecard, *, scale: float, runs: int) -> None:
    """Times loops whose body adds 1 to a single number, from 0. Planning is inside the clock."""
    iterations = max(1_000, round(_LOOP_ITERATIONS * scale))
    print(f"\n{EMPTY_LOOP} of {iterations} iterations, best of {runs} after a warm-up", flush=True)
    check = partial(check_equal, expected={"value": iterations})
    for loop in ("repeat", "do_while"):
        try:
            ms = DALANG.run(EMPTY_LOOP, {"iterations": iterations, "loop": loop}, check, runs=1 + runs).warm_ms
        except RunFailed as error:
            card.fail(f"{EMPTY_LOOP}: {loop}", error)
            continue
        print(f"{f'{DALANG.name} {loop}':<{_LABEL_WIDTH}}{ms:>10.1f} ms", flush=True)
        subject = f"{EMPTY_LOOP}: time for each iteration of {loop}"
        card.under(subject, ms * 1000 / iterations, _LOOP_LIMIT_MICROSECONDS, "µs")


def run_memory(card: Scorecard, *, scale: float) -> None:
    """Compares the peak memory of one word count with that of one on much more text."""

    def peak_mb(text: Input) -> float:
        peak = _run(DALANG, WORD_COUNT, text, {}, runs=1).peak_mb
        print(f"{f'{_size_of(text)} of text':<{_LABEL_WIDTH}}{peak:>10.0f} MB", flush=True)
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


def _choose_variants(
    card: Scorecard, job: Job, contenders: Sequence[Contender], *, scale: float
) -> dict[str, Settings]:
    """Each contender's fastest settings on a smaller input. One that fails with all its settings is left out."""
    chosen: dict[str, Settings] = {each.name: {} for each in contenders if job.name not in each.variants}
    if undecided := [each for each in contenders if job.name in each.variants]:
        data = generate(job, scale * _TRIAL_SHARE)
        print(f"\n{job.name} on {_size_of(data)}, to choose each peer's fastest settings for the full size", flush=True)
        for contender in undecided:
            variants = contender.variants[job.name]
            times = [_time(card, contender, job, data, variant, runs=1) for variant in variants]
            if finished := [ms for ms in times if ms is not None]:
                chosen[contender.name] = variants[times.index(min(finished))]
    return chosen


def _time(
    card: Scorecard, contender: Contender, job: Job, data: Input, variant: Settings, *, runs: int
) -> float | None:
    """Prints and returns the best time after a warm-up, or records the failure."""
    label = " ".join([contender.name, *as_arguments(variant)])
    try:
        outcome = _run(contender, job, data, variant, runs=1 + runs)
    except RunFailed as error:
        card.fail(f"{job.name}: {label}", error)
        return None
    print(f"{label:<{_LABEL_WIDTH}}{outcome.warm_ms:>10.1f} ms{outcome.peak_mb:>8.0f} MB", flush=True)
    return outcome.warm_ms


def _size_of(data: Input) -> str:
    return f"{data.file.stat().st_size / 1e6:.1f} MB"


def _run(contender: Contender, job: Job, data: Input, variant: Settings, *, runs: int) -> Outcome:
    settings = {"input": data.file, **job.settings, **variant}
    return contender.run(job.name, settings, lambda answer: job.check(answer, data.expected), runs=runs)

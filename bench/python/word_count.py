"""The `word-count` part: plain lambdas on dalang and on PySpark, and loops in one process."""

import shutil

from bench.dataflow.data import generate
from bench.dataflow.jobs import WORD_COUNT
from bench.python.contenders import best_ms, contender
from bench.scorecard import Scorecard
from tools.process import DevError
from tools.pypi import pyspark_peer

# Of the text that `./dev bench dataflow` counts.
_SHARE = 0.2
_DALANG = contender("dalang", "word_count")
_PYSPARK = contender("PySpark", "word_count", pyspark_peer)
_LOOP = contender("loop", "word_count")
_COUNTER = contender("Counter", "word_count")


def run_word_count(card: Scorecard, scale: float, runs: int) -> None:
    """Each clock goes from the path to the counts as Python objects. A context or a session is made before it."""
    if not shutil.which("java"):
        raise DevError("PySpark needs Java 17 or 21, and PATH has no java")
    text = generate(WORD_COUNT, _SHARE * scale)
    print(f"\nword count on {text.file.stat().st_size / 1e6:.1f} MB, best of {runs} after a warm-up", flush=True)
    ours, pyspark, loop, counter = (
        best_ms(card, WORD_COUNT.name, each, {"input": text.file}, text.expected, runs)
        for each in (_DALANG, _PYSPARK, _LOOP, _COUNTER)
    )
    if ours and pyspark:
        card.speedup("word count: speed against PySpark's local mode", ours, pyspark, at_least=2)
    if ours and loop:
        card.speedup("word count: speed against a Python loop", ours, loop, at_least=1)
    if ours and counter:
        card.inform("word count: speed against Counter, whose loop is in C", f"{counter / ours:.2f}x")

"""Counts the words of the file `input`, into pairs of a word and its count."""

import os
import sys
from collections import Counter
from collections.abc import Collection
from itertools import chain

from bench.python.programs.harness import Job, Settings, main, untrained_context

Counts = Collection[tuple[str, int]]


def _dalang(settings: Settings) -> Job:
    context = untrained_context()
    return lambda: (
        context.read_text(settings["input"])
        .flat_map(lambda line: line.split())
        .map(lambda word: (word, 1))
        .reduce_by_key(lambda a, b: a + b)
        .collect()
    )


def _pyspark(settings: Settings) -> Job:
    from pyspark import SparkConf, SparkContext

    # Unless it is given these, Spark looks for an address of the machine that others can reach.
    os.environ.update(SPARK_LOCAL_IP="127.0.0.1", SPARK_LOCAL_HOSTNAME="localhost", PYSPARK_PYTHON=sys.executable)
    options = {"spark.driver.memory": "4g", "spark.ui.enabled": "false", "spark.ui.showConsoleProgress": "false"}
    cores = len(os.sched_getaffinity(0))
    master = settings.get("master", f"local[{cores}]")
    context = SparkContext(master, "word count", conf=SparkConf().setAll(list(options.items())))
    return lambda: (
        context.textFile(settings["input"], cores)
        .flatMap(lambda line: line.split())
        .map(lambda word: (word, 1))
        .reduceByKey(lambda a, b: a + b)
        .collect()
    )


def _count_in_a_loop(path: str) -> Counts:
    counts: dict[str, int] = {}
    with open(path, encoding="utf-8") as lines:
        for line in lines:
            for word in line.split():
                counts[word] = counts.get(word, 0) + 1
    return counts.items()


def _count_with_counter(path: str) -> Counts:
    with open(path, encoding="utf-8") as lines:
        return Counter(chain.from_iterable(map(str.split, lines))).items()


def _fnv1a(word: str) -> int:
    value = 0xCBF29CE484222325
    for byte in word.encode():
        value = (value ^ byte) * 0x100000001B3 % 2**64
    return value


def _answer(counts: Counts, _: Settings) -> object:
    """As word_count_answer in bench/dataflow/harness.h."""
    checksum = sum(_fnv1a(word) * count for word, count in counts) % 2**64
    return {"distinct": len(counts), "words": sum(count for _, count in counts), "checksum": checksum}


if __name__ == "__main__":
    contenders = {
        "dalang": _dalang,
        "PySpark": _pyspark,
        "loop": lambda settings: lambda: _count_in_a_loop(settings["input"]),
        "Counter": lambda settings: lambda: _count_with_counter(settings["input"]),
    }
    main(contenders, _answer)

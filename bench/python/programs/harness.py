"""The command line and the output that bench.dataflow.contenders expects: PROGRAM CONTENDER NAME=VALUE..."""

import gc
import json
import sys
import time
from collections.abc import Callable, Mapping
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    import dalang

Settings = Mapping[str, str]
# What is timed.
Job = Callable[[], Any]


def untrained_context(**attach: str) -> "dalang.Context":
    """With neither the developer's run log nor their cost profile."""
    import dalang

    return dalang.Context(attach, {"learning.enabled": False, "state.directory": ""})


def main(contenders: Mapping[str, Callable[[Settings], Job]], answer: Callable[[Any, Settings], object]) -> None:
    """Has the contender prepare its job, and prints the time and the answer of each run."""
    settings = dict(argument.split("=", 1) for argument in sys.argv[2:])
    job = contenders[sys.argv[1]](settings)
    for _ in range(int(settings["runs"])):
        start = time.perf_counter()
        result = job()
        ms = (time.perf_counter() - start) * 1000
        print(json.dumps({"ms": ms, "answer": answer(result, settings)}), flush=True)
        del result
        gc.collect()

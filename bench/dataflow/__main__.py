"""The command line of `./dev bench dataflow`."""

import argparse
import math

from bench.dataflow.contenders import CONTENDERS, DALANG, WAYANG
from bench.dataflow.data import GENERATOR_TARGET
from bench.dataflow.jobs import JOBS
from bench.dataflow.jvm_peers import WAYANG_VERSION
from bench.dataflow.parts import EMPTY_LOOP, MEMORY, run_empty_loop, run_job, run_memory
from bench.scorecard import Scorecard
from tools.build import build
from tools.process import DevError, run_main

_DALANG_PARTS = (EMPTY_LOOP, MEMORY)
_PARTS = (*(job.name for job in JOBS), *_DALANG_PARTS)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench dataflow", description="Dataflow jobs, beside the peers.")

    def several(option: str, choices: list[str]) -> None:
        summary = f"any of {', '.join(choices)}; all by default"
        parser.add_argument(option, nargs="+", action="extend", choices=choices, metavar="NAME", help=summary)

    several("--part", list(_PARTS))
    several("--contender", [contender.name for contender in CONTENDERS])
    parser.add_argument("--runs", type=int, default=2, help="timed runs after the warm-up; the best counts")
    parser.add_argument("--scale", type=float, default=1, help="multiplies the inputs' sizes; the targets are for 1")
    args = parser.parse_args()
    if args.runs < 1 or not 0 < args.scale < math.inf:
        parser.error("--runs and --scale must be positive")
    if args.contender and DALANG.name not in args.contender and set(args.part or ()) & set(_DALANG_PARTS):
        parser.error(f"{' and '.join(_DALANG_PARTS)} run only on {DALANG.name}")
    return args


def _main() -> None:
    args = _parse_arguments()
    parts = args.part or _PARTS
    jobs = [job for job in JOBS if job.name in parts]
    contenders = [contender for contender in CONTENDERS if not args.contender or contender.name in args.contender]

    build([GENERATOR_TARGET, *(contender.target for contender in contenders if contender.target)])
    if jobs:
        # A peer that cannot be set up should stop the run now, not minutes into it.
        for contender in contenders:
            contender.command()
        if WAYANG in contenders:
            print(
                f"{WAYANG.name} is Apache Wayang {WAYANG_VERSION} on its Java streams platform, without its Spark one"
            )

    card = Scorecard()
    for job in jobs:
        run_job(card, job, contenders, scale=args.scale, runs=args.runs)
    if DALANG in contenders and EMPTY_LOOP in parts:
        run_empty_loop(card, scale=args.scale, runs=args.runs)
    if DALANG in contenders and MEMORY in parts:
        run_memory(card, scale=args.scale)
    print(f"\n{card}", flush=True)
    if not card.passed:
        raise DevError("a run failed, an answer was wrong or a target was missed")


if __name__ == "__main__":
    run_main(_main)

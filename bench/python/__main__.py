"""The command line of `./dev bench python`."""

import argparse
from pathlib import Path

from bench.dataflow.data import GENERATOR_TARGET
from bench.python.batches import run_batches
from bench.python.frames import run_frames
from bench.python.sql import run_sql
from bench.python.word_count import run_word_count
from bench.scorecard import Scorecard
from bench.tpch.data import Dataset
from bench.tpch.options import choose, positive
from bench.tpch.workload import Workload
from tools.build import CLI_TARGET, PYTHON_TARGET, build
from tools.paths import DEFAULT_SHARED
from tools.process import run_main

_PARTS = ("sql", "frames", "word-count", "batches")
_FRAMES_SCALE = 0.25


def _main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench python", description="The Python package, beside the peers.")
    parser.add_argument("--part", nargs="+", action="extend", help=f"any of {', '.join(_PARTS)}; all by default")
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=3, metavar="N", help="timed runs of each")
    parser.add_argument("--scale", type=positive, default=1, help="multiplies the inputs' sizes; the targets are for 1")
    parser.add_argument("--shared", type=Path, default=DEFAULT_SHARED, metavar="DIR", help="the folder that has tpch/")
    parser.add_argument("--no-build", dest="build", action="store_false", help="run dalang as it was last built")
    args = parser.parse_args()
    parts = choose("part", args.part, _PARTS)

    if args.build:
        build([CLI_TARGET, PYTHON_TARGET, GENERATOR_TARGET])
    card = Scorecard()
    if "sql" in parts:
        workload = Workload.read(args.shared.resolve())
        run_sql(card, workload, Dataset(workload, args.scale), args.runs)
    if "frames" in parts:
        workload = Workload.read(args.shared.resolve())
        run_frames(card, workload, Dataset(workload, _FRAMES_SCALE * args.scale), args.runs)
    if "word-count" in parts:
        run_word_count(card, args.scale, args.runs)
    if "batches" in parts:
        run_batches(card, args.scale, args.runs)
    card.conclude()


if __name__ == "__main__":
    run_main(_main)

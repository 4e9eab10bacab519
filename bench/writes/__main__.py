"""The command line of `./dev bench writes`."""

import argparse

from bench.scorecard import Scorecard
from bench.tpch.options import choose
from bench.tpch.sources import SERVER_SETTINGS
from bench.writes.csv import run_csv
from bench.writes.kill import run_kill
from bench.writes.load import run_load
from bench.writes.upsert import run_upsert
from tools.build import CLI_TARGET, build
from tools.postgres import PostgresServer
from tools.process import run_main

_PARTS = ("load", "upsert", "csv", "kill")
# A checkpoint would land in some runs and not in others. Each run starts after one instead.
_SETTINGS = SERVER_SETTINGS | {"max_wal_size": "16GB", "checkpoint_timeout": "1h"}


def _main() -> None:
    parser = argparse.ArgumentParser(prog="./dev bench writes", description="Writes and CSV reading, beside the peers.")
    parser.add_argument("--part", nargs="+", action="extend", help=f"any of {', '.join(_PARTS)}; all by default")
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=3, metavar="N", help="the median counts")
    parser.add_argument("--seed", type=int, default=1, help="for the moments at which jobs are killed")
    parser.add_argument("--no-build", dest="build", action="store_false", help="run dalang as it was last built")
    args = parser.parse_args()
    parts = choose("part", args.part, _PARTS)

    if args.build:
        build([CLI_TARGET])
    card = Scorecard()
    for part in parts:
        if part == "csv":
            run_csv(card, args.runs)
            continue
        with PostgresServer(_SETTINGS) as server:
            if part == "load":
                run_load(card, server.url, args.runs)
            elif part == "upsert":
                run_upsert(card, server.url, args.runs)
            else:
                run_kill(card, server.url, args.seed)
    card.conclude()


if __name__ == "__main__":
    run_main(_main)

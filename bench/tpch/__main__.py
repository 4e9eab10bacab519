"""The command line of `./dev bench tpch`."""

import argparse
import shlex
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from bench.scorecard import Scorecard
from bench.tpch.data import Dataset
from bench.tpch.engines import attach_flags
from bench.tpch.export import run_export
from bench.tpch.queries import QueryBenchmark
from bench.tpch.sources import Sources
from bench.tpch.startup import run_startup
from bench.tpch.workload import Workload
from tools.build import CLI_TARGET, build
from tools.paths import DEFAULT_SHARED
from tools.process import DevError, run_main

_PARTS = ("startup", "queries", "export")
_QUERY_SCALES = (1.0,)
_EXPORT_SCALES = (1.0, 10.0)


def _parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(prog="./dev bench tpch", description="TPC-H across sources, beside the peers.")

    def several(option: str, summary: str, convert: Callable[[str], object] = str) -> None:
        parser.add_argument(option, nargs="+", action="extend", type=convert, help=summary)

    several("--part", f"any of {', '.join(_PARTS)}; all by default")
    several("--layout", "layouts of layouts.json; all by default")
    several("--query", "queries, as 3 or q03; all by default", lambda text: f"q{text.removeprefix('q'):0>2}")
    several("--scale", "scale factors; by default 1 for queries, and 1 and 10 for export", float)
    parser.add_argument("--runs", type=int, default=1, help="runs of each query and export; the best counts")
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="run only dalang")
    parser.add_argument("--serve", action="store_true", help="only start the servers and print the attach options")
    parser.add_argument("--shared", type=Path, default=DEFAULT_SHARED, metavar="DIR", help="the folder that has tpch/")
    args = parser.parse_args()
    if args.runs < 1 or any(scale <= 0 for scale in args.scale or ()):
        parser.error("--runs and --scale must be positive")
    return args


def _choose(what: str, chosen: Sequence[str] | None, known: Collection[str]) -> list[str]:
    if unknown := [name for name in chosen or () if name not in known]:
        raise DevError(f"unknown {what} {unknown[0]}; choose from {', '.join(known)}")
    return [name for name in known if not chosen or name in chosen]


def _main() -> None:
    args = _parse_arguments()
    workload = Workload.read(args.shared.resolve())
    parts = _choose("part", args.part, _PARTS)
    layouts = _choose("layout", args.layout, workload.layouts)
    queries = {name: workload.queries[name] for name in _choose("query", args.query, workload.queries)}
    query_data = [Dataset(workload, scale) for scale in args.scale or _QUERY_SCALES if "queries" in parts]
    export_data = [Dataset(workload, scale) for scale in args.scale or _EXPORT_SCALES if "export" in parts]

    if args.serve:
        with Sources(workload) as sources:
            _serve(sources, layouts, query_data, export_data)
        return

    build([CLI_TARGET])
    card = Scorecard()
    if "startup" in parts:
        run_startup(card, peers=args.peers)
    with Sources(workload) as sources:
        for data in query_data:
            QueryBenchmark(card, data, queries, runs=args.runs, peers=args.peers).run(sources, layouts)
        for data in export_data:
            run_export(card, sources, data, runs=args.runs, peers=args.peers)
    print(f"\n{card}", flush=True)
    if not card.passed:
        raise DevError("a run failed, an answer was wrong or a target was missed")


def _serve(sources: Sources, layouts: list[str], query_data: list[Dataset], export_data: list[Dataset]) -> None:
    for data in query_data:
        for layout in layouts:
            print(f"{layout} sf{data.scale}: {shlex.join(attach_flags(sources.layout(layout, data)))}")
    for data in export_data:
        print(f"export sf{data.scale}: {shlex.join(attach_flags([sources.lineitem_in_postgres(data)]))}")
    sources.detach()


if __name__ == "__main__":
    run_main(_main)

"""The command line of `./dev bench tpch`."""

import shlex

from bench.scorecard import Scorecard
from bench.tpch.data import Dataset
from bench.tpch.engines import attach_flags
from bench.tpch.export import run_export
from bench.tpch.growth import run_growth
from bench.tpch.options import choose, chosen_queries, make_parser
from bench.tpch.queries import QueryBenchmark
from bench.tpch.selective import run_selective
from bench.tpch.sources import ALL_PARQUET, Sources
from bench.tpch.startup import run_startup
from bench.tpch.workload import Workload
from tools.build import CLI_TARGET, build
from tools.process import run_main

_PARTS = ("startup", "queries", "selective", "growth", "export")
_QUERY_SCALES = (1.0,)
_EXPORT_SCALES = (1.0, 10.0)
_GROWTH = 10
_GROWTH_LAYOUT = "lake"


def _main() -> None:
    scales = "scale factors; by default 1, and for export 1 and 10"
    parser = make_parser("tpch", "TPC-H across sources, beside the peers.", _PARTS, scales)
    parser.add_argument("--no-peers", dest="peers", action="store_false", help="run only dalang")
    parser.add_argument("--serve", action="store_true", help="only start the servers and print the attach options")
    args = parser.parse_args()
    workload = Workload.read(args.shared.resolve())
    parts = choose("part", args.part, _PARTS)
    layouts = choose("layout", args.layout, [*workload.layouts, ALL_PARQUET])
    queries = chosen_queries(args, workload)
    query_data = [Dataset(workload, scale) for scale in args.scale or _QUERY_SCALES]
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
            if "queries" in parts:
                QueryBenchmark(card, data, queries, runs=args.runs, peers=args.peers).run(sources, layouts)
            if "selective" in parts:
                run_selective(card, sources, data, runs=args.runs, peers=args.peers)
            if "growth" in parts:
                sizes = data, Dataset(workload, _GROWTH * float(data.scale))
                for layout in layouts if args.layout else [_GROWTH_LAYOUT]:
                    run_growth(card, sources, layout, sizes, queries, args.runs)
        for data in export_data:
            run_export(card, sources, data, runs=args.runs, peers=args.peers)
    card.conclude()


def _serve(sources: Sources, layouts: list[str], query_data: list[Dataset], export_data: list[Dataset]) -> None:
    for data in query_data:
        for layout in layouts:
            print(f"{layout} sf{data.scale}: {shlex.join(attach_flags(sources.layout(layout, data)))}")
    for data in export_data:
        print(f"export sf{data.scale}: {shlex.join(attach_flags([sources.lineitem_in_postgres(data)]))}")
    sources.detach()


if __name__ == "__main__":
    run_main(_main)

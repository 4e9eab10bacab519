"""The command line of `./dev bench spark`."""

from contextlib import ExitStack

from bench.dataflow.contenders import DALANG
from bench.dataflow.data import GENERATOR_TARGET
from bench.scorecard import Scorecard
from bench.spark.cluster import new_cluster
from bench.spark.dataflow import run_loops, run_word_count
from bench.spark.direct import run_direct
from bench.spark.kill import run_kill
from bench.spark.queries import run_forced, run_warehouse
from bench.tpch.data import Dataset
from bench.tpch.options import choose, chosen_queries, make_parser
from bench.tpch.sources import Sources
from bench.tpch.workload import Workload
from tools.build import CLI_TARGET, PYTHON_TARGET, build
from tools.process import run_main

_PARTS = ("tpch", "word-count", "loops", "warehouse", "kill", "direct")


def _main() -> None:
    parser = make_parser(
        "spark",
        "dalang on a Spark cluster, and direct channels.",
        _PARTS,
        "multiplies the inputs; 1 by default",
        layouts=False,
    )
    parser.add_argument("--no-build", dest="build", action="store_false", help="run dalang as it was last built")
    args = parser.parse_args()
    parts = choose("part", args.part, _PARTS)
    workload = Workload.read(args.shared.resolve())
    queries = chosen_queries(args, workload)

    if args.build:
        build([CLI_TARGET, PYTHON_TARGET, GENERATOR_TARGET, *filter(None, [DALANG.target])])
    card = Scorecard()
    for scale in args.scale or [1]:
        data = Dataset(workload, scale)
        with ExitStack() as stack:
            sources = stack.enter_context(Sources(workload))
            if "direct" in parts:
                run_direct(card, sources.layout("two-servers", data), data)
            if parts == ["direct"]:
                continue
            cluster = stack.enter_context(new_cluster())
            if "tpch" in parts:
                run_forced(card, cluster, data, queries, args.runs)
            if "word-count" in parts:
                run_word_count(card, cluster, scale, args.runs)
            if "loops" in parts:
                run_loops(card, cluster, scale)
            if "warehouse" in parts:
                run_warehouse(card, cluster, sources.layout("warehouse", data), data, queries)
            if "kill" in parts:
                run_kill(card, cluster, data, workload, scale)
    card.conclude()


if __name__ == "__main__":
    run_main(_main)

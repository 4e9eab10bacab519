"""The command line of `./dev bench optimizer`."""

import argparse
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path

from bench.optimizer.choice import Case, Method, run_contests
from bench.optimizer.link import Layouts, behind_slow_links, placement
from bench.optimizer.planning import run_planning
from bench.optimizer.replanning import run_replanning
from bench.scorecard import Scorecard
from bench.tpch.answers import references
from bench.tpch.data import Dataset
from bench.tpch.options import choose, chosen_queries, make_parser, positive
from bench.tpch.sources import Sources
from bench.tpch.workload import Workload
from tools.build import CLI_TARGET, build
from tools.process import run_main

_PARTS = ("planning", "replanning", "choice", "link")


def _main() -> None:
    parser = make_parser("optimizer", "The optimizer's choices, against other plans.", _PARTS, "1 by default")
    parser.add_argument("--patience", type=positive, default=3, help="stop a rival at so many times the best time")
    parser.add_argument("--record", type=Path, metavar="FILE", help="write each run's figures there, as JSON lines")
    args = parser.parse_args()
    parts = choose("part", args.part, _PARTS)
    build([CLI_TARGET])
    card = Scorecard()
    if "planning" in parts:
        run_planning(card, args.runs)
    if parts != ["planning"]:
        workload = Workload.read(args.shared.resolve())
        with Sources(workload) as sources, ExitStack() as files:
            method = Method(args.runs, args.patience, args.record and files.enter_context(args.record.open("w")))
            for scale in args.scale or [1.0]:
                _run_on_tpch(card, args, parts, workload, sources, Dataset(workload, scale), method)
    card.conclude()


def _run_on_tpch(
    card: Scorecard,
    args: argparse.Namespace,
    parts: Sequence[str],
    workload: Workload,
    sources: Sources,
    data: Dataset,
    method: Method,
) -> None:
    queries = chosen_queries(args, workload)
    answers = references(queries, data.parquet())
    layouts = {name: sources.layout(name, data) for name in choose("layout", args.layout, workload.layouts)}

    def contest(subject: str, attached: Layouts, options: Sequence[str]) -> None:
        cases = [
            Case(f"{layout} {name}", file, answers[name], attached[layout], options, method)
            for layout in layouts
            for name, file in queries.items()
        ]
        run_contests(card, subject, cases)

    if "replanning" in parts:
        run_replanning(card, sources, data, queries, answers, args.runs)
    if "choice" in parts:
        contest("choice", layouts, [])
    if "link" in parts:
        with behind_slow_links(layouts) as (slow, options):
            changed = sum(
                placement(file, layouts[layout], options) != placement(file, slow[layout], options)
                for layout in layouts
                for file in queries.values()
            )
            card.record(
                "slow link: plans that change", f"{changed} of {len(layouts) * len(queries)}", "> 0", met=changed > 0
            )
            contest("slow link", slow, options)


if __name__ == "__main__":
    run_main(_main)

"""The options of the benchmarks that run the TPC-H queries."""

import argparse
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

from bench.tpch.workload import Workload
from tools.paths import DEFAULT_SHARED
from tools.process import DevError


def make_parser(
    name: str, description: str, parts: Sequence[str], scale_help: str, *, layouts: bool = True
) -> argparse.ArgumentParser:
    """A parser with the options that choose what runs."""
    parser = argparse.ArgumentParser(prog=f"./dev bench {name}", description=description)

    def several(option: str, summary: str, convert: Callable[[str], object] = str) -> None:
        parser.add_argument(option, nargs="+", action="extend", type=convert, help=summary)

    several("--part", f"any of {', '.join(parts)}; all by default")
    if layouts:
        several("--layout", "names of layouts; all by default")
    several("--query", "queries, as 3 or q03; all by default", lambda text: f"q{text.removeprefix('q'):0>2}")
    several("--scale", scale_help, positive)
    parser.add_argument("--runs", type=int, choices=range(1, 100), default=3, metavar="N", help="the median counts")
    parser.add_argument("--shared", type=Path, default=DEFAULT_SHARED, metavar="DIR", help="the folder that has tpch/")
    return parser


def positive(text: str) -> float:
    """An option's value."""
    if not float(text) > 0:
        raise argparse.ArgumentTypeError(f"{text} is not positive")
    return float(text)


def choose(what: str, chosen: Sequence[str] | None, known: Collection[str]) -> list[str]:
    """The names that an option chose, or all, in their usual order."""
    if unknown := [name for name in chosen or () if name not in known]:
        raise DevError(f"unknown {what} {unknown[0]}; choose from {', '.join(known)}")
    return [name for name in known if not chosen or name in chosen]


def chosen_queries(args: argparse.Namespace, workload: Workload) -> dict[str, Path]:
    """Their files, by name."""
    return {name: workload.queries[name] for name in choose("query", args.query, workload.queries)}

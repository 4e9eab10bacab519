"""The `sql` part: the TPC-H queries over Parquet files, from Python and from the command line."""

import json
import sys
from functools import partial
from pathlib import Path

from bench.measure import measure
from bench.scorecard import Scorecard
from bench.tpch.answers import references
from bench.tpch.contest import Contest, Results, geometric_mean, print_row
from bench.tpch.data import Dataset
from bench.tpch.engines import Run, as_text, run_dalang
from bench.tpch.sources import Source
from bench.tpch.workload import Workload

_LIMIT = 1.05


def run_sql(card: Scorecard, workload: Workload, data: Dataset, runs: int) -> None:
    """Each run is a new process. Both clocks go from the text to the last row, and leave out loading the program."""
    source = Source("fs", "parquet", str(data.parquet()), list(workload.tables))
    contest = Contest(card, references(workload.queries, data.parquet()), runs)
    source.warm()
    print(f"\nTPC-H over Parquet, scale factor {data.scale}, in ms, median of {runs}")
    results: dict[str, Results] = {"command": {}, "Python": {}}
    print_row("", results)
    for query, file in workload.queries.items():
        engines = {"command": partial(run_dalang, ["-q", file], [source]), "Python": partial(_run_python, file, source)}
        done = contest.run(query, dict(engines))
        for engine, run in done.items():
            results[engine][query] = run
        print_row(query, (f"{done[engine].ms:.0f}" if engine in done else "failed" for engine in results))

    if answered := results["command"].keys() & results["Python"].keys():
        command, python = (geometric_mean(own, answered) for own in results.values())
        print_row("geomean", (f"{command:.0f}", f"{python:.0f}"))
        card.ratio("sql: time from Python against the command", python, command, at_most=_LIMIT)
        command, python = (geometric_mean(own, answered, "wall_ms") for own in results.values())
        card.inform("sql: whole process, with Python's start and imports", f"{python / command:.2f}x")


def _run_python(query: Path, source: Source) -> Run:
    process = measure([sys.executable, "-P", "-m", "bench.python.programs.sql", query, source.name, source.location])
    result = json.loads(process.output)
    return Run(result["ms"], as_text(result["rows"]), process.wall_ms, process.peak_mb)

"""The `load` part: TPC-H's lineitem from a Parquet file into a new table in PostgreSQL."""

import json
from collections.abc import Callable
from pathlib import Path

import duckdb
import psycopg

from bench.measure import RunFailed, measure
from bench.scorecard import Scorecard
from bench.tpch.engines import Run, median, quote, run_dalang
from bench.writes.data import lineitem
from tools.paths import ROOT
from tools.pypi import duckdb_peer

_SCALE = 1.0
_SMALL_SCALE = 0.25
_MEMORY_LIMIT_MB = 500
_MOST_MEMORY_GROWTH = 1.25
# How each type of column is summed for the check, in SQL that PostgreSQL and DuckDB both read.
_SUMMANDS = {"DATE": "{} - DATE '1970-01-01'", "VARCHAR": "length({0}) * ascii({0})"}

Loader = Callable[[Path, str], Run]


def run_load(card: Scorecard, url: str, runs: int) -> None:
    """Prints each engine's time and memory, and records the targets on the scorecard."""
    print(f"\nlineitem from Parquet into PostgreSQL, scale factor {_SCALE:g}")
    loaders = {"dalang": _load_with_dalang, "DuckDB": _load_with_duckdb}
    done: dict[str, list[Run]] = {engine: [] for engine in loaders}
    try:
        small = _checked(_load_with_dalang, lineitem(_SMALL_SCALE, "parquet"), url)
        # They take turns, so that a slow spell of the machine hits both.
        for _ in range(runs):
            for engine, loader in loaders.items():
                done[engine].append(_checked(loader, lineitem(_SCALE, "parquet"), url))
    except RunFailed as error:
        card.fail("load", error)
        return
    peak_mb = {engine: max(run.peak_mb for run in own) for engine, own in done.items()}
    for engine, own in done.items():
        times = ", ".join(f"{run.ms:.0f}" for run in own)
        print(f"{engine:<8}{median(own).ms:>10.0f} ms   {peak_mb[engine]:.0f} MB   ({times} ms)", flush=True)
    card.ratio("load: time against DuckDB", median(done["dalang"]).ms, median(done["DuckDB"]).ms, at_most=1)
    card.under("load: peak memory", peak_mb["dalang"], _MEMORY_LIMIT_MB, "MB")
    growth = f"load: peak memory against {_SMALL_SCALE / _SCALE:.0%} of the rows"
    card.ratio(growth, peak_mb["dalang"], small.peak_mb, at_most=_MOST_MEMORY_GROWTH)


def _statement(file: Path) -> str:
    return f"CREATE TABLE pg.lineitem AS SELECT * FROM {quote(file)}"


def _load_with_dalang(file: Path, url: str) -> Run:
    return run_dalang(["-a", f"pg={url}", _statement(file)], [])


def _load_with_duckdb(file: Path, url: str) -> Run:
    statements = [f"ATTACH {quote(url)} AS pg (TYPE postgres)", _statement(file)]
    process = measure([duckdb_peer(), "-I", ROOT / "bench/tpch/duckdb_peer.py", *statements])
    return Run(json.loads(process.output)["ms"], [], process.wall_ms, process.peak_mb)


def _checked(loader: Loader, file: Path, url: str) -> Run:
    """Compares the row count and a sum over each column with those of the file."""
    with duckdb.connect() as reader:
        rows = reader.read_parquet(str(file))
        summands = (
            _SUMMANDS.get(str(kind), "{}").format(name) for name, kind in zip(rows.columns, rows.types, strict=True)
        )
        sums = ", ".join(["count(*)", *(f"sum({summand})" for summand in summands)])
        expected = rows.aggregate(sums).fetchone()
    with psycopg.connect(url, autocommit=True) as db:
        db.execute("DROP TABLE IF EXISTS lineitem")
        db.execute("CHECKPOINT")
        run = loader(file, url)
        found = db.execute(f"SELECT {sums} FROM lineitem").fetchone()
    if found != expected:
        raise RunFailed(f"wrong table: its sums are {found}, expected {expected}")
    return run

"""Runs a statement once on dalang or a peer: from nothing connected to the last row."""

import csv
import io
import json
import re
import tempfile
import time
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import psycopg

from bench.measure import TIMEOUT_SECONDS, RunFailed, measure
from bench.tpch.answers import Row
from bench.tpch.sources import Source
from tools.paths import DALANG
from tools.pypi import duckdb_peer

# Neither the developer's run log nor their cost profile. A later `--set` can name another profile.
UNTRAINED = ("--set", "learning.enabled=false", "--set", "state.directory=")


@dataclass(frozen=True)
class Run:
    """`ms` is the time that is compared; the other figures are zero for an engine that has none."""

    ms: float
    rows: Sequence[Row]
    wall_ms: float = 0
    peak_mb: float = 0
    optimize_ms: float = 0
    stats: dict[str, Any] = field(default_factory=dict)
    stopped: bool = False
    # Whether the engine gives a quotient as a decimal of a few places, where DuckDB gives a float.
    rounded: bool = False


def median(runs: Sequence[Run]) -> Run:
    """The run of median time; of two, the slower."""
    return sorted(runs, key=lambda run: run.ms)[len(runs) // 2]


def attach_flags(sources: Sequence[Source]) -> list[str]:
    """The options that attach these sources to dalang."""
    targets = (f"{s.name}={'sqlite:' if s.kind == 'sqlite' else ''}{s.location}" for s in sources)
    return [word for target in targets for word in ("-a", target)]


def run_dalang(arguments: Sequence[str | Path], sources: Sequence[Source], stop_after_ms: float | None = None) -> Run:
    """Runs `dalang sql` with learning off. The rows are those that it printed as CSV, if any."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "stats.json")
        options = [*attach_flags(sources), *UNTRAINED, "--stats", str(file)]
        process = measure([DALANG, "sql", *options, *arguments], stop_after_ms)
        if process.stopped and not file.exists():
            return Run(process.wall_ms, [], stats={"execute_ms": 0}, stopped=True)
        stats = json.loads(file.read_text())
    return Run(
        ms=stats["optimize_ms"] + stats["execute_ms"],
        # A line that holds a single NULL is empty.
        rows=[row or [""] for row in csv.reader(io.StringIO(process.output))][1:],
        wall_ms=process.wall_ms,
        peak_mb=process.peak_mb,
        optimize_ms=stats["optimize_ms"],
        stats=stats,
        stopped=process.stopped,
    )


def run_duckdb(sql: str, sources: Sequence[Source], settings: Sequence[str] = ()) -> Run:
    """Runs DuckDB with its extensions. It attaches, and makes views of, only what the statement names."""
    statements = [f"SET {setting}" for setting in settings]
    for source in sources:
        tables = [table for table in source.tables if re.search(rf"\b{table}\b", sql)]
        if source.kind == "parquet":
            relations = {table: quote(f"{source.location}/{table}.parquet") for table in tables}
        else:
            relations = {table: f"{source.name}.{table}" for table in tables}
            if tables:
                statements.append(f"ATTACH {quote(source.location)} AS {source.name} (TYPE {source.kind}, READ_ONLY)")
        statements += [f"CREATE VIEW {table} AS FROM {relation}" for table, relation in relations.items()]
    process = measure([duckdb_peer(), "-I", Path(__file__).with_name("duckdb_peer.py"), *statements, sql])
    result = json.loads(process.output)
    return Run(result["ms"], as_text(result["rows"]), process.wall_ms, process.peak_mb)


def run_postgres(sql: str, source: Source) -> Run:
    """Runs PostgreSQL alone, on a new connection."""
    start = time.perf_counter()
    try:
        with psycopg.connect(source.location, options=f"-c statement_timeout={TIMEOUT_SECONDS}s") as db:
            rows = db.execute(sql).fetchall()
            ms = (time.perf_counter() - start) * 1000
    except psycopg.Error as error:
        raise RunFailed(str(error)) from error
    return Run(ms, as_text(rows))


def quote(text: str | Path) -> str:
    """A SQL string literal."""
    return "'" + str(text).replace("'", "''") + "'"


def as_text(rows: Iterable[Sequence[object]]) -> list[Row]:
    """Rows as CSV would give them."""
    return [["" if value is None else str(value) for value in row] for row in rows]

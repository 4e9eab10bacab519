"""The `csv` part: a clean CSV file of 1 GB, TPC-H's lineitem, beside DuckDB's own reader."""

import math
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path

import duckdb

from bench.measure import RunFailed
from bench.scorecard import Scorecard
from bench.tpch.answers import Row
from bench.tpch.engines import Run, as_text, median, quote, run_dalang, run_duckdb
from bench.writes.data import lineitem

_SCALE = 1.35
_SMALL_SCALE = 0.1
_MOST_SLOWDOWN = 1.15
_MOST_MEMORY_GROWTH = 1.25
_FLOAT_TOLERANCE = 1e-9
_ALL_COLUMNS = "all columns"
_QUERIES = {
    "count": "SELECT count(*) FROM {file}",
    "one column": "SELECT sum(l_extendedprice) FROM {file}",
    "groups": """
        SELECT l_returnflag, l_linestatus, sum(l_quantity), sum(l_extendedprice * (1 - l_discount) * (1 + l_tax))
        FROM {file} WHERE l_shipdate <= DATE '1998-09-02' GROUP BY ALL ORDER BY ALL""",
    _ALL_COLUMNS: "SELECT min(COLUMNS(*)), max(COLUMNS(*)) FROM {file}",
    "rows in order": "FROM {file} WHERE l_partkey = 1234",
    "to Parquet": "COPY (FROM {file}) TO {output}",
}

Engine = Callable[[str], Run]


def run_csv(card: Scorecard, runs: int) -> None:
    """Prints each query's time and memory on both engines, and records the targets on the scorecard."""
    file = lineitem(_SCALE, "csv")
    print(f"\nlineitem as CSV, {file.stat().st_size / 1e9:.2f} GB")
    print(f"{'':<16}{'dalang':>20}{'DuckDB':>20}")
    for name, query in _QUERIES.items():
        try:
            ours, theirs = _compare(query, file, runs)
            print(f"{name:<16}", *(f"{run.ms:>8.0f} ms {run.peak_mb:>4.0f} MB" for run in (ours, theirs)), flush=True)
            card.ratio(f"csv: {name}, time against DuckDB", ours.ms, theirs.ms, at_most=_MOST_SLOWDOWN)
            if name == _ALL_COLUMNS:
                small = _run(_dalang, query, lineitem(_SMALL_SCALE, "csv"))
                subject = f"csv: peak memory against {_SMALL_SCALE / _SCALE:.0%} of the rows"
                card.ratio(subject, ours.peak_mb, small.peak_mb, at_most=_MOST_MEMORY_GROWTH)
        except RunFailed as error:
            card.fail(f"csv: {name}", error)


def _compare(query: str, file: Path, runs: int) -> tuple[Run, Run]:
    ours, theirs = [], []
    # They take turns, so that a slow spell of the machine hits both.
    for _ in range(runs):
        theirs.append(_run(_duckdb, query, file))
        ours.append(_run(_dalang, query, file))
        _check(ours[-1].rows, theirs[-1].rows)
    return median(ours), median(theirs)


def _dalang(sql: str) -> Run:
    return run_dalang([sql, "--format", "csv"], [])


def _duckdb(sql: str) -> Run:
    return run_duckdb(sql, [])


def _run(engine: Engine, query: str, file: Path) -> Run:
    """The rows of a query that writes a file are a digest of that file."""
    with tempfile.TemporaryDirectory(dir=file.parent) as folder:
        output = quote(Path(folder, "out.parquet"))
        run = engine(query.format(file=quote(file), output=output))
        if "{output}" not in query:
            return run
        with duckdb.connect() as db:
            digest = db.execute(f"SELECT count(*), bit_xor(hash(t)) || 'h' FROM {output} t").fetchall()
        return replace(run, rows=as_text(digest))


def _check(rows: Sequence[Row], expected: Sequence[Row]) -> None:
    if not expected or len(rows) != len(expected):
        raise RunFailed(f"wrong answer: {len(rows)} rows, and DuckDB has {len(expected)}")
    for row, other in zip(rows, expected, strict=True):
        if len(row) != len(other) or not all(map(_same, row, other)):
            raise RunFailed(f"wrong answer: {list(row)}, and DuckDB has {list(other)}")


def _same(text: str, expected: str) -> bool:
    try:
        return text == expected or (
            "." in expected and math.isclose(float(text), float(expected), rel_tol=_FLOAT_TOLERANCE)
        )
    except ValueError:
        return False

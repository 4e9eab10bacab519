"""The `export` part: all of lineitem from PostgreSQL to a Parquet file."""

import json
import tempfile
from collections.abc import Callable
from pathlib import Path

import duckdb
import psycopg

from bench.measure import RunFailed
from bench.scorecard import Scorecard
from bench.tpch.data import Dataset
from bench.tpch.engines import Run, median, quote, run_dalang, run_duckdb
from bench.tpch.sources import Source, Sources

_MEMORY_LIMIT_MB = 500
# How each type of column is summed for the check, in SQL that PostgreSQL and DuckDB both read.
_SUMMANDS = {"date": "{} - DATE '1970-01-01'", "character varying": "length({})"}


def run_export(card: Scorecard, sources: Sources, data: Dataset, *, runs: int, peers: bool) -> None:
    """Prints each engine's time and memory, and records the targets on the scorecard."""
    subject = f"export at scale factor {data.scale}"
    source = sources.lineitem_in_postgres(data)
    checksums = _checksums(source, data.folder / "lineitem-checksums.json")
    source.warm()
    print(f"\nlineitem from PostgreSQL to Parquet, scale factor {data.scale}")

    def measured(engine: str, export: Callable[[Source, Path], Run]) -> tuple[float, float] | None:
        """The median time and the highest memory."""
        try:
            done = [_checked(export, source, checksums, data.folder) for _ in range(runs)]
        except RunFailed as error:
            card.fail(f"{subject}: {engine}", error)
            return None
        middle, peak_mb = median(done), max(run.peak_mb for run in done)
        print(f"{engine:<8}{middle.ms:>10.0f} ms   process {middle.wall_ms:.0f} ms   {peak_mb:.0f} MB", flush=True)
        return middle.ms, peak_mb

    ours = measured("dalang", _export_with_dalang)
    theirs = measured("DuckDB", _export_with_duckdb) if peers else None
    if ours and theirs:
        card.ratio(f"{subject}: time against DuckDB", ours[0], theirs[0], at_most=1)
    if ours:
        card.under(f"{subject}: peak memory", ours[1], _MEMORY_LIMIT_MB, "MB")


def _export_with_dalang(source: Source, file: Path) -> Run:
    return run_dalang([f"SELECT * FROM {source.name}.lineitem", "-o", file], [source])


def _export_with_duckdb(source: Source, file: Path) -> Run:
    # DuckDB's advice for big exports. The query fixes no order, and keeping one costs it time and memory.
    return run_duckdb(f"COPY lineitem TO {quote(file)}", [source], ["preserve_insertion_order = false"])


def _checked(export: Callable[[Source, Path], Run], source: Source, checksums: dict[str, str], scratch: Path) -> Run:
    with tempfile.TemporaryDirectory(dir=scratch) as folder, duckdb.connect() as db:
        file = Path(folder, "lineitem.parquet")
        run = export(source, file)
        try:
            found = db.execute(f"SELECT {', '.join(checksums)} FROM {quote(file)}").fetchall()[0]
        except duckdb.Error as error:
            raise RunFailed(f"wrong file: {error}") from error
    for (aggregate, expected), value in zip(checksums.items(), found, strict=True):
        if str(value) != expected:
            raise RunFailed(f"wrong file: {aggregate} is {value}, expected {expected}")
    return run


def _checksums(source: Source, cache: Path) -> dict[str, str]:
    """The row count and a sum over each column, by their SQL, as PostgreSQL computes them."""
    if not cache.exists():
        with psycopg.connect(source.location) as db:
            columns = db.execute(
                "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'lineitem'"
            ).fetchall()
            aggregates = ["count(*)", *(f"sum({_SUMMANDS.get(kind, '{}').format(name)})" for name, kind in columns)]
            values = db.execute(f"SELECT {', '.join(aggregates)} FROM lineitem").fetchall()[0]
        cache.parent.mkdir(parents=True, exist_ok=True)
        cache.write_text(json.dumps(dict(zip(aggregates, map(str, values), strict=True))))
    checksums: dict[str, str] = json.loads(cache.read_text())
    return checksums

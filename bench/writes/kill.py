"""The `kill` part: jobs get SIGKILL at random moments, while they take a target from one version to the next."""

import random
import signal
import sqlite3
import subprocess
import tempfile
import time
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass, field
from functools import partial
from itertools import cycle
from pathlib import Path

import duckdb
import psycopg

from bench.measure import TIMEOUT_SECONDS, RunFailed
from bench.scorecard import Scorecard
from bench.tpch.engines import UNTRAINED, quote
from tools.paths import DALANG

_KILLS_PER_TARGET = 20
_BASE_ROWS = 100_000
_PARTITIONS = 8
_MOST_RUNS_PER_KILL = 5

_TABLE = "CREATE TABLE t (id BIGINT PRIMARY KEY, version BIGINT, part BIGINT, note TEXT)"
_TABLE_WRITES = {
    "replace": "CREATE OR REPLACE TABLE db.t AS {rows}",
    "upsert": "INSERT INTO db.t {rows} ON CONFLICT (id) DO UPDATE SET version = excluded.version, note = excluded.note",
    "transaction": "BEGIN; DELETE FROM db.t WHERE part > 0; DELETE FROM db.t; INSERT INTO db.t {rows}; COMMIT",
}
_SUMMARY = (
    "SELECT count(*), sum(id), min(version), max(version), "
    f"sum(CASE WHEN part = id % {_PARTITIONS} AND note = 'row ' || id || ' of ' || version THEN 1 ELSE 0 END) FROM "
)

Summary = Sequence[object]


def _row_count(version: int) -> int:
    return _BASE_ROWS + version


def _rows(version: int) -> str:
    return (
        f"SELECT range AS id, {version}::BIGINT AS version, range % {_PARTITIONS} AS part, "
        f"'row ' || range || ' of {version}' AS note FROM range({_row_count(version)})"
    )


def _summary_of(version: int) -> Summary:
    count = _row_count(version)
    return count, count * (count - 1) // 2, version, version, count


@dataclass
class _Target:
    """`writes` are scripts that take `{rows}`. `summarize` reads the target with another program than dalang."""

    name: str
    writes: Sequence[str]
    summarize: Callable[[], Summary]
    options: Sequence[str] = ()
    version: int = 0
    outcomes: Counter[str] = field(default_factory=Counter)

    def run(self, write: str, folder: Path, kill_after: float = TIMEOUT_SECONDS) -> float | None:
        """Runs a write and checks what it left. Gives its seconds, or None if it was killed."""
        script = write.format(rows=_rows(self.version + 1))
        command = [str(DALANG), "sql", *UNTRAINED, "--set", f"temp.directory={folder}", *self.options, script]
        start = time.perf_counter()
        with subprocess.Popen(
            command, cwd=folder, stdin=subprocess.DEVNULL, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
        ) as process:
            try:
                process.communicate(timeout=kill_after)
            except subprocess.TimeoutExpired:
                process.kill()
            messages = process.communicate()[1]
        seconds = time.perf_counter() - start
        killed = process.returncode == -signal.SIGKILL
        if process.returncode != 0 and not killed:
            raise RunFailed(messages.strip())
        self._check(script, killed=killed)
        return None if killed else seconds

    def _check(self, script: str, *, killed: bool) -> None:
        try:
            found = tuple(self.summarize())
        except (duckdb.Error, sqlite3.Error, psycopg.Error) as error:
            raise RunFailed(f"unreadable after `{script}`: {error}") from error
        is_new = found == _summary_of(self.version + 1)
        if not is_new and not (killed and found == _summary_of(self.version)):
            raise RunFailed(f"`{script}` left {found}")
        self.version += is_new
        if killed:
            self.outcomes["new" if is_new else "old"] += 1


def run_kill(card: Scorecard, url: str, seed: int) -> None:
    """Prints what the killed jobs left, and records on the scorecard how many left their target whole."""
    print(f"\njobs killed at random moments, seed {seed}")
    moments = random.Random(seed)
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        targets = _targets(url, folder)
        for target in targets:
            try:
                _kill_jobs(target, folder, moments)
            except RunFailed as error:
                card.fail(f"kill: {target.name}", error)
            print(
                f"{target.name:<20}{target.outcomes['old']:>3} left the old, {target.outcomes['new']:>2} the new",
                flush=True,
            )
    whole = sum(target.outcomes.total() for target in targets)
    card.all_of("kill: killed runs that left the old target or the new", whole, _KILLS_PER_TARGET * len(targets))


def _kill_jobs(target: _Target, folder: Path, moments: random.Random) -> None:
    """A job that ends before its moment does not count. The last is not killed, and must get past any remains."""
    seconds = {write: target.run(write, folder) or TIMEOUT_SECONDS for write in (target.writes[0], *target.writes)}
    writes = cycle(target.writes)
    for _ in range(_MOST_RUNS_PER_KILL * _KILLS_PER_TARGET):
        if target.outcomes.total() == _KILLS_PER_TARGET:
            break
        write = next(writes)
        # The density rises towards the end, where the commit is.
        target.run(write, folder, moments.triangular(0, 1.1, 1) * seconds[write])
    target.run(target.writes[0], folder)


def _targets(url: str, folder: Path) -> list[_Target]:
    lite, duck, file, parts = (folder / name for name in ("t.sqlite", "t.duckdb", "t.parquet", "parts"))
    with psycopg.connect(url) as postgres:
        postgres.execute(_TABLE)
    with closing(sqlite3.connect(lite)) as sqlite:
        sqlite.execute(_TABLE)
    with duckdb.connect(duck) as database:
        database.execute(_TABLE)
    writes = list(_TABLE_WRITES.values())
    partitioned = f"COPY ({{rows}}) TO {quote(parts)} (FORMAT parquet, PARTITION_BY (part), "
    return [
        _Target("PostgreSQL", writes, partial(_summarize_postgres, url), ["-a", f"db={url}"]),
        _Target("SQLite", writes, partial(_summarize_sqlite, lite), ["-a", f"db=sqlite:{lite}"]),
        _Target("DuckDB file", writes, partial(_summarize_duckdb, duck), ["-a", f"db=duckdb:{duck}"]),
        _Target("file", [f"COPY ({{rows}}) TO {quote(file)}"], partial(_summarize_files, file)),
        _Target(
            "partitioned folder",
            [partitioned + "OVERWRITE)", partitioned + "OVERWRITE_PARTITIONS)"],
            partial(_summarize_files, parts / "**" / "*.parquet"),
        ),
    ]


def _summarize_postgres(url: str) -> Summary:
    with psycopg.connect(url) as db:
        # This waits for a commit that was sent just before the kill, and fails if the job's locks outlive it.
        db.execute("SET lock_timeout = '10s'; LOCK TABLE t")
        return db.execute(_SUMMARY + "t").fetchall()[0]


def _summarize_sqlite(file: Path) -> Summary:
    with closing(sqlite3.connect(file)) as db:
        if (verdict := db.execute("PRAGMA integrity_check").fetchone()[0]) != "ok":
            raise sqlite3.DatabaseError(verdict)
        return tuple(db.execute(_SUMMARY + "t").fetchone())


def _summarize_duckdb(file: Path) -> Summary:
    with duckdb.connect(file, read_only=True) as db:
        return db.execute(_SUMMARY + "t").fetchall()[0]


def _summarize_files(pattern: Path) -> Summary:
    with duckdb.connect() as db:
        return db.execute(_SUMMARY + quote(pattern)).fetchall()[0]

"""The `planning` part: very large plans over five platforms."""

import json
import sqlite3
import tempfile
from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

import duckdb
import psycopg

from bench.measure import RunFailed, measure
from bench.scorecard import Scorecard
from bench.tpch.engines import as_text, attach_flags, median, run_dalang
from bench.tpch.sources import Source
from tools.paths import DALANG
from tools.postgres import PostgresServer

_LIMIT_MS = 1000
_OPERATORS = 1000
_TABLES = 64
_ROWS = 1000
_DATABASES = 4


def run_planning(card: Scorecard, runs: int) -> None:
    """Times `optimize_ms`, and checks each plan's answer against DuckDB's."""
    queries = {
        "a tree": _tree(0, 144),
        "pipelines": _pipelines(),
        "a chain join": _join(star=False),
        "a star join": _join(star=True),
    }
    with _sources() as sources, duckdb.connect() as reference, tempfile.TemporaryDirectory() as folder:
        # Its optimizer takes many minutes over these.
        reference.execute("PRAGMA disable_optimizer")
        for table in range(_TABLES):
            reference.execute(_create(table))
        for name, sql in queries.items():
            file = Path(folder, "query.sql")
            file.write_text(sql)
            try:
                done = [run_dalang(["-q", file, "--format", "csv"], sources) for _ in range(runs)]
                expected = sorted(map(tuple, as_text(reference.execute(sql).fetchall())))
                if any(sorted(map(tuple, run.rows)) != expected or not run.stats["lowered"] for run in done):
                    raise RunFailed("a wrong answer, or the query ran whole in DuckDB")
                plan = measure([DALANG, "explain", "-q", file, "--format", "json", *attach_flags(sources)])
                operators = _count(json.loads(plan.output)["logical_plan"])
                if "join" not in name and operators < _OPERATORS:
                    raise RunFailed(f"the plan has only {operators} operators")
            except RunFailed as error:
                card.fail(f"planning {name}", error)
                continue
            size = f"{_TABLES} tables" if "join" in name else f"{operators} operators"
            card.under(f"planning {name} of {size}", median(done).optimize_ms, _LIMIT_MS, "ms")


def _count(operator: dict[str, Any]) -> int:
    return 1 + sum(map(_count, operator["inputs"]))


def _step(rows: str, number: int) -> str:
    """Operators that no rewrite merges with those below."""
    return f"SELECT k, max(v) AS v FROM ({rows}) GROUP BY k HAVING count(*) < {number + 5}"


def _tree(first: int, end: int) -> str:
    if end - first == 1:
        return _step(f"SELECT k, v FROM t{first % _TABLES} WHERE v >= {first % 7}", first)
    left, right = _tree(first, (first + end) // 2), _tree((first + end) // 2, end)
    return _step(f"SELECT l.k, greatest(l.v, r.v) AS v FROM ({left}) l JOIN ({right}) r ON l.k = r.k", first)


def _pipelines() -> str:
    branches = []
    for table in range(50):
        rows = f"SELECT k, v FROM t{table}"
        for number in range(10):
            rows = _step(rows, number)
        branches.append(rows)
    return f"SELECT k, max(v) FROM ({' UNION ALL '.join(branches)}) GROUP BY k"


def _join(*, star: bool) -> str:
    joins = (
        f"JOIN t{i} ON t{i}.k = t{0 if star else i - 1}.{f'c{i % 8}' if star else 'c1'}" for i in range(1, _TABLES)
    )
    return f"SELECT count(*), max(t{_TABLES - 1}.v) FROM t0 {' '.join(joins)} WHERE t0.v < 20"


def _create(table: int) -> str:
    """In SQL that all three engines take."""
    keys = ", ".join(f"CAST((n * {2 * column + 1} + {table}) % {_ROWS} AS INTEGER) AS c{column}" for column in range(8))
    return f"""
        CREATE TABLE t{table} AS
        WITH RECURSIVE numbers(n) AS (SELECT 0 UNION ALL SELECT n + 1 FROM numbers WHERE n + 1 < {_ROWS})
        SELECT CAST(n AS INTEGER) AS k, CAST((n * 7 + {table}) % 100 AS INTEGER) AS v, {keys} FROM numbers;
        CREATE UNIQUE INDEX t{table}_key ON t{table} (k);
        ANALYZE t{table};"""


@contextmanager
def _sources() -> Iterator[list[Source]]:
    """Two PostgreSQL databases and two SQLite files, which take the tables in turns. DuckDB is the fifth platform."""
    scripts = ["".join(map(_create, range(first, _TABLES, _DATABASES))) for first in range(_DATABASES)]
    sources = []
    with PostgresServer() as server, tempfile.TemporaryDirectory() as folder:
        for number in range(2):
            with psycopg.connect(server.url, autocommit=True) as admin:
                admin.execute(f"CREATE DATABASE pg{number}")
            sources.append(Source(f"pg{number}", "postgres", server.database_url(f"pg{number}"), []))
            with psycopg.connect(sources[-1].location) as db:
                db.execute(scripts.pop())
            sources.append(Source(f"lite{number}", "sqlite", f"{folder}/{number}.db", []))
            with closing(sqlite3.connect(sources[-1].location)) as lite:
                lite.executescript(scripts.pop())
        yield sources

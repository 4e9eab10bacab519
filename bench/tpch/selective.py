"""The `selective` part: a few hundred keys against an indexed table, beside DuckDB and a hand-written client."""

import csv
import json
import sqlite3
import tempfile
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

import duckdb
import psycopg

from bench.scorecard import Scorecard, slowdown
from bench.tpch.answers import Reference
from bench.tpch.contest import Contest, print_row
from bench.tpch.data import Dataset
from bench.tpch.engines import Run, as_text, quote, run_dalang, run_duckdb
from bench.tpch.sources import Source, Sources

_SPEEDUP = 20
_SLOWDOWN = 1.5
_LABEL_WIDTH = 34

Rows = list[tuple[Any, ...]]


@dataclass(frozen=True)
class Join:
    """`sql` reads `{keys}`: the rows of the query `keys`, which has whole numbers `a` and `b`.

    They are in a CSV file, unless they come from the layout's SQLite. `target` is the kind of the other tables' source.
    """

    name: str
    keys: str
    sql: str
    layout: str = "warehouse"
    target: str = "postgres"
    keys_in_sqlite: bool = False


def _some(table: str, a: str, count: int, b: str = "") -> str:
    return f"SELECT {a} AS a, {b or f'({a}) % 7'} AS b FROM {table} ORDER BY hash({a}, b), a LIMIT {count}"


_ORDERS = _some("orders", "o_orderkey", 300)
_CUSTOMERS = _some("customer", "c_custkey", 200)
_JOINS = (
    Join("orders by key", _ORDERS, "SELECT a, b, o_totalprice, o_orderdate FROM {keys} JOIN orders ON o_orderkey = a"),
    Join(
        "lines of some orders",
        _ORDERS,
        "SELECT l_orderkey, l_linenumber, l_quantity, l_shipdate FROM lineitem "
        "WHERE l_orderkey IN (SELECT a FROM {keys})",
    ),
    Join(
        "orders of some customers",
        _CUSTOMERS,
        "SELECT a, count(*) AS n, sum(o_totalprice) AS total FROM {keys} JOIN orders ON o_custkey = a GROUP BY a",
    ),
    Join(
        "revenue of some parts",
        _some("part", "p_partkey", 200),
        "SELECT b, sum(l_extendedprice * (1 - l_discount)) AS revenue FROM {keys} "
        "JOIN lineitem ON l_partkey = a GROUP BY b",
    ),
    Join(
        "a key of two columns",
        _some("partsupp", "ps_partkey", 400, "ps_suppkey"),
        "SELECT a, b, ps_supplycost FROM {keys} JOIN partsupp ON ps_partkey = a AND ps_suppkey = b",
        layout="lake",
    ),
    Join(
        "a left join",
        _some("part", "p_partkey * 2", 500),
        "SELECT a, b, p_name FROM {keys} LEFT JOIN part ON p_partkey = a",
        layout="lake",
    ),
    Join(
        "keys that are missing",
        _some("orders", "o_orderkey + 4", 500),
        "SELECT a, b FROM {keys} WHERE NOT EXISTS (SELECT 1 FROM orders WHERE o_orderkey = a)",
    ),
    Join(
        "through two tables",
        _CUSTOMERS,
        "SELECT b, sum(l_quantity) AS quantity FROM {keys} JOIN orders ON o_custkey = a "
        "JOIN lineitem ON l_orderkey = o_orderkey GROUP BY b",
    ),
    Join(
        "customers in SQLite",
        _CUSTOMERS,
        "SELECT a, b, c_name, c_phone FROM {keys} JOIN customer ON c_custkey = a",
        target="sqlite",
    ),
    Join(
        "keys from SQLite",
        "SELECT c_custkey AS a, c_nationkey AS b FROM customer WHERE c_custkey BETWEEN 500 AND 800",
        "SELECT b, max(o_orderdate) AS latest FROM {keys} JOIN orders ON o_custkey = a GROUP BY b",
        keys_in_sqlite=True,
    ),
)


def run_selective(card: Scorecard, sources: Sources, data: Dataset, *, runs: int, peers: bool) -> None:
    """Prints a table, and records each join on the scorecard."""
    layouts = {join.layout: sources.layout(join.layout, data) for join in _JOINS}
    for source in (source for layout in layouts.values() for source in layout):
        source.warm()
    print(f"\nselective joins, scale factor {data.scale}, milliseconds")
    print_row("", ["dalang", "(planning)", "DuckDB", "hand-written"], _LABEL_WIDTH)
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "keys.csv")
        for join in _JOINS:
            attached = layouts[join.layout]
            _write_keys(join, data, file)
            sql = join.sql.format(keys=f"({join.keys}) AS keys" if join.keys_in_sqlite else f"{quote(file)} AS keys")
            engines: dict[str, Callable[[], Run]] = {"dalang": partial(run_dalang, [sql, "--format", "csv"], attached)}
            if peers:
                engines["DuckDB"] = partial(run_duckdb, sql, attached)
                engines["hand-written"] = partial(_by_hand, join, file, attached)
            results = Contest(card, {join.name: Reference(sql, data.parquet())}, runs).run(join.name, engines)
            if len(results) == len(engines):
                _score(card, join, results)


def _score(card: Scorecard, join: Join, results: dict[str, Run]) -> None:
    ours, *others = results.values()
    print_row(join.name, [f"{ms:.1f}" for ms in (ours.ms, ours.optimize_ms, *(run.ms for run in others))], _LABEL_WIDTH)
    if not others:
        return
    duckdb_ms, by_hand_ms = (run.ms for run in others)
    met = duckdb_ms >= _SPEEDUP * ours.ms or slowdown(ours.ms, by_hand_ms) <= _SLOWDOWN
    figure = f"{duckdb_ms / ours.ms:.0f}x, {ours.ms - by_hand_ms:+.0f} ms"
    card.record(f"{join.name}: against DuckDB, by hand", figure, f"{_SPEEDUP}x or {_SLOWDOWN}x", met=met)


def _write_keys(join: Join, data: Dataset, file: Path) -> None:
    with duckdb.connect() as db:
        for table in data.parquet().glob("*.parquet"):
            db.read_parquet(str(table)).create_view(table.stem)
        db.sql(join.keys).write_csv(str(file))


def _by_hand(join: Join, file: Path, sources: Sequence[Source]) -> Run:
    """What a programmer would write: read the keys, connect, and send them as parameters of one query."""
    location = {source.kind: source.location for source in sources}
    start = time.perf_counter()
    if join.keys_in_sqlite:
        keys = _in_sqlite(location["sqlite"], join.keys, [])
    else:
        with file.open() as lines:
            keys = [(int(row["a"]), int(row["b"])) for row in csv.DictReader(lines)]
    if join.target == "sqlite":
        relation = "(SELECT value ->> 0 AS a, value ->> 1 AS b FROM json_each(?)) AS keys"
        rows = _in_sqlite(location["sqlite"], join.sql.format(keys=relation), [json.dumps(keys)])
    else:
        with psycopg.connect(location["postgres"], autocommit=True) as db:
            sql = join.sql.format(keys="unnest(%s::bigint[], %s::bigint[]) AS keys(a, b)")
            rows = db.execute(sql, [list(column) for column in zip(*keys, strict=True)]).fetchall()
    return Run((time.perf_counter() - start) * 1000, as_text(rows))


def _in_sqlite(path: str, sql: str, parameters: list[str]) -> Rows:
    with closing(sqlite3.connect(path)) as db:
        return db.execute(sql, parameters).fetchall()

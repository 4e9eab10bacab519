"""The `upsert` part: a million rows from a Parquet file into a table of a million, by its primary key."""

import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import duckdb
import psycopg

from bench.measure import RunFailed
from bench.scorecard import Scorecard
from bench.tpch.engines import Run, median, quote, run_dalang

_ROWS = 1_000_000
# Of the rows that come, so many are in the table as they are, and so many with another amount. The rest are new.
_UNCHANGED = 100_000
_CHANGED = 400_000
_MOST_SLOWDOWN = 1.2
_CHUNK_BYTES = 1 << 20
_BY_HAND = "COPY and MERGE"

_COLUMNS = "id bigint, customer integer, amount numeric(12,2), booked date, note text"
_UPDATED = ("customer", "amount", "booked", "note")
_SUMS = "count(*), sum(id), sum(customer), sum(amount * (id % 7)), sum(booked - DATE '2020-01-01'), sum(length(note))"
# Any write to a row gives it a new version, even one that changes no value.
_VERSIONS = "SELECT count(*), sum(hashtext(ctid::text || xmin::text || id)) FROM accounts"


def _rows(first: int, last: int, *, changed_from: int) -> str:
    """A query that PostgreSQL and DuckDB both read."""
    return f"""
        SELECT i::bigint AS id, (i % 9973)::integer AS customer,
               ((i % 100000) * 0.01 + CASE WHEN i >= {changed_from} THEN 1 ELSE 0 END)::numeric(12,2) AS amount,
               DATE '2020-01-01' + (i % 2000)::integer AS booked, 'invoice ' || i::text AS note
        FROM generate_series({first}, {last}) AS numbers(i)"""


_FIRST_INCOMING = _ROWS - _UNCHANGED - _CHANGED + 1
_LAST_INCOMING = _FIRST_INCOMING + _ROWS - 1
_OLD = _rows(1, _ROWS, changed_from=_ROWS + 1)
_INCOMING = _rows(_FIRST_INCOMING, _LAST_INCOMING, changed_from=_FIRST_INCOMING + _UNCHANGED)
_NEW = _rows(1, _LAST_INCOMING, changed_from=_FIRST_INCOMING + _UNCHANGED)


def _assignments(source: str) -> str:
    return ", ".join(f"{name} = {source}.{name}" for name in _UPDATED)


def _values(source: str, names: tuple[str, ...] = _UPDATED) -> str:
    return "(" + ", ".join(f"{source}.{name}" for name in names) + ")"


def _statements(file: Path) -> dict[str, str]:
    return {
        "ON CONFLICT": f"INSERT INTO pg.accounts SELECT * FROM {quote(file)} "
        f"ON CONFLICT (id) DO UPDATE SET {_assignments('excluded')}",
        "MERGE": f"MERGE INTO pg.accounts AS t USING {quote(file)} AS s ON t.id = s.id "
        f"WHEN MATCHED THEN UPDATE SET {_assignments('s')} "
        f"WHEN NOT MATCHED THEN INSERT VALUES {_values('s', ('id', *_UPDATED))}",
    }


def run_upsert(card: Scorecard, url: str, runs: int) -> None:
    """Prints the time of each way to upsert, and records the targets on the scorecard."""
    print(f"\n{_ROWS:,} rows upserted into {_ROWS:,}: {_CHANGED:,} changed and {_UNCHANGED:,} unchanged")
    with tempfile.TemporaryDirectory() as folder, psycopg.connect(url, autocommit=True) as db:
        parquet, binary = Path(folder, "incoming.parquet"), Path(folder, "incoming.pgcopy")
        expected = _prepare(db, parquet, binary)
        ways: dict[str, Callable[[], Run]] = {_BY_HAND: partial(_upsert_by_hand, binary, url)}
        for name, statement in _statements(parquet).items():
            ways[name] = partial(run_dalang, ["-a", f"pg={url}", statement], [])
        done: dict[str, list[Run]] = {name: [] for name in ways}
        try:
            for turn in range(runs):
                for name, way in ways.items():
                    done[name].append(_checked(way, db, expected))
                    if turn == 0 and name != _BY_HAND:
                        _run_again(card, name, way, db)
        except RunFailed as error:
            card.fail("upsert", error)
            return
    for name, own in done.items():
        print(f"{name:<16}{median(own).ms:>8.0f} ms   ({', '.join(f'{run.ms:.0f}' for run in own)} ms)", flush=True)
        if name != _BY_HAND:
            subject = f"upsert by {name}: time against {_BY_HAND}"
            card.ratio(subject, median(own).ms, median(done[_BY_HAND]).ms, at_most=_MOST_SLOWDOWN)


def _prepare(db: psycopg.Connection, parquet: Path, binary: Path) -> object:
    """Writes the incoming rows, shuffled, for dalang and in the server's own format. Gives the sums to expect."""
    shuffled = f"SELECT * FROM ({_INCOMING}) AS incoming ORDER BY id * 2654435761 % 4294967296"
    with binary.open("wb") as file, db.cursor().copy(f"COPY ({shuffled}) TO STDOUT (FORMAT binary)") as copy:
        file.writelines(copy)
    with duckdb.connect() as reference:
        reference.execute(f"COPY ({shuffled}) TO {quote(parquet)}")
        return reference.execute(f"SELECT {_SUMS} FROM ({_NEW})").fetchone()


def _upsert_by_hand(binary: Path, url: str) -> Run:
    start = time.perf_counter()
    with psycopg.connect(url) as db, binary.open("rb") as file:
        db.execute(f"CREATE TEMP TABLE incoming ({_COLUMNS}) ON COMMIT DROP")
        with db.cursor().copy("COPY incoming FROM STDIN (FORMAT binary)") as copy:
            while chunk := file.read(_CHUNK_BYTES):
                copy.write(chunk)
        db.execute("ANALYZE incoming")
        db.execute(
            f"MERGE INTO accounts AS t USING incoming AS s ON t.id = s.id "
            f"WHEN MATCHED AND {_values('t')} IS DISTINCT FROM {_values('s')} THEN UPDATE SET {_assignments('s')} "
            f"WHEN NOT MATCHED THEN INSERT VALUES {_values('s', ('id', *_UPDATED))}"
        )
    return Run((time.perf_counter() - start) * 1000, [])


def _checked(way: Callable[[], Run], db: psycopg.Connection, expected: object) -> Run:
    for statement in (
        "DROP TABLE IF EXISTS accounts",
        f"CREATE TABLE accounts ({_COLUMNS})",
        f"INSERT INTO accounts {_OLD}",
        "ALTER TABLE accounts ADD PRIMARY KEY (id)",
        "VACUUM ANALYZE accounts",
        "CHECKPOINT",
    ):
        db.execute(statement)
    run = way()
    if (found := db.execute(f"SELECT {_SUMS} FROM accounts").fetchone()) != expected:
        raise RunFailed(f"wrong table: its sums are {found}, expected {expected}")
    if run.stats and _counts(run) != (_ROWS - _UNCHANGED - _CHANGED, _CHANGED, 0):
        raise RunFailed(f"wrong counts: {run.stats['writes']}")
    return run


def _counts(run: Run) -> tuple[int, int, int]:
    (write,) = run.stats["writes"]
    return write["inserted"], write["updated"], write["deleted"]


def _run_again(card: Scorecard, name: str, way: Callable[[], Run], db: psycopg.Connection) -> None:
    before = db.execute(_VERSIONS).fetchone()
    run = way()
    is_same = db.execute(_VERSIONS).fetchone() == before
    written = sum(_counts(run))
    figure = str(written) if is_same or written > 0 else "some"
    card.record(f"upsert by {name}: rows that a second run writes", figure, "0", met=is_same and written == 0)
    card.inform(f"upsert by {name}: time of that run", f"{run.ms:.0f} ms")

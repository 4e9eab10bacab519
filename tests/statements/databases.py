"""One database of each kind that takes writes, reached without dalang."""

import sqlite3
from contextlib import closing, contextmanager
from datetime import date
from decimal import Decimal

import duckdb

from tests.support.command import attach


def comparable(value):
    """SQLite gives decimals as floats, dates as text and booleans as numbers."""
    if isinstance(value, bool | int | float | Decimal):
        return float(value)
    return str(value) if isinstance(value, date) else value


def in_order(rows):
    return sorted((tuple(map(comparable, row)) for row in rows), key=repr)


class Target:
    """Attached as `db`."""

    def __init__(self, kind, target, connect):
        self.kind = kind
        self.target = target
        self.attached = attach(db=target)
        self._connect = connect

    def execute(self, *statements):
        with closing(self._connect()) as connection:
            for statement in statements:
                connection.execute(statement)

    def rows(self, query):
        with closing(self._connect()) as connection:
            return in_order(connection.execute(query).fetchall())

    @contextmanager
    def in_use(self):
        """Another program uses the table `t` in a way that holds up writers, but no readers."""
        opened = duckdb.connect(self.target.partition(":")[2], True) if self.kind == "duckdb" else self._connect()
        with closing(opened) as connection:
            if self.kind != "duckdb":
                connection.execute("BEGIN")
                connection.execute("DELETE FROM t")
            yield

    def tables(self):
        query = "SELECT table_name FROM information_schema.tables WHERE table_schema IN ('public', 'main')"
        if self.kind == "sqlite":
            query = "SELECT name FROM sqlite_schema WHERE type = 'table'"
        return [name for (name,) in self.rows(query)]


def postgres_target(database):
    database.execute("DROP SCHEMA public CASCADE", "CREATE SCHEMA public")
    return Target("postgres", database.target, database.connect)


def sqlite_target(path):
    path.touch()
    return Target("sqlite", f"sqlite:{path}", lambda: sqlite3.connect(path, isolation_level=None))


def duckdb_target(path):
    duckdb.connect(path).close()
    return Target("duckdb", f"duckdb:{path}", lambda: duckdb.connect(path))

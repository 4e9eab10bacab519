"""SQLite and DuckDB files as targets. They are set up and read back by their own engines."""

import sqlite3
from contextlib import closing

import duckdb

from tests.support.command import attach

KINDS = ["sqlite", "duckdb"]


class Target:
    """A database file, attached as `db`."""

    def __init__(self, dalang, kind, name="db"):
        self.dalang, self.kind, self.name = dalang, kind, name
        self.path = dalang.folder / f"{name}.{kind}"
        self.source = attach(**{name: f"{kind}:{self.path.name}"})

    def connect(self):
        if self.kind == "duckdb":
            return duckdb.connect(self.path)
        return closing(sqlite3.connect(self.path, isolation_level=None))

    def execute(self, *statements):
        with self.connect() as connection:
            for statement in statements:
                connection.execute(statement)

    def rows(self, query):
        with self.connect() as connection:
            return connection.execute(query).fetchall()

    def table(self, name="t"):
        return self.rows(f"SELECT * FROM {name} ORDER BY 1")

    def indexes(self):
        listed = {
            "sqlite": "SELECT name FROM sqlite_schema WHERE type = 'index' AND sql IS NOT NULL",
            "duckdb": "SELECT index_name FROM duckdb_indexes()",
        }
        return sorted(name for (name,) in self.rows(listed[self.kind]))

    def sql(self, text, *options):
        return self.dalang.sql(text, *self.source, *options)

    def write(self, text, *options, in_place):
        """Runs one write, checks where it ran, and gives the rows that it inserted, updated and deleted."""
        result = self.sql(text, *options).succeeded()
        (write,) = result.stats["writes"]
        assert (write["in_place"], write["committed"]) == (in_place, True), str(result)
        if in_place:
            assert {stage["platform"] for stage in result.stats["stages"]} <= {self.kind}, str(result)
            assert not any(transfer["rows"] for transfer in result.stats["transfers"]), str(result)
        return write["inserted"], write["updated"], write["deleted"]

    def files(self):
        """The names in the folder that belong to the database."""
        return sorted(path.name for path in self.dalang.folder.iterdir() if self.path.name in path.name)

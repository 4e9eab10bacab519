"""Seeded rows, and the scripts that put them into each store."""

import random
from dataclasses import dataclass, replace

from tests.fuzz.schema import EXTREMES, ID, TABLES, VALUES, quote

# The names under which the stores are attached. Each holds every table.
POSTGRES, SQLITE, FILES = STORES = ("pg", "lite", "files")

_POSTGRES_TYPES = {"DOUBLE": "double precision", "FLOAT": "real"}
# SQLite has one width of integer and one of float.
_READ_FROM_SQLITE = {"SMALLINT": "BIGINT", "INTEGER": "BIGINT", "FLOAT": "DOUBLE"}


@dataclass(frozen=True)
class Table:
    name: str
    columns: tuple
    # Each maps a column's name to its value as text, or to None.
    rows: tuple
    # Decides what must not change an answer: collations, padding, constraints, indexes and statistics.
    design: int

    def without_rows(self, start, count):
        return replace(self, rows=self.rows[:start] + self.rows[start + count :])

    def postgres_script(self):
        def declare(column):
            if column.kind != "text":
                return _POSTGRES_TYPES.get(column.type, column.type)
            padded = ["char(4)", "char(4)"] if column.pool == "code" else []
            return self._pick(column, "postgres", ["text", "text", "varchar(20)", 'text COLLATE "C"', *padded])

        return self._script(self.name, self._constrained(declare, "postgres"), _text) + self._tuning("postgres")

    def sqlite_script(self):
        def declare(column):
            if column.kind != "text":
                return column.type
            return self._pick(column, "sqlite", ["TEXT", "TEXT", "TEXT COLLATE NOCASE", "TEXT COLLATE RTRIM"])

        return self._script(self.name, self._constrained(declare, "sqlite"), _stored_in_sqlite) + self._tuning("sqlite")

    def parquet_script(self, folder):
        path = quote(f"{folder}/{self.name.strip('"')}.parquet")
        return self._script(self.name, lambda column: column.type, _text) + f"COPY {self.name} TO {path};\n"

    def oracle_script(self, store):
        """The table in DuckDB as it reads from the store, so that one text is a query for both."""
        if store != SQLITE:
            return self._script(f"{store}.{self.name}", lambda column: column.type, _text)
        return self._script(
            f"{store}.{self.name}",
            lambda column: _READ_FROM_SQLITE.get(column.type, column.type),
            # SQLite stores a whole float as an integer, which has no negative zero.
            lambda column, value: quote("0.0" if column.kind == "double" and value == "-0.0" else value),
        )

    def _pick(self, column, purpose, choices):
        return random.Random(f"{self.design} {column.name} {purpose}").choice(choices)

    def _constrained(self, declare, engine):
        """Declares some of what is true of the rows, which lets more rewrites fire."""

        def with_constraint(column):
            complete = all(row[column.name] is not None for row in self.rows)
            constraints = ["", " PRIMARY KEY"] if column == ID else ["", " NOT NULL" * complete]
            return declare(column) + self._pick(column, f"constraint in {engine}", constraints)

        return with_constraint

    def _script(self, name, declare, write):
        columns = ", ".join(f"{column.name} {declare(column)}" for column in self.columns)
        script = f"DROP TABLE IF EXISTS {name};\nCREATE TABLE {name} ({columns});\n"
        rows = (
            ", ".join("NULL" if row[each.name] is None else write(each, row[each.name]) for each in self.columns)
            for row in self.rows
        )
        return script + (f"INSERT INTO {name} VALUES ({'), ('.join(rows)});\n" if self.rows else "")

    def _tuning(self, engine):
        script = ""
        for number, column in enumerate(self.columns):
            if self._pick(column, f"index in {engine}", [True, False, False]):
                index = f'"{self.name.strip('"')} {number}"'
                script += f"CREATE {'UNIQUE ' * (column == ID)}INDEX {index} ON {self.name} ({column.name});\n"
        return script + self._pick(ID, f"statistics in {engine}", [f"ANALYZE {self.name};\n"] * 3 + [""])


def _text(_column, value):
    return quote(value)


def _stored_in_sqlite(column, value):
    if column.kind in ("int", "big", "decimal", "bool", "double") and value != "NaN":
        return value.replace("Infinity", "9e999")
    return quote(f"{value}:00" if column.kind == "instant" and value[-3] in "+-" else value)


def make_tables(seed):
    draw = random.Random(f"data {seed}")
    return tuple(_make_table(draw, name, columns) for name, columns in TABLES.items())


def _make_table(draw, name, columns):
    count = 0 if name == "vacant" else draw.randint(5, 11)
    rows = [{ID.name: str(number)} for number in draw.sample(range(count + 1), count)]
    for column in columns[1:]:
        # A few values for each column give duplicates, and a column without NULLs lets NOT IN be true.
        values = draw.choices(VALUES[column.pool], k=draw.choice([4, 8, 30]))
        if column.pool in EXTREMES and draw.random() < 0.2:
            values += EXTREMES[column.pool]
        nulls = draw.choice([0, 0.15, 0.15, 0.3])
        for row in rows:
            row[column.name] = None if draw.random() < nulls else draw.choice(values)
    return Table(name, tuple(columns), tuple(rows), draw.getrandbits(32))

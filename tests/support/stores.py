"""Places that hold tables. Like a PostgreSQL `Database`, each has a `target` to attach and can `load` from DuckDB."""

import sqlite3
from contextlib import closing

import duckdb

_SQLITE_VALUES = {
    "boolean": lambda text: text == "true",
    "integer": int,
    "bigint": int,
    "double": float,
    "decimal": float,
    "blob": bytes,
}


def _quoted(name):
    return '"' + name.replace('"', '""') + '"'


def create_table(source, table, type_names):
    relation = source.table(table)
    types = [type_names.get(str(each), str(each)) for each in relation.types]
    return f"CREATE TABLE {table} ({', '.join(map(' '.join, zip(map(_quoted, relation.columns), types, strict=True)))})"


def portable_rows(relation):
    """Values as text that the databases parse, except blobs and lists, which their drivers take as they are."""
    columns = zip(map(_quoted, relation.columns), relation.types, strict=True)
    select = ", ".join(name if each.id in ("blob", "list") else f"{name}::VARCHAR" for name, each in columns)
    return relation.project(select).fetchall()


class ParquetFolder:
    def __init__(self, path):
        path.mkdir(exist_ok=True)
        self.target = str(path)

    def load(self, source, tables):
        for table in tables:
            source.table(table).write_parquet(f"{self.target}/{table}.parquet")


class DuckFile:
    def __init__(self, path):
        self.path = path
        self.target = f"duckdb:{path}"

    def connect(self):
        return duckdb.connect(self.path)

    def execute(self, *statements):
        with self.connect() as connection:
            for statement in statements:
                connection.execute(statement)


class SqliteFile:
    def __init__(self, path, text_type="TEXT"):
        self.path = path
        self.target = f"sqlite:{path}"
        self._text_type = text_type

    def connect(self):
        return closing(sqlite3.connect(self.path, isolation_level=None, check_same_thread=False))

    def execute(self, *statements):
        with self.connect() as connection:
            for statement in statements:
                connection.execute(statement)

    def load(self, source, tables):
        """Stores values as applications do: decimals as floats, dates as ISO text and booleans as 0 and 1."""
        with self.connect() as connection:
            connection.execute("BEGIN")
            for table in tables:
                relation = source.table(table)
                converters = [_SQLITE_VALUES.get(each.id, str) for each in relation.types]
                rows = (
                    [None if text is None else convert(text) for convert, text in zip(converters, row, strict=True)]
                    for row in portable_rows(relation)
                )
                connection.execute(create_table(source, table, {"VARCHAR": self._text_type}))
                connection.executemany(f"INSERT INTO {table} VALUES ({', '.join('?' * len(converters))})", rows)
            connection.execute("COMMIT")

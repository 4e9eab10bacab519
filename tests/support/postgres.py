"""Throw-away databases and roles on a real PostgreSQL server."""

import secrets
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from urllib.parse import urlsplit

import psycopg

from tests.support.stores import create_table, portable_rows
from tests.support.waiting import wait_until

PASSWORD = "open-sesame-7351"

_TYPES = {"DOUBLE": "double precision", "FLOAT": "real", "VARCHAR": "text", "BLOB": "bytea"}


class Server:
    def __init__(self, url):
        parts = urlsplit(url)
        self.host, self.port = parts.hostname, parts.port
        self._url = url

    def query(self, sql, *parameters):
        """Runs a statement from outside the test's databases, so that it does not count among their sessions."""
        with psycopg.connect(self._url, autocommit=True) as connection:
            cursor = connection.execute(sql, parameters or None)
            return cursor.fetchall() if cursor.description else None

    @contextmanager
    def database(self):
        database = Database(self, f"test_{secrets.token_hex(6)}")
        self.query(f"CREATE DATABASE {database.name}")
        try:
            yield database
        finally:
            self.query(f"DROP DATABASE {database.name} WITH (FORCE)")
            self.query(f"DROP ROLE IF EXISTS {database.reader}")


@dataclass(frozen=True)
class Database:
    server: Server
    name: str

    @property
    def target(self):
        return self.url("postgres")

    @property
    def reader(self):
        """The role that `add_reader` makes."""
        return f"{self.name}_reader"

    def url(self, user, password=None):
        login = f"{user}:{password}" if password else user
        return f"postgresql://{login}@{self.server.host}:{self.server.port}/{self.name}"

    def connect(self):
        return psycopg.connect(self.target, autocommit=True)

    def execute(self, *statements):
        with self.connect() as connection:
            for statement in statements:
                connection.execute(statement)

    def value(self, sql):
        with self.connect() as connection:
            return connection.execute(sql).fetchone()[0]

    def add_reader(self, options=""):
        """Makes a role with a password that may read the tables made so far, and returns its URL."""
        self.execute(
            f"CREATE ROLE {self.reader} LOGIN PASSWORD '{PASSWORD}' {options}",
            f"GRANT SELECT ON ALL TABLES IN SCHEMA public TO {self.reader}",
        )
        return self.url(self.reader, PASSWORD)

    def load(self, source, tables):
        """Copies tables from a DuckDB connection."""
        with self.connect() as connection:
            for table in tables:
                connection.execute(create_table(source, table, _TYPES))
                with connection.cursor().copy(f"COPY {table} FROM STDIN") as copy:
                    for row in portable_rows(source.table(table)):
                        copy.write_row(row)
                connection.execute(f"ANALYZE {table}")

    def load_in_bulk(self, source, tables):
        """As `load`, for big tables of numbers, text and dates."""
        with self.connect() as connection, tempfile.NamedTemporaryFile() as file:
            for table in tables:
                connection.execute(create_table(source, table, _TYPES))
                source.table(table).write_csv(file.name, header=False, use_tmp_file=False)
                with open(file.name, "rb") as rows, connection.cursor().copy(f"COPY {table} FROM STDIN CSV") as copy:
                    while block := rows.read(1 << 20):
                        copy.write(block)
                connection.execute(f"VACUUM ANALYZE {table}")

    def wait_events(self):
        """What each client that is connected now is waiting for."""
        sql = "SELECT wait_event FROM pg_stat_activity WHERE datname = %s AND backend_type = 'client backend'"
        return [event for (event,) in self.server.query(sql, self.name)]

    def wait_for_clients_to_leave(self):
        wait_until(lambda: not self.wait_events(), "every client has left")

    def connections_so_far(self):
        self.wait_for_clients_to_leave()
        return self.server.query("SELECT sessions FROM pg_stat_database WHERE datname = %s", self.name)[0][0]

"""Throw-away databases on a real MariaDB or MySQL server, through the environment's MariaDB Connector/C."""

import ctypes
import re
import secrets
import tempfile
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cache
from urllib.parse import urlsplit

from tests.support.stores import create_table, portable_rows
from tools.paths import ENV

PASSWORD = "open-sesame-7351"

_TYPES = {
    "VARCHAR": "VARCHAR(120)",
    "BLOB": "VARBINARY(120)",
    "TIME": "TIME(6)",
    "TIMESTAMP": "DATETIME(6)",
    # The server's TIMESTAMP starts in 1970.
    "TIMESTAMP WITH TIME ZONE": "DATETIME(6)",
}
_SESSION = "SET NAMES utf8mb4, sql_mode = 'ANSI_QUOTES,NO_BACKSLASH_ESCAPES', time_zone = '+00:00'"
_LOCAL_FILES = 128
_VERIFY_SERVER = 21


class ServerError(Exception):
    pass


@cache
def _client():
    library = ctypes.CDLL(str(ENV / "lib/mariadb/libmariadb.so.3"))
    library.mysql_init.restype = library.mysql_store_result.restype = ctypes.c_void_p
    library.mysql_real_connect.restype = ctypes.c_void_p
    library.mysql_error.restype = ctypes.c_char_p
    library.mysql_fetch_row.restype = ctypes.POINTER(ctypes.c_char_p)
    return library


class Connection:
    """For `root`. Names take double quotes, a backslash is no escape, and values are stored without strict checks."""

    def __init__(self, host, port, database):
        self._handle = ctypes.c_void_p(_client().mysql_init(None))
        _client().mysql_options(self._handle, _VERIFY_SERVER, ctypes.byref(ctypes.c_bool(False)))
        login = (host.encode(), b"root", None, database.encode(), port, None, ctypes.c_ulong(_LOCAL_FILES))
        if not _client().mysql_real_connect(self._handle, *login):
            raise ServerError(_client().mysql_error(self._handle).decode())
        self.query(_SESSION)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        _client().mysql_close(self._handle)

    def query(self, sql):
        """The rows, as tuples of text."""
        client, statement = _client(), sql.encode()
        client.mysql_real_query(self._handle, statement, ctypes.c_ulong(len(statement)))
        result = ctypes.c_void_p(None if client.mysql_errno(self._handle) else client.mysql_store_result(self._handle))
        if client.mysql_errno(self._handle):
            raise ServerError(f"{client.mysql_error(self._handle).decode()}\n{sql[:300]}")
        rows = []
        while result and (row := client.mysql_fetch_row(result)):
            rows.append(
                tuple(None if cell is None else cell.decode() for cell in row[: client.mysql_num_fields(result)])
            )
        client.mysql_free_result(result)
        return rows


class MysqlHost:
    def __init__(self, url):
        parts = urlsplit(url)
        self.host, self.port, self._home = parts.hostname, parts.port, parts.path[1:]
        self.is_mariadb = "MariaDB" in self.query("SELECT VERSION()")[0][0]

    def query(self, sql):
        with Connection(self.host, self.port, self._home) as connection:
            return connection.query(sql)

    @contextmanager
    def database(self):
        """Its collation ignores case, accents and blanks at the end."""
        database = MysqlDatabase(self, f"test_{secrets.token_hex(6)}")
        self.query(f"CREATE DATABASE {database.name} COLLATE utf8mb4_general_ci")
        try:
            yield database
        finally:
            self.query(f"DROP DATABASE {database.name}")
            self.query(f"DROP USER IF EXISTS {database.name}")


def _literal(text, type_id):
    if text is None:
        return "NULL"
    if type_id == "blob":
        return f"X'{text.hex()}'"
    if type_id == "boolean":
        return text
    return "'" + text.removesuffix("+00" if type_id == "timestamp with time zone" else "").replace("'", "''") + "'"


@dataclass(frozen=True)
class MysqlDatabase:
    server: MysqlHost
    name: str

    @property
    def target(self):
        return self.url("root")

    def url(self, login):
        return f"mysql://{login}@{self.server.host}:{self.server.port}/{self.name}"

    def connect(self):
        return Connection(self.server.host, self.server.port, self.name)

    def execute(self, *statements):
        with self.connect() as connection:
            for statement in statements:
                connection.query(statement)

    def query(self, sql):
        with self.connect() as connection:
            return connection.query(sql)

    def tables(self):
        return sorted(name for (name,) in self.query("SHOW TABLES"))

    def add_user(self, privileges="SELECT"):
        """Makes a user with a password, and returns that user's URL."""
        self.execute(f"CREATE USER {self.name} IDENTIFIED BY '{PASSWORD}'", f"GRANT {privileges} ON * TO {self.name}")
        return self.url(f"{self.name}:{PASSWORD}")

    def running(self):
        """The statements that its clients are running now."""
        sql = f"SELECT INFO FROM information_schema.PROCESSLIST WHERE DB = '{self.name}' AND INFO IS NOT NULL"
        return [statement for (statement,) in self.server.query(sql)]

    def load(self, source, tables):
        """Copies small tables from a DuckDB connection."""
        with self.connect() as connection:
            for table in tables:
                relation = source.table(table)
                connection.query(create_table(source, table, _TYPES))
                types = [each.id for each in relation.types]
                if rows := [", ".join(map(_literal, row, types)) for row in portable_rows(relation)]:
                    connection.query(f"INSERT INTO {table} VALUES ({'), ('.join(rows)})")

    def load_tpch(self, source, folder, tables):
        """Copies TPC-H tables of any size from a DuckDB connection. `folder` has schema.sql and indexes.sql."""
        statements = [
            line for name in ("schema", "indexes") for line in (folder / f"{name}.sql").read_text().splitlines()
        ]
        with self.connect() as connection, tempfile.NamedTemporaryFile() as file:
            for table in tables:
                create, *indexes = (each for each in statements if re.search(rf"(TABLE|ON) {table} ", each))
                key = next(each for each in indexes if "UNIQUE" in each)
                connection.query(f"{create.removesuffix(');')}, PRIMARY KEY {key[key.index('(') : -1]})")
                source.table(table).write_csv(file.name, sep="\t", header=False, quotechar="", use_tmp_file=False)
                connection.query(f"LOAD DATA LOCAL INFILE '{file.name}' INTO TABLE {table} FIELDS TERMINATED BY X'09'")
                assert not connection.query("SHOW WARNINGS"), f"the server dropped or changed rows of {table}"
                for index in indexes:
                    if index != key:
                        connection.query(index)
                connection.query(f"ANALYZE TABLE {table}")

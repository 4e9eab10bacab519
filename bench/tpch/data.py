"""Generates TPC-H data and loads it into each kind of source. All of it is cached under .dev."""

import csv
import shutil
import sqlite3
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import IO

import psycopg

from bench.tpch.workload import Workload
from tools.paths import STATE
from tools.postgres import PostgresServer
from tools.process import DevError, capture, note
from tools.pypi import tpchgen

_COPY_CHUNK_BYTES = 1 << 20


class Dataset:
    """The data of one scale factor. Each piece gets its final name only when complete."""

    def __init__(self, workload: Workload, scale: float) -> None:
        self.scale = f"{scale:g}"
        self._workload = workload
        self.folder = STATE / "tpch" / f"sf{self.scale}"

    def parquet(self) -> Path:
        """A folder with every table as a Parquet file."""
        folder = self.folder / "parquet"
        if not folder.exists():
            note(f"generating Parquet files at scale factor {self.scale}")
            with _completing(folder) as partial:
                capture([tpchgen(), "parquet", "-s", self.scale, f"--output-dir={partial}"])
        return folder

    def parquet_subset(self, name: str, tables: Sequence[str]) -> Path:
        """A folder with only these tables."""
        folder = self.folder / name
        if not folder.exists():
            with _completing(folder) as partial:
                partial.mkdir()
                for table in tables:
                    (partial / f"{table}.parquet").hardlink_to(self.parquet() / f"{table}.parquet")
        return folder

    def sqlite(self, name: str, tables: Sequence[str]) -> Path:
        """A SQLite file with these tables, indexed and analyzed."""
        file = self.folder / f"{name}.sqlite"
        if not file.exists():
            note(f"loading {', '.join(tables)} into SQLite")
            with _completing(file) as partial, closing(sqlite3.connect(partial)) as db, db:
                for table in tables:
                    self._load_sqlite_table(db, table)
                db.execute("ANALYZE")
        return file

    def postgres(self, server: PostgresServer, name: str, tables: Sequence[str], *, indexed: bool = True) -> str:
        """The URL of a database with these tables, vacuumed and analyzed."""
        database = f"{name}_sf{self.scale}".replace("-", "_").replace(".", "_")
        with psycopg.connect(server.url, autocommit=True) as admin:
            if not admin.execute("SELECT 1 FROM pg_database WHERE datname = %s", [database]).fetchone():
                note(f"loading {', '.join(tables)} into the PostgreSQL database {database}")
                partial = f"{database}_partial"
                admin.execute(f"DROP DATABASE IF EXISTS {partial}")
                admin.execute(f"CREATE DATABASE {partial}")
                with psycopg.connect(server.database_url(partial), autocommit=True) as db:
                    for table in tables:
                        self._load_postgres_table(db, table, indexed=indexed)
                    db.execute("VACUUM ANALYZE")
                admin.execute(f"ALTER DATABASE {partial} RENAME TO {database}")
                admin.execute("CHECKPOINT")
        return server.database_url(database)

    def _load_sqlite_table(self, db: sqlite3.Connection, table: str) -> None:
        db.execute(self._workload.tables[table])
        with self._csv(table) as stream:
            rows = csv.reader(line.decode() for line in stream)
            placeholders = ", ".join("?" for _ in next(rows))
            db.executemany(f"INSERT INTO {table} VALUES ({placeholders})", rows)
        for index in self._workload.indexes.get(table, []):
            db.execute(index)

    def _load_postgres_table(self, db: psycopg.Connection, table: str, *, indexed: bool) -> None:
        # FREEZE needs the table's own transaction, and spares VACUUM from writing every page again.
        with db.transaction(), self._csv(table) as stream:
            db.execute(self._workload.tables[table])
            with db.cursor().copy(f"COPY {table} FROM STDIN (FORMAT csv, HEADER, FREEZE)") as copy:
                while chunk := stream.read(_COPY_CHUNK_BYTES):
                    copy.write(chunk)
        if indexed:
            for index in self._workload.indexes.get(table, []):
                db.execute(index)

    @contextmanager
    def _csv(self, table: str) -> Iterator[IO[bytes]]:
        """Streams a table as CSV with a header, in key order."""
        command = [str(tpchgen()), "csv", "-s", self.scale, f"--tables={table}", "--stdout", "--quiet"]
        with subprocess.Popen(command, stdout=subprocess.PIPE) as generator:
            assert generator.stdout
            yield generator.stdout
        if generator.returncode != 0:
            raise DevError(f"tpchgen-cli failed on {table}")


@contextmanager
def _completing(path: Path) -> Iterator[Path]:
    """Yields a free name beside `path`, and renames what was made there to `path` on success."""
    partial = path.with_name(f"{path.name}.partial")
    if partial.is_dir():
        shutil.rmtree(partial)
    partial.unlink(missing_ok=True)
    path.parent.mkdir(parents=True, exist_ok=True)
    yield partial
    partial.rename(path)

"""Turns a layout into loaded sources, starting the servers that it needs."""

from contextlib import ExitStack
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

import psycopg

from bench.tpch.data import Dataset
from bench.tpch.workload import Workload
from tools.postgres import PostgresServer
from tools.process import DevError

# The layout that every workload has besides its own.
ALL_PARQUET = "parquet"

_QUERY_SETTINGS = {"shared_buffers": "2GB", "work_mem": "64MB", "random_page_cost": "1.1", "jit": "off"}
# These shorten loading, and keep background work out of the timings.
_LOAD_SETTINGS = {"wal_level": "minimal", "max_wal_senders": "0", "maintenance_work_mem": "512MB", "autovacuum": "off"}
SERVER_SETTINGS = _QUERY_SETTINGS | _LOAD_SETTINGS
_SERVER_ALIASES = {"postgres": "pg", "postgres2": "pg2"}


@dataclass(frozen=True)
class Source:
    """Something to attach as `name`. `location` is a URL, a file or a folder."""

    name: str
    kind: Literal["postgres", "sqlite", "parquet"]
    location: str
    tables: list[str]

    def warm(self) -> None:
        """Reads all of it into memory, so that whoever runs first is at no disadvantage."""
        if self.kind == "postgres":
            with psycopg.connect(self.location) as db:
                db.execute("CREATE EXTENSION pg_prewarm")
                db.execute("SELECT pg_prewarm(oid) FROM pg_class WHERE relnamespace = 'public'::regnamespace")
                db.rollback()
            return
        path = Path(self.location)
        for file in path.iterdir() if path.is_dir() else [path]:
            with file.open("rb") as stream:
                while stream.read(1 << 20):
                    pass


class Sources(ExitStack):
    """Makes sources on demand. Its servers stop at the end of the `with` block."""

    def __init__(self, workload: Workload) -> None:
        super().__init__()
        self._workload = workload
        self._servers: dict[str, PostgresServer] = {}

    def layout(self, name: str, data: Dataset) -> list[Source]:
        """The sources of a layout, each holding only its own tables."""
        if name == ALL_PARQUET:
            return [Source("fs", "parquet", str(data.parquet()), list(self._workload.tables))]
        return [self._source(name, place, tables, data) for place, tables in self._workload.layouts[name].items()]

    def lineitem_in_postgres(self, data: Dataset) -> Source:
        """A database with only lineitem, and no index."""
        url = data.postgres(self._server("postgres"), "lineitem", ["lineitem"], indexed=False)
        return Source("pg", "postgres", url, ["lineitem"])

    def detach(self) -> None:
        """Leaves the servers running until `./dev down`."""
        for server in self._servers.values():
            server.detach()

    def _source(self, layout: str, place: str, tables: list[str], data: Dataset) -> Source:
        if place in _SERVER_ALIASES:
            return Source(
                _SERVER_ALIASES[place], "postgres", data.postgres(self._server(place), layout, tables), tables
            )
        if place == "sqlite":
            return Source("lite", "sqlite", str(data.sqlite(layout, tables)), tables)
        if place == "parquet":
            return Source("fs", "parquet", str(data.parquet_subset(layout, tables)), tables)
        raise DevError(f"the layout {layout} names an unknown place: {place}")

    def _server(self, place: str) -> PostgresServer:
        if place not in self._servers:
            server = PostgresServer(SERVER_SETTINGS, keep_as=f"tpch-{place}")
            self._servers[place] = self.enter_context(server)
        return self._servers[place]

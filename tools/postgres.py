"""PostgreSQL servers on loopback, for tests, benchmarks and `./dev up`."""

import fcntl
import json
import shutil
import tempfile
from pathlib import Path
from typing import IO, Self

from tools.paths import STATE
from tools.postgres_account import give_to_server, run_as_server, server_home
from tools.process import DevError
from tools.servers import HOST, abandoned_records, free_port

# One record per running server. Its owner keeps it locked, so an unlocked one was left for `./dev down`.
_RECORDS = STATE / "servers"
_SETTINGS_FILE = "dev.conf"
_START_ATTEMPTS = 3
_AUTHENTICATION = f"""\
host all         postgres {HOST}/32 trust
host replication postgres {HOST}/32 trust
host all         all      {HOST}/32 scram-sha-256
"""


class PostgresServer:
    """A server on a free port, in UTF-8 with the ICU en-US collation. It runs for the length of a `with` block.

    The superuser `postgres` needs no password; every other role needs one. `settings` are postgresql.conf entries.
    The data is thrown away at the end, unless `keep_as` names it: a later server of that name finds it again.
    """

    def __init__(self, settings: dict[str, str] | None = None, *, keep_as: str | None = None) -> None:
        self._settings = settings or {}
        self._keep_as = keep_as
        self._record: IO[str] | None = None
        self.port = 0
        self.data_dir = Path()

    @property
    def url(self) -> str:
        """The superuser's URL for the database `postgres`."""
        return self.database_url("postgres")

    def database_url(self, database: str) -> str:
        """The superuser's URL for a database."""
        return f"postgresql://postgres@{HOST}:{self.port}/{database}"

    def __enter__(self) -> Self:
        self._claim_data_dir()
        try:
            if not (self.data_dir / _SETTINGS_FILE).exists():
                self._initialize()
            self._start()
        except BaseException:
            self.stop()
            raise
        return self

    def __exit__(self, *_: object) -> None:
        self.stop()

    def stop(self) -> None:
        """Stops the server. Does nothing if it was stopped or detached before."""
        if self._record:
            _stop(self.data_dir, keep=self._keep_as is not None)
            Path(self._record.name).unlink(missing_ok=True)
            self.detach()

    def detach(self) -> None:
        """Leaves the server running until `./dev down`."""
        if self._record:
            self._record.close()
            self._record = None

    def _claim_data_dir(self) -> None:
        if self._keep_as is None:
            self.data_dir = Path(tempfile.mkdtemp(prefix="throwaway-", dir=server_home()))
        else:
            self.data_dir = server_home() / self._keep_as
            if _is_running(self.data_dir):
                raise DevError(
                    f"the server {self._keep_as} is already running; `./dev down` stops one that was left up"
                )
        _RECORDS.mkdir(exist_ok=True)
        self._record = (_RECORDS / f"{self.data_dir.name}.json").open("w")
        fcntl.flock(self._record, fcntl.LOCK_EX)
        json.dump({"data_dir": str(self.data_dir), "keep": self._keep_as is not None}, self._record)
        self._record.flush()

    def _initialize(self) -> None:
        shutil.rmtree(self.data_dir, ignore_errors=True)
        self.data_dir.mkdir(mode=0o700)
        give_to_server(self.data_dir)
        locale = ("--encoding=UTF8", "--locale=C.UTF-8", "--locale-provider=icu", "--icu-locale=en-US")
        run_as_server("initdb", "--pgdata", self.data_dir, "--username=postgres", "--no-sync", *locale)
        (self.data_dir / "pg_hba.conf").write_text(_AUTHENTICATION)
        with (self.data_dir / "postgresql.conf").open("a") as file:
            file.write(f"include '{_SETTINGS_FILE}'\n")

    def _start(self) -> None:
        log = self.data_dir / "server.log"
        for _ in range(_START_ATTEMPTS):
            self.port = free_port()
            self._write_settings()
            log.unlink(missing_ok=True)
            try:
                run_as_server("pg_ctl", "start", "--pgdata", self.data_dir, "--log", log, "--timeout=300")
                return
            except DevError as error:
                reason = log.read_text() if log.exists() else str(error)
                # Another process may take the port between our look and the server's bind.
                if "already in use" not in reason:
                    break
        raise DevError(f"PostgreSQL did not start:\n{reason.strip()}")

    def _write_settings(self) -> None:
        settings = {
            "fsync": "off",
            "unix_socket_directories": "",
            **self._settings,
            "listen_addresses": HOST,
            "port": str(self.port),
        }
        file = self.data_dir / _SETTINGS_FILE
        file.write_text("".join(f"{name} = '{value.replace("'", "''")}'\n" for name, value in settings.items()))
        give_to_server(file)


def stop_detached_servers() -> int:
    """Stops this checkout's servers that no live process owns, and returns how many there were."""
    stopped = 0
    for record in abandoned_records(_RECORDS):
        _stop(Path(record["data_dir"]), keep=record["keep"])
        stopped += 1
    return stopped


def _stop(data_dir: Path, *, keep: bool) -> None:
    if _is_running(data_dir):
        run_as_server(
            "pg_ctl", "stop", "--pgdata", data_dir, "--timeout=300", "--mode", "fast" if keep else "immediate"
        )
    if not keep:
        shutil.rmtree(data_dir, ignore_errors=True)


def _is_running(data_dir: Path) -> bool:
    """Checks the command line too: after a crash, the recorded process id may belong to another program."""
    try:
        pid = (data_dir / "postmaster.pid").read_text().partition("\n")[0]
        return bytes(data_dir) in Path("/proc", pid, "cmdline").read_bytes().split(b"\0")
    except (FileNotFoundError, ProcessLookupError):
        return False

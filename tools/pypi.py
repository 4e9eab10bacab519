"""Tools from PyPI, each in its own virtual environment under .dev, installed on first need."""

from dataclasses import dataclass
from pathlib import Path

from tools.paths import ENV_BIN, STATE
from tools.process import capture, lock, note


@dataclass(frozen=True)
class Venv:
    """A named set of pinned packages."""

    name: str
    requirements: tuple[str, ...]

    def program(self, name: str) -> Path:
        """Returns the path of one of its programs, after installing the packages if their pins changed."""
        directory = STATE / self.name
        stamp = directory / "requirements.txt"
        wanted = "\n".join(self.requirements)
        with lock(self.name):
            if not stamp.exists() or stamp.read_text() != wanted:
                note(f"installing {' '.join(self.requirements)} in .dev/{self.name}")
                python = ENV_BIN / "python"
                capture([python, "-m", "venv", "--clear", "--without-pip", directory])
                capture([python, "-m", "pip", "--python", directory, "install", *self.requirements])
                stamp.write_text(wanted)
        return directory / "bin" / name


def tpchgen() -> Path:
    """The TPC-H data generator. ./dev puts its folder on PATH."""
    return Venv("tpchgen", ("tpchgen-cli==4.0.0",)).program("tpchgen-cli")


def tpcgen() -> Path:
    """The generator that also makes TPC-DS data."""
    return Venv("tpcgen", ("tpcgen-cli==4.0.0",)).program("tpcgen-cli")


def duckdb_peer() -> Path:
    """A Python with DuckDB and its PostgreSQL and SQLite extensions, for benchmarks only."""
    packages = ("duckdb", "duckdb-extension-postgres-scanner", "duckdb-extension-sqlite-scanner")
    return Venv("duckdb-peer", tuple(f"{package}==1.5.1" for package in packages)).program("python")

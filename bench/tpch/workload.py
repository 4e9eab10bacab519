"""The TPC-H queries, schema, indexes and layouts, read from a folder outside the project."""

import json
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Self

from tools.process import DevError

# The tables of each place: `postgres`, `postgres2`, `sqlite` or `parquet`.
Layout = dict[str, list[str]]


@dataclass(frozen=True)
class Workload:
    """`tables` and `indexes` hold CREATE statements by table; `queries` holds files by name, such as `q01`."""

    tables: dict[str, str]
    indexes: dict[str, list[str]]
    layouts: dict[str, Layout]
    queries: dict[str, Path]

    @classmethod
    def read(cls, shared: Path) -> Self:
        folder = shared / "tpch"
        if not (folder / "layouts.json").exists():
            raise DevError(f"no TPC-H files in {folder}; docs/benchmarks.md says what --shared must hold")
        tables = _statements_by_table(folder / "schema.sql", r"CREATE TABLE (\w+)")
        return cls(
            tables={table: create for table, (create,) in tables.items()},
            indexes=_statements_by_table(folder / "indexes.sql", r" ON (\w+)"),
            layouts=json.loads((folder / "layouts.json").read_text()),
            queries={file.stem: file for file in sorted((folder / "queries").glob("q*.sql"))},
        )


def _statements_by_table(file: Path, table_pattern: str) -> dict[str, list[str]]:
    statements: dict[str, list[str]] = {}
    for statement in file.read_text().split(";"):
        if match := re.search(table_pattern, statement):
            statements.setdefault(match[1], []).append(statement.strip())
    return statements

"""A case as a shell script that shows it."""

import shlex
from dataclasses import replace

from tests.fuzz.data import FILES, POSTGRES, SQLITE

_SQLITE_SHELL = (
    f"python -c 'import sqlite3, sys; sqlite3.connect(sys.argv[1]).executescript(sys.stdin.read())' {SQLITE}.db"
)


def reproduction(query, tables, placement):
    """To be run under `./dev exec` in an empty folder, with URL set to an empty PostgreSQL database."""
    sql = query.sql(placement.store_of)
    tables = [replace(table, columns=_needed_columns(table, sql)) for table in tables]
    targets = {POSTGRES: '"$URL"', SQLITE: f"sqlite:{SQLITE}.db", FILES: FILES}
    options = []

    def load(store, command, script):
        text = "".join(script(table) for table in tables if f"{store}.{table.name} " in sql)
        if not text:
            return []
        options.append(f"-a {store}={targets[store]}")
        return [f"{command} <<'EOF'\n{text}EOF"]

    lines = load(POSTGRES, 'psql -q "$URL"', lambda table: table.postgres_script())
    lines += load(SQLITE, _SQLITE_SHELL, lambda table: table.sqlite_script())
    lines += load(FILES, f"mkdir -p {FILES} && duckdb", lambda table: table.parquet_script(FILES))
    options += [f"--set {key}={value}" for key, value in placement.settings.items()]
    options += [f"--param {shlex.quote(f'{name}={value}')}" for name, value in query.used_parameters().items()]
    lines.append(f"dalang sql {' '.join(options)} <<'EOF'\n{sql}\nEOF")
    return "\n".join(lines)


def _needed_columns(table, sql):
    return (table.columns[0], *(column for column in table.columns[1:] if f".{column.name}" in sql))

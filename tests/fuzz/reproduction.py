"""A case as a shell script that shows it."""

import shlex
from dataclasses import replace

from tests.fuzz.data import FILES, POSTGRES, SQLITE
from tests.support.command import attach, settings


def reproduction(query, tables, placement):
    """To be run in an empty folder, with URL set to an empty PostgreSQL database."""
    sql = query.sql(placement.store_of)
    tables = [replace(table, columns=_needed_columns(table, sql)) for table in tables]

    def load(store, command, script):
        text = "".join(script(table) for table in tables if f"{store}.{table.name} " in sql)
        return [f"{command} <<'EOF'\n{text}EOF" if text else f"{command} </dev/null"]

    lines = load(POSTGRES, 'psql -q "$URL"', lambda table: table.postgres_script())
    lines += load(SQLITE, f"sqlite3 {SQLITE}.db VACUUM '.read /dev/stdin'", lambda table: table.sqlite_script())
    lines += load(FILES, f"mkdir -p {FILES} && duckdb", lambda table: table.parquet_script(FILES))
    options = attach(**{SQLITE: f"sqlite:{SQLITE}.db", FILES: FILES})
    options += settings(*(f"{key}={value}" for key, value in placement.settings.items()))
    options += [f"--param={name}={value}" for name, value in query.used_parameters().items()]
    lines.append(f"dalang sql -a {POSTGRES}=\"$URL\" {shlex.join(options)} <<'EOF'\n{sql}\nEOF")
    return "\n".join(lines)


def _needed_columns(table, sql):
    return (table.columns[0], *(column for column in table.columns[1:] if f".{column.name}" in sql))

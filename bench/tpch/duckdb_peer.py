"""One timed run of DuckDB with its PostgreSQL and SQLite extensions. Usage: duckdb_peer.py STATEMENT...

Prints the time of all statements and the rows of the last, as JSON. It runs in the peer's own virtual environment.
"""

import json
import sys
import sysconfig
import time
from pathlib import Path

import duckdb


def main(statements: list[str]) -> None:
    db = duckdb.connect(config={"autoinstall_known_extensions": False})
    db.execute("SET enable_progress_bar = false")
    for extension in Path(sysconfig.get_path("purelib")).glob("duckdb_extension_*/**/*.duckdb_extension"):
        db.load_extension(str(extension))
    start = time.perf_counter()
    for statement in statements:
        db.execute(statement)
    rows = db.fetchall()
    json.dump({"ms": (time.perf_counter() - start) * 1000, "rows": rows}, sys.stdout, default=str)


if __name__ == "__main__":
    main(sys.argv[1:])

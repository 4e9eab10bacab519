"""PySpark as a client of the cluster's Connect server, with a view of each table."""

import json
import sqlite3
import subprocess
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from urllib.parse import urlsplit

import psycopg

from bench.measure import RunFailed
from bench.tpch.engines import Run, as_text
from bench.tpch.sources import Source
from tools.process import usable_cores
from tools.spark import SparkServer, spark_python

# Spark's tuning guide advises 2 or 3 tasks for each core. Its default of 200 is for a large cluster.
_TASKS = 2 * usable_cores()
_FETCH_ROWS = "10000"


@contextmanager
def pyspark_session(cluster: SparkServer, sources: Sequence[Source]) -> Iterator[Callable[[str], Run]]:
    """Yields the function that runs a query. Making the session and its views is outside the clock."""
    settings = {"spark.sql.shuffle.partitions": str(_TASKS)}
    views = {table: _reader_options(source, table) for source in sources for table in source.tables}
    program = Path(__file__).with_name("pyspark_peer.py")
    with subprocess.Popen(
        [spark_python(), "-I", program, cluster.url, json.dumps(settings), json.dumps(views)],
        env=cluster.environment(),
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        text=True,
    ) as process:

        def run(sql: str) -> Run:
            assert process.stdin and process.stdout
            print(json.dumps(sql), file=process.stdin, flush=True)
            reply = json.loads(process.stdout.readline() or '{"error": "PySpark has ended"}')
            if "error" in reply:
                raise RunFailed(reply["error"])
            return Run(reply["ms"], as_text(reply["rows"]), rounded=True)

        yield run


def _reader_options(source: Source, table: str) -> dict[str, str]:
    if source.kind == "parquet":
        return {"format": "parquet", "path": f"{source.location}/{table}.parquet"}
    options = {"format": "jdbc", "dbtable": table, "fetchsize": _FETCH_ROWS}
    return options | (_in_postgres if source.kind == "postgres" else _in_sqlite)(source.location, table)


def _in_postgres(url: str, table: str) -> dict[str, str]:
    """Each core reads a range of the first column, which is indexed."""
    with psycopg.connect(url) as db:
        columns = db.execute(f"SELECT * FROM {table} LIMIT 0").description or []
        ((low, high),) = db.execute(f"SELECT min({columns[0].name}), max({columns[0].name}) FROM {table}")
    parts = urlsplit(url)
    return {
        "url": f"jdbc:postgresql://{parts.hostname}:{parts.port}{parts.path}",
        "driver": "org.postgresql.Driver",
        "user": parts.username or "",
        "partitionColumn": columns[0].name,
        "lowerBound": str(low),
        "upperBound": str(high),
        "numPartitions": str(usable_cores()),
    }


def _in_sqlite(path: str, table: str) -> dict[str, str]:
    """SQLite's driver would report the types of the first row's values, so Spark is given the declared ones."""
    with closing(sqlite3.connect(path)) as db:
        columns = db.execute("SELECT name, lower(type) FROM pragma_table_info(?)", [table]).fetchall()
    schema = ", ".join(f"{name} {'string' if kind.startswith('varchar') else kind}" for name, kind in columns)
    return {"url": f"jdbc:sqlite:{path}", "driver": "org.sqlite.JDBC", "customSchema": schema}

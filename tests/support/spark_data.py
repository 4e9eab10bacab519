"""What the tests of data on its way to and from Spark share."""

import json
import subprocess
import uuid
from contextlib import contextmanager

import dalang
from tests.support.placement import platforms_running
from tests.support.waiting import PATIENCE_SECONDS
from tools.spark import spark_python

_CLIENT = """
import json, sys
from pyspark.sql import SparkSession
session = SparkSession.builder.remote(sys.argv[1]).create()
print(json.dumps([[list(row) for row in session.sql(each).collect()] for each in sys.argv[2:]], default=str))
session.stop()
"""


def in_pyspark(spark, *statements):
    """Runs Spark's own SQL in another session, and gives the rows of each statement."""
    command = [spark_python(), "-I", "-c", _CLIENT, spark.url, *statements]
    done = subprocess.run(command, capture_output=True, text=True, timeout=2 * PATIENCE_SECONDS, check=False)
    assert done.returncode == 0, done.stderr[-3000:]
    return json.loads(done.stdout)


@contextmanager
def spark_database(spark, *statements):
    """A new database, after the statements, in which `{db}` is its name."""
    name = f"db_{uuid.uuid4().hex[:12]}"
    try:
        in_pyspark(spark, f"CREATE DATABASE {name}", *(each.replace("{db}", name) for each in statements))
        yield name
    finally:
        in_pyspark(spark, f"DROP DATABASE IF EXISTS {name} CASCADE")


def on_spark(spark, **settings):
    """A context that prefers Spark. A key has `__` for each dot."""
    named = {key.replace("__", "."): str(value) for key, value in settings.items()}
    return dalang.Context(settings={"spark.remote": spark.url, "prefer": "spark"} | named)


def stats(context):
    return json.loads(context.last_report.stats_json())


def scanned_on(context):
    return platforms_running(stats(context), "scan")


def remarks(context):
    return "\n".join(stats(context)["remarks"])


def rows(context, query, **tables):
    """As text, which tells -0.0 from 0.0, and has any date."""
    table = context.sql(query, **tables).to_arrow()
    with dalang.Context() as here:
        texts = here.sql("SELECT CAST(COLUMNS(*) AS VARCHAR) FROM result", result=table).to_arrow()
    return list(zip(*(column.to_pylist() for column in texts.columns), strict=True))


def check_same(context, query, scanned, **tables):
    """The query gives what it does in process, and its scans ran on that platform."""
    with dalang.Context() as here:
        expected = rows(here, query, **tables)
    assert rows(context, query, **tables) == expected
    assert scanned_on(context) == {scanned}
    return expected

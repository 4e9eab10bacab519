"""Runs SQL in one lasting PySpark session. Usage: pyspark_peer.py URL SETTINGS VIEWS

SETTINGS is a JSON object, and VIEWS one with the options of spark.read for each table. Each line of input is a query
as a JSON string, and each line of output has its time and rows, or its error. It runs in Spark's own environment.
"""

import json
import sys
import time

from pyspark.errors import PySparkException
from pyspark.sql import SparkSession


def main(url: str, settings: dict[str, str], views: dict[str, dict[str, str]]) -> None:
    spark = SparkSession.builder.remote(url).create()
    for key, value in settings.items():
        spark.conf.set(key, value)
    for table, options in views.items():
        spark.read.load(**options).createTempView(table)
    for line in sys.stdin:
        start = time.perf_counter()
        try:
            rows = spark.sql(json.loads(line)).collect()
            reply = {"ms": (time.perf_counter() - start) * 1000, "rows": [list(row) for row in rows]}
        except PySparkException as error:
            reply = {"error": str(error).partition("\n")[0]}
        print(json.dumps(reply, default=str), flush=True)
    spark.stop()


if __name__ == "__main__":
    main(sys.argv[1], json.loads(sys.argv[2]), json.loads(sys.argv[3]))

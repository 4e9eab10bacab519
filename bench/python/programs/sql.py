"""Runs a query once, and prints its time and its rows as JSON. Usage: sql.py QUERY_FILE NAME TARGET"""

import json
import sys
import time
from pathlib import Path

# dalang would import it on first use, inside the clock.
import pyarrow  # noqa: F401

from bench.python.programs.harness import untrained_context

if __name__ == "__main__":
    file, name, target = sys.argv[1:]
    query, context = Path(file).read_text(), untrained_context(**{name: target})
    start = time.perf_counter()
    table = context.sql(query).to_arrow()
    ms = (time.perf_counter() - start) * 1000
    rows = list(zip(*(column.to_pylist() for column in table.columns), strict=True))
    print(json.dumps({"ms": ms, "rows": rows}, default=str))

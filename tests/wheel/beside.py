"""Uses the installed package beside other libraries, and prints the files that it and its worker have loaded.

Usage: beside.py POSTGRES_URL MODULE...  The modules are imported in that order. GLOBAL makes the next one's symbols
visible to all that is loaded later, as some libraries do.
"""

import importlib
import json
import operator
import os
import sys
from datetime import datetime
from decimal import Decimal
from pathlib import Path


def loaded_files():
    lines = Path("/proc/self/maps").read_text().splitlines()
    return sorted({line[line.index("/") :] for line in lines if "/" in line})


def import_in_order(names):
    usual = sys.getdlopenflags()
    for name in names:
        if name == "GLOBAL":
            sys.setdlopenflags(usual | os.RTLD_GLOBAL)
        else:
            importlib.import_module(name)
            sys.setdlopenflags(usual)


def use_frames(context):
    import duckdb
    import pandas as pd
    import polars as pl
    import pyarrow as pa

    frames = {
        "a": pa.table({"id": [1, 2], "x": ["é", None]}),
        "b": pd.DataFrame({"id": [1, 2], "y": [0.5, 1.5]}),
        "c": pl.DataFrame({"id": [1, 2], "z": [True, False]}),
    }
    joined = context.sql("FROM pg.prices JOIN a USING (id) JOIN b USING (id) JOIN c USING (id) ORDER BY id", **frames)
    expected = [(1, Decimal("9.50"), "é", 0.5, True), (2, Decimal("0.25"), None, 1.5, False)]
    assert joined.to_polars().rows() == expected
    assert joined.to_pandas()["y"].tolist() == [0.5, 1.5]
    assert duckdb.from_arrow(joined.to_arrow()).fetchall() == expected
    return joined


def use_files(context, table):
    import pyarrow.feather
    import pyarrow.parquet

    expected = table.to_arrow().to_pylist()
    for name in ("ours.arrow", "ours.parquet", "ours.xlsx"):
        table.write(name)
    assert pyarrow.feather.read_table("ours.arrow").to_pylist() == expected
    assert pyarrow.parquet.read_table("ours.parquet").to_pylist() == expected
    assert context.read_xlsx("ours.xlsx").to_arrow()["x"].to_pylist() == ["é", None]
    pyarrow.feather.write_feather(table.to_arrow(), "theirs.arrow", compression="zstd")
    assert context.read_arrow("theirs.arrow").to_arrow().to_pylist() == expected

    Path("old.csv").write_bytes("name\nЖук\n".encode("cp1251"))
    assert context.read_csv("old.csv", encoding="windows-1251").to_polars().rows() == [("Жук",)]


def use_engines(context):
    import dalang

    in_jakarta = context.sql("SELECT TIMESTAMPTZ '2025-01-01 00:00:00+00' AT TIME ZONE 'Asia/Jakarta'")
    assert in_jakarta.to_polars().item() == datetime(2025, 1, 1, 7)
    context.execute("CREATE TABLE lite.copy AS SELECT id FROM pg.prices")
    assert context.sql("SELECT sum(id)::INT FROM lite.copy").to_polars().item() == 3
    try:
        context.sql("SELECT 'x'::INT").to_arrow()
    except dalang.DataError:
        return
    raise AssertionError("the cast did not fail")


def use_workers(context):
    """Returns the files that a worker has loaded."""
    Path("words.txt").write_text("a b\nb\n")
    counts = context.read_text("words.txt").flat_map(str.split).map(lambda w: (w, 1)).reduce_by_key(operator.add)
    assert sorted(counts.collect()) == [("a", 1), ("b", 2)]
    ((pid, files),) = (
        context.collection([0]).map(lambda _: (os.getpid(), loaded_files())).hint(platforms="worker").collect()
    )
    assert pid != os.getpid()
    return files


def main(url, *modules):
    import_in_order(modules)
    import dalang

    Path("lite.db").touch()
    with dalang.Context({"pg": url, "lite": "sqlite:lite.db"}) as context:
        use_files(context, use_frames(context))
        use_engines(context)
        print(json.dumps([*use_workers(context), *loaded_files()]))


if __name__ == "__main__":
    main(*sys.argv[1:])

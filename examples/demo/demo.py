"""Makes a small shop's data in a folder, then runs and explains query.sql over it. Usage: demo.py FOLDER"""

import csv
import random
import shlex
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from datetime import date, timedelta
from decimal import Decimal
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

COUNTRIES = {"BR": "Brazil", "DE": "Germany", "ID": "Indonesia", "JP": "Japan", "KE": "Kenya"}
CUSTOMERS = 2_000
ORDERS = 100_000


def write_countries(file: Path) -> None:
    with file.open("w", newline="") as stream:
        csv.writer(stream).writerows([("code", "name"), *COUNTRIES.items()])


def write_customers(file: Path, rng: random.Random) -> None:
    rows = [(key, rng.choice(list(COUNTRIES)), rng.choice(["free", "team", "pro"])) for key in range(CUSTOMERS)]
    file.unlink(missing_ok=True)
    with closing(sqlite3.connect(file)) as db, db:
        db.execute("CREATE TABLE customers (id INTEGER PRIMARY KEY, country TEXT NOT NULL, plan TEXT NOT NULL)")
        db.executemany("INSERT INTO customers VALUES (?, ?, ?)", rows)


def write_orders(file: Path, rng: random.Random) -> None:
    columns = {
        "customer_id": [rng.randrange(CUSTOMERS) for _ in range(ORDERS)],
        "placed": [date(2025, 1, 1) + timedelta(days=rng.randrange(365)) for _ in range(ORDERS)],
        "amount": pa.array([Decimal(rng.randrange(100, 50_000)) / 100 for _ in range(ORDERS)], pa.decimal128(10, 2)),
    }
    pq.write_table(pa.table(columns), file)


def show(command: list[str], folder: Path) -> None:
    print(f"\n$ {shlex.join(command)}", flush=True)
    if status := subprocess.run(command, cwd=folder, check=False).returncode:
        sys.exit(status)


def main(folder: Path) -> None:
    rng = random.Random(1)
    (folder / "files").mkdir(parents=True, exist_ok=True)
    write_countries(folder / "files" / "countries.csv")
    write_customers(folder / "shop.db", rng)
    write_orders(folder / "files" / "orders.parquet", rng)
    shutil.copy(Path(__file__).with_name("query.sql"), folder)
    shutil.copytree(Path(__file__).with_name("wayang"), folder / "wayang", dirs_exist_ok=True)

    print(f"$ cd {shlex.quote(str(folder))}")
    show(["cat", "query.sql"], folder)
    for action in ("sql", "explain"):
        show(["dalang", action, "-q", "query.sql", "-a", "shop=sqlite:shop.db", "-a", "files=files"], folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))

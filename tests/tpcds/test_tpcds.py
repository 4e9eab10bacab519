"""The 99 TPC-DS queries across Parquet and PostgreSQL, against plain DuckDB. `--full` is scale factor 1."""

import subprocess
from functools import cache

import pytest

from tests.support import shared
from tests.support.answers import connect
from tests.support.placement import platforms
from tests.support.runner import Runner
from tests.support.stores import ParquetFolder
from tests.support.ties import TiedAnswer
from tools.pypi import tpcgen

FOLDER = shared.folder("tpcds")
QUERIES = sorted((FOLDER / "queries").glob("*.sql"))
FACTS = {"inventory"} | {f"{shop}_{what}" for shop in ("store", "catalog", "web") for what in ("sales", "returns")}
PATIENCE_SECONDS = 600


def pytest_generate_tests(metafunc):
    placements = {"default": {}}
    if metafunc.config.getoption("--full"):
        placements["only-duckdb"] = {"platforms": "duckdb"}
    metafunc.parametrize("placement", placements.values(), ids=placements.keys())


@pytest.fixture(scope="module")
def reference(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("tpcds")
    scale = "1" if request.config.getoption("--full") else "0.01"
    subprocess.run([tpcgen(), "tpcds", "parquet", "-s", scale, "-o", folder], check=True, capture_output=True)
    with connect() as connection:
        connection.execute((FOLDER / "schema.sql").read_text())
        for (table,) in connection.sql("SHOW TABLES").fetchall():
            connection.execute(f"INSERT INTO {table} FROM '{folder}/{table}.parquet'")
        yield connection


@pytest.fixture(scope="module")
def answer_to(reference):
    return cache(lambda query: TiedAnswer(reference, query.read_text()))


@pytest.fixture(scope="module", params=["facts-in-parquet", "facts-in-postgres"])
def runner(request, server, reference, tmp_path_factory):
    dimensions = {table for (table,) in reference.sql("SHOW TABLES").fetchall()} - FACTS
    in_files, on_server = (FACTS, dimensions) if request.param == "facts-in-parquet" else (dimensions, FACTS)
    files = ParquetFolder(tmp_path_factory.mktemp("files"))
    files.load(reference, in_files)
    with server.database() as database:
        database.load_in_bulk(reference, on_server)
        folder = tmp_path_factory.mktemp("results")
        with Runner(folder, patience=PATIENCE_SECONDS, pg=database.target, files=files.target) as runner:
            yield runner


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: query.stem)
def test_query(runner, answer_to, placement, query):
    result = runner.sql(query.read_text(), **placement)

    answer_to(query).check(result)
    assert result.stats["lowered"], result
    assert platforms(result.stats) <= {"duckdb", "postgres"}

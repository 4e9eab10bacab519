"""The 22 TPC-H queries with the big tables on the server, against plain DuckDB on the same rows."""

import subprocess

import pytest

from tests.support import shared
from tests.support.answers import Answer, connect
from tests.support.placement import platforms
from tests.support.runner import Runner
from tests.support.stores import ParquetFolder

SCALE_FACTOR = "0.01"
FOLDER = shared.folder("tpch")
QUERIES = sorted((FOLDER / "queries").glob("*.sql"))
BIG = ["lineitem", "orders"]
SMALL = ["customer", "supplier", "part", "partsupp", "nation", "region"]


@pytest.fixture(scope="module")
def reference(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tpch")
    subprocess.run(["tpchgen-cli", "parquet", "-s", SCALE_FACTOR, "-o", folder], check=True, capture_output=True)
    with connect() as connection:
        connection.execute((FOLDER / "schema.sql").read_text())
        for file in folder.glob("*.parquet"):
            connection.execute(f"INSERT INTO {file.stem} FROM '{file}'")
        yield connection


@pytest.fixture(scope="module")
def runners(mysql_host, reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("runner")
    files = ParquetFolder(folder / "files")
    files.load(reference, SMALL)
    with mysql_host.database() as big, mysql_host.database() as whole:
        big.load_tpch(reference, FOLDER, BIG)
        whole.load_tpch(reference, FOLDER, BIG + SMALL)
        with Runner(folder, m=big.target, f=files.target) as split, Runner(folder, m=whole.target) as single:
            yield split, single


@pytest.mark.parametrize("query", QUERIES, ids=lambda query: query.stem)
def test_query(reference, runners, query):
    split, single = runners
    text = query.read_text()
    answer = Answer.of(reference, text)
    answer.check(split.sql(text))
    answer.check(split.sql(text, prefer="mysql"))
    there = single.sql(text, prefer="mysql")
    answer.check(there)
    assert platforms(there.stats) == {"mysql"}, there

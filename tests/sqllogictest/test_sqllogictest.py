"""SQLite's sqllogictest queries with their tables in each database, against plain DuckDB.

The files' own answers assume integer division, so they are not used. Without `--full`, a sample of the queries runs.
"""

import re
from contextlib import ExitStack
from functools import cache

import pytest

from tests.support import shared
from tests.support.answers import connect
from tests.support.placement import platforms
from tests.support.runner import Runner
from tests.support.stores import SqliteFile
from tests.support.ties import TiedAnswer

FILES = sorted(shared.folder("sqllogictest").glob("*.test"))
SAMPLE_STEP = 37


@cache
def records(file, kind):
    """The SQL of a file's statements or of its queries, by line number."""
    text = file.read_text()
    found = re.finditer(rf"^{kind} .*\n((?:(?!----).+\n)+)", text, re.MULTILINE)
    return {text.count("\n", 0, match.start()) + 1: match[1].strip() for match in found}


def pytest_generate_tests(metafunc):
    step = 1 if metafunc.config.getoption("--full") else SAMPLE_STEP
    queries = [(file, line) for file in FILES for line in list(records(file, "query"))[::step]]
    metafunc.parametrize(("file", "line"), queries, ids=[f"{file.stem}:{line}" for file, line in queries])


@pytest.fixture(scope="module")
def references():
    """Plain DuckDB with a file's tables."""
    with ExitStack() as stack:

        @cache
        def reference_for(file):
            connection = stack.enter_context(connect())
            for statement in records(file, "statement").values():
                connection.execute(statement)
            return connection

        yield reference_for


@pytest.fixture(scope="module")
def runners(server, tmp_path_factory):
    """A runner over a database in which a file's statements have run."""
    with ExitStack() as stack:

        @cache
        def runner_for(file, kind):
            folder = tmp_path_factory.mktemp(kind)
            database = stack.enter_context(server.database()) if kind == "postgres" else SqliteFile(folder / "data.db")
            database.execute("BEGIN", *records(file, "statement").values(), "COMMIT")
            return stack.enter_context(Runner(folder, data=database.target))

        yield runner_for


def test_query(references, runners, file, line):
    sql = records(file, "query")[line]
    answer = TiedAnswer(references(file), sql)
    for kind in ("postgres", "sqlite"):
        for settings in ({}, {"prefer": kind}):
            result = runners(file, kind).sql(sql, **settings)

            answer.check(result)
            assert result.stats["lowered"], result
            if settings:
                assert platforms(result.stats) == {kind}, result

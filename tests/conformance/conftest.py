from pathlib import Path

import pytest

from tests.support.answers import connect


@pytest.fixture(scope="session")
def reference():
    """The awkward data set in plain DuckDB."""
    with connect() as connection:
        connection.execute(Path(__file__).with_name("data.sql").read_text())
        yield connection


@pytest.fixture(scope="session")
def tables(reference):
    return [name for (name,) in reference.sql("SHOW TABLES").fetchall()]

import pytest

from tests.statements.databases import duckdb_target, postgres_target, sqlite_target


@pytest.fixture(scope="package")
def _shared_database(server):
    with server.database() as database:
        yield database


@pytest.fixture
def postgres(_shared_database):
    return postgres_target(_shared_database)


@pytest.fixture
def sqlite(tmp_path):
    return sqlite_target(tmp_path / "target.db")


@pytest.fixture
def duck(tmp_path):
    return duckdb_target(tmp_path / "target.duckdb")


@pytest.fixture(params=["postgres", "sqlite", "duck"])
def db(request):
    """An empty database of each kind."""
    return request.getfixturevalue(request.param)

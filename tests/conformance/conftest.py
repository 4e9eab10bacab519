import pytest

from tests.conformance.casefiles import connect_to_data, table_names


@pytest.fixture(scope="session")
def reference():
    with connect_to_data() as connection:
        yield connection


@pytest.fixture(scope="session")
def tables(reference):
    return table_names(reference)

"""The conformance suite through PostgreSQL's driver, with all that the settings can allow on such a database."""

from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.conformance.casefiles import CASES, connect_to_data, table_names
from tests.conformance.gaps.adbc import COMPUTED
from tests.conformance.platforms import Platform
from tests.conformance.suite import ConformanceSuite
from tools.pypi import adbc_driver


@contextmanager
def open_store(request, _):
    with request.getfixturevalue("server").database() as database:
        yield SimpleNamespace(target=f"adbc:{adbc_driver('postgresql')}:{database.target}", load=database.load)


@pytest.fixture(scope="module")
def platform():
    with connect_to_data() as data:
        tables = {name: data.table(name) for name in table_names(data)}
        # The driver gives these as text.
        decimals = [
            f"{name}.{column} {type_}"
            for name, table in tables.items()
            for column, type_ in zip(table.columns, table.types, strict=True)
            if type_.id == "decimal"
        ]
    return Platform(
        kind="adbc",
        open_store=open_store,
        gaps={"it is given only plain SQL": [case.name for case in CASES if case.name not in COMPUTED]},
        settings={
            "sources.data.column_types": ", ".join(decimals),
            # Not text, which the database orders by a language's rules.
            "sources.data.exact_types": "integer, date, timestamp",
            "sources.data.exact_operators": "all",
        },
    )


class TestAdbc(ConformanceSuite):
    def test_computed_cases_are_real(self):
        assert {case.name for case in CASES} >= COMPUTED

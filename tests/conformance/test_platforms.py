"""Every case on every platform: the right rows, computed there."""

import duckdb
import pytest

from tests.conformance.casefiles import CASES
from tests.conformance.platforms import PLATFORMS
from tests.conformance.suite import ConformanceSuite


@pytest.fixture(scope="module", params=PLATFORMS, ids=lambda platform: platform.kind)
def platform(request):
    return request.param


class TestBuiltIn(ConformanceSuite):
    pass


def test_case_names_are_unique():
    assert len({case.name for case in CASES}) == len(CASES)


@pytest.mark.parametrize("case", [case for case in CASES if case.error], ids=lambda case: case.name)
def test_plain_duckdb_raises_the_expected_error(reference, case):
    with pytest.raises(duckdb.Error, match=f"(?i){case.error}"):
        reference.sql(case.sql).fetchall()

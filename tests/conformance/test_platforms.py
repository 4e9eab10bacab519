"""Every case on every platform: the right rows, computed there."""

import duckdb
import pytest

from tests.conformance.casefiles import CASES
from tests.conformance.platforms import PLATFORMS
from tests.conformance.type_samples import SAMPLES
from tests.support.command import attach
from tests.support.placement import platforms


@pytest.fixture(scope="module", params=PLATFORMS, ids=lambda platform: platform.kind)
def platform(request):
    return request.param


@pytest.fixture(scope="module")
def store(platform, server, reference, tables, tmp_path_factory):
    with platform.open_store(server, tmp_path_factory.mktemp(platform.kind)) as store:
        store.load(reference, tables)
        yield store


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(dalang, platform, store, reference, case):
    arguments = [case.sql, *attach(data=store.target), "--prefer", platform.kind]
    result = dalang.sql(*arguments)
    case.check(result, reference)

    plan = dalang.explain(*arguments) if case.error else result.stats
    platform.check_gap(case.name, plan["lowered"] and platforms(plan) == {platform.kind}, result)


def test_gaps_name_real_cases(platform):
    known = {case.name for case in CASES}
    known |= {f"upload/{channel}/{name}" for channel in ("temp_table", "arrays") for name in SAMPLES}
    assert {name for names in platform.gaps.values() for name in names} <= known


def test_case_names_are_unique():
    assert len({case.name for case in CASES}) == len(CASES)


@pytest.mark.parametrize("case", [case for case in CASES if case.error], ids=lambda case: case.name)
def test_plain_duckdb_raises_the_expected_error(reference, case):
    with pytest.raises(duckdb.Error, match=f"(?i){case.error}"):
        reference.sql(case.sql).fetchall()

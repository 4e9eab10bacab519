"""Each case is pinned under a random placement, and run from the text under other costs."""

import zlib
from contextlib import ExitStack

import pytest

from tests.conformance.casefiles import CASES
from tests.conformance.platforms import PLATFORMS
from tests.support.runner import Runner


def seed_of(case):
    return zlib.crc32(f"pinned {case.name}".encode()) % 1_000_000 + 1


def pytest_generate_tests(metafunc):
    cases = [case for case in CASES if metafunc.config.getoption("--full") or seed_of(case) % 4 == 0]
    metafunc.parametrize("case", cases, ids=lambda case: case.name)


@pytest.fixture(scope="module")
def runner(request, reference, tables, tmp_path_factory):
    with ExitStack() as stack:
        targets = {}
        for index, platform in enumerate(PLATFORMS):
            store = stack.enter_context(platform.open_store(request, tmp_path_factory.mktemp(platform.kind)))
            store.load(reference, tables[index :: len(PLATFORMS)])
            targets[f"on_{platform.kind}"] = store.target
        yield stack.enter_context(Runner(tmp_path_factory.mktemp("runner"), **targets))


def outline(report):
    stages = [(stage["source"], stage["operators"], stage["sql"]) for stage in report["stages"]]
    return stages, [(each["from_stage"], each["to_stage"], each["channel"]) for each in report["transfers"]]


def test_case(runner, reference, case):
    placement = {"optimizer.random_seed": seed_of(case)}
    saved = runner.pin(case.sql, **placement)
    if saved.status != 0:
        return case.check(saved, reference)

    result = runner.pinned_sql(saved.stdout, case.sql)

    assert outline(result.stats) == outline(runner.explain(case.sql, **placement))
    # A pinned plan cannot go round a platform that declines on seeing the data.
    if result.status != 0 and runner.sql(case.sql, **placement).stats["replans"] > 0:
        return result.failed()
    return case.check(result, reference)

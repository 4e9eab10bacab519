"""Each case is pinned under a random placement, and run from the text under other costs."""

import random
import re
import zlib
from contextlib import ExitStack

import pytest

from tests.conformance.casefiles import CASES
from tests.conformance.platforms import PLATFORMS
from tests.support.runner import Runner

MOMENT = re.compile(r"\d{4}-\d\d-\d\d( [\d:.]+)?")
# A small integer that is compared with something, or is a limit.
COMPARED = re.compile(r"([<=>] |LIMIT |OFFSET )(\d{1,3})(?![\w.'])")


def seed_of(case):
    return zlib.crc32(f"pinned {case.name}".encode()) % 1_000_000 + 1


def pytest_generate_tests(metafunc):
    cases = [case for case in CASES if metafunc.config.getoption("--full") or seed_of(case) % 12 == 0]
    if metafunc.function is test_other_values:
        cases = [case for case in cases if COMPARED.search(case.sql) and not case.error and "RECURSIVE" not in case.sql]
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
    stages = [(stage["source"], stage["operators"], MOMENT.sub("", stage["sql"])) for stage in report["stages"]]
    return stages, [(each["from_stage"], each["to_stage"], each["channel"]) for each in report["transfers"]]


def test_case(runner, reference, case):
    placement = {"optimizer.random_seed": seed_of(case)}
    saved = runner.pin(case.sql, **placement)
    if saved.status != 0:
        case.check(saved, reference)
        return

    result = runner.pinned_sql(saved.stdout, case.sql)

    assert outline(result.stats) == outline(runner.explain(case.sql, **placement))
    # A pinned plan cannot go round a platform that declines on seeing the data.
    if result.status != 0 and runner.sql(case.sql, **placement).stats["replans"] > 0:
        result.failed()
    else:
        case.check(result, reference)


def test_other_values(runner, case):
    """With its numbers as parameters, a pinned plan gives the rows of the new values, or refuses them."""
    then = {}

    def as_parameter(match):
        then[name := f"p{len(then)}"] = int(match[2])
        return f"{match[1]}${name}::INTEGER"

    query = COMPARED.sub(as_parameter, case.sql)
    draw = random.Random(seed_of(case))
    now = {name: value + draw.randint(1, 3) for name, value in then.items()}
    placement = {"optimizer.random_seed": seed_of(case)}
    expected = runner.sql(query, now, **placement)
    saved = runner.pin(query, then, **placement)

    result = runner.pinned_sql(saved.stdout, query, now) if saved.status == 0 else saved

    # The new values may be wrong for the query, or a platform may decline on them.
    if expected.status != 0 or (result.status != 0 and expected.stats["replans"] > 0):
        result.failed()
    elif result.status != 0:
        result.failed("no longer applies")
    else:
        assert sorted(result.rows, key=str) == sorted(expected.rows, key=str)

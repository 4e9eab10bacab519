"""The same cases with their tables spread over all platforms. No choice of plan may change an answer."""

import zlib
from contextlib import ExitStack

import pytest

from tests.conformance.casefiles import CASES
from tests.conformance.platforms import PLATFORMS
from tests.support.runner import Runner

RULES = [
    "simplify_expressions",
    "push_filters",
    "push_limits",
    "prune_columns",
    "push_into_scans",
    "partial_aggregation",
    "join_order",
    "key_shipping",
]
RANDOM_PLACEMENT = "optimizer.random_seed={seed}"
MODES = {
    "random-placement": [RANDOM_PLACEMENT],
    "rules-off": [f"optimizer.disabled_rules={','.join(RULES)}"],
    "tiny-batches": [RANDOM_PLACEMENT, "executor.batch_rows=2", "executor.queue_batches=1"],
    "replans": [RANDOM_PLACEMENT, "optimizer.force_replans=true", "executor.batch_rows=2", "executor.queue_batches=1"],
}
# Without that rule, a shared CTE is computed for rows that no reader wants, and one of them fails.
GUARDED_BY_PUSHED_FILTERS = {"regressions/readers-guard-shared-cte"}
# What a job cannot set for itself.
CONTEXTS = {"tiny-batches": {"threads": 1}}
FULL_MODES = {
    **{f"random-placement-{number}": [RANDOM_PLACEMENT] for number in range(2, 7)},
    **{f"without-{rule}": [RANDOM_PLACEMENT, f"optimizer.disabled_rules={rule}"] for rule in RULES},
    "greedy-search": ["optimizer.budget=1"],
}


def pytest_generate_tests(metafunc):
    modes = MODES | FULL_MODES if metafunc.config.getoption("--full") else MODES
    metafunc.parametrize("mode", list(modes), scope="module")


@pytest.fixture(scope="module")
def layouts(request, reference, tables, tmp_path_factory):
    """Sources by name. The tables are dealt round the platforms, each layout starting at another one."""
    with ExitStack() as stack:
        layouts = []
        for shift in range(len(PLATFORMS)):
            targets = {}
            for index, platform in enumerate(PLATFORMS):
                store = stack.enter_context(platform.open_store(request, tmp_path_factory.mktemp(platform.kind)))
                store.load(reference, tables[(index + shift) % len(PLATFORMS) :: len(PLATFORMS)])
                targets[f"on_{platform.kind}"] = store.target
            layouts.append(targets)
        yield layouts


@pytest.fixture(scope="module")
def runners(layouts, mode, tmp_path_factory):
    """One for each layout."""
    with ExitStack() as stack:
        folder = tmp_path_factory.mktemp("runners")
        yield [stack.enter_context(Runner(folder, CONTEXTS.get(mode), **targets)) for targets in layouts]


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.name)
def test_case(runners, reference, case, mode):
    seed = zlib.crc32(f"{mode} {case.name}".encode()) % 1_000_000 + 1
    settings = dict(assignment.format(seed=seed).split("=") for assignment in (MODES | FULL_MODES)[mode])
    if case.name in GUARDED_BY_PUSHED_FILTERS and "optimizer.disabled_rules" in settings:
        settings["optimizer.disabled_rules"] = ",".join(
            rule for rule in settings["optimizer.disabled_rules"].split(",") if rule != "push_filters"
        )
    case.check(runners[seed % len(runners)].sql(case.sql, **settings), reference)

"""The conformance suite on Spark. A query takes a third of a second there, so only `--full` runs every case."""

from dataclasses import replace

import pytest

from tests.conformance.casefiles import CASES
from tests.conformance.platforms import SPARK
from tests.conformance.suite import ConformanceSuite

# Each operator, and each way in which one is built from others.
SMOKE = {
    "arithmetic/decimal-division",
    "ctes/diamond",
    "frames/filtered",
    "functions_aggregates/avg",
    "functions_dates/interval-from-column",
    "grouping/keys-with-nan",
    "grouping/order-by-several-keys",
    "grouping/rollup-of-empty-input",
    "guards/narrowed-constant-behind-filter",
    "guards/narrowing-filter-behind-join",
    "join_kinds/anti-equi-and-more",
    "join_kinds/full-of-three",
    "joins/left-with-on-filters",
    "joins/values",
    "lateral/unnest-with-ordinality",
    "ordering/limit-of-limit",
    "sets/except-all",
    "sets/nested",
    "subqueries/any-all-correlated-by-range",
    "subqueries/not-in-with-null",
    "subqueries/scalar-correlated-too-many-rows",
    "volatile/random-in-shared-cte",
    "windows/lag-lead",
}


@pytest.fixture(scope="module")
def platform(spark):
    return replace(SPARK, settings={"spark.remote": spark.url})


class TestSpark(ConformanceSuite):
    @pytest.mark.parametrize(
        "case",
        [pytest.param(case, id=case.name, marks=[] if case.name in SMOKE else [pytest.mark.full]) for case in CASES],
    )
    def test_case(self, platform, runner, plain_duckdb, case):
        super().test_case(platform, runner, plain_duckdb, case)


def test_the_smoke_cases_exist_and_run_on_spark():
    assert {case.name for case in CASES if not SPARK.gap_reason(case.name)} >= SMOKE

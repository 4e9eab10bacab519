"""Python datasets on Spark, against the same program in process."""

import pytest

import dalang
from tests.support.cpp_operators import write_text
from tests.support.python_operators import CASES, Inputs, answer, computed_on

SIZE = 3_000
SMOKE = {"word_count", "sort_by"}


@pytest.fixture(scope="module")
def contexts(spark):
    with dalang.Context() as here, dalang.Context(settings={"spark.remote": spark.url, "prefer": "spark"}) as there:
        yield here, there


@pytest.mark.parametrize(
    ("size", "case"),
    [
        pytest.param(size, case, marks=() if size and case in SMOKE else pytest.mark.full)
        for size in (SIZE, 0)
        for case in CASES
    ],
)
def test_it_runs_wholly_on_spark_and_gives_the_same(contexts, tmp_path, size, case):
    write_text(tmp_path, size)
    here, there = (Inputs(context, size, tmp_path) for context in contexts)
    assert answer(case, there) == answer(case, here)
    assert computed_on(there.context) == {"spark"}


def test_a_small_job_stays_in_process(spark):
    with dalang.Context(settings={"spark.remote": spark.url}) as context:
        assert context.collection([2, 1]).sort().collect() == [1, 2]
        assert "spark" not in computed_on(context)

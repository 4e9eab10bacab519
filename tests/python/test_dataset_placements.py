"""Every operator gives the same in workers as in this process."""

import pytest

import dalang
from tests.support.cpp_operators import write_text
from tests.support.python_operators import CASES, Inputs, answer, computed_on


@pytest.fixture(scope="module", params=[0, 3_000])
def places(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    write_text(folder, request.param)
    with (
        dalang.Context(settings={"prefer": "python"}) as here,
        dalang.Context(settings={"platforms": "worker,duckdb", "threads": 2}) as away,
    ):
        yield Inputs(here, request.param, folder), Inputs(away, request.param, folder)


@pytest.mark.parametrize("case", CASES)
def test_it_gives_the_same(places, case):
    here, away = places
    assert answer(case, away) == answer(case, here)
    assert "python" not in computed_on(away.context)
    assert "worker" not in computed_on(here.context)

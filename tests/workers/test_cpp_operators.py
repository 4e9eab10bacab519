"""Every operator of a C++ dataset in the steps that a cluster runs: functions in workers, and the rest in DuckDB."""

import subprocess

import pytest

from tests.support.cpp_operators import CASES, Outcome, program, write_text

AWAY = {"platforms": "worker,duckdb", "threads": "3"}
LARGE = 70_000  # More than one stretch of a Bernoulli sample, and than there are buckets.


@pytest.fixture(scope="module", params=[0, 1, 5_000, pytest.param(LARGE, marks=pytest.mark.full)])
def outcomes(request, tmp_path_factory):
    folder = tmp_path_factory.mktemp("operators")
    write_text(folder, request.param)
    return Outcome(folder, request.param, CASES), Outcome(folder, request.param, CASES, AWAY)


@pytest.mark.parametrize("case", CASES)
def test_it_gives_what_native_gives(outcomes, case):
    here, away = outcomes
    assert away.answer(case) == here.answer(case)
    assert here.computed_on(case) == {"native"}
    assert away.computed_on(case) - {"duckdb"} == {"worker"}


def test_the_table_has_every_case():
    names = subprocess.run([program()], capture_output=True, text=True, check=True).stdout.split()
    assert sorted(name for name in names if not name.startswith("_")) == sorted(CASES)


def test_seeded_samples_of_many_elements_are_the_same(tmp_path):
    cases = ["bernoulli", "reservoir", "fixed"]
    here, away = Outcome(tmp_path, LARGE, cases), Outcome(tmp_path, LARGE, cases, AWAY)
    assert [away.rows(case) for case in cases] == [here.rows(case) for case in cases]


def test_samples_without_a_seed_differ_between_runs_and_keep_the_order(tmp_path):
    runs = [Outcome(tmp_path, 10_000, ["_tossed", "_unseeded"], AWAY) for _ in range(2)]
    for case, sizes in [("_tossed", range(4_600, 5_400)), ("_unseeded", [100])]:
        first, second = ([row["value"] for row in run.rows(case)] for run in runs)
        assert first == sorted(set(first))
        assert len(first) in sizes
        assert first != second


def test_word_count_combines_in_the_chain_that_splits_the_lines(tmp_path):
    write_text(tmp_path, 5_000)
    away = Outcome(tmp_path, 5_000, ["word_count"], AWAY)
    chains = [chain for stage in away.stats("word_count")["stages"] for chain in stage.get("chains", [])]
    assert chains == ["this program: flat_map -> map -> reduce_by_key", "this program: reduce_by_key"]


def test_what_cannot_run_away_says_why(tmp_path):
    away = Outcome(tmp_path, 100, ["_captures", "_throws"], AWAY)
    assert "captures state" in away.stats("_captures")["error"]
    assert "reduce_by_key" in away.stats("_throws")["error"]
    assert "no sum" in away.stats("_throws")["error"]
    never = Outcome(tmp_path, 100, ["sort"], AWAY | {"prefer": "worker"}, NEVER_SERVE="1")
    assert "serve_if_worker" in never.stats("sort")["error"]

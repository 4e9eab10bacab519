"""C++ datasets on Spark, against the same program in process. The cases are in tests/workers/operators.cpp."""

import random
import shutil
import subprocess

import pytest

from tests.support.cpp_operators import CASES, Outcome, write_text

SIZE = 5_000
SMOKE = ["word_count", "zip_wide", "full_join", "repeat"]


@pytest.fixture(scope="module")
def on_spark(spark):
    return {"spark.remote": spark.url, "prefer": "spark"}


def compare(folder, size, cases, settings, others=()):
    write_text(folder, size)
    here, there = Outcome(folder, size, cases), Outcome(folder, size, [*cases, *others], settings)
    failures = {case: there.stats(case)["error"] for case in cases if there.stats(case)["error"]}
    assert failures == {}
    assert [case for case in cases if there.answer(case) != here.answer(case)] == []
    assert {case: there.computed_on(case) for case in cases} == {case: {"spark"} for case in cases}
    return there


@pytest.fixture(scope="module")
def smoke(tmp_path_factory, on_spark):
    """In one process, since each sends its worker to Spark."""
    return compare(tmp_path_factory.mktemp("operators"), SIZE, SMOKE, on_spark, ["_captures"])


def test_word_count_combines_where_it_reads(smoke):
    (stage,) = smoke.stats("word_count")["stages"]
    assert stage["chains"] == ["this program: flat_map -> map -> reduce_by_key", "this program: reduce_by_key"]


@pytest.mark.full
@pytest.mark.parametrize("size", [0, SIZE])
def test_every_operator(tmp_path, on_spark, size):
    compare(tmp_path, size, CASES, on_spark)


def test_a_loop_sends_its_invariant_input_once(smoke):
    stats = smoke.stats("repeat")
    assert [each["rows"] for each in stats["transfers"] if each["from"] == "native" and each["rows"] > 100] == [SIZE]
    on_cluster = [stage for stage in stats["stages"] if stage["platform"] == "spark"]
    # Only a stage in a loop has runs.
    assert [("values" in stage["operators"], stage.get("runs")) for stage in on_cluster] == [(True, None), (False, 3)]


def test_what_cannot_travel_stays_and_says_why(tmp_path, on_spark, smoke):
    never = Outcome(tmp_path, 100, ["sort"], on_spark, NEVER_SERVE="1")
    assert never.computed_on("sort") == {"native"}
    assert "serve_if_worker" in never.explained("sort")
    assert smoke.rows("_captures") == [{"value": SIZE - 1}]
    assert smoke.computed_on("_captures") == {"spark", "native"}
    assert "captures state" in smoke.explained("_captures")


def test_a_small_job_stays_in_process(tmp_path, spark):
    assert Outcome(tmp_path, 100, ["join"], {"spark.remote": spark.url}).computed_on("join") == {"native"}


def example_inputs(folder):
    rng = random.Random(1)
    points = [(rng.gauss(10 * (n % 3), 2), rng.gauss(0, 1)) for n in range(2_000)]
    lines = [f"{x},{y},{int(rng.gauss(y, 1) > 0)}\n" for x, y in points]
    (folder / "points.csv").write_text("".join(["x,y,label\n", *lines]))
    (folder / "centres.csv").write_text("".join(["x,y,label\n", *lines[:3]]))
    (folder / "words.txt").write_text("".join(f"w{n} " * n + "\n" for n in range(200)))


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("word_count words.txt 20", marks=pytest.mark.full),
        "k_means points.csv centres.csv 2",
        pytest.param("sgd points.csv 100 3", marks=pytest.mark.full),
    ],
)
def test_an_example_prints_the_same_when_only_spark_may_compute(dalang, spark, command):
    name, *arguments = command.split()
    example_inputs(dalang.folder)

    def printed(**variables):
        words = [shutil.which(f"example_{name}"), *arguments]
        environment = dalang.environment() | variables
        done = subprocess.run(words, cwd=dalang.folder, env=environment, capture_output=True, text=True, timeout=300)
        assert done.returncode == 0, done.stderr
        return [word if word[0].isalpha() else pytest.approx(float(word), rel=1e-5) for word in done.stdout.split()]

    here = printed()
    there = printed(DALANG_SPARK_REMOTE=spark.url, DALANG_PLATFORMS="spark")
    assert here
    assert [getattr(word, "expected", word) for word in there] == here

"""A file or a folder is replaced whole or not at all, by one writer at a time."""

import contextlib
import random
import shutil
import signal
import subprocess
import time

import pytest

from tests.support.waiting import wait_until

ENDLESS = "SELECT range % 3 AS k, range AS n FROM range(1_000_000_000_000) WHERE range % 1000 = 0"
TARGETS = [
    ("out.csv", "HEADER"),
    ("out.parquet", "FORMAT parquet"),
    ("out.xlsx", "FORMAT xlsx"),
    ("out", "FORMAT parquet, PARTITION_BY k, OVERWRITE"),
    ("out", "FORMAT csv, PARTITION_BY k, OVERWRITE_PARTITIONS"),
]


def pytest_generate_tests(metafunc):
    """All formats share one way to stage a file, so the tests that must wait try them all only with --full."""
    if "target" in metafunc.fixturenames:
        targets = TARGETS if metafunc.config.getoption("--full") else [TARGETS[1], TARGETS[4]]
        metafunc.parametrize("target", targets, ids=" ".join)


def copy(rows, name, options):
    return f"COPY ({rows}) TO 'data/{name}' ({options})"


def rows_of(n, count=3):
    return f"SELECT range % 5 AS k, {n} AS n FROM range({count})"


@pytest.fixture
def data(tmp_path):
    (tmp_path / "data").mkdir()
    return tmp_path / "data"


@contextlib.contextmanager
def stalled_writer(dalang, data, name, options):
    with dalang.start("sql", copy(ENDLESS, name, options)) as writer:
        wait_until(lambda: list(data.rglob(".dalang-*.part/new")), "the writer has started")
        writer.send_signal(signal.SIGSTOP)
        yield writer


def summary(dalang, name):
    return [tuple(row) for row in dalang.sql(f"SELECT n, count(*) FROM 'data/{name}' GROUP BY n").rows]


def test_a_second_writer_is_refused_and_a_killed_one_leaves_the_old_target(dalang, data, target):
    name, options = target
    dalang.sql(copy(rows_of(1), name, options)).succeeded()
    with stalled_writer(dalang, data, name, options):
        second = dalang.sql(copy(rows_of(2), name, options)).failed(f"data/{name}", "another job is writing")
        assert second.stats["retryable"]
        dalang.sql(copy(rows_of(2), "other.csv", "HEADER")).succeeded()
        assert list(data.glob(".dalang-*.part/new"))
    assert summary(dalang, name) == [("1", "3")]

    dalang.sql(copy(rows_of(3), name, options)).succeeded()
    assert summary(dalang, name) == [("3", "3")]
    assert {path.name for path in data.iterdir()} == {name, "other.csv"}


@pytest.mark.parametrize(("extension", "reader"), [("csv", "csv"), ("parquet", "parquet"), ("jsonl", "json")])
def test_leftovers_are_never_read_and_go_with_any_write_beside_them(dalang, data, extension, reader):
    options = f"FORMAT {extension}, PARTITION_BY k, OVERWRITE"
    dalang.sql(copy(rows_of(1), "out", options)).succeeded()
    with stalled_writer(dalang, data, "out", options):
        (staged,) = data.glob(".dalang-*.part/new")
        shutil.copytree(data / "out" / "k=1", staged / "k=9")
    pattern = f"'data/**/*.{extension}'"
    tables = ["'data'", pattern, f"read_{reader}({pattern})", f"read_{reader}([{pattern}], filename = true)"]
    assert dalang.sql("SELECT " + ", ".join(f"(SELECT count(*) FROM {table})" for table in tables)).rows == [("3",) * 4]
    dalang.sql("SELECT 1", "-o", "data/other.csv").succeeded()
    assert {path.name for path in data.iterdir()} == {"out", "other.csv"}


def test_a_link_to_a_target_shares_its_lock(dalang, data):
    (data / "alias.csv").symlink_to("out.csv")
    with stalled_writer(dalang, data, "out.csv", "HEADER"):
        dalang.sql("SELECT 1", "-o", "data/alias.csv").failed("another job is writing")


def test_a_folder_is_not_replaced_under_a_writer_in_it(dalang, data):
    options = "PARTITION_BY k, OVERWRITE"
    dalang.sql(copy(rows_of(1), "out", options)).succeeded()
    with stalled_writer(dalang, data, "out/k=1/more.csv", "HEADER"):
        assert dalang.sql(copy(rows_of(2), "out", options)).failed("writing in it").stats["retryable"]


@pytest.mark.parametrize(("name", "options"), TARGETS)
def test_a_failure_leaves_the_old_target_and_nothing_else(dalang, data, name, options):
    dalang.sql(copy(rows_of(1), name, options)).succeeded()
    failing = "SELECT range % 3 AS k, CASE WHEN range < 50000 THEN 2 ELSE error('late') END AS n FROM range(60000)"
    dalang.sql(copy(failing, name, options)).failed("late")
    assert summary(dalang, name) == [("1", "3")]
    assert [path.name for path in data.iterdir()] == [name]


def test_kills_at_random_moments(dalang, data, target):
    name, options = target
    start = time.monotonic()
    dalang.sql(copy(rows_of(0, 3000), name, options)).succeeded()
    whole_run = time.monotonic() - start
    moments = random.Random(6)
    present = "0"
    for version in range(1, 7):
        statement = copy(rows_of(version, 3000), name, options)
        with dalang.start("sql", statement) as writer, contextlib.suppress(subprocess.TimeoutExpired):
            writer.wait(moments.uniform(0.5, 1.1) * whole_run)
        ((found, count),) = summary(dalang, name)
        assert found in (present, str(version))
        assert count == "3000"
        present = found


def test_a_script_may_write_a_target_twice(dalang, data):
    dalang.sql(";".join(copy(rows_of(n), "out.csv", "HEADER") for n in (1, 2))).succeeded()
    assert summary(dalang, "out.csv") == [("2", "3")]

"""SQLite and DuckDB files under kills and other writers, and files that do not exist yet."""

import json
import os
import signal
from contextlib import contextmanager

import pytest

from tests.engines.local_writing import KINDS, Target
from tests.support.command import settings
from tests.support.waiting import PATIENCE_SECONDS, wait_until

IMPATIENT = settings("sources.db.lock_timeout=50ms")
# More than SQLite's cache holds, so that the rows reach the file before the commit.
BIG = "SELECT range AS id, repeat(md5(range::VARCHAR), 10) AS v FROM range(260000)"


@pytest.fixture(params=KINDS)
def missing(dalang, request):
    return Target(dalang, request.param)


@pytest.fixture
def db(missing):
    missing.execute("CREATE TABLE t (id BIGINT PRIMARY KEY, v TEXT)", "INSERT INTO t VALUES (1, 'old')")
    return missing


@contextmanager
def paused(db, writes, ending="COMMIT"):
    """Yields a process that has done `writes` in a transaction, and ends that once its output is read."""
    script = f"BEGIN; {writes}; FROM range(1000000); {ending}"
    with db.dalang.start("sql", script, *db.source, "--format", "csv") as process:
        assert process.stdout.readline() == b"range\n", process.stderr.read()
        yield process


def finish(process):
    errors = process.communicate(timeout=PATIENCE_SECONDS)[1]
    assert process.returncode == 0, errors


@pytest.mark.parametrize("columns", ["*", "*, 1 AS more"])
def test_a_killed_write_leaves_the_old_table(db, columns):
    with paused(db, f"CREATE OR REPLACE TABLE db.t AS SELECT {columns} FROM ({BIG})") as process:
        assert db.kind != "sqlite" or db.path.stat().st_size > 4_000_000
        process.kill()
    assert db.kind != "sqlite" or f"{db.path.name}-journal" in db.files()
    assert db.sql("FROM db.t", *settings("sources.db.read_only=true")).rows == [("1", "old")]
    assert db.write("INSERT INTO db.t VALUES (2, 'new')", in_place=True) == (1, 0, 0)
    assert db.files() == [db.path.name]


def test_a_log_that_a_killed_process_left_is_read(db):
    if db.kind == "sqlite":
        db.execute("PRAGMA journal_mode = WAL")
    with db.connect() as connection:
        connection.execute("INSERT INTO t VALUES (2, 'logged')")
        left = {name: (db.dalang.folder / name).read_bytes() for name in db.files() if not name.endswith("shm")}
    assert len(left) == 2
    for name, content in left.items():
        torn = b"" if name == db.path.name else content[-100:-40]
        (db.dalang.folder / name).write_bytes(content + torn)
    assert db.sql("SELECT count(*) FROM db.t").value == "2"
    db.sql("DELETE FROM db.t WHERE id = 1").succeeded()
    assert db.table() == [(2, "logged")]


def test_a_second_writer_waits_or_is_refused(db):
    with paused(db, "UPDATE db.t SET v = v || ' first'") as first:
        refused = db.sql("DELETE FROM db.t", *IMPATIENT).failed("locked", "sources.db.lock_timeout")
        assert refused.stats["retryable"]
        with db.dalang.start("sql", "UPDATE db.t SET v = v || ' second'", *db.source) as second:
            finish(first)
            finish(second)
    assert db.table() == [(1, "old first second")]


def test_a_wait_for_a_lock_can_be_ended(db):
    forever = settings("sources.db.lock_timeout=0")
    with paused(db, "DELETE FROM db.t", "ROLLBACK"):
        db.sql("DELETE FROM db.t", *forever, *settings("timeout=200ms")).failed("timeout")
    assert db.table() == [(1, "old")]


def test_an_interrupt_undoes_a_write(db):
    with paused(db, "DELETE FROM db.t") as process:
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == 130
    assert (db.table(), db.files()) == ([(1, "old")], [db.path.name])


@pytest.mark.parametrize("rows", ["SELECT 2, 'new'", BIG.replace("range AS id", "range + 2")], ids=["few", "many"])
def test_a_reader_that_stays_refuses_a_writer(db, rows):
    with db.connect() as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM t").fetchall()
        assert db.sql(f"INSERT INTO db.t {rows}", *IMPATIENT).failed("locked").stats["retryable"]
    assert db.table() == [(1, "old")]


def test_a_file_is_free_between_statements(db):
    with db.dalang.start("sql", "FROM db.t LIMIT 0; FROM range(1000000)", *db.source, "--format", "csv") as process:
        wait_until(lambda: process.stdout.readline() == b"range\n", "the second query runs")
        db.sql("DELETE FROM db.t", *IMPATIENT).succeeded()


def test_only_a_table_that_is_committed_makes_a_file(missing):
    missing.sql("FROM db.t").failed(missing.path.name)
    missing.sql("INSERT INTO db.t VALUES (1)").failed("no table")
    missing.sql("CREATE TABLE db.t AS SELECT error('stop')::INT AS n FROM range(1)").failed("stop")
    missing.sql("BEGIN; CREATE TABLE db.t AS SELECT 1 AS n; ROLLBACK").succeeded()
    missing.sql("DROP TABLE IF EXISTS db.t; EXPLAIN CREATE TABLE db.t AS SELECT 1 AS n").succeeded()
    assert missing.files() == []
    missing.sql("CREATE TABLE t AS SELECT 1 AS n; FROM t", *settings("default_source=db")).succeeded()
    assert (missing.files(), missing.table()) == ([missing.path.name], [(1,)])


def test_a_killed_job_makes_no_file(missing):
    with paused(missing, "CREATE TABLE db.t AS SELECT 1 AS n") as process:
        process.kill()
    assert not missing.path.exists()
    missing.sql("CREATE TABLE db.t AS SELECT 2 AS n").succeeded()
    assert (missing.files(), missing.table()) == ([missing.path.name], [(2,)])


def test_two_jobs_make_one_file(missing):
    with paused(missing, "CREATE TABLE db.t AS SELECT 1 AS n") as first:
        assert missing.sql("CREATE TABLE db.u AS SELECT 2 AS n", *IMPATIENT).failed("locked").stats["retryable"]
        with missing.dalang.start("sql", "CREATE TABLE db.u AS SELECT 2 AS n", *missing.source) as second:
            finish(first)
            finish(second)
    assert (missing.table("t"), missing.table("u")) == ([(1,)], [(2,)])


def test_the_log_of_a_deleted_file_is_not_applied_to_a_new_one(db):
    if db.kind == "sqlite":
        db.execute("PRAGMA journal_mode = WAL")
    with db.connect() as connection:
        connection.execute("INSERT INTO t VALUES (2, 'logged')")
        (log,) = (db.dalang.folder / name for name in db.files() if name.endswith("wal"))
        content = log.read_bytes()
    db.path.unlink()
    log.write_bytes(content)
    db.sql("CREATE TABLE db.t AS SELECT 5::BIGINT AS id, 'new' AS v").succeeded()
    assert db.table() == [(5, "new")]


def test_one_job_makes_two_files(missing):
    other = Target(missing.dalang, missing.kind, "other")
    sinks = [{"input": "q", "table": f"{name}.t"} for name in ("db", "other")]
    plan = {"version": 1, "operators": [{"id": "q", "op": "sql", "text": "SELECT 1 AS n"}], "sinks": sinks}
    missing.dalang.run("run", "-", *missing.source, *other.source, stdin=json.dumps(plan)).succeeded()
    assert [(each.files(), each.table()) for each in (missing, other)] == [
        ([each.path.name], [(1,)]) for each in (missing, other)
    ]


def test_a_new_file_follows_a_link_and_needs_its_folder(missing):
    missing.path.symlink_to("data/real")
    missing.sql("CREATE TABLE db.t AS SELECT 1 AS n").failed("folder does not exist")
    (missing.dalang.folder / "data").mkdir()
    missing.sql("CREATE TABLE db.t AS SELECT 1 AS n").succeeded()
    assert missing.path.is_symlink()
    assert missing.table() == [(1,)]


def test_a_load_takes_no_more_memory_as_it_grows(missing, request):
    limits = settings("threads=2", "memory.limit=200MB")

    def peak_megabytes(rows):
        load = f"CREATE TABLE db.t{rows} AS SELECT range AS id, repeat('x', 80) || range AS v FROM range({rows})"
        with missing.dalang.start("sql", load, *missing.source, *limits) as process:
            _, status, usage = os.wait4(process.pid, 0)
        assert status == 0
        return usage.ru_maxrss >> 10

    if not request.config.getoption("--full"):
        pytest.skip("it writes 1 GB: run it with --full")
    # The second has 600 MB more rows.
    assert peak_megabytes(8_000_000) < peak_megabytes(2_000_000) + 150

"""Writes to PostgreSQL beside other sessions, and jobs that are cut off."""

import json
from contextlib import ExitStack, contextmanager

import pytest

from tests.engines.postgres_writing import Writing, rows_of
from tests.support.command import attach, settings
from tests.support.postgres import Database, Server
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from tools.postgres import PostgresServer

GATE = 7


@pytest.fixture
def counter(pg):
    """A table without an index. A write to `gated` waits while another session has the advisory lock GATE."""
    pg.execute(
        "CREATE TABLE counter (id int, n int); INSERT INTO counter VALUES (1, 0)",
        "CREATE TABLE gated (a int)",
        "CREATE FUNCTION pass() RETURNS trigger LANGUAGE plpgsql AS "
        f"'BEGIN PERFORM pg_advisory_xact_lock_shared({GATE}); RETURN NULL; END'",
        "CREATE TRIGGER pass AFTER INSERT ON gated FOR EACH ROW EXECUTE FUNCTION pass()",
    )
    return pg


@contextmanager
def waiting_job(dalang, pg, script, event, *options):
    """Starts a job, and waits until the server has it wait. Yields the process, and a call for its final figures."""
    with dalang.start("sql", script, *attach(pg=pg.target), "--stats", "job.json", *options) as process:
        wait_until(lambda: event in pg.wait_events() or process.poll() is not None, f"the job waits for {event}")
        assert process.poll() is None, process.communicate()

        def figures():
            process.communicate(timeout=PATIENCE_SECONDS)
            return json.loads((dalang.folder / "job.json").read_text())

        yield process, figures


@contextmanager
def closed_gate(pg):
    with pg.connect() as keeper:
        keeper.execute(f"SELECT pg_advisory_lock({GATE})")
        yield keeper


def cut_off_job(keeper):
    keeper.execute(
        "SELECT pg_terminate_backend(pid) FROM pg_stat_activity "
        "WHERE datname = current_database() AND application_name = 'dalang'"
    )


@pytest.mark.parametrize("route", Writing.ROUTES)
def test_a_transaction_reads_its_own_writes(dalang, counter, route):
    script = """BEGIN; CREATE TABLE pg.made AS SELECT id + 1 AS id, n FROM pg.counter;
        INSERT INTO pg.counter FROM pg.made; UPDATE pg.counter SET n = n + id; UPDATE pg.counter SET n = n * 10;
        DROP TABLE pg.made; SELECT sum(n) FROM pg.counter;"""
    writing = Writing(dalang, counter, route)
    assert writing.run(script + "ROLLBACK").value == "30"
    assert rows_of(counter, "TABLE counter") == [(1, 0)]
    writing.run(script + "INSERT INTO pg.counter VALUES (3, 0.5); COMMIT").failed("0.5")
    assert rows_of(counter, "TABLE counter") == [(1, 0)]
    assert writing.run(script + "COMMIT").value == "30"
    assert rows_of(counter, "TABLE counter ORDER BY id") == [(1, 10), (2, 20)]


def test_a_write_that_the_server_declines_leaves_the_transaction_as_it_was(dalang, counter):
    counter.execute("CREATE TABLE big AS SELECT 1e308::float8 AS x")
    script = "BEGIN; INSERT INTO pg.big VALUES (1); UPDATE pg.big SET x = x * 10; COMMIT"
    stats = dalang.sql(script, *attach(pg=counter.target)).succeeded().stats
    assert not stats["writes"][1]["in_place"]
    assert rows_of(counter, "TABLE big ORDER BY x") == [(10,), (float("inf"),)]


@pytest.mark.parametrize("options", [[], ["-p", "duckdb"]], ids=["in_place", "copy"])
@pytest.mark.parametrize("frame", ["{}", "BEGIN; INSERT INTO pg.gated VALUES (1); {}; COMMIT"], ids=["alone", "second"])
@pytest.mark.parametrize(
    ("statement", "expected"),
    [
        ("UPDATE pg.counter SET n = n + 1", [(1, 11), (2, 1)]),
        ("CREATE OR REPLACE TABLE pg.counter AS SELECT id, n + 1 AS n FROM pg.counter", [(1, 11), (2, 1)]),
        (
            "CREATE OR REPLACE TABLE pg.counter AS "
            "PIVOT (SELECT id, n + 1 AS more, 'n' AS name FROM pg.counter) ON name USING max(more)",
            [(1, 11), (2, 1)],
        ),
        ("INSERT INTO pg.counter VALUES (2, 5) ON CONFLICT (id) DO UPDATE SET n = excluded.n", [(1, 10), (2, 5)]),
        ("INSERT INTO pg.counter SELECT max(id) + 1, 0 FROM pg.counter", [(1, 10), (2, 0), (3, 0)]),
    ],
    ids=["update", "replace", "pivot", "upsert", "insert"],
)
def test_a_second_writer_waits_and_loses_nothing(dalang, counter, statement, expected, frame, options):
    with counter.connect() as first:
        first.execute("BEGIN; UPDATE counter SET n = 10; INSERT INTO counter VALUES (2, 0)")
        with waiting_job(dalang, counter, frame.format(statement), "relation", *options) as (_, figures):
            first.execute("COMMIT")
            assert figures()["error"] is None
    assert rows_of(counter, "TABLE counter ORDER BY id") == expected


def test_jobs_at_once_each_count(dalang, counter):
    with ExitStack() as stack:
        jobs = [
            stack.enter_context(
                dalang.start("sql", "UPDATE pg.counter SET n = n + 1", *attach(pg=counter.target), *own)
            )
            for own in [[], ["-p", "duckdb"]] * 3
        ]
        assert [job.wait(PATIENCE_SECONDS) for job in jobs] == [0] * 6
    assert counter.value("SELECT n FROM counter") == 6


def test_a_plain_insert_and_an_explanation_wait_for_no_writer(dalang, counter):
    with counter.connect() as first:
        first.execute("BEGIN; UPDATE counter SET n = 10")
        options = [*attach(pg=counter.target), *settings("sources.pg.lock_timeout=50ms")]
        dalang.sql("INSERT INTO pg.counter VALUES (2, 0)", *options).succeeded()
        dalang.run("explain", "DELETE FROM pg.counter", *options).succeeded()
        result = dalang.sql("DELETE FROM pg.counter", *options).failed("pg.public.counter", "lock_timeout")
        assert result.stats["retryable"]


def test_the_stages_of_a_write_share_one_snapshot(dalang, pg):
    pg.execute(
        "CREATE TABLE a AS SELECT 1 AS n; CREATE TABLE t (n int)",
        "CREATE FUNCTION waits() RETURNS bool LANGUAGE plpgsql AS "
        f"'BEGIN PERFORM pg_advisory_xact_lock_shared({GATE}); RETURN true; END'",
        "CREATE VIEW v AS SELECT n FROM a WHERE waits(); CREATE VIEW w AS TABLE v",
    )
    script = "INSERT INTO pg.t SELECT n FROM pg.v UNION ALL SELECT n FROM pg.w"
    with closed_gate(pg) as keeper, waiting_job(dalang, pg, script, "advisory", "-p", "duckdb") as (_, figures):
        keeper.execute("UPDATE a SET n = 2")
        keeper.execute("SELECT pg_advisory_unlock_all()")
        assert [stage["platform"] for stage in figures()["stages"]].count("postgres") == 2
    assert rows_of(pg, "TABLE t") == [(1,), (1,)]


def test_a_deadlock_is_retryable(dalang, counter):
    counter.execute(f"ALTER DATABASE {counter.name} SET deadlock_timeout = '50ms'", "CREATE TABLE other (a int)")
    script = "BEGIN; DELETE FROM pg.counter; INSERT INTO pg.gated VALUES (1); DELETE FROM pg.other; COMMIT"
    with closed_gate(counter) as keeper, counter.connect() as rival:
        rival.execute("SET deadlock_timeout = '1h'; BEGIN; LOCK other")
        with waiting_job(dalang, counter, script, "advisory") as (_, figures):
            rival.pgconn.send_query(b"INSERT INTO counter VALUES (2, 0)")
            wait_until(lambda: "relation" in counter.wait_events(), "the rival waits for the job")
            keeper.execute("SELECT pg_advisory_unlock_all()")
            stats = figures()
        rival.close()
    assert "deadlock" in stats["error"]
    assert stats["retryable"]
    assert rows_of(counter, "TABLE counter") == [(1, 0)]


def test_a_role_that_cannot_lock_is_refused_a_row_that_has_changed(dalang, counter):
    url = counter.add_reader()
    counter.execute(f"GRANT UPDATE (n) ON counter TO {counter.reader}")
    with counter.connect() as first:
        first.execute("BEGIN; UPDATE counter SET n = 10")
        script = "UPDATE own.counter SET n = n + 1"
        with waiting_job(dalang, counter, script, "transactionid", *attach(own=url)) as (_, figures):
            first.execute("COMMIT")
            stats = figures()
    assert "could not serialize" in stats["error"]
    assert stats["retryable"]


def test_the_loser_of_a_race_to_create_may_try_again(dalang, pg):
    with pg.connect() as first:
        first.execute("BEGIN; CREATE TABLE t (a int)")
        with waiting_job(dalang, pg, "CREATE OR REPLACE TABLE pg.t AS SELECT 1 AS a", "transactionid") as (_, figures):
            first.execute("COMMIT")
            stats = figures()
    assert "another session" in stats["error"]
    assert stats["retryable"]


def test_a_killed_job_leaves_no_write_and_no_lock(dalang, counter):
    script = "BEGIN; DELETE FROM pg.counter; INSERT INTO pg.gated VALUES (1); COMMIT"
    with closed_gate(counter), waiting_job(dalang, counter, script, "advisory") as (process, _):
        process.kill()
        wait_until(lambda: "advisory" not in counter.wait_events(), "the server has noticed")
        dalang.sql("UPDATE pg.counter SET n = n + 1", *attach(pg=counter.target)).succeeded()
    assert rows_of(counter, "TABLE counter") == [(1, 1)]
    assert rows_of(counter, "TABLE gated") == []


def test_a_connection_that_is_lost_before_the_commit_is_retryable(dalang, counter):
    script = "INSERT INTO pg.gated VALUES (1)"
    with closed_gate(counter) as keeper, waiting_job(dalang, counter, script, "advisory") as (_, figures):
        cut_off_job(keeper)
        stats = figures()
    assert "lost the connection" in stats["error"]
    assert stats["retryable"]
    assert rows_of(counter, "TABLE gated") == []


def test_a_commit_with_an_unknown_outcome_says_so(dalang):
    # A commit waits for a standby that never comes.
    with PostgresServer({"synchronous_standby_names": "absent"}) as server:
        own = Database(Server(server.url), "postgres")
        script = "CREATE TABLE pg.t AS SELECT 1 AS a"
        with waiting_job(dalang, own, script, "SyncRep") as (_, figures), own.connect() as keeper:
            cut_off_job(keeper)
            stats = figures()
    assert "unknown whether the writes took effect" in stats["error"]
    assert not stats["retryable"]

"""A job that ends early leaves nothing behind, here or on the server."""

import json
import signal
from functools import partial

import pytest

from tests.support.command import attach, settings
from tests.support.waiting import PATIENCE_SECONDS, wait_until

LEFTOVERS = "SELECT count(*) FROM pg_class WHERE relpersistence = 't'"


@pytest.fixture
def slow(pg, tmp_path):
    pg.execute("CREATE VIEW slow AS SELECT 1 AS id FROM pg_sleep(600)")
    (tmp_path / "keys.csv").write_text("id\n1\n2\n")
    return pg


def interrupt(process, number=signal.SIGINT):
    process.send_signal(number)
    process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 130


@pytest.mark.parametrize("placement", [["--prefer", "postgres"], ["-p", "duckdb"]], ids=["upload", "download"])
def test_ctrl_c_cancels_the_remote_query(dalang, slow, tmp_path, placement):
    (tmp_path / "spill").mkdir()
    options = [*attach(pg=slow.target), *placement, *settings("temp.directory=spill"), "--stats", "stats.json"]
    with dalang.start("sql", "FROM slow JOIN 'keys.csv' USING (id)", "-o", "out.csv", *options) as process:
        wait_until(lambda: process.poll() is not None or "PgSleep" in slow.wait_events(), "the query runs")
        interrupt(process)

    slow.wait_for_clients_to_leave()
    assert slow.value(LEFTOVERS) == 0
    assert {path.name for path in tmp_path.rglob("*")} == {"keys.csv", "spill", "stats.json"}
    assert json.loads((tmp_path / "stats.json").read_text())["status"] == "interrupted"


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGHUP], ids=lambda number: number.name)
def test_other_signals_clean_up_too(dalang, slow, tmp_path, number):
    options = [*attach(pg=slow.target), *settings("temp.directory=.")]
    # The test runner may itself ignore the signal, as under nohup.
    restore = partial(signal.signal, number, signal.SIG_DFL)
    with dalang.start("sql", "FROM slow", "-o", "out.csv", *options, preexec_fn=restore) as process:
        wait_until(lambda: process.poll() is not None or "PgSleep" in slow.wait_events(), "the query runs")
        interrupt(process, number)
    slow.wait_for_clients_to_leave()
    assert [path.name for path in tmp_path.iterdir()] == ["keys.csv"]


def test_ctrl_c_while_waiting_for_a_lock(dalang, pg):
    pg.execute("CREATE TABLE t (n int)")
    with pg.connect() as holder, holder.transaction():
        holder.execute("LOCK t")
        with dalang.start("sql", "FROM t", *attach(pg=pg.target)) as process:
            wait_until(lambda: process.poll() is not None or "relation" in pg.wait_events(), "the query waits")
            interrupt(process)
        wait_until(lambda: "relation" not in pg.wait_events(), "the server stops waiting")


def test_failure_in_one_stage_cancels_the_others(dalang, slow, lite):
    lite.execute("CREATE TABLE bad (id INTEGER)", "INSERT INTO bad VALUES ('not a number')")
    sql = "SELECT id FROM bad UNION ALL SELECT id FROM slow"
    dalang.sql(sql, *attach(pg=slow.target, lite=lite.target), "-p", "duckdb").failed("bad")
    slow.wait_for_clients_to_leave()


def test_lost_connection_is_an_error(dalang, slow):
    with dalang.start("sql", "FROM slow", *attach(pg=slow.target)) as process:
        wait_until(lambda: process.poll() is not None or "PgSleep" in slow.wait_events(), "the query runs")
        slow.server.query("SELECT pg_terminate_backend(pid) FROM pg_stat_activity WHERE datname = %s", slow.name)
        _, errors = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 1
    assert b"connection" in errors

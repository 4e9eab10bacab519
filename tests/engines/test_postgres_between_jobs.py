"""The round trips of a job, and what a context keeps for its next one: connections and statistics."""

import pytest

from tests.support.runner import Runner
from tests.support.waiting import wait_until
from tools.proxy import Proxy

JOIN = "SELECT sum(t.n) FROM t JOIN 'keys.csv' k ON t.id = k.id"
SESSIONS = "SELECT state FROM pg_stat_activity WHERE datname = %s AND backend_type = 'client backend'"


@pytest.fixture
def shop(pg, tmp_path):
    pg.execute(
        "CREATE TABLE t (id int PRIMARY KEY, n int) WITH (autovacuum_enabled = off)",
        "INSERT INTO t SELECT i, i % 10 FROM generate_series(1, 20000) i",
        "SELECT pg_stat_force_next_flush()",
        "ANALYZE t",
        "CREATE VIEW backend AS SELECT pg_backend_pid() AS pid, current_setting('lock_timeout') AS lock_timeout",
    )
    (tmp_path / "keys.csv").write_text("id\n1\n2\n13\n")
    return pg


@pytest.fixture
def runner(shop, tmp_path):
    with Runner(tmp_path, pg=shop.target) as runner:
        yield runner


def states(database):
    return [state for (state,) in database.server.query(SESSIONS, database.name)]


def expected_rows(runner, query):
    return runner.explain(query)["stages"][-1]["estimated_rows"]


def test_round_trips_behind_a_slow_link(shop, tmp_path):
    with (
        Proxy(shop.server.port, delay_ms=20) as proxy,
        Runner(tmp_path, pg=proxy.url_for(shop.target) + "?sslmode=disable") as runner,
    ):

        def traffic(query, value):
            proxy.reset()
            assert runner.sql(query).value == value
            return proxy.counters()

        # The log-in, the catalog and the query. The two roll-backs are not waited for, but may be seen.
        first = traffic(JOIN, "6")
        assert first.connections == 1
        assert first.round_trips <= 3 + 2
        second = traffic(JOIN, "6")
        assert second.connections == 0
        assert second.round_trips <= 2 + 2
        assert second.bytes_to_client < first.bytes_to_client


def test_a_second_job_asks_less(shop, tmp_path):
    with Proxy(shop.server.port, delay_ms=0) as proxy, Runner(tmp_path, pg=proxy.url_for(shop.target)) as runner:
        received = []
        for _ in range(2):
            proxy.reset()
            runner.explain(JOIN)
            received.append(proxy.counters())
    assert received[1].connections == 0
    assert received[1].round_trips < received[0].round_trips
    assert received[1].bytes_to_client < received[0].bytes_to_client


def test_a_connection_is_kept_outside_any_transaction(shop, runner):
    pid = runner.sql("SELECT pid FROM backend").value
    wait_until(lambda: states(shop) == ["idle"], "the connection is idle")
    runner.sql("SELECT (id || 'x')::int FROM t").failed()
    wait_until(lambda: states(shop) == ["idle"], "the connection is idle")
    assert runner.sql("SELECT pid FROM backend").value == pid


def test_each_job_has_its_own_snapshot_and_settings(shop, runner):
    assert runner.sql("SELECT lock_timeout FROM backend", **{"sources.pg.lock_timeout": "7s"}).value == "7s"
    assert runner.sql("SELECT lock_timeout FROM backend", **{"sources.pg.lock_timeout": "0"}).value == "0"
    assert runner.sql(JOIN).value == "6"
    shop.execute("UPDATE t SET n = 100 WHERE id = 1")
    assert runner.sql(JOIN).value == "105"


def test_a_dead_connection_is_replaced(shop, runner):
    pid = runner.sql("SELECT pid FROM backend").value
    shop.execute(f"SELECT pg_terminate_backend({pid}, 10000)")
    assert runner.sql("SELECT pid FROM backend").value != pid


@pytest.mark.parametrize("most", [0, 1])
def test_idle_connections_are_bounded(shop, tmp_path, most):
    options = {"sources.pg.idle_connections": most, "sources.pg.parallel_read_size": "64kB", "threads": 4}
    with Runner(tmp_path, options, pg=shop.target) as runner:
        for _ in range(2):
            assert len(runner.sql("FROM t").rows) == 20_000
            wait_until(lambda: states(shop) == ["idle"] * most, "the other connections have closed")


@pytest.mark.parametrize(
    ("change", "row"),
    [
        ("ALTER TABLE t ADD note text DEFAULT 'x'", ("1", "1", "x")),
        ("ALTER TABLE t DROP n", ("1",)),
        ("ALTER TABLE t ALTER n TYPE numeric(5, 2)", ("1", "1.00")),
        ("DROP TABLE t; CREATE TABLE t AS SELECT 'new' AS word, 1 AS id", ("new", "1")),
        ("CREATE SCHEMA postgres; CREATE TABLE postgres.t AS SELECT 1 AS id, 'shadow' AS n", ("1", "shadow")),
    ],
)
def test_a_changed_table_is_noticed(shop, runner, change, row):
    assert runner.sql("FROM t WHERE id = 1").rows == [("1", "1")]
    shop.execute(change)
    assert runner.sql("FROM t WHERE id = 1").rows == [row]


def test_a_new_label_of_an_enum_is_noticed(shop, runner):
    shop.execute("CREATE TYPE mood AS ENUM ('ok')", "CREATE TABLE moods AS SELECT 'ok'::mood AS m")
    assert runner.sql("SELECT min(m) FROM moods").value == "ok"
    shop.execute("ALTER TYPE mood ADD VALUE 'sad' BEFORE 'ok'", "INSERT INTO moods VALUES ('sad')")
    assert runner.sql("SELECT min(m) FROM moods").value == "sad"


def test_a_revoked_privilege_is_noticed(shop, tmp_path):
    with Runner(tmp_path, pg=shop.add_reader()) as runner:
        assert runner.sql(JOIN).value == "6"
        shop.execute(f"REVOKE SELECT ON t FROM {shop.reader}", f"GRANT SELECT (id) ON t TO {shop.reader}")
        runner.sql(JOIN).failed('permission denied for column "n"')


@pytest.mark.parametrize(
    ("changes", "groups"),
    [
        (["ALTER TABLE t ALTER n SET (n_distinct = 500)", "ANALYZE t"], 500),
        (["INSERT INTO t SELECT i, i FROM generate_series(20001, 60000) i"], 40_010),
        (["TRUNCATE t", "INSERT INTO t SELECT i, i % 300 FROM generate_series(1, 20000) i"], 300),
        (["UPDATE t SET n = id", "CREATE UNIQUE INDEX ON t (n)"], 20_000),
    ],
)
def test_changed_statistics_are_noticed(shop, runner, changes, groups):
    assert expected_rows(runner, "SELECT DISTINCT n FROM t") == 10
    shop.execute(*changes)
    assert expected_rows(runner, "SELECT DISTINCT n FROM t") == pytest.approx(groups, rel=0.3)

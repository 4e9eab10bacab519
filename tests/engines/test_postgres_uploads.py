"""A small table meets a big one where the big one lives, whatever the role may do there."""

import pytest

from tests.support.command import attach, settings
from tests.support.placement import channels_to, operators_on, platforms_running, transfers_to
from tests.support.postgres import Database, Server
from tools.postgres import PostgresServer
from tools.postgres_account import run_as_server

JOIN = "SELECT label, kind FROM pg.events JOIN 'wanted.csv' USING (id) ORDER BY label"
ROWS = [("a", "1"), ("b", "2"), ("c", "3")]


def join_in_postgres(dalang, url, *options):
    result = dalang.sql(JOIN, *attach(pg=url), *options)
    assert result.rows == ROWS
    assert platforms_running(result.stats, "join") == {"postgres"}
    return result.stats


def test_small_table_goes_to_the_big_one(dalang, events):
    stats = join_in_postgres(dalang, events.target)
    assert [transfer["rows"] for transfer in transfers_to(stats, "postgres")] == [3]
    assert all(transfer["rows"] <= 3 for transfer in stats["transfers"])
    events.wait_for_clients_to_leave()
    assert events.value("SELECT count(*) FROM pg_stat_all_tables WHERE schemaname ~ '^(public|pg_temp)'") == 1


def test_role_without_temp_uses_arrays(dalang, events):
    events.execute(f"REVOKE TEMPORARY ON DATABASE {events.name} FROM PUBLIC")
    assert channels_to(join_in_postgres(dalang, events.add_reader()), "postgres") == {"arrays"}


def test_temp_tables_off_uses_arrays(dalang, events):
    stats = join_in_postgres(dalang, events.target, *settings("sources.pg.temp_tables=false"))
    assert channels_to(stats, "postgres") == {"arrays"}


def test_read_only_database_uses_arrays(dalang, events):
    events.execute(f"ALTER DATABASE {events.name} SET default_transaction_read_only = on")
    assert channels_to(join_in_postgres(dalang, events.target), "postgres") == {"arrays"}


@pytest.fixture
def standby():
    """A server in recovery, which refuses every write."""
    with PostgresServer() as server:
        database = Database(Server(server.url), "postgres")
        database.execute(
            "CREATE TABLE events AS SELECT i AS id, i % 10 AS kind FROM unnest('{11,150002,299993}'::int[]) i"
        )
        (server.data_dir / "standby.signal").touch()
        run_as_server("pg_ctl", "restart", "--pgdata", server.data_dir, "--log", server.data_dir / "server.log")
        assert database.value("SELECT pg_is_in_recovery()")
        yield database


def test_standby_uses_arrays(dalang, standby, tmp_path):
    (tmp_path / "wanted.csv").write_text("id,label\n11,a\n150002,b\n299993,c\n")
    assert channels_to(join_in_postgres(dalang, standby.target, "--prefer", "postgres"), "postgres") == {"arrays"}


def test_pushdown_filters_sends_only_filtered_scans(dalang, events):
    sql = "SELECT count(*) FROM pg.events JOIN 'wanted.csv' USING (id) WHERE id <= 100"
    result = dalang.sql(sql, *attach(pg=events.target), "--prefer", "pg", *settings("sources.pg.pushdown=filters"))
    assert result.value == "1"
    assert operators_on(result.stats, "postgres") == {"scan"}
    assert [each["rows"] for each in result.stats["transfers"] if each["from"] == "postgres"] == [100]
    assert transfers_to(result.stats, "postgres") == []


@pytest.mark.parametrize("temp_tables", ["true", "false"])
def test_value_that_postgres_cannot_hold_makes_a_new_plan(dalang, pg, lite, temp_tables):
    pg.execute("CREATE TABLE fruit AS SELECT unnest(ARRAY['fig', 'kiwi']) AS w")
    lite.execute("CREATE TABLE keys (w TEXT)", "INSERT INTO keys VALUES ('fig' || char(0) || 'tree'), ('kiwi')")
    options = [*attach(pg=pg.target, lite=lite.target), *settings(f"sources.pg.temp_tables={temp_tables}")]
    result = dalang.sql("SELECT w FROM fruit JOIN keys USING (w)", *options, "--prefer", "postgres")
    assert result.value == "kiwi"
    assert result.stats["replans"] == 1

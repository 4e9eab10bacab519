"""A recursive query runs within DuckDB, or as a loop whose steps go to the table that they search."""

import signal

import duckdb
import pytest

from tests.support.command import attach, settings
from tests.support.placement import channels_to, platforms_running, transfers_to
from tests.support.waiting import PATIENCE_SECONDS, wait_until

COUNT = "WITH RECURSIVE r(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM r {}) "
ANCESTORS = (
    "WITH RECURSIVE up(id) AS (SELECT 200000::BIGINT {union} SELECT parent FROM up JOIN {table} USING (id)) "
    "SELECT count(*), sum(id) FROM up"
)
# 200000, 100000, ... 1, 0.
ANCESTORS_ANSWER = [("19", str(sum(200_000 >> step for step in range(18))))]


def in_one_statement(stats):
    return stats["lowered"] and [stage["platform"] for stage in stats["stages"]] == ["duckdb"]


def rows_from(stats, platform):
    return sum(transfer["rows"] for transfer in stats["transfers"] if transfer["from"] == platform)


@pytest.fixture
def pg_tree(pg):
    pg.execute(
        "CREATE TABLE tree AS SELECT i::bigint AS id, i::bigint / 2 AS parent FROM generate_series(1, 300000) i",
        "ALTER TABLE tree ADD PRIMARY KEY (id)",
        "VACUUM ANALYZE tree",
    )
    return pg


def test_deep_recursion_is_one_statement(dalang):
    result = dalang.sql(COUNT.format("WHERE n < 20000") + "SELECT count(*), max(n) FROM r")
    assert result.rows == [("20000", "20000")]
    assert in_one_statement(result.stats)


def test_explain_does_not_call_it_the_whole_query(dalang):
    text = dalang.run("explain", COUNT.format("WHERE n < 5") + "FROM r").succeeded().stdout
    assert "WITH RECURSIVE" in text
    assert "whole" not in text


def test_closure_over_parquet_is_one_statement(dalang, tmp_path):
    duckdb.sql("SELECT i AS id, i // 2 AS parent FROM range(1, 300001) t(i)").write_parquet(f"{tmp_path}/tree.parquet")
    result = dalang.sql(ANCESTORS.format(union="UNION", table="'tree.parquet'"))
    assert result.rows == ANCESTORS_ANSWER
    assert in_one_statement(result.stats)


def test_limit_ends_a_recursion_before_it_overflows(dalang):
    result = dalang.sql(
        "WITH RECURSIVE f(a, b) AS (SELECT 0, 1 UNION ALL SELECT b, a + b FROM f) SELECT a FROM f LIMIT 8"
    )
    assert [int(a) for (a,) in result.rows] == [0, 1, 1, 2, 3, 5, 8, 13]
    assert in_one_statement(result.stats)


def test_limit_ends_a_loop(dalang, pg):
    pg.execute("CREATE TABLE ring AS SELECT i AS id, (i + 1) % 3 AS next FROM generate_series(0, 2) i")
    sql = "WITH RECURSIVE r(id) AS (SELECT 0 UNION ALL SELECT next FROM r JOIN ring USING (id)) FROM r LIMIT 7"
    result = dalang.sql(sql, *attach(pg=pg.target), "--prefer", "postgres")
    assert [int(each) for (each,) in result.rows] == [0, 1, 2, 0, 1, 2, 0]
    assert platforms_running(result.stats, "join") == {"postgres"}
    pg.wait_for_clients_to_leave()


def test_small_postgres_table_is_copied_once(dalang, pg):
    pg.execute("CREATE TABLE chain AS SELECT i AS id, i + 1 AS next FROM generate_series(1, 500) i", "ANALYZE chain")
    sql = "WITH RECURSIVE r(id) AS (SELECT 1 UNION ALL SELECT next FROM r JOIN chain USING (id)) SELECT max(id) FROM r"
    result = dalang.sql(sql, *attach(pg=pg.target))
    assert result.value == "501"
    assert not platforms_running(result.stats, "loop")
    assert rows_from(result.stats, "postgres") == 500


@pytest.mark.parametrize("union", ["UNION", "UNION ALL"])
@pytest.mark.parametrize("setting", ["max_connections=4", "max_connections=1", "temp_tables=false"])
def test_steps_go_to_a_big_postgres_table(dalang, pg_tree, union, setting):
    sql = ANCESTORS.format(union=union, table="tree")
    result = dalang.sql(sql, *attach(pg=pg_tree.target), *settings(f"sources.pg.{setting}"))
    assert result.rows == ANCESTORS_ANSWER
    assert platforms_running(result.stats, "loop") == {"native"}
    assert platforms_running(result.stats, "join") == {"postgres"}
    assert rows_from(result.stats, "postgres") < 50
    pg_tree.wait_for_clients_to_leave()
    assert pg_tree.value("SELECT idx_scan FROM pg_stat_user_tables WHERE relname = 'tree'") >= 18


@pytest.mark.parametrize("union", ["UNION", "UNION ALL"])
def test_steps_go_to_a_big_sqlite_table(dalang, lite, union):
    lite.execute(
        "CREATE TABLE tree (id INTEGER PRIMARY KEY, parent INTEGER)",
        "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 300000) "
        "INSERT INTO tree SELECT i, i / 2 FROM n",
    )
    result = dalang.sql(ANCESTORS.format(union=union, table="tree"), *attach(lite=lite.target))
    assert result.rows == ANCESTORS_ANSWER
    assert platforms_running(result.stats, "join") == {"sqlite"}
    assert rows_from(result.stats, "sqlite") < 50


@pytest.mark.parametrize("temp_tables", ["true", "false"])
def test_one_connection_serves_the_loop_and_the_stages_around_it(dalang, pg_tree, tmp_path, temp_tables):
    (tmp_path / "weights.csv").write_text("digit,weight\n" + "".join(f"{i},{i * i}\n" for i in range(10)))
    sql = """
        WITH RECURSIVE up(id, total) AS (
            SELECT max(id), 0::BIGINT FROM tree
            UNION ALL
            SELECT parent, total + weight FROM up JOIN tree USING (id) JOIN 'weights.csv' ON digit = parent % 10)
        SELECT max(total), count(*) FROM up JOIN (SELECT id FROM tree WHERE reverse(id::VARCHAR) <> '') USING (id)"""
    options = settings("sources.pg.max_connections=1", f"sources.pg.temp_tables={temp_tables}")
    result = dalang.sql(sql, *attach(pg=pg_tree.target), "--prefer", "postgres", *options)
    assert result.rows == [(str(sum(((300_000 >> step) % 10) ** 2 for step in range(1, 19))), "19")]
    assert 10 in [transfer["rows"] for transfer in transfers_to(result.stats, "postgres")]
    if temp_tables == "false":
        assert channels_to(result.stats, "postgres") == {"arrays"}


def test_failure_in_a_step_leaves_nothing_behind(dalang, pg):
    # A list can only go into a temporary table.
    pg.execute("CREATE TABLE seeds AS SELECT 2 AS n, ARRAY[1, 2] AS tags")
    sql = "WITH RECURSIVE r AS (FROM seeds UNION ALL SELECT n * 1000, tags FROM r) SELECT max(n), count(tags) FROM r"
    dalang.sql(sql, *attach(pg=pg.target), "--prefer", "postgres").failed("range")
    pg.wait_for_clients_to_leave()
    assert pg.value("SELECT count(*) FROM pg_class WHERE relpersistence = 't'") == 0


def test_iterations_do_not_grow_the_servers_catalog(dalang, pg):
    pg.execute("CREATE TABLE seeds AS SELECT 1 AS n, ARRAY[1, 2] AS tags")
    sql = "WITH RECURSIVE r AS (FROM seeds UNION ALL SELECT n + 1, tags FROM r WHERE n < 300) FROM r"
    result = dalang.sql(sql, *attach(pg=pg.target), "--prefer", "postgres")
    assert len(result.rows) == 300
    assert "temp_table" in channels_to(result.stats, "postgres")
    pg.wait_for_clients_to_leave()
    assert pg.value("SELECT n_tup_ins + n_tup_upd FROM pg_stat_sys_tables WHERE relname = 'pg_class'") < 50


def test_ctrl_c_ends_an_endless_loop(dalang, pg):
    pg.execute("CREATE TABLE seeds AS SELECT 1 AS n, ARRAY[1, 2] AS tags")
    sql = "WITH RECURSIVE r AS (FROM seeds UNION ALL SELECT n + 1, tags FROM r) FROM r"
    refilling = "SELECT count(*) FROM pg_stat_activity WHERE datname = current_database() AND backend_xid IS NOT NULL"
    with dalang.start("sql", sql, *attach(pg=pg.target), "--prefer", "postgres", "-o", "out.csv") as process:
        wait_until(lambda: process.poll() is not None or pg.value(refilling), "the loop has made its table")
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=PATIENCE_SECONDS)
        assert process.returncode == 130
    pg.wait_for_clients_to_leave()
    assert pg.value("SELECT count(*) FROM pg_class WHERE relpersistence = 't'") == 0

"""Snapshots, parallel reads and connection limits."""

import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

from tests.support.command import attach, settings
from tests.support.waiting import PATIENCE_SECONDS

ROWS = 20_000
PARALLEL = settings("threads=4", "sources.pg.parallel_read_size=1KB", "sources.pg.max_connections=4")
TOTALS = "SELECT count(*), sum(balance) FROM (SELECT balance FROM pg.debits UNION ALL SELECT balance FROM pg.credits)"
# Each update also moves its row to another page, which a second reader of the same table may cover.
TRANSFER = """WITH d AS (UPDATE debits SET balance = balance - 1 WHERE id = %(id)s)
    UPDATE credits SET balance = balance + 1 WHERE id = %(id)s"""


@pytest.fixture
def ledger(pg):
    for table in ("debits", "credits"):
        pg.execute(
            f"CREATE TABLE {table} AS SELECT id, 0 AS balance, repeat('x', 100) FROM generate_series(1, {ROWS}) id",
            f"CREATE UNIQUE INDEX ON {table} (id)",
            f"ANALYZE {table}",
        )
    return pg


@contextmanager
def transfers_running(ledger):
    started, stop = threading.Event(), threading.Event()

    def write():
        with ledger.connect() as connection:
            key = 0
            while not stop.wait(0.001):
                key = (key + 7919) % ROWS
                connection.execute(TRANSFER, {"id": key + 1})
                started.set()

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(write)
        try:
            assert started.wait(PATIENCE_SECONDS)
            yield
        finally:
            stop.set()
        writer.result()


@pytest.mark.parametrize(
    "options",
    [[], PARALLEL, settings("sources.pg.max_connections=1")],
    ids=["several-stages", "parallel-reads", "one-connection"],
)
def test_job_sees_one_snapshot(dalang, ledger, options):
    with transfers_running(ledger):
        for _ in range(5):
            result = dalang.sql(TOTALS, *attach(pg=ledger.target), "-p", "duckdb", *options)
            assert result.rows == [(str(2 * ROWS), "0")]
            assert sum(stage["platform"] == "postgres" for stage in result.stats["stages"]) >= 2


def test_big_table_is_read_over_several_connections(dalang, ledger):
    before = ledger.connections_so_far()
    result = dalang.sql("SELECT id FROM pg.debits", *attach(pg=ledger.target), *PARALLEL)
    assert sorted(int(key) for (key,) in result.rows) == list(range(1, ROWS + 1))
    assert 2 <= ledger.connections_so_far() - before <= 4


def test_small_table_is_read_over_one_connection(dalang, ledger):
    before = ledger.connections_so_far()
    assert len(dalang.sql("SELECT id FROM pg.debits", *attach(pg=ledger.target)).rows) == ROWS
    assert ledger.connections_so_far() - before == 1


@pytest.mark.parametrize("placement", [["-p", "duckdb"], ["--prefer", "postgres"]], ids=["download", "upload"])
def test_one_connection_is_enough(dalang, ledger, tmp_path, placement):
    (tmp_path / "keys.csv").write_text("id\n1\n2\n")
    sql = "SELECT count(*) FROM pg.debits JOIN pg.credits USING (id) ANTI JOIN 'keys.csv' USING (id)"
    limits = settings(
        "sources.pg.max_connections=1",
        "sources.pg.parallel_read_size=1KB",
        "executor.batch_rows=500",
        "executor.queue_batches=1",
    )
    result = dalang.sql(sql, *attach(pg=ledger.add_reader("CONNECTION LIMIT 1")), *placement, *limits)
    assert result.value == str(ROWS - 2)


def test_scale_of_unconstrained_numeric(dalang, pg):
    pg.execute("CREATE TABLE t AS SELECT 1.5::numeric AS n")
    assert dalang.sql("FROM t", *attach(pg=pg.target)).value == "1.5000000000"
    assert dalang.sql("FROM t", *attach(pg=pg.target), *settings("sources.pg.numeric_scale=2")).value == "1.50"


@pytest.mark.parametrize(("condition", "rows"), [("c = 'k1'", 2000), ("c IN ('k1', 'k2')", 4000)])
def test_server_can_estimate_a_filter_on_padded_text(dalang, pg, condition, rows):
    pg.execute("CREATE TABLE t AS SELECT ('k' || i % 5)::char(8) AS c FROM generate_series(1, 10000) i", "ANALYZE t")
    result = dalang.sql(f"FROM t WHERE {condition}", *attach(pg=pg.target))
    assert len(result.rows) == rows
    [stage] = result.stats["stages"]
    [explained] = pg.value(f"EXPLAIN (FORMAT json) {stage['sql']}")
    assert explained["Plan"]["Plan Rows"] == pytest.approx(rows, rel=0.1)
    assert dalang.sql("FROM t WHERE c = 'k1 '", *attach(pg=pg.target)).rows == []

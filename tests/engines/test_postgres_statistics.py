"""What the optimizer learns about a server's tables, seen in the rows that it expects."""

import pytest

from tests.support.runner import Runner

ROWS = 100_000

EVENTS = f"""
SELECT n AS id, n / 5 AS basket, n % 1000 AS shop, CASE WHEN n % 10 < 7 THEN 'open' ELSE 'k' || n % 500 END AS state,
       (n / 1000.0 * n / 1000)::int AS square, md5(n::text) AS code
FROM generate_series(1, {ROWS}) n"""


# One row, which the server takes for so many that the plan is worth probing filters for.
HUGE = """
CREATE FUNCTION one() RETURNS SETOF int LANGUAGE plpgsql ROWS 10000000 AS 'BEGIN RETURN NEXT 1; END';
CREATE VIEW huge AS SELECT n FROM one() n"""


def probed(query):
    return f"{query} UNION ALL SELECT max(n) FROM huge"


def create(name, query=EVENTS):
    return f"CREATE TABLE {name} WITH (autovacuum_enabled = off) AS {query}"


@pytest.fixture(scope="module")
def database(server):
    with server.database() as database:
        database.execute(
            create("analyzed"),
            create("fresh"),
            HUGE,
            create("refilled", "SELECT n AS id, 0 AS shop FROM generate_series(1, 50) n"),
            create("rewritten", "SELECT n AS id, 0 AS shop FROM generate_series(1, 5000) n"),
            "ANALYZE analyzed, refilled, rewritten",
            "TRUNCATE refilled",
            "DELETE FROM rewritten",
            "INSERT INTO refilled SELECT id, shop FROM fresh",
            "INSERT INTO rewritten SELECT id, shop FROM fresh",
            "CREATE TABLE parted (id int, shop int) PARTITION BY HASH (id)",
            *(f"CREATE TABLE part{i} PARTITION OF parted FOR VALUES WITH (MODULUS 2, REMAINDER {i})" for i in range(2)),
            "INSERT INTO parted SELECT id, shop FROM fresh",
            "CREATE VIEW viewed AS SELECT * FROM analyzed",
        )
        yield database


@pytest.fixture(scope="module")
def runner(database, tmp_path_factory):
    with Runner(tmp_path_factory.mktemp("statistics"), pg=database.target) as runner:
        yield runner


def expected_rows(runner, query, **settings):
    return runner.explain(query, **settings)["stages"][-1]["estimated_rows"]


def assert_near(estimate, truth, factor=1.5):
    assert truth / factor <= estimate <= truth * factor


@pytest.mark.parametrize("table", ["analyzed", "fresh"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM {}",
        "SELECT id FROM {} WHERE state = 'open'",
        "SELECT id FROM {} WHERE shop = 7",
        "SELECT id FROM {} WHERE square < 400",
        "SELECT id FROM {} WHERE code < '3'",
        "SELECT DISTINCT shop FROM {}",
        "SELECT DISTINCT basket FROM {}",
        "SELECT id FROM {} WHERE code LIKE '%a%b%c%d%'",
        "SELECT id FROM {} WHERE id % 10 = 3 AND shop % 10 = 3",
    ],
)
def test_estimates(database, runner, table, query):
    query = query.format(table)
    assert_near(expected_rows(runner, probed(query)), database.value(f"SELECT count(*) FROM ({query}) q"), factor=2)


@pytest.mark.parametrize("table", ["refilled", "rewritten", "parted"])
def test_tables_whose_statistics_are_stale_or_missing(runner, table):
    assert_near(expected_rows(runner, f"SELECT id FROM {table}"), ROWS)
    assert_near(expected_rows(runner, f"SELECT DISTINCT shop FROM {table}"), 1000)
    assert_near(expected_rows(runner, f"SELECT id FROM {table} WHERE id > 50000"), ROWS / 2)


def test_the_server_estimates_a_filter_on_a_view(runner):
    assert_near(expected_rows(runner, probed("SELECT id FROM viewed WHERE state = 'open'")), 0.7 * ROWS)


def test_samples_are_repeatable(database, tmp_path):
    estimates = set()
    for _ in range(2):
        with Runner(tmp_path, pg=database.target) as runner:
            estimates.add(expected_rows(runner, probed("SELECT id FROM fresh WHERE code LIKE '%a%b%c%d%'")))
    assert len(estimates) == 1


def test_distinct_values_of_a_key_stored_in_runs(pg, tmp_path):
    pg.execute(
        create("lines", "SELECT n / 4 AS basket, repeat('x', 400) AS note FROM generate_series(1, 120000) n"),
        "SET default_statistics_target = 5",
        "SELECT pg_stat_force_next_flush()",
        "ANALYZE lines",
    )
    assert 0 < pg.value("SELECT n_distinct FROM pg_stats WHERE attname = 'basket' AND tablename = 'lines'") < 15_000
    with Runner(tmp_path, pg=pg.target) as runner:
        assert_near(expected_rows(runner, "SELECT DISTINCT basket FROM lines"), 30_000, factor=2)


def test_a_probe_that_fails_spoils_neither_the_others_nor_the_job(runner):
    # It overflows on all rows but the first few, after which the job stops.
    failing = "(SELECT id FROM analyzed WHERE id * 200000000 % 7 = 2 LIMIT 1)"
    sound = "SELECT id FROM analyzed WHERE id % 10 = 3 AND shop % 10 = 3"
    assert_near(expected_rows(runner, probed(f"{failing} UNION ALL {sound}")), ROWS / 10)
    assert len(runner.sql(probed(failing), platforms="postgres").rows) == 2


def test_a_role_with_some_columns_needs_no_sample(pg, tmp_path):
    url = pg.add_reader()
    pg.execute(create("t"), HUGE, f"GRANT SELECT ON huge TO {pg.reader}; GRANT SELECT (id, code) ON t TO {pg.reader}")
    with Runner(tmp_path, pg=url) as runner:
        assert len(runner.sql(probed("SELECT id FROM t WHERE code LIKE '%' AND id % 1000 = 0")).rows) == 101

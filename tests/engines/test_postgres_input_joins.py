"""Joins with rows that were sent in: the answers, and the plans that the server ran for them."""

import re

import duckdb
import pytest

from tests.support.placement import channels_to, platforms_running
from tests.support.postgres import Database, Server
from tests.support.runner import Runner
from tests.support.waiting import wait_until
from tools.postgres import PostgresServer

ROWS = 30_000
# For each key column: its type on the server, and its value in row `i`, in SQL that DuckDB reads too.
KEYS = {
    "small": ("int2", "i % 3000"),
    "medium": ("int4", "i % 3000"),
    "large": ("int8", "i % 3000"),
    "day": ("date", "DATE '2000-01-01' + i % 3000"),
    "word": ("varchar(9)", "'k' || i % 3000"),
    "swedish": ('text COLLATE "sv-x-icu"', "'k' || i % 3000"),
    "padded": ("char(9)", "'k' || i % 3000"),
    "folding": ("text COLLATE folding", "'k' || i % 3000"),
    "price": ("numeric(9, 2)", "(i % 3000 * 0.25)::numeric(9, 2)"),
}
LISTED = [name for name in KEYS if name not in ("folding", "price")]
# Besides keys that match: duplicates, NULL, numbers that would wrap around, and text that only seems equal.
SENT = """SELECT n, n % 7 AS part, 'l' || i AS label, (DATE '2000-01-01' + (n % 10000)::int) AS d, n * 0.25 AS p,
                 CASE i WHEN 3 THEN 'k5 ' WHEN 4 THEN 'K6' ELSE 'k' || n END AS w
          FROM (SELECT i, CASE WHEN i = 0 THEN NULL WHEN i = 1 THEN 65537 WHEN i = 2 THEN 4294967298
                               ELSE i % 90 * 11 END AS n FROM range(120) t(i))"""
SENT_AS = {"small": "n", "medium": "n", "large": "n", "day": "d", "price": "p"}
LOGGED = {"shared_preload_libraries": "auto_explain", "auto_explain.log_min_duration": "0"}
IN_TRANSACTIONS = (
    "SELECT count(*) FROM pg_stat_activity "
    "WHERE datname = current_database() AND application_name = 'dalang' AND state <> 'idle'"
)
SPLIT = {"sources.pg.parallel_read_size": "1KB", "sources.pg.max_connections": 3, "threads": 3}


def table_sql(typed):
    columns = (
        f"(CASE WHEN i % 997 > 0 THEN {value} END){typed(type)} AS {name}" for name, (type, value) in KEYS.items()
    )
    return f"""CREATE TABLE big AS SELECT i::int8 AS id, i::int8 % 7 AS part, i::int8 % 3000 AS loose,
                   {", ".join(columns)}
               FROM (SELECT i::int AS i FROM generate_series(1, {ROWS}) t(i)) t"""


class Bench:
    """Compares answers with DuckDB's, and gives the plans that the server logged for them."""

    def __init__(self, server, folder):
        self.database = Database(Server(server.url), "postgres")
        self.folder = folder
        self.reference = duckdb.connect()
        self._log = server.data_dir / "server.log"

    def runner(self, options=None):
        defaults = {"sources.pg.temp_tables": False, "prefer": "pg"}
        return Runner(self.folder, defaults | (options or {}), pg=self.database.target)

    def over_files(self, sql):
        return re.sub(r"\b(sent|distinct_sent|one_sent)\b", rf"'{self.folder}/\1.parquet'", sql)

    def expected(self, sql):
        return [tuple(None if v is None else str(v) for v in row) for row in self.reference.sql(sql).fetchall()]

    def plans(self, runner, sql, *, pinned=False, **settings):
        sql = self.over_files(sql)
        plan = runner.pin(sql).succeeded().stdout if pinned else None
        start = self._log.stat().st_size
        result = (runner.pinned_sql(plan, sql) if pinned else runner.sql(sql, **settings)).succeeded()
        assert sorted(result.rows, key=repr) == sorted(self.expected(sql), key=repr), sql
        assert channels_to(result.stats, "postgres") <= {"arrays"}
        # The server logs a plan when the next statement comes, and a job does not wait for its roll-back.
        wait_until(lambda: self.database.value(IN_TRANSACTIONS) == 0, "the job's transactions have ended")
        entries = self._log.read_bytes()[start:].decode().split("plan:")
        return [
            entry for entry in entries if re.search(r'Query Text: .*"big" AS t', entry) and "TABLESAMPLE" not in entry
        ]


@pytest.fixture(scope="module")
def bench(tmp_path_factory):
    with PostgresServer(LOGGED) as server:
        bench = Bench(server, tmp_path_factory.mktemp("input-joins"))
        bench.database.execute(
            "CREATE COLLATION folding (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
            table_sql(lambda type: f"::{type}"),
            *(f"CREATE INDEX by_{name} ON big ({name})" for name in KEYS),
            "CREATE INDEX by_two ON big (id, part)",
            "VACUUM ANALYZE big",
        )
        bench.reference.execute(table_sql(lambda _: ""))
        for name, rows in {
            "sent": SENT,
            "distinct_sent": f"SELECT DISTINCT ON (n) * FROM ({SENT}) ORDER BY n, label",
            "one_sent": "SELECT 20 AS low, 30 AS high",
        }.items():
            bench.reference.execute(f"COPY ({rows}) TO '{bench.folder}/{name}.parquet'")
        yield bench


@pytest.fixture(scope="module")
def whole(bench):
    with bench.runner() as runner:
        yield runner


@pytest.fixture(scope="module")
def split(bench):
    with bench.runner(SPLIT) as runner:
        yield runner


@pytest.fixture(scope="module")
def unforced(bench):
    with Runner(bench.folder, SPLIT | {"sources.pg.temp_tables": False}, pg=bench.database.target) as runner:
        yield runner


@pytest.mark.parametrize("column", KEYS)
def test_keys_of_each_type_find_their_rows(bench, whole, split, column):
    key = SENT_AS.get(column, "w")
    for sql in (
        f"SELECT id FROM big WHERE {column} IN (SELECT {key} FROM sent)",
        f"SELECT id, label, s.{key} FROM big JOIN sent s ON {column} = s.{key}",
        f"SELECT id, s.{key} FROM big JOIN distinct_sent s ON {column} = s.{key}",
        f"SELECT id FROM sent s JOIN big ON {column} = s.{key}",
    ):
        (plan,) = bench.plans(whole, sql)
        assert ("= ANY ($" in plan) == (column in LISTED), plan
        assert column not in LISTED or f"Bitmap Index Scan on by_{column}" in plan, plan
        bench.plans(split, sql)


def test_distinct_keys_need_no_join(bench, whole):
    (plan,) = bench.plans(whole, "SELECT id, n FROM big JOIN distinct_sent ON large = n")
    assert "unnest" not in plan


@pytest.mark.parametrize("rows", ["n < 0", "n IS NULL", "n = 11", "n > 60000"])
def test_no_key_or_one_may_be_left(bench, whole, split, rows):
    for runner in (whole, split):
        bench.plans(runner, f"SELECT count(*) FROM big WHERE small IN (SELECT n FROM sent WHERE {rows})")
        bench.plans(runner, f"SELECT id, label FROM big JOIN sent s ON id = n AND big.part = s.part WHERE {rows}")
        bench.plans(
            runner,
            f"SELECT b.id, l.id FROM big b LEFT JOIN (SELECT id FROM big JOIN sent ON id = n WHERE {rows}) l "
            "ON b.id = l.id WHERE b.id < 30",
        )


def test_one_row_of_bounds_becomes_constants(bench, whole):
    (plan,) = bench.plans(whole, "SELECT id FROM big SEMI JOIN one_sent ON large >= low AND large <= high")
    assert "unnest" not in plan
    assert "by_large" in plan


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT id FROM big WHERE large IN (SELECT n FROM sent)",
        "SELECT large, count(*) FROM big JOIN sent ON large = n GROUP BY large",
        "SELECT id FROM big b WHERE EXISTS (FROM sent s WHERE b.id = s.n AND b.part = s.part)",
        "SELECT a.id, b.word FROM sent JOIN big a ON a.id = n LEFT JOIN big b ON b.id = a.loose",
    ],
)
def test_lookups_are_shared_out(bench, split, sql):
    plans = bench.plans(split, sql)
    assert len(plans) == 3
    assert not any("Seq Scan" in plan for plan in plans)


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT big.part, count(*) FROM big JOIN sent ON large = n GROUP BY 1",
        "SELECT id FROM big JOIN sent ON large = n ORDER BY id LIMIT 5",
    ],
)
def test_work_on_all_rows_stays_in_one_query(bench, split, sql):
    assert len(bench.plans(split, sql)) == 1


def test_keys_without_an_index_filter_ranges(bench, split):
    plans = [plan for plan in bench.plans(split, "SELECT id FROM big SEMI JOIN sent ON loose = n") if "ctid" in plan]
    assert len(plans) >= 3
    assert all("Tid Range Scan" in plan and "= ANY ($" in plan for plan in plans)


def test_a_pinned_plan_is_shared_out_too(bench, split):
    assert len(bench.plans(split, "SELECT id FROM big WHERE large IN (SELECT n FROM sent)", pinned=True)) == 3
    ranges = bench.plans(split, "SELECT id FROM big WHERE part = 1", pinned=True)
    assert sum("Tid Range Scan" in plan for plan in ranges) >= 3


@pytest.mark.parametrize("join", ["SEMI JOIN sent", "JOIN sent", "JOIN distinct_sent"])
def test_keys_still_guard_an_expression_that_can_fail(bench, whole, split, join):
    # It fails wherever `loose` is no multiple of 11, as all keys are.
    risky = "(CASE WHEN loose % 11 = 0 THEN '1' ELSE 'x' END || id)::BIGINT > 0"
    for runner in (whole, split):
        for column in ("large", "loose"):
            sql = f"SELECT count(*), sum(id) FROM big {join} ON {column} = n"
            result = runner.sql(bench.over_files(f"{sql} WHERE {risky}"))
            assert result.rows == bench.expected(bench.over_files(sql))
            assert platforms_running(result.stats, "filter") == {"postgres"}


def test_other_columns_of_any_type_come_along(bench, whole):
    others = """n, d, p, w, n > 50 AS b, n / 8 AS f, d::TIMESTAMP AS t, md5(w)::UUID AS u, n::HUGEINT AS h,
                nullif(part, 1) AS z"""
    (plan,) = bench.plans(
        whole, f"SELECT id, d, p, w, b::INT, f, t, u, h, z FROM big JOIN (SELECT {others} FROM sent) ON large = n"
    )
    assert "= ANY ($" in plan


@pytest.mark.parametrize("rows", ["true", "n < 0", "n IS NULL"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT label, id FROM s LEFT JOIN big ON large = n",
        "SELECT label, id FROM s LEFT JOIN big ON padded = w AND big.part = s.part",
        "SELECT label FROM s ANTI JOIN big ON folding = w",
        "SELECT label, (SELECT count(*) FROM big WHERE swedish = w) FROM s",
        "SELECT label, c FROM s LEFT JOIN (SELECT day, count(*) AS c FROM big GROUP BY day) ON day = d",
        "SELECT label, (n IN (SELECT small FROM big))::INT, (n NOT IN (SELECT id FROM big))::INT FROM s",
        "SELECT label, id FROM s JOIN big ON medium IS NOT DISTINCT FROM n",
    ],
)
def test_keys_alone_change_no_answer(bench, unforced, sql, rows):
    for rank in range(3):
        bench.plans(unforced, f"WITH s AS (FROM sent WHERE {rows}) {sql}", **{"optimizer.rank": rank})


def test_keys_alone_are_sent_for_an_outer_join(bench, unforced):
    sql = "SELECT label, id FROM sent LEFT JOIN big ON id = n"
    plans = [plan for rank in range(3) for plan in bench.plans(unforced, sql, **{"optimizer.rank": rank})]
    assert any("= ANY ($" in plan and "unnest" not in plan for plan in plans)

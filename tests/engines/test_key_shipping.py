"""Keys travel to the database that holds the big side of a join, by default, and only their matches come back."""

import duckdb
import pytest

from tests.support.command import attach, settings
from tests.support.placement import transfers_to
from tests.support.stores import SqliteFile

ROWS = 200_000
TABLES = f"""
    CREATE TABLE events AS
        SELECT i::INTEGER AS id, (i * 7 % 20000)::INTEGER AS account, i % 13 AS amount, 'note ' || i AS note
        FROM range({ROWS}) t(i);
    CREATE TABLE accounts AS SELECT i AS id, i % 500 AS branch, 'name ' || i AS name FROM range(100000) t(i);
    CREATE TABLE picks AS
        SELECT CASE i WHEN 0 THEN NULL WHEN 1 THEN {1 << 40} WHEN 2 THEN -5 ELSE i // 2 * 997 END AS k, 'p' || i AS tag
        FROM range(200::BIGINT) t(i);
    CREATE TABLE recent AS SELECT 150000 + i % 3000 AS k, i AS n FROM range(400000) t(i);"""
INDEXES = ["CREATE UNIQUE INDEX events_id ON events (id)", "CREATE INDEX events_account ON events (account)"]
# No database has this function, so a join with it stays in DuckDB, and only its keys can go.
ONLY_HERE = "jaccard(tag, note) >= 0"


@pytest.fixture(scope="module")
def reference():
    with duckdb.connect() as connection:
        connection.execute(TABLES)
        yield connection


@pytest.fixture(scope="module")
def targets(reference, server, tmp_path_factory):
    """`events` in each kind of database, `accounts` in another SQLite file, and the others as files."""
    folder = tmp_path_factory.mktemp("key_shipping")
    (folder / "files").mkdir()
    for table in ("picks", "recent"):
        reference.table(table).write_parquet(str(folder / f"files/{table}.parquet"))
    lite, other = SqliteFile(folder / "events.db"), SqliteFile(folder / "accounts.db")
    lite.load(reference, ["events"])
    other.load(reference, ["accounts"])
    other.execute("CREATE UNIQUE INDEX accounts_id ON accounts (id)", "ANALYZE")
    with server.database() as pg:
        pg.load_in_bulk(reference, ["events"])
        for database in (pg, lite):
            database.execute(*INDEXES, "ANALYZE")
        rest = attach(fs=folder / "files", other=other.target)
        yield {"postgres": [*attach(db=pg.target), *rest], "sqlite": [*attach(db=lite.target), *rest]}


@pytest.fixture(params=["postgres", "sqlite"])
def kind(request):
    return request.param


@pytest.fixture
def check(dalang, reference, targets, kind):
    """Compares the answer with DuckDB's, and gives the run's figures."""

    def run(sql, *options):
        result = dalang.sql(sql, *targets[kind], *options)
        rows = reference.sql(sql).fetchall()
        assert sorted(result.rows, key=str) == sorted(
            (tuple(None if value is None else str(value) for value in row) for row in rows), key=str
        )
        return result.stats

    return run


def most_rows_out_of_a_database(stats):
    return max(transfer["rows"] for transfer in stats["transfers"] if transfer["from"] != "duckdb")


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT tag, note FROM picks JOIN events ON id = k AND {ONLY_HERE}",
        f"SELECT tag, note FROM picks LEFT JOIN events ON id = k AND {ONLY_HERE}",
        f"SELECT tag FROM picks WHERE EXISTS (FROM events WHERE id = k AND {ONLY_HERE})",
        f"SELECT tag FROM picks WHERE NOT EXISTS (FROM events WHERE id = k AND {ONLY_HERE})",
        f"SELECT id FROM events WHERE EXISTS (FROM picks WHERE account = k AND {ONLY_HERE})",
        "SELECT tag, m FROM picks JOIN (SELECT account, mad(amount) AS m FROM events GROUP BY 1) ON account = k",
    ],
)
def test_only_matching_rows_come_back(check, kind, sql):
    stats = check(sql)
    assert transfers_to(stats, kind)
    assert most_rows_out_of_a_database(stats) < 1000


def test_the_rule_can_be_switched_off(check):
    sql = f"SELECT tag, note FROM picks LEFT JOIN events ON id = k AND {ONLY_HERE}"
    assert most_rows_out_of_a_database(check(sql, *settings("optimizer.disabled_rules=key_shipping"))) == ROWS


@pytest.mark.parametrize(
    "sql",
    [
        f"SELECT count(*), count(tag) FROM events LEFT JOIN picks ON id = k AND {ONLY_HERE}",
        f"SELECT count(*), count(tag), count(note) FROM picks FULL JOIN events ON id = k AND {ONLY_HERE}",
        f"SELECT count(*) FROM events WHERE NOT EXISTS (FROM picks WHERE id = k AND {ONLY_HERE})",
        "SELECT k, (k IN (SELECT nullif(id, 7) FROM events))::INTEGER FROM picks",
    ],
)
def test_rows_without_a_match_stay_where_the_join_needs_them(check, sql):
    check(sql)


@pytest.mark.parametrize("rank", range(4))
def test_a_function_of_a_group_does_not_split_it(dalang, pg, rank):
    pg.execute(
        "CREATE TABLE zeros AS SELECT (ARRAY['0', '-0'])[n % 2 + 1]::float8 AS f, n FROM generate_series(0, 9) n",
        "INSERT INTO zeros SELECT n, n FROM generate_series(1, 20000) n",
        "ANALYZE zeros",
    )
    sql = """SELECT c FROM (VALUES ('inf'::DOUBLE), (7.5)) keys(k)
             JOIN (SELECT f, count(*) AS c, mad(n) AS m FROM zeros GROUP BY f) ON 1 / f = k WHERE m >= 0"""
    assert dalang.sql(sql, *attach(pg=pg.target), *settings(f"optimizer.rank={rank}")).rows == [("10",)]


@pytest.mark.parametrize("rank", range(4))
def test_no_join_comes_between_a_sort_and_its_aggregate(dalang, targets, kind, rank):
    sql = """SELECT k, amounts FROM picks JOIN (SELECT account, string_agg(amount::TEXT, ',') AS amounts
             FROM (FROM events ORDER BY amount DESC, id) GROUP BY account) ON account = k"""
    plan = dalang.explain(sql, *targets[kind], *settings(f"optimizer.rank={rank}"))
    assert sum(stage["operators"].count("join") for stage in plan["stages"]) == 1


def test_an_outer_join_that_duckdb_cannot_hash_is_priced_by_its_pairs(dalang, targets):
    def estimate(condition):
        sql = f"SELECT count(b.n) FROM recent a LEFT JOIN recent b ON a.n = b.n AND {condition}"
        return dalang.explain(sql, *targets["sqlite"])["estimated_ms"]

    assert estimate("(a.k < b.k OR a.k = 3)") > 1000 * estimate("a.k < b.k")


def test_no_keys_fetch_no_rows(check):
    stats = check(f"SELECT tag, note FROM picks JOIN events ON id = k AND {ONLY_HERE} WHERE reverse(tag) = 'none'")
    assert most_rows_out_of_a_database(stats) == 0


def test_many_rows_with_close_keys_fetch_only_those(check):
    stats = check("SELECT count(*), sum(n + amount) FROM recent JOIN events ON id = k")
    assert most_rows_out_of_a_database(stats) <= 3000


def test_keys_go_on_from_source_to_source(check):
    stats = check(f"""SELECT tag, name FROM picks JOIN events e ON e.id = k AND {ONLY_HERE}
                      JOIN accounts a ON a.id = account AND jaccard(name, tag) >= 0""")
    assert len([transfer for transfer in stats["transfers"] if transfer["to"] != "duckdb"]) == 2
    assert most_rows_out_of_a_database(stats) < 1000


def test_later_ranks_are_dearer_and_give_the_same_answer(dalang, check, targets, kind):
    sql = "SELECT amount, count(*) FROM picks JOIN events ON account = k GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 5"
    ranks = [settings(f"optimizer.rank={rank}") for rank in range(4)]
    plans = [dalang.explain(sql, *targets[kind], *rank) for rank in ranks]
    times = [plan["estimated_ms"] for plan in plans]
    assert times == sorted(times)
    assert len({str([(stage["source"], stage["sql"]) for stage in plan["stages"]]) for plan in plans}) == len(ranks)
    assert [check(sql, *rank)["rank"] for rank in ranks] == [0, 1, 2, 3]

"""One PostgreSQL database reads another through postgres_fdw: the route, its meaning, and writes."""

import json
import secrets
from contextlib import contextmanager

import pytest

from tests.support.command import attach, settings
from tests.support.direct import (
    VALUES,
    assert_fell_back,
    bytes_through_process,
    create_samples,
    direct_channels,
    shared,
    wait_until_clean,
)
from tests.support.placement import platforms_running
from tests.support.postgres import Database
from tools.proxy import Proxy

# Otherwise the server counts the rows as changes since ANALYZE, and the job fetches a sample of them.
FLUSH = "SELECT pg_stat_force_next_flush()"
JOIN = "SELECT kind, count(*), sum(amount) FROM a.orders JOIN b.items USING (id) GROUP BY kind ORDER BY kind"


@pytest.fixture
def a(pg):
    return pg


@pytest.fixture
def b(server):
    with server.database() as database:
        database.execute("CREATE TABLE ids AS SELECT generate_series(0, 99) AS id", "ANALYZE")
        yield database


@contextmanager
def database_with(server, options):
    database = Database(server, f"test_{secrets.token_hex(6)}")
    server.query(f"CREATE DATABASE {database.name} TEMPLATE template0 {options}")
    try:
        yield database
    finally:
        server.query(f"DROP DATABASE {database.name} WITH (FORCE)")


def ordinary(a, b):
    return attach(a=a.target, b=b.target)


def direct(a, b):
    return [*ordinary(a, b), *shared("a", "b"), "--prefer", "b"]


def assert_same(dalang, a, b, sql):
    result = dalang.sql(sql, *ordinary(a, b), *shared("a", "b"), "-p", "postgres")
    assert direct_channels(result) == ["postgres_fdw"], (result, result.stats["remarks"])
    assert result.rows == dalang.sql(sql, *ordinary(a, b), "-p", "duckdb").rows
    return result


def fill(a, b, count):
    rows = f"FROM generate_series(1, {count}) id"
    a.execute(f"CREATE TABLE orders AS SELECT id, (id / 100.0)::numeric(9,2) AS amount {rows}", FLUSH, "ANALYZE orders")
    b.execute(f"CREATE TABLE items AS SELECT id, id % 3 AS kind {rows}", FLUSH, "ANALYZE items")


@pytest.fixture
def big(a, b):
    fill(a, b, 50_000)


def test_only_the_result_reaches_this_process(dalang, a, b):
    fill(a, b, 300_000)

    def run(*options):
        with Proxy(a.server.port) as link:
            result = dalang.sql(JOIN, *attach(a=link.url_for(a.target), b=link.url_for(b.target)), *options)
            return result, link.counters().bytes_to_client + link.counters().bytes_to_server

    expected, ordinary_bytes = run()
    result, direct_bytes = run(*shared("a", "b"), *settings(f"sources.a.direct_address=127.0.0.1:{a.server.port}"))
    assert result.rows == expected.rows
    assert platforms_running(result.stats, "join") == {"postgres"}
    (transfer,) = (transfer for transfer in result.stats["transfers"] if transfer["direct"])
    assert (transfer["channel"], transfer["rows"], transfer["bytes"]) == ("postgres_fdw", 300_000, 0)
    assert 100 * direct_bytes < ordinary_bytes
    wait_until_clean(a, b)
    assert b.value("SELECT count(*) FROM pg_extension WHERE extname = 'postgres_fdw'") == 0


def test_credentials_go_only_to_those_that_are_named(dalang, a, b, big):
    unnamed = [*ordinary(a, b), *settings("sources.a.direct=always"), "--prefer", "b"]
    assert direct_channels(dalang.sql(JOIN, *unnamed)) == []
    assert direct_channels(dalang.sql(JOIN, *unnamed, *settings("sources.a.share_credentials_with=spark"))) == []
    for forbidding in ("sources.b.read_only=true", "sources.b.temp_tables=false", "sources.a.max_connections=1"):
        assert direct_channels(dalang.sql(JOIN, *direct(a, b), *settings(forbidding))) == []


def slow_link(server, folder):
    entries = {f"postgres {server.host}:{server.port}": {"network_ns_per_byte": 1000, "round_trip_ms": 5}}
    (folder / "slow.json").write_text(json.dumps({"version": 1, "platforms": entries}))
    return settings("optimizer.profile=slow.json")


def test_costs_choose_it_behind_a_slow_link(dalang, a, b, big, tmp_path):
    allowed = [*ordinary(a, b), *settings("sources.a.share_credentials_with=b")]
    assert direct_channels(dalang.sql(JOIN, *allowed)) == []
    behind_link = [*allowed, *slow_link(a.server, tmp_path)]
    assert direct_channels(dalang.sql(JOIN, *behind_link)) == ["postgres_fdw"]
    assert direct_channels(dalang.sql(JOIN, *behind_link, *settings("sources.a.direct_bandwidth=10kB"))) == []


@pytest.mark.full
def test_it_is_given_up_if_an_aggregate_would_not_be_sent(dalang, a, b, big, tmp_path):
    rows = "SELECT i % 20000 AS id, i::text AS word FROM generate_series(1, 2000000) i"
    a.execute(f"CREATE UNLOGGED TABLE words AS {rows}", FLUSH, "ANALYZE words")
    sql = """SELECT count(*), min(last) FROM (SELECT id, max(word) AS last FROM a.words GROUP BY id) AS w
             JOIN b.items ON items.id % 20000 = w.id"""
    allowed = settings("sources.a.share_credentials_with=b")
    result = dalang.sql(sql, *ordinary(a, b), *allowed, *slow_link(a.server, tmp_path))
    assert result.rows[0][0] == "50000"
    assert_fell_back(result, "it would fetch about")


def test_a_query_of_one_source_stays_as_it_is(dalang, a, b, big):
    result = dalang.sql("SELECT count(*) FROM a.orders", *ordinary(a, b), *shared("a", "b"))
    assert (result.value, direct_channels(result)) == ("50000", [])


def test_it_is_never_one_of_two_reads(dalang, a, b, big):
    sql = """SELECT count(*) FROM (SELECT id FROM a.orders WHERE id < 50 UNION ALL FROM b.ids) AS l
             JOIN (SELECT id FROM a.orders WHERE id > 9 UNION ALL FROM b.ids) AS r USING (id)"""
    result = dalang.sql(sql, *direct(a, b))
    reads = [stage for stage in result.stats["stages"] if stage["source"] == "a"]
    assert len(reads) == 1 or direct_channels(result) == []
    assert result.value == str(1 + 9 * 2 + 40 * 4 + 50 * 2)


def test_each_type_arrives_exactly(dalang, a, b):
    others = {
        "interval": ["1 year -2 days 04:05:06.007"],
        "int4[]": ["{1,NULL}", "{}", "[0:1]={5,6}"],
        "text[]": ['{"a,b",NULL,"NULL",""}'],
        "numeric(5,2)[]": ["{1.5,NULL}"],
        "mood[]": ["{fine}"],
        "name": ["Name"],
    }
    create_samples(a, VALUES | others)
    for database, digits in ((a, -5), (b, -3)):
        for setting in ("DateStyle = 'SQL, DMY'", "TimeZone = 'Asia/Kolkata'", f"extra_float_digits = {digits}"):
            database.execute(f"ALTER DATABASE {database.name} SET {setting}")
    a.execute(f"ALTER DATABASE {a.name} SET IntervalStyle = 'sql_standard'")
    assert_same(dalang, a, b, "FROM a.samples JOIN b.ids USING (id) ORDER BY id")


@pytest.mark.parametrize(
    "fragment",
    [
        "SELECT id FROM a.words WHERE plain < 'a'",
        "SELECT id FROM a.words WHERE blind = 'a' OR loose = 'b' OR padded = 'B'",
        "SELECT id FROM a.words WHERE feeling > 'sad'",
        "SELECT min(id) AS id, count(*), max(plain) FROM a.words GROUP BY blind, loose",
        "SELECT id, upper(plain) FROM a.words ORDER BY plain, id LIMIT 3",
        "SELECT l.id, r.id AS other FROM a.words l FULL JOIN a.words r ON l.plain = r.blind",
    ],
)
def test_text_means_the_same_under_any_collations(dalang, server, a, fragment):
    a.execute(
        "CREATE EXTENSION citext",
        "CREATE COLLATION blind (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
        "CREATE TYPE mood AS ENUM ('sad', 'fine')",
        """CREATE TABLE words AS SELECT id::int, w AS plain, w COLLATE blind AS blind, w::citext AS loose,
             w::char(3) AS padded, (enum_range(NULL::mood))[1 + id % 2] AS feeling
           FROM unnest(ARRAY['a', 'A', 'á', 'b', 'B', 'Z', NULL]) WITH ORDINALITY AS t(w, id)""",
    )
    with database_with(server, "LOCALE_PROVIDER libc LOCALE 'C'") as b:
        b.execute("CREATE TABLE ids AS SELECT generate_series(0, 99) AS id")
        assert_same(dalang, a, b, f"FROM ({fragment}) LEFT JOIN b.ids USING (id) ORDER BY ALL")


def test_filters_joins_and_aggregates_run_on_the_producer(dalang, a, b):
    # The view fails if a statement that does not do all three reads it.
    a.execute(
        "CREATE TABLE shops AS SELECT i AS shop, i % 5 AS id, 'r' || i % 2 AS region FROM generate_series(1, 50) i",
        "CREATE TABLE sold AS SELECT i % 50 AS shop, i::numeric(9,2) AS amount FROM generate_series(1, 5000) i",
        """CREATE FUNCTION sent() RETURNS bool LANGUAGE sql
           RETURN 1 / (current_query() !~ '^FETCH' OR EXISTS (
             SELECT FROM pg_cursors WHERE statement ~ 'sum\\(.*JOIN.*''r1''.*GROUP BY'))::int = 1""",
        "CREATE VIEW sales AS SELECT * FROM sold WHERE (SELECT sent())",
        "ANALYZE",
    )
    sql = """FROM (SELECT id, sum(amount) FROM a.sales JOIN a.shops USING (shop) WHERE region = 'r1' GROUP BY id)
             JOIN b.ids USING (id) ORDER BY id"""
    assert_same(dalang, a, b, sql)


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        ("numeric(5,2)", "NaN", "NaN"),
        ("numeric", "0.00000000001", "too many decimal places"),
        ("timestamp", "294250-01-01", "after the year"),
        ("int4[]", "{{1},{2}}", "several dimensions"),
        ("interval", "2562048 hours", "hours"),
    ],
)
def test_a_value_that_does_not_fit_is_the_usual_error(dalang, a, b, column, value, message):
    a.execute(f"CREATE TABLE odd AS SELECT 1 AS id, '{value}'::{column} AS v")
    dalang.sql("FROM a.odd JOIN b.ids USING (id)", *direct(a, b)).failed("a.public.odd.v", message)
    wait_until_clean(a, b)


def test_a_type_whose_text_depends_on_the_session_takes_the_ordinary_route(dalang, a, b):
    a.execute("CREATE TABLE odd AS SELECT 1 AS id, NULL::regclass AS v", "UPDATE odd SET v = 'odd'")
    result = dalang.sql("SELECT v FROM a.odd JOIN b.ids USING (id)", *direct(a, b))
    assert result.value == "public.odd"
    assert_fell_back(result, "public.odd.v")


def test_another_encoding_takes_the_ordinary_route(dalang, server, b):
    with database_with(server, "ENCODING LATIN1 LOCALE_PROVIDER libc LOCALE 'C'") as a:
        a.execute("CREATE TABLE words AS SELECT 1 AS id, 'é' AS word")
        result = dalang.sql("SELECT word FROM a.words JOIN b.ids USING (id)", *direct(a, b))
    assert result.value == "é"
    assert_fell_back(result, "encoding")


def test_a_table_is_copied_and_upserted_between_servers(dalang, a, b, big):
    copied = dalang.sql("CREATE TABLE b.copied AS FROM a.orders WHERE id <= 1000", *ordinary(a, b), *shared("a", "b"))
    assert (direct_channels(copied), bytes_through_process(copied)) == (["postgres_fdw"], 0)
    b.execute("ALTER TABLE copied ADD PRIMARY KEY (id)")
    upsert = "INSERT OR REPLACE INTO b.copied SELECT id, amount + 1 FROM a.orders WHERE id BETWEEN 991 AND 1010"
    assert direct_channels(dalang.sql(upsert, *ordinary(a, b), *shared("a", "b"))) == ["postgres_fdw"]
    assert b.value("SELECT ARRAY[count(*), sum(amount - id / 100.0)] FROM copied") == [1010, 20]
    wait_until_clean(a, b)


def test_a_transaction_reads_its_own_writes(dalang, a, b, big):
    script = "BEGIN; DELETE FROM a.orders WHERE id > 10; SELECT count(*) FROM a.orders JOIN b.ids USING (id); ROLLBACK"
    assert dalang.sql(script, *direct(a, b)).value == "10"

"""What postgres_fdw is trusted with, what happens if it cannot connect, and what it leaves."""

import json
import signal
import socket

import pytest

from tests.engines.test_postgres_connections import make_certificate
from tests.support.command import attach, settings
from tests.support.direct import assert_fell_back, direct_channels, left_over, shared, wait_for_guest, wait_until_clean
from tests.support.postgres import PASSWORD, Database, Server
from tests.support.waiting import wait_until
from tools.postgres import PostgresServer
from tools.postgres_account import give_to_server

SQL = "SELECT sum(n) FROM a.numbers JOIN b.ids USING (id)"
SLOW = "SELECT sum(n) FROM a.slow JOIN b.ids USING (id)"
DIRECT = (*shared("a", "b"), "--prefer", "b")


def fill(a):
    a.execute(
        "CREATE TABLE numbers AS SELECT id, 2 * id AS n FROM generate_series(1, 10) id",
        "CREATE VIEW slow AS SELECT id, n FROM numbers, pg_sleep(600)",
    )
    return a


@pytest.fixture
def a(pg):
    return fill(pg)


@pytest.fixture
def b(server):
    with server.database() as database:
        database.execute("CREATE TABLE ids AS SELECT generate_series(1, 4) AS id")
        yield database


@pytest.fixture(scope="module")
def other():
    """A second server, which offers TLS and logs all that it can."""
    logging = {"log_statement": "all", "log_parameter_max_length_on_error": "-1", "log_error_verbosity": "verbose"}
    with PostgresServer(logging) as server:
        for file in make_certificate(server.data_dir):
            give_to_server(file)
        database = Database(Server(server.url), "postgres")
        database.execute("ALTER SYSTEM SET ssl = on", "SELECT pg_reload_conf()")
        is_encrypted = "SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()"
        wait_until(lambda: database.value(is_encrypted), "the server offers TLS")
        yield server


def test_a_password_from_anywhere_is_passed_on_and_shown_nowhere(dalang, a, other, tmp_path):
    url = a.add_reader()
    bare = a.url(a.reader)
    (tmp_path / "passwords").write_text(f"*:*:*:{a.reader}:{PASSWORD}\n")
    (tmp_path / "passwords").chmod(0o600)
    (tmp_path / "services").write_text(f"[shop]\npassword={PASSWORD}\n")
    with Server(other.url).database() as b:
        b.execute("CREATE TABLE ids AS SELECT generate_series(1, 4) AS id")
        for target, env in (
            (url, {}),
            (bare, {"PGPASSWORD": PASSWORD}),
            (bare, {"PGPASSFILE": "passwords"}),
            (f"{bare}?service=shop", {"PGSERVICEFILE": "services"}),
        ):
            result = dalang.sql(SQL, *attach(a=target, b=b.target), *DIRECT, env=env)
            assert (result.value, direct_channels(result)) == ("20", ["postgres_fdw"])
            assert PASSWORD not in json.dumps(result.stats) + result.stderr
        assert PASSWORD not in json.dumps(dalang.explain(SQL, *attach(a=url, b=b.target), *DIRECT))
        wait_until_clean(a, b)
    log = (other.data_dir / "server.log").read_text()
    assert "CREATE USER MAPPING" in log
    assert PASSWORD not in log


def test_a_password_with_any_characters(dalang, a, b):
    a.add_reader()
    password = "a'b\"c\\d,$$ é%L\\."
    a.execute(f"ALTER ROLE {a.reader} PASSWORD $x${password}$x$")
    result = dalang.sql(SQL, *attach(a=a.url(a.reader), b=b.target), *DIRECT, env={"PGPASSWORD": password})
    assert (result.value, direct_channels(result)) == ("20", ["postgres_fdw"])


def test_each_missing_right_is_named(dalang, a, b):
    sources = attach(a=a.add_reader(), b=b.add_reader())

    def assert_needs(*reasons):
        result = dalang.sql(SQL, *sources, *DIRECT)
        assert result.value == "20"
        assert_fell_back(result, *reasons)

    assert_needs("CREATE EXTENSION postgres_fdw")
    b.execute("CREATE EXTENSION postgres_fdw")
    assert_needs("GRANT USAGE ON FOREIGN DATA WRAPPER")
    b.execute(f"GRANT USAGE ON FOREIGN DATA WRAPPER postgres_fdw TO {b.reader}")
    result = dalang.sql(SQL, *sources, *DIRECT)
    assert (result.value, direct_channels(result)) == ("20", ["postgres_fdw"])
    b.execute(f"REVOKE TEMP ON DATABASE {b.name} FROM PUBLIC")
    assert_needs("temporary tables")
    wait_until_clean(a, b)


def test_a_column_that_the_role_may_not_read_stays_unread(dalang, a, b):
    url = a.add_reader()
    a.execute(f"REVOKE SELECT ON numbers FROM {a.reader}", f"GRANT SELECT (id) ON numbers TO {a.reader}")
    dalang.sql(SQL, *attach(a=url, b=b.target), *DIRECT).failed("permission denied", '"n"')


def test_an_address_that_leads_nowhere(dalang, a, b):
    with socket.socket() as closed, socket.create_server(("127.0.0.1", 0)) as silent:
        closed.bind(("127.0.0.1", 0))
        for listener, reason in ((closed, "refused"), (silent, "no answer in time")):
            address = f"sources.a.direct_address=b=127.0.0.1:{listener.getsockname()[1]}"
            options = settings(address, "sources.a.connect_timeout=1s")
            result = dalang.sql(SQL, *attach(a=a.target, b=b.target), *DIRECT, *options)
            assert result.value == "20"
            assert_fell_back(result, reason, "sources.a.direct_address")


def test_an_address_that_leads_to_a_like_server(dalang, a, b, other):
    elsewhere = Server(other.url)
    elsewhere.query(f"CREATE DATABASE {a.name}")
    Database(elsewhere, a.name).execute("CREATE TABLE numbers AS SELECT 1 AS id, 999 AS n")
    address = settings(f"sources.a.direct_address=127.0.0.1:{other.port}")
    result = dalang.sql(SQL, *attach(a=a.target, b=b.target), *DIRECT, *address)
    assert result.value == "20"
    assert_fell_back(result, "another server")


def test_tls_is_never_weakened(dalang, b, other, tmp_path):
    certificate = other.data_dir / "server.crt"
    with Server(other.url).database() as a:
        a.execute("CREATE VIEW numbers AS SELECT 1 AS id, ssl::int AS n FROM pg_stat_ssl WHERE pid = pg_backend_pid()")

        def run(query, *more):
            result = dalang.sql(SQL, *attach(a=a.target + query, b=b.target), *DIRECT, *settings(*more))
            assert result.value == "1"
            return result

        verified = f"?sslmode=verify-full&sslrootcert={certificate}"
        assert direct_channels(run("")) == direct_channels(run(verified)) == ["postgres_fdw"]
        assert_fell_back(run(verified, "sources.a.direct_address=localhost"), "does not match host name")
        # With a root certificate, `require` checks it. It must not stop doing so where the file is missing.
        missing = f"sources.a.direct_root_certificate={tmp_path}/none.crt"
        assert_fell_back(run(f"?sslmode=require&sslrootcert={certificate}", missing), "root certificate")
        assert_fell_back(run("", f"sources.a.direct_address=127.0.0.1:{b.server.port}"), "SSL was required")


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_job_ends_both_queries_and_leaves_nothing(dalang, a, b, ending):
    with dalang.start("sql", SLOW, *attach(a=a.target, b=b.target), *DIRECT) as process:
        wait_for_guest(a, "dalang_fdw", "PgSleep")
        assert set(left_over(b)) == {"dalang"}
        # It holds up no other job, though neither has the extension.
        assert direct_channels(dalang.sql(SQL, *attach(a=a.target, b=b.target), *DIRECT)) == ["postgres_fdw"]
        process.send_signal(ending)
        assert process.wait() in (130, -signal.SIGKILL)
    wait_until_clean(a, b)


def test_the_producer_keeps_its_time_limit_and_is_not_written(dalang, a, b):
    sources = attach(a=a.target, b=b.target)
    limit = settings("sources.a.statement_timeout=300ms")
    dalang.sql(SLOW, *sources, *DIRECT, *limit).failed("sources.a.statement_timeout")
    a.execute("CREATE SEQUENCE counter", "CREATE VIEW counting AS SELECT 1 AS id, nextval('counter') AS n")
    dalang.sql("FROM a.counting JOIN b.ids USING (id)", *sources, *DIRECT).failed("read-only")
    assert not a.value("SELECT is_called FROM counter")


@pytest.mark.parametrize(
    ("setting", "message"),
    [
        ("share_credentials_with=sprak", 'Did you mean "spark"'),
        ("direct_address=host:port", "HOST:PORT"),
        (f"direct_address=postgresql://u:{PASSWORD}@host", "HOST:PORT"),
        ("direct_address=c=host", '"c" is neither'),
    ],
)
def test_bad_settings(dalang, a, b, setting, message):
    result = dalang.sql(SQL, *attach(a=a.target, b=b.target), *settings(f"sources.a.{setting}"))
    result.failed(f"sources.a.{setting.partition('=')[0]}", message, status=2)
    assert PASSWORD not in result.stderr

"""libpq's own habits, and time-outs."""

import socket
import subprocess

import pytest

from tests.support.command import attach, settings
from tests.support.postgres import PASSWORD, Database, Server
from tests.support.waiting import wait_until
from tools.postgres import PostgresServer
from tools.postgres_account import give_to_server


@pytest.fixture
def whoami(pg):
    pg.execute(
        "CREATE VIEW whoami AS SELECT current_user::text AS role, current_setting('application_name') AS application"
    )
    pg.add_reader()
    return pg


@pytest.mark.parametrize(("suffix", "expected"), [("", "dalang"), ("?application_name=nightly", "nightly")])
def test_application_name(dalang, whoami, suffix, expected):
    assert dalang.sql("SELECT application FROM whoami", *attach(pg=whoami.target + suffix)).value == expected


def test_pg_variables(dalang, whoami):
    env = {
        "PGHOST": whoami.server.host,
        "PGPORT": str(whoami.server.port),
        "PGDATABASE": whoami.name,
        "PGUSER": whoami.reader,
        "PGPASSWORD": PASSWORD,
    }
    assert dalang.sql("SELECT role FROM whoami", *attach(pg="postgresql://"), env=env).value == whoami.reader


def test_password_file(dalang, whoami, tmp_path):
    arguments = ["SELECT role FROM whoami", *attach(pg=whoami.url(whoami.reader))]
    dalang.sql(*arguments).failed("password")
    (tmp_path / ".pgpass").touch(mode=0o600)
    (tmp_path / ".pgpass").write_text(f"*:*:{whoami.name}:{whoami.reader}:{PASSWORD}\n")
    assert dalang.sql(*arguments).value == whoami.reader


def test_table_that_the_role_may_not_read(dalang, whoami):
    whoami.execute("CREATE TABLE salaries (n int)")
    dalang.sql("FROM pg.salaries", *attach(pg=whoami.url(whoami.reader, PASSWORD))).failed("salaries", "permission")


def make_certificate(folder):
    key, certificate = folder / "server.key", folder / "server.crt"
    request = "openssl req -x509 -noenc -days 2 -newkey rsa:2048 -subj /CN=test -addext subjectAltName=IP:127.0.0.1"
    subprocess.run([*request.split(), "-keyout", key, "-out", certificate], check=True, capture_output=True)
    return key, certificate


@pytest.fixture
def tls():
    """A database that offers TLS, and its server's certificate."""
    with PostgresServer() as server:
        key, certificate = make_certificate(server.data_dir)
        give_to_server(key)
        give_to_server(certificate)
        database = Database(Server(server.url), "postgres")
        database.execute(
            "CREATE VIEW link AS SELECT ssl FROM pg_stat_ssl WHERE pid = pg_backend_pid()",
            "ALTER SYSTEM SET ssl = on",
            "SELECT pg_reload_conf()",
        )
        wait_until(lambda: database.value("SELECT ssl FROM link"), "the server offers TLS")
        yield database, certificate


def test_tls_verifies_the_server(dalang, tls, tmp_path):
    database, certificate = tls
    url = f"{database.target}?sslmode=verify-full&sslrootcert="
    assert dalang.sql("FROM link", *attach(pg=f"{url}{certificate}")).value == "true"
    _, unrelated = make_certificate(tmp_path)
    dalang.sql("FROM pg.link", *attach(pg=f"{url}{unrelated}")).failed("certificate")


def test_statement_timeout(dalang, pg):
    pg.execute("CREATE VIEW slow AS SELECT 1 AS n FROM pg_sleep(600)")
    dalang.sql("FROM slow", *attach(pg=pg.target), *settings("sources.pg.statement_timeout=200ms")).failed("timeout")


def test_lock_timeout(dalang, pg):
    pg.execute("CREATE TABLE t (n int)")
    with pg.connect() as holder, holder.transaction():
        holder.execute("LOCK t")
        result = dalang.sql("FROM t", *attach(pg=pg.target), *settings("sources.pg.lock_timeout=200ms"))
    result.failed("lock", "timeout")


def test_connect_timeout(dalang):
    with socket.create_server(("127.0.0.1", 0)) as silent:
        url = f"postgresql://u@127.0.0.1:{silent.getsockname()[1]}/db"
        dalang.sql("FROM pg.t", *attach(pg=url), *settings("sources.pg.connect_timeout=1s")).failed("time")

"""Logins, TLS, snapshots, cancels and time-outs."""

import json
import signal
import socket
import struct
import subprocess
import threading
from contextlib import contextmanager

import pytest

from tests.support.command import attach, settings
from tests.support.mysql import PASSWORD
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from tools.mariadb import MariaDbServer
from tools.servers import HOST, free_port

MANY_ROWS = (
    "CREATE TABLE n AS WITH RECURSIVE r (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM r WHERE i < 999) SELECT i FROM r",
    "CREATE VIEW many AS SELECT a.i, REPEAT('x', 100) AS w FROM n AS a, n AS b, n AS c",
)


def test_check(dalang, my):
    my.execute("CREATE TABLE t (a INT)")
    url = my.add_user().replace("mysql:", "mariadb:")
    checked = dalang.run("check", *attach(m=url)).succeeded()
    assert f"database {my.name} as {my.name}@%, 1 table" in checked.stdout
    assert "without temporary tables" in checked.stdout


@pytest.mark.full
def test_calibrate(dalang, my):
    dalang.run("calibrate", *attach(m=my.target)).succeeded()
    profile = (dalang.state / "profile.json").read_text()
    assert "lookup" in json.loads(profile)["platforms"][f"mysql {HOST}:{my.server.port}"]["slowness"]
    assert my.tables() == []


def test_a_password_is_never_shown(dalang, my):
    my.execute("CREATE TABLE t AS SELECT 1 AS a")
    url = my.add_user()
    runs = [dalang.sql("FROM t", *attach(m=url)).succeeded(), dalang.run("explain", "FROM t", *attach(m=url))]
    runs.append(dalang.sql("FROM t", *attach(m=url.replace(PASSWORD, f"{PASSWORD}x"))).failed("Access denied"))
    runs.append(
        dalang.sql("FROM t", *attach(m=f"mysql://u:{PASSWORD}@{HOST}:{free_port()}/d")).failed("cannot connect")
    )
    for wrong, problem in [
        (f"mysql://u:1/{PASSWORD}@{HOST}/d", "%2F"),
        (f"mysql://u:{PASSWORD}/d", "port"),
        (f"mysql://u:{PASSWORD}%@{HOST}/d", "%25"),
        (f"mysql://u:{PASSWORD}@{HOST}", "no database"),
        (f"mysql://{HOST}/d?password=a&{PASSWORD}", "unknown parameter"),
        (f"mysql://u:{PASSWORD}@{HOST}/d?ssl-mode=verify_identity", "ssl-ca"),
    ]:
        runs.append(dalang.sql("SELECT 1", *attach(m=wrong)).failed(problem, status=2))
    for run in runs:
        assert PASSWORD not in run.stdout + run.stderr + json.dumps(run.stats)


def test_wayangs_jdbc_url_is_attached(dalang, my):
    my.execute("CREATE TABLE t AS SELECT 7 AS a")
    my.add_user()
    url = f"jdbc:mariadb://{HOST}:{my.server.port}/{my.name}?user={my.name}"
    (dalang.folder / "w.properties").write_text(
        f"wayang.shop.jdbc.url = {url}\nwayang.shop.jdbc.password = {PASSWORD}\n"
    )
    assert dalang.sql("FROM shop.t", "-c", "w.properties").value == "7"


def _certificate(folder, name):
    key, certificate = folder / f"{name}.key", folder / f"{name}.pem"
    request = ["openssl", "req", "-x509", "-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256", "-nodes"]
    subprocess.run(
        [*request, "-subj", f"/CN={name}", "-keyout", key, "-out", certificate], check=True, capture_output=True
    )
    return key, certificate


def test_tls(dalang, tmp_path):
    key, certificate = _certificate(tmp_path, "localhost")
    _, stranger = _certificate(tmp_path, "stranger")

    def check(url):
        run = dalang.run("check", *attach(m=url))
        return run.status, run.stdout + run.stderr

    with MariaDbServer([f"--ssl-key={key}", f"--ssl-cert={certificate}"]) as server:
        for query in ("", "?ssl-mode=required", f"?ssl-ca={certificate}"):
            assert "with TLS" in check(server.url + query)[1], query
        assert "without TLS" in check(f"{server.url}?ssl-mode=disabled")[1]
        status, output = check(f"{server.url}?ssl-ca={stranger}")
        assert status == 1
        assert "certificate" in output


def _packet(number, payload):
    return struct.pack("<I", len(payload) | number << 24) + payload


@contextmanager
def _mock_server(answers):
    """A server without TLS that gives these answers, the first to the login. Yields its URL and all that it is sent."""
    received = bytearray()
    greeting = b"\x0a8.0.0\0" + struct.pack("<I8sxHBHHB10x", 1, b"12345678", 0xF7FF, 45, 2, 0x8, 21)
    greeting += b"123456789012\0mysql_native_password\0"

    def serve():
        connection, _ = listener.accept()
        with connection:
            connection.sendall(_packet(0, greeting))
            for answer in answers:
                if not (request := connection.recv(1 << 16)):
                    return
                received.extend(request)
                connection.sendall(_packet(request[3] + 1, answer))
            received.extend(connection.recv(1 << 16))

    with socket.create_server((HOST, 0)) as listener:
        listener.settimeout(PATIENCE_SECONDS)
        thread = threading.Thread(target=serve)
        thread.start()
        yield f"mysql://u:{PASSWORD}@{HOST}:{listener.getsockname()[1]}/d", received
        thread.join()


def test_a_server_that_asks_for_a_file_gets_none(dalang):
    private = dalang.folder / "private.txt"
    private.write_text("for no server")
    with _mock_server([b"\0\0\0\2\0\0\0", b"\xfb" + bytes(private)]) as (url, received):
        dalang.sql("FROM m.t", *attach(m=url)).failed('source "m"')
    assert b"SET NAMES" in received
    assert b"for no server" not in received


def test_a_server_that_asks_for_the_plain_password_gets_none(dalang):
    with _mock_server([b"\xfemysql_clear_password\0"]) as (url, received):
        dalang.sql("FROM m.t", *attach(m=url)).failed("mysql_clear_password")
    assert PASSWORD.encode() not in received


def test_required_tls_sends_no_login_without_it(dalang):
    with _mock_server([]) as (url, received):
        dalang.sql("FROM m.t", *attach(m=f"{url}?ssl-mode=required")).failed("ssl-mode")
    assert not received


def test_a_silent_server_times_out(dalang):
    with socket.create_server((HOST, 0)) as listener:
        url = f"mysql://u@{HOST}:{listener.getsockname()[1]}/d"
        dalang.sql("FROM m.t", *attach(m=url), *settings("sources.m.connect_timeout=100ms")).failed("connect_timeout")


def test_a_job_reads_one_snapshot(dalang, my):
    my.execute(
        "CREATE TABLE t AS SELECT 1 AS a", f"CREATE VIEW gate AS SELECT GET_LOCK('{my.name}', 59 + a) AS b FROM t"
    )
    # The second stage cannot start before the first has ended.
    query = "SELECT count(*) FROM t WHERE a IN (SELECT md5(b::VARCHAR).length() - 31 FROM gate)"
    with my.connect() as other:
        other.query(f"DO GET_LOCK('{my.name}', 0)")
        with dalang.start("sql", query, *attach(m=my.target), "--prefer", "mysql") as process:
            wait_until(lambda: any("gate" in sql and "LIMIT 0" not in sql for sql in my.running()), "the job waits")
            other.query("INSERT INTO t VALUES (1)")
            other.query(f"DO RELEASE_LOCK('{my.name}')")
            assert process.communicate(timeout=PATIENCE_SECONDS)[0].split()[-1] == b"1"


def test_an_interrupt_kills_the_query(dalang, my):
    my.execute("CREATE TABLE t AS SELECT 600 AS s", "CREATE VIEW slow AS SELECT SLEEP(s) AS a FROM t")
    with dalang.start("sql", "FROM slow", *attach(m=my.target)) as process:
        wait_until(lambda: any('"a" FROM' in sql for sql in my.running()), "the query runs")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130
    assert not my.running()


def test_time_outs(dalang, my):
    my.execute(*MANY_ROWS)
    options = attach(m=my.target)
    slow = ("SELECT max(i) FROM many", "--prefer", "mysql")
    dalang.sql(*slow, *options, *settings("sources.m.statement_timeout=200ms")).failed("statement_timeout")
    dalang.sql(*slow, *options, "--timeout", "300ms").failed("timeout")
    assert not my.running()
    with my.connect() as other:
        other.query("LOCK TABLES n WRITE")
        dalang.sql("FROM n", *options, *settings("sources.m.lock_timeout=1s")).failed("lock_timeout")


def test_rows_are_streamed_and_a_limit_elsewhere_ends_them(dalang, my):
    my.execute(*MANY_ROWS)
    query = "SELECT count(*) FROM (FROM many LIMIT 5)"
    assert dalang.sql(query, *attach(m=my.target), *settings("sources.m.pushdown=filters")).value == "5"
    assert not my.running()


def test_a_lost_connection_is_an_error(dalang, my):
    my.execute(*MANY_ROWS)
    with dalang.start("sql", "FROM many", *attach(m=my.target)) as process:
        process.stdout.readline()
        ((thread,),) = my.server.query(f"SELECT ID FROM information_schema.PROCESSLIST WHERE DB = '{my.name}'")
        my.server.query(f"KILL {thread}")
        errors = process.communicate(timeout=PATIENCE_SECONDS)[1].decode()
    assert process.returncode == 1
    assert 'source "m"' in errors


def test_no_client_library_is_loaded_for_other_queries(dalang):
    loaded = dalang.run("sql", "SELECT 1", env={"LD_DEBUG": "files"}).succeeded().stderr
    assert "libdalang.so" in loaded
    assert "libmariadb" not in loaded
    assert "libadbc" not in loaded

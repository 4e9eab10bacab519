"""The settings that lead to Spark, and jobs that must not go there. None of these needs a server."""

import socket

import pytest

from tests.support.command import settings
from tests.support.placement import platforms

SECRET = "s3cr3t-t0ken"
QUERY = "SELECT k, count(*) AS n FROM 'rows.csv' GROUP BY k ORDER BY k"


@pytest.fixture(autouse=True)
def _rows(tmp_path):
    (tmp_path / "rows.csv").write_text("k\n1\n2\n2\n")


@pytest.fixture
def listener():
    """A port that takes connections and never answers."""
    with socket.create_server(("127.0.0.1", 0)) as listening:
        listening.setblocking(False)
        yield listening


def remote(listener, rest=""):
    return f"spark.remote=sc://127.0.0.1:{listener.getsockname()[1]}{rest}"


def was_called(listener):
    try:
        listener.accept()[0].close()
    except BlockingIOError:
        return False
    return True


def test_a_small_job_neither_connects_nor_loads_grpc(dalang, listener):
    result = dalang.sql(QUERY, *settings(remote(listener)), env={"LD_DEBUG": "files"})
    assert result.rows == [("1", "1"), ("2", "2")]
    assert platforms(result.stats) == {"duckdb"}
    assert "libdalang.so" in result.stderr
    assert "libgrpc" not in result.stderr
    assert not was_called(listener)


def test_explain_shows_sparks_sql_without_connecting_and_without_the_token(dalang, listener):
    result = dalang.run("explain", QUERY, *settings(remote(listener, f"/;token={SECRET}")), "--prefer", "spark")
    assert "GROUP BY" in result.succeeded().stdout
    assert "dalang_rows1 = input 1" in result.stdout
    assert SECRET not in result.stdout + result.stderr
    assert not was_called(listener)


@pytest.mark.parametrize(
    ("url", "problem"),
    [
        ("spark://localhost:7077", "must start with sc://"),
        ("sc://", "no valid host"),
        ("sc://local host", "no valid host"),
        ("sc://localhost:0", "no valid port"),
        ("sc://localhost:70000", "no valid port"),
        (f"sc://localhost:{SECRET}", "no valid port"),
        ("sc://[::g]:1", "IPv6"),
        (f"sc://me:{SECRET}@localhost", "no login"),
        (f"sc://localhost/{SECRET}", "no path"),
        (f"sc://localhost/;{SECRET}", "NAME=VALUE"),
        (f"sc://localhost/;use_ssl={SECRET}", "neither true nor false"),
        (f"sc://localhost/;token={SECRET}%0A", "printable ASCII"),
        (f"sc://localhost/;x-id={SECRET}%0A", "header"),
        ("sc://localhost/;session_id=1", "takes no session_id"),
        (f"sc://cluster.invalid/;use_ssl=false;token={SECRET}", "never sent in clear"),
        (f"sc://127.0.0.1.invalid/;use_ssl=false;token={SECRET}", "never sent in clear"),
        (f"sc://cluster.invalid/;authorization={SECRET}", "never sent in clear"),
    ],
)
def test_a_wrong_url_is_refused_and_not_shown(dalang, url, problem):
    result = dalang.run("explain", "SELECT 1", *settings(f"spark.remote={url}")).failed(problem, status=2)
    assert SECRET not in result.stderr


@pytest.mark.parametrize("key", ["spark.sql.ansi.enabled", "spark.sql.session.timeZone", "spark.sql.legacy.sizeOfNull"])
def test_a_setting_that_would_change_answers_is_refused(dalang, listener, key):
    options = settings(remote(listener), f"spark.conf.{key}=false")
    dalang.run("explain", "SELECT 1", *options).failed(f"spark.conf.{key} cannot be set", status=2)


def test_a_closed_port_fails_at_once(dalang, listener):
    options = settings(remote(listener, f"/;token={SECRET}"))
    listener.close()
    result = dalang.sql(QUERY, *options, "--prefer", "spark").failed("cannot connect to Spark at 127.0.0.1:", "refused")
    assert SECRET not in result.stderr + str(result.stats)


def test_a_silent_server_fails_at_the_timeout(dalang, listener):
    options = settings(remote(listener), "spark.connect_timeout=300ms")
    dalang.sql(QUERY, *options, "--prefer", "spark").failed("does not answer within spark.connect_timeout")


def test_authorities_must_be_certificates_and_need_tls(dalang, listener):
    options = [*settings("spark.ca_file=rows.csv"), "--prefer", "spark"]
    dalang.sql(QUERY, *options, *settings(remote(listener))).failed("use_ssl=true", status=2)
    dalang.sql(QUERY, *options, *settings(remote(listener, "/;use_ssl=true"))).failed("PEM", "rows.csv", status=2)
    assert not was_called(listener)


def test_wayangs_properties_can_name_the_server(dalang, listener):
    (dalang.folder / "wayang.properties").write_text(remote(listener) + "\n")
    assert "spark" in platforms(dalang.explain(QUERY, "-c", "wayang.properties", "--prefer", "spark"))

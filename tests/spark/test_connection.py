"""TLS, tokens, dropped connections, cancelling, and the end of a session."""

import signal
import socket
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest

import dalang as package
from tests.spark.watching import ENDLESS, User, port_of, run_python, write_numbers
from tests.support.command import settings
from tests.support.placement import platforms_running
from tests.support.tls import make_certificate, tls_proxy
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from tools.proxy import Proxy
from tools.spark import SMALL_QUERIES, SparkServer

TOKEN = "s3cr3t=t0ken"
SUM = "SELECT sum(n) AS total FROM (VALUES (1), (2)) t(n)"


def assert_summed_on_spark(result):
    assert result.value == "3"
    assert platforms_running(result.stats, "aggregate") == {"spark"}


@pytest.fixture(scope="module")
def guarded():
    """A server that wants a token, and whose defaults would give other answers."""
    own = {"spark.connect.authenticate.token": TOKEN, "spark.sql.ansi.enabled": "false"}
    with SparkServer(SMALL_QUERIES | own, jdbc=False) as server:
        yield server


def test_tls_needs_a_trusted_certificate_for_the_host(dalang, spark, tmp_path):
    certificate = make_certificate(tmp_path)
    with tls_proxy(port_of(spark.url), certificate) as port:

        def run(url, *more):
            return dalang.sql(SUM, "--prefer", "spark", *settings(f"spark.remote={url}", *more))

        trust = f"spark.ca_file={certificate}"
        assert_summed_on_spark(run(f"sc://localhost:{port}/;use_ssl=true", trust))
        run(f"sc://localhost:{port}/;use_ssl=true").failed("is not trusted", "spark.ca_file")
        run(f"sc://127.0.0.1:{port}/;use_ssl=true", trust).failed("is for another host")
        run(f"sc://127.0.0.1:{port}").failed("use_ssl=true")
        run(f"{spark.url}/;use_ssl=true").failed("TLS")


def test_the_token_is_sent_and_never_shown(dalang, guarded, tmp_path):
    certificate = make_certificate(tmp_path)
    with tls_proxy(port_of(guarded.url), certificate) as port:
        url = f"sc://localhost:{port}/;use_ssl=true"
        options = settings(f"spark.ca_file={certificate}", "learning.enabled=true")
        query = [SUM, "--prefer", "spark", *options]
        results = [
            dalang.sql(*query, *settings(f"spark.remote={url}")).failed("wants a token"),
            dalang.sql(*query, *settings(f"spark.remote={url};token=not{TOKEN}")).failed("refused the token"),
            dalang.run("check", *options, *settings(f"spark.remote={url};token={TOKEN.replace('=', '%3D')}")),
            dalang.sql(*query, *settings(f"spark.remote={url}"), env={"DALANG_SPARK_TOKEN": TOKEN}),
        ]
    assert "over TLS" in results[2].succeeded().stdout
    assert_summed_on_spark(results[3])
    stored = [file.read_text(errors="replace") for file in dalang.state.rglob("*") if file.is_file()]
    assert stored
    assert "t0ken" not in "".join(stored + [f"{result.stdout}{result.stderr}{result.stats}" for result in results])


def test_the_servers_defaults_change_no_answer(dalang, guarded):
    write_numbers(dalang, few=3)
    options = [*settings(f"spark.remote={guarded.url}", f"spark.token={TOKEN}"), "--prefer", "spark"]
    dalang.sql("SELECT i + 9223372036854775807 FROM 'few.parquet'", *options).failed("Spark: ", "overflow")


def test_a_restarted_server_gets_a_new_session_for_the_next_job(spark, guarded):
    with Proxy(port_of(spark.url)) as proxy:
        url = f"{proxy.url_for(spark.url)}/;token={TOKEN}"
        with package.Context(settings={"spark.remote": url, "prefer": "spark"}) as context:
            assert context.sql(SUM).collect() == [(3,)]
            proxy.cut(new_target_port=port_of(guarded.url))
            assert context.sql(SUM).collect() == [(3,)]


def test_no_proxy_variable_redirects_loopback(dalang, spark):
    with socket.create_server(("127.0.0.1", 0)) as trap:
        proxy = f"http://127.0.0.1:{trap.getsockname()[1]}"
        variables = dict.fromkeys(("grpc_proxy", "https_proxy", "http_proxy"), proxy) | {
            "no_proxy": "",
            "no_grpc_proxy": "",
        }
        dalang.run("check", *settings(f"spark.remote={spark.url}"), env=variables).succeeded()


@contextmanager
def cutting(proxy, step_bytes, **how):
    """Cuts the connections each time that so many more bytes have crossed, in either direction."""
    done = threading.Event()

    def watch():
        last = 0
        while not done.wait(0.005):
            counters = proxy.counters()
            if counters.bytes_to_client + counters.bytes_to_server > last + step_bytes:
                proxy.cut(**how)
                last = counters.bytes_to_client + counters.bytes_to_server

    thread = threading.Thread(target=watch)
    thread.start()
    try:
        yield
    finally:
        done.set()
        thread.join()


@pytest.mark.parametrize("silently", [False, pytest.param(True, marks=pytest.mark.full)])
def test_a_result_survives_cut_connections(dalang, spark, silently):
    write_numbers(dalang, many=60_000)
    # Each batch has several chunks, so that cuts fall between those too.
    query = "SELECT i, repeat('x', 200) || i::VARCHAR AS s FROM 'many.parquet' ORDER BY i"
    with Proxy(port_of(spark.url), megabits=200) as proxy, cutting(proxy, 3_500_000, silently=silently):
        patience = "spark.connect_timeout=" + ("4s" if silently else "1min")
        options = [*User(spark, proxy.url_for(spark.url)).options, *settings("spark.compression=none", patience)]
        result = dalang.sql(query, *options)
    assert result.rows == [(str(i), "x" * 200 + str(i)) for i in range(60_000)]
    assert platforms_running(result.stats, "sort") == {"spark"}
    assert proxy.counters().connections >= 3


@contextmanager
def endless_job(dalang, user, *options):
    write_numbers(dalang, many=20_000_000, few=5_000)
    with dalang.start("sql", ENDLESS, *user.options, *options) as process:
        wait_until(lambda: process.poll() is not None or user.is_at_work(), "the Spark job runs")
        assert process.poll() is None, process.stderr.read()
        yield process


def test_ctrl_c_stops_the_spark_job_and_ends_the_session(dalang, spark):
    user = User(spark)
    with endless_job(dalang, user) as process:
        assert user.sessions() == [True]
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130
    wait_until(user.is_idle, "the Spark job has stopped")
    wait_until(lambda: user.sessions() == [False], "the session has ended")


@pytest.mark.full
def test_a_cancel_stops_the_spark_job_while_the_session_goes_on(dalang, spark, monkeypatch):
    write_numbers(dalang, many=20_000_000, few=5_000)
    monkeypatch.chdir(dalang.folder)
    user = User(spark)
    with package.Context(settings=user.settings) as context, ThreadPoolExecutor(1) as pool:
        job = context.sql(ENDLESS).to_memory().job()
        run = pool.submit(job.run)
        try:
            wait_until(lambda: run.done() or user.is_at_work(), "the Spark job runs")
        finally:
            job.cancel()
        with pytest.raises(package.Cancelled):
            run.result()
        wait_until(user.is_idle, "the Spark job has stopped")
        assert user.jobs("failed")
        assert context.sql(SUM).collect() == [(3,)]
        assert user.sessions() == [True]


@pytest.mark.full
def test_a_reader_that_has_had_enough_stops_the_spark_job(dalang, spark, monkeypatch):
    write_numbers(dalang, many=20_000_000, few=5_000)
    monkeypatch.chdir(dalang.folder)
    user = User(spark)
    query = """SELECT i FROM 'few.parquet'
               UNION ALL SELECT a.i FROM 'many.parquet' a, 'few.parquet' b WHERE a.i < b.i - 5000 + a.i % 2"""
    with package.Context(settings=user.settings) as context:
        with context.sql(query).stream() as batches:
            next(iter(batches))
            wait_until(user.is_at_work, "the Spark job runs")
        wait_until(user.is_idle, "the Spark job has stopped")
        assert user.jobs("failed")


@pytest.mark.full
def test_a_server_that_stays_away_fails_the_job(dalang, spark):
    with Proxy(port_of(spark.url)) as proxy:
        user = User(spark, proxy.url_for(spark.url))
        write_numbers(dalang, many=300_000)
        options = [*user.options, *settings("spark.reconnect_timeout=300ms", "spark.compression=none")]
        with socket.socket() as closed:
            closed.bind(("127.0.0.1", 0))
            with cutting(proxy, 1_000_000, new_target_port=closed.getsockname()[1]):
                result = dalang.sql(
                    "SELECT i, repeat('x', 100) || i::VARCHAR FROM 'many.parquet'", *options, "-o", "out.csv"
                )
    result.failed("lost the connection to Spark", "spark.reconnect_timeout")
    assert not (dalang.folder / "out.csv").exists()


@pytest.mark.full
def test_a_fork_gets_a_clear_error_and_leaves_the_parents_session(dalang, spark):
    user = User(spark)
    script = f"""
import os, sys, dalang
context = dalang.Context(settings={user.settings})
print(context.sql({SUM!r}).collect(), flush=True)
if os.fork() == 0:
    try:
        dalang.Context(settings={user.settings}).sql({SUM!r}).collect()
    except dalang.Error as error:
        print(error)
    sys.exit(0)
assert os.wait()[1] == 0
print(context.sql({SUM!r}).collect())
"""
    before, in_fork, after = run_python(dalang, script).splitlines()
    assert before == after == "[Row(total=3)]"
    assert "gRPC does not survive a fork" in in_fork
    wait_until(lambda: user.sessions() == [False], "the one session has ended")

"""Threads, Ctrl-C, closing, forking and the end of the interpreter."""

import contextlib
import os
import signal
import socket
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pyarrow as pa
import pytest

import dalang
from tests.support.waiting import wait_until

ENDLESS = "SELECT sum(hash(range)) FROM range(1000000000000)"
SLEEPY = "CREATE VIEW sleepy AS SELECT 1 AS x FROM pg_sleep(600)"


def interrupted(work, once):
    """Presses Ctrl-C from another thread, which can run only if `work` lets go of the GIL."""

    def press():
        try:
            once()
        finally:
            os.kill(os.getpid(), signal.SIGINT)

    # A process that a shell started in the background ignores the signal.
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    thread = threading.Thread(target=press)
    try:
        with pytest.raises(KeyboardInterrupt):
            thread.start()
            work()
    finally:
        thread.join()
        signal.signal(signal.SIGINT, before)


def consume(table):
    """pyarrow can only be told of an error, so KeyboardInterrupt follows at Python's next look at its signals."""
    with contextlib.suppress(OSError):
        pa.table(table)
    time.sleep(0)


@pytest.mark.parametrize(
    "read",
    [
        lambda ctx: ctx.table("pg.sleepy").to_arrow(),
        lambda ctx: list(ctx.table("pg.sleepy")),
        lambda ctx: consume(ctx.table("pg.sleepy")),
        lambda ctx: ctx.execute("CREATE TABLE pg.copy AS FROM pg.sleepy"),
    ],
    ids=["to_arrow", "iteration", "consumer", "execute"],
)
def test_ctrl_c_stops_the_query_in_the_database(pg, read):
    pg.execute(SLEEPY)
    with dalang.Context({"pg": pg.target}) as ctx:
        interrupted(lambda: read(ctx), lambda: wait_until(lambda: "PgSleep" in pg.wait_events(), "it runs"))
        wait_until(lambda: "PgSleep" not in pg.wait_events(), "the database has stopped")
        assert ctx.last_report.status == "interrupted"
        assert ctx.sql("SELECT 1").item() == 1
    assert pg.value("SELECT to_regclass('copy')") is None


@pytest.mark.parametrize(
    "work", [lambda ctx: ctx.check(), lambda ctx: ctx.table("pg.t").fields()], ids=["check", "fields"]
)
def test_ctrl_c_stops_connecting_to_a_silent_server(work):
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(60)
        clients = []
        ctx = dalang.Context({"pg": f"postgresql://nobody@127.0.0.1:{server.getsockname()[1]}/db?connect_timeout=600"})
        interrupted(lambda: work(ctx), lambda: clients.append(server.accept()[0]))
        clients[0].close()


@pytest.mark.parametrize("stop", [lambda ctx, job: job.cancel(), lambda ctx, job: ctx.close()], ids=["cancel", "close"])
def test_another_thread_stops_a_job(ctx, stop):
    job = ctx.sql(ENDLESS).to_memory().job()
    with ThreadPoolExecutor() as pool:
        running = pool.submit(job.run)
        wait_until(lambda: job.report().stages, "the job is planned")
        with pytest.raises(dalang.UsageError, match="running already"):
            job.run()
        stop(ctx, job)
        assert isinstance(running.exception(), dalang.Cancelled)
    assert job.report().status == "interrupted"


def test_ctrl_c_reaches_a_callback_that_never_returns(ctx):
    called = threading.Event()

    def spin(batch):
        while True:
            called.set()

    interrupted(ctx.sql("SELECT 1").to_batch_callback(spin).job().run, called.wait)
    assert ctx.last_report.status == "interrupted"


def test_a_stream_may_be_dropped_inside_its_own_job(ctx):
    """As the garbage collector does, on whichever thread runs Python code."""
    streams, started = [], threading.Event()

    def drop(x: int) -> int:
        started.wait()
        streams.clear()
        return x

    ctx.add_function("drop_stream", drop)
    streams.append(ctx.sql("SELECT drop_stream(range) FROM range(1)").stream())
    started.set()
    wait_until(lambda: ctx.last_report.status == "interrupted", "the job has ended")
    assert streams == []


def test_many_threads_share_a_context(ctx):
    def total(n):
        value = ctx.sql("SELECT sum(x) + $n FROM t", n=n, t=pa.table({"x": np.arange(n)})).item()
        return value, ctx.last_report.stages[0].rows

    with ThreadPoolExecutor(6) as pool:
        assert list(pool.map(total, range(1, 31))) == [(n * (n + 1) // 2, n) for n in range(1, 31)]


def test_closing_frees_connections_whatever_still_refers_to_the_context(pg):
    pg.execute("CREATE TABLE t AS SELECT generate_series(1, 300000) AS x")
    with dalang.Context({"pg": pg.target}) as ctx:
        table = ctx.table("pg.t")
        result = table.count().to_memory()
        job = result.job()
        job.run()
        reader = pa.RecordBatchReader.from_stream(table)
        begin, delete, commit = ctx.statements("BEGIN; DELETE FROM pg.t WHERE x = 1; COMMIT")
        begin.job().run()
        delete.job().run()
    pg.wait_for_clients_to_leave()
    assert result.result.rows() == [(pg.value("SELECT count(*) FROM t"),)] == [(300_000,)]
    assert (ctx.closed, job.report().rows) == (True, 1)
    for use in (table.collect, job.run, commit.job, ctx.check, lambda: ctx.sql("SELECT 1")):
        with pytest.raises(dalang.UsageError, match="closed"):
            use()
    with pytest.raises(OSError, match="interrupted"):
        reader.read_all()


def test_dropping_a_context_frees_its_connections(pg):
    pg.execute("CREATE TABLE t AS SELECT 1 AS x")
    assert dalang.Context({"pg": pg.target}).table("pg.t").item() == 1
    pg.wait_for_clients_to_leave()


def test_a_forked_child_is_refused_and_leaves_the_parent_alone(python, pg):
    pg.execute("CREATE TABLE t AS SELECT 1 AS x")
    script = """
        import os, sys, warnings, dalang
        warnings.simplefilter("ignore", DeprecationWarning)
        with dalang.Context({"pg": sys.argv[1]}) as ctx:
            table = ctx.table("pg.t")
            stream = ctx.sql("FROM range(1000000000000)").stream()
            table.collect()
            if os.fork() == 0:
                for use in (table.collect, lambda: next(stream), ctx.check):
                    try:
                        use()
                    except dalang.UsageError as error:
                        print("forked" in str(error))
                print(dalang.Context().sql("SELECT 2").item())
                sys.exit()
            print(os.wait()[1], table.item())
    """
    assert python(script, pg.target).split() == ["True", "True", "True", "2", "0", "1"]


def test_the_interpreter_ends_cleanly_with_work_under_way(python):
    script = f"""
        import atexit, threading, time
        atexit.register(lambda: print(ctx.sql("SELECT sum(x) FROM frame").item()))
        import dalang, numpy, pyarrow
        ctx = dalang.Context()
        ctx.add_table("frame", pyarrow.table({{"x": numpy.arange(1000)}}))
        unread = pyarrow.RecordBatchReader.from_stream(ctx.sql("FROM frame, range(1000000000000)"))
        shared = ctx.from_arrow(pyarrow.table({{"x": numpy.arange(1000)}})).stream()
        job = ctx.sql("{ENDLESS}").to_memory().job()
        threading.Thread(target=job.run, daemon=True).start()

        def churn():
            while True:
                ctx.sql("FROM t", t=pyarrow.table({{"x": numpy.arange(9)}})).to_batch_callback(len).job().run()

        threading.Thread(target=churn, daemon=True).start()
        while not job.report().stages:
            time.sleep(0.01)
    """
    assert python(script) == "499500\n"

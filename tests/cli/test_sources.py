"""`check`, sources that cannot be reached, and their passwords."""

import socket

import pytest

from tests.support.command import attach
from tests.support.postgres import PASSWORD

WRONG_PASSWORD = "wrong-sesame-2468"


@pytest.fixture
def closed_port():
    """A loopback port that is ours, and on which nothing listens."""
    with socket.socket() as holder:
        holder.bind(("127.0.0.1", 0))
        yield holder.getsockname()[1]


@pytest.fixture
def reader_url(pg):
    pg.execute("CREATE TABLE t AS SELECT 1 AS n")
    return pg.add_reader()


def everything_printed(dalang, *options):
    runs = [
        dalang.sql("FROM pg.t", *options),
        dalang.run("check", *options),
        dalang.run("explain", "FROM pg.t", "--analyze", *options),
        dalang.run("explain", "FROM pg.t", "--format", "json", *options),
    ]
    return "".join(f"{run.stdout}{run.stderr}{run.stats}" for run in runs)


def test_check_reports_each_source(dalang, shop, pg):
    result = dalang.run("check", *shop, *attach(warehouse=pg.target)).succeeded()
    assert all(name in result.stdout for name in ("shop", "files", "warehouse"))


def test_check_goes_on_after_a_broken_source(dalang, shop, closed_port):
    broken = attach(away=f"postgresql://u@127.0.0.1:{closed_port}/db", lost="sqlite:absent.db")
    result = dalang.run("check", *broken, *shop)
    assert result.status == 1
    assert all(word in result.stdout + result.stderr for word in (str(closed_port), "absent.db", "shop", "files"))


def test_unreachable_server(dalang, closed_port):
    url = f"postgresql://u@127.0.0.1:{closed_port}/db"
    dalang.sql("FROM away.t", *attach(away=url)).failed("away", str(closed_port))


def test_unused_source_need_not_be_reachable(dalang, shop, closed_port):
    away = attach(away=f"postgresql://u@127.0.0.1:{closed_port}/db")
    assert dalang.sql("SELECT count(*) FROM shop.customers", *shop, *away).value == "3"


@pytest.mark.usefixtures("reader_url")
def test_wrong_password(dalang, pg):
    options = attach(pg=pg.url(pg.reader, WRONG_PASSWORD))
    dalang.sql("FROM pg.t", *options).failed("password", pg.reader)
    assert WRONG_PASSWORD not in everything_printed(dalang, *options)


def test_right_password_is_never_printed(dalang, reader_url):
    assert dalang.sql("FROM pg.t", *attach(pg=reader_url)).value == "1"
    assert PASSWORD not in everything_printed(dalang, *attach(pg=reader_url))


@pytest.mark.parametrize(
    "target",
    [
        "pg=postgresql://u:{password}@127.0.0.1:{port}/db",
        "pg=postgresql://u@127.0.0.1:{port}/db?password={password}",
        "pg=postgresql://u:{password}%zz@127.0.0.1:{port}/db",
        "pg=postgersql://u:{password}@127.0.0.1:{port}/db",
        "postgresql://u:{password}@127.0.0.1:{port}/db",
    ],
    ids=["unreachable", "query-string", "bad-escape", "bad-scheme", "no-name"],
)
def test_password_in_a_bad_target_is_never_printed(dalang, closed_port, target):
    printed = everything_printed(dalang, "-a", target.format(password=PASSWORD, port=closed_port))
    assert "error: " in printed
    assert PASSWORD not in printed

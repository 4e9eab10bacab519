"""Apache's own drivers for SQLite and PostgreSQL."""

import json
import signal

import pytest

from tests.support.command import attach, settings
from tests.support.placement import operators_on, platforms
from tests.support.postgres import PASSWORD
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from tools.pypi import adbc_driver

ROWS = "INSERT INTO t VALUES (1, 'ada', 1.5), (2, 'Ada', NULL), (3, NULL, -2)"
WIDE = settings("sources.a.exact_types=integer,text", "sources.a.exact_operators=all")


def through_postgres(url):
    return f"adbc:{adbc_driver('postgresql')}:{url}"


def through_sqlite(path):
    return f"adbc:{adbc_driver('sqlite')}:{path}"


@pytest.fixture(params=["sqlite", "postgresql"])
def ask(request, dalang):
    store = request.getfixturevalue("lite" if request.param == "sqlite" else "pg")
    store.execute("CREATE TABLE t (id BIGINT, name TEXT, x DOUBLE PRECISION)", ROWS)
    target = through_sqlite(store.path) if request.param == "sqlite" else through_postgres(store.target)
    return lambda sql, *options: dalang.sql(sql, *attach(a=target), *options)


def fetched(result):
    return sum(transfer["rows"] for transfer in result.stats["transfers"] if transfer["from"] == "adbc")


def test_by_default_it_only_filters_integers(ask):
    assert ask("FROM a.T ORDER BY id").rows == [("1", "ada", "1.5"), ("2", "Ada", None), ("3", None, "-2.0")]
    result = ask("SELECT count(*), max(name) FROM t WHERE id IN (1, 2) AND name <> 'ada'", "--prefer", "adbc")
    assert result.rows == [("1", "Ada")]
    assert operators_on(result.stats, "adbc") == {"scan"}
    assert fetched(result) == 2
    assert ask("SELECT count(*) FROM t").value == "3"
    assert ask("SELECT name, x FROM t WHERE id = 3").rows == [(None, "-2.0")]


def test_settings_widen_and_narrow_it(ask):
    query = "SELECT l.name, sum(r.id) FROM t l JOIN t r ON l.id <= r.id WHERE l.name = 'ada' GROUP BY l.name"
    result = ask(query, *WIDE, "--prefer", "adbc")
    assert result.rows == [("ada", "6")]
    assert platforms(result.stats) == {"adbc"}
    assert fetched(ask("SELECT id FROM t WHERE id = 1", *settings("sources.a.exact_operators="))) == 3
    ask("FROM t", *settings("sources.a.exact_types=txt")).failed("exact_types", "text", status=2)


def test_writes(ask):
    ask("CREATE TABLE a.u AS FROM t WHERE id < 3; INSERT INTO a.u (name, id) VALUES ('it''s', 9)").succeeded()
    assert ask("SELECT id, name FROM u ORDER BY id").rows == [("1", "ada"), ("2", "Ada"), ("9", "it's")]
    ask("CREATE OR REPLACE TABLE a.u AS FROM a.u WHERE id = 1").succeeded()
    assert ask("SELECT id FROM u").value == "1"

    ask("BEGIN; INSERT INTO a.u FROM t; CREATE TABLE a.v AS FROM t; SELECT error('no'); COMMIT").failed("no")
    assert ask("SELECT count(*) FROM u").value == "1"
    ask("FROM v").failed("v")

    ask("UPDATE a.u SET id = 2").failed("one by one")
    ask("INSERT INTO a.u (x) VALUES ('nan'::DOUBLE)").failed('"x"', "nan")
    ask("CREATE OR REPLACE TABLE a.u AS SELECT 1 AS other").failed("Drop it first")
    ask("CREATE TABLE a.v (id INTEGER PRIMARY KEY)").failed("no keys")
    ask("DROP TABLE a.u").succeeded()
    ask("FROM u").failed("u")


def test_types_come_from_arrow(dalang, pg):
    pg.execute(
        "CREATE SCHEMA other",
        "CREATE TABLE other.t AS SELECT 1::int2 AS a, true AS b, DATE '2024-02-29' AS d, ARRAY[1, 2] AS l, "
        "TIMESTAMPTZ '2024-01-01 12:00:00+01' AS z, 1.25::numeric(5, 2) AS n",
    )
    options = attach(a=through_postgres(pg.target))
    assert dalang.sql("FROM a.other.t", *options).rows == [
        ("1", "true", "2024-02-29", "[1, 2]", "2024-01-01 11:00:00+00", "1.25")
    ]
    dalang.sql("INSERT INTO a.other.t (n) VALUES ('2')", *options).failed('"n"', "column_types")
    options += settings("sources.a.column_types=t.n DECIMAL(5,2)")
    script = "INSERT INTO a.other.t (n) VALUES (2.5); SELECT sum(n) FROM a.other.t"
    assert dalang.sql(script, *options).value == "3.75"


def test_a_value_of_another_type_is_an_error(dalang, lite):
    lite.execute("CREATE TABLE t (d TEXT, w TEXT)", "INSERT INTO t VALUES ('soon', CAST(X'FF' AS TEXT))")
    options = attach(a=through_sqlite(lite.path))
    dalang.sql("SELECT d FROM t", *options, *settings("sources.a.column_types=t.d DATE")).failed("'soon'", "DATE")
    dalang.sql("SELECT w FROM t", *options).failed('"w"', "UTF-8")


def test_an_interrupt_or_a_time_out_cancels_the_query(dalang, pg):
    pg.execute("CREATE VIEW slow AS SELECT 1 AS a FROM pg_sleep(600)")
    options = attach(a=through_postgres(pg.target))
    with dalang.start("sql", "FROM slow", *options) as process:
        wait_until(lambda: "PgSleep" in pg.wait_events(), "the query runs")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130
    dalang.sql("FROM slow", *options, *settings("sources.a.statement_timeout=200ms")).failed("statement_timeout")
    pg.wait_for_clients_to_leave()


def test_rows_are_streamed_and_a_limit_ends_them(dalang, pg):
    pg.execute("CREATE VIEW many AS SELECT generate_series(1, 1e12::int8) AS i")
    query = "SELECT count(*) FROM (FROM many LIMIT 5)"
    assert dalang.sql(query, *attach(a=through_postgres(pg.target))).value == "5"


def test_options_pass_through_and_passwords_are_never_shown(dalang, pg):
    pg.execute("CREATE TABLE t AS SELECT 1 AS a")
    url = pg.add_reader()
    by_option = [*attach(a=f"adbc:{adbc_driver('postgresql')}"), *settings(f"sources.a.options.uri={url}")]
    runs = [
        dalang.sql("FROM t", *by_option).succeeded(),
        dalang.run("check", *by_option).succeeded(),
        dalang.run("explain", "FROM t", *attach(a=through_postgres(url))).succeeded(),
        dalang.sql("FROM t", *by_option, *settings(f"sources.a.options.adbc.token={PASSWORD}")).failed("adbc.token"),
        dalang.sql("FROM t", *attach(a=f"adbc:{url}")).failed("adbc:DRIVER:URI", status=2),
    ]
    for password in (f"{PASSWORD}x", f"{PASSWORD}%zz"):
        runs.append(dalang.sql("FROM t", *attach(a=through_postgres(url.replace(PASSWORD, password)))).failed('"a"'))
    for run in runs:
        assert PASSWORD not in run.stdout + run.stderr + json.dumps(run.stats)


def test_a_driver_is_loaded_only_on_request(dalang, lite):
    lite.execute("CREATE TABLE t AS SELECT 1 AS a")
    target = through_sqlite(lite.path)
    assert dalang.sql("SELECT 1", *attach(a="adbc:absent")).value == "1"
    dalang.sql("FROM a.t", *attach(a="adbc:absent")).failed('source "a"', "absent")
    dalang.sql("SET sources.a.options.entrypoint = 'other'; FROM t", *attach(a=target)).failed("fixed")

    (dalang.folder / "dalang.toml").write_text(f'[sources.a]\ntarget = "{target}"\n')
    dalang.sql("FROM t").failed("run code", "-c dalang.toml", status=2)
    assert dalang.sql("FROM t", "-c", "dalang.toml").value == "1"
    (dalang.folder / "dalang.toml").write_text('[sources.a.options]\nentrypoint = "other"\n')
    dalang.sql("FROM t", *attach(a=target)).failed("run code", status=2)

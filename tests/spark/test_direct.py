"""Spark reads PostgreSQL, and writes to it, over JDBC."""

import json
import signal
import socket
import urllib.request

import pytest

from tests.support.command import attach, settings
from tests.support.direct import (
    VALUES,
    assert_fell_back,
    bytes_through_process,
    create_samples,
    direct_channels,
    left_over,
    shared,
    wait_for_guest,
    wait_until_clean,
)
from tests.support.placement import platforms_running
from tests.support.postgres import PASSWORD
from tests.support.waiting import wait_until
from tools.spark import SMALL_QUERIES, SparkServer, postgres_driver

SPLIT = settings("sources.pg.parallel_read_size=64kB")
TOTALS = "SELECT count(*), count(DISTINCT id), sum(balance) FROM pg.accounts"
DOUBLED = "SELECT id, 2 * sum(balance) AS balance FROM pg.accounts GROUP BY id"


def direct(spark, url):
    return [*attach(pg=url), *settings(f"spark.remote={spark.url}"), *shared("pg", "spark"), "--prefer", "spark"]


@pytest.fixture
def accounts(pg):
    pg.execute(
        "CREATE TABLE accounts AS SELECT id, 100 AS balance FROM generate_series(1, 20000) id",
        "ANALYZE",
    )
    return pg


def hold_up_guests(database, table):
    """Has each row that another engine's session reads wait for the advisory lock 1."""
    database.execute(
        """CREATE FUNCTION gate() RETURNS bool LANGUAGE plpgsql AS $$ BEGIN
             IF current_setting('application_name') ~ '^dalang_' THEN PERFORM pg_advisory_xact_lock_shared(1); END IF;
             RETURN true; END $$""",
        f"ALTER TABLE {table} ENABLE ROW LEVEL SECURITY",
        f"CREATE POLICY gate ON {table} USING ((SELECT gate()))",
    )


def on_staging(database, trigger):
    """Gives each staging table a trigger with this timing and body."""
    timing, body = trigger
    database.execute(
        f"CREATE FUNCTION meddle() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN {body}; RETURN NULL; END $$",
        f"""CREATE FUNCTION watch() RETURNS event_trigger LANGUAGE plpgsql AS $$ DECLARE made text; BEGIN
              FOR made IN SELECT object_identity FROM pg_event_trigger_ddl_commands()
                          WHERE object_type = 'table' AND object_identity ~ 'dalang_staging' LOOP
                EXECUTE format('CREATE TRIGGER meddle {timing} EXECUTE FUNCTION public.meddle()', made);
              END LOOP; END $$""",
        "CREATE EVENT TRIGGER watch ON ddl_command_end WHEN TAG IN ('CREATE TABLE') EXECUTE FUNCTION watch()",
    )


def test_parts_are_read_in_the_snapshot_of_the_job(dalang, spark, accounts):
    url = accounts.add_reader("CONNECTION LIMIT 4")
    hold_up_guests(accounts, "accounts")
    arguments = ("sql", TOTALS, *direct(spark, url), *SPLIT, "--stats", "stats.json")
    with accounts.connect() as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        with dalang.start(*arguments) as process:
            wait_until(lambda: accounts.wait_events().count("advisory") >= 2, "two parts are read at once")
            # One part is yet to start, and so are the tasks that take the place of these.
            gate.execute("UPDATE accounts SET balance = 0; INSERT INTO accounts VALUES (0, 7)")
            gate.execute(
                "SELECT pg_terminate_backend(min(pid)) FROM pg_stat_activity "
                "WHERE datname = current_database() AND wait_event = 'advisory'"
            )
            gate.execute("SELECT pg_advisory_unlock(1)")
            output, errors = process.communicate()
    assert output.decode().splitlines()[1:] == ["20000,20000,2000000"], errors
    stats = json.loads((dalang.folder / "stats.json").read_text())
    assert [transfer["channel"] for transfer in stats["transfers"] if transfer["direct"]] == ["jdbc"]
    assert sum(transfer["bytes"] for transfer in stats["transfers"]) < 1000
    assert platforms_running(stats, "aggregate") == {"spark"}
    wait_until_clean(accounts)

    pages = [json.dumps(spark.api(path)) for path in ("jobs", "stages", "sql?length=100000")]
    with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(f"{spark.ui}/connect/") as page:
        pages.append(page.read().decode())
    # Spark shortens a request's text, so the redacted option may not show at all. The plan of the read does.
    assert any("JDBCRelation" in page for page in pages)
    pages += [log.read_text(errors="replace") for log in spark.folder.glob("*.log")]
    assert not any(PASSWORD in page for page in (*pages, json.dumps(stats)))


def test_each_type_arrives_exactly_both_ways(dalang, spark, pg):
    create_samples(pg, VALUES)
    pg.execute(
        "CREATE TABLE copied (LIKE samples)",
        f"ALTER DATABASE {pg.name} SET TimeZone = 'America/New_York'",
        f"ALTER DATABASE {pg.name} SET standard_conforming_strings = off",
    )
    numbered = "FROM pg.samples WHERE c10 IS DISTINCT FROM 'x\\''' QUALIFY row_number() OVER (ORDER BY id) > 0"
    expected = dalang.sql("FROM pg.samples ORDER BY id", *attach(pg=pg.target)).rows
    read = dalang.sql(f"{numbered} ORDER BY id", *direct(spark, pg.target))
    assert (direct_channels(read), read.rows) == (["jdbc"], expected)
    written = dalang.sql(f"INSERT INTO pg.copied {numbered}", *direct(spark, pg.target))
    assert (direct_channels(written), bytes_through_process(written)) == (["jdbc", "jdbc_staging"], 0)
    assert dalang.sql("FROM pg.copied ORDER BY id", *attach(pg=pg.target)).rows == expected
    wait_until_clean(pg)


def test_a_part_that_is_stored_twice_counts_once(dalang, spark, accounts):
    # A later transaction adds a part again, as a speculative task would, and with other rows.
    accounts.execute("CREATE EXTENSION dblink", "CREATE SEQUENCE tries")
    link = f"host={accounts.server.host} port={accounts.server.port} dbname={accounts.name} user=postgres"
    again = f"""IF nextval('public.tries') = 1 THEN
      PERFORM public.dblink_exec('{link}', format('INSERT INTO %s (c0, c1, part) VALUES (-1, -1, %s)',
        TG_RELID::regclass, (SELECT min(part) FROM added))); END IF"""
    on_staging(accounts, ("AFTER INSERT ON %s REFERENCING NEW TABLE AS added FOR EACH STATEMENT", again))
    result = dalang.sql(f"CREATE TABLE pg.doubled AS {DOUBLED}", *direct(spark, accounts.target))
    assert direct_channels(result) == ["jdbc", "jdbc_staging"]
    assert accounts.value("SELECT last_value > 1 FROM tries")
    assert accounts.value("SELECT ARRAY[count(*), min(id), sum(balance)] FROM doubled") == [20000, 1, 4000000]
    wait_until_clean(accounts)


@pytest.mark.full
def test_upserts_and_updates(dalang, spark, accounts):
    accounts.execute("CREATE TABLE kept (id int PRIMARY KEY, balance int)", "INSERT INTO kept VALUES (0, 1), (1, 1)")
    upsert = dalang.sql(f"INSERT OR REPLACE INTO pg.kept {DOUBLED}", *direct(spark, accounts.target))
    assert direct_channels(upsert) == ["jdbc", "jdbc_staging"]
    assert accounts.value("SELECT ARRAY[count(*), sum(balance)] FROM kept") == [20001, 4000001]
    (dalang.folder / "gifts.csv").write_text("id,gift\n0,5\n7,10\n")
    update = "UPDATE pg.kept SET balance = balance + gift FROM 'gifts.csv' g WHERE g.id = kept.id"
    assert "jdbc_staging" in direct_channels(dalang.sql(update, *direct(spark, accounts.target)))
    assert accounts.value("SELECT sum(balance) FROM kept") == 4000016
    wait_until_clean(accounts)


def test_a_write_that_fails_its_checks_leaves_nothing(dalang, spark, accounts):
    accounts.execute("CREATE TABLE narrow (id int, balance numeric(2,0))")
    result = dalang.sql(f"INSERT INTO pg.narrow {DOUBLED}", *direct(spark, accounts.target))
    result.failed("balance", "200")
    assert "jdbc_staging" in [transfer["channel"] for transfer in result.stats["transfers"]]
    assert accounts.value("SELECT count(*) FROM narrow") == 0
    wait_until_clean(accounts)


@pytest.mark.parametrize("ending", [signal.SIGINT, pytest.param(signal.SIGKILL, marks=pytest.mark.full)])
def test_a_write_that_is_ended_leaves_nothing(dalang, spark, accounts, ending):
    on_staging(accounts, ("BEFORE INSERT ON %s FOR EACH STATEMENT", "PERFORM pg_advisory_xact_lock_shared(1)"))
    arguments = (f"CREATE TABLE pg.doubled AS {DOUBLED}", *direct(spark, accounts.target))
    with accounts.connect() as gate:
        gate.execute("SELECT pg_advisory_lock(1)")
        with dalang.start("sql", *arguments) as process:
            wait_for_guest(accounts, "dalang_staging", "advisory")
            process.send_signal(ending)
            process.wait()
        assert accounts.value("SELECT to_regclass('doubled')") is None
        if ending == signal.SIGINT:
            wait_until_clean(accounts)
            return
    wait_until(lambda: "dalang" not in left_over(accounts), "the job's sessions have ended")
    assert any(name.startswith("dalang_staging") for name in left_over(accounts))
    dalang.sql(*arguments).succeeded()
    wait_until_clean(accounts)


@pytest.mark.full
def test_cancel_ends_the_reads(dalang, spark, pg):
    pg.execute("CREATE VIEW slow AS SELECT 1 AS id FROM pg_sleep(600)")
    with dalang.start("sql", "SELECT count(DISTINCT id) FROM pg.slow", *direct(spark, pg.target)) as process:
        wait_for_guest(pg, "dalang_jdbc", "PgSleep")
        process.send_signal(signal.SIGINT)
        assert process.wait() == 130
    wait_until_clean(pg)


@pytest.mark.full
def test_a_value_that_does_not_fit_is_the_usual_error(dalang, spark, pg):
    pg.execute("CREATE TABLE odd AS SELECT 0.00000000001 AS v")
    dalang.sql("SELECT count(DISTINCT v) FROM pg.odd", *direct(spark, pg.target)).failed("odd.v", "decimal places")


def test_an_address_that_leads_nowhere(dalang, spark, accounts):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        address = settings(f"sources.pg.direct_address=spark=127.0.0.1:{closed.getsockname()[1]}")
        result = dalang.sql(TOTALS, *direct(spark, accounts.add_reader()), *address)
    assert result.rows == [("20000", "20000", "2000000")]
    assert_fell_back(result, "refused")
    assert PASSWORD not in json.dumps(result.stats) + result.stderr


@pytest.mark.full
def test_a_role_that_may_create_no_table(dalang, spark, accounts):
    url = accounts.add_reader()
    accounts.execute("CREATE TABLE kept (id int, balance int)", f"GRANT INSERT ON kept TO {accounts.reader}")
    result = dalang.sql(f"INSERT INTO pg.kept {DOUBLED}", *direct(spark, url))
    assert direct_channels(result) == ["jdbc"]
    assert any("CREATE privilege" in remark for remark in result.stats["remarks"])
    assert accounts.value("SELECT count(*) FROM kept") == 20000


@pytest.mark.full
def test_a_cluster_without_the_driver(dalang, accounts):
    with SparkServer(SMALL_QUERIES, jdbc=False) as bare:
        assert_fell_back(dalang.sql(TOTALS, *direct(bare, accounts.target)), "spark.jdbc_driver")
        sent = settings(f"spark.jdbc_driver={postgres_driver()}")
        result = dalang.sql(f"CREATE TABLE pg.doubled AS {DOUBLED}", *direct(bare, accounts.target), *sent)
    assert direct_channels(result) == ["jdbc", "jdbc_staging"]
    assert accounts.value("SELECT sum(balance) FROM doubled") == 4000000

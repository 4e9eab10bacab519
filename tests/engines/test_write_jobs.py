"""How a write is placed, explained, pinned and refused, in each kind of database."""

import json

import duckdb
import pytest

from tests.support.command import attach, settings
from tests.support.stores import DuckFile, SqliteFile

BEFORE = [(1, 10), (2, 20)]
UPSERT = "INSERT INTO db.stock FROM {} ON CONFLICT (id) DO UPDATE SET n = excluded.n"
MERGE = """MERGE INTO db.stock t USING {} s ON t.id = s.id
           WHEN MATCHED THEN UPDATE SET n = t.n + s.n WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.n)"""
# Each statement, with a place for its source, has its action and the rows that it leaves.
WRITES = {
    "replace": ("CREATE OR REPLACE TABLE db.stock AS FROM {}", [(2, 5), (3, 7)]),
    "insert": ("INSERT INTO db.stock FROM {} WHERE id > 2", [*BEFORE, (3, 7)]),
    "upsert": (UPSERT, [(1, 10), (2, 5), (3, 7)]),
    "merge": (MERGE, [(1, 10), (2, 25), (3, 7)]),
    "update": ("UPDATE db.stock t SET n = s.n FROM {} s WHERE s.id = t.id", [(1, 10), (2, 5)]),
    "delete": ("DELETE FROM db.stock WHERE id IN (SELECT id FROM {})", [(1, 10)]),
}


@pytest.fixture(params=["pg", "lite", "duck"])
def db(request, tmp_path):
    """A database with a table to write, and one to read, whose rows are in news.csv too."""
    database = request.getfixturevalue(request.param)
    database.execute(
        "CREATE TABLE stock (id BIGINT NOT NULL PRIMARY KEY, n BIGINT)",
        "INSERT INTO stock VALUES (1, 10), (2, 20)",
        "CREATE TABLE news (id BIGINT, n BIGINT)",
        "INSERT INTO news VALUES (2, 5), (3, 7)",
    )
    (tmp_path / "news.csv").write_text("id,n\n2,5\n3,7\n")
    return database


def rows_of(db, query="SELECT * FROM stock ORDER BY 1"):
    with db.connect() as connection:
        return connection.execute(query).fetchall()


def kind_of(db):
    return {DuckFile: "duckdb", SqliteFile: "sqlite"}.get(type(db), "postgres")


def run(dalang, db, script, *options):
    return dalang.sql(script, *attach(db=db.target), *options)


@pytest.mark.parametrize("action", WRITES)
def test_no_row_leaves_a_database_that_has_source_and_target(dalang, db, action):
    statement, expected = WRITES[action]
    stats = run(dalang, db, statement.format("db.news")).succeeded().stats
    assert [(stage["platform"], stage["rows"]) for stage in stats["stages"]] == [(kind_of(db), 0)]
    assert [(write["action"], write["in_place"], write["committed"]) for write in stats["writes"]] == [
        (action, True, True)
    ]
    assert rows_of(db) == expected


@pytest.mark.parametrize("action", WRITES)
@pytest.mark.parametrize("db", ["pg", "lite"], indirect=True)
@pytest.mark.parametrize(
    ("source", "options"),
    [("db.news", ["-p", "duckdb"]), ("'news.csv'", settings("optimizer.force_replans=true"))],
    ids=["computed_elsewhere", "planned_again"],
)
def test_rows_that_pass_through_are_written_once(dalang, db, action, source, options):
    statement, expected = WRITES[action]
    result = run(dalang, db, statement.format(source), *options, *settings("sources.db.max_connections=1"))
    assert result.succeeded().stats["rows_read"] > 0
    assert rows_of(db) == expected


def test_a_join_that_multiplies_rows_goes_to_the_database_that_stores_them(dalang, pg, tmp_path):
    pg.execute("CREATE TABLE wide AS SELECT i AS id, i % 10 AS k FROM generate_series(1, 100000) i", "ANALYZE")
    (tmp_path / "labels.csv").write_text("k,label\n" + "".join(f"{i % 10},l{i}\n" for i in range(30)))
    query = "SELECT id, label FROM db.wide JOIN 'labels.csv' USING (k)"
    assert dalang.explain(query, *attach(db=pg.target))["stages"][-1]["platform"] == "duckdb"

    stats = run(dalang, pg, f"CREATE TABLE db.labelled AS {query}").succeeded().stats
    assert [(each["to"], each["rows"]) for each in stats["transfers"]] == [("postgres", 30)]
    assert stats["rows_written"] == pg.value("SELECT count(*) FROM labelled") == 300000


def test_a_big_load_is_never_kept_in_memory(dalang, lite, tmp_path):
    rows = 70_000
    duckdb.sql(f"SELECT range AS id, repeat('x', 1000) || range AS body FROM range({rows})").write_parquet(
        str(tmp_path / "big.parquet")
    )
    lite.execute("CREATE TABLE skipped (id BIGINT)", "INSERT INTO skipped VALUES (0)")
    streamed = run(dalang, lite, "CREATE TABLE db.a AS FROM 'big.parquet'").succeeded().stats
    assert (streamed["rows_read"], streamed["rows_written"], streamed["spilled_bytes"]) == (rows, rows, 0)

    # These rows wait for the end of the read of the same database.
    script = "CREATE TABLE db.b AS FROM 'big.parquet' ANTI JOIN db.skipped USING (id)"
    held = run(dalang, lite, script, "-p", "duckdb").succeeded().stats
    assert held["spilled_bytes"] > 10_000_000
    assert rows_of(lite, "SELECT count(*), count(DISTINCT body) FROM b") == [(rows - 1, rows - 1)]


@pytest.mark.parametrize("options", [[], ["--analyze"]], ids=["planned", "analyzed"])
def test_explain_shows_the_write_and_changes_nothing(dalang, db, options):
    for statement, action in [
        (MERGE.format("db.news"), "merge"),
        ("CREATE TABLE db.made AS FROM 'news.csv'", "create"),
        ("DROP TABLE db.stock", "drop"),
    ]:
        result = dalang.run("explain", statement, *attach(db=db.target), *options).succeeded()
        assert f"Writes\n  {action} db." in result.stdout
        assert not result.stderr
    assert rows_of(db) == BEFORE
    run(dalang, db, "FROM db.made").failed("no table")
    idle = dalang.run("explain", "DROP TABLE IF EXISTS db.made", *attach(db=db.target), *options)
    assert "changes no table" in idle.succeeded().stdout


def test_explain_skips_the_earlier_writes_of_a_script(dalang, lite):
    lite.execute("CREATE TABLE t (a INTEGER)", "INSERT INTO t VALUES (1)")
    script = "CREATE VIEW v AS SELECT 2 AS a; BEGIN; DELETE FROM db.t; INSERT INTO db.t FROM v; COMMIT"
    result = dalang.run("explain", script, *attach(db=lite.target), "--format", "json")
    assert [(write["target"], write["action"]) for write in result.json()["writes"]] == [("db.main.t", "insert")]
    assert "earlier writes" in result.stderr
    assert rows_of(lite, "SELECT a FROM t") == [(1,)]


def test_a_pinned_write_takes_new_parameters(dalang, db):
    statement = "UPDATE db.stock SET n = n + $step::BIGINT WHERE id IN (SELECT max(id) FROM db.stock)"
    options = attach(db=db.target)
    dalang.run("explain", statement, *options, "--param", "step=1", "--save-plan", "plan.json").succeeded()
    assert rows_of(db) == BEFORE
    dalang.run("run", "plan.json", *options, "--param", "step=100", "--stats", "stats.json").succeeded()
    stats = json.loads((dalang.folder / "stats.json").read_text())
    assert (stats["pinned"], stats["writes"][0]["in_place"]) == (True, True)
    assert rows_of(db) == [(1, 10), (2, 120)]


def test_a_write_in_place_does_not_teach_that_its_query_is_empty(dalang, pg):
    pg.execute("CREATE TABLE t AS SELECT i FROM generate_series(1, 50000) i", "ANALYZE")
    options = [*attach(db=pg.target), *settings("learning.enabled=true")]
    query = "FROM db.t WHERE i % 2 = 0"
    guess = dalang.explain(query, *options)["stages"][-1]["estimated_rows"]
    for _ in range(2):
        assert dalang.sql(f"CREATE OR REPLACE TABLE db.even AS {query}", *options).stats["writes"][0]["in_place"]
    assert dalang.explain(query, *options)["stages"][-1]["estimated_rows"] == guess > 1


@pytest.mark.parametrize("form", ["{}", "BEGIN; {}; COMMIT"], ids=["alone", "in_a_transaction"])
def test_statements_see_the_tables_that_earlier_ones_left(dalang, db, form):
    script = """FROM db.news WHERE id = 2; DROP TABLE db.news; CREATE TABLE db.news AS SELECT 'x' AS word; FROM news;
                CREATE OR REPLACE TABLE db.news AS SELECT 1 AS a, 2 AS b; INSERT INTO news VALUES (3, 4);
                FROM db.news ORDER BY a"""
    result = run(dalang, db, form.format(script), "--format", "jsonl").succeeded()
    assert [json.loads(line) for line in result.stdout.splitlines()] == [
        {"id": 2, "n": 5},
        {"word": "x"},
        {"a": 1, "b": 2},
        {"a": 3, "b": 4},
    ]


def test_a_source_that_is_read_only_takes_no_write(dalang, db):
    statements = [statement.format("db.news") for statement, _ in WRITES.values()]
    for statement in [*statements, "DROP TABLE stock", "DELETE FROM stock", "CREATE TABLE db.made AS SELECT 1"]:
        run(dalang, db, statement, "--read-only", "DB").failed("db is attached read-only")
    assert run(dalang, db, "SELECT count(*) FROM stock", "--read-only", "db").value == "2"
    assert rows_of(db) == BEFORE


def test_a_timeout_undoes_a_write_that_waits_in_postgres(dalang, pg):
    pg.execute(
        "CREATE TABLE t AS SELECT 1 AS a",
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END'",
        "CREATE TRIGGER slow BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION slow()",
    )
    script = "BEGIN; DELETE FROM db.t; INSERT INTO db.t VALUES (2); COMMIT"
    stats = run(dalang, pg, script, "--timeout", "1s").failed("timeout of 1s").stats
    assert (stats["error_kind"], stats["retryable"], stats["rows_written"]) == ("timeout", True, 0)
    pg.wait_for_clients_to_leave()
    assert pg.value("SELECT a FROM t") == 1


def test_a_lock_is_worth_another_try(dalang, pg, lite):
    for database, lock in [(pg, "LOCK t"), (lite, "INSERT INTO t VALUES (0)")]:
        database.execute("CREATE TABLE t (a INTEGER)")
        with database.connect() as other:
            other.execute("BEGIN")
            other.execute(lock)
            result = run(dalang, database, "INSERT INTO db.t VALUES (1)", *settings("sources.db.lock_timeout=50ms"))
        assert (result.failed("lock").stats["error_kind"], result.stats["retryable"]) == ("transient", True)

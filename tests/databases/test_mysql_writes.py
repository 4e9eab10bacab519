"""Writes leave a table as plain DuckDB does, or as it was."""

import time

import duckdb
import pytest

from tests.statements.test_same_as_duckdb import ANYWHERE, IN_PLACE, SETUP
from tests.support.answers import text_rows
from tests.support.command import attach, settings
from tests.support.waiting import PATIENCE_SECONDS, wait_until


@pytest.fixture
def ask(dalang, my):
    return lambda sql, *options: dalang.sql(sql, *attach(db=my.target), *options)


@pytest.mark.parametrize("script", [each.format(s="db.s") for each in IN_PLACE] + ANYWHERE)
def test_same_as_duckdb(ask, my, script):
    my.execute(*SETUP)
    with duckdb.connect() as reference:
        reference.execute(";".join(["ATTACH ':memory:' AS db", "USE db", *SETUP, script]))
        expected = text_rows(reference.sql("FROM db.t"))
    ask(script).succeeded()
    assert sorted(ask("FROM db.t").rows, key=repr) == sorted(expected, key=repr)
    assert my.tables() == ["s", "t"]


UNFIT = [
    ("VARCHAR(2)", "'ab '"),
    ("TINYTEXT", "repeat('é', 127) || '  '"),
    ("CHAR(5)", "'a '"),
    ("VARCHAR(5) CHARACTER SET latin1", "'日本'"),
    ("ENUM('a', 'b')", "'A'"),
    ("ENUM('a', 'b')", "'1'"),
    ("SET('b', 'a')", "'a,b'"),
    ("BINARY(2)", "'a'::BLOB"),
    ("MEDIUMINT", "8388608"),
    ("DECIMAL(5, 1)", "1.25"),
    ("DECIMAL(5, 1) UNSIGNED", "-1"),
    ("DOUBLE(5, 1)", "1.25::DOUBLE"),
    ("DOUBLE", "'nan'::DOUBLE"),
    ("BIT(2)", "4"),
    ("YEAR", "24"),
    ("DATE", "DATE '10000-01-01'"),
    ("DATETIME", "TIMESTAMP '2024-01-01 00:00:00.5'"),
    ("TIME(2)", "TIME '00:00:00.005'"),
    ("TIMESTAMP NULL", "TIMESTAMPTZ '1960-01-01 00:00:00+00'"),
    ("INT NOT NULL", "NULL"),
    ("INT AUTO_INCREMENT UNIQUE", "NULL"),
]


def test_a_value_that_would_change_is_refused(ask, my):
    for number, (declaration, value) in enumerate(UNFIT):
        my.execute(f"CREATE TABLE t{number} (id INT PRIMARY KEY, weight {declaration})")
        for ending in ("", " ON CONFLICT DO NOTHING"):
            ask(f"INSERT INTO db.t{number} VALUES (1, {value}){ending}").failed("cannot write", "weight")
        assert not my.query(f"SELECT id FROM t{number}"), declaration


def test_keys_match_by_bytes(ask, my):
    my.execute(
        "CREATE TABLE t (k VARCHAR(9) CHARACTER SET latin1, v VARCHAR(9), c0 INT)",
        "INSERT INTO t VALUES ('é', 'old', 1), ('a', 'x', 2)",
    )
    upsert = "INSERT INTO db.t (k, v) VALUES {} ON CONFLICT (k) DO UPDATE SET v = excluded.v"
    result = ask(upsert.format("('é', 'OLD'), ('É', 'new'), ('a', 'x'), ('a ', 'y')")).succeeded()
    assert [(write["inserted"], write["updated"]) for write in result.stats["writes"]] == [(2, 1)]
    assert ask("SELECT k, v FROM t ORDER BY k").rows == [("a", "x"), ("a ", "y"), ("É", "new"), ("é", "OLD")]
    ask(upsert.format("('b', '1'), ('b', '2')")).failed("duplicate key", "'b'")

    made = "CREATE TABLE db.u (k VARCHAR PRIMARY KEY) AS VALUES ('a'), ('A'), ('a ')"
    assert ask(f"{made}; SELECT count(*) FROM db.u").value == "3"


def test_defaults_and_generated_columns(ask, my):
    my.execute("CREATE TABLE t (id INT AUTO_INCREMENT PRIMARY KEY, a INT DEFAULT 7, b INT AS (a + 1))")
    ask("INSERT INTO db.t DEFAULT VALUES; INSERT INTO db.t (id, a) VALUES (0, 1)").succeeded()
    assert ask("FROM t ORDER BY id").rows == [("0", "1", "2"), ("1", "7", "8")]
    ask("INSERT INTO db.t (b) VALUES (1)").failed("generated")


def test_what_cannot_be_done_safely_is_refused(ask, my):
    my.execute(
        "CREATE TABLE loose (a INT) ENGINE = MyISAM",
        "CREATE TABLE keyless (a INT)",
        "CREATE VIEW v AS SELECT a FROM keyless",
        "CREATE TABLE parent (id INT PRIMARY KEY)",
        "CREATE TABLE child (id INT, CONSTRAINT tie FOREIGN KEY (id) REFERENCES parent (id))",
    )
    before = my.tables()
    ask("INSERT INTO db.loose VALUES (1)").failed("MyISAM")
    ask("UPDATE db.keyless SET a = 1").failed("primary key")
    ask("INSERT INTO db.v VALUES (1)").failed("view")
    ask("DROP TABLE db.keyless").failed('view "v"')
    ask("DROP TABLE db.parent").failed('foreign key "tie"')
    ask("CREATE OR REPLACE TABLE db.child AS SELECT 'a' AS other").failed('foreign key "tie"')
    ask("INSERT INTO db.child VALUES (1)").failed("foreign key")
    ask("CREATE TABLE db.lists AS SELECT [1] AS a").failed("cannot store")
    ask("CREATE TABLE db.twice (a INTEGER PRIMARY KEY) AS VALUES (1), (1)").failed("duplicate")
    assert my.tables() == before


def test_a_replaced_table_keeps_its_indexes_and_views(ask, my):
    my.execute(
        "CREATE TABLE t (id INT PRIMARY KEY, w VARCHAR(5), gone INT, KEY by_word (w), KEY by_gone (gone))",
        "CREATE VIEW v AS SELECT w FROM t",
    )
    result = ask("CREATE OR REPLACE TABLE db.t AS SELECT 1::BIGINT AS id, 'new' AS w").succeeded()
    assert "loses its defaults" in result.stderr
    assert {row[2] for row in my.query("SHOW INDEX FROM t")} == {"PRIMARY", "by_word"}
    assert my.query("SELECT * FROM v") == [("new",)]
    assert my.tables() == ["t", "v"]


SCRIPT = (
    "BEGIN; INSERT INTO db.t VALUES (2); CREATE TABLE db.new AS FROM db.t; INSERT INTO db.new VALUES (3); "
    "DROP TABLE db.old; SELECT sum(a) FROM db.new; "
)


@pytest.fixture
def two_tables(my):
    my.execute("CREATE TABLE t AS SELECT 1 AS a", "CREATE TABLE old (a INT)")


@pytest.mark.usefixtures("two_tables")
def test_a_transaction_spans_rows_and_tables(ask, my):
    ask(SCRIPT + "SELECT error('no'); COMMIT").failed("no")
    assert (my.tables(), my.query("SELECT a FROM t")) == (["old", "t"], [("1",)])
    assert ask(SCRIPT + "COMMIT").value == "6"
    assert (my.tables(), my.query("SELECT sum(a) FROM t")) == (["new", "t"], [("3",)])


@pytest.mark.usefixtures("two_tables")
def test_a_commit_that_cannot_rename_says_what_it_kept(ask, my):
    with my.connect() as other:
        other.query("BEGIN")
        other.query("SELECT * FROM old")
        ask(SCRIPT + "COMMIT", *settings("sources.db.lock_timeout=1s")).failed("kept the changes", "lock_timeout")
    assert my.tables() == ["old", "t"]


def test_a_killed_process_leaves_nothing_to_see(dalang, ask, my):
    my.execute("CREATE TABLE s AS SELECT 600 AS s", "CREATE VIEW slow AS SELECT SLEEP(s) AS a FROM s")
    script = "BEGIN; CREATE TABLE db.t AS SELECT 1 AS a; INSERT INTO db.t FROM db.slow; COMMIT"
    with dalang.start("sql", script, *attach(db=my.target)):
        wait_until(lambda: any('"a" FROM' in sql for sql in my.running()), "the table is filled")
    for (thread,) in my.server.query(
        f"SELECT ID FROM information_schema.PROCESSLIST WHERE DB = '{my.name}' AND INFO > ''"
    ):
        my.server.query(f"KILL {thread}")
    recent, *_ = my.tables()
    assert my.query(f"SELECT * FROM {recent}") == []
    ask("FROM db.t").failed()

    my.execute(f"CREATE TABLE dalang_staged_{int(time.time()) - 200_000:016x}{0:016x} (a INT)")
    ask("CREATE TABLE db.t AS SELECT 2 AS a").succeeded()
    assert my.tables() == [recent, "s", "slow", "t"]


def test_an_update_loses_no_concurrent_one(dalang, my):
    my.execute("CREATE TABLE t (id INT PRIMARY KEY, n INT)", "INSERT INTO t VALUES (1, 0)")
    with my.connect() as other:
        other.query("BEGIN")
        other.query("UPDATE t SET n = n + 10")
        with dalang.start("sql", "UPDATE db.t SET n = n + 1", *attach(db=my.target)) as process:
            wait_until(lambda: any("FOR UPDATE" in sql for sql in my.running()), "the update waits")
            other.query("COMMIT")
            assert process.wait(PATIENCE_SECONDS) == 0
    assert my.query("SELECT n FROM t") == [("11",)]


def test_explain_changes_nothing(dalang, my):
    dalang.run("explain", "--analyze", "CREATE TABLE db.t AS SELECT 1 AS a", *attach(db=my.target)).succeeded()
    assert my.tables() == []

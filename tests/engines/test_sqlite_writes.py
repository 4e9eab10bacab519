"""What only a SQLite file has: loose types, other kinds of table, triggers and conflict clauses."""

import pytest

from tests.engines.local_writing import Target
from tests.support.command import settings

OUTSIDE = ["-p", "duckdb"]


@pytest.fixture
def db(dalang):
    return Target(dalang, "sqlite")


@pytest.fixture(params=[[], OUTSIDE], ids=["in place", "outside"])
def route(request):
    return request.param


def test_a_table_without_rowid_whose_keys_are_spelled_freely(db, route):
    db.execute(
        "CREATE TABLE t (day DATE, code, tag TEXT COLLATE NOCASE, n INT, "
        "PRIMARY KEY (day, code, tag COLLATE BINARY)) WITHOUT ROWID",
        "INSERT INTO t VALUES ('2024-01-31 00:00:00', 7, 'a', 1), ('2024-01-31 00:00:00', 7, 'A', 2), "
        "('2024-01-31', '7', 'a', 3), ('2024-02-01', 1.5, 'a', 4)",
    )
    assert db.write("UPDATE db.t SET n = n * 10 WHERE n IN (1, 4)", *route, in_place=not route) == (0, 2, 0)
    assert db.write("DELETE FROM db.t WHERE n = 2", *route, in_place=not route) == (0, 0, 1)
    assert db.rows("SELECT n FROM t ORDER BY n") == [(3,), (10,), (40,)]


def test_keys_and_values_match_by_what_they_are_read_as(db, route):
    db.execute(
        "CREATE TABLE t (day DATE PRIMARY KEY, paid BOOLEAN, total DECIMAL(6,2))",
        "INSERT INTO t VALUES ('2024-01-31T00:00:00', 'yes', 0.1 + 0.2), ('2024-02-01', 'maybe', 1)",
    )
    upsert = "INSERT OR REPLACE INTO db.t VALUES (DATE '2024-01-31', true, 0.3), (DATE '2024-02-01', false, 1)"
    assert db.write(upsert, *route, in_place=not route) == (0, 1, 0)
    assert [row[:2] for row in db.table()] == [("2024-01-31T00:00:00", "yes"), ("2024-02-01", 0)]


def test_rows_that_nothing_tells_apart(db):
    db.execute("CREATE TABLE t (rowid, _rowid_, oid)", "CREATE TABLE k (rowid INTEGER PRIMARY KEY, _rowid_, oid)")
    db.sql("INSERT INTO db.t VALUES ('a', 'b', 'c'); INSERT INTO db.k VALUES (1, 'b', 'c')").succeeded()
    db.sql("DELETE FROM db.t WHERE oid = 'c'").failed("hide", "rename")
    assert db.write("UPDATE db.k SET rowid = 5", in_place=True) == (0, 1, 0)


def test_a_strict_table_stays_strict(db, route):
    db.execute("CREATE TABLE t (id INT PRIMARY KEY, code ANY, x REAL) STRICT, WITHOUT ROWID")
    db.sql("INSERT INTO db.t VALUES (1, '007', 0.5)", *route).succeeded()
    db.sql("UPDATE db.t SET x = 'nan'::DOUBLE", *route).failed("t.x")
    db.sql("CREATE OR REPLACE TABLE db.t AS SELECT *, id + 1 AS next, x * 2 AS y FROM db.t", *route).succeeded()
    db.sql("CREATE OR REPLACE TABLE db.t AS SELECT *, true AS paid FROM db.t", *route).failed("paid")
    assert db.table() == [(1, "007", 0.5, 2, 1.0)]
    assert db.rows("SELECT wr, strict FROM pragma_table_list('t')") == [(1, 1)]


def test_conflict_clauses_drop_no_row(db, route):
    db.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY ON CONFLICT REPLACE, code TEXT UNIQUE ON CONFLICT IGNORE, "
        "n INT NOT NULL ON CONFLICT REPLACE DEFAULT 0)",
        "INSERT INTO t VALUES (1, 'a', 1), (2, 'b', 2)",
    )
    db.sql("INSERT INTO db.t VALUES (1, 'c', 3)", *route).failed("UNIQUE", "t.id")
    db.sql("UPDATE db.t SET code = 'a'", *route).failed("UNIQUE", "t.code")
    db.sql("UPDATE db.t SET n = NULL", *route).failed("NOT NULL", "t.n")
    db.sql("INSERT OR REPLACE INTO db.t (id, n) VALUES (NULL, 3)", *route).failed('"id"', "NULL")
    assert db.table() == [(1, "a", 1), (2, "b", 2)]


def test_triggers_fire_for_changes_and_outlast_a_replace(db, route):
    db.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY AUTOINCREMENT, -- a comment, with a comma\n"
        "[n, too] INT CHECK ([n, too] <> 13), `old` TEXT, UNIQUE (old))",
        "CREATE TABLE log (what TEXT PRIMARY KEY, id INT)",
        "CREATE TRIGGER added AFTER INSERT ON t BEGIN INSERT OR REPLACE INTO log VALUES ('added', new.id); END",
        "CREATE TRIGGER changed AFTER UPDATE ON t BEGIN INSERT INTO log VALUES ('changed', new.id); END",
    )
    db.sql("""INSERT INTO db.t ("n, too") VALUES (1), (2), (3); UPDATE db.t SET "n, too" = 2 WHERE id < 3""", *route)
    assert db.table("log") == [("added", 3), ("changed", 1)]
    db.sql('CREATE OR REPLACE TABLE db.t AS SELECT "n, too" FROM db.t', *route).failed("trigger", "new.id")
    db.sql('CREATE OR REPLACE TABLE db.t AS SELECT "n, too", id FROM db.t WHERE id = 1', *route).succeeded()
    db.sql('INSERT INTO db.t ("n, too") VALUES (13)', *route).failed("check")
    db.sql('INSERT INTO db.t ("n, too") VALUES (5)', *route).succeeded()
    assert (db.table(), db.table("log")[0]) == ([(2, 1), (5, 4)], ("added", 4))
    db.sql("DROP TABLE db.log").failed('trigger on "t"')


def test_a_trigger_that_ends_the_transaction(db):
    db.execute(
        "CREATE TABLE t (n INT)",
        "CREATE TRIGGER guard BEFORE INSERT ON t WHEN new.n < 0 BEGIN SELECT RAISE(ROLLBACK, 'no debts'); END",
    )
    db.sql("BEGIN; INSERT INTO db.t VALUES (1); INSERT INTO db.t VALUES (-1); COMMIT").failed("no debts")
    assert db.table() == []


def test_foreign_keys_wait_for_the_commit(db):
    db.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY)",
        "CREATE TABLE child (item INT REFERENCES t ON DELETE RESTRICT)",
        "INSERT INTO t VALUES (1), (2)",
    )
    db.sql("BEGIN; INSERT INTO db.child VALUES (3); INSERT INTO db.t VALUES (3); COMMIT").succeeded()
    db.sql("CREATE OR REPLACE TABLE db.t AS SELECT id, 'x' AS more FROM db.t WHERE id > 1").succeeded()
    db.sql("CREATE OR REPLACE TABLE db.t AS FROM db.t WHERE id < 3").failed("foreign key", "child (item)")
    db.sql("CREATE OR REPLACE TABLE db.t AS SELECT more FROM db.t").failed('foreign key of "child"')
    assert db.table() == [(2, "x"), (3, "x")]
    db.sql("DELETE FROM db.t", *settings("sources.db.foreign_keys=false")).succeeded()


def test_a_replace_does_not_cascade(db):
    db.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY)",
        "CREATE TABLE child (item INT REFERENCES t ON DELETE CASCADE)",
        "INSERT INTO t VALUES (1), (2)",
        "INSERT INTO child VALUES (1), (2)",
    )
    db.sql("CREATE OR REPLACE TABLE db.t AS FROM db.t").failed('"child"', "ON DELETE")
    assert db.write("DELETE FROM db.t WHERE id = 1", in_place=True) == (0, 0, 1)
    assert db.table("child") == [(2,)]


def test_columns_that_are_read_as_other_types(db, route):
    db.execute("CREATE TABLE t (money TEXT, code INT, n REAL)")
    types = settings("sources.db.column_types=t.money DECIMAL(38,10), t.code VARCHAR, t.n BIGINT, u.n DOUBLE")
    money = "1234567890123456789012345678.0123456789"
    db.sql(f"INSERT INTO db.t VALUES ({money}, '7', 3); CREATE TABLE db.u AS SELECT 1 AS n", *types, *route).succeeded()
    db.sql("UPDATE db.t SET code = '07'", *types, *route).failed('"code"', "'07'")
    db.sql("UPDATE db.t SET n = 9007199254740993", *types, *route).failed('"n"', "9007199254740993")
    assert (db.table(), db.table("u")) == ([(money, 7, 3.0)], [(1.0,)])


def test_a_utf16_file(db):
    db.execute("PRAGMA encoding = 'UTF-16be'", "CREATE TABLE t (k TEXT PRIMARY KEY, n INT) WITHOUT ROWID")
    db.sql(
        "INSERT INTO db.t SELECT 'ß日🙂' || range, 1 FROM range(2); UPDATE db.t SET n = 2 WHERE k LIKE '%1'"
    ).succeeded()
    db.sql("INSERT INTO db.t SELECT chr(65535), 3 FROM range(1)").failed('"k"', "UTF-16")
    assert db.table() == [("ß日🙂0", 1), ("ß日🙂1", 2)]


def test_a_query_that_sqlite_gives_up_on_is_written_once(db):
    db.execute("CREATE TABLE t (s TEXT)")
    script = """BEGIN; CREATE TABLE db.texts AS SELECT range || '_000' AS s FROM range(1, 1501);
        INSERT INTO db.t SELECT s::BIGINT::VARCHAR FROM db.texts; COMMIT"""
    db.sql(script).succeeded()
    assert db.rows("SELECT count(*), count(DISTINCT s) FROM t") == [(1500, 1500)]

"""BEGIN ... COMMIT, and assertions."""

import pytest

from tests.support.command import attach

TABLE = ["CREATE TABLE t (id INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (1)"]
WRITES = """BEGIN;
CREATE TABLE db.u AS SELECT 2 AS id;
INSERT INTO db.t FROM db.u;
UPDATE db.t SET id = id * 10;
DELETE FROM db.t WHERE id = 10;
SELECT sum(id) FROM db.t;
"""


def test_a_transaction_sees_its_writes_and_commits_them(dalang, db):
    db.execute(*TABLE)
    assert dalang.sql(WRITES + "COMMIT", *db.attached).value == "20"
    assert (db.tables(), db.rows("SELECT * FROM t")) == (["t", "u"], [(20,)])


@pytest.mark.parametrize(
    ("ending", "status"),
    [("ROLLBACK", 0), ("ASSERT NOT EXISTS (FROM db.u); COMMIT", 1), ("INSERT INTO db.t VALUES (20); COMMIT", 1)],
)
def test_a_transaction_is_undone_as_a_whole(dalang, db, ending, status):
    db.execute(*TABLE)
    result = dalang.sql(WRITES + ending, *db.attached)
    assert (result.status, result.stdout) == (status, "sum(id)\n20\n"), result
    assert (db.tables(), db.rows("SELECT * FROM t")) == (["t"], [(1,)])


def test_a_script_keeps_what_it_committed_before_its_first_error(dalang, db):
    db.execute(*TABLE)
    insert = "INSERT INTO db.t VALUES ({});".format
    script = f"{insert(2)} START TRANSACTION; {insert(3)} END; BEGIN; {insert(4)} ABORT;\n{insert(1)} {insert(5)}"
    dalang.sql(script, *db.attached).failed("line 2")
    assert db.rows("SELECT * FROM t") == [(1,), (2,), (3,)]


@pytest.mark.parametrize(
    ("script", "fragments"),
    [
        ("BEGIN; DELETE FROM db.t", ["no COMMIT", "line 2, column 1"]),
        ("COMMIT", ["no BEGIN"]),
        ("BEGIN; BEGIN; COMMIT", ["do not nest", "column 8"]),
        ("BEGIN READ ONLY; COMMIT", ["no modes", "column 7"]),
        ("BEGIN; SAVEPOINT a; COMMIT", ["savepoints"]),
        ("BEGIN; DELETE FROM db.t; DELETE FROM other.o; COMMIT", ["second database", "column 26"]),
        ("BEGIN; COPY db.t TO 'out.csv'; COMMIT", ["after the COMMIT"]),
        ("COPY db.t TO 'out.csv' (DELIMITR ';')", ["delimiter"]),
        ("UPDATE db.t SET id = $absent", ["$absent", "column 22"]),
        ("UPDATE db.t SET id = WHERE", ["syntax error", "line 2, column 22"]),
        ("CREATE TABLE db.u AS SELECT FROM FROM", ["syntax error", "line 2, column 34"]),
        ("ASSERT 1 = = 1", ["syntax error", "line 2, column 12"]),
        ("ASSERT true, 5", ["must be text"]),
    ],
)
def test_a_fault_is_found_before_any_write(dalang, sqlite, lite, script, fragments):
    sqlite.execute(*TABLE)
    lite.execute("CREATE TABLE o (id INTEGER)")
    script = "INSERT INTO db.t VALUES (2);\n" + script
    dalang.sql(script, *sqlite.attached, *attach(other=lite.target)).failed(*fragments)
    assert sqlite.rows("SELECT * FROM t") == [(1,)]


def test_a_second_database_behind_a_bare_name_undoes_the_first(dalang, postgres, lite):
    postgres.execute(*TABLE)
    lite.execute("CREATE TABLE o (id INTEGER)")
    script = "BEGIN; DELETE FROM t; INSERT INTO o VALUES (1); COMMIT"
    dalang.sql(script, *postgres.attached, *attach(other=lite.target)).failed("second database")
    assert postgres.rows("SELECT * FROM t") == [(1,)]


def test_assertions_that_hold_print_nothing(dalang):
    script = "ASSERT (SELECT count(*) FROM range(3)) = $n, 'never'; ASSERT NOT EXISTS (FROM range(0)); SELECT 1 AS a"
    assert dalang.sql(script, "--param", "n=3").succeeded().stdout == "a\n1\n"


@pytest.mark.parametrize(
    ("assertion", "message"),
    [
        ("1 + 1\n  = 3", "assertion failed: 1 + 1 = 3\n"),
        ("1 = NULL, 'no rows for ' || $day", "assertion failed: no rows for 2024-01-02\nThe condition is NULL.\n"),
        ("NOT EXISTS (FROM range(0)) AND false", "assertion failed: NOT EXISTS"),
        ("1 + 1", "needs a condition, and this is INTEGER"),
        (
            "NOT EXISTS (SELECT [1] AS list, 'a' || chr(10) AS \"text\", NULL AS nothing), 'odd'",
            "assertion failed: odd\n1 offending row:\n  list  text  nothing\n  [1]   a\\n   NULL\n",
        ),
        (
            "NOT EXISTS (SELECT 1 FROM range(5000) r(id) WHERE id > 2)",
            "4997 offending rows, of which the first 10 are:\n  id\n"
            + "".join(f"  {n}\n" for n in range(3, 13))
            + "in ",
        ),
    ],
)
def test_a_failed_assertion_stops_later_writes(dalang, assertion, message):
    result = dalang.sql(f"ASSERT {assertion}; COPY (SELECT 1) TO 'out.csv'", "--param", "day=2024-01-02").failed()
    assert message in result.stderr
    assert not (dalang.folder / "out.csv").exists()

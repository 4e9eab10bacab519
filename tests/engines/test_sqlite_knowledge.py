"""What planning finds out about a SQLite file, and that it notices when that is no longer so."""

import os
import time

import pytest

from tests.support.runner import Runner
from tests.support.stores import SqliteFile


def numbers(count, columns):
    return f"WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {count}) SELECT {columns} FROM n"


def settle(lite):
    """Nothing is cached of a file that was just written. Each call gives one time, so that it tells no change."""
    long_ago = time.time() // 86_400 * 86_400 - 86_400
    os.utime(lite.path, (long_ago, long_ago))


def estimate(runner, sql):
    return runner.explain(sql, prefer="sqlite")["stages"][-1]["estimated_rows"]


@pytest.fixture
def runner(lite):
    with Runner(lite.path.parent, lite=lite.target) as runner:
        yield runner


@pytest.fixture
def known(lite, runner):
    lite.execute("CREATE TABLE t (n INTEGER)", "INSERT INTO t " + numbers(10, "i"))
    settle(lite)
    assert [estimate(runner, "FROM t") for _ in range(2)] == [10, 10]


@pytest.mark.usefixtures("known")
def test_new_rows_and_columns_are_noticed(lite, runner):
    lite.execute("INSERT INTO t " + numbers(5, "i"))
    settle(lite)
    assert estimate(runner, "FROM t") == 15
    lite.execute("ALTER TABLE t ADD COLUMN more TEXT")
    settle(lite)
    assert list(runner.sql("FROM t").columns) == ["n", "more"]


@pytest.mark.usefixtures("known")
def test_replaced_file_is_noticed(lite, runner):
    other = SqliteFile(lite.path.with_name("other.db"))
    other.execute("CREATE TABLE t (m INTEGER)", "INSERT INTO t " + numbers(10, "i"))
    settle(other)
    other.path.replace(lite.path)
    assert list(runner.sql("FROM t").columns) == ["m"]


@pytest.mark.usefixtures("known")
def test_commit_in_the_write_ahead_log_is_noticed(lite, runner):
    with lite.connect() as writer:
        writer.executescript("PRAGMA journal_mode = WAL")
        settle(lite)
        assert estimate(runner, "FROM t") == 10
        writer.executescript("INSERT INTO t VALUES (11)")
        assert estimate(runner, "FROM t") == 11


def test_file_that_was_never_analyzed(lite, runner):
    lite.execute(
        "CREATE TABLE t (parent INTEGER, skewed INTEGER, note TEXT)",
        "INSERT INTO t " + numbers(200_000, "i / 10, 1000000 / i, iif(i % 5 < 2, 'a needle', 'hay') || i"),
        "CREATE INDEX by_parent ON t (parent)",
    )
    for sql, rows in [
        ("SELECT DISTINCT parent FROM t", 20_000),
        ("FROM t WHERE skewed > 100", 9900),
        ("FROM t WHERE note LIKE '%needle%'", 80_000),
    ]:
        assert rows / 1.5 < estimate(runner, sql) < rows * 1.5, sql


def test_foreign_key_without_an_index_is_not_taken_for_a_key(lite, runner):
    lite.execute(
        "CREATE TABLE lines (code TEXT)",
        "INSERT INTO lines " + numbers(200_000, "'k' || (i / 10)"),
        "CREATE TABLE heads (code TEXT PRIMARY KEY)",
        "INSERT INTO heads " + numbers(20_000, "'k' || i"),
    )
    assert estimate(runner, "FROM lines JOIN heads USING (code)") == pytest.approx(200_000, rel=0.2)
    assert estimate(runner, "FROM lines WHERE code = 'k7'") < 100


@pytest.mark.parametrize("condition", ["a % 10 = 3 AND b % 10 = 3", "a < 20000 AND b < 20000 AND a + b > 20000"])
def test_probe_finds_that_columns_go_together(lite, runner, condition):
    lite.execute("CREATE TABLE t (a INTEGER, b INTEGER)", "INSERT INTO t " + numbers(100_000, "i, i"))
    # The other scan looks so long that the plan is worth probing filters for.
    sql = f"SELECT a FROM t WHERE {condition} UNION ALL SELECT max(i) FROM range(1000000000) r(i)"
    guess, probed = (
        runner.explain(sql, **{"optimizer.sampling": sampling})["stages"][-1]["estimated_rows"]
        for sampling in (False, True)
    )
    assert guess < 5000
    assert probed == pytest.approx(10_000, rel=0.2)


@pytest.mark.parametrize(("key", "ends"), [("id", "1000,1009"), ("day", "2002-09-10,2002-09-19")])
def test_sent_range_is_searched_in_the_index(lite, runner, key, ends):
    """A row far from the range fails the filter if it is read."""
    lite.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, day DATE, n INTEGER)",
        "INSERT INTO t " + numbers(50_000, "i, date('2000-01-01', i || ' days'), iif(i = 40000, 'unfit', 1)"),
        "CREATE INDEX by_day ON t (day)",
    )
    (lite.path.parent / "ends.csv").write_text(f"low,high\n{ends}\n")
    sql = f"SELECT sum(n) FROM t SEMI JOIN 'ends.csv' ON {key} >= low AND {key} <= high WHERE n > 0"
    assert int(runner.sql(sql, prefer="sqlite").succeeded().value) == 10


@pytest.mark.parametrize(("ends", "rows"), [("2.5,4", 2), ("1999,NaN", 2), ("NaN,NaN", 0), (",4", 0), ("1,1\n9,9", 2)])
def test_sent_range_keeps_its_meaning(lite, runner, ends, rows):
    lite.execute(
        "CREATE TABLE t (x REAL)",
        "INSERT INTO t " + numbers(2000, "i") + " UNION ALL VALUES (NULL)",
        "CREATE INDEX by_x ON t (x)",
    )
    (lite.path.parent / "ends.csv").write_text(f"low:double,high:double\n{ends}\n")
    sql = "SELECT count(*) FROM t SEMI JOIN 'ends.csv' ON x >= low AND x <= high"
    assert int(runner.sql(sql, prefer="sqlite").succeeded().value) == rows

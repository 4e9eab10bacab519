"""Exact comparisons still search SQLite's indexes, as its own EXPLAIN QUERY PLAN shows."""

import re

import pytest

from tests.support.runner import Runner
from tests.support.stores import SqliteFile

SCHEMA = """
    CREATE TABLE t (
        id INTEGER PRIMARY KEY, n INTEGER, plain TEXT, folded TEXT COLLATE NOCASE, padded TEXT COLLATE RTRIM,
        mail TEXT, token UUID, loose, sparse TEXT, day DATE, stamp DATETIME, price DECIMAL(9, 2), x REAL);
    WITH RECURSIVE s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s WHERE i < 2000)
    INSERT INTO t SELECT i, i, 'w' || i, 'w' || i, 'w' || i, 'w' || i, 'w' || i, 'w' || i, 'w' || i,
        date('2020-01-01', i || ' days'), datetime('2020-01-01 12:00', i || ' days'), i * 0.1, i * 0.5 FROM s;
    INSERT INTO t (id, folded, padded, mail, day, stamp) VALUES
        (3001, 'W7', 'w7 ', 'W7', '2020-01-08T00:00:00Z', '2020-01-07T23:00-13:00'),
        (3002, NULL, NULL, NULL, '2020-01-09 00:00', '2020-01-09T01:00+13:00');
    CREATE INDEX by_mail ON t (mail COLLATE NOCASE);
    CREATE INDEX by_sparse ON t (sparse) WHERE sparse IS NOT NULL;
    CREATE VIEW v AS SELECT id, folded FROM t;
    CREATE TABLE pairs (a TEXT COLLATE NOCASE, b INTEGER, PRIMARY KEY (a, b)) WITHOUT ROWID;
    INSERT INTO pairs SELECT 'w' || (id % 10), id FROM t;
    CREATE TABLE wanted (w TEXT, n INTEGER);
    INSERT INTO wanted VALUES ('w7', 7);
"""
INDEXED = ["n", "plain", "folded", "padded", "token", "loose", "day", "stamp", "price", "x"]


@pytest.fixture(scope="module")
def lite(tmp_path_factory):
    lite = SqliteFile(tmp_path_factory.mktemp("indexes") / "lite.db")
    with lite.connect() as connection:
        connection.executescript(SCHEMA + "".join(f"CREATE INDEX by_{name} ON t ({name});" for name in INDEXED))
        connection.execute("ANALYZE")
    return lite


@pytest.fixture(scope="module")
def runner(lite):
    with Runner(lite.path.parent, lite=lite.target) as runner:
        yield runner


def sqlite_plan(lite, plan):
    [sql] = [stage["sql"] for stage in plan["stages"] if stage["platform"] == "sqlite"]
    with lite.connect() as connection:
        for helper in set(re.findall(r"\bdl_\w+", sql)):
            connection.create_function(helper, -1, lambda *_: None, deterministic=True)
        return "\n".join(step for *_, step in connection.execute("EXPLAIN QUERY PLAN " + sql))


@pytest.mark.parametrize(
    ("sql", "search", "ids"),
    [
        *((f"t WHERE {name} = 'w7'", f"by_{name} ({name}=?)", [7]) for name in [*INDEXED[1:6], "mail", "sparse"]),
        ("t WHERE folded IN ('w7', 'W8')", "by_folded (folded=?)", [7]),
        ("t WHERE plain > 'w997' AND plain <= 'w999'", "by_plain (plain>? AND plain<?)", [998, 999]),
        ("t WHERE n BETWEEN 7 AND 8", "by_n (n>? AND n<?)", [7, 8]),
        ("t WHERE id = 7", "PRIMARY KEY (rowid=?)", [7]),
        ("v WHERE folded = 'w7'", "by_folded (folded=?)", [7]),
        ("(SELECT b AS id FROM pairs WHERE a = 'w7' AND b = 17)", "PRIMARY KEY (a=? AND b=?)", [17]),
        ("wanted JOIN t ON folded = w", "by_folded (folded=?)", [7]),
        ("wanted JOIN t ON mail = w", "by_mail (mail=?)", [7]),
        ("wanted LEFT JOIN t ON folded = w", "by_folded (folded=?)", [7]),
        ("wanted LEFT JOIN t ON t.n = wanted.n AND x > 1", "by_n (n=?)", [7]),
        ("(SELECT max(next) AS id FROM t LEFT JOIN (SELECT id + 1 AS next, n FROM t) USING (n))", "AUTOMATIC", [2001]),
        ("t WHERE n IN (SELECT n FROM wanted)", "by_n (n=?)", [7]),
        ("t WHERE folded IN (SELECT w FROM wanted)", "by_folded (folded=?)", [7]),
        ("t WHERE day = DATE '2020-01-08'", "by_day (day>? AND day<?)", [7, 3001]),
        (
            "t WHERE day > DATE '2020-01-07' AND day <= DATE '2020-01-09'",
            "by_day (day>? AND day<?)",
            [7, 8, 3001, 3002],
        ),
        ("t WHERE stamp = TIMESTAMP '2020-01-08 12:00:00'", "by_stamp (stamp>? AND stamp<?)", [7, 3001, 3002]),
        ("t WHERE price = 0.3", "by_price (price>? AND price<?)", [3]),
        ("t WHERE x >= 3 AND x < 4", "by_x (x>? AND x<?)", [6, 7]),
    ],
)
def test_index_is_searched(lite, runner, sql, search, ids):
    sql = f"SELECT id FROM {sql}"
    assert sorted(int(row) for (row,) in runner.sql(sql, prefer="sqlite").rows) == ids
    assert search in sqlite_plan(lite, runner.explain(sql, prefer="sqlite"))

"""Each statement leaves a table as plain DuckDB does, with its source in the same database or in a file."""

import duckdb
import pytest

from tests.statements.databases import in_order

COLUMNS = "name TEXT, qty INTEGER DEFAULT 7, price DECIMAL(10, 2), day DATE, paid BOOLEAN"
SETUP = [
    f"CREATE TABLE t (id INTEGER PRIMARY KEY, {COLUMNS})",
    "INSERT INTO t VALUES (1, 'ant', 10, 1.50, '2024-01-01', true), (2, 'Bee', NULL, 2.25, NULL, false), "
    "(3, NULL, 30, NULL, '2024-03-03', NULL), (4, 'it''s', 0, -4.00, '2024-04-04', true)",
    f"CREATE TABLE s (id INTEGER, {COLUMNS})",
    "INSERT INTO s VALUES (2, 'bee', 2, 2.25, '2025-02-02', true), (3, '33', 0, 3.30, NULL, NULL), "
    "(5, 'eel', 50, 5.55, '2025-05-05', false), (6, NULL, NULL, NULL, NULL, NULL)",
]
MERGE = "MERGE INTO db.t USING {s} AS s ON t.id = s.id "

# `{s}` stands for the source. With it in the same database, no row of these may leave.
IN_PLACE = [
    "INSERT INTO db.t SELECT * FROM {s} WHERE id > 4",
    "INSERT INTO db.t (day, id, paid) SELECT '2030-01-31', id + 10, NULL FROM {s}",
    "INSERT INTO db.t BY NAME SELECT name AS NAME, id + 10 AS id FROM {s}",
    "WITH t AS (FROM {s} WHERE id > 4) INSERT INTO db.t FROM t",
    "INSERT INTO db.t FROM {s} ON CONFLICT DO NOTHING",
    "INSERT OR REPLACE INTO db.t (id, qty) SELECT id, qty FROM {s}",
    "INSERT INTO db.t FROM {s} ON CONFLICT (id) DO UPDATE SET name = excluded.name, day = EXCLUDED.day",
    "INSERT INTO db.t AS old FROM {s} ON CONFLICT (id) DO UPDATE SET qty = old.qty + excluded.qty, name = name || '!' "
    "WHERE excluded.price > price OR price IS NULL",
    "UPDATE db.t SET qty = qty + 1, day = '2031-12-01', paid = NULL WHERE name < 'b'",
    "UPDATE db.t SET (name, qty) = ('x', DEFAULT), paid = 1 WHERE qty IS DISTINCT FROM 10",
    "UPDATE db.t SET name = s.name, price = s.price FROM {s} AS s WHERE db.t.id = s.id",
    "DELETE FROM db.t WHERE id IN (SELECT id FROM {s})",
    "DELETE FROM db.t AS x USING {s} AS s WHERE x.id < s.id AND s.id < 4",
    "DELETE FROM db.t",
    MERGE + "WHEN MATCHED THEN UPDATE SET name = s.name WHEN NOT MATCHED THEN INSERT (id, name) VALUES (s.id, s.name)",
    MERGE + "WHEN MATCHED AND s.qty = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET qty = s.qty + 1 "
    "WHEN NOT MATCHED AND s.name IS NULL THEN DO NOTHING WHEN NOT MATCHED THEN INSERT "
    "WHEN NOT MATCHED BY SOURCE AND t.qty > 0 THEN UPDATE SET day = '1999-09-09' "
    "WHEN NOT MATCHED BY SOURCE THEN DELETE",
    "MERGE INTO db.t USING {s} USING (id) WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT *",
]
ANYWHERE = [
    "INSERT INTO db.t VALUES (7, 'g', '70', '7.70', '2024-07-07', 'true'), (8, 8, 8e0, 8, DATE '2024-08-08', 0)",
    "INSERT INTO db.t (id, qty, name) VALUES (7, DEFAULT, 'a'), (8, 1, DEFAULT), (9, DEFAULT, (SELECT 'c'))",
    "INSERT INTO db.t (id, name, paid, day) VALUES (7, 1.50, 1, NULL), (8, 2, 0.0, NULL), (9, -3.125, NULL, NULL)",
    "UPDATE db.t SET qty = 2.*id WHERE id IN (SELECT min(COLUMNS('^id')) FROM (SELECT s.*, 1 FROM db.s))",
    "INSERT INTO db.t (VALUES (7, 'a', DEFAULT, NULL, NULL, NULL))",
    "INSERT INTO db.t (id) (SELECT 7) UNION ALL (SELECT 8)",
    "INSERT OR IGNORE INTO db.t (id, name) VALUES (1, 'no'), (7, 'yes')",
    "INSERT INTO db.t (id) VALUES (1), (7) ON CONFLICT DO UPDATE SET qty = excluded.qty",
    "INSERT INTO db.t (id, qty) VALUES (1, 2), (7, 3) ON CONFLICT DO UPDATE SET price = excluded.qty * 1.25",
    "UPDATE db.t x SET qty = CASE WHEN x.paid THEN (SELECT max(qty) FROM db.t) ELSE 1. END -- a comment\nWHERE id > 1",
    "UPDATE db.t SET qty = s.name FROM db.s WHERE s.id = t.id AND s.id = 3",
    "UPDATE db.t SET qty = 1 WHERE false",
    "WITH big AS (FROM db.t WHERE qty >= 10) DELETE FROM db.t WHERE NOT EXISTS (FROM big WHERE big.id = t.id)",
    "TRUNCATE db.t",
    "MERGE INTO db.t USING (VALUES (1, '11'), (9, '99')) v(k, n) ON k = id "
    "WHEN MATCHED THEN UPDATE SET qty = CAST(n AS INTEGER) WHEN NOT MATCHED THEN INSERT (id, name) VALUES (k, n)",
    "MERGE INTO db.t USING (SELECT 1 AS id, 'z' AS name UNION ALL SELECT 9, 'y') USING (id) "
    "WHEN MATCHED THEN UPDATE BY NAME WHEN NOT MATCHED THEN INSERT BY NAME WHEN NOT MATCHED BY SOURCE THEN DELETE",
    'MERGE INTO db.t USING (SELECT 1 AS k, 9 AS "null") s ON id = k '
    'WHEN MATCHED THEN UPDATE SET qty = NULL WHEN NOT MATCHED THEN INSERT (id, qty) VALUES (k, "null")',
    "MERGE INTO db.t USING (SELECT 1 AS k) s ON id = k WHEN MATCHED THEN UPDATE SET name = to_json({a: 1}) "
    "WHEN NOT MATCHED THEN INSERT (id, name) VALUES (k, to_json({A: 1}))",
    "MERGE INTO db.t USING db.s a JOIN db.s b ON a.id = b.id + 1 ON t.id = a.id "
    "WHEN MATCHED THEN UPDATE SET name = b.name WHEN NOT MATCHED BY SOURCE THEN UPDATE SET name = 'alone'",
    "MERGE INTO db.t USING db.s ON t.id BETWEEN s.id AND s.id + 0 AND t.qty > 0 "
    "WHEN MATCHED THEN DELETE WHEN NOT MATCHED AND s.id > 4 THEN INSERT (id, qty) VALUES (s.id, DEFAULT)",
    "MERGE INTO db.t USING db.s ON t.id = s.id WHEN MATCHED AND s.qty < 0 THEN ERROR WHEN MATCHED THEN DO NOTHING",
    "CREATE OR REPLACE TABLE db.t AS SELECT id, day FROM db.t WHERE id > 1",
    "CREATE TABLE IF NOT EXISTS db.t AS SELECT 1 AS other",
    "DROP TABLE db.t; CREATE TABLE db.t (a) AS SELECT id, name FROM db.s",
    "DROP TABLE IF EXISTS db.absent; DROP TABLE IF EXISTS db.t; CREATE TABLE db.t AS FROM db.s WITH NO DATA",
    "DROP TABLE db.t; CREATE TABLE db.t (a INTEGER, b DATE NOT NULL, c DECIMAL(4, 1), PRIMARY KEY (a, b)); "
    "INSERT INTO db.t VALUES (1, '2024-01-01', 1); INSERT OR REPLACE INTO db.t VALUES (1, '2024-01-01', 2.5)",
]


@pytest.fixture(scope="module")
def source_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("source") / "s.parquet"
    with duckdb.connect() as connection:
        connection.execute(";".join(SETUP)).table("s").write_parquet(str(path))
    return f"'{path}'"


def expected_after(script):
    with duckdb.connect() as connection:
        connection.execute(";".join(["ATTACH ':memory:' AS db", "USE db", *SETUP, script]))
        return in_order(connection.execute("FROM db.t").fetchall())


def run_and_compare(dalang, db, script):
    db.execute(*SETUP)
    result = dalang.sql(script, *db.attached).succeeded()
    assert db.rows("SELECT * FROM t") == expected_after(script), result
    return result


@pytest.mark.parametrize("statement", IN_PLACE)
def test_within_one_database(dalang, db, statement):
    result = run_and_compare(dalang, db, statement.format(s="db.s"))
    assert [write["in_place"] for write in result.stats["writes"]] == [True], result


@pytest.mark.parametrize("statement", [each for each in IN_PLACE if "{s}" in each])
def test_from_a_file(dalang, db, source_file, statement):
    run_and_compare(dalang, db, statement.format(s=source_file))


@pytest.mark.parametrize("script", ANYWHERE)
def test_other_forms(dalang, db, script):
    run_and_compare(dalang, db, script)

"""What SQLite and DuckDB files do alike as targets, in place and with rows from elsewhere."""

import pytest

from tests.engines.local_writing import KINDS, Target
from tests.support.command import attach, settings

STOCK = [(1, "nail", 10), (2, "screw", 20), (3, "bolt", 30)]


@pytest.fixture(params=KINDS)
def db(dalang, request):
    target = Target(dalang, request.param)
    target.execute(
        "CREATE TABLE t (id BIGINT PRIMARY KEY, name TEXT NOT NULL DEFAULT 'new', qty BIGINT CHECK (qty >= 0))",
        "INSERT INTO t VALUES (1, 'nail', 10), (2, 'screw', 20), (3, 'bolt', 30)",
        "CREATE TABLE counted (id BIGINT, name TEXT, qty BIGINT)",
        "INSERT INTO counted VALUES (1, 'nail', 10), (2, 'Screw', 0), (4, 'nut', 40)",
    )
    (dalang.folder / "counted.csv").write_text("id,name,qty\n1,nail,10\n2,Screw,0\n4,nut,40\n")
    return target


@pytest.fixture(params=["db.counted", "'counted.csv'"])
def source(request):
    return request.param


def is_local(source):
    return source.startswith("db.")


def test_create_and_insert(db, source):
    assert db.write(f"CREATE TABLE db.u AS FROM {source}", in_place=is_local(source)) == (3, 0, 0)
    insert = f"INSERT INTO db.t (id, qty) SELECT id + 10, qty FROM {source} WHERE qty > 0"
    assert db.write(insert, in_place=is_local(source)) == (2, 0, 0)
    assert db.table("u") == db.table("counted")
    assert db.table() == [*STOCK, (11, "new", 10), (14, "new", 40)]


def test_a_query_does_not_see_the_rows_that_it_writes(db):
    db.execute("CREATE TABLE n (i BIGINT)", "INSERT INTO n VALUES (1), (2)")
    assert db.write("INSERT INTO db.n SELECT i + 2 FROM db.n", in_place=True) == (2, 0, 0)
    assert db.write("CREATE OR REPLACE TABLE db.n AS SELECT i * 2 AS i FROM db.n", in_place=True) == (4, 0, 4)
    assert db.write("UPDATE db.n SET i = i + (SELECT max(i) FROM db.n)", in_place=True) == (0, 4, 0)
    assert db.table("n") == [(10,), (12,), (14,), (16,)]


@pytest.mark.parametrize("keys", ["id", "id, name"])
def test_a_second_upsert_changes_nothing(db, source, keys):
    db.execute("UPDATE t SET name = 'Screw' WHERE id = 2")
    upsert = f"INSERT INTO db.t FROM {source} ON CONFLICT ({keys}) DO UPDATE SET qty = excluded.qty"
    assert db.write(upsert, in_place=is_local(source)) == (1, 1, 0)
    assert db.write(upsert, in_place=is_local(source)) == (0, 0, 0)
    assert db.table() == [(1, "nail", 10), (2, "Screw", 0), (3, "bolt", 30), (4, "nut", 40)]


def test_an_upsert_without_an_index_is_not_quadratic(db):
    db.sql("CREATE TABLE db.big AS SELECT DATE '1900-01-01' + range::INT AS day, 0 AS n FROM range(100000)").succeeded()
    rows = "SELECT DATE '1900-01-01' + range::INT, range % 2 FROM range(50000, 150000)"
    upsert = f"INSERT INTO db.big {rows} ON CONFLICT (day) DO UPDATE SET n = excluded.n"
    assert db.write(upsert, in_place=False) == (50000, 25000, 0)


def test_null_keys_match_nothing_and_the_first_of_a_key_is_taken(db):
    rows = "VALUES (1, 'a', 1), (7, 'b', 2), (7, 'c', 3), (NULL, 'd', 4), (NULL, 'e', 5)"
    db.sql(f"INSERT INTO db.counted {rows} ON CONFLICT (id) DO NOTHING").succeeded()
    assert db.rows("SELECT name FROM counted WHERE length(name) = 1 ORDER BY 1") == [("b",), ("d",), ("e",)]


def test_a_duplicate_key_is_named(db, source):
    twice = f"(SELECT id, qty FROM {source} UNION ALL SELECT 2, 5)"
    for write in (
        f"INSERT INTO db.t (id, qty) FROM {twice} ON CONFLICT (id) DO UPDATE SET qty = excluded.qty",
        f"UPDATE db.t SET qty = s.qty FROM {twice} AS s WHERE s.id = t.id",
        f"MERGE INTO db.t USING {twice} AS s ON s.id = t.id WHEN MATCHED THEN UPDATE SET qty = t.qty + s.qty",
    ):
        db.sql(write).failed("duplicate key", '"id" = 2')
    assert db.table() == STOCK


@pytest.mark.parametrize("options", [[], ["-p", "duckdb"]])
def test_merge_with_every_action(db, source, options):
    merge = f"""MERGE INTO db.t USING {source} AS s ON t.id = s.id
        WHEN MATCHED AND s.qty = 0 THEN DELETE WHEN MATCHED THEN UPDATE SET qty = t.qty + s.qty
        WHEN NOT MATCHED THEN INSERT (id, qty) VALUES (s.id, s.qty)
        WHEN NOT MATCHED BY SOURCE THEN UPDATE SET name = DEFAULT"""
    (write,) = db.sql(merge, *options).succeeded().stats["writes"]
    assert (write["inserted"], write["updated"], write["deleted"]) == (1, 2, 1)
    if is_local(source):
        assert write["in_place"] == (not options or db.kind == "duckdb")
    assert db.table() == [(1, "nail", 20), (3, "new", 30), (4, "new", 40)]


def test_update_delete_truncate_and_drop(db):
    assert db.write("UPDATE db.t SET qty = greatest(qty, 20), id = id", in_place=True) == (0, 1, 0)
    assert db.write("DELETE FROM db.t WHERE id IN (SELECT id FROM db.counted)", in_place=True) == (0, 0, 2)
    assert db.table() == STOCK[2:]
    db.sql("TRUNCATE db.t; DROP TABLE db.counted").succeeded()
    assert db.table() == []
    db.sql("FROM db.counted").failed("no table")


def test_a_broken_constraint_changes_nothing(db, source):
    db.sql(f"INSERT INTO db.t SELECT id + 10, name, qty - 1 FROM {source}").failed("check constraint")
    db.sql(f"CREATE OR REPLACE TABLE db.t AS SELECT 1::BIGINT AS id, name, qty FROM {source}").failed("constraint")
    db.sql("UPDATE db.t SET name = NULL WHERE id = 3").failed("name", "null")
    assert db.table() == STOCK


def test_defaults_and_generated_columns(db):
    db.execute(
        "CREATE TABLE g (twice BIGINT GENERATED ALWAYS AS (n * 2), n BIGINT DEFAULT (3 + 4), s TEXT DEFAULT 'x')"
    )
    db.sql("INSERT INTO db.g VALUES (1, 'a'); INSERT INTO db.g DEFAULT VALUES").succeeded()
    db.sql("UPDATE db.g SET n = twice + 1, s = DEFAULT WHERE twice = 2").succeeded()
    db.sql("INSERT INTO db.g (twice) VALUES (1)").failed("generated")
    assert db.table("g") == [(6, 3, "x"), (14, 7, "x")]


@pytest.mark.parametrize("options", [[], ["-p", "duckdb"]])
def test_a_column_that_is_named_rowid(db, options):
    db.execute("CREATE TABLE r (rowid TEXT, n BIGINT)", "INSERT INTO r VALUES ('a', 1), ('a', 2), ('a', 2), ('b', 3)")
    db.sql("UPDATE db.r SET rowid = rowid || 'x' WHERE n = 2; DELETE FROM db.r WHERE n = 1", *options).succeeded()
    assert db.rows("SELECT rowid, n FROM r ORDER BY n") == [("ax", 2), ("ax", 2), ("b", 3)]


def test_text_compares_by_bytes_whatever_its_collation(db):
    db.execute("CREATE TABLE c (k TEXT COLLATE NOCASE, v TEXT COLLATE NOCASE)", "INSERT INTO c VALUES ('a', 'x')")
    upsert = "INSERT INTO db.c VALUES ('a', 'X'), ('A', 'y') ON CONFLICT (k) DO UPDATE SET v = excluded.v"
    assert db.write(upsert, in_place=True) == (1, 1, 0)
    assert db.sql("SELECT v FROM db.c WHERE k = 'a'").value == "X"
    assert db.write("DELETE FROM db.c WHERE k = 'A'", in_place=True) == (0, 0, 1)


def test_replacing_keeps_indexes_constraints_and_views(db, source):
    db.execute(
        "CREATE INDEX by_name ON t (name)",
        'CREATE INDEX by_qty ON t ("qty")',
        "CREATE VIEW names AS SELECT name FROM t",
    )
    assert db.write(f"CREATE OR REPLACE TABLE db.t AS FROM {source}", in_place=is_local(source)) == (3, 0, 3)
    assert db.indexes() == ["by_name", "by_qty"]

    reshape = f"CREATE OR REPLACE TABLE db.t AS SELECT name, id::DOUBLE AS id, qty > 0 AS stocked FROM {source}"
    assert db.write(reshape, in_place=is_local(source)) == (3, 0, 3)
    assert db.indexes() == ["by_name"]
    assert db.table("names") == [("Screw",), ("nail",), ("nut",)]
    db.sql("INSERT INTO db.t (id) VALUES (1)").failed("constraint")
    db.sql("INSERT INTO db.t (id) VALUES (1.5)").succeeded()
    assert db.rows("SELECT name, stocked FROM t WHERE id = 1.5") == [("new", None)]


def test_a_view_is_never_left_broken(db):
    db.execute("CREATE VIEW every AS SELECT * FROM t", 'CREATE VIEW names AS SELECT "name" FROM every')
    db.sql("CREATE OR REPLACE TABLE db.t AS SELECT id FROM db.t").failed('view "names"')
    db.sql("DROP TABLE db.t").failed("view", "depends")
    db.sql("DELETE FROM db.every").failed("it is a view")
    assert db.table("every") == STOCK


def test_foreign_keys(db):
    db.execute("CREATE TABLE orders (item BIGINT REFERENCES t (id))", "INSERT INTO orders VALUES (1)")
    db.sql("INSERT INTO db.orders VALUES (9)").failed("foreign key")
    db.sql("DELETE FROM db.t WHERE id = 1").failed("foreign key")
    db.sql("DROP TABLE db.t").failed("orders")
    db.sql("UPDATE db.t SET qty = 0; DELETE FROM db.t WHERE id > 1").succeeded()
    assert (db.table(), db.table("orders")) == ([(1, "nail", 0)], [(1,)])


def test_a_transaction_sees_its_own_writes(db):
    script = """BEGIN; CREATE TABLE db.u AS FROM 'counted.csv'; DELETE FROM db.t WHERE id = 1;
        UPDATE db.u SET qty = c.qty + 1 FROM 'counted.csv' AS c WHERE c.id = u.id;
        INSERT INTO db.t SELECT id + 10, name, qty FROM db.u; SELECT sum(qty) AS total FROM db.t;"""
    assert db.sql(script + "ROLLBACK").value == "103"
    assert db.table() == STOCK
    db.sql(script + "SELECT error('stop'); COMMIT").failed("stop")
    assert db.table() == STOCK
    assert db.sql(script + "COMMIT").value == "103"
    assert [row[0] for row in db.table()] == [2, 3, 11, 12, 14]


def test_a_read_that_is_cut_short_leaves_the_transaction_whole(db):
    script = """BEGIN; CREATE TABLE db.big AS FROM range(500000);
        SELECT count(*) FROM (FROM db.big UNION ALL FROM range(1) LIMIT 1); DELETE FROM db.t; COMMIT"""
    options = ["-p", "native,duckdb", *settings("executor.queue_batches=1")]
    assert db.sql(script, *options).value == "1"
    assert (db.rows("SELECT count(*) FROM big"), db.table()) == ([(500000,)], [])


@pytest.mark.parametrize("before", ["", "DELETE FROM db.t WHERE id = 1;"])
def test_a_file_that_is_read_again_is_written_once(db, before):
    (db.dalang.folder / "late.csv").write_text("n\n" + "1\n" * 300_000 + "2.5\n")
    db.sql(f"BEGIN; {before} CREATE TABLE db.u AS FROM 'late.csv'; COMMIT").succeeded()
    assert db.rows("SELECT count(*), sum(n) FROM u") == [(300_001, 300_002.5)]
    assert db.table() == STOCK[1 if before else 0 :]


def test_a_file_is_read_under_one_name_and_written_under_another(db):
    options = [*attach(other=f"{db.kind}:./{db.path.name}"), *settings("sources.db.lock_timeout=5s")]
    assert db.write("INSERT INTO db.t SELECT id + 3, name, qty FROM other.t", *options, in_place=False) == (3, 0, 0)


def test_explain_changes_no_file(db):
    before = db.path.read_bytes()
    db.sql("EXPLAIN ANALYZE DELETE FROM db.t").succeeded()
    assert (db.path.read_bytes(), db.files()) == (before, [db.path.name])

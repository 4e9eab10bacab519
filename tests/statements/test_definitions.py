"""What CREATE TABLE declares holds alike in each kind of database, also where it replaces a table."""

STOCK = ["CREATE TABLE t (id INTEGER PRIMARY KEY, qty INTEGER)", "INSERT INTO t VALUES (1, 10), (2, 20)"]


def refused(dalang, db, statement, *fragments):
    before = db.rows("SELECT * FROM t")
    dalang.sql(statement, *db.attached).failed(*fragments)
    assert db.rows("SELECT * FROM t") == before


def test_a_length_is_kept_and_can_be_changed(dalang, db):
    (dalang.folder / "long.csv").write_text("code\nabcd\n")
    script = """CREATE TABLE db.t (code VARCHAR(3)) AS SELECT 'äöü';
        CREATE OR REPLACE TABLE db.t AS SELECT code, 1 AS n FROM db.t"""
    dalang.sql(script, *db.attached).succeeded()
    refused(dalang, db, "INSERT INTO db.t (code) FROM 'long.csv'", "code", "3")
    refused(dalang, db, "CREATE OR REPLACE TABLE db.t (code CHAR(2)) AS SELECT code FROM db.t", "code", "2")
    script = """CREATE OR REPLACE TABLE db.t (code VARCHAR(4)) AS FROM 'long.csv';
        CREATE OR REPLACE TABLE db.t (code VARCHAR) AS SELECT code || 'e' FROM db.t"""
    dalang.sql(script, *db.attached).succeeded()
    assert db.rows("SELECT * FROM t") == [("abcde",)]


def test_a_length_goes_with_the_type(dalang, db):
    script = "CREATE TABLE db.t (code VARCHAR(1)); CREATE OR REPLACE TABLE db.t AS SELECT 1234 AS code"
    dalang.sql(script, *db.attached).succeeded()
    assert db.rows("SELECT * FROM t") == [(1234,)]


def test_a_replace_adds_the_key_and_not_null(dalang, db):
    db.execute("CREATE TABLE t (id INTEGER, qty INTEGER)")
    replace = "CREATE OR REPLACE TABLE db.t (id INTEGER PRIMARY KEY, qty INTEGER NOT NULL) AS VALUES "
    refused(dalang, db, replace + "(1, 1), (1, 2)")
    refused(dalang, db, replace + "(NULL, 1)", "null")
    refused(dalang, db, replace + "(1, NULL)", "qty", "null")
    script = f"{replace} (1, 1); {replace} (1, 2), (2, 2); INSERT OR REPLACE INTO db.t VALUES (2, 3)"
    dalang.sql(script, *db.attached).succeeded()
    assert db.rows("SELECT * FROM t") == [(1, 2), (2, 3)]
    refused(dalang, db, "CREATE OR REPLACE TABLE db.t (id INTEGER, qty INTEGER PRIMARY KEY)", "another primary key")


def test_a_key_takes_the_type_of_the_query(dalang, db):
    db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, qty INTEGER NOT NULL DEFAULT 7)", "CREATE INDEX i ON t (qty)")
    script = """CREATE OR REPLACE TABLE db.t AS SELECT 5000000000 AS id, 2.5 AS qty;
        INSERT OR IGNORE INTO db.t (id) VALUES (5000000000), (1)"""
    assert dalang.sql(script, *db.attached).succeeded().problems == ""
    assert db.rows("SELECT * FROM t") == [(1, 7), (5000000000, 2.5)]


def test_postgres_says_what_it_cannot_change(dalang, postgres):
    postgres.execute(*STOCK, "CREATE VIEW v AS SELECT qty FROM t")
    replace = "CREATE OR REPLACE TABLE db.t AS SELECT {} AS qty, 3 AS id"
    warnings = dalang.sql(replace.format("4.0"), *postgres.attached).succeeded().problems
    assert "db.public.t keeps the order of its columns" in warnings
    assert 'keeps its column "qty" as integer instead of numeric(2,1)' in warnings
    assert postgres.rows("SELECT * FROM t") == [(3, 4)]
    refused(dalang, postgres, replace.format("4.5"), '"qty"', "4.5")


def test_a_new_table_has_the_name_that_it_will_have_later(dalang, db):
    script = "CREATE TABLE db.t AS SELECT 1 AS a; INSERT INTO db.t VALUES (2)"
    writes = dalang.sql(script, *db.attached).succeeded().stats["writes"]
    assert [write["target"] for write in writes] == ["db.public.t" if db.kind == "postgres" else "db.main.t"] * 2

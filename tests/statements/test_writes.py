"""Where a write is stricter than DuckDB, or has a form of its own."""

import pytest

from tests.support.command import attach, settings

STOCK = ["CREATE TABLE t (id INTEGER PRIMARY KEY, qty INTEGER)", "INSERT INTO t VALUES (1, 10), (2, 20)"]
UNCHANGED = [(1, 10), (2, 20)]
TWICE = "(VALUES ({0}, 1), (5, 2), ({0}, 3)) s(id, qty)"
MERGE = f"MERGE INTO db.t USING {TWICE} ON t.id = s.id WHEN NOT MATCHED THEN INSERT WHEN MATCHED THEN UPDATE SET qty = "


@pytest.mark.parametrize("key", [2, 77], ids=["present", "new"])
@pytest.mark.parametrize(
    "statement",
    [
        f"INSERT OR REPLACE INTO db.t FROM {TWICE}",
        f"INSERT INTO db.t FROM {TWICE} ON CONFLICT (id) DO UPDATE SET qty = qty + excluded.qty WHERE false",
        MERGE + "s.qty",
        MERGE + "t.qty + s.qty",
    ],
)
def test_a_duplicate_source_key_is_named(dalang, db, statement, key):
    db.execute(*STOCK)
    dalang.sql(statement.format(key), *db.attached).failed("duplicate key", f'"id" = {key}')
    assert db.rows("SELECT * FROM t") == UNCHANGED


def test_an_update_cannot_take_two_rows_for_one(dalang, db):
    db.execute(*STOCK)
    statement = f"UPDATE db.t SET qty = s.qty FROM {TWICE.format(2)} WHERE s.id = t.id"
    dalang.sql(statement, *db.attached).failed("duplicate key", '"id" = 2')
    assert db.rows("SELECT * FROM t") == UNCHANGED


@pytest.mark.parametrize(
    ("clauses", "action"),
    [
        ("ON s.id = t.id WHEN MATCHED THEN UPDATE SET qty = s.qty WHEN NOT MATCHED THEN INSERT", "upsert"),
        ("USING (id) WHEN NOT MATCHED THEN INSERT VALUES (id, qty) WHEN MATCHED THEN UPDATE SET *", "upsert"),
        ("ON s.id = t.id WHEN MATCHED THEN UPDATE SET qty = 0 + s.qty WHEN NOT MATCHED THEN INSERT", "merge"),
        (
            "ON s.id = t.id WHEN MATCHED THEN UPDATE SET qty = 0 + s.qty WHEN NOT MATCHED THEN INSERT VALUES (id, qty)",
            "merge",
        ),
        ("ON s.id = t.id OR false WHEN MATCHED THEN UPDATE WHEN NOT MATCHED THEN INSERT", "merge"),
    ],
)
def test_a_plain_merge_is_an_upsert_and_a_second_run_changes_nothing(dalang, postgres, clauses, action):
    postgres.execute(*STOCK)
    (dalang.folder / "new.csv").write_text("id,qty\n1,10\n2,21\n3,30\n")
    statement = f"MERGE INTO db.t USING 'new.csv' s {clauses}"

    for counts in [(1, 1), (0, 0)]:
        (write,) = dalang.sql(statement, *postgres.attached).succeeded().stats["writes"]
        assert (write["action"], write["inserted"], write["updated"]) == (action, *counts)
    assert postgres.rows("SELECT * FROM t") == [(1, 10), (2, 21), (3, 30)]


def test_do_nothing_heeds_every_unique_key(dalang, db):
    db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, mail TEXT UNIQUE)", "INSERT INTO t VALUES (1, 'a')")
    rows = "INTO db.t VALUES (1, 'b'), (2, 'a'), (3, 'c'), (3, 'd')"
    dalang.sql(f"INSERT OR IGNORE {rows}", *db.attached).succeeded()
    assert db.rows("SELECT * FROM t") == [(1, "a"), (3, "c")]
    dalang.sql(f"INSERT OR REPLACE {rows}", *db.attached).failed("several unique keys")


def test_a_value_is_computed_only_for_the_rows_of_its_clause(dalang, db):
    db.execute(*STOCK)
    merge = """MERGE INTO db.t USING (VALUES (1, '11'), (2, 'gone'), (3, 'new')) s(id, n) ON t.id = s.id
        WHEN MATCHED AND n = 'gone' THEN DELETE
        WHEN MATCHED AND CAST(n AS INTEGER) > 0 THEN UPDATE SET qty = n, id = CAST(n AS INTEGER)
        WHEN NOT MATCHED THEN INSERT (id) VALUES (s.id)"""
    dalang.sql(merge, *db.attached).succeeded()
    assert db.rows("SELECT * FROM t") == [(11, 11), (3, None)]


def test_default_values(dalang, db):
    db.execute("CREATE TABLE t (a INTEGER DEFAULT 3, b TEXT)")
    dalang.sql("INSERT INTO db.t DEFAULT VALUES; INSERT INTO db.t VALUES (DEFAULT, DEFAULT)", *db.attached).succeeded()
    assert db.rows("SELECT * FROM t") == [(3, None), (3, None)]


@pytest.mark.parametrize(
    ("statement", "left"),
    [
        ("DELETE FROM db.t WHERE EXISTS (FROM other.t WHERE other.t.id = db.t.id)", [(1, 10)]),
        ("UPDATE db.t SET qty = other.t.qty FROM other.t WHERE other.t.id = db.t.id", [(1, 10), (2, 5)]),
        ("MERGE INTO db.t USING other.t USING (id) WHEN MATCHED THEN UPDATE", [(1, 10), (2, 5)]),
        (
            "UPDATE db.t SET qty = (SELECT max(db.t.qty) FROM db.t) FROM other.t WHERE other.t.id - 1 = db.t.id",
            [(1, 20), (2, 20)],
        ),
    ],
)
def test_a_source_may_have_the_name_of_the_target(dalang, postgres, lite, statement, left):
    postgres.execute(*STOCK)
    lite.execute(STOCK[0], "INSERT INTO t VALUES (2, 5)")
    dalang.sql(statement, *postgres.attached, *attach(other=lite.target)).succeeded()
    assert postgres.rows("SELECT * FROM t") == left


def test_parameters_are_values_of_their_columns(dalang, db):
    db.execute("CREATE TABLE t (id INTEGER, code TEXT, day DATE)")
    script = (
        "INSERT INTO db.t VALUES ($id, $code, $day), ($id * 2, $text, NULL); "
        "UPDATE db.t SET code = code || ?, day = ? WHERE id = ?"
    )
    values = {"id": "4", "code": "007", "day": "2024-02-29", "text": "'); --", "1": "!", "2": "2025-01-01", "3": "8"}
    parameters = [word for name, value in values.items() for word in ("--param", f"{name}={value}")]
    dalang.sql(script, *db.attached, *parameters).succeeded()
    assert db.rows("SELECT * FROM t") == [(4, "007", "2024-02-29"), (8, "'); --!", "2025-01-01")]


@pytest.mark.parametrize(
    "source", ["'codes.csv'", "$path", "read_csv('codes.csv', rejects = 'bad.csv', max_rejects = 1)"]
)
def test_a_column_of_text_takes_the_cells_of_a_file_as_they_stand(dalang, sqlite, source):
    sqlite.execute("CREATE TABLE t (id INTEGER, code TEXT, flag TEXT)")
    bad_line = "3\n" if "rejects" in source else ""
    (dalang.folder / "codes.csv").write_text(f"id,code,it's\n1,1.10,TRUE\n{bad_line}2,1e3,false\n")
    insert = f"INSERT INTO db.t SELECT * FROM {source}"
    stats = dalang.sql(insert, *sqlite.attached, "--param", "path=codes.csv").succeeded().stats
    assert sqlite.rows("SELECT * FROM t") == [(1, "1.10", "TRUE"), (2, "1e3", "false")]
    assert (stats["rows_read"], stats["rows_rejected"]) == (2, 1 if bad_line else 0)


def test_partitions_and_typed_headers_go_into_text_too(dalang, sqlite):
    sqlite.execute("CREATE TABLE t (code TEXT, year TEXT)")
    (dalang.folder / "year=2024").mkdir()
    (dalang.folder / "year=2024/a.csv").write_text("code\n1.10\n")
    (dalang.folder / "typed.csv").write_text("code:double,year:int\n2.50,2025\n")
    dalang.sql("INSERT INTO db.t FROM './*/*.csv'; INSERT INTO db.t FROM 'typed.csv'", *sqlite.attached).succeeded()
    assert sqlite.rows("SELECT * FROM t") == [("1.10", "2024"), ("2.5", "2025")]


def as_text(target):
    return target.rows("SELECT CAST(v AS VARCHAR) FROM t")


@pytest.mark.parametrize(
    ("column", "value", "stored"),
    [
        ("INTEGER", "' +12.00 '", "12"),
        ("DECIMAL(5, 2)", "'1.5e1'", "15.00"),
        ("DOUBLE", "'0.1'", "0.1"),
        ("DATE", "'2024-1-2 00:00'", "2024-01-02"),
        ("TIMESTAMP", "'2024-01-02T03:04:05.120000000Z'", "2024-01-02 03:04:05.12"),
        ("TIMESTAMP", "TIMESTAMPTZ '2024-01-02 03:04:05+02'", "2024-01-02 01:04:05"),
        ("TIME", "'7:08'", "07:08:00"),
        ("INTERVAL", "'90 minutes'", "01:30:00"),
        ("VARCHAR", "1.50", "1.50"),
        ("INTEGER[]", "'[1, 2.0]'", "[1, 2]"),
        ("DATE[]", "['2024-01-02']", "[2024-01-02]"),
        ("STRUCT(a BIGINT)", "{'a': 1}", "{'a': 1}"),
    ],
)
def test_a_value_that_fits_is_cast(dalang, duck, column, value, stored):
    duck.execute(f"CREATE TABLE t (v {column})")
    dalang.sql(
        f"INSERT INTO db.t VALUES ({value}); INSERT INTO db.t VALUES ({value}), (NULL)", *duck.attached
    ).succeeded()
    assert as_text(duck) == [(stored,), (stored,), (None,)]


@pytest.mark.parametrize(
    ("column", "values"),
    [
        ("INTEGER", "('1.5')"),
        ("INTEGER", "(1), ('1.5')"),
        ("INTEGER", "('1'), ('')"),
        ("INTEGER", "(1.5)"),
        ("DECIMAL(5, 2)", "('0.001'), ('1')"),
        ("DOUBLE", "('9007199254740993')"),
        ("DOUBLE", "(9007199254740993), (1e0)"),
        ("DATE", "('2024-01-02 03:04')"),
        ("DATE", "('01/02/03')"),
        ("DATE", "(DATE '2024-01-02'), ('2024-01-02 and more')"),
        ("TIMESTAMP", "('2024-01-02 03:04:05.1234567')"),
        ("TIMESTAMP", "('2024-01-02 03:04:05+02')"),
        ("TIME", "('10:00:00 PM')"),
        ("BOOLEAN", "(2)"),
        ("INTEGER[]", "('[1.5]')"),
        ("STRUCT(a BIGINT)", "({'a': 1.5})"),
    ],
)
def test_a_value_is_never_rounded_or_cut(dalang, duck, column, values):
    duck.execute(f"CREATE TABLE t (v {column})")
    dalang.sql(f"INSERT INTO db.t VALUES {values}", *duck.attached).failed('column "v"', "cannot hold")
    assert as_text(duck) == []


def test_rows_of_values_keep_their_own_types(dalang, duck):
    duck.execute("CREATE TABLE t (v BIGINT)")
    dalang.sql("INSERT INTO db.t VALUES (9007199254740993), (1e0), (true)", *duck.attached).succeeded()
    assert as_text(duck) == [("1",), ("1",), ("9007199254740993",)]


def test_a_table_is_declared_and_filled_at_once(dalang, db):
    create = "CREATE TABLE db.t (id INTEGER PRIMARY KEY, day DATE NOT NULL) AS SELECT {}, '2024-01-02'"
    dalang.sql(create.format("1.5"), *db.attached).failed('column "id"', "1.5")
    assert db.tables() == []
    dalang.sql(create.format("1.0"), *db.attached).succeeded()
    dalang.sql("INSERT INTO db.t VALUES (1, '2024-01-03')", *db.attached).failed()
    dalang.sql("INSERT INTO db.t VALUES (2, NULL)", *db.attached).failed()
    assert db.rows("SELECT * FROM t") == [(1, "2024-01-02")]


@pytest.mark.parametrize(
    ("statement", "fragments"),
    [
        ("UPDATE db.t SET qty = 1\nWHERE idd = 1", ['"idd"', "line 2, column 7", "WHERE idd = 1"]),
        ("UPDATE db.t SET qtty = 1", ['Did you mean "qty"', "column 17"]),
        ("UPDATE db.t SET qty = 1, QTY = 2", ["twice", "column 26"]),
        ("UPDATE db.t SET (id, qty) = (SELECT 1, 2)", ["list of values", "column 29"]),
        ("UPDATE db.tt SET qty = 1", ["no table", "db.t"]),
        ("UPDATE ONLY db.t SET qty = 1", ["ONLY"]),
        ("INSERT INTO db.t VALUES (3), (4)", ["1 value for 2 columns", "column 26"]),
        ("INSERT INTO db.t VALUES (3, abs(1)), ([4, 4]), (5, 6)", ["has 1 after 2", "column 38"]),
        ("DELETE FROM db.t WHERE rowid = 1", ['"rowid"', "column 24"]),
        ("DELETE FROM db.t WHERE COLUMNS(*) IS NULL", ["only for queries", "column 24"]),
        ("UPDATE db.t SET qty = sum(qty)", ["aggregate function"]),
        ("UPDATE db.t SET qty = t + 1", ["whole row"]),
        (
            "MERGE INTO db.t USING db.t s ON t.id = s.id WHEN MATCHED AND t IS DISTINCT FROM s THEN DELETE",
            ["whole row"],
        ),
        ("INSERT INTO db.t VALUES (1, 1) ON CONFLICT DO UPDATE SET qty = exclude.qty", ['"exclude"', "column 64"]),
        ("INSERT INTO db.t VALUES (1, 1) ON CONFLICT DO UPDATE SET qty = value", ['"value"', "column 64"]),
        ("CREATE TABLE db.u (a VARCHAR(0))", ["length", "column 30"]),
        ("INSERT INTO db.t SELECT 1, 2 FROM db.absent", ["no table", "column 35"]),
        ("INSERT INTO db.t SELECT 3, DATE '2024-01-01'", ['"qty"', "Cast it"]),
        ("INSERT INTO db.t VALUES (3, 1) RETURNING id", ["RETURNING", "column 32"]),
        ("INSERT INTO db.t (qty) VALUES (1) ON CONFLICT (id) DO NOTHING", ["no value", "column 48"]),
        ("INSERT INTO db.t (id) VALUES (1) ON CONFLICT DO UPDATE SET qty = 1 + excluded.qty", ["its default"]),
        ("INSERT INTO 'out.csv' SELECT 1", ["COPY"]),
        ("MERGE INTO db.t USING db.t s ON t.id = s.id WHEN MATCHED AND random() < 1 THEN DELETE", ["volatile"]),
        ("MERGE INTO db.t USING db.t s ON t.id = s.id WHEN MATCHED AND s.id = 2 THEN ERROR 'id ' || s.id", ["id 2"]),
        (
            "MERGE INTO db.t USING db.t s USING (id) WHEN MATCHED THEN UPDATE SET qty = qty "
            "WHEN NOT MATCHED THEN INSERT",
            ["ambiguous"],
        ),
        ("CREATE TABLE db.t AS SELECT 1", ["exists already", "OR REPLACE"]),
        ("CREATE TABLE db.u (a INTEGER DEFAULT 1)", ["only PRIMARY KEY and NOT NULL", "column 30"]),
        ("CREATE TABLE db.u (a INTEGRE)", ["INTEGRE"]),
        ("CREATE TEMP TABLE u AS SELECT 1", ["CREATE VIEW"]),
        ("CREATE INDEX i ON db.t (qty)", ["only tables and views"]),
        ("ALTER TABLE db.t ADD a INTEGER", ["ALTER is not supported"]),
        ("DROP TABLE db.t CASCADE", ["CASCADE", "column 17"]),
        ("DROP TABLE db.u", ["no table"]),
    ],
)
def test_a_fault_is_named_with_its_place(dalang, sqlite, statement, fragments):
    sqlite.execute(*STOCK)
    result = dalang.sql(statement, *sqlite.attached).failed(*fragments)
    assert "dalang_" not in result.stderr
    assert "dalang row" not in result.stderr
    assert (sqlite.tables(), sqlite.rows("SELECT * FROM t")) == (["t"], UNCHANGED)


@pytest.mark.parametrize("explain", ["EXPLAIN", "EXPLAIN ANALYZE"])
def test_explain_changes_nothing(dalang, db, explain):
    db.execute(*STOCK)
    script = f"{explain} DELETE FROM db.t WHERE id = 1; {explain} COPY db.t TO 'out.csv'"
    assert dalang.sql(script, *db.attached).succeeded().stdout.count("scan db.") >= 2
    assert db.rows("SELECT * FROM t") == UNCHANGED
    assert not (dalang.folder / "out.csv").exists()


def test_explain_waits_for_no_lock(dalang, db):
    db.execute(*STOCK)
    options = [*db.attached, *settings("sources.db.lock_timeout=50ms")]
    with db.in_use():
        dalang.sql("EXPLAIN DELETE FROM db.t; EXPLAIN ANALYZE UPDATE db.t SET qty = 1", *options).succeeded()
        dalang.sql("DELETE FROM db.t", *options).failed("lock")


def test_the_identity_of_a_row_gets_into_no_value(dalang, db):
    db.execute("CREATE TABLE t (id INTEGER, seen TEXT)", "INSERT INTO t VALUES (1, NULL)")
    dalang.sql("UPDATE db.t SET seen = to_json(t)", *db.attached).failed("whole row")
    dalang.sql(
        "UPDATE db.t SET seen = (SELECT to_json(t) FROM db.t) || t FROM (SELECT '!' AS t)", *db.attached
    ).succeeded()
    assert db.rows("SELECT * FROM t") == [(1, '{"id":1,"seen":null}!')]


def test_excluded_has_the_digits_of_its_column(dalang, db):
    db.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, total DECIMAL(6, 2))", "INSERT INTO t VALUES (1, 0.1)")
    add = "INSERT INTO db.t SELECT 1, {}::DOUBLE ON CONFLICT DO UPDATE SET total = total + excluded.total"
    dalang.sql(add.format(0.2), *db.attached).succeeded()
    dalang.sql(add.format(0.205), *db.attached).failed('"total"', "0.205")
    assert db.rows("SELECT * FROM t") == [(1, 0.3)]


def test_a_generated_column_takes_no_value(dalang, db):
    stored = " STORED" if db.kind == "postgres" else ""
    db.execute(f"CREATE TABLE t (a INTEGER, twice INTEGER GENERATED ALWAYS AS (a * 2){stored}, b INTEGER)")
    dalang.sql("INSERT INTO db.t VALUES (1, 5)", *db.attached).succeeded()
    assert db.rows("SELECT * FROM t") == [(1, 2, 5)]

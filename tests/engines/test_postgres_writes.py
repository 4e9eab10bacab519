"""Each kind of write to PostgreSQL, by each route. What was written is read back with psycopg."""

import pytest

from tests.engines.postgres_writing import Writing, rows_of, versions
from tests.support.command import attach
from tests.support.postgres import PASSWORD

STOCK = [(1, "nail", "0.25"), (2, "screw", "0.50"), (3, "bolt", "1.00")]
UPSERT = (
    "INSERT INTO pg.stock FROM pg.incoming ON CONFLICT (id) DO UPDATE SET name = excluded.name, price = excluded.price"
)
MERGE = """MERGE INTO pg.stock t USING pg.incoming s ON t.id = s.id
    WHEN MATCHED THEN UPDATE SET name = s.name, price = s.price
    WHEN NOT MATCHED THEN INSERT VALUES (s.id, s.name, s.price)"""
UPSERTED = [(1, "nail", "0.25"), (2, "screw", "0.50"), (3, "bolt", "1.10"), (4, "nut", None)]


def pytest_generate_tests(metafunc):
    """Without temporary tables both ways end in the same statements, so only `--full` takes both."""
    if "writing" in metafunc.fixturenames:
        routes = [route for route in Writing.ROUTES if route != "copy_no_temp" or metafunc.config.getoption("--full")]
        metafunc.parametrize("writing", routes, indirect=True)


@pytest.fixture
def writing(request, dalang, pg):
    pg.execute(
        "CREATE TABLE stock (id int PRIMARY KEY, name varchar(8) NOT NULL DEFAULT 'new', price numeric(6,2))",
        "INSERT INTO stock VALUES (1, 'nail', 0.25), (2, 'screw', 0.5), (3, 'bolt', 1)",
        "CREATE TABLE incoming (id bigint, name text, price float8)",
        "INSERT INTO incoming VALUES (2, 'screw', 0.5), (3, 'bolt', 1.1), (4, 'nut', NULL)",
    )
    return Writing(dalang, pg, request.param)


def stock(pg):
    return rows_of(pg, "SELECT id, name, price::text FROM stock ORDER BY id")


def columns(pg, table):
    return pg.value(
        "SELECT string_agg(attname || ' ' || format_type(atttypid, atttypmod), ', ' ORDER BY attnum) "
        f"FROM pg_attribute WHERE attrelid = '{table}'::regclass AND attnum > 0 AND NOT attisdropped"
    )


def test_insert_update_and_delete(writing, pg):
    writes = [
        "INSERT INTO pg.stock (id, price) SELECT id + 10, price FROM pg.incoming",
        "UPDATE pg.stock SET price = price * 2 WHERE name <> 'nail'",
        "DELETE FROM pg.stock WHERE id IN (SELECT id FROM pg.incoming)",
    ]
    assert writing.counts_of_each(writes) == [(3, 0, 0), (0, 4, 0), (0, 0, 2)]
    assert stock(pg) == [(1, "nail", "0.25"), (12, "new", "1.00"), (13, "new", "2.20"), (14, "new", None)]


@pytest.mark.parametrize("statement", [UPSERT, MERGE], ids=["upsert", "merge"])
def test_a_second_upsert_writes_no_row(writing, pg, statement):
    assert writing.counts(statement) == (1, 1, 0)
    assert stock(pg) == UPSERTED
    before = versions(pg, "stock")
    assert writing.counts(statement) == (0, 0, 0)
    assert versions(pg, "stock") == before


@pytest.mark.parametrize("statement", [UPSERT, MERGE], ids=["upsert", "merge"])
@pytest.mark.parametrize("repeated", [2, 4], ids=["unchanged", "new"])
def test_a_duplicate_key_is_named(writing, pg, statement, repeated):
    pg.execute(f"INSERT INTO incoming SELECT * FROM incoming WHERE id = {repeated}")
    writing.run(statement).failed("duplicate key", f'"id" = {repeated}')
    assert stock(pg) == STOCK


def test_do_nothing_adds_a_key_once(writing, pg):
    pg.execute("INSERT INTO incoming VALUES (4, 'nut', NULL)")
    assert writing.counts("INSERT INTO pg.stock FROM pg.incoming ON CONFLICT DO NOTHING") == (1, 0, 0)
    assert stock(pg) == [*STOCK, (4, "nut", None)]


def test_a_merge_frees_a_key_before_it_takes_it(writing, pg):
    pg.execute("CREATE UNIQUE INDEX ON stock (name)", "UPDATE incoming SET name = 'nail' WHERE id = 4")
    assert writing.counts(MERGE + " WHEN NOT MATCHED BY SOURCE THEN DELETE") == (1, 1, 1)
    assert stock(pg) == [(2, "screw", "0.50"), (3, "bolt", "1.10"), (4, "nail", None)]


def test_a_trigger_that_moves_rows_loses_no_update(writing, pg):
    pg.execute(
        "CREATE FUNCTION touch() RETURNS trigger LANGUAGE plpgsql AS "
        "'BEGIN UPDATE stock SET name = name; RETURN NULL; END'",
        "CREATE TRIGGER touch AFTER DELETE ON stock FOR EACH ROW EXECUTE FUNCTION touch()",
    )
    writing.counts(MERGE + " WHEN NOT MATCHED BY SOURCE THEN DELETE")
    assert stock(pg) == UPSERTED[1:]


def test_create(writing, pg):
    query = "SELECT id, min(name) AS name, sum(price) AS total, list(id) AS ids FROM pg.stock GROUP BY id"
    writing.run(f"CREATE TABLE pg.report AS {query}").succeeded()
    assert columns(pg, "report") == "id integer, name text, total numeric(38,2), ids integer[]"
    assert pg.value("SELECT max(attcollation) FROM pg_attribute WHERE attrelid = 'report'::regclass") == 100
    assert writing.counts("CREATE TABLE pg.copy AS FROM pg.stock") == (3, 0, 0)
    assert rows_of(pg, "SELECT id, name, price::text FROM copy ORDER BY id") == STOCK


def test_a_replace_keeps_what_hangs_on_the_table(writing, pg):
    pg.execute("CREATE VIEW cheap AS SELECT id, price FROM stock WHERE price < 1.5", "CREATE INDEX ON stock (name)")
    pg.add_reader()
    attached = "SELECT oid, relacl::text, (SELECT count(*) FROM pg_index WHERE indrelid = c.oid) FROM pg_class c"
    before = rows_of(pg, f"{attached} WHERE relname = 'stock'"), columns(pg, "stock")
    replace = "CREATE OR REPLACE TABLE pg.stock AS SELECT id::BIGINT AS id, price * 2 AS price, name FROM pg.stock"
    assert writing.counts(replace) == (3, 0, 3)
    assert (rows_of(pg, f"{attached} WHERE relname = 'stock'"), columns(pg, "stock")) == before
    assert rows_of(pg, "SELECT id, price::text FROM cheap ORDER BY id") == [(1, "0.50"), (2, "1.00")]
    writing.run("CREATE OR REPLACE TABLE pg.stock AS SELECT id, name FROM pg.incoming").failed("price", "view cheap")
    writing.run("DROP TABLE pg.stock").failed("view cheap")
    assert len(stock(pg)) == 3


def test_a_replace_changes_columns(writing, pg):
    pg.execute("CREATE TABLE t (a int PRIMARY KEY, b int, c text, d date)", "INSERT INTO t VALUES (7, 7, 'x', NULL)")
    writing.counts("CREATE OR REPLACE TABLE pg.t AS SELECT id AS a, price AS b, name AS e, id AS c FROM pg.incoming")
    assert columns(pg, "t") == "a bigint, b double precision, e text, c bigint"
    assert rows_of(pg, "SELECT * FROM t WHERE a = 3") == [(3, 1.1, "bolt", 3)]
    writing.run("CREATE OR REPLACE TABLE pg.t AS SELECT a, e AS b FROM pg.t").succeeded()
    assert rows_of(pg, "SELECT * FROM t WHERE a = 3") == [(3, "bolt")]


def test_a_replace_keeps_the_keys_that_another_table_uses(writing, pg):
    pg.execute("CREATE TABLE lines (item int REFERENCES stock)", "INSERT INTO lines VALUES (2)")
    writing.run("CREATE OR REPLACE TABLE pg.stock AS FROM pg.incoming WHERE id > 2").failed("foreign key", "(id)=(2)")
    assert writing.counts("CREATE OR REPLACE TABLE pg.stock AS FROM pg.incoming") == (3, 0, 3)
    assert stock(pg) == UPSERTED[1:]


def test_a_replace_does_not_cascade_into_its_own_new_rows(writing, pg):
    pg.execute(
        "CREATE TABLE tree (id int PRIMARY KEY, parent int REFERENCES tree ON DELETE CASCADE)",
        "INSERT INTO tree VALUES (1, NULL), (2, 1)",
    )
    writing.run("CREATE OR REPLACE TABLE pg.tree AS FROM pg.tree").succeeded()
    assert rows_of(pg, "TABLE tree ORDER BY id") == [(1, None), (2, 1)]


def test_partitions(writing, pg):
    pg.execute(
        "DROP TABLE stock",
        "CREATE TABLE stock (id int PRIMARY KEY, name text, price numeric(6,2)) PARTITION BY RANGE (id)",
        "CREATE TABLE low PARTITION OF stock FOR VALUES FROM (0) TO (3)",
        "CREATE TABLE high PARTITION OF stock FOR VALUES FROM (3) TO (9)",
        "INSERT INTO stock VALUES (1, 'nail', 0.25), (2, 'screw', 0.5), (3, 'bolt', 1)",
    )
    assert writing.counts(UPSERT) == (1, 1, 0)
    # Both partitions have a row at this place.
    assert writing.counts("UPDATE pg.stock SET id = 8 WHERE id = 2") == (0, 1, 0)
    assert rows_of(pg, "SELECT id FROM high ORDER BY id") == [(3,), (4,), (8,)]
    writing.run("INSERT INTO pg.stock SELECT id + 6, name, price FROM pg.incoming WHERE id = 4").failed("no partition")


def test_computed_columns(writing, pg):
    pg.execute(
        "CREATE TABLE t (id int GENERATED ALWAYS AS IDENTITY, n int, twice int GENERATED ALWAYS AS (2 * n) STORED)"
    )
    writes = ["INSERT INTO pg.t (n) SELECT id FROM pg.incoming ORDER BY id DESC", "UPDATE pg.t SET n = 10 WHERE id = 3"]
    assert writing.counts_of_each(writes) == [(3, 0, 0), (0, 1, 0)]
    writing.run("INSERT INTO pg.t (id) SELECT id FROM pg.incoming").failed('"id"', "IDENTITY")
    writing.run("UPDATE pg.t SET twice = 1").failed('"twice"', "generated")
    writing.run("INSERT INTO pg.t DEFAULT VALUES").succeeded()
    assert rows_of(pg, "TABLE t ORDER BY id") == [(1, 4, 8), (2, 3, 6), (3, 10, 20), (4, None, None)]
    writing.run("INSERT INTO pg.t VALUES (DEFAULT, 7)").succeeded()
    assert pg.value("SELECT twice FROM t WHERE id = 5") == 14


def test_triggers_and_rules_apply(writing, pg):
    pg.execute(
        "CREATE TABLE log (id int)",
        "CREATE RULE logged AS ON INSERT TO incoming DO ALSO INSERT INTO log VALUES (NEW.id)",
        "CREATE FUNCTION screen() RETURNS trigger LANGUAGE plpgsql AS $$BEGIN "
        "IF NEW.id = 22 THEN RAISE 'not %', NEW.id; END IF; IF NEW.id = 12 THEN RETURN NULL; END IF; RETURN NEW; END$$",
        "CREATE TRIGGER screen BEFORE INSERT ON stock FOR EACH ROW EXECUTE FUNCTION screen()",
    )
    assert writing.counts("INSERT INTO pg.stock (id) SELECT id + 10 FROM pg.incoming") == (2, 0, 0)
    assert (
        writing.run("INSERT INTO pg.stock (id) SELECT id + 20 FROM pg.incoming").failed("not 22").stats["error_kind"]
        == "data"
    )
    if writing.has_temp_tables or writing.in_place:
        writing.counts("INSERT INTO pg.incoming (id) SELECT id FROM pg.stock WHERE id = 1")
        assert rows_of(pg, "TABLE log") == [(1,)]


def test_row_level_security_applies(writing, pg):
    writing.url = pg.add_reader()
    pg.execute(
        f"GRANT INSERT, UPDATE, DELETE ON stock TO {pg.reader}",
        "ALTER TABLE stock ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY even ON stock USING (id % 2 = 0)",
    )
    assert writing.counts("INSERT INTO pg.stock FROM pg.incoming WHERE id = 4") == (1, 0, 0)
    writing.run("INSERT INTO pg.stock (id) SELECT id + 1 FROM pg.incoming WHERE id = 4").failed("row-level security")
    assert writing.counts("DELETE FROM pg.stock") == (0, 0, 2)


def test_a_role_needs_only_the_privileges_of_its_write(writing, pg):
    writing.url = pg.add_reader()
    insert = "INSERT INTO pg.stock (id) SELECT id FROM pg.incoming ON CONFLICT DO NOTHING"
    update = "UPDATE pg.stock SET price = 9 WHERE id = 4"
    for statement in (insert, update, "DELETE FROM pg.stock", "CREATE TABLE pg.t AS FROM pg.stock"):
        result = writing.run(statement).failed("permission denied", "Grant")
        assert PASSWORD not in result.stderr
        assert result.stats["retryable"] is False
    pg.execute(f"GRANT INSERT (id), UPDATE (price) ON stock TO {pg.reader}")
    assert writing.counts_of_each([insert, update]) == [(1, 0, 0), (0, 1, 0)]
    assert stock(pg) == [*STOCK, (4, "new", "9.00")]


@pytest.mark.parametrize(
    ("declared", "old", "new"),
    [
        ("char(4)", "a", "b"),
        ("citext", "a", "A"),
        ("mood", "sad", "glad"),
        ("inet", "10.0.0.1", "10.0.0.1/8"),
        ("json", '{"a":1}', '{"a": 1}'),
        ("jsonb", '{"a":1}', '{"a":2}'),
        ("point", "(1,2)", "(1,3)"),
        ("numeric", "1.5", "1.25"),
        ("float8", "NaN", "Infinity"),
        ("char(3)[]", "{a,NULL}", "{a}"),
        ("numeric(4,2)[]", "{1}", "{1.5}"),
        ("int[][]", "{{1},{2}}", "{{1,2}}"),
        ("bytea", "\\x00", "\\x0001"),
    ],
)
def test_keys_and_changes_are_told_apart_in_each_type(dalang, pg, declared, old, new):
    pg.execute(
        "CREATE EXTENSION citext; CREATE TYPE mood AS ENUM ('sad', 'glad')",
        f"CREATE TABLE t (k {declared}, v {declared}); CREATE TABLE s (k {declared}, v {declared})",
        f"INSERT INTO s VALUES ('{old}', '{new}'), ('{new}', '{old}')",
    )
    upsert = "INSERT INTO pg.t FROM pg.s ON CONFLICT (k) DO UPDATE SET v = excluded.v"
    for route in Writing.ROUTES:
        pg.execute(f"TRUNCATE t; INSERT INTO t VALUES ('{old}', '{old}')")
        assert Writing(dalang, pg, route).counts_of_each([upsert, upsert]) == [(1, 1, 0), (0, 0, 0)]
        assert sorted(rows_of(pg, "SELECT t::text FROM t")) == sorted(rows_of(pg, "SELECT s::text FROM s"))


@pytest.mark.parametrize("options", [[], ["--set", "sources.pg.temp_tables=false"]], ids=["tables", "arrays"])
def test_a_file_meets_a_big_table_where_it_is_written(dalang, events, options):
    events.execute("CREATE TABLE found (id bigint PRIMARY KEY, label text, kind int)")
    upsert = """INSERT INTO pg.found SELECT id, label, kind FROM 'wanted.csv' JOIN pg.events USING (id)
        ON CONFLICT DO UPDATE SET kind = excluded.kind"""
    script = f"BEGIN; {upsert}; {upsert}; COMMIT"
    stats = dalang.sql(script, *attach(pg=events.target), "--prefer", "pg", *options).succeeded().stats
    assert [write["inserted"] for write in stats["writes"]] == [3, 0]
    assert sum(each["rows"] for each in stats["transfers"] if each["from"] == "postgres") == 0
    assert rows_of(events, "TABLE found ORDER BY id") == [(11, "a", 1), (150002, "b", 2), (299993, "c", 3)]


def test_what_is_no_table_is_refused(dalang, pg):
    pg.execute(
        "CREATE TABLE t (a int); CREATE VIEW v AS TABLE t; CREATE MATERIALIZED VIEW m AS TABLE t; CREATE SEQUENCE s"
    )
    for statement, problem in [
        ("INSERT INTO pg.v VALUES (1)", "is a view"),
        ("DELETE FROM pg.v", "is a view"),
        ("DROP TABLE pg.v", "is a view"),
        ("CREATE OR REPLACE TABLE pg.m AS SELECT 1 AS a", "materialized view"),
        ("CREATE OR REPLACE TABLE pg.s AS SELECT 1 AS a", "sequence"),
    ]:
        dalang.sql(statement, *attach(pg=pg.target)).failed(problem)


@pytest.mark.parametrize(
    ("dependent", "declared"),
    [
        ("CREATE INDEX ON t (abs(n)); ALTER TABLE t ADD CHECK (n > 0), ALTER n SET DEFAULT 1", "bigint"),
        ("CREATE POLICY p ON t USING (n > 0)", "integer"),
        (
            "CREATE TABLE parent (n int PRIMARY KEY); INSERT INTO parent VALUES (1); "
            "ALTER TABLE t ADD FOREIGN KEY (n) REFERENCES parent",
            "integer",
        ),
        ("ALTER TABLE t ALTER n SET NOT NULL, ALTER n ADD GENERATED BY DEFAULT AS IDENTITY", "integer"),
        (
            "DROP TABLE t; CREATE TABLE t (n int) PARTITION BY LIST (n); CREATE TABLE p PARTITION OF t DEFAULT",
            "integer",
        ),
    ],
    ids=["index", "policy", "foreign key", "identity", "partition key"],
)
def test_a_replace_changes_a_type_if_the_server_can(dalang, pg, dependent, declared):
    pg.execute("CREATE TABLE t (n int)", dependent)
    result = dalang.sql("CREATE OR REPLACE TABLE pg.t AS SELECT 1::BIGINT AS n", *attach(pg=pg.target)).succeeded()
    assert (columns(pg, "t"), rows_of(pg, "TABLE t")) == (f"n {declared}", [(1,)])
    assert ("keeps its column" in result.problems) == (declared == "integer")


@pytest.mark.parametrize(("columns", "stored"), [("k, v, n", [1, 2, 3]), ("k, v", [3, 1, 2])], ids=["all", "sequence"])
def test_an_upsert_sorts_its_rows_unless_a_sequence_would_show_it(dalang, pg, columns, stored):
    pg.execute("CREATE TABLE t (k int PRIMARY KEY, v int, n serial)")
    rows = f"SELECT {columns} FROM (VALUES (3, 0, 1), (1, 0, 2), (2, 0, 3)) given(k, v, n)"
    statement = f"INSERT INTO pg.t ({columns}) {rows} ON CONFLICT (k) DO UPDATE SET v = excluded.v"
    dalang.sql(statement, *attach(pg=pg.target)).succeeded()
    assert pg.value("SELECT array_agg(k ORDER BY ctid) FROM t") == stored
    assert pg.value("SELECT array_agg(k ORDER BY n) FROM t") == [3, 1, 2]

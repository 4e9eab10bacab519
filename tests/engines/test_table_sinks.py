"""Plans that write tables, in each kind of database. What was written is read back with dalang."""

import json
import signal

import duckdb
import pytest

from tests.conformance.type_samples import SAMPLES
from tests.support.command import attach, settings
from tests.support.postgres import PASSWORD
from tests.support.stores import DuckFile
from tests.support.waiting import PATIENCE_SECONDS, wait_until


@pytest.fixture(params=["pg", "lite", "duck"])
def db(request):
    """A database with one table."""
    database = request.getfixturevalue(request.param)
    database.execute(
        "CREATE TABLE stock (id BIGINT NOT NULL PRIMARY KEY, name TEXT NOT NULL DEFAULT 'new', "
        "price DECIMAL(6,2) CHECK (price > 0))",
        "INSERT INTO stock VALUES (1, 'nail', 0.25), (2, 'screw', 0.5)",
    )
    return database


STOCK = [("1", "nail", "0.25"), ("2", "screw", "0.50")]


def plan(*writes):
    """Each write is a query, a table and a mode."""
    operators = [{"id": f"q{i}", "op": "sql", "text": query} for i, (query, _, _) in enumerate(writes)]
    sinks = [{"input": f"q{i}", "table": table, "mode": mode} for i, (_, table, mode) in enumerate(writes)]
    return json.dumps({"version": 1, "operators": operators, "sinks": sinks})


def write(dalang, db, query, table="db.t", mode="create", *options):
    return dalang.run("run", "-", *attach(db=db.target), *options, stdin=plan((query, table, mode)))


def read(dalang, db, table):
    return [tuple(row) for row in dalang.sql(f"FROM {table} ORDER BY 1", *attach(db=db.target)).rows]


def test_the_three_modes(dalang, db):
    write(dalang, db, "SELECT 1 AS a, 'x' AS b").succeeded()
    write(dalang, db, "SELECT 2 AS a, 'y' AS b").failed("exists already", "append")
    write(dalang, db, "SELECT 'z' AS B, 3 AS A", "db.T", "append").succeeded()
    assert read(dalang, db, "t") == [("1", "x"), ("3", "z")]
    write(dalang, db, "SELECT 4 AS a", "db.t", "replace").succeeded()
    assert read(dalang, db, "t") == [("4", None)]
    write(dalang, db, "SELECT 4 AS a WHERE false", "db.t", "replace").succeeded()
    assert read(dalang, db, "t") == []


def upsert(dalang, db, query, table, **keys):
    writes = json.loads(plan((query, table, "upsert")))
    writes["sinks"][0].update(keys)
    return dalang.run("run", "-", *attach(db=db.target), stdin=json.dumps(writes))


def test_an_upsert_matches_by_the_primary_key(dalang, db):
    query = "FROM (VALUES (2, 'bolt'), (3, 'nut')) t(id, name)"
    assert "1 row inserted, 1 row updated" in upsert(dalang, db, query, "db.stock").succeeded().stderr
    assert "no row changed" in upsert(dalang, db, query, "db.stock").succeeded().stderr
    upsert(dalang, db, "FROM (VALUES (77, 'a'), (77, 'b')) t(id, name)", "db.stock").failed("id", "77")
    assert read(dalang, db, "stock") == [STOCK[0], ("2", "bolt", "0.50"), ("3", "nut", None)]


def test_an_upsert_with_keys_of_its_own(dalang, db):
    upsert(dalang, db, "SELECT 'a' AS code, 1 AS n", "db.t").failed("needs keys")
    upsert(dalang, db, "SELECT 'a' AS code, 1 AS n", "db.t", keys=["cod"]).failed('no column "cod"', "code")
    twice = "FROM (VALUES ('twin'), ('twin')) t(code)"
    upsert(dalang, db, twice, "db.t", keys=["code"]).failed("duplicate key", "twin")
    upsert(dalang, db, "SELECT 'a' AS code, 1 AS n", "db.t", keys=["CODE"]).succeeded()
    upsert(dalang, db, twice, "db.t").failed("duplicate key", "twin")
    # The keys have become the table's primary key.
    upsert(dalang, db, "SELECT 2 AS n, 'a' AS code", "db.t").succeeded()
    assert read(dalang, db, "t") == [("a", "2")]


@pytest.mark.parametrize("mode", ["append", "replace"])
def test_a_missing_table_is_made(dalang, db, mode):
    write(dalang, db, "SELECT range AS n FROM range(50000)", "db.t", mode).succeeded()
    assert read(dalang, db, "(SELECT count(*), sum(n) FROM t)") == [("50000", "1249975000")]


def test_a_sqlite_file_is_read_under_one_name_and_written_under_another(dalang, lite):
    lite.execute("CREATE TABLE t (n INTEGER)", "INSERT INTO t VALUES (1)")
    options = [*attach(other=lite.target), *settings("sources.db.lock_timeout=1s")]
    write(dalang, lite, "SELECT n + 1 AS n FROM other.t", "db.t", "append", *options).succeeded()
    assert read(dalang, lite, "t") == [("1",), ("2",)]


def test_a_job_replaces_the_table_that_it_reads_over_one_connection(dalang, db):
    limit = [] if isinstance(db, DuckFile) else settings("sources.db.max_connections=1")
    writes = plan(
        ("SELECT id, upper(name) AS name, price * 2 AS price FROM stock", "db.stock", "replace"),
        ("FROM stock", "db.old", "create"),
    )
    dalang.run("run", "-", *attach(db=db.target), *limit, stdin=writes).succeeded()
    assert read(dalang, db, "stock") == [("1", "NAIL", "0.50"), ("2", "SCREW", "1.00")]
    assert read(dalang, db, "old") == STOCK
    # The key is still there.
    write(dalang, db, "SELECT 1 AS id", "db.stock", "append").failed("constraint", "id")


def test_other_columns_get_their_defaults_and_numbers_convert(dalang, db):
    write(dalang, db, "SELECT 3.0 AS id, 19.99::DOUBLE AS price", "db.stock", "append").succeeded()
    write(dalang, db, "SELECT 4::HUGEINT AS id, NULL AS price", "db.stock", "append").succeeded()
    assert read(dalang, db, "stock")[2:] == [("3", "new", "19.99"), ("4", "new", None)]


@pytest.mark.parametrize(
    ("query", "fragments"),
    [
        ("SELECT 3 AS id, 1.005 AS price", ['"price"', "1.005"]),
        ("SELECT 3 AS id, 0.1::DOUBLE + 0.2 AS price", ['"price"', "0.30000000000000004"]),
        ("SELECT 3 AS id, 10000 AS price", ['"price"', "10000"]),
        ("SELECT 'nan'::DOUBLE AS id", ['"id"', "NaN"]),
        ("SELECT 9223372036854775808 AS id", ['"id"', "9223372036854775808"]),
        ("SELECT '3' AS id", ['"id"', "BIGINT", "VARCHAR"]),
        ("SELECT 3 AS id, 7 AS name", ['"name"', "7"]),
        ("SELECT 3 AS id, 1 AS prize", ['no column "prize"', '"price"']),
        ("SELECT 3 AS id, 4 AS ID", ["two columns", '"id"']),
        ("SELECT 3 AS id, NULL AS name", ["name", "NULL"]),
        ("SELECT NULL AS id", ["id", "NULL"]),
        ("SELECT 3 AS id, -1 AS price", ["check constraint", "price"]),
        ("SELECT range % 9000 AS id FROM range(9001)", ["constraint"]),
    ],
)
def test_what_does_not_fit_changes_nothing(dalang, db, query, fragments):
    write(dalang, db, query, "db.stock", "replace").failed(*fragments)
    with db.connect() as connection:
        rows = connection.execute("SELECT * FROM stock ORDER BY id").fetchall()
    assert rows == [(1, "nail", 0.25), (2, "screw", 0.5)]


def test_one_failing_sink_undoes_the_others(dalang, db, tmp_path):
    writes = json.loads(
        plan(
            ("SELECT 1 AS a", "db.t", "create"),
            ("SELECT 1 AS a", "other.t", "create"),
            ("SELECT 1 AS id", "db.stock", "append"),
        )
    )
    writes["sinks"].append({"input": "q0", "path": "out.csv"})
    other = DuckFile(tmp_path / "other.db")
    other.execute()
    sources = attach(db=db.target, other=other.target)
    dalang.run("run", "-", *sources, stdin=json.dumps(writes)).failed("constraint")
    for table in ("db.t", "other.t"):
        dalang.sql(f"FROM {table}", *sources).failed()
    assert not (tmp_path / "out.csv").exists()


def test_explain_writes_nothing(dalang, db):
    writes = plan(("SELECT 1 AS id", "db.stock", "replace"))
    dalang.run("explain", "--analyze", "--plan", "-", *attach(db=db.target), stdin=writes).succeeded()
    assert read(dalang, db, "stock") == STOCK


def test_names_and_values_stay_text(dalang, db):
    name = '"x""); DROP TABLE stock; -- {0} \\ $1 ? %s"'
    text = "'); DROP TABLE stock; --"
    for mode in ("create", "replace", "append"):
        write(dalang, db, f"SELECT $v AS {name}", f"db.{name}", mode, "--param", f"v={text}").succeeded()
    assert read(dalang, db, f"(SELECT {name} FROM db.{name})") == [(text,), (text,)]
    assert read(dalang, db, "stock") == STOCK


def test_places_that_take_no_rows(dalang, db):
    db.execute("CREATE VIEW cheap AS SELECT * FROM stock")
    write(dalang, db, "SELECT 3 AS id", "db.cheap", "append").failed("view")
    write(dalang, db, "SELECT 3 AS id", "db.nowhere.t").failed("schema")
    write(dalang, db, "SELECT 3 AS a, 4 AS A").failed("two columns")
    write(dalang, db, "SELECT [(1, 2)] AS a").failed('column "a"', "cannot store")
    schema = "main" if hasattr(db, "path") else "public"
    twice = plan(("SELECT 3 AS id", "db.stock", "append"), ("SELECT 4 AS id", f"db.{schema}.stock", "replace"))
    dalang.run("run", "-", *attach(db=db.target), stdin=twice).failed("two sinks")


TYPES = {name: (sample.type, sample.values) for name, sample in SAMPLES.items()} | {
    "json": ("JSON", ['{"b": 1,  "a": [null]}']),
    "enum": ("ENUM('b', 'a')", ["a", "b"]),
    "texts": ("VARCHAR[]", ["[]", "[a, NULL, 'b\"c']"]),
    "timestamp_ms": ("TIMESTAMP_MS", ["2024-01-02 03:04:05.678"]),
    "struct": ("STRUCT(a UUID, b INTEGER[2])", ["{a: NULL, b: [1, 2]}"]),
    "bit": ("BIT", ["101"]),
    "map": ("MAP(VARCHAR, DATE)", ["{a=2024-01-02}"]),
}
# How many of a type's values a database can hold, where that is not all of them.
HELD = {
    "duck": {},
    "pg": {"hugeint": 0, "struct": 0, "map": 0, "bit": 0},
    "lite": {
        "hugeint": 0,
        "ubigint": 1,
        "decimal_18_5": 3,
        "decimal_38_10": 3,
        "date": 4,
        "timestamp": 3,
        "timestamptz": 2,
    }
    | dict.fromkeys(["interval", "list", "texts", "struct", "map", "bit"], 0),
}


@pytest.mark.parametrize("kind", HELD)
def test_each_type_reads_back_the_same_or_is_refused(dalang, request, kind):
    db = request.getfixturevalue(kind)
    db.execute("CREATE TABLE unused (a INTEGER)")

    def query(name, values):
        rows = ", ".join("({}, '{}')".format(i, text.replace("'", "''")) for i, text in enumerate(values))
        return f"SELECT i, v::{TYPES[name][0]} AS v FROM (VALUES (-1, NULL), {rows}) t(i, v)"

    queries = {}
    for name, (_, values) in TYPES.items():
        held = HELD[kind].get(name, len(values))
        if held < len(values):
            write(dalang, db, query(name, values[held : held + 1]), f"db.t_{name}").failed('column "v"')
        if held > 0:
            queries[name] = query(name, values[:held])
    for mode in ("create", "replace"):
        writes = plan(*((rows, f"db.t_{name}", mode) for name, rows in queries.items()))
        dalang.run("run", "-", *attach(db=db.target), stdin=writes).succeeded()

    def shown(sources):
        selects = (f"SELECT '{name}', i, v::{TYPES[name][0]} AS v FROM {rows} ORDER BY i" for name, rows in sources)
        return dalang.sql(";".join(selects), *attach(db=db.target)).succeeded().stdout.splitlines()

    expected = shown((name, f"({rows})") for name, rows in queries.items())
    assert len(expected) > 3 * len(queries)
    assert shown((name, f"t_{name}") for name in queries) == expected


@pytest.mark.parametrize(
    ("declared", "kept", "changed"),
    [
        ("varchar(3)", "'äöü'", "'abc '"),
        ("char(3)", "'ab'", "'ab '"),
        ("text", "'a'", "'a' || chr(0)"),
        ("name", "'a'", "repeat('a', 64)"),
        ("short", "'ab'", "'ab  '"),
        ("short[]", "['ab', NULL]", "['ab  ']"),
        ("mood[]", "['sad']", "['cross']"),
        ("numeric(5,-2)", "1200", "1250"),
        ("real", "0.1::DOUBLE", "0.123456789::DOUBLE"),
        ("time(0)", "TIME '01:02:03'", "TIME '01:02:03.5'"),
        ("timestamp(3)", "TIMESTAMP 'infinity'", "TIMESTAMP '2024-01-02 03:04:05.6789'"),
        ("timestamp", "TIMESTAMP_NS '2024-01-02 03:04:05.6'", "TIMESTAMP_NS '2024-01-02 03:04:05.123456789'"),
        ("date", "DATE '2024-01-02'", "TIMESTAMP '2024-01-02 00:00:01'"),
        ("date", "DATE '0044-03-15 (BC)'", "DATE '5000-01-01 (BC)'"),
        ("interval day", "INTERVAL 3 DAY", "INTERVAL 1 HOUR"),
        ("interval(0)", "INTERVAL 3 SECOND", "INTERVAL 1 MILLISECOND"),
        ("uuid", "'ffffffff-0123-4567-89ab-cdef01234567'", "'ffff'"),
        ("jsonb", """'{"a": "b\\"c"}'""", "'{'"),
        ("inet[]", "['10.0.0.0/8', NULL]", "['ten']"),
    ],
)
def test_postgres_never_cuts_or_rounds(dalang, pg, declared, kept, changed):
    pg.execute(
        "CREATE DOMAIN short AS varchar(2)", "CREATE TYPE mood AS ENUM ('sad')", f"CREATE TABLE t (amount {declared})"
    )
    write(dalang, pg, f"SELECT {kept} AS amount", "db.t", "append").succeeded()
    write(dalang, pg, f"SELECT {changed} AS amount", "db.t", "append").failed("column", "amount")
    both = dalang.sql(f"FROM t; SELECT {kept} AS amount", *attach(db=pg.target)).succeeded().stdout
    _, stored, given = both.split("amount\n")
    assert stored.strip() == given.strip()


def test_postgres_takes_every_type_beside_one_that_needs_text(dalang, pg):
    pg.execute(
        "CREATE TABLE t (a inet, b bytea, c interval, d float8, e text[], f text, g text, "
        "h bool, i date, j timestamptz)"
    )
    query = r"""SELECT '10.0.0.0/8' a, '\x00\xFF'::BLOB b, INTERVAL '-1 month 2 days -3 microseconds' c,
        '-inf'::DOUBLE d, ['a"\b', 'NULL', ''] e, '\.' || chr(10) || '",' f, NULL g, true h,
        DATE '0044-03-15 (BC)' i, TIMESTAMPTZ '2024-01-02 03:04:05+02' j"""
    write(dalang, pg, query, "db.t", "append").succeeded()
    assert read(dalang, pg, "t") == read(dalang, pg, f"({query})")


def test_postgres_names_that_it_would_cut(dalang, pg):
    write(dalang, pg, "SELECT 1 AS a", "db." + "t" * 64).failed("longer than 63")
    write(dalang, pg, f"SELECT 1 AS {'a' * 64}").failed("longer than 63")


def test_postgres_foreign_keys(dalang, pg):
    pg.execute(
        "CREATE TABLE parent (id int PRIMARY KEY)",
        "CREATE TABLE child (id int REFERENCES parent ON DELETE CASCADE DEFERRABLE INITIALLY DEFERRED)",
    )
    write(dalang, pg, "SELECT 1 AS id", "db.child", "append").failed("foreign key", "(id)=(1)")
    both = plan(("SELECT 1 AS id", "db.child", "append"), ("SELECT 1 AS id", "db.parent", "append"))
    dalang.run("run", "-", *attach(db=pg.target), stdin=both).succeeded()
    write(dalang, pg, "SELECT 1 AS id", "db.parent", "replace").failed("child", "ON DELETE")


def test_postgres_readers_keep_their_snapshot_through_a_replace(dalang, pg):
    pg.execute("CREATE TABLE t AS SELECT 1 AS a")
    with pg.connect() as reader:
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ")
        reader.execute("SELECT a FROM t")
        write(dalang, pg, "SELECT 2 AS a", "db.t", "replace").succeeded()
        assert reader.execute("SELECT a FROM t").fetchall() == [(1,)]


def test_postgres_role_that_may_not_write(dalang, pg):
    pg.execute("CREATE TABLE t (a int)")
    result = dalang.run("run", "-", *attach(db=pg.add_reader()), stdin=plan(("SELECT 1 AS a", "db.t", "append")))
    assert PASSWORD not in result.failed("permission denied", "Grant").stderr


def test_postgres_table_that_is_altered_during_the_job(dalang, pg):
    pg.execute("CREATE TABLE t (a bigint)")
    (dalang.folder / "plan.json").write_text(plan(("SELECT 1 AS a", "db.t", "append")))
    with pg.connect() as owner:
        owner.execute("BEGIN; ALTER TABLE t ALTER a TYPE float8")
        with dalang.start("run", "plan.json", *attach(db=pg.target)) as process:
            wait_until(lambda: "relation" in pg.wait_events(), "the write waits for the lock")
            owner.execute("COMMIT")
            assert b"altered" in process.communicate(timeout=PATIENCE_SECONDS)[1]
    assert pg.value("SELECT count(*) FROM t") == 0


def test_an_interrupt_undoes_a_write_to_postgres(dalang, pg):
    pg.execute(
        "CREATE TABLE t AS SELECT 1 AS a",
        "CREATE FUNCTION slow() RETURNS trigger LANGUAGE plpgsql AS 'BEGIN PERFORM pg_sleep(600); RETURN NEW; END'",
        "CREATE TRIGGER slow BEFORE INSERT ON t FOR EACH ROW EXECUTE FUNCTION slow()",
    )
    (dalang.folder / "plan.json").write_text(plan(("SELECT 2 AS a", "db.t", "replace")))
    with dalang.start("run", "plan.json", *attach(db=pg.target)) as process:
        wait_until(lambda: "PgSleep" in pg.wait_events(), "the write has begun")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130
    pg.wait_for_clients_to_leave()
    assert pg.value("SELECT a FROM t") == 1


def test_an_interrupt_undoes_a_write_to_sqlite(dalang, lite):
    lite.execute(
        "CREATE TABLE t (a INTEGER)",
        "INSERT INTO t VALUES (1)",
        "CREATE VIEW endless AS WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i FROM n) SELECT max(i) FROM n",
        "CREATE TRIGGER slow BEFORE INSERT ON t BEGIN SELECT * FROM endless; END",
    )
    (dalang.folder / "plan.json").write_text(plan(("SELECT 2 AS a", "db.t", "replace")))
    with dalang.start("run", "plan.json", *attach(db=lite.target)) as process:
        wait_until((dalang.folder / "lite.db-journal").exists, "the write has begun")
        process.send_signal(signal.SIGINT)
        assert process.wait(PATIENCE_SECONDS) == 130
    assert read(dalang, lite, "t") == [("1",)]


def test_sqlite_stores_what_other_programs_expect(dalang, lite):
    lite.path.touch()
    write(
        dalang, lite, "SELECT 1.50 a, 2.00 b, true c, DATE '2024-01-02' d, TIMESTAMPTZ '2024-01-02 03:04:05+02' e"
    ).succeeded()
    with lite.connect() as connection:
        assert connection.execute("SELECT a, b, c, d, datetime(e) FROM t").fetchall() == [
            (1.5, 2, 1, "2024-01-02", "2024-01-02 01:04:05")
        ]


def test_sqlite_never_changes_or_drops_a_row(dalang, lite):
    lite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY ON CONFLICT IGNORE, code STRING)")
    write(dalang, lite, "SELECT 1 AS id, 'a7' AS code", "db.t", "append").succeeded()
    write(dalang, lite, "SELECT 2 AS id, '007' AS code", "db.t", "append").failed('"code"', "'007'")
    write(dalang, lite, "SELECT 1 AS id", "db.t", "append").failed("UNIQUE", "t.id")
    write(dalang, lite, "SELECT NULL AS id", "db.t", "append").failed('"id"', "NULL")
    assert read(dalang, lite, "t") == [("1", "a7")]


def test_sqlite_file_that_another_program_reads(dalang, lite):
    lite.execute("CREATE TABLE other (a)")
    with lite.connect() as reader:
        reader.execute("BEGIN")
        reader.execute("SELECT * FROM other").fetchall()
        write(dalang, lite, "SELECT 1 AS a", "db.t", "create", *settings("sources.db.lock_timeout=50ms")).failed(
            "locked", "lock_timeout"
        )


def test_duckdb_file_that_another_program_reads(dalang, duck):
    duck.execute("CREATE TABLE t (doc JSON)")
    impatient = settings("sources.db.lock_timeout=50ms")
    with duckdb.connect(duck.path, read_only=True):
        write(dalang, duck, "SELECT '1' AS doc", "db.t", "append", *impatient).failed("duck.db", "lock")
    write(dalang, duck, "SELECT '{' AS doc", "db.t", "append").failed('"doc"', "JSON")


@pytest.mark.parametrize("kind", ["lite", "duck"])
def test_only_a_write_that_succeeds_makes_a_database_file(dalang, request, kind):
    db = request.getfixturevalue(kind)
    write(dalang, db, "SELECT error('no')::INTEGER AS a").failed("no")
    assert not db.path.exists()
    write(dalang, db, "SELECT 1 AS a").succeeded()
    assert read(dalang, db, "t") == [("1",)]

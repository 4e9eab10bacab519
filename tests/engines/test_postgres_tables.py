"""Kinds of tables, privileges and odd names."""

import pytest

from tests.engines.postgres_placements import Everywhere, everywhere
from tests.support.command import attach
from tests.support.runner import Runner

ROWS = 6000
IN_RANGES = {"sources.pg.parallel_read_size": "1KB"}
LONGEST = "é" * 31 + "x"


@pytest.fixture(scope="module")
def db(server, tmp_path_factory):
    with everywhere(
        server,
        tmp_path_factory.mktemp("tables"),
        f"CREATE TABLE plain AS SELECT i, i % 7 AS k, 'secret' AS hidden FROM generate_series(1, {ROWS}) i",
        "CREATE VIEW seen AS SELECT * FROM plain",
        "CREATE MATERIALIZED VIEW kept AS SELECT * FROM plain",
        "CREATE MATERIALIZED VIEW unfilled AS SELECT * FROM plain WITH NO DATA",
        "CREATE TABLE parted (LIKE plain) PARTITION BY RANGE (i)",
        "CREATE TABLE low PARTITION OF parted FOR VALUES FROM (0) TO (1000)",
        "CREATE TABLE high PARTITION OF parted DEFAULT PARTITION BY LIST (k)",
        "CREATE TABLE high_rest (hidden text, k int, i int)",
        "ALTER TABLE high ATTACH PARTITION high_rest DEFAULT",
        "INSERT INTO parted SELECT * FROM plain",
        "CREATE TABLE no_parts (i int) PARTITION BY LIST (i)",
        "CREATE TABLE parent (i int, k int UNIQUE)",
        "CREATE TABLE heir (more text) INHERITS (parent)",
        "INSERT INTO parent SELECT i, k FROM plain WHERE i <= 7",
        "INSERT INTO heir SELECT * FROM plain WHERE i > 7",
        "CREATE TABLE altered (gone int, i int, twice int GENERATED ALWAYS AS (i * 2) STORED)",
        "INSERT INTO altered VALUES (0, 4)",
        "ALTER TABLE altered DROP gone, ADD later text DEFAULT 'new'",
        "CREATE TABLE bare AS SELECT FROM generate_series(1, 3)",
        "CREATE TABLE guarded AS SELECT * FROM plain",
        "ALTER TABLE guarded ENABLE ROW LEVEL SECURITY",
        "CREATE POLICY zeros ON guarded USING (k = 0)",
        'CREATE SCHEMA "a.b ""c"""',
        f'''CREATE TABLE "a.b ""c"""."select" AS SELECT 1 AS "from", 'x'::char(2) AS "a""b", 3.5 AS "{{}} it's %s\\",
            4 AS "{LONGEST}", 5 AS t1, 6 AS c0, 7 AS "?", 8 AS "$1"''',
        f'CREATE TABLE "{LONGEST}" AS SELECT 1 AS a, 2 AS "A"',
        "CREATE TABLE twin AS SELECT 'lower' AS v",
        """CREATE TABLE "Twin" AS SELECT 'upper' AS v""",
        "ANALYZE",
    ) as db:
        yield db


@pytest.fixture(scope="module")
def reader(db, tmp_path_factory):
    url = db.database.add_reader()
    role = db.database.reader
    db.database.execute(
        f"REVOKE SELECT ON plain, seen, kept, low FROM {role}",
        f"GRANT SELECT (i, k) ON plain TO {role}",
        f"GRANT SELECT (i, k) ON seen TO {role}",
        "CREATE SCHEMA private",
        "CREATE TYPE private.mood AS ENUM ('sad', 'glad')",
        "CREATE COLLATION private.folding (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
        "CREATE TABLE moods (m private.mood, w text COLLATE private.folding)",
        "INSERT INTO moods VALUES ('sad', 'Sad'), ('glad', 'glad')",
        f"GRANT SELECT ON moods TO {role}",
    )
    with Runner(tmp_path_factory.mktemp("reader"), {"threads": 3}, pg=url) as runner:
        yield Everywhere(runner, db.database)


def keys_read_in_ranges(db, table):
    return sorted(int(key) for (key,) in db.runner.sql(f"SELECT i FROM {table}", **IN_RANGES).rows)


@pytest.mark.parametrize("table", ["seen", "kept", "parted", "parent"])
def test_kinds_of_tables(db, table):
    assert db.rows(f"SELECT count(*), sum(i) FROM {table} WHERE k = 0") == [("857", "2573571")]
    assert db.column(f"SELECT count(*) FROM (SELECT DISTINCT k FROM {table})") == ["7"]
    before = db.database.connections_so_far()
    assert keys_read_in_ranges(db, table) == list(range(1, ROWS + 1))
    assert (db.database.connections_so_far() - before > 1) == (table != "seen")


def test_odd_tables(db):
    db.error("FROM unfilled", "unfilled", "not been populated", "REFRESH")
    db.error("SELECT count(*) FROM bare", "pg.public.bare", "no columns")
    assert db.rows("FROM no_parts") == []
    assert db.rows("FROM altered") == [("4", "8", "new")]


@pytest.mark.parametrize("table", ["plain", "seen"])
def test_column_without_the_privilege_blocks_no_other(reader, table):
    assert reader.rows(f"SELECT count(*), max(i) FROM {table} WHERE k = 0") == [("857", "5999")]
    assert reader.rows(f"SELECT * EXCLUDE (hidden) FROM {table} WHERE i = 8") == [("8", "1")]
    assert len(keys_read_in_ranges(reader, table)) == ROWS
    reader.error(f"SELECT i FROM {table} WHERE hidden = ''", "permission denied", '"hidden"', f"pg.public.{table}")


def test_table_privileges(reader):
    reader.error("FROM kept", "permission denied", "kept")
    assert len(keys_read_in_ranges(reader, "parted")) == ROWS


def test_row_level_security(reader):
    assert reader.column("SELECT count(*) FROM guarded") == ["857"]
    assert keys_read_in_ranges(reader, "guarded") == list(range(7, ROWS + 1, 7))


def test_types_in_a_schema_that_the_role_cannot_use(reader):
    assert reader.column("SELECT m FROM moods WHERE m = 'sad' AND w = 'Sad'") == ["sad"]
    assert reader.column("SELECT a.m FROM moods a JOIN moods b ON a.m = b.w") == ["glad"]


def test_odd_names(db):
    table = 'pg."a.b ""c"""."select"'
    assert db.rows(f"FROM {table}") == [("1", "x", "3.5000000000", "4", "5", "6", "7", "8")]
    sql = (
        f"""SELECT "a""b" AS "{LONGEST}1", sum("{{}} it's %s\\") AS "{LONGEST}2", max("{LONGEST}" + "$1") AS "order"
        FROM {table} AS "t1."""
        + """\" WHERE "a""b" = 'x' AND "?" = 7 GROUP BY 1 ORDER BY 2"""
    )
    assert db.rows(sql) == [("x", "3.5000000000", "12")]
    assert db.runner.sql(sql, prefer="postgres").columns == [f"{LONGEST}1", f"{LONGEST}2", "order"]
    db.pushed(sql)
    db.runner.sql(f'FROM "{LONGEST}y"').failed(f"{LONGEST}y")


def test_names_that_differ_in_case(db):
    assert db.rows('FROM twin, "Twin" t') == [("lower", "upper")]
    assert db.rows(f'FROM "{LONGEST}"') == [("1", "2")]


def test_columns_that_differ_in_case(db):
    db.database.execute('CREATE TABLE cased AS SELECT 1 AS "V", 2 AS v, 3 AS v_1')
    db.database.execute('CREATE TABLE other AS SELECT 4 AS v, 5 AS w, 6 AS "W"')
    assert db.rows('SELECT v, "V", v_1 FROM cased c WHERE c."v" = 2') == [("2", "1", "3")]
    assert db.rows('SELECT w, "W" FROM (SELECT w, "W" FROM other)') == [("5", "6")]
    db.error("SELECT W FROM other", "pg.public.other", 'Write "W_1" for "W"')
    db.error("SELECT (SELECT v FROM other) FROM cased", 'Write "v_2" for "v"')
    db.error('SELECT "V" + 1 AS v FROM cased ORDER BY v', 'Write "v_2" for "v"')
    assert db.rows('SELECT v."V", v_2 AS v, v_1 FROM cased AS v') == [("1", "2", "3")]


@pytest.mark.parametrize("encoding", ["LATIN1", "SQL_ASCII"])
def test_database_in_another_encoding(dalang, pg, encoding):
    pg.server.query(f"DROP DATABASE {pg.name}")
    pg.server.query(f"CREATE DATABASE {pg.name} TEMPLATE template0 ENCODING {encoding} LOCALE_PROVIDER libc LOCALE 'C'")
    pg.execute(
        r"CREATE TABLE t AS SELECT i, CASE i WHEN 1 THEN 'tea' ELSE E'caf\xe9' END AS w FROM generate_series(1, 9) i",
        "ANALYZE t",
    )
    assert dalang.sql("SELECT i FROM t WHERE w = 'tea'", *attach(pg=pg.target)).value == "1"
    result = dalang.sql("SELECT w FROM t WHERE i = 2", *attach(pg=pg.target))
    if encoding == "LATIN1":
        assert result.value == "café"
    else:
        result.failed("invalid byte sequence")

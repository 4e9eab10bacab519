"""SQLite does not enforce its columns' types. A value that does not fit is an error wherever it matters."""

import re

import pytest

from tests.support.placement import operators_on
from tests.support.runner import Runner
from tests.support.stores import SqliteFile

PLACEMENTS = {"default": {}, "duckdb": {"platforms": "duckdb"}, "sqlite": {"prefer": "sqlite"}}

# A declaration, a value that fits it as stored and as a constant, and one that does not.
MISFITS = {
    "text-in-integer": ("INTEGER", "5", "5", "'n/a'"),
    "blob-in-integer": ("INTEGER", "5", "5", "x'35'"),
    "fraction-in-integer": ("INTEGER", "5", "5", "5.5"),
    "text-in-real": ("REAL", "5", "5", "'n/a'"),
    "places-in-decimal": ("DECIMAL(6, 2)", "5", "5", "5.001"),
    "digits-in-decimal": ("DECIMAL(6, 2)", "5", "5", "10000"),
    "blob-in-text": ("TEXT COLLATE NOCASE", "'5'", "'5'", "x'35'"),
    "invalid-text": ("TEXT", "'5'", "'5'", "CAST(x'35ff' AS TEXT)"),
    "blob-in-untyped": ("", "5", "'5'", "x'35'"),
    "number-in-blob": ("BLOB", "x'35'", "'5'::BLOB", "5"),
    "two-in-boolean": ("BOOLEAN", "1", "true", "2"),
    "slashes-in-date": ("DATE", "'2024-03-04'", "DATE '2024-03-04'", "'2024/03/04'"),
    "time-in-date": ("DATE", "'2024-03-04'", "DATE '2024-03-04'", "'2024-03-04 10:00'"),
    "number-in-timestamp": ("DATETIME", "'2024-03-04 10:00'", "TIMESTAMP '2024-03-04 10:00:00'", "1709546400"),
}
TABLES = {
    "plain": ["CREATE TABLE {t} (id INTEGER, v {type})"],
    "indexed": ["CREATE TABLE {t} (id INTEGER, v {type})", "CREATE INDEX {t}_v ON {t} (v)"],
    "keyed": ["CREATE TABLE {t} (id INTEGER, v {type} PRIMARY KEY) WITHOUT ROWID"],
}
READS = [
    "SELECT v FROM {t}",
    "SELECT count(v) FROM {t}",
    "SELECT count(*) FROM {t} WHERE v IS DISTINCT FROM {fit}",
    "SELECT count(*) FROM {t} GROUP BY v",
    "SELECT id FROM {t} ORDER BY v LIMIT 1",
    "SELECT min(v) FROM {t}",
    "SELECT rank() OVER (PARTITION BY v) FROM {t}",
]
SEARCHES = [
    "SELECT id FROM {t} WHERE v = {fit}",
    "SELECT id FROM {t} WHERE v IN ({fit}, NULL)",
    "SELECT id FROM {t} WHERE v <= {fit}",
    "SELECT id FROM {t}_view WHERE v = {fit}",
    "SELECT {t}.id FROM {t} JOIN {good} USING (v)",
    "SELECT {t}.id FROM {good} LEFT JOIN {t} USING (v)",
    "SELECT {good}.id FROM {t} LEFT JOIN {good} USING (v)",
    "SELECT {good}.id FROM {t} FULL JOIN {good} USING (v)",
    "SELECT id FROM {t} WHERE v IN (SELECT v FROM {good})",
    "SELECT id FROM {good} g WHERE NOT EXISTS (FROM {t} WHERE v = g.v AND id > g.id)",
    "SELECT id FROM {t} JOIN (SELECT unnest([{fit}]) AS v) USING (v)",
]


@pytest.fixture(scope="module")
def misfits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("misfits")
    lite = SqliteFile(folder / "lite.db")
    statements = []
    for name, (declaration, stored, _, misfit) in MISFITS.items():
        good = f"good_{name}".replace("-", "_")
        statements += [f"CREATE TABLE {good} (id INTEGER, v {declaration})", f"INSERT INTO {good} VALUES (1, {stored})"]
        for layout, creation in TABLES.items():
            table = f"{layout}_{name}".replace("-", "_")
            statements += [statement.format(t=table, type=declaration) for statement in creation]
            statements += [f"INSERT INTO {table} VALUES (1, {stored}), (2, {misfit})"]
            statements += [f"CREATE VIEW {table}_view AS SELECT * FROM {table}"]
    lite.execute("BEGIN", *statements, "COMMIT")
    with Runner(folder, lite=lite.target) as runner:
        yield runner


@pytest.fixture
def runner(lite, tmp_path):
    with Runner(tmp_path, lite=lite.target) as runner:
        yield runner


def way_out(result):
    """The setting that an error suggests."""
    key, value = re.search(r"setting (\S+) to '(.*)'\.$", result.stderr).groups()
    return {key: value}


def everywhere(runner, sql, **settings):
    """The rows that all placements agree on."""
    first, *others = (sorted(runner.sql(sql, **each, **settings).rows, key=str) for each in PLACEMENTS.values())
    assert others == [first] * len(others), sql
    return first


@pytest.mark.parametrize("layout", TABLES)
@pytest.mark.parametrize("name", MISFITS)
def test_misfit_is_an_error(misfits, name, layout, request):
    table = f"{layout}_{name}".replace("-", "_")
    full = request.config.getoption("--full")
    queries = READS if layout == "plain" or full else []
    for query in queries + SEARCHES:
        sql = query.format(t=table, good=f"good_{name}".replace("-", "_"), fit=MISFITS[name][2])
        for placement in PLACEMENTS if full or name == "text-in-integer" else ["sqlite"]:
            misfits.sql(sql, **PLACEMENTS[placement]).failed(f"lite.main.{table}", ".v holds", "column_types")


@pytest.mark.parametrize("name", MISFITS)
def test_error_suggests_a_setting_that_works(misfits, name):
    table = f"indexed_{name}".replace("-", "_")
    setting = {}
    # A column may hold values of several kinds, each with a nearest type of its own.
    for _ in range(3):
        result = misfits.sql(f"SELECT v FROM {table}", **setting)
        if result.status == 0:
            break
        setting = way_out(result)
    assert everywhere(misfits, f"SELECT count(v), min(v) IS NULL FROM {table}", **setting) == [("2", "false")]


@pytest.mark.parametrize("layout", TABLES)
def test_rows_that_a_filter_drops_are_not_read(misfits, layout):
    table = f"{layout}_text_in_integer"
    assert everywhere(misfits, f"SELECT id FROM {table}") == [("1",), ("2",)]
    sql = f"SELECT t.v FROM {table} t JOIN good_text_in_integer USING (v) WHERE t.id <> 2"
    assert everywhere(misfits, sql) == [("5",)]


@pytest.mark.parametrize("name", ["text-in-integer", "blob-in-text", "text-in-real", "slashes-in-date"])
def test_index_does_not_hide_a_misfit_among_many_values(lite, runner, name):
    declaration, stored, constant, misfit = MISFITS[name]
    lite.execute(
        f"CREATE TABLE t (v {declaration})",
        "CREATE INDEX i ON t (v)",
        f"WITH s(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM s LIMIT 3000) INSERT INTO t SELECT {stored} FROM s",
        f"INSERT INTO t VALUES ({misfit})",
    )
    runner.sql(f"SELECT count(*) FROM t WHERE v = {constant}", prefer="sqlite").failed("t.v holds")


def test_later_column_of_an_index(lite, runner):
    lite.execute("CREATE TABLE t (a INT, b INT, PRIMARY KEY (a, b))", "INSERT INTO t VALUES (1, 2), (1, 'n/a')")
    runner.sql("SELECT count(*) FROM t WHERE a = 1 AND b = 2", prefer="sqlite").failed("t.b holds")


def test_null_test_reads_the_value(misfits):
    for placement in PLACEMENTS.values():
        misfits.sql("SELECT id FROM indexed_text_in_integer WHERE v IS NULL", **placement).failed("'n/a'")


def test_column_types(lite, runner):
    lite.execute(
        "CREATE TABLE t (id INTEGER PRIMARY KEY, loose, price TEXT, at DATETIME)",
        "CREATE INDEX by_loose ON t (loose)",
        "INSERT INTO t VALUES (9, 5, '1.50', 86400), (10, '5', '10', 0), (11, 5.0, NULL, NULL)",
    )
    types = {"sources.lite.column_types": ' T.Loose bigint , main.t.price DECIMAL(6, 2),"t"."at" BIGINT, t.id TEXT'}
    sql = "SELECT count(*), sum(price), max(to_timestamp(t.at)), min(id) FROM t WHERE loose = 5"
    assert everywhere(runner, sql, **types) == [("3", "11.50", "1970-01-02 00:00:00+00", "10")]
    assert everywhere(runner, "SELECT id FROM t WHERE id = '09' OR id > '2'", **types) == [("9",)]


@pytest.mark.parametrize(
    ("setting", "words"),
    [
        ("t.v", ["TABLE.COLUMN TYPE"]),
        ("v TEXT", ["TABLE.COLUMN TYPE"]),
        ('"t.v TEXT', ["TABLE.COLUMN TYPE"]),
        ("t.v=TEXT", ["TABLE.COLUMN TYPE"]),
        ("t.v TXET", ["TXET", "VARCHAR"]),
        ("t.v DECIMAL(40, 2)", ["DECIMAL(40, 2)"]),
        ("t.v TEXT, T.V BLOB", ["twice"]),
        ("u.v TEXT", ["no table"]),
        ("t.valeu TEXT", ["no column", '"value"']),
    ],
)
def test_bad_column_types(dalang, lite, setting, words):
    lite.execute("CREATE TABLE t (v, value)")
    result = dalang.sql("FROM lite.t", "-a", f"lite={lite.target}", "--set", f"sources.lite.column_types={setting}")
    result.failed("sources.lite.column_types", *words, status=2)


def test_odd_names(lite, runner):
    table, column = '"a.b ""c"" {0}"', '"it\'s, 100%"'
    lite.execute(f'CREATE TABLE {table} ({column} INT UNIQUE, "true" INT)', f"INSERT INTO {table} VALUES ('x', 0)")
    sql = f"SELECT count(*) FROM lite.{table} WHERE {column} = '1'"
    setting = way_out(runner.sql(sql, prefer="sqlite").failed(f"{table}.{column}"))
    assert everywhere(runner, sql, **setting) == [("0",)]


def test_strict_generated_and_compound(lite, runner):
    lite.execute(
        "CREATE TABLE s (id INT, v ANY) STRICT",
        "CREATE INDEX s_v ON s (v)",
        "INSERT INTO s VALUES (1, 5), (2, '5'), (3, 5.0), (4, 0.1 + 0.2)",
        "CREATE TABLE g (w TEXT, n INTEGER AS (w), twice TEXT AS (w * 2) STORED)",
        "INSERT INTO g VALUES ('5'), ('five')",
        "CREATE VIEW mixed AS SELECT w FROM g UNION ALL SELECT 5",
    )
    assert everywhere(runner, "SELECT id FROM s WHERE v = '5'") == [("1",), ("2",)]
    assert everywhere(runner, "SELECT v::DOUBLE = 0.1::DOUBLE + 0.2::DOUBLE FROM s WHERE id = 4") == [("true",)]
    assert everywhere(runner, "SELECT w FROM g WHERE twice = '10'") == [("5",)]
    assert everywhere(runner, "SELECT count(*) FROM mixed WHERE w = '5'") == [("2",)]
    runner.sql("SELECT w FROM g WHERE n = 5").failed("g.n", "'five'")


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("SELECT w FROM t UNION ALL SELECT upper(w) FROM t", [("VARCHAR", "É"), ("VARCHAR", "é")]),
        ("SELECT n FROM t UNION ALL SELECT 'total'", [("VARCHAR", "5"), ("VARCHAR", "total")]),
        ("SELECT n FROM t UNION ALL SELECT count(*) FROM t", [("VARCHAR", "1"), ("VARCHAR", "5")]),
        ("SELECT b FROM t UNION ALL SELECT x'00'", [("BLOB", r"\x00"), ("BLOB", r"\xFF")]),
        ("SELECT c FROM cast_to UNION ALL SELECT x'00'", [("BLOB", "5"), ("BLOB", r"\x00")]),
    ],
)
def test_union_in_a_view_is_a_blob_only_if_it_reads_one(lite, runner, query, expected):
    lite.execute(
        "CREATE TABLE t (n INTEGER, w TEXT, b BLOB)",
        "INSERT INTO t VALUES (5, 'é', x'ff')",
        "CREATE VIEW cast_to AS SELECT CAST(n AS BLOB) AS c FROM t",
        f"CREATE VIEW v (x) AS {query}",
    )
    [(_, name, *_)] = runner.sql("DESCRIBE v").rows
    assert {(name, x) for (x,) in everywhere(runner, "FROM v")} == set(expected)


def test_spellings_of_an_offset(lite, runner):
    times = ["11:00:00+01:00", "10:00:00.000 +00:00", "06:30 -0330", "10:00:00 UTC", "10:00:00 +0000 UTC"]
    lite.execute(
        "CREATE TABLE t (v DATETIME)",
        "CREATE INDEX i ON t (v)",
        *(f"INSERT INTO t VALUES ('2024-03-04 {time}')" for time in times),
    )
    assert everywhere(runner, "SELECT count(*) FROM t WHERE v = TIMESTAMP '2024-03-04 10:00:00'") == [("5",)]


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16le", "UTF-16be"])
@pytest.mark.parametrize("collation", ["BINARY", "NOCASE", "RTRIM", "theirs"])
def test_text_compares_by_its_bytes(lite, runner, encoding, collation):
    words = ["", "a", "A", "a ", "a\0", "a\0b", "a\0c", "b", "Ā", "\ufeffa", "\uffff", "🙂"]
    with lite.connect() as connection:
        connection.create_collation("theirs", lambda a, b: len(a) - len(b))
        connection.executescript(
            f"PRAGMA encoding = '{encoding}'; CREATE TABLE t (w TEXT COLLATE {collation}); CREATE INDEX i ON t (w)"
        )
        connection.executemany("INSERT INTO t VALUES (?)", [(word,) for word in words])
    for sql, expected in {
        "SELECT w FROM t ORDER BY w": sorted(words),
        "SELECT w FROM t WHERE w = 'a'": ["a"],
        "SELECT w FROM t WHERE w = 'a' || chr(0) || 'b'": ["a\0b"],
        "SELECT w FROM t WHERE w > 'a' AND w < '🙂' ORDER BY w": sorted(w for w in words if "a" < w < "🙂"),
        "SELECT l.w || '' FROM t l JOIN t r USING (w) ORDER BY 1": sorted(words),
        "SELECT w FROM t WHERE w IN (SELECT max(w) FROM t WHERE w < 'a')": ["A"],
        "SELECT string_agg(w, '|' ORDER BY w) FROM (SELECT DISTINCT w FROM t)": ["|".join(sorted(words))],
    }.items():
        result = runner.sql(sql, prefer="sqlite")
        assert [word for (word,) in result.rows] == expected, result
        assert not operators_on(result.stats, "duckdb")


def test_half_a_surrogate_pair(lite, runner):
    lite.execute(
        "PRAGMA encoding = 'UTF-16le'", "CREATE TABLE t (w TEXT)", "INSERT INTO t VALUES (CAST(x'00d84100' AS TEXT))"
    )
    for sql in ("SELECT w FROM t", "SELECT length(w) FROM t"):
        setting = way_out(runner.sql(sql, prefer="sqlite").failed("t.w", "UTF-16"))
    assert everywhere(runner, "SELECT hex(w) FROM t", **setting) == [("00D84100",)]

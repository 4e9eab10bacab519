"""Every type of the server is read: exactly, or as its text."""

import json

import pytest

from tests.engines.postgres_placements import everywhere
from tests.engines.postgres_type_samples import AS_TEXT, INTERNAL, MATCHED, SETUP
from tests.support.command import attach, settings

INPUTS = {name: sample[1] for name, sample in MATCHED.items()} | AS_TEXT
TEXTS = {name: sample[-1] for name, sample in MATCHED.items()} | AS_TEXT
TYPES = {name: sample[0] for name, sample in MATCHED.items()} | dict.fromkeys(AS_TEXT, "VARCHAR")

ODD_SETTINGS = [
    "DateStyle = 'SQL, DMY'",
    "IntervalStyle = iso_8601",
    "extra_float_digits = -5",
    "bytea_output = escape",
    "TimeZone = 'Asia/Kolkata'",
    "search_path = shadow, pg_catalog",
    "standard_conforming_strings = off",
    "client_encoding = LATIN1",
    "quote_all_identifiers = on",
    "transform_null_equals = on",
    "array_nulls = off",
]


def table_of(name, form):
    def value(type_name):
        return form.format(f'$v${INPUTS[type_name]}$v$::"{type_name}"')

    return f"CREATE TABLE {name} AS SELECT " + ", ".join(f'{value(name)} AS "{name}"' for name in INPUTS)


@pytest.fixture(scope="module")
def db(server, tmp_path_factory):
    with everywhere(
        server,
        tmp_path_factory.mktemp("types"),
        *SETUP,
        table_of("scalars", "{}"),
        table_of("arrays", "ARRAY[NULL, {}]"),
        "CREATE TABLE internal AS SELECT " + ", ".join(f"({sql}) AS {name}" for name, sql in INTERNAL.items()),
        "CREATE TYPE size AS ENUM ('small', 'large')",
        "ALTER TYPE size ADD VALUE 'it''s' BEFORE 'large'",
        "ALTER TYPE size ADD VALUE '' BEFORE 'small'",
        "CREATE TYPE reversed AS ENUM ('large', 'Small', 'small')",
        "CREATE TYPE nothing AS ENUM ()",
        "CREATE DOMAIN fit AS size",
        "CREATE DOMAIN price AS numeric(6,2)",
        "CREATE DOMAIN cheap AS price CHECK (VALUE < 10)",
        "CREATE DOMAIN prices AS cheap[]",
        "CREATE DOMAIN code AS char(4)",
        "CREATE TABLE shirts (id int, s size, f fit, r reversed, w text, n nothing)",
        """INSERT INTO shirts VALUES (1, 'large', 'large', 'small', 'small'), (2, 'small', 'small', 'large', 'huge'),
            (3, 'it''s', 'it''s', 'Small', ''), (4, '', '', NULL, NULL), (5, NULL, NULL, NULL, NULL)""",
        "CREATE TABLE nested (c cheap, p prices, pp prices[], f fit[], k code[], b int[], e int[], m text[][])",
        """INSERT INTO nested VALUES (1.5, '{1,NULL}', '{"{1}"}', '{large,NULL}', '{a}', '[-3:-2]={7,8}', '{}',
            '{{a,NULL},{c,d}}')""",
        "CREATE SCHEMA shadow",
        "CREATE FUNCTION shadow.abbrev(inet) RETURNS text LANGUAGE sql AS $$SELECT 'shadowed'$$",
        "CREATE DOMAIN shadow.text AS int",
    ) as db:
        yield db


def test_each_built_in_type_has_a_sample(db):
    names = db.database.value(
        """SELECT array_agg(typname::text) FROM pg_type WHERE typnamespace = 'pg_catalog'::regnamespace
        AND typtype NOT IN ('c', 'p') AND typinput <> 'array_in'::regproc"""
    )
    assert set(names) <= INPUTS.keys() | INTERNAL.keys()


def test_types(db):
    for table, suffix in (("scalars", ""), ("arrays", "[]")):
        [types] = db.rows(f"SELECT typeof(COLUMNS(*)) FROM {table}")
        assert dict(zip(INPUTS, types, strict=True)) == {name: type + suffix for name, type in TYPES.items()}


def check_samples(db):
    for sql in (
        "FROM scalars",
        "SELECT list_last(COLUMNS(*)) FROM arrays",
        "FROM (FROM scalars LIMIT 5), (FROM counted LIMIT 1)",
    ):
        [row] = db.rows(sql)
        assert dict(zip(INPUTS, row, strict=False)) == TEXTS
    assert set(db.rows("SELECT list_first(COLUMNS(*)) FROM arrays")[0]) == {None}


def test_values(db):
    check_samples(db)


def test_values_do_not_depend_on_the_settings_of_the_database(db):
    name = db.database.name
    db.database.execute(*(f"ALTER DATABASE {name} SET {setting}" for setting in ODD_SETTINGS))
    try:
        check_samples(db)
        assert db.column("""SELECT int2 FROM scalars WHERE "text" = 'a\\b ''é'' "' AND xml LIKE '%é%'""") == ["-32768"]
    finally:
        db.database.server.query(f"ALTER DATABASE {name} RESET ALL")


def test_types_without_input(db):
    expected = db.database.value(f"SELECT ARRAY[{', '.join(f'{name}::text' for name in INTERNAL)}] FROM internal")
    assert db.rows("FROM internal") == [tuple(expected)]


@pytest.mark.parametrize("table", ["pg_class", "pg_proc", "pg_stats", "pg_index", "pg_attribute", "pg_settings"])
def test_system_tables(db, table):
    assert len(db.runner.sql(f"FROM pg.pg_catalog.{table} LIMIT 3").rows) == 3


def test_domains_and_arrays(db):
    assert db.rows("FROM nested") == [
        ("1.50", "[1.00, NULL]", '{"{1.00}"}', "[large, NULL]", "[a]", "[7, 8]", "[]", "[[a, NULL], [c, d]]")
    ]
    assert db.rows("SELECT typeof(c), typeof(p), b[1], m[2][1] FROM nested") == [
        ("DECIMAL(6,2)", "DECIMAL(6,2)[]", "7", "c")
    ]


@pytest.mark.parametrize("column", ["s", "f"])
@pytest.mark.parametrize(
    ("sql", "expected"),
    [
        ("SELECT id FROM shirts ORDER BY {}", "4 2 3 1 5"),
        ("SELECT id FROM shirts ORDER BY {} DESC LIMIT 2", "1 3"),
        ("SELECT min({0}) || '/' || max({0}) FROM shirts WHERE id < 4", "small/large"),
        ("SELECT rank() OVER (ORDER BY {}) FROM shirts ORDER BY id", "4 2 3 1 5"),
        ("SELECT id FROM shirts WHERE {} IN ('it''s', 'huge', '') ORDER BY id", "3 4"),
        ("SELECT count(*) FROM shirts WHERE {} = 'huge'", "0"),
        ("SELECT count(*) FROM shirts WHERE NOT ({} = 'huge')", "4"),
        ("SELECT id FROM shirts WHERE {} > 'large' ORDER BY id", "2"),
        ("SELECT id FROM shirts WHERE {} > 'small'::ENUM('', 'small', 'it''s', 'large') ORDER BY id", "1 3"),
        ("SELECT b.id FROM shirts a JOIN shirts b ON a.{} < b.s WHERE a.id = 2 ORDER BY 1", "1 3"),
        ("SELECT a.id * 10 + b.id FROM shirts a JOIN shirts b ON a.{} = b.r ORDER BY 1", "12 21"),
        ("SELECT a.id * 10 + b.id FROM shirts a JOIN shirts b ON a.{} = b.w ORDER BY 1", "21 43"),
        ("SELECT count(*) FROM shirts a FULL JOIN shirts b ON a.{} = b.w", "8"),
    ],
)
def test_enums(db, column, sql, expected):
    assert db.column(sql.format(column)) == expected.split()


@pytest.mark.parametrize(
    ("type", "value"),
    [
        ("time", "24:00:00"),
        ("date", "5874897-12-31"),
        ("date", "4714-11-24 (BC)"),
        ("timestamp", "4714-11-24 (BC) 00:00:00"),
        ("interval", "-178000000 years 3 days -00:00:00.000001"),
        ("json", '"\\u0000"'),
        ("json", "-1e99999"),
    ],
)
def test_extreme_values(db, type, value):
    stored = value.replace(" (BC)", "") + " BC" if "(BC)" in value else value
    stored = stored.replace("3 days", "+3 days")
    db.database.execute("DROP TABLE IF EXISTS extreme", f"CREATE TABLE extreme AS SELECT '{stored}'::{type} AS v")
    assert db.column("SELECT DISTINCT v FROM extreme WHERE v IS NOT NULL") == [value]


def test_enum_without_labels(db):
    assert db.column("SELECT count(n) FROM shirts") == ["0"]


@pytest.mark.parametrize("table", ["scalars", "arrays", "nested"])
def test_output_formats(db, dalang, tmp_path, table):
    def write(extension):
        dalang.sql(f"FROM {table}", *attach(pg=db.database.target), "-o", f"out.{extension}").succeeded()
        return f"out.{extension}"

    expected = db.runner.sql(f"FROM {table}")
    for extension in ("parquet", "arrow"):
        result = dalang.sql(f"FROM '{write(extension)}'")
        differences = {
            name: (ours, theirs)
            for name, ours, theirs in zip(expected.columns, expected.rows[0], result.rows[0], strict=True)
            # The files keep JSON as text, which a list shows in quotes.
            if theirs not in (ours, ours.replace("{", "'{").replace("}]", "}']"))
        }
        assert not differences
    [record] = json.loads((tmp_path / write("json")).read_text())
    assert list(record) == expected.columns
    if table != "nested":
        assert {name: record[name] if table == "scalars" else record[name][1] for name in AS_TEXT} == AS_TEXT


def test_columns_read_as_other_types_can_be_written(db, dalang):
    db.database.execute("CREATE TABLE written (o oid, m int[][], n numeric)")
    query = {"id": "q", "op": "sql", "text": "SELECT 7 o, [[1, NULL], [3, 4]] m, 0.1 n"}
    plan = {"version": 1, "operators": [query], "sinks": [{"input": "q", "table": "pg.written", "mode": "append"}]}
    (dalang.folder / "plan.json").write_text(json.dumps(plan))
    dalang.run(
        "run", "plan.json", *attach(pg=db.database.target), *settings("sources.pg.numeric_as=double")
    ).succeeded()
    assert db.database.value("SELECT written::text FROM written") == '(7,"{{1,NULL},{3,4}}",0.1)'

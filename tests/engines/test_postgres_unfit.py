"""Stored values that their column's type does not have: one error wherever the work runs, and ways out."""

import re

import pytest

from tests.engines.postgres_placements import everywhere

# A table for each: the column's type, a value that cannot be read, and what the error says.
NUMBERS = {
    "places": ("numeric", "0.12345678901", "too many decimal places for DECIMAL(38,10)"),
    "digits": ("numeric", "1" + "0" * 28, "too many digits for DECIMAL(38,10)"),
    "wide": ("numeric(50,10)", "-" + "9" * 40 + ".0000000000", "too many digits"),
    "tens": ("numeric(40,-2)", "1" + "0" * 40, "too many digits for DECIMAL(38,0)"),
    "infinite": ("numeric", "-Infinity", "NaN or an infinity"),
    "nan": ("numeric(8,3)", "NaN", "NaN or an infinity"),
}
OTHERS = {
    "deep": ("int[]", "{{1},{2}}", "several dimensions"),
    "flat": ("int[][]", "{1,2}", "without the 2 dimensions"),
    "endless": ("interval", "infinity", "interval that is infinite"),
}
FAR = {"far": ("timestamp", "294276-01-01 00:00:00", "after the year 294246")}
ALL = NUMBERS | OTHERS | FAR


def tables():
    for name, (type, value, _) in ALL.items():
        yield f"CREATE TABLE {name} (id int, v {type})"
        yield f"INSERT INTO {name} VALUES (1, {200 if name in NUMBERS else 'NULL'}), (2, '{value}'), (3, NULL)"


@pytest.fixture(scope="module")
def db(server, tmp_path_factory):
    with everywhere(
        server,
        tmp_path_factory.mktemp("unfit"),
        *tables(),
        "CREATE TABLE fitting (id int, n numeric, tens numeric(3,-2), small numeric(2,4), m money, a numeric[])",
        "INSERT INTO fitting VALUES (1, 1.500000000000000, 12300, 0.0012, 1234.56, '{0.12345678901}')",
        "INSERT INTO fitting VALUES (2, 1.5), (3, -9999999999999999999999999999.9999999999)",
        """CREATE VIEW "A.view" AS SELECT id, id / 3.0 AS "a ""third""\", sum(n) OVER () AS total FROM fitting""",
        "ANALYZE",
    ) as db:
        yield db


@pytest.mark.parametrize("name", NUMBERS)
def test_each_kind_of_number_fails(db, name):
    for sql in (f"SELECT v FROM {name}", f"SELECT count(DISTINCT v) FROM {name}"):
        db.error(sql, f"pg.public.{name}.v", NUMBERS[name][2])


@pytest.mark.parametrize("name", ["places", "nan"])
@pytest.mark.parametrize(
    "sql",
    [
        "SELECT sum(v) FROM {}",
        "SELECT avg(v) FROM {}",
        "SELECT max(v) FROM {}",
        "SELECT count(*) FROM {} GROUP BY v",
        "SELECT v, count(*) FROM {} GROUP BY v",
        "SELECT id FROM {} GROUP BY id HAVING sum(v) > 0",
        "SELECT count(*) FROM {0} a JOIN {0} b ON a.v = b.v",
        "SELECT v::VARCHAR FROM {}",
        "SELECT v::DECIMAL(38,0) FROM {}",
        "SELECT v > 0 FROM {}",
        "SELECT rank() OVER (ORDER BY v) FROM {}",
    ],
)
def test_number_fails_wherever_it_is_used(db, name, sql):
    db.error(sql.format(name), f"pg.public.{name}.v", NUMBERS[name][2])


@pytest.mark.parametrize("name", OTHERS)
@pytest.mark.parametrize("sql", ["SELECT v FROM {}", "SELECT count(v) FROM {}"])
def test_other_value_fails_wherever_it_is_used(db, name, sql):
    db.error(sql.format(name), f"pg.public.{name}.v", OTHERS[name][2])


@pytest.mark.parametrize("name", ALL)
def test_other_columns_and_rows_can_be_read(db, name):
    assert db.column(f"SELECT sum(id) FROM {name}") == ["6"]
    assert db.column(f"SELECT count(*) FROM {name} WHERE v IS NULL AND id > 1") == ["1"]
    assert db.column(f"SELECT count(v) FROM {name} WHERE id <> 2") == ["1" if name in NUMBERS else "0"]


@pytest.mark.parametrize("name", ALL)
def test_the_way_out_in_the_message_works(db, name):
    message = db.error(f"FROM {name}", ALL[name][2])
    [entry] = re.findall(r"set sources.pg.column_types to '(.*?)'", message)
    assert db.column(f"SELECT v FROM {name} WHERE id = 2", column_types=entry) == [ALL[name][1]]


def test_filter_compares_the_stored_number(db):
    assert db.column("SELECT count(*) FROM places WHERE v = 0.1234567890") == ["0"]
    assert db.column("SELECT id FROM places WHERE v > 0.1234567890 AND v < 1") == ["2"]
    assert db.column("SELECT sum(v) FROM places WHERE v > 1 OR id = 3") == ["200.0000000000"]
    db.error("SELECT count(*) FROM places WHERE v::DECIMAL(20,10) = 0.1234567890", "pg.public.places.v")


def test_other_ways_out(db):
    total = "SELECT sum(v) FROM places"
    assert db.column(total, numeric_scale=11) == ["200.12345678901"]
    assert db.column(total, column_types="places.V decimal(15, 12)") == ["200.123456789010"]
    assert db.column(total, column_types="public.places.v DOUBLE") == ["200.12345678901"]
    assert db.column(total, numeric_as="double") == ["200.12345678901"]
    assert db.column("SELECT max(v) FROM digits", numeric_scale=0) == [NUMBERS["digits"][1]]
    assert db.column("SELECT min(v) FROM wide", numeric_as="varchar") == [NUMBERS["wide"][1]]
    assert db.column("SELECT max(v) FROM nan", column_types="nan.v DOUBLE") == ["nan"]
    assert db.column("SELECT sum(m) FROM fitting", column_types="fitting.m DECIMAL(19,2)") == ["1234.56"]
    db.error(total, "too many digits for DECIMAL(13,11)", column_types="places.v DECIMAL(13,11)")
    db.error("SELECT a FROM fitting", "pg.public.fitting.a", "decimal places")
    assert db.column("SELECT a[1] FROM fitting WHERE id = 1", numeric_scale=11) == ["0.12345678901"]


def test_numbers_that_fit(db):
    assert db.rows("SELECT tens, small FROM fitting WHERE id = 1") == [("12300", ".0012")]
    sql = "SELECT n::VARCHAR, count(*) FROM fitting GROUP BY n ORDER BY n"
    assert db.rows(sql) == [("-9999999999999999999999999999.9999999999", "1"), ("1.5000000000", "2")]
    db.pushed(sql)


def test_computed_column_of_a_view(db):
    sql = 'SELECT max("a ""third""") FROM "A.view"'
    [entry] = re.findall(r"to '(.*) VARCHAR'", db.error(sql, 'pg.public."A.view"."a ""third"""'))
    assert db.column(sql, column_types=f"{entry} DOUBLE") == ["1.0"]
    assert db.column('SELECT max(total) FROM "A.view"') == ["-9999999999999999999999999996.9999999999"]


def test_sum_of_a_declared_numeric_needs_no_check(db):
    assert "unfit" not in db.pushed("SELECT id, sum(small * 2) FROM fitting WHERE small > 0 GROUP BY id ORDER BY 2")


@pytest.mark.parametrize(
    ("entry", "problem"),
    [
        ("v DOUBLE", "expected [SCHEMA.]TABLE.COLUMN TYPE"),
        ('places."v DOUBLE', "expected [SCHEMA.]TABLE.COLUMN TYPE"),
        ("places.v", "is not one of"),
        ("places.v DECIMAL(39,0)", "is not one of"),
        ("places.idd VARCHAR", 'Did you mean "id"'),
        ("places.id DOUBLE", "can only become VARCHAR"),
        ("places.v DOUBLE, public.places.v VARCHAR", "two types"),
    ],
)
def test_bad_column_types(db, entry, problem):
    result = db.runner.sql("FROM places", **{"sources.pg.column_types": entry})
    result.failed("sources.pg.column_types", problem, status=2)

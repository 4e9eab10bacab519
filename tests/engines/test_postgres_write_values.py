"""A value is stored exactly or refused, and the verdict is the same whether the server or dalang converts it."""

import random
from decimal import Decimal

import pytest

from tests.engines.postgres_writing import Writing, rows_of

# The source's type and the column's, values with the text that they are stored as, and values that are refused.
CASES = [
    ("text", "varchar(3)", {"äöü": "äöü", "a  ": "a  "}, ["abc ", "abcd"]),
    ("text", "char(3)", {"ab": "ab "}, ["ab ", "abcd"]),
    ("char(5)", "varchar(2)", {"ab": "ab"}, ["abc"]),
    ("text", "name", {"a": "a"}, ["a" * 64]),
    ("text", "short", {"ab": "ab"}, ["ab "]),
    ("text", "mood", {"sad": "sad"}, ["it's > {0}"]),
    ("mood", "varchar(3)", {"sad": "sad"}, ["glad"]),
    ("text", "money", {"1.5": "$1.50"}, ["1.005", "much"]),
    ("text", "bit(2)", {"10": "10"}, ["101"]),
    ("text", "timetz(0)", {"01:02:03+01": "01:02:03+01"}, ["01:02:03.5+01"]),
    ("json", "jsonb", {'{"a":1}': '{"a": 1}'}, []),
    ("uuid", "text", {"ffffffff-0123-4567-89ab-cdef01234567": "ffffffff-0123-4567-89ab-cdef01234567"}, []),
    ("bigint", "smallint", {"-32768": "-32768"}, ["32768"]),
    ("bigint", "oid", {"4294967295": "4294967295"}, ["-1"]),
    ("int", "numeric(4,2)", {"99": "99.00"}, ["100"]),
    ("int", "numeric(5,-2)", {"1200": "1200"}, ["1250"]),
    ("numeric(9,4)", "int", {"7": "7"}, ["7.5"]),
    ("numeric(9,4)", "numeric(4,2)", {"-99.99": "-99.99", "0": "0.00"}, ["1.005", "100", "NaN"]),
    ("numeric(9,2)", "numeric", {"1.5": "1.50"}, []),
    ("numeric", "numeric", {"1.5": "1.5", "1000": "1000", "0": "0"}, ["1e-11"]),
    ("float8", "numeric", {"19.99": "19.99", "1e20": "100000000000000000000"}, ["0.30000000000000004"]),
    ("float8", "numeric(6,2)", {"19.9": "19.90"}, ["0.30000000000000004", "Infinity", "1e300"]),
    ("float8", "bigint", {"1152921504606846976": "1152921504606846976"}, ["0.5", "NaN", "9223372036854775808"]),
    ("real", "numeric(12,2)", {"0.1": "0.10", "123456792": "123456792.00"}, ["0.125"]),
    ("bigint", "float8", {"1152921504606846976": "1.152921504606847e+18"}, ["9007199254740993", "9223372036854775807"]),
    ("int", "real", {"16777216": "1.6777216e+07"}, ["16777217"]),
    ("numeric(30,20)", "float8", {"0.1": "0.1"}, ["0.10000000000000000001"]),
    ("float8", "real", {"0.1": "0.1", "NaN": "NaN", "1e20": "1e+20", "0": "0"}, ["0.123456789", "1e39", "1e-50"]),
    ("timestamp", "timestamp(3)", {"infinity": "infinity"}, ["2024-01-02 03:04:05.6789"]),
    (
        "timestamptz",
        "timestamptz(0)",
        {"2024-01-02 03:04:05+00": "2024-01-02 03:04:05+00"},
        ["2024-01-02 03:04:05.5+00"],
    ),
    ("timestamp", "date", {"2024-01-02": "2024-01-02", "-infinity": "-infinity"}, ["2024-01-02 00:00:01"]),
    ("date", "timestamp", {"2024-01-02": "2024-01-02 00:00:00"}, ["300000-01-01"]),
    ("time", "time(0)", {"01:02:03": "01:02:03"}, ["01:02:03.5"]),
    ("interval", "interval day", {"3 days": "3 days"}, ["24 hours"]),
    ("text[]", "short[]", {"{ab,NULL}": "{ab,NULL}", "{}": "{}"}, ['{a,"ab "}']),
    ("text[]", "mood[]", {"{sad}": "{sad}"}, ["{cross}"]),
    ("float8[]", "int[]", {"{2,NULL,1}": "{2,NULL,1}"}, ["{1.5}", "{{1},{2}}"]),
]
INSERT = "INSERT INTO pg.t SELECT n, amount FROM pg.s"


@pytest.fixture(scope="module")
def database(server):
    with server.database() as database:
        database.execute("CREATE DOMAIN short AS varchar(2)", "CREATE TYPE mood AS ENUM ('sad', 'glad')")
        yield database


def make_tables(database, source, target):
    database.execute(
        f"DROP TABLE IF EXISTS s, t; CREATE TABLE s (n int, amount {source}); CREATE TABLE t (n int, amount {target})"
    )


def offer(database, values):
    with database.connect() as connection:
        connection.execute("TRUNCATE s, t")
        connection.cursor().executemany("INSERT INTO s VALUES (%s, %s)", list(enumerate(values)))


def stored(database):
    with database.connect() as connection:
        connection.execute("SET TimeZone = 'UTC'; SET lc_monetary = 'C'")
        rows = connection.execute("SELECT CASE WHEN amount IS NOT NULL THEN concat(amount) END FROM t ORDER BY n")
        return [text for (text,) in rows]


@pytest.mark.parametrize(("source", "target", "kept", "refused"), CASES, ids=[f"{case[0]}-{case[1]}" for case in CASES])
def test_exact_or_refused(dalang, database, source, target, kept, refused):
    make_tables(database, source, target)
    for route in ("in_place", "copy"):
        writing = Writing(dalang, database, route)
        offer(database, [None, *kept])
        if "1e20" in kept and target == "numeric":
            assert not writing.run(INSERT).succeeded().stats["writes"][0]["in_place"]
        else:
            writing.counts(INSERT)
        assert stored(database) == [None, *kept.values()], route
        for value in refused:
            offer(database, [*kept, value])
            assert writing.run(INSERT).failed("amount").stats["error_kind"] == "data"
            assert stored(database) == []


@pytest.mark.parametrize("route", Writing.ROUTES)
@pytest.mark.parametrize(
    "statement",
    [
        "UPDATE pg.t SET amount = s.amount FROM pg.s WHERE s.n = t.n",
        "INSERT INTO pg.t FROM pg.s ON CONFLICT (n) DO UPDATE SET amount = excluded.amount",
        "CREATE OR REPLACE TABLE pg.t AS FROM pg.s",
    ],
    ids=["update", "upsert", "replace"],
)
def test_each_write_names_the_column_and_the_value(dalang, database, route, statement):
    make_tables(database, "text", "varchar(3)")
    database.execute("INSERT INTO s VALUES (1, 'it''s'); INSERT INTO t VALUES (1, 'old')")
    message = """cannot write pg.public.t: its column "amount" (character varying(3)) cannot hold 'it''s' exactly."""
    Writing(dalang, database, route).run(statement).failed(message)
    assert stored(database) == ["old"]


@pytest.mark.parametrize("route", ["in_place", "copy"])
def test_a_merge_converts_only_the_values_that_it_stores(dalang, database, route):
    make_tables(database, "numeric(4,1)", "int")
    database.execute("INSERT INTO s VALUES (1, 0.5), (2, 2); INSERT INTO t VALUES (1, 1)")
    merge = """MERGE INTO pg.t USING pg.s ON s.n = t.n
        WHEN MATCHED THEN DELETE WHEN NOT MATCHED THEN INSERT VALUES (s.n, s.amount)"""
    assert Writing(dalang, database, route).counts(merge) == (1, 0, 1)


@pytest.mark.parametrize("scale", [0, 1, 2, 3, 4, 7, 37])
def test_decimals_of_any_length_arrive_unchanged(dalang, database, scale):
    rng = random.Random(scale)
    digits = (rng.choice("+-") + "".join(rng.choices("0001599", k=length)) for length in [*range(1, 39)] * 8)
    values = [Decimal(f"{text}e-{scale}") for text in digits]
    make_tables(database, f"numeric(38,{scale})", f"numeric(38,{scale})")
    offer(database, values)
    Writing(dalang, database, "copy").counts(INSERT)
    assert rows_of(database, "SELECT amount FROM t ORDER BY n") == [(value,) for value in values]

"""A value goes into a SQLite or DuckDB file only if it reads back the same, whichever way it takes."""

import pytest

from tests.conformance.type_samples import SAMPLES
from tests.engines.local_writing import KINDS, Target

# A column's declaration, values that fit it, and values that do not.
BOTH = [
    ("BIGINT", ["3.0", "-9223372036854775808::HUGEINT", "1e15::DOUBLE", "2::FLOAT"], ["1.5", "'nan'::DOUBLE"]),
    ("BIGINT", ["4611686018427387904::DOUBLE"], ["9223372036854775808::UBIGINT", "1e19::DOUBLE"]),
    ("DECIMAL(6,2)", ["19.99::DOUBLE", "0.1::FLOAT", "9999", "1.500"], ["1.005", "10000", "0.1::DOUBLE + 0.2"]),
    ("DECIMAL(18,9)", ["1e-7::DOUBLE"], ["1e-10::DOUBLE", "'inf'::DOUBLE"]),
    ("DOUBLE", ["0.1", "9007199254740992", "'nan'::DOUBLE"], ["9007199254740993", "0.12345678901234567891"]),
    ("DATE", ["TIMESTAMP '2024-01-02'"], ["TIMESTAMP '2024-01-02 00:00:01'"]),
    ("TIMESTAMP", ["DATE '2024-01-02'"], []),
    ("BOOLEAN", ["true", "NULL"], []),
]
FITS = {
    "sqlite": [
        *BOTH,
        ("VARCHAR(3)", ["'äöü'"], ["'abc '"]),
        ("UUID", ["'a7'", "'7'", "'1.5'"], ["'007'", "'1.0'", "'1e3'", "' 7'"]),
        ("DECIMAL(38,2)", ["1234567890123.45", "9223372036854775807"], ["12345678901234567.89"]),
        ("DATE", ["DATE '9999-12-31'"], ["DATE '10000-01-01'", "DATE 'infinity'"]),
    ],
    "duckdb": [
        *BOTH,
        ("UTINYINT", ["255", "-0.0::DOUBLE * 1"], ["256", "-1"]),
        ("FLOAT", ["0.1::DOUBLE", "16777216", "'inf'::DOUBLE"], ["0.123456789::DOUBLE", "16777217", "1e300::DOUBLE"]),
        ("TIMESTAMP_S", ["TIMESTAMP_NS '2024-01-02 03:04:05'"], ["TIMESTAMP_MS '2024-01-02 03:04:05.6'"]),
        ("TIMESTAMP_NS", ["TIMESTAMP_S '2024-01-02 03:04:05'", "DATE 'infinity'"], ["DATE '9999-01-01'"]),
        ("TIMESTAMP", [], ["TIMESTAMP_NS '2024-01-02 03:04:05.123456789'"]),
        ("UUID", ["'ffffffff-0123-4567-89ab-cdef01234567'"], ["'ffffffff0123456789abcdef01234567'"]),
        ("ENUM('a', 'b')", ["'a'"], ["'c'"]),
        ("JSON", ["'[1,  2]'"], ["'{'"]),
        ("TINYINT[]", ["[1.0, NULL]"], ["[1, 300]", "[0.5]"]),
    ],
}


@pytest.mark.parametrize("in_place", [True, False], ids=["in place", "bulk"])
@pytest.mark.parametrize("kind", KINDS)
def test_only_exact_conversions(dalang, kind, in_place):
    db = Target(dalang, kind)
    db.execute(*(f"CREATE TABLE t{i} (id INT, v {case[0]})" for i, case in enumerate(FITS[kind])))
    source = "" if in_place else "FROM range(1)"
    script, checks = [], []
    for i, (_, fitting, unfit) in enumerate(FITS[kind]):
        for value in unfit:
            db.sql(f"INSERT INTO db.t{i} SELECT 0, {value} {source}").failed('column "v"', "cannot hold")
        for row, value in enumerate(fitting):
            script.append(f"INSERT INTO db.t{i} SELECT {row}, {value} {source}")
            same = f"v IS NOT DISTINCT FROM ({value}) OR v::VARCHAR = ({value})::VARCHAR"
            checks.append(f"SELECT {same} FROM db.t{i} WHERE id = {row}")
    writes = db.sql(f"BEGIN; {'; '.join(script)}; COMMIT").succeeded().stats["writes"]
    assert [write["in_place"] for write in writes] == [in_place] * len(script)
    assert db.sql(" UNION ALL ".join(checks)).rows == [("true",)] * len(checks)


TYPES = {name: (sample.type, sample.values) for name, sample in SAMPLES.items()} | {
    "json": ("JSON", ['{"b": 1,  "a": [null]}', "1"]),
    "enum": ("ENUM('b', 'a')", ["a", "b"]),
    "timestamp_ms": ("TIMESTAMP_MS", ["2024-01-02 03:04:05.678", "1960-01-01"]),
    "struct": ("STRUCT(a UUID, b INTEGER[2])", ["{a: NULL, b: [1, 2]}", "{a: NULL, b: NULL}"]),
    "array": ("INTEGER[2]", ["[1, NULL]", "[3, 4]"]),
    "bit": ("BIT", ["101", "0"]),
    "map": ("MAP(VARCHAR, DATE)", ["{a=2024-01-02}", "{}"]),
}
# The first values of a type that SQLite holds, where that is not all of them.
IN_SQLITE = {"ubigint": 1, "decimal_18_5": 3, "decimal_38_10": 3, "date": 4, "timestamp": 3, "timestamptz": 2}
IN_SQLITE |= dict.fromkeys(["hugeint", "interval", "list", "struct", "array", "bit", "map"], 0)


@pytest.mark.parametrize("kind", KINDS)
def test_every_type_makes_the_round_trip_through_every_write(dalang, kind):
    held = {name: values[: IN_SQLITE.get(name) if kind == "sqlite" else None] for name, (_, values) in TYPES.items()}
    names = [name for name in TYPES if held[name]]
    source = Target(dalang, "duckdb", "source")
    with source.connect() as connection:
        columns = ", ".join(f'"{name}" {TYPES[name][0]}' for name in names)
        connection.execute(f"CREATE TABLE t (id INTEGER, {columns})")
        casts = ", ".join(f"?::VARCHAR::{TYPES[name][0]}" for name in names)
        for row in range(12):
            values = [held[name][row] if row < len(held[name]) else None for name in names]
            connection.execute(f"INSERT INTO t VALUES ({row}, {casts})", values)
    db = Target(dalang, kind)
    typed = ", ".join(f'"{name}"::{TYPES[name][0]}' for name in names)
    expected = db.sql("FROM source.t ORDER BY id", *source.source).rows

    def check(table):
        assert db.sql(f"SELECT id, {typed} FROM db.{table} ORDER BY id").rows == expected

    db.write("CREATE TABLE db.t AS FROM source.t", *source.source, in_place=False)
    check("t")
    db.write("CREATE TABLE db.u AS FROM db.t", in_place=True)
    check("u")

    quoted = [f'"{name}"' for name in names]
    upsert = "ON CONFLICT (id) DO UPDATE SET " + ", ".join(f"{name} = excluded.{name}" for name in quoted)
    update = f"UPDATE db.u SET {', '.join(f'{name} = t.{name}' for name in quoted)} FROM %s WHERE t.id = u.id"
    for table, in_place in (("db.t", True), ("source.t", False)):
        for write in (f"INSERT INTO db.u FROM {table} {upsert}", update % table):
            db.sql("UPDATE db.u SET id = (id + 1) % 12").succeeded()
            assert db.write(write, *source.source, in_place=in_place) == (0, 12, 0)
            assert db.write(write, *source.source, in_place=in_place) == (0, 0, 0)
            check("u")

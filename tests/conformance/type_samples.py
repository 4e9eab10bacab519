"""Extreme values of each type, as text that DuckDB casts. A NULL is added to each."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sample:
    type: str
    values: list[str]
    # Whether a PostgreSQL table can have a column of this type.
    in_postgres: bool = True
    # The values that a SQLite column of this type holds exactly. None when it has no such column.
    in_sqlite: slice | None = None


def _integers(bits):
    return [str(-(2 ** (bits - 1))), "-1", "0", str(2 ** (bits - 1) - 1)]


def _decimals(precision, scale):
    widest = f"{'9' * (precision - scale)}.{'9' * scale}"
    return ["0", f"-0.{'0' * (scale - 1)}1", f"100.{'0' * (scale - 1)}3", widest, f"-{widest}"]


ALL = slice(None)
TEXTS = ["", " a ", "NULL", "\\N", "\\.", '{"a", b}', "it's", "tab\tand\r\nline", "ß日本🙂", "007", "x" * 70_000]
DOUBLES = ["0", "0.1", "0.30000000000000004", "-1.7976931348623157e308", "5e-324", "inf", "-inf", "nan"]
DATES = ["0001-01-01", "1969-12-31", "2000-02-29", "9999-12-31", "12345-06-07", "infinity", "-infinity"]
TIMESTAMPS = ["0001-01-01", "1969-12-31 23:59:59.999999", "9999-12-31 23:59:59.000001", "infinity", "-infinity"]
UUIDS = ["00000000-0000-0000-0000-000000000000", "ffffffff-0123-4567-89ab-cdef01234567"]

SAMPLES = {
    "boolean": Sample("BOOLEAN", ["true", "false"], in_sqlite=ALL),
    "tinyint": Sample("TINYINT", _integers(8), in_postgres=False),
    "smallint": Sample("SMALLINT", _integers(16)),
    "integer": Sample("INTEGER", _integers(32), in_sqlite=ALL),
    "bigint": Sample("BIGINT", _integers(64), in_sqlite=ALL),
    "hugeint": Sample("HUGEINT", _integers(128), in_postgres=False),
    "ubigint": Sample("UBIGINT", ["0", str(2**64 - 1)], in_postgres=False),
    "float": Sample("FLOAT", ["0.7", "-3.4028235e38", "1.1754944e-38", "inf", "nan"]),
    "double": Sample("DOUBLE", DOUBLES, in_sqlite=slice(-1)),
    "decimal_4_1": Sample("DECIMAL(4,1)", _decimals(4, 1), in_sqlite=ALL),
    "decimal_9_2": Sample("DECIMAL(9,2)", _decimals(9, 2), in_sqlite=ALL),
    "decimal_18_5": Sample("DECIMAL(18,5)", _decimals(18, 5), in_sqlite=slice(3)),
    "decimal_38_10": Sample("DECIMAL(38,10)", _decimals(38, 10), in_sqlite=slice(3)),
    "varchar": Sample("VARCHAR", TEXTS, in_sqlite=ALL),
    "blob": Sample("BLOB", ["", r"\x00", r"a\xFF\x00\x5C\x22"], in_sqlite=ALL),
    "date": Sample("DATE", DATES, in_sqlite=slice(4)),
    "time": Sample("TIME", ["00:00:00", "12:34:56.5", "23:59:59.999999", "24:00:00"]),
    "timestamp": Sample("TIMESTAMP", TIMESTAMPS, in_sqlite=slice(3)),
    "timestamptz": Sample("TIMESTAMPTZ", ["1969-12-31 23:59:59.999999+00", "2024-03-10 02:30:00-08", "infinity"]),
    "interval": Sample("INTERVAL", ["0 seconds", "14 months -3 days 1 microsecond", "-100 hours", "30 days"]),
    "uuid": Sample("UUID", UUIDS),
    "list": Sample("INTEGER[]", ["[]", "[1, NULL, -2147483648]", "[NULL]"]),
}


def create(connection, name, keep=ALL):
    """Makes the DuckDB table `t_NAME (id, v)`."""
    sample = SAMPLES[name]
    connection.execute(f"CREATE TABLE t_{name} (id INTEGER, v {sample.type})")
    rows = list(enumerate([None, *sample.values[keep]]))
    connection.executemany(f"INSERT INTO t_{name} VALUES (?, ?::VARCHAR::{sample.type})", rows)

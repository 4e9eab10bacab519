"""The tables' shapes, and the awkward values that both rows and constants are drawn from.

A kind is a family of SQL types that the generator treats alike. `int` is small enough for arithmetic that cannot
overflow, and `big` is not.
"""

from dataclasses import dataclass

TYPES = {
    "int": "INTEGER",
    "big": "BIGINT",
    "decimal": "DECIMAL(9,2)",
    "double": "DOUBLE",
    "text": "VARCHAR",
    "bool": "BOOLEAN",
    "date": "DATE",
    "timestamp": "TIMESTAMP",
    "instant": "TIMESTAMPTZ",
}

_CODES = ["a", "A", "ab", "Ab", "B", "b", "", " a", "é", "É", "a%", "a_", "7", "Z"]
_CLOCKS = [
    "2024-02-29 00:00:00",
    "2024-02-29 23:59:59.999999",
    "2024-01-31 12:30:00",
    "2023-12-31 23:00:00.5",
    "2021-01-03 06:07:08.009",
    "2024-03-10 02:30:00",
    "1969-12-31 23:59:59.25",
    "2000-01-01 00:00:00",
]

# Decimals have at most 15 digits, which is what SQLite's floats hold.
# fmt: off
VALUES = {
    "int": ["0", "1", "1", "2", "2", "3", "4", "5", "7", "-1", "-2", "-7", "12"],
    "big": ["0", "1", "2", "3", "-1", "255", "32768", "2147483647", "-2147483648", "2147483648", "9007199254740993",
            "9007199254740992", "9223372036854775807", "-9223372036854775808", "-9223372036854775807"],
    "decimal": ["0.00", "1.00", "2.00", "0.10", "0.20", "0.30", "0.50", "1.50", "2.50", "-0.50", "-2.50", "1.05",
                "-1.15", "99.99", "1234.56"],
    "fine": ["0.00000", "1.00000", "0.10000", "2.50000", "1.00500", "-1.00500", "0.00001", "2.67500", "0.33333",
             "-0.49999", "12345.67891"],
    "wide": ["0.000", "1.000", "2.500", "-0.005", "0.125", "3.000", "99999999999.999", "-4294967296.500"],
    "double": ["0.0", "-0.0", "1.0", "2.0", "0.5", "1.5", "2.5", "-2.5", "0.1", "0.30000000000000004", "2.675", "-1.0",
               "1e-7", "1e15", "9007199254740992", "1e21", "NaN", "Infinity", "-Infinity"],
    "float": ["0.0", "1.0", "2.5", "-0.5", "0.1", "3.0", "16777216", "NaN", "Infinity"],
    "code": _CODES,
    "text": [*_CODES, "a ", "a  ", " ", "abc", "ABC", "a b", "aXb", "%", "_", "a\\b", "\\", "it's", 'q"', "a,b", "ß",
             "İ", "ǅ", "ς", "e\u0301", "\u00a0a", "日本", "😀", "a😀b", "\uff5e", "a\nb", "12", "-3", " 4 ", "1.5",
             "1e2", "true", "2024-02-29"],
    "bool": ["true", "false"],
    "date": ["2024-02-29", "2024-01-31", "2024-03-31", "2023-02-28", "2023-12-31", "2024-01-01", "2021-01-03",
             "2024-12-30", "2000-01-01", "1969-12-31", "1900-03-01", "1582-10-10"],
    "timestamp": _CLOCKS,
    "instant": [*(f"{clock}+00" for clock in _CLOCKS), "2024-03-01 01:00:00+02", "2023-12-31 20:00:00-05:30"],
}
# fmt: on

# Only some data sets have these. PostgreSQL fails on arithmetic with them, and the job is then planned again.
EXTREMES = {"double": ["1e308", "-1.7976931348623157e308", "5e-324"], "date": ["0001-01-01", "9999-12-31"]}


@dataclass(frozen=True)
class Column:
    # As it is written in SQL, with its quotes.
    name: str
    kind: str
    type: str
    pool: str


def _column(name, kind, sql_type=None, pool=None):
    return Column(name, kind, sql_type or TYPES[kind], pool or kind)


# Every table starts with this column, which is unique and never NULL.
ID = _column("id", "int")

TABLES = {
    "items": [
        ID,
        _column("k", "int"),
        _column("n", "int", "SMALLINT"),
        _column("s", "text"),
        _column("code", "text", pool="code"),
        _column("price", "decimal"),
        _column("x", "double"),
        _column("due", "date"),
        _column("ok", "bool"),
    ],
    "events": [
        ID,
        _column("k", "int", "BIGINT"),
        _column("huge", "big"),
        _column("s", "text"),
        _column("rate", "decimal", "DECIMAL(12,5)", "fine"),
        _column("due", "date"),
        _column("seen", "timestamp"),
        _column("sent", "instant"),
    ],
    "measures": [
        ID,
        _column("k", "int"),
        _column("huge", "big"),
        _column("code", "text", pool="code"),
        _column("total", "decimal", "DECIMAL(24,3)", "wide"),
        _column("x", "double"),
        _column("y", "double", "FLOAT", "float"),
        _column("seen", "timestamp"),
        _column("ok", "bool"),
    ],
    '"Odd Names"': [
        ID,
        _column('"select"', "int"),
        _column('"Mixed Case"', "text"),
        _column('"a""b"', "decimal"),
        _column('"naïve.%"', "text", pool="code"),
        _column('"order"', "instant"),
    ],
    "vacant": [ID, _column("k", "int"), _column("s", "text"), _column("price", "decimal")],
}


def quote(text):
    return "'" + text.replace("'", "''") + "'"


def constant(kind, text):
    """A value of the kind as a query would write it. None is NULL."""
    if text is None:
        return f"NULL::{TYPES[kind]}"
    if kind in ("int", "big", "decimal", "bool"):
        return f"({text})" if text.startswith("-") else text
    return quote(text) if kind == "text" else f"{quote(text)}::{TYPES[kind]}"

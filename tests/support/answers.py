"""Results as text, and their comparison with plain DuckDB's."""

import math
import re
from dataclasses import dataclass

import duckdb

_FIELD = re.compile(r'(?:"((?:[^"]|"")*)"|([^",\r\n]*))(,|\r?\n)')
_FLOAT_TOLERANCE = {"DOUBLE": 1e-9, "FLOAT": 1e-6}


def parse_csv(text):
    """Splits RFC 4180 text into records. Unlike the csv module, it tells NULL (None) from the empty string."""
    records, record, position = [], [], 0
    while position < len(text):
        match = _FIELD.match(text, position)
        assert match, f"malformed CSV at {text[position : position + 80]!r}"
        quoted, bare, separator = match.groups()
        record.append(bare or None if quoted is None else quoted.replace('""', '"'))
        if separator != ",":
            records.append(tuple(record))
            record = []
        position = match.end()
    assert not record, "the last CSV record is cut short"
    return records


def connect(path=":memory:"):
    """Plain DuckDB, which defines what every query means."""
    connection = duckdb.connect(str(path), config={"threads": 1, "autoinstall_known_extensions": False})
    connection.execute("SET TimeZone = 'UTC'")
    return connection


def text_rows(relation):
    casts = ", ".join(f"#{position}::VARCHAR" for position in range(1, len(relation.columns) + 1))
    return relation.project(casts).fetchall()


def is_ordered(sql):
    """Whether the outermost query has an ORDER BY."""
    removed = 1
    while removed:
        sql, removed = re.subn(r"\([^()]*\)", "", sql)
    return bool(re.search(r"\bORDER\s+BY\b", sql, re.IGNORECASE))


@dataclass(frozen=True)
class Answer:
    columns: list
    types: list
    rows: list
    ordered: bool

    @classmethod
    def of(cls, connection, sql):
        relation = connection.sql(sql)
        return cls(relation.columns, [str(each) for each in relation.types], text_rows(relation), is_ordered(sql))

    def check(self, result, *, exact=False):
        """Asserts that a run printed this answer. Floats may differ by rounding unless `exact` is set."""
        assert result.columns == self.columns, result
        actual, expected = result.rows, self.rows
        if not self.ordered:
            actual, expected = sorted(actual, key=self._sort_key), sorted(expected, key=self._sort_key)
        if not exact and len(actual) == len(expected):
            actual = [wanted if self.close(row, wanted) else row for row, wanted in zip(actual, expected, strict=True)]
        assert actual == expected, result

    def _sort_key(self, row):
        def key(value, type_name):
            if value is None:
                return (1, "")
            return (0, f"{float(value) + 0.0:.6e}" if type_name in _FLOAT_TOLERANCE else value)

        return [key(value, type_name) for value, type_name in zip(row, self.types, strict=True)]

    def close(self, row, wanted):
        return all(_same_value(*each) for each in zip(row, wanted, self.types, strict=True))


def _same_value(actual, expected, type_name):
    if actual is None or expected is None or type_name not in _FLOAT_TOLERANCE:
        return actual == expected
    left, right = float(actual), float(expected)
    return (math.isnan(left) and math.isnan(right)) or math.isclose(left, right, rel_tol=_FLOAT_TOLERANCE[type_name])

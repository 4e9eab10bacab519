"""Checks an answer against DuckDB's on the same Parquet files."""

import math
import re
from collections.abc import Sequence
from decimal import Decimal, InvalidOperation
from pathlib import Path

import duckdb

from bench.measure import RunFailed

# An answer's row, as CSV fields: NULL is the empty string.
Row = Sequence[str]

_FLOAT_TOLERANCE = 1e-9
_TAIL = re.compile(r"(?:\bORDER BY\s+(?P<order>[\w\s,]+?))?(?P<limit>\s+LIMIT\s+(?P<count>\d+))?\s*;?\s*$", re.I)


class Reference:
    """The right answers to a query: several, where rows tie under its ORDER BY."""

    def __init__(self, sql: str, parquet: Path) -> None:
        tail = _TAIL.search(sql)
        assert tail, "the pattern also matches the empty string"
        with duckdb.connect() as db:
            for file in parquet.glob("*.parquet"):
                db.read_parquet(str(file)).create_view(file.stem)
            # Without its LIMIT, so that we know every row that ties with the last one.
            result = db.execute(sql[: tail.start("limit")] if tail["limit"] else sql)
            names = [column[0] for column in result.description]
            self._rows = result.fetchall()
        self._count = min(len(self._rows), int(tail["count"] or len(self._rows)))
        self._keys = [names.index(term.split()[0]) for term in tail["order"].split(",")] if tail["order"] else []

    def check(self, rows: Sequence[Row], *, rounded: bool = False) -> None:
        """Raises RunFailed unless each row is a distinct one of those that may stand at its position.

        With `rounded`, a float need only be right to the places that the row has.
        """
        same = _same_to_its_places if rounded else _same
        if len(rows) != self._count:
            raise RunFailed(f"wrong answer: {len(rows)} rows, expected {self._count}")
        unused: dict[tuple[object, ...], list[tuple[object, ...]]] = {}
        for expected in self._rows:
            unused.setdefault(self._key(expected), []).append(expected)
        for position, row in enumerate(rows):
            ties = unused[self._key(self._rows[position])]
            match = next((tie for tie in ties if len(tie) == len(row) and all(map(same, row, tie))), None)
            if match is None:
                raise RunFailed(f"wrong answer: row {position + 1} is {list(row)}, expected {list(map(str, ties[0]))}")
            ties.remove(match)

    def _key(self, row: tuple[object, ...]) -> tuple[object, ...]:
        return tuple(row[index] for index in self._keys)


def references(queries: dict[str, Path], parquet: Path) -> dict[str, Reference]:
    """For queries by name."""
    return {name: Reference(file.read_text(), parquet) for name, file in queries.items()}


def _same_to_its_places(text: str, expected: object) -> bool:
    if isinstance(expected, float) and (places := re.fullmatch(r"-?\d+\.(\d{4,})", text)):
        return math.isclose(float(text), expected, rel_tol=_FLOAT_TOLERANCE, abs_tol=10 ** -len(places[1]))
    return _same(text, expected)


def _same(text: str, expected: object) -> bool:
    try:
        match expected:
            case None:
                return text == ""
            case float():
                return math.isclose(float(text), expected, rel_tol=_FLOAT_TOLERANCE)
            case Decimal():
                # To its last digit. SQLite stores decimals as floats, which may print more digits than that.
                return Decimal(text).quantize(expected) == expected
            case int():
                return Decimal(text) == expected
            case _:
                return text == str(expected)
    except (ValueError, InvalidOperation):
        return False

"""A value that a database must decline may come long after the first rows. The answer is the same all the same."""

import pytest

from tests.support.answers import Answer, connect
from tests.support.command import attach

LAST = 50_000
# Each gives a column that is rare only in the last row, and what the database declines there.
CASES = {
    "postgres-text-cast": ("pg", f"CASE WHEN i = {LAST} THEN '0x1F' ELSE i::VARCHAR END", "x::INTEGER"),
    "postgres-float-overflow": ("pg", f"CASE WHEN i = {LAST} THEN 1e308 ELSE i::DOUBLE END", "x * 10"),
    "sqlite-nan-as-text": ("lite", f"CASE WHEN i = {LAST} THEN 1e999 ELSE i::DOUBLE END", "(x - x)::VARCHAR"),
}


@pytest.mark.parametrize(("source", "value", "expression"), CASES.values(), ids=CASES.keys())
def test_standard_output_gets_each_row_once(dalang, request, source, value, expression):
    store = request.getfixturevalue(source)
    query = f"SELECT i, {expression} AS y FROM t"
    with connect() as reference:
        reference.execute(f"CREATE TABLE t AS SELECT i, {value} AS x FROM range({LAST} + 1) r(i)")
        store.load(reference, ["t"])

        result = dalang.sql(query, *attach(data=store.target), "--prefer", "data")

        Answer.of(reference, query).check(result, exact=True)
    assert result.stats["replans"] == 1

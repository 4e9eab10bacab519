"""Compares expressions on PostgreSQL with plain DuckDB, over every combination of some awkward values."""

import itertools
import random
import re

from tests.engines.awkward_values import VALUES
from tests.support.answers import text_rows
from tests.support.placement import platforms

_SERVER_TYPES = {"DOUBLE": "float8", "FLOAT": "float4", "VARCHAR": "text", "BLOB": "bytea"}


def _for_server(text, type_name):
    if text is None or type_name == "VARCHAR":
        return text
    if type_name == "BLOB":
        return text.encode().decode("unicode_escape").encode("latin-1")
    return text.replace(" (BC)", "") + " BC" * ("(BC)" in text)


class Sweep:
    """The same tables in both engines. Their columns are `id`, and a, b, c for the kinds of values."""

    def __init__(self, duckdb, server, target, runner, failures_to_try):
        self.duckdb, self.server, self.target, self.runner = duckdb, server, target, runner
        self._failures_to_try = failures_to_try
        self._tables = {}
        self._serial = itertools.count()

    def table(self, kinds):
        if kinds not in self._tables:
            columns = [(name, *VALUES[kind]) for name, kind in zip("abc", kinds.split(), strict=False)]
            rows = itertools.product(*([*map(str, values), None] for _, _, values in columns))
            self._tables[kinds] = self.load({name: type_name for name, type_name, _ in columns}, list(rows))
        return self._tables[kinds]

    def load(self, types, rows):
        """Makes a table of rows that are given as text, and returns its name."""
        table = f"t{next(self._serial)}"
        lists = ", ".join(f"unnest(?::VARCHAR[])::{type_name} AS {name}" for name, type_name in types.items())
        columns = [list(column) for column in zip(*rows, strict=True)]
        self.duckdb.execute(f"CREATE TABLE {table} AS SELECT unnest(range({len(rows)})) AS id, {lists}", columns)
        declared = ", ".join(f"{name} {_SERVER_TYPES.get(type_name, type_name)}" for name, type_name in types.items())
        self.server.execute(f"CREATE UNLOGGED TABLE {table} (id int8, {declared})")
        with self.server.cursor().copy(f"COPY {table} FROM STDIN") as copy:
            for number, row in enumerate(rows):
                copy.write_row([number, *map(_for_server, row, types.values())])
        return table

    def check(self, kinds, expressions, declines="false", **settings):
        """Each expression gives DuckDB's values on the server, and fails for the rows for which DuckDB does.

        Where `declines` holds, the job may be planned again, and only the answer counts.
        """
        table = self.table(kinds)
        every_row, doubtful = self._ids(table, "true"), self._ids(table, declines)
        by_failures = {}
        for expression in expressions:
            by_failures.setdefault(self._ids(table, f"try([{expression}]) IS NULL"), []).append(expression)
        for failing, group in by_failures.items():
            query = f"SELECT id, {', '.join(group)} FROM {{}}"
            self.compare(query, self._part(table, every_row - failing - doubtful), **settings)
            if doubtful - failing:
                self.compare(query, self._part(table, doubtful - failing), on_server=False, **settings)
            for expression in group:
                for row in random.Random(expression).sample(sorted(failing), min(len(failing), self._failures_to_try)):
                    result = self._run(f"SELECT {expression} FROM {table} WHERE id = {row}", settings)
                    assert result.status == 1, f"{expression} does not fail for {self._row(table, row)}"
                    assert not re.search("syntax error|does not exist|unrecognized", result.failed().stderr), result

    def compare(self, query, table, *, on_server=True, same=None, **settings):
        """`query` has {} for the table, and a key as its first column."""
        sql = query.replace("FROM {}", f"FROM {table}")
        relation = self.duckdb.sql(sql)
        expected = {row[0]: row for row in text_rows(relation)}
        result = self._run(sql, settings)
        actual = {row[0]: row for row in result.rows}
        assert actual.keys() == expected.keys(), result
        wrong = [
            f"{name} is {got!r}, not {wanted!r}, for {self._row(table, key)}"
            for key, row in expected.items()
            for name, type_name, got, wanted in zip(relation.columns, relation.types, actual[key], row, strict=True)
            if got != wanted and not _both_nan(got, wanted, type_name) and not (same and same(got, wanted, type_name))
        ]
        assert not wrong, "\n".join([f"{len(wrong)} wrong values", *wrong[:: len(wrong) // 12 + 1]])
        if on_server:
            assert result.stats["replans"] == 0, result
            assert platforms(result.stats) == {"postgres"}, self.runner.explain(sql, prefer="postgres")["notes"]

    def _run(self, sql, settings):
        return self.runner.sql(sql, prefer="postgres", **settings)

    def _ids(self, table, condition):
        return frozenset(id for (id,) in self.duckdb.sql(f"SELECT id FROM {table} WHERE {condition}").fetchall())

    def _row(self, table, id):
        return text_rows(self.duckdb.sql(f"FROM {table} WHERE id = {id}"))

    def _part(self, table, ids):
        if len(ids) == len(self._ids(table, "true")):
            return table
        part = f"t{next(self._serial)}"
        rows = f"SELECT * FROM {table} WHERE id IN (SELECT unnest('[{','.join(map(str, ids))}]'::int8[]))"
        self.duckdb.execute(f"CREATE TABLE {part} AS {rows}")
        self.server.execute(f"CREATE UNLOGGED TABLE {part} AS {rows.replace('[', '{', 1).replace(']', '}', 1)}")
        return part


def _both_nan(got, wanted, type_name):
    """The sign of a computed NaN depends on the processor."""
    return str(type_name) in ("DOUBLE", "FLOAT") and {got, wanted} == {"nan", "-nan"}

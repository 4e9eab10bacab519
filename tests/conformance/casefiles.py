"""Reads cases/*.sql. A case is `-- case: NAME`, then `-- error: REGEX` if it must fail, then one query."""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.support.answers import Answer, connect

_CASE = re.compile(r"(?P<name>\S+)\n(?:-- error: (?P<error>.+)\n)?(?P<sql>(?s:.+))")


@dataclass(frozen=True)
class Case:
    name: str
    sql: str
    error: str | None

    def check(self, result, reference):
        """Asserts that a run ended as the query does in plain DuckDB."""
        if self.error:
            assert re.search(self.error, result.failed().stderr, re.IGNORECASE), result
        else:
            Answer.of(reference, self.sql).check(result)


def connect_to_data():
    """The awkward data set in plain DuckDB."""
    connection = connect()
    connection.execute(Path(__file__).with_name("data.sql").read_text())
    return connection


def table_names(connection):
    return [name for (name,) in connection.sql("SHOW TABLES").fetchall()]


def _read(file):
    for block in re.split(r"^-- case: ", file.read_text(), flags=re.MULTILINE)[1:]:
        match = _CASE.fullmatch(block)
        yield Case(f"{file.stem}/{match['name']}", match["sql"].strip().removesuffix(";"), match["error"])


CASES = [case for file in sorted(Path(__file__).with_name("cases").glob("*.sql")) for case in _read(file)]

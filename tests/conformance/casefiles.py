"""Reads cases/*.sql. A case is these lines, of which the second and third are optional, and then one query:

    -- case: NAME
    -- shows: FEATURE, FEATURE    the rows of docs/support.md that it counts towards
    -- error: REGEX               what it must fail with

Those rows are under the heading that the file gives before its first case, as `-- section: HEADING`.
"""

import re
from dataclasses import dataclass
from pathlib import Path

from tests.support.answers import Answer, connect

_CASE = re.compile(r"(?P<name>\S+)\n(?:-- shows: (?P<shows>.+)\n)?(?:-- error: (?P<error>.+)\n)?(?P<sql>(?s:.+))")


@dataclass(frozen=True)
class Case:
    name: str
    sql: str
    error: str | None
    section: str | None
    shows: tuple[str, ...]

    def check(self, result, reference):
        """Asserts that a run ended as the query does in plain DuckDB."""
        if self.error:
            assert re.search(self.error, result.failed().stderr, re.IGNORECASE), result
        else:
            Answer.of(reference, self.sql).check(result)


def connect_to_data():
    """The awkward data set in plain DuckDB."""
    connection = connect()
    # Above a join, this rule of DuckDB 1.5.1 loses duplicate rows.
    connection.execute("SET disabled_optimizers = 'top_n_window_elimination'")
    connection.execute(Path(__file__).with_name("data.sql").read_text())
    return connection


def table_names(connection):
    return [name for (name,) in connection.sql("SHOW TABLES").fetchall()]


def _read(file):
    header, *blocks = re.split(r"^-- case: ", file.read_text(), flags=re.MULTILINE)
    section = re.search(r"^-- section: (.+)", header, re.MULTILINE)
    for block in blocks:
        match = _CASE.fullmatch(block)
        name = f"{file.stem}/{match['name']}"
        shows = tuple(match["shows"].split(", ")) if match["shows"] else ()
        assert section or not shows, f"{name} shows a feature, so its file needs a section"
        yield Case(name, match["sql"].strip().removesuffix(";"), match["error"], section and section[1], shows)


CASES = [case for file in sorted(Path(__file__).with_name("cases").glob("*.sql")) for case in _read(file)]

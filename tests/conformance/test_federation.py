"""federation.json: small cases of the kinds that give silently wrong answers in federated engines."""

import json
import re
from collections import Counter
from contextlib import ExitStack
from decimal import Decimal
from pathlib import Path

import pytest

from tests.support.command import attach
from tests.support.stores import SqliteFile

CASES = json.loads(Path(__file__).with_name("federation.json").read_text())
SOURCE_NAMES = {"postgres": "pg", "sqlite": "lite"}


def placements(case):
    yield "default", []
    yield "only-duckdb", ["-p", "duckdb"]
    for kind in SOURCE_NAMES:
        if kind in case:
            yield f"prefer-{kind}", ["--prefer", kind]


@pytest.fixture(scope="module")
def sources(server, tmp_path_factory):
    """Gives a case's `-a` options. Its databases are made once, and kept until another case asks."""
    with ExitStack() as stack:
        current = {}

        def options_for(case):
            if case["name"] not in current:
                stack.close()
                current.clear()
                stores = {"sqlite": SqliteFile(tmp_path_factory.mktemp("federation") / "lite.db")}
                if "postgres" in case:
                    stores["postgres"] = stack.enter_context(server.database())
                used = {kind: store for kind, store in stores.items() if kind in case}
                for kind, store in used.items():
                    store.execute(*case[kind])
                current[case["name"]] = attach(**{SOURCE_NAMES[kind]: store.target for kind, store in used.items()})
            return current[case["name"]]

        yield options_for


def by_value(rows, ordered):
    def value(text):
        return Decimal(text) if text and re.fullmatch(r"-?\d+(\.\d+)?", text) else text

    rows = [tuple(map(value, row)) for row in rows]
    return rows if ordered else Counter(rows)


@pytest.mark.parametrize(
    ("case", "options"),
    [pytest.param(case, options, id=f"{case['name']}-{name}") for case in CASES for name, options in placements(case)],
)
def test_case(dalang, sources, case, options):
    result = dalang.sql(case["query"], *sources(case), *options)
    if case.get("fails"):
        result.failed()
    else:
        assert by_value(result.rows, case["ordered"]) == by_value(case["expect"], case["ordered"]), case["why"]

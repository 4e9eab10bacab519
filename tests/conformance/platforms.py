"""The platforms that inherit the conformance suite, and the one place where their gaps are declared.

A gap is a reason with the names of the cases it covers:

    gaps={"has no stable sort of NaN": ["ordering/nan-and-infinity", "upload/temp_table/double"]}

Such a case still runs and must give the right rows, but not wholly on the platform. Once it does run there, the test
fails until the gap is deleted. `upload/CHANNEL/TYPE` names a round trip in test_channels.py.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

from tests.support.stores import ParquetFolder, SqliteFile


@dataclass(frozen=True)
class Platform:
    kind: str
    # Takes pytest's `request` and an empty folder. Returns a context manager that yields an empty store, like those
    # in tests/support/stores.py.
    open_store: Callable
    gaps: dict[str, list[str]] = field(default_factory=dict)
    # More arguments for the command, such as those that load a plugin.
    options: list[str] = field(default_factory=list)

    def check_gap(self, name, ran_there, evidence):
        reason = next((reason for reason, names in self.gaps.items() if name in names), None)
        if reason is None:
            assert ran_there, f"{name} did not run on {self.kind}, which declares no such gap\n{evidence}"
        else:
            assert not ran_there, f"{name} now runs on {self.kind}: delete it from the gap {reason!r}"


# What no platform does as a stage of a lowered plan.
FRONT_END_GAPS = {"the query runs whole in DuckDB": ["regressions/describe-table", "regressions/rows-without-names"]}

# What neither database does.
DATABASE_GAPS = {
    **FRONT_END_GAPS,
    "it has no TRY": [
        "regressions/try-above-aggregate",
        "regressions/try-above-window",
        "regressions/try-catches-only-its-own-errors",
    ],
    "it parses text by other rules, and has no TRY_CAST": [
        "casts/bad-text",
        "casts/try-cast",
        "guards/aggregate-behind-join",
        "guards/cast-behind-case",
        "guards/cast-behind-filter",
        "guards/cast-behind-join",
        "guards/cast-behind-limit",
        "guards/constant-behind-case",
        "guards/filter-behind-filter",
        "recursion/cast-in-the-term-behind-a-join",
        "regressions/guard-within-or",
        "regressions/readers-guard-shared-cte",
    ],
    "it takes rows only whole, so a limit cannot end their loop there": [
        "recursion/limit-ends-it",
        "recursion/limit-ends-it-behind-a-filter",
    ],
    "it prints floats and dates in other forms": ["casts/double-to-text", "casts/temporal-to-text"],
    "its case mapping is not DuckDB's": ["text/ilike", "text/upper-lower"],
    "it counts differently from a position before the first": ["text/substring-out-of-range"],
    "LIKE with ESCAPE has no translation": ["text/like-escape"],
    "sqrt, power and sign have no translation": ["arithmetic/powers"],
    "it treats NULLs in an IN of several columns differently": [
        "regressions/constant-in-row-not-in-subquery",
        "subqueries/mark-on-two-columns",
    ],
    "random() has no translation": [
        "regressions/random-guards-join-condition",
        "volatile/random-above-join",
        "volatile/random-in-shared-cte",
        "volatile/random-per-row",
        "volatile/random-projected-twice",
        "volatile/random-read-twice",
    ],
}

DUCKDB = Platform(
    kind="duckdb",
    open_store=lambda request, folder: nullcontext(ParquetFolder(folder)),
    gaps=FRONT_END_GAPS,
)

POSTGRES = Platform(
    kind="postgres",
    open_store=lambda request, folder: request.getfixturevalue("server").database(),
    gaps={
        **DATABASE_GAPS,
        "it rounds doubles differently": ["arithmetic/round-doubles", "casts/double-to-decimal"],
        "it fails where a double overflows, so the job is planned again": ["arithmetic/double-overflows-to-infinity"],
        "its FULL JOIN needs an equality": ["joins/full-non-equi"],
        "it has no arrays of arrays": ["upload/arrays/list"],
    },
)

SQLITE = Platform(
    kind="sqlite",
    # NOCASE gives wrong rows wherever the generated SQL leaves a collation to the column.
    open_store=lambda request, folder: nullcontext(SqliteFile(folder / "data.db", text_type="TEXT COLLATE NOCASE")),
    gaps={
        **DATABASE_GAPS,
        "it has no variance": ["aggregates/statistics"],
        "it has no grouping sets": [
            "aggregates/cube-filtered-after",
            "aggregates/grouping-sets-of-nothing",
            "aggregates/rollup",
            "regressions/grouping-call-above-join",
            "regressions/grouping-call-above-union",
        ],
        "it has no INTERSECT ALL or EXCEPT ALL": ["sets/except-all", "sets/intersect-all"],
        "it has no ANY or ALL": ["regressions/constant-compared-with-all", "subqueries/any-all"],
        "its scalar subqueries ignore a second row": [
            "subqueries/scalar-correlated",
            "subqueries/scalar-correlated-too-many-rows",
            "subqueries/scalar-no-row",
            "subqueries/scalar-too-many-rows",
        ],
        "trim has no translation": ["text/trim", "text/trim-unicode-spaces"],
        "RANGE with an offset has no translation": ["windows/range-frame"],
        "it is given no UUIDs or lists": ["upload/temp_table/list", "upload/temp_table/uuid"],
    },
)

PLATFORMS = [DUCKDB, POSTGRES, SQLITE]

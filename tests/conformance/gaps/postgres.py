"""The cases that do not run wholly in PostgreSQL, by reason."""

GAPS = {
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
    "it rounds doubles differently": ["arithmetic/round-doubles", "casts/double-to-decimal"],
    "it fails where a double overflows, so the job is planned again": ["arithmetic/double-overflows-to-infinity"],
    "its FULL JOIN needs an equality": ["joins/full-non-equi"],
    "it has no arrays of arrays": ["upload/arrays/list"],
}

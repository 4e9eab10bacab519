"""Whether two outcomes of a query are the same, and if not, whether the contract allows it."""

import math
from collections import Counter
from dataclasses import dataclass

from tests.fuzz.trees import ROUGH

# Equal values that a group, a minimum or a sort may pick either of.
_SAME_FLOAT = {"-0.0": "0.0", "-nan": "nan"}
_SIGNS_OF_A_BUG = ("internal error", "after the rule", "syntax error", "binder error", "parser error", "does not exist")
_ROWS_SHOWN = 12


@dataclass(frozen=True)
class Outcome:
    columns: tuple = ()
    # Each value is text or None.
    rows: tuple = ()
    error: str | None = None
    # Whether the engine broke, as opposed to refusing the query or a value.
    broke: bool = False

    @classmethod
    def of(cls, result):
        if result.status == 0:
            return cls(tuple(result.columns), tuple(result.rows))
        broke = result.status != 1 or any(sign in result.stderr.lower() for sign in _SIGNS_OF_A_BUG)
        return cls(error=result.stderr.strip() or f"exit status {result.status}", broke=broke)

    def __str__(self):
        if self.error:
            return self.error
        more = [f"and {len(self.rows) - _ROWS_SHOWN} more"] if len(self.rows) > _ROWS_SHOWN else []
        return "\n".join([*map(str, [self.columns, *self.rows[:_ROWS_SHOWN]]), *more])


@dataclass(frozen=True)
class Verdict:
    kind: str
    is_difference: bool
    expected: Outcome
    actual: Outcome


def mismatch(query, expected, actual):
    """What differs, or None."""
    if actual.broke:
        return "dalang broke"
    if expected.broke:
        return "DuckDB broke"
    if expected.error or actual.error:
        return "only DuckDB raised" if not actual.error else "only dalang raised" if not expected.error else None
    if actual.columns != expected.columns:
        return "column names"
    kinds = [item.value.kind for item in query.root.items]
    wanted, got = ([_normalized(row, kinds) for row in outcome.rows] for outcome in (expected, actual))
    if wanted == got:
        return None
    if not _same_bag(wanted, got, kinds):
        return "rows"
    return "order" if query.root.order else None


def judge(query, actual, ask):
    """None if the outcome is DuckDB's. `ask(optimized=...)` gives that."""
    expected = ask(optimized=True)
    kind = mismatch(query, expected, actual)
    if kind is None:
        return None
    excuse = _excuse(query, kind, expected, actual, ask(optimized=False))
    return Verdict(excuse or kind, excuse is None, expected, actual)


def _excuse(query, kind, expected, actual, unoptimized):
    # A plan that is run as it is written evaluates rows that the result does not need, but breaks no guard.
    if mismatch(query, unoptimized, actual) is None:
        if actual.error:
            return None if query.needs_every_row else "DuckDB raises too without its optimizer"
        return f"DuckDB {'answers' if expected.error else 'agrees'} only without its optimizer"
    if expected.broke and unoptimized.broke:
        return "DuckDB has an internal error, with its optimizer and without"
    if kind == "only DuckDB raised" and unoptimized.error and not query.needs_every_row:
        return "DuckDB raised on a row that may not be needed"
    return None


def _normalized(row, kinds):
    return tuple(
        _SAME_FLOAT.get(value, value) if kind in ("double", ROUGH) else value
        for value, kind in zip(row, kinds, strict=True)
    )


def _same_bag(wanted, got, kinds):
    missing = list((Counter(wanted) - Counter(got)).elements())
    for row in (Counter(got) - Counter(wanted)).elements():
        partner = next((each for each in missing if all(map(_close, each, row, kinds))), None)
        if partner is None:
            return False
        missing.remove(partner)
    return not missing


def _close(wanted, got, kind):
    # A sum of integers is in a rough column because of its width, and must be exact.
    if wanted == got or kind != ROUGH or None in (wanted, got) or wanted.lstrip("-").isdigit():
        return wanted == got
    return math.isclose(float(wanted), float(got), rel_tol=1e-6, abs_tol=1e-6)

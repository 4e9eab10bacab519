"""Random expressions of a given kind over the columns in scope."""

import re
from dataclasses import dataclass, replace
from datetime import date

from tests.fuzz import functions
from tests.fuzz.schema import VALUES, constant
from tests.fuzz.trees import ROUGH, TIE_BREAKERS, Expression

KINDS = ["int"] * 6 + ["text"] * 4 + ["decimal", "double"] * 2 + ["big", "bool", "date", "timestamp", "instant"]
DIRECTIONS = ["", "", " DESC", " DESC", " NULLS FIRST", " DESC NULLS FIRST"]

_SLOT = re.compile(r"\{([a-z]+)\}")
_PARAMETER_TYPES = {"int": int, "big": int, "text": str, "date": date.fromisoformat}
_FRAME_STARTS = ["UNBOUNDED PRECEDING", "2 PRECEDING", "1 PRECEDING", "CURRENT ROW"]
_FRAME_ENDS = ["CURRENT ROW", "1 FOLLOWING", "3 FOLLOWING", "UNBOUNDED FOLLOWING"]
_ODD_FRAMES = ["3 PRECEDING AND 1 PRECEDING", "1 FOLLOWING AND 2 FOLLOWING"]
_EXCLUSIONS = [""] * 9 + [" EXCLUDE CURRENT ROW", " EXCLUDE GROUP", " EXCLUDE TIES"]


@dataclass(frozen=True)
class Scope:
    columns: tuple
    # Those of the queries around this one.
    outer: tuple = ()
    # The columns that come straight from a table. DuckDB's groups, joins and sorts may turn -0.0 into 0.0.
    stored: frozenset = frozenset()
    # Whether the sign of a zero would show.
    signed: bool = False
    subqueries: bool = True
    # The scope of aggregates' arguments, where aggregates are allowed.
    rows: "Scope | None" = None

    def visible(self):
        """What a subquery may read."""
        return (*(column for column in self.columns if not column.arguments), *self.outer)

    def showing_signs(self):
        columns = tuple(each for each in self.columns if each.kind != "double" or each in self.stored)
        return replace(self, columns=columns, outer=(), signed=True)


class Expressions:
    def __init__(self, draw, subquery, subquery_share):
        """`subquery` takes a kind and a scope, and gives an expression, or None when the query is big enough."""
        self._draw = draw
        self._subquery = subquery
        self._subquery_share = subquery_share
        self.parameters = []

    def _chance(self, probability):
        return self._draw.random() < probability

    def kind(self, scope):
        """Mostly one that a column has."""
        present = {column.kind for column in scope.columns}
        return self._draw.choice([kind for kind in KINDS if kind in present or self._chance(0.05)] or KINDS)

    def any(self, scope, depth):
        return self.of(self.kind(scope), scope, depth)

    def of(self, kind, scope, depth):
        if not (scope.signed and kind == "double"):
            if scope.rows and self._chance(0.5):
                return self.aggregate(kind, scope.rows)
            wanted = (
                scope.subqueries and depth >= 0 and self._chance(self._subquery_share / (1 if kind == "bool" else 5))
            )
            if wanted and (subquery := self._subquery(kind, scope)):
                return subquery
        if kind == "bool" and depth in (0, -1) and self._chance(0.85):
            form = "({any} {compare} {any})" if self._chance(0.8) else "({any} IS {not}NULL)"
            return self.fill(kind, form, scope, depth)
        if kind == "bool" and depth > 0 and self._chance(0.6):
            return self.fill(kind, self._draw.choice(functions.COMPARISONS), scope, depth)
        if depth <= 0 or (kind != "bool" and self._chance(0.25)):
            return self._leaf(kind, scope)
        forms = functions.OF_EVERY_KIND if self._chance(0.2) else functions.FORMS[kind]
        present = {column.kind for column in scope.columns}
        # Of a few forms, the first that needs only kinds that the columns have.
        drawn = self._draw.choices(forms, k=4)
        form = next((each for each in drawn if VALUES.keys() & _SLOT.findall(each) <= present), drawn[0])
        return self.fill(kind, form, scope, depth)

    def fill(self, kind, form, scope, depth):
        """Draws the form's words and arguments."""
        kinds = {"same": kind, "any": self.kind(scope), "signed": "double"}
        arguments = []

        def slot(match):
            name = match[1]
            if name in functions.WORDS:
                return self._draw.choice(functions.WORDS[name])
            wanted = kinds.get(name, name)
            argument = self.of(wanted, scope.showing_signs() if name == "signed" else scope, depth - 1)
            # A column compared with itself says little.
            if arguments and self._chance(0.85 if argument in arguments else 0.2 * (not argument.arguments)):
                argument = self.constant(wanted, as_parameter=name == "any" and self._chance(0.1))
            arguments.append(argument)
            return f"{{{len(arguments) - 1}}}"

        return Expression(kind, _SLOT.sub(slot, form), tuple(arguments))

    def constant(self, kind, *, as_parameter=False):
        value = self._draw.choice(VALUES[kind])
        if as_parameter and kind in _PARAMETER_TYPES:
            self.parameters.append((f"p{len(self.parameters) + 1}", _PARAMETER_TYPES[kind](value)))
            return Expression(kind, f"${self.parameters[-1][0]}")
        return Expression(kind, constant(kind, None if self._chance(0.04) else value))

    def _leaf(self, kind, scope):
        columns = scope.outer if scope.outer and self._chance(0.2) else scope.columns
        matching = [column for column in columns if column.kind == kind]
        return self._draw.choice(matching) if matching and self._chance(0.96) else self.constant(kind)

    def key(self, scope, kind=None):
        """Something to group or sort by. It is never a constant, which would be read as a position."""
        column = self._draw.choice([each for each in scope.columns if each.kind == kind] or scope.columns)
        if self._chance(0.75):
            return column
        computed = self.of(column.kind, replace(scope, outer=(), subqueries=False, rows=None), 1)
        return computed if any(part in scope.columns for part in computed.parts()) else column

    def link(self, left, right):
        """A comparison between two lists of columns, mostly an equality."""
        shared = {each.kind for each in left} & {each.kind for each in right}
        if not shared:
            return self.of("bool", Scope((*left, *right), subqueries=False), 1)
        kind = self._draw.choice([kind for kind in KINDS + ["int"] * 8 if kind in shared])
        sides = tuple(self.key(Scope(tuple(columns)), kind) for columns in (left, right))
        operator = "=" if self._chance(0.6) else self._draw.choice(functions.WORDS["compare"])
        return Expression("bool", f"({{0}} {operator} {{1}})", sides)

    def risky(self, scope):
        """An expression that fails on some values, and a condition under which it does not."""
        present = {column.kind for column in scope.columns} | {"int", "integer"}
        choices = [
            (kind, form, guard)
            for kind, pairs in functions.RISKY.items()
            for form, guard in pairs
            if set(_SLOT.findall(form)) <= present
        ]
        kind, form, guard = self._draw.choice(choices)
        value = self.fill(kind, form, replace(scope, outer=(), subqueries=False), 0)
        return value, Expression("bool", guard, value.arguments)

    def aggregate(self, kind, rows, *, windowed=False):
        choices = [each for each in functions.AGGREGATES[kind] if not (windowed and "ORDER" in each[1])]
        name, arguments = self._draw.choice(choices)
        distinct = "DISTINCT " if arguments != "*" and self._chance(0.05 if windowed else 0.2) else ""
        only = " FILTER (WHERE {bool})" if self._chance(0.15) else ""
        call = self.fill(kind, f"{name}({distinct}{arguments}){only}", rows, self._draw.choice([1, 1, 2]))
        # DuckDB does not take a constant to order by.
        if "ORDER" in arguments and call.arguments[0].form.startswith("'"):
            return replace(call, form=re.sub(r" ORDER BY \{0\}( DESC)?", "", call.form))
        return call

    def rough_aggregate(self, rows):
        if self._chance(0.15):
            return Expression(ROUGH, "sum({0})", (self.of("big", rows, 1),))
        return self.fill(ROUGH, self._draw.choice(functions.ROUGH_AGGREGATES), rows, 1)

    def window(self, kind, scope, *, by_position):
        """With `by_position`, the function may tell peers apart, and so gets a total order."""
        scope = replace(scope, outer=(), subqueries=False)
        frame = self._draw.choice(["", "ROWS" if by_position else "GROUPS", "ROWS" if by_position else "RANGE"])
        if kind == "int" and self._chance(0.5):
            ranks = ["row_number()", "row_number()", "ntile(3)"] if by_position else ["rank()", "dense_rank()"]
            call, frame = Expression(kind, self._draw.choice(ranks)), ""
        elif kind == "double" and self._chance(0.3):
            call, frame = Expression(kind, self._draw.choice(["percent_rank()", "cume_dist()"])), ""
        elif by_position and self._chance(0.3):
            forms = ["lag({same})", "lead({same})", "lag({same}, {count}, {same})", "lead({same}, {position})"]
            call, frame = self.fill(kind, self._draw.choice(forms), scope, 1), ""
        elif by_position and self._chance(0.4):
            forms = ["first_value({same})", "last_value({same})", "nth_value({same}, 2)"]
            call = self.fill(kind, self._draw.choice([*forms, *forms, "last_value({same} IGNORE NULLS)"]), scope, 1)
        else:
            call = self.aggregate(kind, scope, windowed=True)
        return self._over(call, scope, frame, by_position)

    def _over(self, call, scope, frame, by_position):
        arguments = list(call.arguments)

        def add(key):
            arguments.append(key)
            return f"{{{len(arguments) - 1}}}"

        partition = [add(self.key(scope)) for _ in range(self._draw.choice([0, 1, 1, 2]))]
        count = self._draw.choice([1, 1, 2] if frame else [0, 1, 1, 2])
        order = [add(self.key(scope)) + self._draw.choice(DIRECTIONS) for _ in range(count)]
        clauses = [f"PARTITION BY {', '.join(partition)}"] if partition else []
        if order or by_position:
            clauses.append(f"ORDER BY {', '.join(order + [TIE_BREAKERS] * by_position)}")
        if frame:
            offsets = frame != "RANGE" or (count == 1 and arguments[-1].kind in ("int", "decimal"))
            starts, ends = ([b for b in each if offsets or b[0].isalpha()] for each in (_FRAME_STARTS, _FRAME_ENDS))
            bounds = f"{self._draw.choice(starts)} AND {self._draw.choice(ends)}"
            if offsets and self._chance(0.15):
                bounds = self._draw.choice(_ODD_FRAMES)
            clauses.append(f"{frame} BETWEEN {bounds}{self._draw.choice(_EXCLUSIONS)}")
        return Expression(call.kind, f"{call.form} OVER ({' '.join(clauses)})", tuple(arguments))

"""Random queries whose answers are determined."""

import random
from dataclasses import dataclass, replace

from tests.fuzz.expressions import DIRECTIONS, KINDS, Expressions, Scope
from tests.fuzz.functions import WORDS
from tests.fuzz.schema import TABLES, TYPES
from tests.fuzz.trees import (
    Derived,
    Expression,
    Item,
    Join,
    Named,
    Order,
    Query,
    Recursion,
    Select,
    SetOperation,
    Stored,
    With,
)

_TABLE_NAMES = [name for name in TABLES for _ in range(1 if name == "vacant" else 8)]
_JOINS = ["INNER"] * 5 + ["LEFT"] * 4 + ["RIGHT", "FULL", "FULL", "CROSS", "SEMI", "ANTI"]
_SET_OPERATORS = ["UNION ALL"] * 3 + ["UNION", "UNION", "INTERSECT", "INTERSECT ALL", "EXCEPT", "EXCEPT ALL"]
_GROUPINGS = [
    "ROLLUP ({all})",
    "CUBE ({all})",
    "GROUPING SETS (({all}), ({first}), ())",
    "GROUPING SETS (({all}), ({last}), ({last}))",
    "{first}, ROLLUP ({all})",
]
_CUTS = [" LIMIT 1", " LIMIT 2", " LIMIT 3", " LIMIT 5", " LIMIT 3 OFFSET 1", " LIMIT 4 OFFSET 2", " OFFSET 2"]
_ODD_NAMES = ['"Total %"', '"from"', '"é ""q"""', '"t1.id"']


@dataclass(frozen=True)
class _Style:
    tables: tuple
    depths: tuple
    subquery_share: float
    derived_share: float


# A query that is deep in every way is slow, often empty, and has some function that keeps it out of the database.
_STYLES = [
    _Style(tables=(1, 1, 2), depths=(1, 1, 2, 2, 3), subquery_share=0.1, derived_share=0.15),
    _Style(tables=(2, 3, 3, 4), depths=(0, 0, 1, 1, 2), subquery_share=0.25, derived_share=0.25),
    _Style(tables=(3, 4, 5, 6), depths=(0, 0, 0, 1), subquery_share=0.55, derived_share=0.35),
]


def make_queries(seed, number):
    """An endless supply for one number, of which a campaign picks one."""
    draw = random.Random(f"query {seed} {number}")
    while True:
        yield _Generator(draw).query()


class _Generator:
    def __init__(self, draw):
        self._draw = draw
        self._style = draw.choice(_STYLES)
        self._expressions = Expressions(draw, self._subquery, self._style.subquery_share)
        # How many more tables the query may read. This bounds its size and that of its result.
        self._tables_left = draw.choice(self._style.tables)
        self._aliases = 0
        # Pairs of a name and a definition.
        self._ctes = []

    def _chance(self, probability):
        return self._draw.random() < probability

    def _depth(self):
        return self._draw.choice(self._style.depths)

    def _alias(self, letter="t"):
        self._aliases += 1
        return f"{letter}{self._aliases}"

    def query(self):
        needs_every_row = self._chance(0.05)
        root = self._risky_select() if needs_every_row else self._query(None, (), outermost=True)
        return Query(root, tuple(self._expressions.parameters), needs_every_row)

    def _risky_select(self):
        source, scope = self._stored()
        value, _ = self._expressions.risky(scope)
        if self._chance(0.3):
            value = Expression(value.kind, "max({0})", (value,))
        where = Expression("bool", f"{source.alias}.id {self._draw.choice(['=', '=', '<'])} {self._draw.randint(1, 5)}")
        return Select((Item(value, "c1"),), source, (where,))

    def _query(self, kinds, outer, *, outermost=False):
        """`kinds` are those of the columns, or None for any."""
        if self._tables_left > 1 and self._chance(0.16 if outermost else 0.02):
            return self._with(kinds, outer, outermost)
        if self._tables_left > 1 and self._chance(0.12):
            self._tables_left -= 1
            left = self._query(kinds, outer)
            self._tables_left += 1
            right = self._query([item.value.kind for item in left.items], outer)
            order = self._order(()) if self._chance(0.2) else None
            return SetOperation(self._draw.choice(_SET_OPERATORS), left, right, order)
        return self._select(kinds, outer, outermost=outermost)

    def _with(self, kinds, outer, outermost):
        name = self._alias("w")
        tables_left, self._tables_left = self._tables_left, self._draw.choice([1, 1, 2])
        if self._chance(0.3):
            heading, definition = f"RECURSIVE {name} AS", self._recursion(name)
        else:
            hint = self._draw.choice(["", "", " MATERIALIZED", " NOT MATERIALIZED"])
            heading, definition = f"{name} AS{hint}", self._query(None, ())
        self._tables_left = min(tables_left, 3)
        self._ctes.append((name, definition))
        body = self._query(kinds, outer, outermost=outermost)
        self._ctes.pop()
        return With(heading, definition, body)

    def _recursion(self, name):
        def items(scope):
            # Both terms have the same types, and these hold any value of the kind.
            types = TYPES | {"decimal": "DECIMAL(24,3)", "int": "BIGINT"}
            values = (self._expressions.of(kind, scope, 1) for kind in kinds)
            return _named(Expression(each.kind, f"CAST({{0}} AS {types[each.kind]})", (each,)) for each in values)

        self._tables_left = 0
        source, scope = self._stored()
        kinds = ["int", *(self._expressions.kind(scope) for _ in range(self._draw.randint(0, 2)))]
        base = Select(items(scope), source, self._conditions(scope))
        alias = self._alias()
        source, scope = _listed(name, alias, [("depth", "int"), *((item.name, item.value.kind) for item in base.items)])
        if self._chance(0.75):
            table, other = self._stored()
            link = Expression("bool", f"{alias}.c1 = {table.alias}.id")
            source = Join(self._draw.choice(["INNER", "INNER", "LEFT"]), source, table, link)
            scope = Scope(scope.columns + other.columns)
        step = Select(items(scope), source, self._conditions(scope))
        return Recursion(name, alias, self._draw.choice(["UNION", "UNION ALL"]), self._draw.randint(1, 3), base, step)

    def _stored(self):
        name, alias = self._draw.choice(_TABLE_NAMES), self._alias()
        columns = tuple(Expression(column.kind, f"{alias}.{column.name}") for column in TABLES[name])
        return Stored(name, alias), Scope(columns, stored=frozenset(columns))

    def _relation(self, outer, *, lateral=False):
        if lateral or self._chance(self._style.derived_share if self._tables_left > 0 else 0):
            query = self._guarded_select() if not lateral and self._chance(0.15) else self._query(None, outer)
            alias = self._alias()
            columns = tuple(Expression(item.value.kind, f"{alias}.{item.name}") for item in query.items)
            return Derived(query, alias, lateral), Scope(columns)
        self._tables_left -= 1
        if self._ctes and self._chance(0.65):
            name, definition = self._draw.choice(self._ctes)
            return _listed(name, self._alias(), [(item.name, item.value.kind) for item in definition.items])
        if self._chance(0.015):
            return _listed(self._draw.choice(["range(4)", "unnest([2, NULL, 2, 5])"]), self._alias(), [("c1", "int")])
        if self._chance(0.04):
            kinds = ["int", *self._draw.choices(KINDS, k=self._draw.randint(0, 2))]
            rows = (", ".join(self._expressions.constant(kind).sql() for kind in kinds) for _ in range(3))
            columns = [(f"c{number}", kind) for number, kind in enumerate(kinds, 1)]
            return _listed(f"(VALUES ({'), ('.join(rows)}))", self._alias(), columns)
        return self._stored()

    def _guarded_select(self):
        """A column that would fail on the rows that the filter drops."""
        self._tables_left -= 1
        source, scope = self._stored()
        value, guard = self._expressions.risky(scope)
        return Select(_named([scope.columns[0], value, self._expressions.key(scope)]), source, (guard,))

    def _from(self, outer, most_joins=3):
        source, scope = self._relation(outer)
        for _ in range(most_joins):
            if self._tables_left <= 0 or self._chance(0.5):
                break
            source, scope = self._join(source, scope, outer)
        return source, scope

    def _join(self, left, scope, outer):
        if self._chance(0.12):
            right, other = self._relation(scope.columns + outer, lateral=True)
            kind = self._draw.choice(["CROSS", "LEFT"])
            condition = Expression("bool", "true") if kind == "LEFT" else None
        else:
            kind = self._draw.choice(_JOINS)
            reachable = outer if kind in ("INNER", "LEFT", "CROSS") and self._chance(0.4) else ()
            right, other = self._from((), 1) if self._chance(0.15) else self._relation(reachable)
            both = Scope(scope.columns + other.columns, reachable, subqueries=kind == "INNER" or self._chance(0.2))
            condition = None if kind == "CROSS" else self._link(scope.columns, other.columns, both)
        if kind not in ("SEMI", "ANTI"):
            scope = Scope(scope.columns + other.columns)
        return Join(kind, left, right, condition), scope

    def _link(self, left, right, scope):
        link = self._expressions.link(left, right)
        if self._chance(0.65):
            return link
        more = self._expressions.link(left, right) if self._chance(0.4) else self._expressions.of("bool", scope, 1)
        return Expression("bool", self._draw.choice(["({0} AND {1})", "({0} AND {1})", "({0} OR {1})"]), (link, more))

    def _conditions(self, scope):
        count = self._draw.choice([0] * 6 + [1] * 5 + [2])
        return tuple(self._expressions.of("bool", scope, self._depth()) for _ in range(count))

    def _filtered(self, outer):
        source, scope = self._from(outer)
        scope = replace(scope, outer=outer)
        if not outer or self._chance(0.2):
            return source, scope, self._conditions(scope)
        link = self._link(scope.columns, outer, scope)
        return source, scope, (link, *(self._conditions(scope) if self._chance(0.4) else ()))

    def _values(self, kinds, scope):
        kinds = kinds or [self._expressions.kind(scope) for _ in range(self._draw.randint(1, 4))]
        return [self._expressions.of(kind, scope, self._depth()) for kind in kinds]

    def _select(self, kinds, outer, *, outermost=False):
        source, scope, where = self._filtered(outer)
        select = Select((), source, where)
        if self._chance(0.3):
            select, scope = self._grouped(select, scope)
        windowed = scope.columns and self._chance(0.17)
        if windowed:
            scope = replace(scope, stored=frozenset())
        values = self._values(kinds, scope)
        if select.groups and not kinds:
            values += [key for key in select.groups if self._chance(0.7)]
            if self._chance(0.05 if select.grouping == "{all}" else 0.5):
                values.append(Expression("int", "GROUPING({0}, {1})", (select.groups[0], select.groups[-1])))
        if outermost and scope.rows and self._chance(0.25):
            return replace(select, items=_named([*values, self._expressions.rough_aggregate(scope.rows)]))
        if windowed:
            select = self._add_windows(select, scope, values)
        select = replace(select, items=self._output(values) if outermost else _named(values))
        if self._chance(0.1):
            select = replace(select, distinct=True)
        elif scope.columns and self._chance(0.03):
            key = self._expressions.key(scope)
            return replace(select, distinct_on=key, order=self._order((key,)))
        if self._chance(0.35 if outermost else 0.15):
            sortable = scope.columns and not select.distinct
            keys = tuple(self._expressions.key(scope) for _ in range(self._draw.randint(0, 2) if sortable else 0))
            select = replace(select, order=self._order(keys))
        return select

    def _grouped(self, select, scope):
        keys = tuple(dict.fromkeys(self._expressions.key(scope) for _ in range(self._draw.choice([0, 1, 1, 1, 2, 3]))))
        # An aggregate of outer columns alone would belong to the outer query.
        groups = Scope(keys, scope.outer, rows=replace(scope, outer=()))
        grouping = self._draw.choice(_GROUPINGS) if self._chance(0.2) else "{all}"
        having = (self._expressions.of("bool", groups, 1),) if self._chance(0.25) else ()
        return replace(select, groups=keys, grouping=grouping, having=having), groups

    def _add_windows(self, select, scope, values):
        """Replaces some of the values."""
        # Duplicate rows can be numbered once, but two numberings of them could pair up in several ways.
        positions_left = 0 if scope.rows else 3 if all(each.endswith(".id") for each in select.source.identity()) else 1
        for index in self._draw.sample(range(len(values)), min(len(values), self._draw.randint(1, 2))):
            by_position = positions_left > 0 and self._chance(0.55)
            positions_left -= by_position
            values[index] = self._expressions.window(values[index].kind, scope, by_position=by_position)
        if select.grouping != "{all}" or self._chance(0.85):
            return select
        rank = self._expressions.window("int", scope, by_position=positions_left > 0)
        return replace(select, qualify=(Expression("bool", "({0} <= 2)", (rank,)),))

    def _output(self, values):
        """Like `_named`, but one name may be odd or left out."""
        items = list(_named(values))
        if self._chance(0.3):
            unnamed = not values[0].arguments and values[0].form.startswith("t") and "." in values[0].form
            unnamed = unnamed and not values[0].form.split(".")[1].startswith("c")
            items[0] = Item(values[0], None if unnamed else self._draw.choice(_ODD_NAMES))
        return tuple(items)

    def _order(self, keys):
        cut = " LIMIT 0" if self._chance(0.01) else self._draw.choice(_CUTS) if self._chance(0.7) else ""
        return Order(keys, tuple(self._draw.choices(DIRECTIONS, k=3)), cut)

    def _subquery(self, kind, scope):
        if self._tables_left <= 0:
            return None
        outer = scope.visible() if self._chance(0.7) and not scope.signed else ()
        if kind != "bool" or self._chance(0.1):
            return Expression(kind, "({0})", (self._single_value(kind, outer),))
        negation = self._draw.choice(WORDS["not"])
        if self._chance(0.35):
            return Expression(kind, f"({negation}EXISTS ({{0}}))", (self._query(["int"], outer),))
        tested = self._expressions.any(replace(scope, subqueries=False), self._draw.choice([0, 0, 1]))
        comparison = self._draw.choice(WORDS["order"])
        if self._chance(0.25):
            return Expression(kind, f"({{0}} {comparison} ({{1}}))", (tested, self._single_value(tested.kind, outer)))
        if self._chance(0.1):
            second = self._expressions.any(replace(scope, subqueries=False), 0)
            rows = self._query([tested.kind, second.kind], outer if self._chance(0.3) else ())
            return Expression(kind, f"(({{0}}, {{1}}) {negation}IN ({{2}}))", (tested, second, rows))
        test = f"{negation}IN" if self._chance(0.6) else f"{comparison} {self._draw.choice(['ANY', 'ALL'])}"
        return Expression(kind, f"({{0}} {test} ({{1}}))", (tested, self._query([tested.kind], outer)))

    def _single_value(self, kind, outer):
        """A query with one column and at most one row."""
        integers = [column for column in outer if column.kind == "int"]
        if integers and self._chance(0.2):
            self._tables_left -= 1
            source, scope = self._stored()
            lookup = Expression("bool", f"{source.alias}.id = {self._draw.choice(integers).sql()}")
            return Select(_named(self._values([kind], replace(scope, outer=outer))), source, (lookup,))
        source, scope, where = self._filtered(outer)
        if self._chance(0.3):
            order = Order((self._expressions.key(scope),), (self._draw.choice(DIRECTIONS),), " LIMIT 1")
            return Select(_named(self._values([kind], scope)), source, where, order=order)
        value = self._expressions.aggregate(kind, replace(scope, outer=()))
        if self._chance(0.2):
            value = Expression(kind, "coalesce({0}, {1})", (value, self._expressions.of(kind, Scope(outer), 0)))
        return Select(_named([value]), source, where)


def _named(values):
    return tuple(Item(value, f"c{number}") for number, value in enumerate(values, 1))


def _listed(text, alias, columns):
    """A relation with its scope. `columns` are pairs of a name and a kind."""
    scope = Scope(tuple(Expression(kind, f"{alias}.{name}") for name, kind in columns))
    return Named(text, alias, tuple(name for name, _ in columns)), scope

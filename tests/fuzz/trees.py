"""Queries as immutable trees. Each node writes its SQL, and lists simpler nodes that could stand in its place.

Whatever makes an answer determined is added when the SQL is written, so no simplification can lose it.
"""

import re
from dataclasses import dataclass, replace

from tests.fuzz.schema import VALUES, constant

# In a window's ORDER BY, this stands for columns that tell all different rows of the FROM clause apart.
TIE_BREAKERS = "<ties>"
# A rounded float aggregate. It may differ in its last digits, so it is only ever a column of the result.
ROUGH = "rough"

_STORE = re.compile(r"<store of (\w+)>")


def without_each(items):
    return (items[:index] + items[index + 1 :] for index in range(len(items)))


@dataclass(frozen=True)
class Expression:
    kind: str
    # SQL with {0}, {1} and so on for the arguments, which are expressions or queries.
    form: str
    arguments: tuple = ()

    def sql(self):
        return self.form.format(*(each.sql() for each in self.arguments)) if self.arguments else self.form

    def parts(self):
        for argument in self.arguments:
            if isinstance(argument, Expression):
                yield argument
                yield from argument.parts()

    def simpler(self):
        if self.arguments and self.kind != ROUGH:
            yield from (part for part in self.parts() if part.kind == self.kind)
            yield from (Expression(self.kind, constant(self.kind, value)) for value in [*VALUES[self.kind][:2], None])


@dataclass(frozen=True)
class Stored:
    name: str
    alias: str

    def sql(self):
        return f"<store of {self.alias}>.{self.name} AS {self.alias}"

    def identity(self):
        return [f"{self.alias}.id"]

    def simpler(self):
        return ()


@dataclass(frozen=True)
class Named:
    """A CTE, VALUES or a table function."""

    text: str
    alias: str
    names: tuple

    def sql(self):
        return f"{self.text} AS {self.alias}({', '.join(self.names)})"

    def identity(self):
        return [f"{self.alias}.{name}" for name in self.names]

    def simpler(self):
        return ()


@dataclass(frozen=True)
class Derived:
    query: object
    alias: str
    lateral: bool = False

    def sql(self):
        return f"{'LATERAL ' * self.lateral}({self.query.sql()}) AS {self.alias}"

    def identity(self):
        return [f"{self.alias}.{item.name}" for item in self.query.items]

    def simpler(self):
        return ()


@dataclass(frozen=True)
class Join:
    kind: str
    left: object
    right: object
    condition: Expression | None

    def sql(self):
        right = f"({self.right.sql()})" if isinstance(self.right, Join) else self.right.sql()
        return f"{self.left.sql()} {self.kind} JOIN {right}" + (f" ON {self.condition.sql()}" if self.condition else "")

    def identity(self):
        return self.left.identity() + ([] if self.kind in ("SEMI", "ANTI") else self.right.identity())

    def simpler(self):
        yield self.left
        yield self.right
        if self.kind != "CROSS":
            yield replace(self, kind="CROSS", condition=None)
        if self.kind not in ("CROSS", "INNER"):
            yield replace(self, kind="INNER")


@dataclass(frozen=True)
class Item:
    value: Expression
    # None leaves the name to the engine.
    name: str | None

    def sql(self):
        return f"{self.value.sql()} AS {self.name}" if self.name else self.value.sql()

    def simpler(self):
        return ()


@dataclass(frozen=True)
class Order:
    """A total order: after its keys come all the columns."""

    keys: tuple
    directions: tuple
    # LIMIT and OFFSET.
    cut: str = ""

    def sql(self, width):
        keys = [key.sql() for key in self.keys] + [str(position + 1) for position in range(width)]
        directed = (key + self.directions[index % len(self.directions)] for index, key in enumerate(keys))
        return f" ORDER BY {', '.join(directed)}{self.cut}"

    def simpler(self):
        yield from (replace(self, keys=keys) for keys in without_each(self.keys))
        if self.cut:
            yield replace(self, cut="")
        if self.directions != ("",):
            yield replace(self, directions=("",))


@dataclass(frozen=True)
class Select:
    items: tuple
    source: object
    where: tuple = ()
    groups: tuple = ()
    # The GROUP BY clause, with {all} for the keys, and {first} and {last} for two of them.
    grouping: str = "{all}"
    having: tuple = ()
    qualify: tuple = ()
    distinct: bool = False
    # Counts only with an order, which decides the row that stays.
    distinct_on: Expression | None = None
    order: Order | None = None

    def sql(self):
        text = "SELECT DISTINCT " if self.distinct else "SELECT "
        text += f"DISTINCT ON ({self.distinct_on.sql()}) " if self.distinct_on and self.order else ""
        text += ", ".join(item.sql() for item in self.items)
        text += f" FROM {self.source.sql()}{_conditions('WHERE', self.where)}"
        if keys := [key.sql() for key in self.groups]:
            text += " GROUP BY " + self.grouping.format(all=", ".join(keys), first=keys[0], last=keys[-1])
        text += _conditions("HAVING", self.having) + _conditions("QUALIFY", self.qualify)
        text += self.order.sql(len(self.items)) if self.order else ""
        return text.replace(TIE_BREAKERS, ", ".join(self.source.identity()))

    def simpler(self):
        if isinstance(self.source, Derived):
            yield self.source.query
        if self.order:
            yield replace(self, order=None)
        for clause in ("where", "having", "qualify", "groups"):
            yield from (replace(self, **{clause: rest}) for rest in without_each(getattr(self, clause)))
        if len(self.items) > 1:
            yield from (replace(self, items=items) for items in without_each(self.items))
        if self.distinct or self.distinct_on:
            yield replace(self, distinct=False, distinct_on=None)
        if self.grouping != "{all}":
            yield replace(self, grouping="{all}")


def _conditions(keyword, conditions):
    return f" {keyword} {' AND '.join(each.sql() for each in conditions)}" if conditions else ""


@dataclass(frozen=True)
class SetOperation:
    operator: str
    left: object
    right: object
    order: Order | None = None

    @property
    def items(self):
        return self.left.items

    def sql(self):
        order = self.order.sql(len(self.items)) if self.order else ""
        return f"({self.left.sql()}) {self.operator} ({self.right.sql()}){order}"

    def simpler(self):
        yield self.left
        yield self.right
        if self.order:
            yield replace(self, order=None)
        if isinstance(self.left, Select) and isinstance(self.right, Select) and len(self.items) > 1:
            for left, right in zip(without_each(self.left.items), without_each(self.right.items), strict=False):
                yield replace(self, left=replace(self.left, items=left), right=replace(self.right, items=right))


@dataclass(frozen=True)
class With:
    # Such as `RECURSIVE w1 AS` or `w1 AS MATERIALIZED`.
    heading: str
    definition: object
    body: object

    @property
    def items(self):
        return self.body.items

    @property
    def order(self):
        return self.body.order

    def sql(self):
        body = f"SELECT * FROM ({self.body.sql()})" if isinstance(self.body, With) else self.body.sql()
        return f"WITH {self.heading} ({self.definition.sql()}) {body}"

    def simpler(self):
        yield self.body
        yield self.definition


@dataclass(frozen=True)
class Recursion:
    """A recursive CTE's definition. Its first column counts the iterations, so no simplification makes it endless."""

    name: str
    alias: str
    operator: str
    iterations: int
    base: Select
    step: Select
    order = None

    @property
    def items(self):
        return (Item(Expression("int", "0"), "depth"), *self.base.items)

    def sql(self):
        depth = f"{self.alias}.depth"
        step = replace(
            self.step,
            items=(Item(Expression("int", f"{depth} + 1"), "depth"), *self.step.items),
            where=(Expression("bool", f"{depth} < {self.iterations}"), *self.step.where),
        )
        return f"{replace(self.base, items=self.items).sql()} {self.operator} {step.sql()}"

    def simpler(self):
        if self.iterations > 1:
            yield replace(self, iterations=1)


@dataclass(frozen=True)
class Query:
    root: object
    # Pairs of a name and a value.
    parameters: tuple = ()
    # Whether the result needs every row that an expression could fail on, so that errors must agree too.
    needs_every_row: bool = False

    def sql(self, store_of):
        """`store_of` gives the store for a table's alias."""
        return _STORE.sub(lambda match: store_of(match[1]), self.root.sql())

    def reads(self, table):
        return f">.{table} AS " in self.root.sql()

    def used_parameters(self):
        text = self.root.sql()
        return {name: value for name, value in self.parameters if re.search(rf"\${name}\b", text)}

    def simpler(self):
        return ()

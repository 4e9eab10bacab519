"""Expressions over the columns of a Table. Each stands for a piece of SQL, and means what that does.

As an operand, a string is a value. Where a table's method takes columns, it is a column's name. Either way it is
quoted, so only `sql_expr`, a filter's text and the type of a cast can hold SQL.
"""

from __future__ import annotations

import operator
from collections.abc import Iterable, Iterator, Mapping
from typing import Any, NoReturn

from dalang import _arguments, _core
from dalang._errors import UsageError

type Frame = tuple[int | None, int | None]


class Expression:
    """An immutable value. Its names and types are checked when a job is planned.

    Combine conditions with `&`, `|` and `~`, and put each comparison in brackets. `/` is floating division, while `//`
    and `%` round towards zero, as in SQL.
    """

    __slots__ = ("_name", "_sql")
    __array_ufunc__ = None  # So that NumPy's numbers leave an operator to this class.

    def __init__(self, sql: str, name: str | None = None) -> None:
        self._sql = sql
        self._name = name

    @property
    def sql(self) -> str:
        """The SQL that it stands for."""
        return self._sql

    def __repr__(self) -> str:
        return f"<dalang.Expression: {_select_item(self)}>"

    def __bool__(self) -> NoReturn:
        raise TypeError(
            "an expression is neither true nor false until a job runs. Write & for and, | for or, ~ for not, "
            "with each comparison in brackets, and use between() or is_in() for a < x < b or x in values."
        )

    def __add__(self, other: object) -> Expression:
        return _binary(self, "+", other)

    def __radd__(self, other: object) -> Expression:
        return _binary(other, "+", self)

    def __sub__(self, other: object) -> Expression:
        return _binary(self, "-", other)

    def __rsub__(self, other: object) -> Expression:
        return _binary(other, "-", self)

    def __mul__(self, other: object) -> Expression:
        return _binary(self, "*", other)

    def __rmul__(self, other: object) -> Expression:
        return _binary(other, "*", self)

    def __truediv__(self, other: object) -> Expression:
        return _binary(self, "/", other)

    def __rtruediv__(self, other: object) -> Expression:
        return _binary(other, "/", self)

    def __floordiv__(self, other: object) -> Expression:
        return _whole_quotient(self, other)

    def __rfloordiv__(self, other: object) -> Expression:
        return _whole_quotient(other, self)

    def __mod__(self, other: object) -> Expression:
        return _binary(self, "%", other)

    def __rmod__(self, other: object) -> Expression:
        return _binary(other, "%", self)

    def __pow__(self, other: object) -> Expression:
        return call("pow", self, other)

    def __rpow__(self, other: object) -> Expression:
        return call("pow", other, self)

    def __neg__(self) -> Expression:
        return Expression(f"(- {self._sql})")

    def __abs__(self) -> Expression:
        return call("abs", self)

    def __eq__(self, other: object) -> Expression:  # type: ignore[override]
        return _binary(self, "=", _not_null(other))

    def __ne__(self, other: object) -> Expression:  # type: ignore[override]
        return _binary(self, "<>", _not_null(other))

    def __lt__(self, other: object) -> Expression:
        return _binary(self, "<", other)

    def __le__(self, other: object) -> Expression:
        return _binary(self, "<=", other)

    def __gt__(self, other: object) -> Expression:
        return _binary(self, ">", other)

    def __ge__(self, other: object) -> Expression:
        return _binary(self, ">=", other)

    def __and__(self, other: object) -> Expression:
        return _binary(self, "AND", other)

    def __rand__(self, other: object) -> Expression:
        return _binary(other, "AND", self)

    def __or__(self, other: object) -> Expression:
        return _binary(self, "OR", other)

    def __ror__(self, other: object) -> Expression:
        return _binary(other, "OR", self)

    def __invert__(self) -> Expression:
        return Expression(f"(NOT {self._sql})")

    def is_null(self) -> Expression:
        """A comparison with NULL is NULL, so use this to look for one."""
        return Expression(f"({self._sql} IS NULL)")

    def is_not_null(self) -> Expression:
        """The opposite of `is_null`."""
        return Expression(f"({self._sql} IS NOT NULL)")

    def is_distinct_from(self, other: object) -> Expression:
        """Like `!=`, but NULL is equal to NULL and to nothing else."""
        return _binary(self, "IS DISTINCT FROM", other)

    def is_in(self, values: Iterable[object]) -> Expression:
        """False if there are no values."""
        if hasattr(values, "_flow"):
            raise TypeError('is_in takes values. To look in a table, use join(other, on, how="semi").')
        if isinstance(values, str | bytes):
            raise TypeError("is_in takes a list of values, not one string")
        listed = ", ".join(map(_operand, values))
        return Expression(f"({self._sql} IN ({listed}))") if listed else lit(False)

    def between(self, low: object, high: object) -> Expression:
        """Both ends count."""
        return Expression(f"({self._sql} BETWEEN {_operand(low)} AND {_operand(high)})")

    def like(self, pattern: object) -> Expression:
        """SQL's LIKE, with `%` and `_`."""
        return _binary(self, "LIKE", pattern)

    def ilike(self, pattern: object) -> Expression:
        """Like `like`, but it ignores case."""
        return _binary(self, "ILIKE", pattern)

    def cast(self, type: str) -> Expression:
        """`type` is in SQL, such as `DECIMAL(10, 2)`."""
        return Expression(f"CAST({self._sql} AS {_core.checked_sql(_arguments.text(type, 'a type'))[1:-1]})")

    def try_cast(self, type: str) -> Expression:
        """Gives NULL where `cast` would fail."""
        return Expression(f"TRY_{self.cast(type)._sql}")

    def field(self, name: str) -> Expression:
        """A member of a struct."""
        return call("struct_extract", self, name)

    def sum(self) -> FunctionCall:
        """An aggregate. Like the others, it skips NULLs. `call` has those that are not methods."""
        return call("sum", self)

    def mean(self) -> FunctionCall:
        """The average."""
        return call("avg", self)

    def min(self) -> FunctionCall:
        """The least value."""
        return call("min", self)

    def max(self) -> FunctionCall:
        """The greatest value."""
        return call("max", self)

    def count(self) -> FunctionCall:
        """How many values are not NULL."""
        return call("count", self)

    def count_distinct(self) -> FunctionCall:
        """How many different values there are."""
        return FunctionCall(f"count(DISTINCT {self._sql})")

    def median(self) -> FunctionCall:
        """The middle value."""
        return call("median", self)

    def stddev(self) -> FunctionCall:
        """The standard deviation of a sample."""
        return call("stddev_samp", self)

    def alias(self, name: str) -> Expression:
        """Names the column that it gives. Call it last."""
        _quoted(name)
        return Expression(self._sql, name)

    def asc(self) -> OrderKey:
        """A key for sorting, least first."""
        return OrderKey(self._sql, descending=False)

    def desc(self) -> OrderKey:
        """A key for sorting, greatest first."""
        return OrderKey(self._sql, descending=True)

    def nulls_first(self) -> OrderKey:
        """The same as `asc().nulls_first()`."""
        return self.asc().nulls_first()


type Column = Expression | str


class OrderKey:
    """What rows are sorted by. NULLs come last unless told otherwise."""

    def __init__(self, key: str, *, descending: bool, nulls_first: bool = False) -> None:
        self._key = key
        self._descending = descending
        self.sql = key + " DESC" * descending + " NULLS FIRST" * nulls_first

    def nulls_first(self) -> OrderKey:
        """The same key, with NULLs before all values."""
        return OrderKey(self._key, descending=self._descending, nulls_first=True)

    def nulls_last(self) -> OrderKey:
        """The same key, with NULLs after all values."""
        return OrderKey(self._key, descending=self._descending)


class FunctionCall(Expression):
    """A call, which may be of an aggregate or a window function."""

    __slots__ = ("_call", "_conditions")

    def __init__(self, call: str, conditions: tuple[Expression | str, ...] = ()) -> None:
        super().__init__(f"{call} FILTER (WHERE {all_of(conditions)})" if conditions else call)
        self._call = call
        self._conditions = conditions

    def filter(self, condition: Expression) -> FunctionCall:
        """Makes an aggregate see only the rows for which the condition is true."""
        return FunctionCall(self._call, (*self._conditions, condition))

    def over(
        self,
        partition_by: Column | Iterable[Column] = (),
        *,
        order_by: Column | OrderKey | Iterable[Column | OrderKey] = (),
        rows: Frame | None = None,
        range: Frame | None = None,
    ) -> Expression:
        """Computes it for each row, from the rows that agree with that on `partition_by`.

        A frame counts from the current row, in `rows` or in the `range` of the one sort key. Negative bounds precede
        it, and None is the partition's edge: `rows=(-2, 0)` is the current row and the two before it.
        """
        if rows is not None and range is not None:
            raise UsageError("a window's frame has either rows or a range")
        clauses = {
            "PARTITION BY": ", ".join(_column(key)._sql for key in _flattened([partition_by])),
            "ORDER BY": ", ".join(order_keys([order_by])),
            "ROWS": _frame(rows),
            "RANGE": _frame(range),
        }
        return Expression(f"({self._sql} OVER ({' '.join(f'{word} {sql}' for word, sql in clauses.items() if sql)}))")


class CaseExpression(Expression):
    """The value of the first condition that is true. Without `otherwise`, it is NULL if none is."""

    __slots__ = ("_branches",)

    def __init__(self, branches: str) -> None:
        super().__init__(f"(CASE {branches}END)")
        self._branches = branches

    def when(self, condition: Expression, value: object) -> CaseExpression:
        """One more condition, with its value."""
        return CaseExpression(self._branches + when(condition, value)._branches)

    def otherwise(self, value: object) -> Expression:
        """The value if no condition is true."""
        return Expression(f"(CASE {self._branches}ELSE {_operand(value)} END)")


def col(name: str, column: str | None = None, /) -> Expression:
    """A column, in any case. In a join's condition, `col("l", "id")` is the left input's, and "r" the other's."""
    return Expression(_quoted(name) if column is None else f"{_quoted(name)}.{_quoted(column)}")


def lit(value: object) -> Expression:
    """A constant, of the SQL type that matches its Python type."""
    return Expression(_operand(value))


def param(name: str) -> Expression:
    """`$name`, which `Table.bind` gives a value."""
    return Expression(_core.checked_parameter(_arguments.text(name)))


def sql_expr(text: str) -> Expression:
    """One expression in SQL. Never build the text from untrusted input."""
    return Expression(_core.checked_sql(_arguments.text(text, "an expression")))


def call(function: str, /, *arguments: object) -> FunctionCall:
    """Any of DuckDB's functions, or one from `Context.add_function`."""
    # These two are SQL's own forms, which quotes would hide.
    name = function if function.lower() in ("coalesce", "try") else _quoted(function)
    return FunctionCall(f"{name}({', '.join(map(_operand, arguments))})")


def coalesce(first: object, /, *others: object) -> Expression:
    """The first that is not NULL."""
    return call("coalesce", first, *others)


def when(condition: Expression, value: object) -> CaseExpression:
    """Starts SQL's CASE: `when(col("x") > 0, "up").otherwise("down")`."""
    return CaseExpression(f"WHEN {all_of([condition])} THEN {_operand(value)} ")


def count() -> FunctionCall:
    """The number of rows."""
    return FunctionCall("count(*)")


def row_number() -> FunctionCall:
    """Each row's number, from 1. Like the other window functions, it needs `over`."""
    return call("row_number")


def rank() -> FunctionCall:
    """Like `row_number`, but rows that tie share the number of the first."""
    return call("rank")


def dense_rank() -> FunctionCall:
    """Like `rank`, without gaps."""
    return call("dense_rank")


def lag(value: Column, rows: int = 1, otherwise: object = None) -> FunctionCall:
    """The value so many rows before this one, or `otherwise` if there is no such row."""
    return call("lag", _column(value), rows, *([] if otherwise is None else [otherwise]))


def lead(value: Column, rows: int = 1, otherwise: object = None) -> FunctionCall:
    """The value so many rows after this one, or `otherwise` if there is no such row."""
    return call("lead", _column(value), rows, *([] if otherwise is None else [otherwise]))


# The SQL that a table's operators take.


def select_items(columns: Iterable[Any], named: Mapping[str, Column], *, need_names: bool = False) -> list[str]:
    items = [*map(_column, _flattened(columns)), *(_column(column).alias(name) for name, column in named.items())]
    # In Polars, `col("x") + 1` would replace x, while in SQL it is a new column.
    if need_names and (unnamed := [item._sql for item in items if item._name is None]):
        raise UsageError(f"the new column {unnamed[0]} needs a name: pass it as a keyword, or call its alias()")
    return [_select_item(item) for item in items]


def order_keys(keys: Iterable[Any], descending: bool = False) -> list[str]:
    if not isinstance(descending, bool):
        raise TypeError("descending is True or False. For keys in different directions, write col(name).desc().")
    return [
        key.sql if isinstance(key, OrderKey) else OrderKey(_column(key)._sql, descending=descending).sql
        for key in _flattened(keys)
    ]


def all_of(conditions: Iterable[Expression | str]) -> str:
    texts = []
    for condition in conditions:
        if not isinstance(condition, Expression | str):
            advice = " For a Python function, use as_dataset().filter()." if callable(condition) else ""
            raise TypeError(f"a condition is an expression or SQL, not a {type(condition).__name__}.{advice}")
        texts.append((sql_expr(condition) if isinstance(condition, str) else condition)._sql)
    return texts[0] if len(texts) == 1 else f"({' AND '.join(texts)})"


def _select_item(item: Expression) -> str:
    return item._sql if item._name is None else f"{item._sql} AS {_quoted(item._name)}"


def _flattened(items: Iterable[Any]) -> Iterator[Any]:
    for item in items:
        yield from item if isinstance(item, Iterable) and not isinstance(item, str) else [item]


def _column(column: object) -> Expression:
    if isinstance(column, Expression):
        return column
    if isinstance(column, str):
        return col(column)
    raise TypeError(f"a column is a name or an expression, not a {type(column).__name__}. For a constant, use lit().")


def _quoted(name: str) -> str:
    return _core.quoted_name(_arguments.text(name, "a name"))


def _operand(value: object) -> str:
    return value._sql if isinstance(value, Expression) else _core.literal(_arguments.argument(value, "a constant"))


def _binary(left: object, symbol: str, right: object) -> Expression:
    return Expression(f"({_operand(left)} {symbol} {_operand(right)})")


def _whole_quotient(left: object, right: object) -> Expression:
    """SQL's `//` is whole only for integers."""
    return call("trunc", _binary(left, "//", right))


def _not_null(value: object) -> object:
    if value is None:
        raise TypeError("a comparison with NULL is never true. Use is_null(), is_not_null() or is_distinct_from().")
    return value


def _frame(frame: Frame | None) -> str:
    if frame is None:
        return ""
    first, last = frame
    if first is not None and last is not None and first > last:
        raise UsageError(f"a window's frame cannot start at {first} and end at {last}")
    return f"BETWEEN {_bound(first, 'PRECEDING')} AND {_bound(last, 'FOLLOWING')}"


def _bound(offset: int | None, edge: str) -> str:
    if offset is None:
        return f"UNBOUNDED {edge}"
    rows = operator.index(offset)
    return "CURRENT ROW" if rows == 0 else f"{abs(rows)} {'PRECEDING' if rows < 0 else 'FOLLOWING'}"

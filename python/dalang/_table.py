"""Tables: rows with named columns, and the relational operators."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, Any, Literal, overload

from dalang import _arguments, _core, _expression, _loops
from dalang._errors import DataError, UsageError
from dalang._expression import Column, Expression, OrderKey, col
from dalang._frames import RowsLike
from dalang._rows import Rows

if TYPE_CHECKING:
    from dalang._dataset import Dataset
    from dalang_worker.row import Row

JoinKind = Literal["inner", "left", "right", "full", "semi", "anti", "cross"]
_JOIN_KINDS = ("inner", "left", "right", "full", "semi", "anti", "cross")
Columns = Column | Iterable[Column]


class Table(Rows):
    """Rows with named columns that are not computed yet.

    An operator gives a new table, and can run inside the database that holds the data. Names and types are checked
    when a job is planned. Where a method takes columns, a string is a column's name, and a keyword names a new one.
    """

    def __repr__(self) -> str:
        return "<dalang.Table: not computed yet; show() prints its rows>"

    def _add(self, op: str, *others: RowsLike, **arguments: Any) -> Table:
        flows = [self._context._rows(other)._flow for other in others]
        return Table(self._context, self._flow.apply(op, arguments, flows))

    # Columns. These keep the order of the rows, unless an expression has a window or a subquery.

    @property
    def columns(self) -> list[str]:
        """The names of the columns. It asks the sources, but reads no rows."""
        return [field.name for field in self.fields()]

    def select(self, /, *columns: Columns, **named: Column) -> Table:
        """These columns and no others. "*" stands for all that it has."""
        columns = tuple(Expression("*") if isinstance(each, str) and each == "*" else each for each in columns)
        return self._add("select", expressions=_expression.select_items(columns, named))

    def with_columns(self, /, *columns: Columns, **named: Column) -> Table:
        """Adds columns at the end. One with the name of an existing column takes its place.

        Each needs a name, from a keyword or from `alias`.
        """
        return self._add("with_columns", expressions=_expression.select_items(columns, named, need_names=True))

    def drop(self, *names: str | Iterable[str]) -> Table:
        """All columns but these."""
        return self._add("drop", names=_arguments.names(*names))

    def rename(self, names: Mapping[str, str]) -> Table:
        """New names by old ones, all applied at once."""
        old = _arguments.names(_arguments.mapping("the names", names))
        return self._add("rename", names=_arguments.names(names.values()), **{"from": old})

    def with_names(self, *names: str | Iterable[str]) -> Table:
        """A new name for every column, by position."""
        return self._add("rename", names=_arguments.names(*names))

    def zip_with_id(self, name: str = "id") -> Table:
        """Adds a first column with each row's position, from 0."""
        return self._add("zip_with_id", name=_arguments.text(name))

    # Rows.

    def filter(self, condition: Expression | str, /, *more: Expression | str) -> Table:
        """The rows for which all conditions are true. A string is SQL, so never build one from untrusted input."""
        return self._add("filter", condition=_expression.all_of([condition, *more]))

    def sort(self, *keys: Column | OrderKey | Iterable[Column | OrderKey], descending: bool = False) -> Table:
        """Sorts, with NULLs last. `descending` is for the keys that have no direction of their own.

        The order lasts through later select, filter and limit. It is not stable.
        """
        return self._add("sort", keys=_expression.order_keys(keys, descending))

    def limit(self, count: int, offset: int = 0) -> Table:
        """At most `count` rows, after the first `offset`."""
        skipped = {"offset": _arguments.count("a limit's offset", offset)} if offset else {}
        return self._add("limit", count=_arguments.count("a limit's count", count), **skipped)

    def head(self, count: int = 5) -> Table:
        """The same as `limit(count)`."""
        return self.limit(count)

    def distinct(self) -> Table:
        """Each row once."""
        return self._add("distinct")

    def sample(self, size: int | None = None, *, fraction: float | None = None, seed: int | None = None) -> Table:
        """Random rows: `size` different ones, or each with the probability `fraction`.

        With a seed, a sorted table gives the same ones in each run.
        """
        if (size is None) == (fraction is None):
            raise UsageError("sample takes either a size or a fraction")
        method = "bernoulli" if size is None else "reservoir"
        if seed is not None:
            seed = _arguments.count("a sample's seed", seed)
        flow = self._flow.sample(method, fraction or 0.0, _arguments.count("a sample's size", size or 0), seed)
        return Table(self._context, flow)

    # Aggregates.

    def group_by(self, /, *keys: Columns, **named: Column) -> GroupedTable:
        """The groups of rows with equal keys, for `aggregate`."""
        return GroupedTable(self, _expression.select_items(keys, named))

    def aggregate(self, /, *aggregates: Columns, **named: Column) -> Table:
        """One row, from all."""
        return self._add("aggregate", aggregates=_expression.select_items(aggregates, named))

    agg = aggregate

    def count(self) -> Table:
        """One row with one column, `value`: the number of rows. `count().item()` is that number."""
        return self._add("count")

    # Joins and sets.

    def join(
        self,
        other: RowsLike,
        on: str | Sequence[str] | Expression | None = None,
        how: JoinKind = "inner",
        *,
        left_on: str | Sequence[str] = (),
        right_on: str | Sequence[str] = (),
    ) -> Table:
        """Joins on the columns named by `on`, on a condition, or on `left_on` being equal to `right_on`.

        A condition calls this table "l" and the other "r": `col("l", "id") == col("r", "customer")`. The result has
        this table's columns and then the other's, without those named by `on`. A name that is taken gets `_right`.
        """
        kind = _arguments.choice("how", how, _JOIN_KINDS)
        left, right = _arguments.names(left_on), _arguments.names(right_on)
        if left or right:
            if on is not None or len(left) != len(right):
                raise UsageError("a join takes either on, or left_on and right_on with as many names each")
            equal = [col("l", a) == col("r", b) for a, b in zip(left, right, strict=True)]
            on = Expression(_expression.all_of(equal))
        if (on is None) != (kind == "cross"):
            raise UsageError("a cross join has no condition, and any other needs on, or left_on and right_on")
        if on is None:
            return self._add("join", other, kind=kind)
        if isinstance(on, Expression):
            return self._add("join", other, kind=kind, condition=on.sql)
        return self._add("join", other, kind=kind, using=_arguments.names(on))

    def union_all(self, other: RowsLike) -> Table:
        """The rows of both. As in SQL, columns match by position, and the result has this table's names."""
        return self._add("union", other)

    def intersect(self, other: RowsLike) -> Table:
        """Each row that is in both, once."""
        return self._add("intersect", other)

    def difference(self, other: RowsLike) -> Table:
        """Each row that is not in `other`, once."""
        return self._add("difference", other)

    def intersect_all(self, other: RowsLike) -> Table:
        """Like `intersect`, but it counts duplicates."""
        return self._add("intersect", other, all=True)

    def difference_all(self, other: RowsLike) -> Table:
        """Like `difference`, but it counts duplicates."""
        return self._add("difference", other, all=True)

    # Loops. This table is the first state, and the result is the last.

    def repeat(self, iterations: int, body: Callable[[Table], Table] | Callable[[Table, Table], Table]) -> Table:
        """`state = body(state)`, so many times. `body` is called once, now, to describe an iteration.

        It may take a second table, whose one row has the iteration's number, from 0, in the column `value`.
        """

        def step(variables: list[_core.Flow], iteration: _core.Flow) -> list[_core.Flow]:
            return [_loops.call(body, self._with_flow(variables[0]), self._with_flow(iteration))._flow]

        return self._with_flow(_core.loop([self._flow], step, _arguments.count("the iterations", iterations), None))

    def do_while(
        self,
        body: Callable[[Table], Table],
        condition: Callable[[Table], Table] | Callable[[Table, Table], Table],
        max_iterations: int | None = None,
    ) -> Table:
        """`state = body(state)` until `condition(state)` has no rows. Both are called once, now.

        The condition may take the previous state as a second table.
        """

        def step(variables: list[_core.Flow], iteration: _core.Flow) -> list[_core.Flow]:
            previous = self._with_flow(variables[0])
            state = _loops.call(body, previous)
            return [state._flow, _loops.call(condition, state, previous).limit(1)._flow]

        if max_iterations is not None:
            max_iterations = _arguments.count("max_iterations", max_iterations)
        guard = self._context.apply("values", names=["value"], types=["BOOLEAN"], rows=[[True]])
        return self._with_flow(_core.loop([self._flow, guard._flow], step, max_iterations, 1))

    # Planning.

    def bind(self, params: Mapping[str, object] | None = None, /, **named: object) -> Table:
        """Gives values to the parameters, of this operator and all before it, that have none yet."""
        return Table(self._context, self._flow.bind(_arguments.arguments({**(params or {}), **named})))

    def apply(self, op: str, /, *others: RowsLike, **arguments: object) -> Table:
        """A plugin's operator, or one of JSON plans, with this table as its first input."""
        return self._context.apply(op, self, *others, **arguments)

    # Python's functions and objects.

    def map_batches(
        self,
        function: Callable[..., Any],
        *args: object,
        schema: object = None,
        format: Literal["arrow", "pandas", "polars"] | None = None,
    ) -> Table:
        """The rows that `function(batch, *args)` makes of each batch, in order.

        A batch is a `pyarrow.RecordBatch`, or the data frame that `format` or the function's hint names. The function
        returns or yields any of those, or dicts of columns. An argument `dalang.broadcast(table)` gives it all of that
        table. `schema` has the result's types, such as "id BIGINT, name VARCHAR". Without it, the function is tried on
        the first rows now.
        """
        from dalang._functions_batches import map_batches

        return map_batches(self, function, args, schema, format)

    @overload
    def as_dataset(self) -> Dataset[Row]: ...
    @overload
    def as_dataset[T](self, element: type[T]) -> Dataset[T]: ...
    @overload
    def as_dataset(self, element: Any) -> Dataset[Any]: ...
    def as_dataset(self, element: Any = None) -> Dataset[Any]:
        """The rows as Python objects: Rows, or else those of `element`.

        A dataclass, a NamedTuple or a TypedDict takes the columns that its members name, and no others are read.
        `dict` and `tuple` take all columns, and a type such as `int` or `list[str]` takes the only one.
        """
        from dalang import _dataset

        return _dataset.from_table(self, element)

    def collect(self) -> list[Row]:
        """Runs a job and gives all rows as Python values. NULL is None, and a decimal is a Decimal."""
        return self._result().rows()

    def __iter__(self) -> Iterator[Row]:
        """Runs a job and gives its rows as they come."""
        with self.stream() as stream:
            yield from stream.rows()

    def item(self) -> Any:
        """Runs a job and gives the only value of its only row. Raises DataError for any other shape."""
        rows = self.limit(2).collect()
        if len(rows) != 1:
            raise DataError(f"item() needs one row, and the table has {'more' if rows else 'none'}")
        if len(rows[0]) != 1:
            raise DataError(f"item() needs one column, and the table has {len(rows[0])}")
        return rows[0][0]


class GroupedTable:
    """A table with the keys of its groups."""

    def __init__(self, table: Table, keys: list[str]) -> None:
        self._table = table
        self._keys = keys

    def aggregate(self, /, *aggregates: Columns, **named: Column) -> Table:
        """One row for each group: its keys, then these."""
        return self._table._add("aggregate", groups=self._keys, aggregates=_expression.select_items(aggregates, named))

    agg = aggregate

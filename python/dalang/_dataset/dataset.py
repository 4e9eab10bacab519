"""The public class. The modules beside this one build its operators."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, Self, overload

from dalang import _arguments, _core, _frames
from dalang._arguments import PathLike
from dalang._dataset import kinds, loops, operators, sinks, tables
from dalang._dataset.elements import Elements, checked, from_objects
from dalang._dataset.sinks import ElementSink
from dalang._errors import DataError, UsageError
from dalang._job import Sink
from dalang._results import Result
from dalang._rows import Rows
from dalang._table import Table
from dalang_worker.dataset import transforms
from dalang_worker.dataset.readers import Columns
from dalang_worker.row import Row

if TYPE_CHECKING:
    from dalang._context import Context

type Body[A, R] = Callable[[A], R] | Callable[[A, Dataset[int]], R]
type Pairs[K, V] = Dataset[tuple[K, V]]


class Dataset[T](Rows):
    """Python objects that are not computed yet. An operator gives a new dataset, and nothing runs before a sink does.

    An element is anything that can be pickled. A function is copied when its operator is added, may run in other
    processes, and a call may be repeated or left out. After its own parameters it gets `args`, where a
    `broadcast(dataset)` arrives as a list. Keys compare as `==` does, and None and NaN match themselves.

    A dataset can stand wherever a table can, and then means `as_table()`.
    """

    def __init__(self, elements: Elements) -> None:
        super().__init__(elements.context, elements.flow)
        self._elements = elements

    def __repr__(self) -> str:
        return "<dalang.Dataset: not computed yet; collect() gives its elements>"

    if not TYPE_CHECKING:
        # Since it has keys(), dict() takes it for a mapping and comes here.
        def __getitem__(self, key: object) -> None:
            raise TypeError("a Dataset has no items to look up. Use collect(), as in dict(pairs.collect())")

    def _other(self, other: Dataset[Any]) -> Elements:
        return Elements.of(self._context, other)

    # Element by element. These keep the order.

    def map[U, *A](self, function: Callable[[T, *A], U], /, *args: *A) -> Dataset[U]:
        """What `function(element, *args)` returns."""
        kind = kinds.result_of(checked("map", function))
        return Dataset(self._elements.step("map", transforms.Map, function, args, kind=kind))

    def flat_map[U, *A](self, function: Callable[[T, *A], Iterable[U] | None], /, *args: *A) -> Dataset[U]:
        """All that `function(element, *args)` yields, or the items of what it returns. None has no items."""
        kind = kinds.item_of(kinds.result_of(checked("flat_map", function)))
        return Dataset(self._elements.step("flat_map", transforms.FlatMap, function, args, rows="several", kind=kind))

    def map_partitions[U, *A](self, function: Callable[[list[T], *A], Iterable[U] | None], /, *args: *A) -> Dataset[U]:
        """Like `flat_map`, but each call gets a list: a run of elements, never empty, that may end anywhere."""
        kind = kinds.item_of(kinds.result_of(checked("map_partitions", function)))
        return Dataset(self._elements.step("map_partitions", transforms.MapPartitions, function, args, kind=kind))

    def filter[*A](self, predicate: Callable[[T, *A], object], /, *args: *A) -> Dataset[T]:
        """The elements for which `predicate(element, *args)` is true."""
        passed = self._elements.step("filter", transforms.Filter, checked("filter", predicate), args, rows="some")
        return Dataset(passed.like(self._elements))

    def key_by[K, *A](self, key: Callable[[T, *A], K], /, *args: *A) -> Pairs[K, T]:
        """`(key(element, *args), element)`"""
        kind = kinds.pair(kinds.result_of(checked("key_by", key)), self._elements.kind)
        return Dataset(self._elements.step("key_by", transforms.KeyBy, key, args, kind=kind))

    def map_values[K, V, U, *A](self: Pairs[K, V], function: Callable[[V, *A], U], /, *args: *A) -> Pairs[K, U]:
        """For pairs: `(key, function(value, *args))`."""
        kind = kinds.pair(kinds.halves(self._elements.kind)[0], kinds.result_of(checked("map_values", function)))
        return Dataset(self._elements.step("map_values", transforms.MapValues, function, args, kind=kind))

    def keys[K, V](self: Pairs[K, V]) -> Dataset[K]:
        """The first of each pair."""
        return Dataset(self._elements.step("keys", transforms.Keys, kind=kinds.halves(self._elements.kind)[0]))

    def values[K, V](self: Pairs[K, V]) -> Dataset[V]:
        """The second of each pair."""
        return Dataset(self._elements.step("values", transforms.Values, kind=kinds.halves(self._elements.kind)[1]))

    def zip_with_id(self) -> Pairs[int, T]:
        """`(position, element)`, from 0."""
        return Dataset(operators.zip_with_id(self._elements))

    # Subsets and order.

    def limit(self, count: int) -> Dataset[T]:
        """The first `count` elements. What comes before it stops once they are known."""
        return Dataset(operators.limit(self._elements, _arguments.count("a limit's count", count)))

    def sample(self, size: int | None = None, *, fraction: float | None = None, seed: int | None = None) -> Dataset[T]:
        """Random elements, in their order: `size` different ones, or each with the probability `fraction`.

        With a seed, a dataset that has an order gives the same ones in each run. In a loop's body, each iteration
        draws afresh.
        """
        rows = Table(self._context, self._elements.in_order("sample").flow)
        drawn = rows.sample(size, fraction=fraction, seed=seed)._flow
        return Dataset(self._elements.over(self._elements.guarded(drawn)))

    def sort(self, *, descending: bool = False) -> Dataset[T]:
        """Sorts, stably. NaN is greater than every number, and None than everything."""
        return Dataset(operators.sort("sort", self._elements, None, (), descending))

    def sort_by[*A](self, key: Callable[[T, *A], Any], /, *args: *A, descending: bool = False) -> Dataset[T]:
        """Sorts by `key(element, *args)`, stably."""
        return Dataset(operators.sort("sort_by", self._elements, checked("sort_by", key), args, descending))

    def top_k[*A](
        self, count: int, key: Callable[[T, *A], Any] | None = None, *args: *A, descending: bool = True
    ) -> Dataset[T]:
        """The `count` greatest elements, greatest first, or else the least. Which of equal ones is not fixed."""
        key = key if key is None and not args else checked("top_k", key)
        return Dataset(operators.top_k(self._elements, _arguments.count("top_k's count", count), key, args, descending))

    # Aggregates. A reducer, `reducer(a, b, *args)`, must be associative and commutative.

    def count(self) -> Dataset[int]:
        """One element: the number of elements. `count().single()` is that number."""
        return Dataset(operators.count(self._elements))

    def reduce[*A](self, reducer: Callable[[T, T, *A], T], /, *args: *A) -> Dataset[T]:
        """One element, which combines them all, or none if there are none."""
        return Dataset(operators.reduce(self._elements, checked("reduce", reducer), args))

    @overload
    def reduce_by_key[K, V, *A](self: Pairs[K, V], reducer: Callable[[V, V, *A], V], /, *args: *A) -> Pairs[K, V]: ...
    @overload
    def reduce_by_key[K, *A](
        self, reducer: Callable[[T, T, *A], T], /, *args: *A, key: Callable[[T], K]
    ) -> Pairs[K, T]: ...
    def reduce_by_key(self, reducer: Any, /, *args: Any, key: Any = None) -> Dataset[Any]:  # type: ignore[misc]
        """For pairs: each key, with its values combined. With `key`, the same as `key_by(key).reduce_by_key(...)`."""
        pairs = self if key is None else self.key_by(key)
        return Dataset(operators.reduce_by_key(pairs._elements, checked("reduce_by_key", reducer), args))

    def group(self) -> Dataset[list[T]]:
        """One element: a list of them all, even if that is empty."""
        return Dataset(operators.group(self._elements))

    def group_by_key[K, V](self: Pairs[K, V]) -> Pairs[K, list[V]]:
        """For pairs: each key, with a list of its values."""
        return Dataset(operators.group_by("group_by_key", self._elements, None, ()))

    def group_by[K, *A](self, key: Callable[[T, *A], K], /, *args: *A) -> Pairs[K, list[T]]:
        """The same as `key_by(key, *args).group_by_key()`."""
        return Dataset(operators.group_by("group_by", self._elements, checked("group_by", key), args))

    # Joins: of pairs on their keys, or of any elements on `key(element, *args)` and `other_key(other, *args)`.

    def _join(self, how: operators.JoinKind, other: Any, key: Any, other_key: Any, args: Sequence[Any]) -> Dataset[Any]:
        return Dataset(operators.join(how, self._elements, self._other(other), key, other_key, args))

    @overload
    def join[K, V, W](self: Pairs[K, V], other: Pairs[K, W]) -> Pairs[K, tuple[V, W]]: ...
    @overload
    def join[U, *A](
        self, other: Dataset[U], key: Callable[[T, *A], Any], other_key: Callable[[U, *A], Any], *args: *A
    ) -> Pairs[T, U]: ...
    def join(self, other: Any, key: Any = None, other_key: Any = None, *args: Any) -> Dataset[Any]:  # type: ignore[misc]
        """For pairs, `(key, (value, other's value))` for each match. With key functions, `(element, other's)`."""
        return self._join("inner", other, key, other_key, args)

    @overload
    def left_join[K, V, W](self: Pairs[K, V], other: Pairs[K, W]) -> Pairs[K, tuple[V, W | None]]: ...
    @overload
    def left_join[U, *A](
        self, other: Dataset[U], key: Callable[[T, *A], Any], other_key: Callable[[U, *A], Any], *args: *A
    ) -> Pairs[T, U | None]: ...
    def left_join(self, other: Any, key: Any = None, other_key: Any = None, *args: Any) -> Dataset[Any]:  # type: ignore[misc]
        """Like `join`, and with None for the other side where this one has no match."""
        return self._join("left", other, key, other_key, args)

    @overload
    def right_join[K, V, W](self: Pairs[K, V], other: Pairs[K, W]) -> Pairs[K, tuple[V | None, W]]: ...
    @overload
    def right_join[U, *A](
        self, other: Dataset[U], key: Callable[[T, *A], Any], other_key: Callable[[U, *A], Any], *args: *A
    ) -> Pairs[T | None, U]: ...
    def right_join(self, other: Any, key: Any = None, other_key: Any = None, *args: Any) -> Dataset[Any]:  # type: ignore[misc]
        """Like `join`, and with None for this side where the other has no match."""
        return self._join("right", other, key, other_key, args)

    @overload
    def full_join[K, V, W](self: Pairs[K, V], other: Pairs[K, W]) -> Pairs[K, tuple[V | None, W | None]]: ...
    @overload
    def full_join[U, *A](
        self, other: Dataset[U], key: Callable[[T, *A], Any], other_key: Callable[[U, *A], Any], *args: *A
    ) -> Pairs[T | None, U | None]: ...
    def full_join(self, other: Any, key: Any = None, other_key: Any = None, *args: Any) -> Dataset[Any]:  # type: ignore[misc]
        """Like `join`, and with None for the missing side where either has no match."""
        return self._join("full", other, key, other_key, args)

    def semi_join[U, *A](
        self,
        other: Dataset[U],
        key: Callable[[T, *A], Any] | None = None,
        other_key: Callable[[U, *A], Any] | None = None,
        *args: *A,
    ) -> Dataset[T]:
        """The elements that have a match, as in `join`."""
        return self._join("semi", other, key, other_key, args)

    def anti_join[U, *A](
        self,
        other: Dataset[U],
        key: Callable[[T, *A], Any] | None = None,
        other_key: Callable[[U, *A], Any] | None = None,
        *args: *A,
    ) -> Dataset[T]:
        """The elements that have no match, as in `join`."""
        return self._join("anti", other, key, other_key, args)

    @overload
    def co_group[K, V, W](self: Pairs[K, V], other: Pairs[K, W]) -> Pairs[K, tuple[list[V], list[W]]]: ...
    @overload
    def co_group[K, U, *A](
        self, other: Dataset[U], key: Callable[[T, *A], K], other_key: Callable[[U, *A], K], *args: *A
    ) -> Pairs[K, tuple[list[T], list[U]]]: ...
    def co_group(self, other: Any, key: Any = None, other_key: Any = None, *args: Any) -> Dataset[Any]:  # type: ignore[misc]
        """`(key, (values, other's values))` for each key of either side. With key functions, lists of elements."""
        return Dataset(operators.co_group(self._elements, self._other(other), key, other_key, args))

    def cartesian[U](self, other: Dataset[U]) -> Pairs[T, U]:
        """Each element with each of the other's."""
        return Dataset(operators.cartesian(self._elements, self._other(other)))

    # Sets.

    def distinct(self) -> Dataset[T]:
        """Each element once."""
        return Dataset(operators.as_sets("distinct", self._elements))

    def union_all[U](self, other: Dataset[U]) -> Dataset[T | U]:
        """These elements and then the other's, with their duplicates. A union of two tables has no order."""
        return Dataset(operators.union_all(self._elements, self._other(other)))

    def intersect(self, other: Dataset[Any]) -> Dataset[T]:
        """Each element that is in both, once."""
        return Dataset(operators.as_sets("intersect", self._elements, self._other(other)))

    def difference(self, other: Dataset[Any]) -> Dataset[T]:
        """Each element that is not in `other`, once."""
        return Dataset(operators.as_sets("difference", self._elements, self._other(other)))

    # Loops. This dataset is the first state, and the result is the last.

    def repeat(self, iterations: int, body: Body[Dataset[T], Dataset[T]]) -> Dataset[T]:
        """`state = body(state)`, so many times. `body` is called once, now, to describe an iteration.

        It may take one more dataset, whose one element is the iteration's number, from 0. Whatever does not depend on
        its parameters is computed only once. Loops may nest.
        """
        count = _arguments.count("the iterations", iterations)
        return Dataset(loops.loop("repeat", [self._elements], self._body("repeat", body, {1}), count))

    def do_while[*A](
        self,
        body: Body[Dataset[T], Dataset[T] | tuple[Dataset[T], Dataset[Any]]],
        condition: Callable[[list[Any], *A], object],
        max_iterations: int | None = None,
        *args: *A,
    ) -> Dataset[T]:
        """`state = body(state)`, and again while `condition(list of the state's elements, *args)` is true.

        The body is as for `repeat`. It may return the state and a convergence dataset, which the condition then gets.
        """
        name = "do_while"
        step = self._body(name, body, {1, 2})
        return Dataset(loops.loop(name, [self._elements], step, _most(max_iterations), checked(name, condition), args))

    def loop[C, *A](
        self,
        convergence: Dataset[C],
        body: Callable[..., tuple[Dataset[T], Dataset[C]]],
        condition: Callable[[list[C], *A], object],
        max_iterations: int | None = None,
        *args: *A,
    ) -> Dataset[T]:
        """`state, convergence = body(state, convergence)` while `condition(list of convergence, *args)` is true."""
        initial, step = [self._elements, self._other(convergence)], self._body("loop", body, {2})
        return Dataset(loops.loop("loop", initial, step, _most(max_iterations), checked("loop", condition), args))

    def _body(self, name: str, body: Callable[..., Any], sizes: set[int]) -> loops.Body:
        checked(name, body)

        def call(variables: list[Elements], number: Elements) -> list[Elements]:
            given = [*variables, number] if loops.takes_number(body, len(variables)) else variables
            result = body(*(Dataset[Any](each) for each in given))
            results = result if isinstance(result, tuple) else (result,)
            if len(results) not in sizes or not all(isinstance(each, Dataset) for each in results):
                wanted = " or ".join("a Dataset" if size == 1 else "two Datasets" for size in sorted(sizes))
                found = " and ".join(f"a {type(each).__name__}" for each in results) or "nothing"
                raise UsageError(f"the body of {name} must return {wanted}, not {found}")
            return [self._other(each) for each in results]

        return call

    # Planning.

    def cache(self) -> Self:
        """The first job that computes these elements keeps them for later jobs, while anything made from them lives."""
        cached = self._elements.flow.apply("cache", {}, [])
        return type(self)(replace(self._elements, flow=cached, is_computed=False, rehint=None))

    def hint(
        self,
        *,
        name: str = "",
        platforms: str | Sequence[str] = (),
        selectivity: float | None = None,
        cost_ns: float | None = None,
    ) -> Self:
        """Tells the optimizer about the last operator, as for a table. Hints never change the answer.

        Its functions run in this process with `platforms="python"`, and in others with `platforms="worker"`.
        """
        return type(self)(self._elements.hinted((name, _arguments.names(platforms), selectivity, cost_ns)))

    # As a table.

    def as_table(self, names: Sequence[str] | None = None, *, schema: Any = None) -> Table:
        """A column for each member of a record or a dict, `_0`, `_1`... for a tuple, or else the one column `value`.

        `schema` is SQL text such as "id BIGINT, name VARCHAR", a dict of types, a dataclass or a pyarrow schema.
        Without it, the types come from the functions' hints, or else a job runs now to get a sample of the elements.
        `names` replaces the columns' names. An element that does not fit fails the job with a DataError.
        """
        return tables.to_table(self._elements, "as_table", names, schema)

    @cached_property
    def _table(self) -> Table:
        return self.as_table()

    @property
    def _flow(self) -> _core.Flow:
        return self._table._flow

    def _result(self) -> Result:
        return self._table._result()

    def show(self, rows: int | None = 20) -> None:
        """Prints the first elements, or with None all of them, as an aligned table."""
        tables.to_shown((self if rows is None else self.limit(rows))._elements).show(None)

    # Sinks, for Context.job(). Those for files and tables write `as_table()`.

    def to_memory(self) -> ElementSink[T]:  # type: ignore[override]
        """A sink whose `result` is a list of the elements, once its job has succeeded."""
        return ElementSink(self._elements)

    def to_callback(self, callback: Callable[[T], object]) -> Sink:
        """A sink that calls `callback(element)` in this process: in order, one call at a time, on any thread."""
        return sinks.to_callback(self._elements, checked("to_callback", callback))

    def to_text(self, path: PathLike) -> Sink:
        """A sink that writes each string as a line."""
        return tables.to_lines(self._elements, "write_text").to_file(path, "text")

    # Each of these runs a job.

    def collect(self) -> list[T]:
        """All elements."""
        return sinks.collect(self._elements)

    def __iter__(self) -> Iterator[T]:
        """The elements as they come, so they need not fit in memory."""
        return sinks.iterate(self._elements)

    def single(self) -> T:
        """The only element, as of `count()` or `reduce()`. Raises DataError if there is none, or more than one."""
        found: list[T] = sinks.collect(self._elements.first(2))
        if len(found) != 1:
            raise DataError(f"single: the dataset has {'more than one' if found else 'no'} element")
        return found[0]

    def for_each(self, callback: Callable[[T], object]) -> None:
        """Calls `callback` as `to_callback` does."""
        sinks.to_callback(self._elements, checked("for_each", callback)).job().run()

    def write_text(self, path: PathLike) -> None:
        """Writes each string as a line. The file is replaced only if the job succeeds."""
        self.to_text(path).job().run()


def _most(iterations: int | None) -> int | None:
    return None if iterations is None else _arguments.count("max_iterations", iterations)


def read_text(context: Context, path: str, errors: str) -> Dataset[str]:
    if not path:
        raise UsageError("read_text: the path is empty")
    lines = context.apply("read_text", path=path, errors=errors)
    return Dataset(Elements(context, lines._flow, Columns(str), str, hides_order=True))


def collection[T](context: Context, elements: Iterable[T]) -> Dataset[T]:
    # Iterating a data frame gives its columns.
    if _frames.is_rows(elements) and (isinstance(elements, Rows) or hasattr(elements, "columns")):
        raise UsageError(
            "collection takes objects. For the rows of a frame or a table, use from_arrow(...).as_dataset()"
        )
    if not isinstance(elements, Iterable):
        raise UsageError(f"collection takes an iterable of objects, not {type(elements).__name__}")
    return Dataset(from_objects(context, list(elements)))


def from_table(table: Table, element: Any) -> Dataset[Any]:
    return Dataset(tables.from_table(table, Row if element is None else element))

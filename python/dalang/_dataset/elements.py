"""What a Dataset holds, and how a function is added to that."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, Literal

import pyarrow as pa

from dalang import _core, _functions
from dalang._errors import UsageError
from dalang._frames import RowsLike
from dalang._rows import Rows
from dalang_worker import pickles
from dalang_worker.dataset import transforms
from dalang_worker.dataset.readers import Columns, Numbered, Pickles, Reader
from dalang_worker.dataset.step import ElementStep, Placeholder, Unchanged, Work
from dalang_worker.row import Row

if TYPE_CHECKING:
    from dalang._context import Context

PICKLES = Pickles()
POSITION = pa.field("position", pa.int64())
LINE_SCHEMA = pa.schema([("value", pa.string())])


@dataclass(frozen=True)
class Broadcast:
    """Rows that a function gets whole. `broadcast` and `broadcast_one` make one."""

    rows: RowsLike
    is_single: bool


# These give Any, so that a type checker lets them stand for the argument that the function will get.


def broadcast(rows: RowsLike) -> Any:
    """As a further argument of a dataset's function, a list of all these elements, in their order if they have one.

    A table gives Rows. The list must fit in memory, and the function must not change it.
    """
    return Broadcast(rows, False)


def broadcast_one(rows: RowsLike) -> Any:
    """Like `broadcast`, but the only element. The job fails with a DataError unless there is exactly one."""
    return Broadcast(rows, True)


@dataclass(frozen=True, eq=False)
class Elements:
    """Rows, and how each stands for an element."""

    context: Context
    flow: _core.Flow
    reader: Reader = PICKLES
    kind: Any = Any
    """The elements' type hint."""
    origin: Elements | None = None
    """A table whose rows these are some of, and whose columns' types therefore suit them."""
    hides_order: bool = False
    """Whether they have an order of which the plan does not know, so that SQL would lose it."""
    is_computed: bool = False
    """Whether a Python step gives them, to which another can be fused."""
    rehint: Callable[[_core.Hints], Elements] | None = None
    """The same with hints, if the last operator has several steps."""

    @staticmethod
    def of(context: Context, rows: RowsLike) -> Elements:
        """A dataset's, or a table's Rows."""
        checked = context._rows(rows)
        held: Elements | None = getattr(checked, "_elements", None)
        return held or Elements(context, checked._flow, Columns(Row))

    def over(self, flow: _core.Flow, **changes: Any) -> Elements:
        """Other rows, of which no more is known than `changes` and that they are read as these are."""
        return replace(Elements(self.context, flow, self.reader, self.kind, self.origin), **changes)

    def guarded(self, flow: _core.Flow) -> _core.Flow:
        """A relational operator over these rows. It stays out of databases unless they are a table's columns."""
        reader = self.reader
        while isinstance(reader, Numbered):
            reader = reader.inner
        return flow if isinstance(reader, Columns) else trusted(flow)

    def first(self, count: int) -> Elements:
        return self.over(self.guarded(self.flow.apply("limit", {"count": count}, [])))

    def hinted(self, hints: _core.Hints) -> Elements:
        return self.rehint(hints) if self.rehint else replace(self, flow=self.flow.hint(hints))

    @property
    def table(self) -> Elements | None:
        """The table whose columns these elements have."""
        return self if isinstance(self.reader, Columns) else self.origin

    def like(self, other: Elements) -> Elements:
        """These, described as some of `other`'s."""
        return replace(self, kind=other.kind, origin=other.table)

    def step(
        self,
        name: str,
        work: type[Work],
        function: Any = None,
        arguments: Sequence[Any] = (),
        options: Sequence[Any] = (),
        *,
        detail: str | None = None,
        fields: pa.Schema = pickles.OBJECT_SCHEMA,
        order: Literal["kept", "fixed", "none"] = "kept",
        rows: Literal["same", "some", "several", "groups", "one"] = "same",
        whole_runs: bool = False,
        positions: bool = False,
        kind: Any = Any,
    ) -> Elements:
        """Adds `work(function, *options)` as a part of the user's operator `name`.

        With `positions`, a column follows the fields, whose numbers grow with the order of the rows.
        """
        self.context._check()
        inputs, placed = [self.flow], []
        for argument in arguments:
            if isinstance(argument, Rows):
                raise UsageError(f"{name}: to pass rows to a function, wrap them in broadcast() or broadcast_one()")
            if isinstance(argument, Broadcast):
                sent = Elements.of(self.context, argument.rows)
                inputs.append(sent.flow)
                argument = Placeholder(sent.reader, argument.is_single)
            placed.append(argument)
        flow = _functions.add_step(
            self.context,
            ElementStep(self.reader, work, function, placed, options),
            inputs,
            name=name,
            detail=label(function) if detail is None else detail,
            fields=fields.append(POSITION) if positions else fields,
            order="fixed" if positions else order,
            rows=rows,
            cost_ns=work.cost_ns,
            whole_runs=whole_runs,
            positions=positions,
        )
        return Elements(
            self.context, flow, kind=kind, hides_order=self.hides_order and order == "kept", is_computed=True
        )

    def as_pickles(self, name: str) -> Elements:
        """The same elements in the one form that all can take."""
        return self if self.reader == PICKLES else self.step(name, transforms.Keep, detail="to objects").like(self)

    def in_order(self, name: str) -> Elements:
        """The same rows, for a relational operator that goes by their positions."""
        return self.over(self.passed_in_order(name)) if self.hides_order else self

    def passed_in_order(self, name: str, *, positions: bool = False) -> _core.Flow:
        """Pickles or lines, through a step that tells the plan of their order."""
        fields = pickles.OBJECT_SCHEMA if self.reader == PICKLES else LINE_SCHEMA
        return _functions.add_step(
            self.context,
            Unchanged(),
            [self.flow],
            name=name,
            detail="in order",
            fields=fields.append(POSITION) if positions else fields,
            order="fixed",
            rows="same",
            positions=positions,
        )


def label(function: Any) -> str:
    return "" if function is None else _functions.label_of(function)


def checked(name: str, function: Any) -> Any:
    if not callable(function):
        raise UsageError(f"{name} takes a function, not {type(function).__name__}")
    return function


def trusted(flow: _core.Flow) -> _core.Flow:
    """Keeps an operator over pickles out of attached databases: unpickling what a server sent would run its code.

    A cluster may have it. That runs the user's functions, and so is trusted as a worker is.
    """
    return flow.hint(("", ["trusted"], None, None))


def query(text: str, **inputs: _core.Flow) -> _core.Flow:
    """A query over pickles."""
    first, *others = inputs.values()
    return trusted(first.apply("sql", {"text": text, "names": [*inputs]}, others))


def composite(parts: Sequence[Elements], finish: Callable[..., Elements]) -> Elements:
    """`finish(*parts)`, as one operator for hints. The parts are its Python steps before the relational one."""

    def rehint(hints: _core.Hints) -> Elements:
        name, platforms, selectivity, cost_ns = hints
        of_functions: _core.Hints = (name, platforms, None, cost_ns)

        def finish_hinted(*hinted: Elements) -> Elements:
            last = finish(*hinted)
            return last.hinted(hints if last.is_computed else (name, [], selectivity, None))

        return composite([part.hinted(of_functions) for part in parts], finish_hinted)

    return replace(finish(*parts), rehint=rehint)


def from_objects(context: Context, objects: list[Any]) -> Elements:
    # Several batches, so that several workers get some.
    size = min(max(len(objects) // 16, 1), 4096)
    with _functions.own_errors():
        batches = [pickles.pack(objects[first : first + size]) for first in range(0, len(objects), size)]
    table = pa.Table.from_batches(batches, pickles.OBJECT_SCHEMA)
    return Elements(context, context.from_arrow(table)._flow)


def of_whole(name: str, elements: Elements, function: Any, arguments: Sequence[Any] = (), detail: str = "") -> Elements:
    """What `function(None, all elements, *arguments)` lists, which is one element at most."""
    whole = Broadcast(_Holder(elements), False)
    once = from_objects(elements.context, [None])
    return once.step(name, transforms.FlatMap, function, (whole, *arguments), detail=detail, rows="one")


class _Holder(Rows):
    def __init__(self, elements: Elements) -> None:
        super().__init__(elements.context, elements.flow)
        self._elements = elements

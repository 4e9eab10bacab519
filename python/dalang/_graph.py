"""A program that is wired operator by operator, in any order, and not as a chain of calls."""

from __future__ import annotations

import graphlib
import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from dalang import _arguments, _frames
from dalang._errors import UsageError
from dalang._frames import RowsLike
from dalang._job import Sink
from dalang._rows import Rows
from dalang._table import Table

if TYPE_CHECKING:
    from dalang._context import Context


class Vertex:
    """A handle, for the graph that gave it."""

    def __init__(self, label: str, build: Callable[..., object], inputs: int | None, hints: dict[str, Any]) -> None:
        self._label = label
        self._build = build
        self._inputs = inputs  # None if only planning can tell.
        self._hints = hints
        self._sources: dict[int, Vertex] = {}

    def __repr__(self) -> str:
        return self._label

    def _fault(self, problem: str) -> UsageError:
        return UsageError(f"{self}: {problem}")

    def _connected(self) -> list[Vertex]:
        positions = range(max(self._inputs or 0, len(self._sources)))
        for position in positions:
            if position not in self._sources:
                raise self._fault(f"its input {position} is not connected.")
        return [self._sources[position] for position in positions]


class Graph:
    """Vertices, and the connections from each one's rows to any number of inputs. One thread changes it at a time.

    Errors call a vertex by the name in its hints, or else by its number, from 1.
    """

    def __init__(self, context: Context) -> None:
        self._context = context
        self._vertices: dict[Vertex, None] = {}

    def add(
        self,
        what: str | RowsLike | Callable[..., Rows | Sink],
        arguments: dict[str, object] | None = None,
        **hints: Any,
    ) -> Vertex:
        """Adds a vertex. The keywords are those of `Table.hint`, for its last operator.

        `what` is the name of an operator of JSON plans, with its `arguments`; or rows that are built already; or a
        function that takes a table or a dataset for each parameter without a default, and returns one or a sink.
        """
        label = f'vertex "{hints["name"]}"' if hints.get("name") else f"vertex {len(self._vertices) + 1}"
        if isinstance(what, str):
            given = dict(arguments or {})
            vertex = Vertex(label, lambda *rows: self._context.apply(what, *rows, **given), None, hints)
        elif arguments is not None:
            raise UsageError(f"{label}: only a named operator takes arguments.")
        elif _frames.is_rows(what) or not callable(what):
            rows = self._context._rows(what)
            vertex = Vertex(label, lambda: rows, 0, hints)
        else:
            vertex = Vertex(label, what, _required_parameters(what), hints)
        self._vertices[vertex] = None
        return vertex

    def connect(self, source: Vertex, target: Vertex, input: int = 0) -> None:
        """Gives the rows of `source` to an input of `target`. Inputs count from 0, and each takes one connection."""
        self._require(source)
        self._require(target)
        input = _arguments.count("an input's number", input)
        if target._inputs is not None and input >= target._inputs:
            raise target._fault(f"it has no input {input}: it has {target._inputs}, and they count from 0.")
        if input in target._sources:
            raise target._fault(f"its input {input} is connected already, to {target._sources[input]}.")
        target._sources[input] = source

    def sinks(self) -> list[Sink]:
        """Checks the graph, calls each function once, and gives the sinks in the order in which they were added."""
        built = self._build()
        sinks = [sink for vertex in self._vertices if isinstance(sink := built[vertex], Sink)]
        if not sinks:
            raise UsageError("the graph has no sink. Add a vertex whose function returns one.")
        return sinks

    def table(self, vertex: Vertex) -> Table:
        """Likewise, but gives one vertex's rows, to go on from with a chain of calls."""
        self._require(vertex)
        return Table(self._context, _rows_of(vertex, self._build())._flow)

    def _require(self, vertex: Vertex) -> None:
        if vertex not in self._vertices:
            raise UsageError("a vertex belongs to another graph")

    def _build(self) -> dict[Vertex, Rows | Sink]:
        sources = {vertex: vertex._connected() for vertex in self._vertices}
        try:
            order = list(graphlib.TopologicalSorter(sources).static_order())
        except graphlib.CycleError as error:
            cycle = error.args[1]
            path = " reads ".join(map(str, reversed(cycle)))
            raise cycle[0]._fault(f"it reads its own rows: {path}. To repeat, use a loop inside one vertex.") from None
        built: dict[Vertex, Rows | Sink] = {}
        for vertex in order:
            built[vertex] = self._call(vertex, [_rows_of(source, built) for source in sources[vertex]])
        return built

    def _call(self, vertex: Vertex, inputs: list[Rows]) -> Rows | Sink:
        try:
            result = vertex._build(*inputs)
            if not isinstance(result, Rows | Sink):
                raise UsageError(f"it must return a table, a dataset or a sink, not {type(result).__name__}.")
            if result._context is not self._context:
                raise UsageError("its rows belong to another context.")
            # Hints copy an operator, and so would unshare the input of a vertex that adds none.
            if isinstance(result, Rows) and vertex._hints and not any(result is rows for rows in inputs):
                return result.hint(**vertex._hints)
        except UsageError as error:
            raise vertex._fault(str(error)) from None
        return result


def _required_parameters(function: Callable[..., object]) -> int | None:
    parameters = inspect.signature(function).parameters.values()
    if any(each.kind is each.VAR_POSITIONAL for each in parameters):
        return None
    return sum(each.kind < each.VAR_POSITIONAL and each.default is each.empty for each in parameters)


def _rows_of(vertex: Vertex, built: dict[Vertex, Rows | Sink]) -> Rows:
    rows = built[vertex]
    if isinstance(rows, Sink):
        raise vertex._fault("it is a sink, so it gives no rows.")
    return rows

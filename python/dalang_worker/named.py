"""Functions that a JSON plan calls by name."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Generator, Iterable, Iterator
from typing import Any, Literal, NamedTuple, get_args, get_origin, overload

import pyarrow as pa

from dalang_worker import frames, values
from dalang_worker.failure import Misuse
from dalang_worker.step import Step
from dalang_worker.table_steps import BroadcastAt, MapBatches, MapRows

type Takes = Literal["row", "arrow", "pandas", "polars"]


class Named(NamedTuple):
    name: str
    function: Callable[..., Any]
    schema: Any
    format: Takes

    def describe(self, input: pa.Schema, broadcasts: int, arguments: dict[str, Any]) -> pa.Schema:
        self._check(broadcasts, arguments)
        if self.schema is not None:
            is_computed = callable(self.schema) and not isinstance(self.schema, type) and not get_origin(self.schema)
            return values.as_schema(self.schema(input) if is_computed else self.schema)
        if self.format != "row":
            return input
        hint = values.hints_of(self.function)[1]
        schema = values.schema_of_hint(
            get_args(hint)[0] if get_origin(hint) in (Iterator, Iterable, Generator) else hint
        )
        if schema is None:
            raise Misuse(f"the result of {self.name} has no known type; give it a hint, or a schema")
        return schema

    def step(self, broadcasts: int, arguments: dict[str, Any]) -> Step:
        self._check(broadcasts, arguments)
        places = [BroadcastAt(position) for position in range(broadcasts)]
        if self.format == "row":
            return MapRows(self.function, places, arguments)
        return MapBatches(self.function, places, arguments, self.format)

    def _check(self, broadcasts: int, arguments: dict[str, Any]) -> None:
        try:
            inspect.signature(self.function).bind(*[None] * (1 + broadcasts), **arguments)
        except TypeError as error:
            raise Misuse(f"{self.name} cannot take {broadcasts} broadcasts and these arguments: {error}") from None


_functions: dict[str, Named] = {}


@overload
def function[F: Callable[..., Any]](body: F, /) -> F: ...
@overload
def function[F: Callable[..., Any]](
    *, name: str | None = None, schema: Any = None, format: Takes | None = None
) -> Callable[[F], F]: ...
def function(body: Any = None, /, *, name: str | None = None, schema: Any = None, format: Takes | None = None) -> Any:
    """Marks a function that `python -m dalang_worker MODULE` serves, by its own name unless it is given another.

    It takes a row or a batch, then each broadcast, and then the operator's arguments by keyword. Without a `format`,
    its first parameter's hint decides, and that failing it takes a Row. `schema` has the types of its result, or is a
    function from the input's `pyarrow.Schema` to those. By default a row's are those of the result's hint, and a
    batch's are those of the input.
    """

    def mark(marked: Callable[..., Any]) -> Callable[..., Any]:
        if format not in (None, "row", *frames.FORMATS):
            raise ValueError(f"format must be 'row', 'arrow', 'pandas' or 'polars', not {format!r}")
        known_as = name or marked.__name__
        if known_as in _functions and _functions[known_as].function.__module__ != marked.__module__:
            raise ValueError(f"the module {_functions[known_as].function.__module__} has a function {known_as} too")
        hinted = frames.format_of(next(iter(values.hints_of(marked)[0]), None))
        _functions[known_as] = Named(known_as, marked, schema, format or hinted or "row")
        return marked

    return mark if body is None else mark(body)


def find(name: str) -> Named:
    if name not in _functions:
        known = ", ".join(sorted(_functions)) or "none; name a module, as in `python -m dalang_worker MODULE`"
        raise Misuse(f"there is no function {name!r}; this worker has {known}")
    return _functions[name]

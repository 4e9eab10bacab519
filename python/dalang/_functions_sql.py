"""Python functions that SQL calls."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, Annotated, Any, cast, get_args, get_origin

import pyarrow as pa

from dalang import _core, _functions
from dalang._errors import UsageError
from dalang._functions_host import export_batch, import_batch
from dalang_worker import frames, values
from dalang_worker.failure import Misfit
from dalang_worker.values.hints import builder, positional

if TYPE_CHECKING:
    from dalang._context import Context

Body = Callable[..., Any]


def add_function(
    context: Context,
    name: str | None,
    function: Body,
    *,
    parameters: Sequence[Any] | None = None,
    returns: Any = None,
    format: str | None = None,
    skip_nulls: bool = False,
) -> Body:
    if not callable(function):
        raise UsageError(f"add_function needs a function, and got a {type(function).__name__}")
    if name is None:
        name = getattr(function, "__name__", "<>")
        if name.startswith("<"):
            raise UsageError("this function has no name of its own; give one, as in add_function('name', function)")
    hints, result_hint = values.hints_of(function)
    if format is None:
        format = next(filter(None, (frames.format_of(_unannotated(hint)) for hint in hints)), "row")
    if format not in ("row", *frames.FORMATS):
        raise UsageError(f"format must be 'row', 'arrow', 'pandas' or 'polars', not {format!r}")
    if skip_nulls and format != "row":
        raise UsageError("skip_nulls is for a function of single values; a batch function sees its NULLs")
    with _functions.own_errors():
        fields = _parameter_fields(name, function, parameters, hints)
        result = values.field_of_hint(name, result_hint) if returns is None else values.as_field(name, returns)
    if result is None:
        raise UsageError(f"the result of {name} has no known type; give it a hint, or pass returns='BIGINT', say")
    if format == "row":
        given = [None] * len(fields) if parameters is None else parameters
        shapes = [hints[at] if at < len(hints) and hints[at] is not Any else each for at, each in enumerate(given)]
        compute = functools.partial(_by_row, function, list(map(builder, shapes)), skip_nulls, result)
    else:
        compute = functools.partial(_by_batch, function, cast(frames.Format, format), result)
    arguments, answer = pa.schema(fields), pa.schema([result])

    def call(array: object) -> object:
        return export_batch(pa.RecordBatch.from_arrays([compute(import_batch(arguments, array))], schema=answer))

    described = list(map(_functions.described, fields))
    _core.add_scalar_function(context._native, name, described, _functions.described(result), call)
    return _in_expressions(name, function)


def _unannotated(hint: Any) -> Any:
    return get_args(hint)[0] if get_origin(hint) is Annotated else hint


def _parameter_fields(name: str, function: Body, given: Sequence[Any] | None, hints: list[Any]) -> list[pa.Field]:
    if given is not None and not isinstance(given, list | tuple):
        raise UsageError("parameters must be a list of types, such as ['VARCHAR', int]")
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        if given is None:
            raise UsageError(f"{name} does not say what it takes; pass parameters=['VARCHAR'], say") from None
    else:
        try:
            signature.bind(*(hints if given is None else given))
        except TypeError as error:
            raise UsageError(f"SQL cannot call {name} with these parameters: {error}") from None
    if given is not None:
        return [values.as_field(f"argument {at + 1}", each) for at, each in enumerate(given)]
    fields = []
    for parameter, hint in zip(positional(signature), hints, strict=True):
        field = values.field_of_hint(parameter.name, hint)
        if field is None:
            raise UsageError(
                f"the parameter {parameter.name!r} of {name} has no known type; "
                "give it a hint, or pass parameters=['VARCHAR'], say"
            )
        fields.append(field)
    return fields


def _by_row(
    function: Body, builders: list[Body | None], skip_nulls: bool, result: pa.Field, batch: pa.RecordBatch
) -> pa.Array:
    columns = []
    for column, field, build in zip(batch.columns, batch.schema, builders, strict=True):
        plain = values.to_python(column, field)
        columns.append(plain if build is None else [build(each) for each in plain])
    rows = zip(*columns, strict=True) if columns else [()] * batch.num_rows
    if skip_nulls and any(column.null_count for column in batch.columns):
        results = [None if any(each is None for each in row) else function(*row) for row in rows]
    elif len(columns) == 1:
        results = [function(each) for each in columns[0]]
    else:
        results = [function(*row) for row in rows]
    return values.to_arrow(results, result)


def _by_batch(function: Body, format: frames.Format, result: pa.Field, batch: pa.RecordBatch) -> pa.Array:
    series = [frames.to_series(*each, format) for each in zip(batch.columns, batch.schema, strict=True)]
    column = frames.to_column(*frames.column_of(result.name, function(*series)), result)
    if len(column) != batch.num_rows:
        raise Misfit(f"it returned {len(column)} values for {batch.num_rows} rows; it must return one for each")
    return column.combine_chunks() if isinstance(column, pa.ChunkedArray) else column


def _in_expressions(name: str, function: Body) -> Body:
    @functools.wraps(function, updated=())
    def call(*arguments: Any, **keywords: Any) -> Any:
        # Looked up and not imported, so that a worker can call this function without loading dalang.
        expressions = sys.modules.get("dalang._expression")
        if expressions and not keywords and any(isinstance(each, expressions.Expression) for each in arguments):
            return expressions.call(name, *arguments)
        return function(*arguments, **keywords)

    return call

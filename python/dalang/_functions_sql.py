"""Python functions that SQL calls."""

from __future__ import annotations

import functools
import inspect
import sys
from collections.abc import Callable, Sequence
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, NamedTuple, cast, get_args, get_origin

import pyarrow as pa

from dalang import _core, _functions
from dalang._errors import UsageError
from dalang._functions_host import export_batch, import_batch, import_schema
from dalang_worker import frames, values
from dalang_worker.failure import Misfit
from dalang_worker.values.hints import bare, builder, positional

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
    volatile: bool | None = None,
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
        builders = [_decimal if bare(shape) is Decimal else builder(shape) for shape in shapes]
        compute = functools.partial(_by_row, function, builders, skip_nulls, result)
    else:
        compute = functools.partial(_by_batch, function, cast(frames.Format, format), result)
    names, answer = [field.name for field in fields], pa.schema([result])

    def call(schema: object, array: object) -> object:
        batch = import_batch(import_schema(schema), array)
        arguments = pa.schema(batch.field(at).with_name(each) for at, each in enumerate(names))
        if names:  # A batch made of no columns would lose its count of rows.
            batch = pa.RecordBatch.from_arrays(batch.columns, schema=arguments)
        return export_batch(pa.RecordBatch.from_arrays([compute(batch)], schema=answer))

    described = list(map(_functions.described, fields))
    volatile = not fields if volatile is None else bool(volatile)
    _register(context, name, _Definition(function, described, _functions.described(result), volatile, call))
    return _in_expressions(name, function)


class _Definition(NamedTuple):
    function: Body
    parameters: list[_functions.Described]
    result: _functions.Described
    volatile: bool
    call: Callable[[object, object], object]

    def origin(self) -> tuple[object, object]:
        return getattr(self.function, "__module__", None), getattr(self.function, "__qualname__", None)

    def signature(self) -> tuple[object, ...]:
        return self.volatile, *(each._replace(name="") for each in (*self.parameters, self.result))


def _register(context: Context, name: str, new: _Definition) -> None:
    """A function that was defined again, as when a notebook's cell runs twice, takes the place of its old self."""
    native, known, key = context._native, context._sql_functions, name.lower()
    if key not in known or known[key][0].origin() != new.origin():
        current = [new]
        _core.add_scalar_function(
            native, name, new.parameters, new.result, new.volatile, lambda *batch: current[0].call(*batch)
        )
        known[key] = current
    elif known[key][0].signature() == new.signature():
        known[key][0] = new
    else:
        raise UsageError(f"{name} was added before with other types or volatility; use another name, or a new context")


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
        if given is None and any(each.kind is each.VAR_POSITIONAL for each in signature.parameters.values()):
            raise UsageError(f"{name} takes any number of arguments; pass parameters=['VARCHAR'], say")
        try:
            signature.bind(*(hints if given is None else given))
        except TypeError as error:
            raise UsageError(f"SQL cannot call {name} with these parameters: {error}") from None
    if given is not None:
        return [_parameter(f"argument {at + 1}", each, values.as_field) for at, each in enumerate(given)]
    parameters = zip(positional(signature), hints, strict=True)
    return [_parameter(parameter.name, hint, values.field_of_hint) for parameter, hint in parameters]


def _parameter(name: str, given: Any, field_of: Callable[[str, Any], pa.Field | None]) -> pa.Field:
    """The type null stands for any. No one DECIMAL holds all decimals, and SQL would round them to fit it."""
    field = None if bare(given) in (Any, Decimal) else field_of(name, given)
    return pa.field(name, pa.null()) if field is None else field


def _decimal(value: Any) -> Any:
    if value is None or isinstance(value, Decimal):
        return value
    if type(value) not in (int, float):
        raise Misfit(f"it takes a Decimal, and was given {value!r}; cast that to a DECIMAL")
    return Decimal(repr(value))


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

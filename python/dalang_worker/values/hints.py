"""Types from Python's hints, and from the other ways in which a user can give them."""

from __future__ import annotations

import contextlib
import inspect
import typing
from collections import abc
from collections.abc import Callable, Mapping
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from enum import Enum
from types import NoneType, UnionType
from typing import Annotated, Any, Literal, get_args, get_origin
from uuid import UUID

import pyarrow as pa

from dalang_worker.failure import Misuse
from dalang_worker.values import sql_types
from dalang_worker.values.writing import names_of

ANY_DECIMAL = pa.decimal128(38, 18)
"""What a bare `Decimal` means."""

# A subclass comes before its base.
_CLASSES: list[tuple[type, pa.DataType]] = [
    (bool, pa.bool_()),
    (int, pa.int64()),
    (float, pa.float64()),
    (str, pa.string()),
    (bytes, pa.binary()),
    (bytearray, pa.binary()),
    (Decimal, ANY_DECIMAL),
    (datetime, pa.timestamp("us")),
    (date, pa.date32()),
    (time, pa.time64("us")),
    (timedelta, pa.month_day_nano_interval()),
    (pa.MonthDayNano, pa.month_day_nano_interval()),
]
_LISTS = (list, set, frozenset, abc.Sequence, abc.MutableSequence, abc.Set, abc.Collection)
_MAPS = (dict, abc.Mapping, abc.MutableMapping)


def hints_of(function: Callable[..., Any]) -> tuple[list[Any], Any]:
    """The hints of the function's positional parameters and of its result. Any stands for one that is not known."""
    try:
        signature = inspect.signature(function)
    except (TypeError, ValueError):
        return [], Any
    inner = inspect.unwrap(getattr(function, "func", function))
    if not inspect.isroutine(inner):
        inner = inner.__init__ if isinstance(inner, type) else type(inner).__call__  # type: ignore[misc]
    names = getattr(inner, "__globals__", {})
    parameters = [_resolved(each.annotation, names) for each in positional(signature)]
    return parameters, function if isinstance(function, type) else _resolved(signature.return_annotation, names)


def positional(signature: inspect.Signature) -> list[inspect.Parameter]:
    return [each for each in signature.parameters.values() if each.kind <= inspect.Parameter.POSITIONAL_OR_KEYWORD]


def _resolved(hint: Any, names: dict[str, Any]) -> Any:
    """Each on its own, so that a name which only a type checker knows spoils no other hint."""
    if hint is inspect.Signature.empty:
        return Any

    def holder() -> None: ...

    holder.__annotations__ = {"hint": hint}
    try:
        return typing.get_type_hints(holder, names, include_extras=True)["hint"]
    except Exception:
        return Any


def as_field(name: str, given: Any) -> pa.Field:
    """A field of the type that SQL text, a pyarrow type or a hint gives."""
    if isinstance(given, str):
        return sql_types.parse_type(name, given)
    if isinstance(given, pa.DataType | pa.Field):
        return sql_types.carrier(given.with_name(name) if isinstance(given, pa.Field) else pa.field(name, given))
    if type(given).__module__.startswith("polars") or getattr(given, "__module__", "").startswith("polars"):
        import polars

        return sql_types.carrier(pa.schema(polars.Schema({name: given})).field(0))
    field = field_of_hint(name, given)
    if field is None:
        raise Misuse(f"{given!r} is no type for {name!r}; give one such as int, list[str] or 'DECIMAL(10,2)'")
    return field


def as_schema(given: Any) -> pa.Schema:
    """The schema that SQL text, a dict or list of names and types, an Arrow schema or a hint gives."""
    if isinstance(given, str):
        return sql_types.parse_columns(given)
    if hasattr(given, "__arrow_c_schema__") and not isinstance(given, pa.DataType | pa.Field):
        return sql_types.carrier_schema(pa.schema(given))
    if isinstance(given, Mapping | list | tuple):
        fields = map(_listed_field, given.items() if isinstance(given, Mapping) else given)
        return pa.schema(sql_types.checked(fields, "a schema"))
    schema = schema_of_hint(given)
    if schema is None:
        raise Misuse(f"{given!r} is no schema; give text such as 'id BIGINT', a dict, a pyarrow.Schema or a dataclass")
    return schema


def _listed_field(entry: Any) -> pa.Field:
    if isinstance(entry, pa.Field):
        return sql_types.carrier(entry)
    if not (isinstance(entry, tuple) and len(entry) == 2 and isinstance(entry[0], str)):
        raise Misuse(f"a schema needs a name and a type for each column, and has {entry!r}")
    return as_field(*entry)


def schema_of_hint(hint: Any) -> pa.Schema | None:
    """A column for each member of a record or a tuple, or else the one column `value`."""
    field = field_of_hint("value", hint)
    return None if field is None else columns_of(field)


def columns_of(field: pa.Field) -> pa.Schema:
    return pa.schema(list(field.type) if pa.types.is_struct(field.type) else [field])


def bare(hint: Any) -> Any:
    """The hint without what does not change its type: None, aliases and qualifiers."""
    while True:
        origin, arguments = get_origin(hint), get_args(hint)
        if isinstance(hint, typing.TypeAliasType):
            hint = hint.__value__
        elif isinstance(hint, typing.NewType):
            hint = hint.__supertype__
        elif origin in (typing.Required, typing.NotRequired, typing.Final):
            hint = arguments[0]
        elif origin in (typing.Union, UnionType) and len(others := set(arguments) - {NoneType}) == 1:
            hint = others.pop()
        else:
            return hint


def members_of(kind: Any) -> dict[str, Any] | None:
    """The hints of a dataclass's, a named tuple's or a TypedDict's members."""
    if not isinstance(kind, type) or not (typing.is_typeddict(kind) or names_of(kind)):
        return None
    hints: dict[str, Any] = {}
    with contextlib.suppress(Exception):
        hints = typing.get_type_hints(kind, include_extras=True)
    return {name: hints.get(name, Any) for name in names_of(kind) or kind.__annotations__}


def field_of_hint(name: str, hint: Any, outer: tuple[Any, ...] = ()) -> pa.Field | None:
    """None if the hint says too little, or has no type in SQL."""
    hint = bare(hint)
    if hint in outer:
        return None
    outer = (*outer, hint)
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        given = [each for each in arguments[1:] if isinstance(each, str | pa.DataType)]
        return as_field(name, given[0]) if given else field_of_hint(name, arguments[0], outer)
    if origin is Literal or (isinstance(hint, type) and issubclass(hint, Enum)):
        kinds = {type(each) for each in arguments or [member.value for member in hint]} - {NoneType}
        return field_of_class(name, kinds.pop()) if len(kinds) == 1 else None
    if origin in (typing.Union, UnionType):
        return pa.field(name, pa.float64()) if set(arguments) - {NoneType} == {int, float} else None
    if arguments and (origin in _LISTS or (origin is tuple and arguments[-1] is ...)):
        item = field_of_hint(name, arguments[0], outer)
        return None if item is None else sql_types.list_of(name, item)
    if len(arguments) == 2 and origin in _MAPS:
        key, value = (field_of_hint(name, each, outer) for each in arguments)
        return None if key is None or value is None else sql_types.map_of(name, key, value)
    if isinstance(hint, type) and (plain := field_of_class(name, hint)) is not None:
        return plain
    members = {f"_{at}": each for at, each in enumerate(arguments)} if origin is tuple else members_of(hint)
    fields = [field_of_hint(member, each, outer) for member, each in (members or {}).items()]
    return sql_types.struct_of(name, fields) if fields and all(each is not None for each in fields) else None


def field_of_class(name: str, kind: type) -> pa.Field | None:
    """The field for a class of single values."""
    if issubclass(kind, UUID):
        return sql_types.carried(name, "UUID")
    if kind.__module__ == "numpy":
        with contextlib.suppress(TypeError, pa.ArrowException):
            return sql_types.carrier(pa.field(name, pa.from_numpy_dtype(kind)))
    return next((pa.field(name, arrow) for base, arrow in _CLASSES if issubclass(kind, base)), None)


def builder(hint: Any) -> Callable[[Any], Any] | None:
    """What makes the hint's dataclasses, tuples, sets and enums of the dicts and lists that a column gives.

    None if the values are right as they come.
    """
    build = _builder(bare(hint))
    return None if build is None else lambda value: None if value is None else build(value)


def _builder(hint: Any) -> Callable[[Any], Any] | None:
    origin, arguments = get_origin(hint), get_args(hint)
    if origin is Annotated:
        return builder(arguments[0])
    if isinstance(hint, type) and issubclass(hint, Enum):
        return hint
    if arguments and (origin in _LISTS or (origin is tuple and arguments[-1] is ...)):
        item, whole = builder(arguments[0]), origin if origin in (tuple, set, frozenset) else list
        if item is None:
            return None if whole is list else whole
        return lambda items: whole(map(item, items))
    if len(arguments) == 2 and origin in _MAPS:
        value = builder(arguments[1])
        return None if value is None else lambda pairs: {key: value(each) for key, each in pairs.items()}
    members = dict(enumerate(arguments)) if origin is tuple else members_of(hint)
    if not members:
        return None
    parts = {name: builder(each) or (lambda value: value) for name, each in members.items()}
    if origin is tuple:
        return lambda struct: tuple(parts[at](each) for at, each in enumerate(struct.values()))
    return lambda struct: hint(**{name: parts[name](each) for name, each in struct.items()})

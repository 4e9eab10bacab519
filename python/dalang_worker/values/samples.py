"""Types from some of the values. Later values that do not fit are an error, and are never changed."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from decimal import Decimal
from typing import Any

import pyarrow as pa

from dalang_worker.failure import Misuse
from dalang_worker.values import sql_types
from dalang_worker.values.hints import columns_of, field_of_class, field_of_hint, members_of
from dalang_worker.values.scalars import plain
from dalang_worker.values.writing import names_of


def schema_of_sample(rows: Sequence[Any]) -> pa.Schema:
    """A column for each member of dicts, records or tuples, or else the one column `value`."""
    if not rows:
        raise Misuse("there are no rows to take the types from; give a schema")
    return columns_of(field_of_sample("value", rows))


def field_of_sample(name: str, values: Sequence[Any]) -> pa.Field:
    present = [value for value in map(plain, values) if value is not None]
    if not present:
        raise Misuse(f"the type of {name!r} is unknown, since the sample has only None for it; give a schema")
    kinds = set(map(type, present))
    fields = [field_of_class(name, kind) for kind in kinds]
    if all(field is not None for field in fields):
        return _single(name, present, fields)
    if all(issubclass(kind, Mapping) for kind in kinds):
        return _mapping(name, present)
    if len(shapes := set(map(names_of, kinds))) == 1 and (names := shapes.pop()):
        return _record(name, present, names)
    if all(issubclass(kind, tuple) for kind in kinds) and len(sizes := set(map(len, present))) == 1 and 0 not in sizes:
        columns = enumerate(zip(*present, strict=True))
        return sql_types.struct_of(name, [field_of_sample(f"_{at}", each) for at, each in columns])
    if all(issubclass(kind, Collection) and not issubclass(kind, str | bytes | Mapping) for kind in kinds):
        return sql_types.list_of(name, field_of_sample(name, [item for value in present for item in value]))
    raise _no_type(name, present)


def _no_type(name: str, values: list[Any]) -> Misuse:
    kinds = " and ".join(sorted({type(value).__name__ for value in values}))
    return Misuse(f"no SQL type holds the {kinds} values of {name!r}; convert them first")


def _single(name: str, values: list[Any], fields: list[pa.Field]) -> pa.Field:
    types = {sql_types.sql_type(field).partition("(")[0] for field in fields}
    if types == {"BIGINT"} and not -(2**63) <= min(values) <= max(values) < 2**63:
        return sql_types.carried(name, "HUGEINT")
    if types == {"BIGINT", "DOUBLE"}:
        return pa.field(name, pa.float64())
    if types in ({"DECIMAL"}, {"DECIMAL", "BIGINT"}):
        places = [-int(each.as_tuple().exponent) for each in values if isinstance(each, Decimal) and each.is_finite()]
        return pa.field(name, pa.decimal128(sql_types.MOST_DIGITS, min(max([0, *places]), sql_types.MOST_DIGITS)))
    if len(types) > 1:
        raise _no_type(name, values)
    if isinstance(values[0], datetime) and values[0].utcoffset() is not None:
        return pa.field(name, pa.timestamp("us", "UTC"))
    if isinstance(values[0], datetime) and any(getattr(value, "nanosecond", 0) for value in values):
        return pa.field(name, pa.timestamp("ns"))
    return fields[0]


def _mapping(name: str, values: list[Mapping[Any, Any]]) -> pa.Field:
    """Keys that are text name a struct's members, as in Polars and pyarrow."""
    keys = list(dict.fromkeys(key for value in values for key in value))
    if keys and all(isinstance(key, str) for key in keys):
        return sql_types.struct_of(name, [field_of_sample(key, [value.get(key) for value in values]) for key in keys])
    items = [item for value in values for item in value.values()]
    return sql_types.map_of(name, field_of_sample(name, keys), field_of_sample(name, items))


def _record(name: str, values: list[Any], names: tuple[str, ...]) -> pa.Field:
    """A member's hint holds, unless the values can say more: a decimal's places, or that a time has a zone."""
    hints, fields = members_of(type(values[0])) or {}, []
    for at, member in enumerate(names):
        column = [value[at] if isinstance(value, tuple) else getattr(value, member) for value in values]
        hint = hints.get(member, Any)
        is_vague = hint in (Decimal, Decimal | None, datetime, datetime | None)
        field = None if is_vague and any(each is not None for each in column) else field_of_hint(member, hint)
        fields.append(field_of_sample(member, column) if field is None else field)
    return sql_types.struct_of(name, fields)

"""Arrow columns in the types that a function has declared, under the same rules as Python values."""

from __future__ import annotations

import contextlib

import pyarrow as pa

from dalang_worker.failure import Misfit
from dalang_worker.values.reading import to_python
from dalang_worker.values.sql_types import carried_type, carrier, is_any_list
from dalang_worker.values.writing import to_arrow


def conform(batch: pa.RecordBatch, schema: pa.Schema) -> pa.RecordBatch:
    """The batch with the schema's columns, which it must have by name, and no others."""
    given = batch.schema
    if given.equals(schema, check_metadata=True):
        return batch
    check_names(given.names, schema)
    columns = [conform_column(batch.column(field.name), field, given.field(field.name)) for field in schema]
    return pa.RecordBatch.from_arrays(columns, schema=schema)


def check_names(names: list[str], schema: pa.Schema) -> None:
    if sorted(names) != sorted(schema.names):
        raise Misfit(
            f"a batch has the columns ({', '.join(names)}), and its schema has ({', '.join(schema.names)}); "
            "return those, or give another schema"
        )


def conform_column(column: pa.Array, field: pa.Field, given: pa.Field | None = None) -> pa.Array:
    """Raises Misfit rather than change a value. `given` is the column's own field, if it has one."""
    if column.null_count == len(column) and not pa.types.is_run_end_encoded(column.type):
        return pa.nulls(len(column), field.type)
    if not _is_checked(field) or (given is not None and given.equals(field, check_metadata=True)):
        if column.type == field.type:
            return column
        if pa.types.is_dictionary(column.type):
            return conform_column(column.dictionary_decode(), field)
        if _casts_exactly(column.type, field.type):
            with contextlib.suppress(pa.ArrowInvalid, pa.ArrowNotImplementedError):
                return column.cast(field.type)
        # pandas holds dates as midnights.
        if pa.types.is_timestamp(column.type) and column.type.tz is None and pa.types.is_date(field.type):
            dates = column.cast(field.type, safe=False)
            if dates.cast(column.type, safe=False).equals(column):
                return dates
    # Slow, and either finds a way or names the value that has none.
    return to_arrow(_values(column, field), field)


def _values(column: pa.Array, field: pa.Field) -> list[object]:
    if pa.types.is_map(field.type) and is_any_list(column.type) and pa.types.is_struct(column.type.value_type):
        # Polars holds a map as a list of entries.
        entries = to_python(column)
        return [None if each is None else dict(entry.values() for entry in each) for each in entries]
    return to_python(column, pa.field(field.name, column.type))


def _is_checked(field: pa.Field) -> bool:
    """Whether it has text that must be a UUID or JSON."""
    members = (field.type.field(position) for position in range(field.type.num_fields))
    return carried_type(field) in ("UUID", "JSON") or any(map(_is_checked, members))


def _casts_exactly(source: pa.DataType, target: pa.DataType) -> bool:
    """Whether Arrow's safe cast either keeps each value or fails."""
    is_ = pa.types
    if source == target or is_.is_null(source):
        return True
    if is_.is_integer(source):
        return bool(is_.is_integer(target) or is_.is_floating(target) or is_.is_decimal(target))
    if is_.is_floating(source):
        return bool(is_.is_integer(target) or (is_.is_floating(target) and target.bit_width > source.bit_width))
    if is_.is_decimal(source):
        return bool(is_.is_decimal(target) or is_.is_integer(target))
    if is_.is_timestamp(source):
        return bool(is_.is_timestamp(target) and (source.tz is None) == (target.tz is None))
    if isinstance(source, pa.ListType | pa.LargeListType | pa.FixedSizeListType):
        is_list = isinstance(target, pa.ListType | pa.FixedSizeListType) and not is_.is_map(target)
        return is_list and not is_.is_map(source) and _casts_exactly(source.value_type, target.value_type)
    if is_.is_struct(source):
        if not is_.is_struct(target) or [each.name for each in source] != [each.name for each in target]:
            return False
        return all(_casts_exactly(one.type, other.type) for one, other in zip(source, target, strict=True))
    if is_.is_nested(source) or isinstance(source, pa.BaseExtensionType) or is_.is_duration(source):
        return False
    return bool(carrier(pa.field("", source)).type == target)

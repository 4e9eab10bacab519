"""From tables to elements and back, and when SQL can stand in for Python."""

from __future__ import annotations

import dataclasses
import re
import typing
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from dalang import _core, _functions
from dalang._dataset import sinks
from dalang._dataset.elements import LINE_SCHEMA, Elements
from dalang._errors import Error, QueryError, UsageError
from dalang._table import Table
from dalang_worker import values
from dalang_worker.dataset import keys, transforms
from dalang_worker.dataset.readers import SCALARS, Columns
from dalang_worker.failure import Misfit, Misuse
from dalang_worker.row import Row
from dalang_worker.values import hints

_SAMPLE_SIZE = 1000

# The types whose values SQL compares and orders as Python does.
_COMPARED_ALIKE = re.compile(
    r"BOOLEAN|U?(TINYINT|SMALLINT|INTEGER|BIGINT|HUGEINT)|FLOAT|DOUBLE|DECIMAL\(\d+, ?\d+\)|VARCHAR|BLOB|UUID|DATE|TIME"
    r"|TIMESTAMP(TZ|_S|_MS|_NS| WITH TIME ZONE)?"
)


def from_table(table: Table, element: Any) -> Elements:
    reader, flow = Columns(element), table._flow
    if (members := reader.members) is not None:
        if not members:
            raise UsageError(f"as_dataset: {element.__name__} has no members to read")
        flow = flow.apply("select", {"expressions": [_core.quoted_name(name) for name in members]}, [])
        flow = flow.apply("rename", {"names": [*members]}, [])
    elif element not in (Row, tuple, dict, list) and not _is_type(element):
        raise UsageError(
            "as_dataset takes Row, tuple, dict, a dataclass, a NamedTuple, a TypedDict, or the type of the one column, "
            f"not {element!r}"
        )
    return Elements(table._context, flow, reader, element)


def _is_type(element: Any) -> bool:
    return typing.get_origin(element) is tuple or values.field_of_hint("value", element) is not None


def _fields(elements: Elements) -> _core.Fields | None:
    """None where they are not known yet, as in a loop's body. If something is wrong, the job will say so."""
    try:
        return elements.flow.fields()
    except Error:
        return None


def _unconverted(reader: Columns, fields: _core.Fields) -> bool:
    """Whether each element holds its row's values, or others that are equal and ordered exactly where those are."""
    wanted = [hints.bare(hint) for hint in reader.column_hints(len(fields))]
    if len(wanted) != len(fields):
        return False
    return all(
        type in ("FLOAT", "DOUBLE") if hint is float else hint is Any or hint in SCALARS
        for hint, (_, type) in zip(wanted, fields, strict=True)
    )


def _is_plain_record(element: Any) -> bool:
    if not dataclasses.is_dataclass(element):
        return not isinstance(element, type) or not issubclass(element, tuple) or element.__eq__ is tuple.__eq__
    members = dataclasses.fields(element)
    is_bare = all(each.init and each.compare for each in members) and not hasattr(element, "__post_init__")
    return is_bare and isinstance(element, type) and keys.compares_members(element)


def comparable_columns(elements: Elements, *, ordered: bool = False) -> list[str] | None:
    """The columns' names, if the elements are a table's rows that SQL compares as Python would."""
    reader = elements.reader
    if not isinstance(reader, Columns) or not _is_plain_record(reader.element):
        return None
    if ordered and (reader.element is dict or typing.is_typeddict(reader.element)):
        return None
    fields = _fields(elements)
    if not fields or not _unconverted(reader, fields) or not all(_COMPARED_ALIKE.fullmatch(type) for _, type in fields):
        return None
    return [name for name, _ in fields]


def are_alike(first: Elements, second: Elements) -> bool:
    """Whether both are tables whose rows are read the same way, and which SQL can mix without converting any."""
    if not isinstance(first.reader, Columns) or first.reader != second.reader:
        return False
    ours, theirs = _fields(first), _fields(second)
    if ours is None or theirs is None:
        return False
    shows_names = first.reader.element in (Row, dict)
    return ours == theirs if shows_names else [type for _, type in ours] == [type for _, type in theirs]


def to_table(elements: Elements, name: str, names: Sequence[str] | None = None, schema: Any = None) -> Table:
    """`name` is the user's operator."""
    if isinstance(names, str):
        raise UsageError(f"as_table takes a list of names, or else schema=..., and not the text {names!r}")
    if schema is None and _is_table(elements):
        flow = elements.flow
    else:
        with _functions.own_errors():
            fields, remedy = _guessed_schema(elements) if schema is None else (values.as_schema(schema), "")
        flow = elements.step(name, transforms.ToRows, options=(fields, remedy), fields=fields).flow
    table = Table(elements.context, flow)
    return table if names is None else table.with_names(names)


def to_shown(elements: Elements) -> Table:
    """Like `to_table`, but elements that no columns suit are shown as text."""
    if _is_table(elements):
        return Table(elements.context, elements.flow)
    objects = sinks.collect(elements)
    try:
        batch = values.to_batch(objects, values.schema_of_sample(objects))
    except (Misfit, Misuse):
        batch = values.to_batch(
            [repr(each).encode(errors="backslashreplace").decode() for each in objects], LINE_SCHEMA
        )
    return elements.context.from_arrow(batch)


def to_lines(elements: Elements, name: str) -> Table:
    lines = elements.step(name, transforms.ToLines, options=(LINE_SCHEMA, ""), fields=LINE_SCHEMA)
    return Table(elements.context, lines.flow)


def _is_table(elements: Elements) -> bool:
    reader = elements.reader
    if not isinstance(reader, Columns):
        return False
    return reader.element in (Row, tuple, dict) or _column_types(elements) is not None


def _column_types(table: Elements | None) -> _core.Fields | None:
    """The table's fields, if they are those of its elements too."""
    if table is None or not isinstance(table.reader, Columns) or not _is_plain_record(table.reader.element):
        return None
    fields = _fields(table)
    return fields if fields and _unconverted(table.reader, fields) else None


def _guessed_schema(elements: Elements) -> tuple[pa.Schema, str]:
    """The schema, and what to add to the message about an element that does not fit it."""
    remedy = ". The types came from {}; to set them, call as_table(schema=...)"
    if (fields := _column_types(elements.origin)) is not None:
        return values.as_schema(fields), remedy.format("the table that was read")
    if (hinted := values.schema_of_hint(elements.kind)) is not None:
        return hinted, remedy.format("type hints")
    try:
        sample = sinks.collect(elements.first(_SAMPLE_SIZE))
    except QueryError as error:
        if not _core.open_iterations():
            raise
        raise UsageError(
            "as_table cannot take the types from a sample in a loop's body. "
            "Call as_table(schema=...), or give the last function a type hint"
        ) from error
    try:
        return values.schema_of_sample(sample), remedy.format(f"a sample of {len(sample)} elements")
    except Misuse as error:
        cause = str(error).removesuffix("; give a schema")
        raise UsageError(f"as_table: {cause}. To set the types, call as_table(schema=...)") from None

"""SQL's types as Arrow fields: their spellings, and the one layout in which each travels."""

from __future__ import annotations

import re
from collections.abc import Iterable

import pyarrow as pa

from dalang_worker.failure import Misuse

TYPE_KEY = b"dalang.type"
"""In a field's metadata, the SQL type that its Arrow type only carries."""

MOST_DIGITS = 38

# The first spelling is the one for messages.
_PLAIN = {
    pa.bool_(): ("BOOLEAN", "BOOL"),
    pa.int8(): ("TINYINT", "INT1"),
    pa.int16(): ("SMALLINT", "INT2", "SHORT"),
    pa.int32(): ("INTEGER", "INT", "INT4"),
    pa.int64(): ("BIGINT", "INT8", "LONG"),
    pa.uint8(): ("UTINYINT",),
    pa.uint16(): ("USMALLINT",),
    pa.uint32(): ("UINTEGER",),
    pa.uint64(): ("UBIGINT",),
    pa.float32(): ("FLOAT", "REAL", "FLOAT4"),
    pa.float64(): ("DOUBLE", "DOUBLE PRECISION", "FLOAT8"),
    pa.string(): ("VARCHAR", "TEXT", "STRING"),
    pa.binary(): ("BLOB", "BYTEA", "BINARY", "VARBINARY"),
    pa.date32(): ("DATE",),
    pa.time64("us"): ("TIME",),
    pa.timestamp("us"): ("TIMESTAMP", "DATETIME", "TIMESTAMP WITHOUT TIME ZONE"),
    pa.timestamp("s"): ("TIMESTAMP_S",),
    pa.timestamp("ms"): ("TIMESTAMP_MS",),
    pa.timestamp("ns"): ("TIMESTAMP_NS",),
    pa.timestamp("us", "UTC"): ("TIMESTAMPTZ", "TIMESTAMP WITH TIME ZONE"),
    pa.month_day_nano_interval(): ("INTERVAL",),
}
_BY_NAME = {name: kind for kind, names in _PLAIN.items() for name in names}
_CARRIED = {"UUID": pa.string(), "JSON": pa.string(), "HUGEINT": pa.decimal128(MOST_DIGITS, 0)}


def carried(name: str, sql: str) -> pa.Field:
    """A field of the type UUID, JSON or HUGEINT."""
    return pa.field(name, _CARRIED[sql], metadata={TYPE_KEY: sql})


def carried_type(field: pa.Field) -> str | None:
    named: bytes | None = (field.metadata or {}).get(TYPE_KEY)
    return None if named is None else named.decode()


def list_of(name: str, item: pa.Field, size: int = -1) -> pa.Field:
    return pa.field(name, pa.list_(item.with_name("item"), size))


def map_of(name: str, key: pa.Field, value: pa.Field) -> pa.Field:
    return pa.field(name, pa.map_(key.with_name("key").with_nullable(False), value.with_name("value")))


def struct_of(name: str, members: Iterable[pa.Field]) -> pa.Field:
    return pa.field(name, pa.struct(checked(members, f"the struct {name!r}")))


def checked(fields: Iterable[pa.Field], whole: str) -> list[pa.Field]:
    """The fields, if SQL can tell them apart."""
    listed = list(fields)
    if not listed:
        raise Misuse(f"{whole} needs at least one column")
    seen: set[str] = set()
    for field in listed:
        if field.name.lower() in seen:
            raise Misuse(f"{whole} has the name {field.name!r} twice; SQL ignores the case of names")
        seen.add(field.name.lower())
    return listed


def is_any_list(kind: pa.DataType) -> bool:
    return isinstance(kind, pa.ListType | pa.LargeListType | pa.ListViewType | pa.LargeListViewType)


def carrier_schema(schema: pa.Schema) -> pa.Schema:
    return pa.schema(checked(map(carrier, schema), "a schema"))


def carrier(field: pa.Field) -> pa.Field:
    """The field in which dalang holds the values of any Arrow field. It may always hold NULL."""
    name, kind, is_ = field.name, field.type, pa.types
    if (sql := carried_type(field)) in _CARRIED and kind == _CARRIED[sql]:
        return carried(name, sql)
    if isinstance(kind, pa.BaseExtensionType):
        known = {"arrow.uuid": "UUID", "arrow.json": "JSON"}.get(kind.extension_name)
        return carried(name, known) if known else carrier(pa.field(name, kind.storage_type))
    if is_.is_dictionary(kind) or is_.is_run_end_encoded(kind):
        return carrier(pa.field(name, kind.value_type))
    if is_.is_map(kind):
        return map_of(name, carrier(kind.key_field), carrier(kind.item_field))
    if is_any_list(kind):
        return list_of(name, carrier(kind.value_field))
    if is_.is_fixed_size_list(kind):
        return list_of(name, carrier(kind.value_field), kind.list_size)
    if is_.is_struct(kind):
        return struct_of(name, map(carrier, kind))
    return pa.field(name, _plain_carrier(name, kind))


def _plain_carrier(name: str, kind: pa.DataType) -> pa.DataType:
    is_ = pa.types
    if kind in _PLAIN:
        return kind
    if is_.is_decimal(kind) and 0 <= kind.scale <= kind.precision <= MOST_DIGITS:
        return pa.decimal128(kind.precision, kind.scale)
    for tests, sql in [
        ((is_.is_large_string, is_.is_string_view), "VARCHAR"),
        ((is_.is_large_binary, is_.is_binary_view, is_.is_fixed_size_binary), "BLOB"),
        ((is_.is_float16,), "FLOAT"),
        ((is_.is_date,), "DATE"),
        ((is_.is_time,), "TIME"),
        ((is_.is_timestamp,), "TIMESTAMPTZ"),
        ((is_.is_duration,), "INTERVAL"),
    ]:
        if any(test(kind) for test in tests):
            return _BY_NAME[sql]
    if is_.is_null(kind):
        raise Misuse(f"the type of {name!r} is unknown, since it has only NULLs; give a schema")
    raise Misuse(f"{name!r} has the Arrow type {kind}, which SQL lacks")


def sql_type(field: pa.Field) -> str:
    """The field's type as SQL spells it."""
    kind = field.type
    if sql := carried_type(field):
        return sql
    if pa.types.is_decimal(kind):
        return f"DECIMAL({kind.precision},{kind.scale})"
    if pa.types.is_map(kind):
        return f"MAP({sql_type(kind.key_field)}, {sql_type(kind.item_field)})"
    if is_any_list(kind):
        return f"{sql_type(kind.value_field)}[]"
    if pa.types.is_fixed_size_list(kind):
        return f"{sql_type(kind.value_field)}[{kind.list_size}]"
    if pa.types.is_struct(kind):
        return f"STRUCT({', '.join(f'{_quoted(member.name)} {sql_type(member)}' for member in kind)})"
    return _PLAIN[kind][0] if kind in _PLAIN else str(kind)


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'


def parse_type(name: str, text: str) -> pa.Field:
    """A field of a type such as `DECIMAL(10,2)[]`."""
    parser = _Parser(text)
    field = parser.type(name)
    parser.expect("")
    return field


def parse_columns(text: str) -> pa.Schema:
    """The schema of a text such as `id BIGINT, tags VARCHAR[]`."""
    parser = _Parser(text)
    fields = parser.columns()
    parser.expect("")
    return pa.schema(checked(fields, "a schema"))


class _Parser:
    """Types alone. A worker has no SQL engine to ask."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._tokens: list[str] = ["", *reversed(re.findall(r'"(?:[^"]|"")*"|\w+|\S', text))]

    def expect(self, token: str) -> None:
        if not self._accept(token):
            raise self._wrong(repr(token) if token else "the end")

    def columns(self) -> list[pa.Field]:
        fields = [self.type(self._name())]
        while self._accept(","):
            fields.append(self.type(self._name()))
        return fields

    def type(self, name: str) -> pa.Field:
        field = self._base(name)
        while self._accept("["):
            size = -1 if self._tokens[-1] == "]" else self._number(1, 99_999)
            self.expect("]")
            field = list_of(name, field, size)
        return field

    def _base(self, name: str) -> pa.Field:
        if self._accept("STRUCT", "("):
            field = struct_of(name, self.columns())
        elif self._accept("MAP", "("):
            key = self.type("key")
            self.expect(",")
            field = map_of(name, key, self.type("value"))
        elif self._accept("DECIMAL", "(") or self._accept("NUMERIC", "("):
            width = self._number(1, MOST_DIGITS)
            field = pa.field(name, pa.decimal128(width, self._number(0, width) if self._accept(",") else 0))
        elif self._accept("VARCHAR", "("):
            self._number(1, 2**31)
            field = pa.field(name, pa.string())
        else:
            return self._plain(name)
        self.expect(")")
        return field

    def _plain(self, name: str) -> pa.Field:
        if self._accept("DECIMAL") or self._accept("NUMERIC"):
            return pa.field(name, pa.decimal128(18, 3))
        for sql in sorted([*_BY_NAME, *_CARRIED], key=len, reverse=True):
            if self._accept(*sql.split()):
                return carried(name, sql) if sql in _CARRIED else pa.field(name, _BY_NAME[sql])
        raise self._wrong(f"a type for {name!r}, such as BIGINT, DOUBLE, VARCHAR or DECIMAL(10,2),")

    def _accept(self, *words: str) -> bool:
        if tuple(token.upper() for token in self._tokens[: -len(words) - 1 : -1]) != words:
            return False
        del self._tokens[-len(words) :]
        return True

    def _name(self) -> str:
        token = self._tokens[-1]
        if len(token) > 2 and token.startswith('"'):
            return self._tokens.pop()[1:-1].replace('""', '"')
        if not re.fullmatch(r"\w+", token):
            raise self._wrong("a name")
        return self._tokens.pop()

    def _number(self, least: int, most: int) -> int:
        if not (self._tokens[-1].isdecimal() and least <= int(self._tokens[-1]) <= most):
            raise self._wrong(f"a number from {least} to {most}")
        return int(self._tokens.pop())

    def _wrong(self, wanted: str) -> Misuse:
        found = repr(self._tokens[-1]) if self._tokens[-1] else "the end"
        return Misuse(f"cannot read {self._text!r}: expected {wanted} and found {found}")

"""Exact conversion between Python values and Arrow, and the ways to say what types a function has.

A type is a `pyarrow.Field`, since one that travels as another, such as UUID, is named in the field's metadata.
"""

from dalang_worker.values.casts import conform, conform_column
from dalang_worker.values.hints import as_field, as_schema, field_of_hint, hints_of, schema_of_hint
from dalang_worker.values.reading import rows_of, to_python, tuples_of
from dalang_worker.values.samples import field_of_sample, schema_of_sample
from dalang_worker.values.sql_types import carrier_schema, sql_type
from dalang_worker.values.writing import to_arrow, to_batch

__all__ = [
    "as_field",
    "as_schema",
    "carrier_schema",
    "conform",
    "conform_column",
    "field_of_hint",
    "field_of_sample",
    "hints_of",
    "rows_of",
    "schema_of_hint",
    "schema_of_sample",
    "sql_type",
    "to_arrow",
    "to_batch",
    "to_python",
    "tuples_of",
]

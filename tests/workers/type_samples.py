"""Queries with a column of each type: its edges, and then NULL."""


def _query(columns):
    rows = max(map(len, columns.values()))
    lists = [
        f"unnest([{', '.join([*values, *['NULL'] * (rows - len(values))])}]::{sql}[]) AS {name}"
        for name, (sql, *values) in columns.items()
    ]
    return "SELECT " + ", ".join(lists)


_POINT = "STRUCT(x DOUBLE, tag VARCHAR)"

# Every language has a type for each of these.
COMMON = _query(
    {
        "flag": ("BOOLEAN", "true", "false"),
        "i8": ("TINYINT", "-128", "127"),
        "i16": ("SMALLINT", "-32768", "32767"),
        "i32": ("INTEGER", "-2147483648", "2147483647"),
        "i64": ("BIGINT", "-9223372036854775808", "9223372036854775807"),
        "u8": ("UTINYINT", "0", "255"),
        "u16": ("USMALLINT", "0", "65535"),
        "u32": ("UINTEGER", "0", "4294967295"),
        "u64": ("UBIGINT", "0", "18446744073709551615"),
        "f32": ("FLOAT", "'0.1'", "'-0.0'", "'inf'", "'nan'"),
        "f64": ("DOUBLE", "'5e-324'", "'-0.0'", "'-inf'", "'nan'"),
        "text": ("VARCHAR", "''", "'Zoë 🦆'", "'a' || chr(0) || 'b'"),
        "day": ("DATE", "'0001-01-01'", "'1969-12-31'", "'9999-12-31'"),
        "moment": ("TIMESTAMP", "'0001-01-01'", "'1969-12-31 23:59:59.999999'", "'9999-12-31 01:02:03.000004'"),
        "items": ("INTEGER[]", "[]", "NULL", "[1, NULL, 3]"),
        "pair": ("BIGINT[2]", "[1, 2]", "NULL", "[3, 4]"),
        "point": (_POINT, "{x: 1.5, tag: 'a'}", "NULL", "{x: 2, tag: NULL}"),
        "points": (f"{_POINT}[]", "[{x: 1, tag: 'a'}, {x: 2, tag: NULL}]", "NULL", "[]"),
    }
)

# C++ takes these only in whole batches.
FURTHER = _query(
    {
        "price": ("DECIMAL(12,2)", "'-9999999999.99'", "'0.10'", "'0'"),
        "wide": ("DECIMAL(38,10)", f"'{'9' * 28}.{'9' * 10}'", "'-0.0000000001'"),
        "huge": ("DECIMAL(38,0)", f"'{'9' * 38}'", f"'-{'9' * 38}'"),
        "data": ("BLOB", "''", r"'\xFF\x00'"),
        "clock": ("TIME", "'00:00:00'", "'23:59:59.999999'"),
        "seconds": ("TIMESTAMP_S", "'1969-12-31 23:59:59'"),
        "millis": ("TIMESTAMP_MS", "'1969-12-31 23:59:59.999'"),
        "nanos": ("TIMESTAMP_NS", "'1969-12-31 23:59:59.999999'", "'2262-01-01'"),
        "instant": ("TIMESTAMPTZ", "'2024-03-31 02:30:00+02'"),
        "span": ("INTERVAL", "'3 days 4 microseconds'", "'-2 hours'", "'14 months'"),
        "counts": ("MAP(VARCHAR, BIGINT)", "MAP {'a': 1, 'b': NULL}", "NULL", "MAP {}"),
    }
)

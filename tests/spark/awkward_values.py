"""Tables of awkward values, each with expressions that Spark must compute on them as DuckDB does."""

from dataclasses import dataclass

_INTEGERS = "0 1 -1 2 -7 15 63 127 -128"
_LONGS = f"{_INTEGERS} 2147483648 9007199254740993 -9007199254740993 9223372036854775807 -9223372036854775808"
# A DuckDB file takes -0.0 right after 0 for a repeat.
_DOUBLES = "0 0.5 -0.0 -0.5 0.49999999999999994 1.5 2.5 -0.7 1.005 127.4 -128.2 12345.675 1e15 4503599627370497 "
_DOUBLES += "9223372036854775808 -1e300 1.7976931348623157e308 5e-324 inf -inf nan"
_DECIMALS = "0 0.0005 -0.0005 0.5 -2.5 1.005 99.9999 123456789012.3456 -99999999999999.9999 900719925474.0993"
_TEXTS = [
    "",
    " ",
    "a",
    "abcabc",
    "\u00a0 a\t ",
    "Straße İı ΟΔΟΣ",
    "日本🙂語",
    "a%b_c\\d",
    "it's ${x} :p ? {0}",
    "a\0b",
    "x\n",
]
_NEEDLES = ["", "a", "bc", "🙂", "%", "_", "\\", "%🙂_", "a%", "\\E.", " \t"]
_DAYS = ["1970-01-01", "1969-12-31", "2024-02-29", "2021-01-03", "2000-12-31", "1582-10-10", "0001-01-01", "9999-12-31"]
_FAR = ["0001-12-31 (BC)", "0101-03-01 (BC)", "12345-06-07", "infinity", "-infinity"]
_STAMPS = ["1969-12-31 23:59:59.999999", "2024-01-31 12:30:45.1234", "1899-12-31 01:02:03.004", "0987-06-05 00:00:01"]
_INTERVALS = [
    "0 days",
    "1 month",
    "-13 months",
    "1 month -1 day",
    "29 days",
    "30 days",
    "-25 hours",
    "1 day 1 microsecond",
]


@dataclass(frozen=True)
class Sweep:
    # A type and its values for each column. The table has every combination of them, with NULLs.
    columns: dict[str, tuple[str, list[str]]]
    expressions: str

    def listed(self):
        return [each.strip() for each in self.expressions.replace("\n", ";").split(";") if each.strip()]


_WHOLE = """a + b; a - b; a * b; a // b; a % b; a / b; abs(a); sign(a); greatest(a, b); least(a, b); a::VARCHAR
    a::TINYINT; TRY_CAST(a AS UTINYINT); a::UBIGINT; a::DOUBLE; a::BOOLEAN; TRY_CAST(a AS DECIMAL(5,3)); a::HUGEINT"""
_BITS = "a & b; a | b; xor(a, b); a >> b; a::FLOAT"
_SIGNED = "-a; ~a; a << b"
_FLOATING = """a + b; a * b; a / b; a // b; a % b; -a; abs(a); sign(a); floor(a); ceil(a); trunc(a); round(a)
    round(a, 2); round(a, -1); trunc(a, 1); trunc(a, -2); isnan(a); isinf(a); isfinite(a); a = b; a < b; a = 0; a >= 0
    a IN (0, 1.5); a::BOOLEAN; a::BIGINT; TRY_CAST(a AS TINYINT); TRY_CAST(a AS UINTEGER); TRY_CAST(a AS DECIMAL(9,2))
    a::DECIMAL(18,3)"""
_PARTS = """year(a); quarter(a); month(a); day(a); dayofweek(a); dayofyear(a); isodow(a); week(a); dayname(a)
    monthname(a); last_day(a); hour(a); minute(a); second(a); millisecond(a); microsecond(a); epoch(a); isfinite(a)
    date_trunc('year', a); date_trunc('quarter', a); date_trunc('week', a); date_trunc('day', a); date_trunc('hour', a)
    date_trunc('milliseconds', a); a::DATE; a::TIMESTAMP; a::TIMESTAMPTZ; a + INTERVAL 1 MONTH; a - INTERVAL 36 HOUR"""
_LOCAL = """decade(a); century(a); isoyear(a); yearweek(a); a + b; a - b; time_bucket(INTERVAL 7 DAY, a)
    date_diff('year', a, '2024-03-01'); date_diff('quarter', a, '2024-03-01'); date_diff('month', a, '2024-03-01')
    date_diff('week', a, '2024-03-01'); date_diff('day', a, '2024-03-01'); date_diff('minute', a, '2024-03-01')"""


def _pairs(type_name, values, others=None):
    return {"a": (type_name, values.split()), "b": (type_name, (others or values).split())}


SWEEPS = {
    "tinyint": Sweep(_pairs("TINYINT", _INTEGERS), f"{_WHOLE}; {_BITS}; {_SIGNED}"),
    "bigint": Sweep(
        _pairs("BIGINT", _LONGS), f"{_WHOLE}; {_BITS}; {_SIGNED}; round(a % 1000, -1); trunc(a % 1000, -2)"
    ),
    "uinteger": Sweep(_pairs("UINTEGER", "0 1 3 31 32 65536 4294967295"), f"{_WHOLE}; {_BITS}"),
    "ubigint": Sweep(_pairs("UBIGINT", "0 1 3 9007199254740993 9223372036854775807"), _WHOLE),
    "hugeint": Sweep(_pairs("HUGEINT", "0 -1 7 -9007199254740993 9223372036854775807"), f"{_WHOLE}; -a"),
    "double": Sweep(
        _pairs("DOUBLE", _DOUBLES, "0 3 -0.0 -0.7 inf nan"),
        f"{_FLOATING}; sqrt(a); degrees(a); radians(a); a::FLOAT; TRY_CAST(a AS FLOAT); greatest(a, b)",
    ),
    "float": Sweep(
        _pairs("FLOAT", "0 0.1 -0.0 2.5 -0.7 16777216 3.4e38 1e-45 inf nan"), f"{_FLOATING}; a::DOUBLE; least(a, b)"
    ),
    "decimal": Sweep(
        _pairs("DECIMAL(18,4)", _DECIMALS),
        """a + b; a - b; a * b; a / b; a % b; -a; abs(a); floor(a); ceil(a); trunc(a); round(a); round(a, 3)
        round(a, -1); trunc(a, 2); a::DOUBLE; a::BIGINT; a::VARCHAR; a::DECIMAL(6,3); a::DECIMAL(38,10)::DOUBLE
        TRY_CAST(a AS DECIMAL(4,4))::VARCHAR; TRY_CAST(a AS UTINYINT); a::DECIMAL(30,6) * b; a::BOOLEAN""",
    ),
    "text": Sweep(
        {"a": ("VARCHAR", _TEXTS), "b": ("VARCHAR", _NEEDLES)},
        r"""upper(a); lower(a); length(a); strlen(a); trim(a); ltrim(a); rtrim(a); trim(a, b); ltrim(a, b); rtrim(a, b)
        instr(a, b); contains(a, b); starts_with(a, b); ends_with(a, b); replace(a, b, '$1'); translate(a, b, '🙂')
        a LIKE b; a ILIKE b; a LIKE '%🙂_'; a LIKE '%\%'; a LIKE 'a!%%' ESCAPE '!'; a ILIKE '%i%'; a ILIKE '%οδοσ'
        a || b; concat(a, b); concat_ws(b, a, a); ascii(a); unicode(a); md5(a); sha256(a); hex(encode(a)); a < b
        reverse(a); string_split(a, b); split_part(a, b, 2); greatest(a, b); lpad(a, 8, b); rpad(a, 3, b)
        a = 'it''s ${x} :p ? {0}'; a || '${spark.app.name} \u0041 \'; a = 'a' || chr(0) || 'b'
        regexp_matches(a, 'x$'); regexp_matches(a, '^.{4}$'); regexp_full_match(a, '[^🙂]*'); regexp_matches(a, '\s\w')
        regexp_extract(a, '(b|bc)(a)?', 1); regexp_extract(a, 'a.*?c'); regexp_replace(a, 'b*', '[\0]')
        regexp_replace(a, '(a)|(c)', '\2\11$\\', 'g')""",
    ),
    "positions": Sweep(
        {
            "a": ("VARCHAR", ["", "é🙂cde"]),
            "b": ("BIGINT", ["-9", "-5", "-2", "0", "1", "3", "9"]),
            "c": ("BIGINT", ["-9", "-2", "0", "2", "9"]),
        },
        """substring(a, b); substring(a, b, c); substring(a, 2, c); substring(a, 0, 2); left(a, b); right(a, b)
        repeat(a, b); lpad(a, b::INTEGER, 'é*'); rpad(a, b::INTEGER, '*')
        chr((abs(b) * 14287)::INTEGER); [1, NULL, c][b]
        range(b, c); generate_series(b, 3, c); list_contains([b, 2], c); list_filter([b, c], lambda v, i: v > i)""",
    ),
    "spellings": Sweep(
        {
            "a": (
                "VARCHAR",
                ["0", "-0", " +12\t", "2.5", "-2.5", "127.5", "1_000", ".5", "0.005", "9" * 19, "x", "", "Yes"],
            )
        },
        """a::BOOLEAN; TRY_CAST(a AS BOOLEAN); replace(a, '.5', '1')::BIGINT; TRY_CAST(nullif(a, '.5') AS TINYINT)
        TRY_CAST(nullif(a, '1_000') AS DECIMAL(5,2)); nullif(a, '1_000')::DOUBLE""",
    ),
    "date": Sweep({"a": ("DATE", _DAYS + _FAR), "b": ("INTERVAL", _INTERVALS)}, f"{_PARTS}; {_LOCAL}; a + 1; a - a"),
    "timestamp": Sweep(
        {"a": ("TIMESTAMP", _STAMPS + _FAR), "b": ("INTERVAL", _INTERVALS)},
        f"{_PARTS}; {_LOCAL}; epoch_ms(a); epoch_us(a); a::TIME; a - TIMESTAMP '2000-01-01 12:00:00'",
    ),
    "zoned": Sweep({"a": ("TIMESTAMPTZ", _STAMPS + _FAR)}, f"{_PARTS}; epoch_ms(a); a AT TIME ZONE 'UTC'"),
    "instants-as-text": Sweep(
        {"a": ("TIMESTAMP", _STAMPS + _DAYS)},
        """a::VARCHAR; a::DATE::VARCHAR; a::TIMESTAMPTZ::VARCHAR; a::TIME::VARCHAR; a::VARCHAR::TIMESTAMP
        (a::VARCHAR || '+05:30')::TIMESTAMPTZ; (a::VARCHAR || '-08')::TIMESTAMP; a::VARCHAR::DATE
        a::TIME::VARCHAR::TIME
        strftime(a, '%Y''%y{%m}%d %j %H %I%p %M:%S.%f %a %A %b %B'); make_date(year(a) - 1, month(a), day(a))""",
    ),
    "units": Sweep(
        {"a": ("TIMESTAMP_NS", ["1969-12-31 23:59:59.9999995", "2024-01-31 12:30:45.123456789", "infinity"])},
        "a::TIMESTAMP; a; a < '2000-01-01'::TIMESTAMP",
    ),
    "interval": Sweep(
        {"a": ("INTERVAL", _INTERVALS), "b": ("INTERVAL", _INTERVALS), "c": ("TIME", ["00:00:00", "24:00:00"])},
        "a + b; a - b; -a; a * 3; a = b; a < b; c + a; c - a; hour(c); c::VARCHAR; DATE '2024-02-28' + c",
    ),
    "nested": Sweep(
        {
            "a": ("INTEGER[]", ["[]", "[NULL]", "[1]", "[1, NULL]", "[1, 2]"]),
            "b": ("INTEGER[]", ["[]", "[NULL]", "[1, NULL]", "[2]"]),
        },
        """a = b; a < b; a >= b; a IS DISTINCT FROM b; {'x': a, 'y': 1} < {'x': b, 'y': 1}; [a] < [b]; len(a)
        a::VARCHAR[]; {'a.b': a, 'F0': b}.F0; (a, b)""",
    ),
}

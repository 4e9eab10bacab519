"""Awkward values of each type, and the expressions that SQLite computes over them."""

from dataclasses import dataclass


@dataclass(frozen=True)
class Sweep:
    """Expressions over `a` and `b`, which take every pair of their values and NULL."""

    a: tuple
    b: tuple
    expressions: list


def values(type_name, texts):
    return type_name, texts.split("|") if isinstance(texts, str) else texts


def each(form, words):
    return [form.format(word) for word in words.split()]


def integers(type_name, least, most):
    near = (least, least + 1, -15, -7, -1, 0, 1, 2, 5, 25, most - 1, most)
    return values(type_name, [str(number) for number in dict.fromkeys(near) if number >= least])


def decimals(width, scale):
    most = "9" * (width - scale) + "." + "9" * scale
    unit = "0." + "1".rjust(scale, "0")
    small = ["0", "0.5", "-0.5", "0.05", "-0.45"] + (["1", "-1", "2.5", "-2.5", "15", "-25"] if width > scale else [])
    return values(f"DECIMAL({width}, {scale})", [most, "-" + most, unit, "-" + unit, *small])


NONE = values("INTEGER", [])
INTEGERS = {
    name: integers(name, -(2 ** (bits - 1)), 2 ** (bits - 1) - 1)
    for name, bits in {"TINYINT": 8, "SMALLINT": 16, "INTEGER": 32, "BIGINT": 64}.items()
} | {
    "UTINYINT": integers("UTINYINT", 0, 2**8 - 1),
    "UINTEGER": integers("UINTEGER", 0, 2**32 - 1),
    "UBIGINT": integers("UBIGINT", 0, 2**64 - 1),
    "HUGEINT": integers("HUGEINT", 1 - 10**38, 10**38 - 1),
}
DECIMALS = {f"decimal-{w}-{s}": decimals(w, s) for w, s in [(4, 2), (3, 3), (9, 2), (18, 4), (19, 2), (38, 10)]}
_REALS = "0|-0.0|nan|inf|-inf|0.5|-0.5|1|-1|1.5|2.5|-2.5|0.1|1.005|127.5|-128.5|255.5|1e-4|1e-5|1e15|1e16|16777217"
DOUBLES = values(
    "DOUBLE",
    _REALS + "|5e-324|1.7976931348623157e308|0.49999999999999994|2147483647.5|-2147483648.4|9223372036854775808|1e38",
)
FLOATS = values("FLOAT", _REALS + "|1e-45|3.4028235e38|2147483648|123456789")
DIGITS = values("INTEGER", "-400|-3|-1|0|1|2|17|400")
COUNTS = values("BIGINT", "-9223372036854775807|-4294967296|-9|-3|-1|0|1|2|4|9|4294967295|4294967296")
TEXTS = values(
    "VARCHAR",
    [
        "",
        " ",
        "a",
        "A",
        "abc",
        "aXbXc",
        "aaa",
        "  a b  ",
        "\xa0a\u3000",
        "\ta\n",
        "ß",
        "İi",
        "ǅ",
        "éx",
        "a\r\nb",
        "日本語",
        "🙂a🙂",
        "𐐀",
        "\uffff",
        "a\x00b",
        "\x00",
        "50%",
        "a_c",
        "a\\c",
        "NaN",
        "10",
        "it's",
    ],
)
PATTERNS = values("VARCHAR", "|%|_|__|a%|%c|%X%|a_c|_%_|%_a%|a\\_c|50\\%|a\\\\c|A%C|%🙂|İ_|a\0b|%\0%|𐐨")
_DAYS = (
    "1970-01-01|1969-12-31|2024-02-29|2024-01-31|2023-03-31|2021-01-03|2024-12-30|1900-03-01|1582-10-10|0001-01-01"
    "|0001-12-31 (BC)|0044-03-15 (BC)|0101-01-01 (BC)|9999-12-31|10000-01-01|infinity|-infinity"
)
DATES = values("DATE", _DAYS + "|5000000-06-15")
_STAMPS = _DAYS + (
    "|1969-12-31 23:59:59.9995|2024-01-31 23:59:59.999999|2024-03-10 02:30:00.25|0044-03-15 (BC) 12:34:56.7"
    "|1969-12-31 22:30:30|290000-01-01 00:00:00.000001"
)
TIMESTAMPS = values("TIMESTAMP", _STAMPS)
INSTANTS = values("TIMESTAMPTZ", _STAMPS)
TIMES = values("TIME", "00:00:00|00:00:00.000001|12:34:56.5|23:59:59.999999|24:00:00")
INTERVALS = values(
    "INTERVAL",
    "0 days|1 month|-1 month|13 months -1 day|1 year|36 hours|-1 microsecond|1 month 1 day 1 hour|9000 years",
)
SPELLINGS = values(
    "VARCHAR",
    "|0|-0|+5| 12 |007|1.|.5|-.5|2.5|-2.5|1.005|127.5|128|-129|1e3|1e|1_000|0x1F|12x|-|.|abc|9223372036854775808|1e400"
    "|1e-400|nan|-inf|Infinity|true|false|T|yes|1|2024-02-29|2023-02-29|0000-01-01|2024-2-9|2024/02/29|epoch"
    "|2024-02-29 13:05|2024-02-29T13:05:07|2024-02-29 13:05:07.1234569|2024-02-29T23:05:07Z|2024-02-29 24:00:00"
    "|2024-02-29 23:05:07-02:00|2024-02-29 |2024-02-29Z|13:05|13:05:07.5|24:00:00|13:05:60",
)

COMPARISONS = ["a = b", "a < b", "a >= b", "a IS DISTINCT FROM b", "greatest(a, b)", "least(a, b, NULL)"]
ARITHMETIC = each("a {} b", "+ - * / // %")
NUMBER_TYPES = "TINYINT INTEGER BIGINT UTINYINT UBIGINT DECIMAL(4,1) DECIMAL(18,3) DECIMAL(30,2) DOUBLE BOOLEAN"
CASTS = each("a::{}", NUMBER_TYPES + " FLOAT") + each("TRY_CAST(a AS {})", NUMBER_TYPES)
ROUNDING = each("{}(a)", "abs sign floor ceil trunc round") + each("round(a, {})", "0 1 3")
DATE_PARTS = each(
    "{}(a)",
    "year quarter month day dayofweek dayofyear isodow week isoyear yearweek decade century dayname monthname last_day "
    "epoch",
)
TIME_PARTS = each("{}(a)", "hour minute second millisecond microsecond")
UNITS = "year quarter month week day hour minute second"
CALENDAR = [
    *DATE_PARTS,
    *each("date_trunc('{}', a)", UNITS),
    *each("a::{}", "DATE TIMESTAMP TIMESTAMPTZ VARCHAR"),
    "strftime(a, '%Y-%m-%d %H:%M:%S.%f {0} %j %a %A %b %B %%')",
]
CLOCK = [*CALENDAR, *TIME_PARTS, "epoch_ms(a)", "epoch_us(a)"]
DIFFERENCES = ["a - b", *each("date_diff('{}', a, b)", UNITS), *COMPARISONS]

SWEEPS = {
    **{f"{name}-pairs": Sweep(a, a, ARITHMETIC + COMPARISONS) for name, a in (INTEGERS | DECIMALS).items()},
    **{name: Sweep(a, NONE, [*CASTS, *ROUNDING, "a::VARCHAR"]) for name, a in INTEGERS.items()},
    **{name: Sweep(a, NONE, [*CASTS, *ROUNDING, "a::VARCHAR", "-a"]) for name, a in DECIMALS.items()},
    "tens": Sweep(decimals(9, 2), NONE, each("round(a, {})", "-1 -2 -6")),
    **{
        f"{name}-tens": Sweep(INTEGERS[name], NONE, each("round(a, {})", "-1 -2"))
        for name in ("TINYINT", "INTEGER", "BIGINT")
    },
    "bits": Sweep(INTEGERS["TINYINT"], INTEGERS["BIGINT"], ["a & b", "a | b", "xor(a, b)", "~a", "~b", "-a", "-b"]),
    "mixed-scales": Sweep(decimals(18, 4), decimals(4, 2), ARITHMETIC + COMPARISONS),
    "decimal-and-integer": Sweep(decimals(9, 2), INTEGERS["BIGINT"], ARITHMETIC + COMPARISONS),
    "double-pairs": Sweep(DOUBLES, DOUBLES, [*ARITHMETIC, *COMPARISONS, "pow(a, b)", "atan2(a, b)", "log(a, b)"]),
    "float-pairs": Sweep(FLOATS, FLOATS, ARITHMETIC + COMPARISONS),
    **{
        name: Sweep(
            a,
            NONE,
            [
                *CASTS,
                *ROUNDING,
                "-a",
                "a * pi()",
                "CASE WHEN NOT isnan(a) THEN a::VARCHAR END",
                "to_timestamp(a)",
                *each("{}(a)", "isinf isfinite sqrt cbrt exp ln log log2 sin cos tan asin acos atan degrees radians"),
            ],
        )
        for name, a in {"double": DOUBLES, "float": FLOATS}.items()
    },
    "double-digits": Sweep(DOUBLES, DIGITS, ["round(a, b)"]),
    "float-digits": Sweep(FLOATS, DIGITS, ["round(a, b)"]),
    "boolean": Sweep(values("BOOLEAN", "true|false"), NONE, [*CASTS, "a::VARCHAR"]),
    "text": Sweep(TEXTS, NONE, each("{}(a)", "length strlen upper lower trim ltrim rtrim reverse ascii unicode")),
    "text-pairs": Sweep(
        TEXTS,
        TEXTS,
        [
            *each("{}(a, b)", "trim ltrim rtrim starts_with ends_with contains instr concat"),
            "a || b",
            "replace(a, b, 'é')",
            "translate(a, b, 'é1')",
            "concat_ws(b, a, NULL, a)",
            *COMPARISONS,
            *each("split_part(a, b, {})", "1 2 -1 0 9"),
            "lpad(a, 5, b)",
            "rpad(a, 4, b)",
        ],
    ),
    "positions": Sweep(
        TEXTS,
        COUNTS,
        each("{}(a, b)", "substring left right")
        + each("substring(a, b, {})", "-2 0 1 3")
        + each("substring(a, {}, b)", "-4 -1 0 2"),
    ),
    "lengths": Sweep(TEXTS, DIGITS, ["repeat(a, b)", "lpad(a, b, 'é.')", "rpad(a, b, '')"]),
    "code-points": Sweep(
        values("INTEGER", "-1|0|127|128|2047|2048|55296|65535|65536|1114111|1114112"), NONE, ["chr(a)"]
    ),
    "patterns": Sweep(
        TEXTS,
        PATTERNS,
        [
            f"a {no} {like} b {escape}"
            for no in ("", "NOT")
            for like in ("LIKE", "ILIKE")
            for escape in ("", "ESCAPE '\\'")
        ],
    ),
    "open-escape": Sweep(values("VARCHAR", "|a|ab|b"), values("VARCHAR", "!|a!|%!"), ["a LIKE b ESCAPE '!'"]),
    "spellings": Sweep(
        SPELLINGS,
        NONE,
        each("TRY_CAST(a AS {})", NUMBER_TYPES + " HUGEINT FLOAT DATE TIME TIMESTAMP TIMESTAMPTZ")
        + each("a::{}", "INTEGER DATE"),
    ),
    "date": Sweep(DATES, NONE, CALENDAR),
    "timestamp": Sweep(TIMESTAMPS, NONE, [*CLOCK, "a::TIME"]),
    "timestamptz": Sweep(INSTANTS, NONE, CLOCK),
    "time": Sweep(TIMES, INTERVALS, [*TIME_PARTS, "a::VARCHAR", "a + b", "a - b"]),
    "date-pairs": Sweep(DATES, DATES, DIFFERENCES),
    "timestamp-pairs": Sweep(TIMESTAMPS, TIMESTAMPS, DIFFERENCES),
    "date-and-days": Sweep(DATES, INTEGERS["INTEGER"], ["a + b", "b + a", "a - b"]),
    "date-and-time": Sweep(DATES, TIMES, ["a + b"]),
    "date-and-interval": Sweep(values("DATE", _DAYS), INTERVALS, ["a + b", "b + a", "a - b"]),
    "timestamp-and-interval": Sweep(TIMESTAMPS, INTERVALS, ["a + b", "b + a", "a - b"]),
    "timestamptz-and-interval": Sweep(
        INSTANTS,
        values("INTEGER", "-13|-1|0|1|36"),
        [*each("a + INTERVAL (b) {}", "YEAR MONTH DAY HOUR"), "a - INTERVAL 1 MONTH", "a - INTERVAL '1 day -1 hour'"],
    ),
    "intervals": Sweep(
        values("INTERVAL", "1 month -2 days|3 hours"),
        DIGITS,
        ["a * b", "b * a", "-a", "a + a", "a - INTERVAL 1 DAY", *each("INTERVAL (b) {}", "YEAR MONTH WEEK DAY HOUR")],
    ),
    "make-date": Sweep(
        values("BIGINT", "-1|0|1900|2024|5881580|9999999999"),
        values("BIGINT", "0|1|2|12|13|29|31"),
        ["make_date(a, b, 29)", "make_date(a, 2, b)"],
    ),
}

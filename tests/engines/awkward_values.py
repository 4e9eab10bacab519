"""Values on which engines tend to differ, as text that DuckDB casts to the type. Each kind also has a NULL."""

import random
import struct

_seeded = random.Random(4)


def _words(text):
    return text.split()


def _integers(bits):
    most = 2 ** (bits - 1) - 1
    small = [0, 1, -1, 2, -2, 7, -7, 15, -15, 127, 128, -129, 255, 256]
    return [*small, most, most - 1, -most, -most - 1, most // 2 + 1, int(most**0.5) + 1]


def _decimals(width, scale):
    def spelled(units):
        digits = str(abs(units)).rjust(scale + 1, "0")
        return "-" * (units < 0) + (f"{digits[:-scale]}.{digits[-scale:]}" if scale else digits)

    most, one = 10**width - 1, 10**scale
    units = [0, 1, -1, one // 2, -one // 2, one, -one, one * 5 // 2, -one * 3 // 2, one * 15, 5, -25, most, -most]
    units += [2**53 + 1, -(2**53) - 2, -(2**53 + 2) * one, 2**63 * one, 32767 * one + one // 2]
    units += [_seeded.randrange(-(10**digits), 10**digits) for digits in (3, width // 2, width - 1, width, 17, 18)]
    return [spelled(each) for each in dict.fromkeys(units) if abs(each) <= most]


def _any_doubles(count):
    bits = [struct.unpack("d", _seeded.randbytes(8))[0] for _ in range(count)]
    everyday = [round(_seeded.uniform(-1, 1) * 10 ** _seeded.randrange(15), _seeded.randrange(9)) for _ in range(count)]
    halves = [_seeded.randrange(2**52) / 2 ** _seeded.randrange(1, 12) for _ in range(count)]
    return [repr(each) for each in bits + everyday + halves]


_NOT_FINITE = ["nan", "inf", "-inf"]
_DAYS = _words("""2024-02-29 2024-01-31 2023-03-31 2020-12-31 2021-01-03 2024-12-30 2000-01-01 1970-01-01
                1969-12-31 1900-03-01 1582-10-10 0987-06-05 0001-01-01 9999-12-31 12345-06-07 infinity -infinity""")
_DAYS_BC = ["0001-12-31 (BC)", "0001-01-01 (BC)", "0005-02-29 (BC)", "0101-06-15 (BC)"]
_STAMPS = [
    *_DAYS[:3],
    *_words("2024-03-10T10:00:00 2024-03-10T09:59:59.999999 2024-11-03T08:30:00 1969-12-31T23:59:59.5"),
    *_words("1969-12-31T23:59:59.9995 1970-01-01T00:00:00.0006 2021-01-03T12:30:45.12 1582-10-10T01:02:03.004"),
    *_words("0001-01-01T00:00:00 9999-12-31T23:59:59.999999 200000-01-01T00:00:01.000001 infinity -infinity"),
    "0001-12-31 (BC) 23:59:59.999999",
    "0044-03-15 (BC) 12:00:00",
]

# By name: DuckDB's type, and the values.
VALUES = {
    "bool": ("BOOLEAN", ["true", "false"]),
    "int2": ("SMALLINT", _integers(16)),
    "int4": ("INTEGER", [*_integers(32), 32768, 2**24 + 1]),
    "int8": ("BIGINT", [*_integers(64), 2**31, 2**53 + 1, -(2**53) - 2, 2**60 + 2**36 + 1]),
    "count": ("INTEGER", [0, 1, 2, 3, 5, 12, 31, -1, -2, -3, -5, -400]),
    "year": ("INTEGER", [2024, 2023, 1, 0, -1, -4, 12345]),
    "fraction": ("DECIMAL(4,4)", _decimals(4, 4)),
    "small": ("DECIMAL(7,2)", _decimals(7, 2)),
    "money": ("DECIMAL(18,4)", _decimals(18, 4)),
    "wide": ("DECIMAL(38,10)", _decimals(38, 10)),
    "fine": ("DECIMAL(30,18)", _decimals(30, 18)),
    "whole": ("DECIMAL(38,0)", _decimals(38, 0)),
    "float": ("FLOAT", ["0", "-0.0", "0.1", "-1.5", "2.5", "0.49999997", "8388609", "3.4e38", "1e-45", *_NOT_FINITE]),
    "double": (
        "DOUBLE",
        _words("""0 -0.0 1 -1 0.5 -0.5 1.5 -2.5 0.49999999999999994 -0.3 0.1 2.675 1.005 -1250 0.0001 0.00001
                4503599627370497 999999999999999.9 1e15 1e23 -32768.4 -2147483648.4 2147483647.4
                9223372036854775808 -9223372036854775808 1.7976931348623157e308 5e-324""")
        + _NOT_FINITE,
    ),
    "doubles": ("DOUBLE", _any_doubles(300)),
    "text": (
        "VARCHAR",
        [
            *["", " ", "a", "A", "a ", " a", "ab", "aaa", "a,b,,c", "%", "_", "a%", "a_b", "\\", "a\\b", "'", "a\nb"],
            *["\ta\u00a0\u3000", "é", "e\u0301", "Éß", "İı\u212a", "ΑΣ", "ǅ", "😀a😀", "\ufffd", "10", "{0}"],
        ],
    ),
    "short": ("VARCHAR", ["", "a", "aa", ",", "é😀", "ab"]),
    "pattern": (
        "VARCHAR",
        ["", "%", "_", "a%", "%A", "%__", "_\\_%", "\\%", "%\\\\%", "a\\", "é%", "i_k", "ασ", "a_b"],
    ),
    "numeral": (
        "VARCHAR",
        [
            *_words("""0 -0 +7 007 127 128 -128 -129 2147483647 2147483648 -2147483648 9223372036854775807
                9223372036854775808 -9223372036854775808 1_000 2.5 -2.5 2.49 -0.5 7. .5 -.5 127.5 -128.4
                2147483647.5 99.995 99.994 -99.995 0.005 0.00499999999999999999 1.23456789012345678901234567890
                123456789012345678901234567890123456789 1e3 1E-2 1.5e+1 0x1F 0b11 1__0 _1 1_ 1e 1e400 1e-400 - +
                . --1 1-1 1,5 12abc twelve NaN nan -nan inf -inf Infinity infinite १२"""),
            *["", " ", " 12 ", "\t12\n", "1 2", "- ", "\u00a012", "1\n2"],
        ],
    ),
    "truth": ("VARCHAR", [*_words("true TRUE t T false F yes NO y n 1 0 on off 2 tr 01"), "", " true", "true "]),
    "moment": (
        "VARCHAR",
        [
            *_words("""2024-02-29 2023-02-29 2024-1-5 0000-01-01 0001-01-01 2024-13-01 2024-01-00 2024/01/05 20240105
                today epoch infinity -infinity 2024-03-10T02:30:00 2024-03-10T02:30:00Z
                2024-03-10T23:30:00.123456-08 24:00:00 12:30 23:59:59.999999 00:00:00.1234567
                550e8400-E29B-41d4-a716-446655440000 550e8400e29b41d4a716446655440000"""),
            *[
                "",
                "2024-03-10 02:30",
                "2000-01-01 00:00:00+05:30",
                "2024-01-01 24:00:00",
                "2024-01-01 00:00:00.1234567",
            ],
        ],
    ),
    "date": ("DATE", _DAYS + _DAYS_BC),
    "time": ("TIME", ["00:00:00", "12:00:00.25", "01:02:03.004", "23:59:59.999999", "24:00:00"]),
    "stamp": ("TIMESTAMP", _STAMPS),
    "instant": ("TIMESTAMPTZ", _STAMPS),
    "midnight": (
        "TIMESTAMPTZ",
        [
            f"{day} {time}"
            for day in ("1970-01-01", "2024-01-31", "2024-03-01", "9999-12-31")
            for time in (
                "00:00:00",
                "00:00:00.000001",
                "00:00:00.0006",
                "00:00:00.001",
                "23:59:59.9995",
                "23:59:59.999",
            )
        ],
    ),
    "span": (
        "INTERVAL",
        [
            *["0 days", "1 month", "30 days", "-1 month", "1 month -1 day", "29 days", "1 day -1 hour", "23 hours"],
            *[
                "24 hours",
                "-36 hours",
                "13 months 45 days 49 hours",
                "-1 microsecond",
                "29 days 48 hours",
                "1 month 1 day",
            ],
        ],
    ),
    "blob": ("BLOB", ["", "a", "ab", "\\x00", "\\xFF\\x00"]),
    "uuid": ("UUID", [f"{first}0000000-0000-0000-0000-00000000000a" for first in "078f"]),
}

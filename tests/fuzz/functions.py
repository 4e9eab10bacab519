"""The forms that expressions take, by the kind of their result.

In a form, `{text}` is an argument of that kind, `{same}` one of the result's kind, and `{any}` one of a kind that is
drawn once for the form. `{0}` repeats the first argument. `{signed}` is a double whose sign shows even when it is zero.
A name in WORDS stands for one of its words. Only the forms in RISKY can fail.
"""

# fmt: off
WORDS = {
    "compare": ["=", "=", "<>", "<>", "<", "<=", ">", ">=", "IS DISTINCT FROM", "IS NOT DISTINCT FROM"],
    "order": ["=", "<>", "<", "<=", ">", ">="],
    "not": ["", "NOT "],
    "count": ["0", "1", "2", "3", "5"],
    "position": ["-3", "-1", "0", "1", "1", "2", "4"],
    "digits": ["-1", "0", "1", "2", "3"],
    "like": ["LIKE", "LIKE", "NOT LIKE", "ILIKE", "NOT ILIKE"],
    "pattern": ["'a%'", "'A%'", "'%b'", "'_'", "'a_'", "'%'", "''", "'a'", "'%a%'", "'_%_'", "'%\\%'", "'é%'",
                "'a_b'", "'% '", "'%ß%'", "'i%'", "'[a]%'", "'a*'"],
    "escaped": ["'a!%' ESCAPE '!'", "'%!_' ESCAPE '!'", "'%\\\\%' ESCAPE '\\'", "'a\\%%' ESCAPE '\\'"],
    "regex": ["'^a'", "'[A-Z]'", "'b$'", "'^.$'", "'\\d+'", "'a.b'", "'\\w'"],
    "filler": ["'*'", "'ab'", "'😀'", "' '"],
    "trim": ["trim", "ltrim", "rtrim"],
    "pad": ["lpad", "rpad"],
    "extreme": ["greatest", "least"],
    "whole": ["floor", "ceil", "round", "trunc"],
    "sign": ["+", "-"],
    "calendar": ["quarter", "month", "day", "dayofweek", "isodow", "week"],
    "long": ["year", "dayofyear", "isoyear", "decade", "century", "millennium", "yearweek"],
    "clock": ["hour", "minute", "second"],
    "fraction": ["millisecond", "microsecond"],
    "period": ["year", "quarter", "month", "week", "day", "decade"],
    "unit": ["year", "quarter", "month", "week", "day", "hour", "minute", "second", "millisecond"],
    "interval": ["INTERVAL 1 MONTH", "INTERVAL 1 YEAR", "INTERVAL 13 MONTH", "INTERVAL 1 DAY", "INTERVAL 36 HOUR",
                 "INTERVAL '1 month 1 day'", "INTERVAL '-1 month 2 hours'", "INTERVAL '0.5 seconds'"],
    "format": ["'%Y-%m-%d'", "'%Y-%m'", "'%d/%m/%Y %H:%M:%S'", "'%j'"],
    "integer": ["TINYINT", "SMALLINT", "INTEGER", "BIGINT"],
    "scaled": ["DECIMAL(18,0)", "DECIMAL(18,1)", "DECIMAL(20,2)", "DECIMAL(24,6)"],
}

OF_EVERY_KIND = [
    "CASE WHEN {bool} THEN {same} ELSE {same} END", "CASE WHEN {bool} THEN {same} END",
    "CASE WHEN {bool} THEN {same} WHEN {bool} THEN {same} ELSE {same} END",
    "CASE {any} WHEN {any} THEN {same} ELSE {same} END",
    "coalesce({same}, {same})", "coalesce({same}, {same}, {same})", "nullif({same}, {same})",
    "{extreme}({same}, {same})",
]

# What most conditions are made of.
COMPARISONS = [
    "({any} {compare} {any})", "({any} {compare} {any})", "({any} {compare} {any})", "({any} IS {not}NULL)",
    "({any} {not}IN ({any}, {any}, {any}))", "({any} {not}BETWEEN {any} AND {any})",
    "({bool} OR {bool})", "({bool} OR {bool})", "({bool} AND {bool})", "(NOT {bool})",
    "(({bool} AND {bool}) OR ({0} AND {bool}))",
]

FORMS = {
    "bool": [
        "({int} {compare} {decimal})", "({big} {compare} {int})", "({big} {compare} {double})",
        "({decimal} {compare} {double})", "({int} {compare} {double})", "({date} {compare} {timestamp})",
        "({timestamp} {compare} {instant})", "({date} {compare} {instant})",
        "({bool} IS {not}TRUE)", "({bool} IS {not}FALSE)", "CAST({int} AS BOOLEAN)", "TRY_CAST({text} AS BOOLEAN)",
        "({text} {like} {pattern})", "({text} {like} {pattern})", "({text} {like} {text})", "({text} {like} {escaped})",
        "starts_with({text}, {text})", "ends_with({text}, {text})", "contains({text}, {text})",
        "regexp_matches({text}, {regex})", "isnan({double})", "isinf({double})", "isfinite({double})",
    ],
    "int": [
        "({int} + {int})", "({int} - {int})", "({int} * {int})", "({int} // {int})", "({int} % {int})", "(- {int})",
        "abs({int})", "sign({int})", "sign({big})", "sign({decimal})", "sign({double})", "({big} % 7)",
        "({int} & {int})", "({int} | {int})", "round({int}, {digits})", "CAST({bool} AS INTEGER)",
        "CAST({int} AS BIGINT)", "CAST({decimal} % 10 AS INTEGER)",
        "length({text})", "strlen({text})", "instr({text}, {text})",
        "{calendar}({date})", "{calendar}({timestamp})", "{calendar}({instant})", "{clock}({timestamp})",
        "{clock}({instant})", "extract({calendar} FROM {date})", "date_part('{clock}', {timestamp})",
        "CASE WHEN {big} BETWEEN -100 AND 100 THEN CAST({0} AS {integer}) END",
        "CASE WHEN abs({double}) < 100 THEN CAST({0} AS {integer}) END",
        "CASE WHEN {text} IN ('7', '12', '-3', ' 4 ', '1.5') THEN CAST({0} AS INTEGER) ELSE {int} END",
    ],
    "big": [
        "CAST({int} AS BIGINT)", "({big} // 2)", "({big} // (-3))", "({big} % 4294967296)", "({big} & {big})",
        "({int} * 4294967296)", "CAST({decimal} AS BIGINT)", "ascii({text})", "unicode({text})",
        "TRY_CAST({text} AS {integer})", "TRY_CAST({double} AS {integer})", "TRY_CAST({big} AS {integer})",
        "{long}({date})", "{long}({timestamp})", "{long}({instant})", "{fraction}({timestamp})", "({date} - {date})",
        "date_diff('{period}', {date}, {date})", "date_diff('{unit}', {timestamp}, {timestamp})",
        "date_diff('{unit}', {instant}, {instant})", "date_sub('{unit}', {timestamp}, {timestamp})",
        "epoch_ms({timestamp})",
        "CASE WHEN {big} BETWEEN -4294967296 AND 4294967296 THEN CAST({0} AS BIGINT) * {int} END",
        "CASE WHEN {big} < 0 THEN {0} + 1 ELSE {0} - 1 END",
    ],
    "decimal": [
        "({decimal} + {decimal})", "({decimal} - {decimal})", "({decimal} * 1.5)", "({decimal} * {int})",
        "(CAST({decimal} AS DECIMAL(19,2)) * CAST({decimal} AS DECIMAL(19,3)) % 1000)", "({decimal} + {int})",
        "({decimal} % {decimal})", "(- {decimal})", "abs({decimal})", "{whole}({decimal})",
        "round({decimal}, {digits})", "trunc({decimal}, {digits})", "CAST({decimal} AS {scaled})",
        "CAST({int} AS {scaled})", "TRY_CAST({text} AS DECIMAL(9,2))", "TRY_CAST({decimal} AS DECIMAL(3,1))",
        "CASE WHEN abs({double}) < 1000 THEN CAST({0} AS {scaled}) END",
    ],
    "double": [
        "({double} + {double})", "({double} - {double})", "({double} * {double})", "({double} / {signed})",
        "({int} / {int})", "({big} / {int})", "({decimal} / {decimal})", "({decimal} / {int})", "({double} + {int})",
        "({double} * {decimal})", "({double} % {double})", "(- {double})", "abs({double})", "{whole}({double})",
        "round({double}, {digits})", "sqrt(abs({double}))", "sqrt(abs({int}))", "power({signed}, {int})",
        "power({int}, {count})", "power({signed}, {double})", "exp({int})", "cbrt({double})",
        "CASE WHEN {double} > 0 THEN ln({0}) END", "CASE WHEN {decimal} > 0 THEN log10({0}) END",
        "CASE WHEN {double} >= 0 THEN sqrt({0}) END",
        "CAST({int} AS DOUBLE)", "CAST({big} AS DOUBLE)", "CAST({decimal} AS DOUBLE)", "CAST({decimal} AS FLOAT)",
        "CAST({double} AS DOUBLE)", "TRY_CAST({double} AS FLOAT)", "TRY_CAST({text} AS DOUBLE)",
        "epoch({timestamp})", "epoch({instant})", "epoch({timestamp} - {timestamp})",
    ],
    "text": [
        "({text} || {text})", "concat({text}, {text})", "concat({text}, {int})", "concat_ws('-', {text}, {text})",
        "upper({text})", "lower({text})", "{trim}({text})", "{trim}({text}, {text})", "reverse({text})",
        "{pad}({text}, {count}, {filler})", "{pad}({text}, CAST({int} AS INTEGER), {filler})",
        "substring({text}, {position})", "substring({text}, {position}, {count})",
        "substring({text}, {position}, {position})", "substring({text}, CAST({int} AS BIGINT), CAST({int} AS BIGINT))",
        "left({text}, {position})", "right({text}, {position})", "left({text}, CAST({int} AS BIGINT))",
        "right({text}, CAST({int} AS BIGINT))", "replace({text}, {text}, {text})", "repeat({text}, {count})",
        "split_part({text}, {filler}, {position})", "translate({text}, 'aé%', 'Xy')", "md5({text})",
        "regexp_replace({text}, {regex}, '#')",
        "CAST({int} AS VARCHAR)", "CAST({big} AS VARCHAR)", "CAST({decimal} AS VARCHAR)", "CAST({bool} AS VARCHAR)",
        "CAST({date} AS VARCHAR)", "CAST({timestamp} AS VARCHAR)", "CAST({instant} AS VARCHAR)",
        "CASE WHEN NOT isnan({signed}) THEN CAST({0} AS VARCHAR) END", "CAST(CAST({timestamp} AS TIME) AS VARCHAR)",
        "strftime({date}, {format})", "strftime({timestamp}, {format})", "dayname({date})", "monthname({date})",
    ],
    "date": [
        "({date} {sign} CAST({int} AS INTEGER))", "CAST({timestamp} AS DATE)", "CAST({instant} AS DATE)",
        "CAST(date_trunc('{period}', {date}) AS DATE)", "last_day({date})", "CAST(CAST({date} AS VARCHAR) AS DATE)",
        "TRY_CAST({text} AS DATE)", "make_date(2024, 2, CAST(abs({int}) % 29 + 1 AS INTEGER))",
    ],
    "timestamp": [
        "({timestamp} {sign} {interval})", "({date} {sign} {interval})", "date_trunc('{unit}', {timestamp})",
        "CAST({date} AS TIMESTAMP)", "CAST({instant} AS TIMESTAMP)", "({timestamp} + to_days(CAST({int} AS INTEGER)))",
        "({timestamp} + CAST({int} AS INTEGER) * {interval})", "CAST(CAST({timestamp} AS VARCHAR) AS TIMESTAMP)",
    ],
    "instant": [
        "({instant} {sign} {interval})", "date_trunc('{unit}', {instant})", "CAST({timestamp} AS TIMESTAMPTZ)",
        "CAST({date} AS TIMESTAMPTZ)",
    ],
}

# Forms that fail on some values. The second of a pair is a condition under which the first does not.
RISKY = {
    "big": [
        ("({big} + {int})", "({0} BETWEEN -1000 AND 1000)"), ("({big} - {big})", "({0} > 0 AND {1} > 0)"),
        ("({big} * {big})", "({0} BETWEEN -9 AND 9 AND {1} BETWEEN -9 AND 9)"), ("(- {big})", "({0} > -9)"),
        ("abs({big})", "({0} > -9)"), ("({big} // {int})", "({1} <> -1)"), ("({big} % {int})", "({1} <> -1)"),
        ("CAST({big} AS {integer})", "({0} BETWEEN -9 AND 9)"), ("CAST({double} AS {integer})", "(abs({0}) < 99)"),
        ("CAST({decimal} AS {integer})", "(abs({0}) < 99)"), ("CAST({text} AS {integer})", "({0} IN ('7', '12'))"),
        ("(CAST({int} AS INTEGER) * 1000000000)", "(abs({0}) < 3)"),
    ],
    "decimal": [
        ("CAST({decimal} AS DECIMAL(3,1))", "(abs({0}) < 99)"), ("CAST({big} AS DECIMAL(9,2))", "({0} IN (0, 1, 2))"),
        ("CAST({double} AS DECIMAL(9,2))", "(abs({0}) < 99)"), ("CAST({text} AS DECIMAL(9,2))", "({0} = '7')"),
    ],
    "double": [
        ("sqrt({double})", "({0} >= 0)"), ("ln({double})", "({0} > 0)"), ("ln({int})", "({0} > 0)"),
        ("CAST({text} AS DOUBLE)", "({0} IN ('7', '1.5', '1e2'))"),
    ],
    "bool": [("CAST({text} AS BOOLEAN)", "({0} = 'true')")],
    "date": [("CAST({text} AS DATE)", "({0} LIKE '2024-__-__')")],
}

# Each is an aggregate's name and its arguments.
_EXTREMES = [("min", "{same}"), ("max", "{same}")]
AGGREGATES = {
    "int": [("count", "*"), ("count", "*"), ("count", "{any}"), ("sum", "{int}"), ("sum", "{int}"), *_EXTREMES],
    "big": [("count", "{any}"), ("bit_or", "{big}"), *_EXTREMES, *_EXTREMES],
    "decimal": [("sum", "{decimal}"), ("sum", "{decimal}"), *_EXTREMES],
    # The sum of small integers is exact, so their average is rounded only once.
    "double": [("avg", "{int}"), ("avg", "{int}"), ("median", "{int}"), *_EXTREMES, *_EXTREMES],
    "text": [("string_agg", "{text}, '|' ORDER BY {0}"), ("string_agg", "{text}, '' ORDER BY {0} DESC"), *_EXTREMES],
    "bool": [("bool_and", "{bool}"), ("bool_or", "{bool}"), *_EXTREMES],
    "date": _EXTREMES, "timestamp": _EXTREMES, "instant": _EXTREMES,
}

# The arguments are small, so that no cancellation can make a rounding error large.
ROUGH_AGGREGATES = [
    "avg({decimal} % 1000)", "sum({int} / 7)", "avg({int} / 3)", "sum({double} % 1000)", "stddev_samp({int})",
    "stddev_pop({int})", "var_samp({decimal} % 100)", "var_pop({int} / 3)", "covar_pop({int}, {int})",
    "covar_samp({int}, {int})", "avg({big} % 4294967296)",
]
# fmt: on

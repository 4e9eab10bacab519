"""Every function and cast that goes to PostgreSQL gives DuckDB's value, digit for digit, or fails where DuckDB does."""

import math
import random
import re

import pytest

from tests.engines.postgres_sweep import Sweep
from tests.support import answers
from tests.support.command import attach
from tests.support.placement import platforms
from tests.support.runner import Runner


@pytest.fixture(scope="module")
def sweep(server, tmp_path_factory, request):
    failures_to_try = 30 if request.config.getoption("--full") else 1
    with (
        server.database() as database,
        database.connect() as connection,
        answers.connect() as duckdb,
        Runner(tmp_path_factory.mktemp("sweep"), pg=database.target) as runner,
    ):
        connection.execute("SET TimeZone = 'UTC'; SET synchronous_commit = off")
        yield Sweep(duckdb, connection, database.target, runner, failures_to_try)


def each(form, *words):
    return [form.replace("?", str(word)) for word in words]


def case(kinds, *groups, declines="false"):
    """A group is a list of expressions, or a text of them with semicolons between."""
    expressions = [one.strip() for group in groups for one in (group.split(";") if isinstance(group, str) else group)]
    return pytest.param(kinds, expressions, declines, id=f"{kinds}: {expressions[0]}")


ARITHMETIC = "a + b; a - b; a * b; a % b"
ORDER = "a < b; a = b; a >= b; greatest(a, b); least(a, b); nullif(a, b)"
ROUNDING = "floor(a); ceil(a); trunc(a); round(a); abs(a); -a; sign(a)"
INTEGERS = "TINYINT", "SMALLINT", "INTEGER", "BIGINT"
EXACT_TYPES = *INTEGERS, "HUGEINT", "UTINYINT", "UBIGINT", "DECIMAL(4,1)", "DECIMAL(18,6)", "DECIMAL(38,20)"
EXTREME = "(abs({0}) > 1e30 AND isfinite({0}) OR abs({0}) < 1e-30 AND {0} <> 0)"
A_EXTREME, B_EXTREME = EXTREME.format("a"), EXTREME.format("b")
PARTS = "year", "quarter", "month", "day", "dayofweek", "dayofyear", "isodow", "week", "hour", "minute", "second"
MORE_PARTS = "millisecond", "microsecond", "dayname", "monthname", "epoch", "last_day", "isfinite", "isinf"
UNITS = "year", "quarter", "MONTH", "week", "days", "hour", "minute", "second"
FORMATS = "%Y-%m-%dT%H:%M:%S.%fZ", "%y%m%d%d%j %I%p", "%a, %A %b/%B_%M%M%S%S"

NUMBERS = [
    *(
        case(f"{kind} {kind}", ARITHMETIC, ORDER, "a // b; a / b; a & b; a | b; xor(a, b); a >> b")
        for kind in ("int2", "int4", "int8")
    ),
    *(case(kind, ROUNDING, "~a; a // -1; a % -1; a % 0; round(a, 2); trunc(a, -1)") for kind in ("int2", "int8")),
    case("int4", "round(a, -1); round(a, -3); round(a, -12)", declines="abs(a / 2) > 1e9"),
    case("int2", "DATE '2000-01-01' + (a::BIGINT + 1)::INTEGER"),
    case("int2 int8", "a + b; a * b; a // b; b % a; a::BIGINT * a * a * a; a::BIGINT + a"),
    case(
        "int8 int8", each("a::HUGEINT ? b", "+", "-", "*", "//", "%"), "a::HUGEINT * b * b", declines="abs(b / 2) > 1e9"
    ),
    case("whole", "a::HUGEINT + a::HUGEINT // 2; -a::HUGEINT; abs(a::HUGEINT)", declines="abs(a) > 1e37"),
    case("small money", ARITHMETIC, ORDER, "a / b"),
    case("money money", ARITHMETIC),
    case("fraction int4", ARITHMETIC, "a < b"),
    case("wide wide", ARITHMETIC, ORDER),
    *(
        case(kind, ROUNDING, each("round(a, ?)", 0, 1, 3, 25), "trunc(a, 1); (a * 1.0)::VARCHAR; (a % 0.7)::VARCHAR")
        for kind in ("fraction", "small", "money")
    ),
    case("wide", "floor(a); ceil(a); round(a); round(a, 3); trunc(a, -2); round(a, -2)"),
    *(
        case(f"{kind} {kind}", "a + b; a - b; a * b; a / b; a // b", declines=f"{A_EXTREME} OR {B_EXTREME}")
        for kind in ("float", "double")
    ),
    case("double double", ORDER),
    *(case(kind, ROUNDING, "isnan(a); isinf(a); isfinite(a); sqrt(a)") for kind in ("float", "double", "doubles")),
    *(
        case(
            kind,
            each("round(a, ?)", 0, 2, 15, -2),
            "trunc(a, 2); trunc(a, -1); degrees(a); radians(a)",
            declines=A_EXTREME,
        )
        for kind in ("float", "double", "doubles")
    ),
]

CASTS = [
    *(
        case(kind, each("a::?", *EXACT_TYPES, "BOOLEAN", "VARCHAR"), each("TRY_CAST(a AS ?)", *EXACT_TYPES))
        for kind in ("int2", "int8", "fraction", "money", "wide")
    ),
    *(case(kind, "a::FLOAT; a::DOUBLE") for kind in ("int4", "int8", "fraction", "small", "bool", "float")),
    *(case(kind, "a::DOUBLE", declines="abs(a::DOUBLE) > 9e18") for kind in ("money", "wide", "fine", "whole")),
    case("int8", "a::HUGEINT::DOUBLE; a::UBIGINT::DOUBLE; a::UBIGINT::VARCHAR; a::HUGEINT::VARCHAR"),
    case("bool", "a::INTEGER; a::HUGEINT; a::VARCHAR"),
    *(
        case(kind, each("a::?", *INTEGERS[1:], "BOOLEAN"), each("TRY_CAST(a AS ?)", *INTEGERS[1:]))
        for kind in ("float", "double")
    ),
    *(
        case(
            kind,
            each("a::DECIMAL(?)", "4, 0", "15, 0", "18, 2", "38, 10"),
            "TRY_CAST(a AS DECIMAL(9, 2)); TRY_CAST(a AS DECIMAL(38, 3)); a::FLOAT",
            declines=A_EXTREME,
        )
        for kind in ("float", "double", "doubles")
    ),
    *(case(kind, "a::VARCHAR", declines="abs(a) BETWEEN 1e15 AND 1e41") for kind in ("double", "doubles")),
    *(case(kind, "a::VARCHAR") for kind in ("time", "uuid")),
    *(case(kind, "a::VARCHAR; a::DATE; a::TIMESTAMP; a::TIMESTAMPTZ") for kind in ("date", "stamp", "instant")),
    case("stamp", "a::TIME"),
    *(
        case(
            "numeral",
            each("a::?", *types),
            each("TRY_CAST(a AS ?)", *types),
            declines=f"NOT regexp_full_match(a, '{plain}')",
        )
        for types, plain in [
            (INTEGERS, r"\s*[-+]?\d+(_\d+)?(\.\d{0,9})?\s*|twelve|12abc|1,5|"),
            (("DECIMAL(4,2)", "DECIMAL(18,0)", "DECIMAL(38,20)"), r"\s*[-+]?(\d+\.?\d*|\.\d+)\s*|twelve|12abc|"),
            (("DOUBLE",), r"\s*[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d)?\s*|NaN|-?inf|Infinity|twelve|1,5|"),
        ]
    ),
    case("truth", "a::BOOLEAN; TRY_CAST(a AS BOOLEAN)"),
    case(
        "moment",
        "a::DATE; a::TIMESTAMP; a::TIMESTAMPTZ",
        declines=r"NOT regexp_matches(a, '^2...-|^0001|infinity') OR regexp_matches(a, '24:00|567')",
    ),
    case("moment", "a::TIME", declines="a NOT IN ('12:30', '23:59:59.999999')"),
    case("moment", "a::UUID", declines="length(a) <> 36"),
]

TEXTS = [
    case(
        "text",
        each(
            "?(a)", "length", "strlen", "trim", "ltrim", "rtrim", "upper", "lower", "md5", "sha256", "ascii", "unicode"
        ),
        each("a LIKE '?'", "a%", "a\\b", "\\", "_", "%\\"),
        each("a ILIKE '?'", "A%", "%i%", "__K", "_", "É%", "ασ", "%\\_"),
        each("?(a, 'a')", "starts_with", "ends_with", "contains"),
        each("?(a, '\\')", "starts_with", "ends_with", "contains"),
        "a NOT ILIKE 'a'; a LIKE 'a!%' ESCAPE '!'; a NOT LIKE '%\\\\%' ESCAPE '\\'; a ILIKE 'A#__' ESCAPE '#'",
        "a NOT ILIKE '%' ESCAPE ''; upper(a) < lower(a); upper(a) LIKE lower(a) || '%'; hex(encode(a))",
        "substring(a, 0, 2); substring(a, -2); substring(a, 3, -2); split_part(a, ',', 2); lpad(a, 3, 'xé')",
    ),
    case(
        "text text",
        ORDER,
        each(
            "?(a, b)", "starts_with", "ends_with", "contains", "instr", "trim", "ltrim", "rtrim", "concat", "concat_ws"
        ),
        "a || b; a LIKE b; a ILIKE b; concat_ws(a, b, NULL, b)",
    ),
    case("text pattern", "a LIKE b; a NOT LIKE b; a ILIKE b"),
    case("text pattern", "a LIKE b || '%' ESCAPE '\\'; a ILIKE b || '_' ESCAPE '\\'"),
    case("text short short", "replace(a, b, c); translate(a, b, c); string_split(a, b)"),
    case("text count", "substring(a, b); left(a, b); right(a, b); repeat(a, b)"),
    case("short int8", "substring(a, b); left(a, b)", declines="abs(b / 2) > 1e8"),
    case("text count count", "substring(a, b, c)"),
    case("text short count", "split_part(a, b, c); lpad(a, c, b); rpad(a, c, b)"),
    case("int2", "chr(a)", declines="a = 0"),
    case("blob blob", ORDER, "a || b; octet_length(a); md5(a); sha256(a); hex(a)"),
    case("uuid uuid", ORDER),
    case("bool bool", ORDER),
]

DATES = [
    *(
        case(kind, each("?(a)", *PARTS, *MORE_PARTS), each("date_trunc('?', a)", *UNITS, "millisecond"))
        for kind in ("date", "stamp", "instant")
    ),
    *(
        case(
            kind,
            "decade(a); century(a); isoyear(a); yearweek(a); epoch_us(a::TIMESTAMP); epoch_ms(a::TIMESTAMP)",
            each("time_bucket(INTERVAL ?, a)", "7 DAY", "50 MINUTE"),
        )
        for kind in ("date", "stamp")
    ),
    *(
        case(kind, each("strftime(a, '?')", *FORMATS), declines="a < DATE '0001-01-01' AND isfinite(a)")
        for kind in ("date", "stamp", "instant")
    ),
    case("time", each("?(a)", "hour", "minute", "second", "millisecond", "microsecond")),
    case("date date", ORDER, each("date_diff('?', a, b)", *UNITS)),
    case("date date", "a - b", declines="isinf(a) OR isinf(b)"),
    case("stamp stamp", ORDER, each("date_diff('?', a, b)", *UNITS), "a - b"),
    case("instant instant", ORDER),
    case("instant instant", "a - b", declines="least(a, b) < '1970-01-01' OR isinf(greatest(a, b))"),
    case("midnight midnight", "a - b; a - b > INTERVAL 1 DAY; a::TIMESTAMP - b::TIMESTAMP <= INTERVAL 1 MONTH"),
    case("date stamp", "a < b; a = b"),
    case(
        "date count",
        "a + b; b + a; a - b",
        each("a + INTERVAL (b) ?", "YEAR", "MONTH", "WEEK", "DAY", "HOUR", "MINUTE"),
    ),
    case("int4", each("to_?(a)", "years", "months", "weeks", "days"), declines="abs(a / 2) > 1e7"),
    case("int8", "a * INTERVAL '1 month -2 days 3.5 seconds'; INTERVAL 1 HOUR * a", declines="abs(a / 2) > 1e6"),
    *(case(kind, "to_timestamp(a)", declines="NOT abs(a) < 1e11") for kind in ("double", "doubles")),
    case("date time", "a + b"),
    *(case(f"{kind} span", "a + b; a - b") for kind in ("date", "stamp", "time")),
    case("span span", "a + b; a - b; -a"),
    case(
        "span span",
        "a < b; a <= b; a > INTERVAL 1 DAY; normalized_interval(a)",
        declines="regexp_matches(concat(a, ',', b), '[sy] -|h -')",
    ),
    case("instant count", "a + INTERVAL (b) DAY; a - INTERVAL (b) MONTH"),
    case(
        "instant",
        each("a + INTERVAL '?'", "1 month", "-13 months", "1 day 2 hours", "-36 hours"),
        "a - INTERVAL 1 MONTH",
    ),
    case("instant", "a AT TIME ZONE 'UTC'; a::TIMESTAMP AT TIME ZONE 'UTC'; epoch_us(a); epoch(a)"),
    case("year count count", "make_date(a, b, c)"),
]


@pytest.mark.parametrize(("kinds", "expressions", "declines"), NUMBERS + CASTS + TEXTS + DATES)
def test_scalar(sweep, kinds, expressions, declines):
    sweep.check(kinds, expressions, declines)


def test_in_another_time_zone_only_what_needs_no_zone_rules_goes_in(sweep):
    zone = {"time_zone": "America/Los_Angeles"}
    table = sweep.table("instant")
    sweep.duckdb.execute("SET TimeZone = 'America/Los_Angeles'")
    try:
        exact = "epoch_us(a + INTERVAL 36 HOUR), a AT TIME ZONE 'UTC', a < TIMESTAMPTZ '2024-03-10 03:00:00'"
        sweep.compare(f"SELECT id, {exact} FROM {{}}", table, **zone)
        for zoned in ("hour(a)", "a::DATE", "a::VARCHAR", "epoch_us(a + INTERVAL 1 DAY)", "strftime(a, '%H')"):
            sweep.compare(f"SELECT id, {zoned} FROM {{}}", table, on_server=False, **zone)
    finally:
        sweep.duckdb.execute("SET TimeZone = 'UTC'")


def test_case_mapping_of_every_code_point(sweep):
    """The letters that Unicode 16 paired are left to DuckDB."""
    newly_paired = {0x19B, 0x264, 0x1C89, 0x1C8A, 0xA7CB, 0xA7CC, 0xA7CD, 0xA7DA, 0xA7DB, 0xA7DC}
    newly_paired |= {*range(0x10D50, 0x10D66), *range(0x10D70, 0x10D86)}
    codes = [code for code in range(1, 0x110000) if code not in newly_paired and not 0xD800 <= code <= 0xDFFF]
    table = sweep.load({"a": "VARCHAR"}, [["".join(map(chr, codes[i : i + 999]))] for i in range(0, len(codes), 999)])
    query = "SELECT id, md5(upper(a)), md5(lower(a)), length(trim(a)) FROM {}"
    sweep.compare(query, table)
    sweep.compare(query, sweep.load({"a": "VARCHAR"}, [[chr(code)] for code in newly_paired]), on_server=False)


def test_regular_expressions(sweep):
    """Seeded patterns, but for the malformed ones and those with an anchor inside."""
    unescaped = r"a a b A é 😀 , ' % . . ^ $ | ( ) (?: (a|b) (a*) * + ? ] [a-c] [^a] [a-] [é-😀]"
    pieces = rf"{unescaped} [\d_] \d \D \w \W \s \S \\ \. \n".split()
    seeded, table, valid = random.Random(7), sweep.table("text"), []
    for _ in range(300):
        pattern = "".join(seeded.choices(pieces, k=seeded.randint(1, 4))).replace("'", "''")
        calls = f"regexp_matches(a, '{pattern}'), regexp_full_match(a, '{pattern}')"
        try:
            sweep.duckdb.sql(f"SELECT {calls} FROM {table}")
        except answers.duckdb.Error:
            continue
        if not re.search(r".\^|\$.|\^[*+?]", pattern):
            valid.append(calls)
    valid += each(
        "regexp_matches(a, '?')", "^a{2,3}$", "^(a|,b){1,}", ".{3}", "a{0}b", "a.b", "^a.*b$", "(^|,)b(,|$)", "[^a]"
    )
    for start in range(0, len(valid), 40):
        sweep.compare(f"SELECT id, {', '.join(valid[start : start + 40])} FROM {{}}", table)
    others = each("regexp_matches(a, '?')", r"\ba", r"\pL", "(?i)a", "[[:alpha:]]", "{0", "^*a", "[]a]")
    for call in others:
        sweep.compare(f"SELECT id, {call} FROM {{}}", table, on_server=False)


def test_error_gives_its_message_only_where_it_is_reached(sweep):
    table = sweep.table("count")
    sweep.compare("SELECT id FROM {} WHERE a = CASE WHEN id < 0 THEN error('never') ELSE 1 END", table)
    result = sweep.runner.sql(
        f"SELECT error('dalang declines <' || a || '>') FROM {table} WHERE a = 5", prefer="postgres"
    )
    result.failed('source "pg": dalang declines <5>')


def test_a_decline_after_the_first_rows_starts_a_file_again(sweep, dalang):
    table = sweep.load({"a": "VARCHAR"}, [["1"]] * 20000 + [["0x10"]])
    query = [f"SELECT a::INTEGER AS n FROM {table}", *attach(pg=sweep.target), "--prefer", "postgres"]
    result = dalang.sql(*query, "-o", "out.csv").succeeded()
    assert result.stats["replans"] == 1
    assert (dalang.folder / "out.csv").read_text().split() == ["n", *["1"] * 20000, "16"]


def test_nested_forms_do_not_grow_without_bound(sweep):
    sweep.compare(f"SELECT id, a{'::VARCHAR::DOUBLE' * 12} FROM {{}}", sweep.table("int2"), on_server=False)


def nearly(got, wanted, type_name):
    """Sums of floats depend on the order of their terms. A zero must still be a zero."""
    return str(type_name) == "DOUBLE" and None not in (got, wanted) and math.isclose(float(got), float(wanted))


EXTREMES = "min(b), max(b), count(b), count(DISTINCT b)"
PICKS = (
    "first(b ORDER BY id), last(b ORDER BY id), any_value(b ORDER BY id DESC), arg_min(b, id), arg_max(b, id), "
    "arg_min(id, b), arg_max(id, b) FILTER (id % 3 > 0)"
)
QUANTILES = "median(b), quantile_cont(b, 0.3), quantile_cont(b, 1), quantile_disc(b, 0.3), quantile_disc(b, 0.7e0)"


@pytest.mark.parametrize(
    ("kind", "calls"),
    [
        ("int8", f"{EXTREMES}, {PICKS}, {QUANTILES}, sum(b), sum(DISTINCT b), bit_and(b), bit_or(b), bit_xor(b)"),
        ("int2", f"{EXTREMES}, {QUANTILES}, sum(b), avg(b), median(DISTINCT b // 9), quantile_disc(b, 0)"),
        ("money", f"{EXTREMES}, {QUANTILES}, sum(b), median(b) FILTER (b > 0)"),
        ("small", f"{QUANTILES}, avg(b)"),
        ("double", "count(DISTINCT b), max(abs(b)), median(abs(b)), quantile_disc(abs(b), 0.5)"),
        (
            "bool",
            f"{EXTREMES}, {PICKS}, bool_and(b), bool_or(b), sum(b), count_if(b), any_value(a), mode(a)",
        ),
        (
            "text",
            f"{EXTREMES}, {PICKS}, median(b), quantile_disc(b, 0.3), string_agg(b, '' ORDER BY b DESC)",
        ),
        *((kind, f"{EXTREMES}, {PICKS}") for kind in ("date", "instant", "blob")),
        *((kind, "list(b ORDER BY id), mode(a::VARCHAR)") for kind in ("int2", "text")),
        ("uuid", EXTREMES),
    ],
)
def test_aggregates(sweep, kind, calls):
    """Each group is a run of the values, of any length."""
    table = sweep.table(f"count {kind}")
    sweep.compare(f"SELECT min(id), {calls} FROM {{}} WHERE id % 32 <= abs(a) OR b IS NULL GROUP BY a", table)
    sweep.compare(f"SELECT 0, {calls} FROM {{}} WHERE id < 0", table)


def test_statistics(sweep):
    groups = {
        "varied": [(1.5, 2), (-2.25, 7), (1e3, 0.1), (None, 4), (8, None)],
        "equal": [(0.1, 0.7)] * 7 + [(None, 3)],
        "first equal": [(0.1, each) for each in range(7)],
        "second equal": [(each, 0.1) for each in range(7)],
        "one": [(3, 4)],
        "minus zero": [(-0.0, -0.0)],
        "none": [(None, None)],
    }
    types = {"g": "VARCHAR", "a": "DOUBLE", "b": "DOUBLE"}
    rows = [[name, *(None if each is None else str(each) for each in row)] for name in groups for row in groups[name]]
    table = sweep.load(types, rows)
    spreads = each("?(a)", "sum", "avg", "var_samp", "var_pop", "stddev_samp", "stddev_pop")
    pairs = each("?(a, b)", "covar_pop", "covar_samp", "corr", "regr_slope", "regr_intercept", "regr_count")

    def same(got, wanted, type_name):
        return nearly(got, wanted, type_name) and float(wanted) != 0

    sweep.compare(f"SELECT min(id), {', '.join(spreads + pairs)} FROM {{}} GROUP BY g", table, same=same)
    windows = ", ".join(f"{call} OVER (PARTITION BY g)" for call in spreads + pairs)
    sweep.compare(f"SELECT id, {windows} FROM {{}}", table, same=same)

    table = sweep.load(types, [["x", "inf", "1"], ["x", "1", "2"], ["y", "nan", "1"]])
    sweep.runner.sql(f"SELECT stddev_samp(a) FROM {table}", prefer="postgres").failed("out of range")
    query = "SELECT min(id), var_pop(a), covar_pop(a, b) FROM {} WHERE g = 'y'"
    sweep.compare(query, table, on_server=False)


@pytest.mark.parametrize("kind", ["int2", "money", "text", "date"])
def test_windows(sweep, kind):
    moves = "lag(a), lead(a, 2), lag(a, -1), lead(a, -2, a), lag(a, 0), lag(a, 99, a), nth_value(a, 2), ntile(4)"
    calls = [f"{call.rstrip(')')}) OVER (ORDER BY a DESC, id)" for call in moves.split("), ")]
    calls += each("?() OVER (ORDER BY a)", "rank", "dense_rank", "percent_rank", "cume_dist")
    sweep.compare(f"SELECT id, {', '.join(calls)} FROM {{}}", sweep.table(kind))


@pytest.mark.parametrize(
    "expression", ["round(random())", "(random() * 9)::DECIMAL(2, 0)", "0 * (1 / floor(random() * 2))"]
)
def test_a_form_that_repeats_its_argument_takes_no_volatile_one(sweep, expression):
    plan = sweep.runner.explain(f"SELECT {expression} FROM {sweep.table('int2')}", prefer="postgres")
    assert platforms(plan) == {"postgres", "duckdb"}


@pytest.mark.parametrize(
    "condition",
    [
        "name LIKE 'abc%'",
        "name LIKE 'a!_c%' ESCAPE '!'",
        "starts_with(name, 'abc')",
        "plain LIKE 'abc%'",
        "plain BETWEEN 'abc' AND 'abd'",
        "day BETWEEN DATE '2001-01-01' AND DATE '2001-01-01' + 3",
        "day >= DATE '2001-01-01' AND day < DATE '2001-01-01' + INTERVAL 3 DAY",
        "stamp >= DATE '2001-01-01' AND stamp < '2001-01-04'",
        "id = 7::BIGINT",
        "id = 7.0",
    ],
)
def test_conditions_can_use_an_index(sweep, condition):
    sweep.server.execute(
        """CREATE TABLE IF NOT EXISTS indexed AS
           SELECT i AS id, md5(i::text) AS name, md5(i::text) COLLATE "C" AS plain, date '2000-01-01' + i AS day,
               timestamp '2000-01-01' + i * interval '1 day' AS stamp FROM generate_series(1, 5000) i"""
    )
    for column in ("id", "name text_pattern_ops", "plain", "day", "stamp"):
        sweep.server.execute(f"CREATE INDEX IF NOT EXISTS by_{column.split()[0]} ON indexed ({column})")
    sweep.server.execute("ANALYZE indexed")
    (stage,) = sweep.runner.explain(f"SELECT * FROM indexed WHERE {condition}", prefer="postgres")["stages"]
    plan = "\n".join(line for (line,) in sweep.server.execute(f"EXPLAIN {stage['sql']}"))
    assert "Index Cond" in plan
    assert "Filter: (((day)::" not in plan

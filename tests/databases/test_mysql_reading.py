"""Types, collations, indexes, and what happens where the server would compute something else."""

import pytest

from tests.support.answers import Answer, connect
from tests.support.command import attach, settings
from tests.support.placement import operators_on, platforms, transfers_to

THERE = ("--prefer", "mysql")
NUMBERS = "WITH RECURSIVE n (i) AS (SELECT 0 UNION ALL SELECT i + 1 FROM n WHERE i < 99) "

# A declaration, a stored value, and the type and the text that it is read as.
TYPES = [
    ("TINYINT", "-128", "TINYINT", "-128"),
    ("TINYINT UNSIGNED", "255", "UTINYINT", "255"),
    ("SMALLINT UNSIGNED", "65535", "USMALLINT", "65535"),
    ("MEDIUMINT", "-8388608", "INTEGER", "-8388608"),
    ("INT(8) ZEROFILL", "42", "UINTEGER", "42"),
    ("BIGINT", "-9223372036854775808", "BIGINT", "-9223372036854775808"),
    ("BIGINT UNSIGNED", "18446744073709551615", "UBIGINT", "18446744073709551615"),
    ("BOOLEAN", "1", "BOOLEAN", "true"),
    ("BIT(1)", "0", "BOOLEAN", "false"),
    ("BIT(64)", "~0", "UBIGINT", "18446744073709551615"),
    ("YEAR", "2024", "SMALLINT", "2024"),
    ("DECIMAL(38, 10)", f"-{'9' * 28}.{'9' * 10}", "DECIMAL(38,10)", f"-{'9' * 28}.{'9' * 10}"),
    ("DECIMAL(65, 2)", "1.5", "DECIMAL(38,2)", "1.50"),
    ("FLOAT", "1.2345678", "FLOAT", "1.2345678"),
    ("DOUBLE", "0.30000000000000004e0", "DOUBLE", "0.30000000000000004"),
    ("DOUBLE(8, 2)", "1.25", "DOUBLE", "1.25"),
    ("CHAR(5)", "'a'", "VARCHAR", "a"),
    ("VARCHAR(9) CHARACTER SET latin1", "'é€ '", "VARCHAR", "é€ "),
    ("VARCHAR(9) CHARACTER SET utf16", "'🙂'", "VARCHAR", "🙂"),
    ("VARCHAR(9) CHARACTER SET sjis", "'日本'", "VARCHAR", "日本"),
    ("MEDIUMTEXT", "REPEAT('ü', 1000)", "VARCHAR", "ü" * 1000),
    ("ENUM('z', 'it''s')", "2", "VARCHAR", "it's"),
    ("SET('b', 'a')", "'a,b'", "VARCHAR", "b,a"),
    ("BINARY(2)", "'a'", "BLOB", r"a\x00"),
    ("BLOB", "X'FF00'", "BLOB", r"\xFF\x00"),
    ("DATE", "'0001-01-01'", "DATE", "0001-01-01"),
    ("DATETIME(6)", "'9999-12-31 23:59:59.999999'", "TIMESTAMP", "9999-12-31 23:59:59.999999"),
    ("TIMESTAMP(3) NULL", "'2024-03-10 02:30:00.5'", "TIMESTAMP WITH TIME ZONE", "2024-03-10 02:30:00.5+00"),
    ("TIME(6)", "'23:59:59.000001'", "TIME", "23:59:59.000001"),
]


@pytest.fixture
def ask(dalang, my):
    return lambda sql, *options: dalang.sql(sql, *attach(m=my.target), *options)


def test_each_type_is_read_compared_and_written_back(ask, my):
    my.execute(
        f"CREATE TABLE t ({', '.join(f'c{i} {each[0]}' for i, each in enumerate(TYPES))})",
        f"INSERT INTO t VALUES ({', '.join(each[1] for each in TYPES)})",
        "INSERT INTO t () VALUES ()",
        "CREATE TABLE copy LIKE t",
    )
    texts = tuple(each[3] for each in TYPES)
    expected = [texts, (None,) * len(TYPES)]
    assert ask("FROM t ORDER BY c0").rows == expected
    assert ask("SELECT typeof(COLUMNS(*)) FROM t LIMIT 1").rows == [tuple(each[2] for each in TYPES)]

    tests = (f"c{i} = CAST('{text.replace("'", "''")}' AS {name})" for i, (*_, name, text) in enumerate(TYPES))
    grouped = ask(f"SELECT DISTINCT * FROM t WHERE {' AND '.join(tests)}", *THERE)
    assert grouped.rows == [texts]
    assert platforms(grouped.stats) == {"mysql"}, grouped

    ask("INSERT INTO m.copy FROM t").succeeded()
    assert ask("FROM m.copy ORDER BY c0").rows == expected
    ask("CREATE TABLE m.made AS FROM t").succeeded()
    assert ask("FROM made ORDER BY c0").rows == expected


def test_json_and_the_types_of_one_server(ask, my):
    my.execute("CREATE TABLE t (j JSON, p POINT)", """INSERT INTO t VALUES ('{"a": [1, "é"]}', POINT(1, 2))""")
    assert ask("SELECT j ->> '$.a[1]', octet_length(p) FROM t").rows == [("é", "25")]
    if my.server.is_mariadb:
        low, high = "00000000-0000-1000-8000-ffffffffffff", "ffffffff-0000-1000-8000-000000000000"
        my.execute(
            "CREATE TABLE u (u UUID PRIMARY KEY, i INET6)", f"INSERT INTO u VALUES ('{high}', '::1'), ('{low}', NULL)"
        )
        assert ask("SELECT u, typeof(u), i FROM u ORDER BY u", *THERE).rows == [
            (low, "UUID", None),
            (high, "UUID", "::1"),
        ]
        ask(f"DELETE FROM m.u WHERE u = '{low}'").succeeded()
        assert my.query("SELECT u FROM u") == [(high,)]


@pytest.mark.parametrize(
    ("declaration", "value", "test", "other_type"),
    [
        ("DATE NOT NULL", "0000-00-00", "c IS NULL", "VARCHAR"),
        ("DATE", "2024-00-15", "c < DATE '2025-01-01'", "VARCHAR"),
        ("TINYINT(1)", "2", "c", "BIGINT"),
        ("TIME", "-01:00:00", "c < TIME '12:00:00'", "VARCHAR"),
        ("TIME", "838:59:59", "c > TIME '12:00:00'", "VARCHAR"),
        ("DECIMAL(50, 0)", "1" + "0" * 40, "c > 0", "VARCHAR"),
    ],
)
def test_a_value_that_its_type_lacks_is_an_error_with_a_remedy(ask, my, declaration, value, test, other_type):
    my.execute(f"CREATE TABLE t (c {declaration})", f"INSERT INTO t VALUES ('{value}')")
    remedy = f"t.c {other_type}"
    ask("FROM t").failed(f"m.{my.name}.t", '"c"', value, "sources.m.column_types", remedy)
    ask(f"SELECT count(*) FILTER (WHERE {test}) FROM t", *THERE).failed(value, remedy)
    assert ask("FROM t", *settings(f"sources.m.column_types={remedy}")).value == value


def test_zero_dates_may_be_null(ask, my):
    my.execute("CREATE TABLE t (d DATETIME NOT NULL, KEY (d))", "INSERT INTO t VALUES (0), ('2024-01-02')")
    options = (*settings("sources.m.zero_dates=null"), *THERE)
    assert ask("FROM t ORDER BY d", *options).rows == [("2024-01-02 00:00:00",), (None,)]
    assert ask("SELECT count(*) FROM t WHERE d < '2030-01-01'", *options).value == "1"


@pytest.mark.parametrize(
    ("entry", "problem"), [("t.d DATE", "no column"), ("u.c DATE", "no table"), ("t.c DATE", "int")]
)
def test_a_wrong_column_type_is_an_error(ask, my, entry, problem):
    my.execute("CREATE TABLE t (c INT)")
    ask("FROM t", *settings(f"sources.m.column_types={entry}")).failed("column_types", problem, status=2)


def test_names(ask, my):
    my.execute('CREATE TABLE "Odd ""`\\name" ("a?b" INT)', 'INSERT INTO "Odd ""`\\name" VALUES (1)')
    my.execute(
        "CREATE TABLE Twin AS SELECT 1 AS a", "CREATE TABLE twin AS SELECT 2 AS a", "CREATE VIEW v AS SELECT 3 AS a"
    )
    assert ask('FROM "odd ""`\\NAME"').value == "1"
    assert ask(f"SELECT * FROM Twin a, m.twin b, m.{my.name.upper()}.v").rows == [("1", "2", "3")]
    ask("FROM TWIN").failed("Twin", "twin")
    with my.server.database() as other:
        other.execute("CREATE TABLE far AS SELECT 4 AS a")
        assert ask(f"FROM m.{other.name}.far").value == "4"


def _accesses(my, result):
    """How the server reads each table of the plan's query."""
    (sql,) = (stage["sql"] for stage in result["stages"] if stage["platform"] == "mysql")
    option = "" if my.server.is_mariadb else "FORMAT=TRADITIONAL "
    return {row[3 if my.server.is_mariadb else 4] for row in my.query(f"EXPLAIN {option}{sql}")}


@pytest.mark.parametrize("charset", ["utf8mb4", "latin1"])
def test_text_is_exact_and_indexes_still_serve(dalang, ask, my, charset):
    my.execute(
        f"CREATE TABLE t (id INT UNSIGNED PRIMARY KEY, w VARCHAR(20) CHARSET {charset}, d DATE, KEY (w), KEY (d))",
        f"INSERT INTO t {NUMBERS}SELECT a.i * 100 + b.i, CONCAT('w', a.i, '-', b.i), "
        "DATE '2000-01-01' + INTERVAL a.i * 100 + b.i DAY FROM n a, n b",
        "INSERT INTO t (id, w) VALUES (10000, 'ada'), (10001, 'ADA'), (10002, 'ada '), (10003, 'adä')",
        "ANALYZE TABLE t",
    )
    for test, ids in [
        ("w = 'ada'", ["10000"]),
        ("w IN ('ADA', 'ada ')", ["10001", "10002"]),
        ("w LIKE 'ada%'", ["10000", "10002"]),
        ("d = DATE '2000-01-03'", ["2"]),
        ("id::BIGINT = 5", ["5"]),
    ]:
        query = f"SELECT id, w, d FROM t WHERE {test}"
        assert sorted(row[0] for row in ask(query).rows) == ids
        assert _accesses(my, dalang.explain(query, *attach(m=my.target))) <= {"const", "ref", "range"}, test
    assert ask("SELECT count(*) FROM t WHERE w IN ('adä', '日本')").value == "1"

    (dalang.folder / "keys.csv").write_text("w\nada\nw7-7\n")
    shipped = ask("SELECT id FROM t JOIN 'keys.csv' USING (w) ORDER BY id", *THERE)
    assert shipped.rows == [("707",), ("10000",)]
    assert transfers_to(shipped.stats, "mysql")


def test_few_keys_are_sent_to_a_big_table(dalang, ask, my):
    my.execute(
        "CREATE TABLE t (id INT UNSIGNED PRIMARY KEY, v INT)",
        f"INSERT INTO t {NUMBERS}SELECT (a.i * 100 + b.i) * 5 + c.i, a.i FROM n a, n b, n c WHERE c.i < 5",
        "ANALYZE TABLE t",
    )
    (dalang.folder / "keys.csv").write_text("id\n-1\n7\n49999\n")
    query = "SELECT id, v FROM t JOIN 'keys.csv' USING (id) ORDER BY id"
    expected = [("7", "0"), ("49999", "99")]
    result = ask(query)
    assert result.rows == expected
    assert sum(transfer["rows"] for transfer in result.stats["transfers"]) < 20, result

    without_right = dalang.sql(query, *attach(m=my.add_user("SELECT")))
    assert without_right.rows == expected
    kept_light = ask(query, *settings("sources.m.temp_tables=false"))
    assert kept_light.rows == expected
    assert not transfers_to(kept_light.stats, "mysql")
    only_scans = ask("SELECT sum(v) FROM t WHERE id < 1000", *settings("sources.m.pushdown=filters"), *THERE)
    assert only_scans.value == "500"
    assert operators_on(only_scans.stats, "mysql") == {"scan"}


SETUP = [
    "CREATE TABLE t (id INTEGER, a BIGINT, x DOUBLE, w TEXT, d DATE, n DECIMAL(38, 0))",
    "INSERT INTO t VALUES (1, -9223372036854775808, 0, CONCAT(REPEAT('x', 5000), 'b'), '9999-12-31', 1), "
    f"(2, 1, 1e308, CONCAT(REPEAT('x', 5000), 'a'), '0001-01-01', {'9' * 38}), (3, 2, -1, 'y', NULL, 3)",
]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM t ORDER BY w",
        "SELECT min(id), count(DISTINCT a) FROM t GROUP BY w",
        "SELECT id, count(*) OVER (PARTITION BY w) AS n FROM t",
        "SELECT id, 1 / x, x * 10, x * -1 FROM t",
        "SELECT x * -1 FROM t WHERE id = 1",
        "SELECT sum(x) FROM (FROM t UNION ALL FROM t)",
        "SELECT id FROM t WHERE d + 1 > d",
        "SELECT id FROM t WHERE d - INTERVAL 1 MONTH < d",
        "SELECT id, n::DOUBLE FROM t",
    ],
)
def test_past_the_limits_of_the_server_the_answer_is_still_right(ask, my, query):
    my.execute(*SETUP)
    with connect() as reference:
        reference.execute(";".join(SETUP))
        Answer.of(reference, query).check(ask(query, *THERE), exact=True)


@pytest.mark.parametrize("expression", ["(id - 1) - a", "-a", "abs(a)", "id * 2147483647", "n + n", "a::INTEGER"])
def test_an_overflow_is_never_silent(ask, my, expression):
    my.execute(*SETUP)
    ask(f"SELECT max({expression}) > 0 FROM t", *THERE).failed("range" if "::" in expression else "overflow")


def test_values_that_the_server_cannot_hold_stay_out(dalang, ask, my):
    my.execute("CREATE TABLE t AS SELECT 1 AS id")
    (dalang.folder / "odd.csv").write_text("id:int,x:double\n1,NaN\n")
    assert ask("SELECT x FROM t JOIN 'odd.csv' USING (id)", *THERE).value == "nan"


def test_a_parameter_stays_a_value(ask, my):
    text = "\\' OR 1 = 1 -- ?\n"
    my.execute("CREATE TABLE t (w TEXT)", f"INSERT INTO t VALUES ('other'), ('{text.replace("'", "''")}')")
    assert ask("FROM t WHERE w = $w", "--param", f"w={text}").value == text

"""A query that is past one of SQLite's limits is planned again, and does not fail."""

from tests.support.runner import Runner

TERMS = " UNION ALL ".join(f"SELECT id + {i} AS n FROM t" for i in range(501))
QUERIES = {
    "tables-in-a-join": (
        "SELECT count(t64.id) FROM t t0"
        + "".join(f" LEFT JOIN t t{i + 1} ON t{i + 1}.id = t{i}.id" for i in range(64)),
        [("2",)],
    ),
    "columns": (
        "SELECT " + ", ".join(f"id + {i}" for i in range(2001)) + " FROM t WHERE id = 0",
        [tuple(map(str, range(2001)))],
    ),
    "compound-terms": (f"SELECT count(*), max(n) FROM ({TERMS})", [("1002", "501")]),
    "arguments": ("SELECT length(concat(" + ", ".join(["w"] * 1100) + ")) FROM t WHERE id = 0", [("1100",)]),
    "arguments-in-a-scan": ("SELECT id FROM t WHERE greatest(" + ", ".join(["w"] * 1100) + ") = 'b'", [("1",)]),
    "sort-keys": ("SELECT id FROM t ORDER BY " + ", ".join(f"id - {i}" for i in range(2001)), [("0",), ("1",)]),
}
SLOW_TO_PLAN = {"columns", "compound-terms", "sort-keys"}


def pytest_generate_tests(metafunc):
    full = metafunc.config.getoption("--full")
    metafunc.parametrize("name", [name for name in QUERIES if full or name not in SLOW_TO_PLAN])


def test_past_a_limit(lite, tmp_path, name):
    lite.execute("CREATE TABLE t (id INTEGER, w TEXT)", "INSERT INTO t VALUES (0, 'a'), (1, 'b')")
    sql, rows = QUERIES[name]
    with Runner(tmp_path, lite=lite.target) as runner:
        result = runner.sql(sql, prefer="sqlite")
    assert result.rows == rows
    assert result.stats["replans"] > 0

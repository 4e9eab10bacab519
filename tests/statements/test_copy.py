"""COPY, and parameters in paths."""

import json

import pytest

HOSTILE = "it's; $x -- 007"


def test_a_path_is_a_value(dalang):
    script = """
        COPY (SELECT 1 AS a, 'x' AS b) TO $name || '.csv' (DELIMITER $separator);
        COPY (FROM read_csv($name || '.csv', delim = $separator)) TO concat($name, $n + 1, '.parquet');
        COPY $path (b) TO ($name || '.out') WITH (FORMAT csv, HEADER false);
        SELECT * FROM $path JOIN read_parquet([$path]) USING (a, b)"""
    values = {"name": HOSTILE, "separator": ";", "n": "1", "path": f"{HOSTILE}2.parquet"}
    result = dalang.sql(script, *[word for name, value in values.items() for word in ("--param", f"{name}={value}")])

    assert result.rows == [("1", "x")]
    assert (dalang.folder / f"{HOSTILE}.csv").read_text() == "a;b\n1;x\n"
    assert (dalang.folder / f"{HOSTILE}.out").read_text() == "x\n"


def test_a_path_keeps_leading_zeros_and_follows_the_time_zone(dalang):
    script = "SET TimeZone = 'Asia/Jakarta'; COPY (SELECT 1) TO $month || '-' || hour(to_timestamp(0)) || '.csv'"
    dalang.sql(script, "--param", "month=01").succeeded()
    assert [path.name for path in dalang.folder.glob("*.csv")] == ["01-7.csv"]


def test_partitions_are_replaced_one_by_one(dalang):
    copy = "COPY (FROM (VALUES {}) t(day, n)) TO 'out' (FORMAT parquet, PARTITION_BY (day), OVERWRITE_PARTITIONS);"
    script = copy.format("(1, 1), (2, 2)") + copy.format("(2, 20), (3, 30)") + "SELECT day, n FROM 'out' ORDER BY day"
    assert dalang.sql(script).rows == [("1", "1"), ("2", "20"), ("3", "30")]


def test_standard_output(dalang):
    assert dalang.sql("COPY (SELECT 1 AS a, 2 AS b) TO STDOUT (DELIMITER '|')").succeeded().stdout == "a|b\n1|2\n"


@pytest.mark.parametrize("extension", ["csv", "parquet", "jsonl", "arrow", "xlsx"])
def test_a_table_makes_a_round_trip(dalang, sqlite, extension):
    columns = "(code TEXT, price DECIMAL(6, 2), day DATE)"
    sqlite.execute(f"CREATE TABLE t {columns}", f"CREATE TABLE u {columns}")
    sqlite.execute("INSERT INTO t VALUES ('1.50', 1.5, '2024-01-02'), ('2', NULL, NULL)")
    dalang.sql(f"COPY db.t TO 'x.{extension}'; COPY db.u FROM 'x.{extension}'", *sqlite.attached).succeeded()
    assert sqlite.rows("SELECT * FROM u") == [("1.50", 1.5, "2024-01-02"), ("2", None, None)]


def test_a_file_is_loaded_into_some_columns(dalang, db):
    db.execute("CREATE TABLE t (id INTEGER, kind TEXT DEFAULT 'new', name TEXT)")
    (dalang.folder / "good.csv").write_text("a;1\n-;2\n")
    (dalang.folder / "bad.csv").write_text("a;3\nb;4.5\n")
    copy = "COPY db.t (name, id) FROM $path (DELIMITER ';', HEADER false, NULL '-')"
    dalang.sql(copy, *db.attached, "--param", "path=good.csv").succeeded()
    dalang.sql(copy, *db.attached, "--param", "path=bad.csv").failed("bad.csv", "line 2", "4.5")
    assert db.rows("SELECT * FROM t") == [(1, "new", "a"), (2, "new", None)]


@pytest.mark.parametrize(
    ("statement", "fragments"),
    [
        ("COPY (SELECT 1) TO 'x.parq'", ["FORMAT", "column 20"]),
        ("COPY (SELECT 1) TO 'x' (FORMAT parqet)", ['Did you mean "parquet"']),
        ("COPY (SELECT 1) TO 'x.csv' CSV HEADER", ["parentheses"]),
        ("COPY (SELECT 1) TO 'x.csv' (HEADER, header false)", ["twice", "column 37"]),
        ("COPY (SELECT 1) TO 'x' || NULL", ["a path must be text"]),
        ("COPY (SELECT 1) TO (SELECT 'x.csv')", ["subquery"]),
        ("COPY (SELECT 1) TO name || '.csv'", ['"name"', "column 20"]),
        ("COPY (SELECT 1) TO", ["a path must come here"]),
        ("COPY (SELECT absent) TO 'x.csv'", ['"absent"', "column 14"]),
        ("COPY (SELECT 1 TO 'x.csv'", ["TO must come here"]),
        ("COPY SELECT 1 TO 'x.csv'", ["parentheses"]),
        ("COPY (DROP TABLE t) TO 'x.csv'", ["a query is needed"]),
        ("FROM read_csv('x.csv') WITH ORDINALITY", ["row_number()"]),
    ],
)
def test_a_fault_is_named_with_its_place(dalang, statement, fragments):
    dalang.sql(statement).failed(*fragments)
    assert list(dalang.folder.glob("x*")) == []


@pytest.mark.parametrize("source", ["read_xlsx($path)", "$path", "(SELECT k, n FROM $path)"])
def test_a_pivot_reads_files_as_other_queries_do(dalang, source):
    script = f"""
        COPY (FROM (VALUES ('a', 1), ('b', 2)) t(k, n)) TO 'x.xlsx';
        PIVOT {source} ON k USING sum(n)"""
    assert dalang.sql(script, "--param", "path=x.xlsx").rows == [("1", "2")]


def test_a_plan_upserts_and_has_options_and_computed_paths(dalang, sqlite):
    sqlite.execute("CREATE TABLE t (id INTEGER, name TEXT)", "INSERT INTO t VALUES (1, 'old'), (3, 'kept')")
    dalang.sql("COPY (FROM (VALUES (1, 'a'), (2, 'b')) t(id, name)) TO 'in-01.xlsx' (SHEET 'New')").succeeded()
    plan = {
        "version": 1,
        "parameters": {"month": "12", "prefix": "out-"},
        "operators": [{"id": "new", "op": "read_xlsx", "path": {"sql": "'in-' || $month || '.xlsx'"}, "sheet": "New"}],
        "sinks": [
            {"input": "new", "table": "db.t", "mode": "upsert", "keys": ["id"]},
            {"input": "new", "path": {"sql": "$prefix || $month || '.csv'"}, "options": {"delimiter": ";"}},
        ],
    }
    (dalang.folder / "plan.json").write_text(json.dumps(plan))

    dalang.run("run", "plan.json", "--param", "month=01", *sqlite.attached).succeeded()

    assert sqlite.rows("SELECT * FROM t") == [(1, "a"), (2, "b"), (3, "kept")]
    assert (dalang.folder / "out-01.csv").read_text() == "id;name\n1;a\n2;b\n"

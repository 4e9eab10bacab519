"""What a scheduler relies on: time-outs, figures, logs and read-only sources."""

import csv
import json
from datetime import datetime

import openpyxl
import pytest

from tests.support.command import attach, settings

ENDLESS = "SELECT count(*) FROM range(9000000000000000000) WHERE range % 7 = 9"
LOAD = "INSERT INTO shop.customers SELECT id + 10, 'new', 'SE' FROM orders"


def customers(lite):
    with lite.connect() as connection:
        return connection.execute("SELECT count(*) FROM customers").fetchone()[0]


def totals(stats):
    return stats["rows_read"], stats["rows_rejected"], stats["rows_written"]


def events(result):
    return [json.loads(line) for line in result.stderr.splitlines()]


@pytest.mark.parametrize(
    ("start", "options", "env"),
    [
        ("", ["--timeout", "300ms"], {}),
        ("", settings("timeout=300ms"), {}),
        ("", [], {"DALANG_TIMEOUT": "300ms"}),
        ("SET timeout = '300ms';", [], {}),
    ],
)
def test_a_timeout_stops_the_job(dalang, tmp_path, start, options, env):
    result = dalang.sql(start + ENDLESS, "-o", "out.csv", *options, env=env).failed("timeout of 300ms")
    assert [result.stats[key] for key in ("status", "error_kind", "retryable")] == ["failed", "timeout", True]
    assert not list(tmp_path.iterdir())


def test_a_script_cannot_lift_the_commands_timeout(dalang):
    dalang.sql(f"SET timeout = 0; {ENDLESS}", "--timeout", "300ms").failed("timeout of 300ms")


def test_a_timeout_that_is_not_reached_or_not_valid(dalang):
    assert dalang.sql("SELECT 1", "--timeout", "1000000000h").value == "1"
    dalang.sql("SELECT 1", "--timeout", "soon").failed("--timeout", "30s", status=2)


def test_stats_cover_all_statements(dalang, shop):
    script = f"""ASSERT NOT EXISTS (FROM orders WHERE amount < 0);
                 BEGIN; {LOAD};
                 DELETE FROM shop.customers WHERE id = 1; COMMIT;
                 COPY (SELECT 1 AS a) TO 'out.csv'"""
    stats = dalang.sql(script, *shop).succeeded().stats
    assert totals(stats) == (4, 0, 6)
    assert (stats["error_kind"], stats["retryable"]) == (None, None)
    assert [(write["target"], write["action"], write["inserted"], write["deleted"]) for write in stats["writes"]] == [
        ("shop.main.customers", "insert", 4, 0),
        ("shop.main.customers", "delete", 0, 1),
        ("out.csv", "write", 1, 0),
    ]
    statements = stats["statements"]
    assert [(each["line"], each["rows_written"]) for each in statements] == [
        (1, 0),
        (2, 0),
        (2, 4),
        (3, 1),
        (3, 0),
        (4, 1),
    ]
    assert stats["execute_ms"] == pytest.approx(sum(each["execute_ms"] for each in statements), abs=0.01)


@pytest.mark.parametrize("end", ["ROLLBACK", "SELECT error('no'); COMMIT"])
def test_writes_that_were_undone_do_not_count(dalang, shop, lite, end):
    result = dalang.sql(f"DELETE FROM shop.customers WHERE id = 1; BEGIN; {LOAD}; {end}", *shop)
    assert [write["committed"] for write in result.stats["writes"]] == [True, False]
    assert (result.stats["rows_written"], customers(lite)) == (1, 2)
    assert result.stderr.splitlines()[:3] == [
        "info: shop.main.customers: 1 row deleted",
        "info: shop.main.customers: 4 rows inserted, not yet committed",
        "info: the transaction was not committed",
    ]


@pytest.mark.parametrize("file", ["in.csv", "in.parquet", "in.xlsx"])
def test_a_files_rows_count_whatever_the_query_keeps(dalang, file):
    dalang.sql("FROM range(1000)", "-o", file).succeeded()
    assert dalang.sql(f"SELECT sum(range) FROM '{file}' WHERE range % 2 = 0").stats["rows_read"] == 1000


@pytest.mark.parametrize(
    ("script", "options", "kind", "retryable"),
    [
        ("SELEC 1", [], "query", False),
        ("FROM absent", [], "query", False),
        ("SELECT 1", settings("thread=1"), "usage", False),
        ("SELECT 1", ["-o", "absent/out.csv"], "source", False),
        ("SELECT 'x'::VARCHAR::INTEGER FROM range(2)", [], "data", False),
        ("SELECT 1; ASSERT 1 = 2", [], "assertion", False),
    ],
)
def test_the_kind_of_a_failure(dalang, script, options, kind, retryable):
    stats = dalang.sql(script, *options).stats
    assert (stats["status"], stats["error_kind"], stats["retryable"]) == ("failed", kind, retryable)


@pytest.mark.parametrize("path", ["absent/stats.json", "files"])
def test_stats_that_cannot_be_written_stop_the_job_before_it_writes(dalang, shop, lite, path):
    dalang.run("sql", LOAD, *shop, "--stats", path).failed("cannot write", path)
    assert customers(lite) == 3


def read_with_rejects(file, most):
    return f"read_csv('{file}', columns = {{id: 'BIGINT', name: 'VARCHAR'}}, rejects = 'bad.csv', max_rejects = {most})"


def rejects(folder):
    with (folder / "bad.csv").open(newline="") as file:
        return [(row["file"], row["line"], row["text"], bool(row["cause"])) for row in csv.DictReader(file)]


def test_rejects_are_written_and_too_many_leave_the_target_alone(dalang, shop, lite, tmp_path):
    (tmp_path / "in.csv").write_text('id,name\n7,a\nx,"b,""c"""\n8,d\ny,e\n')
    expected = [("in.csv", "3", 'x,"b,""c"""', True), ("in.csv", "5", "y,e", True)]
    load = "INSERT INTO shop.customers BY NAME FROM "

    failed = dalang.sql(load + read_with_rejects("in.csv", 1), *shop).failed("reject")
    assert (failed.stats["rows_rejected"], failed.stats["rows_written"], customers(lite)) == (2, 0, 3)
    assert rejects(tmp_path) == expected

    done = dalang.sql(load + read_with_rejects("in.csv", 2), *shop).succeeded()
    assert (totals(done.stats), customers(lite)) == ((2, 2, 2), 5)
    assert "2 rows rejected" in done.stderr
    assert rejects(tmp_path) == expected

    (tmp_path / "in.csv").write_text("id,name\n9,a\n")
    dalang.sql(load + read_with_rejects("in.csv", 2), *shop).succeeded()
    assert rejects(tmp_path) == []


def test_statements_may_share_a_rejects_file(dalang, tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.csv").write_text(f"id,name\n1,x\n{name},y\n")
    script = ";".join(f"FROM {read_with_rejects(name + '.csv', 5)}" for name in "aba")
    assert totals(dalang.sql(script).succeeded().stats) == (2, 2, 0)
    assert rejects(tmp_path) == [("a.csv", "3", "a,y", True), ("b.csv", "3", "b,y", True)]


def test_what_a_reader_left_out_is_said_once(dalang, tmp_path):
    (tmp_path / "in.csv").write_text("Sales in May\n\nid,amount\n1,10\n2,20\n")
    result = dalang.sql("FROM 'in.csv'; FROM 'in.csv'").succeeded()
    (line,) = result.stderr.splitlines()
    assert line.startswith("info: ") and "in.csv" in line


def test_json_logs_tell_a_whole_script(dalang, shop):
    result = dalang.sql(f"BEGIN;\n{LOAD};\nCOMMIT;\nFROM absent", *shop, "--log-format", "json")
    lines = events(result)
    assert [(line["event"], line["level"], line["line"]) for line in lines] == [
        ("statement_end", "info", 1),
        ("write", "info", 2),
        ("statement_end", "info", 2),
        ("commit", "info", 3),
        ("statement_end", "info", 3),
        ("statement_end", "error", 4),
        ("error", "error", 4),
        ("job_end", "error", 4),
    ]
    assert all(datetime.fromisoformat(line["time"]).tzinfo for line in lines)
    assert (lines[1]["target"], lines[1]["inserted"]) == ("shop.main.customers", 4)
    assert (lines[-2]["message"], lines[-2]["error_kind"]) == (result.stats["error"], "query")
    assert totals(lines[-1]) == totals(result.stats) == (4, 0, 4)


def test_json_logs_keep_a_users_text_in_its_line(dalang):
    text = 'a"}\n{"level": "info'
    lines = events(dalang.sql("SELECT error($text)", "--param", f"text={text}", "--log-format=json"))
    assert [line["level"] for line in lines] == ["error"] * 3


def test_json_logs_cover_wrong_usage_wherever_they_were_asked_for(dalang, tmp_path):
    (tmp_path / "json.toml").write_text('[log]\nformat = "json"\n')
    for result in (
        dalang.run("sql", "--log-format", "json", "--absent"),
        dalang.run("sql", "--absent", env={"DALANG_LOG_FORMAT": "json"}),
        dalang.run("sql", "SELECT 1", "-c", "json.toml", "--format", "absent"),
    ):
        assert (result.status, events(result)[0]["error_kind"]) == (2, "usage")
    dalang.sql("SELECT 1", "--log-format", "xml").failed("text or json", status=2)


def test_options_of_the_output(dalang, tmp_path):
    query = "SELECT 1.5 AS a, '007' AS b"
    assert dalang.sql(query, "--output-option", "DELIMITER=;").succeeded().stdout == "a;b\n1.5;007\n"
    dalang.sql(query, "--output-option", "delimter=;").failed("delimter", "delimiter", status=2)
    dalang.sql(query, "--output-option", "header").failed("KEY=VALUE", status=2)
    dalang.sql("RESET ALL", "--output-option", "delimiter=;").failed("has none", status=2)

    (tmp_path / "out.xlsx").write_bytes(dalang.sql(query, "--format", "xlsx").succeeded().output)
    assert list(openpyxl.load_workbook(tmp_path / "out.xlsx").active.values) == [("a", "b"), (1.5, "007")]


def test_read_only_in_the_settings_file_holds_for_the_whole_script(dalang, shop, lite, tmp_path):
    (tmp_path / "dalang.toml").write_text("[sources.shop]\nread_only = true\n")
    dalang.sql(LOAD, *shop).failed("read-only")
    dalang.sql(f"SET sources.shop.read_only = false; {LOAD}", *shop).failed("fixed at the start")
    assert customers(lite) == 3
    dalang.sql("SELECT 1", *shop, "--read-only", "shoq").failed("--read-only", "shoq", status=2)


@pytest.mark.parametrize("path", ["files/orders.csv", "files/new.csv", "./files/../files/sub/new.csv", "link/new.csv"])
def test_a_read_only_folder_takes_no_file(dalang, shop, tmp_path, path):
    (tmp_path / "link").symlink_to("files")
    orders = (tmp_path / "files/orders.csv").read_text()
    options = [*shop, "--read-only", "files"]
    dalang.sql(f"COPY orders TO '{path}'", *options).failed("files is attached read-only")
    dalang.sql("FROM orders", "-o", path, *options).failed("files is attached read-only")
    assert [(file.name, file.read_text()) for file in (tmp_path / "files").iterdir()] == [("orders.csv", orders)]


def test_what_else_a_read_only_source_guards(dalang, shop, lite, tmp_path):
    options = [*shop, "--read-only", "files", "--read-only", "shop"]
    dalang.sql("COPY orders TO 'lite.db' (FORMAT csv)", *options).failed("shop is attached read-only")
    dalang.sql("COPY orders TO '.' (FORMAT csv, PARTITION_BY id, OVERWRITE)", *options).failed("read-only")
    dalang.sql("FROM read_csv('files/orders.csv', rejects = 'files/bad.csv')", *options).failed("read-only")
    dalang.sql("COPY orders TO 'files2.csv'", *options).succeeded()
    assert customers(lite) == 3

    glob = [*attach(all="files/*.csv"), "--read-only", "all"]
    dalang.sql("SELECT 1", "-o", "files/new.csv", *glob).failed("all is attached read-only")
    dalang.sql("SELECT 1", "-o", "files/new.json", *glob).succeeded()

"""`explain` and `--stats`."""

import resource
import subprocess

from tests.support.placement import operators_on, platforms_running

JOIN = (
    "SELECT name, sum(amount) FROM customers c JOIN orders o ON c.id = customer_id WHERE country = 'ID' GROUP BY name"
)


def operators_in(node):
    return {node["operator"]}.union(*map(operators_in, node["inputs"]))


def test_stats_count_what_ran(dalang, shop):
    stats = dalang.sql(JOIN, *shop, "-p", "duckdb").succeeded().stats

    assert (stats["status"], stats["lowered"], stats["rows"]) == ("done", True, 2)
    assert (stats["replans"], stats["spilled_bytes"]) == (0, 0)
    assert stats["version"] and stats["optimize_ms"] >= 0 and stats["execute_ms"] >= 0
    stages = {stage["id"]: stage for stage in stats["stages"]}
    (transfer,) = [each for each in stats["transfers"] if each["from"] == "sqlite"]
    assert (transfer["to"], transfer["channel"], transfer["rows"]) == ("duckdb", "stream", 2)
    assert transfer["bytes"] > 0
    scan = stages[transfer["from_stage"]]
    assert (scan["platform"], scan["source"], scan["operators"], scan["rows"]) == ("sqlite", "shop", ["scan"], 2)
    assert "customers" in scan["sql"] and scan["estimated_rows"] > 0 and scan["ms"] >= 0
    assert "join" in stages[transfer["to_stage"]]["operators"]


def test_stats_are_written_on_failure(dalang):
    stats = dalang.sql("FROM absent").failed().stats
    assert stats["status"] == "failed"
    assert "absent" in stats["error"]


def test_delivering_the_result_is_no_transfer(dalang, shop):
    stats = dalang.sql("FROM customers", *shop).succeeded().stats
    assert [stage["platform"] for stage in stats["stages"]] == ["sqlite"]
    assert stats["transfers"] == []


def test_prefer_takes_a_kind_or_an_attached_name(dalang, shop):
    for name in ("sqlite", "shop"):
        assert platforms_running(dalang.explain(JOIN, *shop, "--prefer", name), "join") == {"sqlite"}


def test_json_has_estimates_and_no_measurements(dalang, shop):
    plan = dalang.explain(JOIN, *shop, "-p", "duckdb")
    assert plan["lowered"] and plan["exact_search"]
    assert {"scan", "join", "aggregate"} <= operators_in(plan["logical_plan"])
    assert operators_on(plan, "sqlite") == {"scan"}
    for part in plan["stages"] + plan["transfers"]:
        assert "estimated_rows" in part
        assert not {"rows", "ms", "bytes"} & part.keys()


def test_analyze_adds_measurements(dalang, shop):
    plan = dalang.explain(JOIN, *shop, "-p", "duckdb", "--analyze")
    assert all({"rows", "ms"} <= stage.keys() for stage in plan["stages"])
    assert [each["rows"] for each in plan["transfers"] if each["from"] == "sqlite"] == [2]


def test_only_analyze_runs_the_query(dalang, shop):
    sql = "SELECT name::INTEGER FROM customers"
    dalang.run("explain", sql, *shop).succeeded()
    dalang.run("explain", sql, *shop, "--analyze").failed("Ani")


def test_text_shows_the_plan_the_stages_and_their_sql(dalang, shop):
    text = dalang.run("explain", JOIN, *shop, "-p", "duckdb").succeeded().stdout
    for word in ("join", "aggregate", "sqlite", "duckdb", "stream", "select", "customers"):
        assert word in text.lower()


def test_says_why_an_operator_left_its_database(dalang, shop):
    sql = "SELECT country, mad(id) FROM customers GROUP BY country"
    notes = dalang.explain(sql, *shop)["notes"]
    reasons = [note["reason"] for note in notes if (note["operator"], note["platform"]) == ("aggregate", "sqlite")]
    assert reasons and "mad" in reasons[0]
    assert reasons[0] in dalang.run("explain", sql, *shop).succeeded().stdout


def test_says_when_the_search_ran_out_of_budget(dalang, shop):
    sql = "SELECT count(*) FROM customers a JOIN orders b USING (id) JOIN customers c USING (id) JOIN orders USING (id)"
    assert dalang.explain(sql, *shop, "--set", "optimizer.budget=1")["exact_search"] is False
    assert dalang.sql(sql, *shop, "--set", "optimizer.budget=1").value == "3"


def test_failed_write_keeps_the_old_explanation(dalang):
    target = dalang.folder / "plan.txt"
    target.write_text("old")
    done = subprocess.run(
        ["dalang", "explain", "SELECT 1", "-o", target],
        env=dalang.environment(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (10, 10)),
        capture_output=True,
        text=True,
        check=False,
    )
    assert done.returncode == 1
    assert "cannot write" in done.stderr
    assert target.read_text() == "old"

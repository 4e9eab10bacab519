"""A pinned plan runs as it was saved, with each run's own values, or fails before it reads a row."""

import json
import shutil
from pathlib import Path

import pytest

from tests.support.command import attach, settings

# Files that earlier releases wrote. They must never be made afresh.
STORED = Path(__file__).parent / "pinned"
VERSION_1 = STORED / "totals_1.json"
TOTALS = """
    SELECT name, sum(amount) AS total FROM customers c JOIN orders o ON o.customer_id = c.id
    WHERE country = 'ID' GROUP BY name ORDER BY name"""
TOTALS_ROWS = [("Ani", "30"), ("Cy", "7")]
SUBQUERY = "SELECT o.id, (SELECT name FROM customers c WHERE c.id = o.customer_id) FROM orders o ORDER BY 1"


class Shop:
    """`shop` is a database of customers, and `files` a folder of their orders."""

    def __init__(self, dalang, store):
        self.dalang = dalang
        self.store = store
        self.plan = dalang.folder / "plan.json"
        self.sources = attach(shop=store.target, files="files")
        store.execute(
            "CREATE TABLE customers (id INTEGER NOT NULL, name TEXT, country TEXT)",
            "CREATE UNIQUE INDEX customers_id ON customers (id)",
            "INSERT INTO customers VALUES (1, 'Ani', 'ID'), (2, 'Bo', 'SE'), (3, 'Cy', 'ID')",
        )
        (dalang.folder / "files").mkdir()
        (dalang.folder / "files/orders.csv").write_text("id,customer_id,amount\n1,1,10\n2,1,20\n3,2,5\n4,3,7\n")

    def pin(self, query, *options):
        return self.dalang.explain(query, *self.sources, "--save-plan", "plan.json", *options)

    def run(self, *options, sources=None):
        result = self.dalang.run("run", "plan.json", *(sources or self.sources), "--stats", "stats.json", *options)
        result.stats = json.loads((self.dalang.folder / "stats.json").read_text())
        return result

    def refuses(self, *causes, options=(), sources=None):
        output = self.dalang.folder / "out.csv"
        output.write_text("yesterday\n")
        result = self.run("-o", "out.csv", *options, sources=sources).failed(*causes)
        assert result.stats["stages"] == []
        assert output.read_text() == "yesterday\n"

    def edit(self, change, *, seal):
        document = json.loads(self.plan.read_text())
        change(document)
        if seal:
            document["checksums"] = {key: digest(value) for key, value in document.items() if key != "checksums"}
        self.plan.write_text(json.dumps(document))


def digest(value):
    """As docs/pinning.md defines it."""

    def spelled(item):
        if isinstance(item, dict):
            return b"{" + b"".join(spelled(key) + spelled(item[key]) for key in sorted(item, key=str.encode)) + b"}"
        if isinstance(item, list):
            return b"[" + b"".join(map(spelled, item)) + b"]"
        if isinstance(item, str):
            return b"%d:%s" % (len(item.encode()), item.encode())
        return (f"{item:.17g}" if isinstance(item, float) else json.dumps(item)).encode() + b","

    state = 0xCBF29CE484222325
    for byte in spelled(value):
        state = (state ^ byte) * 0x100000001B3 % 2**64
    return f"{state:016x}"


def outline(report):
    return [(stage["source"], stage["operators"], stage["sql"]) for stage in report["stages"]]


def parameters(**values):
    return [word for name, value in values.items() for word in ("--param", f"{name}={value}")]


def as_if_rewrites_changed(document):
    document["logical_plan"][0]["shape"] = "0" * 16


@pytest.fixture
def shop(dalang, lite):
    return Shop(dalang, lite)


@pytest.fixture
def pg_shop(dalang, pg):
    return Shop(dalang, pg)


def test_what_explain_showed_runs_whatever_the_data_and_the_costs(pg_shop, dalang):
    shown = pg_shop.pin(TOTALS, "--prefer", "shop")
    pg_shop.store.execute("INSERT INTO customers SELECT i, 'x', 'SE' FROM generate_series(4, 20000) i", "ANALYZE")
    others = ["--prefer", "duckdb", *settings("learning.enabled=true", "optimizer.force_replans=true")]

    result = pg_shop.run(*others)

    assert result.rows == TOTALS_ROWS
    assert outline(result.stats) == outline(shown)
    assert (result.stats["pinned"], result.stats["replans"]) == (True, 0)
    assert not dalang.state.exists()
    assert dalang.explain("--plan", "plan.json", *pg_shop.sources)["stages"] == shown["stages"]
    assert outline(dalang.explain(TOTALS, *pg_shop.sources, "--prefer", "duckdb")) != outline(shown)


def test_the_file_is_the_same_each_time_and_holds_no_target(pg_shop):
    pg_shop.pin(TOTALS, *parameters(unused="secret"))
    text = pg_shop.plan.read_text()
    pg_shop.pin(TOTALS)

    assert pg_shop.plan.read_text() == text
    for private in ("postgresql://", pg_shop.store.target.rpartition("/")[2], "secret"):
        assert private not in text


def test_sql_saves_and_takes_a_plan_whatever_the_blanks_and_comments(shop, dalang):
    assert dalang.sql(TOTALS, *shop.sources, "--save-plan", "plan.json").rows == TOTALS_ROWS
    result = dalang.sql(f"/* nightly */ {' '.join(TOTALS.split())};", *shop.sources, "--plan", "plan.json")
    assert (result.rows, result.stats["pinned"]) == (TOTALS_ROWS, True)

    dalang.sql(TOTALS.replace("ID", "SE"), *shop.sources, "--plan", "plan.json").failed("another program")


def test_a_file_of_version_1_still_runs(shop):
    shutil.copy(VERSION_1, shop.plan)
    result = shop.run()
    assert result.rows == TOTALS_ROWS
    assert [stage["source"] for stage in result.stats["stages"]] == ["duckdb", "shop"]

    shutil.copy(STORED / "operators_1.json", shop.plan)
    assert shop.run().stdout == "n,g,c,b,s\n1,0,1,false,10\n2,0,1,false,30\n3,0,0,,21\n,1,2,false,21\n"


@pytest.mark.parametrize("platform", ["shop", "duckdb"])
@pytest.mark.parametrize(
    ("query", "then", "now"),
    [
        ("SELECT o.id + $a FROM orders o JOIN customers c ON c.id = customer_id AND c.id > $b", (1, 1), (7, 0)),
        ("SELECT id FROM customers WHERE id IN ($a, $b) UNION ALL SELECT 2", (1, 2), (3, 1)),
        ("(FROM customers ORDER BY id LIMIT $a) UNION ALL (FROM customers ORDER BY id LIMIT $b)", (2, 2), (1, 3)),
        (
            "WITH RECURSIVE t(n) AS (SELECT $a::INT UNION ALL SELECT n + 1 FROM t WHERE n < $b) FROM t",
            (1, 3),
            (4, 9),
        ),
        ("FROM (SELECT id * $a FROM customers WHERE id > $b ORDER BY id LIMIT 100%)", (1, 1), (5, 2)),
        ("SELECT count(*) FROM range($a, $b)", (1, 5), (20, 90)),
    ],
    ids=["join", "list", "limits", "recursion", "whole-query", "table-function"],
)
def test_parameters_have_the_values_of_each_run(shop, dalang, platform, query, then, now):
    shop.pin(query, "--prefer", platform, *parameters(a=then[0], b=then[1]))
    tonight = parameters(a=now[0], b=now[1])

    result, expected = shop.run(*tonight), dalang.sql(query, *shop.sources, *tonight)

    assert (result.columns, sorted(result.rows)) == (expected.columns, sorted(expected.rows))


def test_a_parameter_is_not_taken_from_the_file(shop):
    shop.pin("FROM customers WHERE id = $id", *parameters(id=1))
    shop.refuses("$id has no value")


def test_the_time_is_that_of_each_run(shop):
    shop.pin("SELECT epoch_us(now()) FROM customers WHERE id = 1")
    assert int(shop.run().value) < int(shop.run().value)


def test_a_value_that_needs_another_shape_is_refused(shop):
    shop.pin("FROM customers WHERE $everyone::BOOLEAN OR id = 1", *parameters(everyone="false"))
    shop.refuses("these values of its parameters", "id = 1", options=parameters(everyone="true"))


def test_a_plan_outlasts_the_rewrites_that_made_it(shop):
    shown = shop.pin(TOTALS, "--prefer", "shop")
    shop.edit(as_if_rewrites_changed, seal=True)
    result = shop.run()
    assert (result.rows, outline(result.stats)) == (TOTALS_ROWS, outline(shown))


def test_other_rewrites_never_freeze_a_value(shop):
    shop.pin("SELECT name FROM customers WHERE id = $id", *parameters(id=1))
    shop.edit(as_if_rewrites_changed, seal=True)
    assert shop.run(*parameters(id=1)).value == "Ani"
    shop.refuses("parameters", options=parameters(id=2))

    shop.pin("SELECT current_date")
    shop.edit(as_if_rewrites_changed, seal=True)
    shop.refuses("at this time")


def test_a_listing_is_never_stale(shop):
    shop.pin("SHOW TABLES")
    shop.store.execute("CREATE TABLE more (x INTEGER)")
    shop.refuses("catalogs")


def test_a_script_keeps_its_views_and_settings(shop, dalang):
    script = "SET time_zone = 'Asia/Tokyo'; CREATE VIEW v AS FROM customers WHERE id < 3;\n"
    script += "SELECT count(*), hour(TIMESTAMPTZ '2020-01-01 00:00:00+00') FROM v"
    shop.pin(script)

    assert shop.run().rows == [("2", "9")]
    dalang.sql(script.replace("< 3", "< 2"), *shop.sources, "--plan", "plan.json").failed("a view")


def test_a_json_plan_with_a_loop_shared_rows_and_two_sinks(shop, dalang):
    operators = [
        {"id": "all", "op": "sql", "text": "SELECT id::BIGINT AS n FROM customers WHERE id >= $least"},
        {"id": "loop", "op": "loop", "inputs": ["all"], "next": ["doubled"], "iterations": 3},
        {"id": "state", "op": "variable", "loop": "loop"},
        {"id": "doubled", "op": "select", "inputs": ["state"], "expressions": ["n * $factor AS n"]},
    ]
    sinks = [{"input": "loop"}, {"input": "all", "path": "all.csv"}]
    program = {"version": 1, "parameters": {"least": 1, "factor": 2}, "operators": operators, "sinks": sinks}
    (dalang.folder / "program.json").write_text(json.dumps(program))
    dalang.explain("--plan", "program.json", *shop.sources, "--save-plan", "plan.json")

    assert sorted(shop.run().rows) == [("16",), ("24",), ("8",)]
    dalang.explain("--plan", "program.json", *shop.sources, "--save-plan", "plan.json", *parameters(least=1, factor=2))
    result = dalang.run("run", "program.json", "--plan", "plan.json", *shop.sources, *parameters(least=3, factor=3))
    assert result.value == "81"
    assert (dalang.folder / "all.csv").read_text() == "n\n3\n"


@pytest.mark.parametrize(
    ("query", "change", "causes"),
    [
        (TOTALS, "DROP TABLE customers", ["customers"]),
        (TOTALS, "ALTER TABLE customers DROP COLUMN country", ["country"]),
        (TOTALS, "ALTER TABLE customers ALTER id TYPE BIGINT", ['"id"', "was INTEGER, and is now BIGINT"]),
        ("FROM customers", "ALTER TABLE customers ADD age INTEGER", ["columns that shop.public.customers has now"]),
        (SUBQUERY, "DROP INDEX customers_id", ["unique index on (id)"]),
        (
            "SELECT count(*) FROM customers a JOIN customers b ON a.id IS NOT DISTINCT FROM b.id",
            "ALTER TABLE customers ALTER id DROP NOT NULL",
            ['"id"', "NOT NULL"],
        ),
    ],
    ids=["table", "column", "type", "new-column", "unique", "not-null"],
)
def test_a_change_that_the_plan_relies_on_is_refused(pg_shop, query, change, causes):
    pg_shop.pin(query)
    pg_shop.store.execute(change)
    pg_shop.refuses(*causes)


def test_other_changes_are_harmless(pg_shop):
    query = "SELECT id, (SELECT id FROM customers b WHERE b.name = a.name) FROM customers a WHERE country = $country"
    pg_shop.pin(query, *parameters(country="ID"))
    pg_shop.store.execute(
        "ALTER TABLE customers ADD age INTEGER, ALTER id DROP NOT NULL, ADD UNIQUE (name), ALTER name SET NOT NULL",
        "DROP INDEX customers_id",
    )
    assert pg_shop.run(*parameters(country="SE")).rows == [("2", "2")]


def test_a_lookup_needs_its_index(dalang, events):
    source = attach(pg=events.target)
    query = "SELECT count(*) FROM 'wanted.csv' JOIN events USING (id)"
    assert dalang.sql(query, *source, "--save-plan", "plan.json").value == "3"
    events.execute("ALTER TABLE events DROP CONSTRAINT events_pkey")

    dalang.run("run", "plan.json", *source).failed("through an index on (id)")


def test_platforms_must_still_do_their_stages(shop):
    shop.pin(TOTALS, "--prefer", "shop")

    shop.refuses("shop", "may compute", options=["-p", "duckdb"])
    shop.refuses("temp_table", "shop", options=settings("sources.shop.temp_tables=false"))
    shop.refuses("no longer applies", "shop", options=settings("sources.shop.pushdown=filters"))
    shop.refuses("shop.main.customers", "other.main.customers", sources=attach(other=shop.store.target, files="files"))

    shop.pin("SELECT sum(amount) FROM orders", "--prefer", "shop")
    shop.refuses('"shop"', "not attached", sources=attach(files="files"))


def test_a_damaged_edited_or_newer_file_is_refused(shop):
    shop.pin(TOTALS, "--prefer", "shop")
    text = shop.plan.read_text()
    for changed, causes in [
        (text[: len(text) // 2], ["pinned plan is damaged", "line"]),
        (text.replace('"version": 1', '"version": 2', 1), ["version is 2", "upgrade"]),
        (text.replace('"kind": "inner"', '"kind": "left"'), ["edited", '"stages"']),
        (text.replace('"value": "ID"', '"value": "SE"'), ["edited", '"constants"']),
    ]:
        shop.plan.write_text(changed)
        shop.refuses(*causes)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda plan: plan["stages"][1]["inputs"][0].update({"from": 1}), "no earlier stage 1"),
        (lambda plan: plan["stages"][0].pop("held"), "as if they were held"),
        (lambda plan: plan["stages"][0].update(loop=0), "its loop"),
        (lambda plan: plan["stages"][1]["operators"][-1].update(op="shuffle"), "no operator"),
        (lambda plan: plan["stages"][1]["operators"][-1].update(output=["x#999"]), "x#999"),
        (lambda plan: plan["stages"][0]["operators"][0].update(table=7), "no table 7"),
        (lambda plan: plan["results"][0].update(stage=5), "no stage 5"),
        (lambda plan: plan.pop("lowering"), "lowering"),
    ],
)
def test_checksums_do_not_stand_in_for_checks(shop, change, cause):
    shutil.copy(VERSION_1, shop.plan)
    shop.edit(change, seal=True)
    shop.refuses("damaged", cause)


def test_wrong_usage_saves_nothing(shop, dalang):
    save = ["--save-plan", "plan.json"]
    dalang.run("sql", "SELECT 1; SELECT 2", *save).failed("one query", status=2)
    dalang.run("sql", "SELECT 1", "-o", "plan.json", *save).failed("file of its own", status=2)
    dalang.run("sql", "EXPLAIN SELECT 1", *save).failed("EXPLAIN cannot be pinned")
    dalang.run("sql", "FROM nowhere", *save).failed("nowhere")
    assert not shop.plan.exists()
    assert not dalang.run("sql", "SELECT 1", "--save-plan", "no/plan.json").failed("no/plan.json").output

    shop.pin("SELECT 1")
    dalang.run("run", "plan.json", "--save-plan", "again.json").failed("pinned already", status=2)

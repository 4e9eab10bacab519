"""`dalang run`, and what it says about a plan that is wrong."""

import json
import re
import sys
from pathlib import Path

import pytest

from tests.support.command import attach, settings

HERE = Path(__file__).parent
DOCS = (HERE.parent.parent / "docs/plans.md").read_text()
# Users have plans like these stored. Never edit one to make a test pass.
VERSION_1 = HERE / "plans/version_1.json"
WITH_WORKER = HERE / "plans/version_1_worker.json"

ONE = {"id": "one", "op": "sql", "text": "SELECT 1 AS n"}
BIG = {"id": "big", "op": "filter", "inputs": ["one"], "condition": "n > 0"}
LOOP = {"id": "big", "op": "loop", "inputs": ["one"], "next": ["v"], "iterations": 2}
VARIABLE = {"id": "v", "op": "variable", "loop": "big"}


def plan(*operators, sinks=None, **keys):
    sinks = [{"input": "big", "path": "out.csv"}] if sinks is None else sinks
    return json.dumps({"version": 1, "operators": operators or [ONE, BIG], "sinks": sinks} | keys)


def run(dalang, text, *options):
    return dalang.run("run", "-", *options, stdin=text)


def test_a_plan_of_version_1(dalang, lite, tmp_path):
    (tmp_path / "files").mkdir()
    (tmp_path / "files/orders.csv").write_text("person,total\n1,1\n1,2\n1,3\n2,4\n")
    (tmp_path / "people.txt").write_text("person;name\n1;Ayu\n2;Budi\n3;Citra\n")
    dalang.sql("FROM (VALUES (1), (2)) t(n)", "-o", "numbers.parquet").succeeded()
    dalang.sql("FROM (VALUES (2), (3)) t(n)", "-o", "numbers.arrow").succeeded()
    dalang.sql("SELECT '007' AS code", "-o", "codes.xlsx").succeeded()
    lite.path.touch()
    sources = attach(files="files", lite=lite.target)

    assert dalang.run("run", VERSION_1, *sources).succeeded().stdout == "n,label\n20,plan's\n"
    for name, text in {
        "constants.jsonl": '{"n":18446744073709551615,"x":"-inf","day":"2024-02-29",'
        '"tags":["a",null],"place":{"a":1,"b":true}}\n'
        '{"n":9007199254740993,"x":0.1,"day":null,"tags":[],"place":null}\n',
        "second.out": "name,total\nBudi,40\n",
        "pairs.jsonl": '{"first":2,"second":{"n":2}}\n',
        "numbered.csv": "first,second\n0,2\n",
        "lines.csv": "lines\n4\n",
        "codes.csv": "code\n007\n",
    }.items():
        assert (tmp_path / name).read_text() == text, name
    assert dalang.sql("FROM idle", *sources).stdout == "person,name\n3,Citra\n"


GREETING = """
import dalang_worker

@dalang_worker.function(schema="greeting VARCHAR, day DATE")
def greet(row, marks, *, day):
    return row.value + marks[0].mark, day
"""


def test_a_plan_of_version_1_with_a_worker(dalang, tmp_path):
    (tmp_path / "greeting.py").write_text(GREETING)
    (tmp_path / "names.txt").write_bytes(b"tea\ncaf\xe9\n")
    command = json.dumps([sys.executable, "-m", "dalang_worker", "greeting"])
    result = dalang.run("run", WITH_WORKER, *settings(f"workers.py.command={command}")).succeeded()
    assert result.stdout == "greeting,day\ntea!,2024-02-29\ncaf\ufffd!,2024-02-29\n"


def test_those_plans_have_every_operator_of_the_docs():
    table = DOCS[DOCS.index("| `op` | Inputs") : DOCS.index("### Values")].splitlines()[2:]
    documented = {name for row in table if row for name in re.findall(r"`(\w+)`", row.split("|")[1])}
    stored = [json.loads(file.read_text()) for file in (VERSION_1, WITH_WORKER)]
    assert documented == {operator["op"] for each in stored for operator in each["operators"]}


def test_the_plans_in_the_docs(dalang, pg):
    spending, doubling = re.findall(r"```json\n(.*?)```", DOCS, re.DOTALL)
    pg.execute("CREATE TABLE orders AS SELECT 'Ayu' AS customer, 60 * i AS total FROM generate_series(1, 3) i")
    assert run(dalang, spending, *attach(pg=pg.target)).succeeded().stdout == "customer,spent\nAyu,300\n"
    assert pg.value("SELECT spent FROM spending") == 300
    assert dalang.sql("SELECT count(*) FROM 'big.parquet'").value == "2"
    assert run(dalang, doubling).value == "1024"


def test_parameters_come_from_the_command_then_the_operator_then_the_plan(dalang):
    query = {"id": "q", "op": "sql", "text": "SELECT $a, $b, $c", "parameters": {"a": "own", "b": "own"}}
    text = plan(query, sinks=[{"input": "q"}], parameters=dict.fromkeys("abc", "plan"))
    assert list(run(dalang, text, "--param", "a=it's; --").rows[0]) == ["it's; --", "own", "plan"]
    run(dalang, plan(ONE, BIG | {"condition": "n > $min"})).failed('"big"', "$min")


def test_the_options_of_sql(dalang, tmp_path):
    text = plan(sinks=[{"input": "big"}, {"input": "one", "path": "one.csv"}])
    assert run(dalang, text, "--format", "json").json() == [{"n": 1}]
    run(dalang, text, "-o", "big.jsonl", "--stats", "stats.json", "-p", "duckdb").succeeded()
    assert json.loads((tmp_path / "big.jsonl").read_text()) == {"n": 1}
    assert json.loads((tmp_path / "stats.json").read_text())["status"] == "done"
    run(dalang, text, "-o", "one.csv").failed("sinks 1 and 2")
    run(dalang, plan(), "-o", "other.csv").failed("-o", status=2)
    dalang.run("run").failed("PLAN", status=2)
    dalang.run("run", "missing.json").failed("cannot read the plan", "missing.json")


def test_paths_start_at_the_working_directory(dalang, tmp_path):
    (tmp_path / "plans").mkdir()
    (tmp_path / "plans/p.json").write_text("\ufeff" + plan())
    dalang.run("run", "plans/p.json").succeeded()
    assert (tmp_path / "out.csv").read_text() == "n\n1\n"


def test_explain_takes_a_plan(dalang, tmp_path):
    (tmp_path / "p.json").write_text(plan())
    assert dalang.explain("--plan", "p.json")["stages"]
    assert not (tmp_path / "out.csv").exists()
    dalang.run("explain", "--plan", "p.json", "SELECT 1").failed("--plan", status=2)


WRONG = [
    ("", "empty"),
    ("{", "line 1, column 2", "end of input"),
    ('{\n  "version": 1,\n  "é": [1,]\n}', "line 3, column 11"),
    (plan() + " x", "line 1", "invalid literal"),
    (plan() + "\0 x", "zero byte"),
    ('{"version": 1,\n"version": 1}', "line 2", '"version" is there twice'),
    ("[" * 100_000, "column 101", "nest"),
    ('{"version": 18446744073709551616}', "64 signed bits"),
    ('{"version": 9223372036854775808}', "64 signed bits"),
    ('{"version": 1e999}', "line 1", "overflow"),
    ("[]", "must be an object"),
    ("{}", '"version" is missing'),
    ('{"version": 2, "stages": []}', "version is 2", "upgrade"),
    (plan(version=0), "no version 0"),
    (plan(version=1.0), '"version" must be an integer'),
    (plan(sink=[]), '"sink"', 'did you mean "sinks"'),
    (plan(operators={}), '"operators" must be a list'),
    (plan(parameters={"a": {"b": 1}}), '"a" has an object'),
    (plan(parameters={"a": {"bytes": "f"}}), '"a" has an object'),
    (plan(sinks=[]), "no sinks"),
    (plan(ONE, 3), "operator 2", "object"),
    (plan(ONE, {"op": "count"}), "operator 2", '"id" is missing'),
    (plan(ONE, BIG, ONE), "operator 3", '"one" is taken'),
    (plan(ONE, BIG | {"op": "filtre"}), '"big"', 'did you mean "filter"'),
    (plan(ONE, BIG | {"inputs": "one"}), '"big"', '"inputs" must be a list'),
    (plan(ONE, BIG | {"inputs": ["ones"]}), '"big"', 'did you mean "one"'),
    (plan(ONE, BIG | {"inputs": []}), '"big"', "1 input"),
    (plan(ONE, BIG | {"condition": 1}), '"big"', '"condition" must be text'),
    (plan(ONE, BIG | {"conditions": "n"}), '"big"', '"conditions"'),
    (plan(ONE, BIG | {"arguments": {"condition": "n"}}), '"big"', "twice"),
    (plan(ONE, BIG | {"parameter_names": [], "parameter_values": []}), '"big"', '"parameter_names"'),
    (plan(ONE, BIG | {"condition": "m > 0"}), '"big"', '"m"'),
    (plan(ONE, BIG | {"hints": {"cost": 1}}), '"big"', '"cost"'),
    (plan(ONE, BIG | {"hints": {"selectivity": -1}}), '"big"', "selectivity"),
    (plan(ONE, {"id": "big", "op": "count", "inputs": ["one"], "parameters": {"a": 1}}), '"big"', "no SQL"),
    (plan(BIG | {"id": "one", "inputs": ["big"]}, BIG), '"one" reads "big", which reads "one"'),
    (plan(ONE, BIG, BIG | {"id": "spare"}), '"spare"', "no sink"),
    (plan(ONE, LOOP | {"next": []}), '"big"', '"next"'),
    (plan(ONE, LOOP | {"guard": 1}, VARIABLE), '"big"', '"guard"'),
    (plan(ONE, LOOP, VARIABLE | {"loop": "one"}), '"v"', "not a loop"),
    (plan(ONE, LOOP, VARIABLE | {"index": 1}), '"v"', "no variable"),
    (plan(ONE, LOOP | {"inputs": ["v"]}, VARIABLE), '"big"', 'only through "next"'),
    (plan(ONE, LOOP, VARIABLE, sinks=[{"input": "big"}, {"input": "v", "path": "out.csv"}]), '"v"', '"next"'),
    (plan(sinks=[{"input": "small"}]), "sink 1", '"small"'),
    (plan(sinks=[{"input": "big", "file": "out.csv"}]), "sink 1", '"file"'),
    (plan(sinks=[{"input": "big", "path": "out"}]), "sink 1", '"format"'),
    (plan(sinks=[{"input": "big", "path": "out.csv\0.csv"}]), "sink 1", "zero byte"),
    (plan(sinks=[{"input": "big", "path": "out.csv", "table": "a.b"}]), "sink 1", "not both"),
    (plan(sinks=[{"input": "big", "path": "out.csv", "mode": "append"}]), "sink 1", '"mode"'),
    (plan(sinks=[{"input": "big", "table": "a.b", "mode": "merge"}]), "sink 1", "create, append, replace"),
    (plan(sinks=[{"input": "big"}, {"input": "one"}]), "sinks 1 and 2", "standard output"),
    (plan(sinks=[{"input": "big", "path": "out.csv"}, {"input": "one", "path": "./out.csv"}]), "sinks 1 and 2"),
    (plan(sinks=[{"input": "big", "table": "a.b"}, {"input": "one", "table": 'A."b"'}]), "sinks 1 and 2"),
]


@pytest.mark.parametrize("case", WRONG, ids=lambda case: " ".join(case[1:]))
def test_a_wrong_plan(dalang, tmp_path, case):
    run(dalang, case[0]).failed(*case[1:])
    assert not (tmp_path / "out.csv").exists()


def test_a_very_long_chain_or_cycle(dalang):
    chain = [{"id": str(i + 1), "op": "distinct", "inputs": [str(i)]} for i in range(30_000)]
    sinks = [{"input": "30000"}]
    run(dalang, plan(ONE | {"id": "0"}, *chain, sinks=sinks)).failed("chain")
    assert (
        len(
            run(dalang, plan(chain[0] | {"id": "0", "inputs": ["30000"]}, *chain, sinks=sinks))
            .failed("own rows")
            .stderr
        )
        < 500
    )

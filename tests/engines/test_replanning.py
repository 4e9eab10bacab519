"""A job whose estimates prove wrong plans the rest again, and keeps what it has finished."""

import json
import threading
from contextlib import contextmanager

import duckdb
import pytest

from tests.support.command import attach, settings
from tests.support.placement import operators_on, platforms_running, transfers_to
from tests.support.runner import Runner

BIG = 400_000
FEW = 20
PAID = "paid = due"
UNPAID = "paid <> due"
UNSAMPLED = {"optimizer.sampling": False}
FORCED = {"optimizer.force_replans": True}
TIGHT = {"executor.queue_batches": 1, "executor.batch_rows": 64}


def joined(condition, select="count(*), sum(amount)", rest=""):
    return f"SELECT {select} FROM here.invoices JOIN there.big ON big.id = invoices.id WHERE {condition} {rest}"


def totals(ids):
    return [(str(len(ids)), str(sum(each % 7 for each in ids)))]


FEW_IDS = range(1, FEW + 1)
MANY_IDS = range(FEW + 1, BIG + 1)


@pytest.fixture(scope="module")
def shop(server):
    """Nearly all invoices are paid in full, where the statistics of each column suggest that hardly any is."""
    with server.database() as database:
        database.execute(
            f"CREATE TABLE big AS SELECT id, id % 7 AS amount FROM generate_series(1, {BIG}) id",
            "ALTER TABLE big ADD PRIMARY KEY (id)",
            f"CREATE TABLE invoices AS SELECT id, id AS due, id - (id <= {FEW})::int AS paid FROM big",
            "ANALYZE",
        )
        yield database


@pytest.fixture(scope="module")
def runner(shop, tmp_path_factory):
    with Runner(tmp_path_factory.mktemp("replans"), UNSAMPLED, here=shop.target, there=shop.target) as runner:
        yield runner


def stages_on(plan, source):
    return [stage for stage in plan["stages"] if stage["source"] == source]


def rows_sent_to(plan, source):
    return sum(each["rows"] for each in plan["transfers"] if plan["stages"][each["to_stage"]]["source"] == source)


def rows_from(plan, source):
    return sum(stage["rows"] for stage in stages_on(plan, source))


def test_few_keys_are_sent_after_all(runner):
    result = runner.sql(joined(UNPAID))
    assert result.rows == totals(FEW_IDS)
    (first,) = result.stats["abandoned"]
    assert result.stats["replans"] == 1
    (invoices,) = stages_on(first, "here")
    assert invoices["checkpoint"]
    assert f"stage {invoices['id']} gave {FEW} rows, where the plan was made for" in first["cause"]
    assert rows_from(first, "there") < BIG
    assert stages_on(result.stats, "here") == []
    assert rows_sent_to(result.stats, "there") == FEW
    assert rows_from(result.stats, "there") <= FEW


def test_many_keys_are_not_sent_after_all(runner):
    assert transfers_to(runner.explain(joined(PAID)), "postgres")
    result = runner.sql(joined(PAID))
    assert result.rows == totals(MANY_IDS)
    (first,) = result.stats["abandoned"]
    assert f"gave {len(MANY_IDS)} rows" in first["cause"]
    assert rows_from(first, "there") == 0
    assert stages_on(result.stats, "here") == []
    assert rows_sent_to(result.stats, "there") == 0
    assert platforms_running(result.stats, "join") == {"duckdb"}


@pytest.fixture(scope="module")
def from_file(shop, tmp_path_factory):
    """Makes a like query over invoices in a file, which DuckDB can filter and join in one statement.

    Its table has more columns, so that copying it takes far longer than holding the file's rows.
    """
    fees = [f"fee{number}" for number in range(8)]
    shop.execute(
        f"CREATE TABLE wide AS SELECT *, {', '.join(f'0 AS {fee}' for fee in fees)} FROM big",
        "ALTER TABLE wide ADD PRIMARY KEY (id)",
        "ANALYZE wide",
    )
    path = tmp_path_factory.mktemp("invoices") / "invoices.parquet"
    rows = f"SELECT id, id AS due, id - (id <= {FEW})::int AS paid FROM generate_series(1, {BIG}) t(id)"
    duckdb.connect().execute(f"COPY ({rows}) TO '{path}'")
    select = f"SELECT count(*), sum(amount + {' + '.join(fees)}) AS total FROM '{path}' JOIN there.wide USING (id)"
    return lambda condition: f"{select} WHERE {condition}"


def test_few_rows_of_a_file_stop_the_copying_of_a_table(runner, from_file):
    result = runner.sql(from_file(UNPAID))
    assert result.rows == totals(FEW_IDS)
    (first,) = result.stats["abandoned"]
    assert f"gave {FEW} rows" in first["cause"]
    assert rows_from(first, "there") < BIG
    assert rows_sent_to(result.stats, "there") == FEW
    assert "scan" not in operators_on(result.stats, "duckdb")


def test_many_rows_of_a_file_are_not_sent(runner, from_file):
    result = runner.sql(from_file(PAID))
    assert result.rows == totals(MANY_IDS)
    assert result.stats["replans"] == 1
    assert rows_sent_to(result.stats, "there") == 0
    assert "scan" not in operators_on(result.stats, "duckdb")


@pytest.mark.parametrize(("condition", "setting"), [("due > 0", {}), (UNPAID, {"optimizer.replans": 0})])
def test_a_stage_is_cut_only_for_a_checkpoint_that_may_pay(runner, from_file, condition, setting):
    assert len(stages_on(runner.explain(from_file(UNPAID)), "duckdb")) == 2
    assert len(stages_on(runner.explain(from_file(condition), **setting), "duckdb")) == 1


@pytest.mark.parametrize("bound", [FEW, BIG])
def test_right_estimates_change_nothing(runner, bound):
    sql = f"SELECT count(*), sum(b.amount) FROM here.big a JOIN there.big b USING (id) WHERE a.id <= {bound}"
    result = runner.sql(sql)
    assert result.rows == totals(range(1, bound + 1))
    assert (result.stats["replans"], result.stats["abandoned"]) == (0, [])


def test_wrong_estimate_that_decides_nothing_changes_nothing(runner):
    result = runner.sql(joined(UNPAID), platforms="duckdb")
    assert result.rows == totals(FEW_IDS)
    assert result.stats["replans"] == 0


@pytest.mark.parametrize("setting", [{"optimizer.replans": 0}, {"optimizer.rank": 1}, {"optimizer.random_seed": 1}])
def test_settings_that_fix_the_plan(runner, setting):
    result = runner.sql(joined(UNPAID), **setting)
    assert result.rows == totals(FEW_IDS)
    assert result.stats["replans"] == 0
    assert not any(stage["checkpoint"] for stage in result.stats["stages"])


def test_pinned_plan_stays(runner):
    sql = joined(UNPAID)
    result = runner.pinned_sql(runner.pin(sql).succeeded().stdout, sql)
    assert result.rows == totals(FEW_IDS)
    assert result.stats["replans"] == 0


def test_one_thread_and_short_queues(shop, tmp_path):
    with Runner(tmp_path, UNSAMPLED | TIGHT | {"threads": 1}, here=shop.target, there=shop.target) as runner:
        result = runner.sql(joined(UNPAID, "big.id", "ORDER BY big.id DESC"))
    assert result.rows == [(str(each),) for each in reversed(FEW_IDS)]
    assert result.stats["replans"] == 1


def test_explain_shows_both_plans(dalang, shop):
    options = [*attach(here=shop.target, there=shop.target), *settings("optimizer.sampling=false")]
    text = dalang.run("explain", "--analyze", joined(UNPAID), *options).succeeded().stdout
    first, second = text.split("\nPlan 1, given up\n  cause: stage ")[1].split("\nPlan 2\n")
    assert ", checkpoint\n" in first
    assert "    held" in second
    assert "replans: 1" in second


# A tree that grows by this factor at each level, and then a single path down from its last node.
FAN_OUT = 20
TREE = sum(FAN_OUT**level for level in range(5))
PATH = 40
WALK = """
    WITH RECURSIVE walk(id) AS ({first} {union} SELECT nodes.id FROM walk JOIN nodes ON parent = walk.id)
    SELECT count(*), sum(id) FROM walk"""


@pytest.fixture(scope="module")
def tree(server):
    with server.database() as database:
        database.execute(
            f"""CREATE TABLE nodes AS
                SELECT id, CASE WHEN id < {TREE} THEN (id - 1) / {FAN_OUT} ELSE id - 1 END AS parent
                FROM generate_series(1, {TREE + PATH - 1}) id""",
            "CREATE INDEX ON nodes (parent)",
            "ANALYZE",
        )
        yield database


@pytest.fixture(scope="module")
def walker(tree, tmp_path_factory):
    options = UNSAMPLED | {"optimizer.disabled_rules": "recursive_query"}
    with Runner(tmp_path_factory.mktemp("walks"), options, pg=tree.target) as runner:
        yield runner


def joins_in_loop(plan):
    return {stage["platform"] for stage in plan["stages"] if "loop" in stage and "join" in stage["operators"]}


def iterations(result):
    plans = [*result.stats["abandoned"], result.stats]
    return [stage["iterations"] for plan in plans for stage in plan["stages"] if "iterations" in stage]


@pytest.mark.parametrize("union", ["UNION ALL", "UNION"])
def test_loop_that_grows_leaves_the_database(walker, union):
    result = walker.sql(WALK.format(first="SELECT 0", union=union), **{"optimizer.replans": 1})
    assert result.rows == [(str(TREE + PATH), str(sum(range(TREE + PATH))))]
    (first,) = result.stats["abandoned"]
    assert "after iteration" in first["cause"]
    assert (joins_in_loop(first), joins_in_loop(result.stats)) == ({"postgres"}, {"duckdb"})
    assert sum(iterations(result)) == 5 + PATH


def run_plan(dalang, operators, sinks, *options):
    (dalang.folder / "plan.json").write_text(json.dumps({"version": 1, "operators": operators, "sinks": sinks}))
    result = dalang.run("run", "plan.json", "--stats", "stats.json", "--format", "csv", *options).succeeded()
    result.stats = json.loads((dalang.folder / "stats.json").read_text())
    return result


def sql_step(name, text, *inputs):
    return {"id": name, "op": "sql", "text": text, "inputs": list(inputs), "names": list(inputs)}


def test_loop_that_shrinks_goes_to_the_database(dalang, shop):
    operators = [
        sql_step("first", "SELECT id, 0::BIGINT AS total FROM pg.big"),
        {"id": "steps", "op": "loop", "inputs": ["first"], "next": ["moved"], "iterations": 200},
        {"id": "walkers", "op": "variable", "loop": "steps"},
        {"id": "step", "op": "iteration", "loop": "steps"},
        sql_step(
            "moved",
            """SELECT big.id + 1 AS id, total + amount * value AS total
               FROM walkers JOIN pg.big USING (id), step WHERE value > 0 OR big.id = 1""",
            "walkers",
            "step",
        ),
    ]
    result = run_plan(dalang, operators, [{"input": "steps"}], *attach(pg=shop.target))
    assert result.rows == [("201", str(sum((step + 1) % 7 * step for step in range(200))))]
    (first,) = result.stats["abandoned"]
    assert joins_in_loop(first) == {"duckdb"}
    assert "postgres" in joins_in_loop(result.stats)
    assert iterations(result) == [1, 199]


@pytest.mark.parametrize("most", [1, 4])
@pytest.mark.parametrize("union", ["UNION ALL", "UNION"])
def test_replans_are_bounded_and_keep_a_history(walker, most, union):
    step = "SELECT (n + 1) % 10 FROM r" if union == "UNION" else "SELECT n + 1 FROM r WHERE n < 9"
    sql = f"WITH RECURSIVE r(n) AS (SELECT 0 {union} {step}) SELECT n FROM r"
    result = walker.sql(sql, **FORCED, **{"optimizer.replans": most})
    assert sorted(result.rows) == [(str(n),) for n in range(10)]
    assert result.stats["replans"] == len(result.stats["abandoned"]) == most
    assert sum(iterations(result)) == 10


def test_volatile_rows_are_made_once(runner):
    sql = """WITH drawn AS MATERIALIZED (SELECT id, random() AS r FROM here.big WHERE id <= 50)
             SELECT count(*) FROM drawn a JOIN there.big USING (id) JOIN drawn b ON a.r = b.r AND b.id = big.id"""
    for seed in range(1, 9):
        assert runner.sql(sql, **FORCED, **{"optimizer.random_seed": seed}).value == "50"


def test_several_results(dalang, shop):
    operators = [sql_step("few", joined(UNPAID)), sql_step("other", "SELECT id FROM there.big WHERE id <= 5000")]
    sinks = [{"input": "few"}, {"input": "other", "path": "other.csv"}]
    options = settings("optimizer.sampling=false", "executor.queue_batches=1", "executor.batch_rows=64")
    result = run_plan(dalang, operators, sinks, *attach(here=shop.target, there=shop.target), *options)
    assert result.rows == totals(FEW_IDS)
    assert sorted(map(int, (dalang.folder / "other.csv").read_text().split()[1:])) == list(range(1, 5001))
    assert result.stats["replans"] == 1


def test_a_table_is_written_on_the_connection_whose_query_was_stopped(dalang, shop, from_file):
    options = [*attach(there=shop.target), *settings("optimizer.sampling=false", "sources.there.max_connections=1")]
    sinks = [{"input": "few", "table": "there.unpaid", "mode": "replace"}, {"input": "few"}]
    result = run_plan(dalang, [sql_step("few", from_file(UNPAID))], sinks, *options)
    assert result.stats["replans"] == 1
    assert dalang.sql("FROM unpaid", *options).rows == totals(FEW_IDS)


@contextmanager
def counting_up(store):
    """Raises a number in two tables, in one transaction after the other."""
    done = threading.Event()

    def write():
        with store.connect() as connection:
            while not done.wait(0.001):
                for statement in ("BEGIN", "UPDATE a SET n = n + 1", "UPDATE b SET n = n + 1 WHERE id = 1", "COMMIT"):
                    connection.execute(statement)

    writer = threading.Thread(target=write)
    writer.start()
    try:
        yield
    finally:
        done.set()
        writer.join()


@pytest.mark.parametrize("kind", ["pg", "lite"])
def test_snapshot_is_kept(request, tmp_path, kind):
    store = request.getfixturevalue(kind)
    store.execute(
        "PRAGMA journal_mode = WAL" if kind == "lite" else "SELECT",
        "CREATE TABLE a (n integer)",
        "CREATE TABLE b (id integer PRIMARY KEY, n integer)",
        "INSERT INTO a VALUES (0)",
        """WITH RECURSIVE r(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM r WHERE i < 50000)
           INSERT INTO b SELECT i, 0 FROM r""",
    )
    with counting_up(store), Runner(tmp_path, FORCED | {"platforms": "duckdb"}, db=store.target) as runner:
        results = [runner.sql("SELECT max(b.n) - max(a.n) FROM a, b") for _ in range(4)]
    assert [result.value for result in results] == ["0"] * 4
    assert any(stages_on(result.stats["abandoned"][1], "db") for result in results if result.stats["replans"] > 1)

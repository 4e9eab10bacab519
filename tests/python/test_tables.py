"""Tables and expressions mean what their SQL does. Then sinks, jobs, plans and graphs."""

import gc
import json

import duckdb
import pyarrow as pa
import pytest

import dalang
from dalang import col, count, lit, when

T = pa.table({"id": [1, 2, 3, 4, 4], "g": ["a", "b", "a", None, None], "x": [10, None, -7, 4, 4]})
U = pa.table({"id": [2, 4, 9], "g": ["b", None, "z"], "x": [None, 4, 0]})
ID, G, X = col("id"), col("g"), col("x")

EXPRESSIONS = {
    "1 + x * 2 - id": 1 + X * 2 - ID,
    "(5 - x) / 2": (5 - X) / 2,
    "x // 2 + x % 3 + -x + abs(x)": X // 2 + X % 3 + -X + abs(X),
    "trunc(x * 1.5::DOUBLE / 2)": X * 1.5 // 2,
    "x - (-1) + pow(2, id)": X - -1 + 2**ID,
    "(x > 0 AND id <> 4) OR NOT g = 'a'": ((X > 0) & (ID != 4)) | ~(G == "a"),
    "x <= 4 AND id >= 3": (X <= 4) & (3 <= ID),  # noqa: SIM300
    "g IS NULL OR x IS NOT NULL": G.is_null() | X.is_not_null(),
    "g IS DISTINCT FROM 'a'": G.is_distinct_from("a"),
    "id IN (1, 4) OR false": ID.is_in([1, 4]) | ID.is_in([]),
    "x BETWEEN id AND 9": X.between(ID, 9),
    "g LIKE 'A%' OR g ILIKE 'B%'": G.like("A%") | G.ilike("B%"),
    "x::DECIMAL(5,1) + coalesce(try_cast(g AS INT), 1)": X.cast("DECIMAL(5,1)") + dalang.coalesce(G.try_cast("INT"), 1),
    "{'a': x}.a": dalang.sql_expr("{'a': x} -- a struct").field("a"),
    "CASE WHEN x > 5 THEN 'it''s' WHEN x < 0 THEN g ELSE '' END": when(X > 5, "it's").when(X < 0, G).otherwise(""),
    "sum(x) FILTER (id > 1) OVER (PARTITION BY g)": X.sum().filter(ID > 1).over("g"),
    "min(x) OVER (ORDER BY id ROWS 1 PRECEDING)": X.min().over(order_by="id", rows=(-1, 0)),
    "count(*) OVER (ORDER BY id RANGE BETWEEN 1 FOLLOWING AND UNBOUNDED FOLLOWING)": count().over(
        order_by=ID, range=(1, None)
    ),
    "rank() OVER (ORDER BY x DESC NULLS FIRST)": dalang.rank().over(order_by=X.desc().nulls_first()),
    "lag(id, 1, 0) OVER (ORDER BY id)": dalang.lag("id", 1, 0).over(order_by=["id"]),
}

OPERATORS = {
    "SELECT g, id + 1 AS n, 2 AS two FROM T": lambda t: t.select("g", (ID + 1).alias("n"), two=lit(2)),
    "SELECT id, x * 2 AS x, g AS h FROM T": lambda t: t.with_columns(x=X * 2, h="g").drop(["g"]),
    "SELECT id AS x, g, x AS id FROM T": lambda t: t.rename({"id": "x", "x": "id"}),
    "SELECT *, x AS y FROM T": lambda t: t.select("*", y="x"),
    "FROM T t(a, b, c)": lambda t: t.with_names("a", "b", "c"),
    "FROM T WHERE x > 0 AND (id = 1 OR id = 2)": lambda t: t.filter(X > 0, "id = 1 OR id = 2"),
    "FROM T ORDER BY id DESC LIMIT 2 OFFSET 2": lambda t: t.sort("id", descending=True).limit(2, offset=2),
    "SELECT DISTINCT * FROM T": lambda t: t.distinct(),
    "SELECT g, avg(x) m, count(DISTINCT x) n FROM T GROUP BY g": lambda t: t.group_by("g").agg(
        m=X.mean(), n=X.count_distinct()
    ),
    "SELECT median(x) m, max(g) g FROM T": lambda t: t.aggregate(m=X.median(), g=G.max()),
    'SELECT count(*) "value" FROM T': lambda t: t.count(),
    "SELECT id, T.g, T.x, U.g g_right, U.x x_right FROM T FULL JOIN U USING (id)": lambda t: t.join(U, "id", "full"),
    "FROM T ANTI JOIN U ON T.x = U.id": lambda t: t.join(U, left_on="x", right_on="id", how="anti"),
    "FROM T SEMI JOIN U ON T.x > U.id": lambda t: t.join(U, col("l", "x") > col("r", "id"), "semi"),
    "SELECT T.id FROM T, U": lambda t: t.join(U, how="cross").select("id"),
    "FROM T UNION ALL FROM U": lambda t: t.union_all(U),
    "FROM T INTERSECT FROM U": lambda t: t.intersect(U),
    "FROM T EXCEPT FROM U": lambda t: t.difference(U),
    "FROM T INTERSECT ALL FROM T": lambda t: t.intersect_all(t),
    "FROM T EXCEPT ALL FROM U": lambda t: t.difference_all(U),
    "SELECT id + 3 id FROM T": lambda t: t.select("id").repeat(3, lambda s, by=1: s.select(ID + by)),
    "SELECT id + 6 id FROM T": lambda t: t.select("id").repeat(
        4, lambda s, i: s.join(i, how="cross").select(ID + col("value"))
    ),
    "SELECT id * 32 id FROM T": lambda t: t.select("id").do_while(
        lambda s: s.select(id=ID * 2), lambda s: s.filter(ID < 20)
    ),
    "SELECT 0 id FROM T": lambda t: t.select("id").do_while(
        lambda s: s.select(ID // 2), lambda s, old: old.difference(s), 9
    ),
}


@pytest.fixture(scope="module")
def t():
    return dalang.Context().from_arrow(T)


def expected(sql):
    with duckdb.connect() as connection:
        connection.register("T", T)
        connection.register("U", U)
        result = connection.sql(sql)
        return result.columns, sorted(result.fetchall(), key=str)


def actual(table):
    return table.columns, sorted(map(tuple, table.collect()), key=str)


@pytest.mark.parametrize("sql", EXPRESSIONS)
def test_an_expression_means_its_sql(t, sql):
    assert actual(t.select("id", v=EXPRESSIONS[sql])) == expected(f"SELECT id, {sql} AS v FROM T")


@pytest.mark.parametrize("sql", OPERATORS)
def test_an_operator_means_its_sql(t, sql):
    assert actual(OPERATORS[sql](t)) == expected(sql)


def test_numbering_and_sampling(ctx):
    numbers = ctx.sql("FROM range(1000)").sort("range", descending=True)
    assert numbers.zip_with_id("n").head(2).collect() == [(0, 999), (1, 998)]
    assert len(set(numbers.sample(7).collect())) == 7
    some = numbers.sample(fraction=0.1, seed=1)
    assert some.collect() == some.collect()
    assert 50 < some.count().item() < 150


def test_a_name_is_never_sql(ctx):
    name = 'x" FROM t; --'
    assert ctx.from_arrow(pa.table({name: [1]})).select(col(name).alias(name + "2")).columns == [name + "2"]
    with pytest.raises(dalang.QueryError):
        X.cast("INT) + (1")


@pytest.mark.parametrize(
    ("mistake", "kind", "words"),
    [
        (lambda t: X > 1 and X < 2, TypeError, "Write & for and"),
        (lambda t: t.filter(lambda row: True), TypeError, "as_dataset"),
        (lambda t: X != None, TypeError, "is_not_null"),  # noqa: E711
        (lambda t: t.count() == 0, TypeError, r"item\(\)"),
        (lambda t: bool(t), TypeError, "neither true nor false"),
        (lambda t: X.is_in(t), TypeError, "semi"),
        (lambda t: t.with_columns(X + 1), dalang.UsageError, "needs a name"),
        (lambda t: t.select(1), TypeError, r"use lit\(\)"),
        (lambda t: t.limit(-1), dalang.UsageError, "count must be from 0"),
        (lambda t: t.join(U), dalang.UsageError, "needs on"),
        (lambda t: t.join(U, "id", "outer"), dalang.UsageError, "how must be one of"),
        (lambda t: t.join([1], "id"), dalang.UsageError, "a list is not a table"),
        (lambda t: t.join(dalang.Context().sql("SELECT 1"), "id"), dalang.UsageError, "another context"),
        (lambda t: t.sample(1, fraction=0.5), dalang.UsageError, "either a size"),
        (lambda t: t.repeat(2, lambda state: None), dalang.UsageError, "must return a Table"),
        (lambda t: t.repeat(2, lambda state: 1 / 0), ZeroDivisionError, "division"),
        (lambda t: t.hint(selectivity=-1), dalang.UsageError, "selectivity"),
        (lambda t: t.hint(cost_ns="high"), TypeError, "cost_ns must be a number"),
        (lambda t: t.bind(x=1), dalang.UsageError, r"no parameter \$x"),
        (lambda t: t.write("out.unknown"), dalang.UsageError, "does not tell a format"),
        (lambda t: t.item(), dalang.DataError, "one row"),
        (lambda t: t.select("di").named("mine").collect(), dalang.QueryError, '"mine"'),
        (lambda t: t.to_memory().result, dalang.UsageError, "run its job"),
        (lambda t: dalang.plan_json(t.to_file("x.csv")), dalang.UsageError, "from_arrow.*data in memory"),
    ],
)
def test_a_mistake_is_named(t, mistake, kind, words):
    with pytest.raises(kind, match=words):
        mistake(t)


@pytest.mark.parametrize("format", ["csv", "parquet", "arrow", "xlsx"])
def test_a_written_file_reads_back(ctx, tmp_path, format):
    path = tmp_path / f"t.{format}"
    ctx.from_arrow(T).write(path)
    assert getattr(ctx, f"read_{format}")(path).to_arrow().to_pydict() == T.to_pydict()


def test_options_reach_writers_and_readers(ctx, tmp_path):
    path = tmp_path / "t.txt"
    ctx.sql("SELECT '007' a, 2 b").write(path, "csv", delimiter=";", header=False)
    assert path.read_text() == "007;2\n"
    rows = ctx.read_csv(path, delim=";", header=False, columns={"p": "INTEGER", "q": "VARCHAR"})
    assert rows.collect() == [(7, "2")]


def test_what_a_reader_leaves_out_is_a_warning(ctx, tmp_path):
    (tmp_path / "t.csv").write_text("a,b\n1,2\nx,3\n")
    rows = ctx.read_csv(tmp_path / "t.csv", types={"a": "INTEGER"}, rejects=tmp_path / "bad.csv")
    with pytest.warns(dalang.Notice, match=r"t\.csv") as caught:
        assert rows.collect() == [(1, 2)]
    assert caught[0].filename == __file__


def test_a_job_feeds_all_its_sinks_or_none(lite, tmp_path):
    lite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY, g TEXT, x INTEGER)", "INSERT INTO t VALUES (2, 'old', 0)")
    with dalang.Context({"db": lite.target}) as ctx:
        rows, batches = ctx.from_arrow(U), []
        held = rows.count().to_memory()
        sinks = [rows.to_table("db.t", "upsert"), rows.to_file(tmp_path / "u.csv"), held]
        with pytest.raises(ZeroDivisionError):
            ctx.job([*sinks, rows.to_batch_callback(lambda batch: 1 / 0)]).run()
        assert ctx.table("db.t").collect() == [(2, "old", 0)]
        assert not (tmp_path / "u.csv").exists()

        job = ctx.job([*sinks, rows.to_batch_callback(batches.append)], {"optimizer.replans": 0})
        report = job.run()
        assert {(w.action, w.inserted, w.updated) for w in report.writes} == {("upsert", 2, 1), ("write", 3, 0)}
        assert (held.result.rows(), job.progress()) == ([(3,)], 1)
        assert pa.Table.from_batches(batches) == ctx.table("db.t").sort("id").to_arrow() == U


def test_a_cache_is_computed_once(ctx):
    draws = ctx.sql("SELECT random() FROM range(3)").cache()
    assert draws.collect() == draws.collect()


def test_explain_hints_and_reports(lite):
    lite.execute("CREATE TABLE t (x INTEGER)", "INSERT INTO t VALUES (1), (2)")
    with dalang.Context({"db": lite.target}) as ctx:
        big = ctx.table("db.t").filter(X > 1)
        assert "sqlite" in big.explain()
        assert json.loads(big.explain(format="json"))["stages"][0]["platform"] == "sqlite"
        assert big.explain(analyze=True).report.stages[0].rows == 1

        big.hint(platforms="duckdb").to_arrow()
        report = ctx.last_report
        assert [(stage.platform, stage.rows) for stage in report.stages] == [("sqlite", 2), ("duckdb", 1)]
        assert (report.status, report.rows, report.transfers[0].rows) == ("done", 1, 2)
        assert isinstance(report.logical_plan.inputs[0], dalang.OperatorReport)
        assert json.loads(report.stats_json())["rows"] == 1


def test_a_pinned_plan_holds_for_new_frames(lite):
    lite.execute("CREATE TABLE t (id INTEGER)", "INSERT INTO t VALUES (2)")
    with dalang.Context({"db": lite.target}) as ctx:
        query = "SELECT count(*) FROM db.t JOIN frame USING (id)"
        pinned = ctx.sql(query, frame=T).to_memory().job().pin()
        sink = ctx.sql(query, frame=U).to_memory()
        job = sink.job()
        job.hold_to(pinned)
        assert job.run().pinned
        assert sink.result.rows() == [(1,)]
        assert dalang.pinned_program(pinned) is None
        program = dalang.Program("sql", "FROM db.t")
        assert dalang.pinned_program(ctx.sql(program.text).to_memory().job().pin(program)) == program


def test_show_prints_through_sys_stdout(t, capsys):
    t.select("id").show(2)
    assert capsys.readouterr().out == "id\n--\n 1\n 2\n(the first 2 rows)\n"


def test_a_graph_is_wired_in_any_order(ctx):
    graph = dalang.Graph(ctx)
    out = graph.add(lambda rows: rows.to_memory())
    both = graph.add(lambda left, right: left.join(right, "id").select("id"), name="both")
    small = graph.add("filter", {"condition": "id < 3"})
    graph.connect(both, out)
    graph.connect(small, both)
    graph.connect(graph.add(T), small)
    with pytest.raises(dalang.UsageError, match='vertex "both": its input 1 is not connected'):
        graph.sinks()
    graph.connect(graph.add(U), both, 1)
    with pytest.raises(dalang.UsageError, match="connected already"):
        graph.connect(small, both, 1)
    (sink,) = graph.sinks()
    sink.job().run()
    assert sink.result.rows() == graph.table(both).collect() == [(2,)]

    circle = graph.add("distinct")
    graph.connect(circle, circle)
    with pytest.raises(dalang.UsageError, match="reads its own rows"):
        graph.sinks()


def test_rows_are_made_whenever_the_garbage_collector_runs():
    before = gc.get_threshold()
    gc.set_threshold(1, 1, 1)
    try:
        rows = [dalang.Row(**{f"c{n}_{at}": at for at in range(8)}) for n in range(50)]
    finally:
        gc.set_threshold(*before)
    assert rows[-1].c49_7 == 7

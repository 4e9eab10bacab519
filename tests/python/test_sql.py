"""Contexts, SQL with parameters, scripts and errors."""

import datetime as dt
import json
import pickle
import uuid
from decimal import Decimal
from zoneinfo import ZoneInfo

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import dalang
from dalang import col, lit, param

VALUES = [
    (None, '"NULL"'),
    (True, "BOOLEAN"),
    (-7, "INTEGER"),
    (2**63 - 1, "BIGINT"),
    (-(2**63), "BIGINT"),
    (2**63, "HUGEINT"),
    (-(10**37), "HUGEINT"),
    (0.1, "DOUBLE"),
    (float("-inf"), "DOUBLE"),
    (5e-324, "DOUBLE"),
    ("", "VARCHAR"),
    ("007", "VARCHAR"),
    ("'); DROP TABLE t; -- \\ $x ? é😀", "VARCHAR"),
    ("zero\0byte", "VARCHAR"),
    (b"", "BLOB"),
    (bytes(range(256)), "BLOB"),
    (Decimal("-0.050"), "DECIMAL(3,3)"),
    (Decimal("1E+5"), "DECIMAL(6,0)"),
    (Decimal("1234567890123456789.0123456789012345678"), "DECIMAL(38,19)"),
    (dt.date(1, 1, 1), "DATE"),
    (dt.time(23, 59, 59, 999999), "TIME"),
    (dt.datetime(9999, 12, 31, 1, 2, 3, 4), "TIMESTAMP"),
    (dt.datetime(2024, 3, 31, 3, tzinfo=ZoneInfo("Europe/Berlin")), "TIMESTAMP WITH TIME ZONE"),
    (dt.datetime(1800, 1, 1, tzinfo=ZoneInfo("Europe/Berlin")), "TIMESTAMP WITH TIME ZONE"),
    (dt.timedelta(seconds=-1), "INTERVAL"),
    (dt.timedelta(days=400, microseconds=1), "INTERVAL"),
    (uuid.UUID(int=2**127 + 5), "UUID"),
    ([1, None, 3], "INTEGER[]"),
    ([[dt.date(2024, 2, 29)], []], "DATE[][]"),
    ([b"\0'", None], "BLOB[]"),
]


@pytest.mark.parametrize(("value", "sql_type"), VALUES, ids=lambda value: ascii(value)[:30])
def test_a_value_arrives_exactly_and_in_its_own_type(ctx, value, sql_type):
    named = ctx.sql("SELECT $v AS v, typeof($v) AS t", v=value)
    constant = ctx.sql("SELECT 1").select(v=lit(value), t=dalang.call("typeof", value))
    plan = json.loads(dalang.plan_json(named.to_file("unused.csv")))
    del plan["sinks"][0]["path"], plan["sinks"][0]["format"]
    saved = ctx.read_plan(json.dumps(plan))
    ctx.job(saved).run()
    for rows in (named.collect(), constant.collect(), saved[0].result.rows()):
        assert rows == [(value, sql_type)]
        assert type(rows[0].v) is type(value)


def test_parameters_by_position_by_mapping_and_bound_later(ctx):
    assert ctx.sql("SELECT ?, ?", [1, "a"]).collect() == [(1, "a")]
    assert ctx.sql("SELECT $2, $1", params=(1, "a")).collect() == [("a", 1)]
    assert ctx.sql("SELECT $query + $params", {"params": 1}, query=2).item() == 3
    numbers = ctx.sql("FROM range(9)")
    assert numbers.filter(col("range") < param("n")).bind(n=Decimal("2.5")).count().item() == 3
    assert ctx.sql("SELECT count(*) FROM range(9) WHERE range IN $some", some={1, 2, 99}).item() == 2


def test_too_many_or_too_few_parameters_are_refused(ctx):
    with pytest.raises(dalang.UsageError, match="value number 2"):
        ctx.execute("SELECT ?, '?'", [1, 2])
    with pytest.raises(dalang.QueryError, match=r"\$2 has no value: give it with params\."):
        ctx.sql("SELECT ?, ?", [1]).collect()


def test_a_series_is_a_list_where_a_value_belongs(ctx):
    for series in (pd.Series([1, None], dtype="Int64"), pl.Series([1, None]), pa.array([1, None])):
        assert ctx.sql("SELECT $s", s=series).item() == ctx.sql("SELECT ?", [series]).item() == [1, None]


def test_numpy_and_pandas_scalars_are_values(ctx):
    given = [np.int8(3), np.float32(0.5), np.True_, np.arange(2), pd.NA, pd.NaT, np.datetime64("2024-01-02", "ns")]
    row = ctx.sql("SELECT ?, ?, ?, ?, ?, ?, ?", given).collect()[0]
    assert row == (3, 0.5, True, [0, 1], None, None, dt.datetime(2024, 1, 2))
    for moment in (pd.Timestamp("2024-01-02 00:00:00.000000001"), np.datetime64("2024-01-02T00:00:00.000000001")):
        assert ctx.sql("SELECT epoch_ns($t) % 10", t=moment).item() == 1


@pytest.mark.parametrize(
    ("value", "words"),
    [
        (2**128, "more than 128 bits"),
        (Decimal("NaN"), "no DECIMAL holds"),
        (Decimal("1e-39"), "39 digits"),
        ("\ud800", "not valid Unicode"),
        (object(), "no SQL type"),
        ([1j], "complex"),
        ([1, "2"], "mixes BIGINT and VARCHAR"),
        ([[2**53 + 1], [0.5]], "mixes BIGINT and DOUBLE"),
        (pd.Timedelta(1), "nanoseconds"),
    ],
    ids=lambda value: ascii(value)[:20] if isinstance(value, str) else "",
)
def test_a_value_that_sql_cannot_hold_is_refused_by_name(ctx, value, words):
    with pytest.raises(dalang.UsageError, match=rf"\$v .*{words}"):
        ctx.sql("SELECT $v", v=value)


def test_typed_parameters_are_pushed_to_postgres_and_written_there(pg):
    pg.execute("CREATE TABLE t (id uuid, day date, price numeric(6,2), data bytea, at timestamptz)")
    row = (uuid.uuid4(), dt.date(2024, 2, 29), Decimal("9.99"), b"\0\\'", dt.datetime(2024, 1, 1, tzinfo=dt.UTC))
    with dalang.Context({"pg": pg.target}) as ctx:
        report = ctx.execute("INSERT INTO pg.t VALUES (?, ?, ?, ?, ?)", row)
        assert [(write.target, write.inserted, write.committed) for write in report.writes] == [
            ("pg.public.t", 1, True)
        ]
        found = ctx.sql('FROM pg.t WHERE id = ? AND day = ? AND price = ? AND data = ? AND "at" = ?', row)
        assert found.collect() == [row]
        assert [stage.platform for stage in ctx.last_report.stages] == ["postgres"]


def test_a_plan_cannot_smuggle_sql_in_a_values_type(ctx):
    plan = json.loads(dalang.plan_json(ctx.sql("SELECT $d", d=dt.date(2024, 1, 1)).to_file("x.csv")))
    with pytest.raises(dalang.QueryError, match="scalar type"):
        ctx.read_plan(json.dumps(plan).replace('"DATE"', '"DATE), (SELECT 1"'))


def test_sql_refuses_a_statement_that_it_would_never_run(ctx):
    with pytest.raises(dalang.UsageError, match=r"CREATE gives no rows. Run it with execute\(\)"):
        ctx.sql("-- first\n/* a view */ create view v as select 1")


def test_a_script_keeps_its_views_and_reports_each_statement(ctx):
    report = ctx.execute("CREATE VIEW v AS SELECT $n AS n;\nSET time_zone = 'Asia/Tokyo';\nFROM v", n=4)
    assert [(line, each.status) for line, each in report.statements] == [(1, "done"), (2, "done"), (3, "done")]
    assert len(json.loads(report.stats_json())["statements"]) == 3
    assert ctx.sql("SELECT n, hour(TIMESTAMPTZ '2024-01-01 00:00:00+00') FROM v").collect() == [(4, 9)]


def test_statements_run_one_by_one_and_see_their_transaction(lite):
    lite.execute("CREATE TABLE t (x INTEGER)")
    with dalang.Context({"db": lite.target}) as ctx:
        begin, insert, query, rollback = ctx.statements("BEGIN; INSERT INTO db.t VALUES (?);\nFROM db.t; ROLLBACK", [5])
        assert (insert.kind, insert.writes, query.gives_rows, query.line) == ("write", True, True, 2)
        begin.job().run()
        assert insert.job().run().transaction == "open"
        assert query.result().rows() == list(query.stream().rows()) == [(5,)]
        rollback.job().run()
        assert ctx.table("db.t").collect() == []


def test_settings_are_layered(tmp_path, monkeypatch):
    config = tmp_path / "settings.toml"
    config.write_text('time_zone = "Asia/Tokyo"')

    def hour(**options):
        return dalang.Context(**options).sql("SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00')").item()

    assert hour(config=config) == 9
    monkeypatch.setenv("DALANG_TIME_ZONE", "Europe/Berlin")
    assert hour(config=config) == 1
    assert hour(config=config, environment=False) == 9
    assert hour(config=config, settings={"time_zone": "Africa/Nairobi", "memory": {"limit": "1GB"}, "threads": 1}) == 3
    with pytest.raises(dalang.UsageError, match=r'Did you mean "memory\.limit"'):
        dalang.Context(settings={"memory.limt": "1GB"})


def test_a_read_only_source_refuses_writes(lite):
    lite.execute("CREATE TABLE t (x INTEGER)")
    with pytest.raises(dalang.Error, match=r"read.only"):
        dalang.Context(attach_read_only={"db": lite.target}).execute("DELETE FROM db.t")


@pytest.mark.parametrize(
    ("script", "kind", "word"),
    [
        ("FROM nowhere", dalang.QueryError, "query"),
        ("FROM 'missing.parquet'", dalang.SourceError, "source"),
        ("SELECT ('x' || range)::INTEGER FROM range(3)", dalang.DataError, "data"),
        ("ASSERT NOT EXISTS (SELECT 1)", dalang.AssertionFailed, "assertion"),
        ("SET timeout = '20ms'; SELECT sum(hash(range)) FROM range(1000000000000)", dalang.TimedOut, "timeout"),
    ],
)
def test_each_kind_of_error_has_its_class(ctx, script, kind, word):
    with pytest.raises(dalang.Error) as caught:
        ctx.execute(script)
    assert type(caught.value) is type(pickle.loads(pickle.dumps(caught.value))) is kind
    report = ctx.last_report
    assert (report.status, report.error_kind, report.retryable) == ("failed", word, caught.value.retryable)


def test_check_tries_each_source(pg, tmp_path):
    (tmp_path / "t.csv").write_text("x\n1\n")
    checks = dalang.Context({"pg": pg.target, "fs": tmp_path, "bad": pg.target + "_not_there"}).check()
    assert {check.name: check.ok for check in checks} == {"pg": True, "fs": True, "bad": False}


def test_importing_loads_no_heavy_library(python):
    script = """
        import sys, dalang
        dalang.Context().sql("SELECT ?", [1]).show()
        print(sorted({"pyarrow", "pandas", "polars", "numpy", "cloudpickle"} & set(sys.modules)))
        assert all(hasattr(dalang, name) for name in dalang.__all__)
    """
    assert python(script).endswith("[]\n")

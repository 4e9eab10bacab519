"""Each type, with its extremes and NULL, through each channel."""

import pytest

from tests.conformance import type_samples
from tests.conformance.platforms import POSTGRES, SQLITE
from tests.conformance.type_samples import SAMPLES
from tests.support.answers import Answer, connect
from tests.support.command import attach, settings
from tests.support.placement import channels_to, platforms_running
from tests.support.stores import SqliteFile

IN_POSTGRES = [name for name, sample in SAMPLES.items() if sample.in_postgres]
IN_SQLITE = [name for name, sample in SAMPLES.items() if sample.in_sqlite]
ANCHOR = "CREATE TABLE anchor AS SELECT i::INTEGER AS id FROM range(20) r(i)"
SEVERAL_BATCHES = settings("executor.batch_rows=3")


def table_names(names):
    return ["anchor", *(f"t_{name}" for name in names)]


@pytest.fixture(scope="module")
def originals():
    with connect() as connection:
        connection.execute(ANCHOR)
        for name in SAMPLES:
            type_samples.create(connection, name)
            connection.execute(f"CREATE TABLE t_{name}_and_list AS SELECT *, [id] AS ids FROM t_{name}")
        yield connection


@pytest.fixture(scope="module")
def sqlite_originals():
    with connect() as connection:
        connection.execute(ANCHOR)
        for name in IN_SQLITE:
            type_samples.create(connection, name, SAMPLES[name].in_sqlite)
        yield connection


@pytest.fixture(scope="module")
def sources(originals, sqlite_originals, server, tmp_path_factory):
    """Attaches the samples under each platform's kind. The files are DuckDB's, which hold every type exactly."""
    folder = tmp_path_factory.mktemp("types")
    originals.execute(f"ATTACH '{folder}/types.duckdb' AS file; COPY FROM DATABASE memory TO file; DETACH file")
    lite = SqliteFile(folder / "types.db")
    lite.load(sqlite_originals, table_names(IN_SQLITE))
    with server.database() as pg:
        pg.load(originals, table_names(IN_POSTGRES))
        yield attach(on_duckdb=f"duckdb:{folder}/types.duckdb", on_postgres=pg.target, on_sqlite=lite.target)


def carry(dalang, sources, name, holder, destination, *options):
    """Makes the values travel, by joining them to a table that lives at the destination."""
    sql = f"SELECT t.* FROM on_{holder}.t_{name} t JOIN on_{destination}.anchor USING (id)"
    return dalang.sql(sql, *sources, *SEVERAL_BATCHES, *options)


def check_values(result, connection, name):
    Answer.of(connection, f"FROM t_{name}").check(result, exact=True)


@pytest.mark.parametrize("name", SAMPLES)
@pytest.mark.parametrize(
    ("platform", "channel"),
    [(POSTGRES, "temp_table"), (POSTGRES, "arrays"), (SQLITE, "temp_table")],
    ids=lambda value: getattr(value, "kind", value),
)
def test_upload(dalang, sources, originals, platform, channel, name):
    temp_tables = f"sources.on_{platform.kind}.temp_tables={str(channel == 'temp_table').lower()}"
    # So few rows would go to PostgreSQL as arrays, but those cannot carry a list.
    table = f"{name}_and_list" if platform is POSTGRES and channel == "temp_table" else name
    result = carry(dalang, sources, table, "duckdb", platform.kind, "--prefer", platform.kind, *settings(temp_tables))
    check_values(result, originals, table)

    plan = result.stats
    uploaded = channels_to(plan, platform.kind) == {channel} and platforms_running(plan, "join") == {platform.kind}
    platform.check_gap(f"upload/{channel}/{name}", uploaded, plan)


@pytest.mark.parametrize("name", IN_POSTGRES)
def test_stream_out_of_postgres(dalang, sources, originals, name):
    result = carry(dalang, sources, name, "postgres", "duckdb", "-p", "duckdb")
    check_values(result, originals, name)
    assert channels_to(result.stats, "duckdb") == {"stream"}


@pytest.mark.parametrize("name", IN_SQLITE)
def test_stream_out_of_sqlite(dalang, sources, sqlite_originals, name):
    result = carry(dalang, sources, name, "sqlite", "duckdb", "-p", "duckdb")
    check_values(result, sqlite_originals, name)
    assert channels_to(result.stats, "duckdb") == {"stream"}


@pytest.mark.parametrize("name", IN_POSTGRES)
def test_held_table(dalang, sources, originals, name):
    """A stream is read only once, so a result with two readers is held."""
    sql = f"WITH t AS MATERIALIZED (FROM on_postgres.t_{name}) SELECT a.id, b.v FROM t a JOIN t b ON a.id = b.id"
    sql += " WHERE a.v IS NOT DISTINCT FROM b.v"
    result = dalang.sql(sql, *sources, *SEVERAL_BATCHES, "-p", "duckdb")
    check_values(result, originals, name)
    assert "table" in channels_to(result.stats, "duckdb")


def test_spilled_table(dalang, pg, originals, tmp_path):
    joins = " ".join(f"LEFT JOIN t_{name} USING (id)" for name in IN_POSTGRES)
    columns = ", ".join(f"t_{name}.v AS v_{name}" for name in IN_POSTGRES)
    originals.execute(f"CREATE TEMP TABLE every_type AS SELECT id, {columns} FROM anchor {joins} WHERE id <= 10")
    pg.load(originals, ["every_type"])
    pg.execute(
        "CREATE UNLOGGED TABLE bulk AS SELECT *, repeat('x', 700) AS pad FROM every_type, generate_series(1, 15000) n",
        "ANALYZE bulk",
    )
    sql = """WITH t AS MATERIALIZED (FROM bulk)
        SELECT DISTINCT * EXCLUDE (n, pad) FROM t WHERE length(pad) + n > (SELECT avg(length(pad) + n) FROM t)"""
    (tmp_path / "spill").mkdir()
    limits = settings("threads=1", "memory.limit=96MB", "temp.directory=spill")

    result = dalang.sql(sql, *attach(pg=pg.target), "-p", "duckdb", *limits)

    Answer.of(originals, "FROM every_type").check(result, exact=True)
    assert "table" in channels_to(result.stats, "duckdb")
    assert result.stats["spilled_bytes"] > 0
    assert not list((tmp_path / "spill").iterdir())

"""Keys from elsewhere keep DuckDB from reading row groups. Those without a key are damaged, so reading one fails."""

import duckdb
import pytest

from tests.support.runner import Runner
from tests.support.stores import SqliteFile

GROUP_ROWS = 10_240
GROUPS = 20
WANTED_GROUPS = (1, 9, 18)
KEYS = [group * GROUP_ROWS + 7 * i for group in WANTED_GROUPS for i in range(1000)]


@pytest.fixture(scope="module")
def runner(tmp_path_factory):
    folder = tmp_path_factory.mktemp("pruning")
    file = folder / "facts.parquet"
    db = duckdb.connect()
    db.execute(
        "COPY (SELECT i AS id, i::INTEGER AS narrow, 'k' || lpad(i::VARCHAR, 7, '0') AS code, i % 5 AS kind, i AS v "
        f"FROM range({GROUPS * GROUP_ROWS}) t(i)) TO '{file}' (ROW_GROUP_SIZE {GROUP_ROWS})"
    )
    chunks = db.sql(f"SELECT row_group_id, data_page_offset FROM parquet_metadata('{file}')").fetchall()
    with file.open("r+b") as data:
        for group, offset in chunks:
            if group not in WANTED_GROUPS:
                data.seek(offset)
                data.write(b"\xff" * 16)
    (folder / "keys.csv").write_text("id\n" + "".join(f"{key}\n" for key in KEYS))
    lite = SqliteFile(folder / "lite.db")
    lite.execute(
        "CREATE TABLE keys (id INTEGER, code TEXT)",
        "INSERT INTO keys VALUES " + ", ".join(f"({key}, 'k{key:07}')" for key in [*KEYS, 2**32 + KEYS[0]]),
        "CREATE TABLE kinds (kind INTEGER, weight INTEGER)",
        "INSERT INTO kinds VALUES (0, 1), (1, 1), (2, 1), (3, 1), (4, 1)",
    )
    with Runner(folder, {"sources.lite.temp_tables": False}, lite=lite.target) as runner:
        yield runner


def test_damaged_row_groups_cannot_be_read(runner):
    runner.sql("SELECT sum(v) FROM 'facts.parquet'").failed()


@pytest.mark.parametrize(
    "rows",
    [
        "'facts.parquet' JOIN keys USING (id)",
        "'facts.parquet' JOIN 'keys.csv' USING (id)",
        "'facts.parquet' JOIN keys ON narrow = keys.id",
        "'facts.parquet' JOIN keys USING (code)",
        "'facts.parquet' WHERE id IN (SELECT id FROM keys)",
        "keys LEFT JOIN 'facts.parquet' USING (id)",
        "'facts.parquet' JOIN kinds USING (kind) JOIN keys USING (id)",
        "(SELECT id, max(v) AS v FROM 'facts.parquet' GROUP BY id) JOIN keys USING (id)",
    ],
)
def test_only_row_groups_with_keys_are_read(runner, rows):
    assert int(runner.sql(f"SELECT sum(v) FROM {rows}").succeeded().value) == sum(KEYS)


@pytest.mark.parametrize("join", ["JOIN", "LEFT JOIN", "RIGHT JOIN", "FULL JOIN", "SEMI JOIN", "ANTI JOIN"])
def test_tuned_joins_keep_their_meaning(tmp_path, join):
    """With NULLs on both sides, keys that the narrower column cannot hold, and conditions that may be NULL."""
    db = duckdb.connect()
    big = "SELECT nullif(i % 30000, 5)::SMALLINT AS k, nullif(i % 7, 3) AS v FROM range(60000) t(i)"
    few = "SELECT nullif(i * 5 + i % 2 * 65536, 0) AS n, nullif(i % 5, 2) AS w FROM range(40) t(i)"
    for name, rows in [("big", big), ("few", few)]:
        db.execute(f"CREATE TABLE {name} AS {rows}; COPY {name} TO '{tmp_path}/{name}.parquet' (ROW_GROUP_SIZE 10240)")
    with Runner(tmp_path, here=str(tmp_path)) as runner:
        for left, right in [("big", "few"), ("few", "big")]:
            for condition in ["k = n", "k = n AND v < w", "k = n AND v = w", "k IS NOT DISTINCT FROM n"]:
                sql = f"SELECT count(*), coalesce(sum(COLUMNS(*)), 0) FROM {left} {join} {right} ON {condition}"
                assert list(map(int, runner.sql(sql).succeeded().rows[0])) == list(db.sql(sql).fetchone()), sql

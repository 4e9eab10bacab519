"""What planning finds out about Parquet and CSV files, and that it notices when that is no longer so."""

import os
import shutil

import duckdb
import pytest

from tests.support.runner import Runner

ROWS = 200_000
LONG_AGO = 1_000_000_000

EVENTS = f"""
SELECT i AS id, i // 5 AS basket, hash(i) % 100 AS shop, floor(sqrt(i))::INTEGER AS day,
       DATE '2020-01-01' + day AS placed, day * 0.25 AS price,
       if(hash(i, 1) % 10 < 7, 'open', 'k' || i % 50) AS state,
       if(hash(i, 2) % 10 < 4, 'a needle ', 'hay ') || i AS note, 'region ' || i // 20000 AS region
FROM range({ROWS}) t(i)"""


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    with duckdb.connect() as db:
        db.execute(f"CREATE TABLE events AS {EVENTS}")
        db.execute(f"COPY events TO '{folder}/events.parquet' (ROW_GROUP_SIZE 10240)")
        db.execute(f"COPY events TO '{folder}/events.csv'")
        db.execute(f"COPY events TO '{folder}/parts' (FORMAT parquet, PARTITION_BY region)")
        db.execute(f"COPY (FROM events WHERE id % 1000 = 0) TO '{folder}/few.tsv' (DELIMITER '\t', FORCE_QUOTE *)")
        db.execute(f"COPY (FROM events WHERE id % 100 = 0) TO '{folder}/some.json'")
    return folder


@pytest.fixture(scope="module")
def runner(folder):
    with Runner(folder) as runner:
        yield runner


def estimate(runner, sql, **settings):
    return runner.explain(sql, **settings)["stages"][-1]["estimated_rows"]


def truth(runner, sql):
    return int(runner.sql(f"SELECT count(*) FROM ({sql})").succeeded().value)


def probed(sql):
    """With one more row, from a scan that looks so long that the plan is worth probing filters for."""
    return f"{sql} UNION ALL SELECT max(i) FROM range(1000000000) t(i)"


@pytest.mark.parametrize("file", ["events.parquet", "events.csv"])
@pytest.mark.parametrize(
    "query",
    [
        "SELECT DISTINCT shop FROM {}",
        "SELECT DISTINCT region FROM {}",
        "SELECT id FROM {} WHERE day < 150",
        "SELECT id FROM {} WHERE placed < DATE '2020-06-01'",
        "SELECT id FROM {} WHERE price < 40",
        "SELECT e.id FROM {} e JOIN 'few.tsv' USING (basket)",
    ],
)
def test_estimates(runner, file, query):
    query = query.format(f"'{file}'")
    assert estimate(runner, query) == pytest.approx(truth(runner, query), rel=0.3)


@pytest.mark.parametrize(
    "query",
    [
        "SELECT id FROM 'events.csv' WHERE state = 'open'",
        "SELECT id FROM 'events.csv' WHERE note LIKE '%needle%'",
        "SELECT id FROM 'few.tsv' WHERE state = 'open'",
        "SELECT DISTINCT basket FROM 'few.tsv'",
    ],
)
def test_estimates_from_lines(runner, query):
    assert estimate(runner, query) == pytest.approx(truth(runner, query), rel=0.4)


@pytest.mark.parametrize("dictionaries", [True, False])
def test_a_few_keys_find_a_few_rows(tmp_path, dictionaries):
    limit = 1_000_000 if dictionaries else 1
    rows = f"SELECT (hash(i) % 50000)::INTEGER * 3 AS part FROM range({ROWS}) t(i)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/lines.parquet' (ROW_GROUP_SIZE 20480, DICTIONARY_SIZE_LIMIT {limit})")
    duckdb.sql(f"COPY (SELECT i * 750 AS part FROM range(200) t(i)) TO '{tmp_path}/keys.csv'")
    with Runner(tmp_path) as runner:
        rows = estimate(runner, "FROM 'lines.parquet' JOIN 'keys.csv' USING (part)")
    assert rows == pytest.approx(800, rel=0.1 if dictionaries else 0.75)


@pytest.mark.parametrize("file", ["events.parquet", "parts", "some.json"])
def test_probe_mends_a_guess(runner, file):
    query = f"SELECT id FROM '{file}' WHERE note LIKE '%needle%'"
    rows = truth(runner, query)
    assert estimate(runner, probed(query), **{"optimizer.sampling": False}) < rows / 4
    assert estimate(runner, probed(query)) == pytest.approx(rows, rel=0.15)


@pytest.mark.parametrize(("start", "is_sampled"), [("'x'", True), ("i", False)])
def test_big_file_is_sampled_unless_it_is_sorted_by_the_column(tmp_path, start, is_sampled):
    """It is too big to be counted. Only a sample finds out that 40% of the rows pass."""
    prefix = f"lpad({start}::VARCHAR, 7, '0')"
    rows = f"SELECT i AS id, hash(i) AS a, hash(i, 1) AS b, {prefix} || (hash(i) % 10 < 4) AS t FROM range(500000) r(i)"
    duckdb.sql(f"COPY ({rows}) TO '{tmp_path}/big.parquet' (ROW_GROUP_SIZE 10240)")
    query = "SELECT id FROM 'big.parquet' WHERE t LIKE '%true' UNION ALL SELECT max(i) FROM range(100000000) t(i)"
    with Runner(tmp_path) as runner:
        found = estimate(runner, query)
        guess = estimate(runner, query, **{"optimizer.sampling": False})
    assert found == (pytest.approx(200_000, rel=0.1) if is_sampled else guess)


def test_probe_that_fails_leaves_the_guess(runner):
    query = probed("SELECT id FROM 'events.parquet' WHERE note::INTEGER % 3 = 1")
    assert estimate(runner, query) == estimate(runner, query, **{"optimizer.sampling": False})


def write(file, query):
    """In place and with one old time, as `cp -p` may. Nothing is cached of a file that was just written."""
    fresh = file.with_name("_fresh" + file.suffix)
    duckdb.sql(f"COPY ({query}) TO '{fresh}'")
    shutil.copyfile(fresh, file)
    os.utime(file, (LONG_AGO, LONG_AGO))


@pytest.mark.parametrize("table", ["'t.{}'", "here.t"])
@pytest.mark.parametrize("suffix", ["csv", "json", "parquet"])
def test_rewritten_file_is_noticed(tmp_path, table, suffix):
    table = table.format(suffix)
    with Runner(tmp_path, here=str(tmp_path)) as runner:
        for name, count in [("a", 10), ("b", 10), ("b", 500)]:
            write(tmp_path / f"t.{suffix}", f"SELECT i AS {name} FROM range({count}) r(i)")
            for _ in range(2):
                assert estimate(runner, f"FROM {table}") == count
                assert int(runner.sql(f"SELECT sum({name}) FROM {table}").succeeded().value) == sum(range(count))


def test_files_that_come_and_go_are_noticed(tmp_path):
    (tmp_path / "t").mkdir()
    with Runner(tmp_path, here=str(tmp_path)) as runner:
        for files in (1, 2):
            write(tmp_path / f"t/{files}.parquet", "FROM range(10)")
            assert estimate(runner, "FROM t") == truth(runner, "FROM t") == 10 * files
        (tmp_path / "t/1.parquet").unlink()
        assert estimate(runner, "FROM t") == truth(runner, "FROM t") == 10


def test_job_with_other_options_gets_its_own_columns(tmp_path):
    write(tmp_path / "t.csv", 'SELECT 1 AS "id:int"')
    with Runner(tmp_path) as runner:
        assert list(runner.sql("FROM 't.csv'").columns) == ["id"]
        assert list(runner.sql("FROM 't.csv'", **{"csv.typed_headers": False}).columns) == ["id:int"]


@pytest.mark.parametrize(
    "table", ["'p.csv'", "here.p", "read_csv('p.csv')", "read_csv(['it''s', 'p.csv'])", "read_json('/dev/stdin')"]
)
def test_pipe_is_refused(tmp_path, table):
    """The runner's standard input is one too."""
    os.mkfifo(tmp_path / "p.csv")
    with Runner(tmp_path, patience=10, here=str(tmp_path)) as runner:
        runner.sql(f"FROM {table}").failed("it is a pipe")

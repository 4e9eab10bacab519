"""A SQLite file belongs to someone else."""

import pytest

from tests.support.command import attach, settings
from tests.support.placement import channels_to, operators_on, transfers_to

JOIN = "SELECT sum(id) FROM t JOIN 'keys.csv' USING (id)"


@pytest.fixture
def source(lite, tmp_path):
    lite.execute("CREATE TABLE t (id INTEGER PRIMARY KEY)", "INSERT INTO t VALUES (1), (2), (3)")
    (tmp_path / "keys.csv").write_text("id\n2\n3\n4\n")
    return attach(lite=lite.target)


def test_upload_leaves_the_file_unchanged(dalang, lite, source, tmp_path):
    before = {file: file.read_bytes() for file in tmp_path.iterdir()}
    result = dalang.sql(JOIN, *source, "--prefer", "sqlite")
    assert result.value == "5"
    assert transfers_to(result.stats, "sqlite")
    assert {file: file.read_bytes() for file in tmp_path.iterdir()} == before


def test_temp_tables_off(dalang, source):
    result = dalang.sql(JOIN, *source, "--prefer", "sqlite", *settings("sources.lite.temp_tables=false"))
    assert result.value == "5"
    assert "temp_table" not in channels_to(result.stats, "sqlite")


def test_pushdown_filters(dalang, source):
    result = dalang.sql(JOIN, *source, "--prefer", "sqlite", *settings("sources.lite.pushdown=filters"))
    assert result.value == "5"
    assert operators_on(result.stats, "sqlite") == {"scan"}


def test_locked_file(dalang, lite, source):
    with lite.connect() as writer:
        writer.execute("BEGIN EXCLUSIVE")
        dalang.sql("FROM lite.t", *source, *settings("sources.lite.lock_timeout=200ms")).failed("lite", "lock")


def test_write_ahead_log_is_read_while_a_writer_works(dalang, lite, source):
    with lite.connect() as writer:
        writer.executescript("PRAGMA journal_mode = WAL; INSERT INTO t VALUES (4); BEGIN; INSERT INTO t VALUES (5)")
        assert dalang.sql("SELECT max(id) FROM t", *source).value == "4"


def test_statement_timeout(dalang, lite, source):
    lite.execute(
        "CREATE TABLE big (n INTEGER)",
        "WITH RECURSIVE s(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < 5000) "
        "INSERT INTO big SELECT n FROM s",
    )
    endless = "SELECT count(*) FROM big a, big b, big c WHERE a.n + b.n < c.n"
    options = ["--prefer", "sqlite", *settings("sources.lite.statement_timeout=200ms")]
    dalang.sql(endless, *source, *options).failed("timeout")


def test_missing_file_is_not_created(dalang, lite):
    dalang.sql("FROM lite.t", *attach(lite=lite.target)).failed(lite.path.name)
    assert not lite.path.exists()


def test_file_that_is_no_database(dalang, lite):
    lite.path.write_text("id,name\n" * 200)
    dalang.sql("FROM lite.t", *attach(lite=lite.target)).failed(lite.path.name)


def test_corrupt_page(dalang, lite, source):
    data = lite.path.read_bytes()
    page = len(data) // 2
    lite.path.write_bytes(data[:page] + b"\xff" * page)
    dalang.sql("FROM lite.t", *source).failed("lite", "corrupt")


def test_table_without_rowid_is_estimated_apart_from_its_file(dalang, lite):
    numbers = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < {}) SELECT i, {} FROM n"
    lite.execute(
        "CREATE TABLE pairs (a INTEGER, b INTEGER, PRIMARY KEY (a, b)) WITHOUT ROWID",
        "INSERT INTO pairs " + numbers.format(100_000, "i % 7"),
        "CREATE TABLE ballast (a INTEGER, b BLOB)",
        "INSERT INTO ballast " + numbers.format(10_000, "zeroblob(1000)"),
    )
    [stage] = dalang.explain("FROM pairs", *attach(lite=lite.target))["stages"]
    assert 50_000 < stage["estimated_rows"] < 200_000

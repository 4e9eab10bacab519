"""Partitioned folders as targets."""

import resource
import shutil
import subprocess

import duckdb
import pytest

from tests.support.command import Dalang, attach, settings


def write(dalang, rows, options=""):
    """`rows` are those of VALUES, with a year, a region and a number."""
    source = f"FROM (VALUES {rows}) t(year, region, n)"
    return dalang.sql(f"COPY ({source}) TO 'out' (FORMAT parquet, PARTITION_BY (year, region){options})")


def contents(dalang):
    return [" ".join(row) for row in dalang.sql("SELECT year, region, n FROM 'out/' ORDER BY ALL").rows]


def files(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


@pytest.fixture(scope="module")
def first_version(tmp_path_factory):
    dalang = Dalang(tmp_path_factory.mktemp("partitions"))
    write(dalang, "(2023, 'east', 1), (2024, 'east', 2), (2024, 'west', 3), (2024, 'west', 4)").succeeded()
    return dalang.folder / "out"


@pytest.fixture
def out(first_version, tmp_path):
    return shutil.copytree(first_version, tmp_path / "out")


def test_the_layout_is_hives(out):
    folders = ["year=2023/region=east", "year=2024/region=east", "year=2024/region=west"]
    assert set(files(out)) == {"_dalang_partitions", *(f"{folder}/data_0.parquet" for folder in folders)}
    rows = duckdb.sql(f"SELECT year, region, n FROM '{out}/*/*/*.parquet' ORDER BY n").fetchall()
    assert rows == [(2023, "east", 1), (2024, "east", 2), (2024, "west", 3), (2024, "west", 4)]


def test_partitions_are_not_replaced_unasked(dalang, out):
    before = files(out)
    write(dalang, "(2025, 'east', 9)").failed("has partitions already", "overwrite_partitions")
    assert files(out) == before


def test_overwrite_replaces_all(dalang, out):
    out.chmod(0o750)
    write(dalang, "(2024, 'west', 9)", ", OVERWRITE").succeeded()
    assert contents(dalang) == ["2024 west 9"]
    assert not (out / "year=2023").exists()
    assert out.stat().st_mode & 0o777 == 0o750


@pytest.mark.parametrize("option", ["OVERWRITE_PARTITIONS", "OVERWRITE_OR_IGNORE"])
def test_only_the_partitions_that_get_rows_are_replaced(dalang, out, option):
    kept = out / "year=2024/region=east/data_0.parquet"
    before = kept.stat()
    (out / "year=2024/region=west/more.parquet").write_bytes(kept.read_bytes())
    write(dalang, "(2024, 'west', 9), (2025, 'north', 8)", f", {option}").succeeded()
    assert contents(dalang) == ["2023 east 1", "2024 east 2", "2024 west 9", "2025 north 8"]
    assert (kept.stat().st_ino, kept.stat().st_mtime_ns) == (before.st_ino, before.st_mtime_ns)

    once = files(out)
    write(dalang, "(2024, 'west', 9), (2025, 'north', 8)", f", {option}").succeeded()
    assert files(out) == once


def test_append_keeps_all(dalang, out):
    before = files(out)
    for n in (8, 9):
        write(dalang, f"(2023, 'east', {n})", ", APPEND").succeeded()
    assert contents(dalang)[:3] == ["2023 east 1", "2023 east 8", "2023 east 9"]
    assert before.items() <= files(out).items()


def test_no_rows(dalang, out):
    nothing = "COPY (FROM 'out/' WHERE n < 0) TO 'out' (FORMAT parquet, PARTITION_BY (year, region), {})"
    before = files(out)
    dalang.sql(nothing.format("OVERWRITE_PARTITIONS")).succeeded()
    assert files(out) == before
    dalang.sql(nothing.format("OVERWRITE")).succeeded()
    assert set(files(out)) == {"_dalang_partitions"}


def test_a_folder_may_be_made_from_itself(dalang, out):
    copy = (
        "COPY (SELECT year, region, n * 10 AS n FROM 'out/') TO 'out' (FORMAT parquet, PARTITION_BY region, OVERWRITE)"
    )
    assert dalang.sql(copy).succeeded().stats["writes"][0]["inserted"] == 4
    assert contents(dalang) == ["2023 east 10", "2024 east 20", "2024 west 30", "2024 west 40"]
    assert {path.name for path in out.iterdir()} == {"_dalang_partitions", "region=east", "region=west"}


KEYS = {
    "VARCHAR": "'007', '', NULL, 'NULL', 'null', '__HIVE_DEFAULT_PARTITION__', "
    "'../a/b', 'a=b', '%41', ' é*?[ ', 'a' || chr(10)",
    "SMALLINT": "-1, 0, NULL",
    "DECIMAL(6,2)": "1.5, -0.25",
    "DOUBLE": "0.1, 1e300, 'nan'",
    "BOOLEAN": "true, false",
    "DATE": "'2024-02-29', NULL",
    "TIMESTAMP": "'2024-01-31 10:00:00.5'",
    "TIMESTAMPTZ": "'2024-01-31 10:00:00+02'",
    "UUID": "'00000000-0000-0000-0000-000000000001'",
}


@pytest.mark.parametrize("file_format", ["parquet", "csv", "jsonl", "xlsx"])
def test_keys_read_back_with_their_values_and_types(dalang, file_format):
    script = []
    for i, (key_type, values) in enumerate(KEYS.items()):
        casts = ", ".join(f"({value})::{key_type}" for value in values.split(", "))
        rows = f'SELECT unnest([{casts}]) AS "My key", unnest(range(len([{casts}]))) AS n'
        facts = 'SELECT n, "My key", typeof("My key")'
        script += [
            f"COPY ({rows}) TO 'out{i}' (FORMAT {file_format}, PARTITION_BY (\"My key\"))",
            f"{facts} FROM ({rows}) ORDER BY n",
            f"{facts} FROM 'out{i}/' ORDER BY n",
        ]
    results = dalang.sql(";".join(script)).succeeded().stdout.split('n,My key,"typeof(""My key"")"\n')[1:]
    assert len(results) == 2 * len(KEYS)
    assert [text.strip() for text in results[::2]] == [text.strip() for text in results[1::2]]


def test_an_attached_folder_has_the_types_too(dalang, out):
    assert dalang.sql("SELECT DISTINCT typeof(year) FROM sales", *attach(sales=out)).value == "INTEGER"


def test_a_call_of_duckdbs_reader_has_them_too(dalang, out):
    for options, kind in (("", "INTEGER"), (", hive_types = {'year': 'TEXT'}", "VARCHAR")):
        assert dalang.sql(f"SELECT DISTINCT typeof(year) FROM read_parquet('out/**/*.parquet'{options})").value == kind


def test_rows_keep_their_order_and_nested_values(dalang, tmp_path):
    rows = "SELECT range % 7 AS k, -range AS n, [{'a': range::VARCHAR}, NULL] AS items FROM range(30000) ORDER BY n"
    dalang.sql(f"COPY ({rows}) TO 'out' (FORMAT parquet, PARTITION_BY k)").succeeded()
    found = duckdb.sql(f"SELECT n, items FROM '{tmp_path}/out/k=3/data_0.parquet'").fetchall()
    assert found == duckdb.sql(f"SELECT n, items FROM ({rows}) WHERE k = 3 ORDER BY n").fetchall()


def test_many_partitions_need_few_files_and_little_memory(dalang, tmp_path):
    rows = "SELECT range % 200 AS k, range AS n, repeat('x', 200) AS text FROM range(400000)"
    subprocess.run(
        ["dalang", "sql", f"COPY ({rows}) TO 'out' (FORMAT parquet, PARTITION_BY k)", *settings("memory.limit=128MB")],
        cwd=tmp_path,
        env=dalang.environment(),
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_NOFILE, (64, 64)),
        check=True,
    )
    facts = f"SELECT count(DISTINCT k), count(DISTINCT n), bool_and(n % 200 = k) FROM '{tmp_path}/out/*/*.parquet'"
    assert duckdb.sql(facts).fetchall() == [(200, 400000, True)]


@pytest.mark.parametrize(
    "stranger", ["old.csv", "a.xlsm", "photos/a.jpg", ".git/HEAD", "_delta_log/0.json", "year=2023/notes/a"]
)
def test_a_folder_with_other_things_is_refused(dalang, out, stranger):
    (out / stranger).parent.mkdir(exist_ok=True)
    (out / stranger).write_text("mine")
    before = files(out)
    write(dalang, "(2023, 'east', 9)", ", OVERWRITE").failed(stranger.rpartition("/")[0] or stranger, "no partition")
    assert files(out) == before


def test_files_that_are_no_data_stay(dalang, out):
    for name in ("README.md", ".env", "year=2023/region=east/notes.txt", "_SUCCESS"):
        (out / name).write_text("mine")
    write(dalang, "(2025, 'east', 9)", ", OVERWRITE").succeeded()
    kept = {name for name, text in files(out).items() if text == b"mine"}
    assert kept == {"README.md", ".env", "year=2023/region=east/notes.txt"}
    assert contents(dalang) == ["2025 east 9"]


@pytest.mark.parametrize(
    ("year", "options", "fragment"),
    [
        ("2024", "FORMAT parquet, PARTITION_BY (region, year)", "partitioned by (year, region)"),
        ("2024", "FORMAT csv, PARTITION_BY (year, region)", "another format"),
        ("'last'", "FORMAT parquet, PARTITION_BY (year, region)", 'key "year" is INTEGER'),
    ],
)
def test_new_partitions_must_go_with_the_old(dalang, out, year, options, fragment):
    before = files(out)
    rows = f"SELECT {year} AS year, 'east' AS region, 9 AS n"
    dalang.sql(f"COPY ({rows}) TO 'out' ({options}, OVERWRITE_PARTITIONS)").failed(fragment)
    assert files(out) == before


def test_another_programs_spelling_of_a_partition_is_replaced(dalang, tmp_path):
    for month in ("01", "02", "NULL"):
        (tmp_path / f"out/month={month}").mkdir(parents=True)
        (tmp_path / f"out/month={month}/part-0.csv").write_text("n\n1\n")
    copy = "COPY (FROM (VALUES ({}, 9), (NULL, 9)) t(month, n)) TO 'out' (PARTITION_BY month, OVERWRITE_PARTITIONS)"
    dalang.sql(copy.format("DATE '2024-01-01'")).failed("month=01", "DATE")
    dalang.sql(copy.format(1)).succeeded()
    rows = dalang.sql("SELECT month, n FROM 'out/' ORDER BY month").rows
    assert [tuple(row) for row in rows] == [("1", "9"), ("2", "1"), (None, "9")]


@pytest.mark.parametrize(
    ("columns", "target", "key", "fragment"),
    [
        ("1 AS year, 2 AS n", "out", "yaer", 'Did you mean "year"'),
        ("1 AS year", "out", "year", "leaves none"),
        ("[1] AS k, 2 AS n", "out", "k", "INTEGER[]"),
        ('1 AS "a/b", 2 AS n', "out", '"a/b"', "cannot have this name"),
        ("repeat('x', 300) AS k, 2 AS n", "out", "k", "too long"),
        ("1 AS k, 2 AS n", ".", "k", "working directory"),
        ("1 AS k, 2 AS n", "nowhere/out", "k", "No such file"),
    ],
)
def test_wrong_keys_and_targets(dalang, tmp_path, columns, target, key, fragment):
    dalang.sql(f"COPY (SELECT {columns}) TO '{target}' (PARTITION_BY ({key}), OVERWRITE)").failed(fragment)
    assert list(tmp_path.iterdir()) == []


def test_a_file_and_a_folder_do_not_replace_each_other(dalang, out, tmp_path):
    dalang.sql("COPY (SELECT 1) TO 'out'").failed("is a directory", "partition_by")
    (tmp_path / "file").write_text("mine")
    dalang.sql("COPY (SELECT 1 AS k, 2) TO 'file' (PARTITION_BY k, OVERWRITE)").failed("no folder")
    assert (tmp_path / "file").read_text() == "mine"


def test_the_command_writes_through_a_link(dalang, out, tmp_path):
    (tmp_path / "link").symlink_to("out")
    given = ["--output-option", "partition_by=year,region", "--output-option", "overwrite=true"]
    dalang.sql("SELECT 1 AS year, 'a' AS region, 2 AS n", "-o", "link/", "--format", "parquet", *given).succeeded()
    assert (tmp_path / "link").is_symlink()
    assert contents(dalang) == ["1 a 2"]

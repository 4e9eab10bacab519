"""Columns that the server compares otherwise than by bytes: the answers, and that indexes still serve."""

import re

import duckdb
import pytest

from tests.engines.postgres_placements import everywhere

WORDS = ["oak", "Oak", "OAK", "öak", "oak ", "elm", "Elm", "_x", "", None]
TEXTS = {
    "plain": "text",
    "bounded": "varchar(9)",
    "swedish": 'text COLLATE "sv-x-icu"',
    "bytes": 'varchar COLLATE "C"',
    "folding": "text COLLATE ext.folding",
    "ci": "ext.citext",
    "padded": "char(9)",
    "padded_folding": "char(9) COLLATE ext.folding",
    "named": "name",
    "ci_domain": "ci_domain",
    "folding_domain": "folding_domain",
    "padded_domain": "padded_domain",
}
# Other keys: the type, its value in row `i`, and a constant that finds few rows.
KEYS = {
    "label": ("label", "CASE i WHEN 7 THEN 'rare' ELSE 'common' END", "'rare'"),
    "label_domain": ("label_domain", "CASE i WHEN 7 THEN 'rare' ELSE 'common' END", "'rare'"),
    "uid": ("uuid", "md5(i::text)", "'8f14e45f-ceea-167a-5a36-dedd4bea2543'"),
    "object": ("oid", "i", "7"),
    "number": ("numeric", "i", "7"),
    "declared": ("numeric(9)", "i", "7"),
} | {name: (type, "'k' || i", "'k7'") for name, type in TEXTS.items()}


def setup():
    yield "CREATE SCHEMA ext"
    yield "CREATE EXTENSION citext SCHEMA ext"
    yield "CREATE COLLATION ext.folding (provider = icu, locale = 'und-u-ks-level1', deterministic = false)"
    yield "CREATE DOMAIN ci_domain AS ext.citext"
    yield "CREATE DOMAIN folding_domain AS text COLLATE ext.folding"
    yield "CREATE DOMAIN padded_domain AS char(9)"
    yield "CREATE TYPE label AS ENUM ('rare', 'common')"
    yield "CREATE DOMAIN label_domain AS label"
    yield f"CREATE TABLE words (id int, {', '.join(f'{name} {type}' for name, type in TEXTS.items())})"
    for id, word in enumerate(WORDS):
        yield f"INSERT INTO words VALUES ({id}{(', NULL' if word is None else f', {word!r}') * len(TEXTS)})"
    yield f"CREATE TABLE big (i int, {', '.join(f'{name} {key[0]}' for name, key in KEYS.items())})"
    values = ", ".join(f"({value})::{type}" for type, value, _ in KEYS.values())
    yield f"INSERT INTO big SELECT i, {values} FROM generate_series(1, 5000) i"
    yield "CREATE TABLE one AS SELECT *, 'rare' AS word FROM big WHERE i = 7"
    yield from (f"CREATE INDEX by_{name} ON big ({name})" for name in KEYS)
    # The foreign server is this one, and its columns are declared as plain text.
    yield "CREATE EXTENSION postgres_fdw"
    yield """DO $$ BEGIN EXECUTE format(
        'CREATE SERVER own FOREIGN DATA WRAPPER postgres_fdw OPTIONS (host %L, port %L, dbname %L)',
        host(inet_server_addr()), inet_server_port(), current_database()); END $$"""
    yield "CREATE USER MAPPING FOR postgres SERVER own OPTIONS (user 'postgres')"
    columns = "(id int, plain text, ci text, folding text)"
    yield f"CREATE FOREIGN TABLE remote {columns} SERVER own OPTIONS (table_name 'words')"
    yield "CREATE VIEW remote_view AS SELECT * FROM remote"
    yield f"CREATE TABLE remote_parent {columns} PARTITION BY LIST (id)"
    yield "CREATE FOREIGN TABLE part PARTITION OF remote_parent DEFAULT SERVER own OPTIONS (table_name 'words')"
    yield "ANALYZE big, one, words"


@pytest.fixture(scope="module")
def db(server, tmp_path_factory):
    with everywhere(server, tmp_path_factory.mktemp("keys"), *setup()) as db:
        yield db


@pytest.fixture(scope="module")
def reference():
    with duckdb.connect() as connection:
        connection.execute(f"CREATE TABLE words (id int, {', '.join(f'{name} text' for name in TEXTS)})")
        for id, word in enumerate(WORDS):
            values = [word and word.rstrip() if name.startswith("padded") else word for name in TEXTS]
            connection.execute(f"INSERT INTO words VALUES (?{', ?' * len(TEXTS)})", [id, *values])
        for name in ("remote", "remote_view", "remote_parent"):
            connection.execute(f"CREATE VIEW {name} AS FROM words")
        yield connection


def check(db, reference, sql):
    expected = [tuple(None if value is None else str(value) for value in row) for row in reference.sql(sql).fetchall()]
    assert db.rows(sql) == expected, sql


QUERIES = [
    "SELECT id FROM {t} WHERE {c} = 'oak' ORDER BY id",
    "SELECT id FROM {t} WHERE {c} IN ('oak ', 'Elm', NULL) ORDER BY id",
    "SELECT id FROM {t} WHERE {c} <> 'oak' AND {c} >= 'O' AND {c} NOT IN ('elm', 'x') ORDER BY id",
    "SELECT id FROM {t} WHERE {c} = 'OAK' OR (id > 5 AND {c} = 'elm') OR NOT ({c} = 'oak' OR id > 1) ORDER BY id",
    "SELECT id FROM {t} WHERE {c} LIKE 'o%k' ORDER BY id",
    "SELECT {c}, count(*) FROM {t} GROUP BY {c} HAVING min(plain) = {c} ORDER BY 1",
    "SELECT count(DISTINCT {c}), min({c}), max({c}) FROM {t}",
    "SELECT a.id, b.id FROM {t} a LEFT JOIN {t} b ON a.{c} = b.{c} ORDER BY 1, 2",
    "SELECT {c} FROM {t} EXCEPT SELECT folding FROM {t} WHERE id = 0 ORDER BY 1",
]


@pytest.mark.parametrize(
    ("table", "column"),
    [("words", name) for name in TEXTS] + [("remote", "ci"), ("remote_view", "folding"), ("remote_parent", "folding")],
)
def test_text_compares_by_bytes(db, reference, table, column):
    for sql in QUERIES:
        check(db, reference, sql.format(t=table, c=column))


@pytest.mark.parametrize("left", ["plain", "swedish", "folding", "ci", "padded", "named"])
def test_joins_of_unlike_columns(db, reference, left):
    for right in ("bounded", "bytes", "folding_domain", "ci_domain", "padded_folding"):
        check(db, reference, f"SELECT a.id, b.id FROM words a FULL JOIN words b ON a.{left} = b.{right} ORDER BY 1, 2")


def plan_of(db, sql):
    with db.database.connect() as connection:
        return "\n".join(line for (line,) in connection.execute(f"EXPLAIN VERBOSE {sql}"))


def check_index(db, name, sql):
    plan = plan_of(db, db.pushed(sql))
    assert f"by_{name} " in plan, plan
    assert "Index Cond" in plan, plan
    assert db.runner.sql(sql, prefer="postgres").rows == [("7",)]


@pytest.mark.parametrize("name", KEYS)
def test_equality_uses_the_index(db, name):
    constant = KEYS[name][2]
    check_index(db, name, f"SELECT i FROM big WHERE {name} = {constant}")
    absent = constant.replace("7", "77777") if name != "uid" else constant.replace("7", "0")
    check_index(db, name, f"SELECT i FROM big WHERE {name} IN ({constant}, NULL, {absent})")
    check_index(db, name, f"SELECT i FROM big WHERE {name} = {constant} OR plain = 'none'")
    check_index(db, name, f"SELECT big.i FROM one JOIN big USING ({name})")
    check_index(db, name, f"SELECT i FROM big WHERE {name} IN (SELECT {name} FROM one)")


@pytest.mark.parametrize("name", [*TEXTS, "label"])
def test_join_with_other_text_uses_the_index(db, name):
    for other in ["word"] if name == "label" else ["plain", "swedish", "ci"]:
        check_index(db, name, f"SELECT big.i FROM one JOIN big ON one.{other} = big.{name}")


@pytest.mark.parametrize("name", ["swedish", "folding", "ci", "padded"])
def test_keys_from_a_file_use_the_index(db, tmp_path, name):
    (tmp_path / "keys.csv").write_text("key\nk7\nK8\n")
    for join in ("JOIN", "SEMI JOIN"):
        sql = f"SELECT i FROM big {join} '{tmp_path}/keys.csv' ON {name} = key"
        result = db.runner.sql(sql, prefer="postgres", **{"sources.pg.temp_tables": False})
        assert result.rows == [("7",)]
        [sent] = [stage["sql"] for stage in result.stats["stages"] if stage["platform"] == "postgres"]
        assert f"by_{name} " in plan_of(db, re.sub(r"\$\d", "'{k7,K8}'", sent))


def test_foreign_server_still_gets_an_equality(db):
    plan = plan_of(db, db.pushed("SELECT id FROM remote WHERE ci = 'oak'"))
    assert "'oak'" in plan.partition("Remote SQL")[2]


@pytest.mark.parametrize(("declared", "exact"), [("citext", "text_ops"), ("text COLLATE folding", 'COLLATE "default"')])
def test_a_merge_join_finds_each_spelling(dalang, pg, declared, exact):
    """The server sorts rows of one column by the first key alone. The index makes that the key that ignores case."""
    pg.execute(
        "CREATE EXTENSION citext",
        "CREATE COLLATION folding (provider = icu, locale = 'und-u-ks-level1', deterministic = false)",
        f"CREATE TABLE a (k {declared}, n int); CREATE TABLE b (k {declared}); CREATE INDEX ON a (k, k {exact})",
        "INSERT INTO a SELECT unnest('{ab,aB,Ab,AB}'::text[]); INSERT INTO b SELECT unnest('{Ab,ab,AB,aB}'::text[])",
        *(f"ALTER DATABASE {pg.name} SET enable_{way} = off" for way in ("hashjoin", "nestloop", "hashagg", "seqscan")),
    )
    result = dalang.sql("FROM pg.a SEMI JOIN pg.b USING (k)", "-a", f"pg={pg.target}", "--prefer", "pg")
    assert sorted(row[0] for row in result.rows) == ["AB", "Ab", "aB", "ab"]
    assert [stage["platform"] for stage in result.stats["stages"]] == ["postgres"]

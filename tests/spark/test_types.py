"""Each type, with its extremes and NULL, through Spark by each channel, and as a key there."""

import pytest

from tests.conformance.type_samples import SAMPLES, Sample
from tests.support.answers import Answer, connect
from tests.support.placement import channels_to, platforms_running
from tests.support.runner import Runner

FAR_STAMPS = ["1969-12-31 23:59:59", "1500-01-01", "infinity", "-infinity"]
TYPES = SAMPLES | {
    "hugeint": Sample("HUGEINT", ["0", "9" * 38, "-" + "9" * 38]),
    "utinyint": Sample("UTINYINT", ["0", "255"]),
    "usmallint": Sample("USMALLINT", ["0", "65535"]),
    "uinteger": Sample("UINTEGER", ["0", str(2**32 - 1)]),
    "seconds": Sample("TIMESTAMP_S", FAR_STAMPS),
    "milliseconds": Sample("TIMESTAMP_MS", ["1969-12-31 23:59:59.999", *FAR_STAMPS]),
    "nanoseconds": Sample("TIMESTAMP_NS", ["1969-12-31 23:59:59.999999999", "infinity"]),
    "json": Sample("JSON", ['{"a": 1}', "null"]),
    "enum": Sample("ENUM('z', 'a''${x}', '')", ["z", "a'${x}", ""]),
    "array": Sample("UTINYINT[2]", ["[255, NULL]", "[0, 1]"]),
    "struct": Sample('STRUCT("f1" UBIGINT, "a.`b c" BLOB[])', ["{f1: 18446744073709551615}", "{'a.`b c': [x, NULL]}"]),
    "map": Sample("MAP(VARCHAR, INTERVAL[])", ["{}", "{b=[1 day, NULL], a=NULL}"]),
    "nested": Sample("STRUCT(a FLOAT[2], t TIME)[][]", ["[[], NULL, [NULL, {a: [-0.5, 1], t: '24:00:00'}]]"]),
}
NO_KEYS = {"interval", "map"}


@pytest.fixture(scope="module")
def reference():
    with connect() as connection:
        connection.execute(f"CREATE TABLE t (id INTEGER, {', '.join(f'v_{n} {s.type}' for n, s in TYPES.items())})")
        for row in range(12):
            values = [sample.values[row] if row < len(sample.values) else None for sample in TYPES.values()]
            connection.execute(f"INSERT INTO t VALUES (?{', ?::VARCHAR' * len(values)})", [row, *values])
        connection.execute("CREATE TABLE bulk AS SELECT *, repeat('x', 500_000) AS pad FROM t")
        connection.execute(f"CREATE TABLE huge AS SELECT {2**127 - 1}::HUGEINT AS v, i AS id FROM range(3) r(i)")
        yield connection


@pytest.fixture(scope="module")
def runner(spark, reference, tmp_path_factory):
    folder = tmp_path_factory.mktemp("types")
    reference.execute(f"ATTACH '{folder}/types.duckdb' AS file; COPY FROM DATABASE memory TO file; DETACH file")
    options = {"spark.remote": spark.url, "prefer": "spark", "spark.staging": folder, "executor.batch_rows": 5}
    with Runner(folder, options, data=f"duckdb:{folder}/types.duckdb") as runner:
        yield runner


def test_inline(reference, runner):
    result = runner.sql(sql := "SELECT *, id + 1 FROM t")
    Answer.of(reference, sql).check(result, exact=True)
    assert channels_to(result.stats, "spark") == {"inline"}


def test_staged(reference, runner):
    result = runner.sql(sql := "SELECT * REPLACE (length(pad || id) AS pad) FROM bulk")
    Answer.of(reference, sql).check(result, exact=True)
    assert platforms_running(result.stats, "project") == {"spark"}
    assert channels_to(result.stats, "spark") == {"parquet"} or "staged as Parquet" in str(result.stats["remarks"])


@pytest.mark.full
@pytest.mark.parametrize("name", [name for name in TYPES if name not in NO_KEYS])
def test_as_a_key(reference, runner, name):
    sql = f"SELECT a.v_{name} AS v, count(*) FROM t a LEFT JOIN t b ON a.v_{name} = b.v_{name} GROUP BY v ORDER BY v"
    result = runner.sql(sql)
    Answer.of(reference, sql).check(result, exact=True)
    assert [platforms_running(result.stats, each) for each in ("join", "aggregate", "sort")] == [{"spark"}] * 3


def test_a_value_that_spark_cannot_hold_stays_in_process(reference, runner):
    result = runner.sql(sql := "SELECT v, id + 1 FROM huge")
    Answer.of(reference, sql).check(result, exact=True)
    assert platforms_running(result.stats, "project") == {"duckdb"}

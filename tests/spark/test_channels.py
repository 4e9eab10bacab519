"""Rows on their way into Spark and out of it."""

import json
import signal
import stat
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import duckdb
import pyarrow as pa
import pytest

import dalang
from tests.support.command import settings
from tests.support.placement import channels_to, operators_on
from tests.support.spark_data import on_spark, remarks, stats
from tests.support.waiting import wait_until

SUM = "SELECT count(*) AS n, CAST(sum(i) AS BIGINT) AS total, max(s) AS last FROM t"


def numbers(count):
    return pa.table({"i": pa.array(range(count), pa.int64()), "s": [f"row {i:09}" for i in range(count)]})


def sum_of(count):
    return [{"n": count, "total": count * (count - 1) // 2, "last": f"row {count - 1:09}"}]


def summed(context, table):
    answer = context.sql(SUM, t=table).to_arrow().to_pylist()
    assert "aggregate" in operators_on(stats(context), "spark")
    return answer


def staged(folder):
    return sorted(folder.glob(".dalang-*/*.parquet"))


def test_a_few_rows_go_inline(spark, tmp_path):
    with on_spark(spark, spark__staging=tmp_path / "staging") as context:
        assert summed(context, numbers(10)) == sum_of(10)
        assert channels_to(stats(context), "spark") == {"inline"}
    assert not (tmp_path / "staging").exists()


def test_bulk_rows_are_staged_in_several_private_files_and_keep_their_order(spark, tmp_path):
    count = 700_000
    modes = {}
    with on_spark(spark, spark__staging=tmp_path) as context, ThreadPoolExecutor() as pool:
        sink = context.sql("SELECT i FROM t WHERE s LIKE '%00'", t=numbers(count)).to_memory()
        running = pool.submit(sink.job().run)

        def has_ended():
            with suppress(FileNotFoundError):
                modes.update({path: (path.stat().st_mode, path.parent.stat().st_mode) for path in staged(tmp_path)})
            return running.done()

        wait_until(has_ended, "the job ends")
        report = json.loads(running.result().stats_json())
        received = sink.result.to_arrow().column("i").to_pylist()
    assert "filter" in operators_on(report, "spark")
    assert channels_to(report, "spark") == {"parquet"}
    assert received == list(range(0, count, 100))
    assert len(modes) > 1
    assert {(stat.S_IMODE(file), stat.S_IMODE(folder)) for file, folder in modes.values()} == {(0o600, 0o700)}
    assert list(tmp_path.iterdir()) == []


def test_bulk_rows_cross_without_a_shared_folder(spark):
    with on_spark(spark, temp__directory=spark.new_hidden_folder()) as context:
        assert summed(context, numbers(260_000)) == sum_of(260_000)
        assert "does not see the folder" in remarks(context)


@pytest.mark.full
def test_more_rows_than_a_request_holds_cross_though_few_were_expected(spark, tmp_path):
    wide = pa.table({"i": range(1400), "s": [f"{i:04}" * 25_000 for i in range(1400)]})
    for folder, remark in ((tmp_path, "too many for a request"), (spark.new_hidden_folder(), "through its driver")):
        with on_spark(spark, temp__directory=folder, optimizer__replans=0) as context:
            few = context.from_arrow(wide).filter("i >= 0").hint(selectivity=0.001, platforms=["duckdb"])
            answer = context.sql("SELECT CAST(sum(length(s)) AS BIGINT) AS n FROM few", few=few).to_arrow()
            assert answer.to_pylist() == [{"n": 140_000_000}]
            assert channels_to(stats(context), "spark") == {"inline"}
            assert remark in remarks(context)


@pytest.mark.parametrize("compression", ["fast", pytest.param("strong", marks=pytest.mark.full)])
def test_compressed_rows_make_the_round_trip(spark, compression):
    with on_spark(spark, spark__compression=compression) as context:
        for count, form in ((50, "inline"), (200_000, "parquet")):
            table = numbers(count)
            assert context.sql("SELECT i + 0 * length(s) AS i, s FROM t", t=table).to_arrow().equals(table)
            assert channels_to(stats(context), "spark") == {f"{form}, {compression}"}
            assert [stage["output"] for stage in stats(context)["stages"] if stage["platform"] == "spark"] == [
                f"arrow, {compression}"
            ]


@pytest.mark.parametrize(
    ("ns_per_byte", "upload", "result"),
    [(0.1, "parquet", "arrow"), (12, "parquet, fast", "arrow, fast"), (2000, "parquet, strong", "arrow, strong")],
)
def test_the_speed_of_the_link_chooses_the_compression(spark, dalang, ns_per_byte, upload, result):
    profile = {
        "version": 1,
        "platforms": {f"spark {spark.url.removeprefix('sc://')}": {"network_ns_per_byte": ns_per_byte}},
    }
    (dalang.folder / "profile.json").write_text(json.dumps(profile))
    dalang.sql("COPY (SELECT range AS i FROM range(1000000)) TO 't.arrow'").succeeded()
    given = settings(f"spark.remote={spark.url}", "optimizer.profile=profile.json")
    plan = dalang.explain("SELECT i // 2 FROM 't.arrow'", "--prefer", "spark", *given)
    assert channels_to(plan, "spark") == {upload}
    assert plan["stages"][-1]["output"] == result


@pytest.mark.parametrize("shared", [True, pytest.param(False, marks=pytest.mark.full)])
def test_every_type_crosses_in_bulk(spark, dalang, shared):
    values = """range AS i, true, (-128)::TINYINT, 255::UTINYINT, 18446744073709551615::UBIGINT, 10::HUGEINT,
        'nan'::FLOAT, '-0.0'::DOUBLE, 1.5::DECIMAL(3,1), 'é' || chr(0), '\\xFF'::BLOB, 'infinity'::DATE,
        DATE '0001-01-01', '-infinity'::TIMESTAMP, TIMESTAMPTZ '1500-01-01 00:00:00Z', TIME '01:02:03.000004',
        '2020-01-01 00:00:00.123456789'::TIMESTAMP_NS, '2020-01-01'::TIMESTAMP_S, INTERVAL '1 month 2 days 3 us',
        '00000000-0000-0000-0000-000000000001'::UUID, [[1], NULL, []], [1, 2]::INT[2], {'a b': NULL::DATE},
        MAP {'k': [1]}, NULL::VARCHAR"""
    with duckdb.connect(dalang.folder / "t.db") as database:
        database.sql(f"CREATE TABLE t AS SELECT {values} FROM range(20000)")
    query = ["FROM db.t ORDER BY i DESC LIMIT 2", "-a", "db=duckdb:t.db", "--format", "csv"]
    folder = dalang.folder if shared else spark.new_hidden_folder()
    sent = dalang.sql(*query, "-p", "spark", *settings(f"spark.remote={spark.url}", f"spark.staging={folder}"))
    assert sent.rows == dalang.sql(*query).rows
    assert channels_to(sent.stats, "spark") == {"parquet"}
    assert ("through its driver" in sent.stderr) != shared


def test_a_failed_job_leaves_no_staged_file(spark, tmp_path):
    with on_spark(spark, spark__staging=tmp_path) as context:
        with pytest.raises(dalang.DataError):
            context.sql("SELECT max(i * 9223372036854775807), max(s) FROM t", t=numbers(200_000)).to_arrow()
        assert channels_to(stats(context), "spark") == {"parquet"}
        assert list(tmp_path.iterdir()) == []


@pytest.mark.full
@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_job_leaves_nothing_once_another_has_run(spark, dalang, how):
    folder = dalang.folder / "staging"
    dalang.sql("COPY (SELECT range AS i FROM range(1000000)) TO 't.arrow'").succeeded()
    given = ["--prefer", "spark", *settings(f"spark.remote={spark.url}", f"spark.staging={folder}")]
    with dalang.start("sql", "SELECT i // 2 FROM 't.arrow'", "--format", "csv", *given) as process:
        wait_until(lambda: staged(folder), "a file is staged")
        process.send_signal(how)
        process.wait()
    assert bool(list(folder.iterdir())) == (how == signal.SIGKILL)
    assert dalang.sql("SELECT max(i // 2) FROM 't.arrow'", *given).value == "499999"
    assert list(folder.iterdir()) == []


def test_a_staging_folder_that_cannot_be_made_is_named(spark, tmp_path):
    (tmp_path / "file").touch()
    with (
        on_spark(spark, spark__staging=tmp_path / "file/staging") as context,
        pytest.raises(dalang.SourceError, match=r"file/staging.*spark\.staging"),
    ):
        summed(context, numbers(200_000))

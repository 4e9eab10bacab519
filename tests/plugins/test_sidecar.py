"""The example of a new platform."""

import subprocess
from contextlib import nullcontext

import pytest

from tests.conformance import type_samples
from tests.conformance.platforms import FRONT_END_GAPS, Platform
from tests.conformance.suite import ConformanceSuite
from tests.support.answers import Answer, connect
from tests.support.command import attach, settings
from tests.support.placement import channels_to, platforms_running

ENDLESS_LOOPS = ["recursion/limit-ends-it", "recursion/limit-ends-it-behind-a-filter"]


class SidecarFile:
    def __init__(self, path):
        self.path = path
        self.target = f"sidecar:{path}"

    def load(self, source, tables):
        copies = "".join(f"CREATE TABLE file.{table} AS FROM {table};" for table in tables)
        source.execute(f"ATTACH '{self.path}' AS file; {copies} DETACH file")


@pytest.fixture(scope="module")
def platform(sidecar):
    return Platform(
        kind="sidecar",
        open_store=lambda request, folder: nullcontext(SidecarFile(folder / "data.duckdb")),
        gaps={**FRONT_END_GAPS, "it takes rows only whole, so a limit cannot end their loop there": ENDLESS_LOOPS},
        settings={"plugins": sidecar},
    )


class TestConformance(ConformanceSuite):
    pass


@pytest.fixture(scope="module")
def originals():
    with connect() as connection:
        connection.execute("CREATE TABLE numbers AS SELECT i::INTEGER AS id, i * 7 % 1000 AS n FROM range(100000) r(i)")
        for name in type_samples.SAMPLES:
            type_samples.create(connection, name)
        yield connection


@pytest.fixture(scope="module")
def sources(sidecar, originals, tmp_path_factory):
    """`side` has the numbers. `main` is scanned by the context's own DuckDB, and has the samples of each type."""
    side, main = (SidecarFile(tmp_path_factory.mktemp("sidecar") / "data.duckdb") for _ in range(2))
    side.load(originals, ["numbers"])
    main.load(originals, [f"t_{name}" for name in type_samples.SAMPLES])
    return [*settings(f"plugins={sidecar}"), *attach(side=side.target, main=f"duckdb:{main.path}")]


@pytest.mark.parametrize(("its_threads", "our_threads", "picked"), [(4, 1, "sidecar"), (1, 4, "duckdb")])
def test_it_is_picked_only_when_cheaper(dalang, sources, originals, its_threads, our_threads, picked):
    sql = "SELECT max(r) AS r FROM (SELECT rank() OVER (ORDER BY n) AS r FROM numbers)"
    result = dalang.sql(sql, *sources, *settings(f"sources.side.threads={its_threads}", f"threads={our_threads}"))
    Answer.of(originals, sql).check(result)
    assert platforms_running(result.stats, "window") == {picked}


@pytest.mark.parametrize("name", type_samples.SAMPLES)
def test_each_type_goes_through_its_channel(dalang, sources, originals, name):
    sql = f"SELECT t.* FROM t_{name} t JOIN numbers USING (id)"
    result = dalang.sql(sql, *sources, "--prefer", "sidecar")
    Answer.of(originals, sql).check(result, exact=True)
    assert platforms_running(result.stats, "join") == {"sidecar"}
    assert channels_to(result.stats, "sidecar") == {"temp_table"}


def test_a_programs_own_function_stays_out_of_it(outside, sidecar, originals, tmp_path):
    side = SidecarFile(tmp_path / "data.duckdb")
    side.load(originals, ["numbers"])
    env = {"DALANG_PLUGINS": str(sidecar), "DALANG_SOURCES_SIDE_TARGET": side.target, "DALANG_PREFER": "sidecar"}
    command = [outside / "consumer", "SELECT max(square(n)) FROM numbers"]
    assert subprocess.check_output(command, cwd=tmp_path, env=env, text=True) == f"{999 * 999}\n"


def test_its_settings_are_checked(dalang, sources):
    dalang.sql("SELECT 1", *sources, *settings("sources.side.threads=0")).failed("from 1 to 4096", status=2)
    dalang.sql("SELECT 1", *sources, *settings("sources.side.thread=1")).failed("sources.side.threads", status=2)


def test_check(dalang, sources):
    assert "data.duckdb: 1" in dalang.run("check", *sources).succeeded().stdout


def test_a_missing_file(dalang, sidecar):
    result = dalang.sql("FROM side.t", *settings(f"plugins={sidecar}"), *attach(side="sidecar:absent.duckdb"))
    result.failed('cannot open source "side"', "absent.duckdb")
    assert not (dalang.folder / "absent.duckdb").exists()

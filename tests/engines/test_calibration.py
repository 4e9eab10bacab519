"""`dalang calibrate`, and the cost profile that it writes and plans read."""

import json
import signal
import socket
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest

from tests.support.command import attach, settings
from tests.support.placement import platforms_running
from tests.support.postgres import PASSWORD
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from tools.proxy import Proxy

WORK = {"start", "scan", "lookup", "join", "aggregate", "sort", "compute", "fetch", "send"}
VISITS = [
    "CREATE TABLE visits AS SELECT i AS id, i % 1000 AS page, repeat(md5(i::text), 8) AS note "
    "FROM generate_series(1, 20000) i",
    "ANALYZE",
]
# Much work on wide rows, and one row of result.
RANKS = (
    "SELECT max(a + b) AS top FROM (SELECT rank() OVER (PARTITION BY page ORDER BY note) AS a, "
    "rank() OVER (PARTITION BY id % 7 ORDER BY note) AS b FROM visits)"
)


def write_profile(path, platforms, version=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps({"version": version, "platforms": platforms}))
    return path


def entries(dalang):
    profile = json.loads((dalang.state / "profile.json").read_text())
    assert profile["version"] == 1
    return profile["platforms"]


def slow(factor):
    return {"slowness": dict.fromkeys(WORK - {"scan", "fetch"}, factor)}


def test_a_profile_changes_the_plan_and_not_the_answer(dalang, pg, tmp_path):
    pg.execute(*VISITS)
    server = f"postgres {pg.server.host}:{pg.server.port}"
    answers = set()
    for platforms, expected in [
        ({server: slow(1000)}, "duckdb"),
        ({"duckdb": slow(1000)}, "postgres"),
        ({server: {"network_ns_per_byte": 10_000}}, "postgres"),
        # A database's own entry comes before its server's.
        ({server: {"network_ns_per_byte": 10_000}, f"{server}/{pg.name}": slow(1000)}, "duckdb"),
    ]:
        write_profile(tmp_path / "team.json", platforms)
        result = dalang.sql(RANKS, *attach(pg=pg.target), *settings("optimizer.profile=team.json"))
        assert platforms_running(result.stats, "window") == {expected}, result
        answers.add(result.value)
    assert len(answers) == 1
    plan = dalang.explain(RANKS, *attach(pg=pg.target), *settings("optimizer.profile=team.json"))
    assert plan["remarks"] == ["The cost profile team.json gives the costs of pg."]


def test_calibrating_finds_a_slow_link_and_writes_to_no_source(dalang, pg, lite, tmp_path):
    pg.execute(*VISITS, f"REVOKE TEMPORARY ON DATABASE {pg.name} FROM PUBLIC")
    reader = pg.add_reader()
    pg.execute(f"ALTER ROLE {pg.reader} SET default_transaction_read_only = on")
    lite.execute("CREATE TABLE t (n INTEGER)")
    (tmp_path / "keys.csv").write_text("id\n1\n")
    before = lite.path.read_bytes()
    write_profile(dalang.state / "profile.json", {"postgres elsewhere:5432": {"cores": 3}})

    with Proxy(pg.server.port, delay_ms=20, megabits=100) as proxy:
        far = attach(far=proxy.url_for(reader))
        others = attach(twin=proxy.url_for(pg.target), lite=lite.target, keys="keys.csv")
        printed = dalang.run("calibrate", *far, *others).succeeded().stdout
        measured = entries(dalang)
        key = f"postgres 127.0.0.1:{proxy.port}"
        # A busy machine changes the other figures, which is not what this is about.
        link = {name: measured[key][name] for name in ("round_trip_ms", "network_ns_per_byte")}
        write_profile(tmp_path / "link.json", {key: link})
        plan = dalang.explain(RANKS, *far, *settings("optimizer.profile=link.json"))
        assert dalang.explain(RANKS, *far)["remarks"][0].endswith("gives the costs of duckdb, native, far.")

    assert set(measured) == {"duckdb", "native", "sqlite", key, "postgres elsewhere:5432"}
    assert set(measured[key]["slowness"]) == set(measured["sqlite"]["slowness"]) == WORK
    assert 20 <= link["round_trip_ms"] < 200
    assert 40 < link["network_ns_per_byte"] < 800
    assert [line.split()[0] for line in printed.splitlines()] == ["ok"] * 7
    assert "twin (postgres): as far" in printed
    assert PASSWORD not in printed + json.dumps(measured)
    assert lite.path.read_bytes() == before
    assert [path.name for path in dalang.state.iterdir()] == ["profile.json"]

    assert platforms_running(plan, "window") == {"postgres"}
    assert platforms_running(dalang.explain(RANKS, *attach(near=reader)), "window") == {"duckdb"}


def test_a_source_that_fails_keeps_its_entry(dalang, pg):
    key = f"postgres {pg.server.host}:{pg.server.port}"
    write_profile(dalang.state / "profile.json", {key: {"round_trip_ms": 7}})
    result = dalang.run("calibrate", *attach(pg=pg.url("nobody", PASSWORD), lite="sqlite:absent.db"))
    result.failed("2 of 5 engines and sources could not be measured")
    assert "failed  pg (postgres)" in result.stdout
    assert "failed  lite (sqlite)" in result.stdout
    assert PASSWORD not in result.stdout
    assert set(entries(dalang)) == {"duckdb", "native", key}
    assert entries(dalang)[key] == {"round_trip_ms": 7}


def test_ctrl_c_stores_nothing(dalang, pg):
    with (
        Proxy(pg.server.port, delay_ms=100) as proxy,
        dalang.start("calibrate", *attach(pg=proxy.url_for(pg.target))) as process,
    ):
        wait_until(lambda: proxy.counters().connections > 0, "it has begun")
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 130
    assert not list(dalang.state.iterdir())


def profile_with(entry):
    return json.dumps({"version": 1, "platforms": {"duckdb": entry}})


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("", "not JSON at byte 1"),
        ('{"version": 1, "platforms": {"duckdb"', "not JSON"),
        ("[" * 100_000 + "]" * 100_000, "it must be an object"),
        (" " * 2_000_000, "larger than 1 MiB"),
        ('{"platforms": {}}', "no version number"),
        ('{"version": 2, "engines": []}', "has version 2"),
        ('{"version": 1, "platform": {}}', "keys must be version and platforms"),
        ('{"version": 1, "platforms": {"duckdb": {"cores": 1e999}}}', "too large"),
        (profile_with([]), '"duckdb" must be an object'),
        (profile_with({"core": 2}), 'unknown key "core"'),
        (profile_with({"cores": "2"}), "must be a number"),
        (profile_with({"cores": 0}), "cores is 0"),
        (profile_with({"threads": 1.5}), "whole number"),
        (profile_with({"round_trip_ms": -1}), "round_trip_ms is -1"),
        (profile_with({"slowness": {"scan": 0}}), "scan is 0"),
        (profile_with({"slowness": {"joins": 1}}), 'unknown kind of work "joins"'),
    ],
    ids=lambda value: value[:40],
)
def test_a_bad_profile_costs_a_warning(dalang, text, problem):
    dalang.state.mkdir(parents=True)
    (dalang.state / "profile.json").write_text(text)
    result = dalang.sql("SELECT 42")
    assert result.value == "42"
    assert problem in result.stderr
    assert "profile.json" in result.stderr
    assert "The built-in costs are used" in result.stderr


def test_a_named_profile_must_be_a_file(dalang):
    assert "team.json does not exist" in dalang.sql("SELECT 1", *settings("optimizer.profile=team.json")).stderr
    assert "is not a file" in dalang.sql("SELECT 1", *settings("optimizer.profile=.")).stderr


def test_calibrate_spares_files_that_it_does_not_understand(dalang, tmp_path):
    newer = write_profile(dalang.state / "profile.json", {}, version=2)
    dalang.run("calibrate").failed("has version 2")
    assert json.loads(newer.read_text())["version"] == 2

    (tmp_path / "notes.txt").write_text("mine")
    dalang.run("calibrate", *settings("optimizer.profile=notes.txt")).failed("notes.txt is damaged")
    dalang.run("calibrate", "--reset", *settings("optimizer.profile=notes.txt")).failed("was not removed")
    assert (tmp_path / "notes.txt").read_text() == "mine"
    dalang.run("calibrate", *settings("optimizer.profile=absent/team.json")).failed("cannot be written")
    dalang.run("calibrate", *settings("state.directory=")).failed("no place for the cost profile")


def test_reset(dalang):
    write_profile(dalang.state / "profile.json", {"duckdb": {"cores": 1}})
    assert dalang.explain("SELECT 1")["remarks"]
    for _ in range(2):
        dalang.run("calibrate", "--reset").succeeded()
    assert not dalang.explain("SELECT 1")["remarks"]


@pytest.fixture
def _full(request):
    if not request.config.getoption("--full"):
        pytest.skip("only with --full")


@pytest.mark.usefixtures("_full")
def test_concurrent_runs_keep_each_others_entries_and_replace_a_damaged_profile(dalang, pg):
    dalang.state.mkdir(parents=True)
    (dalang.state / "profile.json").write_text("{")
    with ExitStack() as stack, ThreadPoolExecutor() as pool:
        proxies = [stack.enter_context(Proxy(pg.server.port)) for _ in range(3)]
        for result in pool.map(lambda proxy: dalang.run("calibrate", *attach(pg=proxy.url_for(pg.target))), proxies):
            result.succeeded()
    assert set(entries(dalang)) == {"duckdb", "native", *(f"postgres 127.0.0.1:{proxy.port}" for proxy in proxies)}


@pytest.mark.usefixtures("_full")
def test_many_sources_slow_links_and_silent_servers_end_within_the_minute(dalang, pg):
    with ExitStack() as stack:
        silent = stack.enter_context(socket.create_server(("127.0.0.1", 0))).getsockname()[1]
        links = {f"far{i}": (50, 10) for i in range(12)} | {"crawling": (200, 0.01)}
        proxies = {name: stack.enter_context(Proxy(pg.server.port, *link)) for name, link in links.items()}
        sources = attach(**{name: proxy.url_for(pg.target) for name, proxy in proxies.items()})
        sources += attach(silent=f"postgresql://127.0.0.1:{silent}/db")
        result = dalang.run("calibrate", *sources, *settings("sources.silent.connect_timeout=0"))
    result.failed("could not be measured")
    assert "failed  silent (postgres): it did not finish" in result.stdout
    assert all(f"ok      far{i} " in result.stdout for i in range(12)), result.stdout

"""The example of a new operator, on both of its platforms."""

import json
import random
from collections import Counter, defaultdict
from datetime import datetime, timedelta

import pytest

from tests.support.command import attach, settings
from tests.support.placement import platforms, platforms_running
from tools.paths import ROOT

GAP = 600
START = datetime(2024, 3, 1)
EVERYWHERE = pytest.mark.parametrize("platform", ["native", "postgres"])


def make_events():
    """Users that only a collation would confuse, NULLs, ties, and many pauses of exactly the gap."""
    draw = random.Random(7)
    users = ["ada", "Ada", "ada ", "émile", "", None, *(f"u{number}" for number in range(44))]
    times = [None, *(START + timedelta(seconds=GAP // 2 * step) for step in range(200))]
    just_apart = [("bo", START), ("bo", START + timedelta(seconds=GAP, microseconds=1))]
    return [*just_apart, ("timeless", None), *((draw.choice(users), draw.choice(times)) for _ in range(3997))]


EVENTS = make_events()


def expected_sessions():
    times = defaultdict(list)
    for user, time in sorted((event for event in EVENTS if event[1]), key=lambda event: event[1]):
        sessions = times[user]
        if not sessions or time - sessions[-1][-1] > timedelta(seconds=GAP):
            sessions.append([])
        sessions[-1].append(time)
    return [(user, session[0], session[-1], len(session)) for user in times for session in times[user]]


def parsed(rows):
    return [(user, datetime.fromisoformat(a), datetime.fromisoformat(b), int(count)) for user, a, b, count in rows]


@pytest.fixture(scope="module")
def clicks(server):
    def literal(value):
        return "NULL" if value is None else f"'{value}'"

    with server.database() as database:
        database.execute(
            "CREATE COLLATION caseless (provider = icu, locale = 'und-u-ks-level2', deterministic = false)",
            "CREATE TABLE clicks (page text, at timestamp, visitor text COLLATE caseless)",
            "INSERT INTO clicks (visitor, at) VALUES " + ", ".join(f"({literal(u)}, {literal(t)})" for u, t in EVENTS),
            "ANALYZE clicks",
        )
        yield database


@pytest.fixture
def run(dalang, sessionize, clicks):
    """Runs a plan that sessionizes the result of a query."""

    def run_plan(*options, events="FROM pg.clicks", then="FROM s", **arguments):
        operator = {"user": "visitor", "time": "at", "gap": GAP} | arguments
        operators = [
            {"id": "events", "op": "sql", "text": events},
            {"id": "sessions", "op": "sessionize", "inputs": ["events"], **operator},
            {"id": "result", "op": "sql", "inputs": ["sessions"], "names": ["s"], "text": then},
        ]
        plan = {"version": 1, "operators": operators, "sinks": [{"input": "result"}]}
        (dalang.folder / "plan.json").write_text(json.dumps(plan))
        common = [*settings(f"plugins={sessionize}"), *attach(pg=clicks.target), "--stats", "stats.json"]
        result = dalang.run("run", "plan.json", *common, *options)
        result.stats = json.loads((dalang.folder / "stats.json").read_text())
        return result

    return run_plan


def test_it_is_under_a_hundred_lines():
    assert sum(len(file.read_text().splitlines()) for file in (ROOT / "examples/plugins/sessionize").glob("*.*")) < 100


@EVERYWHERE
def test_sessions(run, platform):
    result = run("--prefer", platform)
    assert result.columns == ["user", "first_time", "last_time", "events"]
    assert Counter(parsed(result.rows)) == Counter(expected_sessions())
    assert platforms_running(result.stats, "sessionize") == {platform}


@EVERYWHERE
def test_infinite_times_and_no_events(run, platform):
    times = "(VALUES ('infinity'::TIMESTAMP), ('infinity'), ('-infinity'), ('2024-01-01')) t(time)"
    events = f"SELECT 'a' AS visitor, time FROM {times}"
    result = run(
        events=events, time="time", then="SELECT events FROM s ORDER BY first_time", hints={"platforms": [platform]}
    )
    assert result.rows == [("1",), ("1",), ("2",)]
    assert platforms_running(result.stats, "sessionize") == {platform}
    assert run("--prefer", platform, events="FROM pg.clicks WHERE page = 'none'").rows == []


def test_it_shares_one_statement_with_the_sql_around_it(run):
    then = "SELECT DISTINCT s.user FROM s JOIN pg.clicks c ON s.user = c.visitor WHERE s.user < 'b' ORDER BY 1"
    result = run("--prefer", "postgres", events="FROM pg.clicks WHERE visitor <> ''", then=then)
    assert result.rows == [("Ada",), ("ada",), ("ada ",)]
    assert platforms(result.stats) == {"postgres"}
    assert len(result.stats["stages"]) == 1


@EVERYWHERE
def test_its_estimate_is_used(run, platform):
    stages = run("--prefer", platform).succeeded().stats["stages"]
    (stage,) = (stage for stage in stages if "sessionize" in stage["operators"])
    assert stage["estimated_rows"] == pytest.approx(len(EVENTS) / 8)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"user": "nobody"}, 'no column "nobody"'),
        ({"time": "page"}, '"page" must be TIMESTAMP, not VARCHAR'),
        ({"gap": -1}, '"gap" must be from 0'),
        ({"gap": "1 hour"}, '"gap"'),
        ({"gaps": 1}, 'did you mean "gap"'),
    ],
)
def test_wrong_arguments(run, arguments, message):
    run(**arguments).failed("sessions", message)

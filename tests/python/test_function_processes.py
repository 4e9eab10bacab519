"""What a function finds in the process where it runs, and the functions that a JSON plan calls by name."""

import json
import subprocess
import sys
from datetime import UTC, date, datetime, timedelta
from decimal import Decimal
from uuid import UUID

import pytest

import dalang
from tests.python.places import PLACES, run_script


@pytest.mark.parametrize("place", PLACES)
def test_classes_of_main_come_back_as_the_users_own(tmp_path, place):
    script = """
    import collections, dataclasses, enum, functools, sys
    import dalang

    print("main")
    SCALE = 1

    class Kind(enum.Enum):
        ODD = 1

    @dataclasses.dataclass
    class Point:
        x: int
        def scaled(self):
            return self.x * SCALE

    class Refusal(Exception):
        pass

    def zero():
        return 0

    @functools.cache
    def fibonacci(n):
        return n if n < 2 else fibonacci(n - 1) + fibonacci(n - 2)

    class Singleton:
        def __reduce__(self):
            return "ONLY"

    ONLY = Singleton()

    def refuse(point):
        raise Refusal(point)

    def local():
        Pair = collections.namedtuple("Pair", "a b")
        return Pair, context.collection([1]).map(lambda x: Pair(x, Kind.ODD)).collect()

    context = dalang.Context(settings={"prefer": sys.argv[1]})
    method = Point.scaled
    points = context.collection([2, 1]).map(Point).sort_by(lambda point: point.x)
    assert points.collect() == [Point(1), Point(2)]
    assert sys.argv[1] in {stage.platform for stage in context.last_report.stages}
    SCALE = 10
    assert Point.scaled is method and points.collect()[0].scaled() == 10

    assert context.collection([80]).map(fibonacci).collect() == [23416728348467685]
    assert sys.argv[1] in {stage.platform for stage in context.last_report.stages}
    assert context.collection([1]).map(lambda x: ONLY is not None).collect() == [True]

    Pair, (pair,) = local()
    assert type(pair) is Pair and pair.b is Kind.ODD
    assert context.collection([collections.defaultdict(zero)]).map(lambda counts: counts["a"]).collect() == [0]
    try:
        points.limit(1).map(refuse).collect()
    except dalang.FunctionError as error:
        assert type(error.__cause__) is Refusal and error.__cause__.args == (Point(1),)
        print("refused")

    # As when a notebook's cell is edited. No function refers to this class.
    @dataclasses.dataclass
    class Point:
        y: int
        def scaled(self):
            return -self.y

    assert context.collection([Point(3)]).map(lambda point: (point, point.scaled())).collect() == [(Point(3), -3)]
    """
    assert run_script(tmp_path, script, place) == "main\nrefused\n"


def test_workers_find_the_modules_that_the_program_finds(tmp_path):
    (tmp_path / "lib").mkdir()
    (tmp_path / "lib" / "rules.py").write_text("def rate(x): return 1\n")
    (tmp_path / "elsewhere").mkdir()
    (tmp_path / "elsewhere" / "loose.py").write_text("def rate(x): return 3\n")
    script = """
    import importlib.util, pathlib, sys
    import dalang

    def rate(function):
        (result,) = context.collection([0]).map(function).collect()
        print(result, *{stage.platform for stage in context.last_report.stages} & {"python", "worker"})

    context = dalang.Context(settings={"prefer": "worker"})
    sys.path.append("lib")
    import rules
    rate(rules.rate)
    pathlib.Path("lib/rules.py").write_text("def rate(x): return 1 + 1\\n")
    rate(importlib.reload(rules).rate)

    spec = importlib.util.spec_from_file_location("loose", "elsewhere/loose.py")
    sys.modules["loose"] = loose = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(loose)
    rate(loose.rate)
    rate(lambda x: "pandas" in sys.modules or "dalang" in sys.modules)
    """
    assert run_script(tmp_path, script) == "1 worker\n2 worker\n3 python\nFalse worker\n"


@pytest.mark.parametrize("place", PLACES)
def test_ctrl_c_stops_a_loop_and_exit_leaves_a_running_function(tmp_path, place):
    script = """
    import os, signal, sys, threading, time
    import dalang

    def spin(host):
        os.kill(host, signal.SIGINT) if host else open("started", "w").close()
        while True:
            pass

    context = dalang.Context(settings={"prefer": sys.argv[1]})
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        context.collection([os.getpid()]).map(spin).collect()
    except KeyboardInterrupt:
        print("interrupted", sys.argv[1] in {stage.platform for stage in context.last_report.stages})
    stream = context.collection([0]).map(spin).as_table(schema="n INT").stream()
    while not os.path.exists("started"):
        time.sleep(0.01)
    """
    assert run_script(tmp_path, script, place) == "interrupted True\n"


SERVED = """
from collections.abc import Iterator
from decimal import Decimal
from typing import NamedTuple

import pyarrow as pa

import dalang_worker


class Word(NamedTuple):
    id: int
    word: str


@dalang_worker.function
def words(row, skipped=(), *, separator=" ") -> Iterator[Word]:
    print("printing does no harm")
    yield from (Word(row.id, word) for word in row.text.split(separator) if (word,) not in skipped)


@dalang_worker.function
def shown(row, value) -> str:
    return repr(value)


@dalang_worker.function(name="head")
def first_row(batch: pa.RecordBatch):
    return batch[:1]


@dalang_worker.function(schema=lambda input: {input.names[0]: "DECIMAL(4,1)"})
def tenth(row):
    return Decimal(1) / row.id / 10
"""


@pytest.fixture(scope="module")
def served(tmp_path_factory):
    folder = tmp_path_factory.mktemp("served")
    (folder / "served.py").write_text(SERVED)
    command = ["env", "-C", str(folder), sys.executable, "-m", "dalang_worker", "served"]
    with dalang.Context(settings={"workers.py.command": json.dumps(command)}) as context:
        yield context


def call(context, function, *broadcasts, id=1, **arguments):
    rows = context.sql(f"SELECT {id} AS id, 'a-b c' AS text")
    return context.apply("worker", rows, *broadcasts, worker="py", function=function, **arguments)


def test_named_functions_describe_and_run(served):
    assert call(served, "words").fields() == [("id", "BIGINT"), ("word", "VARCHAR")]
    assert call(served, "words").collect() == [(1, "a-b"), (1, "c")]
    assert "worker" in {stage.platform for stage in served.last_report.stages}
    assert call(served, "words", served.sql("SELECT 'a'"), separator="-").collect() == [(1, "b c")]
    assert call(served, "head").collect() == [(1, "a-b c")]
    assert call(served, "tenth").collect()[0].id == Decimal("0.1")


def test_arguments_arrive_as_python_values(served):
    temporal = [date(2024, 1, 31), datetime(2024, 1, 1, tzinfo=UTC), timedelta(seconds=-1)]
    for value in [[float("-inf")], Decimal("1.50"), 2**70, b"\xff\\", UUID(int=1), *temporal]:
        assert call(served, "shown", value=value).collect() == [(repr(value),)]


def test_named_functions_fail_clearly(served):
    with pytest.raises(dalang.QueryError, match="no function 'word'; this worker has head, shown, tenth, words"):
        call(served, "word").collect()
    with pytest.raises(dalang.QueryError, match="unexpected keyword argument 'sep'"):
        call(served, "words", sep="-").collect()
    with pytest.raises(dalang.DataError, match="round it to 1 places"):
        call(served, "tenth", id=4).collect()
    with pytest.raises(dalang.FunctionError) as raised:
        call(served, "tenth", id=0).collect()
    assert isinstance(raised.value.__cause__, ZeroDivisionError)


def test_started_by_hand_it_says_what_it_is():
    done = subprocess.run([sys.executable, "-m", "dalang_worker"], capture_output=True, text=True)
    assert done.returncode == 2
    assert "workers.NAME.command" in done.stderr

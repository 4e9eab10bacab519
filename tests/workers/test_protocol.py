"""Speaks docs/worker-protocol.md to the worker of each language."""

import math
import struct
import subprocess
from decimal import Decimal

import duckdb
import pyarrow as pa
import pytest

from dalang_worker import pickles
from tests.support.waiting import PATIENCE_SECONDS, wait_until
from tests.support.worker_programs import LANGUAGES, command_of
from tests.workers import type_samples
from tests.workers.protocol_host import Function, Host, Refused, rows_part, stream
from tests.workers.python_worker import Totals

NUMBERS = pa.schema({"n": pa.int64()})
AMOUNTS = pa.schema({"first": pa.string(), "second": pa.int64()})
GIVEN = {"text": "a", "numbers": [], "ratio": 1.5}


@pytest.fixture(scope="module", params=LANGUAGES)
def language(request):
    return request.param


@pytest.fixture(scope="module")
def host(language, tmp_path_factory):
    """One process for all tests, which also shows that no error ends it."""
    with Host(command_of(language), tmp_path_factory.mktemp("worker") / "output") as running:
        yield running


@pytest.fixture
def doomed(language, tmp_path):
    with Host(command_of(language), tmp_path / "output") as running:
        yield running


def numbers(*values):
    return pa.table([list(values)], schema=NUMBERS)


def values(table):
    (column,) = table.columns
    return column.to_pylist()


def misbehave(how):
    return Function("misbehave", {"how": how})


def refusal(action, *arguments):
    with pytest.raises(Refused) as caught:
        action(*arguments)
    return caught.value


def sample(query):
    with duckdb.connect() as connection:
        return connection.execute("SET TimeZone = 'UTC'").sql(query).to_arrow_table()


def assert_same(actual, expected):
    assert actual.schema.names == expected.schema.names
    assert actual.schema.types == expected.schema.types
    # As text, so that NaN equals NaN and the zeros differ.
    assert repr(actual.to_pylist()) == repr(expected.to_pylist())


def test_hello(host, language):
    assert [host.hello[key] for key in ("type", "protocol", "language")] == ["hello", 1, language]


def test_run_by_hand_it_says_what_it_is(language):
    result = subprocess.run(command_of(language), capture_output=True, text=True, timeout=PATIENCE_SECONDS)
    assert (result.returncode, result.stdout) == (2, "")
    assert "workers.NAME.command" in result.stderr


@pytest.mark.parametrize("query", ["COMMON", "FURTHER"])
def test_each_type_passes_through_batches_and_filters(host, query):
    table = sample(getattr(type_samples, query))
    assert_same(host.run(table, "echo"), table)

    table = pa.concat_tables([table] * 3).combine_chunks()
    kept = [row for row in range(len(table)) if row % 3 != 1]
    table = table.append_column("n", pa.array([0 if row in kept else 1 for row in range(len(table))]))
    assert_same(host.run(table, "even"), pa.concat_tables(table.slice(row, 1) for row in kept))


def test_each_type_passes_through_the_languages_own(host, language):
    table = sample(type_samples.COMMON)
    assert_same(host.run(table, "common", "common"), table)
    if language != "c++":
        table = sample(type_samples.FURTHER)
        assert_same(host.run(table, "further", "further"), table)


@pytest.mark.parametrize("language", ["go", "c++"], indirect=True)
def test_columns_and_members_are_found_by_name_and_converted(host):
    others = """
        items::BIGINT[] AS items, pair::TINYINT[2] AS pair, f32::DOUBLE AS f32, moment::TIMESTAMPTZ AS moment,
        point::STRUCT(more INTEGER, TAG VARCHAR, x FLOAT) AS point, points::STRUCT(tag VARCHAR, x INTEGER)[] AS points
    """
    table = sample(f"SELECT 1 AS unread, * REPLACE ({others}) FROM ({type_samples.COMMON})")
    table = table.rename_columns([name.upper() for name in table.column_names]).select(range(table.num_columns)[::-1])
    assert_same(host.run(table, "common"), sample(type_samples.COMMON))


@pytest.mark.parametrize("kind", [pa.int8(), pa.uint64(), pa.int32(), pa.decimal128(38, 0)], ids=str)
def test_a_whole_number_of_any_width_is_taken(host, kind):
    column = pa.array([Decimal(2), Decimal(3)] if pa.types.is_decimal(kind) else [2, 3], kind)
    assert values(host.run(pa.table({"n": column}), "square")) == [4, 9]


def test_a_chain_is_one_call_and_counts_each_functions_rows(host):
    chain = host.open(NUMBERS, "even", "repeat", "square")
    assert values(chain.call(numbers(1, 2, 3, 0, 4))) == [4, 4, 16, 16, 16, 16]
    assert [figures[:2] for figures in chain.figures] == [[5, 3], [3, 6], [6, 6]]
    assert all(figures[2] > 0 for figures in chain.figures)
    assert values(chain.call(numbers(2))) == [4, 4]
    assert [figures[:2] for figures in chain.figures] == [[1, 1], [1, 2], [2, 2]]


def test_a_call_may_have_many_batches_or_none(host):
    chain = host.open(NUMBERS, "square")
    assert values(chain.call(pa.concat_tables([numbers(1, 2), numbers(3)]))) == [1, 4, 9]
    assert host.ask({"type": "call", "chain": chain.number}, stream(NUMBERS))[2] == []
    empty = pa.record_batch([[]], schema=NUMBERS)
    assert sum(map(len, host.ask({"type": "call", "chain": chain.number}, stream(NUMBERS, empty))[2])) == 0


def test_a_large_result_comes_in_several_replies(host):
    chain = host.open(NUMBERS, "repeat")
    tables = host.ask({"type": "call", "chain": chain.number}, rows_part(numbers(600_000, 1)))[2]
    assert len(tables) > 1
    assert values(pa.concat_tables(tables)) == [600_000] * 600_000 + [1]


def test_flush_gives_what_was_held_and_starts_anew(host, language):
    totals = Function("totals")
    if language == "python":
        totals = Function("", payload=pickles.dump_function(Totals(), False), output=AMOUNTS)
    # The second holds what the first gives in the same flush.
    chain, other = host.open(AMOUNTS, totals, totals, "echo"), host.open(AMOUNTS, totals)
    rows = pa.table([["a", "b", "a"], [1, 2, 3]], schema=AMOUNTS)
    for calls in (2, 1):
        assert [len(chain.call(rows)) for _ in range(calls)] == [0] * calls
        assert len(other.flush()) == 0
        assert dict(map(dict.values, chain.flush().to_pylist())) == {"a": 4 * calls, "b": 2 * calls}
        assert [figures[:2] for figures in chain.figures] == [[0, 2], [2, 2], [2, 2]]
    assert len(chain.flush()) == 0


def test_broadcasts_last_until_they_are_replaced(host):
    chain = host.open(NUMBERS, "square", Function("shift", broadcasts=(NUMBERS, NUMBERS)))
    chain.broadcast(1, 1, numbers(1))
    chain.broadcast(1, 0, pa.concat_tables([numbers(100), numbers(20, 30)]))
    assert values(chain.call(numbers(2))) == [153]
    chain.flush()
    assert values(chain.call(numbers(3))) == [158]
    chain.flush()
    chain.broadcast(1, 0, numbers())
    assert values(chain.call(numbers(3))) == [8]


def test_arguments(host):
    arguments = {"text": 'Zoë "\\', "numbers": [-(2**63), 2**63 - 1], "ratio": 0.1, "flag": False}
    assert host.run(numbers(1), Function("given", arguments)).to_pylist() == [arguments]
    (row,) = host.run(numbers(1), Function("given", GIVEN | {"ratio": {"double": "-Infinity"}})).to_pylist()
    assert row == GIVEN | {"ratio": -math.inf, "flag": None}


def test_unknown_keys_are_ignored(host):
    head = {"type": "describe", "function": Function("square").head() | {"colour": [1]}, "later": {"a": None}}
    _, parts, _ = host.ask(head, b"", stream(NUMBERS))
    assert pa.ipc.open_stream(*parts).schema.types == [pa.int64()]


def test_a_functions_error_names_its_position(host, language):
    error = refusal(host.run, numbers(1, 3), "repeat", misbehave("fail"), "square")
    assert (error.kind, error.function) == ("function", 1)
    assert "three is not allowed" in str(error)
    assert language == "c++" or "misbehave" in error.trace


def test_an_error_of_any_length_fits_in_a_head(host):
    error = refusal(host.run, numbers(3), misbehave("rant"))
    assert error.kind == "function"
    assert "x" * 1000 + "..." in str(error)
    assert len(str(error)) + len(error.trace) < 1 << 20


def test_a_panic_is_a_functions_error(host, language):
    error = refusal(host.run, numbers(3), "echo", "repeat", misbehave("panic"))
    assert (error.kind, error.function) == ("function", 2)
    assert language == "c++" or "misbehave" in error.trace


def test_a_result_that_does_not_fit_is_a_data_error(host):
    error = refusal(host.run, numbers(1), "repeat", "bad_text")
    assert (error.kind, error.function) == ("data", 1)
    assert "value" in str(error)


@pytest.mark.parametrize(("value", "said"), [(None, "NULL"), (2**31, "2147483648")])
@pytest.mark.parametrize("language", ["go", "c++"], indirect=True)
def test_an_input_that_does_not_fit_is_a_data_error(host, value, said):
    error = refusal(host.run, numbers(2, value), "echo", "even")
    assert (error.kind, error.function) == ("data", 1)
    assert said in str(error)
    assert '"n"' in str(error)


@pytest.mark.parametrize(
    ("function", "said"),
    [
        (Function("sqare"), "square"),
        (Function("square", {"factor": 2}), "factor"),
        (Function("misbehave"), "how"),
        (Function("square", broadcasts=(NUMBERS,)), "broadcast"),
        (Function("shift", broadcasts=(NUMBERS,)), "broadcast"),
    ],
)
def test_a_wrong_name_or_argument_is_a_usage_error(host, function, said):
    error = refusal(host.describe, function, NUMBERS)
    assert error.kind == "usage"
    assert said in str(error)


@pytest.mark.parametrize(
    ("function", "fields", "said"),
    [
        (Function("even"), {"m": pa.int32()}, 'no column "n"'),
        (Function("even"), {"n": pa.float64()}, '"n" is DOUBLE'),
        (Function("even"), {"n": pa.decimal128(9, 2)}, '"n" is DECIMAL(9,2)'),
        (Function("square"), AMOUNTS, "takes 1 column, but there are 2"),
        (Function("shift", broadcasts=(NUMBERS, pa.schema({"step": pa.string()}))), NUMBERS, '"step" is VARCHAR'),
        (Function("given", GIVEN | {"numbers": [1.5]}), NUMBERS, "numbers"),
        (Function("given", GIVEN | {"text": None}), NUMBERS, "text"),
    ],
)
@pytest.mark.parametrize("language", ["go", "c++"], indirect=True)
def test_types_that_do_not_fit_are_a_usage_error(host, function, fields, said):
    error = refusal(host.describe, function, pa.schema(fields))
    assert error.kind == "usage"
    assert said in str(error)


def test_a_wrong_request_is_refused(host):
    assert refusal(host.ask, {"type": "dance"}).kind == "usage"
    assert refusal(host.ask, {"type": "open", "chain": 0, "functions": [Function("square").head()]}).kind == "usage"
    assert refusal(host.open, NUMBERS, "square", Function("nothing", output=NUMBERS)).function == 1
    chain = host.open(NUMBERS, "square")
    assert refusal(host.ask, {"type": "call", "chain": chain.number}, b"not Arrow").kind in ("data", "usage")
    chain.close()
    assert refusal(chain.call, numbers(1)).kind == "usage"


def test_printing_does_no_harm(host):
    assert values(host.run(numbers(2, 3, 4), misbehave("print"))) == [2, 3, 4]
    assert host.printed == "chatter\n"


def test_its_children_are_not_workers(host):
    assert values(host.run(numbers(3), misbehave("spawn"))) == [3]


@pytest.mark.parametrize("moment", ["idle", "in a request", "in a call"])
def test_it_exits_when_the_host_goes(doomed, moment):
    if moment == "in a request":
        doomed.write(struct.pack("<I", 100) + b"{")
    if moment == "in a call":
        doomed.send({"type": "call", "chain": doomed.open(NUMBERS, misbehave("hang")).number}, rows_part(numbers(3)))
        wait_until(lambda: "hanging" in doomed.printed, "the function hangs")
    doomed.process.stdin.close()
    assert doomed.process.wait(PATIENCE_SECONDS) == 0

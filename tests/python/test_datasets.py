"""Each operator of a dataset against plain Python, in this process and in workers."""

import itertools
import math
import operator
import os
import random
import traceback
from collections import Counter, defaultdict
from dataclasses import dataclass
from decimal import Decimal

import pytest

import dalang
from dalang import broadcast, broadcast_one
from dalang._dataset import operators


@pytest.fixture(scope="module", params=["python", "worker"])
def place(request):
    return request.param


@pytest.fixture(scope="module")
def ctx(place):
    settings = {"platforms": f"duckdb,native,{place}", "threads": 2, "learning.enabled": False}
    with dalang.Context(settings=settings, environment=False) as context:
        yield context


@pytest.fixture(autouse=True)
def tiny_tables(monkeypatch):
    """Makes each key come in several parts."""
    monkeypatch.setattr(operators, "COMBINING_BYTES", 1000)


def bag(elements):
    return Counter(map(repr, elements))


def grouped(pairs):
    groups = defaultdict(list)
    for key, value in pairs:
        groups[key].append(value)
    return groups


NUMBERS = random.Random(1).choices(range(40), k=200)
LEFT = [(n % 11, n) for n in range(40)] + [(None, -1)]
RIGHT = [(n % 9 + 5, str(n)) for n in range(20)] + [(None, "none")]


def test_functions_run_where_they_are_sent(ctx, place):
    processes = set(ctx.collection(NUMBERS).map(lambda _: os.getpid()))
    assert (os.getpid() in processes) == (place == "python")


def test_word_count(ctx, tmp_path):
    lines = [" ".join(f"wörd{n * k % 37}" for k in range(n % 9)) for n in range(300)]
    (path := tmp_path / "book.txt").write_text("\n".join(lines))
    counts = ctx.read_text(path).flat_map(str.split).map(lambda w: (w, 1)).reduce_by_key(operator.add).collect()
    assert sorted(counts) == sorted(Counter(" ".join(lines).split()).items())
    assert ctx.read_text(path).zip_with_id().collect() == list(enumerate(lines))


def test_text_that_is_not_utf8_is_refused_with_its_place_or_mended(ctx, tmp_path):
    (path := tmp_path / "old.txt").write_bytes("thé\n".encode() * 100_000 + b"caf\xe9\r\nend")
    with pytest.raises(dalang.DataError, match=r'old.txt, line 100001: the text is not UTF-8.*errors="replace"'):
        ctx.read_text(path).map(len).collect()
    assert ctx.read_text(path, errors="replace").collect() == ["thé"] * 100_000 + ["caf\ufffd", "end"]
    with pytest.raises(dalang.UsageError, match="errors"):
        ctx.read_text(path, errors="ignore")


def test_elementwise_operators_keep_the_order(ctx):
    numbers = ctx.collection(NUMBERS)
    assert numbers.collect() == NUMBERS
    assert numbers.map(pow, 2).filter(lambda n, m: n % m, 3).collect() == [n * n for n in NUMBERS if n % 3]
    assert numbers.flat_map(lambda n: range(n % 3) or None).collect() == [k for n in NUMBERS for k in range(n % 3)]
    runs = numbers.map_partitions(lambda run: [run]).collect()
    assert all(runs) and sum(runs, []) == NUMBERS  # noqa: RUF017
    pairs = numbers.key_by(str).map_values(operator.neg)
    assert pairs.collect() == [(str(n), -n) for n in NUMBERS]
    assert pairs.keys().collect() == list(map(str, NUMBERS))
    assert pairs.values().zip_with_id().zip_with_id().collect() == list(enumerate(enumerate(-n for n in NUMBERS)))


def test_any_picklable_object_is_an_element(ctx):
    class Box:
        def __init__(self, held):
            self.held = held

    boxes = ctx.collection([None, len, 1j]).map(Box).sort_by(lambda box: repr(box.held)).collect()
    assert [(type(box), box.held) for box in boxes] == [(Box, 1j), (Box, len), (Box, None)]
    assert ctx.collection([1, 2]).map(lambda n: (k for k in range(n))).map(sum).collect() == [0, 1]
    assert ctx.collection([1, 2]).map(lambda n: (k for k in range(n))).count().single() == 2


def test_limit_takes_the_first_and_stops_an_endless_function(ctx):
    assert ctx.collection(NUMBERS).limit(50).collect() == NUMBERS[:50]
    assert ctx.collection(NUMBERS).limit(0).collect() == []
    assert ctx.collection([5]).flat_map(itertools.count).limit(3).collect() == [5, 6, 7]


def test_samples(ctx):
    numbers = ctx.collection(range(400)).map(operator.neg)
    for method in ({"size": 30}, {"fraction": 0.25}):
        drawn = numbers.sample(**method, seed=3).collect()
        assert drawn == sorted(set(drawn), reverse=True) == numbers.sample(**method, seed=3).collect()
        assert len(drawn) == 30 if "size" in method else 60 < len(drawn) < 140
    once = numbers.sample(20)
    assert once.difference(once).collect() == []


def test_sorts_are_stable(ctx):
    pairs = ctx.collection(enumerate(NUMBERS))
    for descending in (False, True):
        expected = sorted(enumerate(NUMBERS), key=lambda pair: pair[1] % 5, reverse=descending)
        assert pairs.sort_by(lambda pair, m: pair[1] % m, 5, descending=descending).collect() == expected
    twice = pairs.sort(descending=True).sort_by(operator.itemgetter(1)).limit(99).collect()
    assert twice == sorted(enumerate(NUMBERS), key=lambda pair: (pair[1], -pair[0]))[:99]
    mixed = ctx.collection([None, math.nan, 1.0, Decimal("0.5"), True, -(2**70), 1]).sort().collect()
    assert repr(mixed) == repr([-(2**70), Decimal("0.5"), 1.0, True, 1, math.nan, None])


def test_top_k(ctx):
    numbers = ctx.collection(NUMBERS)
    assert numbers.top_k(9).collect() == sorted(NUMBERS, reverse=True)[:9]
    assert numbers.top_k(9, operator.mul, -1).collect() == sorted(NUMBERS)[:9]
    assert numbers.top_k(999, descending=False).collect() == sorted(NUMBERS)
    assert numbers.top_k(0).collect() == []


def test_aggregates(ctx):
    numbers, nothing = ctx.collection(NUMBERS), ctx.collection([])
    assert numbers.count().single() == len(NUMBERS)
    assert numbers.filter(bool).count().single() == sum(map(bool, NUMBERS))
    assert numbers.reduce(lambda a, b, m: (a + b) % m, 97).single() == sum(NUMBERS) % 97
    assert numbers.group().single() == NUMBERS
    assert (nothing.count().single(), nothing.map(str).count().single(), nothing.group().single()) == (0, 0, [])
    assert nothing.reduce(max).collect() == nothing.reduce_by_key(max).collect() == nothing.sort().collect() == []


def test_operators_by_key(ctx):
    pairs, groups = ctx.collection(LEFT), grouped(LEFT)
    assert bag(pairs.reduce_by_key(operator.add)) == bag((key, sum(values)) for key, values in groups.items())
    assert bag(pairs.group_by_key().map_values(sorted)) == bag(groups.items())
    numbers, by_rest = ctx.collection(NUMBERS), grouped((n % 3, n) for n in sorted(NUMBERS))
    assert bag(numbers.group_by(operator.mod, 3).map_values(sorted)) == bag(by_rest.items())
    assert bag(numbers.reduce_by_key(max, key=lambda n: n % 3)) == bag((k, max(v)) for k, v in by_rest.items())


def test_keys_compare_by_value(ctx):
    @dataclass
    class Cell:
        at: list

    classes = [[1, 1.0, True, Decimal(1)], [math.nan, float("nan")], [None] * 3, [[1], [1.0]], [(1,)], ["1"]]
    classes += [[Cell([0]), Cell([-0.0])], [{1, 2}, frozenset([2, 1])]]
    pairs = ctx.collection((key, [at]) for at, keys in enumerate(classes) for key in keys)
    expected = [[at] * len(keys) for at, keys in enumerate(classes)]
    assert sorted(pairs.reduce_by_key(operator.add).values()) == expected
    assert sorted(sum(lists, []) for lists in pairs.group_by_key().values()) == expected  # noqa: RUF017
    assert pairs.keys().distinct().count().single() == len(classes)
    assert pairs.join(pairs).count().single() == sum(len(keys) ** 2 for keys in classes)


def matches(how):
    found = [(a, b) for a in LEFT for b in RIGHT if a[0] == b[0]]
    lone_left = [a for a in LEFT if a[0] not in dict(RIGHT)]
    if how in ("semi_join", "anti_join"):
        return [a for a in LEFT if (a in lone_left) == (how == "anti_join")]
    found += [(a, None) for a in lone_left] * (how in ("left_join", "full_join"))
    return found + [(None, b) for b in RIGHT if b[0] not in dict(LEFT)] * (how in ("right_join", "full_join"))


@pytest.mark.parametrize("how", ["join", "left_join", "right_join", "full_join", "semi_join", "anti_join"])
def test_joins(ctx, how):
    join, right, expected = getattr(ctx.collection(LEFT), how), ctx.collection(RIGHT), matches(how)
    assert bag(join(right, operator.getitem, operator.getitem, 0)) == bag(expected)
    if how not in ("semi_join", "anti_join"):
        expected = [((a or b)[0], (a and a[1], b and b[1])) for a, b in expected]
    assert bag(join(right)) == bag(expected)


def test_co_group_and_cartesian(ctx):
    left, right, ours, theirs = ctx.collection(LEFT), ctx.collection(RIGHT), grouped(LEFT), grouped(RIGHT)
    expected = {key: (sorted(ours[key]), sorted(theirs[key])) for key in {*ours, *theirs}}
    assert bag((key, (sorted(a), sorted(b))) for key, (a, b) in left.co_group(right)) == bag(expected.items())
    by_length = dict(ctx.collection(["a", "bb"]).co_group(ctx.collection([2, 3]), len, int).collect())
    assert by_length == {1: (["a"], []), 2: (["bb"], [2]), 3: ([], [3])}
    assert bag(left.cartesian(right.zip_with_id())) == bag(itertools.product(LEFT, enumerate(RIGHT)))


def test_sets(ctx):
    others = [*range(30, 50), 30, None]
    a, b = ctx.collection(NUMBERS), ctx.collection(others)
    assert bag(a.distinct()) == bag(set(NUMBERS))
    assert bag(a.intersect(b)) == bag(set(NUMBERS) & set(others))
    assert bag(b.difference(a)) == bag(set(others) - set(NUMBERS))
    assert a.union_all(b).union_all(a.map(str)).collect() == [*NUMBERS, *others, *map(str, NUMBERS)]


def test_broadcasts(ctx):
    numbers = ctx.collection(NUMBERS)
    shares = numbers.map(lambda n, scale, total: n * scale // total, 1000, broadcast_one(numbers.reduce(operator.add)))
    assert shares.collect() == [n * 1000 // sum(NUMBERS) for n in NUMBERS]
    rows = broadcast(ctx.sql("SELECT 7 AS n"))
    seen = ctx.collection([0]).map(
        lambda _, a, b, c: (a, b[0].n, c), broadcast(numbers), rows, broadcast(numbers.limit(0))
    )
    assert seen.single() == (NUMBERS, 7, [])
    copies = numbers.map(lambda _, all: (os.getpid(), id(all)), broadcast(numbers)).collect()
    assert len(set(copies)) <= 2
    with pytest.raises(dalang.DataError, match=r"broadcast_one needs exactly one element.* 200"):
        numbers.map(max, broadcast_one(numbers)).collect()
    with pytest.raises(dalang.UsageError, match="broadcast"):
        numbers.map(max, numbers)


def test_loops(ctx):
    start = ctx.collection([3, 1, 2])
    assert start.repeat(4, lambda state, by=2: state.map(operator.mul, by)).collect() == [48, 16, 32]
    assert start.repeat(0, lambda state: state.map(str)).collect() == [3, 1, 2]
    assert start.repeat(4, lambda state, n: state.map(operator.add, broadcast_one(n))).collect() == [9, 7, 8]
    assert start.repeat(2, lambda state, n: state.union_all(n).limit(4)).collect() == [3, 1, 2, 0]
    nested = start.repeat(3, lambda outer, i: outer.repeat(2, lambda inner: inner.map(operator.add, broadcast_one(i))))
    assert nested.collect() == [9, 7, 8]

    def double(state):
        return state.map(lambda n: 2 * n)

    assert start.do_while(double, lambda all, most: max(all) < most, None, 20).collect() == [24, 8, 16]
    assert start.do_while(double, lambda all: False).collect() == [6, 2, 4]
    assert start.do_while(double, lambda all: True, 2).collect() == [12, 4, 8]
    assert start.do_while(lambda s: (double(s), s.reduce(min)), lambda least: least[0] < 4).collect() == [24, 8, 16]

    def shorten(state, left):
        return double(state), left.zip_with_id().filter(lambda pair: pair[0]).values()

    assert start.loop(ctx.collection("ab"), shorten, bool).collect() == [12, 4, 8]
    assert start.loop(ctx.collection([]), shorten, bool).collect() == [3, 1, 2]
    with pytest.raises(dalang.UsageError, match="must return a Dataset, not a list"):
        start.repeat(1, lambda state: [state])


def test_each_iteration_draws_another_sample(ctx):
    numbers = ctx.collection(range(500))
    drawn = ctx.collection([]).repeat(3, lambda state: state.union_all(numbers.sample(5, seed=1).group())).collect()
    assert len({tuple(sample) for sample in drawn}) == 3


def test_k_means_reuses_its_processes(ctx):
    rng = random.Random(5)
    points = [complex(rng.gauss(centre, 2), rng.gauss(0, 1)) for centre in (0, 5, 10) for _ in range(60)]

    def nearest(point, centres):
        return min(centres, key=lambda centre: abs(centre[1] - point))[0]

    def step(centres):
        sums = data.map(lambda p, all: (nearest(p, all), (p, 1, {os.getpid()})), broadcast(centres))
        sums = sums.reduce_by_key(lambda a, b: (a[0] + b[0], a[1] + b[1], a[2] | b[2]))
        return sums.map(lambda e, all: (e[0], e[1][0] / e[1][1], e[1][2] | all[0][2]), broadcast(centres))

    data, expected = ctx.collection(points), list(enumerate(points[:3]))
    found = sorted(ctx.collection((*centre, set()) for centre in expected).repeat(10, step))
    for _ in range(10):
        expected = [
            (k, sum(ps) / len(ps)) for k, ps in sorted(grouped((nearest(p, expected), p) for p in points).items())
        ]
    assert [centre for _, centre, _ in found] == pytest.approx([centre for _, centre in expected])
    assert len(set().union(*(processes for *_, processes in found))) <= 4


def test_cache_computes_once(ctx):
    drawn = ctx.collection(range(20)).map(lambda _: os.urandom(8)).zip_with_id().cache()
    first = drawn.collect()
    assert drawn.collect() == first
    assert drawn.values().limit(3).collect() == [value for _, value in first[:3]]


def test_sinks_share_a_job(ctx, tmp_path):
    words, called = ctx.collection(range(30)).map(lambda _: os.urandom(4).hex()), []
    held = words.to_memory()
    ctx.job([held, words.to_callback(called.append), words.to_text(tmp_path / "words")]).run()
    assert len(called) == 30
    assert held.result == called == (tmp_path / "words").read_text().splitlines()
    ctx.collection(NUMBERS).for_each(called.append)
    assert called[30:] == NUMBERS
    for elements, count in (([], "no"), ([1, 2], "more than one")):
        with pytest.raises(dalang.DataError, match=f"has {count} element"):
            ctx.collection(elements).single()
    with pytest.raises(dalang.DataError, match=r"write_text.*needs strings.*int"):
        ctx.collection([1]).write_text(tmp_path / "words")
    assert (tmp_path / "words").read_text().splitlines() == called[:30]


@pytest.mark.parametrize("name", ["map", "flat_map", "filter", "sort_by", "group_by", "reduce", "reduce_by_key"])
def test_an_error_names_the_operator_and_keeps_its_traceback(ctx, name):
    def fails(*_):
        return {}["missing"]

    failing = getattr(ctx.collection(LEFT).map(tuple), name)(fails)
    with pytest.raises(dalang.FunctionError, match=name) as raised:
        failing.map(str).collect()
    assert isinstance(raised.value.__cause__, KeyError)
    assert traceback.extract_tb(raised.value.__cause__.__traceback__)[-1].name == "fails"
    with pytest.raises(dalang.FunctionError, match="my step"):
        failing.named("my step").collect()


def test_mistakes_are_errors(ctx):
    with pytest.raises(dalang.FunctionError, match="StopIteration"):
        ctx.collection([[1], []]).map(lambda items: next(iter(items))).collect()
    with pytest.raises(dalang.DataError, match=r"reduce_by_key.*needs pairs.*'ab'"):
        ctx.collection([("a", "b"), "ab"]).reduce_by_key(operator.add).collect()
    with pytest.raises(dalang.DataError, match=r"distinct.*type object cannot be a key"):
        ctx.collection([object()]).distinct().collect()
    with pytest.raises(TypeError, match=r"dict\(pairs.collect"):
        dict(ctx.collection(LEFT))
    numbers = ctx.collection(NUMBERS)
    for mistake in (lambda: numbers.map(3), lambda: numbers.limit(-1), lambda: numbers.join(numbers, abs)):
        with pytest.raises(dalang.UsageError):
            mistake()


def random_operator(rng, ctx):
    """A function on a dataset of numbers, the same on a list, and whether it keeps an order."""
    m, other = rng.randint(2, 9), rng.choices(range(30), k=12)
    them = ctx.collection(other)
    return rng.choice(
        [
            (lambda d: d.map(lambda n: n * m % 31), lambda s: [n * m % 31 for n in s], True),
            (lambda d: d.filter(operator.mod, m), lambda s: [n for n in s if n % m], True),
            (lambda d: d.flat_map(lambda n: [n] * (n % 3)), lambda s: [n for n in s for _ in range(n % 3)], True),
            (lambda d: d.sort_by(operator.mod, m), lambda s: sorted(s, key=lambda n: n % m), True),
            (lambda d: d.zip_with_id().map(sum), lambda s: list(map(sum, enumerate(s))), True),
            (lambda d: d.limit(9 * m), lambda s: s[: 9 * m], True),
            (lambda d: them.union_all(d), lambda s: other + s, True),
            (lambda d: d.cache(), lambda s: s, True),
            (lambda d: d.repeat(2, lambda s: s.map(operator.add, m)), lambda s: [n + 2 * m for n in s], True),
            (lambda d: d.top_k(5 * m), lambda s: sorted(s, reverse=True)[: 5 * m], True),
            (lambda d: d.distinct(), set, False),
            (lambda d: d.difference(them), lambda s: set(s) - set(other), False),
            (lambda d: d.group_by(abs).values().map(len), lambda s: Counter(s).values(), False),
            (lambda d: d.join(them, int, int).keys(), lambda s: [n for n in s for k in other if n == k], False),
        ]
    )


@pytest.mark.parametrize("seed", range(12))
def test_random_pipelines(ctx, seed):
    rng = random.Random(seed)
    expected = rng.choices(range(30), k=rng.choice([1, 60, 150]))
    dataset = ctx.collection(expected)
    for _ in range(6):
        on_dataset, on_list, keeps_order = random_operator(rng, ctx)
        dataset, expected = on_dataset(dataset), on_list(expected)
        if not keeps_order:
            dataset, expected = dataset.sort(), sorted(expected)
    assert dataset.collect() == expected

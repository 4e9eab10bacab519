"""The chain that runs steps, in a worker and in the host alike."""

import itertools
import threading

import pytest

from dalang_worker import pickles
from dalang_worker.chain import Chain
from dalang_worker.failure import Misfit, StepFailed
from dalang_worker.step import Run, Step


class Each(Step, Run):
    takes = gives = "objects"

    def __init__(self, call, flush=tuple):
        self._call, self._flush = call, flush

    def start(self, output, broadcasts):
        return self

    def call(self, block):
        return [self._call(block)]

    def flush(self):
        return [self._flush()]


def chain_of(*steps):
    return Chain(steps, [pickles.OBJECT_SCHEMA] * len(steps))


def objects(batches):
    return [each for batch in batches for each in pickles.unpack(batch)]


def run(chain, items):
    return objects(chain.call([pickles.pack(items)]))


def test_objects_pass_between_steps_without_a_pickle():
    locks = Each(lambda block: (threading.Lock() for _ in block))
    assert run(chain_of(locks, Each(lambda block: [lock.locked() for lock in block])), [1, 2]) == [False, False]
    with pytest.raises(StepFailed) as raised:
        run(chain_of(Each(list), locks), [1])
    assert (raised.value.position, type(raised.value.error)) == (1, Misfit)


def test_figures_count_each_functions_rows():
    chain = chain_of(
        Each(lambda block: (n for n in block for _ in range(3))), Each(lambda block: [n for n in block if n % 2])
    )
    assert run(chain, list(range(10_000))) == [n for n in range(1, 10_000, 2) for _ in range(3)]
    first, second = chain.take_figures()
    assert (first[:2], second[:2]) == ((10_000, 30_000), (30_000, 15_000))
    assert min(first[2], second[2]) > 0
    assert chain.take_figures() == [(0, 0, 0)] * 2


def test_a_lazy_steps_error_is_not_blamed_on_its_reader():
    chain = chain_of(Each(list), Each(lambda block: (1 / n for n in block)), Each(list))
    with pytest.raises(StepFailed) as raised:
        run(chain, [1, 0])
    assert (raised.value.position, type(raised.value.error)) == (1, ZeroDivisionError)


def test_what_a_step_held_back_goes_through_the_later_ones():
    held = []
    total = Each(lambda block: held.extend(block) or [], flush=lambda: [sum(held)])
    chain = chain_of(total, Each(lambda block: [-n for n in block], flush=lambda: ["end"]))
    assert run(chain, [1, 2]) == []
    assert objects(chain.flush()) == [-3, "end"]


def test_an_endless_step_gives_bounded_batches():
    large = bytes(1 << 20)
    for element in (0, large):
        batches = chain_of(Each(lambda block, element=element: itertools.repeat(element))).call([pickles.pack([0])])
        assert all(0 < batch.nbytes <= 17 << 20 for batch in itertools.islice(batches, 5))


def test_a_rare_row_does_not_wait_for_more():
    chain = chain_of(Each(lambda block: itertools.count()), Each(lambda block: [n for n in block if n == 5]))
    assert pickles.unpack(next(chain.call([pickles.pack([0])]))) == [5]


def test_a_chain_may_be_longer_than_the_stack():
    assert run(chain_of(*[Each(lambda block: [n + 1 for n in block])] * 3000), [0]) == [3000]

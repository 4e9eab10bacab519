"""repeat, do_while and loop. A condition is an operator that gives the loop's guard variable one row or none."""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any

from dalang import _core
from dalang._dataset.elements import Elements, from_objects, label, of_whole
from dalang_worker.dataset import transforms
from dalang_worker.dataset.readers import Columns

Body = Callable[[list[Elements], Elements], list[Elements]]
"""From the variables and the iteration's number to the next state, and a convergence dataset if there is one."""


def takes_number(body: Callable[..., Any], variables: int) -> bool:
    """Only if it cannot do without, so that `lambda state, step=step:` keeps its default."""
    try:
        inspect.signature(body).bind(*[None] * variables)
    except TypeError:
        return True
    except ValueError:
        pass
    return False


def loop(
    name: str,
    initial: Sequence[Elements],
    body: Body,
    iterations: int | None,
    condition: Any = None,
    arguments: Sequence[Any] = (),
) -> Elements:
    """With two variables, the condition is tested on the second before the first iteration too."""
    context = initial[0].context
    first = [each.as_pickles(name) for each in initial]
    last_kind = first[0].kind

    def guard(convergence: Elements) -> _core.Flow:
        return of_whole("condition", convergence, transforms.guard, (condition, *arguments), label(condition)).flow

    def iterate(flows: list[_core.Flow], number: _core.Flow) -> list[_core.Flow]:
        nonlocal last_kind
        variables = [Elements(context, flow, kind=each.kind, hides_order=True) for each, flow in zip(first, flows)]  # noqa: B905
        given = body(variables, Elements(context, number, Columns(int), int))
        last_kind = given[0].kind if last_kind in (Any, given[0].kind) else Any
        kept = [each.as_pickles(name).flow for each in given[: len(first)]]
        return kept if condition is None else [*kept, guard(given[-1])]

    flows = [each.flow for each in first]
    if condition is not None:
        flows.append(guard(initial[1]) if len(initial) > 1 else from_objects(context, [None]).flow)
    flow = _core.loop(flows, iterate, iterations, None if condition is None else len(first))
    return Elements(context, flow, kind=last_kind, hides_order=True)

"""Calling the functions that describe a loop."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING

from dalang._errors import UsageError

if TYPE_CHECKING:
    from dalang._table import Table


def call(function: Callable[..., Table], state: Table, *optional: Table) -> Table:
    """Passes `optional` only if the function needs it, so that `lambda t, step=step:` keeps its default."""
    try:
        inspect.signature(function).bind(state)
        optional = ()
    except TypeError:
        pass
    result = function(state, *optional)
    if not isinstance(result, type(state)):
        raise UsageError(f"the body and the condition of a loop must return a Table, not {type(result).__name__}")
    return result

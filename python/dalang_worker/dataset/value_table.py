"""The table in which `reduce_by_key` combines values. The wheel has a compiled one, which a bare worker can lack."""

from __future__ import annotations

import importlib
from collections.abc import Callable
from typing import Any


class ValueTable(dict[Any, Any]):
    """Only `fold`, `get`, `keys`, `values` and `len` may be used, since the compiled one has no more."""

    def fold(self, block: list[Any], reducer: Callable[[Any, Any], Any]) -> list[Any]:
        """Reduces each pair's value into its key's. Gives back all that is not a tuple of two with a hashable key."""
        others = []
        for pair in block:
            if not isinstance(pair, tuple) or len(pair) != 2:
                others.append(pair)
                continue
            key, value = pair
            try:
                state = self[key]
            except KeyError:
                self[key] = value
            except TypeError:
                others.append(pair)
            else:
                self[key] = reducer(state, value)
        return others


def fastest() -> type[ValueTable]:
    try:
        compiled: type[ValueTable] = importlib.import_module("_dalang_speedups").ValueTable
    except ImportError:
        return ValueTable
    return compiled

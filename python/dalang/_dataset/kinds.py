"""The type hints of elements, as far as the functions' hints tell them. Any stands for one that is not known."""

from __future__ import annotations

from collections import abc
from types import GenericAlias
from typing import Any, get_args, get_origin

from dalang_worker.values import hints


def result_of(function: Any) -> Any:
    return hints.hints_of(function)[1]


def item_of(iterable: Any) -> Any:
    iterable = hints.bare(iterable)
    origin, items = get_origin(iterable), get_args(iterable)
    if not (isinstance(origin, type) and issubclass(origin, abc.Iterable) and items):
        return Any
    return items[0] if origin is not tuple or set(items) <= {items[0], ...} else Any


def pair(first: Any, second: Any) -> Any:
    return GenericAlias(tuple, (first, second))


def list_of(item: Any) -> Any:
    return GenericAlias(list, (item,))


def halves(kind: Any) -> tuple[Any, Any]:
    kind = hints.bare(kind)
    items = get_args(kind) if get_origin(kind) is tuple else ()
    return (items[0], items[1]) if len(items) == 2 and items[1] is not ... else (Any, Any)

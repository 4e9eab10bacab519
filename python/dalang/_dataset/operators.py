"""The operators that have a relational part: Python steps that encode keys, the engine's work, and what reads that.

Grouping is a sort and then a step that merges each key's parts, since DuckDB can spill a sort but not a list.
"""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Literal

from dalang import _core
from dalang._dataset import kinds, tables
from dalang._dataset.elements import Elements, checked, composite, label, of_whole, query, trusted
from dalang._errors import UsageError
from dalang_worker.dataset import keyed, partials, transforms
from dalang_worker.dataset.keyed import KEYED_SCHEMA
from dalang_worker.dataset.readers import Columns, Matches, Numbered, PairMatches, Reader
from dalang_worker.dataset.step import Work

COMBINING_BYTES = 128 << 20
"""About the most that one operator holds in one worker before it passes its partial results on."""

JoinKind = Literal["inner", "left", "right", "full", "semi", "anti"]


# By position.


def limit(elements: Elements, count: int) -> Elements:
    return elements.in_order("limit").first(count)


def zip_with_id(elements: Elements) -> Elements:
    reader, depth = elements.reader, 0
    while isinstance(reader, Numbered):
        reader, depth = reader.inner, depth + 1
    flow = elements.in_order("zip_with_id").flow.apply("zip_with_id", {"name": f"dalang_id_{depth}"}, [])
    return Elements(elements.context, elements.guarded(flow), Numbered(elements.reader), kinds.pair(int, elements.kind))


def count(elements: Elements) -> Elements:
    def total(partial: Elements) -> Elements:
        flow = partial.flow.apply("aggregate", {"aggregates": ["coalesce(sum(value), 0)::BIGINT AS value"]}, [])
        return Elements(elements.context, flow, Columns(int), int)

    if not elements.is_computed:
        return Elements(elements.context, elements.guarded(elements.flow.apply("count", {}, [])), Columns(int), int)
    fields = transforms.COUNT_SCHEMA
    return composite([elements.step("count", transforms.Count, fields=fields, order="none", rows="one")], total)


def union_all(first: Elements, second: Elements) -> Elements:
    if not (first.hides_order or second.hides_order) and tables.are_alike(first, second):
        return first.over(first.flow.apply("union", {}, [second.flow]))
    a, b = (side.as_pickles("union_all").passed_in_order("union_all", positions=True) for side in (first, second))
    numbered = "SELECT object, {} AS side, position FROM {}"
    both = f"{numbered.format(0, 'a')} UNION ALL {numbered.format(1, 'b')}"
    flow = query(f"SELECT object FROM ({both}) ORDER BY side, position", a=a, b=b)
    is_typed = first.kind == second.kind and first.table is None and second.table is None
    return Elements(first.context, flow, kind=first.kind if is_typed else Any)


# Sorts.


def _direction(descending: bool) -> str:
    return " DESC NULLS FIRST" if descending else ""


def _sorted_table(elements: Elements, descending: bool) -> _core.Flow | None:
    names = tables.comparable_columns(elements, ordered=True)
    if names is None or len({name.lower() for name in names}) < len(names):
        return None
    return elements.flow.apply("sort", {"keys": [_core.quoted_name(n) + _direction(descending) for n in names]}, [])


def _picked(elements: Elements, flow: _core.Flow) -> Elements:
    return Elements(elements.context, flow).like(elements)


def _key_of(key: Any) -> keyed.KeyOf:
    return "element" if key is None else "function"


def sort(name: str, elements: Elements, key: Any, arguments: Sequence[Any], descending: bool) -> Elements:
    if key is None and (flow := _sorted_table(elements, descending)) is not None:
        return elements.over(flow)
    text = f"SELECT object FROM keyed ORDER BY key{_direction(descending)}, position"
    rows = elements.step(name, keyed.Keying, key, arguments, [_key_of(key)], fields=KEYED_SCHEMA, positions=True)
    return composite([rows], lambda rows: _picked(elements, query(text, keyed=rows.flow)))


def top_k(elements: Elements, count: int, key: Any, arguments: Sequence[Any], descending: bool) -> Elements:
    if key is None and (flow := _sorted_table(elements, descending)) is not None:
        return elements.over(flow.apply("limit", {"count": count}, []))
    text = f"SELECT object FROM keyed ORDER BY key{_direction(descending)} LIMIT {count:d}"
    options = [_key_of(key), count, descending]
    best = elements.step("top_k", keyed.Top, key, arguments, options, fields=KEYED_SCHEMA, order="none", rows="groups")
    return composite([best], lambda best: _picked(elements, query(text, keyed=best.flow)))


# Reductions, groups and sets.


def _combined(
    name: str, elements: Elements, work: type[Work], function: Any, arguments: Sequence[Any], *options: Any
) -> Elements:
    return elements.step(
        name,
        work,
        function,
        arguments,
        (COMBINING_BYTES, *options),
        detail=f"{label(function)} in part".strip(),
        fields=partials.SCHEMA,
        order="none",
        rows="groups",
    )


def _merged(
    name: str,
    parts: Sequence[Elements],
    work: type[Work],
    *,
    function: Any = None,
    arguments: Sequence[Any] = (),
    options: Sequence[Any] = (),
    kind: Any = Any,
    origin: Elements | None = None,
) -> Elements:
    def merge(first: Elements, *others: Elements) -> Elements:
        flow = trusted(first.flow.apply("union", {}, [other.flow for other in others])) if others else first.flow
        runs = Elements(first.context, query(partials.SORT, partials=flow), partials.Runs())
        merged = runs.step(name, work, function, arguments, options, order="none", rows="some", whole_runs=True)
        return replace(merged, kind=kind, origin=origin)

    return composite(parts, merge)


def reduce(elements: Elements, reducer: Any, arguments: Sequence[Any]) -> Elements:
    def finish(partial: Elements) -> Elements:
        whole = of_whole("reduce", partial, transforms.reduced, (reducer, *arguments), label(reducer))
        return replace(whole, kind=kinds.result_of(reducer))

    detail = f"{label(reducer)} in part"
    partial = elements.step("reduce", transforms.Reduce, reducer, arguments, detail=detail, order="none", rows="one")
    return composite([partial], finish)


def group(elements: Elements) -> Elements:
    return replace(of_whole("group", elements, transforms.grouped), kind=kinds.list_of(elements.kind))


def reduce_by_key(elements: Elements, reducer: Any, arguments: Sequence[Any]) -> Elements:
    name = "reduce_by_key"
    parts = [_combined(name, elements, keyed.CombineValues, reducer, arguments)]
    return _merged(name, parts, keyed.MergeValues, function=reducer, arguments=arguments, kind=elements.kind)


def _key_and_value(elements: Elements, key: Any) -> tuple[Any, Any]:
    return kinds.halves(elements.kind) if key is None else (kinds.result_of(key), elements.kind)


def group_by(name: str, elements: Elements, key: Any, arguments: Sequence[Any]) -> Elements:
    of_key, of_value = _key_and_value(elements, key)
    parts = [_combined(name, elements, keyed.CombineGroups, key, arguments, 0)]
    return _merged(name, parts, keyed.MergeGroups, kind=kinds.pair(of_key, kinds.list_of(of_value)))


def co_group(left: Elements, right: Elements, key: Any, other_key: Any, arguments: Sequence[Any]) -> Elements:
    name = "co_group"
    _check_keys(name, key, other_key, arguments)
    sides = [(left, key), (right, other_key)]
    parts = [_combined(name, side, keyed.CombineGroups, by, arguments, at) for at, (side, by) in enumerate(sides)]
    (of_key, of_left), (_, of_right) = (_key_and_value(*side) for side in sides)
    kind = kinds.pair(of_key, kinds.pair(kinds.list_of(of_left), kinds.list_of(of_right)))
    return _merged(name, parts, keyed.MergeCoGroups, kind=kind)


def as_sets(name: Literal["distinct", "intersect", "difference"], first: Elements, *others: Elements) -> Elements:
    if all(tables.are_alike(first, other) for other in others) and tables.comparable_columns(first) is not None:
        return first.over(first.flow.apply(name, {}, [other.flow for other in others]))
    parts = [_combined(name, side, keyed.CombineElements, None, (), at) for at, side in enumerate([first, *others])]
    sides = {0, 1} if name == "intersect" else {0}
    return _merged(name, parts, keyed.MergeElements, options=[sides], kind=first.kind, origin=first.table)


# Joins.


def _check_keys(name: str, key: Any, other_key: Any, arguments: Sequence[Any]) -> None:
    if key is None and other_key is None and not arguments:
        return
    if key is None or other_key is None:
        raise UsageError(f"{name} takes a key function for each side, or none for two datasets of pairs")
    checked(name, key)
    checked(name, other_key)


def join(
    how: JoinKind, left: Elements, right: Elements, key: Any, other_key: Any, arguments: Sequence[Any]
) -> Elements:
    name = "join" if how == "inner" else f"{how}_join"
    _check_keys(name, key, other_key, arguments)
    filters = how in ("semi", "anti")

    def keys(side: Elements, work: type[Work], by: Any) -> Elements:
        key_of: keyed.KeyOf = "first" if by is None else "function"
        detail = f"keys {label(by)}".strip()
        return side.step(name, work, by, arguments, [key_of], detail=detail, fields=KEYED_SCHEMA, order="none")

    def match(a: Elements, b: Elements) -> Elements:
        joined = trusted(a.flow.apply("join", {"kind": how, "using": ["key"]}, [b.flow]))
        flow = trusted(joined.apply("drop", {"names": ["key"]}, []))
        if filters:
            return _picked(left, flow)
        (of_key, of_left), (_, of_right) = _key_and_value(left, key), _key_and_value(right, other_key)
        both = kinds.pair(of_left, of_right)
        reader: Reader = PairMatches() if key is None else Matches()
        return Elements(left.context, flow, reader, kinds.pair(of_key, both) if key is None else both)

    return composite(
        [keys(left, keyed.Keying, key), keys(right, keyed.KeysAlone if filters else keyed.Keying, other_key)], match
    )


def cartesian(left: Elements, right: Elements) -> Elements:
    a, b = (side.as_pickles("cartesian").flow for side in (left, right))
    flow = trusted(a.apply("cartesian", {"packed": [False, False]}, [b]))
    return Elements(left.context, flow, Matches(), kinds.pair(left.kind, right.kind))

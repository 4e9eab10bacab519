"""Makes a failing case as small as it can while it still fails."""

from dataclasses import fields, is_dataclass, replace


def shrink(query, tables, fails):
    """`fails` takes a query and tables. The query is made simpler, then the tables lose rows, and so on again."""
    while True:
        before = query, tables
        query = _shrink_query(query, lambda each, tables=tables: fails(each, tables))
        tables = _shrink_rows(tables, query, fails)
        if (query, tables) == before:
            return query, tables


def _variants(node):
    """The tree with one node made simpler, in every way, from the root down."""
    if isinstance(node, tuple):
        for index, child in enumerate(node):
            yield from ((*node[:index], variant, *node[index + 1 :]) for variant in _variants(child))
    elif is_dataclass(node):
        yield from node.simpler()
        for field in fields(node):
            yield from (replace(node, **{field.name: variant}) for variant in _variants(getattr(node, field.name)))


def _shrink_query(query, fails):
    tried = set()
    while True:
        for variant in _variants(query):
            if variant not in tried:
                tried.add(variant)
                if fails(variant):
                    query = variant
                    break
        else:
            return query


def _shrink_rows(tables, query, fails):
    for index in range(len(tables)):
        count = len(tables[index].rows) if query.reads(tables[index].name) else 0
        while count > 0:
            start = 0
            while start < len(tables[index].rows):
                fewer = (*tables[:index], tables[index].without_rows(start, count), *tables[index + 1 :])
                if fails(query, fewer):
                    tables = fewer
                else:
                    start += count
            count //= 2
    return tables

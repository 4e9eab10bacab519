"""Between tables and datasets, what stays in the database, and data that does not fit in memory."""

import operator
import sqlite3
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass
from datetime import date
from decimal import Decimal
from typing import NamedTuple, TypedDict
from uuid import UUID

import pytest

import dalang
from dalang._dataset import operators

SALES = "FROM (VALUES (1, 'tea', 2.50, DATE '2024-01-02'), (2, NULL, 4.25, NULL)) sales(id, item, price, day)"


@pytest.fixture(scope="module")
def ctx():
    with dalang.Context(settings={"learning.enabled": False}, environment=False) as context:
        yield context


@dataclass
class Sale:
    price: float
    id: int


class Item(NamedTuple):
    item: str | None
    id: int


class Day(TypedDict):
    day: date | None


def types(rows):
    return [f"{name} {type}" for name, type in rows.fields()]


def test_rows_become_the_elements_asked_for(ctx):
    sales = ctx.sql(SALES).sort("id")
    first = (1, "tea", Decimal("2.50"), date(2024, 1, 2))
    for element, expected in [
        (None, dalang.Row(id=1, item="tea", price=first[2], day=first[3])),
        (tuple, first),
        (tuple[float, str, Decimal, date], (1.0, *first[1:])),
        (dict, dict(zip(["id", "item", "price", "day"], first, strict=True))),
        (Sale, Sale(2.5, 1)),
        (Item, Item("tea", 1)),
        (Day, {"day": first[3]}),
    ]:
        elements = sales.as_dataset(element)
        assert repr(elements.collect()[0]) == elements.map(repr).collect()[0] == repr(expected)
    assert sales.select("item").as_dataset(str | None).collect() == ["tea", None]
    assert sales.rename({"id": "number"}).as_dataset().map(lambda row: row.number).collect() == [1, 2]
    assert ctx.sql("SELECT [{'price': 1.5::DOUBLE, 'id': 2}]").as_dataset(list[Sale]).single() == [Sale(1.5, 2)]
    assert ctx.sql(f"SELECT '{UUID(int=5)}'::UUID").as_dataset(UUID).map(lambda id: id.int).single() == 5


def test_columns_that_do_not_suit_the_element_are_errors(ctx):
    sales = ctx.sql(SALES)
    for elements, message in [
        (sales.as_dataset(int), "takes 1 column, but the table has 4"),
        (sales.select("price").as_dataset(int), "needs int for the column 'price', which is DECIMAL"),
        (sales.drop("price").as_dataset(Sale), '"price" (was )?not found|no column "price"'),
    ]:
        for dataset in (elements, elements.map(str)):
            with pytest.raises(dalang.Error, match=message):
                dataset.collect()
    with pytest.raises(dalang.UsageError, match="as_dataset takes"):
        sales.as_dataset(object)


def test_types_come_from_a_schema_hints_the_table_or_a_sample(ctx):
    def halves(n: int) -> Iterator[Sale]:
        yield Sale(n / 2, n)

    nothing, numbers = ctx.collection([]), ctx.collection([1, 2])
    assert types(nothing.flat_map(halves).filter(bool).as_table()) == ["price DOUBLE", "id BIGINT"]
    assert types(nothing.as_table(schema="n TINYINT")) == ["n TINYINT"]
    assert types(ctx.sql(SALES).as_dataset().filter(lambda row: row.id > 1).sort()) == types(ctx.sql(SALES))
    assert types(ctx.sql(SALES).as_dataset(Sale)) == ["price DOUBLE", "id BIGINT"]
    assert numbers.map(lambda n: {"n": n, "s": [str(n)]}).to_arrow().to_pydict() == {"n": [1, 2], "s": [["1"], ["2"]]}
    assert numbers.key_by(str).as_table(["word", "n"]).to_arrow().to_pydict() == {"word": ["1", "2"], "n": [1, 2]}
    assert ctx.sql("SELECT sum(value) FROM numbers", numbers=numbers).item() == 3
    with pytest.raises(dalang.UsageError, match="schema="):
        nothing.as_table()


def test_show_takes_any_elements(ctx, capsys):
    for elements, shown in [([], "(0 rows)"), ([1, "a", 1j], "'a'\n1j"), ([Item("tea", 1)], "item  id")]:
        ctx.collection(elements).show()
        assert shown in capsys.readouterr().out


def test_habits_that_would_mean_something_else_are_refused(ctx):
    with pytest.raises(dalang.UsageError, match="as_dataset"):
        ctx.collection(ctx.sql(SALES).to_pandas())
    with pytest.raises(dalang.UsageError, match="schema="):
        ctx.collection([1]).as_table("id BIGINT")


def test_a_later_element_that_does_not_fit_is_an_error(ctx):
    with pytest.raises(dalang.DataError, match=r"as_table.*0\.5.*sample of 1000.*schema="):
        ctx.collection([*range(1500), 0.5]).to_arrow()


def test_datasets_are_written_to_files_and_tables(tmp_path):
    sqlite3.connect(tmp_path / "shop.db").close()
    with dalang.Context({"shop": f"sqlite:{tmp_path}/shop.db"}) as ctx:
        items = ctx.collection([Item("tea", 1), Item(None, 2)])
        ctx.job([items.to_file(tmp_path / "items.parquet"), items.to_table("shop.items")]).run()
        for table in (ctx.read_parquet(tmp_path / "items.parquet"), ctx.table("shop.items")):
            assert table.sort("id").as_dataset(Item).collect() == items.collect()


def test_a_loop_goes_through_sql_and_back(ctx):
    def doubled(state):
        return state.as_table(schema="n BIGINT").select(n=dalang.col("n") * 2).as_dataset(int)

    assert sorted(ctx.collection([1, 2]).repeat(3, doubled)) == [8, 16]
    with pytest.raises(dalang.UsageError, match="schema="):
        ctx.collection([1]).repeat(3, lambda state: state.as_table().as_dataset(int))


def test_operators_without_a_function_run_in_the_database(tmp_path):
    with closing(sqlite3.connect(tmp_path / "shop.db")) as database, database:
        database.execute("CREATE TABLE items(id INTEGER, item TEXT, unread TEXT) STRICT")
        database.executemany("INSERT INTO items VALUES (?, ?, '')", [(n % 5, "ab"[n % 2]) for n in range(1000)])
    with dalang.Context({"shop": f"sqlite:{tmp_path}/shop.db"}, {"prefer": "shop"}) as ctx:
        items = ctx.table("shop.items").as_dataset(Item)
        for dataset, expected in [
            (items.union_all(items).distinct().count(), [10]),
            (items.intersect(items).top_k(2), [Item("b", 4), Item("b", 3)]),
            (items.difference(items).sort().limit(1), []),
        ]:
            assert dataset.collect() == expected
            assert [stage.platform for stage in ctx.last_report.stages] == ["sqlite"]
            assert "unread" not in str(dataset.explain())


def test_pickles_never_go_to_a_database(pg):
    pg.execute("CREATE TABLE t AS SELECT n FROM generate_series(1, 4) n")
    with dalang.Context({"pg": pg.target}, {"prefer": "pg"}) as ctx:
        pairs = ctx.table("pg.t").as_dataset(int).map(lambda n: (n % 2, n))
        sums = pairs.reduce_by_key(operator.add)
        for dataset, count in [
            (sums.sort().limit(1), 1),
            (sums.top_k(1).zip_with_id().limit(1), 1),
            (pairs.join(sums).sample(3), 3),
            (pairs.union_all(sums).difference(sums).cartesian(sums), 8),
            (pairs.repeat(2, lambda state: state.limit(3)).count(), 1),
        ]:
            assert len(dataset.collect()) == count
            in_database = [stage for stage in ctx.last_report.stages if stage.platform == "postgres"]
            assert in_database and not any("bytea" in stage.sql for stage in in_database)


def test_sql_is_not_used_where_it_would_change_the_answer(ctx):
    whole, real, text = (ctx.sql(f"SELECT {value} AS a").as_dataset() for value in ("1", "2.5::DOUBLE", "'1'"))
    assert repr(whole.union_all(real).collect()) == "[Row(a=1), Row(a=2.5)]"
    assert whole.intersect(text).collect() == []
    assert ctx.sql("SELECT unnest([2**60, 2**60]::BIGINT[]) + unnest([0, 1])").as_dataset(
        float
    ).distinct().collect() == [2.0**60]
    sizes = ctx.sql("SELECT unnest(['small', 'large'])::ENUM('small', 'large')").as_dataset(str)
    assert sizes.sort().collect() == ["large", "small"]


def test_explain_shows_the_users_operators(ctx, tmp_path):
    (tmp_path / "book.txt").write_text("a b")
    words = ctx.read_text(tmp_path / "book.txt").flat_map(str.split).map(lambda w: (w, 1))
    counts = words.reduce_by_key(operator.add).hint(platforms="worker")
    assert all(part in str(counts.explain()) for part in ("read_text", "flat_map", "str.split", "reduce_by_key"))
    assert sorted(counts) == [("a", 1), ("b", 1)]
    assert [stage.platform for stage in ctx.last_report.stages].count("worker") == 2


@pytest.fixture
def cramped(monkeypatch):
    """A context in which DuckDB has 96 MB."""
    monkeypatch.setattr(operators, "COMBINING_BYTES", 16 << 20)
    with dalang.Context(settings={"memory.limit": "128MB", "threads": 1}) as context:
        yield context


def padded_numbers(ctx, count, width):
    return ctx.sql(f"FROM range({count})").as_dataset(int).map(lambda n: b"%*d" % (width, n))


def test_groups_and_sets_spill(cramped):
    texts = padded_numbers(cramped, 60_000, 2000)
    sums = texts.group_by(lambda text: int(text) % 50).map_values(lambda group: sum(map(int, group))).collect()
    assert sorted(sums) == [(key, sum(range(key, 60_000, 50))) for key in range(50)]
    assert texts.distinct().count().single() == 60_000


def test_sorts_and_joins_spill(cramped, request):
    if not request.config.getoption("--full"):
        pytest.skip("runs with --full")
    texts = padded_numbers(cramped, 600_000, 180)
    assert texts.sort_by(int, descending=True).map(int).collect() == list(reversed(range(600_000)))
    texts = padded_numbers(cramped, 250_000, 500)
    assert texts.join(texts, int, int).filter(lambda match: match[0] == match[1]).count().single() == 250_000

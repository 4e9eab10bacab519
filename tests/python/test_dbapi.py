"""The DB-API module, on real databases."""

import gc
from datetime import UTC, date, datetime, time
from decimal import Decimal

import pandas as pd
import pytest

import dalang
from dalang import dbapi

STOCK = "SELECT item, qty FROM db.stock ORDER BY item"
ENDLESS = "SELECT range FROM range(1000000000000)"


@pytest.fixture
def connection():
    with dalang.connect() as opened:
        yield opened


@pytest.fixture(params=["pg", "lite", "duck"])
def database(request):
    store = request.getfixturevalue(request.param)
    store.execute("CREATE TABLE stock (item TEXT PRIMARY KEY, qty INTEGER)", "INSERT INTO stock VALUES ('bolt', 7)")
    return store


@pytest.fixture
def writer(database):
    opened = dalang.connect({"db": database.target})
    yield opened
    opened.close()


def stored(database):
    """As the database's own client sees it."""
    with database.connect() as client:
        return client.execute("SELECT item, qty FROM stock ORDER BY item").fetchall()


def test_has_what_the_specification_requires():
    assert (dbapi.apilevel, dbapi.threadsafety, dbapi.paramstyle) == ("2.0", 1, "qmark")
    assert dalang.connect is dbapi.connect
    for name in ("Data", "Operational", "Integrity", "Internal", "Programming", "NotSupported"):
        assert issubclass(getattr(dbapi, f"{name}Error"), dbapi.DatabaseError)
    assert issubclass(dbapi.DatabaseError, dbapi.Error) and issubclass(dbapi.InterfaceError, dbapi.Error)
    assert issubclass(dbapi.Warning, Exception) and not issubclass(dbapi.Warning, dbapi.Error)
    ticks = datetime(2025, 3, 4, 5, 6, 7).timestamp()
    assert dbapi.DateFromTicks(ticks) == dbapi.Date(2025, 3, 4)
    assert dbapi.TimeFromTicks(ticks) == dbapi.Time(5, 6, 7)
    assert dbapi.TimestampFromTicks(ticks) == dbapi.Timestamp(2025, 3, 4, 5, 6, 7)


def test_parameters_come_back_as_they_went_and_are_described(connection):
    row = ("it's ?", dbapi.Binary(b"\0"), 1, Decimal("1.50"), date(2025, 1, 2), time(3), [1], None)
    cursor = connection.execute("SELECT ?, ?, ?, ? AS price, ?, ?, ?, ?::DATE", row)
    assert cursor.fetchall() == [row]
    groups = [dbapi.STRING, dbapi.BINARY, dbapi.NUMBER, dbapi.DATETIME, dbapi.ROWID]
    assert [[group for group in groups if column[1] == group] for column in cursor.description] == [
        *([dbapi.STRING], [dbapi.BINARY], [dbapi.NUMBER], [dbapi.NUMBER]),
        *([dbapi.DATETIME], [dbapi.DATETIME], [], [dbapi.DATETIME]),
    ]
    assert cursor.description[3] == ("price", "DECIMAL(3,2)", None, None, 3, 2, None)
    named = connection.execute("SELECT x + $n FROM frame", {"n": 1, "frame": pd.DataFrame({"x": [2]})})
    assert named.fetchall() == [(3,)]


def test_fetches_of_every_size_give_each_row_once(connection):
    cursor = connection.execute("FROM range(300000)")
    cursor.arraysize = 3
    rows = [cursor.fetchone(), *cursor.fetchmany(), *cursor.fetchmany(0), *cursor.fetchmany(150_000), next(cursor)]
    assert (len(rows), cursor.rowcount) == (150_005, -1)
    assert rows + cursor.fetchall() == [(number,) for number in range(300_000)]
    assert (cursor.fetchone(), cursor.fetchall(), list(cursor), cursor.rowcount) == (None, [], [], 300_000)


def test_rows_stream(connection):
    first, second = connection.execute(ENDLESS), connection.execute(ENDLESS)
    assert [first.fetchone(), second.fetchone(), first.fetchone()] == [(0,), (0,), (1,)]
    assert first.execute("SELECT 'again'").fetchall() == [("again",)]


def test_a_result_that_failed_never_seems_to_end(connection):
    cursor = connection.execute("SELECT (CASE WHEN range < 1000000 THEN '1' ELSE 'x' END)::INT FROM range(1000001)")
    for _ in range(2):
        with pytest.raises(dbapi.DataError, match="'x'"):
            cursor.fetchall()


@pytest.mark.parametrize(
    ("operation", "kind", "words"),
    [
        ("SELEC 1", dbapi.ProgrammingError, "syntax"),
        ("FROM nowhere", dbapi.ProgrammingError, "nowhere"),
        ("SELECT ?", dbapi.ProgrammingError, "no value"),
        ("SELECT 1; SELECT 2", dbapi.ProgrammingError, "one statement"),
        ("SELECT 'x'::INT", dbapi.DataError, "'x'"),
        ("ASSERT 1 = 2", dbapi.IntegrityError, "assertion"),
        ("COPY (SELECT 1) TO '/dev/null/a.csv'", dbapi.OperationalError, "a.csv"),
    ],
)
def test_errors_have_their_kinds_and_leave_no_result(connection, operation, kind, words):
    cursor = connection.execute("SELECT 1")
    with pytest.raises(kind, match=words):
        cursor.execute(operation)
    assert cursor.description is None
    with pytest.raises(dbapi.ProgrammingError, match="no rows to fetch"):
        cursor.fetchone()


def test_what_is_closed_says_so_and_a_given_context_stays_open():
    with dalang.Context() as context:
        connection = dalang.connect(context)
        with connection.execute(ENDLESS) as closed:
            cursor = connection.execute(ENDLESS)
        with pytest.raises(dbapi.InterfaceError, match="cursor"):
            closed.fetchone()
        connection.close()
        connection.close()
        for use in (cursor.fetchone, connection.cursor, connection.commit):
            with pytest.raises(dbapi.InterfaceError, match="connection"):
                use()
        assert context.sql("SELECT 1").item() == 1


@pytest.mark.filterwarnings("ignore:pandas only supports")
def test_pandas_reads_from_it(connection):
    query = "SELECT range AS n, 'x' || range AS s FROM range(?)"
    assert pd.read_sql(query, connection, params=[2]).to_dict("list") == {"n": [0, 1], "s": ["x0", "x1"]}
    assert list(pd.read_sql(query, connection, params=[0]).columns) == ["n", "s"]
    assert [len(chunk) for chunk in pd.read_sql(query, connection, params=[5], chunksize=2)] == [2, 2, 1]


def test_writes_wait_for_a_commit(database, writer):
    assert writer.execute("INSERT INTO db.stock VALUES (?, ?)", ["nut", 9]).rowcount == 1
    assert writer.execute("UPDATE db.stock SET qty = qty + 1").rowcount == 2
    assert writer.execute(STOCK).fetchall() == [("bolt", 8), ("nut", 10)]
    writer.rollback()
    assert stored(database) == [("bolt", 7)]
    assert writer.execute("DELETE FROM db.stock").rowcount == 1
    writer.commit()
    assert (stored(database), writer.in_transaction) == ([], False)


def test_a_failure_undoes_the_transaction_and_the_commit_says_so(database, writer):
    duplicate = "INSERT INTO db.stock VALUES ('bolt', 1)"
    with pytest.raises(dbapi.IntegrityError):
        writer.execute(duplicate)
    writer.execute("INSERT INTO db.stock VALUES ('nut', 9)")
    with pytest.raises(dbapi.IntegrityError):
        writer.execute(duplicate)
    with pytest.raises(dbapi.Error, match="undone"):
        writer.commit()
    assert writer.execute(STOCK).fetchall() == stored(database) == [("bolt", 7)]


def test_only_a_with_block_that_ends_well_commits(database):
    def delete():
        connection = dalang.connect({"db": database.target})
        connection.execute("DELETE FROM db.stock")
        return connection

    delete().close()
    delete()
    gc.collect()
    with pytest.raises(ZeroDivisionError), delete():
        _ = 1 / 0
    assert stored(database) == [("bolt", 7)]
    with delete():
        pass
    assert stored(database) == []


def test_autocommit_and_explicit_transactions(database, writer):
    writer.autocommit = True
    writer.execute("UPDATE db.stock SET qty = 1")
    for statement in ("begin;", "UPDATE db.stock SET qty = 2", "ROLLBACK"):
        writer.execute(statement)
    assert stored(database) == [("bolt", 1)]
    for statement in ("START TRANSACTION", "UPDATE db.stock SET qty = 3", "COMMIT"):
        writer.execute(statement)
    assert stored(database) == [("bolt", 3)]


def test_executemany_writes_all_rows_or_none(database, writer):
    writer.autocommit = True
    insert, rows = 'INSERT INTO db."stock" (item, qty) VALUES (?, ?)', [(f"n{n:04}", n or None) for n in range(300)]
    with pytest.raises(dbapi.IntegrityError):
        writer.executemany(insert, [*rows, ("bolt", "0")])
    with pytest.raises(dbapi.ProgrammingError, match=r"row 2 .* 2 values"):
        writer.executemany(insert, [("a", 1), ("b",), ("c", 2, 3)])
    assert stored(database) == [("bolt", 7)]
    assert writer.executemany(insert, iter(rows)).rowcount == 300
    assert writer.executemany("INSERT OR REPLACE INTO db.stock VALUES (?, ?)", [("bolt", 1), ("bolt", 2)]).rowcount == 2
    assert stored(database) == [("bolt", 2), *rows]


@pytest.mark.parametrize(
    ("kind", "values"),
    [
        ("VARCHAR", [1, 2.5, True]),
        ("VARCHAR", [Decimal("1.5"), Decimal("1.25")]),
        ("VARCHAR", ["a\0b", "", None]),
        ("INTEGER", [None, None]),
        ("INTEGER", ["1", "2"]),
        ("INTEGER", [1.0, 1.5]),
        ("HUGEINT", [1, 2**100]),
        ("DOUBLE", [0.1, float("inf"), None]),
        ("DECIMAL(6,2)", [Decimal("1.50"), Decimal("-1234.25")]),
        ("DECIMAL(6,2)", [Decimal("1E+2"), Decimal("2E+2")]),
        ("DECIMAL(6,2)", [Decimal("NaN")]),
        ("BLOB", [b"\0\xff", b""]),
        ("DATE", [date(1, 1, 1), date(9999, 12, 31)]),
        ("TIMESTAMPTZ", [datetime(2025, 1, 1, 1), datetime(2025, 1, 1, 1, tzinfo=UTC)]),
        ("TIMESTAMPTZ", [datetime(2025, 1, 1, 1, 2, 3, 4)]),
    ],
)
def test_executemany_stores_what_execute_would(duck, kind, values):
    insert = "INSERT INTO db.t VALUES(?)"
    with dalang.connect({"db": duck.target}, {"time_zone": "Asia/Jakarta"}) as connection:

        def outcome(write):
            try:
                connection.execute(f"CREATE TABLE db.t (v {kind})")
                write()
                return connection.execute("FROM db.t").fetchall()
            except dbapi.Error as error:
                return type(error)
            finally:
                connection.rollback()

        one_by_one = outcome(lambda: [connection.execute(insert, [value]) for value in values])
        assert outcome(lambda: connection.executemany(insert, zip(values))) == one_by_one


def test_a_connection_writes_to_the_table_that_it_is_still_reading(database, writer):
    writer.execute("CREATE TABLE db.numbers AS FROM range(400000)")
    writer.commit()
    reading = writer.execute("FROM db.numbers")
    reading.fetchone()
    writer.execute("DROP TABLE db.numbers")
    writer.commit()
    assert len(reading.fetchall()) == 399_999


def test_a_file_is_written_at_once_but_not_inside_a_transaction(lite, tmp_path):
    copy = "COPY (SELECT 1 AS n) TO ?"
    with dalang.connect({"db": lite.target}) as connection:
        connection.execute(copy, [tmp_path / "a.csv"])
        assert ((tmp_path / "a.csv").read_text(), connection.in_transaction) == ("n\n1\n", False)
        connection.execute("CREATE TABLE db.t (n INTEGER)")
        with pytest.raises(dbapi.ProgrammingError, match="take a file back"):
            connection.execute(copy, [tmp_path / "b.csv"])
    assert not (tmp_path / "b.csv").exists()

"""A DB-API 2.0 (PEP 249) connection to all the sources of a context.

with dalang.connect({"pg": "postgresql://localhost/shop", "fs": "data/"}) as connection:
    connection.execute("SELECT * FROM pg.orders JOIN fs.returns USING (id) WHERE day = ?", [day]).fetchall()
"""

from __future__ import annotations

import re
import weakref
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, Self

from dalang import _errors
from dalang._arguments import Parameters, PathLike, SettingValues
from dalang._context import Context
from dalang._dbapi_rows import PendingRows, merge_inserts
from dalang._dbapi_types import (
    BINARY,
    DATETIME,
    NUMBER,
    ROWID,
    STRING,
    Binary,
    Column,
    DatabaseError,
    DataError,
    Date,
    DateFromTicks,
    Error,
    IntegrityError,
    InterfaceError,
    InternalError,
    NotSupportedError,
    OperationalError,
    ProgrammingError,
    Time,
    TimeFromTicks,
    Timestamp,
    TimestampFromTicks,
    describe,
    standard_errors,
)
from dalang._results import Result, Stream
from dalang._script import Statement

__all__ = [
    "BINARY",
    "DATETIME",
    "NUMBER",
    "ROWID",
    "STRING",
    "Binary",
    "Column",
    "Connection",
    "Cursor",
    "DataError",
    "DatabaseError",
    "Date",
    "DateFromTicks",
    "Error",
    "IntegrityError",
    "InterfaceError",
    "InternalError",
    "NotSupportedError",
    "OperationalError",
    "ProgrammingError",
    "Time",
    "TimeFromTicks",
    "Timestamp",
    "TimestampFromTicks",
    "Warning",
    "apilevel",
    "connect",
    "paramstyle",
    "threadsafety",
]

apilevel = "2.0"
threadsafety = 1
paramstyle = "qmark"
Warning = _errors.Notice

# Tracebacks then show the exceptions by the names under which users catch them.
for _name in __all__:
    if _name.endswith("Error"):
        globals()[_name].__module__ = __name__

# A script refuses these, since each lacks its other half.
_TRANSACTION_STEP = re.compile(
    r"\s*(?:(?P<begin>BEGIN|START(?=\s+TRANSACTION))|(?P<commit>COMMIT|END)|ROLLBACK|ABORT)"
    r"(?:\s+(?:TRANSACTION|WORK))?[\s;]*",
    re.IGNORECASE,
)


def connect(
    attach: Mapping[str, PathLike] | Context | None = None,
    settings: SettingValues | None = None,
    *,
    autocommit: bool = False,
    **options: Any,
) -> Connection:
    """A DB-API connection, to a context that you have, or else to a new one that is made from the arguments.

    With `autocommit`, each write commits by itself. Otherwise writes wait for `commit`.
    """
    if not isinstance(attach, Context):
        with standard_errors():
            return Connection(Context(attach, settings, **options), autocommit=autocommit, owns_context=True)
    if settings or options:
        raise ProgrammingError("a context has its settings already, so connect() takes only autocommit with one")
    return Connection(attach, autocommit=autocommit, owns_context=False)


class _Transaction:
    """Statements join it one at a time. It is undone if it is dropped."""

    def __init__(self, context: Context) -> None:
        self.begin, self.commit, _, rollback = context.statements("BEGIN; COMMIT; BEGIN; ROLLBACK")
        self.rollback = rollback.inside(self.begin)
        self.begin.job().run()


class Connection:
    """What `connect` gives. A `with` block commits, or rolls back after an exception, and then closes it.

    Attributes:
        context: For all else that dalang does. Its own jobs are outside the connection's transaction.
    """

    def __init__(self, context: Context, *, autocommit: bool, owns_context: bool) -> None:
        self.context = context
        self._autocommit = autocommit
        self._owns_context = owns_context
        self._transaction: _Transaction | None = None
        self._cursors: weakref.WeakSet[Cursor] = weakref.WeakSet()
        self._closed = False

    @property
    def autocommit(self) -> bool:
        """Whether each write commits by itself."""
        return self._autocommit

    @autocommit.setter
    def autocommit(self, value: bool) -> None:
        if self.in_transaction:
            raise ProgrammingError("autocommit cannot change inside a transaction. Commit or roll back first.")
        self._autocommit = value

    @property
    def in_transaction(self) -> bool:
        """Whether `commit` or `rollback` has anything to end."""
        return self._transaction is not None

    def cursor(self) -> Cursor:
        """A new cursor. Several may have rows to fetch at once."""
        self._check()
        return Cursor(self)

    def execute(self, operation: str, parameters: Parameters | None = None) -> Cursor:
        """`Cursor.execute` on a new cursor."""
        return self.cursor().execute(operation, parameters)

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters]) -> Cursor:
        """`Cursor.executemany` on a new cursor."""
        return self.cursor().executemany(operation, seq_of_parameters)

    def commit(self) -> None:
        """Makes the transaction's writes last. It raises if they were undone, and ends the transaction either way."""
        self._end(commit=True)

    def rollback(self) -> None:
        """Undoes the transaction's writes to tables. Views and settings stay."""
        self._end(commit=False)

    def close(self) -> None:
        """Undoes what was not committed, and closes its cursors, and its context if `connect` made that."""
        try:
            for cursor in list(self._cursors):
                cursor.close()
            if not (self._closed or self.context.closed):
                self.rollback()
        finally:
            self._closed = True
            if self._owns_context:
                self.context.close()

    def __enter__(self) -> Self:
        self._check()
        return self

    def __exit__(self, kind: type[BaseException] | None, *_: object) -> None:
        try:
            if kind is None and self.in_transaction:
                self.commit()
        finally:
            self.close()

    def _check(self) -> None:
        if self._closed or self.context.closed:
            raise InterfaceError(f"the {'connection' if self._closed else 'context'} is closed")

    def _begin(self) -> None:
        if self.in_transaction:
            raise ProgrammingError("a transaction is open already, and they do not nest.")
        self._transaction = _Transaction(self.context)

    def _end(self, *, commit: bool) -> None:
        self._check()
        transaction, self._transaction = self._transaction, None
        if transaction is not None:
            with standard_errors():
                (transaction.commit if commit else transaction.rollback).job().run()

    def _statement(self, operation: str, parameters: Parameters | None) -> Statement:
        statements = self.context.statements(operation, parameters)
        if len(statements) != 1:
            raise ProgrammingError(
                f"a cursor runs one statement at a time, and this has {len(statements)}. "
                "connection.context.execute() runs a script."
            )
        return statements[0]

    def _query(self, statement: Statement) -> Stream | Result:
        # A transaction runs one job at a time, so there a query cannot wait for its reader.
        return statement.inside(self._transaction.begin).result() if self._transaction else statement.stream()

    def _run(self, statement: Statement, *, autocommit: bool) -> int:
        """Runs a statement that gives no rows, and returns its `rowcount`."""
        if statement.writes:
            # A query that waits for its reader holds locks, for which this thread would wait in turn.
            for cursor in list(self._cursors):
                cursor._hold_rows()
        transaction = self._transaction
        if transaction is not None:
            statement = statement.inside(transaction.begin)
        elif statement.writes and not autocommit:
            try:
                transaction = _Transaction(self.context)
                statement = statement.inside(transaction.begin)
            except _errors.UsageError:
                transaction = None  # It writes a file, which no transaction can take back.
        writes = statement.job().run().writes
        # Only now, so that a first write that fails leaves nothing to roll back.
        self._transaction = transaction
        return sum(write.inserted + write.updated + write.deleted for write in writes) if statement.writes else -1


class Cursor:
    """Runs statements, and gives the rows of the last one as tuples. A `with` block closes it.

    Attributes:
        description: The columns of the last statement's rows, or None if it gives none.
        arraysize: How many rows `fetchmany` gives by default.
    """

    def __init__(self, connection: Connection) -> None:
        self.connection = connection
        self.description: Sequence[Column] | None = None
        self.arraysize = 1
        self._pending: PendingRows | None = None
        self._written = -1
        self._closed = False
        connection._cursors.add(self)

    @property
    def rowcount(self) -> int:
        """The rows that a write changed, or those of a query once a fetch has found their end. Otherwise -1."""
        return self._written if self._pending is None or self._pending.total is None else self._pending.total

    def execute(self, operation: str, parameters: Parameters | None = None) -> Self:
        """Runs one statement. `parameters` has the values of `?` as a sequence, or those of `$name` as a mapping."""
        self._check()
        self._reset()
        connection = self.connection
        with standard_errors():
            if step := _TRANSACTION_STEP.fullmatch(operation):
                if step["begin"]:
                    connection._begin()
                else:
                    connection._end(commit=bool(step["commit"]))
            elif (statement := connection._statement(operation, parameters)).gives_rows:
                rows = connection._query(statement)
                self._pending = PendingRows(rows)
                self.description = [describe(*field) for field in rows.fields]
            else:
                self._written = connection._run(statement, autocommit=connection.autocommit)
        return self

    def executemany(self, operation: str, seq_of_parameters: Iterable[Parameters]) -> Self:
        """Runs a write once for each set of parameters. If no transaction was open, a failure undoes all of them."""
        self._check()
        self._reset()
        connection, written = self.connection, 0
        is_alone = not connection.in_transaction
        try:
            with standard_errors():
                for text, parameters in merge_inserts(operation, seq_of_parameters):
                    statement = connection._statement(text, parameters)
                    if not statement.writes:
                        raise ProgrammingError("executemany() takes a statement that writes. Use execute().")
                    written += connection._run(statement, autocommit=False)
        except BaseException:
            if is_alone and connection.in_transaction:
                connection.rollback()
            raise
        if is_alone and connection.autocommit:
            connection.commit()
        self._written = written
        return self

    def fetchone(self) -> tuple[Any, ...] | None:
        """The next row, or None after the last."""
        return next(iter(self._fetch(1)), None)

    def fetchmany(self, size: int | None = None) -> list[tuple[Any, ...]]:
        """The next `size` rows, or as many as are left."""
        size = self.arraysize if size is None else size
        if size < 0:
            raise ProgrammingError(f"cannot fetch {size} rows")
        return self._fetch(size)

    def fetchall(self) -> list[tuple[Any, ...]]:
        """All rows that are left."""
        return self._fetch(None)

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> tuple[Any, ...]:
        if (row := self.fetchone()) is None:
            raise StopIteration
        return row

    def setinputsizes(self, sizes: object) -> None:
        """Does nothing."""

    def setoutputsize(self, size: int, column: int | None = None) -> None:
        """Does nothing."""

    def close(self) -> None:
        """Stops its query, if that still runs."""
        self._closed = True
        if self._pending is not None:
            self._pending.close()
            self._written, self._pending = self.rowcount, None

    def __enter__(self) -> Self:
        self._check()
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _check(self) -> None:
        self.connection._check()
        if self._closed:
            raise InterfaceError("the cursor is closed")

    def _reset(self) -> None:
        if self._pending is not None:
            self._pending.close()
        self._pending, self.description, self._written = None, None, -1

    def _fetch(self, most: int | None) -> list[tuple[Any, ...]]:
        self._check()
        if self._pending is None:
            raise ProgrammingError("there are no rows to fetch: the cursor's last statement was not a query")
        with standard_errors():
            return self._pending.take(most)

    def _hold_rows(self) -> None:
        if self._pending is not None:
            self._pending.hold()

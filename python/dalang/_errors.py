"""The exceptions, which are those of the C++ API."""

import re

# The core words some advice for the command, or for C++.
_REWORDINGS = {
    r"(?<=has no value: give it with )(bind\(\) or )?--param \S+=VALUE": r"\1params",
    r"Context::execute\(\)( or `dalang sql`)?": "Context.execute()",
    r"it runs C\+\+ code": "it is a function, or data in memory",
}


class Error(Exception):
    """The base of all that dalang raises. The message is meant for the user and never holds a password."""

    retryable = False
    """Whether running the job again, unchanged, may help."""

    def __init__(self, message: str = "") -> None:
        # Later lines quote the user's own text.
        first, newline, rest = message.partition("\n")
        for advice, ours in _REWORDINGS.items() if isinstance(self, QueryError | UsageError) else ():
            first = re.sub(advice, ours, first, count=1)
        super().__init__(first + newline + rest)


class UsageError(Error):
    """A wrong setting, option or argument."""


class QueryError(Error):
    """The query is wrong, or cannot be planned: syntax, names, types."""


class SourceError(Error):
    """A database or file cannot be reached, read or written."""


class TransientError(SourceError):
    """A SourceError that may pass by itself: a server that is away, a lock, a deadlock."""

    retryable = True


class TimedOut(Error):
    """The job ran past the setting `timeout`."""

    retryable = True


class DataError(Error):
    """The query failed on its data: an overflow, a failed cast, a value that does not fit its type."""


class AssertionFailed(DataError):
    """An ASSERT statement does not hold. The message shows the first of the offending rows."""


class FunctionError(Error):
    """A user's function raised. That exception, with its traceback, is the `__cause__`."""

    operator_name = ""


class Cancelled(Error):
    """The job was stopped by `Job.cancel` or `Context.close`. Ctrl-C raises KeyboardInterrupt instead."""

    retryable = True


class InternalError(Error):
    """A fault in dalang or in a plugin."""


class Notice(UserWarning):
    """Something that did not stop a job, such as rows that a reader left out."""

"""What can go wrong in a chain, and how a user's exception gets from a worker to the host with its traceback."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
import traceback
from collections.abc import Iterator
from types import CodeType, FrameType, TracebackType
from typing import Any, NamedTuple

_PACKAGE = os.path.dirname(__file__)
_OWN_FILES = (_PACKAGE + os.sep, os.path.join(os.path.dirname(_PACKAGE), "dalang", ""), contextlib.__file__)
_MOST_LINKED = 32


class Misfit(ValueError):
    """A value does not fit its type."""


class Misuse(ValueError):
    """There is no such function, or its arguments, types or fields are wrong."""


class RemoteError(Exception):
    """Stands for an exception that could not be brought from a worker. Its message starts with that one's class."""


class StepFailed(Exception):
    """The function at `position` in a chain raised `error`."""

    def __init__(self, position: int, error: BaseException) -> None:
        super().__init__(position, error)
        self.position = position
        self.error = error


@contextlib.contextmanager
def blaming(position: int) -> Iterator[None]:
    try:
        yield
    except BaseException as error:
        raise StepFailed(position, error) from None


def kind_of(error: BaseException) -> str:
    """The protocol's name for this kind of error."""
    return "data" if isinstance(error, Misfit) else "usage" if isinstance(error, Misuse) else "function"


def message_of(error: BaseException) -> str:
    try:
        text = str(error)
    except Exception:
        text = ""
    if kind_of(error) == "function":
        text = f"{type(error).__name__}: {text}" if text else type(error).__name__
    return _encodable(text)


def trace_of(error: BaseException) -> str:
    return _encodable("".join(traceback.format_exception(error)))


def _encodable(text: str) -> str:
    return text.encode(errors="backslashreplace").decode()


def without_own_frames(error: BaseException) -> BaseException:
    """Starts the traceback at the user's code, if that is in it."""
    link = error.__traceback__
    while link is not None and link.tb_frame.f_code.co_filename.startswith(_OWN_FILES):
        link = link.tb_next
    if link is not None:
        return error.with_traceback(link)
    # Python turns a StopIteration that reaches one of our generators into a RuntimeError.
    is_wrapper = isinstance(error, RuntimeError) and isinstance(error.__cause__, StopIteration)
    return without_own_frames(error.__cause__) if is_wrapper and error.__cause__ else error


class _Frozen(NamedTuple):
    """One exception. Each form is pickled apart, so that the host can use the best of those that it can load."""

    whole: bytes | None
    kind: bytes | None
    arguments: bytes | None
    attributes: dict[str, bytes | None]
    text: str
    message: str
    frames: list[tuple[str, int, str]]
    cause: _Frozen | None
    context: _Frozen | None
    hides_context: bool
    members: list[_Frozen]


def freeze(error: BaseException) -> bytes:
    """The exception with its traceback and those that led to it, as `rebuild` takes them."""
    return pickle.dumps(_freeze(error, ()))


def rebuild(message: str, trace: str, frozen: bytes) -> BaseException:
    """The exception that a worker reported. One from another language has only its message and trace."""
    if frozen:
        with contextlib.suppress(Exception):
            return _thaw(pickle.loads(frozen))
    error = RemoteError(message)
    if trace:
        error.add_note(trace)
    return error


def _try_dumps(value: Any) -> bytes | None:
    from dalang_worker.pickles import dumps

    try:
        return dumps(value)
    except Exception:
        return None


def _try_loads(data: bytes | None) -> Any:
    try:
        return None if data is None else pickle.loads(data)
    except Exception:
        return None


def _freeze(error: BaseException, later: tuple[BaseException, ...]) -> _Frozen:
    later = (*later, error)

    def linked(other: BaseException | None) -> _Frozen | None:
        if other is None or len(later) > _MOST_LINKED or any(other is each for each in later):
            return None
        return _freeze(other, later)

    message = message_of(error)
    frames = traceback.walk_tb(error.__traceback__)
    members = error.exceptions if isinstance(error, BaseExceptionGroup) else ()
    return _Frozen(
        whole=_try_dumps(error),
        kind=_try_dumps(type(error)),
        arguments=_try_dumps(error.args),
        attributes={name: _try_dumps(value) for name, value in vars(error).items()},
        text=message.removeprefix(type(error).__name__).removeprefix(": "),
        message=message,
        frames=[(frame.f_code.co_filename, line or 0, frame.f_code.co_name) for frame, line in frames],
        cause=linked(error.__cause__),
        context=None if error.__context__ is error.__cause__ else linked(error.__context__),
        hides_context=error.__suppress_context__,
        members=[_freeze(member, later) for member in members],
    )


def _thaw(frozen: _Frozen) -> BaseException:
    error = _rebuilt(frozen)
    error.__cause__ = frozen.cause and _thaw(frozen.cause)
    error.__context__ = _thaw(frozen.context) if frozen.context else error.__cause__
    error.__suppress_context__ = frozen.hides_context
    link = None
    for path, line, name in reversed(frozen.frames):
        # No instruction is named, so Python takes the line from here and marks no columns in it.
        link = TracebackType(link, _frame(path, line, name), -1, line)
    return error.with_traceback(link)


def _rebuilt(frozen: _Frozen) -> BaseException:
    whole = _try_loads(frozen.whole)
    kind = _try_loads(frozen.kind)
    # Unpickling calls the class with `args`, which changes the message if its __init__ takes something else.
    if isinstance(whole, BaseException) and not frozen.members and message_of(whole) == frozen.message:
        return whole
    if isinstance(kind, type) and issubclass(kind, BaseException):
        with contextlib.suppress(Exception):
            arguments = _try_loads(frozen.arguments)
            if frozen.members:
                arguments = (arguments[0] if arguments else frozen.text, [_thaw(each) for each in frozen.members])
            elif arguments is None:
                arguments = (frozen.text,)
            error = kind.__new__(kind, *arguments)
            error.args = arguments
            vars(error).update({name: _try_loads(data) for name, data in frozen.attributes.items()})
            return error
    return RemoteError(frozen.message)


_FRAME_MAKER: CodeType = compile("frame = here()", "", "exec")


def _frame(path: str, line: int, name: str) -> FrameType:
    """A frame that claims this place. Python makes frames only by running code."""
    code = _FRAME_MAKER.replace(co_filename=path, co_name=name, co_qualname=name, co_firstlineno=max(line, 1))
    names: dict[str, Any] = {"here": sys._getframe}
    exec(code, names)
    frame: FrameType = names.pop("frame")
    del names["here"]
    return frame

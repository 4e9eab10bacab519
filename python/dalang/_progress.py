"""Progress bars for jobs that last, on a terminal and in notebooks."""

from __future__ import annotations

import os
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from time import monotonic
from typing import Any, Protocol

_QUIET_SECONDS = 1.0
_WIDTH = 30
# Jobs of several threads would draw over each other, so only the first has a bar.
_drawing = threading.Lock()


class _Canvas(Protocol):
    def draw(self, fraction: float, caption: str) -> None: ...
    def clear(self) -> None: ...


class _Line:
    """One line of standard error."""

    def __init__(self) -> None:
        self._length = 0

    def draw(self, fraction: float, caption: str) -> None:
        line = f"[{'#' * int(fraction * _WIDTH):-<{_WIDTH}}] {caption}"
        self._write(f"\r{line:<{self._length}}")
        self._length = max(self._length, len(line))

    def clear(self) -> None:
        self._write(f"\r{'':<{self._length}}\r")

    @staticmethod
    def _write(text: str) -> None:
        # A terminal that has gone must not fail the job.
        with suppress(AttributeError, OSError, ValueError):
            sys.stderr.write(text)
            sys.stderr.flush()


class _Output:
    """An output of a notebook's cell. It is plain HTML, and so needs no widgets."""

    def __init__(self) -> None:
        self._handle: Any = None

    def draw(self, fraction: float, caption: str) -> None:
        from IPython.display import display

        content = {"text/html": f'<progress value="{fraction:.3f}"></progress> {caption}', "text/plain": caption}
        if self._handle is None:
            self._handle = display(content, raw=True, display_id=True)
        else:
            self._handle.update(content, raw=True)

    def clear(self) -> None:
        if self._handle is not None:
            self._handle.update({"text/html": "", "text/plain": ""}, raw=True)


class Bar:
    """Shows nothing until the job has lasted a while."""

    def __init__(self, canvas: _Canvas | None) -> None:
        self._canvas = canvas
        self._start = monotonic()
        self._caption = ""

    def update(self, fraction: float) -> None:
        seconds = monotonic() - self._start
        if self._canvas is None or seconds < _QUIET_SECONDS:
            return
        minutes, rest = divmod(int(seconds), 60)
        caption = f"{int(fraction * 100):3}% {minutes}:{rest:02}"
        if caption != self._caption and (self._caption or _drawing.acquire(blocking=False)):
            self._caption = caption
            self._canvas.draw(fraction, caption)

    def close(self) -> None:
        if self._canvas is not None and self._caption:
            try:
                self._canvas.clear()
            finally:
                _drawing.release()


@contextmanager
def watching(enabled: bool | None) -> Iterator[Bar]:
    """A bar that is gone once the block ends. If `enabled` is None, it shows only where someone may be looking."""
    bar = Bar(_canvas(enabled))
    try:
        yield bar
    finally:
        bar.close()


def _canvas(enabled: bool | None) -> _Canvas | None:
    if enabled is not None and not enabled:
        return None
    if _in_notebook():
        return _Output()
    return _Line() if enabled or _on_terminal() else None


def _in_notebook() -> bool:
    ipython = sys.modules.get("IPython")
    return ipython is not None and hasattr(ipython.get_ipython(), "kernel")


def _on_terminal() -> bool:
    try:
        return sys.stderr.isatty() and os.environ.get("TERM") != "dumb"
    except (AttributeError, ValueError):
        return False

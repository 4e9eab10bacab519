"""A worker's process, and the messages on its pipes."""

from __future__ import annotations

import contextlib
import fcntl
import json
import os
import select
import signal
import subprocess
import threading
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa

Head = dict[str, Any]

_PIPE_BYTES = 1 << 20
_MOST_HEAD_BYTES = 16 << 20
_LAST_WORDS_BYTES = 2000
_LIFE_CHECK_MS = 200
_LAST_MOMENTS_S = 1.0
_F_SETSIG = 10


class Ended(Exception):
    """The worker closed its pipe, or exited."""


class Silent(Exception):
    """The worker took longer than it may."""


class Garbled(Exception):
    """The worker sent something that the protocol does not allow."""


def _take_descriptors() -> None:
    """Runs in the child."""
    os.dup2(0, 3)
    os.dup2(1, 4)
    os.dup2(os.open(os.devnull, os.O_RDONLY), 0)
    os.dup2(2, 1)


class Process:
    def __init__(self, command: Sequence[str], folder: Path, environment: dict[str, str]) -> None:
        """Raises OSError. The pipes that it makes first fill descriptors 3 and 4, if those were free."""
        self._child = subprocess.Popen(
            command,
            bufsize=0,
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            cwd=folder,
            env=environment | {"DALANG_WORKER": "1"},
            close_fds=False,
            start_new_session=True,
            preexec_fn=_take_descriptors,
        )
        assert self._child.stdin and self._child.stdout
        self._pipes = (self._child.stdin, self._child.stdout)
        self._requests, self._replies = (pipe.fileno() for pipe in self._pipes)
        for descriptor in (self._requests, self._replies):
            os.set_blocking(descriptor, False)
            with contextlib.suppress(OSError):
                fcntl.fcntl(descriptor, fcntl.F_SETPIPE_SZ, _PIPE_BYTES)
        # Spark ends a cancelled task with SIGKILL. The kernel then closes this pipe, and so kills the worker's group.
        self._lifeline = os.pipe()
        for end in self._lifeline:
            with contextlib.suppress(OSError):
                fcntl.fcntl(end, fcntl.F_SETOWN, -self._child.pid)
                fcntl.fcntl(end, _F_SETSIG, signal.SIGKILL)
                fcntl.fcntl(end, fcntl.F_SETFL, os.O_ASYNC)
        self._printed = b""
        self._listener = threading.Thread(target=self._pass_on_printing, daemon=True)
        self._listener.start()

    def _pass_on_printing(self) -> None:
        assert self._child.stderr
        with self._child.stderr as printing:
            while text := printing.read(1 << 16):
                self._printed = (self._printed + text)[-_LAST_WORDS_BYTES:]
                with contextlib.suppress(OSError):
                    os.write(2, text)

    def is_running(self) -> bool:
        return self._child.poll() is None

    def kill(self) -> None:
        with contextlib.suppress(ProcessLookupError, PermissionError):
            os.killpg(self._child.pid, signal.SIGKILL)
        for end in self._lifeline:
            os.close(end)
        for pipe in self._pipes:
            pipe.close()
        self._child.wait()

    def ending(self) -> tuple[str, str]:
        """How it ended, and the last that it printed."""
        try:
            status = self._child.wait(_LAST_MOMENTS_S)
        except subprocess.TimeoutExpired:
            how = "closed its pipe"
        else:
            how = f"exited with status {status}"
            if status < 0:
                how = f"was ended by signal {-status} ({signal.strsignal(-status)})"
            self._listener.join(_LAST_MOMENTS_S)
        return how, self._printed.decode(errors="replace").strip()

    def send(self, head: Head, parts: Sequence[Any], patience: float) -> None:
        text = json.dumps(head | {"parts": [len(part) for part in parts]}).encode()
        for piece in (len(text).to_bytes(4, "little") + text, *parts):
            left = memoryview(piece)
            while left:
                try:
                    left = left[os.write(self._requests, left) :]
                except BlockingIOError:
                    self._wait(self._requests, select.POLLOUT, patience)
                except BrokenPipeError:
                    raise Ended from None

    def receive(self, patience: float) -> tuple[Head, list[pa.Buffer]]:
        size = int.from_bytes(self._read(4, patience).to_pybytes(), "little")
        if size > _MOST_HEAD_BYTES:
            raise Garbled("a message's head is too long")
        try:
            head = json.loads(self._read(size, patience).to_pybytes())
        except ValueError:
            head = None
        if not isinstance(head, dict):
            raise Garbled("a message's head is not a JSON object")
        sizes = head.pop("parts", None) or []
        if not isinstance(sizes, list) or not all(isinstance(each, int) and each >= 0 for each in sizes):
            raise Garbled('"parts" is not a list of counts')
        return head, [self._read(each, patience) for each in sizes]

    def _read(self, size: int, patience: float) -> pa.Buffer:
        try:
            buffer = pa.allocate_buffer(size)
        except (MemoryError, OverflowError):
            raise Garbled(f"a part of {size} bytes does not fit in memory") from None
        left = memoryview(buffer)
        while left:
            try:
                count = os.readv(self._replies, [left])
            except BlockingIOError:
                self._wait(self._replies, select.POLLIN, patience)
                continue
            if not count:
                raise Ended
            left = left[count:]
        return buffer

    def _wait(self, descriptor: int, events: int, patience: float) -> None:
        """A `patience` of 0 has no end."""
        poll = select.poll()
        poll.register(descriptor, events)
        start = time.monotonic()
        while not poll.poll(_LIFE_CHECK_MS):
            # A process that it started may keep a dead worker's pipes open.
            if not self.is_running() and not poll.poll(0):
                raise Ended
            if 0 < patience <= time.monotonic() - start:
                raise Silent

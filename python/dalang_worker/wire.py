"""The messages of docs/worker-protocol.md. Rows are not copied on their way to or from the descriptors."""

from __future__ import annotations

import json
import mmap
import os
import sys
from collections.abc import Sequence
from typing import Any

import pyarrow as pa

Part = Sequence[Any]
"""Bytes, as the buffers that hold them."""

_MOST_BUFFERS_A_WRITE = 1024
_LEAST_MAPPED_BYTES = 1 << 16
_MOST_KEPT_BYTES = 1 << 26
_KEPT_AREAS = 4


class Wire:
    def __init__(self, requests: int, replies: int) -> None:
        self._requests, self._replies = requests, replies
        self._areas: list[mmap.mmap] = []

    def receive(self) -> tuple[dict[str, Any], list[memoryview]]:
        """A head and its parts. Raises EOFError once the host has gone."""
        head = json.loads(bytes(self._read(int.from_bytes(self._read(4), "little"))))
        return head, [self._read(size) for size in head.get("parts", ())]

    def send(self, head: dict[str, Any], *parts: Part) -> None:
        text = json.dumps(head | {"parts": [sum(map(len, part)) for part in parts]} if parts else head).encode()
        left = [len(text).to_bytes(4, "little"), text, *(piece for part in parts for piece in part)]
        first = 0
        while first < len(left):
            written = os.writev(self._replies, left[first : first + _MOST_BUFFERS_A_WRITE])
            while first < len(left) and written >= len(left[first]):
                written -= len(left[first])
                first += 1
            if written:
                left[first] = memoryview(left[first])[written:]

    def _read(self, size: int) -> memoryview:
        view = memoryview(bytearray(size) if size < _LEAST_MAPPED_BYTES else self._area(size))[:size]
        filled = 0
        while filled < size:
            count = os.readv(self._requests, [view[filled:]])
            if not count:
                raise EOFError
            filled += count
        return view.toreadonly()

    def _area(self, size: int) -> mmap.mmap:
        """Memory that was used before, if nothing refers to it any more: faulting in new pages costs more than the
        copy into them. A function may keep a batch, and so its area."""
        for position in range(len(self._areas)):
            # The list has one reference, and the call another.
            if len(self._areas[position]) >= size and sys.getrefcount(self._areas[position]) == 2:
                return self._areas[position]
        if size > _MOST_KEPT_BYTES:
            return mmap.mmap(-1, size, mmap.MAP_PRIVATE)
        area = mmap.mmap(-1, 1 << size.bit_length(), mmap.MAP_PRIVATE)
        self._areas = [area, *self._areas[: _KEPT_AREAS - 1]]
        return area


class _Pieces:
    """A file that keeps what it is given. pyarrow hands it a column's buffers as they are."""

    closed = False

    def __init__(self) -> None:
        self.pieces: list[Any] = []
        self.write = self.pieces.append


def encode(schema: pa.Schema, batch: pa.RecordBatch | None = None) -> Part:
    """A whole IPC stream."""
    file = _Pieces()
    with pa.ipc.new_stream(pa.PythonFile(file, "w"), schema) as writer:
        if batch is not None:
            writer.write_batch(batch)
    return file.pieces


def decode(part: memoryview) -> pa.RecordBatchReader:
    return pa.ipc.open_stream(pa.py_buffer(part))

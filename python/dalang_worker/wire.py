"""The messages of docs/worker-protocol.md. Rows are not copied on their way to or from the descriptors."""

from __future__ import annotations

import ctypes
import json
import mmap
import os
import sys
from collections.abc import Sequence
from itertools import chain
from typing import Any

import pyarrow as pa

Part = Sequence[Any]
"""Bytes, as the buffers that hold them."""

_MOST_BUFFERS_A_WRITE = 1024
_LEAST_MAPPED_BYTES = 1 << 16
_MOST_KEPT_BYTES = 1 << 26
_KEPT_AREAS = 4

_Span = ctypes.c_size_t * 2
_vmsplice = getattr(ctypes.CDLL(None), "vmsplice", None)


class Wire:
    def __init__(self, requests: int, replies: int) -> None:
        self._requests, self._replies = requests, replies
        self._areas: list[mmap.mmap] = []
        self._received: list[pa.Buffer] = []

    def receive(self) -> tuple[dict[str, Any], list[memoryview]]:
        """A head and its parts. Raises EOFError once the host has gone."""
        self._received = []
        head = json.loads(bytes(self._read(int.from_bytes(self._read(4), "little"))))
        parts = [self._read(size) for size in head.get("parts", ())]
        self._received = [pa.py_buffer(part) for part in parts if len(part) >= _LEAST_MAPPED_BYTES]
        return head, parts

    def send(self, head: dict[str, Any], *parts: Part) -> None:
        text = json.dumps(head | {"parts": [sum(map(len, part)) for part in parts]} if parts else head).encode()
        copied = [len(text).to_bytes(4, "little"), text]
        for piece in chain(*parts):
            if len(piece) >= _LEAST_MAPPED_BYTES and self._is_received(piece):
                self._write(copied)
                copied = [piece.slice(self._lend(piece))]
            else:
                copied.append(piece)
        self._write(copied)

    def _write(self, pieces: list[Any]) -> None:
        first = 0
        while first < len(pieces):
            written = os.writev(self._replies, pieces[first : first + _MOST_BUFFERS_A_WRITE])
            while first < len(pieces) and written >= len(pieces[first]):
                written -= len(pieces[first])
                first += 1
            if written:
                pieces[first] = memoryview(pieces[first])[written:]

    def _is_received(self, piece: Any) -> bool:
        return isinstance(piece, pa.Buffer) and any(
            0 <= piece.address - part.address < part.size for part in self._received
        )

    def _lend(self, piece: pa.Buffer) -> int:
        """Puts the piece's own pages into the pipe, which is several times cheaper than a copy, and says how many bytes
        went. They must not change until the host has read them. That holds for a column that a function only passed
        on: it is read-only, and its area is next used for a request that follows this reply."""
        lent = 0
        while _vmsplice is not None and lent < len(piece):
            count = _vmsplice(self._replies, _Span(piece.address + lent, len(piece) - lent), ctypes.c_size_t(1), 0)
            if count <= 0:
                break
            lent += count
        return lent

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

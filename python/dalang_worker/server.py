"""Answers the requests of docs/worker-protocol.md."""

from __future__ import annotations

import contextlib
import os
import sys
from collections.abc import Callable, Iterator
from typing import Any, NoReturn

import pyarrow as pa

from dalang_worker import failure, named, pickles
from dalang_worker.arguments import decode_arguments
from dalang_worker.chain import Chain
from dalang_worker.failure import Misuse, StepFailed
from dalang_worker.step import Step
from dalang_worker.wire import Part, Wire, decode, encode

_PROTOCOL = 1
_MOST_ERROR_CHARACTERS = 1 << 16

Head = dict[str, Any]


def serve(wire: Wire) -> NoReturn:
    """Ends with EOFError or BrokenPipeError, once the host has gone."""
    wire.send({"type": "hello", "protocol": _PROTOCOL, "language": "python"})
    server = _Server(wire)
    while True:
        server.answer(*wire.receive())


class _Server:
    def __init__(self, wire: Wire) -> None:
        self._wire = wire
        self._chains: dict[int, Chain] = {}
        self._folder = os.open(".", os.O_PATH)
        self._handlers: dict[str, Callable[[Head, list[memoryview]], None]] = {
            "describe": self._describe,
            "open": self._open,
            "broadcast": self._broadcast,
            "call": self._call,
            "flush": self._flush,
            "close": self._close,
        }

    def answer(self, head: Head, parts: list[memoryview]) -> None:
        try:
            if head.get("type") not in self._handlers:
                raise Misuse(f"there is no request {head.get('type')!r}")
            self._handlers[head["type"]](head, parts)
        except StepFailed as failed:
            self._report(failed.error, {"function": failed.position})
        except Misuse as error:
            self._report(error, {})
        except (LookupError, TypeError, ValueError, pa.ArrowException) as error:
            self._report(Misuse(f"the request {head.get('type')!r} is malformed: {failure.message_of(error)}"), {})

    def _finish(self, head: Head, *parts: Part) -> None:
        # The host may end this process at any time after the reply.
        for stream in (sys.stdout, sys.stderr):
            with contextlib.suppress(Exception):
                stream.flush()
        self._wire.send(head, *parts)

    def _report(self, error: BaseException, place: Head) -> None:
        error = failure.without_own_frames(error)
        message = _abridged(failure.message_of(error))
        head = {"type": "error", "kind": failure.kind_of(error), "message": message} | place
        if head["kind"] == "function":
            self._finish(head | {"trace": _abridged(failure.trace_of(error))}, [failure.freeze(error)])
        else:
            self._finish(head)

    def _describe(self, head: Head, parts: list[memoryview]) -> None:
        function = head["function"]
        with failure.blaming(0):
            schema = named.find(function["name"]).describe(decode(parts[1]).schema, *_extras(function))
        self._finish({"type": "done"}, encode(schema))

    def _open(self, head: Head, parts: list[memoryview]) -> None:
        steps: list[Step] = []
        for position, function in enumerate(head["functions"]):
            payload = parts[3 * position]
            with failure.blaming(position):
                name = function.get("name")
                steps.append(named.find(name).step(*_extras(function)) if name else pickles.load_function(payload))
        self._chains[head["chain"]] = Chain(steps, [decode(fields).schema for fields in parts[2::3]])
        self._finish({"type": "done"})

    def _broadcast(self, head: Head, parts: list[memoryview]) -> None:
        self._chain(head).broadcast(head["function"], head["position"], decode(parts[0]).read_all())
        self._finish({"type": "done"})

    def _call(self, head: Head, parts: list[memoryview]) -> None:
        chain = self._chain(head)
        self._send_rows(chain, chain.call(list(decode(parts[0]))))

    def _flush(self, head: Head, parts: list[memoryview]) -> None:
        chain = self._chain(head)
        self._send_rows(chain, chain.flush())

    def _close(self, head: Head, parts: list[memoryview]) -> None:
        self._chains.pop(head["chain"], None)
        if not self._chains:
            # A function that changed the folder must not have later jobs read other files.
            with contextlib.suppress(OSError):
                os.fchdir(self._folder)
        self._finish({"type": "done"})

    def _chain(self, head: Head) -> Chain:
        if head["chain"] not in self._chains:
            raise Misuse(f"there is no open chain {head['chain']}")
        return self._chains[head["chain"]]

    def _send_rows(self, chain: Chain, batches: Iterator[pa.RecordBatch]) -> None:
        for batch in batches:
            self._wire.send({"type": "rows"}, encode(batch.schema, batch))
        self._finish({"type": "done", "figures": chain.take_figures()})


def _abridged(text: str) -> str:
    """An error may quote a value of any size, and must still fit in a head."""
    return text if len(text) <= _MOST_ERROR_CHARACTERS else text[:_MOST_ERROR_CHARACTERS] + "..."


def _extras(function: Head) -> tuple[int, dict[str, Any]]:
    return function.get("broadcasts", 0), decode_arguments(function.get("arguments") or {})

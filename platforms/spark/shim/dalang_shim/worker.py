"""The workers that stay from task to task, for as long as Spark keeps this process, and the chains open in them."""

from __future__ import annotations

import contextlib
import json
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import pyarrow as pa

from .calls import Pace
from .failure import Failure, failure
from .package import unpacked
from .process import Ended, Garbled, Head, Process, Silent
from .start import advice_on_module, cannot_run, start

_MOST_WORKERS = 4


@dataclass
class Chain:
    number: int
    job: str
    pace: Pace = field(default_factory=Pace)
    broadcasts: dict[tuple[int, int], str] = field(default_factory=dict)
    """Their digests, by function and position."""


class Worker:
    def __init__(self, process: Process, root: Path) -> None:
        self.process = process
        self.chains: dict[str, Chain] = {}
        self.patience = 0.0
        self._root = root
        self._unpacked_at = root.stat().st_ctime_ns
        self._last_number = 0

    def is_usable(self, root: Path) -> bool:
        """Spark drops the files of a session that has been idle, and fetches them again."""
        return self.process.is_running() and root == self._root and root.stat().st_ctime_ns == self._unpacked_at

    def add_chain(self, key: str, job: str) -> Chain:
        """A chain lasts for one job, as it does outside Spark."""
        for other, chain in list(self.chains.items()):
            if chain.job != job:
                self.ask({"type": "close", "chain": self.chains.pop(other).number})
        self._last_number += 1
        self.chains[key] = Chain(self._last_number, job)
        return self.chains[key]

    def send(self, head: Head, parts: Sequence[Any] = ()) -> None:
        self.process.send(head, parts, self.patience)

    def ask(self, head: Head, parts: Sequence[Any] = ()) -> None:
        self.send(head, parts)
        if any(True for _ in self.replies()):
            raise Garbled('it sent "rows" out of turn')

    def replies(self) -> Iterator[pa.Buffer]:
        """The rows that answer the last request."""
        while True:
            head, parts = self.process.receive(self.patience)
            kind = head.get("type")
            if kind == "done":
                return
            if kind == "error":
                raise Failure(_as_reported(head), parts[0].to_pybytes() if parts else b"")
            if kind != "rows":
                raise Garbled(f'it sent "{kind}" out of turn')
            if len(parts) != 1:
                raise Garbled('"rows" must have one part')
            yield parts[0]


def _as_reported(head: Head) -> Head:
    message = str(head.get("message") or "")
    advice = advice_on_module(message)
    kind = head.get("kind") if head.get("kind") in ("data", "usage") else "function"
    return head | {"kind": kind, "message": f"{message}\n{advice}" if advice else message}


_idle: dict[str, Worker] = {}
"""The one that was used last comes last."""


@contextlib.contextmanager
def worker_for(program: dict[str, Any], patience: float) -> Iterator[Worker]:
    """It is kept only if the block ends well: after anything else it may be in the middle of a request."""
    try:
        root = unpacked(program["package"])
    except (OSError, pa.ArrowException) as error:
        raise cannot_run(program, f"its files cannot be unpacked: {error}") from None
    key = json.dumps(program)
    worker = _idle.pop(key, None)
    if worker is not None and not worker.is_usable(root):
        worker.process.kill()
        worker = None
    if worker is None:
        if len(_idle) >= _MOST_WORKERS:
            _idle.pop(next(iter(_idle))).process.kill()
        worker = Worker(start(program, root), root)
    worker.patience = patience
    try:
        with _explaining(worker, program["title"]):
            yield worker
    except BaseException:
        worker.process.kill()
        raise
    _idle[key] = worker


@contextlib.contextmanager
def _explaining(worker: Worker, title: str) -> Iterator[None]:
    try:
        yield
    except Ended:
        how, printed = worker.process.ending()
        raise failure("function", f"{title} {how}" + (f". It last printed:\n{printed}" if printed else "")) from None
    except Silent:
        silence = f"{title} sent nothing for the worker.timeout of {worker.patience:g} s, and was ended"
        raise failure("function", silence) from None
    except Garbled as error:
        raise failure("host", f"{title} broke the protocol: {error}") from None

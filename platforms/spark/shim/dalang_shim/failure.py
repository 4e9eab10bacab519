"""A failure travels to dalang inside the message of an exception, since Spark passes on nothing else."""

from __future__ import annotations

import json
from typing import Any

_MOST_EXCEPTION_BYTES = 1 << 18


class Failure(Exception):
    """The head of an `error`. Besides the protocol's kinds, `host` and `query` have a message that is complete."""

    def __init__(self, head: dict[str, Any], exception: bytes = b"") -> None:
        super().__init__()
        self.head = head
        self.exception = exception if len(exception) <= _MOST_EXCEPTION_BYTES else b""

    def reported(self, marker: str, about: dict[str, Any]) -> RuntimeError:
        """The message comes first, for those who read Spark's logs."""
        report = json.dumps(about | {"head": json.dumps(self.head)}).encode().hex()
        return RuntimeError(f"{self.head.get('message')!s:.500}\n{marker}:{report}:{self.exception.hex()}:")


def failure(kind: str, message: str) -> Failure:
    return Failure({"type": "error", "kind": kind, "message": message})

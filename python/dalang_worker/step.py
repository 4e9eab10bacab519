"""What a chain needs of a function. A payload is a pickled Step."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from typing import Any, Literal

import pyarrow as pa

Form = Literal["batch", "objects"]
"""A block of rows is a `pyarrow.RecordBatch`, or Python objects.

A step is given objects as a short list. It may give a list or a lazy iterable, even an endless one: the chain cuts it.
Objects pass between the steps of a chain as they are. Anywhere else they are pickles in one column, `OBJECT_COLUMN`.
"""

OBJECT_COLUMN = "object"


class Run(ABC):
    """A step at work in one chain. A chain reads each block that it gives before it asks for the next."""

    @abstractmethod
    def call(self, block: Any) -> Iterable[Any]:
        """The blocks that come of one block."""

    def flush(self) -> Iterable[Any]:
        """The blocks that it has held back."""
        return ()


class Step(ABC):
    takes: Form
    gives: Form
    meets_objects = True
    """Whether it may unpickle the user's objects, and so needs their classes."""

    @abstractmethod
    def start(self, output: pa.Schema, broadcasts: Sequence[pa.Table]) -> Run:
        """Called before the first block, and again whenever a broadcast has changed."""

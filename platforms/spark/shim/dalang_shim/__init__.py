"""What Spark's Python worker runs for a chain of dalang's functions: the host of docs/worker-protocol.md.

It needs only pyarrow, and runs on every Python that Spark does. functions_shim.cpp writes the pickle of a `Task`.
"""

from .task import Task

__all__ = ["Task"]

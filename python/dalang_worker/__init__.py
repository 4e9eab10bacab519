"""Runs users' Python functions for dalang, in its process or in a worker. It needs only pyarrow and cloudpickle.

`python -m dalang_worker MODULE...` is a worker that serves the functions which those modules mark with `function`.
"""

from typing import TYPE_CHECKING

from dalang_worker.row import Row

__all__ = ["Row", "function"]

if TYPE_CHECKING:
    from dalang_worker.named import function
else:

    def __getattr__(name: str) -> object:
        """`import dalang` comes here for Row alone, and must not wait for pyarrow."""
        if name != "function":
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        from dalang_worker.named import function

        return function

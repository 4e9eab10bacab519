"""A worker on a machine that may not have dalang."""

import sys
from importlib.util import find_spec
from types import ModuleType
from typing import Any, NoReturn

from dalang_worker import process
from dalang_worker.row import Row


class _Missing:
    """Stands for a name of dalang's. It serves in an annotation or an `except`, and fails when it is called."""

    def __new__(cls, *arguments: Any, **options: Any) -> "_Missing":
        raise ModuleNotFoundError(f"No module named 'dalang', of which dalang.{cls.__name__} was called", name="dalang")

    def __class_getitem__(cls, parameters: Any) -> type:
        return cls


class _StandIn(ModuleType):
    """A module that holds functions often also builds their job, and so imports dalang, though they never use it."""

    def __getattr__(self, name: str) -> type:
        if name.startswith("_"):
            raise AttributeError(name)
        return Row if name == "Row" else type(name, (_Missing, Exception), {})


def main() -> NoReturn:
    spec = find_spec("dalang")
    if spec is None or spec.origin is None:
        sys.modules["dalang"] = _StandIn("dalang")
    process.main()

"""Adds the operator for a Python function: pickles it, and says where it can run and what that costs."""

from __future__ import annotations

import contextlib
import os
import pickle
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from functools import partial
from types import ModuleType
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

import pyarrow as pa

import dalang_worker
from dalang import _core
from dalang._errors import DataError, UsageError
from dalang_worker import pickles
from dalang_worker.failure import Misfit, Misuse, message_of
from dalang_worker.process import THREAD_VARIABLES
from dalang_worker.step import Step
from dalang_worker.values.sql_types import carried_type, sql_type

if TYPE_CHECKING:
    from dalang._context import Context

Order = Literal["kept", "fixed", "none"]
RowCount = Literal["same", "some", "several", "groups", "one", "any"]

# Measured on one core: a small lambda, pyarrow's kernels on a row of a batch, pickling or unpickling a small tuple,
# and an interpreter that imports pyarrow.
_OBJECT_NS = 100.0
_BATCH_ROW_NS = 20.0
_PICKLE_NS = 300.0
_START_MS = 200.0

_MOST_TRIED_BYTES = 1 << 24

_HASH_SEED = str(int.from_bytes(os.urandom(4)))

_START = (
    "import os, sys; os.chdir(sys.argv[1]); sys.path[:] = sys.argv[2:]; del sys.argv[1:]; "
    "from dalang_worker.process import main; main()"
)


class Described(NamedTuple):
    """A field, for the compiled module."""

    name: str
    kind: str
    sizes: Sequence[int] = ()
    members: Sequence[Described] = ()


class Program(NamedTuple):
    command: list[str]
    environment: dict[str, str]
    start_ms: float


class Outfit(NamedTuple):
    """What a worker needs on a cluster, besides a Python of this version with pyarrow."""

    python_version: str
    arguments: list[str]
    modules: dict[str, str]


class Operator(NamedTuple):
    name: str
    detail: str
    label: str
    fields: list[Described]
    reads: Sequence[Sequence[int]]
    order: Order
    rows: RowCount
    volatile: bool
    whole_runs: bool
    positions: bool
    cost_ns: float
    crossing_ns: float
    step: bytes | Step
    program: Program | None
    stays_because: str | None


def add_step(
    context: Context,
    step: Step,
    inputs: Sequence[_core.Flow],
    *,
    name: str,
    detail: str,
    fields: pa.Schema,
    order: Order,
    rows: RowCount,
    reads: Sequence[Sequence[int]] | None = None,
    cost_ns: float | None = None,
    volatile: bool = False,
    whole_runs: bool = False,
    positions: bool = False,
) -> _core.Flow:
    """The operator that runs `step` on the first input, with the others as broadcasts.

    `rows` says how many it gives for those that it takes. `reads` has, for each input, the positions of the columns
    that it takes. `cost_ns` is its time for each row, until one is measured. With `positions`, the last of
    `fields` is not the step's, but a number that grows with the order of its rows.
    """
    context._check()
    has_objects = "objects" in (step.takes, step.gives)
    held, reason = frozen(step)
    program = None
    if reason is None:
        program, reason = _program()
    operator = Operator(
        name=name,
        detail=detail,
        label=f"{name}({detail})" if detail else name,
        fields=list(map(described, fields)),
        reads=reads or [],
        order=order,
        rows=rows,
        volatile=volatile,
        whole_runs=whole_runs,
        positions=positions,
        cost_ns=(_OBJECT_NS if has_objects else _BATCH_ROW_NS) if cost_ns is None else cost_ns,
        crossing_ns=_PICKLE_NS if has_objects else 0.0,
        step=held,
        program=program,
        stays_because=reason,
    )
    return _core.add_step(inputs, operator)


def frozen(step: Step) -> tuple[bytes | Step, str | None]:
    """The step's pickle, or else the step and why it has none."""
    try:
        payload = pickles.dump_function(step, step.meets_objects)
        if len(payload) <= _MOST_TRIED_BYTES:
            pickles.try_loading(payload)
    except Exception as error:
        why = str(error) if isinstance(error, pickle.PicklingError) else message_of(error)
        return step, f"it cannot be pickled: {why}"
    return payload, None


def label_of(function: Callable[..., Any]) -> str:
    """What `explain` and errors call a function."""
    while isinstance(function, partial):
        function = function.func
    name = str(getattr(function, "__qualname__", type(function).__name__)).rpartition("<locals>.")[2]
    code = getattr(function, "__code__", None)
    if name.endswith("<lambda>") and code is not None:
        name = f"lambda at {os.path.basename(code.co_filename)}:{code.co_firstlineno}"
    return name.encode(errors="backslashreplace").decode()


@contextlib.contextmanager
def own_errors() -> Iterator[None]:
    """Raises dalang's errors for those of `dalang_worker`, which cannot import them."""
    try:
        yield
    except Misfit as error:
        raise DataError(str(error)) from None
    except Misuse as error:
        raise UsageError(str(error)) from None


def described(field: pa.Field) -> Described:
    kind, is_ = field.type, pa.types
    if is_.is_decimal(kind) and not carried_type(field):
        return Described(field.name, "DECIMAL", [kind.precision, kind.scale])
    if is_.is_map(kind):
        return Described(field.name, "MAP", [], [described(kind.key_field), described(kind.item_field)])
    if is_.is_list(kind):
        return Described(field.name, "LIST", [], [described(kind.value_field)])
    if is_.is_fixed_size_list(kind):
        return Described(field.name, "ARRAY", [kind.list_size], [described(kind.value_field)])
    if is_.is_struct(kind):
        return Described(field.name, "STRUCT", [], list(map(described, kind)))
    sql = "ANY" if is_.is_null(kind) else sql_type(field)
    return Described(field.name, "TIMESTAMP WITH TIME ZONE" if sql == "TIMESTAMPTZ" else sql)


class _Reloads:
    """Counts the times that a module was loaded again, which leaves the running workers with its old code."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._specs: dict[str, object] = {}
        self._count = 0

    def count(self) -> int:
        # Only plain modules, since asking a lazy one would load it.
        modules = sys.modules.copy().items()
        specs = {name: vars(each).get("__spec__") for name, each in modules if type(each) is ModuleType}
        specs.pop("__main__", None)
        with self._lock:
            self._count += any(self._specs.get(name, spec) is not spec for name, spec in specs.items())
            self._specs |= specs
            return self._count


_reloads = _Reloads()


def _language_options() -> list[str]:
    return ["-O"] * sys.flags.optimize + ["-Xutf8"] * sys.flags.utf8_mode


def outfit(payloads: Sequence[memoryview]) -> Outfit:
    """For the functions with these pickles."""
    from dalang_worker import shipping

    arguments = [*_language_options(), "-c", "from dalang_worker.away import main; main()"]
    return Outfit("{}.{}".format(*sys.version_info), arguments, shipping.files_for_pickles(payloads))


def _program() -> tuple[Program | None, str | None]:
    """A worker that finds what this process finds. Programs that are equal share their processes."""
    if not sys.executable or getattr(sys, "frozen", False):
        return None, "this program has no Python interpreter to start"
    options = _language_options() + ["-B"] * sys.dont_write_bytecode
    options += ["-E"] * sys.flags.ignore_environment + ["-s"] * sys.flags.no_user_site
    paths = [path for path in sys.path if isinstance(path, str)]
    paths.append(os.path.dirname(os.path.dirname(os.path.abspath(dalang_worker.__file__))))
    try:
        command = [sys.executable, *options, "-c", _START, os.getcwd(), *paths]
        "".join(command).encode()
    except (FileNotFoundError, UnicodeEncodeError):
        return None, "the working folder is gone, or a path is not UTF-8"
    environment = dict.fromkeys(THREAD_VARIABLES, "1") | {"MODULE_RELOADS": str(_reloads.count())}
    # All workers then agree on hash(), which a function may use to make its keys.
    seed = os.environ.get("PYTHONHASHSEED", "")
    environment["PYTHONHASHSEED"] = seed if seed.isdecimal() else _HASH_SEED
    return Program(command, environment, _START_MS), None

"""A worker's process: its descriptors, its threads and its end."""

import contextlib
import gc
import importlib
import os
import select
import signal
import sys
import threading
from typing import NoReturn

REQUESTS, REPLIES = 3, 4

THREAD_VARIABLES = (
    "OMP_NUM_THREADS",
    "OPENBLAS_NUM_THREADS",
    "MKL_NUM_THREADS",
    "NUMEXPR_NUM_THREADS",
    "POLARS_MAX_THREADS",
)
"""There is a worker for each core, so a library in one should not start a thread for each core again."""

_OBJECTS_BETWEEN_COLLECTIONS = 50_000

_USAGE = """usage: python -m dalang_worker [MODULE...]

A worker that serves the functions which the modules mark with @dalang_worker.function.
It is not run by hand: dalang starts it, as the setting workers.NAME.command says."""


def main() -> NoReturn:
    if os.environ.pop("DALANG_WORKER", None) != "1":
        print(_USAGE, file=sys.stderr)
        sys.exit(2)
    _prepare()
    # Only now, since these libraries read the variables as they load.
    from dalang_worker import pickles, server, wire

    pickles.replace_main()
    for module in sys.argv[1:]:
        importlib.import_module(module)
    # The default of 700 has functions that make many tuples spend a third of their time on collections.
    gc.freeze()
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    gc.enable()
    with contextlib.suppress(EOFError, BrokenPipeError):
        server.serve(wire.Wire(REQUESTS, REPLIES))
    # A thread that a function left running must not keep the process.
    os._exit(0)


def _prepare() -> None:
    gc.disable()
    for variable in THREAD_VARIABLES:
        os.environ.setdefault(variable, "1")
    os.set_inheritable(REQUESTS, False)
    os.set_inheritable(REPLIES, False)
    os.register_at_fork(after_in_child=_leave_protocol)
    # Ctrl-C is the host's to answer. Unlike SIG_IGN, a handler is not passed on to the programs that a function starts.
    signal.signal(signal.SIGINT, lambda number, frame: None)
    sys.stdout.reconfigure(line_buffering=True)  # type: ignore[union-attr]
    threading.Thread(target=_exit_with_host, name="dalang-host-watch", daemon=True).start()


def _leave_protocol() -> None:
    """A forked child that held the descriptors would hide this process's end from the host."""
    nothing = os.open(os.devnull, os.O_RDWR)
    os.dup2(nothing, REQUESTS, inheritable=False)
    os.dup2(nothing, REPLIES, inheritable=False)
    os.close(nothing)


def _exit_with_host() -> None:
    watch = select.poll()
    watch.register(REQUESTS, select.POLLHUP | select.POLLRDHUP)
    watch.poll()
    os._exit(0)

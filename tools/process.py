"""Running programs, reporting their failures and keeping concurrent runs apart."""

import fcntl
import os
import shlex
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from tools.paths import ROOT, STATE

Command = Sequence[str | Path]


class DevError(Exception):
    """A failure that ./dev reports in one message, with exit status 1."""


def run_main(main: Callable[[], None]) -> None:
    """Runs a program's main function. Termination unwinds as Ctrl-C does, so that servers stop on every path."""
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)
    try:
        main()
    except DevError as error:
        note(str(error))
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


def note(message: str) -> None:
    """Reports progress on standard error, which leaves standard output to results."""
    print(f"dev: {message}", file=sys.stderr, flush=True)


def run(command: Command, *, env: Mapping[str, str] | None = None, cwd: Path = ROOT) -> None:
    """Runs a command on our own standard streams; raises DevError if it fails."""
    status = subprocess.run(command, env=env, cwd=cwd, check=False).returncode
    if status != 0:
        raise DevError(f"{Path(command[0]).name} failed with exit status {status}")


def capture(command: Command, *, cwd: Path = ROOT) -> str:
    """Returns a command's standard output; raises DevError with its messages if it fails."""
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
    if done.returncode != 0:
        raise DevError(f"{shlex.join(map(str, command))} failed:\n{done.stderr.strip()}")
    return done.stdout


def usable_cores() -> int:
    """The cores that this process may use, which in a container can be fewer than the machine has."""
    return len(os.sched_getaffinity(0))


@contextmanager
def lock(name: str) -> Iterator[None]:
    """Holds this checkout's lock of that name, waiting for whoever has it."""
    STATE.mkdir(exist_ok=True)
    with (STATE / f"{name}.lock").open("w") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            note(f"waiting for the {name} lock")
            fcntl.flock(file, fcntl.LOCK_EX)
        yield

"""Starts a worker from its package, or says what this machine lacks for it."""

from __future__ import annotations

import errno
import os
import platform
import re
import sys
from pathlib import Path
from typing import Any

from .failure import Failure, failure
from .process import Ended, Garbled, Process, Silent

_PROTOCOL = 1
_SPARKS_SECRETS = ("PYTHON_WORKER_FACTORY_SECRET", "_SPARK_AUTH_SECRET")
_PROCESSORS = {3: "x86", 21: "ppc64", 22: "s390x", 40: "arm", 62: "x86_64", 183: "aarch64", 243: "riscv"}
"""By their numbers in ELF."""


def start(program: dict[str, Any], root: Path) -> Process:
    """Gives it once it has said hello."""
    command = [str(root / text) if is_place else text for text, is_place in program["command"]]
    if program["start"] == "python":
        command.insert(0, sys.executable)
    folder = root / program["folder"]
    try:
        folder.mkdir(parents=True, exist_ok=True)
        process = Process(command, folder, _environment(program, root))
    except OSError as error:
        raise cannot_run(program, _why_not_started(program, command[0], error)) from None
    try:
        _greet(process, program)
    except BaseException:
        process.kill()
        raise
    return process


def cannot_run(program: dict[str, Any], why: str) -> Failure:
    return failure("host", f"{program['title']} cannot run on Spark's executors: {why}")


def advice_on_module(text: str) -> str | None:
    found = re.search(r"ModuleNotFoundError: No module named '([\w.]+)'", text)
    if found is None:
        return None
    return (
        f"The executors' Python, {sys.executable}, has no module {found[1]}. Install it there. "
        "Only your own modules are sent, not those in site-packages."
    )


def _environment(program: dict[str, Any], root: Path) -> dict[str, str]:
    variables: dict[str, str] = {name: value for name, value in os.environ.items() if name not in _SPARKS_SECRETS}
    variables |= program["environment"]
    for name, place in (("LD_LIBRARY_PATH", "lib"), ("PYTHONPATH", "python")):
        if (root / place).is_dir():
            variables[name] = os.pathsep.join(filter(None, [str(root / place), variables.get(name)]))
    return variables


def _greet(process: Process, program: dict[str, Any]) -> None:
    question = "Is its command that of a worker?"
    try:
        hello, _ = process.receive(program["start_timeout"])
    except Ended:
        raise cannot_run(program, _why_ended(program, *process.ending())) from None
    except Silent:
        late = f"it did not say hello within the worker.start_timeout of {program['start_timeout']:g} s."
        raise cannot_run(program, f"{late} {question}") from None
    except Garbled:
        hello = {}
    if hello.get("type") != "hello":
        raise cannot_run(program, f"it did not start with hello. {question}")
    if (version := hello.get("protocol")) != _PROTOCOL:
        raise cannot_run(program, f"it speaks version {version} of the protocol, and this dalang version {_PROTOCOL}.")


def _instead(program: dict[str, Any]) -> str:
    """The remedy for a program that was built for other machines."""
    if program["setting"]:
        return f"Build it for them, and name that build in {program['setting']}."
    return "Build and run your program on a machine like theirs."


def _processor_of(path: str) -> str | None:
    try:
        with open(path, "rb") as file:
            header = file.read(20)
    except OSError:
        return None
    if not header.startswith(b"\x7fELF") or len(header) < 20:
        return None
    number = int.from_bytes(header[18:], "little" if header[5] == 1 else "big")
    return _PROCESSORS.get(number, f"processor {number}")


def _why_not_started(program: dict[str, Any], path: str, error: OSError) -> str:
    if program["start"] != "shipped":
        if error.errno == errno.ENOENT:
            return f'they have no command "{path}". Install it there, or name another in {program["setting"]}.'
        return f'"{path}" cannot be started: {error.strerror}.'
    built_for, here = _processor_of(path), _processor_of(sys.executable) or platform.machine()
    if built_for not in (None, here):
        return f"it is built for {built_for}, and they are {here}. {_instead(program)}"
    if error.errno == errno.ENOENT:
        with open(path, "rb") as file:
            line = file.readline(256).decode(errors="replace").strip()
        if line.startswith("#!"):
            return f'they have no "{line[2:].strip()}", which its first line names. Install that there.'
        return f"they lack the loader of its C library, as a system without glibc does. {_instead(program)}"
    if error.errno == errno.EACCES and os.statvfs(path).f_flag & os.ST_NOEXEC:
        return f"their working folder allows no programs to run ({path}). Mount it without noexec."
    return f"its program cannot be started: {error.strerror}."


def _why_ended(program: dict[str, Any], how: str, printed: str) -> str:
    if needed := re.findall(r"version `GLIBC_([\d.]+)' not found", printed):
        newest = max(needed, key=lambda version: [int(number) for number in version.split(".")])
        return f"it needs glibc {newest}, and they have {platform.libc_ver()[1]}. {_instead(program)}"
    if missing := re.search(r"error while loading shared libraries: (\S+): cannot open", printed):
        return (
            f"it needs the library {missing[1]}, which was not found here and is not there. "
            "Install it on either side, or link it statically."
        )
    if advice := advice_on_module(printed):
        return f"it {how} before it said hello. {advice}"
    return f"it {how} before it said hello." + (f" It printed:\n{printed}" if printed else "")

"""Measures one whole process."""

import json
import os
import subprocess
import sys
import tempfile
from dataclasses import dataclass
from pathlib import Path

from tools.process import Command

TIMEOUT_SECONDS = 600


class RunFailed(Exception):
    """One run failed or gave a wrong answer. The benchmark records it and goes on."""


@dataclass(frozen=True)
class Process:
    """What a finished process printed and used."""

    output: str
    wall_ms: float
    peak_mb: float
    stopped: bool


def measure(command: Command, stop_after_ms: float | None = None) -> Process:
    """Runs a command in an empty folder, where no settings file or state of an earlier run can reach it."""
    seconds = TIMEOUT_SECONDS if stop_after_ms is None else stop_after_ms / 1000
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "usage.json")
        launcher: Command = [sys.executable, "-I", "-S", Path(__file__).with_name("launcher.py")]
        with subprocess.Popen(
            [*launcher, report, str(seconds), *command],
            cwd=folder,
            env=os.environ | {"XDG_STATE_HOME": folder},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            text=True,
        ) as process:
            try:
                output, messages = process.communicate()
            finally:
                process.terminate()
        if process.returncode != 0:
            raise RunFailed(messages.strip())
        result = Process(output, **json.loads(report.read_text()))
    if result.stopped and stop_after_ms is None:
        raise RunFailed(f"stopped after {TIMEOUT_SECONDS} s")
    return result

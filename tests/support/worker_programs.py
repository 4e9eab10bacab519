"""The commands of the workers that have the conformance functions, one for each language."""

import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
LANGUAGES = ["go", "c++", "python"]


@cache
def build_go(folder, name):
    """Builds the program in a folder of the repository. Go does nothing if it is up to date."""
    program = ROOT / "build/go" / name
    subprocess.run(["go", "build", "-o", program, "."], cwd=ROOT / folder, check=True)
    return str(program)


def command_of(language):
    if language == "go":
        return [build_go("sdk/go/internal/conformance", "conformance")]
    if language == "python":
        return [sys.executable, "-m", "dalang_worker", "tests.workers.python_worker"]
    program = shutil.which("test_cpp_worker")
    if not program:
        pytest.fail("test_cpp_worker is not on PATH: run the tests with ./dev test")
    return [program]


def is_running(pid):
    """A process shows as a zombie once its first thread has ended, but its parent is told only after the last."""
    try:
        status = Path(f"/proc/{pid}/status").read_text()
        return "\nState:\tZ" not in status or "\nThreads:\t1\n" not in status
    except (FileNotFoundError, ProcessLookupError):
        return False

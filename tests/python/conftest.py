"""Fixtures for the tests of the Python package, which run it in this process or in a fresh interpreter."""

import subprocess
import sys
import textwrap

import pytest

import dalang


@pytest.fixture
def ctx():
    with dalang.Context() as context:
        yield context


@pytest.fixture
def python(tmp_path):
    """Runs a script in a fresh interpreter, which must end well and say nothing on standard error. Gives its output."""

    def run(script, *arguments):
        (tmp_path / "script.py").write_text(textwrap.dedent(script))
        command = [sys.executable, "script.py", *map(str, arguments)]
        result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, timeout=120, check=False)
        assert (result.returncode, result.stderr) == (0, "")
        return result.stdout

    return run

"""The wheel, installed in a virtual environment whose other packages are PyPI's."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import PATIENCE_SECONDS
from tools.package import make_wheel
from tools.process import capture
from tools.pypi import FRAME_LIBRARIES, Venv

# The versions that the wheel carries, so that as many names as possible are the same.
NEIGHBOURS = (*FRAME_LIBRARIES, "duckdb==1.5.1", "cloudpickle==3.1.2")
SUITS_THE_WHEEL = """
import os, sys, sysconfig, venv
assert sys.version_info >= (3, 12) and not sysconfig.get_config_var("Py_GIL_DISABLED")
assert not os.path.exists(os.path.join(sys.base_prefix, "conda-meta"))
print(sys.version_info.minor, os.path.realpath(sys.executable))
"""


def plain_python():
    """The machine's newest Python that is not conda's and has wheels of the neighbours, or else the environment's."""
    folders = [Path(folder) for folder in os.get_exec_path()]
    if shutil.which("pyenv"):
        folders += Path(capture(["pyenv", "root"]).strip()).glob("versions/*/bin")
    found = []
    for program in (program for folder in folders for program in folder.glob("python3.1[2-4]")):
        probe = subprocess.run([program, "-I", "-c", SUITS_THE_WHEEL], capture_output=True, text=True, check=False)
        if probe.returncode == 0:
            minor, path = probe.stdout.strip().split(" ", 1)
            found.append((int(minor), Path(path)))
    return max(found)[1] if found else Path(sys.executable)


class Installation:
    """Runs the environment's programs with none of the variables of ./dev."""

    def __init__(self, python, folder):
        self.scripts = python.parent
        self.folder = folder

    def run(self, program, *arguments):
        done = subprocess.run(
            [self.scripts / program, *map(str, arguments)],
            cwd=self.folder,
            env={"HOME": str(self.folder), "PATH": os.defpath},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout


def install(wheel, python, *options):
    capture([sys.executable, "-I", "-m", "pip", "--python", python, "install", "--no-index", *options, wheel])


@pytest.fixture(scope="session")
def wheel(tmp_path_factory):
    file = make_wheel(tmp_path_factory.mktemp("dist"), compress=False)
    yield file
    file.unlink()


@pytest.fixture(scope="session")
def python(wheel):
    program = Venv("wheel-test", NEIGHBOURS, plain_python()).program("python")
    install(wheel, program, "--force-reinstall", "--no-deps")
    return program


@pytest.fixture
def installed(python, tmp_path):
    return Installation(python, tmp_path)

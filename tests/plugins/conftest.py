"""Installs the build that the `dalang` on PATH belongs to, and builds other projects against that, as a user would."""

import re
import shutil
import subprocess
from pathlib import Path

import pytest

from tools.paths import ROOT
from tools.process import usable_cores


class Package:
    def __init__(self, build, folder):
        self.folder = folder
        self.prefix = folder / "prefix"
        self._compiler = re.search(r"^CMAKE_CXX_COMPILER:\w+=(.+)$", (build / "CMakeCache.txt").read_text(), re.M)[1]
        _succeed("cmake", "--install", build, "--prefix", folder / "staging")
        # A package must work wherever it is unpacked.
        (folder / "staging").rename(self.prefix)

    def configure(self, source):
        options = [f"-DCMAKE_PREFIX_PATH={self.prefix}", f"-DCMAKE_CXX_COMPILER={self._compiler}"]
        return _run("cmake", "-G", "Ninja", "-S", source, "-B", source / "build", *options)

    def build(self, project):
        """Builds a copy of a folder of this repository, and returns its build folder."""
        source = shutil.copytree(ROOT / project, self.folder / project)
        configured = self.configure(source)
        assert configured.returncode == 0, configured.stdout
        _succeed("ninja", "-C", source / "build", "-j", str(usable_cores()))
        return source / "build"


def _run(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, check=False)


def _succeed(*command):
    done = _run(*command)
    assert done.returncode == 0, done.stdout


@pytest.fixture(scope="session")
def package(tmp_path_factory):
    return Package(Path(shutil.which("dalang")).resolve().parent.parent, tmp_path_factory.mktemp("package"))


@pytest.fixture(scope="session")
def sessionize(package):
    return package.build("examples/plugins/sessionize") / "libsessionize.so"


@pytest.fixture(scope="session")
def sidecar(package):
    return package.build("examples/plugins/sidecar") / "libsidecar.so"


@pytest.fixture(scope="session")
def outside(package):
    return package.build("tests/plugins")


@pytest.fixture(scope="session")
def faulty(outside):
    return outside / "libfaulty.so"

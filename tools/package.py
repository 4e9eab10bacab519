"""`./dev package`: the installed tree, as an archive in dist/."""

import platform
import re
import shutil
import tempfile
from pathlib import Path

from tools.build import RELEASE, build
from tools.paths import ROOT
from tools.process import DevError, capture


def package() -> Path:
    """Builds the archive and returns its path."""
    build()
    name = f"dalang-{_version()}-linux-{platform.machine()}"
    with tempfile.TemporaryDirectory() as staging:
        prefix = Path(staging, name)
        capture(["cmake", "--install", RELEASE.directory, "--prefix", prefix])
        shutil.copy(ROOT / "LICENSE", prefix)
        return Path(shutil.make_archive(str(ROOT / "dist" / name), "gztar", root_dir=staging, base_dir=name))


def _version() -> str:
    cache = (RELEASE.directory / "CMakeCache.txt").read_text()
    if match := re.search(r"^CMAKE_PROJECT_VERSION:STATIC=(.+)$", cache, re.MULTILINE):
        return match[1]
    raise DevError("project() in CMakeLists.txt gives no VERSION")

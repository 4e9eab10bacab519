"""Engines from conda-forge, each in its own environment under .dev, installed on first need."""

import shutil
from dataclasses import dataclass
from pathlib import Path

from tools.paths import ROOT, STATE
from tools.process import capture, lock, note

_INSTALL = 'source "$1/tools/environment.sh" && install_packages "$@"'


@dataclass(frozen=True)
class CondaEnvironment:
    """A named set of pinned packages."""

    name: str
    packages: tuple[str, ...]

    def prefix(self) -> Path:
        """Returns its folder, after installing the packages if their pins changed."""
        directory = STATE / self.name
        stamp = directory / "packages.txt"
        wanted = "\n".join(self.packages)
        with lock(self.name):
            if not (stamp.exists() and stamp.read_text() == wanted):
                note(f"installing {' '.join(self.packages)} in .dev/{self.name}")
                shutil.rmtree(directory, ignore_errors=True)
                capture(["bash", "-e", "-c", _INSTALL, "bash", ROOT, directory, *self.packages])
                stamp.write_text(wanted)
        return directory

"""The files that dalang has added to Spark's session, and the packages among them."""

from __future__ import annotations

import fcntl
import json
import os
import shutil
from pathlib import Path

import pyarrow as pa

# This module is in an archive, and Spark keeps the session's other files beside that.
SESSION_FOLDER = Path(__file__).absolute().parents[2]

_BLOCK_BYTES = 1 << 20


def unpacked(name: str) -> Path:
    """The package's folder. An executor's first task makes it, and Spark removes it with the session's files."""
    archive, folder = SESSION_FOLDER / name, SESSION_FOLDER / f"{name}.d"
    if folder.is_dir():
        return folder
    with open(SESSION_FOLDER / f"{name}.lock", "w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.is_dir():
            partial = SESSION_FOLDER / f"{name}.partial"
            shutil.rmtree(partial, ignore_errors=True)
            _unpack(archive, partial)
            partial.rename(folder)
    return folder


def _unpack(archive: Path, folder: Path) -> None:
    """The format is that of Package, in include/dalang/worker/outfit.h."""
    folder.mkdir(mode=0o700)
    block = memoryview(bytearray(_BLOCK_BYTES))
    with pa.CompressedInputStream(pa.OSFile(str(archive)), "zstd") as stream:
        for place, left, is_executable in json.loads(stream.read(int.from_bytes(stream.read(8), "little"))):
            path = folder / place
            path.parent.mkdir(parents=True, exist_ok=True)
            with open(path, "wb") as file:
                while left:
                    if not (count := stream.readinto(block[:left])):
                        raise OSError(f"{archive} is cut short")
                    left -= file.write(block[:count])
            os.chmod(path, 0o700 if is_executable else 0o600)

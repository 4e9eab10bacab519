"""The input files of the benchmark of writes, which are cached under .dev."""

import tempfile
from pathlib import Path
from typing import Literal

from tools.paths import STATE
from tools.process import capture, note
from tools.pypi import tpchgen


def lineitem(scale: float, extension: Literal["csv", "parquet"]) -> Path:
    """TPC-H's biggest table as one file, which gets its name only when complete."""
    file = STATE / "writes" / f"lineitem-sf{scale:g}.{extension}"
    if not file.exists():
        note(f"generating {file.name}")
        file.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=file.parent) as folder:
            capture([tpchgen(), extension, "-s", f"{scale:g}", "--tables=lineitem", f"--output-dir={folder}"])
            Path(folder, f"lineitem.{extension}").rename(file)
    return file

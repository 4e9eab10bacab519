"""Runs clang-tidy over a build that GCC compiles."""

import json
import re
import shlex
import subprocess
import tempfile
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from pathlib import Path

from tools.build import TOOL_PREFIX, compile_commands
from tools.paths import ENV_BIN, ROOT
from tools.process import note, usable_cores

# Clang cannot read GCC's precompiled headers, and knows neither its module nor its link-time flags.
_GCC_ONLY = re.compile(
    r" (-include \S*cmake_pch\.hxx|-Winvalid-pch|-fmodules-ts|-fmodule-mapper=\S+|-fdeps-\S+|-f(no-fat-)?lto\S*)"
)


def clang_tidy(files: Sequence[Path]) -> bool:
    """Checks the sources among `files`, and each header through a source that includes it. Returns whether all pass."""
    if not files:
        return True
    entries = json.loads(compile_commands().read_text())
    compiled = sorted({Path(entry["file"]) for entry in entries if "cmake_pch" not in entry["file"]})
    sources = _sources_covering([ROOT / file for file in files], compiled)
    note(f"clang-tidy has {len(sources)} files to check")
    flags = shlex.join(_clang_flags())
    for entry in entries:
        entry["command"] = f"{_GCC_ONLY.sub('', entry['command'])} {flags}"
    with tempfile.TemporaryDirectory() as database, ThreadPoolExecutor(usable_cores()) as pool:
        Path(database, "compile_commands.json").write_text(json.dumps(entries))
        outcomes = list(pool.map(lambda source: _check(source, database), sources))
    return all(outcomes)


def _check(source: Path, database: str) -> bool:
    done = subprocess.run(
        ["clang-tidy", "--quiet", "-p", database, source], capture_output=True, text=True, check=False
    )
    if done.returncode != 0:
        print(done.stdout or done.stderr, end="", flush=True)
    return done.returncode == 0


def _sources_covering(files: Sequence[Path], compiled: Sequence[Path]) -> list[Path]:
    chosen = [file for file in files if file in compiled]
    includes = {source: _project_headers(source) for source in compiled}
    for header in (file for file in files if file not in compiled):
        users = [source for source in compiled if header in includes[source]]
        if users and not set(users) & set(chosen):
            chosen.append(min(users, key=lambda source: source.stem != header.stem))
    return chosen


def _project_headers(source: Path) -> set[Path]:
    """Those that a file includes, also through others, as programs include most public headers through dalang.h."""
    found: set[Path] = set()
    unread = [source]
    while unread:
        new = _included_by(unread.pop()) - found
        found |= new
        unread += new
    return found


@cache
def _included_by(file: Path) -> set[Path]:
    names = re.findall(r'#include ["<](.+)[">]', file.read_text())
    places = (folder / name for name in names for folder in (file.parent, ROOT / "include", ROOT / "src"))
    return {place.resolve() for place in places if place.is_file()}


def _clang_flags() -> list[str]:
    """Points Clang at the system headers that GCC uses, and leaves compiler warnings to GCC."""
    probe = [str(ENV_BIN / f"{TOOL_PREFIX}g++"), "-E", "-v", "-x", "c++", "/dev/null"]
    report = subprocess.run(probe, capture_output=True, text=True, check=True).stderr
    listed = report.partition("#include <...> search starts here:\n")[2].partition("End of search list.")[0]
    folders = [Path(line.strip()).resolve() for line in listed.splitlines()]
    # GCC's built-in headers, such as limits.h, clash with Clang's.
    return ["-w", "-nostdlibinc", *(f"-idirafter{folder}" for folder in folders if not folder.match("lib/gcc/*/*/*"))]

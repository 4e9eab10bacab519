"""Finds the modules that a worker needs on another machine: this package, and the user's own. It runs none of them.

A module is the user's own unless it is in the standard library or in a site-packages folder. A package goes whole.
"""

from __future__ import annotations

import json
import os
import re
import sys
import sysconfig
from collections.abc import Iterable, Iterator, Sequence
from importlib.machinery import ModuleSpec
from importlib.util import find_spec
from pathlib import Path
from types import ModuleType

_NEEDED = ("dalang_worker", "cloudpickle", "_dalang_speedups")
_NOT_THE_USERS = {*_NEEDED, "dalang", "__main__", *sys.stdlib_module_names}
_SITE_FOLDERS = {"site-packages", "dist-packages"}
_CODE_SUFFIXES = (".py", ".so")
_MOST_DATA_BYTES = 1 << 20
"""Of a file in a package that is not code."""

# These also match a string that only looks so, at the price of a module too many.
_IMPORT = re.compile(rb"(?:^|[:;])[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))", re.MULTILINE)
_PICKLED_NAME = re.compile(rb"\x8c.([A-Za-z_\xc2-\xf4][\w\x80-\x93\x95-\xf4]{0,99})[.\x94]", re.DOTALL)


def files_for_pickles(payloads: Sequence[bytes | memoryview]) -> dict[str, str]:
    """The paths of the files that these functions need, by their places in a folder on `sys.path`."""
    names = {found[1].decode(errors="replace") for payload in payloads for found in _PICKLED_NAME.finditer(payload)}
    if any(re.search(rb"dalang_worker\.dataset", payload) for payload in payloads):
        names.update(_with_classes())
    return _files_of(names & _findable())


def main() -> None:
    """Prints the same for a Python command whose arguments follow, as JSON."""
    names: set[str] = set()
    for word in sys.argv[1:]:
        if os.path.isfile(word):
            sys.path.insert(0, os.path.dirname(os.path.abspath(word)))
            names.update(_imports(Path(word)) if os.path.getsize(word) <= _MOST_DATA_BYTES else ())
        else:
            names.add(word.partition(".")[0])
            names.update(_imports_in(os.fsencode(word)))
    print(json.dumps(_files_of(names)))


def _findable() -> set[str]:
    """A pickle may hold a great many strings, and asking Python for each as a module would be slow."""
    names = set(sys.modules)
    for folder in sys.path:
        if isinstance(folder, str) and os.path.isdir(folder or ".") and os.access(folder or ".", os.R_OK):
            names.update(name.partition(".")[0] for name in os.listdir(folder or "."))
    return names


def _with_classes() -> Iterator[str]:
    """A dataset's elements may be instances of classes that no function names."""
    for name, module in sys.modules.copy().items():
        package = name.partition(".")[0]
        # Only plain modules, since asking a lazy one would load it.
        if package in _NOT_THE_USERS or type(module) is not ModuleType:
            continue
        members = vars(module).copy()
        if _is_installed(members.get("__file__") or ""):
            continue
        if any(issubclass(type(each), type) and each.__module__ == name for each in members.values()):
            yield package


def _is_installed(path: str) -> bool:
    return not _SITE_FOLDERS.isdisjoint(path.split(os.sep)) or path.startswith(sysconfig.get_path("stdlib") + os.sep)


def _spec_of(name: str) -> ModuleSpec | None:
    try:
        return find_spec(name) if name.isidentifier() else None
    except (ImportError, ValueError):
        return None


def _files_of(names: Iterable[str]) -> dict[str, str]:
    files = {place: path for name in _NEEDED for place, path in _members(_spec_of(name))}
    waiting, seen = set(names) - _NOT_THE_USERS, set(_NOT_THE_USERS)
    while waiting:
        seen.add(name := waiting.pop())
        spec = _spec_of(name)
        if spec is None or any(map(_is_installed, spec.submodule_search_locations or [spec.origin or ""])):
            continue
        for place, path in _members(spec):
            files[place] = path
            if path.suffix == ".py":
                waiting |= _imports(path) - seen
    return {place: str(path.absolute()) for place, path in files.items()}


def _members(spec: ModuleSpec | None) -> Iterator[tuple[str, Path]]:
    if spec is None:
        return
    if spec.submodule_search_locations is None:
        if spec.origin and os.path.isfile(spec.origin):
            yield spec.name + _suffix_of(spec.origin), Path(spec.origin)
        return
    # Any folder is a namespace package, also one that only has the name of some string in a pickle.
    takes_data = spec.origin is not None
    for top in reversed(list(spec.submodule_search_locations)):
        for folder, inner, names in os.walk(top):
            inner[:] = [each for each in inner if each.isidentifier() and each != "__pycache__"]
            for path in (Path(folder, name) for name in names if name.isprintable() and not name.startswith(".")):
                if not path.is_file():
                    continue
                if path.suffix in _CODE_SUFFIXES or (takes_data and path.stat().st_size <= _MOST_DATA_BYTES):
                    yield f"{spec.name}/{path.relative_to(top)}", path


def _suffix_of(path: str) -> str:
    """A module that was loaded from a path may have another name than its file."""
    _, dot, rest = os.path.basename(path).partition(".")
    return dot + rest if rest.endswith(("so", "pyc")) else ".py"


def _imports(path: Path) -> set[str]:
    return set(_imports_in(path.read_bytes()))


def _imports_in(source: bytes) -> Iterator[str]:
    for package, listed in _IMPORT.findall(source):
        for words in map(bytes.split, (package or listed).split(b",")):
            if words:
                yield words[0].partition(b".")[0].decode()

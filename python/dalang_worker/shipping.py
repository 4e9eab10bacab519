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
_PRIVATE_DATA = re.compile(
    r"dalang\.toml|id_(rsa|dsa|ecdsa|ed25519)|(credential|secret)s?(\..*)?|.*\.(env|key|p12|pfx|jks|keytab)",
    re.IGNORECASE,
)
"""The usual names of files with passwords and keys."""

# These also match a string that only looks so, at the price of a module too many.
_IMPORT = re.compile(rb"(?:^|[:;])[ \t]*(?:from[ \t]+(\w+)[\w.]*[ \t]+import|import[ \t]+([\w., \t]+))", re.MULTILINE)


def files_for_pickles(payloads: Sequence[bytes | memoryview]) -> dict[str, str]:
    """The paths of the files that these functions need, by their places in a folder on `sys.path`."""
    # Here, since a Python that only runs `main` may lack what that module imports.
    from dalang_worker.pickles import modules_of

    modules = {module for payload in payloads for module in modules_of(payload)}
    names = {module.partition(".")[0] for module in modules}
    if any(module.startswith("dalang_worker.dataset") for module in modules):
        names.update(_with_classes())
    return _files_of(names)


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
    # Any folder is a namespace package, so such a one may hold anything.
    takes_data = spec.origin is not None
    for top in reversed(list(spec.submodule_search_locations)):
        for folder, inner, names in os.walk(top):
            inner[:] = [each for each in inner if each.isidentifier() and each != "__pycache__"]
            for path in (Path(folder, name) for name in names if name.isprintable() and not name.startswith(".")):
                if not path.is_file():
                    continue
                if path.suffix in _CODE_SUFFIXES or (takes_data and _is_plain_data(path)):
                    yield f"{spec.name}/{path.relative_to(top)}", path


def _is_plain_data(path: Path) -> bool:
    if _PRIVATE_DATA.fullmatch(path.name) or path.stat().st_size > _MOST_DATA_BYTES:
        return False
    return path.suffix != ".pem" or b"PRIVATE KEY" not in path.read_bytes()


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

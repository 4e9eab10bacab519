"""Which of a program's files go to a cluster with its functions."""

import functools
import importlib
import sys

import pytest

from dalang_worker import pickles, shipping

_MODULE = """
import functools
class Point: ...
def plain(x): return x
@functools.cache
def cached(x): return x
"""


@pytest.fixture
def folder(tmp_path, monkeypatch):
    (tmp_path / "own_module.py").write_text(_MODULE)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name in ("own_module", "own_package"):
        sys.modules.pop(name, None)


def shipped(function):
    files = shipping.files_for_pickles([pickles.dump_function(function, meets_objects=False)])
    return {place for place in files if place.startswith("own_")}


def of_main(text, **names):
    """A function that belongs to no module, since this one imports much."""
    scope = {"__name__": "__main__", **names}
    exec(f"def function(row):\n    {text}", scope)
    return scope["function"]


@pytest.mark.parametrize("text", ["return row['own_module']", "return row.own_module", "own_module = 'own_module.x'"])
def test_a_module_is_not_shipped_for_a_name_like_its_own(folder, text):
    importlib.import_module("own_module")
    assert shipped(of_main(text)) == set()


@pytest.mark.parametrize(
    "text",
    [
        "import own_module",
        "def inner(): from own_module import plain",
        "import importlib; importlib.import_module('own_module')",
    ],
)
def test_a_module_that_a_function_imports_is_shipped(folder, text):
    assert shipped(of_main(text)) == {"own_module.py"}


def test_a_module_that_a_function_refers_to_is_shipped(folder):
    module = importlib.import_module("own_module")
    for value in (module, module.plain, module.cached, module.Point, [module.Point()], functools.partial(module.plain)):
        assert shipped(of_main("return value", value=value)) == {"own_module.py"}


def test_a_package_goes_without_its_secrets(folder):
    sent = ["__init__.py", "credentials.py", "rates.json", "authority.pem"]
    kept = [".env", "live.env", "dalang.toml", "id_rsa", "server.key", "credentials.json", "Secrets.yaml", "server.pem"]
    (folder / "own_package").mkdir()
    for name in sent + kept:
        (folder / "own_package" / name).write_text("-----BEGIN PRIVATE KEY-----" if name == "server.pem" else "")
    assert shipped(of_main("import own_package")) == {f"own_package/{name}" for name in sent}

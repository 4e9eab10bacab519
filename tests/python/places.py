"""Runs a test's functions in this process and in workers, and checks that they ran there."""

import subprocess
import sys
import textwrap

import pytest

import dalang

PLACES = ("python", "worker")


class Place:
    def __init__(self, name):
        self.name = name
        self.context = dalang.Context(settings={"prefer": name, "threads": 2})

    def sql(self, query):
        return self.context.sql(query)

    def check(self):
        assert {stage.platform for stage in self.context.last_report.stages} & set(PLACES) == {self.name}

    def collect(self, rows):
        result = rows.collect()
        self.check()
        return result

    def failure(self, rows, kind):
        with pytest.raises(kind) as raised:
            rows.collect()
        self.check()
        return raised.value


@pytest.fixture(scope="module", params=PLACES)
def place(request):
    made = Place(request.param)
    with made.context:
        yield made


def run_script(folder, text, *arguments):
    """What a script prints. Its classes and functions are those of `__main__`."""
    path = folder / "script.py"
    path.write_text(textwrap.dedent(text))
    done = subprocess.run([sys.executable, path, *arguments], cwd=folder, capture_output=True, text=True, timeout=100)
    assert done.returncode == 0, done.stderr
    return done.stdout

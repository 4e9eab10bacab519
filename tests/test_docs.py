"""Runs the `dalang` commands in the docs' console blocks, in the demo's folder, and compares the output they show.

A C++ block must be an excerpt of a test or an example, which are compiled and run.
"""

import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.waiting import PATIENCE_SECONDS

ROOT = Path(__file__).parent.parent
BLOCK = re.compile(r"^```console\n(.*?)^```", re.MULTILINE | re.DOTALL)
CPP_BLOCK = re.compile(r"^```cpp\n(.*?)^```", re.MULTILINE | re.DOTALL)
STEP = re.compile(r"^\$ ((?:.*\\\n)*.*)\n((?:(?!\$ ).*\n)*)", re.MULTILINE)


def examples(text):
    """Yields the line number and the (command, shown output) steps of each block that has only `dalang` commands."""
    for block in BLOCK.finditer(text):
        steps = STEP.findall(block[1])
        if steps and all(command.startswith("dalang") for command, _ in steps):
            yield text.count("\n", 0, block.start()) + 1, steps


def matches(shown, printed):
    """`...` stands for anything. Blanks at the end of a line do not count."""

    def tidy(text):
        return "\n".join(line.rstrip() for line in text.strip().splitlines())

    pieces = re.split(r"\n?\.\.\.\n?", tidy(shown))
    return re.fullmatch(".*".join(map(re.escape, pieces)), tidy(printed), re.DOTALL) is not None


def squeezed(code):
    return "\n".join(line.strip() for line in code.splitlines() if line.strip())


PAGES = [*ROOT.glob("README.md"), *sorted(ROOT.glob("docs/*.md"))]
EXAMPLES = [
    pytest.param(steps, id=f"{page.name}:{line}") for page in PAGES for line, steps in examples(page.read_text())
]
EXCERPTS = [
    pytest.param(code, id=f"{page.name}-{number}")
    for page in PAGES
    for number, code in enumerate(CPP_BLOCK.findall(page.read_text()), 1)
]


@pytest.fixture(scope="module")
def demo_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("demo")
    subprocess.run([sys.executable, ROOT / "examples/demo/demo.py", folder], check=True, stdout=subprocess.DEVNULL)
    return folder


@pytest.mark.parametrize("steps", EXAMPLES)
def test_example(dalang, demo_folder, pg, steps):
    shutil.copytree(demo_folder, dalang.folder, dirs_exist_ok=True)
    for command, shown in steps:
        run = subprocess.run(
            ["bash", "-o", "pipefail", "-c", command],
            cwd=dalang.folder,
            env=dalang.environment({"PG_URL": pg.target}),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=PATIENCE_SECONDS,
            check=False,
        )
        report = f"$ {command}\n{run.stdout}"
        assert (run.returncode != 0) == shown.startswith("error: "), report
        assert not shown.strip() or matches(shown, run.stdout), report


@pytest.mark.parametrize("code", EXCERPTS)
def test_cpp_block_is_an_excerpt_of_code_that_runs(code):
    sources = [*ROOT.glob("tests/api/*.cpp"), *ROOT.glob("examples/**/*.cpp")]
    found = any(squeezed(code) in squeezed(source.read_text()) for source in sources)
    assert found, code


def test_the_docs_have_examples():
    assert EXAMPLES
    assert EXCERPTS


def test_blocks_are_split_into_steps():
    text = "a\n```console\n$ dalang sql \\\n  -q f\n1\n$ dalang check\n```\n```console\n$ ./dev demo\n```\n"
    assert list(examples(text)) == [(2, [("dalang sql \\\n  -q f", "1\n"), ("dalang check", "")])]


def test_only_dots_match_loosely():
    assert matches("a\n...\nd in ... ms\n", "a  \nb\nc\nd in 12 ms\n")
    assert not matches("a\nc\n", "a\nb\nc\n")

"""A wrong function gives one short static_assert, and the rest of the pipeline adds nothing to it."""

import shutil
import subprocess
from pathlib import Path

import pytest

INCLUDE = Path(__file__).parents[2] / "include"
MOST_LINES = 24
MOST_BYTES = 3000

HEADER = """
#include <dalang/dalang.h>
using Numbers = dalang::Dataset<int64_t>;
using Words = dalang::Dataset<std::string>;
"""

# What each case gives is used further, as a program would use it.
PROGRAM = """
void use(Numbers numbers, Words words) {{
  auto wrong = {};
  Numbers next = wrong.map([](int64_t n) {{ return n; }}).filter([](auto n) {{ return n > 1; }});
  std::vector<int64_t> all = wrong.distinct().sort().limit(3).collect();
  for (int64_t n : wrong.collect()) all.push_back(n);
  auto used = numbers.map([](int64_t n, const std::vector<int64_t>&) {{ return n; }}, dalang::broadcast(wrong));
  auto looped = numbers.repeat(2, [&](Numbers) {{ return wrong; }});
}}
"""

CASES = {
    "parameter": ("numbers.map([](const std::string& s) { return s; })", "parameters do not fit"),
    "mutable": ("numbers.map([sum = 0L](int64_t n) mutable { return sum += n; })", "must not be mutable"),
    "no_element": ("numbers.map([](const int64_t& n) { return &n; })", "must give a number"),
    "no_range": ("numbers.flat_map([](int64_t n) { return n; })", "a range or an optional"),
    "no_bool": ("numbers.filter([](int64_t n) { return std::to_string(n); })", "must return bool"),
    "no_broadcast": ("numbers.map([](int64_t n, const std::vector<int64_t>&) { return n; }, numbers)", "broadcast("),
    "narrowing": ("numbers.reduce([](int64_t a, int64_t b) { return a * 0.5 + b; })", "a reducer must return"),
    "no_pairs": ("numbers.reduce_by_key(std::plus{})", "needs a dataset of std::pair"),
    "keys": ("numbers.join(words, std::identity{}, std::identity{})", "keys must have the same type"),
    "dangling": ("words.map([](std::string s) { return std::string_view(s); })", "by const reference"),
    "no_dataset": ("numbers.as<int*>()", "a dataset holds numbers"),
    "loop_state": ("numbers.repeat(3, [&](Numbers) { return words; })", "body must return datasets"),
}


@pytest.fixture(scope="module")
def compile_program(tmp_path_factory):
    compiler = Path(shutil.which("x86_64-conda-linux-gnu-g++"))
    command = [compiler, "-std=c++20", f"-I{INCLUDE}", "-isystem", compiler.parents[1] / "include"]
    folder = tmp_path_factory.mktemp("compile")
    (folder / "header.h").write_text(HEADER)
    subprocess.run([*command, "-x", "c++-header", "header.h"], cwd=folder, check=True)

    def compile_program(text):
        (folder / "user.cpp").write_text('#include "header.h"\n' + text)
        return subprocess.run([*command, "-fsyntax-only", "user.cpp"], cwd=folder, capture_output=True, text=True)

    yield compile_program
    (folder / "header.h.gch").unlink()


def test_a_right_function_compiles(compile_program):
    result = compile_program(PROGRAM.format("numbers.map([](int64_t n) { return n; })"))
    assert (result.returncode, result.stderr) == (0, "")


@pytest.mark.parametrize(("expression", "message"), CASES.values(), ids=CASES)
def test_a_mistake_gives_one_short_error(compile_program, expression, message):
    output = compile_program(PROGRAM.format(expression)).stderr
    errors = [line for line in output.splitlines() if "error:" in line]
    assert len(errors) == 1, output
    assert "static assertion failed: dalang: " in errors[0]
    assert message in errors[0]
    assert "user.cpp:4" in output
    assert len(output.splitlines()) <= MOST_LINES, output
    assert len(output.replace(str(INCLUDE), "")) <= MOST_BYTES, output

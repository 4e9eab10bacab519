"""The installed package."""

import shutil
import subprocess

import pytest


def output_of(*command, folder):
    return subprocess.run(command, cwd=folder, env={}, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_a_program_builds_against_it_and_runs(outside, package, tmp_path):
    assert output_of(outside / "consumer", "SELECT sum(area)::BIGINT FROM 'squares.arrow'", folder=tmp_path) == "14\n"
    assert str(package.prefix) in output_of(shutil.which("ldd"), outside / "consumer", folder=tmp_path)


def test_the_word_count_example_builds_on_its_own(package, tmp_path):
    (tmp_path / "text").write_text("to be or not to\n")
    assert output_of(package.build("examples/dataflow") / "word_count", "text", "1", folder=tmp_path) == "to 2\n"


def test_its_command_loads_a_plugin(package, sessionize, tmp_path):
    command = [package.prefix / "bin/dalang", "sql", "SELECT 1 AS n", "--set", f"plugins={sessionize}"]
    assert output_of(*command, folder=tmp_path) == "n\n1\n"


@pytest.mark.parametrize("version", ["0.0", "99"])
def test_it_does_not_pass_for_another_version(package, tmp_path, version):
    lines = ["cmake_minimum_required(VERSION 3.25)", "project(p CXX)", f"find_package(dalang {version} REQUIRED)"]
    (tmp_path / "CMakeLists.txt").write_text("\n".join(lines))
    configured = package.configure(tmp_path)
    assert configured.returncode != 0
    assert "considered but not accepted" in configured.stdout

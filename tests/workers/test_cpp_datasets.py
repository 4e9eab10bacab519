"""Datasets' lambdas in copies of their program. The scenes are in cpp_worker.cpp."""

import json
import os
import subprocess

import pytest

from tests.support.waiting import PATIENCE_SECONDS
from tests.support.worker_programs import command_of, is_running

COUNT = 20_000
PREFER = ("prefer", "worker")


def start(scene, *settings, **variables):
    command = [*command_of("c++"), scene, *settings]
    return subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_SECONDS, env=os.environ | variables)


class Scene:
    def __init__(self, *arguments, **variables):
        result = start(*arguments, **variables)
        assert result.returncode == 0, result.stderr
        pid, numbers, stats = result.stdout.split("\n", 2)
        self.pid, self.numbers = int(pid), [int(number) for number in numbers.split()]
        self.stages = [stage for stage in json.loads(stats)["stages"] if stage["platform"] == "worker"]


@pytest.mark.parametrize("arguments", [("pid", *PREFER), ("hinted",)])
def test_a_preference_or_a_hint_runs_it_in_copies(arguments):
    scene = Scene(*arguments)
    assert len(scene.numbers) == COUNT
    assert scene.pid not in scene.numbers
    assert not any(map(is_running, set(scene.numbers)))


@pytest.mark.parametrize("arguments", [("pid",), ("captures", *PREFER)])
def test_by_cost_or_with_captures_it_stays(arguments):
    scene = Scene(*arguments)
    assert (scene.numbers, scene.stages) == ([scene.pid] * COUNT, [])


def test_a_program_that_does_not_serve_is_never_started_again():
    scene = Scene("pid", *PREFER, NEVER_SERVE="1")
    assert (scene.numbers, scene.stages) == ([scene.pid] * COUNT, [])
    refused = start("hinted", NEVER_SERVE="1")
    assert refused.returncode == 1
    assert "serve_if_worker" in refused.stderr


@pytest.mark.parametrize(("name", "chain"), [("fused", "map -> map -> map"), ("views", "map -> map")])
def test_objects_pass_between_fused_lambdas_as_they_are(name, chain):
    scene = Scene(name, *PREFER)
    assert scene.numbers == [len(str(n)) for n in range(COUNT)]
    assert [stage["chains"] for stage in scene.stages] == [[f"this program: {chain}"]]


def test_each_part_is_ended():
    scene = Scene("parts", *PREFER)
    assert sum(scene.numbers) == sum(range(COUNT))
    assert len(scene.stages) == 1


def test_a_loop_broadcasts_anew_in_each_iteration():
    scene = Scene("loop", *PREFER)
    assert scene.numbers == [11]
    assert [stage["runs"] for stage in scene.stages] == [5]


@pytest.mark.parametrize(
    ("scene", "said"), [("fail", "three is not allowed"), ("panic", "not a std::exception"), ("crash", "signal 9")]
)
def test_an_exception_or_a_crash_is_a_function_error(scene, said):
    result = start(scene, *PREFER)
    assert result.returncode == 1
    assert result.stderr.startswith('FunctionError: the function of map "tried"')
    assert said in result.stderr

"""Runs examples/polyglot as its comment says."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from tests.support.command import attach
from tests.support.waiting import PATIENCE_SECONDS
from tests.support.worker_programs import ROOT, build_go

# Abroad: 1.5 kg for 15.38, and 12 kg for 60.00. Local: 1 kg for 4.49, and 2.5 kg for 5.98.
ANSWER = [("abroad", "13361", "75.38"), ("local", "3300", "10.47")]


@pytest.fixture(autouse=True)
def _example(dalang, pg):
    shutil.copytree(ROOT / "examples/polyglot", dalang.folder, dirs_exist_ok=True)
    shutil.copy(build_go("examples/polyglot", "postage"), dalang.folder)
    dalang.sql("-q", "setup.sql", *attach(pg=pg.target)).succeeded()


def test_the_json_plan(dalang, pg):
    result = dalang.run("run", "plan.json", "-c", "workers.toml", *attach(pg=pg.target), "--stats", "stats.json")
    assert result.rows == ANSWER
    stages = json.loads((dalang.folder / "stats.json").read_text())["stages"]
    assert any(stage["platform"] == "postgres" and "join" in " ".join(stage["operators"]).lower() for stage in stages)
    chains = [chain for stage in stages if stage["platform"] == "worker" for chain in stage["chains"]]
    assert chains == ["python: weigh", "go: price"]


def test_the_python_program(dalang, pg):
    printed = subprocess.check_output(
        [sys.executable, "postage_by_zone.py", pg.target],
        cwd=dalang.folder,
        env=dalang.environment(),
        text=True,
        timeout=PATIENCE_SECONDS,
    )
    assert re.findall(r"(abroad|local)\W+(\d+)\W+([\d.]+)", printed) == ANSWER
    assert re.search(r"(?im)^postgres: .*join", printed)
    assert re.search(r"(?m)^(python|worker): .*weigh", printed)
    assert re.search(r"(?m)^worker: .*go: price", printed)

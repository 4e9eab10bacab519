"""Runs JSON plans whose functions are those of trial_worker.py."""

import json
import sys
from pathlib import Path

from tests.support.command import settings

COMMAND = [sys.executable, str(Path(__file__).with_name("trial_worker.py"))]


def sql(text):
    return {"op": "sql", "text": text}


def numbers(count):
    return sql(f"SELECT range AS n FROM range({count})")


def call(function, worker="trial", **more):
    return {"op": "worker", "worker": worker, "function": function, **more}


class Trial:
    """Defines the workers `trial` and `other`, which are the same script but count as two programs."""

    def __init__(self, dalang):
        self.dalang = dalang
        self.log = dalang.folder / "log.jsonl"
        self.log.touch()
        self.env = {"TRIAL_LOG": str(self.log)}
        self.options = settings(
            "threads=2",
            f"workers.trial.command={json.dumps(COMMAND)}",
            f"workers.other.command={json.dumps(COMMAND)}",
            "workers.other.environment.GREETING=hello, world",
        )

    def write(self, *operators):
        """Each reads the one before it, unless it has `inputs` or is a source. The last is the result."""
        listed = []
        for operator in operators:
            is_source = operator["op"] in ("sql", "variable", "iteration", "table", "read_text")
            listed.append({"id": str(len(listed))} | ({} if is_source else {"inputs": [listed[-1]["id"]]}) | operator)
        plan = {"version": 1, "operators": listed, "sinks": [{"input": listed[-1]["id"]}]}
        (self.dalang.folder / "plan.json").write_text(json.dumps(plan))

    def run(self, *operators, options=()):
        self.write(*operators)
        result = self.dalang.run("run", "plan.json", *self.options, *options, "--stats", "stats.json", env=self.env)
        stats = self.dalang.folder / "stats.json"
        result.stats = json.loads(stats.read_text()) if stats.exists() else None
        return result

    def start(self, *operators, options=()):
        self.write(*operators)
        return self.dalang.start("run", "plan.json", *self.options, *options, env=self.env)

    def explain(self, *operators, options=()):
        self.write(*operators)
        return self.dalang.run("explain", "--plan", "plan.json", *self.options, *options, env=self.env).succeeded()

    def events(self, kind):
        lines = self.log.read_text().splitlines(keepends=True)
        return [event for line in lines if line.endswith("\n") and (event := json.loads(line))["event"] == kind]

    def pids(self, kind="start"):
        return {event["pid"] for event in self.events(kind)}

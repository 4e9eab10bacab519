"""Runs the `dalang` program as a user would."""

import json
import os
import shlex
import subprocess
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property

from tests.support.answers import parse_csv
from tests.support.waiting import PATIENCE_SECONDS


def attach(**targets):
    """`attach(pg=url)` is `-a pg=URL`."""
    return [word for name, target in targets.items() for word in ("-a", f"{name}={target}")]


def settings(*assignments):
    return [word for assignment in assignments for word in ("--set", assignment)]


@dataclass(repr=False)
class Result:
    command: list
    status: int
    output: bytes
    stderr: str
    stats: dict | None = None

    def __repr__(self):
        stages = "".join(f"\n{stage}" for stage in (self.stats or {}).get("stages", []))
        return f"$ {shlex.join(self.command)}\nexit status {self.status}\n{self.stderr}{stages}"

    def succeeded(self):
        assert self.status == 0, str(self)
        return self

    def failed(self, *fragments, status=1):
        """Asserts one clear message that holds each fragment, in any letter case."""
        assert self.status == status, str(self)
        assert self.problems.startswith("error: "), str(self)
        assert "\nerror: " not in self.problems, str(self)
        for sign_of_a_bug in ("stack trace", "internal error", "terminate called"):
            assert sign_of_a_bug not in self.stderr.lower(), str(self)
        for fragment in fragments:
            assert fragment.lower() in self.problems.lower(), str(self)
        return self

    @property
    def problems(self):
        """Standard error, without the lines that only say what was read and written."""
        return "".join(line for line in self.stderr.splitlines(keepends=True) if not line.startswith("info: "))

    @property
    def stdout(self):
        return self.output.decode()

    @cached_property
    def _records(self):
        return parse_csv(self.succeeded().stdout)

    @property
    def columns(self):
        return list(self._records[0])

    @property
    def rows(self):
        return self._records[1:]

    @property
    def value(self):
        ((value,),) = self.rows
        return value

    def json(self):
        return json.loads(self.succeeded().stdout)


class Dalang:
    """The program in one working folder, with none of the developer's own settings.

    The folder is also its home, and so holds its `state`. It learns nothing unless `--set learning.enabled=true` asks.
    """

    def __init__(self, folder):
        self.folder = folder

    @property
    def state(self):
        return self.folder / ".local/state/dalang"

    def environment(self, extra=None):
        withheld = ("DALANG_", "PG", "XDG_STATE_HOME")
        inherited = {name: value for name, value in os.environ.items() if not name.startswith(withheld)}
        return inherited | {"HOME": str(self.folder), "DALANG_LEARNING_ENABLED": "false"} | (extra or {})

    @contextmanager
    def start(self, *arguments, env=None, **streams):
        """Yields the running process, and kills it if the block leaves it running."""
        streams = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        command = ["dalang", *map(str, arguments)]
        with subprocess.Popen(command, cwd=self.folder, env=self.environment(env), **streams) as process:
            try:
                yield process
            finally:
                process.kill()

    def run(self, *arguments, stdin="", env=None):
        with self.start(*arguments, env=env) as process:
            output, errors = process.communicate(stdin.encode(), timeout=PATIENCE_SECONDS)
        return Result(process.args, process.returncode, output, errors.decode(errors="replace"))

    def sql(self, *arguments, **options):
        """Runs `dalang sql`, and reads its `--stats` file if it writes one."""
        stats = self.folder / "stats.json"
        result = self.run("sql", *arguments, "--stats", stats.name, **options)
        if stats.exists():
            result.stats = json.loads(stats.read_text())
            stats.unlink()
        return result

    def explain(self, *arguments):
        return self.run("explain", *arguments, "--format", "json").json()

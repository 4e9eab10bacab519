"""Runs many queries in one process, the program of tests/runner."""

import json
import os
import select
import shutil
import subprocess
import tempfile
from pathlib import Path

from tests.support.command import Dalang, Result, settings
from tests.support.waiting import PATIENCE_SECONDS

_HUNG = 124


class Runner:
    """A context with `targets` attached by name, and `options` as its settings. Learning is off unless they say so.

    After a crash or a hang the result has a status that the command never exits with, and the next query gets a new
    process.
    """

    def __init__(self, folder, options=None, *, patience=PATIENCE_SECONDS, **targets):
        self._folder = Path(folder)
        sources = {f"sources.{name}.target": target for name, target in targets.items()}
        self._settings = {"learning.enabled": False} | sources | (options or {})
        self._patience = patience
        self._process = None

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._stop()

    def sql(self, text, parameters=None, **job_settings):
        """As `Dalang.sql`. Parameters are text, like those of `--param`."""
        return self._ask(text, parameters or {}, job_settings, plan_only=False)

    def explain(self, text, parameters=None, **job_settings):
        return self._ask(text, parameters or {}, job_settings, plan_only=True).succeeded().stats

    def pin(self, text, parameters=None, **job_settings):
        """Plans the query. The result's output is the pinned plan."""
        return self._ask(text, parameters or {}, job_settings, plan_only=True, save_plan=True)

    def pinned_sql(self, plan, text, parameters=None, **job_settings):
        return self._ask(text, parameters or {}, job_settings, plan_only=False, pinned=plan)

    def _ask(self, text, parameters, job_settings, *, plan_only, **pinning):
        if self._process is None:
            self._start()
        output = Path(self._results.name) / "rows.csv"
        request = {"sql": text, "parameters": _texts(parameters), "settings": _texts(job_settings)}
        self._send(request | pinning | {"output": str(output), "plan_only": plan_only})
        # The command that does the same, for the messages of failed tests.
        command = ["dalang", "sql", text, *(f"--param={name}={value}" for name, value in parameters.items())]
        command += settings(*(f"{key}={value}" for key, value in _texts(self._settings | job_settings).items()))

        if not select.select([self._process.stdout], [], [], self._patience)[0]:
            self._process.kill()
            return Result(command, _HUNG, b"", f"no answer in {self._patience} s\n{self._stop()[1]}")
        if not (line := self._process.stdout.readline()):
            status, errors = self._stop()
            return Result(command, status, b"", errors)
        reply = json.loads(line)
        rows = output.read_bytes() if output.exists() else b""
        output.unlink(missing_ok=True)
        errors = f"error: {reply['error']}\n" if "error" in reply else ""
        return Result(command, reply["status"], rows, errors, json.loads(reply.get("report", "null")))

    def _start(self):
        self._errors = tempfile.TemporaryFile()  # noqa: SIM115
        self._results = tempfile.TemporaryDirectory(dir=_memory_folder())
        self._process = subprocess.Popen(
            ["dalang_runner"],
            cwd=self._folder,
            env=Dalang(self._folder).environment(),
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=self._errors,
        )
        self._send(_texts(self._settings))

    def _send(self, message):
        self._process.stdin.write(json.dumps(message).encode() + b"\n")
        self._process.stdin.flush()

    def _stop(self):
        """Returns the exit status and the standard error of the process, if there was one."""
        process, self._process = self._process, None
        if process is None:
            return None
        with self._errors, self._results:
            try:
                process.communicate(timeout=self._patience)
            finally:
                process.kill()
            self._errors.seek(0)
            return process.returncode, self._errors.read().decode(errors="replace")


def _memory_folder():
    """A result is synced to its disk, which takes longer than most queries do. None if there is no such folder."""
    folder = "/dev/shm"
    return folder if os.access(folder, os.W_OK) and shutil.disk_usage(folder).free > 1 << 30 else None


def _texts(values):
    return {key: str(value).lower() if isinstance(value, bool) else str(value) for key, value in values.items()}

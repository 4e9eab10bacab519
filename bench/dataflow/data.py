"""Generates each job's input with its expected answer, cached under .dev/dataflow."""

import hashlib
import json
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from bench.dataflow.jobs import Answer, Job, as_arguments
from tools.paths import RELEASE_BUILD, STATE
from tools.process import capture, lock, note

GENERATOR_TARGET = "dataflow_generate"

_FOLDER = STATE / "dataflow" / "data"
_GENERATOR_SOURCES = ("generate.cpp", "harness.h", "jobs.h", "random.h")


@dataclass(frozen=True)
class Input:
    """A file, and the answer that its job must give."""

    file: Path
    expected: Answer


def generate(job: Job, scale: float) -> Input:
    """The job's input, made again when the generator or the job's settings have changed."""
    size = job.size_at(scale)
    file = _FOLDER / f"{job.name}-{size}"
    # Written last, so an interrupted run starts again.
    stamp = file.with_suffix(".json")
    arguments = [job.name, *as_arguments({"size": size, **job.settings})]
    recipe = _fingerprint(arguments)
    with lock("dataflow-data"):
        if not (file.exists() and stamp.exists() and json.loads(stamp.read_text())["recipe"] == recipe):
            note(f"generating the input of {job.name}")
            _FOLDER.mkdir(parents=True, exist_ok=True)
            stamp.unlink(missing_ok=True)
            answer = capture([RELEASE_BUILD / "bin" / GENERATOR_TARGET, *arguments, f"output={file}"])
            stamp.write_text(json.dumps({"recipe": recipe, "expected": json.loads(answer)}))
        return Input(file, json.loads(stamp.read_text())["expected"])


@contextmanager
def repeated_text(text: Input, times: int) -> Iterator[Input]:
    """A temporary file with the text several times over. It has the same vocabulary, and so an answer of equal size."""
    with tempfile.TemporaryDirectory(dir=_FOLDER) as folder:
        file = Path(folder, "text")
        with file.open("wb") as target:
            for _ in range(times):
                with text.file.open("rb") as source:
                    shutil.copyfileobj(source, target)
        totals = {name: text.expected[name] * times % 2**64 for name in ("words", "checksum")}
        yield Input(file, {**text.expected, **totals})


def _fingerprint(arguments: list[str]) -> str:
    sources = [Path(__file__).with_name(name).read_text() for name in _GENERATOR_SOURCES]
    return hashlib.sha256(json.dumps([arguments, sources]).encode()).hexdigest()

"""What the tests of functions on Spark share."""

import json
import shutil
from pathlib import Path

from tests.support.worker_programs import command_of


def hidden_worker(spark, language):
    """The command of a conformance worker, in a place that Spark cannot see."""
    command = command_of(language)
    if language == "go":
        return [shutil.copy(command[0], spark.new_hidden_folder())]
    # Spark sees neither the build, nor this Python.
    return command


def on_spark(spark, **more):
    settings = {"spark.remote": spark.url, "prefer": "spark"}
    return settings | {key: json.dumps(value) if isinstance(value, list) else value for key, value in more.items()}


def spark_chains(context):
    """Those of the last job, none of whose functions may have run elsewhere."""
    stages = [stage for stage in context.last_report.stages if stage.chains]
    assert {stage.platform for stage in stages} == {"spark"}
    return [chain for stage in stages for chain in stage.chains]


def processes_with(variable):
    """The live processes that were started with `NAME=value`."""
    found = []
    for path in Path("/proc").glob("[0-9]*/environ"):
        try:
            if variable.encode() in path.read_bytes().split(b"\0"):
                found.append(int(path.parent.name))
        except OSError:
            continue
    return found

"""The cluster that both sides use, and how to tell that a job ran there."""

from collections.abc import Iterable, Mapping
from typing import Any

from bench.measure import RunFailed
from tools.maven import jar
from tools.spark import SparkServer, postgres_driver

WORKERS = 2
# These drive a loop, and compute nothing.
_CONTROL = {"loop", "variable"}


def new_cluster() -> SparkServer:
    """With the JDBC drivers that the peer needs."""
    drivers = f"{postgres_driver()}:{jar('org.xerial', 'sqlite-jdbc', '3.50.3.0')}"
    return SparkServer({f"spark.{side}.extraClassPath": drivers for side in ("driver", "executor")}, workers=WORKERS)


def preferring(cluster: SparkServer) -> dict[str, str]:
    """The settings that send all to the cluster, with neither the developer's run log nor their cost profile."""
    return {"spark.remote": cluster.url, "prefer": "spark", "learning.enabled": "false", "state.directory": ""}


def check_ran_on_spark(stages: Iterable[Mapping[str, Any]], *, except_for: Iterable[str] = ()) -> None:
    """Raises RunFailed unless Spark ran every operator, other than those with these names."""
    allowed = _CONTROL.union(except_for)
    platforms = set()
    for stage in stages:
        platforms.add(stage["platform"])
        if stage["platform"] != "spark" and not allowed >= set(stage["operators"]):
            raise RunFailed(f"{', '.join(stage['operators'])} ran on {stage['platform']}")
    if "spark" not in platforms:
        raise RunFailed("nothing ran on Spark")

"""Builds the Spark peer under .dev/dataflow, with the machine's Maven and JDK."""

import os
import shutil
from functools import cache
from pathlib import Path

from tools.paths import STATE
from tools.process import Command, DevError, capture, lock, note, run

_SOURCES = Path(__file__).with_name("spark")
_BUILD = STATE / "dataflow" / "spark"
_REPOSITORY = STATE / "dataflow" / "maven"

# Unless it is given these, Spark looks for an address of the machine that others can reach.
_ENVIRONMENT = ("SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost")
# A heap that never has to grow, and the collector with the best throughput.
_JVM_OPTIONS = ("-Xms4g", "-Xmx4g", "-XX:+UseParallelGC")
_OPENED_PACKAGES = ("java.lang", "java.lang.invoke", "java.nio", "java.util", "sun.nio.ch")


@cache
def spark_peer() -> Command:
    """The command that starts the peer, after fetching Spark and compiling if need be."""
    if missing := [tool for tool in ("mvn", "javac", "java") if not shutil.which(tool)]:
        raise DevError(
            f"the Spark peer needs Maven and JDK 17 or 21, and PATH has no {', '.join(missing)}; "
            "install them, or leave Spark out with --contender dalang handwritten"
        )
    with lock("dataflow-spark"):
        libraries = _libraries()
        source, compiled = _SOURCES / "SparkPeer.java", _BUILD / "SparkPeer.class"
        if not _is_newer(compiled, source, _SOURCES / "pom.xml"):
            note("compiling the Spark peer")
            capture(["javac", "--release", "17", "-proc:none", "-cp", libraries, "-d", _BUILD, source])
    return [
        *("env", *_ENVIRONMENT, "java", *_JVM_OPTIONS),
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _OPENED_PACKAGES),
        f"-Dlog4j2.configurationFile={(_SOURCES / 'log4j2.properties').as_uri()}",
        *("-cp", f"{_BUILD}{os.pathsep}{libraries}", "SparkPeer"),
    ]


def _libraries() -> str:
    pom, listing = _SOURCES / "pom.xml", _BUILD / "classpath"
    if not _is_newer(listing, pom):
        note("fetching Spark with Maven")
        listing.unlink(missing_ok=True)
        options = [f"-Dmaven.repo.local={_REPOSITORY}", f"-Dmdep.outputFile={listing}"]
        run(["mvn", "--batch-mode", "--quiet", "--file", pom, *options, "dependency:build-classpath"])
    return listing.read_text().strip()


def _is_newer(product: Path, *sources: Path) -> bool:
    return product.exists() and all(product.stat().st_mtime > source.stat().st_mtime for source in sources)

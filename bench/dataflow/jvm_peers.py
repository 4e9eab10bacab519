"""Builds the Wayang and Spark peers under .dev/dataflow, with the machine's Maven and JDK."""

import os
import shutil
from functools import cache
from pathlib import Path
from xml.etree import ElementTree

from tools.paths import STATE
from tools.process import Command, DevError, capture, lock, note, run

_SOURCES = Path(__file__).with_name("jvm")
_BUILDS = STATE / "dataflow"
_REPOSITORY = _BUILDS / "maven"

# A heap that never has to grow, and the collector with the best throughput.
_JVM_OPTIONS = ("-Xms4g", "-Xmx4g", "-XX:+UseParallelGC")
# Unless it is given these, Spark looks for an address of the machine that others can reach.
_SPARK_ENVIRONMENT = ("SPARK_LOCAL_IP=127.0.0.1", "SPARK_LOCAL_HOSTNAME=localhost")
_SPARK_OPENED_PACKAGES = ("java.lang", "java.lang.invoke", "java.nio", "java.util", "sun.nio.ch")
# It writes only errors, and to standard error.
_SIMPLE_LOGGER = "-Dlog4j2.loggerContextFactory=org.apache.logging.log4j.simple.SimpleLoggerContextFactory"

WAYANG_VERSION = ElementTree.parse(_SOURCES / "wayang" / "pom.xml").findtext("{*}properties/{*}wayang.version")


def wayang_peer() -> Command:
    """The command that starts the peer, after fetching Wayang and compiling if need be."""
    return ["java", *_JVM_OPTIONS, _SIMPLE_LOGGER, "-cp", _build("Wayang"), "WayangPeer"]


def spark_peer() -> Command:
    """The command that starts the peer, after fetching Spark and compiling if need be."""
    return [
        *("env", *_SPARK_ENVIRONMENT, "java", *_JVM_OPTIONS),
        *(f"--add-opens=java.base/{package}=ALL-UNNAMED" for package in _SPARK_OPENED_PACKAGES),
        f"-Dlog4j2.configurationFile={(_SOURCES / 'spark' / 'log4j2.properties').as_uri()}",
        *("-cp", _build("Spark"), "SparkPeer"),
    ]


@cache
def _build(peer: str) -> str:
    """Returns the peer's class path."""
    if missing := [tool for tool in ("mvn", "javac", "java") if not shutil.which(tool)]:
        raise DevError(
            f"the {peer} peer needs Maven and JDK 17 or 21, and PATH has no {', '.join(missing)}; "
            "install them, or leave the JVM peers out with --contender dalang handwritten"
        )
    folder, build = _SOURCES / peer.lower(), _BUILDS / peer.lower()
    pom, sources = folder / "pom.xml", [*_SOURCES.glob("*.java"), *folder.glob("*.java")]
    with lock("dataflow-jvm"):
        libraries = _libraries(peer, pom, build / "classpath")
        if not _is_newer(build / f"{peer}Peer.class", pom, *sources):
            note(f"compiling the {peer} peer")
            capture(["javac", "--release", "17", "-proc:none", "-cp", libraries, "-d", build, *sources])
    return f"{build}{os.pathsep}{libraries}"


def _libraries(peer: str, pom: Path, listing: Path) -> str:
    if not _is_newer(listing, pom):
        note(f"fetching {peer} with Maven")
        listing.unlink(missing_ok=True)
        options = [f"-Dmaven.repo.local={_REPOSITORY}", f"-Dmdep.outputFile={listing}"]
        run(["mvn", "--batch-mode", "--quiet", "--file", pom, *options, "dependency:build-classpath"])
    return listing.read_text().strip()


def _is_newer(product: Path, *sources: Path) -> bool:
    return product.exists() and all(product.stat().st_mtime > source.stat().st_mtime for source in sources)

"""Jars from Maven's central repository, fetched into .dev on first need."""

import shutil
from pathlib import Path

from tools.conda import CondaEnvironment
from tools.paths import STATE
from tools.process import Command, capture, lock, note

_REPOSITORY = STATE / "maven"
_OWN_MAVEN = CondaEnvironment("maven-program", ("maven=3.9.16", "openjdk=17"))


def jar(group: str, artifact: str, version: str) -> Path:
    """The path of one jar, without those that it depends on."""
    path = _REPOSITORY.joinpath(*group.split("."), artifact, version, f"{artifact}-{version}.jar")
    with lock("maven"):
        if not path.exists():
            note(f"fetching {path.name}")
            options = [f"-Dartifact={group}:{artifact}:{version}", "-Dtransitive=false"]
            capture([*_maven(), "--batch-mode", "dependency:get", f"-Dmaven.repo.local={_REPOSITORY}", *options])
    return path


def _maven() -> Command:
    """The machine's own comes first, since it knows the machine's mirrors and certificates."""
    if shutil.which("mvn"):
        return ["mvn"]
    prefix = _OWN_MAVEN.prefix()
    return ["env", f"JAVA_HOME={prefix / 'lib' / 'jvm'}", prefix / "bin" / "mvn"]

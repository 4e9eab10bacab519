"""The account that PostgreSQL runs under, and the files that this account can reach.

PostgreSQL refuses to run as root, so root runs it as `nobody`. That user may be unable to enter the checkout (under
/root, say). The server's programs and data then live in the system's temporary folder, behind a link in .dev.
"""

import functools
import json
import os
import pwd
import re
import shutil
import subprocess
import tempfile
from pathlib import Path

from tools.paths import ENV, ENV_BIN, STATE
from tools.process import Command, DevError, capture, lock

_PROGRAMS = ("initdb", "pg_ctl", "postgres")


def run_as_server(program: str, *arguments: str | Path) -> None:
    """Runs one of PostgreSQL's programs under the server's account."""
    done = _run([_program_folder() / program, *arguments])
    if done.returncode != 0:
        raise DevError(f"{program} failed:\n{done.stderr.strip()}")


def give_to_server(path: Path) -> None:
    """Makes the server's account the owner of a file or folder."""
    if account := _account():
        os.chown(path, account.pw_uid, account.pw_gid)


@functools.cache
def server_home() -> Path:
    """A lasting folder that the server's account can enter."""
    home = STATE / "postgres"
    with lock("postgres-home"):
        if not home.exists():
            home.unlink(missing_ok=True)  # A link whose target was cleaned away.
            if _can_enter(STATE):
                home.mkdir()
            else:
                home.symlink_to(tempfile.mkdtemp(prefix="dalang-postgres-"))
            home.chmod(0o755)
    return home.resolve()


def _account() -> pwd.struct_passwd | None:
    return pwd.getpwnam("nobody") if os.geteuid() == 0 else None


def _run(command: Command) -> subprocess.CompletedProcess[str]:
    account = _account()
    return subprocess.run(
        command,
        user=account.pw_uid if account else None,
        group=account.pw_gid if account else None,
        extra_groups=[] if account else None,
        # The caller's PG* variables and locale must not shape the server.
        env={"PATH": os.defpath, "LC_ALL": "C.UTF-8", "TZ": "UTC"},
        cwd="/",
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        check=False,
    )


def _can_enter(folder: Path) -> bool:
    return _run(["test", "-x", folder]).returncode == 0


@functools.cache
def _program_folder() -> Path:
    if _can_enter(ENV_BIN):
        return ENV_BIN
    copy = server_home() / f"programs-{(ENV / 'environment.yml').stat().st_mtime_ns}"
    with lock("postgres-home"):
        if not (copy / "complete").exists():
            _copy_installation(copy)
            (copy / "complete").touch()
    return copy / "bin"


def _copy_installation(target: Path) -> None:
    """Copies the server's part of the environment: programs, modules, their libraries, data files and time zones."""
    programs = [ENV_BIN / name for name in _PROGRAMS]
    packaged = [*_package_files("postgresql"), *_package_files("libpq")]
    modules = [file for file in packaged if file.suffix == ".so"]
    shared = [file for file in packaged if file.is_relative_to(ENV / "share")]
    linked = {
        Path(os.path.normpath(path)) for path in re.findall(r"=> (/.*) \(", capture(["ldd", *programs, *modules]))
    }
    for file in {*programs, *modules, *shared, *linked, *_package_files("tzdata")}:
        if file.is_relative_to(ENV) and file.is_file():
            copy = target / file.relative_to(ENV)
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
    for path in (target, *target.rglob("*")):
        path.chmod(0o755)
    for name in _PROGRAMS:
        _relocate(target / "bin" / name, target)


def _package_files(name: str) -> list[Path]:
    record = next((ENV / "conda-meta").glob(f"{name}-[0-9]*.json"))
    return [ENV / file for file in json.loads(record.read_text())["files"]]


def _relocate(program: Path, prefix: Path) -> None:
    """Rewrites compiled-in paths the way conda's installers do: in place, within the padding that follows each."""

    def relocated(match: re.Match[bytes]) -> bytes:
        text = match[0].rstrip(b"\0").replace(bytes(ENV), bytes(prefix))
        if len(text) >= len(match[0]):
            raise DevError(f"the path {prefix} is too long for PostgreSQL; set TMPDIR to a shorter one")
        return text.ljust(len(match[0]), b"\0")

    program.write_bytes(re.sub(re.escape(bytes(ENV)) + b"[^\0]*\0+", relocated, program.read_bytes()))

"""Which files the project has, and which of them changed, according to git."""

from pathlib import Path

from tools.paths import ROOT
from tools.process import DevError, capture


def project_files() -> list[Path]:
    """Tracked files and new ones that are not ignored, relative to the root."""
    return _listed("ls-files", "--cached", "--others", "--exclude-standard")


def go_modules() -> list[Path]:
    """The folders that have a go.mod, relative to the root."""
    return [file.parent for file in project_files() if file.name == "go.mod"]


def changed_files() -> list[Path]:
    """Files that differ from the upstream branch or, when level with it, from the commit before the last."""
    base = _base_commit()
    if base is None:
        return project_files()
    return sorted({*_listed("diff", "--name-only", base), *_listed("ls-files", "--others", "--exclude-standard")})


def _base_commit() -> str | None:
    head = _git("rev-parse", "--verify", "HEAD")
    for upstream in ("origin/main", "@{upstream}"):
        base = _git("merge-base", "HEAD", upstream)
        if base and base != head:
            return base
    return _git("rev-parse", "--verify", "HEAD~1")


def _git(*arguments: str) -> str | None:
    try:
        return capture(["git", *arguments]).strip()
    except DevError:
        return None


def _listed(command: str, *arguments: str) -> list[Path]:
    names = capture(["git", command, "-z", *arguments]).split("\0")
    return sorted(Path(name) for name in names if (ROOT / name).is_file())

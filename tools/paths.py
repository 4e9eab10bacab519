"""Where things live in a checkout."""

from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
STATE = ROOT / ".dev"
ENV = STATE / "env"
ENV_BIN = ENV / "bin"
RELEASE_BUILD = ROOT / "build" / "release"
SANITIZE_BUILD = ROOT / "build" / "sanitize"
DALANG = RELEASE_BUILD / "bin" / "dalang"
PYTHON_MODULE = RELEASE_BUILD / "python" / "built" / "_core.abi3.so"
DEFAULT_SHARED = ROOT.parent / "shared"

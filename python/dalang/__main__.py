"""`python -m dalang`: the `dalang` command."""

import os
import sys
from pathlib import Path

if __name__ == "__main__":
    program = Path(__file__).with_name("_bundle") / "bin" / "dalang"
    if not program.exists():
        sys.exit(f"error: {program} is missing: only a wheel has the command inside the package.")
    os.execv(program, ["dalang", *sys.argv[1:]])

"""Where other people's test data is, when this machine has it."""

import os
from pathlib import Path


def folder(name):
    return Path(os.environ["TEST_SHARED_DIR"], name).resolve()


def has(name):
    return bool(os.environ.get("TEST_SHARED_DIR")) and folder(name).is_dir()

"""Installs conda-forge packages through py-rattler, for a machine with no conda-family installer.

Usage: rattler_install.py PREFIX SPEC...  It runs on the machine's own Python, before the environment exists.
"""

import asyncio
import sys

import rattler


async def _install(prefix: str, specs: list[str]) -> None:
    records = await rattler.solve(["conda-forge"], specs, virtual_packages=rattler.VirtualPackage.detect())
    await rattler.install(records, target_prefix=prefix, show_progress=sys.stderr.isatty())


if __name__ == "__main__":
    asyncio.run(_install(sys.argv[1], sys.argv[2:]))

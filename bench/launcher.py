"""Runs a command and writes its wall time and peak memory as JSON. Usage: launcher.py REPORT TIMEOUT COMMAND...

This is a process of its own because Linux starts a child's peak memory at that of its parent.
"""

import json
import os
import signal
import sys
import time


def main(report: str, timeout_seconds: int, command: list[str]) -> int:
    start = time.perf_counter()
    pid = os.posix_spawnp(command[0], command, os.environ)
    for number in (signal.SIGALRM, signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os.kill(pid, signal.SIGKILL))
    signal.alarm(timeout_seconds)
    _, status, usage = os.wait4(pid, 0)
    wall_ms = (time.perf_counter() - start) * 1000
    signal.alarm(0)
    with open(report, "w") as file:
        json.dump({"wall_ms": wall_ms, "peak_mb": usage.ru_maxrss * 1024 / 1e6}, file)
    if os.WIFSIGNALED(status):
        print(f"{signal.strsignal(os.WTERMSIG(status))} after {wall_ms / 1000:.0f} s", file=sys.stderr)
    return 0 if status == 0 else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], int(sys.argv[2]), sys.argv[3:]))

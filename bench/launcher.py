"""Runs a command and writes its wall time and peak memory as JSON. Usage: launcher.py REPORT SECONDS COMMAND...

After SECONDS it interrupts the command, which can then cancel its work on a server, and a while later it kills it.
This is a process of its own because Linux starts a child's peak memory at that of its parent.
"""

import json
import os
import signal
import sys
import time

_SECONDS_TO_STOP = 10


def main(report: str, seconds: float, command: list[str]) -> int:
    start = time.perf_counter()
    pid = os.posix_spawnp(command[0], command, os.environ)
    stopped = False

    def stop(*_: object) -> None:
        nonlocal stopped
        os.kill(pid, signal.SIGKILL if stopped else signal.SIGINT)
        stopped = True

    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda *_: os.kill(pid, signal.SIGKILL))
    signal.signal(signal.SIGALRM, stop)
    signal.setitimer(signal.ITIMER_REAL, seconds, _SECONDS_TO_STOP)
    # It is reaped only once the timer is off, so that a late signal still finds it.
    os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    wall_ms = (time.perf_counter() - start) * 1000
    signal.signal(signal.SIGALRM, signal.SIG_IGN)
    _, status, usage = os.wait4(pid, 0)
    with open(report, "w") as file:
        json.dump(
            {"wall_ms": wall_ms, "peak_mb": usage.ru_maxrss * 1024 / 1e6, "stopped": stopped and status != 0}, file
        )
    if os.WIFSIGNALED(status):
        print(f"{signal.strsignal(os.WTERMSIG(status))} after {wall_ms / 1000:.0f} s", file=sys.stderr)
    return 0 if status == 0 or stopped else 1


if __name__ == "__main__":
    sys.exit(main(sys.argv[1], float(sys.argv[2]), sys.argv[3:]))

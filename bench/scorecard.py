"""Collects a benchmark's figures beside their targets."""

from tools.process import DevError

NOISE_MS = 20


def slowdown(ms: float, other_ms: float) -> float:
    """How many times longer `ms` is. A gap too small to measure counts as none."""
    return 1 if abs(ms - other_ms) < NOISE_MS else ms / other_ms


class Scorecard:
    """`passed` stays true until a target is missed or a run fails."""

    def __init__(self) -> None:
        self._lines: list[str] = []
        self.passed = True

    def record(self, subject: str, figure: str, target: str, *, met: bool) -> None:
        self._lines.append(f"{subject:<58} {figure:>10}   {target:<12} {'ok' if met else 'MISSED'}")
        self.passed &= met

    def ratio(self, subject: str, ours: float, theirs: float, *, at_most: float) -> None:
        self.record(subject, f"{ours / theirs:.2f}x", f"<= {at_most:.2f}x", met=ours <= theirs * at_most)

    def speedup(self, subject: str, ours: float, theirs: float, *, at_least: float) -> None:
        self.record(subject, f"{theirs / ours:.2f}x", f">= {at_least:.2f}x", met=theirs >= ours * at_least)

    def under(self, subject: str, value: float, limit: float, unit: str) -> None:
        self.record(subject, f"{value:.1f} {unit}", f"< {limit:g} {unit}", met=value < limit)

    def all_of(self, subject: str, count: int, total: int) -> None:
        self.record(subject, f"{count} of {total}", "all", met=count == total)

    def inform(self, subject: str, figure: str) -> None:
        """Adds a figure that has no target."""
        self._lines.append(f"{subject:<58} {figure:>10}")

    def fail(self, subject: str, reason: object) -> None:
        self._lines.append(f"{subject} FAILED: {reason}")
        self.passed = False

    def conclude(self) -> None:
        """Prints it, and raises DevError unless it passed."""
        print(f"\n{self}", flush=True)
        if not self.passed:
            raise DevError("a run failed, an answer was wrong or a target was missed")

    def __str__(self) -> str:
        return "\n".join([f"{'Summary':<58} {'figure':>10}   target", *self._lines])

"""The platforms that inherit the conformance suite, and the one place where their gaps are declared.

A gap is a reason with the names of the cases it covers:

    gaps={"has no stable sort of NaN": ["ordering/nan-and-infinity", "upload/temp_table/double"]}

Such a case still runs and must give the right rows, but not wholly on the platform. Once it does run there, the test
fails until the gap is deleted. `upload/CHANNEL/TYPE` names a round trip in test_channels.py.
"""

from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field

from tests.support.stores import ParquetFolder, SqliteFile


@dataclass(frozen=True)
class Platform:
    kind: str
    # Takes the PostgreSQL server and an empty folder. Returns a context manager that yields an empty store.
    open_store: Callable
    gaps: dict[str, list[str]] = field(default_factory=dict)

    def check_gap(self, name, ran_there, evidence):
        reason = next((reason for reason, names in self.gaps.items() if name in names), None)
        if reason is None:
            assert ran_there, f"{name} did not run on {self.kind}, which declares no such gap\n{evidence}"
        else:
            assert not ran_there, f"{name} now runs on {self.kind}: delete it from the gap {reason!r}"


DUCKDB = Platform(
    kind="duckdb",
    open_store=lambda server, folder: nullcontext(ParquetFolder(folder)),
    gaps={},
)

POSTGRES = Platform(
    kind="postgres",
    open_store=lambda server, folder: server.database(),
    gaps={},
)

SQLITE = Platform(
    kind="sqlite",
    # NOCASE gives wrong rows wherever the generated SQL leaves a collation to the column.
    open_store=lambda server, folder: nullcontext(SqliteFile(folder / "data.db", text_type="TEXT COLLATE NOCASE")),
    gaps={},
)

PLATFORMS = [DUCKDB, POSTGRES, SQLITE]

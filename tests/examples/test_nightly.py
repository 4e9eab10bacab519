"""Runs examples/nightly as its comment says."""

import csv
import shutil
from pathlib import Path

import openpyxl
import pytest

from tests.statements.databases import postgres_target, sqlite_target

EXAMPLE = Path(__file__).parents[2] / "examples/nightly"
DAY = "2025-03-14"
RECEIPTS = [
    ("P-9001", DAY, "00417", "Müller & Söhne", 1250),
    ("P-9002", DAY, "00418", "Café Zoë", 89.9),
    ("P-9003", DAY, "00419", "Nordlicht AB", 7500),
    ("P-9004", DAY, "00419", "Nordlicht AB", -120.5),
]


class Nightly:
    def __init__(self, dalang, database):
        self._dalang = dalang
        self._database = database
        self.workbook = dalang.folder / f"balances-{DAY}.xlsx"
        shutil.copytree(EXAMPLE, dalang.folder, dirs_exist_ok=True)
        self._run("setup.sql").succeeded()

    def _run(self, script, *options):
        return self._dalang.sql("-q", script, "-a", f"shop={self._database.target}", *options)

    def run(self):
        return self._run("nightly.sql", "--param", f"day={DAY}", "--timeout", "10min")

    def receipts(self):
        return self._database.rows("SELECT * FROM receipts")

    def edit_export(self, *replacements):
        export = self._dalang.folder / f"exports/payments-{DAY}.csv"
        for old, new in replacements:
            assert old in export.read_bytes()
            export.write_bytes(export.read_bytes().replace(old, new))


@pytest.fixture(params=["postgres", "sqlite"])
def nightly(request, dalang, tmp_path):
    if request.param == "sqlite":
        return Nightly(dalang, sqlite_target(tmp_path / "shop.db"))
    return Nightly(dalang, postgres_target(request.getfixturevalue("pg")))


def table_changes(result):
    writes = result.succeeded().stats["writes"]
    return sum(
        write[count] for write in writes if write["action"] != "write" for count in ("inserted", "updated", "deleted")
    )


def test_it_is_safe_to_run_twice(nightly, tmp_path):
    assert table_changes(nightly.run()) == 4
    again = nightly.run()

    assert (table_changes(again), again.stats["rows_rejected"]) == (0, 1)
    assert nightly.receipts() == RECEIPTS
    assert list(openpyxl.load_workbook(nightly.workbook)["Balances"].values) == [
        ("invoice", "customer", "total", "paid", "open"),
        ("00417", "Müller & Söhne", 1250, 1250, 0),
        ("00418", "Café Zoë", 89.9, 89.9, 0),
        ("00419", "Nordlicht AB", 12000, 7379.5, 4620.5),
    ]
    with (tmp_path / f"rejects-{DAY}.csv").open(encoding="utf-8") as file:
        assert [row["line"] for row in csv.DictReader(file)] == ["10"]


def test_a_corrected_export_replaces_its_day(nightly):
    nightly.run().succeeded()
    nightly.edit_export((b"P-9004", b"P-9006"))
    assert table_changes(nightly.run()) == 2
    assert [reference for reference, *_ in nightly.receipts()] == ["P-9001", "P-9002", "P-9003", "P-9006"]


@pytest.mark.parametrize(
    ("edits", "fragments"),
    [
        ([(b"00418", b"00999")], ["unknown invoices", "00999"]),
        ([(b"P-9002", b"P-9001")], ["duplicate key", "P-9001"]),
        ([(b"P-9003;00419", b"P-9007;00420")], ["overpaid", "00420"]),
    ],
)
def test_a_bad_export_changes_nothing(nightly, edits, fragments):
    nightly.run().succeeded()
    workbook = nightly.workbook.read_bytes()
    nightly.edit_export(*edits)

    result = nightly.run()

    assert result.status == 1
    assert all(fragment in result.stderr for fragment in fragments), result
    assert (nightly.receipts(), nightly.workbook.read_bytes()) == (RECEIPTS, workbook)

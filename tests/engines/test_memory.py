"""Work that is bigger than `memory.limit`."""

import stat
import subprocess

from tests.support.answers import connect
from tests.support.command import settings
from tests.support.waiting import PATIENCE_SECONDS, wait_until

ROWS = 3_500_000


def test_sort_bigger_than_memory(dalang, tmp_path):
    connection = connect()
    keys = f"SELECT lpad((i * 7919 % {ROWS})::VARCHAR, 7, '0') || repeat('x', 90) AS k FROM range({ROWS}) t(i)"
    connection.sql(keys).write_parquet(str(tmp_path / "in.parquet"))
    (tmp_path / "spill").mkdir()
    limits = settings("threads=1", "memory.limit=280MB", "temp.directory=spill")

    dalang.sql("SELECT k[:7]::INTEGER AS n FROM 'in.parquet' ORDER BY k", "-o", "out.csv", *limits).succeeded()

    with (tmp_path / "out.csv").open() as lines:
        assert next(lines) == "n\n"
        assert sum(int(line) == position for position, line in enumerate(lines)) == ROWS
    assert not list((tmp_path / "spill").iterdir())


def test_spill_folder_is_private(dalang, tmp_path):
    spill = tmp_path / "spill"
    spill.mkdir()
    # The result is more than a pipe holds, so the job lasts until it is read.
    with dalang.start(
        "sql", "FROM range(500000)", *settings("temp.directory=spill"), stdout=subprocess.PIPE
    ) as process:
        wait_until(lambda: any(spill.iterdir()), "the folder is made")
        assert [stat.S_IMODE(folder.stat().st_mode) for folder in spill.iterdir()] == [0o700]
        process.communicate(timeout=PATIENCE_SECONDS)
    assert not list(spill.iterdir())

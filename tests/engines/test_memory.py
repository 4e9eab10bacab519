"""Work that is bigger than `memory.limit`."""

from tests.support.answers import connect
from tests.support.command import settings

ROWS = 2_000_000


def test_sort_bigger_than_memory(dalang, tmp_path):
    connection = connect()
    keys = f"SELECT lpad((i * 7919 % {ROWS})::VARCHAR, 7, '0') || repeat('x', 90) AS k FROM range({ROWS}) t(i)"
    connection.sql(keys).write_parquet(str(tmp_path / "in.parquet"))
    (tmp_path / "spill").mkdir()
    limits = settings("threads=1", "memory.limit=200MB", "temp.directory=spill")

    dalang.sql("SELECT k[:7]::INTEGER AS n FROM 'in.parquet' ORDER BY k", "-o", "out.csv", *limits).succeeded()

    with (tmp_path / "out.csv").open() as lines:
        assert next(lines) == "n\n"
        assert sum(int(line) == position for position, line in enumerate(lines)) == ROWS
    assert not list((tmp_path / "spill").iterdir())

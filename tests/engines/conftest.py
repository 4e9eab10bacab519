import pytest


@pytest.fixture
def events(pg, tmp_path):
    """A big indexed table in PostgreSQL, and three of its keys in wanted.csv."""
    pg.execute(
        "CREATE TABLE events AS SELECT i::bigint AS id, i % 10 AS kind FROM generate_series(1, 300000) i",
        "ALTER TABLE events ADD PRIMARY KEY (id)",
        "VACUUM ANALYZE events",
    )
    (tmp_path / "wanted.csv").write_text("id,label\n11,a\n150002,b\n299993,c\n")
    return pg

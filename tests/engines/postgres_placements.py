"""One query on a PostgreSQL source `pg`, under each placement."""

from contextlib import contextmanager

from tests.support.runner import Runner

PLACEMENTS = [{}, {"platforms": "duckdb"}, {"prefer": "postgres"}]


class Everywhere:
    def __init__(self, runner, database):
        self.runner = runner
        self.database = database

    def results(self, sql, **source_settings):
        settings = {f"sources.pg.{key}": value for key, value in source_settings.items()}
        return [self.runner.sql(sql, **placement, **settings) for placement in PLACEMENTS]

    def rows(self, sql, **source_settings):
        """The rows, which must be the same under each placement."""
        first, *others = self.results(sql, **source_settings)
        for other in others:
            assert other.rows == first.rows, str(other)
        return first.rows

    def column(self, sql, **source_settings):
        return [value for (value,) in self.rows(sql, **source_settings)]

    def error(self, sql, *fragments, **source_settings):
        """The message, which must be the same under each placement."""
        (message,) = {result.failed(*fragments).stderr for result in self.results(sql, **source_settings)}
        return message

    def pushed(self, sql):
        """The SQL of a query that runs wholly on the server."""
        result = self.runner.sql(sql, prefer="postgres").succeeded()
        assert [stage["platform"] for stage in result.stats["stages"]] == ["postgres"], str(result)
        return result.stats["stages"][0]["sql"]


@contextmanager
def everywhere(server, folder, *statements):
    """Over a new database, made by `statements`."""
    with server.database() as database:
        database.execute(*statements)
        with Runner(folder, {"threads": 3, "sources.pg.idle_connections": 0}, pg=database.target) as runner:
            yield Everywhere(runner, database)

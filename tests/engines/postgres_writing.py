"""The routes by which a write reaches a PostgreSQL table."""

from tests.support.command import attach, settings


def rows_of(pg, sql):
    with pg.connect() as connection:
        return connection.execute(sql).fetchall()


def versions(pg, table):
    """Any write to a row changes these, even one that changes no value."""
    return rows_of(pg, f"SELECT ctid::text, xmin::text FROM {table} ORDER BY 1")


class Writing:
    """Runs statements on the source `pg` by one route."""

    ROUTES = ("in_place", "copy", "in_place_no_temp", "copy_no_temp")

    def __init__(self, dalang, pg, route):
        self._dalang = dalang
        self.url = pg.target
        self.in_place = route.startswith("in_place")
        self.has_temp_tables = not route.endswith("no_temp")

    def run(self, statement, *options):
        route = [] if self.in_place else ["-p", "duckdb"]
        temp_tables = settings(f"sources.pg.temp_tables={str(self.has_temp_tables).lower()}")
        return self._dalang.sql(statement, *attach(pg=self.url), *route, *temp_tables, *options)

    def counts(self, statement, *options):
        """The rows inserted, updated and deleted. It asserts that they took the route."""
        (counts,) = self.counts_of_each([statement], *options)
        return counts

    def counts_of_each(self, statements, *options):
        """The same for several writes, in one process."""
        result = self.run(";".join(statements), *options).succeeded()
        counts = []
        for stats in result.stats["statements"]:
            (write,) = stats["writes"]
            assert write["in_place"] == self.in_place, result
            if self.in_place:
                assert [stage["platform"] for stage in stats["stages"]] == ["postgres"], result
                assert not any(transfer["rows"] for transfer in stats["transfers"]), result
            counts.append((write["inserted"], write["updated"], write["deleted"]))
        return counts

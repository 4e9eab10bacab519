"""The conformance suite, on tables whose collation ignores case, accents and blanks at the end."""

import pytest

from tests.conformance.casefiles import connect_to_data
from tests.conformance.gaps import mysql
from tests.conformance.platforms import FRONT_END_GAPS, Platform
from tests.conformance.suite import ConformanceSuite


@pytest.fixture(scope="module")
def platform(mysql_host):
    return Platform(
        kind="mysql",
        open_store=lambda request, folder: mysql_host.database(),
        gaps=FRONT_END_GAPS | mysql.GAPS | ({} if mysql_host.is_mariadb else mysql.ONLY_IN_MYSQL),
        settings={"sources.data.column_types": "moments.instant TIMESTAMPTZ"},
    )


class TestMysql(ConformanceSuite):
    @pytest.fixture(scope="class")
    @classmethod
    def plain_duckdb(cls):
        with connect_to_data() as connection:
            # The server cannot store infinities.
            connection.execute("UPDATE extremes SET x = sign(x) * 1.5e308 WHERE isinf(x)")
            yield connection

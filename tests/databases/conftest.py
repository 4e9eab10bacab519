import os

import pytest

from tests.support.mysql import MysqlHost
from tools.mariadb import AWKWARD, MariaDbServer, MysqlServer


@pytest.fixture(scope="session", params=["mariadb", pytest.param("mysql9", marks=pytest.mark.full)])
def mysql_host(request):
    if request.param == "mariadb" and "TEST_MARIADB_URL" in os.environ:
        yield MysqlHost(os.environ["TEST_MARIADB_URL"])
        return
    with (MariaDbServer if request.param == "mariadb" else MysqlServer)(AWKWARD) as server:
        yield MysqlHost(server.url)


@pytest.fixture
def my(mysql_host):
    """An empty database."""
    with mysql_host.database() as database:
        yield database

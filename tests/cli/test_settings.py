"""Settings layer as defaults, file, variables, flags."""

import pytest

from tests.support.command import settings
from tests.support.placement import operators_on

HOUR = "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00')"
COUNT = "SELECT count(*) FROM shop.customers"


def test_each_layer_beats_the_one_before(dalang, tmp_path):
    assert dalang.sql(HOUR, env={"TZ": "Asia/Dhaka"}).value == "0"
    (tmp_path / "dalang.toml").write_text('time_zone = "Europe/Paris"\n')
    assert dalang.sql(HOUR).value == "1"
    env = {"DALANG_TIME_ZONE": "Asia/Jakarta"}
    assert dalang.sql(HOUR, env=env).value == "7"
    assert dalang.sql(HOUR, *settings("time_zone=Asia/Tokyo"), env=env).value == "9"


def test_named_file_replaces_the_default_one(dalang, tmp_path):
    (tmp_path / "dalang.toml").write_text("not TOML at all")
    (tmp_path / "other.toml").write_text('time_zone = "Asia/Tokyo"\nthreads = 1\n[memory]\nlimit = "2GiB"\n')
    assert dalang.sql(HOUR, "-c", "other.toml").value == "9"


@pytest.mark.usefixtures("shop")
def test_file_attaches_sources_and_expands_variables(dalang, tmp_path):
    (tmp_path / "dalang.toml").write_text('[sources.shop]\ntarget = "sqlite:${SHOP_FILE}"\n')
    assert dalang.sql(COUNT, env={"SHOP_FILE": "lite.db"}).value == "3"


def test_flag_replaces_a_source_of_the_file(dalang, shop, tmp_path):
    (tmp_path / "dalang.toml").write_text('[sources.shop]\ntarget = "sqlite:absent.db"\n')
    assert dalang.sql(COUNT, *shop).value == "3"


def test_variable_sets_a_source_setting(dalang, shop):
    assert "aggregate" in operators_on(dalang.sql(COUNT, *shop, "--prefer", "shop").succeeded().stats, "sqlite")
    result = dalang.sql(COUNT, *shop, "--prefer", "shop", env={"DALANG_SOURCES_SHOP_PUSHDOWN": "filters"})
    assert operators_on(result.succeeded().stats, "sqlite") == {"scan"}


def test_unknown_key_in_the_file(dalang, tmp_path):
    (tmp_path / "dalang.toml").write_text('[memory]\nlimt = "1GB"\n')
    dalang.sql("SELECT 1").failed("memory.limt", "memory.limit", status=2)


def test_unknown_variable(dalang):
    dalang.sql("SELECT 1", env={"DALANG_MEMORY_LIMT": "1GB"}).failed("DALANG_MEMORY_LIMT", "limit", status=2)


def test_unknown_source_setting(dalang, shop):
    dalang.sql(COUNT, *shop, *settings("sources.shop.pushdwon=all")).failed("pushdown", status=2)


@pytest.mark.parametrize(
    ("text", "fragment"),
    [(None, "my.toml"), ("threads = = 1", "my.toml"), ('time_zone = "${NEVER_SET}"', "NEVER_SET")],
    ids=["missing", "malformed", "unset-variable"],
)
def test_bad_file(dalang, tmp_path, text, fragment):
    if text:
        (tmp_path / "my.toml").write_text(text)
    result = dalang.sql("SELECT 1", "-c", "my.toml")
    assert result.status in (1, 2)
    result.failed(fragment, status=result.status)

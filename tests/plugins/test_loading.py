"""The setting `plugins`, and libraries that cannot be used."""

import shutil

import pytest

from tests.support.command import settings

RAN = "the library ran\n"
# The library's default time zone is Tokyo's.
HOUR = "SELECT hour(TIMESTAMPTZ '2024-01-01 00:00:00+00') AS h"


def hour(result):
    assert result.succeeded().stdout.count(RAN) == 1
    return result.stdout.replace(RAN, "").split()[-1]


def refused_unloaded(result, *fragments):
    assert not result.failed(*fragments, status=2).stdout


def test_every_layer_loads(dalang, faulty):
    (dalang.folder / "mine.toml").write_text(f"plugins = ['{faulty}']")
    assert hour(dalang.sql(HOUR, "-c", "mine.toml")) == "9"
    assert hour(dalang.sql(HOUR, env={"DALANG_PLUGINS": str(faulty)})) == "9"
    assert hour(dalang.sql(HOUR, *settings(f"plugins={faulty}"))) == "9"


def test_a_later_layer_replaces_the_list(dalang, faulty):
    assert dalang.sql(HOUR, *settings("plugins="), env={"DALANG_PLUGINS": str(faulty)}).rows == [("0",)]


def test_the_users_settings_come_after_its_defaults(dalang, faulty):
    assert hour(dalang.sql(HOUR, *settings(f"plugins={faulty}"), env={"DALANG_TIME_ZONE": "Europe/Paris"})) == "1"


def test_a_file_that_was_only_found_loads_nothing(dalang, faulty):
    (dalang.folder / "dalang.toml").write_text(f"plugins = '{faulty}'")
    refused_unloaded(dalang.sql(HOUR), "dalang.toml, line 1", "-c dalang.toml")
    assert hour(dalang.sql(HOUR, "-c", "dalang.toml")) == "9"


def test_a_bare_name_is_a_file_in_the_working_folder(dalang, faulty):
    arguments = [HOUR, *settings("plugins=libfaulty.so")]
    refused_unloaded(dalang.sql(*arguments, env={"LD_LIBRARY_PATH": str(faulty.parent)}), "--set", "no such file")
    shutil.copy(faulty, dalang.folder)
    assert hour(dalang.sql(*arguments)) == "9"


def test_files_that_are_no_plugins(dalang, package, faulty):
    (dalang.folder / "notes.so").write_text("not a library\n" * 20)
    (dalang.folder / "empty.so").touch()
    (dalang.folder / "half.so").write_bytes(faulty.read_bytes()[:20_000])
    problems = {
        "missing.so": "no such file",
        ".": "is not a file",
        "notes.so": "not a 64-bit shared library",
        "empty.so": "not a 64-bit shared library",
        "half.so": "cut short",
        str(next(package.prefix.glob("lib*/libdalang.so"))): "no DALANG_PLUGIN",
    }
    for path, problem in problems.items():
        refused_unloaded(dalang.sql(HOUR, *settings(f"plugins={path}")), path, problem)


def test_a_library_for_another_release_never_runs(dalang, faulty):
    version = dalang.run("--version").stdout.split()[-1]
    ours, other = (b"dalang\0\0" + text.encode().ljust(32, b"\0") for text in (version, "0.0.1"))
    (dalang.folder / "old.so").write_bytes(faulty.read_bytes().replace(ours, other))
    refused_unloaded(dalang.sql(HOUR, *settings("plugins=old.so")), "built for dalang 0.0.1", f"this is {version}")


def test_a_library_with_other_layouts_never_runs(dalang, faulty):
    library = faulty.with_name("libfaulty_debug.so")
    refused_unloaded(dalang.sql(HOUR, *settings(f"plugins={library}")), "another C++ library")


def test_a_library_that_lacks_a_dependency(dalang, faulty):
    (dalang.folder / "lonely.so").write_bytes(faulty.read_bytes().replace(b"libdalang.so\0", b"libabsent.so\0"))
    refused_unloaded(dalang.sql(HOUR, *settings("plugins=lonely.so")), "lonely.so cannot be loaded", "libabsent.so")


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ("throws", "libfaulty.so failed to start: no licence key"),
        ("throws-a-number", "libfaulty.so failed to start"),
        ("no-name", "libfaulty.so gives a plugin without a name"),
        ("taken-name", 'two plugins are called "postgres"'),
        ("bad-default", 'the defaults of plugin "faulty": threads must be a whole number'),
    ],
)
def test_faulty_entry(dalang, faulty, fault, message):
    dalang.sql(HOUR, *settings(f"plugins={faulty}"), env={"FAULT": fault}).failed(message, status=2)


def test_a_library_named_twice(dalang, faulty):
    dalang.sql(HOUR, *settings(f"plugins={faulty},{faulty}")).failed('two plugins are called "faulty"', status=2)

"""What the tests of direct channels share."""

from tests.support.command import settings
from tests.support.waiting import wait_until

# A column of each type that both routes carry, with the values that a driver or a text form is likeliest to alter.
VALUES = {
    "bool": ["true", "false"],
    "int2": ["-32768", "32767"],
    "int4": ["-2147483648", "2147483647"],
    "int8": ["-9223372036854775808", "9223372036854775807"],
    "oid": ["4294967295"],
    "float4": ["0.1", "-0", "NaN", "-Infinity", "1e-45", "3.4028235e38", "7.038531e-26"],
    "float8": ["0.30000000000000004", "-0", "NaN", "Infinity", "5e-324", "1.7976931348623157e308"],
    "numeric(38,0)": ["-" + "9" * 38, "0"],
    "numeric(12,4)": ["99999999.9999", "-0.0001"],
    "numeric": ["-70000000000000000001.0000000001", "1.50", "2.000000000000"],
    "text": ["", " a\\b 'é' \"😀\" ? {fn x} $1 ", "NULL", "line\nbreak"],
    "char(4)": ["ab", ""],
    "bytea": [r"\x00ff41", r"\x"],
    "date": ["0044-03-15 BC", "1582-10-10", "5874897-12-31", "infinity", "-infinity"],
    "time": ["00:00:00", "23:59:59.999999", "24:00:00"],
    "timestamp": ["1582-10-10 01:02:03.000004", "2024-03-10 02:30:00", "294247-01-10 04:00:54.775806", "-infinity"],
    "timestamptz": ["4713-01-01 00:00:00.000001+00 BC", "1969-12-31 23:59:59.999999+00", "infinity"],
    "uuid": ["ffffffff-0123-4567-89ab-cdef01234567"],
    "json": ['{"b":1,  "a":[1e400]}'],
    "jsonb": ['{"a": "é", "b": null}'],
    "mood": ["sad", "fine"],
    "inet": ["10.0.0.1", "10.0.0.0/8"],
    "tstzrange": ['["2024-01-02 03:04:05+00",)'],
}

_LEFT_OVER = """
SELECT array_agg(name) FROM (
  SELECT relname::text AS name FROM pg_class WHERE relname ~ '^dalang_'
  UNION ALL SELECT proname FROM pg_proc WHERE proname ~ '^dalang_'
  UNION ALL SELECT srvname FROM pg_foreign_server
  UNION ALL SELECT 'a user mapping' FROM pg_user_mapping
  UNION ALL SELECT fdwname FROM pg_foreign_data_wrapper WHERE fdwname ~ '^dalang_'
  UNION ALL SELECT application_name FROM pg_stat_activity
    WHERE datname = current_database() AND application_name ~ '^dalang') AS all_of_them"""


def create_samples(database, values):
    """The table `samples`: an `id`, and a column for each type, which is NULL once its values run out."""
    columns = ", ".join(f"c{i} {name}" for i, name in enumerate(values))
    database.execute("CREATE TYPE mood AS ENUM ('sad', 'fine')", f"CREATE TABLE samples (id int, {columns})")
    with database.connect() as connection, connection.cursor().copy("COPY samples FROM STDIN") as copy:
        for row in range(1 + max(map(len, values.values()))):
            copy.write_row([row, *(texts[row] if row < len(texts) else None for texts in values.values())])


def shared(source, engine):
    """The options with which `engine` always connects to `source` itself."""
    return settings(f"sources.{source}.share_credentials_with={engine}", f"sources.{source}.direct=always")


def direct_channels(result):
    return [transfer["channel"] for transfer in result.succeeded().stats["transfers"] if transfer["direct"]]


def bytes_through_process(result):
    return sum(transfer["bytes"] for transfer in result.succeeded().stats["transfers"])


def assert_fell_back(result, *reasons):
    assert direct_channels(result) == [], str(result)
    (remark,) = (remark for remark in result.stats["remarks"] if "pass through this process" in remark)
    for reason in reasons:
        assert reason in remark


def left_over(database):
    """The objects and the sessions of jobs."""
    return database.value(_LEFT_OVER) or []


def wait_until_clean(*databases):
    wait_until(lambda: not any(map(left_over, databases)), "no object or session of the job is left")


def wait_for_guest(database, prefix, event):
    """Waits until a session of another engine waits for `event`."""
    sql = "SELECT 1 FROM pg_stat_activity WHERE datname = %s AND starts_with(application_name, %s) AND wait_event = %s"
    wait_until(lambda: database.server.query(sql, database.name, prefix, event), f"{prefix} waits for {event}")

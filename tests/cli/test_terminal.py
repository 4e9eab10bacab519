"""What changes on a terminal."""

import os
import pty
import select
import termios
from contextlib import suppress

import pytest

from tests.support.command import attach
from tests.support.waiting import PATIENCE_SECONDS


def run_on_terminal(dalang, stream, *arguments):
    """Runs with one stream on a terminal, and returns what the terminal got and what standard output got if piped."""
    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    shown = b""
    with (
        open(ours, "rb", buffering=0) as screen,
        dalang.start(*arguments, env={"TERM": "xterm"}, **{stream: theirs}) as process,
    ):
        os.close(theirs)
        # Reading a terminal whose other end has closed is an error, not an end of file.
        with suppress(OSError):
            while select.select([screen], [], [], PATIENCE_SECONDS)[0] and (chunk := screen.read(4096)):
                shown += chunk
        output, _ = process.communicate(timeout=PATIENCE_SECONDS)
    assert process.returncode == 0, shown
    return shown.decode(), output


@pytest.fixture
def slow_query(pg):
    """Arguments for a query that lasts long enough to earn a progress bar."""
    pg.execute("CREATE VIEW slow AS SELECT 7 AS n FROM pg_sleep(2.5)")
    return ["sql", "FROM slow", *attach(pg=pg.target)]


def test_default_format_is_table(dalang):
    sql = "SELECT 'left' AS a, 'right' AS b"
    shown, _ = run_on_terminal(dalang, "stdout", "sql", sql)
    assert "right" in shown
    assert "left,right" not in shown


def test_rows_wider_than_the_terminal_become_records(dalang):
    shown, _ = run_on_terminal(dalang, "stdout", "sql", "SELECT repeat('x', 60) AS a, repeat('y', 60) AS long_name")
    assert shown.splitlines() == ["-- row 1 --", f"a          {'x' * 60}", f"long_name  {'y' * 60}", "(1 row)"]


def test_progress_is_redrawn_on_standard_error(dalang, slow_query):
    shown, output = run_on_terminal(dalang, "stderr", *slow_query)
    assert "\r" in shown.replace("\r\n", "") and shown.strip()
    assert output.split() == [b"n", b"7"]


def test_no_progress_in_a_pipe(dalang, slow_query):
    assert dalang.run(*slow_query).succeeded().stderr == ""

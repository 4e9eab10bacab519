"""Files from csv-spectrum and Apache parquet-testing."""

import json

import pytest

from tests.support import shared
from tests.support.answers import Answer, connect

FOLDER = shared.folder("formats")


@pytest.mark.parametrize("file", sorted(FOLDER.glob("csv/*.csv")), ids=lambda file: file.stem)
def test_csv(dalang, file):
    sql = f"FROM read_csv('{file}', header = true, all_varchar = true, allow_quoted_nulls = false)"
    expected = file.with_suffix(".json").read_text()
    if b"\r" not in file.read_bytes():
        # Some copies of the CRLF files have had their line ends converted.
        expected = expected.replace(r"\r\n", r"\n")
    assert dalang.sql(sql, "--format", "json").json() == json.loads(expected)


@pytest.mark.parametrize("file", sorted(FOLDER.glob("parquet/*.parquet")), ids=lambda file: file.stem)
def test_parquet(dalang, file):
    sql = f"FROM '{file}'"
    Answer.of(connect(), sql).check(dalang.sql(sql), exact=True)

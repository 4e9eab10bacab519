"""Random queries on Spark. `python -m tests.fuzz --spark URL` runs more."""

import pytest

from tests.fuzz.campaign import Campaign
from tests.fuzz.engines import Engines


@pytest.mark.full
def test_random_queries_give_the_answers_of_duckdb(server, spark, tmp_path):
    findings = []
    with Engines(server, tmp_path, spark.url) as engines:
        summary = Campaign(engines, 1, findings.append).run(range(200))
    assert not summary.differences, "\n".join(findings)
    assert summary.remote_share("spark", scans=False) > 0.85, str(summary)

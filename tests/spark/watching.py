"""Finds one test's work among that of all who share a Spark server."""

import re
import subprocess
import urllib.request
import uuid
from urllib.parse import urlsplit

from tests.support.command import settings

# Two tasks take many minutes over it, and notice an interrupt within a second.
ENDLESS = "SELECT count(*) AS n FROM 'many.parquet' a, 'few.parquet' b WHERE (a.i * 7 + b.i) % 1009 < b.i % 13"


def write_numbers(dalang, **counts):
    for name, count in counts.items():
        dalang.run("sql", f"SELECT range AS i FROM range({count})", "-o", f"{name}.parquet").succeeded()


def port_of(url):
    return urlsplit(url).port


class User:
    """A user of the server whom no other test has."""

    def __init__(self, spark, url=None):
        self.spark = spark
        self.name = f"u{uuid.uuid4().hex}"
        self.url = f"{url or spark.url}/;user_id={self.name}"
        self.options = [*settings(f"spark.remote={self.url}"), "--prefer", "spark"]
        self.settings = {"spark.remote": self.url, "prefer": "spark"}

    def jobs(self, status=None):
        jobs = self.spark.api("jobs" if status is None else f"jobs?status={status}")
        return [job for job in jobs if any(self.name in tag for tag in job["jobTags"])]

    def is_at_work(self):
        """Whether the job of ENDLESS runs. Those before it only read a footer or make a broadcast."""
        return any(
            "broadcast" not in " ".join(job["jobTags"]) and job["numActiveTasks"] for job in self.jobs("running")
        )

    def is_idle(self):
        return not any(job["status"] == "RUNNING" or job["numActiveTasks"] for job in self.jobs())

    def sessions(self):
        """For each, whether it is open. The REST API does not list them, but a page does."""
        opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
        with opener.open(f"{self.spark.ui}/connect/?sessionstat.pageSize=10000&sqlstat.pageSize=1") as reply:
            page = reply.read().decode().partition('id="sqlstat"')[0]
        rows = [re.findall(r"<td>(.*?)</td>", row, re.DOTALL) for row in page.split("<tr>") if self.name in row]
        return [not finished.strip() for _user, _id, _started, finished, *_ in rows]

    def kept_parts(self):
        """The stored RDDs that this user's jobs made."""
        stages = {stage for job in self.jobs() for stage in job["stageIds"]}
        made = {rdd for stage in self.spark.api("stages") if stage["stageId"] in stages for rdd in stage["rddIds"]}
        return [rdd for rdd in self.spark.api("storage/rdd") if rdd["id"] in made]


def run_python(dalang, script):
    """The output of a program that may fork or crash."""
    done = subprocess.run(
        ["python", "-c", script], env=dalang.environment(), capture_output=True, text=True, timeout=120, check=False
    )
    assert done.returncode == 0, done.stderr
    return done.stdout

"""The `direct` part: a join of the two biggest tables, in two PostgreSQL servers that may talk to each other."""

import tempfile
from contextlib import ExitStack
from dataclasses import replace
from urllib.parse import urlsplit

from bench.measure import RunFailed, measure
from bench.optimizer.link import DELAY_MS, MEGABITS
from bench.scorecard import Scorecard
from bench.tpch.answers import Reference
from bench.tpch.contest import print_row
from bench.tpch.data import Dataset
from bench.tpch.engines import attach_flags, run_dalang
from bench.tpch.sources import Source
from tools.paths import DALANG
from tools.proxy import Proxy

_JOIN = """
    SELECT o_orderpriority, l_shipmode, count(*) AS items, sum(l_extendedprice) AS price
    FROM lineitem JOIN orders ON l_orderkey = o_orderkey
    GROUP BY o_orderpriority, l_shipmode
    ORDER BY o_orderpriority, l_shipmode"""


def run_direct(card: Scorecard, servers: list[Source], data: Dataset) -> None:
    """dalang reaches each server through a slow proxy, which counts the bytes. The servers reach each other without."""
    reference = Reference(_JOIN, data.parquet())
    print(f"\nlineitem and orders in two servers, {MEGABITS} Mbit/s and {DELAY_MS} ms from dalang")
    with ExitStack() as stack:
        proxies = [
            stack.enter_context(Proxy(urlsplit(server.location).port or 0, delay_ms=DELAY_MS, megabits=MEGABITS))
            for server in servers
        ]
        far = [replace(s, location=proxy.url_for(s.location)) for s, proxy in zip(servers, proxies, strict=True)]
        profile = ["--set", f"state.directory={stack.enter_context(tempfile.TemporaryDirectory())}"]
        for server in servers:
            server.warm()
        measure([DALANG, "calibrate", *attach_flags(far), *profile])

        def run(name: str, options: list[str]) -> tuple[int, float]:
            for proxy in proxies:
                proxy.reset()
            done = run_dalang([_JOIN, "--format", "csv", *profile, *options], far)
            reference.check(done.rows)
            moved = sum(each.bytes_to_client + each.bytes_to_server for each in map(Proxy.counters, proxies))
            channels = sorted({transfer["channel"] for transfer in done.stats["transfers"]})
            print_row(name, [f"{moved:,} B", f"{done.ms:.0f} ms", f"  {', '.join(channels)}"], label_width=10)
            return moved, done.ms

        try:
            ordinary_bytes, ordinary_ms = run("ordinary", [])
            direct_bytes, direct_ms = run("direct", _sharing_credentials(servers))
        except RunFailed as error:
            card.fail("a join across two servers", error)
            return
    card.speedup("direct channel: times fewer bytes through dalang", direct_bytes, ordinary_bytes, at_least=100)
    card.inform("direct channel: speed against the ordinary route", f"{ordinary_ms / direct_ms:.2f}x")


def _sharing_credentials(servers: list[Source]) -> list[str]:
    """It only allows the channel. The optimizer must choose it."""
    options = []
    for server in servers:
        others = ",".join(other.name for other in servers if other is not server)
        address = urlsplit(server.location).netloc.rpartition("@")[2]
        for setting in (f"share_credentials_with={others}", f"direct_address={address}"):
            options += ["--set", f"sources.{server.name}.{setting}"]
    return options

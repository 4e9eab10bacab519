"""The same sources with each server behind a slow link, and a cost profile that was measured there."""

import json
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from urllib.parse import urlsplit

from bench.measure import measure
from bench.tpch.engines import UNTRAINED, attach_flags
from bench.tpch.sources import Source
from tools.paths import DALANG
from tools.proxy import Proxy

DELAY_MS = 20
MEGABITS = 100

Layouts = dict[str, list[Source]]


@contextmanager
def behind_slow_links(layouts: Layouts) -> Iterator[tuple[Layouts, list[str]]]:
    """Yields the layouts, and the options that make dalang use the profile, which has the direct links too."""
    with ExitStack() as stack:
        proxies: dict[int, Proxy] = {}

        def slowed(source: Source) -> Source:
            port = urlsplit(source.location).port if source.kind == "postgres" else None
            if port is None:
                return source
            if port not in proxies:
                proxies[port] = stack.enter_context(Proxy(port, delay_ms=DELAY_MS, megabits=MEGABITS))
            return replace(source, location=proxies[port].url_for(source.location))

        slow = {name: [slowed(source) for source in sources] for name, sources in layouts.items()}
        options = ["--set", f"state.directory={stack.enter_context(tempfile.TemporaryDirectory())}"]
        for reached in (layouts, slow):
            one_of_each = {source.name: source for sources in reached.values() for source in sources}
            print(measure([DALANG, "calibrate", *attach_flags(list(one_of_each.values())), *options]).output, end="")
        yield slow, options


def placement(query: Path, sources: Sequence[Source], options: Sequence[str]) -> list[tuple[str, list[str]]]:
    """Where the chosen plan runs which operators."""
    command = ["explain", "-q", str(query), "--format", "json", *UNTRAINED]
    plan = json.loads(measure([DALANG, *command, *attach_flags(sources), *options]).output)
    return sorted((stage["source"], sorted(stage["operators"])) for stage in plan["stages"])

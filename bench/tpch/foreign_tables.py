"""The peer `postgres_fdw`: one server runs the query, and reads the other's tables as foreign tables."""

import time
from collections.abc import Sequence
from urllib.parse import urlsplit

import psycopg

from bench.measure import RunFailed
from bench.tpch.engines import Run, as_text, quote
from bench.tpch.sources import Source

# A query that is stopped counts as having taken this long, which flatters the peer.
_LIMIT_SECONDS = 30
_OPTIONS = "use_remote_estimate 'true', fetch_size '10000', async_capable 'true'"


def run_fdw(sql: str, sources: Sequence[Source]) -> Run:
    """Runs on the first source. Its foreign tables last for one transaction. Neither they nor connecting are timed."""
    local, remote = sources
    url = urlsplit(remote.location)
    address = f"host {quote(url.hostname or '')}, port '{url.port}', dbname {quote(url.path.lstrip('/'))}"
    try:
        with psycopg.connect(local.location) as db, db.transaction(force_rollback=True):
            db.execute(f"""
                CREATE EXTENSION postgres_fdw;
                CREATE SERVER remote FOREIGN DATA WRAPPER postgres_fdw OPTIONS ({address}, {_OPTIONS});
                CREATE USER MAPPING FOR CURRENT_USER SERVER remote OPTIONS (user {quote(url.username or "")});
                IMPORT FOREIGN SCHEMA public FROM SERVER remote INTO public;
                SET LOCAL statement_timeout = '{_LIMIT_SECONDS}s'""")
            start = time.perf_counter()
            rows = db.execute(sql).fetchall()
            return Run((time.perf_counter() - start) * 1000, as_text(rows))
    except psycopg.errors.QueryCanceled:
        return Run(_LIMIT_SECONDS * 1000, [], stopped=True)
    except psycopg.Error as error:
        raise RunFailed(str(error)) from error

"""The `frames` part: TPC-H's lineitem from PostgreSQL to a data frame."""

import psycopg

from bench.dataflow.jobs import Answer
from bench.python.contenders import best_ms, contender
from bench.scorecard import Scorecard
from bench.tpch.data import Dataset
from bench.tpch.sources import Sources
from bench.tpch.workload import Workload
from tools.pypi import frame_peers

_DALANG = contender("dalang", "frames")
_PEERS = (contender("connector-x", "frames", frame_peers), contender("ADBC", "frames", frame_peers))
# How each kind of column is summed for the check. programs/frames.py does the same to a frame.
_SUMMANDS = {"number": "{} * 100", "date": "{} - DATE '1970-01-01'", "text": "length({})"}
_KINDS = {"date": "date", "character varying": "text"}


def run_frames(card: Scorecard, workload: Workload, data: Dataset, runs: int) -> None:
    """Each clock goes from nothing connected to the finished frame."""
    with Sources(workload) as sources:
        source = sources.lineitem_in_postgres(data)
        kinds, expected = _checksums(source.location)
        source.warm()
        for library in ("pandas", "polars"):
            print(f"\n{expected['rows']} rows from PostgreSQL to {library}, best of {runs} after a warm-up", flush=True)
            settings = {"url": source.location, "library": library, "kinds": ",".join(kinds)}
            ours = best_ms(card, library, _DALANG, settings, expected, runs)
            for peer in _PEERS:
                theirs = best_ms(card, library, peer, settings, expected, runs)
                if ours and theirs:
                    card.speedup(f"frames: speed to {library} against {peer.name}", ours, theirs, at_least=1)


def _checksums(url: str) -> tuple[list[str], Answer]:
    """The kind of each column, and the answer as PostgreSQL computes it."""
    with psycopg.connect(url) as db:
        columns = db.execute(
            "SELECT column_name, data_type FROM information_schema.columns WHERE table_name = 'lineitem' "
            "ORDER BY ordinal_position"
        )
        kinds = {name: _KINDS.get(data_type, "number") for name, data_type in columns}
        sums = ", ".join(f"sum({_SUMMANDS[kind].format(name)})" for name, kind in kinds.items())
        rows, *values = db.execute(f"SELECT count(*), {sums} FROM lineitem").fetchall()[0]
    return list(kinds.values()), {"rows": rows, "sums": dict(zip(kinds, map(int, values), strict=True))}

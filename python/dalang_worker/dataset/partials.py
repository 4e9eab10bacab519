"""How each worker's partial results get through the engine's sort to the step that merges those of a key.

They are pickled by buckets of keys, which takes a fraction of the time that a pickle for each would. DuckDB keeps a
fixed number of rows in memory while it merges a sort, however wide they are, so only narrow rows spill. A bucket's
pickle is therefore cut into pieces, of which only the last is short.
"""

from __future__ import annotations

import os
import pickle
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from hashlib import sha256
from typing import Any
from zlib import crc32

import pyarrow as pa

from dalang_worker import values
from dalang_worker.dataset.keys import encode_all
from dalang_worker.dataset.readers import Reader
from dalang_worker.pickles import dumps

SCHEMA = pa.schema([("bucket", pa.binary()), ("batch", pa.int64()), ("position", pa.int64()), ("piece", pa.binary())])
SORT = "SELECT bucket, piece FROM partials ORDER BY bucket, batch, position"

_BUCKETS = 4096
_PIECE_BYTES = 192
_BATCH_PIECES = 4096
_DIGEST_BYTES = 32


def to_rows(keys: Sequence[Any], states: Iterable[Any]) -> Iterator[pa.RecordBatch]:
    """The rows for these keys, each with its state."""
    buckets: defaultdict[int, list[Any]] = defaultdict(list)
    # A long key would otherwise travel twice.
    encoded = [each if len(each) < _DIGEST_BYTES else sha256(each).digest() for each in encode_all(keys)]
    for checksum, entry in zip(map(crc32, encoded), zip(encoded, keys, states, strict=True), strict=True):
        buckets[checksum % _BUCKETS] += entry
    names: list[bytes] = []
    pieces: list[bytes] = []
    while buckets:
        bucket, entries = buckets.popitem()
        whole = dumps(entries)
        pieces += [whole[at : at + _PIECE_BYTES] for at in range(0, len(whole) + 1, _PIECE_BYTES)]
        names += [bucket.to_bytes(2)] * (len(pieces) - len(names))
        if len(pieces) >= _BATCH_PIECES or not buckets:
            # Workers know nothing of each other, so chance tells their batches apart.
            columns: list[Sequence[Any]] = [
                names,
                [int.from_bytes(os.urandom(8), signed=True)] * len(names),
                range(len(names)),
                pieces,
            ]
            yield pa.RecordBatch.from_arrays(list(map(values.to_arrow, columns, SCHEMA)), schema=SCHEMA)
            names, pieces = [], []


class Runs(Reader):
    """Reads the result of SORT as a `(key, states)` for each key. It needs all rows of a bucket at once."""

    def read(self, rows: pa.RecordBatch | pa.Table) -> list[Any]:
        runs: dict[bytes, tuple[Any, list[Any]]] = {}
        begun = []
        for piece in values.to_python(rows.column(1)):
            begun.append(piece)
            if len(piece) == _PIECE_BYTES:
                continue
            entries, begun = iter(pickle.loads(b"".join(begun))), []
            for encoded, key, state in zip(entries, entries, entries, strict=True):
                if encoded in runs:
                    runs[encoded][1].append(state)
                else:
                    runs[encoded] = key, [state]
        return list(runs.values())

"""How each worker's partial results for a key get through the engine's sort to the step that merges them.

DuckDB keeps a fixed number of rows in memory while it merges a sort, however wide they are, so only narrow rows spill.
A pickle is therefore cut into pieces, of which only the last is short, and a long key is replaced by its digest.
"""

from __future__ import annotations

import os
import pickle
from collections.abc import Sequence
from hashlib import sha256
from typing import Any

import pyarrow as pa

from dalang_worker import values
from dalang_worker.dataset.keys import encode_all
from dalang_worker.dataset.readers import Reader
from dalang_worker.pickles import pickled

SCHEMA = pa.schema([("key", pa.binary()), ("batch", pa.uint64()), ("position", pa.int64()), ("piece", pa.binary())])
SORT = "SELECT key, piece FROM partials ORDER BY key, batch, position"

_PIECE_BYTES = 192
_DIGEST_BYTES = 32


def to_rows(partials: Sequence[tuple[Any, Any]]) -> pa.RecordBatch:
    """The rows for these pairs of a key and a state."""
    keys = encode_all([key for key, _ in partials])
    keys = [key if len(key) < _DIGEST_BYTES else sha256(key).digest() for key in keys]
    pieces = values.to_python(pickled(partials))
    if max(map(len, pieces)) >= _PIECE_BYTES:
        starts = [range(0, len(whole) + 1, _PIECE_BYTES) for whole in pieces]
        keys = [key for key, each in zip(keys, starts, strict=True) for _ in each]
        pieces = [whole[at : at + _PIECE_BYTES] for whole, each in zip(pieces, starts, strict=True) for at in each]
    # Workers know nothing of each other, so chance tells their batches apart.
    columns = [keys, [int.from_bytes(os.urandom(8))] * len(keys), range(len(keys)), pieces]
    return pa.RecordBatch.from_arrays(list(map(values.to_arrow, columns, SCHEMA)), schema=SCHEMA)


class Runs(Reader):
    """Reads the result of SORT as a `(key, states)` for each key. It needs all rows of a key at once."""

    def read(self, rows: pa.RecordBatch | pa.Table) -> list[Any]:
        runs: list[tuple[Any, list[Any]]] = []
        last, begun = None, []
        for encoded, piece in zip(*map(values.to_python, rows.columns), strict=True):
            if len(piece) == _PIECE_BYTES:
                begun.append(piece)
                continue
            if begun:
                piece, begun = b"".join([*begun, piece]), []
            key, state = pickle.loads(piece)
            if encoded == last:
                runs[-1][1].append(state)
            else:
                runs.append((key, [state]))
                last = encoded
        return runs

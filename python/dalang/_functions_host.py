"""What the compiled module calls to run Python functions in this process. Batches cross as Arrow's C structures."""

from __future__ import annotations

from collections.abc import Iterator, Sequence

import pyarrow as pa

from dalang_worker import failure, pickles
from dalang_worker.chain import Chain
from dalang_worker.step import Step


class _Capsules:
    def __init__(self, schema: object, array: object = None) -> None:
        self._schema, self._array = schema, array

    def __arrow_c_schema__(self) -> object:
        return self._schema

    def __arrow_c_array__(self, requested_schema: object = None) -> tuple[object, object]:
        return self._schema, self._array


def import_schema(schema: object) -> pa.Schema:
    return pa.schema(_Capsules(schema))


def import_batch(schema: pa.Schema, array: object) -> pa.RecordBatch:
    return pa.record_batch(_Capsules(schema.__arrow_c_schema__(), array))


def export_batch(batch: pa.RecordBatch) -> object:
    """A checked copy, as a worker's rows are. A function may use its buffers again, and an engine's threads would
    wait for the GIL to let go of those that Python owns."""
    try:
        batch.validate(full=True)
    except pa.ArrowInvalid as error:
        raise failure.Misfit(f"it gave a damaged batch: {error}") from None
    return pa.concat_batches([batch]).__arrow_c_array__()[1]


def describe(error: BaseException) -> tuple[int, str, str, BaseException]:
    """The position of the function that failed, the kind of error, its message and the exception itself."""
    position = 0
    if isinstance(error, failure.StepFailed):
        position, error = error.position, error.error
    error = failure.without_own_frames(error)
    return position, failure.kind_of(error), failure.message_of(error), error


class HostChain:
    def __init__(self, steps: Sequence[bytes | Step], input: object, outputs: Sequence[object]) -> None:
        loaded = []
        for position, step in enumerate(steps):
            with failure.blaming(position):
                loaded.append(pickles.load_function(step) if isinstance(step, bytes) else step)
        self._input = import_schema(input)
        self._last = len(steps) - 1
        self._chain = Chain(loaded, [import_schema(output) for output in outputs])
        self.take_figures = self._chain.take_figures

    def broadcast(self, function: int, position: int, fields: object, arrays: Sequence[object]) -> None:
        schema = import_schema(fields)
        rows = pa.Table.from_batches([import_batch(schema, array) for array in arrays], schema)
        self._chain.broadcast(function, position, rows)

    def call(self, array: object) -> Iterator[object]:
        return self._exported(self._chain.call([import_batch(self._input, array)]))

    def flush(self) -> Iterator[object]:
        return self._exported(self._chain.flush())

    def _exported(self, batches: Iterator[pa.RecordBatch]) -> Iterator[object]:
        for batch in batches:
            with failure.blaming(self._last):
                array = export_batch(batch)
            yield array

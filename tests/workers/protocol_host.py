"""The host's side of docs/worker-protocol.md, written from that page and sharing no code with any worker."""

import json
import os
import select
import struct
import subprocess
from dataclasses import dataclass, field

import pyarrow as pa

from tests.support.waiting import PATIENCE_SECONDS


def stream(schema, *batches):
    sink = pa.BufferOutputStream()
    with pa.ipc.new_stream(sink, schema) as writer:
        for batch in batches:
            writer.write_batch(batch)
    return sink.getvalue().to_pybytes()


def rows_part(table):
    return stream(table.schema, *table.to_batches())


@dataclass
class Function:
    name: str
    arguments: dict = field(default_factory=dict)
    broadcasts: tuple = ()
    """Their schemas."""
    payload: bytes = b""
    output: pa.Schema | None = None
    """If None, the worker is asked."""

    def head(self):
        return {"name": self.name, "label": self.name, "arguments": self.arguments, "broadcasts": len(self.broadcasts)}


class Refused(Exception):
    """An `error` reply."""

    def __init__(self, head):
        super().__init__(head["message"])
        self.kind, self.function, self.trace = head["kind"], head.get("function"), head.get("trace", "")


class Host:
    def __init__(self, command, output):
        """What the worker prints goes to the file `output`."""
        self._output = output
        self._chains = 0
        # A shell moves the pipes to their descriptors, which Popen cannot do.
        launch = ["sh", "-c", 'exec "$@" 3<&0 4>&1 </dev/null >&2', "sh", *command]
        with output.open("wb") as printed:
            self.process = subprocess.Popen(
                launch,
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=printed,
                bufsize=0,
                env=os.environ | {"DALANG_WORKER": "1"},
            )

    def __enter__(self):
        self.hello, _ = self.receive()
        return self

    def __exit__(self, *error):
        with self.process:
            self.process.kill()

    @property
    def printed(self):
        return self._output.read_text()

    def write(self, data):
        view = memoryview(data)
        while view:
            view = view[self.process.stdin.write(view) :]

    def _read(self, count):
        data = bytearray()
        while len(data) < count:
            assert select.select([self.process.stdout], [], [], PATIENCE_SECONDS)[0], "the worker does not answer"
            more = self.process.stdout.read(count - len(data))
            assert more, f"the worker has ended: {self.printed}"
            data += more
        return bytes(data)

    def send(self, head, *parts):
        text = json.dumps(head | ({"parts": [len(part) for part in parts]} if parts else {})).encode()
        self.write(b"".join([struct.pack("<I", len(text)), text, *parts]))

    def receive(self):
        head = json.loads(self._read(struct.unpack("<I", self._read(4))[0]))
        return head, [self._read(size) for size in head.get("parts", [])]

    def ask(self, head, *parts):
        """The head and the parts of `done`, and the tables of the `rows` before it."""
        self.send(head, *parts)
        tables = []
        while True:
            reply, parts = self.receive()
            if reply["type"] == "error":
                raise Refused(reply)
            if reply["type"] == "done":
                return reply, parts, tables
            assert reply["type"] == "rows"
            tables.append(pa.ipc.open_stream(*parts).read_all())
            tables[-1].validate(full=True)

    def describe(self, function, schema):
        fields = map(stream, [schema, *function.broadcasts])
        _, parts, _ = self.ask({"type": "describe", "function": function.head()}, function.payload, *fields)
        return pa.ipc.open_stream(*parts).schema

    def open(self, schema, *functions):
        functions = [Function(each) if isinstance(each, str) else each for each in functions]
        parts = []
        for function in functions:
            output = function.output or self.describe(function, schema)
            parts += [function.payload, stream(schema), stream(output)]
            schema = output
        self._chains += 1
        self.ask({"type": "open", "chain": self._chains, "functions": [each.head() for each in functions]}, *parts)
        return Chain(self, self._chains, schema)

    def run(self, table, *functions):
        chain = self.open(table.schema, *functions)
        try:
            return pa.concat_tables([chain.call(table), chain.flush()])
        finally:
            chain.close()


@dataclass
class Chain:
    host: Host
    number: int
    output: pa.Schema
    figures: list | None = None

    def _ask(self, kind, *parts, **keys):
        done, _, tables = self.host.ask({"type": kind, "chain": self.number} | keys, *parts)
        self.figures = done.get("figures")
        for table in tables:
            assert table.schema.types == self.output.types
        return pa.concat_tables([self.output.empty_table(), *(table.cast(self.output) for table in tables)])

    def broadcast(self, function, position, table):
        self._ask("broadcast", rows_part(table), function=function, position=position)

    def call(self, table):
        return self._ask("call", rows_part(table))

    def flush(self):
        return self._ask("flush")

    def close(self):
        self._ask("close")

"""A TCP proxy on loopback that makes a local server seem far away, and counts what crosses it.

with Proxy(5432, delay_ms=20, megabits=100) as proxy:
    run(proxy.url_for("postgresql://me@127.0.0.1:5432/shop"))
    print(proxy.counters().round_trips)
"""

import socket
import threading
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Self
from urllib.parse import urlsplit

HOST = "127.0.0.1"
CHUNK_BYTES = 64 * 1024
# What may queue in front of the link, for each connection and direction, besides what is in flight.
QUEUE_BYTES = 256 * 1024
# What may be in flight when the bandwidth has no limit.
WINDOW_BYTES = 4 * 1024 * 1024


@dataclass
class Counters:
    """Totals over all connections. A round trip is the server's first bytes after some from the client."""

    connections: int = 0
    round_trips: int = 0
    bytes_to_server: int = 0
    bytes_to_client: int = 0


class _Link:
    """One direction of the wire, which all connections share."""

    def __init__(self, delay: float, bytes_per_second: float | None) -> None:
        self.delay = delay
        self.window = QUEUE_BYTES + (int(delay * bytes_per_second) if bytes_per_second else WINDOW_BYTES)
        # A chunk arrives whole, so on a slow link it must be small.
        self.chunk = min(CHUNK_BYTES, max(1500, int(bytes_per_second / 200))) if bytes_per_second else CHUNK_BYTES
        self._seconds_per_byte = 1 / bytes_per_second if bytes_per_second else 0.0
        self._free_at = 0.0
        self._lock = threading.Lock()

    def arrival(self, size: int) -> float:
        """Takes the link for so many bytes, and gives the time at which they reach its other end."""
        with self._lock:
            self._free_at = max(self._free_at, time.monotonic()) + size * self._seconds_per_byte
            return self._free_at + self.delay


class _InFlight:
    """The chunks of one connection on one link. An empty chunk is the end."""

    def __init__(self, link: _Link) -> None:
        self._link = link
        self._chunks: deque[tuple[float, bytes]] = deque()
        self._bytes = 0
        self._changed = threading.Condition()

    def put(self, data: bytes) -> None:
        with self._changed:
            self._changed.wait_for(lambda: self._bytes < self._link.window)
            self._chunks.append((self._link.arrival(len(data)), data))
            self._bytes += len(data)
            self._changed.notify_all()

    def take(self, closing: threading.Event) -> bytes:
        with self._changed:
            self._changed.wait_for(lambda: self._chunks)
            arrival, data = self._chunks.popleft()
        if (wait := arrival - time.monotonic()) > 0:
            closing.wait(wait)
        with self._changed:
            self._bytes -= len(data)
            self._changed.notify_all()
        return data


def _shut(end: socket.socket, how: int = socket.SHUT_RDWR) -> None:
    with suppress(OSError):
        end.shutdown(how)


class Proxy:
    """Forwards `port` to `target_port`, both on loopback, from threads of its own.

    `delay_ms` is added to each round trip, and once to each new connection for its handshake. `megabits` per second
    limits each direction, for all connections together. A `port` of 0 takes a free one.
    """

    def __init__(self, target_port: int, delay_ms: float = 0, megabits: float | None = None, port: int = 0) -> None:
        if delay_ms < 0 or (megabits is not None and megabits <= 0):
            raise ValueError("a proxy's delay must not be negative, and its bandwidth must be positive")
        self.port = port
        self._target_port = target_port
        bytes_per_second = megabits * 1e6 / 8 if megabits else None
        self._to_server = _Link(delay_ms / 2000, bytes_per_second)
        self._to_client = _Link(delay_ms / 2000, bytes_per_second)
        self._closing = threading.Event()
        self._lock = threading.Lock()
        self._counters = Counters()
        self._sockets: set[socket.socket] = set()
        self._silenced: set[socket.socket] = set()
        self._asked: set[socket.socket] = set()  # The clients that have sent bytes since they last got some.

    def __enter__(self) -> Self:
        self._closing.clear()
        self._listener = socket.create_server((HOST, self.port))
        self.port = self._listener.getsockname()[1]
        self._acceptor = threading.Thread(target=self._accept, daemon=True)
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        with self._lock:
            self._closing.set()
            for end in (self._listener, *self._sockets):
                _shut(end)
        self._acceptor.join()
        self._listener.close()

    def url_for(self, url: str) -> str:
        """The URL, with this proxy for its host and port."""
        parts = urlsplit(url)
        login, at, _ = parts.netloc.rpartition("@")
        return parts._replace(netloc=f"{login}{at}{HOST}:{self.port}").geturl()

    def counters(self) -> Counters:
        with self._lock:
            return replace(self._counters)

    def reset(self) -> None:
        with self._lock:
            self._counters = Counters()

    def cut(self, *, silently: bool = False, new_target_port: int | None = None) -> None:
        """Ends the connections that are open, or with `silently` only drops their bytes. New ones work."""
        with self._lock:
            self._target_port = new_target_port or self._target_port
            if silently:
                self._silenced |= self._sockets
                return
            for end in self._sockets:
                _shut(end)

    def _accept(self) -> None:
        threads: list[threading.Thread] = []
        with suppress(OSError):
            while True:
                client, _ = self._listener.accept()
                threads = [thread for thread in threads if thread.is_alive()]
                threads.append(threading.Thread(target=self._serve, args=(client,), daemon=True))
                threads[-1].start()
        for thread in threads:
            thread.join()

    def _serve(self, client: socket.socket) -> None:
        self._closing.wait(self._to_server.delay + self._to_client.delay)
        with client, suppress(OSError), socket.create_connection((HOST, self._target_port)) as server:
            for end in (client, server):
                end.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                end.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, QUEUE_BYTES)
            with self._lock:
                if self._closing.is_set():
                    return
                self._counters.connections += 1
                self._sockets |= {client, server}
            up, down = _InFlight(self._to_server), _InFlight(self._to_client)
            threads = [
                threading.Thread(target=self._read, args=(client, client, up), daemon=True),
                threading.Thread(target=self._read, args=(server, client, down), daemon=True),
                threading.Thread(target=self._write, args=(client, up, server), daemon=True),
            ]
            for thread in threads:
                thread.start()
            self._write(server, down, client)
            for thread in threads:
                thread.join()
            with self._lock:
                self._sockets -= {client, server}
                self._asked.discard(client)

    def _read(self, source: socket.socket, client: socket.socket, flight: _InFlight) -> None:
        with suppress(OSError):
            while not self._closing.is_set() and (data := source.recv(self._to_server.chunk)):
                self._count(len(data), client, from_client=source is client)
                if source not in self._silenced:
                    flight.put(data)
        flight.put(b"")

    def _write(self, source: socket.socket, flight: _InFlight, target: socket.socket) -> None:
        while data := flight.take(self._closing):
            try:
                target.sendall(data)
            except OSError:
                _shut(source)  # Its reader then ends, and what is in flight is dropped.
        _shut(target, socket.SHUT_WR)

    def _count(self, size: int, client: socket.socket, from_client: bool) -> None:
        with self._lock:
            if from_client:
                self._counters.bytes_to_server += size
                self._asked.add(client)
                return
            self._counters.bytes_to_client += size
            if client in self._asked:
                self._asked.remove(client)
                self._counters.round_trips += 1

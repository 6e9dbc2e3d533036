"""A loopback receiver that keeps what arrives and answers as the test has scripted."""

import collections
import contextlib
import json
import select
import socket
import ssl
import struct
import threading
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, Self

import h2.config
import h2.connection
import h2.events
import h2.exceptions
import h11
import trustme

from support.tls import loopback_certificate
from support.waiting import wait_until

CHUNK = 65536


@dataclass(frozen=True)
class Request:
    method: str
    # With its query, as it was sent.
    path: str
    # Names are in lower case.
    headers: dict[str, str]
    body: bytes
    http_version: str
    received_at: float = field(default_factory=time.time)

    def json(self) -> Any:
        return json.loads(self.body)


@dataclass(frozen=True)
class Reply:
    status: int = 200
    headers: Mapping[str, str] = field(default_factory=dict)
    body: bytes = b""
    # Seconds to wait before answering.
    delay: float = 0
    # Answers only after the receiver's `release`.
    hang: bool = False
    # The remaining three are for HTTP/1.1. Raw bytes take the place of an answer, and then the socket is closed.
    raw: bytes | None = None
    reset: bool = False
    # Repeats the body, with this many seconds between repeats, until the sender hangs up.
    endless: float | None = None


Answer = Reply | int | Callable[[Request], Reply | int]


class Receiver:
    """Use as `with Receiver() as receiver`. It serves every path, and answers 200 until told otherwise."""

    def __init__(
        self, tls: Literal["http/1.1", "h2"] | None = None, *, port: int = 0, issuer: trustme.CA | None = None
    ) -> None:
        self.requests: list[Request] = []
        # Accepted so far, and not yet closed.
        self.connections = 0
        self.open_connections = 0
        self._context = None
        if tls:
            self._context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
            self._context.set_alpn_protocols([tls])
            loopback_certificate(issuer).configure_cert(self._context)
        self._speak = self._speak_http2 if tls == "h2" else self._speak_http1
        self._listener = socket.create_server(("127.0.0.1", port), backlog=1024)
        self.port: int = self._listener.getsockname()[1]
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self.port}"
        self._standing: dict[str | None, Answer] = {None: 200}
        self._scripts: dict[str | None, collections.deque[Answer]] = collections.defaultdict(collections.deque)
        self._lock = threading.Lock()
        self._released = threading.Event()
        self._closed = threading.Event()
        self._acceptor = threading.Thread(target=self._accept, daemon=True)

    def __enter__(self) -> Self:
        self._acceptor.start()
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """From now on connections are refused."""
        self._closed.set()
        self._acceptor.join()
        self._listener.close()

    def reply(self, answer: Answer, path: str | None = None) -> None:
        """Sets the standing answer, for one path or for all."""
        self._standing[path] = answer

    def script(self, *answers: Answer, path: str | None = None) -> None:
        """Gives each of these answers once, before going back to the standing one."""
        self._scripts[path].extend(answers)

    def release(self) -> None:
        """Lets hanging replies go, later ones too."""
        self._released.set()

    def wait_for(self, count: int, timeout: float = 60) -> list[Request]:
        wait_until(lambda: len(self.requests) >= count, f"{count} requests", timeout)
        return list(self.requests)

    def _take(self, request: Request) -> Reply:
        path = request.path.partition("?")[0]
        with self._lock:
            script = self._scripts.get(path) or self._scripts.get(None)
            answer = script.popleft() if script else self._standing.get(path, self._standing[None])
            self.requests.append(request)
        chosen = answer(request) if callable(answer) else answer
        return Reply(chosen) if isinstance(chosen, int) else chosen

    def _is_due(self, request: Request, reply: Reply) -> bool:
        return time.time() >= request.received_at + reply.delay and (not reply.hang or self._released.is_set())

    def _accept(self) -> None:
        while not self._closed.is_set():
            if _is_readable(self._listener):
                peer, _ = self._listener.accept()
                with self._lock:
                    self.connections += 1
                    self.open_connections += 1
                threading.Thread(target=self._serve, args=[peer], daemon=True).start()

    def _serve(self, peer: socket.socket) -> None:
        try:
            with contextlib.suppress(OSError, h11.RemoteProtocolError, h2.exceptions.ProtocolError):
                peer.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                if self._context:
                    peer = self._context.wrap_socket(peer, server_side=True)
                self._speak(peer)
        finally:
            peer.close()
            with self._lock:
                self.open_connections -= 1

    def _read(self, peer: socket.socket) -> bytes:
        data = peer.recv(CHUNK)
        if not data or self._closed.is_set():
            raise ConnectionAbortedError
        return data

    def _speak_http1(self, peer: socket.socket) -> None:
        while True:
            parser = h11.Connection(h11.SERVER, max_incomplete_event_size=1 << 20)
            body = bytearray()
            while not isinstance(event := parser.next_event(), h11.EndOfMessage):
                if event is h11.NEED_DATA:
                    parser.receive_data(self._read(peer))
                elif isinstance(event, h11.Request):
                    head = event
                elif isinstance(event, h11.Data):
                    body += event.data
            request = Request(head.method.decode(), head.target.decode(), _joined(head.headers), bytes(body), "1.1")
            reply = self._take(request)
            while not self._is_due(request, reply):
                if _is_readable(peer):
                    self._read(peer)
            if reply.reset:
                peer.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
                return
            if reply.raw is not None:
                peer.sendall(reply.raw)
                return
            length = {"content-length": str(len(reply.body))} if reply.endless is None else {}
            fields = "".join(f"{name}: {value}\r\n" for name, value in {**length, **reply.headers}.items())
            peer.sendall(f"HTTP/1.1 {reply.status} Scripted\r\n{fields}\r\n".encode() + reply.body)
            while reply.endless is not None and not self._closed.wait(reply.endless):
                peer.sendall(reply.body or bytes(CHUNK))

    def _speak_http2(self, peer: socket.socket) -> None:
        connection = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
        connection.initiate_connection()
        arriving: dict[int, tuple[dict[str, str], bytearray]] = {}
        owed: dict[int, tuple[Request, Reply]] = {}
        while True:
            for stream, (request, reply) in list(owed.items()):
                if self._is_due(request, reply):
                    del owed[stream]
                    connection.send_headers(stream, [(":status", str(reply.status)), *reply.headers.items()])
                    connection.send_data(stream, reply.body, end_stream=True)
            peer.sendall(connection.data_to_send())
            if owed and not _is_readable(peer):
                continue
            for event in connection.receive_data(self._read(peer)):
                if isinstance(event, h2.events.RequestReceived):
                    arriving[event.stream_id] = (_joined(event.headers), bytearray())
                elif isinstance(event, h2.events.DataReceived):
                    arriving[event.stream_id][1].extend(event.data)
                    connection.acknowledge_received_data(event.flow_controlled_length, event.stream_id)
                elif isinstance(event, h2.events.StreamEnded):
                    headers, body = arriving.pop(event.stream_id)
                    request = Request(headers.pop(":method"), headers.pop(":path"), headers, bytes(body), "2")
                    owed[event.stream_id] = (request, self._take(request))
                elif isinstance(event, h2.events.StreamReset):
                    owed.pop(event.stream_id, None)


def _is_readable(peer: socket.socket) -> bool:
    poll = select.poll()
    poll.register(peer, select.POLLIN)
    return bool(poll.poll(50))


def _joined(fields: Any) -> dict[str, str]:
    """A repeated header keeps all its values, so that a test notices it."""
    values = collections.defaultdict(list)
    for name, value in fields:
        values[name.decode()].append(value.decode(errors="replace"))
    return {name: ", ".join(parts) for name, parts in values.items()}

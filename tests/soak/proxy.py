"""A TCP proxy between the component and Postgres that misbehaves on request."""

import socket
import threading
from contextlib import suppress

# Postgres sends this once a statement's transaction has committed.
READY_FOR_QUERY = b"Z\x00\x00\x00\x05I"


class DatabaseProxy:
    def __init__(self, database_port):
        self._database_port = database_port
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.port = self._listener.getsockname()[1]
        self._lock = threading.Lock()
        self._sockets = set()
        self._flowing = threading.Event()
        self._flowing.set()
        self._refusing = False
        self._trap = None
        self.refused = 0
        threading.Thread(target=self._accept, daemon=True).start()

    def cut(self):
        with self._lock:
            sockets = list(self._sockets)
        self._hang_up(*sockets)

    def refuse(self):
        """Cuts every connection, and turns new ones away until `restore`."""
        self._refusing = True
        self.cut()

    def stall(self):
        """Keeps connections open but passes nothing on until `restore`."""
        self._flowing.clear()

    def restore(self):
        self._refusing = False
        self._flowing.set()

    def catch_answer(self, containing):
        """Holds back the next answer that holds these bytes, after its statement has committed."""
        self._trap = CaughtAnswer(containing)
        return self._trap

    def close(self):
        self._hang_up(self._listener)
        self.restore()
        self.cut()

    def _accept(self):
        with suppress(OSError):
            while True:
                self._connect(self._listener.accept()[0])

    def _connect(self, client):
        try:
            if self._refusing:
                raise ConnectionRefusedError
            server = socket.create_connection(("127.0.0.1", self._database_port))
        except OSError:
            self.refused += 1
            return client.close()
        for side in (client, server):
            side.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        with self._lock:
            self._sockets |= {client, server}
        threading.Thread(target=self._pump, args=(client, server, False), daemon=True).start()
        threading.Thread(target=self._pump, args=(server, client, True), daemon=True).start()

    def _pump(self, source, sink, carries_answers):
        with suppress(OSError):
            answer = b""
            while chunk := source.recv(1 << 18):
                answer += chunk
                trap = self._trap if carries_answers else None
                if trap and trap.is_set and trap.containing in answer:
                    # A long answer starts to leave Postgres before the commit.
                    if not answer.endswith(READY_FOR_QUERY):
                        continue
                    if not trap.hold():
                        break
                self._flowing.wait()
                sink.sendall(answer)
                answer = b""
        self._hang_up(source, sink)

    def _hang_up(self, *sockets):
        with self._lock:
            self._sockets.difference_update(sockets)
        for side in sockets:
            with suppress(OSError):
                side.shutdown(socket.SHUT_RDWR)
            side.close()


class CaughtAnswer:
    def __init__(self, containing):
        self.containing = containing
        self.is_set = True
        self.caught = threading.Event()
        self._once = threading.Lock()
        self._decided = threading.Event()
        self._deliver = True

    def hold(self):
        """Blocks the first caller until the test decides, and says whether to pass the answer on."""
        if not self._once.acquire(blocking=False):
            return True
        self.is_set = False
        self.caught.set()
        self._decided.wait()
        return self._deliver

    def deliver(self):
        self.is_set = False
        self._decided.set()

    def lose(self):
        self._deliver = False
        self.deliver()

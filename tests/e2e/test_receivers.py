"""Receivers that misbehave. Each test sends to all its cases in one run, so they must not harm each other."""

import contextlib
import socket
import ssl
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime, timedelta
from email.utils import format_datetime

import pytest
import trustme

from support.outcomes import delivery
from support.receiver import Reply
from support.tls import loopback_certificate
from support.waiting import wait_until
from support.worker import publish_many

OK = b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n"
SUCCESS = ["success", 200]
PROTOCOL_ERROR = ["protocol_error", None]


def test_each_kind_of_answer_gets_its_category(app, db, start_receiver):
    elsewhere = start_receiver()
    cases = {
        "reset": (Reply(reset=True), PROTOCOL_ERROR),
        "closes in silence": (Reply(raw=b""), PROTOCOL_ERROR),
        "binary": (Reply(raw=bytes(range(256)) * 8), PROTOCOL_ERROR),
        "half a head": (Reply(raw=b"HTTP/1.1 200 OK\r\ncontent-"), PROTOCOL_ERROR),
        "15 KiB of headers": (Reply(headers={"x-padding": "p" * 15_000}), SUCCESS),
        "17 KiB of headers": (Reply(headers={"x-padding": "p" * 17_500}), PROTOCOL_ERROR),
        "300 KiB of headers": (Reply(headers={"x-padding": "p" * 300_000}), PROTOCOL_ERROR),
        "1 MiB of headers": (Reply(headers={"x-padding": "p" * 2**20}), PROTOCOL_ERROR),
        "headers that are not UTF-8": (Reply(raw=OK.replace(b"OK", b"OK\r\nretry-after: \xff\xfe")), SUCCESS),
        "100 first": (Reply(raw=b"HTTP/1.1 100 Continue\r\n\r\n" + OK), SUCCESS),
        "103 first": (Reply(raw=b"HTTP/1.1 103 Early Hints\r\nlink: </a>\r\n\r\n" + OK), SUCCESS),
        "101": (Reply(raw=b"HTTP/1.1 101 Switching Protocols\r\nupgrade: x\r\n\r\n"), PROTOCOL_ERROR),
        "302": (Reply(302, {"location": elsewhere.url}), ["http_error", 302]),
        "307": (Reply(307, {"location": elsewhere.url}), ["http_error", 307]),
        "999": (Reply(999), ["http_error", 999]),
        "body cut short": (Reply(raw=b"HTTP/1.1 200 OK\r\ncontent-length: 100\r\n\r\nshort"), SUCCESS),
        "50 MB body": (Reply(body=bytes(50_000_000)), SUCCESS),
        "endless body": (Reply(endless=0), SUCCESS),
        "endless error body": (Reply(500, endless=0), ["http_error", 500]),
    }
    receivers = {name: start_receiver() for name in cases}
    expected = {name: [attempt] for name, (_, attempt) in cases.items()}
    for name, (reply, _) in cases.items():
        receivers[name].reply(reply)
    receivers["untrusted certificate"] = start_receiver("http/1.1", issuer=trustme.CA())
    urls = {name: receiver.url for name, receiver in receivers.items()}
    urls["no TLS on an https URL"] = start_receiver().url.replace("http:", "https:")
    expected |= {"untrusted certificate": [["tls", None]], "no TLS on an https URL": [["tls", None]]}
    subscriptions = {name: app.subscribe(url) for name, url in urls.items()}
    db.freeze()
    app.publish()

    assert app.dispatch()["claimed"] == len(expected)

    assert {name: delivery(db, subscription).attempts for name, subscription in subscriptions.items()} == expected
    assert elsewhere.connections == 0
    assert receivers["untrusted certificate"].requests == []
    for name in "50 MB body", "endless body", "endless error body":
        wait_until(lambda name=name: receivers[name].open_connections == 0, f"the socket of {name} to close")


@pytest.mark.parametrize(("scheme", "category"), [("http", "protocol_error"), ("https", "tls")])
def test_the_sender_closes_the_socket_after_binary_or_a_bad_certificate(app, db, scheme, category):
    """Receiver hangs up by itself after either, so this peer keeps its end open."""
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    loopback_certificate(trustme.CA()).configure_cert(context)
    with socket.create_server(("127.0.0.1", 0)) as listener, ThreadPoolExecutor() as pool:
        listener.settimeout(60)
        subscription = app.subscribe(f"{scheme}://127.0.0.1:{listener.getsockname()[1]}", contract="automcp")
        db.freeze()
        # This contract does not send again within an attempt.
        publish_many(db, 1, contract="automcp")
        run = pool.submit(app.dispatch)
        with listener.accept()[0] as peer:
            # Under the attempt's budget, whose end would also close the socket.
            peer.settimeout(10)
            if scheme == "https":
                with pytest.raises((ssl.SSLError, ConnectionError)):
                    context.wrap_socket(peer.dup(), server_side=True)
            else:
                peer.recv(65536)
                peer.sendall(bytes(range(256)))
            with contextlib.suppress(ConnectionResetError):
                while peer.recv(65536):
                    pass
        assert run.result()["failed"] == 1
    assert delivery(db, subscription).attempts == [[category, None]]


def test_one_budget_covers_the_whole_attempt(app, db, start_receiver, refusing_url):
    silent, silent_http2, dripping = start_receiver(), start_receiver("h2"), start_receiver()
    silent.reply(Reply(hang=True))
    silent_http2.reply(Reply(hang=True))
    dripping.reply(Reply(body=b".", endless=0.2))
    subscriptions = [app.subscribe(url) for url in (silent.url, silent_http2.url, dripping.url, refusing_url)]
    db.freeze()
    app.publish()

    assert app.dispatch() == {"claimed": 4, "succeeded": 1, "failed": 3}

    attempts = [delivery(db, subscription).attempts for subscription in subscriptions]
    assert attempts == [[["timeout", None]], [["timeout", None]], [SUCCESS], [["network", None]]]
    assert db.one("select max(duration_ms) from hookspin.attempt_info") == 15_000
    wait_until(lambda: silent.open_connections + dripping.open_connections == 0, "the sockets to close")


def test_retry_after_only_lengthens_a_wait_and_is_capped(app, db, receiver):
    usual = pytest.approx(5.25, abs=0.25)
    # The component reads a date against the real clock, some time after this line.
    in_two_hours = format_datetime(datetime.now(UTC) + timedelta(hours=2), usegmt=True)
    waits = {
        "120": 120,
        in_two_hours: pytest.approx(7100, abs=100),
        "Sun, 06 Nov 1994 08:49:37 GMT": usual,
        "1": usual,
        "-1": usual,
        "abc": usual,
        "9" * 20: 86400,
    }
    subscriptions = {}
    for number, value in enumerate(waits):
        receiver.reply(Reply(503, {"Retry-After": value}), f"/{number}")
        subscriptions[value] = app.subscribe(f"{receiver.url}/{number}")
    now = db.freeze()
    app.publish()

    assert app.dispatch()["failed"] == len(waits)

    assert {value: (delivery(db, each).due_at - now).total_seconds() for value, each in subscriptions.items()} == waits


@pytest.fixture
def refusing_url():
    """A port that this test holds and does not listen on."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"

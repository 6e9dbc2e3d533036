"""Healthy receivers as they really are: behind nginx, on Node, slow, limited, or on a connection that dies."""

import contextlib
import socket
import threading

import pytest
from standardwebhooks import Webhook

from support.app import answer
from support.outcomes import delivery
from support.receiver import Reply
from support.servers import nginx, nginx_log, node
from support.waiting import wait_until
from support.worker import publish_many

OUTCOMES = "select category, count(*) from hookspin.attempt_info group by 1"

# Node closes an idle connection without a word. This does so just as the next request arrives, which
# is otherwise a matter of luck.
CLOSES_WHEN_REUSED = """
const server = require("node:http").createServer((request, response) => {
  if (request.socket.wasUsed) return request.socket.destroy();
  request.socket.wasUsed = true;
  request.resume().on("end", () => response.end());
});
"""


def test_nginx_ending_each_http2_connection_after_1000_requests_fails_no_attempt(app, db, tmp_path):
    with nginx(tmp_path) as url:
        app.subscribe(url, retrySchedule=[])
        publish_many(db, 5000)
        app.dispatch(), app.dispatch()
    log = nginx_log(tmp_path)
    assert db.rows(OUTCOMES) == [("success", 5000)]
    assert len({line[4] for line in log}) == 5000
    assert {line[3] for line in log} == {"HTTP/2.0"} and len({line[2] for line in log}) >= 5


def test_a_connection_that_node_closes_as_a_request_leaves_fails_no_attempt(app, db, tmp_path):
    with node(tmp_path, CLOSES_WHEN_REUSED) as (url, _):
        app.subscribe(url, retrySchedule=[])
        for _ in range(4):
            app.publish()
            app.dispatch()
    assert db.rows(OUTCOMES) == [("success", 4)]
    assert [app.attempts(each["id"])[0]["resends"] for each in app.deliveries()] == [1, 1, 1, 0]


def test_a_request_goes_again_at_most_twice_and_only_under_standard(app, db, start_receiver):
    receivers = {contract: start_receiver() for contract in ("standard", "automcp")}
    db.freeze()
    for contract, receiver in receivers.items():
        receiver.reply(Reply(reset=True))
        app.subscribe(receiver.url, contract=contract)
        publish_many(db, 1, contract=contract)
    assert app.dispatch()["failed"] == 2
    assert [len(receiver.requests) for receiver in receivers.values()] == [3, 1]
    assert sorted(db.rows("select category, resends from hookspin.attempt_info")) == [
        ("protocol_error", 0),
        ("protocol_error", 2),
    ]


def test_a_connection_that_breaks_late_is_a_failed_attempt(app, db, receiver):
    receiver.reply(Reply(reset=True, delay=2.1))
    app.subscribe(receiver.url)
    app.publish()
    assert (app.dispatch()["failed"], len(receiver.requests)) == (1, 1)


def test_nginx_that_limits_the_rate_rests_the_subscription(app, db, tmp_path):
    with nginx(tmp_path, "limit_req zone=all; limit_req_status 429; add_header Retry-After 30 always;") as url:
        path = f"/v1/workspaces/acme/subscriptions/{app.subscribe(url)['id']}"
        db.freeze()
        publish_many(db, 200)
        app.dispatch()
        db.advance(28)
        assert app.dispatch()["claimed"] == 0
        assert answer(app.api.get(path), 200)["restingUntil"]
        assert len(nginx_log(tmp_path)) <= 6
        db.advance(5)
        assert app.dispatch()["claimed"] == 1


@contextlib.contextmanager
def forgetful_relay(port):
    """Relays loopback connections, as a NAT does. Yields its port, and a function that silences those that are open."""
    sockets, silenced = [], set()

    def pump(source, sink):
        with contextlib.suppress(OSError):
            while data := source.recv(65536):
                if source not in silenced:
                    sink.sendall(data)

    def accept():
        with contextlib.suppress(OSError):
            while True:
                pair = listener.accept()[0], socket.create_connection(("127.0.0.1", port))
                sockets.extend(pair)
                for ends in pair, pair[::-1]:
                    threading.Thread(target=pump, args=ends, daemon=True).start()

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=accept, daemon=True).start()
        yield listener.getsockname()[1], lambda: silenced.update(sockets)
        for each in listener, *sockets:
            with contextlib.suppress(OSError):
                each.shutdown(socket.SHUT_RDWR)
            each.close()


def test_every_tenant_gets_past_an_http2_connection_that_has_gone_silent(app, db, tmp_path):
    with nginx(tmp_path) as url, forgetful_relay(int(url.rpartition(":")[2])) as (port, silence):

        def publish_to_both():
            for workspace in "ab":
                app.publish(workspace=workspace)
            return app.dispatch()["succeeded"]

        for workspace in "ab":
            app.subscribe(f"https://127.0.0.1:{port}/", workspace, timeoutSeconds=2)
        db.freeze()
        assert publish_to_both() == 2
        silence()
        assert publish_to_both() == 0
        db.advance(6)
        assert publish_to_both() == 4


def test_a_timeout_of_its_own_lets_a_slow_receiver_succeed_once(app, db, receiver):
    receiver.reply(Reply(delay=16))
    patient, hasty = (app.subscribe(receiver.url, timeoutSeconds=seconds) for seconds in (20, 1))
    db.freeze()
    app.publish()
    app.dispatch()
    assert [delivery(db, each).attempts for each in (patient, hasty)] == [[["success", 200]], [["timeout", None]]]


def test_a_timeout_must_fit_in_a_run(app, receiver):
    assert app.subscribe(receiver.url, timeoutSeconds=25)["timeoutSeconds"] == 25
    refusal = app.api.post("/v1/workspaces/acme/subscriptions", json={"url": receiver.url, "timeoutSeconds": 26})
    assert "from 1 to 25; for more, the operator must raise run_seconds" in answer(refusal, 422)["detail"]


def test_a_test_event_that_is_answered_410_only_fails(app, db, receiver):
    path = f"/v1/workspaces/acme/subscriptions/{app.subscribe(receiver.url)['id']}"
    answer(app.api.post(f"{path}/pause"), 200)
    app.publish()
    receiver.script(410)
    assert answer(app.api.post(f"{path}/test"), 200)["succeeded"] is False
    app.dispatch()
    assert answer(app.api.get(path), 200)["state"] == "paused"
    answer(app.api.post(f"{path}/resume"), 200)
    assert app.dispatch()["succeeded"] == 1


def test_a_custom_content_type_and_user_agent_replace_ours(app, receiver):
    app.subscribe(receiver.url, headers={"Content-type": "application/cloudevents+json", "User-Agent": "Acme/2"})
    app.publish()
    app.dispatch()
    [request] = receiver.requests
    assert [request.headers[name] for name in ("content-type", "user-agent")] == [
        "application/cloudevents+json",
        "Acme/2",
    ]


@pytest.mark.parametrize("is_captured", [True, False])
def test_a_redirect_is_shown_only_to_the_workspace_that_captures_responses(app, db, tmp_path, is_captured):
    with nginx(tmp_path, "absolute_redirect off; location = /in { return 308 /in/; }") as url:
        app.subscribe(f"{url}/in", captureResponses=is_captured)
        app.publish()
        app.dispatch()
    path = f"/v1/workspaces/acme/deliveries/{app.deliveries()[0]['id']}/attempts"
    seen = [answer(client.get(path), 200)["data"][0]["location"] for client in (app.api, app.operator)]
    assert seen == ["/in/" if is_captured else None, None]
    assert db.one("select count(location) from hookspin.attempts") == is_captured
    assert len(nginx_log(tmp_path)) == 1


def test_a_server_with_only_old_ciphers_is_a_tls_failure(app, db, tmp_path):
    with nginx(tmp_path, "ssl_protocols TLSv1.2; ssl_ciphers ECDHE-ECDSA-AES128-SHA256;") as url:
        subscription = app.subscribe(url)
        app.publish()
        app.dispatch()
    assert delivery(db, subscription).attempts == [["tls", None]]


def test_batches_are_signed_and_shrink_to_what_nginx_takes(app, db, tmp_path, receiver):
    verified = app.subscribe(receiver.url, batch={"maxEvents": 100})
    payloads = [f'{{"n": {number}.0, "text": "{"é" * 400}"}}' for number in range(120)]
    with nginx(tmp_path, "client_max_body_size 30k;") as url:
        app.subscribe(url, batch={"maxEvents": 100})
        db.freeze()
        for _ in range(4):
            refused_before = [line[1] for line in nginx_log(tmp_path)].count("413")
            events = [app.publish(payload) for payload in payloads]
            app.dispatch()
            db.advance(6)
            app.dispatch()
    assert [line[1] for line in nginx_log(tmp_path)].count("413") == refused_before > 0
    assert db.rows("select state, count(*) from hookspin.delivery_info group by 1") == [("succeeded", 960)]

    last = receiver.requests[-2:]
    batches = [Webhook(verified["secret"]).verify(request.body, request.headers)["events"] for request in last]
    assert sorted(event["id"] for batch in batches for event in batch) == sorted(events)
    assert all(any(payload.encode() in request.body for request in last) for payload in payloads)
    assert len({request.headers["webhook-id"] for request in receiver.requests}) == len(receiver.requests) == 8


def test_a_test_event_comes_as_a_batch_of_one(app, receiver):
    subscription = app.subscribe(receiver.url, batch={"maxEvents": 5})
    answer(app.api.post(f"/v1/workspaces/acme/subscriptions/{subscription['id']}/test"), 200)
    assert [event["type"] for event in receiver.requests[0].json()["events"]] == ["hookspin.test"]


def test_endpoints_that_stall_in_a_fast_drain_keep_nobody_waiting(app, db, start_receiver, in_background):
    stalling, quiet = start_receiver(), start_receiver()
    stalling.reply(lambda _: Reply(hang=len(stalling.requests) > 1500))
    for _ in range(8):
        app.subscribe(stalling.url)
    app.subscribe(quiet.url, "quiet")
    publish_many(db, 400)
    run = in_background(app.dispatch)
    stalling.wait_for(1600)
    app.publish(workspace="quiet")
    quiet.wait_for(1, timeout=10)
    stalling.release()
    run.result()
    wait_until(lambda: app.dispatch()["claimed"] == 0, "the rest")
    assert db.rows(OUTCOMES) == [("success", 3201)]

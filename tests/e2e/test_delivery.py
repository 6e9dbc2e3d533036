"""What arrives, judged by the standardwebhooks package."""

import json

from standardwebhooks import Webhook, WebhookVerificationError

from support.app import answer
from support.outcomes import deliveries, delivery
from support.waiting import wait_until

ODD_SPACING = '{"z":1,  "a":1.10,"n":9007199254740993}'
PAYLOADS = [
    ODD_SPACING,
    '{"emoji": "🪝👩‍👩‍👧", "separator": "\u2028", "nul": "\\u0000"}',
    " [1,\r\n\t2]\n",
    '"a bare string"',
    json.dumps("x" * (2**20 - 2)),
]


def accepts(secret, request):
    try:
        Webhook(secret).verify(request.body, request.headers)
    except WebhookVerificationError:
        return False
    return True


def test_exact_bytes_arrive_signed_over_each_protocol(app, start_receiver):
    target = "/hooks/a%20b?a=1&a=2&sig=x%2Fy&quote='"
    receivers = [(start_receiver(), "1.1"), (start_receiver("http/1.1"), "1.1"), (start_receiver("h2"), "2")]
    secrets = [app.subscribe(receiver.url + target)["secret"] for receiver, _ in receivers]
    published = {app.publish(payload): payload.encode() for payload in PAYLOADS}

    assert app.dispatch() == {"claimed": 15, "succeeded": 15, "failed": 0}

    for (receiver, version), secret in zip(receivers, secrets, strict=True):
        assert {request.headers["webhook-id"]: request.body for request in receiver.requests} == published
        for request in receiver.requests:
            assert (request.method, request.path, request.http_version) == ("POST", target, version)
            assert request.headers["content-length"] == str(len(request.body))
            assert request.headers["content-type"] == "application/json"
            assert "transfer-encoding" not in request.headers
            assert [candidate for candidate in secrets if accepts(candidate, request)] == [secret]
    assert app.dispatch()["claimed"] == 0


def test_a_retry_and_each_replay_carry_the_same_id_and_bytes(app, db, receiver):
    subscription = app.subscribe(f"  {receiver.url.upper()}/Hooks \n")
    receiver.script(500)
    event = app.publish(ODD_SPACING)
    db.freeze()

    assert app.dispatch()["failed"] == 1
    assert app.dispatch()["claimed"] == 0
    db.advance(6)
    assert app.dispatch()["succeeded"] == 1
    for _ in range(2):
        app.api.post(f"/v1/workspaces/acme/deliveries/{delivery(db, subscription).id}/replay").raise_for_status()
        # A replay starts a run of its own.
        wait_until(lambda: delivery(db, subscription).standing == "delivered", "the replay")

    sent = [(request.path, request.headers["webhook-id"], request.body) for request in receiver.requests]
    assert sent == [("/Hooks", event, ODD_SPACING.encode())] * 4
    assert all(accepts(subscription["secret"], request) for request in receiver.requests)
    assert [(item["state"], item["attemptCount"]) for item in app.deliveries()] == [("succeeded", 4)]
    assert receiver.connections == 1


def test_each_rotated_secret_signs_until_its_own_grace_ends(app, db, receiver):
    subscription = app.subscribe(receiver.url)
    secrets = [subscription["secret"]]
    hour = 3600

    def rotate(**options):
        path = f"/v1/workspaces/acme/subscriptions/{subscription['id']}/rotate-secret"
        secrets.append(answer(app.api.post(path, json=options), 200)["secret"])

    def accepted():
        app.publish()
        assert app.dispatch()["succeeded"] == 1
        return [accepts(secret, receiver.requests[-1]) for secret in secrets]

    rotate()
    db.advance(12 * hour)
    rotate()
    assert accepted() == [True, True, True]
    db.advance(13 * hour)
    assert accepted() == [False, True, True]
    db.advance(12 * hour)
    assert accepted() == [False, False, True]
    rotate(graceSeconds=0)
    assert accepted() == [False, False, False, True]


def test_exactly_what_was_committed_is_sent(app, db, receiver):
    subscription = app.subscribe(receiver.url)

    def publish(connection, label):
        connection.execute("select hookspin.publish('acme', 'test.event', %s::text)", [json.dumps(label)])

    late = db.connect("hookspin_publisher", autocommit=False)
    publish(late, "late")
    publisher = db.connect("hookspin_publisher")
    publisher.execute("select hookspin.publish('acme', 'test.event', n::text) from generate_series(1, 1000) as n")
    with publisher.transaction(force_rollback=True):
        publish(publisher, "rolled back")
    with publisher.transaction():
        publish(publisher, "kept")
        with publisher.transaction(force_rollback=True):
            publish(publisher, "behind a savepoint")

    while app.dispatch()["claimed"]:
        pass
    assert sorted((request.json() for request in receiver.requests), key=str) == sorted(
        [*range(1, 1001), "kept"], key=str
    )
    late.commit()
    assert app.dispatch()["succeeded"] == 1
    assert receiver.requests[-1].json() == "late"
    assert [item.standing for item in deliveries(db, subscription)] == ["delivered"] * 1002


def test_a_publish_over_http_is_sent_with_no_scheduler(app, receiver):
    secret = app.subscribe(receiver.url)["secret"]
    body = f'{{"type": "invoice.paid", "payload": {ODD_SPACING}}}'
    response = app.api.post("/v1/workspaces/acme/events", content=body, headers={"content-type": "application/json"})

    (request,) = receiver.wait_for(1)
    assert (request.headers["webhook-id"], request.body) == (answer(response, 202)["id"], ODD_SPACING.encode())
    assert accepts(secret, request)

"""A subscription's features, from the API to the receiver."""

import base64
from datetime import datetime

import pytest
from standardwebhooks import Webhook, WebhookVerificationError

from support.app import answer
from support.problems import problem
from support.receiver import Reply

SUBSCRIPTIONS = "/v1/workspaces/acme/subscriptions"


def test_filters_headers_and_secrets_shape_what_arrives(app, db, receiver):
    imported = "whsec_" + base64.b64encode(b"a secret from another sender").decode()
    created = app.subscribe(
        f"{receiver.url}/in?a=1&a=2&sig=x%2Fy",
        eventTypes=[" invoice.* ", "user_created"],
        headers={" Authorization ": " Bearer marker-value "},
        secret=f'"{imported}"\n',
    )
    path = f"{SUBSCRIPTIONS}/{created['id']}"
    assert created.pop("secret") == imported and created["headerNames"] == ["authorization"]
    assert answer(app.api.get(path), 200) == created
    assert "marker-value" not in db.dump() and imported.removeprefix("whsec_") not in db.dump()

    def arrivals(*types):
        receiver.requests.clear()
        for type in types:
            app.publish(f'"{type}"', type)
        app.dispatch()
        return sorted(request.json() for request in receiver.requests)

    types = ["invoice", "invoice.line.added", "invoice.paid", "user.created", "user_created"]
    assert arrivals(*types) == ["invoice.line.added", "invoice.paid", "user_created"]
    assert receiver.requests[0].headers["authorization"] == "Bearer marker-value"
    assert receiver.requests[0].path == "/in?a=1&a=2&sig=x%2Fy"

    answer(app.api.patch(path, json={"eventTypes": None, "headers": None, "url": f"{receiver.url}/new"}), 200)
    second = answer(app.api.post(f"{path}/rotate-secret"), 200)["secret"]
    third = answer(app.api.post(f"{path}/rotate-secret", json={"graceSeconds": 0}), 200)["secret"]
    assert arrivals("anything") == ["anything"]
    [request] = receiver.requests
    assert request.path == "/new" and "authorization" not in request.headers
    for secret in (imported, third):
        Webhook(secret).verify(request.body, request.headers)
    with pytest.raises(WebhookVerificationError):
        Webhook(second).verify(request.body, request.headers)


def test_a_subscription_is_tested_paused_disabled_and_deleted(app, db, receiver):
    created = app.subscribe(receiver.url, eventTypes=["test.event"], retrySchedule=[1000], captureResponses=True)
    path = f"{SUBSCRIPTIONS}/{created['id']}"

    def state_after(action):
        return answer(app.api.post(f"{path}/{action}"), 200)["state"]

    def delivery_of(event_id):
        app.dispatch()
        [delivery] = app.deliveries(eventId=event_id)
        return delivery

    receiver.script(Reply(500, body=b"no such table"))
    failed, passed = (answer(app.api.post(f"{path}/test"), 200) for _ in "12")
    assert failed.items() >= {"succeeded": False, "category": "http_error", "status": 500}.items()
    assert passed.items() >= {"succeeded": True, "category": "success", "status": 200}.items()
    assert app.attempts(failed["deliveryId"])[0]["response"] == "no such table"
    Webhook(created["secret"]).verify(receiver.requests[1].body, receiver.requests[1].headers)

    receiver.script(500, 500)
    started = db.freeze()
    event_id = app.publish()
    wait = datetime.fromisoformat(delivery_of(event_id)["nextAttemptAt"]) - started
    assert 1000 <= wait.total_seconds() <= 1100
    db.advance(1100)
    assert delivery_of(event_id).items() >= {"state": "failed", "attemptCount": 2}.items()

    assert state_after("pause") == "paused"
    event_id = app.publish()
    assert delivery_of(event_id).items() >= {"state": "pending", "attemptCount": 0}.items()
    assert state_after("resume") == "active"
    assert delivery_of(event_id)["state"] == "succeeded"

    event_id = app.publish()
    assert state_after("disable") == "disabled"
    assert delivery_of(event_id)["reason"] == "subscription_disabled"
    assert app.deliveries(eventId=app.publish()) == []
    assert state_after("resume") == "active"

    event_id = app.publish()
    assert app.api.delete(path).status_code == 204
    assert delivery_of(event_id)["reason"] == "subscription_deleted"
    problem(app.api.get(path), 404)
    assert len(receiver.requests) == 5

    # The clock is frozen, so only their ids order these. Deleting a page's last item loses no other.
    ids = [app.subscribe(receiver.url)["id"] for _ in range(7)]
    listed, cursor = [], ""
    while cursor is not None:
        page = answer(app.api.get(SUBSCRIPTIONS, params={"limit": 2, "cursor": cursor}), 200)
        listed += [item["id"] for item in page["data"]]
        app.api.delete(f"{SUBSCRIPTIONS}/{listed[-1]}")
        cursor = page["nextCursor"]
    assert listed == sorted(ids, reverse=True)

"""History, recovery, monitoring and housekeeping through the HTTP API."""

import re
import subprocess
from datetime import timedelta

from standardwebhooks import Webhook

from support import builds
from support.app import answer
from support.receiver import Reply
from support.waiting import wait_until
from support.worker import publish_many

ACME = "/v1/workspaces/acme"


def tenant(app, access="manage"):
    return app.client(answer(app.api.post(f"{ACME}/tokens", json={"access": access}), 201)["token"])


def drain(app, state, count):
    """A replay or recovery starts a run of its own, which may still hold some of the work."""
    wait_until(lambda: app.dispatch() and len(app.deliveries(state=state)) == count, f"{count} {state} deliveries")


def test_a_customer_recovers_from_six_days_of_outage(app, db, start_receiver):
    broken, fixed, team = start_receiver(), start_receiver(), start_receiver()
    broken.reply(503)
    subscription = app.subscribe(broken.url)
    app.subscribe(team.url, "_hookspin", eventTypes=["subscription.disabled"])
    began = db.now().isoformat()
    events = []
    for number in range(24):
        events.append(app.publish(f'{{"number": {number}}}'))
        app.dispatch()
        db.advance(timedelta(hours=6))
    app.dispatch()

    customer, path = tenant(app), f"{ACME}/subscriptions/{subscription['id']}"
    assert answer(customer.get(path), 200)["disabledReason"] == "failing"
    [notice] = team.requests
    assert notice.json()["data"] == {"workspaceId": "acme", "subscriptionId": subscription["id"], "reason": "failing"}
    history = app.deliveries()
    # Probes are spread over the deliveries, so none runs out of attempts.
    assert {delivery["reason"] for delivery in history} == {"subscription_disabled"}
    assert len(history) < len(events)

    assert "resume it first" in answer(customer.post(f"{path}/recover", json={"since": began}), 409)["detail"]
    answer(customer.patch(path, json={"url": fixed.url}), 200)
    answer(customer.post(f"{path}/resume"), 200)
    recovered = answer(customer.post(f"{path}/recover", json={"since": began}), 200)
    assert (recovered["queued"], recovered["retried"], recovered["nextCursor"]) == (24, 0, None)
    drain(app, "succeeded", 24)

    webhook = Webhook(subscription["secret"])
    arrived = [(each.headers["webhook-id"], webhook.verify(each.body, each.headers)) for each in fixed.requests]
    assert sorted(arrived) == [(event, {"number": number}) for number, event in enumerate(events)]
    assert len(team.requests) == 1


def test_reading_replaying_and_cancelling_as_each_kind_of_caller(app, db, receiver):
    receiver.script(Reply(500, body=b"out of order"))
    subscription = app.subscribe(receiver.url, retrySchedule=[60], captureResponses=True)["id"]
    payload = '{"z":1,  "a":1.10,"n":9007199254740993}'
    event = app.publish(payload, "invoice.paid")
    app.dispatch()
    manager, reader = tenant(app), tenant(app, "read")

    filters = {"state": "pending", "subscriptionId": subscription, "eventId": event, "eventType": "invoice.paid"}
    span = {"since": "2020-01-01T00:00:00+02:00", "until": "2999-01-01T00:00:00Z"}
    [delivery] = answer(reader.get(f"{ACME}/deliveries", params=filters | span), 200)["data"]
    assert (delivery["attemptCount"], delivery["lastStatus"]) == (1, 500)
    assert delivery["nextAttemptAt"] > delivery["createdAt"]
    path = f"{ACME}/deliveries/{delivery['id']}"
    for client, body, response in [(reader, payload, "out of order"), (app.operator, None, None)]:
        assert answer(client.get(path), 200) | {"subscription": delivery["subscription"]} == delivery
        assert answer(client.get(f"{ACME}/events/{event}"), 200)["payload"] == body
        [attempt] = answer(client.get(f"{path}/attempts?category=http_error"), 200)["data"]
        assert attempt["response"] == response

    answer(manager.post(f"{path}/replay"), 409)
    assert answer(app.operator.post(f"{path}/cancel"), 200)["state"] == "cancelled"
    for count, client in enumerate([manager, app.operator], 1):
        assert answer(client.post(f"{path}/replay"), 200)["replayCount"] == count
        drain(app, "succeeded", 1)
    assert [request.body.decode() for request in receiver.requests] == [payload] * 3
    second = answer(reader.get(f"{path}/attempts", params={"limit": 1, "cursor": 3}), 200)
    assert ([attempt["number"] for attempt in second["data"]], second["nextCursor"]) == ([2], "2")

    app.subscribe(receiver.url, contract="automcp")
    [hidden] = publish_many(db, 1, contract="automcp")
    assert (len(app.deliveries()), len(answer(reader.get(f"{ACME}/deliveries"), 200)["data"])) == (2, 1)
    for client, request, status in [
        (reader, f"GET {ACME}/events/{hidden}", 404),
        (reader, f"POST {path}/replay", 403),
        (reader, f"POST {path}/cancel", 403),
        (manager, "GET /v1/workspaces/other/deliveries", 404),
        (manager, "GET /v1/overview", 403),
        (manager, "GET /metrics", 403),
        (manager, f"POST {ACME}/erase", 403),
        (app.operator, f"POST {ACME}/erase", 403),
        (app.operator, f"POST {ACME}/subscriptions/{subscription}/recover", 403),
        (app.operator, "PUT /v1/retention", 403),
        (app.http, "GET /metrics", 401),
        (app.api, f"GET {ACME}/deliveries?state=lost", 422),
        (app.api, f"GET {ACME}/deliveries?status=failed", 422),
        (app.api, f"GET {ACME}/deliveries?cursor=nonsense", 422),
        (app.api, f"GET {ACME}/events?since=yesterday", 422),
        (app.api, f"GET {ACME}/events?since=0001-01-01T00:00:00Z", 200),
        (app.api, f"GET {ACME}/events?type=%00", 422),
        (app.api, "GET /v1/overview?hours=0", 422),
        (app.api, "PUT /v1/retention", 422),
    ]:
        answer(client.request(*request.split()), status)


def test_a_stopped_scheduler_shows_in_health_metrics_and_the_overview(app, db, receiver):
    db.freeze()
    app.subscribe(f"{receiver.url}/secret-path")
    receiver.script(200, 503)
    for _ in range(2):
        app.publish()
        app.dispatch()
    stopped_at = db.now()
    app.publish()
    db.advance(600)

    health = answer(app.operator.get("/health"), 200)
    assert health["backlog"] == {
        "due": 2,
        "oldestDueSeconds": 600,
        "inFlight": 0,
        "waiting": 0,
        "paused": 0,
        "rateLimited": 0,
    }
    overview = answer(app.operator.get("/v1/overview?hours=1"), 200)
    assert (overview["backlog"], overview["lastRun"]) == (health["backlog"], health["lastRun"])
    assert [sum(period[key] for period in overview["series"]) for key in ("succeeded", "failed")] == [1, 1]
    assert [endpoint["origin"] for endpoint in overview["worstEndpoints"]] == [receiver.url]

    text = app.operator.get("/metrics").text
    subprocess.run(["promtool", "check", "metrics"], input=text, text=True, check=True)
    samples = dict(line.split() for line in text.splitlines() if not line.startswith("#"))
    expected = {
        'hookspin_attempts_total{result="succeeded"}': "1",
        'hookspin_attempts_total{result="failed"}': "1",
        'hookspin_attempt_failures_total{category="http_error"}': "1",
        'hookspin_attempt_duration_seconds_bucket{le="60"}': "2",
        'hookspin_delivery_duration_seconds_bucket{le="+Inf"}': "1",
        "hookspin_deliveries_due": "2",
        "hookspin_oldest_due_age_seconds": "600",
        "hookspin_subscriptions_failing": "1",
        "hookspin_runs_claiming": "0",
        "hookspin_prune_lag_seconds": "0",
        "hookspin_last_run_timestamp_seconds": str(int(stopped_at.timestamp())),
    }
    assert {name: samples[name] for name in expected} == expected

    rules = builds.ROOT / "examples/prometheus"
    subprocess.run(["promtool", "test", "rules", rules / "alerts_test.yml"], check=True)
    watched = set(re.findall(r"hookspin_\w+", (rules / "alerts.yml").read_text()))
    assert watched - {name.partition("{")[0] for name in samples} == {"hookspin_fault"}


def test_events_are_paged_pruned_by_runs_and_erased(app, db, receiver):
    app.subscribe(receiver.url)
    events = [str(event) for event in publish_many(db, 7)]
    listed, page = [], {"nextCursor": ""}
    while page["nextCursor"] is not None:
        page = answer(app.api.get(f"{ACME}/events", params={"limit": 2, "cursor": page["nextCursor"]}), 200)
        listed += [event["id"] for event in page["data"]]
    assert listed == events[::-1]

    app.dispatch()
    db.advance(timedelta(days=8))
    recent = app.publish()
    assert answer(app.operator.get("/v1/retention"), 200) == {"days": None}
    assert answer(app.api.put("/v1/retention", json={"days": 7}), 200) == {"days": 7}
    app.dispatch()
    assert [delivery["eventId"] for delivery in app.deliveries()] == [recent]
    assert answer(app.api.put("/v1/retention", json={"days": None}), 200) == {"days": None}

    assert answer(app.api.post(f"{ACME}/erase", json={"confirm": "acme"}), 200) == {"erased": 2, "done": True}
    for things in ("events", "deliveries", "subscriptions"):
        assert answer(app.api.get(f"{ACME}/{things}"), 200)["data"] == []


def test_only_a_confirmed_request_erases(app, receiver):
    app.subscribe(receiver.url)
    app.publish()
    confirmed = {"confirm": "acme"}
    for method, path, body, status in [
        # The client drops the last two segments, as most do.
        ("DELETE", "/subscriptions/..", None, 404),
        ("DELETE", "?dryRun=true", None, 404),
        ("DELETE", "/erase", confirmed, 405),
        ("POST", "/erase", None, 422),
        ("POST", "/erase", {"confirm": "other"}, 422),
        ("POST", "/erase", {"confirm": True}, 422),
        ("POST", "/erase", confirmed | {"dryRun": True}, 422),
        ("POST", "/erase?dryRun=true", confirmed, 422),
        ("POST", "/erase?limit=1", confirmed, 422),
    ]:
        assert app.api.request(method, ACME + path, json=body).status_code == status, (method, path, body)
    assert app.dispatch()["succeeded"] == 1


def test_recovery_in_batches_is_one_entry_and_leaves_a_rest_that_it_need_not_end(app, db, receiver):
    path = f"{ACME}/subscriptions/{app.subscribe(receiver.url)['id']}"
    app.api.post(f"{path}/disable")
    for _ in range(2):
        answer(app.api.post(f"{ACME}/events/batch", json={"events": [{"type": "a", "payload": 1}] * 225}), 202)
    app.api.post(f"{path}/resume")
    db.execute("update hookspin.lanes set next_request_at = hookspin.clock() + interval '10 minutes'")
    cursor = None
    for _ in range(3):
        cursor = answer(app.api.post(f"{path}/recover", json={"cursor": cursor}), 200)["nextCursor"]
    [entry] = answer(app.api.get(f"{ACME}/audit?action=subscription.recovered"), 200)["data"]
    assert (entry["details"]["count"], cursor) == (450, None)
    assert answer(app.api.get(path), 200)["restingUntil"]


def test_a_customer_cannot_guess_at_idempotency_keys(app):
    app.publish(idempotency_key="invoice-42")
    reader = app.client(answer(app.api.post(f"{ACME}/tokens", json={"access": "read"}), 201)["token"])
    assert reader.get(f"{ACME}/events?idempotencyKey=invoice-42").status_code == 403

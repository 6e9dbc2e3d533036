"""Subscriptions that are pulled. No test here makes a run unless it says so."""

import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from standardwebhooks import Webhook

from support.app import answer
from support.invariants import violations
from support.receiver import Reply


class Consumer:
    def __init__(self, app, **settings):
        self.subscription = app.subscribe(None, pull=True, **settings)
        self.path = f"/v1/workspaces/acme/subscriptions/{self.subscription['id']}"
        self.client = app.client(answer(app.api.post(f"{self.path}/pull-token"), 201)["token"])

    def pull(self, limit=100):
        return answer(self.client.post("/v1/pull", json={"limit": limit}), 200)["data"]

    def acknowledge(self, deliveries, **result):
        results = [{"receipt": delivery["receipt"], **result} for delivery in deliveries]
        return answer(self.client.post("/v1/pull/acknowledge", json={"results": results}), 200)["recorded"]


@pytest.fixture(autouse=True)
def sound_ledger(db):
    yield
    assert violations(db) == {}


def test_a_delivery_is_signed_leased_retried_and_kept_in_history(app, db):
    consumer = Consumer(app)
    event = app.publish('{"n":  1}')
    assert app.dispatch()["claimed"] == 0
    assert answer(app.api.get("/health"), 200)["backlog"]["due"] == 0
    [first] = consumer.pull()
    assert (first["eventId"], first["type"], first["body"]) == (event, "test.event", '{"n":  1}')
    assert Webhook(consumer.subscription["secret"]).verify(first["body"], first["headers"]) == {"n": 1}
    assert (consumer.pull(), app.deliveries()[0]["state"]) == ([], "processing")

    db.advance(70)
    assert consumer.acknowledge([first]) == 0
    assert consumer.acknowledge(consumer.pull(), status=500) == 1
    assert consumer.pull() == []
    db.advance(400)
    third = consumer.pull()
    assert (consumer.acknowledge(third * 2), consumer.acknowledge(third)) == (1, 0)
    [delivery] = app.deliveries(state="succeeded")
    assert [it["category"] for it in app.attempts(delivery["id"])] == ["success", "http_error", "interrupted"]


def test_a_consumer_that_is_away_spends_no_attempt(app, db):
    consumer = Consumer(app)
    app.publish()
    for _ in range(3):
        db.advance(5 * 86400)
        app.dispatch()
    assert consumer.acknowledge(consumer.pull()) == 1
    assert app.deliveries()[0]["attemptCount"] == 1


def test_consumers_beside_runs_get_each_event_once_and_each_key_in_order(app):
    consumer = Consumer(app, ordered=True)
    for number in range(120):
        app.publish(str(number), ordering_key=f"key {number // 40}" if number < 80 else None)
    taken = []

    def consume():
        while len(taken) < 120:
            pulled = consumer.pull(7)
            taken.extend(int(delivery["body"]) for delivery in pulled)
            assert consumer.acknowledge(pulled) == len(pulled)

    def run():
        while len(taken) < 120:
            assert app.dispatch()["claimed"] == 0

    with ThreadPoolExecutor() as threads:
        for done in [threads.submit(work) for work in (consume, consume, consume, run)]:
            done.result()
    assert sorted(taken) == list(range(120))
    for key in 0, 1:
        assert [number for number in taken if number // 40 == key] == list(range(40 * key, 40 * key + 40))


def test_an_open_breaker_is_probed_until_all_is_delivered(app, db):
    consumer = Consumer(app, retrySchedule=[1] * 9)
    for _ in range(25):
        app.publish()
    assert consumer.acknowledge(consumer.pull(), failure="network") == 25
    for _ in range(30):
        db.advance(301)
        assert consumer.acknowledge(consumer.pull(), status=500) == 1
    db.advance(301)
    assert [consumer.acknowledge(consumer.pull()) for _ in range(3)] == [1, 24, 0]


def test_limits_pauses_templates_and_large_payloads_hold(app):
    consumer = Consumer(app, maxInFlight=3, template="[{{ payload.a[0] }}]")
    for payload in ["{}", *['{"a": [1]}'] * 4]:
        app.publish(payload)
    first = consumer.pull()
    assert ([it["body"] for it in first], len(app.deliveries(state="failed"))) == (["[1]"] * 2, 1)
    assert [len(consumer.pull()) for _ in range(2)] == [1, 0]
    app.api.post(f"{consumer.path}/pause")
    assert (consumer.acknowledge(first), consumer.pull()) == (2, [])
    app.api.post(f"{consumer.path}/disable")
    assert consumer.client.post("/v1/pull").status_code == 409

    consumer, large = Consumer(app), json.dumps("x" * 1_000_000)
    for _ in range(5):
        app.publish(large)
    answers = [[it["body"] for it in consumer.pull()] for _ in range(5)]
    assert max(map(len, answers)) <= 2 and sum(bodies.count(large) for bodies in answers) == 5


def test_a_token_opens_its_own_subscription_and_nothing_else(app, db, receiver):
    one, other = Consumer(app), Consumer(app)
    token = one.client.headers["authorization"].split()[1]
    assert token.rpartition("_")[2] not in db.dump()
    assert answer(app.api.post(f"{one.path}/test"), 202)["deliveryId"] == app.deliveries()[0]["id"]
    assert (other.pull(), other.acknowledge(one.pull())) == ([], 0)
    assert one.client.get(one.path).status_code == 401
    forged = token.replace(one.subscription["id"].replace("-", ""), other.subscription["id"].replace("-", ""))
    app.api.post(f"{one.path}/pull-token")
    assert answer(app.api.get("/v1/workspaces/acme/audit"), 200)["data"][0]["action"] == "pull_token.issued"
    app.api.delete(other.path)
    for client in one.client, other.client, app.client(forged), app.api:
        assert client.post("/v1/pull").status_code == 401

    pushed = app.subscribe(receiver.url)["id"]
    assert app.api.post(f"/v1/workspaces/acme/subscriptions/{pushed}/pull-token").status_code == 409
    assert "cannot have a url" in answer(app.api.patch(one.path, json={"url": receiver.url}), 422)["detail"]


def test_what_does_not_combine_is_refused_by_name(refusal):
    assert "either a url" in refusal(pull=True) and "either a url" in refusal(url=None)
    for name, value in {"batch": {"maxEvents": 2}, "timeoutSeconds": 5, "requireVerification": True}.items():
        assert f"pull and {name} cannot" in refusal(url=None, pull=True, **{name: value})


def test_a_pull_looks_past_deliveries_whose_template_fails(app):
    consumer = Consumer(app, ordered=True, template="[{{ payload.a.b }}]")
    for payload in "{}", "{}", '{"a": {"b": 1}}':
        app.publish(payload, ordering_key="key")
    assert [delivery["body"] for delivery in consumer.pull()] == ["[1]"]


def test_the_relay_passes_on_a_request_to_wait(app, cli, receiver):
    consumer = Consumer(app)
    receiver.reply(Reply(429, {"Retry-After": "600"}))
    app.publish()
    token = consumer.client.headers["authorization"].split()[1]
    cli.start("relay", receiver.url, app=app, env={"HOOKSPIN_PULL_TOKEN": token}).wait_for_output("429 ")
    assert app.db.one("select due_at > hookspin.clock() + interval '500 seconds' from hookspin.queue")

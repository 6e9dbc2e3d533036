import json

import pytest

from support.worker import change, deliveries, publish, publish_many, subscribe

DAY = 86400


def fail_one_by_one(db, worker, count, outcome=500, contract="standard"):
    for _ in range(count):
        publish_many(db, 1, contract=contract)
        worker.report(worker.claim_one(), outcome)


def state_of(db, subscription):
    return db.one("select state::text, disabled_reason from hookspin.subscriptions where id = %s", [subscription])


def announcements(db):
    bodies = db.column("select body from hookspin.events where workspace_id = '_hookspin' order by id")
    return [(event["type"], event["data"]) for event in map(json.loads, bodies)]


def test_a_failing_endpoint_is_probed_gently_and_gets_everything_once_it_answers(db, worker):
    subscribe(db, wait_seconds=[DAY])
    fail_one_by_one(db, worker, 20)
    publish_many(db, 200)
    for wait in [5, 5, 10, 20, 40, 80, 160, 300, 300]:
        db.advance(wait - 0.001)
        assert worker.claim() == []
        db.advance(0.001)
        probe = worker.claim_one()
        assert worker.claim() == []
        worker.report(probe, 503)
    assert sum(row.attempt_count for row in deliveries(db)) == 20 + 9

    db.advance(300)
    worker.report(worker.claim_one())
    assert len(worker.drain()) == 200 - 9 - 1


def test_a_success_starts_the_count_again(db, worker):
    subscribe(db)
    fail_one_by_one(db, worker, 19)
    fail_one_by_one(db, worker, 1, 200)
    fail_one_by_one(db, worker, 19)
    publish_many(db, 2)
    assert len(worker.claim()) == 2


def test_a_lost_probe_is_followed_by_another(db, worker):
    subscribe(db, wait_seconds=[DAY])
    fail_one_by_one(db, worker, 20)
    publish_many(db, 5)
    db.advance(5)
    worker.claim_one()
    db.advance(60)
    worker.claim()
    db.advance(300)
    assert len(worker.drain()) == 4


def test_resetting_the_lane_closes_the_breaker_at_once(db, worker):
    subscription = subscribe(db)
    fail_one_by_one(db, worker, 20)
    publish_many(db, 10)
    assert worker.claim() == []
    db.execute("select hookspin.reset_lane(%s)", [subscription])
    assert len(worker.drain()) == 10


@pytest.mark.parametrize("outcome", ["missing_configuration", None], ids=["missing_configuration", "interrupted"])
def test_our_own_faults_never_count_against_an_endpoint(db, worker, outcome):
    subscription = subscribe(db, wait_seconds=[1] * 24)
    publish_many(db, 4)
    for _ in range(8):
        attempts = worker.claim()
        assert len(attempts) == 4
        if outcome:
            worker.report(attempts, outcome)
        db.advance(DAY)
    assert state_of(db, subscription) == ("active", None)
    assert db.one("select failures, failing_since from hookspin.lanes") == (0, None)


@pytest.mark.parametrize("contract", ["automcp", "hermes"])
def test_other_contracts_have_no_breaker_and_are_never_disabled(db, worker, contract):
    subscription = subscribe(db, contract=contract)
    for _ in range(2):
        fail_one_by_one(db, worker, 22, 404, contract)
        db.advance(6 * DAY)
    assert state_of(db, subscription) == ("active", None)


def test_five_days_of_nothing_but_failures_disable_and_are_announced_once(db, worker):
    subscription = subscribe(db, wait_seconds=[DAY] * 24)
    publish_many(db, 3)
    worker.drain(500)
    db.advance(5 * DAY - 1)
    worker.drain("timeout")
    assert state_of(db, subscription) == ("active", None)

    db.advance(1)
    publish_many(db, 2)
    for attempt in worker.claim():
        worker.report(attempt, 500)
    worker.claim()
    assert state_of(db, subscription) == ("disabled", "failing")
    assert {row.ending for row in deliveries(db)} == {"subscription_disabled"}
    about = {"workspaceId": "acme", "subscriptionId": str(subscription), "reason": "failing"}
    assert announcements(db) == [("subscription.disabled", about)]


@pytest.mark.parametrize("steps", [[(500, 4), (200, 0), (500, 4), (500, 0)], [(500, 30), (500, 0)]])
def test_failures_parted_by_a_success_or_a_long_silence_do_not_disable(db, worker, steps):
    subscription = subscribe(db, wait_seconds=[])
    for outcome, days in steps:
        fail_one_by_one(db, worker, 1, outcome)
        db.advance(days * DAY)
    assert state_of(db, subscription) == ("active", None)


def test_gone_disables_and_is_announced_once(db, worker):
    subscription = subscribe(db)
    publish_many(db, 10)
    first, *others = worker.claim()
    worker.report(first, 410)
    worker.report(others, 410)
    assert worker.claim() == []
    assert state_of(db, subscription) == ("disabled", "gone")
    assert [(kind, data["reason"]) for kind, data in announcements(db)] == [("subscription.disabled", "gone")]


def test_gone_from_the_previous_url_does_not_disable_the_new_one(db, worker):
    subscription = subscribe(db)
    publish(db)
    attempt = worker.claim_one()
    db.advance(1)
    change(db, subscription, url="https://moved.example.com/")
    worker.report(attempt, 410)
    assert state_of(db, subscription) == ("active", None)


def test_an_exhausted_delivery_is_announced_once_to_those_who_listen(db, worker):
    subscription = subscribe(db, wait_seconds=[])
    listener = subscribe(db, "_hookspin")
    event = publish(db)
    attempt = worker.claim_one()
    worker.report(attempt, 500)
    worker.report(attempt, 500)
    [told] = worker.drain()
    assert told.subscription_id == listener
    assert json.loads(told.body)["type"] == "delivery.exhausted"
    assert json.loads(told.body)["data"] == {
        "workspaceId": "acme",
        "subscriptionId": str(subscription),
        "deliveryId": str(attempt.delivery_id),
        "eventId": str(event),
        "attemptCount": 1,
        "reason": "exhausted",
    }


@pytest.mark.parametrize(("outcome", "ending"), [(500, "exhausted"), (410, "refused")])
def test_trouble_with_an_announcement_is_not_announced(db, worker, outcome, ending):
    subscribe(db, wait_seconds=[])
    subscribe(db, "_hookspin", wait_seconds=[])
    publish(db)
    for _ in range(2):
        worker.report(worker.claim_one(), outcome)
    assert worker.claim() == []
    assert len(announcements(db)) == 1
    assert [row.ending for row in deliveries(db, "_hookspin")] == [ending]

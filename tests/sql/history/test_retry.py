"""Trying pending deliveries now, and recovering a chosen part of history."""

from datetime import datetime

import pytest

from support.history import History, refused
from support.worker import change, deliveries, publish, publish_many, subscribe


def recover(db, subscription, since=None, **options):
    return sum(
        batch["queued"] for batch in History(db).pages("recover", subscription_id=subscription, since=since, **options)
    )


def sent(worker):
    return sorted(attempt.event_id for attempt in worker.drain())


def test_one_delivery_goes_now_and_first_through_a_rest_and_an_open_breaker(db, worker):
    subscribe(db)
    publish_many(db, 40)
    worker.drain(500)
    db.advance(1)
    db.execute(
        "update hookspin.lanes set next_request_at = hookspin.clock() + '10 min', probe_at = hookspin.clock() + '5 min'"
    )
    db.advance(10)
    assert worker.claim() == []
    for chosen in deliveries(db)[-1], deliveries(db)[3]:
        assert History(db, "operator").ask("retry_delivery", delivery_id=chosen.id)["state"] == "pending"
        attempts = worker.claim()
        assert attempts[0].delivery_id == chosen.id
        worker.report(attempts, 500)
        assert worker.claim() == []


def test_a_retry_keeps_the_rate_limit_and_spends_an_attempt(db, worker):
    subscribe(db, wait_seconds=[3600], rate_count=1, rate_seconds=60)
    publish(db)
    [attempt] = worker.drain(500)
    History(db).ask("retry_delivery", delivery_id=attempt.delivery_id)
    assert worker.claim() == []
    db.advance(61)
    worker.drain(500)
    assert deliveries(db)[0].ending == "exhausted"


def test_what_cannot_go_now_says_why(db, worker):
    subscription = subscribe(db, ordered=True)
    for _ in range(2):
        publish(db, ordering_key="k")
        db.advance(0.001)
    head, follower = (each.id for each in deliveries(db))
    attempt = worker.claim_one()

    def assert_refused(delivery, words):
        with refused("PT409", words):
            History(db).ask("retry_delivery", delivery_id=delivery)

    assert_refused(head, "under way")
    assert_refused(follower, f"behind {head}")
    worker.report(attempt)
    assert_refused(head, "replay it")
    for state in "paused", "disabled":
        change(db, subscription, state=state)
        assert_refused(follower, state)


@pytest.mark.parametrize("contract", ["automcp", "hermes"])
def test_nothing_brings_another_contracts_wait_forward(db, worker, contract):
    subscription = subscribe(db, contract=contract)
    publish_many(db, 1, contract=contract)
    [attempt] = worker.drain(500)
    for caller, code in ("api", "PT422"), ("operator", "PT422"), ("workspace", "PT404"):
        with refused(code):
            History(db, caller).ask("retry_delivery", delivery_id=attempt.delivery_id)
        with refused(code):
            History(db, caller).ask("retry_subscription", subscription_id=subscription)
    assert worker.claim() == []


@pytest.mark.parametrize("function", ["retry_subscription", "recover"])
def test_all_that_waits_goes_now_once_and_is_one_entry_in_the_log(db, worker, function):
    subscription = subscribe(db, wait_seconds=[3600] * 5)
    db.advance(1)
    events = publish_many(db, 1200)
    db.execute(
        """update hookspin.queue set stage = 'waiting', due_at = due_at + '1 hour';
        update hookspin.lanes set probe_at = hookspin.clock() + '5 min'"""
    )
    assert worker.claim() == []
    arguments = {"since": None} if function == "recover" else {}
    batches = History(db).pages(function, subscription_id=subscription, **arguments)
    assert len(batches) > 1 and sum(batch["retried"] for batch in batches) == 1200
    assert sent(worker) == sorted(events)
    assert sum(entry["details"]["count"] for entry in History(db).items("list_audit")) == 1200


def test_a_day_is_sent_again_by_type_after_counting_it(db, worker):
    subscription, events = subscribe(db), {}
    for day in range(3):
        db.advance(86_400)
        for type in "invoice.paid", "user.created":
            events[day, type] = publish(db, event_type=type)
        if day == 1:
            since = db.now()
        worker.drain()
    period = {"since": since, "until": db.now()}
    assert recover(db, subscription, **period) == 0
    chosen = period | {"event_types": ["invoice.*"], "includes_succeeded": True}
    assert (recover(db, subscription, **chosen, is_dry_run=True), sent(worker)) == (1, [])
    assert (recover(db, subscription, **chosen), sent(worker)) == (1, [events[1, "invoice.paid"]])
    with refused("PT422", "need since"):
        recover(db, subscription, includes_succeeded=True)

    db.advance(1)
    newcomer = subscribe(db, event_types=["user.*"])
    assert recover(db, newcomer, "-infinity") == 0
    assert [recover(db, newcomer, "-infinity", includes_earlier=True) for _ in range(2)] == [3, 0]
    assert sent(worker) == [events[day, "user.created"] for day in range(3)]


def test_recovery_begins_with_the_last_outage_however_long_it_was(db, worker):
    subscription = subscribe(db, wait_seconds=[])
    assert recover(db, subscription) == 0
    db.advance(1)
    publish(db)
    worker.drain(500)
    db.advance(30 * 86_400)
    began, lost = db.now(), [publish(db)]
    db.advance(600)
    worker.drain(500)
    change(db, subscription, state="disabled")
    db.advance(10 * 86_400)
    lost.append(publish(db))
    assert recover(db, subscription, is_dry_run=True) == 2
    db.advance(1)
    change(db, subscription, state="active")
    db.advance(60)
    lost.append(publish(db))
    worker.drain(500)

    shown = History(db).ask("get_subscription", id=subscription)["lastOutageSince"]
    assert datetime.fromisoformat(shown) == began
    assert (recover(db, subscription), sent(worker)) == (3, lost)

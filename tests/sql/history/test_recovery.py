"""Replaying, cancelling and recovering."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from support.history import History, refused
from support.worker import KEY_ID, Worker, attempts_of, change, only_delivery, publish, publish_many, subscribe


def recover(db, subscription, since="-infinity"):
    batches = History(db, "workspace").pages("recover", subscription_id=subscription, since=since)
    return [batch["queued"] for batch in batches]


def sent(worker):
    return sorted(attempt.event_id for attempt in worker.drain())


def test_each_replay_after_the_last_has_finished_sends_again(db):
    subscribe(db)
    publish(db, payload='{"z":1,  "a":1.10}')
    worker, history = Worker(db), History(db, "workspace")
    [first] = worker.drain()
    for count in (1, 2):
        replayed = history.ask("replay_delivery", delivery_id=first.delivery_id)
        assert (replayed["state"], replayed["replayCount"], replayed["attemptCount"]) == ("pending", count, count)
        [again] = worker.drain()
        assert (again.event_id, again.body) == (first.event_id, first.body)
    attempts = history.items("list_attempts", delivery_id=first.delivery_id)
    assert [(attempt["number"], attempt["cycle"]) for attempt in attempts] == [(3, 2), (2, 1), (1, 0)]
    assert db.column("select requested_by from hookspin.replay_info") == ["workspace", "workspace"]


def test_two_replays_at_once_give_one_new_cycle(db):
    subscribe(db)
    publish(db)
    [attempt] = Worker(db).drain()
    first, second = History(db), History(db)
    with ThreadPoolExecutor() as pool:
        with first.connection.transaction():
            first.ask("replay_delivery", delivery_id=attempt.delivery_id)
            late = pool.submit(second.ask, "replay_delivery", delivery_id=attempt.delivery_id)
            db.wait_until_blocked(second.connection)
        with refused("PT409", "is pending"):
            late.result()
    assert only_delivery(db).replay_count == 1


@pytest.mark.parametrize(
    ("contract", "status", "state", "caller", "code"),
    [
        ("automcp", 200, "active", "operator", None),
        ("hermes", 400, "active", "api", None),
        ("standard", 200, "paused", "workspace", None),
        ("hermes", 400, "active", "operator", "PT403"),
        ("hermes", 200, "active", "api", "PT409"),
        ("standard", 200, "disabled", "api", "PT409"),
        ("standard", 200, "deleted", "api", "PT409"),
    ],
)
def test_who_may_replay_what(db, contract, status, state, caller, code):
    subscription = subscribe(db, contract=contract)
    publish_many(db, 1, contract=contract)
    [attempt] = Worker(db).drain(status)
    change(db, subscription, state=state)
    if code:
        with refused(code):
            History(db, caller).ask("replay_delivery", delivery_id=attempt.delivery_id)
    else:
        History(db, caller).ask("replay_delivery", delivery_id=attempt.delivery_id)
    assert only_delivery(db).stage == ("finished" if code else "ready")


def test_cancelling_is_immediate_unless_an_attempt_is_under_way(db):
    subscribe(db)
    publish_many(db, 2)
    worker, history = Worker(db), History(db, "operator")
    accepted, rejected = worker.claim()
    [queued] = history.deliveries(event_id=publish(db))

    for _ in range(2):
        assert history.ask("cancel_delivery", delivery_id=queued["id"])["state"] == "cancelled"
    for attempt, status, state in [(accepted, 200, "succeeded"), (rejected, 500, "cancelled")]:
        assert history.ask("cancel_delivery", delivery_id=attempt.delivery_id)["state"] == "processing"
        worker.report(attempt, status)
        delivery = history.ask("get_delivery", delivery_id=attempt.delivery_id)
        assert (delivery["state"], delivery["lastStatus"]) == (state, status)
    with refused("PT409", "already finished as succeeded"):
        history.ask("cancel_delivery", delivery_id=accepted.delivery_id)


def test_recovery_sends_what_was_owed_and_nothing_else(db):
    publish(db)
    subscription = subscribe(db, wait_seconds=[], event_types=["invoice.*"])
    neighbour = subscribe(db, event_types=["none"])
    worker, history = Worker(db), History(db)
    too_old = publish(db)
    worker.drain(500)
    since = db.now()
    publish(db)
    worker.drain(200)
    failed = publish(db)
    worker.drain(500)
    [unwanted] = history.deliveries(event_id=publish(db))
    history.ask("cancel_delivery", delivery_id=unwanted["id"])
    cut_off = publish(db)
    change(db, subscription, state="disabled")
    worker.drain()
    missed = publish(db)
    publish(db, event_type="user.created")
    publish_many(db, 1, contract="automcp")
    with refused("PT409", "resume it first"):
        recover(db, subscription)
    change(db, subscription, state="active")

    assert recover(db, subscription, since) == [3]
    assert recover(db, subscription, since) == [0]
    assert sent(worker) == [failed, cut_off, missed]
    assert recover(db, subscription) == [1]
    assert sent(worker) == [too_old]
    assert recover(db, neighbour) == [0]


def test_a_cancel_in_flight_is_not_undone_by_disabling_and_recovering(db):
    subscription = subscribe(db)
    publish(db)
    worker = Worker(db)
    attempt = worker.claim_one()
    History(db).ask("cancel_delivery", delivery_id=attempt.delivery_id)
    change(db, subscription, state="disabled")
    worker.report(attempt, 500)
    change(db, subscription, state="active")
    assert recover(db, subscription) == [0]


def test_test_events_are_never_recovered(db):
    subscription, neighbour = subscribe(db), subscribe(db, state="disabled", disabled_reason="requested")
    worker = Worker(db)
    arguments = [worker.schema_version, [KEY_ID], subscription]
    worker.report(attempts_of(db.one("select * from hookspin.lease_test_event(%s, %s, 'acme', %s)", arguments)), 500)
    assert only_delivery(db).ending == "exhausted"
    change(db, neighbour, state="active")
    assert recover(db, subscription) == recover(db, neighbour) == [0]


def test_an_event_whose_publisher_still_saw_the_outage_is_recovered(db):
    subscription = subscribe(db, event_types=["invoice.*"])
    unasked = publish(db, event_type="user.created")
    change(db, subscription, state="disabled")
    publisher = db.connect()
    publisher.execute("begin isolation level repeatable read; select 1")
    change(db, subscription, state="active")
    db.advance(3600)
    [(straddling,)] = publisher.execute("select hookspin.publish('acme', 'invoice.paid', '{}')")
    publisher.execute("commit")
    assert History(db).deliveries() == []
    change(db, subscription, event_types=None)

    assert recover(db, subscription) == [1]
    assert sent(Worker(db)) == [straddling] != [unasked]


def test_recovery_goes_in_bounded_batches_and_in_event_order(db):
    subscription = subscribe(db, event_types=["wanted"], ordered=True)
    change(db, subscription, state="disabled")
    publish_many(db, 1100)
    events = db.column("select hookspin.publish('acme', 'wanted', '{}', null, 'key') from generate_series(1, 450)")
    change(db, subscription, state="active")
    assert recover(db, subscription) == [0, 200, 200, 50]
    assert db.column("select event_id from hookspin.queue order by position") == events


def test_other_contracts_have_no_bulk_recovery(db):
    subscription = subscribe(db, contract="automcp")
    with refused("PT404"):
        recover(db, subscription)
    with refused("PT422", "no bulk recovery"):
        History(db).ask("recover", subscription_id=subscription, since="-infinity")

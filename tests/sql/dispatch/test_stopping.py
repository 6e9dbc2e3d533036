from collections import Counter

import pytest

from support.worker import change, deliveries, only_delivery, publish, publish_many, subscribe


def endings(db):
    return Counter(row.ending for row in deliveries(db))


def test_a_paused_subscription_queues_and_spends_nothing(db, worker):
    subscription = subscribe(db)
    publish_many(db, 2)
    succeeding, failing = worker.claim()
    change(db, subscription, state="paused")
    worker.exchange([succeeding.result(200), failing.result(500)])
    # More than two of the batches in which work is cancelled.
    publish_many(db, 2100)
    db.advance(30 * 86400)
    assert worker.claim() == []
    assert sum(row.attempt_count for row in deliveries(db)) == 2

    change(db, subscription, state="active")
    assert len(worker.drain()) == 2101
    assert endings(db) == {"delivered": 2102}


def test_a_pause_that_is_being_committed_stops_the_claim(db, worker):
    subscription = subscribe(db)
    publish(db)
    pauser = db.connect(autocommit=False)
    pauser.execute("select hookspin.lock_subscription('acme', %s)", [subscription])
    pauser.execute("update hookspin.subscriptions set state = 'paused'")
    assert worker.claim() == []
    pauser.commit()
    assert worker.claim() == []
    assert only_delivery(db).attempt_count == 0


@pytest.mark.parametrize("state", ["disabled", "deleted"])
def test_stopping_cancels_work_in_every_stage_and_what_commits_late(db, worker, state):
    subscription = subscribe(db, ordered=True)
    for _ in range(2):
        publish(db, ordering_key="a")
    worker.report(worker.claim_one(), 500)
    change(db, subscription, state="paused")
    publish_many(db, 2100)
    worker.claim()
    publish(db)
    assert {row.stage for row in deliveries(db)} == {"waiting", "blocked", "ready"}
    slow = db.connect(autocommit=False)
    slow.execute("select hookspin.publish('acme', 'invoice.paid', '{}')")

    change(db, subscription, state=state)
    publish(db)
    assert worker.claim() == []
    assert endings(db) == {f"subscription_{state}": 2103}
    slow.commit()
    assert worker.claim() == []
    assert endings(db) == {f"subscription_{state}": 2104}


@pytest.mark.parametrize("ending", ["subscription_disabled", "subscription_deleted", "cancel_requested"])
def test_an_attempt_in_flight_is_recorded_and_only_a_success_stands(db, worker, ending):
    subscription = subscribe(db)
    publish_many(db, 3)
    succeeding, failing, lost = worker.claim()
    if ending == "cancel_requested":
        db.execute("update hookspin.queue set cancel_requested = true")
    else:
        change(db, subscription, state=ending.removeprefix("subscription_"))
    assert worker.claim() == []
    assert endings(db) == {None: 3}

    worker.exchange([succeeding.result(204), failing.result(503)])
    db.advance(60)
    assert worker.claim() == []
    closed = db.rows(
        "select id, ending::text, category from hookspin.finished join hookspin.attempt_info on delivery_id = id"
    )
    assert set(closed) == {
        (succeeding.delivery_id, "delivered", "success"),
        (failing.delivery_id, ending, "http_error"),
        (lost.delivery_id, ending, "interrupted"),
    }


def test_one_exchange_cancels_a_bounded_number_of_rows_and_still_sends(db, worker):
    stopped = [subscribe(db) for _ in range(30)]
    publish_many(db, 100)
    for subscription in stopped:
        change(db, subscription, state="disabled")
    subscribe(db, "other")
    publish(db, "other")
    assert [attempt.workspace_id for attempt in worker.exchange(slots=256)] == ["other"]
    assert worker.more and 0 < endings(db)["subscription_disabled"] <= 1000
    worker.claim()
    assert endings(db) == {"subscription_disabled": 3000}


@pytest.mark.parametrize("closed", [{"state": "paused"}, {"rate_count": 1, "rate_seconds": 3600}])
def test_a_closed_lane_rewrites_no_delivery(db, worker, closed):
    subscribe(db, **closed)
    publish_many(db, 50)
    versions = "select xmin::text from hookspin.queue"
    before = set(db.column(versions))
    worker.drain()
    assert set(db.column(versions)) == before


def test_cancelling_leaves_some_of_the_budget_for_an_ordered_lane(db, worker):
    stopped = [subscribe(db) for _ in range(10)]
    publish_many(db, 1000)
    for subscription in stopped:
        change(db, subscription, state="disabled")
    subscribe(db, "ordered", ordered=True)
    for key in ["a"] * 300 + ["b"]:
        db.advance(0.001)
        last = publish(db, "ordered", ordering_key=key)
    assert last in [attempt.event_id for _ in range(5) for attempt in worker.exchange(slots=256)]

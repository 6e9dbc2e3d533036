from dataclasses import replace
from datetime import timedelta
from uuid import uuid4

import pytest

from support.worker import Worker, change, deliveries, only_delivery, publish, publish_many, subscribe

LEASE = timedelta(seconds=60)
INSTANT = timedelta(microseconds=1)


def categories(db):
    return db.column("select category::text from hookspin.attempt_info where category is not null order by number")


def stored_state(db):
    return [
        db.rows(f"select * from hookspin.{table}") for table in ("queue", "finished", "attempts", "lanes", "claims")
    ]


def test_an_attempt_is_counted_and_committed_at_its_claim(db, worker):
    subscribe(db)
    publish(db)
    first = worker.claim_one()
    assert db.one("select state, attempt_count from hookspin.delivery_info") == ("processing", 1)
    assert db.one("select lease from hookspin.claims") == first.lease
    assert Worker(db).claim() == []
    worker.report(first, 500)
    db.advance(10)
    assert worker.claim_one().lease != first.lease


def test_each_attempt_gets_the_url_and_secrets_of_its_claim(db, worker):
    subscription = subscribe(db)
    publish(db)
    first = worker.claim_one()
    worker.report(first, 500)
    change(db, subscription, url="https://moved.example.com/")
    db.execute("update hookspin.secrets set expires_at = hookspin.clock() + '1 minute'")
    db.execute("insert into hookspin.secrets (subscription_id, sealed) values (%s, 'test-key.2')", [subscription])
    db.advance(10)
    second = worker.claim_one()
    assert (first.sealed_secrets, second.sealed_secrets) == (("test-key.1",), ("test-key.1", "test-key.2"))
    assert second.url == "https://moved.example.com/" != first.url


def test_an_expired_secret_is_not_handed_out_and_is_destroyed_when_idle(db, worker):
    subscription = subscribe(db)
    insert = "insert into hookspin.secrets (subscription_id, sealed, expires_at) values (%s, 'test-key.old', %s)"
    db.execute(insert, [subscription, db.now() + INSTANT])
    worker.claim()
    # Too soon for another sweep, so the claim itself must leave the secret out.
    db.advance(INSTANT)
    publish(db)
    assert worker.claim_one().sealed_secrets == ("test-key.1",)
    db.advance(2)
    worker.claim()
    assert db.column("select sealed from hookspin.secrets") == ["test-key.1"]


def test_a_result_counts_until_the_last_instant_of_its_lease(db, worker):
    subscribe(db)
    publish_many(db, 2)
    in_time, late = worker.claim()
    db.advance(LEASE - INSTANT)
    worker.report(in_time)
    db.advance(INSTANT)
    before = stored_state(db)
    worker.report(late)
    assert stored_state(db) == before
    assert {row.id: row.ending for row in deliveries(db)} == {in_time.delivery_id: "delivered", late.delivery_id: None}


def test_a_result_that_names_the_wrong_lease_or_owner_changes_nothing(db, worker):
    subscribe(db)
    elsewhere = subscribe(db, "other")
    publish(db)
    attempt = worker.claim_one()
    publish(db)
    neighbour = worker.claim_one()
    before = stored_state(db)
    for mistake in [
        {"lease": uuid4()},
        {"lease": None},
        {"lease": neighbour.lease},
        {"subscription_id": elsewhere},
        {"delivery_id": uuid4()},
    ]:
        worker.report(replace(attempt, **mistake))
        assert stored_state(db) == before, mistake


def test_a_stale_lease_cannot_close_the_attempt_that_replaced_it(db, worker):
    subscribe(db)
    publish(db)
    stale = worker.claim_one()
    db.advance(70)
    successor = Worker(db)
    current = successor.claim_one()
    before = stored_state(db)
    worker.report(stale)
    assert stored_state(db) == before
    successor.report(current, 503)
    assert categories(db) == ["interrupted", "http_error"]


def test_a_result_sent_twice_counts_once(db, worker):
    subscribe(db)
    publish(db)
    attempt = worker.claim_one()
    worker.report([attempt, attempt], 500)
    before = stored_state(db)
    worker.report(attempt, 200)
    assert stored_state(db) == before
    assert categories(db) == ["http_error"]


@pytest.mark.parametrize(("seconds", "ending"), [(59, "delivered"), (60, None)])
def test_the_lease_is_judged_after_the_wait_for_a_lock(db, worker, in_background, seconds, ending):
    subscribe(db)
    publish(db)
    attempt = worker.claim_one()
    holder = db.connect(autocommit=False)
    holder.execute("select from hookspin.lanes for update")
    reporting = in_background(worker.report, attempt)
    db.wait_until_blocked(worker.connection)
    db.advance(seconds)
    holder.commit()
    reporting.result()
    assert only_delivery(db).ending == ending


def test_a_result_sees_a_cancellation_that_it_waited_for(db, worker, in_background):
    subscription = subscribe(db)
    publish(db)
    attempt = worker.claim_one()
    canceller = db.connect(autocommit=False)
    canceller.execute("select hookspin.lock_subscription('acme', %s)", [subscription])
    canceller.execute("update hookspin.queue set cancel_requested = true")
    reporting = in_background(worker.report, attempt, 500)
    db.wait_until_blocked(worker.connection)
    canceller.commit()
    reporting.result()
    assert (only_delivery(db).ending, categories(db)) == ("cancel_requested", ["http_error"])


def test_a_claim_passes_over_what_another_is_claiming(db, worker):
    subscribe(db)
    subscribe(db, "other")
    publish(db)
    rival = Worker(db)
    with worker.connection.transaction():
        worker.claim_one()
        publish(db, "other")
        assert rival.claim_one().workspace_id == "other"
    assert rival.claim() == []


def test_overlapping_runs_send_each_delivery_once(db, in_background):
    for workspace in "abc":
        for _ in range(3):
            subscribe(db, workspace)
        publish_many(db, 150, workspace)
    runs = [in_background(worker.drain) for worker in [Worker(db) for _ in range(4)]]
    sent = [attempt.delivery_id for run in runs for attempt in run.result()]
    assert len(sent) == len(set(sent)) == 3 * 3 * 150
    assert db.rows("select from hookspin.claims") == []


def test_a_lost_attempt_is_due_exactly_at_its_crash_deadline(db, worker):
    subscribe(db, contract="hermes")
    publish_many(db, 1, contract="hermes")
    deadline = db.now() + LEASE + timedelta(seconds=30)
    worker.claim_one()
    for early, stage in [(31, "leased"), (30, "waiting"), (10, "waiting"), (1e-6, "waiting")]:
        db.freeze(deadline - timedelta(seconds=early))
        assert Worker(db).claim() == []
        delivery = only_delivery(db)
        assert (delivery.stage, delivery.attempt_count) == (stage, 1)
        assert stage == "leased" or delivery.due_at == deadline
    assert db.rows("select from hookspin.claims") == []
    assert categories(db) == ["interrupted"]
    db.freeze(deadline)
    worker.claim_one()
    assert only_delivery(db).attempt_count == 2


def test_an_interrupted_last_attempt_fails_the_delivery(db, worker):
    subscribe(db, wait_seconds=[1])
    publish(db)
    for _ in range(2):
        worker.claim_one()
        db.advance(62)
    assert worker.claim() == []
    assert (only_delivery(db).ending, categories(db)) == ("exhausted", ["interrupted"] * 2)
    assert db.rows("select from hookspin.claims") == []


def test_a_dead_runs_attempts_give_their_share_back_and_may_still_report(db, worker):
    subscribe(db)
    publish_many(db, 20)
    lost = worker.claim()
    successor = Worker(db)
    db.advance(2)
    assert successor.claim() == []
    db.advance(2)
    assert len(successor.drain()) == 20 - len(lost)
    worker.report(lost)
    assert {(row.ending, row.attempt_count) for row in deliveries(db)} == {("delivered", 1)}


def test_a_run_that_only_waits_for_answers_keeps_its_share(db, worker):
    subscribe(db)
    publish_many(db, 20)
    worker.claim()
    other = Worker(db)
    for _ in range(3):
        db.advance(2)
        worker.exchange()
        assert other.claim() == []


def test_a_report_that_repeats_some_results_still_records_the_others(db, worker):
    subscribe(db)
    publish_many(db, 3)
    attempts = worker.claim()
    worker.report(attempts[0])
    ids = [each.delivery_id for each in attempts]
    worker.exchange([attempts[0].result(delivery_ids=ids, durations_ms=[1, 2, 3])])
    assert sorted(db.column("select duration_ms from hookspin.finished")) == [2, 3, 10]


def test_a_report_with_no_ids_closes_its_whole_claim_once(db, worker):
    subscribe(db)
    publish_many(db, 3)
    attempts = worker.claim()
    for _ in range(2):
        worker.exchange([attempts[0].result(delivery_ids=None, durations_ms=[1, 2, 3])])
    durations = dict(db.rows("select id, duration_ms from hookspin.finished"))
    assert [durations[each.delivery_id] for each in attempts] == [1, 2, 3]
    assert db.rows("select succeeded, duration_ms from hookspin.runs") == [(3, 6)]
    assert db.rows("select from hookspin.claims") == []

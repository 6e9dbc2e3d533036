import pytest

from support.worker import Worker, change, publish, subscribe


def publish_names(db, *names):
    """The first letter of a name is its ordering key."""
    return [publish(db, payload=f'"{name}"', ordering_key=name[0]) for name in names]


def names(attempts):
    return [attempt.body.strip('"') for attempt in attempts]


def test_a_key_goes_one_at_a_time_while_others_go_on(db, worker):
    subscribe(db, ordered=True)
    publish_names(db, "a1", "a2", "a3", "b1", "b2")
    publish(db, payload='"keyless"')
    first = sorted(worker.claim(), key=lambda attempt: attempt.body)
    assert names(first) == ["a1", "b1", "keyless"]
    assert Worker(db).claim() == []
    worker.report(first[1:])
    assert names(worker.drain()) == ["b2"]
    worker.report(first[0])
    assert names(worker.drain()) == ["a2", "a3"]


def test_ordering_is_for_subscriptions_that_ask_and_each_has_its_own(db, worker):
    ordered = [subscribe(db, ordered=True) for _ in range(2)]
    plain = subscribe(db)
    publish_names(db, "a1", "a2")
    assert sorted(attempt.subscription_id for attempt in worker.claim()) == sorted([*ordered, plain, plain])


def test_events_of_one_transaction_and_one_microsecond_keep_their_order(db, worker):
    subscribe(db, ordered=True)
    db.execute("select hookspin.publish('acme', 'a', n::text, ordering_key => 'a') from generate_series(1, 40) as n")
    assert [int(attempt.body) for attempt in worker.drain()] == list(range(1, 41))


def test_a_long_key_does_not_hide_another_behind_it(db, worker):
    subscribe(db, ordered=True)
    db.execute("select hookspin.publish('acme', 'a', n::text, ordering_key => 'a') from generate_series(1, 2500) as n")
    db.advance(1)
    publish_names(db, "b1")
    assert sorted(names(worker.claim())) == ["1", "b1"]


@pytest.mark.parametrize("outcome", [500, None], ids=["failed", "interrupted"])
def test_a_delivery_holds_its_key_between_attempts(db, worker, outcome):
    subscribe(db, ordered=True, wait_seconds=[100])
    publish_names(db, "a1", "a2")
    attempt = worker.claim_one()
    if outcome:
        worker.report(attempt, outcome)
    db.advance(99)
    assert worker.claim() == []
    db.advance(99)
    assert names(worker.drain()) == ["a1", "a2"]


@pytest.mark.parametrize("ending", ["exhausted", "refused", "cancelled", "interrupted"])
def test_finishing_in_any_way_frees_the_key(db, worker, ending):
    subscribe(db, ordered=True, wait_seconds=[100] if ending == "cancelled" else [])
    publish_names(db, "a1", "a2")
    attempt = worker.claim_one()
    if ending == "interrupted":
        db.advance(60)
    else:
        worker.report(attempt, "destination_rejected" if ending == "refused" else 500)
    if ending == "cancelled":
        db.execute("select hookspin.cancel_delivery('api', 'acme', %s)", [attempt.delivery_id])
    assert names(worker.drain()) == ["a2"]


def test_a_started_delivery_keeps_its_key_when_an_earlier_one_commits_late(db, worker):
    subscribe(db, ordered=True)
    slow = db.connect(autocommit=False)
    slow.execute("""select hookspin.publish('acme', 'a', '"late"', ordering_key => 'a')""")
    publish_names(db, "a1", "a2")
    worker.report(worker.claim_one(), 500)
    slow.commit()
    assert worker.claim() == []
    db.advance(10)
    assert names(worker.drain()) == ["a1", "late", "a2"]


def test_an_event_published_while_its_key_is_being_freed_is_not_stranded(db, worker):
    subscribe(db, ordered=True)
    publish_names(db, "a1")
    attempt = worker.claim_one()
    rival = Worker(db)
    with worker.connection.transaction():
        worker.report(attempt)
        publish_names(db, "a2")
        assert rival.claim() == []
    assert names(rival.drain()) == ["a2"]


def test_a_replay_joins_the_back(db, worker):
    subscription = subscribe(db, ordered=True)
    [first] = publish_names(db, "a1")
    worker.drain()
    db.advance(1)
    publish_names(db, "a2", "a3")
    db.execute("select hookspin.requeue(hookspin.lock_subscription('acme', %s), %s, 'x')", [subscription, [first]])
    publish_names(db, "a4")
    assert names(worker.drain()) == ["a2", "a3", "a1", "a4"]


def test_order_survives_a_pause_and_a_rate_limit(db, worker):
    subscription = subscribe(db, ordered=True, state="paused", rate_count=2, rate_seconds=10)
    published = [f"a{number}" for number in range(8)]
    publish_names(db, *published)
    assert worker.claim() == []
    change(db, subscription, state="active")
    sent = []
    for _ in range(4):
        sent += worker.drain()
        db.advance(10)
    assert names(sent) == published


def test_an_earlier_event_that_commits_while_its_key_is_in_flight_waits_and_leaks_nothing(db, worker):
    subscribe(db, ordered=True, max_in_flight=2)
    for _ in range(5):
        slow = db.connect(autocommit=False)
        slow.execute("""select hookspin.publish('acme', 'a', '"late"', ordering_key => 'a')""")
        publish_names(db, "a1", "a2")
        with worker.connection.transaction():
            attempt = worker.claim_one()
            slow.commit()
        assert worker.claim() == []
        worker.report(attempt)
        assert names([attempt, *worker.drain()]) == ["a1", "late", "a2"]

import json
from collections import Counter

from support.worker import Worker, change, publish, publish_many, subscribe


def round_sizes(worker, *outcomes):
    sizes = []
    for outcome in outcomes:
        attempts = worker.claim()
        worker.report(attempts, outcome)
        sizes.append(len(attempts))
    return sizes


def test_workspaces_take_turns_also_across_runs(db, worker):
    for workspace, backlog in [("a", 500), ("b", 3), ("c", 3)]:
        subscribe(db, workspace)
        publish_many(db, backlog, workspace)
    served = []
    for _ in range(9):
        db.advance(1)
        run = Worker(db)
        [attempt] = run.claim(slots=1)
        run.report(attempt)
        served.append(attempt.workspace_id)
    assert served == ["c", "b", "a"] * 3


def test_the_subscriptions_of_a_workspace_take_turns(db, worker):
    subscriptions = [subscribe(db) for _ in range(5)]
    publish_many(db, 50)
    served = Counter()
    for _ in range(10):
        [attempt] = worker.claim(slots=1)
        worker.report(attempt)
        served[attempt.subscription_id] += 1
    assert served == dict.fromkeys(subscriptions, 2)


def test_a_subscription_sends_its_oldest_deliveries_first(db):
    subscribe(db)
    events = publish_many(db, 20)
    assert {attempt.event_id for attempt in Worker(db).claim()} == set(events[:4])


def test_no_workspace_takes_every_slot(db, worker):
    for _ in range(50):
        subscribe(db)
    publish_many(db, 10)
    taken = len(worker.claim(slots=100))
    assert 50 <= taken <= 75
    assert worker.exchange(slots=100 - taken, busy={"acme": taken}) == []

    subscribe(db, "newcomer")
    publish(db, "newcomer")
    [attempt] = worker.exchange(slots=100 - taken, busy={"acme": taken})
    assert attempt.workspace_id == "newcomer"


def test_more_subscriptions_than_one_claim_visits_are_all_served(db, worker):
    db.execute(
        """insert into hookspin.subscriptions (workspace_id, contract, url, created_at, updated_at)
        select 'acme', 'standard', 'https://hooks.example.com/', now(), now() from generate_series(1, 1200)"""
    )
    publish(db)
    assert len({attempt.subscription_id for attempt in worker.drain()}) == 1200


def test_work_that_is_held_does_not_hide_work_behind_it(db, worker):
    db.execute(
        """insert into hookspin.subscriptions (workspace_id, contract, url, state, created_at, updated_at)
        select 'a' || n, 'standard', 'https://hooks.example.com/', 'paused', now(), now()
        from generate_series(1, 600) as n"""
    )
    db.execute("select hookspin.publish(workspace_id, 'invoice.paid', '{}') from hookspin.subscriptions")
    subscribe(db, "z")
    publish(db, "z")
    assert worker.claim_one().workspace_id == "z"


def test_a_share_grows_with_answers_and_shrinks_with_timeouts(db, worker):
    subscribe(db)
    publish_many(db, 300)
    assert round_sizes(worker, 200, 200, 200, 200) == [4, 8, 16, 32]
    attempts = worker.claim()
    assert len(attempts) == 64
    # One timeout at a time, so that the breaker stays closed.
    for slow in attempts[:5]:
        worker.report(slow, "timeout")
    worker.report(attempts[5:], "missing_configuration")
    assert round_sizes(worker, "timeout", "timeout", "timeout", 200, 200) == [2, 1, 1, 1, 2]


def test_a_share_is_not_earned_by_a_trickle_or_kept_through_a_silence(db, worker):
    subscribe(db)
    for _ in range(20):
        publish(db)
        worker.drain()
    publish_many(db, 100)
    assert round_sizes(worker, 200, 200, 200) == [4, 8, 16]
    db.advance(61)
    assert round_sizes(worker, 200) == [4]


def test_large_bodies_take_more_slots(db, worker):
    subscribe(db)
    for _ in range(4):
        publish(db, payload=json.dumps("x" * (2**20 - 2)))
    # A body larger than the free slots still goes, or it could wait for ever.
    assert [attempt.slots for attempt in worker.exchange(slots=1)] == [8]
    assert [attempt.slots for attempt in worker.exchange(slots=16)] == [8, 8]


def test_a_limited_subscription_does_not_shorten_its_neighbours_claim(db, worker):
    neighbour, limited = sorted(subscribe(db) for _ in range(2))
    change(db, limited, max_in_flight=1)
    # One short of a workspace's turn, so that the neighbour's deliveries are barely in sight.
    publish_many(db, 63)
    claimed = [attempt.subscription_id for attempt in worker.exchange(slots=256)]
    assert (claimed.count(limited), claimed.count(neighbour)) == (1, 4)

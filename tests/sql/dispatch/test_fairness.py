import itertools
import json
from collections import Counter

import pytest

from support.worker import Worker, change, crowd, publish, publish_many, subscribe, subscribe_many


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
    assert Counter(served) == dict.fromkeys("abc", 3)


def test_the_subscriptions_of_a_workspace_take_turns(db, worker):
    subscriptions = [subscribe(db) for _ in range(5)]
    publish_many(db, 50)
    served = Counter()
    for _ in range(10):
        db.advance(2)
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
    taken = worker.claim(slots=100)
    assert 50 <= len(taken) <= 75
    taken += worker.exchange(slots=100, flying=taken)
    assert worker.exchange(slots=100, flying=taken) == [] and len(taken) <= 75

    subscribe(db, "newcomer")
    publish(db, "newcomer")
    [attempt] = worker.exchange(slots=100, flying=taken)
    assert attempt.workspace_id == "newcomer"


def test_more_subscriptions_than_one_claim_visits_are_all_served(db, worker):
    subscribe_many(db, 1200)
    publish(db)
    assert len({attempt.subscription_id for attempt in worker.drain()}) == 1200


def test_work_that_is_held_does_not_hide_work_behind_it(db, worker):
    # Its wakeup is the oldest and its name is in the middle, so every order meets paused lanes first.
    subscribe(db)
    publish(db)
    crowd(db, 1200, 1, "paused")
    assert worker.claim_one().workspace_id == "acme"


@pytest.mark.parametrize("outcome", [200, 500, None], ids=["healthy", "failing", "hanging"])
def test_a_quiet_tenant_goes_in_the_next_exchange_whatever_its_neighbours_do(db, worker, outcome):
    subscribe(db)
    crowd(db, 300, 12)
    flying = []
    for _ in range(5):
        db.advance(1)
        event = publish(db)
        claimed = worker.exchange(slots=256, flying=flying)
        assert event in [attempt.event_id for attempt in claimed]
        worker.report([attempt for attempt in claimed if attempt.workspace_id == "acme"])
        others = [attempt for attempt in claimed if attempt.workspace_id != "acme"]
        if outcome:
            worker.report(others, outcome)
        else:
            flying += others


def test_slow_endpoints_leave_room_for_a_prompt_ones_backlog(db, worker):
    subscribe(db)
    publish(db)
    worker.drain()
    crowd(db, 100, 4)
    hanging = worker.claim()
    hanging += worker.exchange(slots=256, flying=hanging)
    assert 128 < len(hanging) <= 192
    publish_many(db, 500)
    db.advance(2)
    sent = 0
    while attempts := worker.exchange(slots=256, flying=hanging):
        worker.report(attempts)
        sent += len(attempts)
    assert sent == 500


def exchange_until_full(worker, flying):
    while claimed := worker.exchange(slots=256, flying=flying):
        flying += claimed


def test_endpoints_that_hang_one_after_another_leave_room_for_a_prompt_one(db, worker):
    subscribe(db)
    publish(db)
    worker.drain()
    flying = []
    for number in range(160):
        subscribe(db, f"hangs {number}")
        publish_many(db, 4, f"hangs {number}")
        flying += worker.exchange(slots=256, flying=flying)
    event = publish(db)
    assert [attempt.event_id for attempt in worker.exchange(slots=256, flying=flying)] == [event]


def test_prompt_endpoints_that_all_begin_to_hang_leave_room_for_a_quiet_one(db, worker):
    subscribe(db)
    crowd(db, 120, 1)
    publish(db)
    worker.drain()
    db.advance(2)
    flying = []
    for workspace in db.column("select workspace_id from hookspin.subscriptions where url ~ 'crowd'"):
        publish_many(db, 30, workspace)
        flying += worker.exchange(slots=256, flying=flying)
    event = publish(db)
    assert [attempt.event_id for attempt in worker.exchange(slots=256, flying=flying)] == [event]


def test_new_endpoints_and_one_slow_answer_do_not_wait_behind_those_that_hang(db, worker):
    crowd(db, 60, 8)
    hanging = []
    exchange_until_full(worker, hanging)
    for _ in range(12):
        subscribe(db)
    publish_many(db, 3)
    db.advance(2)
    sent = 0
    while attempts := worker.exchange(slots=256, flying=hanging):
        worker.report(attempts, durations_ms=[1100 if 12 <= sent < 20 else 10])
        sent += len(attempts)
    assert sent == 36


def test_large_bodies_do_not_cost_the_next_workspace_its_turns(db, worker):
    for workspace in ["a"] * 32 + ["z"]:
        subscribe(db, workspace)
    publish_many(db, 12, "a"), publish_many(db, 2000, "z")
    db.execute("update hookspin.queue set slots = 8 where workspace_id = 'a'")
    db.execute("update hookspin.lanes set speed = 'prompt'")
    served = []
    for _ in range(12):
        db.advance(2)
        attempts = worker.exchange(slots=128)
        worker.report(attempts)
        served.append({attempt.workspace_id for attempt in attempts})
    assert all("z" in first | second for first, second in itertools.pairwise(served))


def test_a_stream_of_wakeups_does_not_bury_an_earlier_one(db, worker):
    subscribe(db)
    crowd(db, 600, 0, "paused")
    event = publish(db)
    db.execute("select hookspin.wake_lane(id) from hookspin.subscriptions where state = 'paused'")
    assert [attempt.event_id for attempt in worker.exchange(slots=256)] == [event]


def test_a_workspace_gets_no_more_turns_for_having_more_subscriptions(db, worker):
    for workspace in ["acme"] * 100 + ["small"]:
        subscribe(db, workspace)
    publish_many(db, 20), publish_many(db, 2000, "small")
    db.advance(2)
    db.execute("update hookspin.lanes set share = 64, answered_at = hookspin.clock(), speed = 'prompt'")
    served = Counter()
    # Each lane's first turn may be a quiet one, so the first few exchanges favour the workspace with many.
    for _ in range(30):
        attempts = worker.exchange(slots=64)
        worker.report(attempts)
        served.update(attempt.workspace_id for attempt in attempts)
    assert served["small"] > served.total() / 3 < served["acme"]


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
    assert [attempt.slots for attempt in worker.exchange(slots=32)] == [8, 8]


def test_a_limited_subscription_does_not_shorten_its_neighbours_claim(db, worker):
    neighbour, limited = sorted(subscribe(db) for _ in range(2))
    change(db, limited, max_in_flight=1)
    # One short of a workspace's turn, so that the neighbour's deliveries are barely in sight.
    publish_many(db, 63)
    claimed = [attempt.subscription_id for attempt in worker.exchange(slots=256)]
    assert (claimed.count(limited), claimed.count(neighbour)) == (1, 4)

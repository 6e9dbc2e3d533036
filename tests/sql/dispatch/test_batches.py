import json
from collections import Counter
from uuid import UUID

import pytest

from support.history import refused
from support.worker import change, deliveries, publish, publish_many, subscribe

MIB = 2**20


def sizes(attempts):
    return [len(attempt.event_ids) for attempt in attempts]


def bodies(worker, attempts):
    lists = ["{" + ",".join(map(str, attempt.event_ids)) + "}" for attempt in attempts]
    rows = worker.connection.execute("select hookspin.worker_load_bodies(%s, %s)", [["acme"] * len(lists), lists])
    return [body for (body,) in rows]


def text_of(size):
    return json.dumps("x" * (size - 2))


def test_a_batch_takes_what_is_due_and_each_delivery_keeps_its_own_attempt(db, worker):
    subscribe(db, batch_events=10)
    first = publish(db)
    assert [attempt.event_ids for attempt in worker.drain()] == [(first,)]
    events = publish_many(db, 25)
    attempts = worker.drain(201)
    assert sizes(attempts) == [10, 10, 5]
    assert sorted(event for attempt in attempts for event in attempt.event_ids) == sorted(events)
    assert db.rows("select number, status, count(*) from hookspin.attempt_info group by 1, 2 order by 2") == [
        (1, 200, 1),
        (1, 201, 25),
    ]


def test_a_body_holds_each_events_exact_bytes(db, worker):
    subscribe(db, batch_events=10)
    payload = '{ "b":1.0,\n"a": "\\u0000é", "a": 1e999 }'
    event = publish(db, payload=payload)
    [body] = bodies(worker, worker.claim())
    [entry] = json.loads(body)["events"]
    assert (UUID(entry["id"]), entry["type"]) == (event, "invoice.paid")
    assert entry["timestamp"] == db.one("select hookspin.utc_text(created_at) from hookspin.events")
    assert body.endswith(f',"payload":{payload}}}]}}')


@pytest.mark.parametrize(("excess", "expected"), [(0, [2]), (1, [1, 1])])
def test_a_batch_ends_at_exactly_one_mebibyte(db, worker, excess, expected):
    subscribe(db, batch_events=10)
    publish(db, payload=text_of(1000))
    [one] = bodies(worker, worker.drain())
    frame = len('{"events":[]}')
    two_entries = 2 * (len(one) - frame - 1000) + len(",")
    publish(db, payload=text_of(1000))
    publish(db, payload=text_of(MIB - frame - two_entries - 1000 + excess))
    attempts = worker.drain()
    assert sizes(attempts) == expected
    assert excess or len(bodies(worker, attempts)[0]) == MIB


def test_an_event_of_the_largest_size_goes_alone(db, worker):
    subscribe(db, batch_events=10)
    for size in 10, 10, MIB, 10, 10:
        db.advance(0.001)
        publish(db, payload=text_of(size))
    assert [(len(attempt.event_ids), attempt.slots) for attempt in worker.drain()] == [(2, 1), (1, 9), (2, 1)]


@pytest.mark.parametrize(
    ("limit", "requests"), [({}, 4), ({"max_in_flight": 2}, 2), ({"rate_count": 3, "rate_seconds": 60}, 3)]
)
def test_a_request_counts_once_towards_the_share_and_the_limits(db, worker, limit, requests):
    subscribe(db, batch_events=50, **limit)
    publish_many(db, 500)
    assert sizes(worker.claim()) == [50] * requests


def test_a_request_counts_once_towards_the_breaker(db, worker):
    subscribe(db, batch_events=50)
    publish_many(db, 150)
    worker.drain("network")
    assert db.one("select failures, probe_at from hookspin.lanes") == (3, None)


@pytest.mark.parametrize("waits", [[1], [1, 1, 1, 1]])
@pytest.mark.parametrize("refusal", [400, 500, 502, "timeout"])
def test_an_event_that_is_always_refused_takes_no_neighbour_with_it(db, worker, refusal, waits):
    subscribe(db, batch_events=20, wait_seconds=waits)
    poison = publish_many(db, 50)[7]
    for _ in range(len(waits) + 1):
        while attempts := worker.claim():
            for attempt in attempts:
                worker.report(attempt, refusal if poison in attempt.event_ids else 200)
        db.advance(2)
    assert {row.event_id: row.ending for row in deliveries(db) if row.ending != "delivered"} == {poison: "exhausted"}


@pytest.mark.parametrize("outcome", [429, 503, None], ids=["throttled", "unavailable", "interrupted"])
def test_a_batch_that_failed_for_no_fault_of_its_own_is_tried_again_whole(db, worker, outcome):
    subscribe(db, batch_events=20)
    publish_many(db, 20)
    attempt = worker.claim_one()
    if outcome:
        worker.report(attempt, outcome)
    else:
        db.advance(60)
    retries = []
    for _ in range(70):
        retries += worker.drain()
        db.advance(0.1)
    assert sizes(retries) == [20]
    assert {row.attempt_count for row in deliveries(db)} == {2}


def test_a_refused_batch_comes_again_in_parts_and_then_one_by_one(db, worker):
    subscribe(db, batch_events=1000, wait_seconds=[1, 1, 1, 1])
    poison = publish_many(db, 900)[0]
    rounds = []
    for _ in range(3):
        sent = []
        while attempts := worker.claim():
            sent += attempts
            worker.exchange(attempt.result(400 if poison in attempt.event_ids else 200) for attempt in attempts)
        rounds.append(Counter(sizes(sent)))
        db.advance(2)
    assert rounds == [{900: 1}, {30: 30}, {1: 30}]


@pytest.mark.parametrize("backlog", ["many long keys", "retries that go alone"])
def test_a_turn_reads_little_more_than_it_sends(db, worker, backlog):
    subscribe(db, batch_events=100, ordered=backlog == "many long keys")
    db.execute(
        "select hookspin.publish('acme', 'a', '1', ordering_key => (n % 60)::text) from generate_series(1, 6000) as n"
    )
    if backlog == "retries that go alone":
        db.execute("update hookspin.queue set batch_limit = 1")
    worker.report(worker.exchange(slots=256))
    read = "select pg_stat_get_xact_tuples_returned('hookspin.events_pkey'::regclass)"
    with worker.connection.transaction():
        worker.connection.execute("set local role none")
        [(before,)] = worker.connection.execute(read)
        sent = sum(sizes(worker.exchange(slots=256)))
        [(after,)] = worker.connection.execute(read)
    assert 0 < after - before < 20 * sent


def test_a_413_makes_later_batches_smaller_for_a_day(db, worker):
    subscribe(db, batch_events=100)

    def send(count):
        for _ in range(count):
            publish(db, payload=text_of(1000))
        attempts = worker.claim()
        for attempt, body in zip(attempts, bodies(worker, attempts), strict=True):
            worker.report(attempt, 413 if len(body) > 20_000 else 200)
        return max(sizes(attempts))

    assert [send(64), send(32), send(32), send(32)] == [64, 31, 15, 15]
    db.advance(24 * 3600)
    worker.drain()
    assert {row.ending for row in deliveries(db)} == {"delivered"}
    assert send(64) == 64


def test_one_event_that_is_too_large_leaves_batches_as_they_were(db, worker):
    subscribe(db, batch_events=100, wait_seconds=[3600])
    publish(db)
    worker.drain(413)
    publish_many(db, 100)
    assert sizes(worker.drain()) == [100]


def test_an_ordering_keys_events_share_one_batch_at_a_time_in_order(db, worker):
    subscribe(db, ordered=True, batch_events=10)
    events = [publish(db, ordering_key="key") for _ in range(35)]
    sent = []
    while attempts := worker.claim():
        [batch] = attempts
        worker.report(batch)
        sent.append(batch)
    assert sizes(sent) == [10, 10, 10, 5]
    assert [event for batch in sent for event in batch.event_ids] == events


@pytest.mark.parametrize("outcome", [500, 429, None])
def test_keys_keep_their_order_through_a_failed_batch_and_a_late_commit(db, worker, outcome):
    subscribe(db, ordered=True, batch_events=7, wait_seconds=[5, 5, 5])
    slow = db.connect(autocommit=False)
    [(late,)] = slow.execute("select hookspin.publish('acme', 'a', '{}'::text, ordering_key => 'a')")
    published = {key: [publish(db, ordering_key=key) for _ in range(12)] for key in "ab"}
    failed = worker.claim()
    slow.commit()
    assert worker.claim() == []
    if outcome:
        worker.report(failed, outcome)
    db.advance(4)
    assert worker.claim() == []
    sent = []
    for _ in range(40):
        db.advance(2)
        sent += [event for attempt in worker.drain() for event in attempt.event_ids]
    started = sum(event in attempt.event_ids for attempt in failed for event in published["a"])
    published["a"].insert(started, late)
    assert {key: [event for event in sent if event in events] for key, events in published.items()} == published


def test_turning_batches_on_and_off_applies_to_what_is_queued(db, worker):
    subscription = subscribe(db)
    publish_many(db, 30)
    single = worker.claim()
    change(db, subscription, batch_events=5)
    worker.report(single[:2])
    batches = worker.claim()
    change(db, subscription, batch_events=None)
    worker.report(single[2:] + batches)
    assert (set(sizes(batches)), set(sizes(worker.drain()))) == ({5}, {1})
    assert [row.attempt_count for row in deliveries(db)] == [1] * 30


def test_cancelling_one_delivery_of_a_failing_batch_leaves_the_others(db, worker):
    subscribe(db, batch_events=5)
    publish_many(db, 3)
    batch = worker.claim_one()
    db.execute("select hookspin.cancel_delivery('api', 'acme', %s)", [batch.delivery_id])
    worker.report(batch, 503)
    db.advance(6)
    assert sizes(worker.drain()) == [2]


def test_batches_without_retries_are_refused(db):
    subscription = subscribe(db, wait_seconds=[])
    with refused("PT422", "retrySchedule"):
        db.execute(
            """select hookspin.update_subscription('acme', %s, 'api', '{"batch_events": 2}', null)""", [subscription]
        )


def test_an_exchange_claims_a_bounded_number_of_events(db, worker):
    for _ in range(40):
        subscribe(db, batch_events=200)
    publish_many(db, 400)
    db.execute("update hookspin.lanes set speed = 'prompt'")
    worker.ahead_slots = 1024
    assert 1000 < sum(sizes(worker.exchange(slots=256))) < 8000 and worker.more

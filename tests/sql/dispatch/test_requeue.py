from support.worker import attempts_of, change, only_delivery, publish, subscribe

REQUEUE = "select hookspin.requeue(hookspin.lock_subscription('acme', %s), %s, 'someone')"


def test_a_replay_keeps_the_past_and_grants_a_whole_new_cycle(db, worker):
    subscription = subscribe(db, wait_seconds=[1])
    event = publish(db, payload='{"a":  1.10}')

    def fail_a_cycle():
        attempts = worker.drain(500)
        db.advance(2)
        attempts += worker.drain(500)
        assert only_delivery(db).ending == "exhausted"
        return attempts

    sent = fail_a_cycle()
    db.execute("update hookspin.secrets set sealed = 'test-key.2'")
    replayed_at = db.now()
    assert db.one(REQUEUE, [subscription, [event, event]]) == 1
    sent += fail_a_cycle()

    assert len({(attempt.delivery_id, attempt.event_id, attempt.body) for attempt in sent}) == 1
    assert [attempt.sealed_secrets for attempt in sent] == [("test-key.1",)] * 2 + [("test-key.2",)] * 2
    assert db.rows("select number, cycle from hookspin.attempt_info order by 1") == [(1, 0), (2, 0), (3, 1), (4, 1)]
    assert db.one("select number, requested_at, requested_by from hookspin.replays") == (1, replayed_at, "someone")
    assert db.one(REQUEUE, [subscription, [event]]) == 1
    assert (only_delivery(db).attempt_count, only_delivery(db).replay_count) == (4, 2)


def test_two_replays_at_once_make_one_cycle(db, worker, in_background):
    subscription = subscribe(db)
    event = publish(db)
    worker.drain()
    first, second = db.connect(autocommit=False), db.connect()
    assert first.execute(REQUEUE, [subscription, [event]]).fetchone() == (1,)
    waiting = in_background(second.execute, REQUEUE, [subscription, [event]])
    db.wait_until_blocked(second)
    first.commit()
    assert waiting.result().fetchone() == (0,)
    assert len(worker.drain()) == only_delivery(db).replay_count == 1


def test_an_unfinished_delivery_is_not_brought_forward(db, worker):
    subscription = subscribe(db)
    event = publish(db)
    worker.drain(500)
    before = only_delivery(db)
    assert db.one(REQUEUE, [subscription, [event]]) == 0
    change(db, subscription, state="paused")
    change(db, subscription, state="active")
    db.execute("select hookspin.reset_lane(%s)", [subscription])
    assert worker.claim() == []
    assert only_delivery(db) == before


def test_only_events_of_the_subscriptions_workspace_and_contract_can_be_queued(db, worker):
    missed, foreign = publish(db), publish(db, "other")
    standard, hermes = subscribe(db), subscribe(db, contract="hermes")
    assert db.one(REQUEUE, [hermes, [missed]]) == 0
    assert db.one(REQUEUE, [standard, [missed, foreign]]) == 1
    assert worker.claim_one().event_id == missed
    assert only_delivery(db).replay_count == 0


def test_a_replayed_test_event_gets_one_attempt_and_no_announcement(db, worker):
    subscription = subscribe(db)
    arguments = [worker.schema_version, worker.key_ids, subscription]
    [attempt] = attempts_of(db.one("select * from hookspin.lease_test_event(%s, %s, 'acme', %s)", arguments))
    worker.report(attempt, 500)
    db.one(REQUEUE, [subscription, [attempt.event_id]])
    worker.drain(500)
    assert (only_delivery(db).ending, only_delivery(db).attempt_count) == ("exhausted", 2)
    assert db.column("select workspace_id from hookspin.events") == ["acme"]


def test_a_replay_keeps_the_attempt_that_delivered(db, worker):
    subscription = subscribe(db)
    event = publish(db)
    worker.drain(201)
    db.one(REQUEUE, [subscription, [event]])
    worker.drain(202)
    kept = db.rows("select number, cycle, category, status, duration_ms from hookspin.attempt_info order by 1")
    assert kept == [(1, 0, "success", 201, 10), (2, 1, "success", 202, 10)]

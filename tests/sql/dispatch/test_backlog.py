"""A claim under a backlog goes on from where the last one stopped."""

from support.worker import publish, publish_many, subscribe

ENTRIES_READ = "select pg_stat_get_xact_tuples_returned('hookspin.queue_by_stage'::regclass)"


def send_some(worker):
    attempts = worker.exchange(slots=64)
    worker.report(attempts)
    return {attempt.event_id for attempt in attempts}


def test_a_claim_does_not_read_the_dead_rows_that_an_old_snapshot_keeps(db, worker):
    subscribe(db)
    publish_many(db, 2500)
    reader = db.connect()
    reader.execute("begin isolation level repeatable read; select from hookspin.queue limit 1")
    sent = set()
    while len(sent) < 2000:
        sent |= send_some(worker)
    with worker.connection.transaction():
        worker.connection.execute("reset role")
        [(before,)] = worker.connection.execute(ENTRIES_READ)
        assert send_some(worker)
        [(after,)] = worker.connection.execute(ENTRIES_READ)
    assert 0 < after - before < 500


def test_a_retry_and_a_late_commit_do_not_wait_for_the_backlog_to_end(db, worker):
    subscribe(db, wait_seconds=[1])
    slow = db.connect(autocommit=False)
    [(late,)] = slow.execute("select hookspin.publish(workspace_id, 'a', '{}'::text) from hookspin.subscriptions")
    db.advance(1)
    publish_many(db, 1000)
    failed, *others = worker.exchange(slots=64)
    worker.report(failed, 500)
    worker.report(others)
    slow.commit()
    sent = set()
    for _ in range(3):
        db.advance(2)
        sent |= send_some(worker)
    assert {late, failed.event_id} <= sent
    assert len(sent) < 200


def test_an_ordering_key_does_not_wait_behind_a_backlog_of_other_keys(db, worker):
    subscribe(db, ordered=True)
    first, second = (publish(db, ordering_key="key") for _ in range(2))
    db.advance(1)
    publish_many(db, 1000)
    assert len({first, second} & send_some(worker)) == 1
    assert len({first, second} & send_some(worker)) == 1


def test_an_open_writer_does_not_make_a_run_read_old_wakeups_again(db, worker):
    subscribe(db)
    slow = db.connect(autocommit=False)
    [(late,)] = slow.execute("select hookspin.publish('acme', 'a', '{}'::text)")
    for _ in range(200):
        publish(db)
    worker.drain()
    read = ENTRIES_READ.replace("queue_by_stage", "wakeups_pkey")
    with worker.connection.transaction():
        worker.connection.execute("set local role none")
        [(before,)] = worker.connection.execute(read)
        assert worker.claim() == []
        [(after,)] = worker.connection.execute(read)
    assert after - before < 20
    slow.commit()
    assert worker.claim_one().event_id == late

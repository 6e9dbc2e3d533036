"""Retention, and erasing a workspace."""

from concurrent.futures import ThreadPoolExecutor
from datetime import timedelta
from uuid import uuid4

from support.history import History, refused
from support.worker import Worker, change, deliveries, finish_unsent, publish, publish_many, subscribe

DAY = timedelta(days=1)


def prune(db):
    """Returns how many events one batch took, and whether more is due."""
    before = len(stored(db))
    has_more = db.one("select hookspin.prune_history()")
    return before - len(stored(db)), has_more


def walk(db):
    """Prunes until nothing is due, and returns how many events each batch took."""
    batches = [prune(db)]
    while batches[-1][1]:
        batches.append(prune(db))
    return [taken for taken, _ in batches]


def stored(db):
    return db.column("select id from hookspin.event_info order by id")


def test_pruning_takes_only_old_events_whose_work_finished_long_ago(db):
    subscription = subscribe(db)
    worker, history = Worker(db), History(db)
    old = publish(db, idempotency_key="once")
    [attempt] = worker.drain()
    history.ask("replay_delivery", delivery_id=attempt.delivery_id)
    worker.drain()
    publish(db, "unsubscribed")
    change(db, subscription, state="paused")
    unfinished, finished_lately = publish(db), publish(db)
    db.advance(31 * DAY)
    history.ask("cancel_delivery", delivery_id=deliveries(db)[-1].id)
    recent = publish(db, "unsubscribed")
    assert walk(db) == [0]

    assert history.call("set_retention", days=30) == {"days": 30}
    assert walk(db) == [2]
    assert stored(db) == [unfinished, finished_lately, recent]
    assert [delivery.event_id for delivery in deliveries(db)] == [unfinished, finished_lately]
    assert db.rows("select from hookspin.attempts union all select from hookspin.replays") == []
    assert publish(db, idempotency_key="once") != old

    db.advance(31 * DAY)
    assert walk(db) == [2]
    assert unfinished in stored(db)


def test_a_run_is_told_to_go_on_pruning_until_the_walk_ends(db, worker):
    def has_more():
        return worker.connection.execute("select hookspin.worker_prune_history()").fetchone()[0]

    publish_many(db, 2500)
    db.advance(31 * DAY)
    assert not has_more()
    History(db).call("set_retention", days=30)
    assert has_more()
    while has_more():
        pass
    assert stored(db) == []


def test_pruning_is_bounded_and_gets_past_what_must_stay(db):
    subscribe(db, "fanned"), subscribe(db, "stuck")
    for _ in range(19):
        subscribe(db, "fanned")
    publish_many(db, 250, "fanned")
    finish_unsent(db)
    stuck = publish_many(db, 600, "stuck")
    db.execute("select hookspin.publish('tenant ' || n, 'a', '{}') from generate_series(1, 250) as n")
    db.advance(2 * DAY)
    History(db).call("set_retention", days=1)

    batches = walk(db)
    assert sum(batches) == 500
    assert len(batches) > 3 and max(batches) <= 150
    assert stored(db) == stuck


def test_no_workspace_waits_for_another_and_the_lag_shows(db):
    db.freeze()
    publish_many(db, 6000, "a"), publish_many(db, 500, "z")
    db.advance(3 * DAY)
    history = History(db)
    assert history.call("metrics")["prune_lag_seconds"] == 0
    history.call("set_retention", days=1)
    assert prune(db)[1]
    assert db.column("select distinct workspace_id from hookspin.events") == ["a"]
    assert history.call("metrics")["prune_lag_seconds"] == 2 * 86400
    walk(db)
    assert (stored(db), history.call("metrics")["prune_lag_seconds"]) == ([], 0)


def test_a_replay_under_way_keeps_its_event_and_pruning_does_not_wait(db):
    subscribe(db)
    event = publish(db)
    [attempt] = Worker(db).drain()
    db.advance(2 * DAY)
    history = History(db)
    history.call("set_retention", days=1)
    with history.connection.transaction():
        history.ask("replay_delivery", delivery_id=attempt.delivery_id)
        assert walk(db) == [0]
    assert [attempt.event_id for attempt in Worker(db).drain()] == [event]


def test_a_replay_that_loses_to_pruning_queues_nothing(db):
    subscribe(db)
    publish(db)
    [attempt] = Worker(db).drain()
    db.advance(2 * DAY)
    history, pruner = History(db), db.connect()
    history.call("set_retention", days=1)
    with ThreadPoolExecutor() as pool:
        with pruner.transaction():
            assert pruner.execute("select hookspin.prune_history()").fetchone() == (False,)
            assert prune(db) == (0, False)
            replay = pool.submit(history.ask, "replay_delivery", delivery_id=attempt.delivery_id)
            db.wait_until_blocked(history.connection)
        with refused("PT404", "pruned"):
            replay.result()
    assert deliveries(db) == []


def test_a_deleted_subscription_goes_after_its_history(db):
    gone, live = subscribe(db), subscribe(db, "other")
    publish(db)
    change(db, gone, state="deleted")
    db.advance(2 * DAY)
    Worker(db).drain()
    History(db).call("set_retention", days=1)
    walk(db)
    assert set(db.column("select id from hookspin.subscriptions")) == {gone, live}
    db.advance(2 * DAY)
    walk(db)
    assert db.column("select id from hookspin.subscriptions") == [live]


def test_retention_is_at_least_a_day(db):
    with refused("PT422", "from 1 to"):
        History(db).call("set_retention", days=0)


def erase(db, workspace):
    history, batches = History(db), []
    while not batches or not batches[-1]["done"]:
        batches.append(history.call("erase_workspace", workspace_id=workspace))
        assert len(batches) < 20
    return [batch["erased"] for batch in batches]


def fill(db, workspace):
    """Gives a workspace a row in every table, and returns the ids that are its own."""
    subscription, user, connection = subscribe(db, workspace, wait_seconds=[]), uuid4(), uuid4()
    change(db, subscription, state="disabled", event_types=["*"])
    change(db, subscription, state="active")
    db.execute("insert into hookspin.members values (%s, %s, 'admin')", [workspace, user])
    db.execute("insert into hookspin.connections values (%s, %s, %s, 'client')", [workspace, connection, user])
    db.execute("insert into hookspin.grants values (%s, %s, %s)", [workspace, connection, user])
    publish_many(db, 2, workspace)
    worker = Worker(db)
    attempts = [attempt for attempt in worker.drain() if attempt.workspace_id == workspace]
    History(db, workspace=workspace).ask("replay_delivery", delivery_id=attempts[0].delivery_id)
    change(db, subscription, description="asks for a wakeup")
    return [workspace, subscription, user, connection, *(attempt.delivery_id for attempt in attempts)]


def test_erasing_leaves_no_trace_of_the_workspace_and_spares_others(db):
    kept, erased = fill(db, "staying"), fill(db, "leaving")
    worker = Worker(db)
    in_flight = worker.claim()
    publish_many(db, 2500, "leaving")

    batches = erase(db, "leaving")
    assert len(batches) > 2
    assert max(batches) <= 2000
    worker.report(in_flight)
    dump = db.dump("--data-only")
    assert [trace for trace in erased if str(trace) in dump] == []
    assert all(str(trace) in dump for trace in kept)
    assert erase(db, "leaving") == [0]


def test_erasing_is_not_done_while_a_worker_holds_part_of_the_workspace(db):
    subscribe(db)
    publish(db)
    worker = Worker(db)
    with worker.connection.transaction():
        attempt = worker.claim_one()
        assert History(db).call("erase_workspace", workspace_id="acme") == {"erased": 0, "done": False}
    assert erase(db, "acme") == [3]
    worker.report(attempt)
    assert deliveries(db) == []


def test_an_event_committed_after_its_workspace_was_erased_is_not_sent(db):
    subscribe(db)
    publisher = db.connect()
    with publisher.transaction():
        publisher.execute("select hookspin.publish('acme', 'late', '{}')")
        erase(db, "acme")
    assert Worker(db).drain() == []
    assert erase(db, "acme") == [2]

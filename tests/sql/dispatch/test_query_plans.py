"""A queue is usually analysed when it is empty, so the work of a claim must not depend on statistics."""

import pytest

from support.worker import Worker, change, publish, subscribe

CROWD = 2000

# Bystanders share the workspace, or have one each, and sort on both sides of it.
BYSTANDERS = f"""
insert into hookspin.subscriptions (workspace_id, contract, url, created_at, updated_at)
select substr('az', n % 2 + 1, 1) || n, 'standard', 'https://idle.example.com/', now(), now()
from generate_series(1, {CROWD}) as n;
insert into hookspin.secrets (subscription_id, sealed)
select id, 'test-key.1' from hookspin.subscriptions where url like '%idle%';
update hookspin.lanes set wakes_at = now() + '1 day' where wakes_at is null;

insert into hookspin.events (id, created_at, workspace_id, contract, type, idempotency_key, body)
select hookspin.new_event_id(now() - n * interval '1 second'), now(), 'm', 'standard', 'invoice.paid', n, '1'
from generate_series(1, {CROWD}) as n;
insert into hookspin.queue (id, event_id, subscription_id, due_at, cycle_started_at, stage, slots, workspace_id)
select gen_random_uuid(), events.id, subscriptions.id, now() + '1 day', now(),
    case state when 'paused' then 'ready' else 'waiting' end::hookspin.stage, 1, 'm'
from hookspin.events join hookspin.subscriptions using (workspace_id);
insert into hookspin.finished
    (id, event_id, subscription_id, finished_at, ending, attempt_count, replay_count, workspace_id)
select gen_random_uuid(), event_id, subscription_id, now(), 'refused', 1, 0, 'm' from hookspin.queue;
insert into hookspin.attempts (delivery_id, started_at, number, cycle, category)
select id, now(), 1, 0, 'http_error' from hookspin.finished where ending = 'refused' on conflict do nothing;
"""

ROWS_READ = """
select relname, pg_stat_get_xact_tuples_returned(oid) from pg_class
where relnamespace = 'hookspin'::regnamespace and relkind in ('r', 'i')
"""


def take_every_path(db, worker, workspace):
    """Publishes, claims, succeeds, retries, recovers, blocks, limits, exhausts and cancels."""
    subscription = subscribe(db, workspace, ordered=True, wait_seconds=[1], rate_count=4, rate_seconds=10)
    for number in 0, 0, 1, 2, 3, 4, 5, 6, 7:
        publish(db, workspace, idempotency_key=f"key {number}", ordering_key=f"order {number % 5}")
    outcomes = []
    for outcome in 200, 500, "timeout", None, 500:
        attempts = worker.claim()[:2]
        if outcome:
            worker.report(attempts, outcome)
        outcomes += [outcome] * len(attempts)
        db.advance(62)
    change(db, subscription, state="deleted")
    worker.claim()
    assert {200, 500, "timeout"} <= set(outcomes)


@pytest.mark.parametrize("analysed", ["never", "when empty", "when small", "when full"])
def test_publishing_and_claiming_read_no_table_in_full(db, analysed):
    for table in db.column("select tablename from pg_tables where schemaname = 'hookspin'"):
        db.execute(f"alter table hookspin.{table} set (autovacuum_enabled = off)")
    db.freeze()
    if analysed == "when empty":
        db.execute("vacuum analyze")
    worker = Worker(db)
    # One connection does it all, so that it keeps the plans it made while the tables were small.
    worker.connection = db.execute("select").connection
    take_every_path(db, worker, "m")
    if analysed == "when small":
        db.execute("vacuum analyze")
        take_every_path(db, worker, "n")
    subscribe(db, "m", event_types=["none"])
    subscribe(db, "m", event_types=["none"], state="paused")
    db.execute("delete from hookspin.events")
    db.execute(BYSTANDERS)
    if analysed == "when full":
        db.execute("analyze")
    # The first visit to a dead row marks it, and later ones pass it by.
    worker.claim()

    with worker.connection.transaction():
        before = dict(db.rows(ROWS_READ))
        take_every_path(db, worker, "m")
        read = {name: count - before[name] for name, count in db.rows(ROWS_READ)}
    assert read["queue_by_stage"] > 0
    assert {name: count for name, count in read.items() if count >= CROWD // 2} == {}

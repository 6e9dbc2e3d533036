"""Fills a ledger with set-based SQL, since publishing millions of events one by one takes too long."""

from collections.abc import Sequence

from driver.traffic import EVENT_TYPE, payload
from support.database import Database

RARE_TYPE = "invoice.voided"

# Every workspace gets the same number of events, in turn, and each goes to all its subscriptions.
FAN_OUT = """
with times as materialized (
    select workspace_id, number,
        now() - %(age)s::interval - (%(each)s - number) * %(gap)s::interval - place * interval '1 microsecond' as at
    from generate_series(1, %(each)s) as number,
        unnest(%(workspaces)s::text[]) with ordinality as named (workspace_id, place)
), published as (
    insert into hookspin.events (id, created_at, workspace_id, contract, type, body)
    select hookspin.new_event_id(at), at, workspace_id, 'standard',
        case when number %% 1000 = 1 then %(rare_type)s else %(type)s end, %(body)s
    from times
    returning id, created_at, workspace_id, (octet_length(body) + 131071) / 131072 as slots
), owed as materialized (
    select hookspin.delivery_id(published.id, subscriptions.id) as id, published.id as event_id,
        subscriptions.id as subscription_id, published.created_at, workspace_id, published.slots
    from published join hookspin.subscriptions using (workspace_id)
)
"""

DUE = """
insert into hookspin.queue (id, event_id, subscription_id, due_at, cycle_started_at, slots, workspace_id)
select id, event_id, subscription_id, created_at, created_at, slots, workspace_id from owed
"""

WAITING = """
, tried as (
    insert into hookspin.attempts (delivery_id, started_at, number, cycle, category, duration_ms, status)
    select id, created_at, 1, 0, 'http_error', 20, 503 from owed
)
insert into hookspin.queue (
    id, event_id, subscription_id, due_at, cycle_started_at, slots, workspace_id, stage, attempt_count, cycle_attempts
)
select id, event_id, subscription_id, now() + interval '2 hours' * (1 + random()), created_at, slots, workspace_id,
    'waiting', 1, 1
from owed
"""

FINISHED = """
, ended as materialized (
    select *, get_byte(uuid_send(id), 15) < %(failed_share)s * 256 as failed from owed
), tried as (
    insert into hookspin.attempts (delivery_id, started_at, number, cycle, category, duration_ms, status)
    select id, created_at, 1, 0, (case when failed then 'http_error' else 'success' end)::hookspin.category, 20,
        case when failed then 503 else 204 end
    from ended
)
insert into hookspin.finished (
    id, event_id, subscription_id, finished_at, ending, attempt_count, replay_count, workspace_id
)
select id, event_id, subscription_id, created_at,
    (case when failed then 'exhausted' else 'delivered' end)::hookspin.ending, 1, 0, workspace_id
from ended
"""

# A secret is sealed for its workspace, so a copy opens only there.
COPY_SUBSCRIPTIONS = """
with originals as (
    select workspace_id, url, sealed
    from hookspin.subscriptions join hookspin.secrets on secrets.subscription_id = subscriptions.id
    where workspace_id = any (%(workspaces)s)
), copies as (
    insert into hookspin.subscriptions (workspace_id, contract, url, created_at, updated_at)
    select workspace_id, 'standard', url || '-' || number, clock_timestamp(), clock_timestamp()
    from originals, generate_series(2, %(each)s) as number
    returning id, workspace_id
)
insert into hookspin.secrets (subscription_id, sealed)
select copies.id, originals.sealed from copies join originals using (workspace_id)
"""

IDLE_SUBSCRIPTIONS = """
with made as (
    insert into hookspin.subscriptions (workspace_id, contract, url, created_at, updated_at)
    select workspace_id, 'standard', %(url)s, clock_timestamp(), clock_timestamp()
    from unnest(%(workspaces)s::text[]) as workspace_id, generate_series(1, %(each)s)
    returning id
)
insert into hookspin.secrets (subscription_id, sealed)
select id, (select sealed from hookspin.secrets limit 1) from made
"""


def _fan_out(db: Database, ending: str, workspaces: Sequence[str], each: int, **values: object) -> int:
    named = {"workspaces": list(workspaces), "each": each, "type": EVENT_TYPE, "rare_type": RARE_TYPE, **values}
    with db.connect() as connection:
        # The plan must not depend on statistics, which some cases keep stale.
        connection.execute("set work_mem = '512MB'; set jit = off; set enable_mergejoin = off")
        return connection.execute(FAN_OUT + ending, named).rowcount


def due(db: Database, workspaces: Sequence[str], events_each: int, body: str = payload()) -> int:
    """Returns how many deliveries it made, as do the two below."""
    return _fan_out(db, DUE, workspaces, events_each, body=body, age="0", gap="100 microseconds")


def retries(db: Database, workspaces: Sequence[str], events_each: int) -> int:
    return _fan_out(db, WAITING, workspaces, events_each, body="{}", age="1 minute", gap="10 milliseconds")


def history(db: Database, workspaces: Sequence[str], events_each: int, failed_share: float = 0.01) -> int:
    """Finished deliveries, spread over twenty days that ended two days ago."""
    gap = f"{20 * 86_400 / events_each} seconds"
    return _fan_out(db, FINISHED, workspaces, events_each, body="{}", age="2 days", gap=gap, failed_share=failed_share)


def copy_subscriptions(db: Database, workspaces: Sequence[str], total_each: int) -> None:
    """Each workspace must have one subscription, and ends with `total_each`."""
    db.execute(COPY_SUBSCRIPTIONS, {"workspaces": list(workspaces), "each": total_each})


def idle_subscriptions(db: Database, workspaces: Sequence[str], each: int, url: str) -> None:
    """These hold another workspace's secret, so they could never send."""
    db.execute(IDLE_SUBSCRIPTIONS, {"workspaces": list(workspaces), "each": each, "url": url})

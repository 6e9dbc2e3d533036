"""What must hold in a ledger between any two transactions. Each query lists what breaks its rule."""

from support.database import Database

# Deliveries that a run will have to send, with their lanes.
PENDING = """
from hookspin.deliveries as delivery
join hookspin.lanes using (subscription_id) join hookspin.subscriptions on subscriptions.id = subscription_id
where stage in ('ready', 'waiting') and hookspin.stop_reason(subscriptions) is null
"""
WAKEUP = "select from hookspin.wakeups where wakeups.subscription_id = delivery.subscription_id"

RULES = {
    "a delivery in flight is queued, under one claim of its subscription": """
        select leased from hookspin.claims, unnest(delivery_ids) as leased
        left join hookspin.queue on queue.id = leased
        group by leased having count(*) > 1 or bool_and(queue.subscription_id = claims.subscription_id) is not true""",
    "each subscription has a lane that agrees with it": """
        select id, subscription_id from hookspin.subscriptions full join hookspin.lanes on id = subscription_id
        where (id = subscription_id and lanes.batch_events between 1 and subscriptions.batch_events) is not true
            and (id is distinct from subscription_id
                or coalesce(lanes.batch_events, subscriptions.batch_events) > 0)""",
    "a delivery is either queued or finished": "select id from hookspin.queue join hookspin.finished using (id)",
    "a queued delivery has its event": """
        select id from hookspin.queue where event_id not in (select id from hookspin.events)""",
    "every attempt that was counted is kept": """
        select id from hookspin.deliveries
        left join (select delivery_id as id, count(*) from hookspin.attempt_info group by 1) as kept using (id)
        where attempt_count <> coalesce(count, 0)""",
    "no ready delivery is behind its lane's cursor": f"""
        select delivery.id {PENDING} and stage = 'ready' and (delivery.id >= cursor) is not true
            and not exists ({WAKEUP} and first_id <= delivery.id)""",
    "something will bring each lane with work to a run": f"""
        select delivery.id {PENDING} and ready_at is null and wakes_at is null and state <> 'paused'
            and url is not null and not hookspin.awaits_verification(subscriptions)
            and not exists ({WAKEUP})
            and not (has_more and subscription_id in (select subscription_id from hookspin.claims))""",
    "the head of an ordering key is not blocked": """
        select id from hookspin.queue
        where stage = 'blocked' and id = hookspin.head_of_key(subscription_id, ordering_key)""",
    "what an ordering key has in flight is its head, with others only in that batch": """
        select subscription_id, ordering_key from (
            select queue.subscription_id, ordering_key, lease, is_batch,
                row_number() over (
                    partition by queue.subscription_id, ordering_key order by cycle_attempts = 0, position
                )
            from hookspin.queue
            left join (select lease, is_batch, unnest(delivery_ids) as id from hookspin.claims) as leased using (id)
            where ordering_key is not null
        ) as keyed
        where lease is not null group by 1, 2
        having min(row_number) > 1 or count(distinct lease) > 1 or (count(*) > 1 and not bool_and(is_batch))""",
}


def violations(db: Database) -> dict[str, list[object]]:
    with db.connect() as connection:
        # A test may have left a transaction open, and its statistics may be those of empty tables.
        connection.execute("set lock_timeout = '5s'; set enable_nestloop = off; set jit = off")
        found = {rule: connection.execute(f"{query} limit 3").fetchall() for rule, query in RULES.items()}
    return {rule: list(rows) for rule, rows in found.items() if rows}

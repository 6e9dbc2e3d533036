"""What the ledger recorded, read from its tables so that a test of sending depends on no list route."""

from typing import Any

from support.database import Database

DELIVERIES = """(
    select id, subscription_id, attempt_count, coalesce(stage::text, ending::text) as standing, due_at
    from hookspin.deliveries
) as delivery"""


def deliveries(db: Database, subscription: dict[str, Any]) -> list[Any]:
    """Oldest first. `standing` is a stage or an ending, and `attempts` pairs each category with its status."""
    return db.rows(
        f"""select delivery.*, coalesce((
                select json_agg(json_build_array(category, status) order by number)
                from hookspin.attempt_info where delivery_id = delivery.id and category is not null
            ), '[]') as attempts
            from {DELIVERIES} where subscription_id = %s order by id""",
        [subscription["id"]],
    )


def delivery(db: Database, subscription: dict[str, Any]) -> Any:
    (only,) = deliveries(db, subscription)
    return only

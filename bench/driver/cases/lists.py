"""The first and last page of each list route."""

import functools
from collections.abc import Mapping
from typing import Any

from driver import seed
from driver.deployment import Deployment
from driver.report import at_most
from driver.stopwatch import median_milliseconds
from driver.traffic import EVENT_TYPE
from support.app import answer

LONG_HISTORY = "long-history"
MANY_SUBSCRIPTIONS = "many-subscriptions"
PAGE = 50

VIEWS = {"events": "event_info", "deliveries": "delivery_info"}
CONDITIONS = {
    "type": "type = %(type)s",
    "state": "state = %(state)s",
    "subscriptionId": "subscription_id = %(subscriptionId)s",
    "eventId": "event_id = %(eventId)s",
    "eventType": "event_type like replace(%(eventType)s, '*', '%%')",
    "idempotencyKey": "idempotency_key = %(idempotencyKey)s",
    "failing": "finished_at is null and attempt_count > 0",
}
AUDIT_ENTRIES = """
select count(hookspin.log_action(workspace_id, 'api', null, 'secret.rotated', subscriptions))
from hookspin.subscriptions, generate_series(1, %(each)s) where workspace_id = %(workspace)s
"""

Query = Mapping[str, str | int]


def _get(hookspin: Deployment, path: str, query: Query) -> Any:
    return answer(hookspin.app.api.get(f"/v1/workspaces/{path}".rstrip("/"), params=query), 200)


def _post(hookspin: Deployment, path: str, body: object) -> None:
    hookspin.app.api.post(f"/v1/workspaces/{path}", json=body).raise_for_status()


def _last_cursor(hookspin: Deployment, workspace: str, route: str, query: Query) -> str | None:
    """None when the first page is also the last."""
    if route not in VIEWS:
        cursor = None
        page = _get(hookspin, f"{workspace}/{route}", query)
        while page["nextCursor"]:
            cursor = page["nextCursor"]
            page = _get(hookspin, f"{workspace}/{route}", {**query, "cursor": cursor})
        return cursor
    # These lists are too long to walk, and their cursor is the id of the item before the page.
    conditions = "".join(f" and {CONDITIONS[name]}" for name in query)
    found = hookspin.db.column(
        f"select id from hookspin.{VIEWS[route]} where workspace_id = %(workspace)s{conditions}"
        f" order by id offset {PAGE} limit 1",
        {"workspace": workspace, **query},
    )
    return str(found[0]) if found else None


def time_pages(hookspin: Deployment, with_retries: str) -> None:
    hookspin.stop_waking()
    newest = _get(hookspin, f"{LONG_HISTORY}/deliveries", {})["data"][0]
    to_many = hookspin.app.publish(workspace=MANY_SUBSCRIPTIONS)
    hookspin.app.publish(workspace=LONG_HISTORY, idempotency_key="key")
    hookspin.db.execute(AUDIT_ENTRIES, {"workspace": LONG_HISTORY, "each": hookspin.lab.size(2000)})
    lists: list[tuple[str, str, str, Query]] = [
        ("subscriptions", MANY_SUBSCRIPTIONS, "subscriptions", {}),
        ("events", LONG_HISTORY, "events", {}),
        ("events of a rare type", LONG_HISTORY, "events", {"type": seed.RARE_TYPE}),
        ("deliveries", LONG_HISTORY, "deliveries", {}),
        ("succeeded deliveries", LONG_HISTORY, "deliveries", {"state": "succeeded"}),
        ("failed deliveries", LONG_HISTORY, "deliveries", {"state": "failed"}),
        ("pending deliveries", with_retries, "deliveries", {"state": "pending"}),
        ("a subscription's deliveries", LONG_HISTORY, "deliveries", {"subscriptionId": newest["subscriptionId"]}),
        ("an event's deliveries", LONG_HISTORY, "deliveries", {"eventId": newest["eventId"]}),
        ("deliveries of a common type", LONG_HISTORY, "deliveries", {"eventType": EVENT_TYPE}),
        ("deliveries of a rare type", LONG_HISTORY, "deliveries", {"eventType": seed.RARE_TYPE}),
        ("an event by its key", LONG_HISTORY, "events", {"idempotencyKey": "key"}),
        ("failing deliveries", with_retries, "deliveries", {"failing": "true"}),
        ("deliveries by a wildcard", LONG_HISTORY, "deliveries", {"eventType": "invoice.*"}),
        ("deliveries by a rare wildcard", LONG_HISTORY, "deliveries", {"eventType": "*.voided"}),
        ("an event's outcomes", MANY_SUBSCRIPTIONS, f"events/{to_many}/outcomes", {}),
        ("the audit log", LONG_HISTORY, "audit", {}),
        ("a subscription's audit log", LONG_HISTORY, "audit", {"subscriptionId": newest["subscriptionId"]}),
        ("workspaces", "", "", {}),
        ("workspaces by a search", "", "", {"search": "many"}),
        ("attempts", LONG_HISTORY, f"deliveries/{newest['id']}/attempts", {}),
    ]
    for name, workspace, route, query in lists:
        cursor = _last_cursor(hookspin, workspace, route, query)
        times, notes = [], []
        for which, page_query in ("first", query), ("last", {**query, "cursor": cursor} if cursor else query):
            fetch = functools.partial(_get, hookspin, f"{workspace}/{route}", page_query)
            items = len(fetch()["data"])
            times.append(median_milliseconds(fetch))
            notes.append(f"{which} {times[-1]:.1f} ms for {items} items")
        hookspin.lab.report.add(
            f"List {name}, the slower of its first and last page", max(times), "ms", at_most(20), note=", ".join(notes)
        )


def time_actions(hookspin: Deployment, with_retries: str) -> None:
    """No run follows a retry, so that the same delivery can be retried again."""
    hookspin.db.execute(
        "create or replace function hookspin.is_attended(for_ms integer default 0) returns boolean return true"
    )
    [waiting] = _get(hookspin, f"{with_retries}/deliveries", {"failing": "true", "limit": 1})["data"]
    [old] = _get(hookspin, f"{LONG_HISTORY}/subscriptions", {"limit": 1})["data"]
    history = {"since": "2000-01-01T00:00:00Z", "includeEarlier": True, "dryRun": True}
    for name, path, body in [
        ("Count a batch of a recovery", f"{LONG_HISTORY}/subscriptions/{old['id']}/recover", history),
        ("Retry one delivery", f"{with_retries}/deliveries/{waiting['id']}/retry", {}),
        ("Retry a batch of a subscription's", f"{with_retries}/subscriptions/{waiting['subscriptionId']}/retry", {}),
        ("Revoke a workspace's tokens", f"{LONG_HISTORY}/tokens/revoke", {}),
    ]:
        hookspin.lab.report.add(
            name, median_milliseconds(functools.partial(_post, hookspin, path, body)), "ms", at_most(20)
        )
    for name, path in [
        ("An endpoint's statistics", f"workspaces/{LONG_HISTORY}/subscriptions/{old['id']}/statistics"),
        ("Search every workspace for an id", f"search?text={waiting['id']}"),
        ("The overview of seven days", "overview?hours=168"),
    ]:

        def fetch(path: str = path) -> None:
            answer(hookspin.app.api.get(f"/v1/{path}"), 200)

        hookspin.lab.report.add(name, median_milliseconds(fetch), "ms")

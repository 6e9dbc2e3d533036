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
COLUMNS = {"subscriptionId": "subscription_id", "eventId": "event_id", "eventType": "event_type"}

Query = Mapping[str, str | int]


def _get(hookspin: Deployment, path: str, query: Query) -> Any:
    return answer(hookspin.app.api.get(f"/v1/workspaces/{path}", params=query), 200)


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
    conditions = "".join(f" and {COLUMNS.get(name, name)} = %({name})s" for name in query)
    found = hookspin.db.column(
        f"select id from hookspin.{VIEWS[route]} where workspace_id = %(workspace)s{conditions}"
        f" order by id offset {PAGE} limit 1",
        {"workspace": workspace, **query},
    )
    return str(found[0]) if found else None


def time_pages(hookspin: Deployment, with_retries: str) -> None:
    newest = _get(hookspin, f"{LONG_HISTORY}/deliveries", {})["data"][0]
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

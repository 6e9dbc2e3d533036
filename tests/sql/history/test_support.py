"""What support staff ask: what became of an event, where it went, who did what, and whose it is."""

import json

from support.history import History
from support.worker import KEY_ID, change, publish, subscribe


def update(db, subscription, **settings):
    History(db).ask("update_subscription", id=subscription, settings=json.dumps(settings), key_ids=[KEY_ID])


def test_each_subscription_has_a_delivery_or_the_reason_that_held_at_the_time(db, worker):
    expected = {
        subscribe(db): None,
        (narrow := subscribe(db, event_types=["user.*"])): "type_not_subscribed",
        (disabled := subscribe(db)): "subscription_disabled",
        (deleted := subscribe(db)): "subscription_deleted",
        (deleted_later := subscribe(db, description="Billing")): None,
        subscribe(db, contract="automcp"): "other_contract",
    }
    change(db, disabled, state="disabled"), change(db, deleted, state="deleted")
    db.advance(1)
    event = publish(db, idempotency_key="invoice-42")
    worker.drain()
    db.advance(1)
    (
        change(db, narrow, event_types=None),
        change(db, disabled, state="active"),
        change(db, deleted_later, state="deleted"),
    )
    expected[subscribe(db)] = "subscribed_later"

    [found] = History(db).items("list_events", idempotency_key="invoice-42")
    assert (found["id"], found["idempotencyKey"]) == (str(event), "invoice-42")
    assert History(db).items("list_events", idempotency_key="invoice-4") == []
    assert History(db, "workspace").items("list_events")[0]["idempotencyKey"] is None
    outcomes = {
        each["subscriptionId"]: each
        for each in History(db, "operator").ask("list_outcomes", event_id=event, how_many=50)
    }
    assert {id: each["whyNot"] for id, each in outcomes.items()} == {str(id): why for id, why in expected.items()}
    assert outcomes[str(deleted_later)]["delivery"]["subscription"] == {
        "url": "https://hooks.example.com",
        "description": "Billing",
        "externalId": None,
        "deleted": True,
    }
    assert len(History(db, "workspace").ask("list_outcomes", event_id=event, how_many=50)) == len(expected) - 1


def test_each_attempt_names_the_url_that_it_went_to(db, worker):
    subscription = subscribe(db, url="https://a.example.com/1", wait_seconds=[1, 1])
    publish(db)
    for url in "https://b.example.com/2", "https://c.example.com/3", "https://d.example.com/4":
        attempt = worker.claim_one()
        db.advance(1)
        update(db, subscription, url=url)
        worker.report(attempt, 500)
        db.advance(2)
    urls = {
        caller: [
            each["url"][8:] for each in History(db, caller).items("list_attempts", delivery_id=attempt.delivery_id)
        ]
        for caller in ("api", "operator")
    }
    assert urls == {
        "api": ["c.example.com/3", "b.example.com/2", "a.example.com/1"],
        "operator": ["c.example.com", "b.example.com", "a.example.com"],
    }


def test_deliveries_are_found_by_failing_now_and_by_a_wildcard(db, worker):
    subscription = subscribe(db)
    types = ["invoice.paid", "invoice_paid", "user.paid", "invoice.line.added", *(f"many.{n}" for n in range(25))]
    events = {type: str(publish(db, event_type=type)) for type in types}
    while attempts := worker.claim():
        for attempt in attempts:
            worker.report(attempt, 500 if str(attempt.event_id) in (events["user.paid"], events["many.1"]) else 200)
    publish(db, event_type="fresh")

    def found(function="list_deliveries", **filters):
        return {each.get("eventType") or each["type"] for each in History(db).items(function, page_size=2, **filters)}

    assert found(is_failing=True) == found(is_failing=True, subscription_id=subscription) == {"user.paid", "many.1"}
    assert found(is_failing=True, event_type="*.paid") == {"user.paid"}
    for function in "list_deliveries", "list_events":
        assert found(function, event_type="invoice.*") == {"invoice.paid", "invoice.line.added"}
        assert found(function, event_type="many.*") == set(types[4:])
        assert found(function, event_type="invoice_paid") == {"invoice_paid"}


def test_the_log_tells_what_hookspin_did_and_obeys_retention_and_erasing(db, worker):
    def actions(caller="api"):
        return [(entry["action"], entry["caller"]) for entry in History(db, caller).items("list_audit", page_size=1)]

    subscribe(db)
    hidden = subscribe(db, contract="automcp")
    publish(db)
    worker.drain(410)
    db.advance(3 * 86_400)
    update(db, hidden, description="Ours")
    assert actions() == [("subscription.updated", "api"), ("subscription.disabled", "hookspin")]
    assert actions("workspace") == [("subscription.disabled", "hookspin")]
    assert History(db, workspace="other").items("list_audit", subscription_id=hidden) == []

    History(db).call("set_retention", days=2)
    History(db).call("prune_history")
    assert actions() == [("subscription.updated", "api")]
    while not History(db).call("erase_workspace", workspace_id="acme")["done"]:
        pass
    assert (actions(), actions("workspace")) == ([("workspace.erased", "api")], [])


def test_workspaces_are_listed_and_searched_past_many_others(db, worker):
    db.execute("select hookspin.publish('w' || n, 'a', '{}') from generate_series(1, 1500) as n")
    subscribe(db, "Zeta Ltd"), subscribe(db, "zzz-zeta")
    change(db, subscribe(db, "gone"), state="deleted")
    publish(db, "zzz-zeta")
    worker.drain(500)

    def listed(**arguments):
        pages = [History(db).call("list_workspaces", **arguments)]
        while cursor := pages[-1]["nextCursor"]:
            pages.append(History(db).call("list_workspaces", cursor=cursor, **arguments))
        return [each for page in pages for each in page["data"]]

    assert len({each["id"] for each in listed(page_size=250)}) == 1502
    assert [
        (each["id"], each["subscriptions"], each["failing"], bool(each["lastEventAt"]))
        for each in listed(search="ZETA")
    ] == [
        ("Zeta Ltd", 1, 0, False),
        ("zzz-zeta", 1, 1, True),
    ]
    assert listed(search="%") == []

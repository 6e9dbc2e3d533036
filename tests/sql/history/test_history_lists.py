"""Lists of events, deliveries and attempts, and the readers' views."""

import itertools
from datetime import datetime, timedelta

import pytest

from support.history import History, refused
from support.worker import Worker, change, finish_unsent, only_delivery, publish, publish_many, subscribe


def ids(items):
    return [item["id"] for item in items]


@pytest.mark.parametrize("frozen", [False, True], ids=["moving clock", "one microsecond"])
def test_events_of_one_transaction_each_appear_once_at_two_a_page(db, frozen):
    if frozen:
        db.freeze()
    subscribe(db)
    events = sorted(map(str, publish_many(db, 7)), reverse=True)
    history = History(db)

    pages = history.pages("list_events", page_size=2)
    assert [ids(page["data"]) for page in pages] == [events[:2], events[2:4], events[4:6], events[6:]]
    for filters in ({}, {"event_type": "invoice.paid"}):
        listed = history.deliveries(page_size=2, **filters)
        assert sorted((delivery["eventId"] for delivery in listed), reverse=True) == events


def test_a_cursor_survives_deliveries_finishing_and_new_events(db):
    subscribe(db)
    publish_many(db, 6)
    history = History(db)
    everything = ids(history.deliveries())
    first = history.ask("list_deliveries", page_size=3)
    Worker(db).drain()
    publish_many(db, 2)
    second = history.ask("list_deliveries", page_size=3, cursor=first["nextCursor"])
    assert ids(first["data"] + second["data"]) == everything
    assert second["nextCursor"] is None


def test_every_combination_of_filters_agrees_with_the_whole_list(db):
    db.freeze()
    subscriptions = [subscribe(db, wait_seconds=[]), subscribe(db), subscribe(db, event_types=["b"])]
    subscribe(db, "other")
    worker, history = Worker(db), History(db)
    for outcome in (200, 500, "cancel", "leave"):
        db.advance(1)
        for event_type in "abab":
            publish(db, event_type=event_type)
            publish(db, "other", event_type)
        if outcome == "cancel":
            for delivery in history.deliveries()[:5]:
                history.ask("cancel_delivery", delivery_id=delivery["id"])
        elif outcome == "leave":
            worker.claim()
        else:
            worker.drain(outcome)

    everything = history.deliveries()
    assert len(everything) == 40
    assert ids(everything) == sorted(ids(everything), reverse=True)
    states = {delivery["state"] for delivery in everything}
    assert states == {"pending", "processing", "succeeded", "failed", "cancelled"}
    middle = everything[15]
    spans = [{}, {"since": middle["createdAt"]}, {"until": middle["createdAt"]}, {"event_id": middle["eventId"]}]
    for state, subscription, event_type, span in itertools.product(
        [None, *states], [None, *subscriptions], [None, "a"], spans
    ):
        expected = [
            delivery
            for delivery in everything
            if state in (None, delivery["state"])
            and (subscription is None or str(subscription) == delivery["subscriptionId"])
            and event_type in (None, delivery["eventType"])
            and span.get("event_id") in (None, delivery["eventId"])
            and span.get("since", "0") <= delivery["createdAt"] < span.get("until", "9")
        ]
        filters = {"state": state, "subscription_id": subscription, "event_type": event_type, **span}
        assert history.deliveries(page_size=3, **filters) == expected, filters


def test_events_are_filtered_by_type_and_time(db):
    start = db.freeze()
    events = []
    for event_type in "abab":
        events.insert(0, str(publish(db, event_type=event_type)))
        db.advance(1)
    history, third = History(db), start + timedelta(seconds=2)
    assert ids(history.items("list_events", event_type="a", page_size=1)) == events[1::2]
    assert ids(history.items("list_events", since=third)) == events[:2]
    assert ids(history.items("list_events", until=third, event_type="b")) == [events[2]]


def test_a_search_that_reads_much_and_finds_little_goes_on_by_cursor(db):
    subscribe(db)
    subscribe(db, contract="automcp")
    wanted = str(publish(db))
    publish_many(db, 700, contract="automcp")
    tenant = History(db, "workspace")
    for function, key in [("list_deliveries", "eventId"), ("list_events", "id")]:
        pages = tenant.pages(function)
        assert pages[0]["data"] == []
        assert [item[key] for page in pages for item in page["data"]] == [wanted]


def test_tenants_see_only_their_own_standard_history(db):
    subscription = subscribe(db, contract="automcp")
    [event] = publish_many(db, 1, contract="automcp")
    delivery = only_delivery(db).id
    assert len(History(db, "operator").deliveries(subscription_id=subscription)) == 1
    for stranger in (History(db, "workspace"), History(db, "api", "other")):
        assert stranger.pages("list_deliveries", subscription_id=subscription) == [{"data": [], "nextCursor": None}]
        assert stranger.deliveries(event_id=event) == []
        with refused("PT404"):
            stranger.ask("get_event", event_id=event)
        for function in ("get_delivery", "list_attempts", "replay_delivery", "cancel_delivery"):
            with refused("PT404"):
                stranger.ask(function, delivery_id=delivery)


def test_attempts_show_the_one_under_way_and_hide_text_from_operators(db):
    subscribe(db, capture_responses=True)
    payload = '{"z":1,  "a":1.10, "nul":"\\u0000"}'
    event = publish(db, payload=payload)
    worker = Worker(db)
    worker.drain(503, response="try later")
    db.advance(10)
    delivery = worker.claim_one().delivery_id
    tenant, operator = History(db, "workspace"), History(db, "operator")

    attempts = tenant.items("list_attempts", delivery_id=delivery, page_size=1)
    assert [(each["number"], each["category"], each["status"], each["response"]) for each in attempts] == [
        (2, None, None, None),
        (1, "http_error", 503, "try later"),
    ]
    failures = operator.items("list_attempts", delivery_id=delivery, category="http_error")
    assert failures == [attempts[1] | {"response": None, "url": "https://hooks.example.com"}]
    assert tenant.ask("get_event", event_id=event)["payload"] == payload
    assert operator.ask("get_event", event_id=event)["payload"] is None


def next_attempts(history):
    times = [delivery["nextAttemptAt"] for delivery in history.deliveries()]
    return [time and datetime.fromisoformat(time) for time in times]


def test_the_next_attempt_follows_backoff_rate_limit_and_state(db):
    now = db.freeze()
    subscription = subscribe(db)
    publish(db)
    worker, history = Worker(db), History(db)
    assert next_attempts(history) == [now]
    attempt = worker.claim_one()
    assert next_attempts(history) == [None]
    worker.report(attempt, 429, retry_after_seconds=120)
    assert next_attempts(history) == [now + timedelta(seconds=120)]
    for state in ("paused", "disabled"):
        change(db, subscription, state=state)
        assert next_attempts(history) == [None]

    subscribe(db, "limited", rate_count=1, rate_seconds=600)
    publish_many(db, 2, "limited")
    worker.drain()
    assert set(next_attempts(History(db, workspace="limited"))) == {None, now + timedelta(seconds=600)}


def test_the_next_attempt_waits_for_an_open_breaker(db):
    db.freeze()
    subscription = subscribe(db)
    publish_many(db, 60)
    Worker(db).drain(500)
    probe_at = db.one("select next_probe_at from hookspin.subscription_info where id = %s", [subscription])
    assert min(next_attempts(History(db))) == probe_at > db.now()


def test_readers_get_metadata_through_the_views_and_nothing_else(db):
    subscribe(db, url="https://hooks.example.com/MARKER?MARKER", capture_responses=True, wait_seconds=[])
    publish(db, payload='"MARKER"')
    Worker(db).drain(500, response="MARKER")
    History(db, "operator").ask("replay_delivery", delivery_id=only_delivery(db).id)
    reader = db.connect("hookspin_reader")

    joined = reader.execute(
        """select s.origin, e.payload_bytes, d.state, d.next_attempt_at is not null, a.status, r.requested_by
        from hookspin.delivery_info d
        join hookspin.subscription_info s on s.id = d.subscription_id
        join hookspin.event_info e on (e.workspace_id, e.id) = (d.workspace_id, d.event_id)
        join hookspin.attempt_info a on a.delivery_id = d.id
        join hookspin.replay_info r on r.delivery_id = d.id"""
    )
    assert joined.fetchall() == [("https://hooks.example.com", 8, "pending", True, 500, "operator")]
    for view in ("subscription", "event", "delivery", "attempt", "replay"):
        assert "MARKER" not in str(reader.execute(f"select * from hookspin.{view}_info").fetchall())
    with refused("42501"):
        reader.execute("select from hookspin.events")


def test_lists_read_a_bounded_number_of_rows_whatever_the_statistics(db):
    early, busy = subscribe(db, event_types=["rare"]), subscribe(db)
    event = publish(db, event_type="rare")
    db.execute("analyze")
    publish_many(db, 6000)
    finish_unsent(db, 3000)
    db.execute("vacuum hookspin.queue")
    history = History(db)
    history.connection.autocommit = False
    entries_read = """select sum(pg_stat_get_xact_tuples_returned(oid)) from pg_class
        where relnamespace = 'hookspin'::regnamespace"""

    for state, subscription, event_type, event_id in itertools.product(
        [None, "pending", "succeeded", "failed"], [None, early, busy], [None, "rare", "invoice.paid"], [None, event]
    ):
        filters = {"state": state, "subscription_id": subscription, "event_type": event_type, "event_id": event_id}
        [(before,)] = history.connection.execute(entries_read)
        history.ask("list_deliveries", page_size=10, **filters)
        [(after,)] = history.connection.execute(entries_read)
        assert after - before < 500, filters
    assert after > 500

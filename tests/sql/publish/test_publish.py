import itertools
import json
import uuid
from datetime import timedelta
from uuid import UUID

import psycopg
import pytest

from support.database import OWNER
from support.history import refused
from support.worker import Worker, deliveries, only_delivery, publish, subscribe

PUBLISH = "select hookspin.publish('acme', 'invoice.paid', %s, %s)"


def event_count(db):
    return db.one("select count(*) from hookspin.events")


def test_an_event_commits_with_the_callers_data_or_not_at_all(db, worker):
    subscribe(db)
    application = db.connect("hookspin_publisher", autocommit=False)
    application.execute(PUBLISH, ['"rolled back"', None])
    application.rollback()
    application.execute(PUBLISH, ['"kept"', None])
    with application.transaction(force_rollback=True):
        application.execute(PUBLISH, ['"in a savepoint"', None])
    assert worker.claim() == []

    application.commit()
    assert [attempt.body for attempt in worker.drain()] == ['"kept"']
    assert event_count(db) == 1


def test_a_commit_that_comes_late_is_still_sent(db, worker):
    subscribe(db)
    slow = db.connect("hookspin_publisher", autocommit=False)
    slow.execute(PUBLISH, ['"late"', None])
    db.advance(3600)
    publish(db, payload='"prompt"')
    assert [attempt.body for attempt in worker.drain()] == ['"prompt"']
    slow.commit()
    assert [attempt.body for attempt in worker.drain()] == ['"late"']


def test_a_thousand_events_of_one_transaction_are_each_sent_once(db, worker):
    subscribe(db)
    events = db.column("select hookspin.publish('acme', 'invoice.paid', n::text) from generate_series(1, 1000) as n")
    assert sorted(attempt.event_id for attempt in worker.drain()) == sorted(events)


def test_an_event_with_no_subscriber_is_stored(db):
    event = publish(db)
    assert db.one("select id from hookspin.events") == event
    assert deliveries(db) == []


def test_fan_out_follows_workspace_contract_state_and_filter(db):
    reached = [
        subscribe(db),
        subscribe(db, state="paused"),
        subscribe(db, event_types=["invoice.paid"]),
        subscribe(db, event_types=["user.created", "invoice.*"]),
        subscribe(db, event_types=["*.paid"]),
    ]
    subscribe(db, "other")
    subscribe(db, contract="automcp")
    subscribe(db, contract="hermes")
    subscribe(db, state="disabled", disabled_reason="requested")
    subscribe(db, state="deleted")
    for pattern in ["invoice", "invoice_paid", "invoice.%", "Invoice.paid", "invoice.paid.*"]:
        subscribe(db, event_types=[pattern])
    publish(db)
    assert sorted(db.column("select subscription_id from hookspin.queue")) == sorted(reached)


def test_the_id_is_a_uuid_v7_of_the_time_of_publishing(db):
    now = db.freeze()
    event = publish(db)
    assert (event.version, event.variant) == (7, uuid.RFC_4122)
    assert event.int >> 80 == int(now.replace(microsecond=0).timestamp()) * 1000 + now.microsecond // 1000
    assert db.one("select created_at from hookspin.events") == now
    db.advance(timedelta(microseconds=1))
    assert publish(db) > event


@pytest.mark.parametrize("kind", ["text", "json"])
def test_the_id_and_bytes_are_the_same_on_a_retry(db, worker, kind):
    subscribe(db)
    payload = '\n{"z":1,  "a":1.10,"n":9007199254740993,"z":"🎉\u2028\\u0000"} '
    event = db.one(f"select hookspin.publish('acme', 'invoice.paid', %s::{kind})", [payload])
    sent = worker.drain(500)
    db.advance(10)
    sent += worker.drain()
    assert [(attempt.event_id, attempt.body) for attempt in sent] == [(event, payload)] * 2


def test_arguments_may_have_the_types_that_applications_use(db):
    workspace = uuid.uuid4()
    publisher = db.connect("hookspin_publisher")
    for arguments in [
        "'acme', 'a', '{}'",
        "42, 'b', jsonb_build_object('n', 1)",
        "43::bigint, 'c'::varchar, json_build_array(1), 'key'",
        f"'{workspace}'::uuid, 'd', 'null'::varchar, ordering_key => 'order'",
        "payload => '1', event_type => 'e', workspace_id => 'named'::varchar",
    ]:
        publisher.execute(f"select hookspin.publish({arguments})")
    assert db.rows("select workspace_id, body, idempotency_key, ordering_key from hookspin.events order by type") == [
        ("acme", "{}", None, None),
        ("42", '{"n": 1}', None, None),
        ("43", "[1]", "key", None),
        (str(workspace), "null", None, "order"),
        ("named", "1", None, None),
    ]


def test_bad_input_is_refused_with_its_cause_and_nothing_is_stored(db):
    subscribe(db)
    for arguments, code, cause in [
        ({"payload": "not json"}, "22P02", "json"),
        ({"payload": ""}, "22P02", "json"),
        ({"payload": '{"a": 1} {}'}, "22P02", "json"),
        *(({"payload": "[" + "{}," * 200 + end}, "22P02", "json") for end in ["", '"cut', '"cut\\', "1]]"]),
        ({"payload": None}, "PT422", "NULL"),
        ({"payload": json.dumps("x" * (2**20 - 1))}, "PT413", "1 MiB"),
        ({"payload": '"' + "é" * 2**19 + '"'}, "PT413", "1 MiB"),
        ({"payload": "[" * 129 + "]" * 129}, "PT422", "128 levels"),
        ({"payload": '{"\\\\":' * 129 + "1" + "}" * 129}, "PT422", "128 levels"),
        ({"payload": '["]",' * 129 + "1" + "]" * 129}, "PT422", "128 levels"),
        ({"payload": "[" * 2**20}, "PT422", "128 levels"),
        *(({"event_type": bad}, "PT422", "event type") for bad in [None, "", "a\r\nb", "a\n", "a b", "*", "x" * 256]),
        *(({"workspace": bad}, "PT422", "workspace") for bad in [None, "", "a\nb", "x" * 256, "_hookspin"]),
        *(({"idempotency_key": bad}, "PT422", "idempotency key") for bad in ["", "a\rb", "x" * 256]),
        *(({"ordering_key": bad}, "PT422", "ordering key") for bad in ["", "a\nb", "x" * 256]),
    ]:
        with pytest.raises(psycopg.Error, match=cause) as refusal:
            publish(db, **arguments)
        assert refusal.value.sqlstate == code
    assert (event_count(db), deliveries(db)) == (0, [])


def test_input_at_the_limits_is_accepted(db):
    payloads = [
        json.dumps("x" * (2**20 - 2)),
        "[" * 128 + "]" * 128,
        json.dumps(["[{" * 500, '"[' * 500, "\\", "[" * 500]),
        json.dumps([{"wide": []}] * 5000),
    ]
    for payload in payloads:
        publish(db, "é" * 127, "x" * 255, payload)
    assert db.column("select body from hookspin.events order by id") == payloads


def test_an_idempotency_key_gives_one_event_in_each_workspace(db):
    subscribe(db)
    first = publish(db, idempotency_key="key")
    assert publish(db, idempotency_key="key") == first
    assert only_delivery(db).event_id == first
    assert publish(db, "other", idempotency_key="key") != first
    for difference in [{"payload": "{ }"}, {"event_type": "invoice.voided"}, {"ordering_key": "a"}]:
        with pytest.raises(psycopg.Error, match="different event") as conflict:
            publish(db, idempotency_key="key", **difference)
        assert conflict.value.sqlstate == "PT409"
    assert event_count(db) == 2


@pytest.mark.parametrize("first_ends_with", ["commit", "rollback"])
def test_the_same_key_at_the_same_moment_gives_one_event(db, in_background, first_ends_with):
    subscribe(db)
    first, second = (db.connect("hookspin_publisher", autocommit=False) for _ in range(2))
    [(first_id,)] = first.execute(PUBLISH, ["{}", "key"])
    waiting = in_background(second.execute, PUBLISH, ["{}", "key"])
    db.wait_until_blocked(second)
    getattr(first, first_ends_with)()
    [(second_id,)] = waiting.result()
    assert second.info.transaction_status == psycopg.pq.TransactionStatus.INTRANS
    second.commit()
    assert (second_id == first_id) == (first_ends_with == "commit")
    assert (event_count(db), only_delivery(db).event_id) == (1, second_id)


def test_publishers_and_workers_never_wait_for_each_other(db, worker):
    subscribe(db, ordered=True)
    publish(db, ordering_key="a")
    publishers = [db.connect("hookspin_publisher", autocommit=False) for _ in range(2)]

    def publish_and_stay_open():
        for publisher in publishers:
            publisher.execute("set lock_timeout = 1")
            publisher.execute("select hookspin.publish('acme', 'invoice.paid', '{}', ordering_key => 'a')")

    publish_and_stay_open()
    with worker.connection.transaction():
        # This locks the lane, the delivery and the subscription.
        worker.report(worker.claim_one(), 410)
        publish_and_stay_open()
    for publisher in publishers:
        publisher.commit()
    assert worker.claim() == []
    assert [row.ending for row in deliveries(db)].count("subscription_disabled") == 4


KEYS = {
    "'k'": "k",
    "'k'::text": "k",
    "'k'::varchar": "k",
    "42": "42",
    "42::bigint": "42",
    "null": None,
    f"'{UUID(int=1)}'::uuid": str(UUID(int=1)),
}


@pytest.mark.parametrize("payload", ["'{}'", "'{}'::json", "'{}'::jsonb"])
def test_a_key_may_be_text_a_number_or_a_uuid(db, payload):
    publisher = db.connect("hookspin_publisher")
    for number, (first, second) in enumerate(itertools.product([*KEYS, None], repeat=2)):
        named = "".join(
            f", {name} => {key}" for name, key in [("idempotency_key", first), ("ordering_key", second)] if key
        )
        for arguments in {named, f", {first}, {second}" if first and second else named}:
            [(id,)] = publisher.execute(
                f"select hookspin.publish({number}, 'a'{'::text' * (number % 2)}, {payload}{arguments})"
            )
            stored = db.one("select idempotency_key, ordering_key from hookspin.events where id = %s", [id])
            assert stored == (KEYS.get(first), KEYS.get(second)), arguments


def test_json_that_was_encoded_twice_is_refused_and_other_strings_pass(db):
    for value in {"a": 1}, [], [{"a": "é"}]:
        for text in json.dumps(value), f"\n {json.dumps(value, indent=2)}":
            with refused("PT422", "encoded twice"):
                publish(db, payload=json.dumps(text))
    for text in "plain", "42", '"quoted"', "[draft] title", "{name}", "[\0]", "[" * 100_000, "":
        publish(db, payload=json.dumps(text))
    assert db.one("select count(*) from hookspin.events") == 8


def test_an_applications_tests_can_read_what_was_published_and_empty_the_ledger(db):
    subscribe(db)
    event = publish(db, payload='{"n": 1}', idempotency_key="k")
    Worker(db).claim()
    owner = db.connect(OWNER)
    assert owner.execute("table hookspin.event_info").rowcount == 1
    assert owner.execute("select * from hookspin.published_events()").fetchall() == [
        (event, "acme", "invoice.paid", {"n": 1}, "k", None)
    ]
    with refused("42501"):
        db.connect("hookspin_publisher").execute("select hookspin.empty_ledger()")
    owner.execute("select hookspin.empty_ledger()")
    assert (
        owner.execute(
            "select from hookspin.published_events() union all select from hookspin.subscription_info"
        ).rowcount
        == 0
    )
    subscribe(db)
    again = publish(db, payload='{"n": 2}', idempotency_key="k")
    assert Worker(db).claim_one().event_id == again

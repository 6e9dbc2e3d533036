"""The trigger function that turns a table's changes into events."""

import json

import pytest

from support.history import refused

TABLE = """
create table public.invoices (id bigint primary key, team text, status text, total numeric, card_number text);
grant all on public.invoices to hookspin_publisher, hookspin_reader;
"""


def watch(db, arguments="'invoice', 'team', 'id', 'status'", when="after", each="row"):
    db.execute(TABLE)
    application = db.connect("hookspin_publisher")
    application.execute(
        f"""create trigger webhooks {when} insert or update or delete on public.invoices
        for each {each} execute function hookspin.publish_row_change({arguments})"""
    )
    return application


def events(db):
    rows = db.rows("select workspace_id, type, body from hookspin.events order by id")
    assert all(json.loads(row.body)["type"] == row.type for row in rows)
    return [(row.workspace_id, json.loads(row.body)) for row in rows]


@pytest.mark.parametrize("arguments", ["'invoice', 'team', 'id', 'status'", "' invoice', 'team ', ' id, status '"])
def test_changes_to_the_named_columns_become_events(db, arguments):
    application = watch(db, arguments)
    application.execute("insert into invoices values (1, 'acme', 'open', 5, '4242')")
    application.execute("update invoices set card_number = '5555', status = status")
    application.execute("update invoices set status = null")
    with application.transaction(force_rollback=True):
        application.execute("update invoices set status = 'void'")
    application.execute("delete from invoices")

    opened, cleared = {"id": 1, "status": "open"}, {"id": 1, "status": None}
    assert events(db) == [
        ("acme", {"type": "invoice.created", "data": opened, "previous": None}),
        ("acme", {"type": "invoice.updated", "data": cleared, "previous": opened}),
        ("acme", {"type": "invoice.deleted", "data": cleared, "previous": None}),
    ]


def test_each_row_has_its_own_ordering_key_and_numbers_stay_exact(db):
    application = watch(db, "'invoice', '=shop', 'id', 'total'")
    application.execute("insert into invoices (id, total) values (9007199254740993, 1.10), (2, 0)")
    application.execute("update invoices set total = 3 where id = 2")
    first, second, third = db.rows("select workspace_id, ordering_key, body from hookspin.events order by id")
    assert first.workspace_id == "shop"
    assert '{"id": 9007199254740993, "total": 1.10}' in first.body
    assert first.ordering_key != second.ordering_key == third.ordering_key


def test_a_row_that_changes_workspace_shows_neither_the_other_s_values(db):
    application = watch(db)
    application.execute("insert into invoices values (1, null, 'unowned')")
    application.execute("update invoices set team = 'acme', status = 'of acme'")
    application.execute("update invoices set team = 'other', status = 'of other'")
    assert [(workspace, body["type"], body["data"]["status"], body["previous"]) for workspace, body in events(db)] == [
        ("acme", "invoice.created", "of acme", None),
        ("acme", "invoice.deleted", "of acme", None),
        ("other", "invoice.created", "of other", None),
    ]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"arguments": "'invoice', 'team', 'id', 'state'"}, 'column "state"'),
        ({"arguments": "'invoice', 'tenant', 'id'"}, 'column "tenant"'),
        ({"arguments": "'invoice', 'team'"}, "the columns to send"),
        ({"arguments": "'an invoice', 'team', 'id'"}, "event type"),
        ({"when": "before"}, "must be AFTER"),
        ({"each": "statement"}, "FOR EACH ROW"),
    ],
)
def test_a_wrong_trigger_refuses_the_write_and_names_the_cause(db, options, message):
    application = watch(db, **options)
    with refused("PT422", message):
        application.execute("insert into invoices values (1, 'acme')")


def test_the_writer_must_be_a_publisher(db):
    watch(db)
    with refused("42501"):
        db.connect("hookspin_reader").execute("insert into invoices values (1, 'acme')")

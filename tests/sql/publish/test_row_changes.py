"""The trigger function that turns a table's changes into events."""

import hashlib
import json

import pytest

from support.history import refused
from support.worker import subscribe

TABLE = """
create table public.invoices (id bigint primary key, team text, status text, total numeric, card_number text);
grant all on public.invoices to hookspin_publisher, hookspin_reader;
"""


def create_trigger(db, arguments="'invoice', 'team', 'id', 'status'", when="after", each="row"):
    db.execute(
        f"""create trigger webhooks {when} insert or update or delete on public.invoices
        for each {each} execute function hookspin.publish_row_change({arguments})"""
    )


@pytest.fixture(params=["for each row", "watch_table"])
def watch(db, request):
    """Watches the table in one of the two ways, and returns the connection of a role that may only write to it."""

    def start(arguments="'invoice', 'team', 'id', 'status'", columns=None):
        db.execute(TABLE)
        if columns:
            db.execute(f"alter table invoices {columns}")
        if request.param == "watch_table":
            db.connect("hookspin_publisher").execute(f"select hookspin.watch_table('invoices', {arguments})")
        else:
            create_trigger(db, arguments)
        return db.connect("hookspin_reader")

    return start


def events(db):
    rows = db.rows("select workspace_id, type, body from hookspin.events order by id")
    assert all(json.loads(row.body)["type"] == row.type for row in rows)
    return [(row.workspace_id, json.loads(row.body)) for row in rows]


@pytest.mark.parametrize("arguments", ["'invoice', 'team', 'id', 'status'", "' invoice', 'team ', ' id, status '"])
def test_changes_to_the_named_columns_become_events(db, watch, arguments):
    application = watch(arguments)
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


def test_each_row_has_its_own_ordering_key_and_numbers_stay_exact(db, watch):
    application = watch("'invoice', '=shop', 'id', 'total'")
    application.execute("insert into invoices (id, total) values (9007199254740993, 1.10), (2, 0)")
    application.execute("update invoices set total = 3 where id = 2")
    first, second, third = db.rows("select workspace_id, ordering_key, body from hookspin.events order by id")
    assert first.workspace_id == "shop"
    assert '{"id": 9007199254740993, "total": 1.10}' in first.body
    assert first.ordering_key != second.ordering_key == third.ordering_key


def test_a_row_that_changes_workspace_shows_neither_the_other_s_values(db, watch):
    application = watch()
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
        ({"arguments": "'invoice', 'count', 'id'"}, 'column "count"'),
        ({"arguments": "'invoice', 'team'"}, "the columns to send"),
        ({"arguments": "'an invoice', 'team', 'id'"}, "event type"),
        ({"when": "before"}, "must be AFTER"),
        ({"each": "statement"}, "FOR EACH ROW"),
    ],
)
def test_a_wrong_trigger_refuses_the_write_and_names_the_cause(db, options, message):
    db.execute(TABLE)
    create_trigger(db, **options)
    with refused("42703" if "column " in message else "PT422", message):
        db.execute("insert into invoices values (1, 'acme')")


def test_a_writer_can_publish_nothing_else_and_mute_nothing(db, watch):
    writer = watch()
    writer.execute("create temporary table mine (id integer)")
    for statement in [
        "select hookspin.publish('acme', 'forged', '{}')",
        "create trigger t after insert on mine "
        "for each row execute function hookspin.publish_row_change('a', '=b', 'id')",
    ]:
        with refused("42501"):
            writer.execute(statement)
    with writer.transaction():
        writer.execute("select set_config('hookspin.muted', pg_current_xact_id()::text, true)")
        writer.execute("insert into invoices values (1, 'acme'), (2, '_hookspin'), (3, '')")
    assert [workspace for workspace, _ in events(db)] == ["acme"]


def test_a_backfill_mutes_its_own_transaction_only(db, watch):
    writer, backfill = watch(), db.connect("hookspin_publisher")
    with backfill.transaction():
        backfill.execute("select hookspin.mute_row_changes()")
        backfill.execute("select set_config('hookspin.muted', current_setting('hookspin.muted'), false)")
        backfill.execute("insert into invoices values (1, 'muted')")
        writer.execute("insert into invoices values (2, 'beside')")
    backfill.execute("insert into invoices values (3, 'after')")
    assert [workspace for workspace, _ in events(db)] == ["beside", "after"]


def test_a_bulk_update_pairs_each_row_with_its_own_past_even_when_keys_change(db, watch):
    subscribe(db, "1")
    writer = watch()
    writer.execute("insert into invoices select n, n % 3, n from generate_series(1, 6000) as n")
    writer.execute("update invoices set id = -id")
    updates = [body for _, body in events(db) if body["previous"]]
    assert len(updates) == 6000 and all(body["data"]["id"] == -body["previous"]["id"] for body in updates)
    assert db.one("select count(*) from hookspin.queue") == 4000


def test_the_ordering_key_is_that_of_the_first_release_or_of_several_columns(db, watch):
    writer = watch("'line', '=shop', 'status + total', 'id'")
    db.execute(
        """create trigger single after insert on invoices
        for each row execute function hookspin.publish_row_change('one', '=shop', 'status', 'id')"""
    )
    writer.execute("insert into invoices (id, status, total) values (1, 'a', 1), (2, 'a', 2), (3, 'a', 1)")
    keys = "select ordering_key from hookspin.events where type = %s order by id"
    first, second, third = db.column(keys, ["line.created"])
    assert first == third != second
    assert set(db.column(keys, ["one.created"])) == {hashlib.sha256(b'one"a"').hexdigest()}


def test_no_value_fails_a_write_and_what_is_left_out_is_named(db, watch):
    writer = watch("'invoice', 'team', 'id', 'status', 'extra'", "add extra json, add unsent json")
    nul, deep = '["\\u0000", 1e1000000]', "[" * 200 + "]" * 200
    writer.execute(
        "insert into invoices (id, team, status, extra, unsent) values (1, 'a', %s, %s, %s)", ["x" * 600_000, nul, nul]
    )
    writer.execute("update invoices set extra = '1'")
    writer.execute("update invoices set extra = %s, status = %s", [deep, "y" * 2_000_000])
    assert nul in db.column("select body from hookspin.events order by id")[0]
    created, first, second = (body for _, body in events(db))
    assert "omitted" not in created
    assert (first["omitted"], len(first["data"]["status"]), first["previous"]["status"]) == (
        ["previous.status"],
        600_000,
        None,
    )
    assert (second["omitted"], second["data"]) == (
        ["data.extra", "data.status"],
        {"id": 1, "extra": None, "status": None},
    )


def test_a_payload_does_not_depend_on_the_writers_settings(db, watch):
    writer = watch(
        "'invoice', 'team', 'id', 'b', 'i', 'r', 'f'", "add b bytea, add i interval, add r tstzrange, add f float8"
    )
    insert = """insert into invoices (id, team, b, i, r, f)
        values (1, 'a', 'ab', '1 day 2 hours', '[2030-01-02 00:00Z,)', 1 / 3::float8); delete from invoices"""
    writer.execute(insert)
    writer.execute(
        """set bytea_output = escape; set intervalstyle = iso_8601; set datestyle = german;
        set timezone = 'Asia/Tokyo'; set extra_float_digits = -5"""
    )
    writer.execute(insert)
    assert events(db)[:2] == events(db)[2:]


def test_a_users_types_become_json_without_running_their_owners_code(db, watch):
    db.execute(
        """grant create on schema public to hookspin_publisher; set role hookspin_publisher;
        create type mood as enum ('glad'); create domain cents as integer; create type pair as (mood mood, n cents);
        create function whose(mood) returns json language sql as 'select to_json(current_user)';
        create cast (mood as json) with function whose; reset role"""
    )
    writer = watch("'invoice', 'team', 'id', 'm', 'c', 'p', 'ps'", "add m mood, add c cents, add p pair, add ps pair[]")
    writer.execute(
        """insert into invoices (id, team, m, c, p, ps) values (1, 'a', 'glad', 5, '(,)', '{"(glad,2)",null}')"""
    )
    [(_, body)] = events(db)
    assert body["data"] == {
        "id": 1,
        "m": "glad",
        "c": 5,
        "p": {"mood": None, "n": None},
        "ps": [{"mood": "glad", "n": 2}, None],
    }


def test_a_row_that_moves_between_partitions_is_updated(db):
    subscribe(db)
    db.execute(
        """create table invoices (id bigint, team text, status text, year integer) partition by list (year);
        create table early partition of invoices for values in (1); create table late partition of invoices default;
        select hookspin.watch_table('invoices', 'invoice', 'team', 'id', 'status');
        insert into early values (1, 'acme', 'open', 1), (2, 'acme', 'open', 1), (3, 'acme', 'open', 1)"""
    )
    db.execute(
        "update invoices set year = 2, status = case id when 1 then 'paid' else status end, "
        "team = case id when 3 then 'other' else team end"
    )
    with db.connect().transaction() as transaction:
        transaction.connection.execute("delete from invoices where id = 2")
        transaction.connection.execute("insert into invoices values (2, 'acme', 'open', 1)")
    assert [(workspace, body["type"], body["data"]["id"], body["previous"]) for workspace, body in events(db)[3:]] == [
        ("acme", "invoice.updated", 1, {"id": 1, "status": "open"}),
        ("acme", "invoice.deleted", 3, None),
        ("other", "invoice.created", 3, None),
        ("acme", "invoice.deleted", 2, None),
        ("acme", "invoice.created", 2, None),
    ]
    assert db.one("select count(*) from hookspin.queue") == 7


PARTITIONS = """
create table invoices (id bigint, team text, status json, year integer) partition by list (year);
create table early partition of invoices for values in (1);
select hookspin.watch_table('invoices', 'invoice', 'team', 'id', 'status');
"""


@pytest.mark.parametrize(
    "status", [r'["\u0000", "\/u", "\\u", 1.0]', json.dumps("x" * 2_000_000)], ids=["odd", "large"]
)
def test_a_moved_rows_old_values_are_exact_or_named_as_left_out(db, status):
    db.execute(PARTITIONS + "create table late partition of invoices default")
    db.execute("insert into invoices values (1, 'acme', %s, 1)", [status])
    db.execute("update invoices set year = 2, status = '0'")
    _, moved = db.column("select body from hookspin.events order by id")
    ending = 'null}, "omitted": ["previous.status"]}' if len(status) > 100 else status + "}}"
    assert moved.endswith('"previous": {"id": 1, "status": ' + ending)


def test_a_writer_learns_no_value_from_its_deletion(db):
    db.execute(PARTITIONS + """insert into invoices values (1, 'acme', '"hidden"', 1)""")
    name = "'hookspin.deleted_' || md5('invoices'::regclass::oid || '[0:3]={invoice,team,id,status}')"
    hint = db.connect().execute(f"delete from invoices; select current_setting({name})")
    assert hint.nextset() and "hidden" not in hint.fetchone()[0]


def test_a_writer_with_an_older_snapshot_can_use_a_new_partition_or_trigger(db):
    db.execute(PARTITIONS + "create table plain (id integer)")
    writer = db.connect()
    writer.execute("begin isolation level repeatable read; select 1")
    db.execute("create table late partition of invoices default; select hookspin.watch_table('plain', 'p', '=a', 'id')")
    writer.execute("insert into invoices values (1, 'acme', '0', 2); insert into plain values (1); commit")
    assert [body["type"] for _, body in events(db)] == ["invoice.created", "p.created"]


WATCH = "select hookspin.watch_table('invoices', 'invoice', 'team', 'id', 'status')"


def findings(db):
    return {row.fault or row.risk for row in db.rows("select * from hookspin.check_watches()")}


def test_a_row_that_the_applications_trigger_changes_again_is_published_in_order(db):
    db.execute(TABLE + WATCH)
    db.execute(
        """create function number() returns trigger language plpgsql as
            $$ begin update invoices set status = 'numbered' where id = new.id; return null; end $$;
        create trigger assign_number after insert on invoices for each row execute function number()"""
    )
    assert findings(db) == {"events are out of order if assign_number, which fires first, writes to the table"}
    db.execute(WATCH)
    assert findings(db) == {None}
    db.execute("insert into invoices values (1, 'acme', 'new')")
    assert [body["data"]["status"] for _, body in events(db)] == ["new", "numbered"]


def test_tables_that_inherit_are_watched_too(db):
    db.execute(TABLE + "create table child () inherits (invoices);" + WATCH)
    db.execute("create table grandchild () inherits (child)")
    assert findings(db) == {None, "it misses the rows of public.grandchild"}
    db.execute(WATCH)
    db.execute("insert into child values (1, 'acme'); insert into grandchild values (2, 'acme'); delete from invoices")
    assert [body["data"]["id"] for _, body in events(db)] == [1, 2, 1, 2]


def test_watching_again_replaces_its_own_triggers_and_a_mistake_changes_nothing(db):
    db.execute(TABLE + WATCH)
    for code, message, arguments in [
        ("42703", 'column "state"', "'invoice', 'team', 'id', 'state'"),
        ("PT422", "event type", "'line item', 'team', 'id'"),
        ("PT422", "_hookspin", "'other', '=_hookspin', 'id'"),
        ("PT409", "drop it first", "'invoice', 'status', 'id'"),
    ]:
        with refused(code, message):
            db.execute(f"select hookspin.watch_table('invoices', {arguments})")
    db.execute("alter table invoices rename team to tenant")
    db.execute("select hookspin.watch_table('invoices', 'invoice', 'tenant', 'id', 'total')")
    db.execute("insert into invoices values (1, 'acme', 'open', 5)")
    assert [body["data"] for _, body in events(db)] == [{"id": 1, "total": 5}]


def test_a_trigger_that_was_written_by_hand_is_not_replaced(db):
    db.execute(TABLE)
    create_trigger(db)
    with refused("PT409", '"webhooks" on public.invoices'):
        db.execute(WATCH)

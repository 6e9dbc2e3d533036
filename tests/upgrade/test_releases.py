"""What each released version stored opens, whole, in this one."""

import hashlib
import hmac
import threading
from collections import Counter
from datetime import datetime

import pytest
from standardwebhooks import Webhook
from stripe import WebhookSignature

from support import builds, invariants, releases
from support.agents import sqlstate
from support.app import answer
from support.database import OWNER
from support.waiting import wait_until
from support.worker import Worker, publish, subscribe

pytestmark = pytest.mark.parametrize("version", releases.VERSIONS)

# What arrives after the upgrade, by the subscription's name, once all is resumed and every wait has passed.
OWED = {
    "rotating": 1,
    "replayed": 1,
    "ordered": 3,
    "limited": 1,
    "broken": 23,
    "paused": 2,
    "resumed": 3,
    "leased": 2,
    "ready": 3,
    "automcp": 2,
    "hermes": 2,
}


def as_released(now, then):
    """Later versions may add fields, which this leaves out."""
    if isinstance(now, dict) and isinstance(then, dict):
        return {name: as_released(now[name], then[name]) for name in then if name in now}
    if isinstance(now, list) and isinstance(then, list) and len(now) == len(then):
        return [as_released(*pair) for pair in zip(now, then, strict=True)]
    return now


@pytest.fixture
def seen(empty_db, version, receiver, release):
    """Upgrades `empty_db` from the release, at the time when its data was recorded."""
    seen = releases.load(empty_db, version, receiver.url)
    release.apply(empty_db)
    empty_db.freeze(datetime.fromisoformat(seen["at"]))
    assert invariants.violations(empty_db) == {}
    return seen


def test_released_migrations_are_unchanged(version):
    frozen = (releases.FOLDER / f"{version}/install.sql").read_text()
    migrations = sorted(builds.ROOT.glob("sql/migrations/*.sql"))[:version]
    assert [path.name for path in migrations if path.read_text().rstrip() not in frozen] == []


@pytest.mark.parametrize("how", ["command", "printed script"])
def test_the_catalog_equals_a_fresh_one(cluster, empty_db, version, release, catalog, how):
    releases.load(empty_db, version, "http://127.0.0.1:1")
    release.apply(empty_db) if how == "command" else empty_db.migrate()
    with cluster.create_database(migrated=False) as fresh:
        release.apply(fresh)
        assert catalog(empty_db) == catalog(fresh)


def test_a_schema_only_dump_becomes_a_working_ledger(cluster, empty_db, version, release):
    with cluster.create_database(migrated=False) as released:
        releases.install(released, version)
        empty_db.restore(released, "--schema-only")
    release.apply(empty_db)
    subscribe(empty_db)
    publish(empty_db)
    assert len(Worker(empty_db).drain()) == 1


def test_the_views_and_lists_show_the_same_rows(empty_db, seen, start_app):
    for view in (name for name in seen if name.endswith("_info")):
        columns = ", ".join(seen[view][0])
        rows = f'select to_json(row) from (select {columns} from hookspin.{view}) as row order by row::text collate "C"'
        assert empty_db.column(rows) == seen[view], view
    app = start_app(db=empty_db, sealing_key=seen["sealingKey"])
    for path in (name for name in seen if name.startswith("/")):
        assert as_released(answer(app.api.get(path), 200), seen[path]) == seen[path], path


def test_the_secrets_open_and_the_rest_is_delivered(empty_db, seen, start_app, receiver):
    db, app = empty_db, start_app(db=empty_db, sealing_key=seen["sealingKey"])
    [paused] = seen["/v1/workspaces/paused/subscriptions"]["data"]
    answer(app.api.post(f"/v1/workspaces/paused/subscriptions/{paused['id']}/resume"), 200)
    app.dispatch()
    assert {"ordered", "limited", "broken", "leased"}.isdisjoint(request.path[1:] for request in receiver.requests)
    for _ in range(3):
        db.advance(2 * 3600)
        app.dispatch()

    assert Counter(request.path[1:] for request in receiver.requests) == OWED
    assert db.one("select count(*) from hookspin.delivery_info where state in ('pending', 'processing')") == 0
    assert [request.json()["n"] for request in receiver.requests if request.path == "/ordered"] == [1, 2, 3]
    for request in receiver.requests:
        name, headers = request.path[1:], request.headers
        for secret in seen["secrets"][name]:
            if name == "automcp":
                WebhookSignature.verify_header(request.body.decode(), headers["automcp-signature"], secret)
            elif name == "hermes":
                signed = f"{headers['x-webhook-timestamp']}.".encode() + request.body
                assert (
                    headers["x-webhook-signature-v2"] == hmac.new(secret.encode(), signed, hashlib.sha256).hexdigest()
                )
            else:
                Webhook(secret).verify(request.body, headers)
                assert request.body.endswith(', "é": 1.0}'.encode())
        assert (headers.get("x-token") == "sealed too") == (name == "rotating")


def test_users_views_triggers_and_grants_survive(empty_db, version, release):
    db = empty_db
    releases.install(db, version)
    db.connect(OWNER).execute(
        """create table invoices (id integer primary key, tenant text);
        create trigger announce after insert on invoices
            for each row execute function hookspin.publish_row_change('invoice', 'tenant', 'id');
        create view failures as select * from hookspin.delivery_info where state = 'failed';
        create function announce() returns uuid return hookspin.publish('acme'::text, 'a', '{}'::jsonb);
        grant usage on schema hookspin to pg_monitor;
        grant select on hookspin.event_info to pg_monitor with grant option;
        grant execute on function hookspin.publish(anycompatible, text, jsonb, text, text) to pg_monitor"""
    )
    release.apply(db)
    db.execute("insert into invoices values (1, 'acme'); select from failures")
    theirs = db.connect("pg_monitor")
    theirs.execute("select hookspin.publish('acme', 'a', '{}'::jsonb)")
    db.execute("select announce()")
    assert theirs.execute("select count(*) from hookspin.event_info").fetchone() == (3,)
    assert db.one("select has_table_privilege('pg_monitor', 'hookspin.event_info', 'select with grant option')")


def test_a_superusers_upgrade_leaves_the_ledger_to_its_owner(cluster, empty_db, version, catalog):
    releases.install(empty_db, version)
    with empty_db.connect(autocommit=False) as superuser:
        superuser.execute(builds.install_sql())
        assert superuser.execute("select current_user").fetchone() == ("postgres",)
    with cluster.create_database(migrated=False) as fresh:
        fresh.migrate()
        assert catalog(empty_db) == catalog(fresh)


def test_a_publisher_that_is_under_way_during_the_upgrade_succeeds_and_is_sent(empty_db, version, in_background):
    db = empty_db
    releases.install(db, version)
    subscribe(db)
    migrator, publisher = db.connect(OWNER, autocommit=False), db.connect()
    pid = publisher.info.backend_pid
    # Its wakeups are taken, so that they cannot stand in for the publisher's own.
    migrator.execute(builds.install_sql() + "delete from hookspin.wakeups; update hookspin.lanes set ready_at = null")
    publishing = in_background(publisher.execute, "select hookspin.publish('acme', 'a', '{}')")
    wait_until(lambda: publishing.done() or db.one("select pg_blocking_pids(%s) <> '{}'", [pid]), "the publisher")
    migrator.commit()
    [(event,)] = publishing.result()
    assert [attempt.event_id for attempt in Worker(db).drain()] == [event]


def test_the_old_releases_runs_are_stopped_while_the_upgrade_waits(empty_db, version, release):
    db = empty_db
    releases.install(db, version)
    report = db.connect(autocommit=False)
    report.execute("select from hookspin.delivery_info")
    migrator = release.start(db)
    migrator.wait_for_output("Waiting for another transaction")
    # Every claim first reads the version.
    db.execute("set lock_timeout = '1500ms'")
    assert sqlstate(db.execute, "select from hookspin.migrations") == "55P03"
    assert publish(db)
    report.close()
    assert migrator.popen.wait() == 0, migrator.output


def test_an_upgrade_gets_its_locks_while_publishing_never_stops(empty_db, version, release, in_background):
    db = empty_db
    releases.install(db, version)
    subscribe(db)
    stop = threading.Event()

    def keep_publishing():
        with db.connect() as application:
            while not stop.is_set():
                application.execute("select hookspin.publish('acme', 'a', '{}')")

    publishers = [in_background(keep_publishing) for _ in range(2)]
    try:
        wait_until(lambda: db.one("select count(*) > 20 from hookspin.queue"), "the publishers")
        release.start(db).wait_for_output("Upgraded the ledger")
    finally:
        stop.set()
    assert [publisher.result() for publisher in publishers] == [None, None]
    assert len(Worker(db).drain()) == db.one("select count(*) from hookspin.events")

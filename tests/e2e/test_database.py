"""The component as a guest, under a database's own settings and limits."""

import asyncio

import httpx
import psycopg
import pytest

from support.app import answer
from support.database import WORKER
from support.pgbouncer import pooled
from support.postgres import Cluster
from support.problems import problem
from support.waiting import wait_until

SESSIONS = f"from pg_stat_activity where usename = '{WORKER}' and datname = current_database()"
SETTINGS = ["transaction_isolation", "synchronous_commit", "statement_timeout"]


@pytest.fixture
def own_db():
    """On a server with few connections, reached directly."""
    with Cluster({"max_connections": 60}) as cluster, cluster.create_database() as database:
        yield database


def test_a_pause_harms_nobody_under_a_publication(db, app, receiver):
    db.execute("create publication theirs for all tables")
    paused = app.subscribe(receiver.url, "paused")
    app.subscribe(receiver.url)
    answer(app.api.post(f"/v1/workspaces/paused/subscriptions/{paused['id']}/pause"), 200)
    app.publish(workspace="paused")
    app.publish()
    assert app.dispatch()["succeeded"] == 1


def test_every_call_is_read_committed_durable_and_bounded(own_db, start_app, receiver):
    db = own_db
    db.execute(
        f"""alter database {db.name} set default_transaction_isolation = serializable;
        alter database {db.name} set synchronous_commit = off;
        create table seen ({", ".join(f"{name} text" for name in SETTINGS)});
        grant all on seen to public;
        create function note() returns trigger language plpgsql as $$ begin
            insert into public.seen values ({", ".join(f"current_setting('{name}')" for name in SETTINGS)});
            return null;
        end $$;
        create trigger note after insert or delete on hookspin.queue for each row execute function note();
        create trigger note after insert on hookspin.claims for each row execute function note()"""
    )
    app = start_app(db=db)
    subscription = app.subscribe(receiver.url)
    answer(app.api.post(f"/v1/workspaces/acme/subscriptions/{subscription['id']}/test"), 200)
    answer(app.api.post("/v1/workspaces/acme/events", json={"type": "a", "payload": {}}), 202)
    receiver.wait_for(2)
    assert db.rows("select distinct * from seen") == [("read committed", "on", "10s")]


def test_a_statement_that_hangs_is_ended_though_the_login_has_no_timeout(db, app):
    db.execute(
        """create or replace function hookspin.get_retention() returns json language sql
        as $$ select to_json(pg_sleep(500)) $$"""
    )
    problem(app.api.get("/v1/retention"), 503, "statement timeout")


def test_sending_resumes_when_the_database_is_no_longer_read_only(db, app, receiver):
    app.subscribe(receiver.url)
    app.publish()
    db.execute(f"alter database {db.name} set default_transaction_read_only = on")
    db.execute(f"select pg_terminate_backend(pid, 10000) {SESSIONS}")
    wait_until(lambda: "read-only" in app.api.get("/health").text, "health to name the cause")
    problem(app.wake(), 503, "read-only")
    assert 'hookspin_fault{cause="read_only"} 1' in app.api.get("/metrics").text

    db.execute(f"alter database {db.name} reset default_transaction_read_only")
    # Calling all the while keeps the stale session from timing out.
    wait_until(lambda: app.wake().is_success, "a run to work")
    assert len(receiver.requests) == 1
    wait_until(lambda: app.api.get("/health").is_success, "health to recover")


async def publish_at_once(app, count):
    headers = {"Authorization": f"Bearer {app.api_key}"}
    limits = httpx.Limits(max_connections=count)
    async with httpx.AsyncClient(base_url=app.url, headers=headers, limits=limits, timeout=120, trust_env=False) as api:
        event = {"type": "a", "payload": {}}
        return await asyncio.gather(*(api.post("/v1/workspaces/acme/events", json=event) for _ in range(count)))


def test_a_burst_queues_for_the_logins_connections_and_then_gives_them_back(own_db, start_app, in_background):
    db = own_db
    db.execute(f"alter role {WORKER} connection limit 5")
    app = start_app(db=db)
    blocker = db.connect(autocommit=False)
    blocker.execute("lock hookspin.events")
    burst = in_background(asyncio.run, publish_at_once(app, 100))
    wait_until(lambda: "too many connections for role" in db.cluster.log, "the limit to be reached")
    blocker.close()
    assert {response.status_code for response in burst.result()} == {202}
    assert db.one("select count(*) from hookspin.event_info") == 100
    wait_until(lambda: db.one(f"select count(*) {SESSIONS}") == 0, "idle connections to close")
    assert app.dispatch()["claimed"] == 0


def test_nothing_is_left_on_a_poolers_shared_session(cli, start_app, receiver):
    with Cluster() as cluster, pooled(cluster, "one shared session"), cluster.create_database() as db:
        db.execute(f"alter role {WORKER} superuser")
        state = """select array(
            select name from pg_settings
            where setting <> reset_val and source = 'session' and name <> 'application_name'
        )"""
        app = start_app(db=db)
        env = {"DATABASE_URL": db.worker_url}
        assert cli("migrate", env=env).returncode == 0
        assert cli("doctor", "--audit-only", env=env).returncode == 0
        app.subscribe(receiver.url)
        app.publish()
        assert app.dispatch()["succeeded"] == 1
        with psycopg.connect(db.worker_url) as application:
            assert application.execute(state).fetchone() == ([],)

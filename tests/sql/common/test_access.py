"""Ledgers that share a cluster, and ledgers that were copied."""

import re

import pytest

from support import builds, releases
from support.agents import expose, sqlstate
from support.database import OWNER, WORKER, Database
from support.worker import KEY_ID, Worker, publish, subscribe

ROUTINES = """
select format('%%s hookspin.%%s(%%s)', case prokind when 'p' then 'call' else 'select' end, proname, (
    select string_agg('null::' || regexp_replace(type::regtype::text, '^any.*', 'text'), ', ' order by place)
    from unnest(case prokind when 'p' then coalesce(proallargtypes, proargtypes) else proargtypes end)
        with ordinality as argument (type, place)
))
from pg_proc where pronamespace = 'hookspin'::regnamespace and (prosecdef or proname ~ '^call_')
    and prorettype <> 'trigger'::regtype and has_function_privilege(%s, oid, 'execute')
"""
AS_COMPONENT = "select hookspin.worker_list_events('api', 'acme', worker_key_ids => %s)"


def refusal(connection, statement):
    """The SQLSTATE that a function raises, or that a procedure returns."""
    rows = []
    raised = sqlstate(lambda: rows.extend(connection.execute(statement)))
    return raised or (rows[0][-2] if statement.startswith("call") else None)


@pytest.fixture
def stranger(cluster):
    """The component of another ledger in the cluster."""
    cluster.execute("create role stranger login in role hookspin_worker")
    yield "stranger"
    cluster.execute("drop role stranger")


def test_another_ledgers_component_can_call_nothing(db, stranger):
    db.connect(OWNER).execute("select hookspin.set_workers(%s)", [WORKER])
    theirs = db.log_in(stranger)
    statements = db.column(ROUTINES, [stranger])
    assert {refusal(theirs, statement) for statement in statements} == {"HS003"}
    assert sqlstate(theirs.execute, AS_COMPONENT, [[KEY_ID]]) == "HS003"
    assert sqlstate(db.log_in(WORKER).execute, AS_COMPONENT, [None]) is None


def test_a_ledger_that_names_no_worker_adopts_the_first_with_its_sealing_key(db, stranger):
    subscribe(db)
    theirs, ours = db.log_in(stranger), db.log_in(WORKER)
    assert [sqlstate(theirs.execute, AS_COMPONENT, [keys]) for keys in (None, [], ["other"])] == [
        "HS003",
        "HS002",
        "HS002",
    ]
    assert sqlstate(ours.execute, AS_COMPONENT, [[KEY_ID]]) is None
    assert sqlstate(theirs.execute, AS_COMPONENT, [[KEY_ID]]) == "HS003"


def test_a_clone_of_a_template_keeps_its_worker(cluster, db):
    db.execute("select hookspin.set_workers(%s)", [WORKER])
    db.close()
    cluster.execute(f"create database clone template {db.name}")
    with Database(cluster, "clone") as clone:
        assert sqlstate(clone.log_in(WORKER).execute, AS_COMPONENT, [None]) is None


def test_a_restore_without_privileges_gives_public_nothing_until_migrate_mends_it(db, empty_db):
    db.migrate()
    subscribe(db)
    empty_db.restore(db, "--no-acl")
    empty_db.execute("grant usage on schema hookspin to public")
    anyone = empty_db.connect("pg_signal_backend")
    anyone.execute(
        """set request.jwt.claims = '{"role": "authenticated", "sub": "00000000-0000-0000-0000-000000000000"}'"""
    )
    # These three look at their arguments first.
    an_id = "gen_random_uuid()"
    statements = [
        f"select hookspin.next_attempt_at({an_id}, 'ready', now())",
        f"select hookspin.publish_run_event({an_id}, 'run.failed', {an_id}, {an_id}, 1, 'A')",
        f"select hookspin.publish_task_event({an_id}, 'task.updated', {an_id}, 1, {an_id}, null, null)",
    ]
    written = tuple(statement.partition("(")[0] for statement in statements)
    statements += [
        statement for statement in empty_db.column(ROUTINES, ["public"]) if not statement.startswith(written)
    ]
    outcomes = {statement: refusal(anyone, statement) for statement in statements}
    assert {statement: code for statement, code in outcomes.items() if code not in ("42501", "HS003")} == {}
    # The application goes on meanwhile.
    empty_db.connect("hookspin_publisher").execute("select hookspin.publish('acme', 'a', '{}')")

    empty_db.migrate()
    mended, original = (
        re.findall("(?m)^(?:GRANT|REVOKE) .*", each.dump("--schema=hookspin")) for each in (empty_db, db)
    )
    assert sorted(mended) == sorted(original)
    assert len(Worker(empty_db).drain()) == 1


def test_a_schema_only_dump_becomes_a_working_ledger(db, empty_db):
    db.migrate()
    empty_db.restore(db, "--schema-only")
    empty_db.migrate()
    subscribe(empty_db)
    publish(empty_db)
    assert len(Worker(empty_db).drain()) == 1
    assert empty_db.one("select hookspin.set_retention(3)") == {"days": 3}


def test_migrating_calls_nobodys_look_alike(empty_db):
    empty_db.execute(
        """create function public.format(text, text, text, text) returns text language plpgsql
        as $$ begin raise 'called'; end $$"""
    )
    empty_db.connect(OWNER).execute(builds.install_sql())
    assert publish(empty_db)


def test_migrating_closes_exposed_wrappers_that_a_restore_has_opened(db):
    expose(db)
    db.execute("grant execute on all functions in schema api to public, anon")
    db.execute("revoke execute on all functions in schema api from authenticated")
    db.migrate()
    may_call = "select has_function_privilege(%s, 'api.list_webhook_subscriptions(text)', 'execute')"
    assert [db.one(may_call, [role]) for role in ("public", "anon", "authenticated")] == [False, False, True]


def test_default_grants_that_a_restore_applied_are_taken_back(db, empty_db):
    db.migrate()
    defaults = f"alter default privileges for role {OWNER}"
    empty_db.execute(f"{defaults} revoke all on functions from public")
    for kind in "schemas", "tables", "functions":
        empty_db.execute(f"{defaults} grant all on {kind} to pg_monitor")
    empty_db.restore(db, "--no-acl")
    empty_db.migrate()
    assert "pg_monitor" not in empty_db.dump("--schema-only", "--schema=hookspin")


def test_a_grant_survives_although_its_role_has_defaults_in_another_schema(db):
    db.execute(f"alter default privileges for role {OWNER} in schema public grant select on tables to pg_monitor")
    db.execute("grant select on hookspin.events to pg_monitor")
    db.migrate()
    assert db.one("select has_table_privilege('pg_monitor', 'hookspin.events', 'select')")


def test_a_backup_role_keeps_its_grants_and_gets_new_tables(empty_db):
    releases.install(empty_db, releases.VERSIONS[0])
    empty_db.execute(
        f"""alter default privileges for role {OWNER} grant select on tables to pg_monitor;
        grant select on all tables in schema hookspin to pg_monitor"""
    )
    empty_db.migrate()
    tables = "from pg_class where relnamespace = 'hookspin'::regnamespace and relkind = 'r'"
    assert empty_db.one(f"select bool_and(has_table_privilege('pg_monitor', oid, 'select')) {tables}")

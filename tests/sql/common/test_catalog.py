import re

import psycopg
import pytest

ROLES = ["hookspin_publisher", "hookspin_authority", "hookspin_worker", "hookspin_reader"]
FUNCTIONS = "from pg_proc where pronamespace = 'hookspin'::regnamespace"
RELATIONS = "from pg_class where relnamespace = 'hookspin'::regnamespace"


def callable_by(db, role):
    return set(db.column(f"select proname {FUNCTIONS} and has_function_privilege(%s, oid, 'execute')", [role]))


def test_every_definer_pins_its_search_path(db):
    definers = db.rows(f"select proname, coalesce(proconfig, '{{}}') as settings {FUNCTIONS} and prosecdef")
    assert "publish" in dict(definers)
    assert [name for name, settings in definers if "search_path=pg_catalog, pg_temp" not in settings] == []


def test_only_the_reader_has_anything_on_a_relation_and_only_to_read_views(db):
    granted = db.rows(
        f"""select distinct grantee::regrole::text as role, privilege_type, relkind::text
        from (select relkind, relowner, (aclexplode(relacl)).* {RELATIONS}) as grants where grantee <> relowner"""
    )
    assert granted == [("hookspin_reader", "SELECT", "v")]


def test_the_roles_cannot_log_in_create_or_own(db):
    for role in ROLES:
        assert not db.one("select rolcanlogin or rolsuper or rolcreaterole from pg_roles where rolname = %s", [role])
        assert not db.one("select has_schema_privilege(%s, 'hookspin', 'create')", [role])
        assert db.one("select count(*) from pg_shdepend where refobjid = %s::regrole and deptype = 'o'", [role]) == 0


def test_a_role_with_no_grants_can_run_nothing(db):
    assert callable_by(db, "public") == set()
    # Any role that Hookspin has never heard of will do.
    with pytest.raises(psycopg.errors.InsufficientPrivilege):
        db.connect("pg_signal_backend").execute("select hookspin.publish('acme', 'a', '{}')")


def test_each_role_can_call_only_what_is_its_own(db):
    publisher, authority, worker, reader = (callable_by(db, role) for role in ROLES)
    assert {"call_exchange", "worker_exchange"} <= worker
    unguarded = {name for name in worker if not name.startswith(("call_", "worker_"))}
    assert unguarded == {"limit_time", "begin_call", "owns_session", "end_stale_session"}
    assert unguarded.isdisjoint(db.column(f"select proname {FUNCTIONS} and prosecdef"))
    assert "publish" in publisher
    assert {name for name in publisher if not name.startswith("publish")} == {
        "task_event_type",
        "watch_table",
        "watch_of",
        *("is_event_type", "is_tenant", "is_plain_name", "own_workspace"),
        *("trigger_name_prefix", "has_relatives", "heirs_of", "other_triggers"),
        "mute_row_changes",
    }
    assert {name.split("_")[0] for name in authority} == {"set", "revoke"}
    assert authority.isdisjoint(worker)
    assert reader.isdisjoint(db.column(f"select proname {FUNCTIONS} and provolatile = 'v' and prosecdef"))
    assert worker.isdisjoint({"store_event", "lease", "finish", "record_results", "enqueue"})


def test_every_table_survives_a_crash(db):
    assert db.column(f"select distinct relpersistence::text {RELATIONS}") == ["p"]


def test_one_function_reads_the_clock_and_none_notifies(db):
    forbidden = r"\m(now\(|current_timestamp|(clock|statement|transaction)_timestamp|pg_notify|notify)"
    # The other two time a statement, and tell one from the next.
    found = db.column(f"select proname {FUNCTIONS} and prosrc ~* %s order by 1", [forbidden])
    assert found == ["clock", "publish_row_change", "statement_ms"]


def test_every_table_has_a_replica_identity(db):
    has_key = "exists (select from pg_index where indrelid = pg_class.oid and indisprimary)"
    assert db.column(f"select relname {RELATIONS} and relkind = 'r' and relreplident <> 'f' and not {has_key}") == []


def test_no_literal_depends_on_standard_conforming_strings(db):
    for name, body in db.rows(f"select proname, prosrc {FUNCTIONS}"):
        literals = re.findall(r"--.*|[Ee]'(?:[^'\\]|\\.|'')*'|('[^']*')", body)
        assert "\\" not in "".join(literals), name

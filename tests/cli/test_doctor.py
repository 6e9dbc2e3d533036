import json

import pytest

from support.app import LOOPBACK

READER = "returns bigint language sql {} as 'select count(*) from hookspin.secrets'"
DEFINER = READER.format("security definer")
HIDDEN = "create schema hidden;"
DYNAMIC = "returns void language plpgsql {} as $$ begin execute $1; end $$"
NO_PUBLIC = "revoke all on function {} from public;"

# What is planted, and what the failure must say.
LEAKS = {
    "a grant on a table": ("grant select (sealed) on hookspin.secrets to anon", "anon can use hookspin.secrets"),
    "one of our roles": ("grant hookspin_publisher to authenticated", "authenticated can use hookspin.publish"),
    "a view": (
        "create view leak as select * from hookspin.secrets; grant select on leak to anon",
        "anon can reach public.leak -> hookspin.secrets",
    ),
    "a view on a hidden view": (
        f"""{HIDDEN} create view hidden.inside as select * from vault.decrypted_secrets;
        create view leak as select * from hidden.inside; grant select on leak to public""",
        "PUBLIC can reach public.leak -> hidden.inside -> vault.decrypted_secrets",
    ),
    "a materialized view": (
        "create materialized view leak as select * from hookspin.events; grant select on leak to authenticated",
        "authenticated can reach public.leak -> hookspin.events",
    ),
    "a view on pg_net's queue": (
        "create view leak with (security_invoker) as table net.http_request_queue; grant select on leak to anon",
        "public.leak -> net.http_request_queue",
    ),
    "a definer": (f"create function leak() {DEFINER}", "public.leak() -> hookspin.secrets"),
    "quotes and spaces": (
        """create function leak() returns bigint language sql security definer
        as 'select count(*) from "hookspin" . SECRETS'""",
        "public.leak() -> hookspin.secrets",
    ),
    "a search path that a callee inherits": (
        f"""{HIDDEN} create function hidden.peek() returns text language plpgsql
            as 'begin return (select min(sealed) from secrets); end';
        create function leak() returns text language sql security definer set search_path = hookspin
            as 'select hidden.peek()'""",
        "public.leak() -> hidden.peek() -> hookspin.secrets",
    ),
    "a search path that the body sets": (
        """create function leak() returns text language plpgsql security definer
        as 'begin set local search_path = hookspin; return (select min(sealed) from secrets); end'""",
        "public.leak() -> hookspin.secrets",
    ),
    "an invoker that is bound to a hidden definer": (
        f"{HIDDEN} create function hidden.peek() {DEFINER}; create function leak() returns bigint return hidden.peek()",
        "public.leak() -> hidden.peek() -> hookspin.secrets",
    ),
    "a worker function": (
        "create function leak() returns json language sql security definer as 'select hookspin.run_status()'",
        "public.leak() -> hookspin.run_status()",
    ),
    "a trigger": (
        """create table notes (text text); grant insert on notes to anon;
        create function fill() returns trigger language plpgsql security definer
            as 'begin new.text := (select min(sealed) from hookspin.secrets); return new; end';
        create trigger fill before insert on notes for each row execute function fill()""",
        "anon can reach public.notes -> public.fill() -> hookspin.secrets",
    ),
    "a definer with dynamic SQL": (
        f"create function leak(text) {DYNAMIC.format('security definer')}",
        "cannot tell what public.leak(text) does",
    ),
    "an exposed invoker with dynamic SQL": (f"create function leak(text) {DYNAMIC.format('')}", "its rights on net"),
    "an admin function for anyone": (
        "grant execute on function list_webhook_subscriptions to anon",
        "anon can reach public.list_webhook_subscriptions(text)",
    ),
    "a login": ("alter role anon login", "anon can log in"),
    "an exposed schema": (
        "alter role authenticator in database platform set pgrst.db_schemas = 'public,net'",
        "holds net",
    ),
    "a search path": ('alter role anon in database platform set search_path = "$user", vault', "holds vault"),
    "unknown exposure": ("alter role authenticator in database platform reset all", "set PGRST_DB_SCHEMAS"),
    "an old ledger": ("delete from hookspin.migrations where version > 1", "run `hookspin migrate`"),
}

HARMLESS = f"""
    create view own_rights with (security_invoker = true) as table hookspin.secrets;
    grant select on own_rights to anon;
    create function as_caller() {READER.format("")};
    create function not_granted() {DEFINER}; {NO_PUBLIC.format("not_granted")}
    {HIDDEN} create function hidden.out_of_reach() {DEFINER};
    create table events (id integer); grant all on events to authenticated;
    create function announce() returns trigger language plpgsql security definer set search_path = public as $$
    begin
        perform hookspin.publish('acme', 'counted', to_json((select count(*) from events)));
        perform net.http_post('http://127.0.0.1');
        return new;
    end $$;
    create trigger announce after insert on events for each row execute function announce();
"""


@pytest.fixture
def doctor(cli, platform):
    def examine(*arguments, **env):
        if "HOOKSPIN_REST_URL" not in env:
            arguments = (*arguments, "--api-is-off")
        result = cli("doctor", "--json", *arguments, env={"DATABASE_URL": platform.owner_url, **env})
        findings = json.loads(result.stdout)["findings"]
        said = {level: "\n".join(f["message"] for f in findings if f["level"] == level) for level in ("fail", "note")}
        assert result.returncode == bool(said["fail"])
        return said

    return examine


def test_a_clean_database_passes_with_its_wrappers_and_its_own_publishers(doctor, platform):
    platform.execute(HARMLESS)
    said = doctor("--audit-only")
    assert said["fail"] == ""
    assert "PUBLIC can use the schema net" in said["note"]
    assert "public.events -> public.announce() -> hookspin.publish(" in said["note"]


@pytest.mark.parametrize("name", LEAKS)
def test_a_planted_leak_fails_the_audit(doctor, platform, name):
    leak, expected = LEAKS[name]
    platform.execute(leak)
    assert expected in doctor("--audit-only")["fail"]


def test_what_the_audit_cannot_establish_can_be_stated(doctor, platform):
    platform.execute(LEAKS["a definer with dynamic SQL"][0])
    platform.execute(LEAKS["unknown exposure"][0])
    stated = {"PGRST_DB_SCHEMAS": "public", "PGRST_DB_EXTRA_SEARCH_PATH": "public, extensions"}
    assert doctor("--audit-only", "--reviewed", "public.leak", **stated)["fail"] == ""
    platform.execute(f"drop function leak; create function leak() {DEFINER}")
    assert "hookspin.secrets" in doctor("--audit-only", "--reviewed", "public.leak", **stated)["fail"]


OTHER_NAMES = {
    "a login that takes it on": ("create role rest login noinherit in role visitor", "visitor", {}),
    "a setting": ("alter role authenticator in database platform set pgrst.db_anon_role = 'visitor'", "visitor", {}),
    "its name": ("alter role visitor rename to web_anon", "web_anon", {}),
    "the operator": ("select", "visitor", {"HOOKSPIN_API_ROLES": "visitor"}),
}


@pytest.mark.parametrize("sign", OTHER_NAMES)
def test_an_api_role_of_another_name_is_found(doctor, platform, sign):
    setup, role, env = OTHER_NAMES[sign]
    platform.execute("create role visitor; create view leak as table hookspin.secrets; grant select on leak to visitor")
    try:
        assert doctor("--audit-only")["fail"] == ""
        platform.execute(setup)
        assert f"{role} can reach public.leak" in doctor("--audit-only", **env)["fail"]
    finally:
        platform.execute("drop view leak; drop role if exists visitor, web_anon, rest")


def test_naming_the_anonymous_role_hides_no_other_and_a_persons_login_is_no_api(doctor, platform):
    platform.execute("create role visitor; create view leak as table hookspin.secrets; grant select on leak to visitor")
    try:
        platform.execute("create role person login noinherit in role migrator")
        assert doctor("--audit-only")["fail"] == ""
        platform.execute("create role rest login noinherit in role visitor")
        assert "visitor can reach" in doctor("--audit-only", PGRST_DB_ANON_ROLE="anon")["fail"]
    finally:
        platform.execute("drop view leak; drop role if exists visitor, rest, person")


def test_an_api_whose_roles_cannot_be_told_fails(cli, db):
    with db.connect() as api:
        api.execute("set application_name = 'PostgREST 12.2'")
        result = cli("doctor", "--audit-only", env={"DATABASE_URL": db.owner_url})
    assert result.returncode == 1 and "name them in HOOKSPIN_API_ROLES" in result.stdout


def test_a_database_with_an_api_passes_only_once_that_has_been_asked(cli, platform, db):
    assert "HOOKSPIN_REST_URL" in cli("doctor", "--audit-only", env={"DATABASE_URL": platform.owner_url}).stdout
    result = cli("doctor", "--audit-only", env={"DATABASE_URL": db.owner_url, "HOOKSPIN_API_ROLES": "typo"})
    assert result.returncode == 1 and "typo does not exist" in result.stdout


def test_the_component_is_checked_for_its_keys_and_guard(doctor, platform, start_app):
    # This allowlist denies the guard's probe, so it opens no connection.
    no_https = {name: None for name, value in LOOPBACK.items() if value.startswith("https:")}
    app = start_app(db=platform, egress="allowlist", **no_https)
    env = {"HOOKSPIN_URL": app.url, "HOOKSPIN_API_KEY": app.api_key, "WEBHOOK_WORKER_SECRET": app.worker_key}
    assert doctor(**env)["fail"] == ""
    assert "HOOKSPIN_URL" in doctor()["fail"]
    assert "HOOKSPIN_API_KEY was refused" in doctor(**env | {"HOOKSPIN_API_KEY": "x" * 40})["fail"]
    assert "is the same as" in doctor(**env | {"WEBHOOK_SIGNING_SECRET": app.api_key})["fail"]
    platform.execute("insert into hookspin.sealing_keys values ('lost')")
    assert "sealing_key" in doctor(**env)["fail"]
    platform.execute("delete from hookspin.sealing_keys")

    app.kill()
    app.variables["egress"] = "open"
    app.start()
    assert "egress is open" in doctor(**env)["fail"]


def test_a_trigger_whose_column_was_renamed_or_that_misses_writes_is_found(doctor, platform):
    platform.execute(
        """create table orders (id integer, "é" text); create table plain (id integer);
        select hookspin.watch_table('orders', 'order', '=shop', 'id', 'é');
        select hookspin.watch_table('plain', 'a', '=b', 'id')"""
    )
    assert doctor("--audit-only")["fail"] == ""
    platform.execute("""alter table orders rename "é" to e; create table child () inherits (plain)""")
    failed = doctor("--audit-only")["fail"]
    assert 'order_update" on public.orders: column "é" of relation "orders" does not exist' in failed
    assert '"0_hookspin_a_insert" on public.plain: it misses writes' in failed

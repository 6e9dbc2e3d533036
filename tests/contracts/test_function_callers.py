"""Every SQL function and table, tried as every kind of caller."""

from uuid import uuid4

from support.agents import TASK_EVENTS, Agent, call, claims_of, expose, sign_in, sqlstate
from support.worker import Worker

DENIED = "42501"
ADMIN_FUNCTIONS = {
    "list_webhook_subscriptions",
    "configure_webhook_subscription",
    "list_webhook_deliveries",
    "retry_webhook_delivery",
}
FACTS = ["member", "client", "consent", "connection", "grant"]
MAY_CALL = {
    "anon": set(),
    "authenticated": set(),
    "service_role": set(),
    "hookspin_publisher": {
        "publish",
        "publish_run_event",
        "publish_task_event",
        "publish_row_change",
        "task_event_type",
        "watch_table",
        "watch_of",
        *("is_event_type", "is_tenant", "is_plain_name", "own_workspace"),
        *("trigger_name_prefix", "publishing_triggers", "has_relatives", "heirs_of", "other_triggers"),
        "mute_row_changes",
    },
    "hookspin_authority": {f"{verb}_{fact}" for verb in ("set", "revoke") for fact in FACTS},
    # These are what its views call.
    "hookspin_reader": {"origin_of", "id_time", "id_milliseconds", "state_of", "unfinished_state", "next_attempt_at"},
}

FUNCTIONS = """
select oid, proname as name, proisstrict or provariadic <> 0 as is_untried, format(
    '%s hookspin.%s(%s)', case prokind when 'p' then 'call' else 'select' end, proname, (
        select string_agg('null::' || regexp_replace(type::regtype::text, '^any.*', 'text'), ', ' order by place)
        from unnest(case prokind when 'p' then coalesce(proallargtypes, proargtypes) else proargtypes end)
            with ordinality as argument (type, place)
    )
) as statement
from pg_proc where pronamespace = 'hookspin'::regnamespace
"""


def callable_by(db, role):
    connection = db.connect(role)
    names = set()
    for function in db.rows(FUNCTIONS):
        # Postgres answers a strict function's nulls without calling it, and a variadic one takes no array.
        if function.is_untried:
            allowed = db.one("select has_function_privilege(%s, %s::oid, 'execute')", [role, function.oid])
        else:
            with connection.transaction(force_rollback=True):
                allowed = sqlstate(connection.execute, function.statement) != DENIED
        if allowed:
            names.add(function.name)
    return names


def test_each_role_can_call_only_its_own_functions_and_read_no_table(db):
    expose(db)
    assert {role: callable_by(db, role) for role in MAY_CALL} == MAY_CALL

    worker = callable_by(db, "hookspin_worker")
    assert {"call_exchange", "worker_retry_delivery_as", "worker_provision_subscription"} <= worker
    assert not worker & (ADMIN_FUNCTIONS | MAY_CALL["hookspin_authority"])

    tables = db.column("select tablename from pg_tables where schemaname = 'hookspin'")
    assert {"secrets", "members"} <= set(tables)
    for role in *MAY_CALL, "hookspin_worker":
        connection = db.connect(role)
        assert {sqlstate(connection.execute, f"select from hookspin.{table}") for table in tables} == {DENIED}, role


def test_only_a_human_owner_or_admin_can_call_the_exposed_functions(db, agent):
    expose(db)
    subscription = agent.provision_in_sql()
    agent.publish_task_event()
    [failed] = Worker(db).drain(400)
    arguments = {
        "list_webhook_subscriptions": {},
        "configure_webhook_subscription": {
            "p_subscription_id": subscription,
            "p_enabled": False,
            "p_event_types": TASK_EVENTS,
        },
        "list_webhook_deliveries": {"p_subscription_id": subscription},
        "retry_webhook_delivery": {"p_delivery_id": failed.delivery_id},
    }
    admin = claims_of(agent.admin)
    former_admin = agent.add_member("admin")
    call(agent.authority, "hookspin.revoke_member", workspace_id=agent.workspace, user_id=former_admin)
    callers = {
        "anonymous": ("anon", {"role": "anon"}, DENIED),
        "no claims": ("authenticated", None, "PT401"),
        "no subject": ("authenticated", {"role": "authenticated"}, "PT401"),
        "another role's claims": ("authenticated", admin | {"role": "anon"}, "PT401"),
        "agent": ("authenticated", claims_of(agent.user, client_id=agent.client), "PT403"),
        "admin's agent": ("authenticated", admin | {"client_id": agent.client}, "PT403"),
        "guest": ("authenticated", claims_of(agent.add_member("guest")), "PT403"),
        "member": ("authenticated", claims_of(agent.user), "PT403"),
        "stranger": ("authenticated", claims_of(uuid4()), "PT403"),
        "subject that is no UUID": ("authenticated", admin | {"sub": "auth0|7"}, "PT403"),
        "former admin": ("authenticated", claims_of(former_admin), "PT403"),
        "another workspace's admin": ("authenticated", claims_of(Agent(db).authorise().admin), "PT403"),
        "admin": ("authenticated", admin, None),
        "owner": ("authenticated", claims_of(agent.add_member("owner")), None),
    } | {
        f"{role}, forging claims": (role, admin, DENIED)
        for role in (*MAY_CALL, "hookspin_worker")
        if role != "authenticated"
    }

    for caller, (role, claims, expected) in callers.items():
        connection = sign_in(db, claims, role)
        for name in ADMIN_FUNCTIONS:
            with connection.transaction(force_rollback=True):
                outcome = sqlstate(call, connection, f"api.{name}", p_workspace_id=agent.workspace, **arguments[name])
            assert outcome == expected, (caller, name)

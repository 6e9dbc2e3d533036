"""Every route, tried as every kind of caller."""

import json
import secrets
import time
from uuid import uuid4

import jwt
import pytest
from cryptography.hazmat.primitives.asymmetric import ec, rsa

from support.agents import JWT_VARIABLES, TASK_EVENTS, Agent, claims_of, user_token
from support.app import answer

W = "/v1/workspaces/{workspace}"
S = W + "/subscriptions/{id}"
D = W + "/deliveries/{id}"

USERS = {"agent", "guest", "member", "admin", "other admin"}
API = {"api"}
OPERATORS = API | {"operator", "operator token"}
MANAGERS = API | {"manage token"}
READERS = OPERATORS | MANAGERS | {"read token"}
EVERYONE = USERS | READERS | {"anonymous", "worker", "other token"}

ADMITS = {
    "GET /v1/openapi.json": EVERYONE,
    # An unknown bearer token is refused, and anyone with none learns only that the component is up.
    "GET /health": OPERATORS | {"anonymous", "worker"},
    "GET /dispatch": {"worker"},
    "POST /dispatch": {"worker"},
    "DELETE /dispatch": {"worker"},
    "GET /dispatch/link": {"worker"},
    # Only the token in the path opens this.
    "GET /wake/{token}": set(),
    "GET /metrics": OPERATORS,
    "GET /v1/overview": OPERATORS,
    "GET /v1/retention": OPERATORS,
    "PUT /v1/retention": API,
    "GET /v1/caller": READERS | {"other token"},
    "POST /v1/operator-tokens": {"api", "operator"},
    "POST /v1/sealing/reseal": API,
    "GET /v1/workspaces": OPERATORS,
    f"GET {W}/audit": READERS,
    f"POST {W}/tokens": API,
    f"POST {W}/events": API,
    f"POST {W}/events/batch": API,
    f"POST {W}/run-events": API,
    f"POST {W}/task-events": API,
    f"PUT {W}/connections/{{connectionId}}/subscription": API,
    f"GET {W}/events": READERS,
    f"GET {W}/events/{{id}}": READERS,
    f"GET {W}/events/{{id}}/outcomes": READERS,
    f"GET {W}/deliveries": READERS,
    f"GET {D}": READERS,
    f"GET {D}/attempts": READERS,
    f"POST {D}/replay": OPERATORS | MANAGERS,
    f"POST {D}/retry": OPERATORS | MANAGERS,
    f"POST {S}/retry": OPERATORS | MANAGERS,
    f"PUT {W}/subscriptions": API,
    f"POST {D}/cancel": OPERATORS | MANAGERS,
    f"GET {W}/subscriptions": READERS,
    f"POST {W}/subscriptions": MANAGERS,
    f"GET {S}": READERS,
    f"PATCH {S}": MANAGERS,
    **{f"POST {S}/{verb}": MANAGERS for verb in ("pause", "disable", "resume", "rotate-secret", "test", "recover")},
    **{f"POST {S}/{verb}": MANAGERS for verb in ("verify", "end-old-secrets", "pull-token")},
    f"GET {S}/secrets": READERS,
    f"GET {S}/statistics": READERS,
    "GET /v1/search": OPERATORS,
    **{f"POST {W}/{name}/preview": MANAGERS | {"read token"} for name in ("templates", "filters")},
    "GET /v1/template-presets": READERS | {"other token"},
    "PUT /v1/event-types": API,
    "PUT /v1/event-types/{name}": API,
    "GET /v1/event-types": READERS | {"other token"},
    "GET /v1/event-types/{name}": READERS | {"other token"},
    "GET /v1/webhooks.json": READERS | {"other token"},
    "DELETE /v1/event-types/{name}": API,
    "GET /v1/public-keys/{id}": EVERYONE,
    # Only a pull token opens these.
    "POST /v1/pull": set(),
    "POST /v1/pull/acknowledge": set(),
    "POST /rpc/list_webhook_subscriptions": {"admin"},
    "POST /rpc/list_webhook_deliveries": {"admin"},
    "POST /rpc/retry_webhook_delivery": {"admin"},
    "POST /rpc/configure_webhook_subscription": {"admin"},
    f"DELETE {S}": MANAGERS,
    f"POST {W}/tokens/revoke": API,
    f"POST {W}/erase": API,
}


def clients_of(app, agent):
    def token(path, **body):
        return app.client(answer(app.api.post(path, json=body), 201)["token"])

    def user(*arguments, **others):
        return app.client(user_token(claims_of(*arguments, **others)))

    worker = app.client()
    worker.headers["X-Webhook-Worker-Key"] = app.worker_key
    tokens = f"/v1/workspaces/{agent.workspace}/tokens"
    return {
        "anonymous": app.http,
        "agent": user(agent.admin, client_id=agent.client),
        "guest": user(agent.add_member("guest")),
        "member": user(agent.user),
        "other admin": user(Agent(app.db).authorise().admin),
        "admin": user(agent.admin),
        "worker": worker,
        "operator": app.operator,
        "operator token": token("/v1/operator-tokens"),
        "other token": token("/v1/workspaces/other/tokens", access="manage"),
        "read token": token(tokens, access="read"),
        "manage token": token(tokens, access="manage"),
        "api": app.api,
    }


def fail_one_of_each(app, agent, receiver):
    """Returns each contract's failed delivery."""
    receiver.reply(400)
    app.subscribe(f"{receiver.url}/private-path", agent.workspace, retrySchedule=[])
    app.subscribe(f"{receiver.url}/private-path", agent.workspace, contract="automcp")
    agent.provision(app, f"{receiver.url}/private-path", secrets.token_hex(16))
    events = {
        app.publish('{"private-field": 1}', workspace=agent.workspace): "standard",
        str(agent.publish_run_event(state="PRIVATE_STATE")): "automcp",
        str(agent.publish_task_event()): "hermes",
    }
    assert app.dispatch()["failed"] == 3
    return {events[delivery["eventId"]]: delivery for delivery in app.deliveries(agent.workspace)}


def test_every_route_admits_only_its_callers(agent, start_app, receiver):
    app = start_app(**JWT_VARIABLES)
    clients = clients_of(app, agent)
    failed = fail_one_of_each(app, agent, receiver)
    paths = answer(app.http.get("/v1/openapi.json"), 200)["paths"]
    assert set(ADMITS) == {f"{method.upper()} {path}" for path, methods in paths.items() for method in methods}
    assert set(clients) == EVERYONE

    in_workspace = {"p_workspace_id": agent.workspace}
    of_subscription = in_workspace | {"p_subscription_id": failed["hermes"]["subscriptionId"]}
    bodies = {
        "/rpc/list_webhook_subscriptions": in_workspace,
        "/rpc/list_webhook_deliveries": of_subscription,
        "/rpc/retry_webhook_delivery": in_workspace | {"p_delivery_id": failed["hermes"]["id"]},
        "/rpc/configure_webhook_subscription": of_subscription | {"p_enabled": False, "p_event_types": TASK_EVENTS},
    }
    admitted = {route: set() for route in ADMITS}
    for route in ADMITS:
        method, path = route.split()
        for caller, client in clients.items():
            field = "subscriptionId" if path.startswith(S) else "id" if path.startswith(D) else "eventId"
            target = failed["standard"][field]
            if route == f"DELETE {S}":
                target = app.subscribe(receiver.url, agent.workspace)["id"]
            elif "public-keys" in path:
                target = app.subscribe(receiver.url, "other", signatureAlgorithm="ed25519")["id"]
            url = path.format(
                workspace=agent.workspace, id=target, connectionId=agent.connection, token=app.worker_key, name="a.b"
            )
            query = {"linger": 0} if route == "POST /dispatch" else {}
            status = client.request(method, url, params=query, json=bodies.get(path)).status_code
            # A complaint about the body or the state comes only after the caller has been let in.
            assert status in {200, 201, 202, 204, 409, 422, 401, 403, 404}, (route, caller, status)
            if status not in {401, 403, 404}:
                admitted[route].add(caller)
            if path in bodies:
                expected = {200, 204} if caller == "admin" else {403} if caller in USERS else {401}
                assert status in expected, (route, caller, status)
    assert admitted == ADMITS


def test_operators_and_tokens_cannot_get_round_a_contract(db, agent, app, receiver):
    clients = clients_of(app, agent)
    failed = fail_one_of_each(app, agent, receiver)
    workspace = W.format(workspace=agent.workspace)

    def paths_of(delivery):
        return [
            f"{workspace}/subscriptions/{delivery['subscriptionId']}",
            f"{workspace}/events/{delivery['eventId']}",
            f"{workspace}/deliveries/{delivery['id']}",
            f"{workspace}/deliveries/{delivery['id']}/attempts",
        ]

    lists = [f"{workspace}/{name}" for name in ("subscriptions", "events", "deliveries")]
    everything = [*lists, "/v1/overview", *(path for delivery in failed.values() for path in paths_of(delivery))]

    def private_things_seen_by(caller):
        seen = json.dumps([answer(clients[caller].get(path), 200) for path in everything])
        return [marker for marker in ("private-path", "private-field", "PRIVATE_STATE") if marker in seen]

    assert len(private_things_seen_by("api")) == 3
    assert private_things_seen_by("operator") == private_things_seen_by("operator token") == []

    customer = clients["manage token"]
    assert [len(answer(customer.get(path), 200)["data"]) for path in lists] == [1, 1, 1]
    for contract in "automcp", "hermes":
        subscription, _, delivery, _ = paths = paths_of(failed[contract])
        assert {customer.get(path).status_code for path in paths} == {404}
        changes = [f"{delivery}/replay", f"{delivery}/cancel", f"{subscription}/rotate-secret", f"{subscription}/pause"]
        assert {customer.post(path).status_code for path in changes} == {404}
        assert customer.post(lists[0], json={"url": receiver.url, "contract": contract}).status_code == 403
        assert app.api.post(f"{subscription}/test").status_code in {409, 422}

    subscription, _, delivery, _ = paths_of(failed["hermes"])
    assert app.api.post(lists[0], json={"url": receiver.url, "contract": "hermes"}).status_code == 422
    assert app.api.patch(subscription, json={"url": f"{receiver.url}/elsewhere"}).status_code == 422
    provisioning = {"adminUserId": str(agent.admin), "url": receiver.url, "secret": secrets.token_hex(16)}
    for fault in {"url": f"{receiver.url}/?key=1"}, {"secret": "x" * 31}, {"agentId": str(uuid4())}:
        response = app.api.put(f"{workspace}/connections/{agent.connection}/subscription", json=provisioning | fault)
        assert response.status_code == 422, fault
    assert app.operator.post(f"{delivery}/replay").status_code == 403

    # The pause keeps the redelivery queued, so that there is something to cancel.
    subscription, _, delivery, _ = paths_of(failed["automcp"])
    answer(app.api.post(f"{subscription}/pause"), 200)
    assert answer(app.operator.post(f"{delivery}/replay"), 200)["state"] == "pending"
    assert answer(app.operator.post(f"{delivery}/cancel"), 200)["state"] == "cancelled"
    assert db.column("select requested_by from hookspin.replays") == ["operator"]


def list_as(app, agent, token):
    return app.client(token).post("/rpc/list_webhook_subscriptions", json={"p_workspace_id": agent.workspace})


def test_a_users_token_needs_the_pinned_algorithm_issuer_audience_and_an_expiry(agent, start_app):
    app = start_app(**JWT_VARIABLES)
    admin, now = claims_of(agent.admin), int(time.time())
    assert list_as(app, agent, user_token(admin | {"aud": ["other", "authenticated"]})).status_code == 200
    # Reading claims is the deepest recursion in the component, whose stack is small.
    nested = {}
    for _ in range(124):
        nested = {"a": nested}
    assert list_as(app, agent, user_token(admin | {"user_metadata": nested})).status_code == 200

    for token, cause in [
        (user_token(admin, secrets.token_urlsafe(48)), "not signed"),
        (user_token(admin, algorithm="HS384"), "not signed"),
        (user_token(admin, None, "none"), "JWT"),
        (user_token(admin | {"iss": "https://elsewhere.example.com"}), "issuer"),
        (user_token(admin | {"iss": None}), "issuer"),
        (user_token(admin | {"aud": ["other"]}), "audience"),
        (user_token(admin | {"aud": None}), "audience"),
        (user_token(admin | {"exp": now - 5}), "expired"),
        (user_token(admin | {"exp": None}), "no expiry"),
        (user_token(admin | {"nbf": now + 600}), "not valid yet"),
        (user_token(admin | {"role": "service_role"}), "signed-in user"),
    ]:
        assert cause in answer(list_as(app, agent, token), 401)["detail"]


@pytest.mark.parametrize(
    ("algorithm", "new_key"),
    [
        ("ES256", lambda: ec.generate_private_key(ec.SECP256R1())),
        ("RS256", lambda: rsa.generate_private_key(65537, 2048)),
    ],
)
def test_public_keys_verify_and_are_never_taken_for_a_shared_secret(agent, start_app, algorithm, new_key):
    retired, current, unknown = (new_key() for _ in range(3))
    listed = [jwt.get_algorithm_by_name(algorithm).to_jwk(key.public_key(), as_dict=True) for key in (retired, current)]
    key_set = json.dumps({"keys": [key | {"alg": algorithm, "key_ops": ["verify"], "ext": True} for key in listed]})
    admin = claims_of(agent.admin)
    app = start_app(**JWT_VARIABLES | {"jwt_key": key_set, "jwt_algorithm": algorithm})

    tokens = [*(user_token(admin, key, algorithm) for key in (retired, current, unknown)), user_token(admin)]
    assert [list_as(app, agent, token).status_code for token in tokens] == [200, 200, 401, 401]

    for variables, fix in [({"jwt_key": key_set}, "set jwt_algorithm to ES256"), ({"jwt_issuer": ""}, "jwt_issuer")]:
        misconfigured = start_app(**JWT_VARIABLES | variables)
        assert fix in answer(list_as(misconfigured, agent, tokens[-1]), 503)["detail"]


def test_errors_carry_the_code_and_message_that_postgrest_gives(agent, start_app):
    app = start_app(**JWT_VARIABLES)
    for token, status in [(user_token(claims_of(uuid4())), 403), ("not a token", 401)]:
        error = answer(list_as(app, agent, token), status)
        assert (error["code"], error["message"]) == (f"PT{status}", error["detail"])
    assert "code" not in answer(app.http.get("/v1/caller"), 401)

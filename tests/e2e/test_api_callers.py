"""Who may call what."""

import base64
import re
import uuid

import jwt

from support.app import answer
from support.problems import problem
from support.waiting import wait_until

ACME = "/v1/workspaces/acme"


def operations(app):
    """Every documented route, with its path filled in for the workspace `acme`."""
    for template, methods in answer(app.http.get("/v1/openapi.json"), 200)["paths"].items():
        path = re.sub(r"\{\w+\}", str(uuid.uuid4()), template.replace("{workspace}", "acme"))
        for method, operation in methods.items():
            yield method.upper(), path, operation


def mint(app, workspace="acme", access="manage", **fields):
    return answer(app.api.post(f"/v1/workspaces/{workspace}/tokens", json={"access": access, **fields}), 201)["token"]


def test_a_caller_without_a_valid_credential_costs_no_database_work(start_app, db, receiver):
    # A pooler would queue the call while the database refuses connections, so this goes round it.
    app = start_app(database_url=db.worker_url.replace(f":{db.cluster.worker_port}/", f":{db.cluster.port}/"))
    app.subscribe(receiver.url)
    app.publish()
    token = mint(app)
    claims = jwt.decode(token, options={"verify_signature": False})
    header, _, signature = token.split(".")
    other_claims = mint(app, "other").split(".")[1]
    invalid = [
        "",
        app.api_key[:-1],
        app.worker_key,
        app.variables["sealing_key"],
        f"{header}.{other_claims}.{signature}",
        jwt.encode(claims, None, "none"),
        jwt.encode(claims, app.api_key),
    ]
    # From here on, any database work would show as a 503.
    db.cluster.execute(f"alter database {db.name} allow_connections false")
    db.cluster.execute(
        f"select pg_terminate_backend(pid) from pg_stat_activity where datname = '{db.name}' and usename = 'component'"
    )
    problem(app.api.get(f"{ACME}/subscriptions"), 503)

    assert answer(app.http.get("/health"), 200) == {"status": "ok"}
    for method, path, operation in operations(app):
        if {} not in operation["security"]:
            problem(app.http.request(method, path), 401)
    for credential in invalid:
        problem(app.client(credential).get(f"{ACME}/subscriptions"), 401)
    basic = base64.b64encode(f":{app.api_key}".encode()).decode()
    problem(app.http.get("/health", headers={"Authorization": f"Basic {basic}"}), 401, "Bearer")

    for credential in [app.api_key, app.operator_key, token, app.worker_key[:-1], app.worker_key + "x"]:
        problem(app.http.post("/dispatch", headers={"X-Webhook-Worker-Key": credential}), 401, "worker key")
    for credential in [app.api_key, app.worker_key]:
        problem(app.client(credential).post("/dispatch"), 401, "X-Webhook-Worker-Key")
    assert receiver.requests == []

    db.cluster.execute(f"alter database {db.name} allow_connections true")
    headers = {"X-Webhook-Worker-Key": app.worker_key, "Prefer": "respond-async"}
    assert answer(app.http.post("/dispatch", headers=headers), 202) == {}
    receiver.wait_for(1)
    assert answer(app.http.get("/dispatch", headers=headers), 200).keys() == {
        "claiming",
        "saturated",
        "cpuBound",
        "claimingSeconds",
    }


def test_tokens_and_operators_reach_only_what_is_theirs(app, receiver):
    own = app.subscribe(f"{receiver.url}/private?sig=1")
    hidden = app.subscribe(receiver.url, contract="automcp")
    foreign = app.subscribe(receiver.url, workspace="other")
    manager, reader = app.client(mint(app)), app.client(mint(app, access="read"))
    outsider = app.client(mint(app, "other"))
    operator = app.client(answer(app.operator.post("/v1/operator-tokens"), 201)["token"])

    assert (
        answer(reader.get("/v1/caller"), 200).items()
        >= {"kind": "workspace", "workspaceId": "acme", "access": "read"}.items()
    )
    assert [item["id"] for item in answer(reader.get(f"{ACME}/subscriptions"), 200)["data"]] == [own["id"]]
    assert (
        answer(manager.patch(f"{ACME}/subscriptions/{own['id']}", json={"description": "mine"}), 200)["description"]
        == "mine"
    )
    problem(manager.post(f"{ACME}/subscriptions", json={"url": receiver.url, "contract": "automcp"}), 403)

    for method, suffix in [("GET", ""), ("PATCH", ""), ("DELETE", "")] + [
        ("POST", f"/{action}") for action in ("pause", "resume", "disable", "rotate-secret", "test")
    ]:
        ids = (hidden["id"], foreign["id"], uuid.uuid4())
        assert len({problem(manager.request(method, f"{ACME}/subscriptions/{id}{suffix}"), 404) for id in ids}) == 1

    managers_writes = re.compile(f"{ACME}/(subscriptions|deliveries)")
    operators_writes = re.compile(f"{ACME}/(deliveries/.*/(replay|cancel)|.*/retry)")
    for method, path, operation in operations(app):
        if {} in operation["security"] or not path.startswith(("/v1/", "/metrics")) or path == "/v1/caller":
            continue
        # These belong to no workspace, or write nothing. tests/contracts/test_route_callers.py has them.
        if re.search("/event-types|/webhooks.json|/template-presets|/preview$|^/v1/pull", path):
            continue
        assert outsider.request(method, path).status_code in (403, 404), (method, path)
        if method != "GET" or not path.startswith(ACME):
            problem(reader.request(method, path), 403)
            if method == "PUT" or not managers_writes.match(path):
                problem(manager.request(method, path), 403)
        if method != "GET" and not operators_writes.match(path):
            problem(operator.request(method, path), 403)
    problem(outsider.get(f"{ACME}/subscriptions/{own['id']}"), 404)

    for client in (operator, app.operator):
        assert {item["url"] for item in answer(client.get(f"{ACME}/subscriptions"), 200)["data"]} == {receiver.url}
    problem(app.api.post("/v1/workspaces/_hookspin/tokens", json={"access": "read"}), 422, "every workspace")
    problem(app.api.post(f"{ACME}/tokens", json={"access": "read", "expiresInSeconds": 604801}), 422, "7 days")
    brief = app.client(mint(app, expiresInSeconds=1))
    wait_until(lambda: "expired" in brief.get("/v1/caller").text, "the token to expire")
    assert receiver.requests == []

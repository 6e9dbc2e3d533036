"""Managing endpoints from code, and answering a ticket, through the API and the command."""

import json
import re
import uuid
from concurrent.futures import ThreadPoolExecutor

from support.app import answer
from support.problems import problem
from support.waiting import wait_until

ACME = "/v1/workspaces/acme"
SUBSCRIPTIONS = f"{ACME}/subscriptions"


def token(app, workspace="acme", **fields):
    minted = app.api.post(f"/v1/workspaces/{workspace}/tokens", json={"access": "manage", **fields})
    return app.client(answer(minted, 201)["token"])


def test_a_repeated_creation_makes_one_subscription_and_gets_the_same_answer(app, db, receiver):
    def create(client=app.api, **fields):
        body = {"url": receiver.url, "headers": {"x-key": "private"}, **fields}
        return client.post(SUBSCRIPTIONS, json=body, headers={"Idempotency-Key": "once"})

    with ThreadPoolExecutor(4) as threads:
        first, *others = threads.map(lambda _: answer(create(), 201), range(4))
    assert others == [first] * 3 and len(answer(app.api.get(SUBSCRIPTIONS), 200)["data"]) == 1
    problem(create(description="other"), 409, "different request")
    assert answer(create(token(app)), 201)["secret"] != first["secret"]
    answer(app.api.post(f"{SUBSCRIPTIONS}/{first['id']}/rotate-secret"), 200)
    problem(create(), 409, first["id"])
    db.advance(25 * 3600)
    assert answer(create(), 201)["id"] != first["id"]


def test_an_external_id_creates_or_updates_and_is_not_a_customers_to_change(app, receiver):
    def put(**fields):
        return app.api.put(SUBSCRIPTIONS, json={"url": receiver.url, "externalId": "crm", **fields})

    with ThreadPoolExecutor(4) as threads:
        answers = list(threads.map(lambda _: put(metadata={"plan": "pro"}), range(4)))
    assert sorted(each.status_code for each in answers) == [200, 200, 200, 201]
    [made] = [each.json() for each in answers if "secret" in each.json()]
    changed = answer(put(description="CRM", secret=made["secret"]), 200)
    assert (changed["id"], changed["metadata"], changed["description"]) == (made["id"], {"plan": "pro"}, "CRM")
    problem(put(secret="whsec_" + "A" * 32), 409, "another secret")
    problem(put(contract="automcp"), 409, "another contract")
    problem(put(externalId=None), 422, "externalId")
    problem(put(externalId="x" * 256), 422, "externalId")
    problem(put(metadata={"a": "x" * 4096}), 422, "metadata")
    problem(app.api.post(SUBSCRIPTIONS, json={"url": receiver.url, "externalId": "crm"}), 409, made["id"])

    customer, path = token(app), f"{SUBSCRIPTIONS}/{made['id']}"
    for fields in {"externalId": None}, {"metadata": {}}:
        problem(customer.patch(path, json=fields), 403, "the application's")
        problem(customer.post(SUBSCRIPTIONS, json={"url": receiver.url, **fields}), 403)
    assert answer(customer.get(SUBSCRIPTIONS, params={"externalId": "crm"}), 200)["data"] == [changed]
    app.api.delete(path)
    assert answer(put(), 201)["id"] != made["id"]


def test_the_publish_key_can_only_publish_and_no_route_ignores_input(app):
    publisher, id = app.client(app.variables["publish_key"]), str(uuid.uuid4())
    answer(publisher.post(f"{ACME}/events", json={"type": "a", "payload": {}}), 202)
    problem(publisher.post(f"{ACME}/events", json={"type": "a", "payload": "{}"}), 422, "encoded twice")
    allowed, headers = set(), {"X-Webhook-Worker-Key": app.worker_key}
    for template, methods in answer(app.http.get("/v1/openapi.json"), 200)["paths"].items():
        path = re.sub(r"\{\w+\}", id, template)
        for method, operation in methods.items():
            if {} not in operation["security"] and publisher.request(method, path).status_code not in (401, 403):
                allowed.add(operation["operationId"])
            if not template.startswith(("/rpc", "/v1/pull")):
                query = {it["name"]: "x" for it in operation["parameters"] if it["in"] == "query" and it["required"]}
                given = {"json": {"dryrun": True}, "params": query, "headers": headers}
                problem(app.api.request(method, path, **given), 422, "dryrun")
                if not operation.get("requestBody", {}).get("required"):
                    problem(app.api.request(method, path, params={"url": "x"}, headers=headers), 422, "url")
    assert allowed == {"publishEvent", "publishBatch", "publishRunEvent", "publishTaskEvent", "getCaller"}
    problem(app.api.get("/v1/overview?limit=1"), 422, "limit")
    assert app.http.get("/console?utm_source=mail").status_code == 200


def test_one_workspaces_tokens_end_and_stay_ended(app, cli):
    ended, other = token(app), token(app, "other")
    assert cli("revoke-tokens", "-w", "acme", app=app).returncode == 0
    fresh = token(app)
    problem(ended.get("/v1/caller"), 401, "revoked")
    answer(fresh.get(SUBSCRIPTIONS), 200), answer(other.get("/v1/caller"), 200)
    answer(app.api.post(f"{ACME}/erase", json={"confirm": "acme"}), 200)
    for client in ended, fresh:
        problem(client.get(SUBSCRIPTIONS), 401, "revoked")


def test_a_ticket_is_answered_with_the_command(app, db, cli, receiver):
    def ask(*arguments, **env):
        result = cli("--json", *arguments, app=app, env={"HOOKSPIN_WORKSPACE": "acme", **env})
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    ada = {"HOOKSPIN_API_KEY": ask("token", "-w", "acme", "--user", "ada@example.com")["token"]}
    url = f"{receiver.url}/in?sig=private"
    made = ask(
        "subscriptions", "put", url, "--external-id", "crm", "--metadata", '{"a": 1}', "--retry-schedule", "1h,1h,1h"
    )
    app.subscribe(receiver.url, eventTypes=["user.*"])
    receiver.reply(500)
    app.publish('{"invoice": 42}', "invoice.paid", idempotency_key="invoice-42")
    app.dispatch()
    assert receiver.requests[0].headers["hookspin-event-type"] == "invoice.paid"

    assert [each["id"] for each in ask("workspaces", "ACM")["data"]] == ["acme"]
    [event] = ask("events", "list", "--idempotency-key", "invoice-42")["data"]
    table = cli("events", "outcomes", event["id"], "-w", "acme", app=app).stdout
    assert "type_not_subscribed" in table and "pending" in table and url in table
    [delivery] = ask("deliveries", "list", "--failing", "--type", "invoice.*")["data"]
    assert ask("subscriptions", "recover", made["id"], "--dry-run")["queued"] == 1
    for count, action in (2, ["deliveries", "retry", delivery["id"]]), (3, ["subscriptions", "retry", made["id"]]):
        ask(*action, **ada)
        wait_until(
            lambda count=count: app.dispatch() and db.one("select count(*) from hookspin.attempts") == count,
            "the retry",
        )
    secret = ask("subscriptions", "rotate-secret", made["id"], **ada)["secret"]
    ask("subscriptions", "update", made["id"], "--header-from-env", "X-Key=KEY", "--batch", "5", KEY="private", **ada)
    ask("deliveries", "cancel", delivery["id"], HOOKSPIN_API_KEY=ask("token", "--operator", "--user", "sam")["token"])
    ask("deliveries", "replay", delivery["id"])
    ask("subscriptions", "delete", made["id"], **ada)

    log = ask("audit", "--subscription", made["id"])["data"]
    assert [(entry["action"], entry["caller"], entry["user"]) for entry in reversed(log)] == [
        ("subscription.created", "api", None),
        ("delivery.retried", "workspace", "ada@example.com"),
        ("subscription.retried", "workspace", "ada@example.com"),
        ("secret.rotated", "workspace", "ada@example.com"),
        ("subscription.updated", "workspace", "ada@example.com"),
        ("delivery.cancelled", "operator", "sam"),
        ("delivery.replayed", "api", None),
        ("subscription.deleted", "workspace", "ada@example.com"),
    ]
    assert log[3]["details"] == {"settings": ["batch", "headers"]}
    assert not any(private in json.dumps(log) for private in ("private", secret))
    assert ask("audit", "--action", "delivery.cancelled", **ada)["data"][0]["user"] is None

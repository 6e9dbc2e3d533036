"""Deliveries from the component, judged by Hermes's own adapter and by Stripe's verifier."""

import json
import re
import secrets
import sys
from pathlib import Path
from uuid import uuid4

import pytest
import standardwebhooks
import stripe
import yaml

from support.agents import JWT_VARIABLES, TASK_EVENTS, claims_of, user_token
from support.app import answer
from support.builds import ROOT
from support.processes import Process, clean_environment
from support.waiting import wait_until

DAY = 86400


class Hermes(Process):
    """The adapter, with the example's route and its own default rate limit."""

    def __init__(self, directory):
        self.secret = secrets.token_hex(32)
        config = yaml.safe_load((ROOT / "examples/task-manager/hermes.yaml").read_text())
        extra = config["platforms"]["webhook"]["extra"]
        assert extra["host"] == "127.0.0.1"
        assert extra["routes"]["task-manager"]["toolsets"] == ["mcp-task_manager"]
        extra["port"] = 0
        extra["routes"]["task-manager"]["secret"] = self.secret
        (directory / "route.yaml").write_text(yaml.safe_dump(config))
        self.clock = directory / "clock"
        self.clock.write_text("0")
        command = [sys.executable, Path(__file__).with_name("hermes_gateway.py"), directory / "route.yaml", self.clock]
        super().__init__(command, directory / "log", env=clean_environment() | {"HERMES_HOME": str(directory / "home")})

    @property
    def url(self):
        port = self.wait_for_output(r'^{"port": (\d+)}', timeout=180)[1]
        return f"http://127.0.0.1:{port}/webhooks/task-manager"

    def admitted(self, count):
        def lines():
            return re.findall(r'^({"id".*)\n', self.output, re.MULTILINE)

        wait_until(lambda: len(lines()) >= count, f"Hermes to admit {count} deliveries")
        return [json.loads(line) for line in lines()]


@pytest.fixture
def hermes(tmp_path):
    with Hermes(tmp_path) as started:
        yield started


def statuses(db):
    return db.column("select status from hookspin.attempt_info order by started_at, number")


def test_hermes_admits_a_burst_of_forty_with_no_429(db, agent, hermes, app):
    db.freeze()
    agent.provision(app, hermes.url, hermes.secret)
    events = [str(agent.publish_task_event(event_type=TASK_EVENTS[number % 5])) for number in range(40)]

    assert app.dispatch()["succeeded"] == 25
    assert app.dispatch()["claimed"] == 0
    db.advance(60)
    hermes.clock.write_text("60")
    assert app.dispatch()["succeeded"] == 15

    admitted = hermes.admitted(40)
    assert statuses(db) == [202] * 40
    assert sorted(delivery["id"] for delivery in admitted) == sorted(events)
    bodies = dict(db.rows("select id::text, body::json from hookspin.events"))
    for delivery in admitted:
        assert delivery["payload"] == bodies[delivery["id"]]
        assert delivery["prompt"].startswith("{event_type} for task {task_id} ".format(**delivery["payload"]))

    # Without our limit the same burst does meet Hermes's, so the absence of 429 above is our doing.
    db.execute("update hookspin.subscriptions set rate_count = 1000, rate_seconds = 60")
    for _ in range(20):
        agent.publish_task_event()
    assert app.dispatch() == {"claimed": 20, "succeeded": 15, "failed": 5}
    assert statuses(db).count(429) == 5


def test_an_admin_recovers_from_a_wrong_secret_and_hermes_drops_a_duplicate(db, agent, hermes, start_app):
    app = start_app(**JWT_VARIABLES)
    admin = app.client(user_token(claims_of(agent.admin)))
    subscription = agent.provision(app, hermes.url, "not the secret of the route, but long enough")
    task = {"type": "task.assigned", "taskId": str(uuid4()), "taskVersion": 4, "actorId": str(agent.admin)}
    path = f"/v1/workspaces/{agent.workspace}"
    event = answer(app.api.post(f"{path}/task-events", json=task | {"executorId": str(agent.id)}), 202)["id"]

    def deliveries_after(attempts):
        wait_until(lambda: app.dispatch() and len(list(filter(None, statuses(db)))) == attempts, "a recorded attempt")
        arguments = {"p_workspace_id": agent.workspace, "p_subscription_id": subscription["id"]}
        return answer(admin.post("/rpc/list_webhook_deliveries", json=arguments), 200)

    [failed] = deliveries_after(1)
    assert (failed["state"], failed["lastStatus"]) == ("failed", 401)

    again = agent.provision(app, f" {hermes.url}\n", f"{hermes.secret}\n")
    assert again["id"] == subscription["id"] and hermes.secret not in json.dumps(again)
    retry = {"p_workspace_id": agent.workspace, "p_delivery_id": failed["id"]}
    assert admin.post("/rpc/retry_webhook_delivery", json=retry).status_code == 204

    [delivered] = deliveries_after(2)
    assert (delivered["state"], delivered["replayCount"]) == ("succeeded", 1)
    [admitted] = hermes.admitted(1)
    assert (admitted["id"], admitted["payload"]["task_version"]) == (event, 4)
    assert admin.post("/rpc/retry_webhook_delivery", json=retry).status_code == 409

    # This is the second send that a lost answer would cause.
    db.execute("select hookspin.requeue(subscriptions, array[%s::uuid], 'test') from hookspin.subscriptions", [event])
    deliveries_after(3)
    assert statuses(db) == [401, 202, 200]
    assert len(hermes.admitted(1)) == 1


def stripe_accepts(request, secret):
    try:
        return stripe.WebhookSignature.verify_header(
            request.body.decode(), request.headers["automcp-signature"], secret, tolerance=300
        )
    except stripe.SignatureVerificationError:
        return False


def test_stripe_verifies_both_secrets_during_a_rotation_and_only_the_new_one_after(db, agent, app, receiver):
    db.freeze()
    subscription = app.subscribe(f"{receiver.url}/runs?code=a%2Fb", agent.workspace, contract="automcp")
    path = f"/v1/workspaces/{agent.workspace}"
    old = subscription["secret"]
    old_sealed = db.one("select sealed from hookspin.secrets")

    def deliver():
        event = agent.publish_run_event()
        app.dispatch()
        assert receiver.requests[-1].json()["id"] == str(event)
        return receiver.requests[-1]

    before = deliver()
    new = answer(app.api.post(f"{path}/subscriptions/{subscription['id']}/rotate-secret"), 200)["secret"]
    db.advance(DAY - 1)
    during = deliver()
    assert old_sealed in db.column("select sealed from hookspin.secrets")
    db.advance(1)
    assert app.dispatch()["claimed"] == 0
    assert old_sealed not in db.dump(), "an idle subscription kept its old secret"
    after = deliver()

    verdicts = [(stripe_accepts(request, old), stripe_accepts(request, new)) for request in (before, during, after)]
    assert verdicts == [(True, False), (True, True), (False, True)]
    timestamp, first, second = during.headers["automcp-signature"].split(",")
    for signature, secret in (first, old), (second, new):
        assert stripe.WebhookSignature.verify_header(during.body.decode(), f"{timestamp},{signature}", secret)
    assert after.path == "/runs?code=a%2Fb"

    run = {"type": "run.failed", "appId": str(uuid4()), "subjectId": str(uuid4()), "state": "RUN_STATE_FAILED"}
    responses = [
        app.api.post(f"{path}/run-events", json=run | {"resourceVersion": version}, headers={"Idempotency-Key": "a"})
        for version in ("18446744073709551615", 2**64 - 1, 3, "three", -1)
    ]
    assert [response.status_code for response in responses] == [202, 202, 409, 422, 422]
    assert responses[0].json() == responses[1].json()
    app.dispatch()
    assert receiver.wait_for(4)[-1].json()["resourceVersion"] == "18446744073709551615"


def documented_verifier(contract):
    namespace = {}
    exec(re.search(r"```python\n(.*?)```", (ROOT / "docs" / f"{contract}.md").read_text(), re.DOTALL)[1], namespace)
    return namespace["verify"]


def test_each_contracts_documented_verifier_accepts_its_own_deliveries_only(agent, app, receiver):
    secret_of = {
        contract: app.subscribe(f"{receiver.url}/{contract}", agent.workspace, contract=contract)["secret"]
        for contract in ("standard", "automcp")
    }
    secret_of["hermes"] = "clé secrète " * 3 + "."
    agent.provision(app, f"{receiver.url}/hermes", secret_of["hermes"])
    app.publish('{"total": 5}', workspace=agent.workspace)
    agent.publish_run_event()
    agent.publish_task_event()

    assert app.dispatch()["succeeded"] == 3

    signing_headers = {
        "standard": {"webhook-id", "webhook-timestamp", "webhook-signature"},
        "automcp": {"automcp-signature"},
        "hermes": {"x-request-id", "x-webhook-timestamp", "x-webhook-signature-v2"},
    }
    for request in receiver.requests:
        contract = request.path[1:]
        verify, secret = documented_verifier(contract), secret_of[contract]
        assert set(request.headers) & set().union(*signing_headers.values()) == signing_headers[contract]
        assert verify(secret, request.headers, request.body) == request.json()
        with pytest.raises((ValueError, standardwebhooks.WebhookVerificationError)):
            verify(secret, request.headers, request.body + b" ")

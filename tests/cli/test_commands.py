"""The commands that go through the API, against the real component."""

import functools
import json
from uuid import uuid4

import pytest
from standardwebhooks import Webhook

from support.agents import Agent
from support.receiver import Reply

SECRET = "whsec_" + "c2VjcmV0" * 5
ESCAPE = "\x1b[2J\u202e"


@pytest.fixture
def run(cli, app):
    return lambda *arguments, env=(), **options: cli(
        *arguments, app=app, env={"HOOKSPIN_WORKSPACE": "acme", **dict(env)}, **options
    )


@pytest.fixture
def cli_json(run):
    def parsed(*arguments, **options):
        result = run(*arguments, "--json", **options)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    return parsed


def test_a_subscription_from_creation_through_recovery_to_erasure(cli, run, cli_json, app, receiver):
    subscriptions, deliveries = (functools.partial(cli_json, group) for group in ("subscriptions", "deliveries"))
    created = subscriptions(
        *("create", receiver.url, "--event-types", "invoice.*, user.created", "--ordered", "--capture-responses"),
        *("--rate-limit", "100/m", "--retry-schedule", "1m,2h", "--max-in-flight", 7, "--description", "Billing"),
        *("--secret-from-env", "--header-from-env", "X-Token=TOKEN"),
        env={"WEBHOOK_SIGNING_SECRET": f'"{SECRET}"\r', "TOKEN": "opaque\n"},
    )
    id = created["id"]
    assert (created["eventTypes"], created["retrySchedule"]) == (["invoice.*", "user.created"], [60, 7200])
    assert (created["rateLimit"], created["ordered"]) == ({"count": 100, "perSeconds": 60}, True)
    assert subscriptions("test", id)["status"] == 200
    Webhook(SECRET).verify(receiver.requests[0].body, receiver.requests[0].headers)
    assert receiver.requests[0].headers["x-token"] == "opaque"

    changed = subscriptions("update", id, "--ordered=false", "--clear", "rate-limit,headers")
    assert [changed[field] for field in ("ordered", "rateLimit", "headerNames", "maxInFlight")] == [False, None, [], 7]
    secret = run("subscriptions", "rotate-secret", id, "--grace", 0).stdout.strip()
    assert subscriptions("pause", id)["state"] == "paused"
    assert subscriptions("resume", id)["state"] == "active"

    receiver.reply(Reply(500, body=f"broken{ESCAPE}".encode()))
    assert run("subscriptions", "test", id).returncode == 1
    event = app.publish('{"n": 1}', "invoice.paid")
    app.dispatch()
    [delivery] = deliveries("list", "--event", event, "--since", "1h")["data"]
    attempts = run("deliveries", "attempts", delivery["id"]).stdout
    assert "http_error" in attempts
    assert "broken" in attempts
    assert not set(attempts) & {"\x1b", "\u202e"}
    assert receiver.url in run("status").stdout

    tail = cli.start("tail", "-w", "acme", "--type", "invoice.paid", app=app)
    tail.wait_for_output(f"{delivery['id']}  pending")
    assert run("deliveries", "replay", delivery["id"]).returncode == 5
    assert deliveries("cancel", delivery["id"])["state"] == "cancelled"
    tail.wait_for_output(f"{delivery['id']}  cancelled")
    receiver.reply(200)
    assert deliveries("replay", delivery["id"])["replayCount"] == 1
    tail.wait_for_output(f"{delivery['id']}  succeeded")
    Webhook(secret).verify(receiver.requests[-1].body, receiver.requests[-1].headers)

    assert subscriptions("disable", id)["state"] == "disabled"
    app.db.execute("select hookspin.publish('acme', 'invoice.missed', '{}'::json) from generate_series(1, 1200)")
    subscriptions("resume", id)
    assert subscriptions("recover", id, "--since", "1d")["queued"] == 1200
    assert len(deliveries("list", "--type", "invoice.missed", "--all")["data"]) == 1200

    assert id in run("subscriptions", "list").stdout
    subscriptions("delete", id)
    assert run("subscriptions", "show", id).returncode == 4
    assert run("erase", "-w", "acme").returncode == 2
    assert cli_json("events", "list")["data"]
    assert cli_json("erase", "-w", "acme", "--yes")["erased"] > 1200
    assert app.db.one("select count(*) from hookspin.events where workspace_id = 'acme'") == 0


def test_publishing_keeps_bytes_and_says_how_far_it_got(run, cli_json, app, tmp_path):
    def bodies(type):
        return app.db.column("select body from hookspin.events where type = %s order by id", [type])

    payload = '{"z":1,  "a":1.10,"n":9007199254740993,"s":"😀\u2028\\u0000"}'
    first = run("publish", "one", payload, "--idempotency-key", "k").stdout.strip()
    assert cli_json("publish", "one", "--idempotency-key", "k", input=payload + "\r\n")["id"] == first
    assert run("publish", "one", "{}", "--idempotency-key", "k").returncode == 5
    assert run("events", "payload", first).stdout == payload
    assert bodies("one") == [payload]
    for text, cause in [("{'a': 1}", "not JSON"), (f'"{"x" * 3_000_000}"', "1 MiB"), (f'"{"x" * 1_500_000}"', "MiB")]:
        refused = run("publish", "one", input=text)
        assert refused.returncode == 2
        assert cause in refused.stderr

    payloads = [f"[{number}.50, {payload}]" for number in range(1100)]
    lines = [f'{{"type": "many", "payload": {text}, "idempotencyKey": "{n}"}}' for n, text in enumerate(payloads)]
    for bad in '{"type": "many"}', '{"type": "no spaces", "payload": 1}':
        stopped = run("publish", "--lines", "-", input="\n".join([*lines[:1050], "", bad]))
        assert stopped.returncode == 2
        assert "up to line 1000" in stopped.stderr
        assert "line 1052" in stopped.stderr
        assert bodies("many") == payloads[:1000]
    for encoding in "utf-8-sig", "utf-16":
        (tmp_path / "events.jsonl").write_bytes("\r\n".join([*lines, "", ""]).encode(encoding))
        assert run("publish", "--lines", "events.jsonl").stdout == "Events published: 1100\n"
        assert bodies("many") == payloads

    page = cli_json("events", "list", "--type", "many", "--limit", 300)
    rest = cli_json("events", "list", "--type", "many", "--all", f"--cursor={page['nextCursor']}")
    assert (len(page["data"]), len(rest["data"])) == (300, 800)
    assert len({event["id"] for event in page["data"] + rest["data"]}) == 1100

    assert run("publish", "-w", "a/b?c#d é%41", "odd", "1").returncode == 0
    assert app.db.one("select workspace_id from hookspin.events where type = 'odd'") == "a/b?c#d é%41"
    assert run("erase", "-w", "..", "--yes").returncode == 2


def test_tokens_operators_and_housekeeping(run, cli_json, app, receiver):
    app.subscribe(receiver.url)
    event = app.publish('"private"')
    reader = {"HOOKSPIN_API_KEY": run("token", "-w", "acme", "--access", "read", "--expires-in", "5m").stdout}
    caller = cli_json("whoami", env=reader)
    assert (caller["workspaceId"], caller["access"]) == ("acme", "read")
    assert run("publish", "a.b", "1", env=reader).returncode == 3
    assert run("token").returncode == 2

    operator = {"HOOKSPIN_API_KEY": None}
    link, token = run("console", env=operator).stdout.strip().split("#token=")
    assert link == f"{app.url}/console"
    assert app.client(token).get("/v1/caller").json()["kind"] == "operator"
    assert run("events", "payload", event, env=operator).returncode == 3
    assert cli_json("status", env=operator)["overview"]["backlog"]["due"] == 1
    assert "# TYPE hookspin_" in run("metrics").stdout
    refusal = run("status", "--json", env={"HOOKSPIN_API_KEY": "x" * 40})
    assert json.loads(refusal.stderr)["exitCode"] == refusal.returncode == 3

    assert cli_json("retention", "--days", 30) == cli_json("retention") == {"days": 30}
    assert cli_json("retention", "--forever") == {"days": None}

    app.kill()
    app.variables["sealing_key"] = f"{'n' * 40},{app.variables['sealing_key']}"
    app.start()
    assert cli_json("reseal") == {"resealed": 1, "done": True}


def test_setting_up_an_agent_and_publishing_under_its_contracts(run, cli_json, db, receiver):
    agent = Agent(db).authorise()
    env = {
        "HOOKSPIN_WORKSPACE": agent.workspace,
        "WEBHOOK_WORKSPACE_ID": f"{agent.workspace}\r",
        "WEBHOOK_CONNECTION_ID": f'"{agent.connection}"',
        "WEBHOOK_ADMIN_USER_ID": str(agent.admin),
        "WEBHOOK_TARGET_URL": f"{receiver.url}/old",
        "WEBHOOK_SIGNING_SECRET": "s" * 40,
    }
    first = cli_json("setup", "subscription", env=env)
    second = run("setup", "subscription", env=env | {"WEBHOOK_TARGET_URL": f"{receiver.url}/new"})
    assert first["id"] in second.stdout
    assert "s" * 40 not in second.stdout
    assert run("setup", "subscription", env=env | {"WEBHOOK_ADMIN_USER_ID": str(agent.user)}).returncode != 0
    private = run("setup", "subscription", env=env | {"WEBHOOK_TARGET_URL": "https://localhost/"})
    assert private.returncode == 2
    assert "only private addresses" in private.stderr

    task = ("--task-id", uuid4(), "--task-version", 3, "--actor-id", agent.admin, "--executor-id", agent.id)
    event = cli_json("publish-task-event", "task.assigned", *task, env=env)["id"]
    [request] = receiver.wait_for(1)
    assert (request.path, request.json()["event_id"], request.json()["task_version"]) == ("/new", event, 3)

    cli_json("subscriptions", "create", f"{receiver.url}/runs", "--contract", "automcp", env=env)
    fields = ("--app-id", uuid4(), "--subject-id", uuid4(), "--resource-version", 2**63, "--state", "RUN_STATE_FAILED")
    cli_json("publish-run-event", "run.failed", *fields, env=env)
    assert receiver.wait_for(2)[1].json()["resourceVersion"] == str(2**63)


def test_unknown_fields_in_answers_are_ignored_and_passed_on(app, cli, receiver):
    def with_unknown_fields(value):
        if isinstance(value, dict):
            return {name: with_unknown_fields(field) for name, field in value.items()} | {"isNew": True}
        return value

    subscription = app.subscribe(receiver.url, rateLimit={"count": 1, "perSeconds": 1})
    env = {"HOOKSPIN_URL": receiver.url, "HOOKSPIN_API_KEY": "key"}
    for arguments, known, sentence in [
        (["retention"], {"days": 3}, "is kept: 3"),
        (["subscriptions", "resume", "-w", "acme", subscription["id"]], subscription, "is active"),
    ]:
        newer = with_unknown_fields(known)
        receiver.reply(Reply(body=json.dumps(newer).encode()))
        assert sentence in cli(*arguments, env=env).stdout
        assert json.loads(cli("--json", *arguments, env=env).stdout) == newer


def test_a_timeout_and_batches_are_set_and_cleared_but_not_both_at_once(cli, app, receiver):
    update = ["subscriptions", "update", app.subscribe(receiver.url)["id"], "-w", "acme", "--json"]

    def settings_after(*options):
        changed = json.loads(cli(*update, *options, app=app).stdout)
        return changed["timeoutSeconds"], changed["batch"]

    assert settings_after("--timeout", "20s", "--batch", 5) == (20, {"maxEvents": 5})
    assert "both given and cleared" in cli(*update, "--batch", 6, "--clear", "batch", app=app).stderr
    assert settings_after("--clear", "timeout") == (None, {"maxEvents": 5})

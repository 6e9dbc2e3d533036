"""Every other feature, through each interface, on a small ledger and on one a hundred times larger.

Nothing is woken until the bulk jobs that deliver, and the subscription that calls publish to is
paused, so that no sending falls inside another feature's time.
"""

import functools
import json
import secrets
import time
from datetime import UTC, datetime, timedelta
from typing import Any
from uuid import uuid4

import jwt

from driver import seed
from driver.cases import options
from driver.deployment import Deployment, deploy
from driver.lab import Lab, settle
from driver.stopwatch import Stopwatch
from driver.traffic import EVENT_TYPE, PATIENCE, payload
from support.waiting import wait_until

JWT = {"jwt_key": secrets.token_hex(32), "jwt_issuer": "https://login.example.com"}


class Trial:
    """One ledger, in which most things number `count`."""

    def __init__(self, hookspin: Deployment, count: int) -> None:
        self.hookspin = hookspin
        self.db = hookspin.db
        self.count = count
        self.watch = Stopwatch(hookspin.lab.report)
        self.group = hookspin.lab.receiver.group()
        [self.shop] = hookspin.subscribe(self.group, "shop")
        self.base = f"/v1/workspaces/{self.shop}"
        self.subscription = self.only_subscription(self.shop)
        self.crowd_size = max(1, count // 4)
        [self.crowd] = hookspin.subscribe(self.group, "crowd", each=self.crowd_size)
        self.db.execute(
            "update hookspin.subscriptions set event_types = '{order.*}' where workspace_id = %s", [self.crowd]
        )
        seed.history(self.db, [self.shop], count, failed_share=0.5)
        seed.retries(self.db, [self.shop], count)
        self.http("POST", f"{self.subscription}/pause")
        settle(self.db)
        # A run does the reviews that those changes asked for.
        hookspin.app.dispatch()

    def only_subscription(self, workspace: str) -> str:
        path = f"/v1/workspaces/{workspace}/subscriptions"
        return f"{path}/{self.http('GET', path)['data'][0]['id']}"

    def http(self, method: str, path: str, body: object = None, **headers: str) -> Any:
        response = self.hookspin.app.api.request(method, path, json=body, headers=headers)
        if not response.is_success:
            raise RuntimeError(f"{method} {path} got {response.status_code}: {response.text}")
        return response.json() if "json" in response.headers.get("content-type", "") else response.text

    def cli(self, *arguments: object, status: int = 0) -> str:
        result = self.hookspin.cli(*arguments, app=self.hookspin.app, env={"HOOKSPIN_WORKSPACE": self.shop})
        if result.returncode != status:
            raise RuntimeError(f"the command ended with {result.returncode}: {result.stdout[-500:]}{result.stderr}")
        return result.stdout

    def time_http(self, name: str, method: str, path: str, body: object = None, **headers: str) -> None:
        self.watch.call(f"HTTP: {name}", lambda: self.http(method, path, body, **headers))

    def time_sql(self, name: str, sql: str, *parameters: object) -> None:
        self.watch.call(f"SQL: {name}", lambda: self.db.execute(sql, parameters))

    def time_cli(self, name: str, *arguments: object) -> None:
        self.watch.call(f"CLI: {name}", lambda: self.cli(*arguments), times=3)


def reading(trial: Trial) -> None:
    delivery = trial.http("GET", f"{trial.base}/deliveries")["data"][0]
    for name, path in {
        "health with a key": "/health",
        "OpenAPI document": "/v1/openapi.json",
        "console page": "/console",
        "metrics": "/metrics",
        "overview": "/v1/overview",
        "get a subscription": trial.subscription,
        "get an event": f"{trial.base}/events/{delivery['eventId']}",
        "get a delivery": f"{trial.base}/deliveries/{delivery['id']}",
        "list a state that none has": f"{trial.base}/deliveries?state=cancelled",
        "list a type that none has": f"{trial.base}/deliveries?eventType=no.such.type",
    }.items():
        trial.time_http(name, "GET", path)
    trial.time_http("mint a token", "POST", f"{trial.base}/tokens", {"access": "read"})

    newest = "select * from hookspin.{} where workspace_id = %s order by id desc limit 50"
    for view in "subscription_info", "event_info", "delivery_info":
        trial.time_sql(f"a page of {view}", newest.format(view), trial.shop)
    trial.time_sql("one of attempt_info", "select * from hookspin.attempt_info where delivery_id = %s", delivery["id"])

    for command in "keygen", "status", "metrics", "console", "subscriptions list", "events list", "deliveries list":
        trial.time_cli(command, *command.split())
    trial.time_cli("deliveries attempts", "deliveries", "attempts", delivery["id"])
    trial.time_cli("migrate with nothing to do", "migrate")
    # It runs every check, and rightly fails the open egress that a loopback receiver needs.
    trial.watch.call("CLI: doctor", lambda: trial.cli("doctor", status=1), times=1)
    trial.watch.bulk("CLI: deliveries list --all", 2 * trial.count, lambda: trial.cli("deliveries", "list", "--all"))


def managing(trial: Trial) -> None:
    crowd = f"/v1/workspaces/{trial.crowd}/subscriptions"
    fields = {"url": trial.group.url("new"), "eventTypes": ["order.*"], "headers": {"x-team": "billing"}}
    trial.time_http("add a subscription to many", "POST", crowd, fields)
    trial.time_cli("subscriptions create", "subscriptions", "create", trial.group.url("new"), "-w", "another")
    trial.time_http("change a subscription", "PATCH", trial.subscription, {"description": "Billing"})
    trial.time_http("rotate a secret", "POST", f"{trial.subscription}/rotate-secret", {"graceSeconds": 0})
    trial.time_http("send a test event", "POST", f"{trial.only_subscription(trial.crowd)}/test")

    def act_on_next(action: str, deliveries: list[Any]) -> None:
        trial.http("POST", f"{trial.base}/deliveries/{deliveries.pop()['id']}/{action}")

    for action, state in ("cancel", "pending"), ("replay", "succeeded"):
        found = trial.http("GET", f"{trial.base}/deliveries?state={state}")["data"]
        trial.watch.call(f"HTTP: {action} a delivery", functools.partial(act_on_next, action, found))


def publishing(trial: Trial) -> None:
    db, shop = trial.db, trial.shop
    publish = "select hookspin.publish(%s::text, %s, %s::{})"
    # On the large ledger this is just under the limit of 1 MiB.
    nested = [{"sku": f"item-{number:06}", "tags": ["a", "b"]} for number in range(min(trial.count, 20_000))]
    for kind in "text", "jsonb":
        trial.time_sql(f"publish a long {kind} array", publish.format(kind), shop, EVENT_TYPE, json.dumps(nested))
    trial.time_sql("publish past many filters", publish.format("text"), trial.crowd, EVENT_TYPE, "{}")
    trial.time_sql("publish a repeated key", "select hookspin.publish(%s::text, 'a.b', '{}'::text, 'key')", shop)
    trial.time_http("publish a long array", "POST", f"{trial.base}/events", {"type": EVENT_TYPE, "payload": nested})
    trial.time_cli("publish", "publish", EVENT_TYPE, "{}")

    db.execute(f"""
        create table orders (id integer primary key, total numeric, note text);
        create trigger publish_changes after insert on orders
        for each row execute function hookspin.publish_row_change('order', '={shop}', 'id', 'total')
    """)
    insert = "insert into orders select number, number * 1.5, 'note' from generate_series(1, %s) as number"
    trial.watch.bulk("SQL: insert rows under the trigger", trial.count, lambda: db.execute(insert, [trial.count]))

    lines = trial.hookspin.lab.new_directory() / "events.jsonl"
    lines.write_text(f'{{"type":"{EVENT_TYPE}","payload":{payload()}}}\n' * trial.count)
    trial.watch.bulk("CLI: publish --lines", trial.count, lambda: trial.cli("publish", "--lines", lines))


def contracts(trial: Trial) -> None:
    db, ids = trial.db, {name: str(uuid4()) for name in ("workspace", "admin", "connection", "agent", "subject")}
    base, workspace, subject = f"/v1/workspaces/{ids['workspace']}", ids["workspace"], ids["subject"]
    authorise = """
        select hookspin.set_member(%(workspace)s::text, %(admin)s, 'admin'), hookspin.set_client('client'),
            hookspin.set_consent(%(admin)s, 'client'),
            hookspin.set_connection(%(workspace)s::text, %(connection)s, %(admin)s, 'client'),
            hookspin.set_grant(%(workspace)s::text, %(connection)s, %(agent)s)
    """
    trial.watch.call("SQL: authorise a connection", lambda: db.execute(authorise, ids))
    provisioning = {"adminUserId": ids["admin"], "url": trial.group.url("agent"), "secret": secrets.token_hex(32)}
    trial.time_http("provision an agent", "PUT", f"{base}/connections/{ids['connection']}/subscription", provisioning)
    agents_subscription = db.one("select id::text from hookspin.subscriptions where connection_id is not null")
    trial.hookspin.app.subscribe(trial.group.url("runs"), workspace, contract="automcp")
    db.execute("update hookspin.subscriptions set state = 'paused' where workspace_id = %s", [workspace])

    many = trial.count // 4
    for name, call in {
        "run": "publish_run_event(%(workspace)s::text, 'run.completed', %(agent)s, %(subject)s, n, 'DONE')",
        "task": "publish_task_event(%(workspace)s::text, 'task.updated', %(subject)s, n, %(admin)s, null, %(agent)s)",
    }.items():
        statement = f"select count(hookspin.{call}) from generate_series(1, {many}) as n"
        trial.watch.bulk(f"SQL: publish {name} events", many, functools.partial(db.execute, statement, ids))
    run = {"type": "run.completed", "appId": subject, "subjectId": subject, "resourceVersion": 1, "state": "DONE"}
    trial.time_http("publish a run event", "POST", f"{base}/run-events", run)
    task = {"type": "task.updated", "taskId": subject, "taskVersion": 1, "actorId": subject, "executorId": ids["agent"]}
    trial.time_http("publish a task event", "POST", f"{base}/task-events", task)

    claims = {"sub": ids["admin"], "role": "authenticated", "aud": "authenticated", "iss": JWT["jwt_issuer"]}
    bearer = "Bearer " + jwt.encode({**claims, "exp": int(time.time()) + 3600}, JWT["jwt_key"])
    for function, arguments in {
        "list_webhook_subscriptions": {},
        "list_webhook_deliveries": {"p_subscription_id": agents_subscription},
    }.items():
        body = {"p_workspace_id": workspace, **arguments}
        trial.time_http(function, "POST", f"/rpc/{function}", body, Authorization=bearer)


def bulk_delivering(trial: Trial) -> None:
    hookspin, db, count = trial.hookspin, trial.db, trial.count
    hookspin.app.dispatch()
    hookspin.wake_and_wait()

    def change_state(action: str, workspace: str) -> None:
        trial.http("POST", f"{trial.only_subscription(workspace)}/{action}")
        is_empty = "select not exists (select from hookspin.queue where workspace_id = %s)"
        wait_until(lambda: db.one(is_empty, [workspace]), f"an empty queue in {workspace}", PATIENCE)

    def held_backlog(name: str, keys: int = 0) -> str:
        workspace = name.replace(" ", "-")
        hookspin.app.subscribe(trial.group.url(workspace), workspace, ordered=keys > 0)
        trial.http("POST", f"{trial.only_subscription(workspace)}/pause")
        db.execute(
            "select count(hookspin.publish(%s::text, %s, '{}'::text, null, (number %% nullif(%s, 0))::text))"
            " from generate_series(1, %s) as number",
            [workspace, EVENT_TYPE, keys, sizes[name]],
        )
        return workspace

    # One key sends one at a time, so it gets fewer.
    sizes = {"resume": count // 2, "100 ordering keys": count // 4, "one ordering key": max(2, count // 40)}
    for name, keys in ("resume", 0), ("100 ordering keys", 100), ("one ordering key", 1):
        resume = functools.partial(change_state, "resume", held_backlog(name, keys))
        trial.watch.bulk(f"HTTP: {name}, until all are delivered", sizes[name], resume)

    queued = db.one("select count(*) from hookspin.queue where workspace_id = %s", [trial.shop])
    trial.watch.bulk("HTTP: disable, until all are cancelled", queued, lambda: change_state("disable", trial.shop))


def housekeeping(trial: Trial) -> None:
    hookspin, db, count = trial.hookspin, trial.db, trial.count
    hookspin.stop_waking()
    for action in "resume", "pause":
        trial.http("POST", f"{trial.subscription}/{action}")
    since = (datetime.now(UTC) - timedelta(days=30)).isoformat()
    recoverable = db.one(
        "select count(*) from hookspin.finished where workspace_id = %s"
        " and ending in ('exhausted', 'subscription_disabled')",
        [trial.shop],
    )
    recover = ("subscriptions", "recover", trial.subscription.rpartition("/")[2], "--since", since)
    trial.watch.bulk("CLI: recover", recoverable, lambda: trial.cli(*recover))

    archive = "archive"

    def prune() -> None:
        while db.one("select hookspin.prune_history()"):
            pass
        if db.one("select exists (select from hookspin.events where workspace_id = %s)", [archive]):
            raise RuntimeError("pruning stopped while old events were left")

    events = db.one("select count(*) from hookspin.events where workspace_id = %s", [trial.shop])
    trial.watch.bulk("CLI: erase", events, lambda: trial.cli("erase", "--workspace", trial.shop, "--yes"))

    app = hookspin.app
    app.kill()
    seed.idle_subscriptions(db, [archive], 1, trial.group.url("archive"))
    seed.history(db, [archive], count)
    db.execute("select hookspin.set_retention(1)")
    trial.watch.bulk("SQL: prune old events", count, prune)
    db.execute("delete from hookspin.subscriptions where workspace_id = %s", [archive])

    app.variables["sealing_key"] = f"{secrets.token_hex(32)},{app.variables['sealing_key']}"
    app.start()
    trial.watch.bulk("CLI: reseal", db.one("select count(*) from hookspin.secrets"), lambda: trial.cli("reseal"))


def _measure(lab: Lab, count: int) -> dict[str, tuple[float, str]]:
    print(f"  With {count:,} of most things:")
    with deploy(lab, variables=JWT) as hookspin:
        trial = Trial(hookspin, count)
        for area in reading, managing, publishing, contracts, bulk_delivering, housekeeping:
            area(trial)
    return trial.watch.figures


def everything_else(lab: Lab) -> None:
    """every other feature through SQL, HTTP and the command, on small and large inputs"""
    small, large = _measure(lab, lab.size(200, least=40)), _measure(lab, lab.size(20_000, least=80))
    for name, (figure, unit) in large.items():
        if name in small:
            lab.report.add_feature(name, small[name][0], figure, unit)
    options.filters(lab)
    options.each_option(lab)

"""Has release 0.1.0 (schema version 3) make the files beside this one. They are frozen: this shows how they came about.

PYTHONPATH=<a checkout of acae668>/tests python record.py
"""

import json
import re
import tempfile
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from pathlib import Path

from support import builds
from support.agents import Agent
from support.app import App, answer
from support.postgres import Cluster
from support.receiver import Receiver, Reply

HERE = Path(__file__).parent
SEALING_KEY = "seals the secrets of this test ledger and nothing else"
VIEWS = ["subscription_info", "event_info", "delivery_info", "attempt_info", "replay_info"]
SUBSCRIPTIONS = {
    "rotating": {"headers": {"x-token": "sealed too"}, "description": "Zoë's", "eventTypes": ["test.*"]},
    "exhausted": {"retrySchedule": [], "captureResponses": True},
    "replayed": {"retrySchedule": []},
    "ordered": {"retrySchedule": [3600], "ordered": True},
    "limited": {"rateLimit": {"count": 2, "perSeconds": 600}},
    "broken": {"retrySchedule": [3600], "maxInFlight": 1},
    "paused": {},
    "resumed": {},
    "disabled": {},
    "deleted": {},
    "leased": {},
    "ready": {},
}


def fill(db, app, receiver):
    """Each subscription has a path of its name and, under `standard`, a workspace too. Returns their secrets."""
    for name in "exhausted", "replayed", "ordered", "broken", "automcp", "hermes":
        receiver.reply(Reply(500, body=b"out of order"), f"/{name}")
    receiver.reply(Reply(hang=True), "/leased")
    made = {name: app.subscribe(f"{receiver.url}/{name}", name, **fields) for name, fields in SUBSCRIPTIONS.items()}
    secrets = {name: [subscription["secret"]] for name, subscription in made.items()}
    agent = Agent(db).authorise()
    secrets["automcp"] = [app.subscribe(f"{receiver.url}/automcp", agent.workspace, contract="automcp")["secret"]]
    secrets["hermes"] = ["the secret of the agent's route, long enough"]
    agent.provision(app, f"{receiver.url}/hermes", secrets["hermes"][0])

    def path(name):
        return f"/v1/workspaces/{name}/subscriptions/{made[name]['id']}"

    def act(name, verb):
        return answer(app.api.post(f"{path(name)}/{verb}", json={}), 200)

    def publish(name, numbers=(1, 2, 3)):
        for number in numbers:
            db.advance(0.001)
            app.publish(f'{{"n":  {number}, "é": 1.0}}', "test.event", name, str(number), "a")

    secrets["rotating"].append(act("rotating", "rotate-secret")["secret"])
    act("rotating", "test")
    answer(app.api.patch(path("rotating"), json={"eventTypes": ["test.event"]}), 200)
    for name in "paused", "resumed":
        act(name, "pause")
    for name in set(made) - {"broken", "leased", "ready"}:
        publish(name)
    publish("broken", range(1, 24))
    act("disabled", "disable")
    publish("disabled", [4])
    assert app.api.delete(path("deleted")).status_code == 204
    agent.publish_run_event()
    agent.publish_task_event()
    app.dispatch()
    answer(app.api.put("/v1/retention", json={"days": 3650}), 200)

    publish("leased")
    with ThreadPoolExecutor() as threads:
        expected = len(receiver.requests) + 3
        threads.submit(app.wake)
        receiver.wait_for(expected)
        app.kill()
    app.start()

    # In SQL, since over HTTP a replay starts a run.
    db.execute("select hookspin.replay_delivery('api', 'replayed', %s)", [app.deliveries("replayed")[0]["id"]])
    for name in "leased", "paused":
        answer(app.api.post(f"/v1/workspaces/{name}/deliveries/{app.deliveries(name)[0]['id']}/cancel"), 200)
    act("resumed", "resume")
    publish("ready")
    publish("rotating", [4])
    agent.publish_run_event()
    agent.publish_task_event()
    return secrets


def answers(db, app):
    paths = ["/v1/retention"]
    for workspace in db.column("select distinct workspace_id from hookspin.event_info order by 1"):
        paths += [f"/v1/workspaces/{workspace}/{things}" for things in ("subscriptions", "events", "deliveries")]
        paths.append(f"/v1/workspaces/{workspace}/events/{app.api.get(paths[-2]).json()['data'][0]['id']}")
        deliveries = app.deliveries(workspace)
        for delivery in deliveries[:2] + deliveries[2:][-1:]:
            paths.append(f"/v1/workspaces/{workspace}/deliveries/{delivery['id']}/attempts")
    return {path: answer(app.api.get(path), 200) for path in paths}


with Cluster() as cluster, cluster.create_database() as db, Receiver() as receiver, tempfile.TemporaryDirectory() as d:
    db.freeze(datetime(2026, 6, 1, tzinfo=UTC))
    with App(db, Path(d), {"sealing_key": SEALING_KEY}) as app:
        secrets = fill(db, app, receiver)
        seen = {"at": db.now().isoformat(), "receiver": receiver.url, "sealingKey": SEALING_KEY, "secrets": secrets}
        rows = "select to_json(row) from hookspin.{} as row order by row::text"
        seen |= {view: db.column(rows.format(view)) for view in VIEWS} | answers(db, app)
    lines = [f"{json.dumps(name)}: {json.dumps(value)}" for name, value in seen.items()]
    (HERE / "seen.json").write_text("{\n" + ",\n".join(lines) + "\n}\n")
    dump = db.dump("--data-only", "--schema=hookspin", "--column-inserts", "--rows-per-insert=1000")
    (HERE / "data.sql").write_text(re.sub(r"(?m)^(\\(un)?restrict .*|--.*|)\n", "", dump))
    (HERE / "install.sql").write_text(builds.install_sql())
    print(db.rows("select workspace_id, stage, count(*) from hookspin.queue group by 1, 2 order by 1, 2"))

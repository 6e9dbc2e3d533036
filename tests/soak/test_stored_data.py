import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor

from standardwebhooks import Webhook

from support.app import answer
from support.receiver import Reply
from support.waiting import wait_until
from support.worker import DELIVERIES

SUBSCRIPTIONS = {
    "succeeds": {"headers": {"x-token": "sealed too"}},
    "exhausts": {"retrySchedule": []},
    "retries": {"retrySchedule": [3600], "ordered": True},
    "paused": {},
    "disabled": {},
    "hangs": {},
    "unclaimed": {},
}


def post(app, workspace, path):
    response = app.api.post(f"/v1/workspaces/{workspace}/{path}", json={})
    assert response.is_success, response.text
    return response.json()


def states(db):
    return Counter(db.rows(f"select workspace_id, coalesce(ending, stage) as state from ({DELIVERIES}) as delivery"))


def contents(db):
    tables = db.column("select tablename from pg_tables where schemaname = 'hookspin'")
    return {table: db.column(f"select stored::text from hookspin.{table} as stored order by 1") for table in tables}


def load_every_state(app, receiver, threads):
    """Each subscription has a workspace and a path of its name. Returns the subscriptions."""
    receiver.reply(500, "/exhausts")
    receiver.reply(500, "/retries")
    receiver.reply(Reply(hang=True), "/hangs")
    created = {name: app.subscribe(f"{receiver.url}/{name}", name, **fields) for name, fields in SUBSCRIPTIONS.items()}
    post(app, "succeeds", f"subscriptions/{created['succeeds']['id']}/rotate-secret")

    def publish_two(name):
        for number in 1, 2:
            app.publish(str(number), workspace=name, idempotency_key=str(number), ordering_key="a")

    for name in "succeeds", "exhausts", "retries", "paused", "disabled":
        publish_two(name)
    post(app, "paused", f"subscriptions/{created['paused']['id']}/pause")
    post(app, "disabled", f"subscriptions/{created['disabled']['id']}/disable")
    app.dispatch()
    # In SQL, since over HTTP a replay starts a run that could still be claiming below.
    app.db.execute("select hookspin.replay_delivery('api', 'exhausts', %s)", [app.deliveries("exhausts")[0]["id"]])
    app.dispatch()

    publish_two("hangs")
    threads.submit(app.wake)
    wait_until(lambda: sum(request.path == "/hangs" for request in receiver.requests) == 2, "the hanging requests")
    app.kill()
    publish_two("unclaimed")
    return created


def test_a_ledger_in_every_state_is_restored_migrated_under_load_and_delivered(db, empty_db, start_app, receiver):
    threads = ThreadPoolExecutor()
    # No lease expires and no retry comes due, however slow the machine.
    db.freeze()
    subscriptions = load_every_state(start_app(), receiver, threads)
    assert states(db) == {
        ("succeeds", "delivered"): 2,
        ("exhausts", "exhausted"): 2,
        ("retries", "waiting"): 1,
        ("retries", "blocked"): 1,
        ("paused", "ready"): 2,
        ("disabled", "subscription_disabled"): 2,
        ("hangs", "leased"): 2,
        ("unclaimed", "ready"): 2,
    }

    # Another server would have other owners, so the grants are left for the migration to make.
    restored = empty_db
    restored.restore(db, "--no-owner", "--no-privileges")
    restored.migrate()
    assert contents(restored) == contents(db)

    for name in subscriptions:
        receiver.reply(200, f"/{name}")
    receiver.requests.clear()
    app = start_app(db=restored)
    stop = threading.Event()

    def keep_dispatching():
        while not stop.is_set():
            answer(app.wake(), 200)

    runs = [threads.submit(keep_dispatching) for _ in range(2)]
    try:
        app.publish("3", workspace="retries", ordering_key="a")
        for _ in range(3):
            restored.execute("select hookspin.publish('succeeds', 'a', n::text) from generate_series(1, 100) as n")
            restored.migrate()
        wait_until(lambda: states(restored)["succeeds", "delivered"] == 302 or runs[0].done(), "the new events")
    finally:
        stop.set()
    for run in runs:
        run.result()

    # A replay starts a run of its own, whose leases would expire if the clock moved after it.
    restored.advance(2 * 3600)
    for name in "paused", "disabled":
        post(app, name, f"subscriptions/{subscriptions[name]['id']}/resume")
    for name in "exhausts", "disabled":
        for delivery in app.deliveries(name):
            post(app, name, f"deliveries/{delivery['id']}/replay")
    app.publish("1", workspace="unclaimed", idempotency_key="1", ordering_key="a")
    app.dispatch()

    owed = dict.fromkeys(subscriptions, 2) | {"succeeds": 302, "retries": 3}
    wait_until(lambda: restored.one("select count(*) from hookspin.queue") == 0, "the queue to empty")
    assert states(restored) == {(name, "delivered"): count for name, count in owed.items()}
    assert Counter(request.path[1:] for request in receiver.requests) == owed | {"succeeds": 300}
    assert [request.json() for request in receiver.requests if request.path == "/retries"] == [1, 2, 3]
    for request in receiver.requests:
        # For one subscription this is the secret from before its rotation.
        Webhook(subscriptions[request.path[1:]]["secret"]).verify(request.body, request.headers)
        assert (request.headers.get("x-token") == "sealed too") == (request.path == "/succeeds")
    assert restored.one("select count(*) from hookspin.attempt_info where category = 'interrupted'") == 2

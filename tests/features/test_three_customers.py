"""An application's catalogue, and three customers who each use the command with their own token."""

import json
import signal

from standardwebhooks import Webhook

from support.receiver import Reply
from support.waiting import wait_until

EXAMPLE = {"order": {"id": 0, "total": 250, "note": "example"}}


def slack(request):
    """Refuses what an incoming webhook does."""
    message = request.json()
    texts = [block["text"] for block in message.get("blocks", [])]
    is_valid = message.get("text") and all(it["type"] == "plain_text" and 0 < len(it["text"]) <= 3000 for it in texts)
    return Reply(200, body=b"ok") if is_valid else Reply(400, body=b"invalid_blocks")


def test_large_orders_slack_and_a_relay_that_goes_away(app, db, cli, start_receiver, tmp_path):
    def run(*arguments, **env):
        result = cli("--json", *arguments, app=app, env=env)
        assert result.returncode == 0, result.stderr
        return json.loads(result.stdout)

    def customer(workspace):
        token = run("token", "-w", workspace, "--access", "manage")["token"]
        return lambda *arguments: run(*arguments, HOOKSPIN_API_KEY=token, HOOKSPIN_WORKSPACE=workspace)

    def order(number, total):
        for workspace in "large", "chat", "local":
            payload = {"order": {"id": number, "total": total, "note": "<!everyone>"}}
            app.publish(json.dumps(payload), "order.placed", workspace)
        app.dispatch()

    catalogue = {"eventTypes": [{"name": "order.placed", "description": "An order", "example": EXAMPLE}]}
    (tmp_path / "event-types.json").write_text(json.dumps(catalogue))
    assert run("event-types", "apply", "event-types.json")["added"] == ["order.placed"]
    large, chat, local = map(customer, ["large", "chat", "local"])
    shop, channel, localhost = start_receiver(), start_receiver(), start_receiver()

    [listed] = large("event-types", "list")["data"]
    only_large = ["--event-types", listed["name"], "--filter", '{"order": {"total": {"$gte": 100}}}']
    made = large("subscriptions", "create", shop.url, *only_large)
    assert large("subscriptions", "test", made["id"], "--type", "order.placed")["succeeded"]
    assert shop.requests[0].json() == EXAMPLE

    channel.reply(slack)
    assert "order.total: 250" in chat("preview", "template", "--template", "slack", "--type", "order.placed")["body"]
    chat("subscriptions", "create", channel.url, "--template", "slack")

    pulled = local("subscriptions", "create", "--pull")
    env = {"HOOKSPIN_URL": app.url, "HOOKSPIN_PULL_TOKEN": local("subscriptions", "pull-token", pulled["id"])["token"]}
    relay = cli.start("relay", f"{localhost.url}/hooks", env=env)
    order(1, 99)
    relay.wait_for_output(r"200 \S+ order.placed")
    localhost.close()
    relay.wait_for_output("nothing is listening")
    order(2, 100)
    relay.signal(signal.SIGTERM)
    assert relay.popen.wait(60) == 0
    db.advance(10 * 86400)
    order(3, 500)

    back = start_receiver()
    cli.start("relay", back.url.removeprefix("http://"), env=env)
    wait_until(lambda: len(app.deliveries("local", state="succeeded")) == 3, "the relay to catch up")
    verifier = Webhook(pulled["secret"])
    assert sorted(verifier.verify(it.body, it.headers)["order"]["id"] for it in localhost.requests + back.requests) == [
        1,
        2,
        3,
    ]
    assert {delivery["attemptCount"] for delivery in app.deliveries("local")} == {1}
    assert [request.json()["order"]["id"] for request in shop.requests] == [0, 2, 3]
    assert len(app.deliveries("chat", state="succeeded")) == 3
    assert all(b"&lt;!everyone&gt;" in request.body and b"<" not in request.body for request in channel.requests)

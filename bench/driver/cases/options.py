"""What a subscription's options cost: filters in publishing, and the rest in sending."""

import base64
import json
import secrets
from typing import Any

from driver.deployment import Deployment, deploy
from driver.lab import Lab, settle
from driver.measures import Drain, time_drain
from driver.report import at_most
from driver.stopwatch import median_milliseconds
from driver.traffic import EVENT_TYPE
from support.app import answer

SENDING: dict[str, dict[str, Any]] = {
    "no option": {},
    "a template": {"template": '{"text": "Order {{ payload.id }}", "first": {{ payload.lines[0] }}}'},
    "the Slack preset": {"template": "slack"},
    "Ed25519": {"signatureAlgorithm": "ed25519"},
    "a second signature": {
        "secondSignature": {"form": "svix", "secret": base64.b64encode(secrets.token_bytes(24)).decode()}
    },
    "the relay": {"pull": True},
}


def order(lines: int) -> str:
    """About 55 bytes a line."""
    listed = [{"sku": secrets.token_hex(6), "count": number, "price": 9.5} for number in range(lines)]
    return json.dumps({"id": 7, "order": {"total": 250, "shop": "b"}, "lines": listed})


def filters(lab: Lab) -> None:
    """publishing to ten subscriptions that have filters, against ten that have none"""
    with deploy(lab) as hookspin:
        for number in range(10):
            wanted = {"order": {"total": {"$gte": number}, "shop": {"$in": ["a", "b", "c"]}}}
            hookspin.app.subscribe(lab.receiver.group().url("filtered"), "filtered", filter=wanted)
            hookspin.app.subscribe(lab.receiver.group().url("plain"), "plain")
        for lines, count in (8, 200), (1000, 20), (16_000, 2):
            body = order(lines)

            def time(workspace: str, body: str = body, count: int = count) -> float:
                return median_milliseconds(lambda: hookspin.app.publish(body, EVENT_TYPE, workspace), count)

            rounds = [(time("plain"), time("filtered")) for _ in range(5)]
            plain, filtered = (sorted(times)[2] for times in zip(*rounds, strict=True))
            lab.report.add(f"Publish {len(body):,} bytes past ten filters", filtered, "ms", at_most(1.5, "none", plain))


def drain_with(hookspin: Deployment, settings: dict[str, Any], body: str, count: int) -> Drain:
    group, workspace, app = hookspin.lab.receiver.group(), secrets.token_hex(4), hookspin.app
    is_pulled = "pull" in settings
    path = f"/v1/workspaces/{workspace}/subscriptions"
    made = answer(app.api.post(path, json={"url": None if is_pulled else group.url(workspace), **settings}), 201)
    publish = "select count(hookspin.publish(%s::text, %s, %s::text)) from generate_series(1, %s)"
    hookspin.db.execute(publish, [workspace, EVENT_TYPE, body, count])
    settle(hookspin.db)
    if is_pulled:
        token = answer(app.api.post(f"{path}/{made['id']}/pull-token"), 201)["token"]
        hookspin.cli.start("relay", group.url(workspace), app=app, env={"HOOKSPIN_PULL_TOKEN": token})
    else:
        hookspin.wake()
    drain = time_drain(group, count, lambda: not hookspin.has_queue([workspace]), hookspin.meter())
    if not is_pulled:
        hookspin.stop_waking()
    return drain


def time_all(lab: Lab, lines: int, count: int, types: int) -> dict[str, tuple[float, str]]:
    body, figures = order(lines), {}
    with deploy(lab) as hookspin:
        for name, settings in SENDING.items():
            figures[f"Deliver with {name}"] = 1e6 / drain_with(hookspin, settings, body, count).rate, "µs each"

        api, workspace = hookspin.app.api, "/v1/workspaces/previews"
        event, *_ = (hookspin.app.publish(body, EVENT_TYPE, "previews") for _ in range(20))
        example = json.loads(order(8))
        catalogue = [
            {"name": f"thing.{number}.changed", "description": "Changed", "example": example} for number in range(types)
        ]
        calls: list[tuple[str, str, str, object, int]] = [
            ("apply the catalogue", "PUT", "/v1/event-types", {"eventTypes": catalogue}, 200),
            ("export the catalogue", "GET", "/v1/webhooks.json", None, 200),
            (
                "name the nearest type",
                "POST",
                f"{workspace}/subscriptions",
                {"pull": True, "eventTypes": ["thing"]},
                422,
            ),
            (
                "preview a template",
                "POST",
                f"{workspace}/templates/preview",
                {"template": "teams", "eventId": event},
                200,
            ),
            ("preview a filter", "POST", f"{workspace}/filters/preview", {"filter": {"id": 7}}, 200),
        ]
        for name, method, path, given, status in calls:

            def call(method: str = method, path: str = path, given: object = given, status: int = status) -> None:
                answer(api.request(method, path, json=given), status)

            figures[f"HTTP: {name}"] = median_milliseconds(call), "ms"
    return figures


def each_option(lab: Lab) -> None:
    """templates, signatures, the relay, previews and the catalogue, with bodies of 500 bytes and 55 KB"""
    small, large = time_all(lab, 8, lab.size(10_000), 20), time_all(lab, 1000, lab.size(1000), 2000)
    for name, (figure, unit) in large.items():
        print(f"  {name}: {small[name][0]:.3g} and {figure:.3g} {unit}")
        lab.report.add_feature(name, small[name][0], figure, unit)

"""Clients that other people's generators make from the OpenAPI document."""

import json
import subprocess
import sys

from support import builds

PYTHON = """
import sys
from hookspin_client import AuthenticatedClient
from hookspin_client.api.default import create_subscription, list_deliveries, list_event_outcomes, publish_event
from hookspin_client.models import CreateSubscriptionBody, PublishEventBody

url, key, receiver = sys.argv[1:]
client = AuthenticatedClient(url, token=key, raise_on_unexpected_status=True)
made = create_subscription.sync("acme", client=client, body=CreateSubscriptionBody(url=receiver, event_types=["a.*"]))
event = publish_event.sync("acme", client=client, body=PublishEventBody(type_="a.b", payload=[{"n": 1}]))
[delivery] = list_deliveries.sync("acme", client=client, event_id=event.id, limit=5).data
[outcome] = list_event_outcomes.sync("acme", event.id, client=client).data
assert delivery.subscription_id == made.id and outcome.delivery.id == delivery.id and made.secret
"""
TYPESCRIPT = """
import createClient from "openapi-fetch";
import type { paths } from "./hookspin.js";

const [baseUrl, key, url] = %s;
const client = createClient<paths>({ baseUrl, headers: { Authorization: `Bearer ${key}` } });
const params = { path: { workspace: "acme" } };
const made = await client.POST("/v1/workspaces/{workspace}/subscriptions", { params, body: { url } });
await client.POST("/v1/workspaces/{workspace}/events", { params, body: { type: "a.b", payload: [{ n: 1 }] } });
const query = { limit: 5 };
const listed = await client.GET("/v1/workspaces/{workspace}/deliveries", { params: { ...params, query } });
if (!made.data?.secret || listed.data?.data[0]?.subscriptionId !== made.data.id) throw new Error("no delivery");
const path = { workspace: "acme", id: made.data.id };
const body = { dryRun: true };
await client.POST("/v1/workspaces/{workspace}/subscriptions/{id}/recover", { params: { path }, body });
// @ts-expect-error An event needs a type.
await client.POST("/v1/workspaces/{workspace}/events", { params, body: { payload: 1 } });
"""


def test_a_python_client(app, receiver, tmp_path):
    document = f"{app.url}/v1/openapi.json"
    generate = ["-m", "openapi_python_client", "generate", "--url", document, "--meta", "none", "--fail-on-warning"]
    subprocess.run([sys.executable, *generate], cwd=tmp_path, check=True)
    subprocess.run([sys.executable, "-c", PYTHON, app.url, app.api_key, receiver.url], cwd=tmp_path, check=True)
    assert receiver.wait_for(1)[0].json() == [{"n": 1}]


def test_a_typescript_client(app, receiver, tmp_path):
    modules = builds.ROOT / "node_modules"
    (tmp_path / "node_modules").symlink_to(modules)
    (tmp_path / "use.mts").write_text(TYPESCRIPT % json.dumps([app.url, app.api_key, receiver.url]))
    for command in [
        [modules / ".bin/openapi-typescript", f"{app.url}/v1/openapi.json", "-o", "hookspin.d.ts"],
        [modules / ".bin/tsc", "--strict", "--module", "nodenext", "--target", "es2022", "--skipLibCheck", "use.mts"],
        ["node", "use.mjs"],
    ]:
        subprocess.run(command, cwd=tmp_path, check=True)
    assert receiver.wait_for(1)[0].json() == [{"n": 1}]

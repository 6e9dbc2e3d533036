"""Plants marked secrets and response text, and looks for them wherever they must not be."""

import base64

from support.app import KEYS, answer
from support.database import WORKER_PASSWORD
from support.postgres import Cluster
from support.receiver import Reply

KEY_BYTES = b"planted-signing-key-0123456789ab"
SECRET = "whsec_" + base64.b64encode(KEY_BYTES).decode()
HEADER = "planted-header-value"
RESPONSE = "planted-response-text"
PATH = "planted-path"
QUERY = "planted-query"
PAYLOAD = "planted-payload"


def found(markers, places):
    return [(marker, name) for name, text in places.items() for marker in markers if marker in text]


def test_secrets_and_response_text_are_nowhere_to_be_found(start_app, receiver):
    # With every statement and parameter in its log, this shows that the database never even sees a secret.
    with Cluster({"log_statement": "all"}) as cluster, cluster.create_database() as db:
        app = start_app(db=db)
        replies = [
            Reply(body=RESPONSE.encode()),
            Reply(500, {"x-debug": RESPONSE, "retry-after": RESPONSE}, RESPONSE.encode()),
            Reply(302, {"location": f"{receiver.url}/{RESPONSE}"}),
            Reply(raw=f"{RESPONSE}\r\n\r\n".encode()),
            Reply(raw=f"HTTP/1.1 400 {RESPONSE}\r\ncontent-length: 0\r\n\r\n".encode()),
        ]
        for number, reply in enumerate(replies):
            receiver.reply(reply, f"/{PATH}/{number}")
            url = f"{receiver.url}/{PATH}/{number}?token={QUERY}"
            subscription = app.subscribe(url, secret=SECRET, headers={"authorization": HEADER})
        subscriptions = "/v1/workspaces/acme/subscriptions"
        rotated = answer(app.api.post(f"{subscriptions}/{subscription['id']}/rotate-secret"), 200)["secret"]
        token = answer(app.api.post("/v1/workspaces/acme/tokens", json={"access": "read"}), 201)["token"]
        db.freeze()
        app.publish(f'"{PAYLOAD}"')
        assert app.dispatch()["claimed"] == len(replies)
        assert {request.headers["authorization"] for request in receiver.requests} == {HEADER}

        refusals = [
            app.api.post(subscriptions, json={"url": url, "secret": SECRET + "!"}),
            app.api.post(subscriptions, json={"url": url, "headers": {"authorization": HEADER + "\r\nx: y"}}),
            app.api.post(subscriptions, json={"url": url, "headers": f"authorization: {HEADER}"}),
            app.api.post(subscriptions, json={"url": f"https://user:{HEADER}@hooks.example.com/{PATH}?{QUERY}"}),
            app.api.post(
                subscriptions, content=f'{{"secret": "{SECRET}"', headers={"content-type": "application/json"}
            ),
            app.client(app.worker_key).get(subscriptions),
            app.client(token).post(subscriptions, json={"url": url}),
            app.http.post("/dispatch", headers={"x-webhook-worker-key": app.api_key}),
        ]
        paths = ["/metrics", "/health", "/v1/overview", subscriptions, "/v1/workspaces/acme/events"]
        paths += [f"/v1/workspaces/acme/deliveries/{item['id']}/attempts" for item in app.deliveries()]
        paths += [f"/v1/workspaces/acme/events/{app.deliveries()[0]['eventId']}"]
        owners, operators = (
            "".join(client.get(path).raise_for_status().text for path in paths) for client in (app.api, app.operator)
        )
        stored = {"pg_dump": db.dump(), "the database's log": cluster.log, "the API key's answers": owners}
        cluster.stop()
        refusals += [app.wake(), app.api.get("/health"), app.api.get(subscriptions)]
        cluster.start()

    assert [response.status_code for response in refusals if not response.is_error] == []
    errors = "".join(response.text for response in refusals)
    shown = {"the log": app.log, "errors": errors, "the operator's answers": operators}
    keys = [KEY_BYTES.decode(), KEY_BYTES.hex(), *(secret.removeprefix("whsec_") for secret in (SECRET, rotated))]
    assert found([*keys, *KEYS.values(), token, WORKER_PASSWORD, HEADER, RESPONSE], stored | shown) == []
    assert found([PATH, QUERY, PAYLOAD], shown) == []
    assert f":{cluster.port}" not in errors
    # The search does work: the ledger rightly holds the URL and the payload.
    assert len(found([PATH, QUERY, PAYLOAD], stored)) == 9


def test_a_damaged_body_does_not_go_to_another_workspace(app, db, receiver):
    for workspace in "a", "b", "c":
        app.subscribe(f"{receiver.url}/{workspace}", workspace)
        app.publish("1", workspace=workspace)
    db.execute("update hookspin.events set body = workspace_id || chr(30) || workspace_id")
    app.dispatch()
    assert {request.path[-1]: request.body for request in receiver.wait_for(3)} == {
        workspace: f"{workspace}\x1e{workspace}".encode() for workspace in "abc"
    }

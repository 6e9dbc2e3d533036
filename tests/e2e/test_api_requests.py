"""Publishing over HTTP, and what the API does with bad input."""

import json
import socket
from concurrent.futures import ThreadPoolExecutor
from urllib.parse import quote

from standardwebhooks import Webhook

from support.app import answer
from support.problems import problem

EVENTS = "/v1/workspaces/acme/events"
SUBSCRIPTIONS = "/v1/workspaces/acme/subscriptions"
MIB = 1024 * 1024


def event(payload, type="a.b"):
    return f'{{"type": {json.dumps(type)}, "payload": {payload}}}'


def test_a_published_payload_arrives_byte_for_byte_with_no_scheduler(app, receiver):
    verifier = Webhook(app.subscribe(receiver.url)["secret"])
    payloads = [
        '{"z":1,  "a":1.10,"n":9007199254740993}',
        '["🎉", "\u2028", "\\u0000", "\\ud800", 1e999]',
        "null",
        "[" * 128 + "]" * 128,
        json.dumps("x" * (MIB - 2)),
    ]
    sent = {answer(app.api.post(EVENTS, content=event(payload)), 202)["id"]: payload for payload in payloads}
    # This one is saved as a Windows editor would save it.
    batch = '\ufeff{"events": [\r\n' + ",\r\n".join(map(event, payloads)) + "]}\r\n"
    ids = [item["id"] for item in answer(app.api.post(f"{EVENTS}/batch", content=batch), 202)["data"]]
    sent |= zip(ids, payloads, strict=True)

    requests = receiver.wait_for(len(sent))
    assert {request.headers["webhook-id"]: request.body.decode() for request in requests} == sent
    for request in requests:
        verifier.verify(request.body, request.headers)


def test_a_repeated_key_stores_one_event_and_a_batch_is_all_or_nothing(app, db):
    def publish(payload):
        return app.api.post(EVENTS, content=event(payload), headers={"Idempotency-Key": "order-1"})

    def publish_batch(*events, **headers):
        return app.api.post(f"{EVENTS}/batch", json={"events": events}, headers=headers)

    with ThreadPoolExecutor() as pool:
        [first] = {answer(response, 202)["id"] for response in pool.map(publish, ["1"] * 6)}
    problem(publish("2"), 409, "idempotency key")

    plain = {"type": "a.b", "payload": 1}
    repeated = {**plain, "idempotencyKey": "order-1"}
    problem(publish_batch(plain, {**repeated, "payload": 2}), 409, "events[1]: this idempotency key")
    problem(publish_batch(plain, plain, {**plain, "type": "no spaces"}), 422, "events[2]: an event type")
    problem(publish_batch(*[plain] * 1001), 413, "1000")
    for key in ("", "k" * 251):
        problem(publish_batch(plain, **{"Idempotency-Key": key}), 422, "1 to 250 bytes")
    assert db.one("select count(*) from hookspin.events") == 1

    stored, again = (answer(publish_batch(repeated, *[plain] * 999, **{"Idempotency-Key": "b"}), 202) for _ in "12")
    assert stored == again and stored["data"][0]["id"] == first
    assert db.one("select count(*) from hookspin.events") == 1000


def test_cr_lf_and_nul_are_refused_in_every_name_value_type_and_id(app, db, receiver):
    plain = {"type": "a.b", "payload": 1}
    for character in "\r\n\0":
        bad = f"a{character}forged-line"
        for fields in [{"headers": {bad: "1"}}, {"headers": {"a": bad}}, {"eventTypes": [bad]}]:
            problem(app.api.post(SUBSCRIPTIONS, json={"url": receiver.url, **fields}), 422)
        problem(app.api.post(EVENTS, json={**plain, "type": bad}), 422)
        for field in "type", "idempotencyKey", "orderingKey":
            problem(app.api.post(f"{EVENTS}/batch", json={"events": [{**plain, field: bad}]}), 422)
        problem(app.api.post(f"/v1/workspaces/{quote(bad)}/events", json=plain), 422)
        problem(app.api.post(f"/v1/workspaces/{quote(bad)}/subscriptions", json={"url": receiver.url}), 422)
        problem(app.api.get(f"{EVENTS}/{quote(bad)}"), 404, "UUID")

    assert db.one("select (select count(*) from hookspin.events) + (select count(*) from hookspin.subscriptions)") == 0
    assert "forged-line" not in app.log


def test_the_deepest_json_that_the_parser_takes_does_not_overflow_the_stack(app):
    for depth in 126, 5000:
        for nested in "[" * depth + "]" * depth, '{"a":' * depth + "1" + "}" * depth:
            body = f'{{"resourceVersion": {nested}}}'
            assert app.api.post("/v1/workspaces/acme/run-events", content=body).status_code in (400, 422)


def test_a_bad_request_gets_a_problem_that_names_the_cause(start_app, db):
    app = start_app(exempt_origins=None)
    for body, status, cause in [
        ("type=a", 400, "JSON object"),
        (event("{nope}"), 400, "not JSON"),
        (event("1") + "x", 400, "not JSON"),
        (b'{"type": "\xff"}', 400, "UTF-8"),
        ("", 422, "`type`"),
        ('{"type": "a"}', 422, "`payload`"),
        ('{"type": 1, "payload": 1}', 422, "type: invalid type"),
        ('{"type": "a", "payload": 1, "ordering_key": "k"}', 422, "`orderingKey`"),
        ('{"type": "a", "payload": 1, "orderingKey": "a\\nb"}', 422, "ordering key"),
        (event("1", type="a\r\nforged-line"), 422, "event type"),
        (event("1", type="a\0b"), 422, "NUL"),
        (event("[" * 129 + "]" * 129), 422, "128 levels"),
        (event("[" * 400_000 + "]" * 400_000), 422, "128 levels"),
        (event(json.dumps("x" * (MIB - 1))), 413, "1 MiB"),
    ]:
        problem(app.api.post(EVENTS, content=body), status, cause)

    url = "https://hooks.example.com/"
    for fields, cause in [
        ({"url": "https://2130706433/"}, "IP address"),
        ({"url": "https://0x7f.1/"}, "IP address"),
        ({"url": "https://[::ffff:127.0.0.1]/"}, "IP address"),
        ({"url": "https://a@b.com/"}, "user name"),
        ({"url": "https://a.com\\b"}, "backslash"),
        ({"url": "https://x.spin.internal/"}, "special-use"),
        ({"url": "https://self.alt/"}, "special-use"),
        ({"url": url + "x" * 2048}, "2048"),
        ({"contract": "svix"}, "standard"),
        ({"contract": "hermes"}, "/connections/"),
        ({"secret": "too short"}, "whsec_"),
        ({"contract": "automcp", "secret": app.worker_key}, "must differ"),
        ({"headers": {"a\r\nforged-line": "1"}}, "header name"),
        ({"headers": {"a": "1\r\nforged-line: 2"}}, "printable"),
        ({"headers": {"a": "\0"}}, "printable"),
        ({"headers": {"Webhook-Signature": "1"}}, "reserved"),
        ({"headers": {"a": "1", "A": "2"}}, "twice"),
        ({"headers": {"a": "x" * 8192}}, "8192 bytes"),
        ({"headers": {f"h{number}": "" for number in range(21)}}, "20 headers"),
        ({"description": "\0"}, "NUL"),
        ({"retrySchedule": [0]}, "retrySchedule"),
        ({"rateLimit": {"count": "many", "perSeconds": 1}}, "rateLimit.count"),
    ]:
        problem(app.api.post(SUBSCRIPTIONS, json={"url": url, **fields}), 422, cause)

    for path, status, cause in [
        ("/v1/nothing", 404, "openapi.json"),
        ("/v1/operator-tokens", 405, "POST"),
        (f"{SUBSCRIPTIONS}/7", 404, "UUID"),
        (f"{SUBSCRIPTIONS}?limit=251", 422, "250"),
        (f"{SUBSCRIPTIONS}?limit=ten", 422, "limit"),
        (f"{SUBSCRIPTIONS}?cursor=made-up", 422, "cursor"),
        (f"{SUBSCRIPTIONS}?{'x' * 4096}", 414, "4096"),
        ("/v1/workspaces/%FF/subscriptions", 400, "UTF-8"),
        ("/v1/workspaces/a%00/subscriptions", 422, "NUL"),
    ]:
        problem(app.api.get(path), status, cause)
    problem(app.api.post("/v1/workspaces/a%0Aforged-line/events", content=event("1")), 422, "workspace id")
    problem(app.api.post(EVENTS, content=event("1"), headers={"Idempotency-Key": "k" * 8193}), 431, "8192")

    # Neither of these sends its whole body, so an answer shows that the component did not wait for it.
    head = f"POST {EVENTS} HTTP/1.1\r\nHost: x\r\nAuthorization: Bearer "
    for request, status in [
        (f"{head}{app.api_key}\r\nContent-Length: {1024 * MIB}\r\n\r\n", b"413"),
        (f"{head}{app.api_key}\r\nTransfer-Encoding: chunked\r\n\r\nFFFFFF\r\n{' ' * (MIB + 16385)}", b"413"),
        (f"{head}wrong\r\nContent-Length: 100\r\n\r\n", b"401"),
    ]:
        with socket.create_connection(("127.0.0.1", app.port), timeout=60) as connection:
            connection.sendall(request.encode())
            assert connection.recv(100).split()[1] == status

    assert db.one("select (select count(*) from hookspin.events) + (select count(*) from hookspin.subscriptions)") == 0
    assert "forged-line" not in app.log

    for spelling in [" HTTPS://Bücher.Example.COM.:443/In\n", "https://xn--bcher-kva.example.com/In"]:
        assert app.subscribe(spelling)["url"] == "https://xn--bcher-kva.example.com/In"

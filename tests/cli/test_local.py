"""Commands that need neither a database nor the component."""

import hashlib
import hmac
import subprocess
import time
from datetime import UTC, datetime

import httpx
from standardwebhooks import Webhook

from support import tls
from support.processes import free_port
from support.receiver import Reply

SECRET = "whsec_" + "c2VjcmV0" * 5


def test_keygen_makes_five_different_long_keys(cli):
    first, second = (dict(line.split("=") for line in cli("keygen").stdout.splitlines()) for _ in range(2))
    assert set(first) == {f"SPIN_VARIABLE_{name}_KEY" for name in ("WORKER", "API", "OPERATOR", "PUBLISH", "SEALING")}
    assert len({key for key in [*first.values(), *second.values()] if len(key) >= 32}) == 10


def test_listen_verifies_each_contract_and_rejects_the_rest(cli):
    listener = cli.start("listen", env={"WEBHOOK_SIGNING_SECRET": f"'{SECRET}'\r"})
    url = listener.wait_for_output(r"\AListening on (\S+)\n")[1]
    body, now = '{"text":\n"\x9b2J"}', int(time.time())

    def standard(at):
        signature = Webhook(SECRET).sign("id-1", datetime.fromtimestamp(at, UTC), body)
        return {"webhook-id": "id-1", "webhook-timestamp": str(at), "webhook-signature": f"v1,b2xk {signature}"}

    digest = hmac.new(SECRET.encode(), f"{now}.{body}".encode(), hashlib.sha256).hexdigest()
    signed = [
        standard(now),
        {"AutoMCP-Signature": f"t={now},v1=00,v1={digest}"},
        {"X-Webhook-Signature-V2": digest, "X-Webhook-Timestamp": str(now), "X-Request-ID": "id-2"},
    ]
    requests = [(headers, text) for text in (body, body + " ") for headers in signed]
    requests += [(standard(now - 3600), body), ({}, body)]
    with httpx.Client(trust_env=False, verify=False) as client:
        statuses = [client.post(url, headers=headers, content=text).status_code for headers, text in requests]

    assert statuses == [204] * 3 + [401] * 5
    lines = listener.output.splitlines()[1:]
    assert [line.split()[0] for line in lines] == ["verified"] * 3 + ["rejected"] * 5
    assert lines[0] == r'verified id-1 {"text": "\u009b2J"}'
    assert "five minutes" in lines[6]


def test_listen_shows_each_event_of_a_batch_and_takes_the_largest(cli, app):
    listener = cli.start("listen", env={"WEBHOOK_SIGNING_SECRET": SECRET})
    url = listener.wait_for_output(r"\AListening on (\S+)\n")[1]
    cli(
        "subscriptions",
        "create",
        url,
        "--workspace",
        "acme",
        "--batch",
        "10",
        "--secret-from-env",
        app=app,
        env={"WEBHOOK_SIGNING_SECRET": SECRET},
    )
    small = [app.publish(f'{{"n": {number}}}') for number in range(2)]
    app.publish('"' + "x" * (2**20 - 2) + '"')
    assert app.dispatch()["succeeded"] == 3
    assert f'a batch of 2\n  {small[0]} test.event {{"n": 0}}\n  {small[1]} test.event {{"n": 1}}\n' in listener.output


def test_completions_are_valid_shell(cli):
    script = cli("completions", "bash").stdout
    assert "rotate-secret" in script
    subprocess.run(["bash", "-n"], input=script, text=True, check=True)


def test_a_wrong_address_is_named_and_a_redirect_is_not_followed(cli, receiver):
    receiver.script(Reply(307, {"location": f"{receiver.url}/elsewhere"}), Reply(200, body=b"<html>"))
    for url, code, cause in [
        (None, 2, "set the HOOKSPIN_URL"),
        ("localhost:3000", 2, "starts with https://"),
        (f"http://127.0.0.1:{free_port()}", 6, "no answer from"),
        (f"{receiver.url}/prefix/", 1, "answered 307"),
        (f"{receiver.url}/prefix", 1, "did not answer with JSON"),
    ]:
        result = cli("whoami", env={"HOOKSPIN_URL": url, "HOOKSPIN_API_KEY": "key"})
        assert (result.returncode, result.stdout) == (code, "")
        assert cause in result.stderr
    assert [request.path for request in receiver.requests] == ["/prefix/v1/caller"] * 2


def test_the_component_is_reached_over_verified_https(cli, start_receiver):
    server = start_receiver("http/1.1")
    server.reply(Reply(body=b'{"kind": "api"}'))
    env = {"HOOKSPIN_URL": server.url, "HOOKSPIN_API_KEY": "key"}
    assert "certificate" in cli("whoami", env=env).stderr
    assert server.requests == []
    assert cli("whoami", env=env | {"SSL_CERT_FILE": str(tls.authority_file())}).stdout.split() == ["kind", "api"]

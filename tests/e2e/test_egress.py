"""The egress check and the network guard. These tests own the port that the check's probe goes to."""

from pathlib import Path

import pytest

from support.app import LOOPBACK, RUNTIME_CONFIG, answer
from support.outcomes import delivery

DEFAULTS = dict.fromkeys(LOOPBACK)
PUBLIC_LOOKING_NAME = "receiver.hookspin.corp"


@pytest.fixture
def port_443(start_receiver):
    try:
        return start_receiver("http/1.1", port=443)
    except OSError as error:
        pytest.skip(f"cannot listen on 127.0.0.1:443: {error}")


@pytest.fixture
def loopback_url(port_443, tmp_path, monkeypatch):
    """A URL that passes every rule, and whose name the runtimes started after this resolve to port_443."""
    library = next(Path("/usr").glob("lib*/*/libnss_wrapper.so"), None)
    if not library:
        pytest.skip("nss_wrapper is not installed")
    hosts = tmp_path / "hosts"
    hosts.write_text(f"127.0.0.1 {PUBLIC_LOOKING_NAME}\n")
    monkeypatch.setenv("LD_PRELOAD", str(library))
    monkeypatch.setenv("NSS_WRAPPER_HOSTS", str(hosts))
    return f"https://{PUBLIC_LOOKING_NAME}/hooks"


def test_the_defaults_send_nothing_until_the_host_guards_private_addresses(start_app, db, port_443, loopback_url):
    unguarded = start_app(**DEFAULTS)
    subscription = unguarded.subscribe(loopback_url)
    unguarded.publish()

    test_event = unguarded.api.post(f"/v1/workspaces/acme/subscriptions/{subscription['id']}/test")
    for response in unguarded.wake(), unguarded.api.get("/health"), test_event:
        assert "--runtime-config-file runtime-config.toml" in answer(response, 503)["detail"]
    assert delivery(db, subscription).attempt_count == 0
    assert "--runtime-config-file" in unguarded.log
    assert not any("webhook-id" in request.headers for request in port_443.requests)
    probes = port_443.connections
    assert probes > 0

    guarded = start_app(runtime_config=RUNTIME_CONFIG, **DEFAULTS)
    assert answer(guarded.api.get("/health"), 200)["egress"] == "guarded"
    assert guarded.dispatch() == {"claimed": 1, "succeeded": 0, "failed": 1}
    rejected = delivery(db, subscription)
    assert (rejected.standing, rejected.attempts) == ("refused", [["destination_rejected", None]])
    assert port_443.connections == probes


def test_the_operator_can_allow_a_port_and_the_guard_still_holds(start_app, db, start_receiver, loopback_url):
    receiver = start_receiver("http/1.1")
    url = loopback_url.replace("/hooks", f":{receiver.port}/hooks")
    refusal = start_app(**DEFAULTS).api.post("/v1/workspaces/acme/subscriptions", json={"url": url})
    assert "port 443, or another that the operator allows" in answer(refusal, 422)["detail"]

    allowed = {"allowed_ports": f"8443, {receiver.port}", "allowed_host2": f"https://*:{receiver.port}"}
    app = start_app(runtime_config=RUNTIME_CONFIG, **DEFAULTS | allowed)
    subscription = app.subscribe(url)
    app.publish()
    app.dispatch()
    assert (delivery(db, subscription).attempts, receiver.connections) == ([["destination_rejected", None]], 0)


def test_an_allowlist_stands_in_for_the_guard_only_when_the_operator_says_so(start_app, db, port_443, receiver):
    only_the_receiver = DEFAULTS | {"allowed_host": receiver.url}
    assert "set the egress variable to allowlist" in answer(start_app(**only_the_receiver).wake(), 503)["detail"]
    admits_anything = start_app(**DEFAULTS | {"egress": "allowlist"})
    assert "nothing is sent" in answer(admits_anything.wake(), 503)["detail"]
    probes = port_443.connections

    app = start_app(**only_the_receiver | {"egress": "allowlist", "exempt_origins": receiver.url})
    app.subscribe(receiver.url)
    app.publish()
    assert app.dispatch()["succeeded"] == 1
    assert port_443.connections == probes


def test_the_guard_has_no_exception_for_an_exempt_origin(start_app, db, receiver):
    url = f"http://localhost:{receiver.port}"
    variables = DEFAULTS | {"egress": "allowlist", "allowed_host": url, "exempt_origins": url}
    app = start_app(runtime_config=RUNTIME_CONFIG, **variables)
    subscription = app.subscribe(url)
    app.publish()

    assert app.dispatch()["failed"] == 1
    assert (delivery(db, subscription).attempts, receiver.connections) == ([["destination_rejected", None]], 0)


def test_open_egress_makes_no_probe_and_warns(app, port_443):
    app.dispatch()

    assert "egress is open" in app.log
    assert any("egress" in warning for warning in answer(app.api.get("/health"), 200)["warnings"])
    assert port_443.connections == 0

"""Schemathesis calls every documented route, and checks each answer against the OpenAPI document."""

import secrets
import subprocess
import sys
import time
import uuid

import jwt

# Requests that fit the document may still be refused, since rules such as the URL policy are not in it.
CHECKS = [
    "not_a_server_error",
    "status_code_conformance",
    "content_type_conformance",
    "response_headers_conformance",
    "response_schema_conformance",
    "negative_data_rejection",
    "unsupported_method",
    "allow_header_conformance",
]

# Real ids let generated requests get past the 404s. Deleting gets generated ids, which leaves the real ones in place.
CONFIG = """
headers = {{ Authorization = "Bearer {api_key}", X-Webhook-Worker-Key = "{worker_key}" }}

[[operations]]
include-path = "/dispatch"
parameters = {{ linger = "0" }}

[[operations]]
include-path-regex = "^/rpc/"
headers = {{ Authorization = "Bearer {user_token}" }}

[[operations]]
include-path-regex = "/subscriptions/"
exclude-method = "DELETE"
parameters = {{ "path.workspace" = "acme", "path.id" = "{subscription_id}" }}

[[operations]]
include-path-regex = "/deliveries"
parameters = {{ "path.workspace" = "acme", "path.id" = "{delivery_id}" }}

[[operations]]
include-path-regex = "/events"
include-method = "GET"
parameters = {{ "path.workspace" = "acme", "path.id" = "{event_id}" }}
"""


def test_no_route_fails_or_departs_from_the_document(start_app, receiver, tmp_path):
    jwt_key = secrets.token_urlsafe(32)
    # Generated URLs are stored, and the allowlist keeps anything from being sent to them.
    app = start_app(
        allowed_host=receiver.url,
        allowed_host2=None,
        exempt_origins=receiver.url,
        jwt_key=jwt_key,
        jwt_issuer="tests",
        # Some generated calls start a run that lingers, and this ends it soonest.
        run_seconds=15,
    )
    subscription_id = app.subscribe(receiver.url)["id"]
    event_id = app.publish()
    app.dispatch()
    claims = {"iss": "tests", "aud": "authenticated", "role": "authenticated", "sub": str(uuid.uuid4())}
    (tmp_path / "schemathesis.toml").write_text(
        CONFIG.format(
            api_key=app.api_key,
            worker_key=app.worker_key,
            user_token=jwt.encode({**claims, "exp": int(time.time()) + 3600}, jwt_key),
            subscription_id=subscription_id,
            event_id=event_id,
            delivery_id=app.deliveries()[0]["id"],
        )
    )
    command = [
        sys.executable,
        "-m",
        "schemathesis.cli",
        "run",
        f"{app.url}/v1/openapi.json",
        "--no-color",
        "--no-shrink",
    ]
    command += [
        "--checks",
        ",".join(CHECKS),
        "--phases",
        "examples,coverage,fuzzing",
        "--seed",
        "1",
        "--max-examples",
        "10",
    ]
    command += ["--generation-database", "none", "--suppress-health-check", "all", "--request-timeout", "60"]
    run = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    print(run.stdout, run.stderr)
    assert run.returncode == 0
    operations = sum(map(len, app.http.get("/v1/openapi.json").json()["paths"].values()))
    assert f"Tested: {operations}\n" in run.stdout

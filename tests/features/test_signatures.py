"""Ed25519, endpoint verification and second signatures, judged by their makers' own libraries."""

import base64
import secrets
import subprocess

import pytest
import stripe
import svix.webhooks
from standardwebhooks import Webhook, WebhookAsymmetric, WebhookVerificationError

from support import builds
from support.app import answer
from support.receiver import Reply

PAYLOAD = '{"name": "Zoë"}'


def next_request(app, receiver):
    app.publish(PAYLOAD)
    assert app.dispatch()["succeeded"] == 1
    return receiver.requests[-1]


def verifies(verifier, request):
    try:
        return verifier.verify(request.body, request.headers) == {"name": "Zoë"}
    except WebhookVerificationError:
        return False


def test_public_keys_are_published_and_rotate_and_no_private_key_is_shown(app, db, customer, receiver):
    made = app.subscribe(receiver.url)
    path, published = f"subscriptions/{made['id']}", f"/v1/public-keys/{made['id']}"
    assert app.http.get(published).status_code == 404
    first = answer(customer.post(f"{path}/rotate-secret", json={"signatureAlgorithm": "ed25519"}), 200)["secret"]
    second = answer(customer.post(f"{path}/rotate-secret", json={"graceSeconds": 60}), 200)["secret"]
    verifiers = [Webhook(made["secret"]), *(WebhookAsymmetric(made["id"], [key]) for key in (first, second))]

    def state():
        request = next_request(app, receiver)
        return answer(app.http.get(published), 200)["keys"], [verifies(verifier, request) for verifier in verifiers]

    assert state() == ([second, first], [True, True, True])
    db.advance(61)
    assert state() == ([second], [True, False, True])
    listed = answer(customer.get(f"{path}/secrets"), 200)["data"]
    assert [(it["publicKey"], it["expiresAt"] is None) for it in listed] == [(second, True), (None, False)]
    assert customer.post(f"{path}/end-old-secrets").status_code == 204
    assert state() == ([second], [False, False, True])
    assert answer(customer.get("audit"), 200)["data"][0]["action"] == "secret.grace_ended"
    assert not verifies(WebhookAsymmetric("another-endpoint", [second]), receiver.requests[-1])

    own = app.subscribe(receiver.url, "other", secret="whsk_" + base64.b64encode(secrets.token_bytes(32)).decode())
    assert own["secret"].startswith("whpk_")


@pytest.mark.parametrize("algorithm", ["hmac", "ed25519"])
def test_nothing_is_sent_until_the_url_meets_a_challenge(app, customer, receiver, algorithm):
    template = '{"name": {{ payload.name[:9] }}}'
    made = app.subscribe(receiver.url, requireVerification=True, signatureAlgorithm=algorithm, template=template)
    path = f"subscriptions/{made['id']}"
    verifier = Webhook(made["secret"]) if algorithm == "hmac" else WebhookAsymmetric(made["id"], [made["secret"]])

    def meet(request):
        response = verifier.endpoint_verification_response(request.headers.get("webhook-challenge", ""))
        return Reply(204, {"webhook-challenge-response": response})

    app.publish(PAYLOAD)
    assert app.dispatch()["claimed"] == 0
    assert customer.post(f"{path}/test").status_code == 409
    receiver.script(
        200, lambda request: Reply(200, {"webhook-challenge-response": request.headers["webhook-challenge"]})
    )
    for cause in "no webhook-challenge-response", "is wrong":
        result = answer(customer.post(f"{path}/verify"), 200)
        assert not result["succeeded"] and cause in result["error"]
    assert len(app.deliveries(state="failed")) == 2
    assert app.dispatch()["claimed"] == 0

    receiver.reply(meet)
    assert answer(customer.post(f"{path}/verify"), 200)["succeeded"]
    *challenges, delivery = receiver.wait_for(4)
    assert len({request.headers["webhook-challenge"] for request in challenges}) == 3
    assert verifies(verifier, delivery) and "webhook-challenge" not in delivery.headers

    assert answer(customer.patch(path, json={"url": receiver.url}), 200)["verifiedAt"]
    assert answer(customer.patch(path, json={"url": f"{receiver.url}/new"}), 200)["verifiedAt"] is None
    app.publish()
    app.dispatch()
    assert len(receiver.requests) == 4
    assert len(answer(customer.get("audit?action=subscription.verified"), 200)["data"]) == 1


def svix_accepts(request, secret, _):
    headers = {name: value for name, value in request.headers.items() if name.startswith("svix-")}
    try:
        svix.webhooks.Webhook(secret).verify(request.body, headers)
    except svix.webhooks.WebhookVerificationError:
        return False
    return True


def stripe_accepts(request, secret, header):
    try:
        return stripe.WebhookSignature.verify_header(request.body.decode(), request.headers[header], secret, 300)
    except stripe.SignatureVerificationError:
        return False


def github_accepts(request, secret, header):
    script = 'import { verify } from "@octokit/webhooks-methods"; console.log(await verify(...process.argv.slice(1)))'
    command = ["node", "--input-type=module", "-e", script, secret, request.body.decode(), request.headers[header]]
    return subprocess.run(command, cwd=builds.ROOT, capture_output=True, text=True, check=True).stdout == "true\n"


@pytest.mark.parametrize(
    ("form", "given", "header", "accepts"),
    [
        ("svix", None, "svix-signature", svix_accepts),
        ("stripe", None, "stripe-signature", stripe_accepts),
        ("stripe", " Acme-Signature", "acme-signature", stripe_accepts),
        ("github", None, "x-hub-signature-256", github_accepts),
    ],
)
def test_a_vendors_library_verifies_the_second_signature(start_app, db, receiver, form, given, header, accepts):
    app = start_app()
    secret, wrong = ("whsec_" + base64.b64encode(secrets.token_bytes(18)).decode() for _ in range(2))
    made = app.subscribe(receiver.url, secondSignature={"form": form, "header": given, "secret": f"{secret}\n"})
    assert made["secondSignature"] == {"form": form, "header": header}
    assert secret[6:] not in db.dump()

    # It survives a change of the sealing key.
    new_key = secrets.token_urlsafe(32)
    assert answer(
        start_app(sealing_key=f"{new_key},{app.variables['sealing_key']}").api.post("/v1/sealing/reseal"), 200
    )["done"]
    request = next_request(start_app(sealing_key=new_key), receiver)
    assert (accepts(request, secret, header), accepts(request, wrong, header)) == (True, False)
    assert verifies(Webhook(made["secret"]), request)


def test_a_second_signature_takes_no_other_headers_place(refusal):
    github = {"form": "github", "secret": "x"}
    assert "reserved" in refusal(secondSignature=github | {"header": "Host"})
    assert "cannot be used together" in refusal(secondSignature=github, headers={"X-Hub-Signature-256": "a"})
    assert "base64" in refusal(secondSignature={"form": "svix", "secret": "not base64"})
    assert "signatureAlgorithm" in refusal(signatureAlgorithm="ed25519", secret="whsec_" + "A" * 32)

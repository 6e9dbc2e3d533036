import pytest

from support.app import answer


@pytest.fixture
def customer(app):
    """A client with a customer's token, whose paths begin at its workspace."""
    client = app.client(answer(app.api.post("/v1/workspaces/acme/tokens", json={"access": "manage"}), 201)["token"])
    client.base_url = f"{app.url}/v1/workspaces/acme"
    return client


@pytest.fixture
def refusal(customer, receiver):
    """What a customer is told who tries to subscribe with these settings."""
    return lambda **settings: answer(customer.post("subscriptions", json={"url": receiver.url, **settings}), 422)[
        "detail"
    ]

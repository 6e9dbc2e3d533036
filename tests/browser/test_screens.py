"""The catalogue, filters, templates, pulling, verification, events, search and branding."""

import json
from urllib.parse import quote

import pytest
from playwright.sync_api import expect
from standardwebhooks import WebhookAsymmetric

from browser.tab import customer_link, operator_link
from support.app import answer
from support.receiver import Reply

EXAMPLE = {"order": {"id": 7, "total": 250}}
LOGO = (
    '<svg xmlns="http://www.w3.org/2000/svg" width="24" height="24"><circle cx="12" cy="12" r="12" fill="gold"/></svg>'
)


@pytest.fixture
def catalogue(app):
    types = [
        {
            "name": "order.placed",
            "description": "A customer ordered.",
            "example": EXAMPLE,
            "schema": {"type": "object"},
        },
        {"name": "order.made", "description": "Use order.placed.", "deprecated": True},
    ]
    answer(app.api.put("/v1/event-types", json={"eventTypes": types}), 200)


def test_a_customer_picks_a_type_tries_its_example_filters_and_reshapes(tab, app, catalogue, receiver):
    tab.page.goto(customer_link(app))
    tab.go_to("Event types")
    tab.main.get_by_text("Example").press("Enter")
    assert json.loads(tab.main.get_by_role("group", name="Example of order.placed").text_content()) == EXAMPLE
    tab.audit()

    tab.go_to("Endpoints")
    tab.press("Add endpoint")
    field = tab.dialog.get_by_label
    field("URL").fill(f"{receiver.url}/webhooks/orders")
    field("Description").fill("Warehouse")
    field("Event types").select_option("some")
    field("Other types").fill("order.plased")
    tab.confirm("Add endpoint")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("The nearest is order.placed.")
    field("Other types").fill("")
    field("order.placed", exact=True).press("Space")
    tab.audit()
    tab.confirm("Add endpoint")
    tab.take_secret()

    tab.press("Send test event")
    field("Event", exact=True).select_option("order.placed")
    tab.audit()
    tab.confirm("Send")
    expect(tab.dialog).to_contain_text("The test event arrived")
    tab.confirm("Done")
    assert receiver.requests[0].json() == EXAMPLE

    for total in 5, 500:
        app.publish(json.dumps({"order": {"id": 2**60 + 1, "total": total}}), "order.placed")
    app.dispatch()
    tab.press("Edit filter")
    field("Filter", exact=True).fill('{"order": {"total": {"$ge": 100}}}')
    expect(tab.dialog).to_contain_text("there is no operator $ge")
    field("Filter", exact=True).fill(json.dumps({"order": {"id": 2**60 + 1, "total": {"$gte": 100}}}))
    expect(tab.dialog).to_contain_text("It would send 1 of the last 2 events.")
    tab.audit()
    tab.confirm("Save filter")
    expect(tab.main).to_contain_text(str(2**60 + 1))

    tab.press("Edit template")
    field("Send").select_option("slack")
    expect(tab.dialog.get_by_role("group", name="Preview")).to_contain_text("order.total: 500")
    tab.confirm("Customise")
    tab.audit()
    template = tab.dialog.get_by_role("textbox", name="Template")
    template.fill('{"text": {{ payload.no.such }}}')
    expect(tab.dialog).to_contain_text("Line 1: undefined value")
    template.fill('{"text": "Total {{ payload.order.total }}"}')
    expect(tab.dialog.get_by_role("group", name="Preview")).to_have_text('{"text": "Total 500"}')
    tab.confirm("Save template")
    expect(tab.main.locator(".figures .value").first).to_have_text("100%")
    expect(tab.main).to_contain_text("Its own")
    tab.audit()

    left_out = app.publish('{"order": {"total": 1}}', "order.placed")
    tab.go_to("Endpoints")
    tab.audit()
    tab.go_to("Events")
    expect(tab.rows).to_have_count(4)
    tab.audit()
    tab.main.get_by_label("Event ID").fill(left_out)
    tab.press("Apply filters")
    expect(tab.rows).to_contain_text(["did not pass the endpoint's filter"])
    tab.audit()


def add_with(tab, app, url, choose):
    tab.page.goto(customer_link(app))
    tab.press("Add endpoint")
    tab.dialog.get_by_label("URL").fill(url)
    tab.dialog.get_by_text("Advanced").press("Enter")
    choose(tab.dialog.get_by_label)
    tab.confirm("Add endpoint")


def test_a_customer_gets_a_token_that_pulls(tab, app):
    add_with(tab, app, "", lambda field: field("Pull instead").press("Space"))
    tab.take_secret()
    tab.confirm("Make token")
    expect(tab.dialog).to_contain_text("hookspin relay")
    tab.audit()
    consumer = app.client(tab.take_secret("Pull token"))
    tab.press("Send test event")
    tab.press("hookspin.test")
    expect(tab.main).to_contain_text("Waiting to be pulled")
    assert len(answer(consumer.post("/v1/pull"), 200)["data"]) == 1


def test_a_customer_verifies_an_endpoint_that_has_a_public_key(tab, app, receiver):
    def choose(field):
        field("Require verification").press("Space")
        field("Verify with").select_option("ed25519")

    add_with(tab, app, receiver.url, choose)
    key = tab.take_secret("Public key")
    tab.expect_title(f"{receiver.url}/", "Not verified")
    tab.audit()
    tab.press("Verify")
    expect(tab.dialog).to_contain_text("no webhook-challenge-response header")
    tab.confirm("Done")
    respond = WebhookAsymmetric(app.deliveries()[0]["subscriptionId"], [key]).endpoint_verification_response
    receiver.reply(lambda it: Reply(204, {"webhook-challenge-response": respond(it.headers["webhook-challenge"])}))
    tab.press("Verify")
    tab.confirm("Done")
    tab.expect_title(f"{receiver.url}/", "Active")


def test_an_operator_finds_anything_from_one_box(tab, app, receiver):
    app.db.execute("select hookspin.publish('a-' || n, 'x', '{}') from generate_series(1, 2100) as n")
    endpoint = app.subscribe(receiver.url)
    event = app.publish(idempotency_key="invoice-42")
    delivery = app.deliveries()[0]["id"]
    tab.page.goto(operator_link(app))
    tab.go_to("Workspaces")
    expect(tab.rows).to_have_count(50)
    for text, found in [
        ("invoice-42", f"Event {event}"),
        (endpoint["id"], f"Endpoint {endpoint['id']}"),
        (f" {delivery} ", f"Delivery {delivery}"),
        ("ACME", "acme"),
        (event, f"Event {event}"),
    ]:
        tab.search(text)
        expect(tab.rows).to_contain_text([found])
    tab.audit()
    tab.press(f"Event {event}")
    expect(tab.page.get_by_role("banner")).to_contain_text("acme")
    expect(tab.main).to_contain_text("invoice-42")


def test_the_portal_takes_the_applications_name_logo_and_colour(tab, start_app):
    app = start_app(portal_name="Sunny Shop", portal_color="#ffd400", portal_logo=f"data:image/svg+xml,{quote(LOGO)}")
    tab.page.goto(customer_link(app))
    expect(tab.page).to_have_title("Endpoints · Sunny Shop")
    expect(tab.page.get_by_role("banner").locator("img")).to_have_js_property("naturalWidth", 24)
    expect(tab.main.get_by_role("button")).not_to_have_css("background-color", "rgb(79, 82, 217)")
    tab.audit()
    assert "portal_color" in answer(start_app(portal_color="yellow").http.get("/console"), 503)["detail"]

"""What a customer does with a workspace token."""

import json
from datetime import timedelta
from zoneinfo import ZoneInfo

import pytest
from playwright.sync_api import expect
from standardwebhooks import Webhook, WebhookVerificationError

from browser.tab import MARKUP, customer_link
from support.app import answer
from support.receiver import Reply

PAYLOAD = f'{{"z":1,  "a":1.10,\r\n\t"n":9007199254740993, "note":"{MARKUP} 🦀 \\u0000"}}'


def test_a_customer_goes_from_an_empty_portal_through_a_failure_to_a_replay(tab, app, receiver):
    receiver.reply(Reply(404, body=MARKUP.encode()), path="/wrong")
    link = customer_link(app)
    tab.page.goto(link)
    expect(tab.main).to_contain_text("No endpoints yet")
    tab.audit()

    tab.press("Add endpoint")
    field = tab.dialog.get_by_label
    field("URL").fill(MARKUP)
    field("Description").fill(MARKUP)
    field("Event types").select_option(label="Only some types")
    field("Types", exact=True).fill(MARKUP)
    tab.dialog.get_by_text("Advanced").press("Enter")
    field("Retries").select_option("own")
    field("Wait 1", exact=True).fill(MARKUP)
    field("Unit of wait 1").select_option(label="seconds")
    field("Keep failed responses").press("Space")
    tab.confirm("Add header")
    field("Header name").fill(MARKUP)
    field("Header value").fill(MARKUP)
    for cause, name, value in [
        ("URL", "URL", f" {receiver.url}/wrong "),
        ("not an event type", "Types", ' invoice.*, "order.created", '),
        ("whole number", "Wait 1", "1"),
        ("header", "Header name", "X-Note"),
    ]:
        tab.confirm("Add endpoint")
        expect(tab.dialog.get_by_role("alert")).to_contain_text(cause)
        expect(field(name, exact=True)).to_be_focused()
        field(name, exact=True).fill(value)
    tab.audit()
    tab.confirm("Add endpoint")
    secret = tab.take_secret()
    tab.expect_title(MARKUP, "Active")

    event_id = app.publish(PAYLOAD, "invoice.paid", ordering_key=MARKUP)
    app.dispatch()
    app.db.advance(10)
    app.dispatch()
    tab.go_to("Deliveries")
    expect(tab.rows).to_have_count(1)
    tab.audit()
    tab.press("invoice.paid")
    tab.expect_title("invoice.paid", "Failed")
    expect(tab.main.get_by_role("heading", level=1)).to_be_focused()
    expect(tab.main).to_contain_text("Every attempt failed")
    expect(tab.main.get_by_role("heading", name="Not found 404")).to_have_count(2)
    expect(tab.main).to_contain_text("Check the endpoint's URL.")
    expect(tab.main.get_by_role("definition").filter(has_text=MARKUP)).to_be_visible()
    assert tab.main.get_by_role("group", name="Payload").text_content() == PAYLOAD
    assert tab.main.get_by_role("group", name="Response to attempt 2").text_content() == MARKUP
    tab.audit()

    tab.press(MARKUP)
    tab.expect_title(MARKUP, "Failing")
    tab.audit()
    tab.press("Edit")
    field("URL").fill(f"{receiver.url}/right")
    field("URL").press("Enter")
    tab.expect_title(MARKUP, "Active")
    expect(tab.main.get_by_role("button", name="Edit", exact=True)).to_be_focused()

    tab.press("invoice.paid")
    tab.press("Replay")
    expect(tab.page.get_by_text("Queued to be sent again.")).to_be_visible()
    app.dispatch()
    tab.expect_title("invoice.paid", "Succeeded")
    expect(tab.main.get_by_role("listitem").first).to_contain_text("Attempt 3 · Replay 1")
    arrived = receiver.requests[-1]
    assert (arrived.path, arrived.body, arrived.headers["webhook-id"]) == ("/right", PAYLOAD.encode(), event_id)
    assert arrived.headers["x-note"] == MARKUP
    Webhook(secret).verify(arrived.body, arrived.headers)

    tab.page.reload()
    tab.expect_title("invoice.paid", "Succeeded")
    token = link.partition("#token=")[2]
    assert token not in tab.page.url + app.log
    for request in tab.requests:
        assert request.url.startswith(app.url)
        assert token not in request.url
        assert not request.headers.get("referer")


def test_a_customer_tests_rotates_pauses_recovers_and_deletes(tab, app, receiver):
    endpoint = app.subscribe(receiver.url + "/hook", headers={"X-Old": "1"}, maxInFlight=7)
    path = f"/v1/workspaces/acme/subscriptions/{endpoint['id']}"
    tab.page.goto(customer_link(app))
    tab.press(endpoint["url"])

    receiver.script(503)
    tab.press("Send test event")
    expect(tab.dialog).to_contain_text("Server error 503")
    tab.confirm("Done")
    tab.press("Rotate secret")
    tab.dialog.get_by_label("Retire the current secret").select_option(label="Now")
    tab.confirm("Rotate secret")
    secret = tab.take_secret()
    tab.press("Send test event")
    expect(tab.dialog).to_contain_text("The test event arrived")
    tab.confirm("Done")
    arrived = receiver.requests[-1]
    Webhook(secret).verify(arrived.body, arrived.headers)
    with pytest.raises(WebhookVerificationError):
        Webhook(endpoint["secret"]).verify(arrived.body, arrived.headers)

    tab.press("Edit")
    tab.dialog.get_by_text("Advanced").click()
    tab.confirm("Remove header x-old")
    tab.dialog.get_by_label("Requests at once").fill("")
    tab.dialog.get_by_label("Rate limit").fill("5000")
    tab.dialog.get_by_label("Timeout").fill("20")
    tab.dialog.get_by_label("Most events in a batch").fill("50")
    tab.confirm("Save changes")
    expect(tab.main).to_contain_text("5,000 requests in 1 minute")
    saved = answer(app.api.get(path), 200)
    assert (saved["headerNames"], saved["maxInFlight"]) == ([], None)
    assert (saved["timeoutSeconds"], saved["batch"]) == (20, {"maxEvents": 50})
    expect(tab.main).to_contain_text("Up to 50 events in a request")
    answer(app.api.patch(path, json={"batch": None}), 200)

    tab.press("Pause")
    tab.expect_title(endpoint["url"], "Paused")
    answer(app.api.post(path + "/disable"), 200)
    app.publish(type="too.early")
    app.db.advance(600)
    since = app.db.now() - timedelta(minutes=1)
    # This is more than the API recovers in one call.
    missed = app.db.column("select hookspin.publish('acme', 'missed', '{}')::text from generate_series(1, 210)")
    tab.page.reload()
    expect(tab.main).to_contain_text("Disabled on request")
    tab.press("Enable")
    tab.dialog.get_by_label("Events published since").fill(f"{since.astimezone(ZoneInfo('Asia/Kolkata')):%FT%R}")
    tab.confirm("Recover")
    expect(tab.page.get_by_text("210 deliveries queued.")).to_be_visible()
    app.dispatch()
    assert {request.headers["webhook-id"] for request in receiver.wait_for(212)[2:]} == set(missed)

    tab.press("Delete")
    tab.page.keyboard.press("Escape")
    expect(tab.main.get_by_role("button", name="Delete")).to_be_focused()
    assert app.api.get(path).status_code == 200
    tab.press("Delete")
    tab.confirm("Delete endpoint")
    expect(tab.main).to_contain_text("No endpoints yet")
    assert app.api.get(path).status_code == 404


def test_a_reader_filters_and_pages_and_is_offered_no_changes(tab, app, receiver):
    healthy = app.subscribe(receiver.url + "/up", eventTypes=["order.*"])
    app.subscribe(receiver.url + "/down", eventTypes=["invoice.*"], retrySchedule=[7200])
    receiver.reply(500, path="/down")
    event_id = app.publish(type="invoice.paid")
    for number in range(30):
        app.publish(json.dumps(number), "order.created")
    app.dispatch()
    tab.page.goto(customer_link(app, "read") + "&view=deliveries")
    expect(tab.rows).to_have_count(25)
    for link, count in ("Older", 6), ("Newer", 25):
        tab.press(link)
        expect(tab.rows).to_have_count(count)

    field = tab.main.get_by_label
    field("Event type").fill(MARKUP)
    tab.press("Apply filters")
    expect(tab.main).to_contain_text("No deliveries match")
    expect(field("Event type")).to_have_value(MARKUP)
    tab.press("Clear filters")
    expect(tab.rows).to_have_count(25)
    tab.press("More")
    field("Event ID").fill(MARKUP)
    tab.press("Apply filters")
    expect(tab.main).to_contain_text("An event ID has 36 characters")
    tab.audit()
    field("Event ID").fill(f" {event_id} ")
    tab.press("Apply filters")
    expect(tab.rows).to_have_count(1)
    field("Endpoint").select_option(label=healthy["url"])
    tab.press("Apply filters")
    expect(tab.main).to_contain_text("The endpoint did not take this type.")
    tab.go_to("Deliveries")
    expect(tab.rows).to_have_count(25)
    field("Status").select_option("failing")
    tab.press("Apply filters")
    expect(tab.rows).to_have_count(1)

    tab.press("invoice.paid")
    expect(tab.main).to_contain_text("Next attempt in 2 hours")
    expect(tab.main.get_by_role("button")).to_have_text(["Copy"])
    tab.press(receiver.url + "/down")
    tab.expect_title(receiver.url + "/down", "Failing")
    expect(tab.main.get_by_role("button")).to_have_count(0)

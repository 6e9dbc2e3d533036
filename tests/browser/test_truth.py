"""The console says what the ledger knows."""

import re
from datetime import UTC, datetime, timedelta

import pytest
import trustme
from playwright.sync_api import expect
from standardwebhooks import Webhook

from browser.tab import customer_link, operator_link
from support.app import RUNTIME_CONFIG, answer

SUBSCRIPTIONS = "/v1/workspaces/acme/subscriptions"


def open_endpoint(tab, app, endpoint):
    tab.page.goto(f"{customer_link(app)}&view=endpoint&id={endpoint['id']}")


def open_newest_delivery(tab, app):
    tab.page.goto(f"{customer_link(app)}&view=delivery&id={app.deliveries()[0]['id']}")


@pytest.mark.parametrize("action", ["Recover", "Retry now"])
def test_deliveries_that_wait_for_a_retry_can_be_found_and_sent_now(tab, app, receiver, action):
    endpoint = app.subscribe(receiver.url, retrySchedule=[3600])
    receiver.script(500, 500, 500)
    for _ in range(3):
        app.publish()
    app.dispatch()
    tab.page.goto(f"{customer_link(app)}&view=deliveries&state=failed")
    tab.press("Show them")
    expect(tab.rows).to_contain_text(["Retrying"] * 3)

    open_endpoint(tab, app, endpoint)
    tab.press(action)
    if action == "Recover":
        expect(tab.dialog).to_contain_text("3 deliveries to send.")
        tab.confirm("Recover")
    expect(tab.page.locator("#toast")).to_contain_text("3 deliveries")
    app.dispatch()
    receiver.wait_for(6)


def test_enabling_offers_the_whole_outage_with_a_count(tab, app, receiver):
    endpoint = app.subscribe(receiver.url)
    app.api.post(f"{SUBSCRIPTIONS}/{endpoint['id']}/disable")
    for _ in range(5):
        event = app.publish()
        app.db.advance(2 * 86400)
    tab.page.goto(f"{customer_link(app)}&view=deliveries&eventId={event}")
    expect(tab.rows).to_contain_text(["The endpoint was disabled."])
    tab.audit()
    tab.press(endpoint["url"])
    tab.press("Enable")
    expect(tab.dialog).to_contain_text("5 deliveries to send.")
    tab.audit()
    tab.confirm("Recover")
    expect(tab.page.locator("#toast")).to_contain_text("5 deliveries queued.")


def test_a_delivery_behind_an_open_breaker_is_held_and_replay_is_offered_only_where_it_works(tab, app, receiver):
    endpoint = app.subscribe(receiver.url)
    receiver.reply(500)
    for _ in range(30):
        app.publish()
    app.dispatch()
    open_newest_delivery(tab, app)
    expect(tab.main.locator(".notice")).to_contain_text("Held until its endpoint answers again")
    expect(tab.main.locator(".notice time")).to_have_count(0)
    app.api.post(f"{SUBSCRIPTIONS}/{endpoint['id']}/disable")
    app.dispatch()
    expect(tab.main).to_contain_text("first enable its endpoint")
    expect(tab.main.get_by_role("button")).to_have_text(["Copy"])


def test_rotating_now_names_and_ends_every_older_secret(tab, app, receiver):
    endpoint = app.subscribe(receiver.url)
    app.api.post(f"{SUBSCRIPTIONS}/{endpoint['id']}/rotate-secret")
    open_endpoint(tab, app, endpoint)
    expect(tab.main).to_contain_text("1 earlier secret still signs")
    tab.press("Rotate secret")
    tab.dialog.get_by_label("Retire the current secret").select_option(label="Now")
    expect(tab.dialog).to_contain_text("will refuse requests")
    tab.audit()
    tab.confirm("Rotate secret")
    secret = tab.take_secret()
    expect(tab.main).not_to_contain_text("still sign")
    app.api.post(f"{SUBSCRIPTIONS}/{endpoint['id']}/test")
    [request] = receiver.requests
    assert " " not in request.headers["webhook-signature"] and Webhook(secret).verify(request.body, request.headers)


def test_the_form_saves_what_was_meant_and_says_what_it_does_not_change(tab, app, receiver):
    endpoint = app.subscribe(receiver.url, headers={"X-One": "1", "X-Two": "2"})
    open_endpoint(tab, app, endpoint)
    tab.press("Edit")
    field = tab.dialog.get_by_label
    field("Event types").select_option("some")
    field("Types", exact=True).fill("All events")
    expect(tab.dialog).to_contain_text("apply to new events only")
    tab.confirm("Save changes")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("is not an event type")
    field("Event types").select_option("all")

    advanced = tab.dialog.get_by_text("Advanced")
    advanced.press("Enter")
    field("Retries").select_option("own")
    field("Unit of wait 1").select_option(label="seconds")
    field("Wait 1", exact=True).fill("1,800")
    field("New value of x-two").fill("changed")
    field("Requests at once").fill("1.5")
    advanced.press("Enter")
    tab.confirm("Save changes")
    expect(tab.dialog.get_by_role("alert")).to_have_text("Requests at once must be a whole number from 1 to 1,000.")
    expect(field("Requests at once")).to_be_focused()
    field("Requests at once").fill("")
    tab.confirm("Save changes")
    expect(tab.main).to_contain_text("After 30 minutes")
    app.api.post(f"{SUBSCRIPTIONS}/{endpoint['id']}/test")
    assert {"x-one": "1", "x-two": "changed"}.items() <= receiver.requests[0].headers.items()


def test_the_overview_has_the_ledgers_figures_by_the_servers_clock(tab, start_app, start_receiver):
    flaky, blocked = start_receiver(), start_receiver()
    app = start_app(allowed_host=flaky.url)
    app.db.freeze(datetime.now(UTC).replace(minute=1))
    endpoint = app.subscribe(flaky.url, description="Flaky", retrySchedule=[])
    app.publish()
    app.dispatch()
    app.db.advance(timedelta(hours=24, minutes=5))
    for status in [*[500] * 9, 200]:
        flaky.reply(status)
        app.publish()
        app.dispatch()
    app.subscribe(blocked.url, "other", description="Blocked")
    app.publish(workspace="other")
    app.dispatch()

    tab.page.clock.install(time=app.db.now() + timedelta(minutes=5))
    tab.page.goto(operator_link(app))
    figures = tab.main.locator(".figures .value")
    expect(figures).to_contain_text(["1", "10"])
    expect(tab.main.locator(".card").last.locator("tbody tr")).to_have_text(
        [re.compile("^Flaky.*9$"), re.compile("^Blocked.*1$")]
    )
    expect(tab.main.locator(".notice")).to_have_text([re.compile("Our own settings.*allowed_host")])
    tab.audit()

    tab.main.get_by_text("Show as a table").press("Enter")
    tab.page.get_by_role("textbox", name="Search").fill("half typed")
    assert answer(app.api.post(f"{SUBSCRIPTIONS}/{endpoint['id']}/test"), 200)["succeeded"]
    tab.page.clock.fast_forward("00:11")
    expect(figures.first).to_have_text("2")
    expect(tab.main.locator("details")).to_have_attribute("open", "")
    expect(tab.page.get_by_role("textbox", name="Search")).to_have_value("half typed")


def test_times_follow_the_servers_clock(tab, app, receiver):
    app.subscribe(receiver.url)
    tab.page.clock.install(time=datetime.now(UTC) + timedelta(hours=5))
    tab.page.goto(customer_link(app))
    expect(tab.rows.locator("time")).to_have_text(re.compile("just now|seconds ago|minutes? ago"))


@pytest.mark.parametrize("advice", ["certificate is current", "DNS records", "private or reserved address"])
def test_each_real_failure_gets_its_advice(tab, start_app, start_receiver, advice):
    receiver = start_receiver("http/1.1", issuer=trustme.CA())
    # No DNS query can hold a label this long, so the lookup fails without leaving the machine.
    unknown = f"http://{'x' * 64}.localhost:{receiver.port}"
    app = start_app(
        runtime_config=RUNTIME_CONFIG if "private" in advice else None,
        allowed_host=unknown,
        exempt_origins=f"{unknown},{receiver.url}",
    )
    app.subscribe(unknown if "DNS" in advice else receiver.url)
    app.publish()
    app.dispatch()
    open_newest_delivery(tab, app)
    expect(tab.main.get_by_role("listitem")).to_contain_text(advice)
    assert receiver.requests == []

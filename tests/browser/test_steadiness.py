"""The console acts once, and keeps the user's place and work."""

import pytest
from playwright.sync_api import expect

from browser.tab import customer_link
from support.app import answer
from support.receiver import Reply

SUBSCRIPTIONS = "/v1/workspaces/acme/subscriptions"
# The second click bears a time 200 ms after the first, however long the page took to change in between.
SECOND_CLICK = """(target) => {
    const { screenX, screenY, timeStamp } = window.first;
    const click = new MouseEvent("click", { bubbles: true, cancelable: true, detail: 1, screenX, screenY });
    Object.defineProperty(click, "timeStamp", { value: timeStamp + 200 });
    target.dispatchEvent(click);
}"""


def click_twice(tab, first, second):
    tab.page.evaluate("addEventListener('click', (event) => { window.first = event }, { once: true, capture: true })")
    first.click()
    second.evaluate(SECOND_CLICK)


def test_a_double_click_acts_once_and_only_its_button_dismisses_a_secret(tab, app, receiver):
    endpoint = app.subscribe(receiver.url)
    app.publish()
    tab.page.goto(f"{customer_link(app)}&view=endpoint&id={endpoint['id']}")

    def button(name):
        return tab.page.get_by_role("button", name=name, exact=True)

    click_twice(tab, button("Pause"), button("Resume"))
    tab.press("Rotate secret")
    click_twice(tab, tab.dialog.get_by_role("button", name="Rotate secret"), button("Done"))
    for _ in range(3):
        tab.page.keyboard.press("Escape")
    assert tab.take_secret().startswith("whsec_")
    tab.press("test.event")
    click_twice(tab, button("Cancel delivery"), button("Replay"))
    tab.go_to("Audit log")
    expect(tab.rows).to_contain_text(["Cancelled a delivery", "Rotated", "Paused", "Added"])
    expect(tab.rows).to_have_count(4)
    tab.audit()


def test_adding_again_after_a_lost_answer_makes_one_endpoint(tab, app, receiver):
    tab.page.goto(customer_link(app))
    tab.press("Add endpoint")
    tab.dialog.get_by_label("URL").fill(receiver.url)
    tab.audit()
    tab.page.route("**/subscriptions", lambda route: (route.fetch(), route.abort()), times=1)
    tab.confirm("Add endpoint")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("may still have been made")
    tab.confirm("Add endpoint")
    expect(tab.dialog).to_contain_text("Save the signing secret")
    tab.audit()
    assert len(answer(app.api.get(SUBSCRIPTIONS), 200)["data"]) == 1


def test_a_request_that_hangs_cannot_be_hidden_and_times_out(tab, app, receiver):
    endpoint = app.subscribe(receiver.url)
    tab.page.clock.install()
    tab.page.goto(f"{customer_link(app)}&view=endpoint&id={endpoint['id']}")
    tab.press("Delete")
    tab.page.route("**/v1/**", lambda route: None)
    tab.confirm("Delete endpoint")
    tab.confirm("Cancel")
    tab.page.keyboard.press("Escape")
    expect(tab.dialog).to_contain_text("can no longer be cancelled")
    tab.page.clock.run_for("00:30")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("did not answer in time")
    tab.confirm("Cancel")
    tab.page.clock.run_for("00:30")
    expect(tab.main).to_contain_text("This may be out of date")
    tab.expect_title(endpoint["url"])


@pytest.mark.parametrize("way_back", ["the browser's", "the page's"])
def test_a_list_keeps_its_rows_filters_page_scroll_and_focus(tab, app, receiver, way_back):
    app.subscribe(receiver.url)
    for number in range(60):
        app.publish(type=f"order.{number}")
    tab.page.goto(f"{customer_link(app)}&view=deliveries&eventType=order.*")
    expect(tab.rows).to_have_count(25)
    typed = tab.main.get_by_label("Event type")
    typed.fill("not applied")
    app.publish(type="order.new")
    app.dispatch()
    tab.refresh()
    expect(tab.rows.first).to_contain_text("order.59")
    expect(tab.rows.first).to_contain_text("Succeeded")
    expect(typed).to_have_value("not applied")
    expect(typed).to_be_focused()
    tab.press("Show new")
    expect(tab.rows.first).to_contain_text("order.new")

    tab.press("Older")
    link = tab.main.get_by_role("link", name="order.12", exact=True)
    link.focus()
    scrolled = tab.page.evaluate("scrollY")
    link.press("Enter")
    tab.expect_title("order.12")
    if way_back == "the page's":
        tab.press("Deliveries")
    else:
        tab.page.go_back()
    expect(link).to_be_focused()
    expect(typed).to_have_value("order.*")
    assert tab.page.evaluate("scrollY") == scrolled > 0


def test_an_error_goes_with_the_next_page_and_speaks_of_endpoints(tab, app, receiver):
    endpoint = app.subscribe(receiver.url, rateLimit={"count": 1, "perSeconds": 3600})
    app.api.post(f"{SUBSCRIPTIONS}/{endpoint['id']}/test")
    tab.page.goto(f"{customer_link(app)}&view=endpoint&id={endpoint['id']}")
    tab.press("Send test event")
    expect(tab.page.locator("#toast")).to_contain_text("This endpoint is at its rate")
    tab.go_to("Deliveries")
    assert tab.page.locator("#toast").text_content() == ""


def test_a_link_opens_in_a_new_tab_and_holds_no_token(tab, app, receiver):
    endpoint, link = app.subscribe(receiver.url), customer_link(app)
    tab.page.goto(link)
    address = tab.main.get_by_role("link", name=endpoint["url"]).evaluate("(link) => link.href")
    assert link.partition("#token=")[2] not in address
    other = tab.page.context.new_page()
    other.goto(address)
    expect(other.get_by_role("heading", level=1)).to_have_text(endpoint["url"])


def test_a_frames_token_is_renewed_in_place_and_another_workspaces_clears_it(tab, start_app, receiver):
    app = start_app(frame_origins=receiver.url)
    frame = f'<iframe src="{customer_link(app)}" width="900" height="700"></iframe>'
    receiver.reply(Reply(headers={"content-type": "text/html"}, body=frame.encode()))
    tab.page.goto(receiver.url)
    inside = tab.page.frame_locator("iframe")

    def send_token(workspace):
        token = customer_link(app, workspace=workspace).partition("#token=")[2]
        with tab.page.expect_response("**/v1/caller"):
            tab.page.evaluate("([token, origin]) => frames[0].postMessage({ token }, origin)", [token, app.url])

    with tab.page.context.expect_page() as opened:
        inside.get_by_role("link", name="Events", exact=True).click(modifiers=["Control"])
    expect(opened.value.get_by_role("heading", level=1)).to_have_text("Events")
    opened.value.close()

    tab.press("Add endpoint", inside)
    inside.get_by_label("URL").fill(receiver.url)
    entries = tab.page.evaluate("history.length")
    app.api.post("/v1/workspaces/acme/tokens/revoke")
    send_token("acme")
    inside.get_by_label("URL").press("Enter")
    expect(inside.get_by_role("group", name="Signing secret")).to_contain_text("whsec_")
    send_token("other")
    expect(inside.get_by_role("banner")).to_contain_text("other")
    expect(inside.locator("body")).not_to_contain_text("whsec_")
    tab.press("Add endpoint", inside)
    expect(inside.get_by_label("URL")).to_have_value("")
    assert tab.page.evaluate("history.length") == entries


def test_a_dialog_that_is_slow_to_open_does_not_follow_the_user_to_another_page(tab, app, receiver):
    first, second = (app.subscribe(receiver.url, description=name) for name in ("First", "Second"))
    tab.page.goto(f"{customer_link(app)}&view=endpoint&id={first['id']}")
    held = []
    tab.page.route("**/event-types?*", lambda route: held.append(route), times=1)
    with tab.page.expect_request("**/event-types?*"):
        tab.press("Edit")
    tab.go_to("Endpoints")
    tab.press(second["description"])
    tab.expect_title("Second")
    with tab.page.expect_response("**/event-types?*"):
        held[0].continue_()
    tab.press("Edit")
    expect(tab.dialog.get_by_label("Description")).to_have_value("Second")
    expect(tab.page.locator("dialog")).to_have_count(1)


def test_a_half_typed_time_is_not_taken_for_none(tab, app, receiver):
    tab.page.goto(f"{customer_link(app)}&view=endpoint&id={app.subscribe(receiver.url)['id']}")
    tab.press("Recover")
    tab.dialog.get_by_label("Until").press_sequentially("01012020")
    tab.confirm("Recover")
    expect(tab.dialog.get_by_role("alert")).to_contain_text("Give a date and a time")

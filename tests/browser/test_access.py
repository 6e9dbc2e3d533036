"""The operator's view, links that do not work, and frames."""

import re
from urllib.parse import quote

from playwright.sync_api import expect

from browser.tab import MARKUP, customer_link, operator_link
from support.builds import ROOT
from support.receiver import Reply
from support.waiting import wait_until


def test_an_operator_finds_the_worst_endpoint_and_sees_no_payload(tab, app, receiver):
    tab.page.goto(operator_link(app))
    expect(tab.main).to_contain_text("No run has looked for work yet")
    expect(tab.main).to_contain_text("No attempts in this period")

    receiver.reply(Reply(500, body=b"private response"), path="/private-path")
    app.api.post(
        f"/v1/workspaces/{quote(MARKUP, safe='')}/subscriptions",
        json={"url": receiver.url + "/private-path", "captureResponses": True, "retrySchedule": [3600]},
    ).raise_for_status()
    app.subscribe(receiver.url + "/fine")
    app.publish('"private payload"', "invoice.paid", workspace=MARKUP)
    for _ in range(3):
        app.publish()
    app.dispatch()
    app.publish()
    app.db.advance(300)
    tab.press("1 hour")
    expect(tab.main.locator(".figures .value")).to_have_text(["3", "1", "1", re.compile("now|ago")])
    expect(tab.main).to_contain_text("25% of all attempts")
    expect(tab.main).to_contain_text("Oldest 5 minutes")
    expect(tab.main.get_by_role("img")).to_have_count(2)
    heights = "(bars) => bars.reduce((sum, bar) => sum + bar.height.baseVal.value, 0)"
    delivered, failed = (tab.main.locator(f"rect.{kind}").evaluate_all(heights) for kind in ("delivered", "failed"))
    assert delivered == 3 * failed > 0
    expect(tab.rows).to_contain_text([MARKUP])
    tab.audit()

    tab.press(receiver.url)
    tab.expect_title(receiver.url, "Failing")
    expect(tab.main.get_by_role("button")).to_have_text(["Retry now"])
    assert "private" not in tab.page.content()
    tab.press("invoice.paid")
    expect(tab.main).to_contain_text("Hidden from operators")
    assert "private" not in tab.page.content()
    tab.press("Cancel delivery")
    tab.expect_title("invoice.paid", "Cancelled")
    tab.audit()

    tab.search(" acm ")
    tab.press("acme")
    tab.expect_title("Endpoints")
    expect(tab.rows).to_contain_text(["Active"])


def test_an_operator_is_told_why_runs_fail(tab, app, receiver):
    paused = app.subscribe(receiver.url, "resting")
    app.api.post(f"/v1/workspaces/resting/subscriptions/{paused['id']}/pause").raise_for_status()
    app.publish(workspace="resting")
    app.subscribe(receiver.url)
    app.publish()
    app.db.execute("alter table hookspin.claims add constraint theirs check (false)")
    assert app.wake().status_code == 503
    tab.page.goto(operator_link(app))
    expect(tab.main.locator(".notice.bad")).to_contain_text('violates check constraint "theirs"')
    expect(tab.main).to_contain_text("1 paused")


def test_each_kind_of_bad_link_says_what_to_do(tab, app):
    tab.page.goto(app.url + "/console/")
    tab.expect_title("This page needs a link")
    expect(tab.main).to_contain_text("hookspin console")
    tab.audit()

    tab.page.goto(f"{app.url}/console#token={app.operator_key}")
    tab.expect_title("Use a link that expires")
    assert app.operator_key not in tab.page.evaluate("location.href + JSON.stringify(history.state)")

    expired = customer_link(app, expiresInSeconds=1)
    holder = app.client(expired.partition("#token=")[2])
    wait_until(lambda: holder.get("/v1/caller").status_code == 401, "the token to expire")
    tab.page.goto(expired)
    tab.expect_title("This link has expired or is not valid")

    theirs = app.subscribe("http://127.0.0.1:9/theirs", workspace="other")
    tab.page.goto(f"{customer_link(app)}&view=endpoint&workspace=other&id={theirs['id']}")
    tab.expect_title("Not found")
    tab.go_to("Endpoints")
    expect(tab.main).to_contain_text("No endpoints yet")

    tab.page.clock.install()
    app.kill()
    tab.press("Deliveries", tab.page.get_by_role("banner"))
    expect(tab.main).to_contain_text("The server could not be reached")
    expect(tab.main.get_by_role("button", name="Try again")).to_be_visible()
    app.start()
    tab.page.clock.fast_forward("00:10")
    expect(tab.main).to_contain_text("No deliveries yet")


def test_only_named_origins_may_frame_the_console(tab, start_app, start_receiver):
    named, stranger = start_receiver(), start_receiver()
    app = start_app(frame_origins=f"https://app.example.com, {named.url}/")
    frame = f'<iframe src="{customer_link(app)}&theme=dark" width="900" height="600"></iframe>'
    for site in (named, stranger):
        site.reply(Reply(headers={"content-type": "text/html"}, body=frame.encode()))

    tab.page.goto(named.url)
    inside = tab.page.frame_locator("iframe")
    expect(inside.get_by_role("main")).to_contain_text("No endpoints yet")
    expect(inside.locator("html")).to_have_css("color-scheme", "dark")
    assert tab.page.evaluate("document.activeElement === document.body")

    with tab.page.expect_console_message(lambda message: "frame-ancestors" in message.text):
        tab.page.goto(stranger.url)
    expect(inside.get_by_role("main")).to_have_count(0)


def test_every_file_is_served_under_a_strict_policy(app):
    page = app.http.get("/console")
    policy = dict(rule.split(" ", 1) for rule in page.headers["content-security-policy"].split("; "))
    assert policy["default-src"] == policy["frame-ancestors"] == "'none'"
    assert set(policy.values()) == {"'none'", "'self'", "'script'"}
    assert page.headers["referrer-policy"] == "no-referrer"

    folder = ROOT / "console"
    files = [path for path in folder.rglob("*") if path.suffix in {".js", ".css", ".svg"}]
    assert files
    for path in files:
        assert app.http.get(f"/console/{path.relative_to(folder)}").content == path.read_bytes(), path
    assert app.http.get("/console/types.d.ts").status_code == 404
    assert (folder / "vendor/preact.js").read_bytes() == (ROOT / "node_modules/preact/dist/preact.mjs").read_bytes()

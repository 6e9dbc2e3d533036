import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from browser.tab import DESKTOP, Tab
from support.processes import free_port

PATIENCE_MS = 60_000
# The browser talks only to what the test has started.
FLAGS = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--disable-quic",
    "--disable-gpu",
    "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
# Firefox's own builds cannot emulate these.
NO_EMULATION = dict.fromkeys(["color_scheme", "reduced_motion", "forced_colors", "contrast"], "null")


# Playwright keeps an event loop running, which must not outlast these tests.
@pytest.fixture(scope="module")
def browser():
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, launch(playwright) as launched:
        yield launched


def launch(playwright):
    if firefox := os.environ.get("FIREFOX"):
        # Nothing listens at this proxy, and loopback bypasses it.
        offline = {"network.proxy.type": 1, "network.proxy.socks": "127.0.0.1", "network.proxy.socks_port": free_port()}
        return playwright.firefox.launch(channel="moz-firefox", executable_path=firefox, firefox_user_prefs=offline)
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "Chromium is missing: put it on the PATH, or name it in CHROMIUM"
    return playwright.chromium.launch(executable_path=path, args=FLAGS)


@pytest.fixture
def tab(browser):
    # A zone other than UTC shows up any mistake in converting the times that users type.
    with browser.new_context(viewport=DESKTOP, locale="en-US", timezone_id="Asia/Kolkata", **NO_EMULATION) as context:
        context.set_default_timeout(PATIENCE_MS)
        opened = Tab(context.new_page())
        yield opened
        assert opened.faults == []

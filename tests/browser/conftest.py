import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from browser.tab import DESKTOP, Tab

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


# Playwright keeps an event loop running, which must not outlast these tests.
@pytest.fixture(scope="module")
def chromium():
    names = [os.environ.get("CHROMIUM", "chromium"), "chromium-browser", "google-chrome"]
    path = next(filter(None, map(shutil.which, names)), None)
    assert path, "Chromium is missing: put it on the PATH, or name it in CHROMIUM"
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=path, args=FLAGS) as browser:
        yield browser


@pytest.fixture
def tab(chromium):
    # A zone other than UTC shows up any mistake in converting the times that users type.
    with chromium.new_context(viewport=DESKTOP, locale="en-US", timezone_id="Asia/Kolkata") as context:
        context.set_default_timeout(PATIENCE_MS)
        opened = Tab(context.new_page())
        yield opened
        assert opened.faults == []

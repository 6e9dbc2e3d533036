"""A browser tab on the console, which notes anything that must never happen in one."""

import os
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from support.app import WORKSPACE, App, answer
from support.builds import ROOT

MARKUP = "<script>alert(1)</script><img src=x onerror=alert(2)>"
AXE = ROOT / "node_modules/axe-core/axe.min.js"
PHONE = {"width": 340, "height": 700}
DESKTOP = {"width": 1200, "height": 800}


def customer_link(app: App, access: str = "manage", workspace: str = WORKSPACE, **fields: object) -> str:
    minted = app.api.post(f"/v1/workspaces/{workspace}/tokens", json={"access": access, **fields})
    return app.url + answer(minted, 201)["consolePath"]


def operator_link(app: App) -> str:
    return app.url + answer(app.operator.post("/v1/operator-tokens", json={}), 201)["consolePath"]


class Tab:
    def __init__(self, page: Page) -> None:
        self.page = page
        self.main = page.get_by_role("main")
        self.dialog = page.get_by_role("dialog")
        self.faults: list[str] = []
        self.requests = []
        page.on("request", lambda request: self.requests.append(request))
        page.on("pageerror", lambda error: self.faults.append(f"uncaught: {error}"))
        page.on("dialog", lambda alert: (self.faults.append("a script ran"), alert.dismiss()))
        page.expose_function("noteFault", lambda fault: self.faults.append(fault))
        page.add_init_script("addEventListener('securitypolicyviolation', (e) => noteFault(e.violatedDirective))")

    def press(self, name: str, within: Locator | None = None) -> None:
        """By keyboard, so that every walk also shows that its controls work without a mouse."""
        scope = within or self.main
        controls = scope.get_by_role("button", name=name, exact=True).or_(
            scope.get_by_role("link", name=name, exact=True)
        )
        controls.press("Enter")

    def confirm(self, name: str) -> None:
        self.press(name, self.dialog)

    def take_secret(self, name: str = "Signing secret") -> str:
        secret = self.dialog.get_by_role("group", name=name).text_content() or ""
        self.confirm("Done")
        expect(self.page.get_by_role("group", name=name)).to_have_count(0)
        return secret

    def search(self, text: str) -> None:
        self.page.get_by_role("textbox", name="Search").fill(text)
        self.page.keyboard.press("Enter")

    def refresh(self) -> None:
        """Makes the page reload its data now, as it does on coming back into view."""
        with self.page.expect_request(lambda request: "/v1/" in request.url):
            self.page.evaluate("document.dispatchEvent(new Event('visibilitychange'))")

    def go_to(self, section: str) -> None:
        self.press(section, self.page.get_by_role("banner"))
        self.expect_title(section)

    def expect_title(self, title: str, badge: str | None = None) -> None:
        expect(self.main.get_by_role("heading", level=1)).to_have_text(title)
        if badge:
            expect(self.main.locator(".title .badge")).to_have_text(badge)

    @property
    def rows(self) -> Locator:
        return self.main.locator("tbody tr:visible")

    def audit(self) -> None:
        """Dark on a phone, then light on a desktop: axe finds nothing, nothing overflows, no markup was parsed."""
        if folder := os.environ.get("SCREENSHOTS"):
            self._photograph(Path(folder))
        assert AXE.exists(), "axe-core is missing: run `npm ci`"
        if not self.page.evaluate("'axe' in window"):
            self.page.evaluate(AXE.read_text())
        for scheme, size in (("dark", PHONE), ("light", DESKTOP)):
            self._use_theme(scheme)
            self.page.set_viewport_size(size)
            violations = self.page.evaluate("axe.run({preload: false}).then((result) => result.violations)")
            found = [
                (rule["id"], node["html"], node["failureSummary"]) for rule in violations for node in rule["nodes"]
            ]
            assert found == [], scheme
            too_wide = "(boxes) => boxes.filter((box) => box.scrollWidth > box.clientWidth).map((box) => box.outerHTML)"
            assert self.page.locator("html, .card, dialog").evaluate_all(too_wide) == [], size
        assert self.page.locator("body script, main img, dialog img").count() == 0

    def _use_theme(self, scheme: str) -> None:
        self.page.evaluate("(theme) => { document.documentElement.dataset.theme = theme }", scheme)

    def _photograph(self, folder: Path) -> None:
        name = f"{len(list(folder.glob('*-light-1200.png'))):02}"
        for scheme in "light", "dark":
            self._use_theme(scheme)
            for width in 390, 1200:
                self.page.set_viewport_size({"width": width, "height": 800})
                self.page.screenshot(path=folder / f"{name}-{scheme}-{width}.png", full_page=not self.dialog.count())

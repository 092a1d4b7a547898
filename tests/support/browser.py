"""Real Chromium, in which a page's every error and every request to elsewhere is a failure."""

import contextlib
import re
from urllib.parse import urlsplit

from playwright.sync_api import expect, sync_playwright

from tests.support.missing import require

QUIET = (
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
)
DESK, PHONE = {"width": 1280, "height": 860}, {"width": 390, "height": 844}
PATIENCE_MS = 60_000
# Pages are made to bear these from the API: a refusal, a busy server and a lost connection.
REFUSAL = re.compile(r"Failed to load resource: (.* with a status of (4\d\d|503)|net::ERR_)")


@contextlib.contextmanager
def running_chromium():
    program = require("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=QUIET)


class Visitors:
    """Each call opens the console in a browser profile of its own, and gives Playwright's page."""

    def __init__(self, browser, yard):
        self.browser, self.yard = browser, yard
        self.contexts, self.faults = [], []

    def __call__(self, token, route="/", *, allowed=(), **how):
        """A token of None is signed out. `allowed` are other origins; `how` is for the context."""
        url = self.yard.api.url
        usual = {"viewport": DESK, "locale": "en-GB", "reduced_motion": "reduce"}
        context = self.browser.new_context(base_url=url, **usual | how)
        context.set_default_timeout(PATIENCE_MS)
        self.contexts.append(context)
        origins = {urlsplit(each).netloc for each in (url, *allowed)}
        context.on("request", lambda request: self._check_origin(request.url, origins))
        context.on("console", lambda message: self._check_message(message, allowed))
        context.on("weberror", lambda failure: self.faults.append(failure.error.stack))
        if token:
            headers = {"Boatyard-Console": "1"}
            answer = context.request.post("/auth/session", data={"token": token}, headers=headers)
            assert answer.ok, answer.text()
        page = context.new_page()
        page.goto(f"/#{route}")
        return page

    def close(self):
        for context in self.contexts:
            context.close()
        assert self.faults == []

    def _check_origin(self, url, origins):
        if not url.startswith(("data:", "blob:")) and urlsplit(url).netloc not in origins:
            self.faults.append(f"A request to elsewhere: {url}")

    def _check_message(self, message, others):
        """Chromium logs a breach of the Content-Security-Policy as an error, and each refusal."""
        source = message.location["url"]
        if source.startswith(tuple(others)):
            return
        is_from_api = urlsplit(source).path.startswith(("/v1/", "/auth/"))
        if message.type == "error" and not (is_from_api and REFUSAL.match(message.text)):
            self.faults.append(f"{message.text} ({source})")


def sideways_scroll(page):
    """In pixels."""
    return page.evaluate("document.documentElement.scrollWidth - innerWidth")

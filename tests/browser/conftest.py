"""A real Chromium on a live server. A test fails if the console shows an error, a refusal by the CSP included."""

import shutil

import pytest
from django.db import connections

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic", "--disable-sync"]


@pytest.fixture
def page(live, live_server, monkeypatch):
    """A Playwright page whose relative addresses lead to the live server."""
    playwright = pytest.importorskip("playwright.sync_api", reason="Playwright is not installed")
    if not (chromium := shutil.which("chromium")):
        pytest.skip("no chromium on PATH")
    # Playwright keeps an event loop running in this thread, though the test itself is synchronous.
    monkeypatch.setenv("DJANGO_ALLOW_ASYNC_UNSAFE", "1")
    errors = []
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=chromium, args=QUIET)
        page = browser.new_page(base_url=live_server.url, viewport={"width": 1280, "height": 900})
        page.on("console", lambda message: message.type == "error" and errors.append(f"{page.url}: {message.text}"))
        page.on("pageerror", lambda error: errors.append(f"{page.url}: {error}"))
        yield page
        browser.close()
        connections.close_all()
    assert errors == []


@pytest.fixture
def sign_in(page):
    """Signs in through the site's own form. `make_user` gives each user their name as a password."""

    def sign_in(name, then="/kt/"):
        page.context.clear_cookies()
        page.goto(then)
        page.fill("[name=username]", name)
        page.fill("[name=password]", name)
        page.keyboard.press("Enter")
        page.wait_for_url(then)

    return sign_in


@pytest.fixture
def assert_accessible(page):
    """Asserts that axe-core finds no serious violation on the page, or in the part that a selector names."""
    axe = pytest.importorskip("axe_playwright_python.sync_playwright", reason="axe is not installed").Axe()

    def check(part=None):
        violations = axe.run(page, context=part).response["violations"]
        serious = [each for each in violations if each["impact"] in ("serious", "critical")]
        found = [(each["id"], node["html"], node["failureSummary"]) for each in serious for node in each["nodes"][:3]]
        assert found == [], page.url

    return check

import shutil
from urllib.parse import urlsplit

import pytest


# Playwright runs an event loop until it is closed, and other tests start their own.
@pytest.fixture(scope="module")
def browser():
    chromium = shutil.which("chromium") or shutil.which("chromium-browser")
    if chromium is None:
        pytest.skip("no chromium on PATH")
    from playwright.sync_api import expect, sync_playwright

    expect.set_options(timeout=30_000)  # the default is too short for a busy machine
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium)


@pytest.fixture
def page(browser):
    """A page that fails its test on a script error or on a request to a non-loopback host."""
    page, errors = browser.new_page(viewport={"width": 1150, "height": 900}), []

    def abort_request(route):
        errors.append(route.request.url)
        route.abort()

    page.route(lambda url: urlsplit(url).hostname not in (None, "127.0.0.1"), abort_request)
    page.on("pageerror", errors.append)
    yield page
    page.close()
    assert errors == []

"""Chromium, for the tests of the report and of the page."""

import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

CHROMIUM = shutil.which("chromium")
FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
]
DESKTOP, PHONE = {"width": 1280, "height": 900}, {"width": 390, "height": 844}
# Only a failing test waits this long. The default of five seconds is short on a busy machine.
PATIENCE = 120_000
expect.set_options(timeout=PATIENCE)


@pytest.fixture(scope="module")
def browser():
    if CHROMIUM is None:
        pytest.skip("there is no chromium on the PATH")
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=FLAGS)
        yield browser
        browser.close()


@pytest.fixture
def page(browser):
    page = browser.new_page(viewport=DESKTOP)
    page.set_default_timeout(PATIENCE)
    yield page
    page.context.close()


def resize(page, size):
    page.set_viewport_size(size)
    expect(page.locator("html")).to_have_js_property("clientWidth", size["width"])


def sticking_out(page):
    """Return the elements that are wider than their box or than the window."""
    return page.evaluate(
        """[...document.body.querySelectorAll(":not(.track)")].filter((one) =>
            one.getBoundingClientRect().right > innerWidth || one.scrollWidth > one.clientWidth + 1
        ).map((one) => one.outerHTML.slice(0, 80))"""
    )

"""A real browser on the real service. A console error, or a request to another host, fails any test."""

import os
import shutil
from contextlib import ExitStack

import pytest
from playwright.sync_api import expect, sync_playwright

from app.sample import ORDERS
from tests.service.harness.client import PATIENCE


@pytest.fixture(scope="module")  # Playwright runs an event loop, which other modules must not inherit
def browser():
    if not (chromium := shutil.which("chromium")):
        (pytest.fail if os.environ.get("CI") else pytest.skip)("not installed: chromium")
    expect.set_options(timeout=PATIENCE * 1000)
    with sync_playwright() as playwright, playwright.chromium.launch(executable_path=chromium) as browser:
        yield browser


@pytest.fixture
def faults():
    """What went wrong in the browser. A test that expects a fault takes it out."""
    faults = []
    yield faults
    assert not faults


@pytest.fixture
def open_page(browser, faults):
    """Gives a page on the service at a URL, signed in if there is a key."""

    def open_page(url, key=None):
        context = contexts.enter_context(browser.new_context(base_url=url, permissions=["clipboard-read"]))
        context.set_default_timeout(PATIENCE * 1000)
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("request", lambda sent: sent.url.startswith(f"{url}/") or faults.append(sent.url))
        context.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        if key:
            context.request.post("/v1/session", headers={"Authorization": f"Bearer {key}"})
        return context.new_page()

    with ExitStack() as contexts:
        yield open_page


@pytest.fixture
def visitor(open_page, embedded):
    """A page that is not signed in."""
    return open_page(embedded.url)


@pytest.fixture
def page(open_page, embedded, embedded_client):
    """A page signed in to the workspace of `embedded_client`."""
    return open_page(embedded.url, embedded_client.key)


@pytest.fixture
def sample(embedded_client):
    return embedded_client.upload(ORDERS, name="Sample")

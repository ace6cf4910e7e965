"""A real browser on the real service. A console error, or a request to another host, fails any test."""

import os
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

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
def visitor(browser, embedded, faults):
    """A page that is not signed in."""
    with browser.new_context(base_url=embedded.url, permissions=["clipboard-read"]) as context:
        context.set_default_timeout(PATIENCE * 1000)
        context.on("console", lambda message: message.type == "error" and faults.append(message.text))
        context.on("weberror", lambda error: faults.append(error.error.stack))
        context.on("request", lambda sent: sent.url.startswith(f"{embedded.url}/") or faults.append(sent.url))
        context.on("dialog", lambda dialog: faults.append(dialog.message) or dialog.dismiss())
        yield context.new_page()


@pytest.fixture
def page(visitor, embedded_client):
    """A page signed in to the workspace of `embedded_client`."""
    visitor.request.post("/v1/session", headers={"Authorization": f"Bearer {embedded_client.key}"})
    return visitor

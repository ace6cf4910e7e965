"""What a release stored opens in today's dashboard."""

import pytest
from playwright.sync_api import expect

from app import __version__
from tests.service.dashboard.steps import assert_plain
from tests.service.harness import Client, Deployment
from tests.service.released import KEY, RELEASES, restore


@pytest.mark.parametrize("release", ["0.1.0", *(each for each in RELEASES[1:] if each != __version__)])
def test_a_dataset_and_the_kinds_of_job_that_have_changed_open(open_page, release):
    """Other tests open what the current version stores."""
    with Deployment("sqlite", api_key=None) as service, Client(service.url, KEY) as client:
        restore(service, release)
        service.command("migrate")
        service.start_api()
        page = open_page(service.url, KEY)

        def assert_opened():
            expect(page.locator("[aria-busy=true], .loading").filter(visible=True)).to_have_count(0)
            expect(page.get_by_role("alert")).to_have_count(0)
            assert_plain(page)

        dataset = client.all_of("/v1/datasets")[-1]
        page.goto(f"/#/datasets/{dataset['id']}")
        expect(page.locator(".figures").first).to_contain_text(f"{dataset['transaction_count']:,}")
        assert_opened()
        for wanted in {"kind": "recount"}, {"kind": "significance"}, {"status": "failed"}:
            job = client.all_of("/v1/jobs", **wanted)[0]
            page.goto(f"/#/jobs/{job['id']}")
            page.reload()
            if job["summary"]:
                expect(page.locator(".results tbody tr").first).to_be_visible()
            else:
                expect(page.get_by_role("link", name="Change the settings")).to_be_visible()
            assert_opened()

"""Finding, following, reading and deleting jobs."""

from playwright.sync_api import expect

from tests.service.conftest import require
from tests.service.dashboard.steps import (
    assert_plain,
    choose,
    exported,
    follow,
    forgive,
    job_shown,
    press,
    shown_rows,
)
from tests.service.harness import Deployment
from tests.service.harness.workloads import ENDLESS, MANY_PARTS, NOISE


def test_progress_cancel_and_a_restart_on_postgres_with_two_workers(open_page, faults):
    with Deployment(require("postgres")) as service:
        service.command("migrate")
        service.spawn("worker")
        service.start_api()
        service.start_worker()
        client, page = service.admin, open_page(service.url, service.key)
        dataset = client.upload(NOISE)
        page.goto(f"/#/jobs/{client.submit(dataset, **ENDLESS)}")
        expect(page.get_by_role("heading", name="Running")).to_be_visible()
        service.stop(service.api)
        expect(page.get_by_role("heading", name="The connection is lost")).to_be_visible()
        expect(page.get_by_text("The job goes on")).to_be_hidden()
        service.start_api()
        press(page, "Cancel")
        expect(page.get_by_role("heading", name="Cancelled")).to_be_visible()
        assert len(client.all_of("/v1/workers")) == 2

        page.goto(f"/#/jobs/{client.submit(dataset, **MANY_PARTS | {'samples': 50_000})}")
        expect(page.locator("progress[value]")).to_be_visible()
        press(page, "Cancel")
        expect(page.get_by_role("button", name="Run again")).to_be_visible()
        forgive(faults, "ERR_CONNECTION")


def test_a_failure_offers_a_threshold_and_pages_and_exports_say_what_they_hold(
    page, embedded_client, sample, faults
):
    page.goto(f"/#/jobs/{embedded_client.submit(sample, 'frequent', min_count=5, max_results=100)}")
    expect(page.get_by_role("heading", name="Too many rows")).to_be_visible()
    assert_plain(page)
    follow(page, "Run with a count of")
    job = job_shown(page, embedded_client, "Frequent itemsets")
    total = job["summary"]["result_count"]
    assert 90 < total <= 100
    page.get_by_label("Overlap").select_option("No item shared")
    assert min(map(len, shown_rows(page))) == 2

    page.goto(f"/#/jobs/{job['id']}?offset=5000&limit=30")
    expect(page.get_by_role("navigation", name="Pages")).to_contain_text(f"Rows 91\u2013{total} of {total}")
    press(page, "Export")
    page.get_by_label("This page only").check()
    expect(page.locator(".menu:popover-open p")).to_contain_text(f"{total - 90} row")
    assert len(exported(page)) == total - 90
    press(page, "Export")
    with page.expect_download() as download:
        press(page, "JSON Lines")
    assert len(download.value.path().read_text().splitlines()) == total - 90

    embedded_client.delete(f"/v1/jobs/{job['id']}")
    press(page, "Export")
    press(page, "Parquet")
    expect(page.locator(".toast")).to_be_visible()
    assert_plain(page)
    forgive(faults, "404")


def test_look_up_names_the_condition_that_a_rule_fails(page, embedded_client, sample):
    page.goto(f"/#/jobs/{embedded_client.submit(sample, 'rules', min_count=100, min_confidence=0.6)}")
    press(page, "Look up")
    choose(page.get_by_role("dialog"), "Items to look up", "bread", "milk")
    expect(page.locator("dialog td small")).to_have_text(["Confidence is under 60%"] * 2)


def test_jobs_are_found_behind_scans_and_deleting_says_what_goes(page, embedded_client):
    client = embedded_client
    tea, other = (client.upload(["ab", "bc"], name=name) for name in ("Tea", "Other"))
    first = client.run(tea, "closed", min_count=1, name="before the sale")
    client.run(other, "recount", source_job_id=first["id"])
    for count in range(1, 12):
        client.run(tea, "threshold_scan", min_count=count)
    page.goto(f"/#/datasets/{tea}")
    expect(page.locator("a.title")).to_have_text(["before the sale"])
    press(page, "More")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text(
        "Deleted with it, results and all: 1 job.before the sale"
    )
    expect(page.get_by_role("dialog")).to_contain_text("kept without their source: 1 job.Recount")
    press(page, "Keep it")

    follow(page, "Jobs")
    page.get_by_label("Dataset").select_option("Other")
    expect(page.locator("a.title")).to_have_text(["Recount"])
    page.get_by_label("Dataset").select_option("Any dataset")
    page.get_by_label("Search").fill("SALE")
    expect(page.locator("a.title")).to_have_text(["before the sale"])
    page.get_by_label("Search").fill("")
    page.get_by_label("Kind").select_option("Threshold scan")
    page.set_viewport_size({"width": 1000, "height": 400})
    last = page.locator("a.title").nth(10)
    last.click()
    press(page, "More")
    press(page, "Rename")
    page.get_by_label("Name", exact=True).fill("the first scan")
    press(page, "Save")
    expect(page.get_by_role("heading", level=1)).to_have_text("the first scan")
    page.go_back()
    expect(last).to_have_text("the first scan")
    expect(last).to_be_in_viewport()

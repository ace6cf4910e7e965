"""The job form promises only what is true, and keeps what it was given."""

import json
from urllib.parse import parse_qs

from playwright.sync_api import expect

from tests.service.dashboard.steps import assert_plain, follow, forgive, job_shown, open_form, press
from tests.service.harness import until


def spec_in(page):
    return json.loads(parse_qs(page.url.partition("?")[2])["spec"][0])


def test_the_outlook_is_what_the_job_gives(page, embedded_client, sample, faults):
    client, outlook = embedded_client, page.locator(".outlook strong")
    part = {"min_support": 0.02, "where": ["date=2025"]}
    rules = client.run(sample, "rules", min_confidence=0.5, **part)
    test = client.run(sample, "significance", patterns="frequent", samples=19, **part)
    open_form(page, sample, kind="significance", patterns="frequent", **part)
    expect(outlook).to_have_text(f"{test['summary']['result_count']} frequent itemsets")
    page.get_by_role("radio", name="Rules If these").check()
    expect(outlook).to_have_text(f"{rules['summary']['result_count']} rules")
    assert len(client.all_of("/v1/jobs", kind="rules")) == 1

    small = client.upload(["abcdef"[:length] for length in (2, 3, 4, 5, 6)] * 40 + ["xy"] * 3)
    open_form(page, small, kind="maximal", min_count=50)
    expect(outlook).to_have_text("1 maximal itemset")
    open_form(page, sample, kind="maximal", min_count=37)
    maximal = client.run(sample, "maximal", min_count=37)
    expect(outlook).to_have_text(f"{maximal['summary']['result_count']} maximal itemsets")

    open_form(page, small, kind="frequent", min_count=1, max_results=10)
    expect(outlook).to_have_text("66 frequent itemsets")
    press(page, "Run")
    expect(page.get_by_role("alert")).to_contain_text("at least 66 rows, and the job would fail at 10")
    page.get_by_label("Most rows before").fill("")
    page.get_by_label("Fewest items").fill("3")
    page.get_by_label("Most items").fill("2")
    press(page, "Run")
    expect(page.locator(".form-error")).to_contain_text("“Fewest items” is above “Most items”")
    page.get_by_label("Most items").fill("")
    page.get_by_label("Must hold").fill("mlik")
    press(page, "Run")
    expect(page.locator(".form-error")).to_contain_text("“mlik” is not in the dataset.")
    expect(page.locator(".faulty > label")).to_have_text("Must hold")
    assert_plain(page)
    assert not client.all_of("/v1/jobs", kind="frequent")
    until(lambda: page.locator(".threshold .notice").count())
    forgive(faults, "422")


def test_settings_survive_switching_and_a_deleted_source(page, embedded_client, sample, faults):
    client = embedded_client
    open_form(page, sample, kind="closed", min_support=0.011, algorithm="charm")
    page.get_by_label("Threshold by").select_option("Number of transactions")
    expect(page.get_by_label("Minimum count").first).to_have_value("33")
    page.get_by_label("Threshold by").select_option("Share of transactions")
    for kind in "Maximal", "Closed":
        page.get_by_role("radio", name=kind).check()
    assert spec_in(page) == {
        "kind": "closed",
        "min_support": 0.011,
        "algorithm": "charm",
        "with_context": True,
    }

    source = client.run(sample, "frequent", min_count=20, where=["date=2025"])
    rules = client.run(sample, "rules", source_job_id=source["id"], min_count=50, min_confidence=0.5)

    def edit():
        page.goto(f"/#/jobs/{rules['id']}")
        press(page, "More")
        follow(page, "Change the settings")

    def assert_same_again():
        press(page, "Run")
        again = job_shown(page, client, "Association rules")
        assert again["id"] != rules["id"]
        assert again["summary"]["result_count"] == rules["summary"]["result_count"] > 0

    edit()
    for goal in "Recount", "Rules If these":
        page.get_by_role("radio", name=goal).check()
    assert spec_in(page)["source_job_id"] == source["id"]
    assert_same_again()

    page.goto(f"/#/jobs/{source['id']}")
    expect(page.get_by_role("heading", level=1)).to_have_text("Frequent itemsets")
    press(page, "More")
    press(page, "Delete")
    expect(page.get_by_role("dialog")).to_contain_text("kept without their source: 2 jobs")
    page.get_by_role("dialog").get_by_role("button", name="Delete").click()
    expect(page.get_by_role("heading", level=1)).to_have_text("Sample")
    edit()
    expect(page.get_by_text("has been deleted, so")).to_be_visible()
    assert_same_again()
    forgive(faults, "404")


def test_a_failed_job_says_its_own_cause(page, embedded_client, sample):
    for cause, spec in {
        "No transaction is in that period and segment": {"kind": "bundles", "where": ["date=1999"]},
        "No transaction is in the group": {"kind": "contrast", "group": ["date=1999"]},
        "left on the other side": {"kind": "contrast", "group": ["date=2025"], "against": ["date=2025-03"]},
    }.items():
        page.goto(f"/#/jobs/{embedded_client.submit(sample, **spec)}")
        expect(page.locator(".failed")).to_contain_text(cause)
        assert_plain(page)


def test_a_comparison_starts_from_periods_that_the_data_covers(page, embedded_client):
    days = "2025-01-01", "2025-08-01", "2025-11-01", "2026-01-01"
    lines = [f"{order},{days[order % 4]},{item}\n" for order in range(40) for item in ("tea", "jam")]
    open_form(page, embedded_client.upload("order_id,date,product\n" + "".join(lines)), kind="contrast")
    expect(page.get_by_label("This group").locator(":checked")).to_have_text("Q4 2025")
    expect(page.get_by_label("This group")).to_contain_text("2026 (in part)")

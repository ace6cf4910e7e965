"""The main paths, from signing in to an export."""

import json
import os
import re
import subprocess
from urllib.parse import quote

from playwright.sync_api import expect

from app.sample import ORDERS
from tests.service.dashboard.steps import (
    assert_plain,
    choose,
    exported,
    figure,
    follow,
    job_shown,
    point_at,
    press,
    shown_rows,
)
from tests.service.harness import until

MARKUP = "<img src=x onerror=alert(1)>"
PLOTLY_MARKUP = '<a href="x"><b>y</b></a> &amp;'  # tags that Plotly itself would obey
SHELL = "it's $(echo run) `echo run` \\ !"


def test_a_newcomer_goes_from_a_file_to_an_exported_finding(visitor, embedded, embedded_client, tmp_path):
    page, client, requests = visitor, embedded_client, []
    page.on("request", lambda sent: requests.append((sent.method, sent.url)))
    page.goto("/")
    page.get_by_label("API key").fill(client.key)
    page.keyboard.press("Enter")

    file = tmp_path / "with returns.csv"
    file.write_text(f"{ORDERS.read_text()}99999,2026-06-30,Station,H1001,milk,dairy,1.10,-1\n")
    page.locator("input[type=file]").set_input_files(file)
    follow(page, "Leave out lines where")
    expect(page.get_by_text("Answered")).to_be_visible()
    press(page, "Create dataset")
    expect(page.get_by_role("heading", level=1)).to_have_text("with returns.csv")
    expect(page.locator(".figures dd").first).to_have_text("3,000")
    expect(page.locator(".card", has_text="Top items").locator("li").first).to_contain_text("milk")
    assert sum(method == "POST" and "/uploads" in url for method, url in requests) == 1

    page.get_by_role("link", name="Find patterns").click()
    expect(page.locator(".outlook")).to_contain_text("closed itemsets")

    def is_picked():  # a redraw between pointing and clicking would lose the click
        point_at(page, page.locator(".point").nth(7))
        page.mouse.down()
        page.mouse.up()
        return page.get_by_label("Minimum support").input_value() == "2"

    until(is_picked, 30)
    promised = page.locator(".outlook strong").inner_text()
    press(page, "Run")
    job = job_shown(page, client, "Closed itemsets")
    assert (job["spec"]["min_support"], promised) == (0.02, f"{len(client.rows(job))} closed itemsets")

    choose(page, "Rows with these items", "gin")
    page.get_by_label("Length", exact=True).select_option("2 or more items")
    for direction in "descending", "ascending":
        shown_rows(page)
        press(page, "Count")
        expect(page.locator(f"th[aria-sort={direction}]")).to_have_text("Count")
    wanted = [row["items"] for row in client.rows(job, contains="gin", min_length=2, sort="count")]
    assert shown_rows(page) == wanted
    assert wanted[0] == ["gin", "limes", "tonic water"]
    page.reload()
    assert shown_rows(page) == wanted

    press(page, "Test significance")
    test = job_shown(page, client, "Significance test")
    expect(page.get_by_text(f"Observed: {test['summary']['pattern_count']['observed']}")).to_be_visible()
    expect(page.get_by_text("Held fixed").locator("..")).to_contain_text("separately by month and store")
    assert (
        shown_rows(page)
        == [row["items"] for row in client.rows(test, significant=True, productive=True)][:25]
    )
    assert_plain(page)
    page.get_by_label("Overlap").select_option("No item shared")
    press(page, "Export")
    bundles = [json.loads(row["items"]) for row in exported(page)]
    assert bundles == shown_rows(page)
    assert ["parmesan", "spaghetti", "tomato sauce"] in bundles
    assert ["baby wipes", "nappies"] in bundles
    assert client.key not in str(requests) + str(page.context.storage_state()) + embedded.log()
    assert page.evaluate("document.cookie") == ""


def test_rules_are_made_asked_and_recounted_on_another_part_of_the_file(page, embedded_client):
    page.goto("/")
    press(page, "Try the sample data")
    press(page, "Create dataset")
    page.get_by_role("link", name="Find patterns").click()
    page.get_by_role("radio", name="Rules If these").check()
    page.get_by_label("Minimum support").fill("1.1")
    press(page, "Run")
    rules = job_shown(page, embedded_client, "Association rules")
    assert (rules["spec"]["min_support"], rules["spec"]["min_confidence"]) == (0.011, 0.5)
    by_lift = [row["antecedent"] + row["consequent"] for row in embedded_client.rows(rules, sort="-lift")]
    press(page, "Next")
    expect(page.get_by_role("heading", name="Results")).to_be_in_viewport()
    assert shown_rows(page) == by_lift[25:50]

    press(page, "Recommend")
    choose(page.get_by_role("dialog"), "Items in the basket", "nappies")
    expect(page.locator("dialog td .chip").first).to_have_text("baby wipes")
    page.keyboard.press("Escape")
    press(page, "Look up")
    choose(page.get_by_role("dialog"), "Items to look up", "gin", "nappies")
    expect(page.get_by_role("dialog")).to_contain_text("the threshold is 33")
    page.keyboard.press("Escape")

    press(page, "Recount")
    page.get_by_role("link", name="Another part of the same file").click()
    page.get_by_label("Column", exact=True).select_option("date")
    page.get_by_label("Comparison").select_option("≥")
    page.get_by_label("Value", exact=True).fill("2026-01-01")
    press(page, "Create and recount")
    recount = job_shown(page, embedded_client, "Recount")
    later = embedded_client.get(f"/v1/datasets/{recount['dataset_id']}").json()
    assert later["report"]["options"]["where"] == ["date>=2026-01-01"]
    expect(page.get_by_text("No verdicts.")).to_be_visible()  # the rules have seen 2026
    assert set(page.locator("td .badge").all_inner_texts()) == {"Not judged"}


def test_labels_stay_text_in_pages_plots_and_commands(page, embedded_client):
    labels = sorted([MARKUP, PLOTLY_MARKUP, SHELL])
    lines = "\n".join(map(json.dumps, [labels] * 3 + [["other"]]))
    dataset = embedded_client.upload(lines, name=MARKUP)
    spec = {"min_count": 2, "include_items": labels, "antecedent_items": [SHELL]}
    job = embedded_client.run(dataset, "rules", **spec)

    page.goto(f"/#/datasets/{dataset}")
    expect(page.get_by_role("heading", level=1)).to_have_text(MARKUP)
    expect(page.locator(".bars")).to_be_visible()
    assert sorted(page.locator(".bars bdi").all_inner_texts()) == sorted([*labels, "other"])
    page.goto(f"/#/jobs/{job['id']}?contains={quote(SHELL)}")
    assert shown_rows(page) == [[SHELL, PLOTLY_MARKUP, MARKUP]]
    expect(page.locator(".graph")).to_be_visible()
    assert sorted(page.locator(".graph bdi").all_text_contents()) == labels
    hover = point_at(page, page.locator(".point"))
    expect(hover).to_contain_text(f"→ {PLOTLY_MARKUP}→ {MARKUP}")
    page.locator("tr.pickable").press("Enter")
    expect(page.locator(".transactions strong")).to_have_text(["1", "2", "3"])
    assert page.locator("main img, dialog img, svg a").count() == 0
    page.keyboard.press("Escape")

    press(page, "Export")
    press(page, "Copy as curl")
    answers = []
    for position in 0, 2:
        page.get_by_role("button", name=re.compile("^Cop(y|ied)$")).nth(position).click()
        command = page.evaluate("navigator.clipboard.readText()")
        assert embedded_client.key not in command
        environment = {"PATH": os.environ["PATH"], "ITEMSMITH_API_KEY": embedded_client.key}
        answers.append(json.loads(subprocess.check_output(["sh", "-c", command], env=environment)))
    assert answers[0]["data"] == embedded_client.rows(job)
    assert answers[1]["spec"] == job["spec"]


def test_the_form_reaches_algorithms_summaries_and_knowledge(page, embedded_client):
    dataset = embedded_client.upload(["abc"] * 30 + ["de"] * 30 + ["a", "b", "c", "d", "e"])

    page.goto(f"/#/datasets/{dataset}/new")
    page.get_by_text("More options").click()
    page.get_by_label("Threshold by").select_option("Number of transactions")
    page.get_by_label("Minimum count").fill("2")
    page.get_by_label("Algorithm").select_option("CHARM")
    press(page, "Run")
    assert job_shown(page, embedded_client, "Closed itemsets")["spec"]["algorithm"] == "charm"
    press(page, "More")
    page.get_by_role("button", name="Expand").click()
    assert job_shown(page, embedded_client, "Expanded itemsets")["summary"]["result_count"] == 7 + 3

    page.goto(f"/#/datasets/{dataset}/new")
    page.get_by_role("radio", name="Summary").check()
    choose(page, "Itemsets that you know already", "d", "e")
    press(page, "Run")
    assert job_shown(page, embedded_client, "Summary")["spec"]["known_itemsets"] == [["d", "e"]]
    assert shown_rows(page)[0] == ["a", "b", "c"]


def test_bounds_take_commas_and_point_out_a_stranger(page):
    page.goto("/#/bounds")
    asked = page.get_by_label("Itemset to ask about")
    for _ in range(3):
        asked.press("Backspace")
    asked.fill("bread, butter, jam")
    press(page, "Deduce")
    expect(page.locator(".figures dd:not(.note)")).to_contain_text(["20%", "50%"])
    asked.fill("tae")
    press(page, "Deduce")
    expect(page.get_by_text("No known support has “tae”")).to_be_visible()

    ask = {"known": [{"items": ["a"], "support": 0.9996}], "items": ["a"]}
    page.goto(f"/#/bounds?ask={quote(json.dumps(ask))}")
    expect(page.get_by_label("Its support")).to_have_value("99.96")
    press(page, "Deduce")
    expect(figure(page, "At least")).to_have_text("99.96%")


def test_the_link_of_serve_signs_in_once_three_clicks_from_the_bundles(visitor, embedded, faults):
    link = re.search(r"http\S+#/sign-in/(\w+)", (embedded.folder / "output").read_text())
    visitor.route("**/v1/session", lambda route: route.abort(), times=1)
    visitor.goto(link[0])
    expect(visitor.get_by_role("alert")).to_contain_text("cannot be reached")
    assert "ERR_FAILED" in faults.pop()
    press(visitor, "Try again")
    expect(visitor).to_have_url(f"{embedded.url}/#/")

    for click in "Try the sample data", "Create dataset", "Find bundles":
        press(visitor, click)
    expect(visitor.locator(".bundle").first.locator(".chip")).to_have_text(["gin", "limes", "tonic water"])

    press(visitor, "default")
    press(visitor, "Sign out")
    expect(visitor.get_by_label("API key")).to_be_visible()
    visitor.goto(link[0])
    expect(visitor.get_by_text("That link has been used")).to_be_visible()
    assert "401" in faults.pop()
    assert link[1] not in embedded.log()


def test_the_api_reference_needs_no_other_host(visitor):
    visitor.goto("/docs")
    visitor.get_by_text("/v1/bounds", exact=True).click()
    expect(visitor.get_by_text("Bound and estimate")).to_be_visible()

"""Bundles, comparisons, verdicts and recommendations, as they are shown."""

from playwright.sync_api import expect

from tests.service.dashboard.steps import (
    assert_fits_a_phone,
    assert_plain,
    choose,
    exported,
    figure,
    follow,
    job_shown,
    open_form,
    press,
    shown_rows,
)

MARKUP = "<img src=x onerror=alert(1)>"


def test_bundles_are_cards_that_open_to_their_orders(page, embedded_client, sample):
    page.goto(f"/#/datasets/{sample}")
    expect(page.get_by_text("From 1 Jan 2025 to 30 Jun 2026.")).to_be_visible()
    expect(page.locator(".card", has_text="By store").locator("li").first).to_contain_text("Market Square")
    expect(page.locator(".card", has_text="By category").locator("li").first).to_contain_text("dairy")
    press(page, "Find bundles")
    rows = embedded_client.rows(job_shown(page, embedded_client, "Bundles"))
    best, card = rows[0], page.locator(".bundle").first
    expect(page.locator(".bundle")).to_have_count(len(rows))
    expect(card).to_contain_text(f"In {best['count']} orders from {best['customer_count']} customers")
    expect(card).to_contain_text(f"{best['ratio']:.0f} times what chance would give")
    expect(card).to_contain_text(f"{best['amount']:,.0f} in them, of which {best['excess_amount']:,.0f} is")
    expect(card.locator(".months > span")).to_have_count(18)
    expect(page.locator(".bundle", has_text="Faded lately").locator(".chip")).to_have_text(
        ["cocoa", "marshmallows"]
    )

    card.get_by_role("button", name="See the orders").click()
    press(page, "Show more")
    orders = embedded_client.post(
        f"/v1/datasets/{sample}/lookup", json={"items": best["items"], "limit": 60}
    ).json()
    expect(page.locator(".transactions strong")).to_have_text([each["id"] for each in orders["contents"]])
    assert_plain(page)
    page.keyboard.press("Escape")
    press(page, "Why is a set missing?")
    choose(page.get_by_role("dialog"), "Items to look up", "mince pies", "mulled wine")
    expect(page.get_by_role("dialog")).to_contain_text("Chance would give about 4")
    page.keyboard.press("Escape")
    assert_fits_a_phone(page, ".bundle")

    press(page, "More")
    follow(page, "Change the settings")
    page.get_by_label("Period").select_option("2025")
    page.get_by_label("store").select_option("Market Square")
    page.get_by_label("Count by").select_option("category")
    choose(page, "Leave out", "dairy")
    page.get_by_label("Times chance").fill("900")
    press(page, "Run")
    expect(page.locator(".empty")).to_contain_text("No set is bought clearly more often")
    spec = embedded_client.get("/v1/jobs").json()["data"][0]["spec"]
    assert (spec["where"], spec["level"], spec["exclude_items"]) == (
        ["date=2025", "store=Market Square"],
        "category",
        ["dairy"],
    )
    assert_plain(page)


def test_periods_stores_and_outcomes_are_compared(page, embedded_client, sample):
    def compared():
        press(page, "Compare")
        job = job_shown(page, embedded_client, "Comparison")
        assert_plain(page)
        return job

    page.goto(f"/#/datasets/{sample}")
    follow(page, "Compare")
    page.get_by_label("This group").select_option("Every December")
    page.get_by_label("Against", exact=True).select_option("All the rest")
    rows = embedded_client.rows(compared(), productive=True)
    expect(page.locator(".differences .chip")).to_have_text(["mulled wine", "mince pies", "candles"])
    expect(page.locator(".differences li").first).to_contain_text(f"{rows[0]['ratio']:.1f}\u00d7 as common")
    interval, dot = (page.locator(f".interval .{part}").first.bounding_box() for part in ("span", "dot"))
    assert interval["x"] < dot["x"] + dot["width"] / 2 < interval["x"] + interval["width"]
    expect(page.get_by_role("columnheader", name="Customers")).to_be_visible()

    follow(page, "Change the settings")
    page.get_by_role("radio", name="By store").check()
    spec = compared()["spec"]
    assert (spec["group"], spec["against"]) == (["store=Market Square"], ["store=Harbour"])

    follow(page, "Change the settings")
    page.get_by_role("radio", name="An outcome").check()
    choose(page, "Outcome", "nappies")
    assert compared()["spec"]["target"] == "nappies"
    assert shown_rows(page)[0] == ["baby wipes"]
    assert_fits_a_phone(page, ".differences .number", "td .badge")


def test_rules_get_verdicts_and_a_hit_rate_on_later_orders(page, embedded_client, sample):
    client = embedded_client
    rules = client.run(sample, "rules", min_count=40, min_confidence=0.3, max_length=2)

    def later(menu, title):
        page.goto(f"/#/jobs/{rules['id']}")
        press(page, menu)
        follow(page, "Later orders")
        job = job_shown(page, client, title)
        assert job["spec"]["where"] == ["date>2025-12-30"]
        assert client.job(job["spec"]["source_job_id"])["spec"]["where"] == ["date<=2025-12-30"]
        assert_plain(page)
        return job

    recount = later("Recount", "Recount")
    rows = client.rows(recount)
    expect(page.locator(".scatterlayer .point")).to_have_count(len(rows))
    expect(page.locator("figcaption")).to_contain_text(
        f"the {sum(not row['ratio'] for row in rows)} rows with a count of zero"
    )
    press(page, "Any verdict")
    page.get_by_label("Gone").check()
    page.get_by_label("Holds").check()
    wanted = [row for row in rows if row["verdict"] in ("gone", "holds")][:25]
    assert shown_rows(page) == [row["antecedent"] + row["consequent"] for row in wanted]

    later("Test significance", "Significance test")
    assert ["nappies", "baby wipes"] in shown_rows(page)
    assert ["bread", "milk"] not in shown_rows(page)

    summary = later("Recommend for all", "Recommendations")["summary"]
    expect(figure(page, "Hit rate")).to_have_text(f"{summary['hit_rate']:.1%}")
    expect(figure(page, "Best sellers alone")).to_have_text(f"{summary['popular_hit_rate']:.1%}")
    choose(page, "Recommended item", "baby wipes")
    expect(page.locator("tbody tr").first).to_contain_text("baby wipes")
    press(page, "Export")
    assert {row["item"] for row in exported(page)} == {"baby wipes"}


def test_a_known_itemset_is_called_known(page, embedded_client, sample):
    job = embedded_client.run(
        sample, "significance", min_count=60, samples=39, known_itemsets=[["baby wipes", "nappies"]]
    )
    page.goto(f"/#/jobs/{job['id']}")
    expect(page.locator(".heading")).to_contain_text("knowing baby wipes + nappies")
    page.get_by_label("Verdict").select_option("Known")
    assert shown_rows(page) == [["baby wipes", "nappies"]]
    expect(page.locator("td .badge")).to_have_text("Known")


def test_a_recount_says_why_codes_do_not_match_names(page, embedded_client):
    text = "order,sku,name\n" + "".join(f"{order},A1,tea\n{order},B2,jam\n" for order in range(9))
    by_code = embedded_client.upload(text, item_column="sku", label_column="name")
    by_name = embedded_client.upload(text, item_column="name")
    source = embedded_client.run(by_code, "frequent", min_count=2)
    page.goto(f"/#/jobs/{embedded_client.submit(by_name, 'recount', source_job_id=source['id'])}")
    expect(page.get_by_text("“sku” there, and “name” here")).to_be_visible()


def test_labels_stay_text_in_the_views_of_context(page, embedded_client):
    lines = ["order,date,store,customer,product,category,price"]
    for order in range(400):
        items = [MARKUP, "tea"] if order % 4 == 0 else [f"filler{order % 23}", f"other{order % 29}"]
        store = MARKUP if order % 8 == 0 or order % 7 == 0 else "North"
        lines += [
            f"{order},2025-01-{order % 27 + 1:02},{store},{MARKUP}{order},{item},{item}s,2" for item in items
        ]
    dataset = embedded_client.upload("\n".join(lines), category_column="category", segment_column="store")

    def shows(selector):
        expect(page.locator(selector).filter(has_text=MARKUP).first).to_be_visible()
        assert page.locator("main img, dialog img").count() == 0

    page.goto(f"/#/datasets/{dataset}")
    shows(".card:has-text('By store')")
    shows(".card:has-text('By category')")
    page.goto(f"/#/jobs/{embedded_client.submit(dataset, 'bundles', name=MARKUP)}")
    shows(".bundle")
    press(page, "See the orders")
    shows(".transactions small")
    open_form(page, dataset, kind="contrast", group=[f"store={MARKUP}"])
    press(page, "Compare")
    shows("figure h2")
    shows(".differences")

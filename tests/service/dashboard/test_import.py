"""From files to a dataset, with nothing lost and nothing done unasked."""

import re

from playwright.sync_api import expect

from app.sample import ORDERS
from tests.service.dashboard.steps import as_file, assert_plain, figure, follow, forgive, press, send

HEADER, *LINES = ORDERS.read_text().splitlines(keepends=True)


def only_dataset(page, client):
    expect(page.get_by_role("button", name="Find bundles")).to_be_visible()
    (dataset,) = client.all_of("/v1/datasets")
    return dataset


def test_answers_survive_and_nothing_is_created_unasked_or_twice(page, embedded_client, faults):
    send(page, orders=HEADER + "".join(LINES[:400]) + "99999,2025-01-09,Station,H1001,milk,dairy,1.10,-1\n")
    page.get_by_text("Keep only some lines").click()
    page.get_by_label("Column", exact=True).select_option("store")
    page.get_by_label("Value", exact=True).fill("Station")
    page.get_by_role("button", name="Leave out lines where").click(delay=400)
    expect(page.get_by_text("Answered")).to_be_visible()
    page.get_by_label("Name", exact=True).fill("January")
    page.get_by_text("More reading options").click()
    expect(page.get_by_label("Delimiter")).to_contain_text("Auto: Comma")
    page.get_by_label("Encoding").fill("cp1252")
    page.keyboard.press("Enter")
    expect(page.locator(".gist")).to_contain_text("transactions")
    expect(page.locator(".preview .figures")).to_be_in_viewport()
    page.reload()
    expect(page.get_by_text("Answered")).to_be_visible()
    expect(page.locator(".roles .chip")).to_have_text(["customer", "date", "price", "store", "category"])
    assert_plain(page)
    assert not embedded_client.all_of("/v1/datasets")

    page.get_by_text("Change these").click()
    page.get_by_label("Customer", exact=True).select_option("None")
    page.get_by_role("group", name="Categories").get_by_label("category").uncheck()
    expect(page.locator(".roles .chip")).to_have_text(["date", "price", "store"])

    page.route("**/v1/datasets?*", lambda route: route.fetch() and route.abort(), times=1)
    press(page, "Create dataset")
    expect(page.get_by_role("alert")).to_contain_text("cannot be reached")
    press(page, "Create dataset")
    dataset = only_dataset(page, embedded_client)
    assert (dataset["name"], dataset["context"]["customer"], dataset["context"]["categories"]) == (
        "January",
        None,
        [],
    )
    assert dataset["report"]["options"]["where"] == ["store=Station"]
    forgive(faults, "ERR_FAILED")


def test_codes_get_their_names_from_a_column_or_from_a_list_dropped_with_them(page):
    names = ["red mug", "tea pot", "tea pot, large", "jam"]
    lines = "".join(f'{n // 2},A{min(n % 4, 1 + n % 4 // 3)},"{names[n % 4]}"\n' for n in range(40))
    send(page, orders="order_id,StockCode,Description\n" + lines)
    follow(page, "Take items from 'StockCode'")
    expect(page.get_by_role("button", name="Show the Description")).to_have_attribute("aria-pressed", "true")
    follow(page, "Take items from 'Description'")
    expect(page).not_to_have_url(re.compile("label_column"))

    send(page, products="sku,name\nA1,tea\nA2,jam\n", sales="order_id,sku\n1,A1\n1,A2\n2,A1\n2,A2\n")
    expect(page.locator(".preview .chip").first).to_have_text("jam")


def test_further_files_are_appended_and_a_product_list_names_the_codes(page, embedded_client):
    def orders(*numbers):
        return "order_id,sku\n" + "".join(
            f"{order},A{code}\n" for order in numbers for code in (1, 2 + order % 2)
        )

    send(page, first=orders(*range(10)), second=orders(*range(10, 25)))
    products = "sku,name,category\nA1,tea,drinks\nA2,jam,spreads\nA3,honey,spreads\n"
    page.get_by_label("Add a product list").set_input_files(as_file("products", products))
    expect(page.locator(".preview .chip").first).to_have_text("jam")
    press(page, "Create dataset")
    dataset = only_dataset(page, embedded_client)
    assert (dataset["transaction_count"], dataset["context"]["categories"]) == (25, ["category"])

    press(page, "More")
    follow(page, "Append files")
    expect(page.get_by_role("heading", level=1)).to_have_text("Append files")
    page.locator("input[type=file]").set_input_files(as_file("third", orders(*range(20, 30))))
    press(page, "Create dataset")
    expect(page.get_by_role("heading", level=1)).to_have_text("first and 1 more + third")
    expect(figure(page, "Transactions")).to_have_text("30")
    expect(page.locator(".card", has_text="By category")).to_contain_text("drinks")


def test_a_refused_file_is_mended_or_removed(page, embedded_client, faults):
    send(page, excel="order,product\n1,crème\n1,a\n2,a\n2,b\n".encode("cp1252"))
    expect(page.get_by_role("button", name="Remove this file")).to_be_visible()
    assert_plain(page)
    press(page, "Choose its encoding")
    follow(page, "For Excel in Western Europe")
    expect(page.locator(".chip", has_text="crème")).to_be_visible()

    page.get_by_label("Item column").select_option("product")
    page.get_by_label("Header line").focus()
    page.get_by_label("Header line").select_option("No")
    expect(page.get_by_label("Item column")).not_to_contain_text("product")
    assert "item_column" not in page.url

    follow(page, "Datasets")
    page.get_by_text("1 uploaded file still on the server").click()
    press(page, "Remove")
    expect(page.get_by_text("uploaded file")).to_have_count(0)
    assert not embedded_client.all_of("/v1/uploads")
    forgive(faults, "422")


def test_a_read_only_key_is_offered_no_import(open_page, embedded, embedded_client):
    page = open_page(embedded.url, embedded.client(embedded_client.workspace, "read").key)
    page.goto("/#/import")
    expect(page.get_by_text("This key is read-only")).to_be_visible()
    assert page.locator("main input, main button").count() == 0


def test_a_further_file_that_does_not_fit_is_shown(page, embedded_client, faults):
    send(page, first=HEADER + "".join(LINES[:200]), second="name,age\nAnn,31\nBob,42\n")
    press(page, "Create dataset")
    expect(page.get_by_role("button", name="Remove this file")).to_be_visible()
    expect(page.locator(".heading")).to_contain_text("“first and 1 more” and these orders")
    assert_plain(page)
    assert len(embedded_client.all_of("/v1/datasets")) == 1
    forgive(faults, "422")


def test_a_refusal_says_its_cause_and_points_at_its_option(page, faults):
    send(page, lone="order_id,product\n")
    expect(page.get_by_role("alert")).to_contain_text("and no data. Check “Header line”.")
    expect(page.locator(".faulty > label")).to_have_text("Header line")
    assert_plain(page)
    press(page, "Read it as data")
    expect(page.get_by_role("alert")).to_have_count(0)
    forgive(faults, "422")

"""What a user does on a page, and what they see there."""

import csv
import json
import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests.service.harness import until

# A parameter's name, a flag, or the start of some JSON.
API_WORDS = re.compile(r'[a-z]_[a-z]|=true|=false|`|\{"')


def press(page, name):
    page.get_by_role("button", name=name, exact=True).click()


def choose(scope, label, *items):
    for item in items:
        scope.get_by_role("combobox", name=label).fill(item)
        scope.get_by_role("option", name=item).first.click()


def shown_rows(page):
    """The items of each row of the result's table, once it has caught up."""
    expect(page.locator(".results > .region")).to_have_attribute("aria-busy", "false")
    chips = "rows => rows.map(row => [...row.querySelectorAll('.chip')].map(chip => chip.textContent))"
    return page.locator("tr.pickable").evaluate_all(chips)


def job_shown(page, client, title):
    """The succeeded job whose page is open."""
    expect(page.get_by_role("heading", level=1)).to_have_text(title)
    expect(page.locator(".results tbody tr, .bundle").first).to_be_visible()
    return client.job(re.search(r"job_\w+", page.url)[0])


def point_at(page, point):
    """Plotly takes the mouse on a layer above its points. Returns the label that appears."""
    point.scroll_into_view_if_needed()
    box = point.bounding_box()
    label = page.locator(".hovertext")

    def is_labelled():
        for nudge in 1, 0:
            page.mouse.move(box["x"] + box["width"] / 2 + nudge, box["y"] + box["height"] / 2)
        return label.count()

    until(is_labelled)
    return label


def follow(page, name):
    """A link or a button, by the start of its text."""
    page.locator("a, button").filter(has_text=re.compile(f"^{name}"), visible=True).first.click()


def open_form(page, dataset, **spec):
    page.goto(f"/#/datasets/{dataset}/new?spec={quote(json.dumps(spec))}")


def send(page, **files):
    """From the first page. Each keyword is the name of a file, and its value the text."""
    page.goto("/")
    page.locator("input[type=file]").set_input_files([as_file(*each) for each in files.items()])


def as_file(name, text):
    return {
        "name": name,
        "mimeType": "text/csv",
        "buffer": text if isinstance(text, bytes) else text.encode(),
    }


def figure(page, label):
    return page.locator(".figures > div", has=page.get_by_text(label, exact=True)).locator("dd").first


def exported(page):
    """The rows of the CSV that the open export menu gives."""
    with page.expect_download() as download:
        press(page, "CSV")
    text = download.value.path().read_text()
    assert text[0] == "\ufeff" != text[1]
    return list(csv.DictReader(text[1:].splitlines()))


def assert_plain(page):
    text = page.locator("body").inner_text().replace("order_id", "")  # a column of the sample
    assert API_WORDS.findall(text) == [], text


def assert_fits_a_phone(page, *selectors):
    page.set_viewport_size({"width": 390, "height": 800})
    until(lambda: page.evaluate("document.documentElement.scrollWidth") <= 390, 10)
    for selector in selectors:
        box = page.locator(selector).first.bounding_box()
        assert 0 <= box["x"] < box["x"] + box["width"] <= 390


def forgive(faults, *expected):
    """The browser reports each refused request as an error."""
    faults[:] = [fault for fault in faults if not any(each in fault for each in expected)]

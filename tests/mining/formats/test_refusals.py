"""What a form needs in order to show a refusal or a question without naming an option."""

import gzip
import re

import pytest

from mining import formats
from mining.core.errors import MiningError
from tests.files import with_file, workbook
from tests.mining.formats.test_misreadings import FILES, LOOKS_WRONG

ORDERS = b"order,item,quantity\n1,tea,1\n1,jam,many\n2,tea,1\n"


def is_for_people(text):
    return not re.search(r"\w_\w|`|\w=\w|an empty value", re.sub(r"(?<!\w)(['\"]).*?\1(?!\w)", "", text))


@pytest.mark.parametrize(
    ("content", "options", "reason", "parameters", "facts"),
    [
        ("thé,jam".encode("cp1252"), {}, "wrong_encoding", ["encoding"], {}),
        (b"order,item\n", {}, "header_only", ["header"], {}),
        (b"", {}, "empty_file", [], {}),
        (b"%PDF-1.7", {}, "other_kind_of_file", [], {}),
        (gzip.compress(ORDERS)[:-12], {}, "cut_off", [], {}),
        (b"PAR1\x15" + b"x" * 20 + b"PAR1", {}, "damaged_file", [], {}),
        (b'[\n["a"],\n["b" "c"]]', {}, "invalid_json", [], {"line": 3}),
        (
            ORDERS,
            {},
            "unreadable_cell",
            ["quantity_column"],
            {"line": 3, "column": "quantity", "value": "many"},
        ),
        (ORDERS, {"item_column": "sku"}, "unknown_column", ["item_column"], {"column": "sku"}),
        (ORDERS, {"where": ["item<tea"]}, "invalid_condition", ["where"], {}),
        (workbook(one=[["a"]]), {"sheet": "two"}, "unknown_sheet", ["sheet"], {}),
        (b"a," + b"b" * 1001, {}, "long_label", ["delimiter", "item_separator"], {"limit": 1000}),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_has_its_reason_and_a_cause_for_people(content, options, reason, parameters, facts):
    with pytest.raises(MiningError) as raised:
        formats.read(content, formats.ReadOptions(**options))
    document = raised.value.document()
    assert ({"reason": reason, "parameters": parameters} | facts).items() <= document.items()
    assert is_for_people(document["cause"])
    assert str(raised.value.__cause__ or "no library") not in document["detail"]


def test_a_product_list_has_its_own_encoding():
    with pytest.raises(MiningError) as raised:
        formats.read(b"order,item\n1,a\n1,b", item_table="sku,name\na,thé".encode("cp1252"))
    assert (raised.value.reason, raised.value.parameters[0]) == ("wrong_encoding", "item_table_encoding")
    assert raised.value.extra["choices"][0] == "cp1252"


def test_questions_and_notes_are_worded_for_people():
    files = [path.read_bytes() for path in sorted(FILES.iterdir()) if path.name != "gbk.csv"]
    for content in *files, *(content for content, _ in LOOKS_WRONG.values()):
        preview = with_file(formats.preview, content)
        texts = [text for each in preview.questions for text in (each.detail, *each.labels, *each.outcomes)]
        texts += [*preview.report.notes, *(reason.reason for reason in preview.report.reasons)]
        assert all(map(is_for_people, texts)), texts

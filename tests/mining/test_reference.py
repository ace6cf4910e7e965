"""docs/library.md names everything that `mining` offers."""

import inspect
import re
from pathlib import Path

import pytest

import mining
from mining.core import errors

PAGE = (Path(__file__).parents[2] / "docs" / "library.md").read_text(encoding="utf-8")
SECTIONS = dict(re.findall(r"^### `(\w+)`\n(.*?)(?=^##)", PAGE, re.MULTILINE | re.DOTALL))
GROUPS = dict(re.findall(r"^\| (Limits|Scope|Threshold|Selection) \|(.*?)\|", PAGE, re.MULTILINE))


def words_in_code(text):
    return set(re.findall(r"\w+", " ".join(re.findall(r"`([^`\n]+)`", text))))


def keywords_of(function):
    """Its own parameters, and the fields of the model that parses the rest."""
    parameters = inspect.signature(function).parameters
    if "keywords" not in parameters:
        return set(parameters)
    (model,) = re.findall(r"(\w+Options)\.parse\(", inspect.getsource(function))
    fields = function.__globals__[model].model_fields
    return {*parameters, *fields, "threads", "time_limit", "max_results", "control"} - {"keywords"}


def test_the_sections_are_the_public_names():
    assert set(SECTIONS) == set(mining.__all__)


@pytest.mark.parametrize("name", sorted(set(mining.__all__) - {"MiningError", "Patterns", "Transactions"}))
def test_each_section_has_every_option_and_an_example(name):
    prose, _, example = SECTIONS[name].partition("```python")
    groups = [keywords for group, keywords in GROUPS.items() if re.search(rf"\b{group}\b", prose)]
    assert keywords_of(getattr(mining, name)) - words_in_code(" ".join([prose, *groups])) == set()
    assert f"mining.{name}(" in example


def test_every_error_is_listed_with_its_code():
    for error in vars(errors).values():
        if (
            inspect.isclass(error)
            and issubclass(error, mining.MiningError)
            and error is not mining.MiningError
        ):
            assert f"| `{error.__name__}` | `{error.code}` |" in SECTIONS["MiningError"]

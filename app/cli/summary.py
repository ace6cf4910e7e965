"""A job's summary for the terminal."""

import shutil
import textwrap
from collections.abc import Iterator, Mapping

from app.cli.table import printable, spelled

_IN_THE_HEADING = ("result_count", "transaction_count", "kind")
_FEWEST_CHARACTERS = 40  # of a value on one line, however narrow the terminal


def summary_lines(summary: Mapping[str, object]) -> Iterator[str]:
    """A heading, then a line for each field that has a value, under the name that the docs explain."""
    rows, transactions = (_worded(summary[name]) for name in _IN_THE_HEADING[:2])
    yield f"Found {rows} row{'s' * (rows != '1')} in {transactions} transactions."
    fields = {
        name: printable(_worded(value)) for name, value in summary.items() if name not in _IN_THE_HEADING
    }
    if "seed" in summary:
        fields["seed"] = spelled(summary["seed"])  # as --seed takes it
    indent = max((len(name) for name, text in fields.items() if text), default=0) + 4
    width = max(shutil.get_terminal_size((100, 0)).columns, indent + _FEWEST_CHARACTERS)
    for name, text in fields.items():
        yield from textwrap.wrap(
            text, width, initial_indent=f"  {name}".ljust(indent), subsequent_indent=" " * indent
        )


def _worded(value: object) -> str:
    """Lists within a field, such as a histogram, are left out."""
    match value:
        case dict():
            inner = {name: _worded(each) for name, each in value.items() if not isinstance(each, list)}
            return ", ".join(f"{name}: {text}" for name, text in inner.items() if text)
        case list() | tuple():
            return ", ".join(map(_worded, value))
    return f"{value:,}" if type(value) is int else spelled(value)

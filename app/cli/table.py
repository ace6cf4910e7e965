"""Tables for the terminal."""

import math
import re
from collections.abc import Sequence

from rich.console import Console
from rich.table import Table
from rich.text import Text

_CONTROL_CODES = re.compile(r"[\x00-\x1f\x7f-\x9f]")
_PIPE_WIDTH = 100_000  # a row stays on one line, for grep


def printable(text: str) -> str:
    """A label from a file must not drive the terminal."""
    return _CONTROL_CODES.sub(lambda code: repr(code[0])[1:-1], text)


def spelled(value: object) -> str:
    match value:
        case None:
            return ""
        case bool():
            return "yes" if value else "no"
        case float() if math.isfinite(value):
            return f"{value:.4g}" if abs(value) < 1000 else f"{value:.0f}"
        case list():
            return ", ".join(f'"{item}"' if "," in item else item for item in value)
    return str(value)


def print_table(header: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
    table = Table(box=None, pad_edge=False)
    for position, name in enumerate(header):
        is_number = any(isinstance(row[position], int | float) for row in rows)
        table.add_column(name, justify="right" if is_number else "left", no_wrap=is_number, overflow="fold")
    for row in rows:
        table.add_row(*(Text(printable(spelled(value))) for value in row))
    console = Console()
    if not console.is_terminal:
        console.width = _PIPE_WIDTH
    console.print(table)

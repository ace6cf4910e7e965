"""How large a file may be."""

from dataclasses import dataclass

from mining.formats.errors import past_limit

# For each reason: its limit, its cause, and any advice on options.
_REFUSALS = {
    "large_unpacked": ("max_unpacked_bytes", "The file unpacks to more than the limit of {limit:,} bytes."),
    "large_document": (
        "max_document_bytes",
        "{} is read whole, and this one's {size:,} bytes are past the limit of {limit:,}. Save it as {}.",
    ),
    "long_line": ("max_line_bytes", "A line is longer than the limit of {limit:,} bytes."),
    "many_lines": ("max_lines", "The file has more lines than the limit of {limit:,}."),
    "many_columns": ("max_columns", "The file has more columns than the limit of {limit:,}."),
    "long_label": (
        "max_label_length",
        "The label {} has {size:,} characters, past the limit of {limit:,}.",
        "If it is several items, set `delimiter` or `item_separator`.",
    ),
    "many_items": ("max_items", "The file has {size:,} different items, past the limit of {limit:,}.{}"),
}


@dataclass(frozen=True)
class Limits:
    """Set above real use. A file past one of them is refused as soon as that shows."""

    max_unpacked_bytes: int = 8 * 2**30
    max_document_bytes: int = 2**30  # workbooks, unpacked, and single JSON documents are read whole
    max_line_bytes: int = 16 * 2**20
    max_lines: int = 200_000_000
    max_columns: int = 200_000
    max_label_length: int = 1000
    max_items: int = 5_000_000

    def check(self, reason: str, size: int, *words: str) -> None:
        """`words` fill the gaps in the reason's cause."""
        name, cause, *advice = _REFUSALS[reason]
        if size > (limit := getattr(self, name)):
            raise past_limit(reason, limit, cause.format(*words, "", size=size, limit=limit), *advice)

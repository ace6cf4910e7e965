"""Which character separates the cells of a text file, judged from its first lines."""

import csv
import re
from collections import Counter
from typing import NamedTuple

from mining.formats.doubts import Doubts
from mining.formats.options import DELIMITER_NAMES
from mining.formats.values.lists import is_list

SPMF_COMMENT = ("#", "%", "@")
SPMF_NAME = re.compile(r"@ITEM=(\d+)=(.+)")

_NAMES = {character: name for name, character in DELIMITER_NAMES.items()}
_LINES_JUDGED = 400
_SEP_LINE = re.compile(r'"?sep=([ -!#-~\t])"?[,;\t]*$', re.IGNORECASE)
_NUMBERS = re.compile(r"[\d\s:-]+$")
_QUOTED = re.compile(r'"(?<![^,;\t| \n]")(?:[^"]++|"")*+"')


class Split(NamedTuple):
    """How the lines come apart at one character."""

    delimiter: str
    share: float  # of lines that hold it
    even: bool  # nearly all lines have the same number of cells, and more than one
    strays: float  # the share of distinct cells that hold another usual delimiter


def is_spmf(lines: list[str]) -> bool:
    """Numbers between spaces, with or without comments."""
    if any(line.startswith(("@CONVERTED_FROM", "@ITEM=")) for line in lines):
        return True
    data = [line for line in lines if line.strip() and not line.startswith(SPMF_COMMENT)][:_LINES_JUDGED]
    return bool(data) and all(_NUMBERS.match(line) and "\t" not in line for line in data)


def find_delimiter(lines: list[str], doubts: Doubts) -> str:
    """A space stands for any white space, and the empty text for one cell a line."""
    if declared := _SEP_LINE.match(lines[0]):
        return declared[1]
    if is_spmf(lines):
        return " "
    lines = [line for line in lines if line.strip() and not line.startswith(("# ", "```"))][:_LINES_JUDGED]
    if lines and all(_is_one_list(line.strip()) for line in lines[len(lines) > 1 :]):
        return ""
    bare = _QUOTED.sub("q", "\n".join(lines)).split("\n")
    splits = [split for delimiter in "\t;,|" if (split := _split(bare, delimiter)).share]
    if not splits or (max(split.share for split in splits) < 0.1 and _are_tokens(bare)):
        return _space_or_none(lines, doubts)
    if even := [split for split in splits if split.even]:
        return even[0].delimiter
    splits.sort(key=lambda split: (split.strays, -split.share))
    best = splits[0]
    if best.share < 0.1 and len({word for line in bare for word in line.split()}) < len(set(bare)) / 2:
        name = _NAMES[best.delimiter]
        doubts.ask(
            "delimiter", f"Few lines hold a {name}. Is it spaces that separate items?", ["space", name]
        )
        return " "
    rivals = [
        split for split in splits[1:] if split.strays < 1.5 * best.strays and split.share > best.share / 2
    ]
    if rivals:
        names = [_NAMES[split.delimiter] for split in (best, *rivals)]
        doubts.ask("delimiter", f"Are the cells separated by a {' or a '.join(names)}?", names)
    return best.delimiter


def _is_one_list(line: str) -> bool:
    return is_list(line) and not re.search(r"[\])}]\s*[,;\t|]\s*[\[({]", line)


def _split(lines: list[str], delimiter: str) -> Split:
    counts = [line.count(delimiter) for line in lines]
    holding = [count for count in counts if count]
    if not holding:
        return Split(delimiter, 0, False, 1)
    titles = min(counts.index(holding[0]), 3) if len(holding) > 3 else 0
    usual, times = Counter(holding).most_common(1)[0]
    # A header has no decimal commas and no lists, so a character that it lacks is inside the cells.
    if titles and any(other in lines[titles - 1] for other in "\t;,|"):
        titles = 0
    even = times >= 0.9 * (len(lines) - titles) and usual in counts[: titles + 1] and len(lines) > 1
    if even:
        return Split(delimiter, len(holding) / len(lines), True, 0)
    cells = {cell for line in lines for cell in line.split(delimiter)}
    strays = sum(bool(re.search(r"[\t;|]|,(?! )", cell)) + 0.3 * (", " in cell) for cell in cells)
    return Split(delimiter, len(holding) / len(lines), False, strays / len(cells))


def _are_tokens(lines: list[str]) -> bool:
    """Whether the words are codes, which no one would join into a name."""
    words = [word for line in lines for word in line.split()]
    return sum(len(word) == 1 or any(map(str.isdigit, word)) for word in words) >= 0.8 * len(words)


def _space_or_none(lines: list[str], doubts: Doubts) -> str:
    """With no usual delimiter, a line is words that are items, or one cell."""
    spaced = [line for line in lines if " " in line.strip()]
    whole = [_QUOTED.fullmatch(line) for line in spaced if line.startswith('"')]
    if not spaced or (whole and all(whole)):
        return ","
    rows = {tuple(row) for row in csv.reader((line.strip() for line in lines), delimiter=" ")}
    words = Counter(word for row in rows for word in set(row))
    recombine = sum(count for count in words.values() if count > 1) >= 0.6 * words.total()
    if not (recombine or _are_tokens(lines)):
        doubts.ask(
            "delimiter",
            "The lines hold no comma, semicolon, tab or pipe. Is each word an item, or each whole line?",
            ["space", "none"],
        )
    return " "

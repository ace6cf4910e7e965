"""Lists of items in one cell, as JSON, Python, NumPy, R and PostgreSQL print them."""

import ast
import re

import numpy as np
import polars as pl

from mining.formats.doubts import quoted
from mining.formats.errors import unreadable

_CALL = re.compile(
    r"(?:frozenset|set|list|tuple|(?:np\.)?array|WrappedArray|List|c)\((.*?)(?:, ?dtype=\S+)?\)"
)
_LITERAL = r""""(?:[^"\\]|\\.)*"|'(?:[^'\\]|\\.)*'"""
_PART = re.compile(
    rf"""\s*(?:(?:[ub]|np\.str_\()?({_LITERAL})\)?\s*(?:,|$|(?<=\s)(?=[ub]?['"]|\.\.\.))|([^,]*)(?:,|$))"""
)
_TUPLE = re.compile(r"""\((?:[ub]?['"].*|(?![\d.]{1,3}(?:,\d{3})*[.,]\d+\))[^(),]+,[^()]*|)\)""")
_NOTHING = {"", "null", "NULL", "None", "nan", "NaN", "NA"}


def is_list(text: str) -> bool:
    """`(1,200.50)` is a negative amount and `(none)` a label."""
    return text[0] + text[-1] in ("[]", "{}") or bool(_TUPLE.fullmatch(text) or _CALL.fullmatch(text))


def parse_lists(texts: pl.Series) -> pl.Series:
    plain = texts.str.contains(r'^\[(?:"[^"\\]*"(?:, ?"[^"\\]*")*)?\]$')
    parsed = texts.set(~plain, "[]").str.json_decode(pl.List(pl.String))
    if plain.all():
        return parsed
    others = pl.Series([_parse_list(text) for text in texts.filter(~plain)], dtype=pl.List(pl.String))
    positions = np.arange(len(texts))
    positions[~plain.to_numpy()] = len(texts) + np.arange(len(others))
    return pl.concat([parsed, others])[positions]


def _parse_list(text: str) -> list[str]:
    if call := _CALL.fullmatch(text):
        text = call[1] if call[1][:1] + call[1][-1:] in ("[]", "{}", "()") else f"[{call[1]}]"
    if text[:1] + text[-1:] not in ("[]", "{}", "()"):
        return [text]
    if re.match(r"""\[\[|\[?\{(["']).*\1\s*:""", text):
        raise unreadable(
            "nested_list", f"The cell {quoted(text)} holds records or lists where items should be."
        )
    inner = text[1:-1]
    if re.fullmatch(r"[\d. ]+", inner):  # NumPy puts no commas between its values
        inner = ",".join(inner.split())
    parts = []
    for literal, bare in _PART.findall(inner):
        if bare.startswith("..."):
            raise unreadable(
                "cut_list", f"The list {quoted(text)} was cut short with ... when it was printed."
            )
        if "\\" in literal:
            try:
                bare = ast.literal_eval(literal).encode("utf-16", "surrogatepass").decode("utf-16")
            except (SyntaxError, ValueError):
                raise unreadable(
                    "invalid_list", f"The list {quoted(text)} has a backslash out of place."
                ) from None
        elif literal:
            bare = literal[1:-1]
        else:
            bare = re.sub(r"^np\.\w+\((.*)\)$|^(\d+)L$", r"\1\2", bare.strip())
        if literal or bare not in _NOTHING:
            parts.append(bare)
    return parts

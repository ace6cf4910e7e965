"""Numbers and yes-or-no marks, as people write them."""

import re
from typing import Literal

import numpy as np
import polars as pl

from mining.formats.doubts import Doubts, quoted
from mining.formats.values.cells import as_text, start_with_digits

YES = frozenset(
    {"1", "true", "yes", "t", "y", "x", "✓", "✔", "wahr", "vrai", "verdadero", "ja", "oui", "sí", "sim"}
)
NO = frozenset({"0", "false", "no", "f", "n", "falsch", "faux", "falso", "nein", "non", "não"})
# These mean "unknown" among numbers, dates and marks. Among labels they are text like any other.
UNKNOWN = frozenset(
    {"", "?", "-", "--", "\u2013", "—", ".", "na", "n/a", "n.a.", "nan", "nat", "null", "none", "<na>", "\\n"}
    | {"#n/a", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)

_NUMBER = (
    r"^(?P<open>\()?(?P<sign>[-+\u2212])?(?:(?P<currency>[$€£¥₹]) ?)?(?P<late_sign>-)?"
    r"(?P<digits>\d{1,3}(?:[ ']\d{3})+(?:[.,]\d+)?|[.,]?\d[\d.,]*)(?P<exponent>[eE][-+]?\d+)?"
    r"(?P<end_sign>-)?(?: ?(?P<unit>[$€£¥₹%]|°?[a-zA-Z]{1,6}\.?))?\)?$"
)
_WITH_POINT = r"^(?:\d*|[1-9]\d{0,2}(?:,\d{2,3})*,\d{3})(?:\.\d*)?$"
_WITH_COMMA = r"^(?:\d*|[1-9]\d{0,2}(?:\.\d{3})+)(?:,\d*)?$"
_FULL_WIDTH_MARKS = {"\uff0e": ".", "\uff0c": ",", "\uff0d": "-"}

number_parts = re.compile(_NUMBER).match


def is_unknown(texts: pl.Series) -> pl.Series:
    if start_with_digits(texts):
        return pl.Series(np.zeros(len(texts), bool))
    return texts.str.to_lowercase().is_in(UNKNOWN)


def _parts(texts: pl.Series) -> pl.DataFrame:
    negative = pl.any_horizontal(pl.col("open", "late_sign", "end_sign").is_not_null(), pl.col("sign") != "+")
    return (
        texts.str.replace_many(_FULL_WIDTH_MARKS)
        .str.extract_groups(_NUMBER)
        .struct.unnest()
        .select(
            pl.col("digits").str.replace_all("[ ']", ""),
            pl.col("exponent").fill_null(""),
            "unit",
            sign=1 - 2 * negative.fill_null(False).cast(pl.Int8),
        )
    )


def units(texts: pl.Series) -> set[str]:
    """The units and currency signs that these numbers carry."""
    parts = texts.str.extract_groups(_NUMBER).struct.unnest()
    unit = pl.coalesce("unit", "currency").str.to_lowercase().str.strip_suffix(".")
    return set(parts.select(unit.drop_nulls().unique()).to_series())


def signs(texts: pl.Series) -> pl.Series:
    """-1, 0 or 1, which does not depend on the decimal mark; null for what is no number."""
    return _parts(texts).select(pl.col("sign") * pl.col("digits").str.contains("[1-9]")).to_series()


def marks(texts: pl.Series) -> pl.Series:
    """For the cells of a one-hot file: above 0 for yes, 0 or below for no, and null for anything else."""
    words = dict.fromkeys(YES, 1) | dict.fromkeys(NO | UNKNOWN, 0)
    known = texts.str.to_lowercase().replace_strict(words, default=None, return_dtype=pl.Int8)
    return known.fill_null(signs(texts)) if known.has_nulls() else known


def look_like_numbers(texts: pl.Series) -> pl.Series:
    """Which texts are numbers in the column's usual unit. Codes such as 007 are not."""
    parts = _parts(texts)
    units = parts["unit"].filter(parts["digits"].is_not_null()).fill_null("")
    usual = units.mode().min() if len(units) else ""
    digits = pl.col("digits")
    written = (digits.str.contains(_WITH_POINT) | digits.str.contains(_WITH_COMMA)) & ~digits.str.contains(
        r"^0\d"
    )
    return parts.select((written & (pl.col("unit").fill_null("") == usual)).fill_null(False)).to_series()


def parse_numbers(
    texts: pl.Series, column: str, decimal: Literal["point", "comma"] | None, doubts: Doubts
) -> pl.Series:
    """Null for what is no number. The decimal mark is the one that fits more of the column."""
    if texts.dtype.is_numeric():
        numbers = texts.cast(pl.Float64)
        return numbers.set(~numbers.is_finite().fill_null(False), None)
    parts = _parts(as_text(texts))
    digits = parts["digits"]
    fits = {"point": digits.str.contains(_WITH_POINT), "comma": digits.str.contains(_WITH_COMMA)}
    if decimal is None:
        decimal = "comma" if fits["comma"].sum() > fits["point"].sum() else "point"
        marked = digits.str.contains("[.,]")
        # Measurements to three places all have a point. Thousands have one only from 1.000 up.
        measured = digits.str.contains(".", literal=True).all()
        if marked.any() and fits["comma"].sum() == fits["point"].sum() and not measured:
            doubts.ask(
                "decimal",
                f"The column {quoted(column)} holds {quoted(texts.filter(marked)[0])}. "
                "Is its decimal mark a point or a comma?",
                ["point", "comma"],
            )
    plain = pl.col("digits").str.replace_all("," if decimal == "point" else r"\.", "").str.replace(",", ".")
    number = (plain + pl.col("exponent")).cast(pl.Float64, strict=False) * pl.col("sign")
    return parts.select(pl.when(fits[decimal] & number.is_finite()).then(number)).to_series()

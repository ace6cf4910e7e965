"""A selection from names and texts, as a query string gives them, checked against a result's columns."""

import math
from collections.abc import Mapping, Sequence
from difflib import get_close_matches

import polars as pl

from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns
from mining.results.selection import Selection, selectable


def selection_from(patterns: Patterns, parameters: Mapping[str, Sequence[str]]) -> Selection:
    """Parameters that mean the same give equal selections, which then share their cached positions."""
    if not parameters:
        return Selection()
    dtypes = patterns.frame.lazy().select(**selectable(patterns)).collect_schema()
    numbers = [name for name, dtype in dtypes.items() if dtype.is_numeric()]
    choices = [name for name in dtypes if name not in numbers]
    sides = patterns.item_columns
    holders: dict[str, str | None] = {"contains": None} if sides else {}
    holders |= {f"{side}_contains": side for side in sides if len(sides) > 1}
    known = [*holders, *(["excludes", "max_overlap"] if sides else []), "sort", *choices]
    known += [f"{bound}_{name}" for name in numbers for bound in ("min", "max")]
    for name in parameters:
        _require_known(name, known, "parameter")

    def items(name: str) -> tuple[int, ...]:
        return patterns.catalogue.resolve(parameters.get(name, ()), name)

    def given(prefix: str, names: list[str]) -> list[str]:
        return [name for name in names if prefix + name in parameters]

    def bounds(name: str) -> list[float]:
        return [_number(name, text) for text in parameters[name]]

    return Selection(
        contains=tuple((side, items(name)) for name, side in holders.items() if name in parameters),
        excludes=items("excludes"),
        at_least=tuple((name, max(bounds(f"min_{name}"))) for name in given("min_", numbers)),
        at_most=tuple((name, min(bounds(f"max_{name}"))) for name in given("max_", numbers)),
        among=tuple((name, _values(name, dtypes[name], parameters[name])) for name in given("", choices)),
        order=_order(parameters.get("sort", ()), list(dtypes)),
        max_overlap=min(map(_overlap, parameters.get("max_overlap", ())), default=None),
    )


def _require_known(name: str, known: list[str], what: str) -> None:
    if name not in known:
        near = get_close_matches(name[:100], known, n=1)
        hint = f"Did you mean {near[0]}? " if near else ""
        raise InvalidParameterError(
            f"This result has no {what} {name[:100]!r}. {hint}It has {', '.join(known)}.",
            reason="unknown_column",
            column=name[:100],
            choices=list(known),
        )


def _number(name: str, text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isnan(number):
        raise InvalidParameterError(
            f"{name} must be a number such as 2 or 0.5, not {text[:100]!r}.",
            reason="not_a_number",
            parameters=[name],
            value=text[:100],
        )
    return number


def _overlap(text: str) -> int:
    number = _number("max_overlap", text)
    if number < 0 or not number.is_integer():
        raise InvalidParameterError(
            f"max_overlap is a number of items, 0 or more, not {text[:100]!r}.",
            reason="invalid_value",
            parameters=["max_overlap"],
            at_least=0,
        )
    return min(int(number), 2**31)


def _values(name: str, dtype: pl.DataType, texts: Sequence[str]) -> tuple[str | bool, ...]:
    if dtype == pl.Boolean:
        for text in texts:
            _require_known(text.lower(), ["true", "false"], f"{name} value")
        return tuple(sorted({text.lower() == "true" for text in texts}))
    if isinstance(dtype, pl.Enum):
        for text in texts:
            _require_known(text, dtype.categories.to_list(), name)
    return tuple(sorted(set(texts)))


def _order(texts: Sequence[str], columns: list[str]) -> tuple[tuple[str, bool], ...]:
    order: dict[str, bool] = {}
    for key in (key.strip() for text in texts for key in text.split(",")):
        name = key[1:] if key.startswith(("-", "+")) else key
        _require_known(name, columns, "sort column")
        order.setdefault(name, key.startswith("-"))
    return tuple(order.items())

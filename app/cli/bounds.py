"""`itemsmith bounds`: what some known supports say about another."""

import csv
from dataclasses import asdict
from decimal import Decimal, InvalidOperation
from typing import Annotated

import typer

import mining
from app.core.errors import InvalidRequestError


def _items(text: str) -> list[str]:
    lines = csv.reader(text.splitlines(), skipinitialspace=True)
    return [cell.strip() for cells in lines for cell in cells if cell.strip()]


def _known(text: str) -> tuple[list[str], float]:
    items, _, support = text.rpartition("=")
    try:
        share = Decimal(support.removesuffix("%")) / (100 if support.endswith("%") else 1)
        return _items(items), float(share)
    except InvalidOperation:
        raise InvalidRequestError(
            f"--known takes items and a share, as in A,B=0.7 or A,B=70%; not {text!r}."
        ) from None


def bounds(
    items: Annotated[
        list[str], typer.Argument(help='The itemset to ask about, as A,B,C. Put "quotes" around a comma.')
    ],
    known: Annotated[
        list[str], typer.Option(help="An itemset and its support, as A,B=0.7. Repeat it for several.")
    ],
) -> None:
    """Bound and estimate an itemset's support from the supports of others."""
    found = mining.bounds(map(_known, known), [item for text in items for item in _items(text)])
    for name, value in asdict(found).items():
        print(f"{name:<13}{value:.6g}")

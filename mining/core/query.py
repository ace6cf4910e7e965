"""What to search for: a search's options, resolved against a dataset."""

from dataclasses import dataclass
from fractions import Fraction
from typing import Any, Literal

from mining.core.catalogue import Catalogue

Kind = Literal["frequent", "closed", "maximal", "generators", "non_derivable", "disjunction_free"]
Algorithm = Literal["auto", "apriori", "fpgrowth", "eclat", "declat", "charm"]

UNLIMITED_LENGTH = 2**31 - 1  # more than a dataset can have items
_MOST_TRANSACTIONS = 10**8  # a float fixes a share of about this many


@dataclass(frozen=True)
class Query:
    kind: Kind
    min_count: int  # with `top_k`, the lowest threshold that may be chosen
    top_k: int | None = None
    min_length: int = 1
    max_length: int = UNLIMITED_LENGTH
    include: tuple[int, ...] = ()
    exclude: tuple[int, ...] = ()
    algorithm: Algorithm = "auto"
    distinct: str | None = None  # a category column, of which no two items may share a value
    min_customers: int = 1

    @property
    def is_constrained(self) -> bool:
        return self.distinct is not None or self.min_customers > 1

    def details(self, catalogue: Catalogue) -> dict[str, Any]:
        """For a result's summary: how it was made, with only the limits that were set."""
        limits = {
            "min_length": self.min_length > 1 and self.min_length,
            "max_length": self.max_length < UNLIMITED_LENGTH and self.max_length,
            "include_items": [catalogue.labels[item] for item in self.include],
            "exclude_items": [catalogue.labels[item] for item in self.exclude],
            "distinct": self.distinct,
            "min_customers": self.min_customers > 1 and self.min_customers,
        }
        return {"kind": self.kind, "min_count": self.min_count} | {name: v for name, v in limits.items() if v}


def exact(fraction: float) -> Fraction:
    """The number as it was meant: 0.07 is 7/100, and 5 / 7 is 5/7, which the nearest floats are not."""
    quotient = Fraction(fraction).limit_denominator(_MOST_TRANSACTIONS)
    return quotient if float(quotient) == fraction else Fraction(str(fraction))

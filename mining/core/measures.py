"""Columns that follow from stored counts, and so are computed when read.

Each measure is a quotient of whole numbers, divided once. So a rule that sits exactly on a filter's value
passes it, and 0/0 (undefined, null) is told from x/0 (infinite) with no tolerance.
"""

from collections.abc import Collection

import polars as pl


def derived_columns(stored: Collection[str], transaction_count: int) -> dict[str, pl.Expr]:
    """The measures that these stored columns allow. An undefined one is null; an infinite one stays so."""
    if "count" not in stored:
        return {}
    both = pl.col("count").cast(pl.Int64)  # products of two counts pass 32 bits from 65,536 transactions on
    # Polars divides by a constant through its reciprocal, which makes 7/100 differ from 0.07.
    n = both * 0 + transaction_count
    if "antecedent_count" not in stored:
        return {"support": both / n}
    left, right = pl.col("antecedent_count").cast(pl.Int64), pl.col("consequent_count").cast(pl.Int64)
    left_only, right_only = left - both, right - both
    excess = both * n - left * right
    quotients = {
        "support": both / n,
        "confidence": both / left,
        "lift": both * n / (left * right),
        "antecedent_support": left / n,
        "consequent_support": right / n,
        "leverage": excess / (n * n),
        "conviction": left * (n - right) / (n * left_only),
        "zhangs_metric": excess / pl.max_horizontal(both * (n - left), left * right_only),
        "jaccard": both / (left + right_only),
        "certainty": excess / (left * (n - right)),
        "kulczynski": both * (left + right) / (2 * left * right),
        "cosine": both / (left * right).sqrt(),
        "odds_ratio": both * (n - left - right_only) / (left_only * right_only),
    }
    return {name: quotient.fill_nan(None) for name, quotient in quotients.items()}

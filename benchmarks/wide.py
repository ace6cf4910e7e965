"""Few rows of many items, as in gene data, against PyFIM with its two algorithms for that shape."""

from functools import partial

from benchmarks.generated import few_rows
from benchmarks.pyfim import Case, compare

_ITEMS = 12_000
# Rows, the share of the items that each holds, and min_count.
_SHAPES = (
    (6, 0.5, 1),
    (16, 0.5, 2),
    (24, 0.3, 4),
    (30, 0.3, 12),
    (40, 0.1, 2),
    (60, 0.1, 9),
    (100, 0.05, 3),
    (100, 0.3, 40),
)


def main() -> None:
    cases = {
        f"{rows} rows, {density:.0%} full": Case(partial(few_rows, rows, _ITEMS, density), min_count)
        for rows, density, min_count in _SHAPES
    }
    compare(f"{_ITEMS:,} items", cases, ("closed", "maximal"), ("carpenter", "ista", "fpgrowth", "eclat"), 5)


if __name__ == "__main__":
    main()

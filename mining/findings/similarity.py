"""Items that are variants of each other. They sell together, but make no bundle."""

import re
from collections import Counter
from functools import cached_property
from itertools import combinations

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Mask, Sets, numbers_of
from mining.core.catalogue import Catalogue

_LABELS_SAMPLED = 10_000
_COLOURS = {
    "black",
    "white",
    "grey",
    "gray",
    "red",
    "pink",
    "orange",
    "yellow",
    "green",
    "blue",
    "purple",
    "brown",
    "ivory",
    "navy",
    "silver",
    "gold",
}
_CATEGORY = re.compile(r"(?<!sub)(?<!sub.)[ck]at[eé]gor", re.IGNORECASE)
_MAKER = re.compile(r"brand|mar(ca|ke|que)\b|manufacturer|supplier|vendor", re.IGNORECASE)
_WORD = re.compile(r"\w+")


def category_column(catalogue: Catalogue) -> pl.Series | None:
    """The one that is called a category; failing that, the one with the most values. A brand is none."""
    kinds = [each for each in catalogue.categories if not _MAKER.search(each.name)]
    called = [each for each in kinds if _CATEGORY.search(each.name)]
    return max(called or kinds, key=pl.Series.n_unique, default=None)


class Similarity:
    """By category, or by their labels where either item has none. A table's items are never similar."""

    def __init__(self, catalogue: Catalogue) -> None:
        self._catalogue, self.column = catalogue, category_column(catalogue)
        self._categories = np.full(len(catalogue), -1) if self.column is None else numbers_of(self.column)

    @cached_property
    def _empty_words(self) -> set[str]:
        """Those in most labels, such as the name of the shop's own brand, or `item`."""
        labels = self._catalogue.labels.gather_every(len(self._catalogue) // _LABELS_SAMPLED + 1)
        counts = Counter(word for label in labels for word in set(_WORD.findall(label.lower())))
        return {word for word, count in counts.items() if count > max(len(labels) / 2, 10)}

    def of_pairs(self, firsts: Int32s, seconds: Int32s) -> Mask:
        ours, theirs = self._categories[firsts], self._categories[seconds]
        similar: Mask = (ours == theirs) & (ours >= 0)
        unknown = np.flatnonzero((ours < 0) | (theirs < 0))
        if self._catalogue.attributes is None:
            pairs, places = np.unique(
                firsts[unknown].astype(np.int64) << 32 | seconds[unknown], return_inverse=True
            )
            items = np.union1d(firsts[unknown], seconds[unknown])
            labels = zip(items.tolist(), self._catalogue.labels.gather(items), strict=True)
            words = {
                item: [w for w in _WORD.findall(label.lower()) if w not in self._empty_words]
                for item, label in labels
            }
            alike = [_are_alike(words[pair >> 32], words[pair & 0xFFFFFFFF]) for pair in pairs.tolist()]
            similar[unknown] = np.array(alike, np.bool_)[places]
        return similar

    def within(self, sets: Sets) -> Mask:
        """Whether each set holds two similar items."""
        lengths = sets.lengths
        found = np.zeros(len(lengths), np.bool_)
        for first, second in combinations(range(int(lengths.max(initial=0))), 2):
            numbers = np.flatnonzero((lengths > second) & ~found)
            starts = sets.offsets[numbers]
            found[numbers] = self.of_pairs(sets.items[starts + first], sets.items[starts + second])
        return found


def _are_alike(ours: list[str], theirs: list[str]) -> bool:
    """Half of all their words, two proper ones or all but colours; or as `tall mug` and `wide mug`."""
    common = set(ours) & set(theirs)
    proper = {word for word in common if word.isalpha() and len(word) > 2}
    is_variant = len(ours) == len(theirs) == 2 and ours[1] == theirs[1] and ours[1] in proper
    is_variant |= bool(common) and set(ours) - common <= _COLOURS >= set(theirs) - common
    return 2 * len(common) >= max(len({*ours, *theirs}), 1) or len(proper) > 1 or is_variant

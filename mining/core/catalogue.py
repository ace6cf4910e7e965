"""The names behind item numbers."""

from collections.abc import Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from functools import cached_property
from itertools import islice

import numpy as np
import polars as pl
import pyarrow as pa

from mining.core.arrays import Int32s
from mining.core.context import require_column
from mining.core.errors import UnknownItemError

_SPELLINGS_COMPARED = 20_000  # keeps a "did you mean" under a tenth of a second
_BYTES_AN_ITEM = 200
_VIEW = pa.binary(16)
_PLAIN_MARKS = dict(
    zip("\u2018\u2019\u201c\u201d\u2010\u2011\u2013\u2014\uff08\uff09", "''\"\"----()", strict=True)
)
_LAST_STOP = r"([^\W\d_]{3})\.$"


def as_typed_loosely(text: pl.Expr) -> pl.Expr:
    """Without what typists and word processors vary: case, curly quotes, dashes, a last full stop."""
    return text.str.to_lowercase().str.replace_many(_PLAIN_MARKS).str.replace(_LAST_STOP, "$1")


def _folded(names: pl.Series) -> pl.Series:
    """`as_typed_loosely` for names that may not have been tidied by a reader."""
    tidy = pl.first().str.replace_all(r"\s+", " ").str.strip_chars().str.normalize("NFC")
    return names.to_frame().select(as_typed_loosely(tidy)).to_series()


def _by_folded_name(*names: pl.Series) -> pl.DataFrame:
    """The `item` of each loosely typed `name`, unless that would name two. Each series has a name an item."""
    items = pl.concat(_folded(each).to_frame("name").with_row_index("item") for each in names)
    return items.unique().unique("name", keep="none")


@dataclass(frozen=True, eq=False)
class Catalogue:
    """Items are numbered in the order of their labels, so a sorted set of numbers reads sorted."""

    labels: pl.Series  # what people see; unique and sorted
    keys: pl.Series  # the normalised code or name in the file, which matches items across datasets
    attributes: pl.Series | None = None  # for tables, the column that each item comes from
    categories: tuple[pl.Series, ...] = ()  # text, one an item, each named as its column; null if unknown

    def __len__(self) -> int:
        return len(self.labels)

    @property
    def size_bytes(self) -> int:
        """About what it takes once its names are indexed."""
        return _BYTES_AN_ITEM * len(self)

    def find(self, name: str) -> int | None:
        """The item with this label or key; failing that, the only one that is typed much like it."""
        item = self._by_name.get(name)
        if item is None:  # a name from a command line may not be valid Unicode
            item = self._by_loose_name.get(
                _folded(pl.Series([name.encode(errors="replace").decode()])).item()
            )
        return item

    def resolve(self, names: Iterable[str], parameter: str = "items") -> tuple[int, ...]:
        """The sorted numbers of these items. An unknown name is an error that suggests near spellings."""
        items = set()
        for name in names:
            item = self.find(name)
            if item is None:
                near = get_close_matches(name[:200], list(islice(self._by_name, _SPELLINGS_COMPARED)))
                hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
                raise UnknownItemError(
                    f"{parameter}: the dataset has no item {name[:200]!r}.{hint}",
                    parameters=[parameter],
                    value=name[:200],
                    choices=near,
                )
            items.add(item)
        return tuple(sorted(items))

    def category(self, name: str, parameter: str) -> pl.Series:
        return require_column(self.categories, name, "category", parameter)

    def match(self, other: "Catalogue") -> Int32s:
        """For each item of `other`, the item here with the same key, or -1.

        Case and punctuation are ignored only for keys that neither dataset holds in two spellings.
        """
        matches = np.full(len(other), -1, np.int32)
        exact = [each.keys.to_frame("name").with_row_index("item") for each in (self, other)]
        for ours, theirs in [_by_folded_name(each.keys) for each in (self, other)], exact:
            pairs = ours.join(theirs, on="name")
            matches[pairs["item_right"].to_numpy()] = pairs["item"].to_numpy()
        return matches

    def translate(self, other: "Catalogue", names: Iterable[str]) -> list[str | None]:
        """For each name of an item of `other`, its label here; None where either lacks the item."""
        matches = self.match(other)
        return [
            None if item is None or matches[item] < 0 else self.labels[int(matches[item])]
            for item in map(other.find, names)
        ]

    def label(self, column: pl.Series) -> pl.Series:
        """Turn a column of item lists into lists of labels."""
        lists = column.rechunk().to_arrow()
        offsets = lists.offsets.to_numpy()
        # Polars keeps a text as a view of fixed width. Picking views is four times as fast as picking texts.
        texts = self.labels.rechunk().to_arrow(compat_level=pl.CompatLevel.newest())
        validity, views, *characters = texts.buffers()
        views = pa.Array.from_buffers(_VIEW, len(texts), [validity, views], offset=texts.offset)
        picked = views.take(lists.flatten())
        words = pa.Array.from_buffers(texts.type, len(picked), picked.buffers() + characters)
        labelled = pa.LargeListArray.from_arrays(offsets - offsets[0], words, mask=lists.is_null())
        return pl.Series(column.name, labelled)

    @cached_property
    def _by_name(self) -> dict[str, int]:
        return {name: item for names in (self.keys, self.labels) for item, name in enumerate(names)}

    @cached_property
    def _by_loose_name(self) -> dict[str, int]:
        return dict(_by_folded_name(self.keys, self.labels).select("name", "item").iter_rows())

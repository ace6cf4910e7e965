"""Finding a few items by name through two flat arrays.

A catalogue's own dictionaries take seconds and hundreds of megabytes for a million items, in each process.
"""

from collections.abc import Sequence
from zlib import crc32

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s
from mining.core.catalogue import Catalogue


def _hashes(names: pl.Series) -> Int64s:
    """Of the letters and digits alone, so that names which a catalogue takes as one have one hash."""
    bare = names.str.normalize("NFC").str.to_lowercase().str.replace_all(r"\W+", "")
    return np.fromiter(map(crc32, bare.cast(pl.Binary)), np.int64, len(names))


def index_names(catalogue: Catalogue) -> tuple[Int64s, Int32s]:
    """The sorted hashes of all labels and keys, and the item of each."""
    coded = np.flatnonzero((catalogue.keys != catalogue.labels).to_numpy())
    hashes = np.append(_hashes(catalogue.labels), _hashes(catalogue.keys.gather(coded)))
    order = np.argsort(hashes)
    return hashes[order], np.append(np.arange(len(catalogue)), coded)[order].astype(np.int32)


def find_items(catalogue: Catalogue, hashes: Int64s, items: Int32s, names: Sequence[str]) -> dict[str, int]:
    """What `catalogue.find` gives, for those of the names that it knows."""
    wanted = _hashes(pl.Series([name.encode(errors="replace").decode() for name in names], dtype=pl.String))
    spans = list(zip(hashes.searchsorted(wanted), hashes.searchsorted(wanted, "right"), strict=True))
    alike = np.unique(np.concatenate([items[:0], *(items[start:end] for start, end in set(spans))]))
    few = Catalogue(catalogue.labels.gather(alike), catalogue.keys.gather(alike))
    found = {name: few.find(name) for name, (start, end) in zip(names, spans, strict=True) if start < end}
    return {name: int(alike[place]) for name, place in found.items() if place is not None}

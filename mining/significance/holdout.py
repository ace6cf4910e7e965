"""Patterns may be tested only on transactions that had no part in finding them.

The API checks this too, so it uses no kernel.
"""

import math

import numpy as np
import polars as pl
from numpy.typing import NDArray

from mining.core.arrays import Mask, item_hashes
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.patterns import Patterns, Provenance
from mining.core.transactions import Transactions, stretch

Hashes = NDArray[np.uint64]

_DEVIATIONS = 4  # beyond chance, before two datasets are taken to overlap
_FLUKES = 2  # where next to none are expected, deviations alone would make much of one
_ROWS_A_BATCH = 1 << 16


class SameDataError(InvalidParameterError):
    def __init__(self) -> None:
        super().__init__(
            "The source, or a job that it came from, used these same transactions, or some that cannot be "
            "told apart from the rest, so patterns that were frequent by luck would pass as discoveries. "
            "Test them on other data, such as the next period with `where`, or give min_support or "
            "min_count in place of source_job_id, which allows for the search."
        )


class LostDataError(InvalidParameterError):
    def __init__(self) -> None:
        super().__init__(
            "A job or dataset that the source came from has been deleted, so it cannot be told whether that "
            "used these transactions. Find the patterns again, or name them with `itemsets`."
        )


def held_out(source: Patterns, data: Transactions, control: Control | None = None) -> Mask:
    """The transactions that a test may use. Raises if there are none."""
    fresh = ~shared_with(source.provenance or Provenance(source.found_in), data, control)
    if not fresh.any():
        raise SameDataError
    return fresh


def seen_by(source: Patterns, data: Transactions, control: Control, fewest_kinds: int = 1) -> Mask:
    """As `shared_with`. If a dataset that the source came from is gone, it may have seen any transaction."""
    try:
        return shared_with(source.provenance, data, control, fewest_kinds)
    except LostDataError:
        return np.ones(len(data), np.bool_)


def shared_with(
    provenance: Provenance | None, data: Transactions, control: Control | None = None, fewest_kinds: int = 1
) -> Mask:
    """Those of the transactions that lie behind a result or any of its sources.

    If some plainly do but it cannot be told which, that is all of them. Equal contents alone show this only
    if there are `fewest_kinds` of different transactions.
    """
    shared, control = np.zeros(len(data), np.bool_), control or Control(1)
    while provenance is not None and not shared.all():
        stage = control.stage(0.5 if provenance.source else 1, of_rest=True)
        shared |= _shared(provenance.transactions, data, fewest_kinds, stage)
        provenance = provenance.source
    return shared


def _shared(source: Transactions, data: Transactions, fewest_kinds: int, control: Control) -> Mask:
    (their_whole, their_rows), (our_whole, our_rows) = source.part, data.part
    if their_whole is our_whole:
        return np.isin(our_rows, their_rows, kind="table")
    theirs, ours = _contents(their_whole, our_whole, control.stage(0.4))
    their_days, our_days = _days(their_whole, our_whole)
    if _are_equal(theirs + their_days, ours + our_days, fewest_kinds):
        return np.isin(our_rows, their_rows, kind="table")
    theirs, ours = theirs[their_rows], ours[our_rows]
    shared, matched = np.zeros(len(ours), np.bool_), np.zeros(len(theirs), np.bool_)
    if their_whole.ids is not None and our_whole.ids is not None:
        their_ids, our_ids = their_whole.ids[their_rows], our_whole.ids[our_rows]
        matched, shared = _same_orders(their_ids, theirs, our_ids, ours, control.stage(0.4))
    control.stage(0.1)
    theirs = np.sort((theirs + their_days[their_rows])[~matched & (theirs != 0)])
    ours = np.sort((ours + our_days[our_rows])[~shared & (ours != 0)])
    control.stage(0.1)
    return shared | (_are_equal(theirs, ours, fewest_kinds) or _overlap(theirs, ours))


def _contents(source: Transactions, data: Transactions, control: Control) -> tuple[Hashes, Hashes]:
    """A hash of each transaction, on the items that both have: leaving an item out does not make data new."""
    matches = data.catalogue.match(source.catalogue)
    common = matches[matches >= 0]
    codes = np.zeros(data.item_count + 1, np.uint64)  # the last, which stays 0, is for a match of -1
    codes[common] = item_hashes(common) * (len(common) > 1)
    return _hashes(source, codes[matches], control.stage(0.5)), _hashes(data, codes, control.stage(0.5))


def _hashes(data: Transactions, codes: Hashes, control: Control) -> Hashes:
    hashes = np.empty(len(data), np.uint64)
    for batch in control.batches(len(data), _ROWS_A_BATCH):
        rows = stretch(data.rows, batch)
        hashes[batch] = rows.sums(codes[rows.items])
    return hashes


def _days(source: Transactions, data: Transactions) -> tuple[Hashes, Hashes]:
    """To add to those hashes, if both have dates."""
    theirs, ours = source.context.dates, data.context.dates
    if theirs is None or ours is None:
        return np.zeros(len(source), np.uint64), np.zeros(len(data), np.uint64)
    their_days, our_days = (
        dates.dt.epoch("d").fill_null(0).to_numpy().astype(np.uint64) for dates in (theirs, ours)
    )
    return their_days, our_days


def _are_equal(theirs: Hashes, ours: Hashes, fewest_kinds: int) -> bool:
    if not np.array_equal(theirs, ours):
        return False
    others = ours != 0  # than the kinds met so far
    for _ in range(fewest_kinds):
        if not others.any():
            return False
        others &= ours != ours[others.argmax()]
    return True


def _same_orders(
    their_ids: pl.Series, theirs: Hashes, our_ids: pl.Series, ours: Hashes, control: Control
) -> tuple[Mask, Mask]:
    """Two files may both number their rows from 1, so ids count only if contents agree beyond chance."""
    sides = [
        pl.DataFrame({"id": ids, "hash": hashes}).filter(hashes != 0)
        for ids, hashes in ((their_ids, theirs), (our_ids, ours))
    ]
    control.stage(0.2)
    distinct = sides[1].unique("id")
    control.stage(0.2)
    pairs = sides[0].join(distinct, on="id")
    agrees = int((pairs["hash"] == pairs["hash_right"]).sum())
    control.stage(0.2)
    shares = [side["hash"].value_counts(normalize=True) for side in sides]
    alike = shares[0].join(shares[1], on="hash")
    chance = min(alike["proportion"].dot(alike["proportion_right"]) or 0.0, 1.0)
    control.stage(0.4)
    # Then those that disagree are the same orders too, read another way or with lines missing.
    if agrees > pairs.height * (1 + chance) / 2 or _is_beyond_chance(agrees, pairs.height, chance):
        return their_ids.is_in(our_ids.implode()).to_numpy(), our_ids.is_in(their_ids.implode()).to_numpy()
    return np.zeros(len(theirs), np.bool_), np.zeros(len(ours), np.bool_)


def _overlap(theirs: Hashes, ours: Hashes) -> bool:
    """Contents that occur just twice fall on either side at random, unless they are one transaction.

    Both sides are sorted.
    """
    if not len(theirs) or not len(ours):
        return False
    hashes, counts = np.unique(np.concatenate([theirs, ours]), return_counts=True)
    twice, share = hashes[counts == 2], len(ours) / (len(ours) + len(theirs))
    split = int(np.sum(np.searchsorted(ours, twice, "right") - np.searchsorted(ours, twice) == 1))
    return _is_beyond_chance(split, len(twice), 2 * share * (1 - share))


def _is_beyond_chance(count: int, trials: int, chance: float) -> bool:
    return count - _FLUKES > trials * chance + _DEVIATIONS * math.sqrt(trials * chance * (1 - chance))

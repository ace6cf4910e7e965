"""Rules that are made in shifts are those of one go, in the same order."""

import random

import polars as pl
import pytest

from benchmarks.generated import baskets
from mining import Control, mine_rules
from mining.core.errors import ResultLimitError
from mining.itemsets.shifts import Shift
from mining.itemsets.spans import WHOLE, divide
from mining.rules import shifts
from mining.rules.options import RuleOptions
from mining.rules.search import RuleSearch
from mining.rules.splitting import Splitter

DATA = baskets(400, 40, 5, 6)
COMMON = DATA.catalogue.labels[int(DATA.item_counts.argmax())]


@pytest.fixture(autouse=True)
def small_windows(monkeypatch):
    monkeypatch.setattr(shifts, "_SMALLEST_WINDOW", 50)


def splitter_for(options):
    search = RuleSearch.of(DATA, RuleOptions(**options), None, Control())
    return Splitter(DATA, search.candidates(search.query, Control()), search.rules)


@pytest.mark.parametrize("buffer_bytes", [2000, 200_000, 10**9])
@pytest.mark.parametrize("pausing", [0, 0.2])
@pytest.mark.parametrize(
    "more", [{}, {"consequent_items": [COMMON]}, {"min_lift": 1000}, {"min_count": 1000}], ids=str
)
def test_shifts_give_the_same_rules(more, pausing, buffer_bytes):
    options, rng, runs, waiting = {"min_count": 14, **more}, random.Random(0), [], [[WHOLE]]
    splitter = splitter_for(options)
    shift = Shift(lambda _: rng.random() < pausing, buffer_bytes, lambda *run: runs.append(run))
    while waiting:
        rest, _, whole = shifts.split_shift(splitter, waiting.pop(), shift, Control(2), 10**9, 10**9)
        waiting += divide(rest, 3) if rest else []
        runs += [] if whole is None else [((), whole)]
    expected = mine_rules(DATA, **options).frame
    assert pl.concat([expected.clear(), *(rows for _, rows in sorted(runs, key=lambda run: run[0]))]).equals(
        expected
    )
    assert whole is not None or pausing or buffer_bytes < 10**9


def test_too_many_rules_get_the_advice_of_the_library():
    shift = Shift(lambda _: False, 10**9, lambda *_: pytest.fail("spilled"))
    with pytest.raises(ResultLimitError) as ours:
        shifts.split_shift(
            splitter_for({"min_count": 14}), [WHOLE], shift, Control(max_results=900), 900, 10**9
        )
    with pytest.raises(ResultLimitError) as theirs:
        mine_rules(DATA, min_count=14, max_results=900)
    assert ours.value.document() == theirs.value.document()

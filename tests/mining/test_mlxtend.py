"""Our frames beside mlxtend's own."""

import inspect
from fractions import Fraction
from itertools import product

import joblib
import numpy as np
import pandas as pd
import pytest
from mlxtend import frequent_patterns as theirs
from pandas.testing import assert_frame_equal

from mining import mlxtend as ours
from mining.mlxtend import rules as splitting
from mining.mlxtend.metrics import METRICS

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore::RuntimeWarning")

# Names that a reader of files would drop, merge or take for something else.
NAMES = ["id", "Tea", "tea", " tea", "", "NA", "date", "1"]
FORMS = {
    "bool": lambda frame: frame,
    "by rows": lambda frame: pd.DataFrame(np.ascontiguousarray(frame), columns=frame.columns, copy=False),
    "int": lambda frame: frame.astype(int),
    "float": lambda frame: frame.astype(float),
    "sparse": lambda frame: frame.astype(pd.SparseDtype(bool, False)),
    "sparse int": lambda frame: frame.astype(int).astype(pd.SparseDtype(int, 0)),
    "numbered": lambda frame: frame.set_axis(range(70, 0, -10), axis=1) if frame.shape[1] == 7 else frame,
}


def one_hot(seed, rows=37, columns=7):
    """Has an item that is in every row, and one that is in none."""
    chances = np.array([1, 0, 0.8, 0.6, 0.5, 0.7, 0.3, 0.4])[:columns]
    return pd.DataFrame(
        np.random.default_rng(seed).random((rows, columns)) < chances, columns=NAMES[:columns]
    )


def with_nulls(seed):
    frame = one_hot(seed, rows=23, columns=6).astype(float)
    return frame.mask(np.random.default_rng(seed + 100).random(frame.shape) < 0.12)


def assert_same_itemsets(found, expected):
    assert list(found.columns) == list(expected.columns)
    assert len(found) == len(expected) > 0
    assert dict(zip(found.itemsets, found.support, strict=True)) == dict(
        zip(expected.itemsets, expected.support, strict=True)
    )


@pytest.mark.parametrize("name", theirs.__all__)
def test_the_arguments_and_their_defaults_are_the_same(name):
    def arguments(module):
        parameters = inspect.signature(getattr(module, name)).parameters.values()
        return [(p.name, list(p.default) if p.name == "return_metrics" else p.default) for p in parameters]

    assert arguments(ours) == arguments(theirs)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"min_support": 0.1, "use_colnames": True},
        {"min_support": 0.2, "max_len": 2, "verbose": 1},
        {"min_support": 1, "max_len": 1},
    ],
)
def test_itemsets(form, options):
    frame = FORMS[form](one_hot(len(form)))
    for more in {}, {"low_memory": True}, {"n_jobs": 2}:
        with joblib.parallel_config("threading"):
            expected = theirs.apriori(frame, **options, **more)
        assert_frame_equal(ours.apriori(frame, **options, **more), expected)
    assert_same_itemsets(ours.fpgrowth(frame, **options), theirs.fpgrowth(frame, **options))
    options = {**options, "max_len": None, "verbose": 0}
    assert_same_itemsets(ours.fpmax(frame, **options), theirs.fpmax(frame, **options))
    assert_same_itemsets(ours.hmine(frame, **options), theirs.hmine(frame, **options))


@pytest.mark.parametrize("seed", range(20))
def test_max_len_leaves_out_the_longer_maximal_itemsets(seed):
    frame = one_hot(seed, columns=8).iloc[:, 1:]
    for max_len in 2, 3:
        found, expected = (module.fpmax(frame, 0.25, max_len=max_len) for module in (ours, theirs))
        assert set(found.itemsets) == set(expected.itemsets)


@pytest.mark.parametrize("seed", [0, 2, 3])
@pytest.mark.parametrize("use_colnames", [False, True])
def test_missing_values(seed, use_colnames):
    frame, options = with_nulls(seed), {"null_values": True, "use_colnames": use_colnames}
    assert_same_itemsets(ours.fpmax(frame, 0.2, **options), theirs.fpmax(frame, 0.2, **options))
    itemsets = theirs.fpgrowth(frame, 0.3, max_len=2 + seed % 2, **options)
    assert_same_itemsets(ours.fpgrowth(frame, 0.3, max_len=2 + seed % 2, **options), itemsets)
    listed = set(itemsets.itemsets)
    itemsets = itemsets[[len(s) == 1 or all(s - {item} in listed for item in s) for s in itemsets.itemsets]]
    arguments = itemsets, len(frame), frame, True, "confidence", 0.61
    found, expected = ours.association_rules(*arguments), theirs.association_rules(*arguments)
    certain = found.confidence == 1  # mlxtend can round these to just under 1, and conviction to 1e15
    expected.loc[certain, "conviction"] = np.inf
    assert_frame_equal(found, expected)
    assert found.representativity.min() < 1


@pytest.mark.parametrize("metric", METRICS)
def test_rules_by_each_metric(metric):
    itemsets = theirs.fpgrowth(one_hot(1), 0.15, use_colnames=True)
    every = theirs.association_rules(itemsets, min_threshold=0)
    threshold = every[metric].replace(np.inf, 3).mean() * 0.999
    found = ours.association_rules(itemsets, metric=metric, min_threshold=threshold)
    assert_frame_equal(found, theirs.association_rules(itemsets, metric=metric, min_threshold=threshold))
    assert len(found) > 10


@pytest.mark.parametrize(
    ("search", "options"),
    [
        ("apriori", {}),
        ("apriori", {"num_itemsets": 37, "df_orig": one_hot(2), "return_metrics": ["lift", "support"]}),
        ("apriori", {"min_threshold": 2}),
        ("fpmax", {"support_only": True, "min_threshold": 0.16}),
        ("fpgrowth", {"support_only": True, "min_threshold": 0.3, "return_metrics": ["lift"]}),
    ],
)
def test_rules_with_other_arguments_in_small_batches(search, options, monkeypatch):
    monkeypatch.setattr(splitting, "_SPLITS_AT_ONCE", 10)
    itemsets = getattr(ours, search)(one_hot(2), 0.15)
    options = {"min_threshold": 0.7001} | options
    assert_frame_equal(
        ours.association_rules(itemsets, **options), theirs.association_rules(itemsets, **options)
    )


def test_an_itemset_on_the_threshold_is_kept():
    frame = pd.DataFrame({"a": np.arange(100) < 7, "b": np.arange(100) < 7})
    assert len(theirs.apriori(frame, 0.07, low_memory=True)) == 2
    assert len(ours.apriori(frame, 0.07, low_memory=True)) == len(ours.fpgrowth(frame, 0.07)) == 3
    assert len(ours.fpgrowth(frame[2:9], 5 / 7)) == 3


@pytest.mark.parametrize(("metric", "threshold"), [("confidence", "3/4"), ("lift", "1"), ("leverage", "0")])
def test_a_rule_on_the_threshold_is_kept(metric, threshold):
    rows, expected = [], set()
    for table in product(range(1, 31), repeat=3):
        both, left, right = (Fraction(count, 30) for count in table)
        if both <= left <= right <= 1 + both - left:
            a, c = frozenset([("a", table)]), frozenset([("c", table)])
            rows += [(float(left), a), (float(right), c), (float(both), a | c)]
            for side, share in (a, left), (c, right):
                exact = {
                    "confidence": both / share,
                    "lift": both / left / right,
                    "leverage": both - left * right,
                }
                expected |= {side} if exact[metric] >= Fraction(threshold) else set()
    itemsets = pd.DataFrame(rows, columns=["support", "itemsets"])
    options = {"metric": metric, "min_threshold": float(Fraction(threshold))}
    found = ours.association_rules(itemsets, **options)
    assert set(found.antecedents) == expected > set(theirs.association_rules(itemsets, **options).antecedents)
    assert found[metric].min() == options["min_threshold"]


def test_nothing_found_gives_an_empty_frame():
    for frame in one_hot(0).iloc[:, 1:], one_hot(0).iloc[:0]:
        assert_frame_equal(ours.apriori(frame, 1), theirs.apriori(one_hot(0).iloc[:, 1:], 1))


@pytest.mark.parametrize(
    ("error", "call"),
    [
        (ValueError, lambda m: m.apriori(one_hot(0), 0)),
        (ValueError, lambda m: m.fpgrowth(one_hot(0) * 2)),
        (ValueError, lambda m: m.fpgrowth(FORMS["sparse int"](one_hot(0) * 2))),
        (ValueError, lambda m: m.fpmax(with_nulls(0))),
        (ValueError, lambda m: m.association_rules(m.apriori(one_hot(0))[:0])),
        (ValueError, lambda m: m.association_rules(m.apriori(one_hot(0))[["support"]])),
        (ValueError, lambda m: m.association_rules(m.apriori(one_hot(0)), metric="taste")),
        (TypeError, lambda m: m.association_rules(m.apriori(one_hot(0)), null_values=True)),
        (KeyError, lambda m: m.association_rules(m.fpmax(one_hot(0)))),
    ],
)
def test_bad_input_raises_the_same_kind_of_error(error, call):
    for module in ours, theirs:
        with pytest.raises(error):
            call(module)

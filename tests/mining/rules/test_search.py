import json
import random
from dataclasses import replace
from pathlib import Path

import pandas
import polars as pl
import pytest
from hypothesis import assume, given, settings
from hypothesis import strategies as st
from mlxtend.frequent_patterns import association_rules

from mining import MiningError, Patterns, Transactions, mine, mine_rules
from mining.core.arrays import Sets
from mining.core.errors import ResultLimitError, TimeLimitError
from tests import naive, naive_rules
from tests.data import dense, public_file, small_rows, sparse, spelled

BASES = ["all", "minimal", "productive"]
EXAMPLES = json.loads((Path(__file__).parents[2] / "worked-examples.json").read_text())
confidences = st.sampled_from([0, 0.3, 0.5, 0.75, 1])
FORTY = [f"item {number:02}" for number in range(40)]


def sides(rule):
    return frozenset(rule["antecedent"]), frozenset(rule["consequent"])


def counted(rules):
    found = {
        sides(rule): (rule["count"], rule["antecedent_count"], rule["consequent_count"]) for rule in rules
    }
    assert len(found) == len(rules), "a rule is listed twice"
    return found


def by_name(rules, joiner=""):
    return {f"{joiner.join(rule['antecedent'])} => {joiner.join(rule['consequent'])}": rule for rule in rules}


def listing(data, itemsets, **columns):
    """A source that holds just these itemsets, as a summary or a significance test would."""
    sets = Sets.from_lists(data.catalogue.resolve(items) for items in itemsets)
    frame = sets.to_column(data.item_count).to_frame().with_columns(count=pl.lit(None, pl.Int64), **columns)
    return Patterns(frame, data.catalogue, len(data))


@pytest.fixture(scope="module")
def groceries():
    lines = public_file("files/groceries.csv").read_text().splitlines()
    return Transactions.from_rows([item.strip() for item in line.split(",")] for line in lines)


@pytest.mark.parametrize(
    "example", [e for e in EXAMPLES if "rules" in e], ids=lambda example: example["name"]
)
def test_worked_examples(example):
    data = Transactions.from_rows(example["transactions"])
    rules = mine_rules(data, min_count=example["min_count"], min_confidence=example["min_confidence"])
    assert {name: rule["count"] for name, rule in by_name(rules, " ").items()} == example["rules"]


@pytest.mark.parametrize("basis", BASES)
@settings(max_examples=50)
@given(small_rows, st.integers(1, 3), confidences, st.sampled_from([0, 0, 1, 1.25]))
def test_each_basis_matches_its_definition(basis, rows, min_count, min_confidence, min_lift):
    options = {"min_count": min_count, "min_confidence": min_confidence, "min_lift": min_lift, "basis": basis}
    rules = mine_rules(Transactions.from_rows(rows), **options)
    assert counted(rules) == naive_rules.rules(rows, **options)
    order = [(-rule["count"], len(rule["antecedent"] + rule["consequent"])) for rule in rules]
    assert order == sorted(order)


@settings(max_examples=200)
@given(small_rows, st.sampled_from(BASES), confidences, st.booleans(), st.randoms(use_true_random=True))
def test_limits_select_from_the_true_rules(rows, basis, min_confidence, has_source, draw):
    items = sorted(frozenset().union(*rows))
    assume(len(items) > 2)
    draw.shuffle(items)
    possible = {
        "antecedent_items": draw.sample(items, draw.randint(2, len(items))),
        "consequent_items": draw.sample(items, draw.randint(1, 3)),
        "max_antecedent_length": draw.randint(1, 3),
        "max_consequent_length": draw.randint(1, 2),
        "min_length": 3,
        "max_length": draw.randint(3, 5),
        "include_items": items[:1],
        "exclude_items": items[-1:],
    }
    limits = dict(draw.sample(sorted(possible.items()), draw.randint(1, 4)))
    kept = [row - set(limits.get("exclude_items", ())) for row in rows]
    expected = {
        (left, right): counts
        for (left, right), counts in naive_rules.rules(kept, 1, min_confidence, basis=basis).items()
        if left <= set(limits.get("antecedent_items", items))
        and right <= set(limits.get("consequent_items", items))
        and len(left) <= limits.get("max_antecedent_length", 9)
        and len(right) <= limits.get("max_consequent_length", 9)
        and limits.get("min_length", 0) <= len(left | right) <= limits.get("max_length", 9)
        and set(limits.get("include_items", ())) <= left | right
    }
    data = Transactions.from_rows(rows)
    source = mine(data, min_count=1) if has_source else None
    rules = mine_rules(data, source=source, min_count=1, min_confidence=min_confidence, basis=basis, **limits)
    assert counted(rules) == expected


@given(small_rows, st.sampled_from(BASES), st.sampled_from(["closed", "maximal", "generators"]), confidences)
def test_a_source_gives_the_rules_of_its_itemsets(rows, basis, kind, min_confidence):
    data = Transactions.from_rows(rows)
    rules = mine_rules(data, source=mine(data, kind, min_count=1), basis=basis, min_confidence=min_confidence)
    among = naive.itemsets(rows, kind, 1)
    assert counted(rules) == naive_rules.rules(rows, 1, min_confidence, basis=basis, among=among)


@pytest.mark.parametrize("basis", BASES)
@pytest.mark.parametrize("seed", range(3))
def test_subsets_of_a_long_source_itemset_are_counted_as_needed(basis, seed):
    draw = random.Random(seed)
    rows = [set("abcdefghi")] * 2 + [{item for item in "abcdefghi" if draw.random() < 0.6} for _ in range(25)]
    data = Transactions.from_rows(rows)
    rules = mine_rules(data, source=listing(data, ["abcdefghi"]), basis=basis, min_confidence=0.3)
    expected = naive_rules.rules(rows, 2, 0.3, basis=basis, among={frozenset("abcdefghi")})
    assert counted(rules) == expected
    assert expected


@given(small_rows, st.sampled_from(BASES), confidences, st.integers(1, 30))
def test_top_k_picks_the_highest_threshold_with_enough_rules(rows, basis, min_confidence, k):
    everything = naive_rules.rules(rows, 1, min_confidence, basis=basis)
    counts = sorted((count for count, _, _ in everything.values()), reverse=True)
    threshold = counts[k - 1] if len(counts) >= k else 1
    rules = mine_rules(Transactions.from_rows(rows), top_k=k, min_confidence=min_confidence, basis=basis)
    assert rules.summary["min_count"] == threshold
    assert counted(rules) == {rule: counts for rule, counts in everything.items() if counts[0] >= threshold}


def test_rules_from_maximal_sets_count_their_sides_in_the_data():
    data = spelled("abc abc a a a")
    rules = by_name(mine_rules(data, source=mine(data, "maximal", min_count=2)))
    assert len(rules) == 6
    assert (rules["a => bc"]["confidence"], rules["a => bc"]["lift"]) == (2 / 5, 1)
    assert (rules["b => ac"]["confidence"], rules["b => ac"]["lift"]) == (1, 5 / 2)


@pytest.mark.parametrize("basis", BASES)
def test_with_nothing_frequent_the_summary_gives_the_highest_item_count(basis):
    summary = mine_rules(spelled("a b c"), min_count=2, basis=basis).summary
    assert (summary["result_count"], summary["highest_item_count"]) == (0, 1)


def test_only_the_significant_and_productive_itemsets_of_a_test_give_rules():
    data = spelled("ab ab cd cd ac")
    tested = replace(
        listing(
            data,
            ["ab", "cd", "ac"],
            significant=pl.Series([False, True, True]),
            productive=pl.Series([True, True, False]),
        ),
        kind="significance",
    )
    assert set(by_name(mine_rules(data, source=tested))) == {"c => d", "d => c"}


def test_a_rule_no_better_than_a_simpler_one_is_not_productive():
    rules = by_name(mine_rules(spelled("ac abc ac abc b"), min_count=1, basis="productive"))
    assert "a => c" in rules
    assert "ab => c" not in rules


@pytest.mark.parametrize("times", [1, 20_000])
def test_measures_are_the_same_for_repeated_data(times):
    rule = by_name(mine_rules(spelled("ab ab ab a c " * times), min_support=0.2))["a => b"]
    assert (rule["lift"], rule["leverage"]) == (5 / 4, 3 / 25)


def test_confidence_is_compared_as_typed():
    data = spelled("ab " * 7 + "a " * 93)
    assert "a => b" in by_name(mine_rules(data, min_count=1, min_confidence=0.07))
    assert "a => b" not in by_name(mine_rules(data, min_count=1, min_confidence=0.07000000000000002))


def test_a_transaction_of_forty_items_gives_few_rules_when_asked_for_few():
    data = Transactions.from_rows([FORTY, ["other"]])
    closed = mine(data, "closed", min_count=1)
    assert len(mine_rules(data, min_count=1, basis="minimal")) == 40
    assert len(mine_rules(data, min_count=1, max_length=2)) == 40 * 39
    assert len(mine_rules(data, source=closed, max_consequent_length=1)) == 40
    assert len(mine_rules(data, source=closed, max_antecedent_length=1)) == 40
    assert len(mine_rules(data, source=closed, basis="productive")) == 40
    with pytest.raises(ResultLimitError, match="max_consequent_length"):
        mine_rules(data, source=closed, max_results=1000)


def test_side_limits_spare_the_search_what_it_could_never_list():
    data = Transactions.from_rows([FORTY, [*FORTY[:3], "target"]])
    assert len(mine_rules(data, min_count=1, consequent_items=["target"])) == 7
    assert (
        len(mine_rules(data, min_count=1, antecedent_items=FORTY[:3], consequent_items=FORTY[3:5])) == 7 * 3
    )


def test_too_many_itemsets_end_in_advice_about_rules():
    data = Transactions.from_rows([FORTY, ["a", "b"], ["a", "b"]])
    with pytest.raises(ResultLimitError, match=r"Use min_count 2, which gives 2 rules.*max_length"):
        mine_rules(data, min_count=1)


def test_the_result_limit_names_the_lowest_threshold_that_fits(groceries):
    with pytest.raises(ResultLimitError, match=r"Use min_count \d+") as failure:
        mine_rules(groceries, min_count=10, max_results=5000)
    fits = failure.value.extra["suggested_min_count"]
    assert len(mine_rules(groceries, min_count=fits)) <= 5000 < len(mine_rules(groceries, min_count=fits - 1))


def test_groceries_has_410_strong_rules_and_a_result_limit_counts_only_those(groceries):
    options = {"min_support": 0.001, "min_confidence": 0.8, "max_consequent_length": 1}
    assert len(mine_rules(groceries, **options, max_results=410)) == 410


def test_top_k_goes_down_by_steps_until_rules_are_enough(groceries):
    top = mine_rules(groceries, top_k=500, min_confidence=0.8)
    assert (
        len(top)
        >= 500
        > len(mine_rules(groceries, min_count=top.summary["min_count"] + 1, min_confidence=0.8))
    )


def test_measures_agree_with_mlxtend():
    itemsets = [(row["support"], frozenset(row["items"])) for row in mine(sparse(), min_count=50)]
    theirs = association_rules(pandas.DataFrame(itemsets, columns=["support", "itemsets"]), min_threshold=0)
    ours = {sides(rule): rule for rule in mine_rules(sparse(), min_count=50)}
    assert len(ours) == len(theirs) > 2000
    names = ["antecedent support", "consequent support", "support", "confidence", "lift", "leverage"]
    names += ["conviction", "zhangs_metric", "jaccard", "certainty", "kulczynski"]
    for rule in theirs.to_dict("records"):
        our_rule = ours[rule["antecedents"], rule["consequents"]]
        assert [our_rule[name.replace(" ", "_")] for name in names] == pytest.approx([rule[n] for n in names])


@pytest.mark.parametrize("basis", BASES)
def test_threads_do_not_change_the_order(basis):
    one, many = (
        mine_rules(dense(), min_count=100, min_confidence=0.6, basis=basis, threads=threads).frame
        for threads in (1, 5)
    )
    assert one.equals(many)
    assert one.height > 1000


def test_one_itemset_may_give_more_rules_than_a_buffer_holds():
    data = Transactions.from_rows([FORTY[:19]])
    rules = mine_rules(data, min_count=1, min_length=19).frame
    assert rules.height == rules["antecedent"].n_unique() == 2**19 - 2


def test_the_time_limit_ends_a_search_that_finds_nothing_to_list():
    # Every split of the long itemset is confident, and none has the lift.
    data = Transactions.from_rows([FORTY])
    with pytest.raises(TimeLimitError):
        mine_rules(
            data, source=mine(data, "closed", min_count=1), min_lift=2, time_limit=0.3, max_results=10**9
        )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"min_count": None}, "exactly one"),
        ({"min_confidence": 80}, "min_confidence is a fraction"),
        ({"min_confidence": float("nan")}, "min_confidence.*finite"),
        ({"min_lift": -1}, "min_lift"),
        ({"basis": "best"}, "basis.*'all', 'minimal' or 'productive'"),
        ({"max_length": 1}, "at least 2"),
        ({"max_consequent_length": 0}, "max_consequent_length"),
        ({"consequent_items": "ab"}, "must be a list"),
        ({"antecedent_items": ["z"]}, "antecedent_items: the dataset has no item 'z'"),
        ({"min_conviction": 2}, "Unknown option"),
    ],
)
def test_bad_options_are_named(options, message):
    with pytest.raises(MiningError, match=message):
        mine_rules(spelled("ab"), **{"min_count": 1, **options})


def test_a_source_must_list_itemsets_of_the_same_dataset():
    data = spelled("ab ab")
    with pytest.raises(MiningError, match="another dataset"):
        mine_rules(data, source=mine(spelled("ac ac"), min_count=1))
    with pytest.raises(MiningError, match="lists itemsets"):
        mine_rules(data, source=mine_rules(data, min_count=1))

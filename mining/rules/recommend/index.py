"""Rules as a prefix tree of their antecedents, ranked for recommending one item at a time.

An antecedent's path starts at its rarest item, so that the items which most baskets hold have few children.

A rule with several consequents says nothing about how likely or how special one of them is. Each of its items
therefore stands on the rule from the same antecedent to that item alone. Where the result lacks that rule, it
is counted in the transactions, as an implied rule.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Int64s, Sets
from mining.core.control import Control
from mining.core.errors import InvalidParameterError
from mining.core.measures import derived_columns
from mining.core.patterns import Patterns, Shape
from mining.core.transactions import Transactions
from mining.kernels.counting import count_itemsets
from mining.kernels.listings import default_order, unions
from mining.kernels.transposition import grouped
from mining.results.names import index_names
from mining.results.sorting import stable_order
from mining.rules.recommend.ranking import best_first
from mining.rules.recommend.tree import Tree, lowest_below

NO_RANK = 2**31 - 1
COUNTS = ("count", "antecedent_count", "consequent_count")
_ITEMS_AT_ONCE = 1 << 19  # so that no copy of a whole item column is made


class RuleIndex(NamedTuple):
    """Flat arrays, so that it can be saved and mapped. A rank is a rule's place, counted from the best."""

    roots: Int32s  # of each item, the node of the antecedents that start with it, or 0
    best_ranks: Int32s  # of each node, in its subtree
    first_child: Int64s  # of each node, and the end; its children lie best first
    child_items: Int32s
    child_nodes: Int32s
    first_rule: Int64s  # of each node, and the end; its rules lie best first
    rule_items: Int32s
    rule_ranks: Int32s
    rows: Int32s  # of each rank, its row of the result; past the last, its place among the implied rules
    implied_by: Int32s  # of each implied rule, a row with its antecedent
    implied_counts: Int64s
    implied_consequent_counts: Int64s
    name_hashes: Int64s
    name_items: Int32s


def _check_ranking(rules: Patterns, by: str) -> None:
    if rules.shape is not Shape.RULES or not set(COUNTS) <= set(rules.frame.columns):
        raise InvalidParameterError(
            "Recommendations come from rules, and this result holds none.", reason="unfit_source"
        )
    if by not in (measures := derived_columns(COUNTS, rules.transaction_count)):
        raise InvalidParameterError(
            f"by must be one of {', '.join(measures)}, not {by!r}.",
            reason="invalid_value",
            parameters=["by"],
            choices=list(measures),
        )


def counted_in(rules: Patterns) -> Transactions:
    """The transactions behind the rules' counts, in the rules' item numbers: a recount has its source's."""
    data, catalogue = rules.found_in, rules.catalogue
    if len(data) != rules.transaction_count:
        raise InvalidParameterError(
            f"The rules were counted in {rules.transaction_count:,} transactions, "
            f"not in these {len(data):,}.",
            reason="source_elsewhere",
        )
    if catalogue.keys.equals(data.catalogue.keys):
        return data
    return data.relabelled(catalogue, catalogue.match(data.catalogue))


def _usable(rules: Patterns) -> Int32s:
    """A recount keeps the rules that no longer occur, and a test those that failed it."""
    passed = ["significant"] if rules.kind == "significance" else []
    rows = rules.frame.select(pl.arg_where(pl.all_horizontal(pl.col("count") > 0, *passed)))
    return rows.to_series().to_numpy().astype(np.int32)


def _batches(column: pl.Series, rows: Int32s, control: Control) -> Iterator[tuple[Int32s, Sets]]:
    """These rows, a few at a time, with their items."""
    step = max(_ITEMS_AT_ONCE // int(np.max(column.list.len().to_numpy(), initial=1)), 1)
    for some in control.batches(len(rows), step):
        batch = rows[some]
        stretch = column.slice(int(batch[0]), int(batch[-1] - batch[0]) + 1)
        yield batch, Sets.from_column(stretch if len(stretch) == len(batch) else stretch[batch - batch[0]])


def _tree_of(rules: Patterns, rows: Int32s, control: Control) -> tuple[Int32s, Int32s, Int32s]:
    """The node of each row's antecedent, and the parent and item of each node."""
    column, item_count = rules.frame["antecedent"], len(rules.catalogue)
    uses = np.zeros(item_count, np.int64)
    for _, sets in _batches(column, rows, control.stage(0.2)):
        np.add.at(uses, sets.items, 1)
    rarest_first = np.argsort(uses, kind="stable").astype(np.int32)
    places = np.argsort(rarest_first).astype(np.int32)
    tree, nodes = Tree(), np.zeros(len(rules), np.int32)
    for batch, sets in _batches(column, rows, control.stage(0.8)):
        paths = Sets.from_pairs(sets.owners(), places[sets.items], len(batch), item_count)
        nodes[batch] = tree.descend(nodes[batch], paths)
    return nodes, tree.parents, np.append(np.int32(0), rarest_first[tree.items[1:]])


def _one_each(items: Int32s) -> Sets:
    return Sets(np.arange(len(items) + 1), items)


def _by_item(rules: Patterns, rows: Int32s, nodes: Int32s, control: Control) -> tuple[Int32s, Int32s, int]:
    """A row and an item for each antecedent and single item, and how many of those rows have no other item.

    Those come first. The rest are the first mentions of what only longer consequents hold.
    """
    column = rules.frame["consequent"]
    is_single = (column.list.len() == 1).to_numpy()[rows]
    singles, others = rows[is_single], rows[~is_single]
    pairs, found_rows, found_items = Tree(), [singles], [np.empty(0, np.int32)]
    for batch, sets in _batches(column, singles, control.stage(0.4)):
        found_items.append(sets.items)
        if len(others):
            pairs.descend(nodes[batch], sets)
    for batch, sets in _batches(column, others, control.stage(0.6)):
        owners, known = batch[sets.owners()], pairs.size
        numbers = pairs.descend(nodes[owners], _one_each(sets.items))
        new = np.flatnonzero(numbers >= known)
        new = new[np.unique(numbers[new], return_index=True)[1]]
        found_rows.append(owners[new])
        found_items.append(sets.items[new])
    return np.concatenate(found_rows), np.concatenate(found_items), len(singles)


def _count_implied(rules: Patterns, rows: Int32s, items: Int32s, control: Control) -> tuple[Int64s, Int64s]:
    if not len(rows):
        return np.empty(0, np.int64), np.empty(0, np.int64)
    data, antecedents = counted_in(rules), Sets.from_column(rules.frame["antecedent"].gather(rows))
    return count_itemsets(data, unions(antecedents, _one_each(items)), control), data.item_counts[items]


def _ranked(
    rules: Patterns, rows: Int32s, implied: tuple[Int64s, Int64s], by: str, control: Control
) -> Int32s:
    """The places in `rows`, best first. The last of them stand for the implied rules, with these counts."""
    listed, counts = len(rows) - len(implied[0]), rules.frame.select(COUNTS)
    if not np.array_equal(rows, order := np.arange(len(rules), dtype=np.int32)):
        counts, order = counts[rows], np.arange(len(rows), dtype=np.int32)
    if listed < len(rows):
        counts = counts.with_columns(
            pl.Series(name, np.append(counts[name].to_numpy()[:listed], figures))
            for name, figures in zip(("count", "consequent_count"), implied, strict=True)
        )
        lengths = rules.frame["antecedent"].list.len().to_numpy()[rows]
        order = default_order(counts["count"].to_numpy(), lengths).astype(np.int32)
    return best_first(counts, rules.transaction_count, by, order, control)


def index_rules(rules: Patterns, by: str = "confidence", control: Control | None = None) -> RuleIndex:
    """Rank by one measure, falling; ties go to confidence, lift, and then the order of the result."""
    _check_ranking(rules, by)
    control = control or Control()
    rows = _usable(rules)
    nodes, parents, node_items = _tree_of(rules, rows, control.stage(0.35))
    rows, items, listed = _by_item(rules, rows, nodes, control.stage(0.35))
    nodes = nodes[rows]

    if listed < len(rows) and not (rules.provenance and len(rules.found_in) == rules.transaction_count):
        listed = len(rows)  # without the transactions to count in, a whole rule stands for each of its items
    implied_by = rows[listed:].copy()
    implied = _count_implied(rules, implied_by, items[listed:], control.stage(0.1))
    order = _ranked(rules, rows, implied, by, control.stage(0.1))
    rows[listed:] = len(rules) + np.arange(len(implied_by))
    for array in rows, items, nodes:
        array[:] = array[order]
    del order

    control.stage(0.1)
    first_rule, rule_ranks = grouped(nodes, len(parents))
    best_ranks, has_rules = np.full(len(parents), NO_RANK, np.int32), np.diff(first_rule) > 0
    best_ranks[has_rules] = rule_ranks[first_rule[:-1][has_rules]]
    lowest_below(parents, best_ranks)
    children = stable_order(best_ranks[1:]) + 1
    first_child, places = grouped(parents[children], len(parents))
    children = children[places]
    roots = np.zeros(len(rules.catalogue), np.int32)
    roots[node_items[children[: first_child[1]]]] = children[: first_child[1]]

    tree = roots, best_ranks, first_child, node_items[children], children
    ranked = first_rule, items[rule_ranks], rule_ranks, rows
    index = RuleIndex(*tree, *ranked, implied_by, *implied, *index_names(rules.catalogue))
    for each in index:
        each.setflags(write=False)  # as when mapped from a file, so that one compiled kernel serves both
    control.report(1)
    return index


def rules_at(rules: Patterns, index: RuleIndex, ranks: Int32s, items: Int32s) -> pl.DataFrame:
    """The stored rows of the rules with these ranks, which recommend these items.

    Of an implied rule only the sides and counts are known. Any other column, such as a verdict, is null.
    """
    rows = index.rows[ranks]
    is_implied = rows >= len(rules)
    if not is_implied.any():
        return rules.frame[rows]
    places = np.maximum(rows - len(rules), 0)
    frame = rules.frame[np.where(is_implied, index.implied_by[places], rows)]
    own = {
        "consequent": _one_each(items).to_column(len(rules.catalogue)),
        "count": pl.Series(index.implied_counts[places]),
        "consequent_count": pl.Series(index.implied_consequent_counts[places]),
    }
    return frame.with_columns(
        pl.when(pl.Series(is_implied)).then(own.get(name)).otherwise(name).alias(name)
        for name in frame.columns
        if name not in ("antecedent", "antecedent_count")
    )

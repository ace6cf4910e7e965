"""A list of items for each transaction: the public function, and its rows."""

from typing import Any

import numpy as np
import polars as pl

from mining.core.arrays import Int32s, Sets, offsets_of
from mining.core.control import Control
from mining.core.errors import ResultLimitError
from mining.core.patterns import Patterns, Provenance
from mining.core.transactions import Transactions
from mining.findings.recommendations.evaluation import evaluate
from mining.findings.recommendations.options import RecommendOptions
from mining.findings.recommendations.scoring import Scorer
from mining.formats import Data, as_transactions
from mining.rules.recommend.choice import Choices
from mining.rules.recommend.index import COUNTS, NO_RANK, RuleIndex, counted_in, index_rules, rules_at
from mining.significance.holdout import seen_by

_ROWS_A_BATCH = 1 << 19


def _item_counts(rules: Patterns) -> Int32s:
    """In the rules' own transactions, with 0 for an item that their job left out."""
    counts = counted_in(rules).item_counts.astype(np.int32)
    if excluded := rules.details.get("exclude_items"):
        counts[rules.catalogue.labels.is_in(excluded).to_numpy()] = 0
    return counts


def _choices(scorer: Scorer, baskets: Sets, control: Control) -> Choices:
    made = []

    def keep(_: slice, choices: Choices) -> Choices:
        made.append(len(choices.items))
        if sum(made) > control.max_results:
            raise ResultLimitError(
                f"There are more than max_results ({control.max_results:,}) recommendations. Lower limit, "
                "score fewer transactions with where, or raise max_results.",
                reason="too_many_recommendations",
                parameters=["limit", "where", "max_results"],
                limit=control.max_results,
            )
        return Choices(*(array.copy() for array in choices))  # lets go of the unused room

    return Choices(*map(np.concatenate, zip(*scorer.map(baskets, keep, control), strict=True)))


def _reasons(rules: Patterns, index: RuleIndex, choices: Choices, item_counts: Int32s) -> pl.DataFrame:
    """The antecedent and counts behind each choice. Behind a popular item is the rule with no antecedent."""
    is_popular = choices.ranks == NO_RANK
    ruled = rules_at(rules, index, choices.ranks[~is_popular], choices.items[~is_popular])
    ruled = ruled.select("antecedent", *COUNTS)
    if not is_popular.any():
        return ruled
    counts = item_counts[choices.items[is_popular]]
    nothing = Sets(np.zeros(len(counts) + 1, np.int64), counts[:0]).to_column(len(rules.catalogue))
    columns = [nothing, counts, np.full(len(counts), rules.transaction_count), counts]
    popular = pl.DataFrame(dict(zip(ruled.columns, columns, strict=True))).cast(ruled.schema)
    places = np.where(is_popular, len(ruled) + np.cumsum(is_popular), np.cumsum(~is_popular)) - 1
    return pl.concat([ruled, popular], rechunk=True)[places]


def _rows(
    data: Transactions, rules: Patterns, index: RuleIndex, choices: Choices, counts: Int32s, control: Control
) -> pl.DataFrame:
    starts, parts = offsets_of(choices.lengths), []
    for batch in control.batches(max(len(data), 1), _ROWS_A_BATCH * len(data) // (int(starts[-1]) + 1) + 1):
        cells = slice(starts[batch.start], starts[min(batch.stop, len(data))])
        some = Choices(choices.lengths[batch], choices.items[cells], choices.ranks[cells])
        owners, places = np.repeat(np.arange(len(some.lengths)), some.lengths), np.arange(len(some.items) + 1)
        leading = {
            "transaction": data.ids_of(batch.start + np.arange(len(some.lengths))).gather(owners),
            "rank": (places[1:] - offsets_of(some.lengths)[owners]).astype(np.int32),
            "item": Sets(places, some.items).to_column(len(rules.catalogue)),
        }
        reasons = _reasons(rules, index, some, counts)
        parts.append(pl.DataFrame(leading).with_columns(*reasons, popular=some.ranks == NO_RANK))
    return pl.concat(parts)


def recommend_for(
    data: Data, rules: Patterns, *, source_data: Data | None = None, **keywords: Any
) -> Patterns:
    """For each transaction in turn, the items that `recommend` gives for it, best first.

    The rules may come from another dataset: items are matched by key.
    """
    options, control = RecommendOptions.parse(keywords, has_source=True)
    options.check_source(rules.shape)
    options = options.like(rules.details, *options.inherits)
    rules = rules.traced_to(None if source_data is None else as_transactions(source_data))
    data, catalogue = options.narrow(data), rules.catalogue
    is_same = catalogue.keys.equals(data.catalogue.keys)  # matching a million names takes seconds
    numbers = np.arange(len(catalogue), dtype=np.int32) if is_same else catalogue.match(data.catalogue)
    baskets = data.rows if is_same else Sets(data.rows.offsets, numbers[data.rows.items])

    index = index_rules(rules, options.by, control.stage(0.12))
    control.stage(0.02)
    fills = options.fill == "popular"
    counts = _item_counts(rules) if fills or options.evaluate else np.empty(0, np.int32)
    popular = np.argsort(-counts, kind="stable")[: np.count_nonzero(counts)].astype(np.int32)
    scorer = Scorer(index, min(options.limit, len(catalogue) + 1), popular if fills else popular[:0])
    choices = _choices(scorer, baskets, control.stage(0.4 if options.evaluate else 0.75))

    details = options.scope_details | options.model_dump(include={"limit", "by", "fill"})
    details |= {
        "scored_count": len(data),
        "popular_count": int((choices.ranks == NO_RANK).sum()),
        "unknown_item_count": int(((numbers < 0) & (data.item_counts > 0)).sum()),
    }
    if options.evaluate:
        seen = seen_by(rules, data, control.stage(0.03))
        details |= evaluate(scorer, popular, baskets, seen, options.seed, control.stage(0.35))
    frame = _rows(data, rules, index, choices, counts, control.stage(1))
    control.report(1)
    provenance = Provenance(data, rules.provenance)
    return Patterns(frame, catalogue, rules.transaction_count, details, "recommend", provenance)

"""The options of a summary."""

from typing import Literal

from pydantic import Field

from mining.core.catalogue import Catalogue
from mining.core.errors import InvalidParameterError
from mining.core.options import Count, Itemsets
from mining.itemsets.options import ThresholdOptions
from mining.scope.options import FigureOptions
from mining.summaries.max_entropy import overlapping_groups
from mining.summaries.summary import MAX_GROUP_ITEMS, Brief, Itemset

Method = Literal["max_entropy", "compression"]

# A code table has to cover every transaction, so it needs more entries to say as much.
_DEFAULT_MAX_PATTERNS = {"max_entropy": 100, "compression": 500}


class SummaryOptions(ThresholdOptions, FigureOptions):
    method: Method = Field(
        "max_entropy", description="Choose what is most surprising, or what makes the data shortest."
    )
    max_patterns: Count | None = Field(
        None, description="The most itemsets: by default 100 for max_entropy and 500 for compression."
    )
    known_itemsets: Itemsets | None = Field(
        None, max_length=1000, description="Itemsets whose supports you know already; for max_entropy."
    )

    def check_together(self, has_source: bool) -> None:
        super().check_together(has_source)
        if self.known_itemsets and self.method != "max_entropy":
            raise InvalidParameterError(
                "Only the max_entropy method takes known_itemsets.",
                reason="conflicting_options",
                parameters=["method", "known_itemsets"],
            )

    def check_items(self, catalogue: Catalogue) -> None:
        self._known(catalogue)

    def brief(self, catalogue: Catalogue, transaction_count: int) -> Brief:
        # Two long transactions can share many items by accident, and that would look like a long pattern.
        min_count = self.threshold(transaction_count) or min(max(transaction_count // 100, 2), 10)
        max_patterns = self.max_patterns or _DEFAULT_MAX_PATTERNS[self.method]
        return Brief(max_patterns, min_count, self.longest, self._known(catalogue))

    def _known(self, catalogue: Catalogue) -> list[Itemset]:
        """The known itemsets of two or more items; a model always knows the single ones."""
        known = [catalogue.resolve(names, "known_itemsets") for names in self.known_itemsets or ()]
        excluded = self.excluded(catalogue)
        for group in overlapping_groups(known):
            if both := group.intersection(excluded):
                raise InvalidParameterError(
                    f"{catalogue.labels[min(both)]!r} is in known_itemsets and in exclude_items.",
                    reason="item_in_both",
                    parameters=["known_itemsets", "exclude_items"],
                    value=catalogue.labels[min(both)],
                )
            if len(group) > MAX_GROUP_ITEMS:
                raise InvalidParameterError(
                    f"known_itemsets that overlap may span at most {MAX_GROUP_ITEMS} items, and those around "
                    f"{catalogue.labels[min(group)]!r} span {len(group)}. Name fewer or shorter ones.",
                    reason="known_overlap",
                    parameters=["known_itemsets"],
                    limit=MAX_GROUP_ITEMS,
                )
        return [itemset for itemset in known if len(itemset) > 1]

"""The functions of `mlxtend.frequent_patterns`, with the same arguments and frames. They need pandas."""

from mining.mlxtend.itemsets import apriori, fpgrowth, fpmax, hmine
from mining.mlxtend.rules import association_rules

__all__ = ["apriori", "association_rules", "fpgrowth", "fpmax", "hmine"]

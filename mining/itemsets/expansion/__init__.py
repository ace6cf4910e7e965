"""Rebuilding all frequent itemsets from a condensed result, without the transactions."""

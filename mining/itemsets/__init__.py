"""Searches for each kind of itemset."""

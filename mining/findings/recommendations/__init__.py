"""Recommendations for every transaction of a dataset, and how well they do."""

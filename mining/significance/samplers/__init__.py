"""Randomized copies of a dataset."""

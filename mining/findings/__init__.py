"""Answers to act on: whether a result still holds in other data."""

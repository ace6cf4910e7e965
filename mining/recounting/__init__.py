"""Checking on other data that itemsets and rules still hold."""

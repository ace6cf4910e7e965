"""A few itemsets that together describe a dataset."""

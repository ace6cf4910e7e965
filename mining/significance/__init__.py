"""Which itemsets are more frequent than chance explains, judged against randomized copies of the data."""

"""Questions about one itemset: its figures in a dataset, and why a result lacks it."""

"""What basket size, season, store and repeat customers explain, and whether a count is more than that."""

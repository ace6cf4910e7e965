"""What a cell's text means: a date, a number, a column's role."""

"""The part of a dataset that a job looks at, and the context that it adds to its rows."""

"""From a file's first rows to a plan for reading it."""

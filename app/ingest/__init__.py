"""Reading files in child processes."""

"""From a plan and a file's cells to transactions."""

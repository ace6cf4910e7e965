"""The types that every other part passes around."""

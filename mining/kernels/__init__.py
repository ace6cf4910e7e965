"""Compiled pieces that the searches share."""

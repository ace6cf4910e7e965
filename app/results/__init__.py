"""Serving stored results."""

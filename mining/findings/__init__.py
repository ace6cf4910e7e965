"""Answers to act on: bundles to trial, what sets a group apart, and whether a result still holds."""

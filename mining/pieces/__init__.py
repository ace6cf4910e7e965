"""Datasets that grow: their pieces, joining those, and what is known of them without a join."""

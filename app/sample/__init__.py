"""A made-up grocer's order export, for a first try. `python -m app.sample.generate` writes it."""

from pathlib import Path

ORDERS = Path(__file__).with_name("orders.csv")

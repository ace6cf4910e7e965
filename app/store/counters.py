"""Running totals for metrics, kept in the database so that any API process can report for all workers."""

from collections.abc import Mapping

from sqlalchemy import select, text
from sqlalchemy.orm import Session

from app.store.models import Counter

BUCKETS = ("0.01", "0.1", "1.0", "10.0", "60.0", "600.0", "3600.0", "+Inf")  # seconds

_ADD = text(
    "INSERT INTO counters (name, label, value) VALUES (:name, :label, :value) "
    "ON CONFLICT (name, label) DO UPDATE SET value = counters.value + excluded.value"
)

Amounts = Mapping[tuple[str, str], float]  # by name and label


def observation(histogram: str, seconds: float) -> Amounts:
    bucket = next(bound for bound in BUCKETS if seconds <= float(bound))
    return {(histogram, bucket): 1, (histogram, "sum"): max(seconds, 0)}


def add(session: Session, amounts: Amounts) -> None:
    """Call this once, last in a transaction: rows are then always locked in one order."""
    rows = [
        {"name": name, "label": label, "value": value} for (name, label), value in sorted(amounts.items())
    ]
    session.execute(_ADD, rows)


def totals(session: Session, name: str) -> dict[str, float]:
    return {row.label: row.value for row in session.scalars(select(Counter).where(Counter.name == name))}

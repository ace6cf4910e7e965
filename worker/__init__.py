"""The Celery side: claim a part, keep its lease, run it."""

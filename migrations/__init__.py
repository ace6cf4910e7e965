"""Alembic revisions, which own the schema. After changing the models, write the next one with

alembic revision --autogenerate --rev-id 0002 -m "What it does."
"""

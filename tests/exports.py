"""Exported files read back into rows, by other libraries than wrote them."""

import csv
import io
import json

import openpyxl
import polars as pl


def _parsed(cell):
    """Lists, numbers and flags are all JSON; an empty cell is null, and the rest is text."""
    try:
        return json.loads(cell or "null") if isinstance(cell, str) else cell
    except ValueError:
        return cell


def read_export(content, format):
    if format == "parquet":
        return pl.read_parquet(content).to_dicts()
    if format == "jsonl":
        return [json.loads(line) for line in content.splitlines()]
    if format == "csv":
        header, *rows = csv.reader(io.StringIO(content.decode(), newline=""))
    else:
        header, *rows = openpyxl.load_workbook(io.BytesIO(content)).active.values
    return [dict(zip(header, map(_parsed, row), strict=True)) for row in rows]

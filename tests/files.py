"""Writing small files, and reading them back as plain lists."""

import io
import tempfile
import zipfile
from itertools import pairwise
from pathlib import Path

import pytest
import xlsxwriter

from mining import formats


def with_file(function, content, limits=None, like=None, **options):
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "file"
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return function(path, formats.ReadOptions(**options), limits, like)


def read(content, **options):
    return with_file(formats.read, content, **options)


def rows_of(data):
    offsets, items = data.rows
    labels = data.catalogue.labels.to_list()
    return [[labels[item] for item in items[start:end]] for start, end in pairwise(offsets)]


def amounts_of(data):
    amounts = iter(data.context.amounts)
    return [{item: round(next(amounts), 6) for item in row} for row in rows_of(data)]


def rows(content, **options):
    return rows_of(read(content, **options).transactions)


def questions(content, **options):
    """The choices for each parameter that is asked about."""
    with pytest.raises(formats.AmbiguousInputError) as raised:
        read(content, **options)
    return {question["parameter"]: question["choices"] for question in raised.value.extra["questions"]}


def by_first_choices(content, **options):
    """The reading of one who takes the first choice of the first question, again and again."""
    for _ in range(8):
        try:
            return read(content, **options)
        except formats.AmbiguousInputError as error:
            question = error.extra["questions"][0]
            assert question["parameter"] not in options
            options[question["parameter"]] = (
                question["choices"][:1] if question["multiple"] else question["choices"][0]
            )
    raise AssertionError(f"still asking after {options}")


def archive(members):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w") as packed:
        for name, content in members.items():
            packed.writestr(name, content)
    return file.getvalue()


def workbook(top=0, left=0, **sheets):
    file = io.BytesIO()
    options = {"default_date_format": "dd/mm/yyyy", "strings_to_formulas": False, "strings_to_urls": False}
    with xlsxwriter.Workbook(file, options) as book:
        for name, table in sheets.items():
            sheet = book.add_worksheet(name)
            for number, row in enumerate(table):
                sheet.write_row(top + number, left, row)
    return file.getvalue()

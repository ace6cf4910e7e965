"""JSON and JSON Lines.

A record is a list of items or an object. An object's fields become columns, nested ones as `outer.inner`.
A list of objects inside it, such as an order's lines, gives one row each. A list of items stays one cell.
"""

import io
import json
from collections.abc import Iterator
from itertools import chain
from typing import IO, Any, TextIO

from mining.formats.containers.base import BATCH_CELLS, EVERYTHING, Container, Wanted, batches_of, decoded
from mining.formats.doubts import listed
from mining.formats.errors import bad_line, refusing, unreadable
from mining.formats.request import Request
from mining.formats.values.cells import Batch
from mining.formats.values.names import role_of

_decode = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=lambda _: None).decode
_encode = json.JSONEncoder(ensure_ascii=False).encode
_ERRORS = (RecursionError, UnicodeEncodeError)


class Json(Container):
    name = "json"
    names: list[str]

    def __init__(self, file: IO[bytes], request: Request) -> None:
        self._limits = request.limits
        self._columns: dict[str, int] = {}
        self._empty_lists: list[tuple[str, int]] = []  # each with its field and line
        size = file.seek(0, io.SEEK_END)
        # Any record may bring a new field, so the columns are known only once all are read.
        with decoded(file, request.options.encoding) as text, refusing("JSON", *_ERRORS):
            self._batches = list(batches_of(self._rows(self._records(text, size)), BATCH_CELLS))
        self.names = list(self._columns)

    def batches(self, wanted: Wanted = EVERYTHING) -> Iterator[Batch]:
        return iter(self._batches)

    def lines_listing_nothing(self, column: str) -> list[int]:
        return [line for name, line in self._empty_lists if column.startswith(f"{name}.")]

    def _records(self, text: TextIO, size: int) -> Iterator[tuple[int, Any]]:
        lines = (
            (number, line)
            for number, line in enumerate(iter(lambda: text.readline(self._limits.max_line_bytes), ""), 1)
            if not line.isspace()
        )
        try:
            first = _decode(next(lines)[1])
        except json.JSONDecodeError:
            self._limits.check("large_document", size, "A JSON document", "JSON Lines")
            text.seek(0)
            yield from enumerate(_records_of(_parse(text.read(), 1)), 1)
            return
        later = ((number, _parse(line.rstrip(), number)) for number, line in lines)
        second = next(later, None)
        yield from chain([(1, first), second], later) if second else enumerate(_records_of(first), 1)

    def _rows(self, records: Iterator[tuple[int, Any]]) -> Iterator[tuple[int, dict[int, str]]]:
        columns = self._columns
        for line, record in records:
            for row in _rows_of(record if isinstance(record, dict) else {"items": record}, "", line):
                if "[]" in row.values():
                    self._empty_lists += [(name, line) for name, text in row.items() if text == "[]"]
                yield line, {columns.setdefault(name, len(columns)): text for name, text in row.items()}
            self._limits.check("many_columns", len(columns))


def _parse(text: str, first_line: int) -> Any:
    try:
        return _decode(text)
    except json.JSONDecodeError as error:
        line = first_line + error.lineno - 1
        raise bad_line("invalid_json", line, f"is not JSON from character {error.colno:,} on.") from None


def _is_nested(value: Any) -> bool:
    return isinstance(value, list) and any(isinstance(each, list | dict) for each in value)


def _records_of(document: Any) -> list[Any]:
    """A document is a list of records, one wrapped in an object, records by id, or a frame's columns."""
    if not isinstance(document, dict):
        return document if _is_nested(document) or document == [] else [document]
    values = list(document.values())
    names, rows = document.get("columns"), document.get("data")
    if isinstance(names, list) and isinstance(rows, list) and all(isinstance(row, list) for row in rows):
        return [dict(zip(map(str, names), row, strict=False)) for row in rows]
    if all(isinstance(value, dict) for value in values):
        if all(key.isdigit() for value in values for key in value) and not all(map(str.isdigit, document)):
            index = dict.fromkeys(key for value in values for key in value)
            return [{name: column.get(key) for name, column in document.items()} for key in index]
        if len(values) > 1:
            return [{"transaction": name} | record for name, record in document.items()]
    are_lists = all(isinstance(value, list) for value in values)
    if are_lists and len(values) > 1 and len(set(map(len, values))) == 1 and any(map(role_of, document)):
        return [dict(zip(document, row, strict=True)) for row in zip(*values, strict=True)]
    wrapped = [value for value in values if _is_nested(value)]
    if len(wrapped) == 1:
        return list(wrapped[0])
    if are_lists:
        return [{"transaction": name, "items": items} for name, items in document.items()]
    return [document]


def _rows_of(record: dict[str, Any], prefix: str, line: int) -> list[dict[str, str]]:
    shared: dict[str, str] = {}
    branches: dict[str, list[dict[str, str]]] = {}
    for name, value in record.items():
        name = prefix + name
        if isinstance(value, str):
            shared[name] = value
        elif isinstance(value, dict):
            branches[name] = _rows_of(value, f"{name}.", line)
        elif _is_nested(value):
            if not all(isinstance(each, dict) for each in value):
                raise unreadable("nested_list", f"Record {line:,} has a list inside a list of items.")
            branches[name] = [row for each in value for row in _rows_of(each, f"{name}.", line)]
        elif value is not None:
            shared[name] = _encode(value)
    rows = [shared]
    for branch in branches.values():
        if len(rows) > 1 and len(branch) > 1:
            raise unreadable(
                "nested_list",
                f"Record {line:,} has several lists of objects, among {listed(branches)}. Keep one.",
            )
        rows = [row | inner for row in rows for inner in branch]
    return rows

"""A process that reads files for the API: an `Assignment` a line comes in, and a `Reply` a line goes out.

It ends when its input closes, so it does not outlive the API.
"""

import os
import sys
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

from pydantic import BaseModel

from app.store.datasets import blocks_of, item_table_blocks
from mining import formats
from mining.core.errors import MiningError

_WARM_UP = b"order,item,quantity\n1,tea,1\n1,milk,2\n"


class Assignment(BaseModel):
    file: Path
    blocks: Path | None  # where to write the dataset's blocks; None asks for a preview
    options: formats.ReadOptions
    limits: formats.Limits
    like: formats.Report | None
    item_table: Path | None  # the file that `options.item_table` stands for


class Parsed(BaseModel):
    layout: formats.Layout
    transaction_count: int
    item_count: int
    report: formats.Report
    blocks: list[tuple[str, int, int]]  # the section, position and size of each, as they lie in the file


class Refusal(BaseModel):
    code: str
    detail: str
    extra: dict[str, Any] = {}


class Reply(BaseModel):
    parsed: Parsed | None = None
    preview: formats.Preview | None = None
    refusal: Refusal | None = None


def _perform(assignment: Assignment) -> Reply:
    from mining.formats.reader import Reader  # the API imports this module too, and reads no file

    table = assignment.item_table
    reader = Reader(assignment.file, assignment.options, assignment.limits, assignment.like, table)
    if assignment.blocks is None:
        return Reply(preview=reader.preview())
    data, layout, report = reader.read()
    stored = chain(blocks_of(data), item_table_blocks(table) if table else ())
    with assignment.blocks.open("wb") as file:
        blocks = [(block.section, block.position, file.write(block.data)) for block in stored]
    return Reply(
        parsed=Parsed(
            layout=layout,
            transaction_count=len(data),
            item_count=data.item_count,
            report=report,
            blocks=blocks,
        )
    )


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not pass for a reply
    with NamedTemporaryFile() as file:
        file.write(_WARM_UP)
        file.flush()
        list(blocks_of(formats.read(file.name).transactions))
    for line in sys.stdin.buffer:
        try:
            reply = _perform(Assignment.model_validate_json(line))
        except MiningError as error:
            reply = Reply(refusal=Refusal(code=error.code, detail=error.detail, extra=error.extra))
        except OSError as error:
            reply = Reply(
                refusal=Refusal(code="unavailable", detail=f"The server's disk failed: {error.strerror}.")
            )
        replies.write(reply.model_dump_json().encode() + b"\n")
        replies.flush()


if __name__ == "__main__":
    main()

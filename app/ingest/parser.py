"""A process that reads files for the API: an `Assignment` a line comes in, and a `Reply` a line goes out.

It ends when its input closes, so it does not outlive the API.
"""

import os
import sys
import traceback
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import pyarrow as pa
from polars.exceptions import PanicException
from pydantic import BaseModel

from app.store.blocks import decode_blocks
from app.store.pieces import ITEMS, TRANSACTIONS, blocks_of, item_table_blocks, pieces_of
from mining import formats
from mining.core.errors import MiningError
from mining.formats.pieces import Piece

_WARM_UP = b"order,item,quantity\n1,tea,1\n1,milk,2\n"


class StoredPieces(BaseModel):
    """The blocks of a dataset, as `copy_pieces` wrote them."""

    file: Path
    blocks: list[tuple[int, str, int]]

    def load(self) -> list[Piece]:
        pieces: defaultdict[int, dict[str, list[bytes]]] = defaultdict(lambda: {ITEMS: [], TRANSACTIONS: []})
        with self.file.open("rb") as file:
            for number, section, size in self.blocks:
                pieces[number][section].append(file.read(size))
        in_order = (pieces.pop(number) for number in sorted(pieces))
        return pieces_of((decode_blocks(each[ITEMS]), decode_blocks(each[TRANSACTIONS])) for each in in_order)


class Assignment(BaseModel):
    file: Path
    blocks: Path | None  # where to write the dataset's blocks; None asks for a preview
    options: formats.ReadOptions
    limits: formats.Limits
    like: formats.Report | None
    item_table: Path | None  # the file that `options.item_table` stands for
    append_to: StoredPieces | None = None  # `like` is then that dataset's report


class Parsed(BaseModel):
    layout: formats.Layout
    transaction_count: int
    item_count: int
    report: formats.Report
    blocks: list[tuple[str, int, int]]  # the section, position and size of each, as they lie in the file


class Reply(BaseModel):
    parsed: Parsed | None = None
    preview: formats.Preview | None = None
    refusal: dict[str, Any] | None = None  # an error's document
    failure: str | None = None  # the traceback of a fault of ours


def _perform(assignment: Assignment) -> Reply:
    # The API imports this module too, and reads no file.
    from mining.formats.appending import options_to_append, read_addition
    from mining.formats.reader import Reader

    file, options, limits, like = assignment.file, assignment.options, assignment.limits, assignment.like
    table, old = assignment.item_table, assignment.append_to
    if assignment.blocks is None:
        options = options_to_append(options, like) if old and like else options
        return Reply(preview=Reader(file, options, limits, like, table).preview())
    if old and like:
        with ThreadPoolExecutor(1) as pool:  # the old pieces are decoded while the file is read
            addition = read_addition(file, options, limits, like, table, pool.submit(old.load).result)
        piece, items, count, report = addition
        item_count = len(items.catalogue)
    else:
        data, _, report = Reader(file, options, limits, like, table).read()
        piece, count, item_count = Piece.first(data), len(data), data.item_count
    is_new_table = table and (options.item_table or not old)
    stored = chain(
        blocks_of(piece, is_first=not old), item_table_blocks(table) if table and is_new_table else ()
    )
    with assignment.blocks.open("wb") as written:
        blocks = [(block.section, block.position, written.write(block.data)) for block in stored]
    figures = {"layout": report.options.layout, "transaction_count": count, "item_count": item_count}
    return Reply(parsed=Parsed.model_validate(figures | {"report": report, "blocks": blocks}))


def main() -> None:
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not pass for a reply
    with NamedTemporaryFile() as file:
        file.write(_WARM_UP)
        file.flush()
        list(blocks_of(Piece.first(formats.read(file.name).transactions)))
    for line in sys.stdin.buffer:
        try:
            reply = _perform(Assignment.model_validate_json(line))
        except MiningError as error:
            reply = Reply(refusal=error.document())
        except MemoryError:
            reply = Reply(
                refusal={"code": "input_limit", "detail": "The file takes too much memory to read."}
            )
        except OSError as error:
            reply = Reply(
                refusal={"code": "unavailable", "detail": f"The server's disk failed: {error.strerror}."}
            )
        except (Exception, PanicException):
            reply = Reply(failure=traceback.format_exc())
        pa.default_memory_pool().release_unused()  # an idle parser that holds too much is replaced
        replies.write(reply.model_dump_json().encode() + b"\n")
        replies.flush()


if __name__ == "__main__":
    main()

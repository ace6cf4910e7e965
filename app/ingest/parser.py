"""A process that reads files for the API: a `ParseRequest` a line comes in, and a `Reply` a line goes out.

It has no database: to append, it asks the API for the blocks that it needs. It ends when its input closes,
so it does not outlive the API.
"""

import json
import os
import sys
import traceback
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from itertools import chain
from pathlib import Path
from tempfile import NamedTemporaryFile
from typing import Any

import pyarrow as pa
from polars.exceptions import PanicException
from pydantic import BaseModel

from app.core.memory import keep_freed_memory
from app.store.pieces import STEMS, blocks_of, item_table_blocks
from app.store.stored_pieces import Found, StoredPieces, Wanted
from mining import formats
from mining.core.errors import MiningError
from mining.formats.pieces import first_index
from mining.pieces.piece import Piece

_WARM_UP = b"order,item,quantity\n1,tea,1\n1,milk,2\n"


class ParseRequest(BaseModel):
    file: Path
    blocks: Path | None  # where to write the dataset's blocks; None asks for a preview
    options: formats.ReadOptions
    limits: formats.Limits
    like: formats.Report | None
    item_table: Path | None  # the file that `options.item_table` stands for
    append_to: list[str] = []  # the origins of a dataset's pieces; `like` is then its report

    @property
    def fetched(self) -> Path:
        return self.file.with_name("fetched")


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
    wanted: Wanted | None = None  # another reply follows, once these blocks have been sent
    failure: str | None = None  # the traceback of a fault of ours


def _fetch(send: Callable[[Reply], None], path: Path, wanted: Wanted) -> Found:
    """The API writes the blocks to `path`, and answers with a line of their origins, positions and sizes."""
    send(Reply(wanted=wanted))
    listed = json.loads(sys.stdin.buffer.readline())
    with path.open("rb") as file:
        return [(origin, position, file.read(size)) for origin, position, size in listed]


def _prepared(origins: list[str], fetch: Callable[[Wanted], Found]) -> StoredPieces:
    """With all that an append needs whatever its file holds: the summary, and the first pages of hashes."""
    pages: dict[tuple[str, tuple[str, int]], Found] = {}

    def fetch_ahead(wanted: Wanted) -> Found:
        return pages.setdefault((wanted.section, wanted.after), fetch(wanted))

    def fetch_rest(wanted: Wanted) -> Found:
        return pages.pop(key) if (key := (wanted.section, wanted.after)) in pages else fetch(wanted)

    for section in STEMS, "customers":
        next(StoredPieces(origins, fetch_ahead).blocks(section, origins), None)
    pieces = StoredPieces(origins, fetch_rest)
    _ = pieces.outline, pieces.summary
    return pieces


def _perform(parsing: ParseRequest, send: Callable[[Reply], None]) -> Reply:
    # The API imports this module too, and reads no file.
    from mining.formats.appending import options_to_append, read_addition
    from mining.formats.reader import Reader

    file, options, limits, like = parsing.file, parsing.options, parsing.limits, parsing.like
    table, old = parsing.item_table, None
    if parsing.blocks is None:
        options = options_to_append(options, like) if parsing.append_to and like else options
        return Reply(preview=Reader(file, options, limits, like, table).preview())
    if parsing.append_to and like:
        fetch = partial(_fetch, send, parsing.fetched)
        with ThreadPoolExecutor(1) as pool:  # while the file is read
            history = pool.submit(_prepared, parsing.append_to, fetch).result
            piece, index, count, item_count, report = read_addition(
                file, options, limits, like, table, history
            )
        old = history()
    else:
        data, _, report = Reader(file, options, limits, like, table).read()
        piece, index, count, item_count = Piece.first(data), first_index(data), len(data), data.item_count
    is_new_table = table and (options.item_table or not old)
    stored = chain(
        blocks_of(piece, index, len(parsing.append_to), old.summary if old else None),
        item_table_blocks(table) if table and is_new_table else (),
    )
    with parsing.blocks.open("wb") as written:
        blocks = [(block.section, block.position, written.write(block.data)) for block in stored]
    figures = {"layout": report.options.layout, "transaction_count": count, "item_count": item_count}
    return Reply(parsed=Parsed.model_validate(figures | {"report": report, "blocks": blocks}))


def main() -> None:
    keep_freed_memory()
    replies = os.fdopen(os.dup(sys.stdout.fileno()), "wb")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())  # what a library prints must not pass for a reply
    with NamedTemporaryFile() as file:
        file.write(_WARM_UP)
        file.flush()
        data = formats.read(file.name).transactions
        list(blocks_of(Piece.first(data), first_index(data)))

    def send(reply: Reply) -> None:
        replies.write(reply.model_dump_json().encode() + b"\n")
        replies.flush()

    for line in sys.stdin.buffer:
        try:
            reply = _perform(ParseRequest.model_validate_json(line), send)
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
        send(reply)


if __name__ == "__main__":
    main()

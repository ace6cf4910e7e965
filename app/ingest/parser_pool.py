"""A few child processes that read files, so that no file can stall the API or take its memory."""

import asyncio
import json
import logging
import os
import signal
from asyncio.subprocess import PIPE, Process
from contextlib import nullcontext, suppress

from fastapi import Request
from starlette.concurrency import run_in_threadpool
from starlette.requests import ClientDisconnect

from app.core.errors import InvalidRequestError, TooLargeError, UnavailableError
from app.core.memory import machine_bytes, resident_bytes
from app.core.settings import Settings
from app.ingest.parser import ParseRequest, Reply
from app.store.database import Database
from app.store.datasets import fetch_blocks
from app.store.stored_pieces import Wanted
from itemsmith import command_for

logger = logging.getLogger(__name__)

_SMALL_FILE_BYTES = 2 * 2**20
_WATCH_SECONDS = 0.05  # a parser can take about 100 MB in this time
_IDLE_BYTES = 512 * 2**20  # a parser that still holds more after its file is replaced
_LONGEST_REPLY = 2**28


class ParserError(Exception):
    """A fault of ours, which is logged and answered with 500 like any other."""


class ParserPool:
    """Large files may use all parsers but one, so a small file never waits for them."""

    def __init__(self, settings: Settings, database: Database) -> None:
        self._settings, self._database = settings, database
        self._memory_bytes = settings.parser_memory_bytes or machine_bytes() // 2 // settings.parsers
        self._any_turn = asyncio.Semaphore(settings.parsers + 1)
        self._large_turn = asyncio.Semaphore(settings.parsers)
        self._idle: list[Process] = []

    async def warm(self) -> None:
        """Have a parser ready for the next file."""
        if not self._idle:
            self._idle.append(await self._start())

    async def close(self) -> None:
        while self._idle:
            await _stop(self._idle.pop())

    async def run(self, parsing: ParseRequest, request: Request) -> Reply:
        """Raises what the parser refused. The work stops if the client leaves."""
        files = filter(None, (parsing.file, parsing.item_table))
        is_large = sum(file.stat().st_size for file in files) > _SMALL_FILE_BYTES
        async with self._large_turn if is_large else nullcontext(), self._any_turn:
            self._idle = [process for process in self._idle if process.returncode is None]
            process = self._idle.pop() if self._idle else await self._start()
            reusable = False
            try:
                reply = await self._exchange(process, parsing, request)
                reusable = resident_bytes(process.pid) < _IDLE_BYTES
            finally:
                if reusable:
                    self._idle.append(process)
                else:
                    await _stop(process)
                    await self.warm()
        if reply.failure:
            raise ParserError(reply.failure)
        if refusal := reply.refusal:
            kinds = {"input_limit": TooLargeError, "unavailable": UnavailableError}
            raise kinds.get(refusal["code"], InvalidRequestError)(**refusal)
        return reply

    async def _start(self) -> Process:
        return await asyncio.create_subprocess_exec(
            *command_for("app.ingest.parser"),
            stdin=PIPE,
            stdout=PIPE,
            limit=_LONGEST_REPLY,
            env=os.environ | {"TMPDIR": str(self._settings.folder("incoming"))},
            start_new_session=True,  # Ctrl-C is for the API, which then stops its parsers
        )

    async def _exchange(self, process: Process, parsing: ParseRequest, request: Request) -> Reply:
        assert process.stdin
        process.stdin.write(parsing.model_dump_json().encode() + b"\n")
        deadline = asyncio.get_running_loop().time() + self._settings.max_parse_seconds
        while wanted := (reply := await self._next_reply(process, request, deadline)).wanted:
            process.stdin.write(await run_in_threadpool(self._fetch, parsing, wanted))
        return reply

    def _fetch(self, parsing: ParseRequest, wanted: Wanted) -> bytes:
        found = fetch_blocks(self._database, parsing.append_to[-1], wanted)
        parsing.fetched.unlink(missing_ok=True)  # ext4 would flush a file that is written over
        with parsing.fetched.open("wb") as file:
            return json.dumps([(*key, file.write(data)) for *key, data in found]).encode() + b"\n"

    async def _next_reply(self, process: Process, request: Request, deadline: float) -> Reply:
        assert process.stdout
        line = None
        while line is None:
            with suppress(TimeoutError):
                line = await asyncio.wait_for(process.stdout.readline(), _WATCH_SECONDS)
            if await request.is_disconnected():
                raise ClientDisconnect
            if resident_bytes(process.pid) > self._memory_bytes:
                raise TooLargeError(
                    f"Reading the file takes over {self._memory_bytes:,} bytes of memory "
                    "(ITEMSMITH_PARSER_MEMORY_BYTES). CSV and Parquet take the least.",
                    code="input_limit",
                    reason="reading_memory",
                    limit=self._memory_bytes,
                )
            if asyncio.get_running_loop().time() > deadline:
                raise TooLargeError(
                    f"Reading the file takes over {self._settings.max_parse_seconds:g} seconds "
                    "(ITEMSMITH_MAX_PARSE_SECONDS).",
                    code="input_limit",
                    reason="reading_time",
                    limit=self._settings.max_parse_seconds,
                )
        if not line.endswith(b"\n"):
            if (exit_code := await process.wait()) != -signal.SIGKILL:
                raise ParserError(f"A parser ended with exit code {exit_code}.")
            logger.error("a parser was killed")  # as the system does when memory runs out
            raise InvalidRequestError(
                "The process reading the file died. The file may be too large for this server.",
                code="unreadable_input",
                reason="reader_died",
            )
        return Reply.model_validate_json(line)


async def _stop(process: Process) -> None:
    with suppress(ProcessLookupError):
        process.kill()
    await process.wait()

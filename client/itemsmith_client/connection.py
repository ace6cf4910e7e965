"""Requests, each repeated through outages and a busy server. None of them does harm when repeated."""

import json
import random
import time
import uuid
from collections.abc import Callable, Iterator, Mapping, Set
from contextlib import suppress
from datetime import date
from itertools import count
from typing import IO, Any, TypeVar

import httpx

from itemsmith_client.errors import ItemsmithError
from itemsmith_client.files import Body
from itemsmith_client.progress import Bars

Answer = TypeVar("Answer")

_TIMEOUT = httpx.Timeout(900, connect=10)  # a file of gigabytes takes minutes to read
_PASSING = (429, 502, 503, 504)
_FIRST_PAUSE, _LONGEST_PAUSE = 0.25, 15
_FIRST_CONTACTS = 4  # a mistyped address is told within seconds
_PAGE_ROWS = 1000
_CONDITIONS = ("where", "group", "against")  # one may be given without a list, as in a query


def _plain(value: Any) -> Any:
    """What JSON has no form for: a resource, a date, a set, or a value of NumPy, pandas or Polars."""
    if isinstance(value, date):
        return value.isoformat()
    if isinstance(value, Set):
        return list(value)
    for method in "to_list", "tolist":
        if hasattr(value, method):
            return getattr(value, method)()
    if isinstance(identifier := getattr(value, "id", None), str):
        return identifier
    raise TypeError(f"Cannot send a {type(value).__name__} as an option.")


def _as_json(fields: Mapping[str, Any]) -> str:
    return json.dumps({name: value for name, value in fields.items() if value is not None}, default=_plain)


def _error(response: httpx.Response) -> ItemsmithError:
    response.read()
    problem = {"status": response.status_code, "request_id": response.headers.get("x-request-id")}
    if response.headers.get("content-type", "").startswith("application/problem+json"):
        return ItemsmithError(problem | response.json())
    detail = f"{response.url.copy_with(query=None, userinfo=b'')} answered {response.status_code}"
    return ItemsmithError(
        problem | {"code": "unexpected_answer", "detail": f"{detail}, not as Itemsmith does."}
    )


def _json(response: httpx.Response) -> Any:
    if response.status_code == httpx.codes.NO_CONTENT:
        return None
    if not response.headers.get("content-type", "").startswith("application/json"):
        raise _error(response)
    return json.loads(response.read())


class Connection:
    def __init__(self, url: str, key: str, patience: float, bars: Bars, options: Mapping[str, Any]) -> None:
        self.http = httpx.Client(base_url=url, **{"timeout": _TIMEOUT, **options})
        self.http.headers["Authorization"] = f"Bearer {key}"
        self.bars = bars
        self._patience = patience
        self._has_answered = False

    def call(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None = None,
        body: Mapping[str, Any] | Body | None = None,
        idempotency_key: str | None = None,
    ) -> Any:
        headers = {"Idempotency-Key": idempotency_key or uuid.uuid4().hex} if method == "POST" else {}
        content: str | Body | None = None
        if isinstance(body, Body):
            content = body
            headers |= {"Content-Type": "application/octet-stream", "Content-Length": str(body.size)}
        elif body is not None:
            lists = {name: [body[name]] for name in _CONDITIONS if isinstance(body.get(name), str)}
            content, headers["Content-Type"] = _as_json({**body, **lists}), "application/json"
        return self._exchange(method, path, query, _json, content=content, headers=headers)

    def rows(self, path: str, query: Mapping[str, Any]) -> Iterator[dict[str, Any]]:
        """The rows of a list, fetched page by page. A `limit` is the most rows in all."""
        query = dict(query)
        left = float("inf") if query.get("limit") is None else query["limit"]
        while left > 0:
            page = self.call("GET", path, query | {"limit": min(left, _PAGE_ROWS)})
            yield from page["data"]
            left -= len(page["data"])
            if page["next_cursor"] is None:
                return
            query["cursor"] = page["next_cursor"]

    def download(self, path: str, query: Mapping[str, Any], file: IO[bytes]) -> None:
        def save(response: httpx.Response) -> None:
            file.seek(0)
            file.truncate()
            with self.bars.of_bytes("Fetching") as bar:
                for piece in response.iter_bytes():
                    bar.update(file.write(piece))

        self._exchange("GET", path, query, save)

    def _exchange(
        self,
        method: str,
        path: str,
        query: Mapping[str, Any] | None,
        use: Callable[[httpx.Response], Answer],
        **request: Any,
    ) -> Answer:
        parameters, deadline = json.loads(_as_json(query or {})), None
        for attempt in count(1):
            pause = min(_FIRST_PAUSE * 2 ** min(attempt - 1, 10), _LONGEST_PAUSE) * random.uniform(0.5, 1)
            try:
                with self.http.stream(method, f"/v1/{path}", params=parameters, **request) as response:
                    self._has_answered = True
                    is_gone = method == "DELETE" and attempt > 1 and response.status_code == 404
                    if response.is_success:
                        return use(response)
                    if is_gone:  # an earlier attempt deleted it, and its answer was lost
                        return use(httpx.Response(204))
                    error = _error(response)
                    if error.status not in _PASSING:
                        raise error
                    with suppress(KeyError, ValueError):
                        pause = max(pause, float(response.headers["retry-after"]))
            except httpx.TransportError as cause:
                detail = f"No answer from {self.http.base_url.copy_with(userinfo=b'')}: {cause!r}."
                error = ItemsmithError({"code": "unreachable", "detail": detail})
                if not self._has_answered and attempt >= _FIRST_CONTACTS:
                    break
            deadline = deadline or time.monotonic() + self._patience
            if time.monotonic() + pause > deadline:
                break
            time.sleep(pause)
        raise error

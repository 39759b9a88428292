"""Reading requests' bodies, within a limit for each and a limit for all that are under way."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.types import Message, Receive

from kbqa.pipelines.server import limits

_BYTES_PER_VALUE = 64  # that a parsed JSON value takes, however briefly it is written


class Intake:
    def __init__(self) -> None:
        self._weights: dict[object, int] = {}

    @asynccontextmanager
    async def holding(self, headers: Headers, receive: Receive, limit: int) -> AsyncIterator[Receive]:
        """Reads the whole body, and gives it again. It counts as held until the block ends."""
        request = object()

        async def replay() -> Message:
            return messages.popleft() if messages else await receive()

        try:
            try:
                messages = await self._read(request, headers, receive, limit)
            except TimeoutError:
                raise HTTPException(408, "the body came too slowly", {"Connection": "close"}) from None
            yield replay
        finally:
            self._weights.pop(request, None)

    async def _read(self, request: object, headers: Headers, receive: Receive, limit: int) -> deque[Message]:
        messages: deque[Message] = deque()
        declared, size, values = int(headers.get("content-length", 0)), 0, 0
        holds_files = headers.get("content-type", "").lower().startswith("multipart/")
        deadline = asyncio.get_running_loop().time() + limits.MAX_BODY_SECONDS
        while max(declared, size) <= limit:
            if values > limits.MAX_JSON_VALUES:
                raise HTTPException(413, f"the body holds more than {limits.MAX_JSON_VALUES:,} values")
            if messages and not messages[-1].get("more_body"):
                return messages
            async with asyncio.timeout_at(deadline + size / limits.SLOWEST_BYTES_PER_SECOND):
                messages.append(await receive())
            chunk = messages[-1].get("body", b"")
            size += len(chunk)
            values += 0 if holds_files else sum(map(chunk.count, (b",", b"[", b"{")))
            self._hold(request, size + _BYTES_PER_VALUE * values)
        raise HTTPException(413, f"the body is larger than {limit:,} bytes")

    def _hold(self, request: object, weight: int) -> None:
        if weight > limits.SMALL_BODY_BYTES:
            self._weights[request] = weight
            if sum(self._weights.values()) > limits.MAX_HELD_BYTES:
                cause = "the server holds as many uploads as it can; try again in a moment"
                raise HTTPException(429, cause, {"Retry-After": "1"})

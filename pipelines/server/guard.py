"""What a request must pass before it is routed: its host, its origin, its token and its size."""

import asyncio
import base64
import hmac
from collections import deque
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kbqa.pipelines.server.limits import MAX_BODY_BYTES, MAX_BODY_SECONDS

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_RESPONSE_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"x-content-type-options", b"nosniff"),
    (b"referrer-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"cache-control", b"private, no-cache"),
]


def is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, token: str | None) -> None:
        self._app, self._token = app, token

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_RESPONSE_HEADERS]
            await send(message)

        async def replay() -> Message:
            return body.popleft() if body else await receive()

        headers = Headers(scope=scope)
        try:
            self._admit(scope["path"], headers)
            body = await _read_body(headers, receive)
        except HTTPException as refusal:
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await response(scope, receive, send_with_headers)
            return
        await self._app(scope, replay, send_with_headers)

    def _admit(self, path: str, headers: Headers) -> None:
        # Another site can point its own name at 127.0.0.1. With a token that gains it nothing.
        if not self._token and not is_loopback(_host_name(headers.get("host", ""))):
            raise HTTPException(403, "without a token, this server answers only as localhost or a loopback address")
        if path in ("/", "/health") or path.startswith("/page/"):  # these hold nothing of the graph
            return
        if _is_from_another_site(headers):
            raise HTTPException(403, "requests from other web pages are refused")
        if self._token and not hmac.compare_digest(_presented_token(headers), self._token.encode()):
            raise HTTPException(401, "send the token as `Authorization: Bearer TOKEN`", {"WWW-Authenticate": "Bearer"})


def _host_name(host: str) -> str:
    try:
        return urlsplit(f"//{host}").hostname or ""
    except ValueError:
        return ""


def _is_from_another_site(headers: Headers) -> bool:
    # A browser's own word comes first, as it holds behind a proxy that rewrites Host.
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2].lower() != headers.get("host", "").lower()


def _presented_token(headers: Headers) -> bytes:
    scheme, _, credentials = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":  # for clients that take only a URL, where the token is the password
        try:
            return base64.b64decode(credentials).partition(b":")[2]
        except ValueError:
            return b""
    return credentials.strip().encode("latin-1") if scheme.lower() == "bearer" else b""


async def _read_body(headers: Headers, receive: Receive) -> deque[Message]:
    messages: deque[Message] = deque()
    declared, size = int(headers.get("content-length", 0)), 0
    try:
        async with asyncio.timeout(MAX_BODY_SECONDS):
            while max(declared, size) <= MAX_BODY_BYTES:
                if messages and not messages[-1].get("more_body"):
                    return messages
                messages.append(await receive())
                size += len(messages[-1].get("body", b""))
    except TimeoutError:
        cause = f"the body took more than {MAX_BODY_SECONDS} seconds to arrive"
        raise HTTPException(408, cause, {"Connection": "close"}) from None
    raise HTTPException(413, f"the body is larger than {MAX_BODY_BYTES:,} bytes")

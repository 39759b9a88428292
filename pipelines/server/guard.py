"""What a request must pass before it is routed: its host, its origin, its token and its size."""

import base64
import hmac
from collections.abc import Collection
from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers
from starlette.exceptions import HTTPException
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from kbqa.pipelines.server.intake import Intake
from kbqa.pipelines.server.limits import MAX_ASKING_BODY_BYTES, MAX_BODY_BYTES

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' blob:; connect-src 'self'; "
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
    def __init__(self, app: ASGIApp, token: str | None, roomy_paths: Collection[str]) -> None:
        """`roomy_paths` take a body as large as a photograph."""
        self._app, self._token, self._roomy_paths, self._intake = app, token, roomy_paths, Intake()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message.get("headers", ()), *_RESPONSE_HEADERS]
            await send(message)

        headers = Headers(scope=scope)
        limit = MAX_ASKING_BODY_BYTES if scope["path"] in self._roomy_paths else MAX_BODY_BYTES
        try:
            self._admit(scope["path"], headers)
            async with self._intake.holding(headers, receive, limit) as replay:
                await self._app(scope, replay, send_with_headers)
        except HTTPException as refusal:  # the application turns its own into responses
            response = JSONResponse({"detail": refusal.detail}, refusal.status_code, refusal.headers)
            await response(scope, receive, send_with_headers)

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

"""HTTP for one endpoint. SPARQLWrapper writes the requests, and they are sent from here.

Its own sending has a timeout for each read but no deadline, passes credentials on through redirects, and installs
digest credentials for the whole process.
"""

import email.utils
import gzip
import http.client
import os
import re
import socket
import ssl
import threading
import time
import zlib
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from email.message import Message
from functools import cache, partial
from importlib.metadata import PackageNotFoundError, version
from typing import Any, NamedTuple
from urllib import request as urllib_request
from urllib.error import HTTPError
from urllib.parse import parse_qsl, quote, urljoin, urlsplit

from SPARQLWrapper import ASK, GET, JSON, POST, SELECT, SPARQLWrapper

from kbqa.errors import InputError, StoreError, StoreTimeoutError
from kbqa.graph.remote.credentials import Credentials

MAX_REPLY_BYTES = 1 << 28
MAX_REDIRECTS = 5
MAX_RETRIES = 3
FIRST_PAUSE_SECONDS = 0.5
MAX_GET_CHARACTERS = 2000  # longer URLs fail on some proxies; shorter queries use GET, which caches can serve

_REDIRECTS = (301, 302, 303, 307, 308)
_PASSING_FAULTS = (429, 502, 503)
_TIMED_OUT = re.compile(rb"timed?[ -]?out|S1T00|estimated execution time", re.IGNORECASE)

Parameters = Sequence[tuple[str, str]]


class Reply(NamedTuple):
    status: int
    headers: Message
    body: bytes


class QueryRefusedError(StoreError):
    """The endpoint works, but not for this query."""


class _BrokenConnectionError(StoreError):
    """A failure that may pass."""


class Transport:
    def __init__(self, url: str, timeout: float, max_parallel: int) -> None:
        self._url, self._url_parameters = _split_url(url)
        self._timeout = timeout
        self._slots = threading.BoundedSemaphore(max_parallel)
        self._credentials = Credentials.from_environment()
        self._proxies = urllib_request.getproxies()
        self._agent = _user_agent()
        self._counting = threading.Lock()
        self._quiet_until = 0.0  # a Retry-After binds every thread
        self.name = f"the endpoint {self._url}"  # without the query string, which may hold a key
        self.round_trips = 0

    def send(self, sparql: str, parameters: Parameters) -> Reply:
        """A successful reply. One deadline covers waiting for a turn, redirects, retries and reading."""
        deadline = time.monotonic() + self._timeout
        if not self._slots.acquire(timeout=self._timeout):
            raise self._late()
        try:
            return self._send_with_retries(sparql, parameters, deadline)
        finally:
            self._slots.release()

    def excerpt(self, body: bytes) -> str:
        """The start of a reply, fit for a message."""
        text = self._credentials.redact(body[:20_000].decode(errors="replace"))
        text = re.sub(r"(?s)<(script|style).*?</\1>|</?[a-zA-Z!]\w*(\s[^<>]*)?/?>", " ", text)
        return " ".join("".join(letter if letter.isprintable() else " " for letter in text).split())[:300]

    def _late(self) -> StoreTimeoutError:
        return StoreTimeoutError(
            f"{self.name} did not answer within {self._timeout:g} s; KBQA_ENDPOINT_TIMEOUT allows it longer"
        )

    def _send_with_retries(self, sparql: str, parameters: Parameters, deadline: float) -> Reply:
        failure = StoreError(f"{self.name} is busy")
        for attempt in range(MAX_RETRIES + 1):
            backoff = FIRST_PAUSE_SECONDS * 2 ** (attempt - 1) if attempt else 0
            pause = max(backoff, self._quiet_until - time.monotonic())
            if time.monotonic() + pause >= deadline:
                raise StoreError(f"{failure}; try again in {pause:.0f} s") if pause else self._late()
            if pause:
                time.sleep(pause)
            try:
                reply = self._follow_redirects(sparql, parameters, deadline)
            except _BrokenConnectionError as error:
                failure = error
                continue
            if reply.status < 300:
                return reply
            failure = self._failure(reply)
            asked = _retry_after(reply.headers)
            # QLever reports a query's timeout as 429, and waiting does not help that.
            if reply.status not in _PASSING_FAULTS or (asked is None and isinstance(failure, StoreTimeoutError)):
                break
            self._quiet_until = max(self._quiet_until, time.monotonic() + (asked or 0))
        raise failure

    def _failure(self, reply: Reply) -> StoreError:
        message = f"{self.name} answered {reply.status}: {self.excerpt(reply.body) or 'no reason given'}"
        if reply.status in (401, 403):
            digest = "digest" in reply.headers.get("WWW-Authenticate", "").lower()
            return StoreError(
                f"{message}; check KBQA_ENDPOINT_USER and KBQA_ENDPOINT_PASSWORD"
                + (", with KBQA_ENDPOINT_AUTH=digest" if digest else ", KBQA_ENDPOINT_TOKEN or KBQA_CONTACT")
            )
        if reply.status in (408, 504) or (reply.status != 400 and _TIMED_OUT.search(reply.body)):
            return StoreTimeoutError(message)
        return (QueryRefusedError if reply.status in (400, 413, 414, 500, 501) else StoreError)(message)

    def _follow_redirects(self, sparql: str, parameters: Parameters, deadline: float) -> Reply:
        url, request = self._url, self._request(sparql, parameters)
        for _ in range(MAX_REDIRECTS + 1):
            reply = self._exchange(request, _may_see_credentials(self._url, url), deadline)
            if reply.status not in _REDIRECTS or "Location" not in reply.headers:
                return reply
            try:
                url = _redirect_target(url, reply.headers["Location"])
            except ValueError as error:
                raise StoreError(f"{self.name} redirects to an address that cannot be followed: {error}") from None
            headers = {name: value for name, value in request.headers.items() if name != "Authorization"}
            request = urllib_request.Request(url, None if reply.status == 303 else request.data, headers)
        raise StoreError(f"{self.name} redirects more than {MAX_REDIRECTS} times")

    def _request(self, sparql: str, parameters: Parameters) -> urllib_request.Request:
        wrapper = SPARQLWrapper(self._url, returnFormat=JSON, agent=self._agent)
        wrapper.setOnlyConneg(True)
        wrapper.addCustomHttpHeader("Accept-Encoding", "gzip")
        wrapper.setQuery(sparql)
        if wrapper.queryType not in (SELECT, ASK):
            raise StoreError("only SELECT and ASK queries can be run")
        for name, value in (*self._url_parameters, *parameters):
            wrapper.addParameter(name, value)
        wrapper.setMethod(GET)
        request = wrapper._createRequest()
        if len(request.full_url) <= MAX_GET_CHARACTERS:
            return request
        wrapper.setMethod(POST)
        return wrapper._createRequest()

    def _exchange(self, request: urllib_request.Request, trusted: bool, deadline: float) -> Reply:
        if (remaining := deadline - time.monotonic()) <= 0:
            raise self._late()
        with self._counting:
            self.round_trips += 1
        if trusted and self._credentials.authorization:
            request.add_unredirected_header("Authorization", self._credentials.authorization)
        try:
            with _hanging_up_after(remaining) as connect:
                opener = _opener(connect, self._proxies)
                if trusted and self._credentials.digest:
                    opener.add_handler(_digest_handler(request.full_url, self._credentials))
                try:
                    response = opener.open(request, timeout=remaining)
                except HTTPError as error:
                    response = error
                with response:
                    reply = Reply(response.status, response.headers or Message(), self._read(response))
        except (OSError, EOFError, ValueError, http.client.HTTPException, zlib.error) as error:
            if time.monotonic() >= deadline:
                raise self._late() from None
            cause = getattr(error, "reason", error)
            lasting = isinstance(cause, ValueError | socket.gaierror | ConnectionRefusedError)
            message = f"the connection to {self.name} failed: {self.excerpt(str(cause).encode())}"
            raise (StoreError if lasting else _BrokenConnectionError)(message) from None
        if time.monotonic() >= deadline:  # hanging up looks like the end of a reply that gave no length
            raise self._late()
        return reply

    def _read(self, response: Any) -> bytes:
        zipped = response.headers and response.headers.get("Content-Encoding") == "gzip"
        stream = gzip.GzipFile(fileobj=response) if zipped else response
        body = bytearray()
        while chunk := stream.read(1 << 16):
            body += chunk
            if len(body) > MAX_REPLY_BYTES:
                raise StoreError(f"{self.name} sent more than {MAX_REPLY_BYTES:,} bytes for one query")
        if getattr(response, "length", 0):
            raise EOFError("the reply was cut short")
        return bytes(body)


def _user_agent() -> str:
    agent = "kbqa"
    with suppress(PackageNotFoundError):  # run from a checkout that is not installed
        agent += f"/{version('kbqa')}"
    contact = quote(" ".join(os.environ.get("KBQA_CONTACT", "").split()), safe=" @:/+;,")
    return f"{agent} ({contact})" if contact else agent


def _split_url(url: str) -> tuple[str, Parameters]:
    try:
        parts = urlsplit(url.strip())
        valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
    except ValueError:
        valid = False
    if not valid:  # not quoted, since a password may be what broke it
        raise InputError("an endpoint's URL must look like https://host/sparql or http://host:port/sparql")
    if "@" in parts.netloc:
        raise InputError(
            "an endpoint's URL is saved and shown, so it cannot hold credentials; "
            "set KBQA_ENDPOINT_USER and KBQA_ENDPOINT_PASSWORD instead"
        )
    bare = parts._replace(path=quote(parts.path, safe="/%:@!$&'()*+,;="), query="", fragment="")
    return bare.geturl(), [pair for pair in parse_qsl(parts.query, keep_blank_values=True) if pair[0] != "query"]


def _redirect_target(url: str, location: str) -> str:
    target = urljoin(url, location)
    _origin(target)
    if urlsplit(target).scheme not in ("https", urlsplit(url).scheme):
        raise ValueError(f"it leaves {urlsplit(url).scheme} for {urlsplit(target).scheme}")
    return target


def _origin(url: str) -> tuple[str, str | None, int]:
    parts = urlsplit(url)
    return parts.scheme, parts.hostname, parts.port or (443 if parts.scheme == "https" else 80)


def _may_see_credentials(endpoint: str, url: str) -> bool:
    own = _origin(endpoint)
    return _origin(url) == own or (own[2] == 80 and _origin(url) == ("https", own[1], 443))


def _retry_after(headers: Message) -> float | None:
    value = headers.get("Retry-After", "").strip()
    if re.fullmatch(r"\d+(\.\d+)?", value):
        return float(value)
    date = email.utils.parsedate_tz(value)
    return max(0, email.utils.mktime_tz(date) - time.time()) if date else None


@contextmanager
def _hanging_up_after(seconds: float) -> Iterator[Callable[..., socket.socket]]:
    """Gives a way to open sockets that are shut on time, even under a server that keeps sending slowly."""
    handles: list[socket.socket] = []

    def connect(*arguments: Any) -> socket.socket:
        connection = socket.create_connection(*arguments)
        handles.append(connection.dup())  # TLS takes the original over
        if timer.finished.is_set():
            hang_up()
        return connection

    def hang_up() -> None:
        for handle in handles:
            with suppress(OSError):
                handle.shutdown(socket.SHUT_RDWR)

    timer = threading.Timer(seconds, hang_up)
    timer.daemon = True
    timer.start()
    try:
        yield connect
    finally:
        timer.cancel()
        for handle in handles:
            handle.close()


@cache
def _tls() -> ssl.SSLContext:
    return ssl.create_default_context()


class _Connector(urllib_request.AbstractHTTPHandler):
    def __init__(self, connect: Callable[..., socket.socket]) -> None:
        super().__init__()
        self._connect = connect

    def _connection(self, kind: Any, host: str, **options: Any) -> Any:
        connection = kind(host, **options)
        connection._create_connection = self._connect
        return connection

    def http_open(self, request: urllib_request.Request) -> http.client.HTTPResponse:
        return self.do_open(partial(self._connection, http.client.HTTPConnection), request)

    def https_open(self, request: urllib_request.Request) -> http.client.HTTPResponse:
        return self.do_open(partial(self._connection, http.client.HTTPSConnection), request, context=_tls())

    http_request = https_request = urllib_request.AbstractHTTPHandler.do_request_


def _opener(connect: Callable[..., socket.socket], proxies: Mapping[str, str]) -> urllib_request.OpenerDirector:
    """An opener that speaks HTTP only and follows no redirect."""
    opener = urllib_request.OpenerDirector()
    opener.add_handler(urllib_request.ProxyHandler(dict(proxies)))
    opener.add_handler(_Connector(connect))
    opener.add_handler(urllib_request.HTTPErrorProcessor())
    opener.add_handler(urllib_request.HTTPDefaultErrorHandler())
    return opener


def _digest_handler(url: str, credentials: Credentials) -> urllib_request.BaseHandler:
    passwords = urllib_request.HTTPPasswordMgrWithDefaultRealm()
    passwords.add_password(None, url, credentials.user, credentials.password)
    return urllib_request.HTTPDigestAuthHandler(passwords)

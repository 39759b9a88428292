"""Starting and stopping the server."""

import asyncio
import logging
import signal
import socket
import sys
from contextlib import suppress
from pathlib import Path

import uvicorn

from kbqa.errors import InputError
from kbqa.pipelines.server.app import build_app
from kbqa.pipelines.server.guard import is_loopback
from kbqa.pipelines.server.limits import TIMEOUTS_PER_QUESTION
from kbqa.pipelines.server.pool import Pool

log = logging.getLogger(__name__)


def listener(host: str, port: int, token: str | None) -> socket.socket:
    """A bound socket. Binding comes before loading, so that a port in use is reported at once."""
    if not token and not is_loopback(host):
        raise InputError(f"serving on {host or 'every address'} needs a token: set KBQA_TOKEN to a long random secret")
    if token and not (token.isascii() and token.isprintable() and " " not in token):
        raise InputError("the token must be printable ASCII with no spaces, to fit in a header")
    try:
        options = socket.getaddrinfo(host or None, port, type=socket.SOCK_STREAM, flags=socket.AI_PASSIVE)
        family, kind, protocol, _, address = min(options, key=lambda option: option[0] != socket.AF_INET)
        # asyncio turns off Nagle's delay only on sockets that name their protocol.
        bound = socket.socket(family, kind, protocol)
        if sys.platform != "win32":
            bound.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        bound.bind(address)
    except OSError as error:
        raise InputError(f"cannot listen on {host} port {port}: {error.strerror}. Try --port or --host") from None
    return bound


def serve(directory: Path, bound: socket.socket, token: str | None, workers: int, readers: int, timeout: float) -> None:
    """Serve until SIGINT or SIGTERM, and then finish the requests under way."""
    logging.basicConfig(format="%(asctime)s %(message)s")
    logging.getLogger(__package__).setLevel(logging.INFO)
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # uvicorn raises the signal again once it has stopped
    with suppress(KeyboardInterrupt):
        asyncio.run(_serve(Pool(directory, workers, readers, timeout), bound, token, timeout))


async def _serve(pool: Pool, bound: socket.socket, token: str | None, timeout: float) -> None:
    async with pool:
        config = uvicorn.Config(
            build_app(pool, token),
            lifespan="off",
            ws="none",
            log_level="warning",
            access_log=False,
            server_header=False,
            timeout_graceful_shutdown=int(TIMEOUTS_PER_QUESTION * timeout) + 1,
        )
        await pool.loaded()
        bound.listen(config.backlog)
        host, port = bound.getsockname()[:2]
        log.info("Serving on http://%s:%d", f"[{host}]" if ":" in host else host, port)
        await uvicorn.Server(config).serve([bound])

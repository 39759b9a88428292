"""`kbqa serve` and `kbqa mcp`."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from kbqa.extras import require
from kbqa.pipelines.cli import options
from kbqa.pipelines.server.limits import DEFAULT_TIMEOUT_SECONDS, MAX_TIMEOUT_SECONDS


def _seconds(value: float) -> float:
    if not 0 < value <= MAX_TIMEOUT_SECONDS:
        raise typer.BadParameter(f"must be above 0 and at most {MAX_TIMEOUT_SECONDS}")
    return value


Timeout = Annotated[
    float, typer.Option(metavar="SECONDS", callback=_seconds, help="Stop a question that runs longer than this.")
]


def serve(
    workspace: options.WorkspaceOrDemo = None,
    port: Annotated[int, typer.Option(min=0, max=65535, metavar="P", help="0 picks a free port.")] = 8000,
    host: Annotated[str, typer.Option(metavar="ADDRESS", help="Any but loopback needs a token.")] = "127.0.0.1",
    token: Annotated[
        str | None,
        typer.Option(
            metavar="SECRET",
            envvar="KBQA_TOKEN",
            help="Require this bearer token. Prefer the variable: other users can read a command line.",
        ),
    ] = None,
    workers: Annotated[int, typer.Option(min=1, metavar="N", help="How many processes answer from the graph.")] = 1,
    readers: Annotated[int, typer.Option(min=1, metavar="N", help="How many may read text and pictures.")] = 1,
    timeout: Timeout = DEFAULT_TIMEOUT_SECONDS,
) -> None:
    """Serve the HTTP API and the web page."""
    require("serve", "fastapi", "uvicorn", "prometheus_client", "python_multipart")
    from kbqa.pipelines.server import running

    with running.listener(host, port, token) as listener, _folder(workspace) as folder:
        running.serve(folder, listener, token, workers, readers, timeout)


def mcp(workspace: options.WorkspaceOrDemo = None, timeout: Timeout = DEFAULT_TIMEOUT_SECONDS) -> None:
    """Serve agents over MCP, on standard input and output."""
    require("mcp", "mcp")
    from kbqa.pipelines.mcp_server import build_server

    with _folder(workspace) as folder:
        build_server(folder, timeout).run()


@contextmanager
def _folder(workspace: Path | None) -> Iterator[Path]:
    """The workspace's folder, or else a temporary one that holds the demo graph."""
    from kbqa.demo import DEMO_GRAPH
    from kbqa.workspace import Workspace

    if workspace:
        yield workspace
        return
    with TemporaryDirectory(prefix="kbqa-") as folder:
        Workspace.build(DEMO_GRAPH, folder).close()
        yield Path(folder)

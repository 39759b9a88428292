from contextlib import ExitStack

import pytest

from tests.servers import oxigraph_server, virtuoso_server


def _starter(server):
    with ExitStack() as running:
        yield lambda source: running.enter_context(server(source))


@pytest.fixture(scope="module")
def start_oxigraph():
    """A function from a graph file to the URL of an `oxigraph serve` that runs until the module's tests end."""
    yield from _starter(oxigraph_server)


@pytest.fixture(scope="module")
def start_virtuoso():
    """Like `start_oxigraph`, for a Virtuoso that cuts results at 1,000 rows."""
    yield from _starter(virtuoso_server)

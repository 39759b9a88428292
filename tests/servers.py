"""Real SPARQL servers on loopback, loaded with one RDF file. Each skips the test where its program is missing."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

import pyoxigraph
import pytest

from kbqa.graph.sources import read_quads

VIRTUOSO_ROW_CAP = 1000
VIRTUOSO_GRAPH = "urn:kbqa:test"  # where Virtuoso, which has no default graph, keeps a file's triples
STARTUP_SECONDS = 120

_VIRTUOSO_SETTINGS = """
[Database]
DatabaseFile = virtuoso.db
TransactionFile = virtuoso.trx
ErrorLogFile = virtuoso.log
[Parameters]
ServerPort = 127.0.0.1:{sql_port}
DisableUnixSocket = 1
DirsAllowed = ., {folder}
NumberOfBuffers = 20000
CaseMode = 2
[HTTPServer]
ServerPort = 127.0.0.1:{http_port}
ServerThreads = 10
[SPARQL]
ResultSetMaxRows = {row_cap}
"""


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@contextmanager
def oxigraph_server(source):
    """Yield the query URL of `oxigraph serve` over any file that kbqa reads."""
    program = _program("oxigraph", "pip install oxigraph")
    with _folder_with_quads(source) as folder:
        pyoxigraph.Store(folder / "store").bulk_load(path=folder / "data.nq")
        port = free_port()
        with _running([program, "serve", "--location", "store", "--bind", f"127.0.0.1:{port}"], folder, "Listening"):
            yield f"http://127.0.0.1:{port}/query"


@contextmanager
def virtuoso_server(source):
    """Yield the query URL of a Virtuoso that cuts results at VIRTUOSO_ROW_CAP rows."""
    server, client = (_program(name, "apt-get install virtuoso-opensource-7-bin") for name in ("virtuoso-t", "isql-vt"))
    with _folder_with_quads(source) as folder:
        sql_port, http_port = free_port(), free_port()
        settings = _VIRTUOSO_SETTINGS.format(
            folder=folder, sql_port=sql_port, http_port=http_port, row_cap=VIRTUOSO_ROW_CAP
        )
        (folder / "virtuoso.ini").write_text(settings)
        with _running(
            [server, "+foreground", "+configfile", "virtuoso.ini"], folder, f"Server online at 127.0.0.1:{sql_port}"
        ):
            load = f"DB.DBA.TTLP_MT(file_to_string_output('{folder}/data.nq'), '', '{VIRTUOSO_GRAPH}', 512);"
            login = [f"127.0.0.1:{sql_port}", "dba", "dba"]  # the account that a new database starts with
            loaded = subprocess.run([client, *login, f"exec={load}"], capture_output=True, text=True, check=True)
            assert "*** Error" not in loaded.stdout + loaded.stderr, loaded.stdout + loaded.stderr
            yield f"http://127.0.0.1:{http_port}/sparql"


def _program(name, how_to_install):
    found = shutil.which(name, path=os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]]))
    return found or pytest.skip(f"{name} is not installed ({how_to_install})")


@contextmanager
def _folder_with_quads(source):
    with tempfile.TemporaryDirectory() as folder:
        pyoxigraph.serialize(read_quads(source), Path(folder, "data.nq"))
        yield Path(folder)


@contextmanager
def _running(command, folder, ready):
    """Waits for `ready` in the log: a connection made while Virtuoso starts can crash it."""
    log = folder / "server.out"
    with log.open("w") as output, subprocess.Popen(command, cwd=folder, stdout=output, stderr=output) as process:
        try:
            deadline = time.monotonic() + STARTUP_SECONDS
            while ready not in log.read_text():
                assert process.poll() is None and time.monotonic() < deadline, log.read_text()
                time.sleep(0.1)
            yield
        finally:
            process.kill()

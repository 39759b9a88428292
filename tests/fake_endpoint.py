"""A SPARQL endpoint on loopback that misbehaves on cue."""

import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

import pyoxigraph


class Exchange(BaseHTTPRequestHandler):
    """One request. A fault is a function that takes it and replies in its own way."""

    def do_GET(self):
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        self.parameters = parse_qs(body or urlsplit(self.path).query)
        self.server.requests.append(self)
        with suppress(ConnectionError):
            (self.server.script.pop(0) if self.server.script else self.server.usual)(self)

    do_POST = do_GET

    def results(self):
        return self.server.store.query(self.parameters["query"][0]).serialize(format=pyoxigraph.QueryResultsFormat.JSON)

    def reply(self, status=200, body=None, headers=None):
        try:
            body = self.results() if body is None else body
        except (SyntaxError, RuntimeError) as error:
            status, body = 400, str(error).encode()
        self.send_response_only(status)
        usual = {"Content-Type": "application/sparql-results+json", "Content-Length": len(body)}
        for name, value in (usual | (headers or {})).items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(body)


@contextmanager
def fake_endpoint(turtle):
    """Yield a server with `url`, the `requests` it got, a `script` of faults to play first and its `usual` reply."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Exchange) as server:
        server.store = pyoxigraph.Store()
        server.store.load(turtle, pyoxigraph.RdfFormat.TURTLE)
        server.url = f"http://127.0.0.1:{server.server_port}/sparql"
        server.requests, server.script, server.usual = [], [], Exchange.reply
        server.stopping = threading.Event()
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.stopping.set()
            server.shutdown()

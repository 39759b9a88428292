import gzip
import hashlib
import json
import threading
import time
from urllib.request import parse_http_list, parse_keqv_list

import pytest

from kbqa.errors import InputError, StoreError, StoreTimeoutError
from kbqa.graph.endpoint import EndpointGraph
from kbqa.graph.paging import CountMismatchError, Cursor, pages
from kbqa.graph.remote import transport
from kbqa.indexing.endpoint_exclusion import without_excluded_graphs
from tests.fake_endpoint import Exchange, fake_endpoint

DATA = " ".join(f"<urn:x:i{n}> <urn:x:rank> {n} ." for n in range(20))
ALL = "SELECT ?s { ?s ?p ?o }"


@pytest.fixture
def server(monkeypatch):
    monkeypatch.setattr(transport, "FIRST_PAUSE_SECONDS", 0.001)
    with fake_endpoint(DATA) as running:
        yield running


def connect(server, **options):
    return EndpointGraph(server.url, ["urn:x:graph"], **options)


def replying(status, body=None, headers=None):
    return lambda exchange: exchange.reply(status, body, headers)


def die(exchange):
    exchange.close_connection = True


def test_a_request_names_us_and_the_graphs(server, monkeypatch):
    monkeypatch.setenv("KBQA_CONTACT", "ops@example.org\r\nX-Injected: 1")
    graph = EndpointGraph(server.url + "?dataset=a", ["urn:x:graph"])
    graph.query(ALL)
    graph.query(ALL + " " * 3000)
    short, long = server.requests
    assert (short.command, long.command, graph.round_trips) == ("GET", "POST", 2)
    assert short.parameters == {"query": [ALL], "dataset": ["a"], "default-graph-uri": ["urn:x:graph"]}
    assert long.parameters.keys() == short.parameters.keys()
    assert short.headers["User-Agent"].startswith("kbqa") and "ops@example.org" in short.headers["User-Agent"]
    assert "X-Injected" not in short.headers


@pytest.mark.parametrize(
    ("headers", "complete"),
    [({}, None), ({"Server": "Virtuoso/07"}, True), ({"Server": "Virtuoso/07", "X-SPARQL-MaxRows": 20}, False)],
)
def test_completeness(server, headers, complete):
    server.usual = replying(200, headers=headers)
    assert connect(server).query(ALL).complete is complete


@pytest.mark.parametrize(
    ("fault", "error", "message", "requests"),
    [
        (lambda e: e.reply(200, e.results()[:-2]), StoreError, "cut short", 1),
        (lambda e: e.reply(200, e.results()[:200] + b"java.lang.Exception"), StoreError, "cut short", 1),
        (replying(200, headers={"Content-Length": 99999}), StoreError, "cut short", 4),
        (replying(200, b'{"error": "no"}'), StoreError, "malformed", 1),
        (replying(200, b"<html><p>Log in</p>", {"Content-Type": "text/html"}), StoreError, "text/html.*Log in", 1),
        (replying(206), StoreTimeoutError, "partial", 1),
        (replying(200, headers={"X-SQL-State": "S1TAT"}), StoreTimeoutError, "partial", 1),
        (replying(429, b"slow down"), StoreError, "429: slow down", 4),
        (replying(429, b'{"exception": "Operation timed out"}'), StoreTimeoutError, "429", 1),
        (replying(429, b"", {"Retry-After": 3600}), StoreError, "try again in 3600 s", 1),
        (replying(503, b"", {"Retry-After": "Fri, 01 Jan 2100 00:00:00 GMT"}), StoreError, "try again", 1),
        (replying(403, b"banned"), StoreError, "403: banned; check KBQA_ENDPOINT_USER", 1),
        (replying(500, b"bad \x1b[2J"), StoreError, r"500: bad \[2J", 1),
        (replying(504, b""), StoreTimeoutError, "504", 1),
        (replying(302, b"", {"Location": "/sparql"}), StoreError, "redirects more than", 6),
        (replying(302, b"", {"Location": "file:///nonexistent"}), StoreError, "cannot be followed", 1),
        (die, StoreError, "connection", 4),
    ],
)
def test_a_fault_is_an_error_that_names_the_endpoint(server, fault, error, message, requests):
    server.usual = fault
    with pytest.raises(error, match=message) as raised:
        connect(server).query(ALL)
    assert server.url in str(raised.value)
    assert len(server.requests) == requests


def test_passing_faults_are_retried_no_sooner_than_asked(server):
    server.script = [die, replying(503, b""), replying(429, b"", {"Retry-After": 1})]
    start = time.monotonic()
    assert len(connect(server).query(ALL).rows) == 20
    assert time.monotonic() - start >= 1


def test_a_long_retry_after_holds_back_later_queries(server):
    server.script = [replying(429, b"", {"Retry-After": 3600})]
    graph = connect(server)
    for _ in range(2):
        with pytest.raises(StoreError, match="try again"):
            graph.query(ALL)
    assert len(server.requests) == 1


@pytest.mark.parametrize("start", [None, b"HTTP/1.1 200 OK\r\nX-Slow: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_hang_or_a_trickle_ends_at_the_deadline(server, start):
    def stall(exchange):
        exchange.wfile.write(start or b"")
        while not server.stopping.wait(0.02):
            exchange.wfile.write(b" " if start else b"")

    server.usual = stall
    with pytest.raises(StoreTimeoutError, match=r"within 0\.3 s"):
        connect(server, timeout=0.3).query(ALL)


def test_replies_are_unzipped_up_to_a_limit(server, monkeypatch):
    server.usual = lambda e: e.reply(200, gzip.compress(e.results()), {"Content-Encoding": "gzip"})
    assert len(connect(server).query(ALL).rows) == 20
    monkeypatch.setattr(transport, "MAX_REPLY_BYTES", 500)
    with pytest.raises(StoreError, match="more than 500 bytes"):
        connect(server).query(ALL)


@pytest.mark.parametrize(("bindings", "answer"), [([], "false"), ([{"type": "typed-literal", "value": "1"}], "true")])
def test_an_older_virtuosos_ask(server, bindings, answer):
    rows = [{"__ASK_RETVAL": cell} for cell in bindings]
    server.usual = replying(
        200, json.dumps({"head": {"vars": ["__ASK_RETVAL"]}, "results": {"bindings": rows}}).encode()
    )
    assert connect(server).query("ASK {}").rows[0][0].value == answer


def test_parallel_queries_are_capped(server):
    slots = threading.Semaphore(2)

    def refuse_a_third(exchange):
        if not slots.acquire(blocking=False):
            return exchange.reply(500, b"too many")
        time.sleep(0.02)
        slots.release()
        return exchange.reply()

    server.usual = refuse_a_third
    graph, results = connect(server, max_parallel=2), []
    threads = [threading.Thread(target=lambda: results.append(graph.query(ALL))) for _ in range(8)]
    for thread in threads:
        thread.start()
    for thread in threads:
        thread.join()
    assert len(results) == 8


@pytest.mark.parametrize(("script", "round_trips"), [([], 1), ([replying(400, b"too complex")], 11)])
def test_queries_share_a_request_where_the_server_takes_it(server, script, round_trips):
    server.script = list(script)
    graph = connect(server)
    results = graph.query_many([f"SELECT ?n {{ <urn:x:i{n}> ?p ?n }}" for n in range(10)])
    assert [[row[0].value for row in result.rows] for result in results] == [[str(n)] for n in range(10)]
    assert graph.round_trips == round_trips


def test_a_store_without_named_graphs_is_probed_once(server):
    server.script = [replying(500, b"not a quad store")]
    graph = EndpointGraph(server.url)
    assert [len(graph.query(ALL).rows) for _ in range(2)] == [20, 20]
    assert graph.round_trips == 3


def test_a_server_that_cannot_search_all_its_graphs_is_refused_until_some_are_chosen(server):
    server.store.update("INSERT DATA { GRAPH <urn:x:g> { <urn:x:a> <urn:x:b> 1 } }")
    with pytest.raises(StoreError, match="--named-graph default"):
        EndpointGraph(server.url).query(ALL)
    assert len(EndpointGraph(server.url, ["default"]).query(ALL).rows) == 20
    assert "default-graph-uri" not in server.requests[-1].parameters
    with pytest.raises(InputError, match="searched alone"):
        EndpointGraph(server.url, ["default", "urn:x:g"])


def test_oxigraph_is_made_to_search_its_default_graph_with_its_named_ones(start_oxigraph, write):
    graph = EndpointGraph(start_oxigraph(write("g.trig", "<urn:a> <urn:p> <urn:b> . <urn:g> { <urn:b> <urn:p> 1 }")))
    assert len(graph.query("SELECT ?o { <urn:a> <urn:p>/<urn:p> ?o }").rows) == 1
    with pytest.raises(InputError, match="--named-graph"):
        without_excluded_graphs(graph, ["urn:g"])


def test_a_harvest_resumes_after_the_server_dies(server):
    server.script, server.usual = [Exchange.reply] * 3, die
    rows, saved = [], None
    with pytest.raises(StoreError):
        for page in pages(connect(server), ["o"], "?s ?p ?o", page_rows=5):
            rows, saved = rows + page.rows, json.dumps(page.cursor)
    assert 0 < len(rows) < 20
    server.usual = Exchange.reply
    rows += [row for page in pages(connect(server), ["o"], "?s ?p ?o", Cursor(*json.loads(saved))) for row in page.rows]
    assert sorted(int(rank.value) for (rank,) in rows) == list(range(20))


def test_a_harvest_that_misses_rows_fails(server):
    harvest = pages(connect(server), ["o"], "?s ?p ?o", page_rows=5)
    next(harvest)
    server.store.clear()
    with pytest.raises(CountMismatchError):
        list(harvest)


@pytest.mark.parametrize(
    ("settings", "header"),
    [({"TOKEN": "s3cret"}, "Bearer s3cret"), ({"USER": "ada", "PASSWORD": "s3cret"}, "Basic YWRhOnMzY3JldA==")],
)
def test_credentials_stay_with_the_endpoint(server, monkeypatch, settings, header):
    for name, value in settings.items():
        monkeypatch.setenv(f"KBQA_ENDPOINT_{name}", value)
    with fake_endpoint(DATA) as other:
        server.script = [replying(307, b"", {"Location": place}) for place in ("/moved", other.url)]
        assert len(connect(server).query(ALL + " " * 3000).rows) == 20
        assert [request.headers["Authorization"] for request in server.requests] == [header, header]
        assert "Authorization" not in other.requests[0].headers
    server.usual = lambda exchange: exchange.reply(401, f"refused {exchange.headers['Authorization']}".encode())
    with pytest.raises(StoreError, match=r"refused \w+ \*\*\*"):
        connect(server).query(ALL)


def test_digest_credentials(server, monkeypatch):
    def md5(*parts):
        return hashlib.md5(":".join(parts).encode()).hexdigest()

    def guard(exchange):
        sent = parse_keqv_list(parse_http_list(exchange.headers.get("Authorization", "").removeprefix("Digest ")))
        if sent.get("response") == md5(md5("ada", "kb", "s3cret"), "n1", md5("GET", exchange.path)):
            return exchange.reply()
        return exchange.reply(401, b"", {"WWW-Authenticate": 'Digest realm="kb", nonce="n1"'})

    server.usual = guard
    with pytest.raises(StoreError, match="KBQA_ENDPOINT_AUTH=digest"):
        connect(server).query(ALL)
    for name, value in {"USER": "ada", "PASSWORD": "s3cret", "AUTH": "digest"}.items():
        monkeypatch.setenv(f"KBQA_ENDPOINT_{name}", value)
    assert len(connect(server).query(ALL).rows) == 20
    monkeypatch.setenv("KBQA_ENDPOINT_PASSWORD", "wrong")
    with pytest.raises(StoreError, match="401"):
        connect(server).query(ALL)


@pytest.mark.parametrize("url", ["http://ada:s3cret@127.0.0.1/", "http://ada:s3cret/x@127.0.0.1/", "file:///s3cret"])
def test_unusable_urls_are_refused_without_being_shown(url):
    with pytest.raises(InputError) as raised:
        EndpointGraph(url)
    assert "s3cret" not in str(raised.value)


@pytest.mark.parametrize(("name", "value"), [("TIMEOUT", "soon"), ("PARALLEL", "0"), ("TOKEN", "a\nb"), ("AUTH", "x")])
def test_bad_settings_are_named(server, monkeypatch, name, value):
    monkeypatch.setenv(f"KBQA_ENDPOINT_{name}", value)
    with pytest.raises(InputError, match=f"KBQA_ENDPOINT_{name}"):
        connect(server)

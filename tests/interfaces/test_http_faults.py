"""A server with a token, in front of a loopback endpoint that can be made to fail."""

import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor, as_completed
from pathlib import Path
from types import SimpleNamespace

import httpx
import pytest

from kbqa.pipelines.server import limits
from kbqa.workspace import Workspace
from tests.fake_endpoint import Exchange, fake_endpoint

TOKEN = "test-token"
TIMEOUT = 4
BERLIN, LISBON = (f"Who is the manager of the {city} office?" for city in ("Berlin", "Lisbon"))

pytestmark = pytest.mark.skipif(not Path("/proc/self/task").exists(), reason="finds the workers through /proc")


@pytest.fixture(scope="module")
def endpoint(company):
    with fake_endpoint(company.read_text()) as endpoint:
        yield endpoint


@pytest.fixture
def hang(endpoint):
    """Queries about Berlin hang until `hang.released` is set."""
    hang = SimpleNamespace(begun=threading.Event(), released=threading.Event())

    def reply(exchange):
        if "company/berlin" in exchange.parameters["query"][0]:
            hang.begun.set()
            hang.released.wait(60)
        exchange.reply()

    endpoint.usual = reply
    yield hang
    hang.released.set()


@pytest.fixture(scope="module")
def guarded(endpoint, serving, tmp_path_factory):
    directory = tmp_path_factory.mktemp("remote") / "workspace"
    Workspace.build(endpoint.url, directory).close()
    with serving(directory, "--timeout", str(TIMEOUT), token=TOKEN) as server:
        yield server


@pytest.fixture(autouse=True)
def healthy(endpoint, guarded, until):
    until(lambda: guarded.client.get("/health").is_success)
    yield
    endpoint.usual = Exchange.reply


def children(pid):
    lists = Path(f"/proc/{pid}/task").glob("*/children")
    return [int(child) for listed in lists for child in listed.read_text().split()]


def workers(server):
    return [worker for helper in children(server.process.pid) for worker in children(helper)]


def test_the_token_guards_everything_about_the_graph(guarded):
    with httpx.Client(base_url=guarded.url, trust_env=False) as stranger:
        for path in ("/overview", "/complete?q=Ada", "/metrics", "/openapi.json", "/text2sparql?question=a"):
            assert stranger.get(path).status_code == 401
        assert stranger.get("/overview", headers={"Authorization": "Bearer wrong"}).status_code == 401
        assert stranger.get("/overview", auth=("anyone", TOKEN)).status_code == 200
        assert stranger.get("/health").is_success
        assert stranger.get("/").is_success


def test_the_page_asks_for_the_token(guarded, page):
    page.goto(guarded.url)
    page.get_by_label("Token", exact=True).fill(TOKEN)
    page.keyboard.press("Enter")
    page.get_by_text("Kinds of thing").wait_for()


def test_a_failing_endpoint_is_named_in_a_502(guarded, endpoint):
    endpoint.usual = lambda exchange: exchange.reply(403, b"")
    response = guarded.ask(BERLIN)
    assert response.status_code == 502
    assert endpoint.url in response.json()["detail"]


@pytest.mark.parametrize(
    ("fault", "status"),
    [
        (lambda exchange: exchange.reply(200, exchange.results()[:-2]), 502),
        (lambda exchange: exchange.reply(200, b"<html>Log in</html>", {"Content-Type": "text/html"}), 502),
        (lambda exchange: exchange.reply(206), 504),
    ],
    ids=["cut body", "html", "partial"],
)
def test_a_bad_reply_never_becomes_an_answer(guarded, endpoint, fault, status):
    assert guarded.labels(BERLIN) == ["Ada Byron"]
    endpoint.usual = fault
    response = guarded.ask(BERLIN)
    assert (response.status_code, endpoint.url in response.json()["detail"]) == (status, True)


def test_a_row_cap_marks_the_answer_as_cut(guarded, endpoint):
    endpoint.usual = lambda exchange: exchange.reply(headers={"X-SPARQL-MaxRows": 1})
    assert guarded.ask(BERLIN).json()["complete"] is False


def test_a_runaway_query_gets_a_504_and_its_worker_is_replaced(guarded, endpoint, hang, until):
    [stuck] = workers(guarded)
    started = time.monotonic()
    response = guarded.ask(BERLIN)
    assert response.status_code == 504
    assert endpoint.url in response.json()["detail"]
    assert time.monotonic() - started < 2 * TIMEOUT
    until(lambda: guarded.client.get("/health").is_success)
    assert stuck not in workers(guarded)
    assert guarded.labels(LISBON) == ["Grace Hopper"]


def test_a_question_outlives_its_worker(guarded, hang):
    with ThreadPoolExecutor(1) as client:
        asking = client.submit(guarded.labels, BERLIN)
        assert hang.begun.wait(30)
        os.kill(*workers(guarded), signal.SIGKILL)
        hang.released.set()
        assert asking.result() == ["Ada Byron"]


def test_a_full_queue_gets_a_429_while_the_worker_is_busy(guarded, hang):
    body = {"questions": ["zzz"] * limits.MAX_QUESTIONS_PER_REQUEST}
    requests = limits.MAX_WAITING_QUESTIONS // limits.MAX_QUESTIONS_PER_REQUEST + 1
    with ThreadPoolExecutor(requests + 1) as clients:
        clients.submit(guarded.ask, BERLIN)
        assert hang.begun.wait(30)
        sent = [clients.submit(guarded.client.post, "/ask/batch", json=body) for _ in range(requests)]
        first = next(as_completed(sent)).result()
        hang.released.set()
    assert (first.status_code, first.headers["Retry-After"]) == (429, "1")


def test_a_slow_reader_holds_up_no_graph_question_and_is_stopped_unless_it_is_loading(guarded, until):
    [for_graph] = workers(guarded)
    reading = {"passages": "Emma was written by Jane Austen.", "reasoner": "cogqa"}

    def is_loading_a_reasoner():
        metrics = guarded.client.get("/metrics").text
        return "kbqa_ready_readers 1" in metrics and "kbqa_loading_workers 1" in metrics

    with ThreadPoolExecutor(1) as client:
        first = client.submit(guarded.labels, "Who wrote Emma?", **reading)
        until(is_loading_a_reasoner)
        [reader] = set(workers(guarded)) - {for_graph}
        os.kill(reader, signal.SIGSTOP)
        time.sleep(TIMEOUT + 1)
        os.kill(reader, signal.SIGCONT)
        assert first.result() == ["Jane Austen"]

        os.kill(reader, signal.SIGSTOP)
        second = client.submit(guarded.ask, "Who wrote Emma?", **reading)
        assert (guarded.labels(LISBON), second.done()) == (["Grace Hopper"], False)
        assert second.result().status_code == 504
    until(lambda: reader not in workers(guarded))
    assert for_graph in workers(guarded)


def test_acknowledged_feedback_survives_kill_9_and_no_worker_does(guarded, until):
    """This ends the server, so it comes last."""
    orphans = workers(guarded)
    verdict = {"question": BERLIN, "answers": ["Ada Byron"], "right": True}
    assert guarded.client.post("/feedback", json=verdict).status_code == 201
    guarded.process.kill()
    with Workspace.open(guarded.directory) as workspace:
        assert [each[:3] for each in workspace.catalog.feedback()] == [(BERLIN, ["Ada Byron"], True)]
    until(lambda: not any(Path(f"/proc/{pid}/cwd").exists() for pid in orphans), 30)

import json
import socket
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from urllib.parse import urlsplit

import pyoxigraph
import pytest

from kbqa.pipelines.server import bodies, limits
from kbqa.workspace import Workspace

EX = "http://example.org/company/"
MANAGER = "Who is the manager of the Berlin office?"
UNKNOWN = "What is the melting point of tungsten?"


def test_an_answer_has_the_form_that_openapi_promises(server):
    answer = bodies.Answer(**server.ask(MANAGER, id=7).json())
    assert (answer.id, answer.status, answer.answers[0].value) == ("7", "answered", EX + "ada")
    assert [fact.object.label for fact in answer.evidence] == ["Ada Byron"]
    assert server.ask(MANAGER, explain=False).json()["evidence"] == []
    assert server.client.post("/run", json={"program": answer.program}).json()["sparql"] == answer.sparql
    assert {"/ask", "/ask/batch", "/feedback", "/gerbil"} <= set(server.client.get("/openapi.json").json()["paths"])


def test_a_batch_keeps_its_order_and_survives_bad_lines(server):
    lines = [MANAGER, {"id": "b", "question": " "}, 5, {"question": "What is it?", "image": "cat.png"}, UNKNOWN]
    answers = server.client.post("/ask/batch", json={"questions": lines}).json()["answers"]
    assert [answer["status"] for answer in answers] == ["answered", "error", "error", "error", "declined"]
    assert answers[1]["id"] == "b"
    assert "never read" in answers[3]["reason"]


def test_concurrent_requests_share_batches_and_get_their_own_answers(server):
    questions = [MANAGER, "Who is the manager of the Lisbon office?", "What is the salary of Ada Byron?"] * 32
    batches = server.metric("kbqa_batches_total")
    with ThreadPoolExecutor(32) as clients:
        assert list(clients.map(server.labels, questions)) == [["Ada Byron"], ["Grace Hopper"], ["91000"]] * 32
    assert server.metric("kbqa_batches_total") - batches < len(questions)


def test_a_new_index_is_picked_up_without_dropping_a_request(server, company, tmp_path, until):
    (tmp_path / "new.ttl").write_text(f'<{EX}alan> <http://www.w3.org/2000/01/rdf-schema#label> "Alan Turing" .\n'
                                      f'<{EX}alan> <{EX}birthplace> "Maida Vale" .')  # fmt: skip

    def switched():
        assert server.labels(MANAGER) == ["Ada Byron"]
        return server.metric("kbqa_reloads_total")

    with ThreadPoolExecutor(1) as client:
        asking = client.submit(until, switched)
        Workspace.build([company, tmp_path / "new.ttl"], server.directory).close()
        asking.result()
    assert server.labels("What is the birthplace of Alan Turing?") == ["Maida Vale"]
    assert server.client.get("/complete", params={"q": "Alan T"}).json()[0]["label"] == "Alan Turing"


def test_completion_finishes_the_last_words_typed(server):
    [found] = server.client.get("/complete", params={"q": "What is the salary of grace h"}).json()
    assert (found["label"], found["replaces"], found["kind"].lower()) == ("Grace Hopper", "grace h", "employee")
    assert server.client.get("/complete", params={"q": "What is the size of"}).json() == []


@pytest.mark.parametrize(("question", "expected"), [(MANAGER, [EX + "ada"]), (UNKNOWN, [])])
def test_text2sparql_gives_a_query_that_runs_even_when_declining(server, company, question, expected):
    reply = server.client.get("/text2sparql", params={"dataset": EX, "question": question}).json()
    assert (reply["dataset"], reply["question"]) == (EX, question)
    store = pyoxigraph.Store()
    store.load(path=company)
    assert [row[0].value for row in store.query(reply["query"])] == expected


@pytest.mark.parametrize(
    ("question", "bindings"), [(MANAGER, [{"answer": {"type": "uri", "value": EX + "ada"}}]), (UNKNOWN, [])]
)
def test_gerbil_gets_qald_json(server, question, bindings):
    [entry] = server.client.post("/gerbil", data={"query": question, "lang": "en"}).json()["questions"]
    assert entry["question"] == [{"language": "en", "string": question}]
    assert entry["answers"] == [{"head": {"vars": ["answer"]}, "results": {"bindings": bindings}}]


@pytest.mark.parametrize(
    ("path", "body", "status", "cause"),
    [
        ("/run", " " * (limits.MAX_BODY_BYTES + 1), 413, "larger than"),
        ("/ask", iter([b" " * limits.MAX_ASKING_BODY_BYTES, b"{}"]), 413, "larger than"),
        ("/ask", "[" + "[]," * limits.MAX_JSON_VALUES + "[]]", 413, "values"),
        ("/ask", "{oops", 422, "JSON"),
        ("/ask", {}, 422, "question"),
        ("/ask", {"question": "x" * 1001}, 422, "longer than"),
        ("/ask", {"question": "\ud800"}, 422, ""),
        ("/ask", {"question": MANAGER, "passages": [{"title": 5}]}, 422, "expected a passage"),
        ("/ask", {"question": MANAGER, "passages": "x" * (limits.MAX_TEXT_CHARACTERS + 1)}, 422, "kbqa index"),
        ("/ask", {"question": MANAGER, "passages": ["x"] * (limits.MAX_PASSAGES + 1)}, 422, "kbqa index"),
        ("/ask", {"question": MANAGER, "passages": "x", "scene": {"objects": []}}, 422, "not both"),
        ("/ask", {"question": MANAGER, "scene": {"objects": json.loads("[" * 400 + "]" * 400)}}, 422, "nested"),
        ("/ask", {"question": MANAGER, "image": "data:image/png;base64,???"}, 422, "base64"),
        ("/ask", {"question": MANAGER, "reasoner": "oracle"}, 422, "Choose from"),
        ("/ask", {"question": MANAGER, "draw": True}, 422, "can be drawn"),
        ("/ask", {"question": MANAGER, "min_confidence": float("nan")}, 422, "min_confidence"),
        ("/ask/batch", {"questions": ["q"] * (limits.MAX_QUESTIONS_PER_REQUEST + 1)}, 422, "at most 256"),
        ("/run", {"program": "(("}, 422, ""),
        ("/feedback", {"question": MANAGER, "right": True}, 422, "give `answers`"),
        ("/feedback", {"question": MANAGER, "right": True, "answers": ["2"], "reasoner": "nscl"}, 422, "none is kept"),
        ("/feedback", {"question": MANAGER, "right": True, "answers": ["2"], "passages": "x"}, 422, "none is kept"),
        ("/feedback", {"question": MANAGER, "right": True, "program": "count(find(goals))"}, 422, "none is kept"),
    ],
    ids=range(22),
)
def test_bad_requests_are_refused_with_their_cause(server, path, body, status, cause):
    content = json.dumps(body) if isinstance(body, dict) else body
    response = server.client.post(path, content=content, headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert cause in response.text


@pytest.mark.parametrize(
    ("field", "name", "content", "cause"),
    [
        ("text", "empty.md", b"", "empty.md: is empty"),
        ("text", "old.txt", "café".encode("latin-1"), "old.txt, line 1: not UTF-8"),
        ("text", "core.txt", bytes(100), "core.txt: is binary"),
        ("text", "report.pdf", b"%PDF-1.7", "report.pdf: cannot be uploaded"),
        ("scene", "scene.json", b"{oops", "scene.json: is not a CLEVR or GQA scene"),
        ("scene", "scene.json", b'{"objects": [{}]}', "scene.json: object 0 has no"),
        ("image", "huge.png", bytes(limits.MAX_IMAGE_BYTES + 1), "save a smaller copy"),
        ("photo", "cat.png", b"x", "body.photo"),
    ],
    ids=range(8),
)
def test_bad_uploads_are_named_and_refused(server, field, name, content, cause):
    response = server.upload(MANAGER, {field: (name, content)})
    assert (response.status_code, cause in response.text) == (422, True), response.text


def test_uploads_are_held_only_up_to_a_limit_and_leave_room_for_questions(server, until):
    address, size = urlsplit(server.url), limits.MAX_ASKING_BODY_BYTES

    def large_request():
        return server.ask(MANAGER, padding=" " * 2 * limits.SMALL_BODY_BYTES).status_code

    with ExitStack() as unfinished:
        for _ in range(limits.MAX_HELD_BYTES // size):
            sender = unfinished.enter_context(socket.create_connection((address.hostname, address.port)))
            head = f"POST /ask HTTP/1.1\r\nHost: localhost\r\nContent-Length: {size}\r\n\r\n"
            sender.sendall(head.encode() + bytes(size - limits.SMALL_BODY_BYTES // 4))
        time.sleep(1)  # so that the last of them is not the one refused
        until(lambda: large_request() == 429, 20)
        assert server.labels(MANAGER) == ["Ada Byron"]
    until(lambda: large_request() == 200, 20)


@pytest.mark.parametrize(
    "headers",
    [
        {"Origin": "https://other.example"},
        {"Origin": "null"},
        {"Sec-Fetch-Site": "same-site"},
        {"Host": "other.example"},
    ],
)
def test_requests_from_other_pages_are_refused(server, headers):
    assert server.client.post("/gerbil", data={"query": MANAGER}, headers=headers).status_code == 403
    assert server.client.get("/complete?q=Ada", headers=headers).status_code == 403
    assert server.client.get("/complete?q=Ada", headers={"Origin": server.url}).status_code == 200


def test_health_and_metrics(server):
    assert server.client.get("/health").json() == {"status": "ok", "workers": 2}
    server.ask(MANAGER)
    counters = ['kbqa_requests_total{route="/ask",status="200"}', 'kbqa_answers_total{status="answered"}']
    before = [server.metric(name) for name in counters]
    server.ask(MANAGER)
    assert [server.metric(name) - 1 for name in counters] == before

"""Questions on documents, passages and pictures, with the shipped reasoners."""

import base64
import io
import json
from concurrent.futures import ThreadPoolExecutor

import pytest
from PIL import Image

from kbqa.pipelines.server import app, bodies, limits
from kbqa.workspace import Workspace
from tests.vision.solids import SCENE, draw, encoded

MANAGER = "Who is the manager of the Berlin office?"
CHEF = "Where was the chef who runs the canteen's kitchen born?"
MATCH = "Rivera kicked a 31-yard field goal. Later Okafor kicked a 47-yard field goal, and the Hawks won."


@pytest.fixture
def server(reading_server):
    return reading_server


def answer_of(response):
    """As OpenAPI describes it, which allows no other field."""
    assert response.status_code == 200, response.text
    return bodies.Answer(**response.json())


def data_url(content):
    return f"data:image/png;base64,{base64.b64encode(content).decode()}"


def test_the_documents_answer_what_the_graph_cannot(server):
    answer = answer_of(server.ask(CHEF))
    assert ([value.label for value in answer.answers], answer.reasoner) == (["Uppsala"], "cogqa")
    assert any("born in Uppsala" in sentence.text for sentence in answer.evidence)
    assert [node.label for node in answer.graph.nodes if node.kind == "answer"] == ["Uppsala"]
    assert server.client.get("/text2sparql", params={"question": CHEF}).json()["query"] == app.MATCHES_NOTHING
    assert "Tomas Lindqvist" in bodies.Overview(**server.client.get("/overview").json()).titles


def test_a_batch_mixes_sources_and_keeps_its_order(server):
    lines = [
        {"question": "Who kicked the longest field goal?", "passages": [{"title": "Match", "text": MATCH}]},
        CHEF,
        {"question": "How many cubes are there?", "scene": SCENE},
        MANAGER,
        {"question": "What is this?", "image": data_url(b"not a picture")},
    ]
    given = bodies.Answers(**server.client.post("/ask/batch", json={"questions": lines, "min_confidence": 0}).json())
    labels = [[value.label for value in answer.answers] for answer in given.answers]
    assert labels == [["Okafor"], ["Uppsala"], ["3"], ["Ada Byron"], []]
    assert "not a PNG, JPEG or WebP" in given.answers[-1].reason


def test_a_batch_shares_its_context(server):
    questions = ["What color is the sphere?", {"question": "Who won?", "passages": MATCH}]
    body = {"questions": questions, "scene": SCENE, "min_confidence": 0}
    first, second = server.client.post("/ask/batch", json=body).json()["answers"]
    assert (first["answers"][0]["label"], "Hawks" in second["answers"][0]["label"]) == ("blue", True)


def test_a_long_batch_takes_turns_with_a_short_request(server, until):
    with ThreadPoolExecutor(1) as clients:
        body = {"questions": ["Who won?"] * 6 * limits.MAX_READING_BATCH, "passages": MATCH, "reasoner": "cogqa"}
        long = clients.submit(server.client.post, "/ask/batch", json=body)
        until(lambda: server.metric("kbqa_waiting_questions"))
        assert server.labels("Who kicked first?", passages="Rivera kicked first.") == ["Rivera"]
        assert server.metric("kbqa_waiting_questions")
    assert long.result().is_success


def test_uploaded_markdown_is_read_by_its_sections(server):
    files = [
        ("text", ("../notes.md", "# Trip\n\n## Hotel\n\nWe sleep at the **Alcazar**.")),
        ("text", ("m.txt", MATCH)),
    ]
    answer = answer_of(server.upload("Where do we sleep?", files, reasoner="cogqa", id="7"))
    assert (answer.id, "Alcazar" in answer.answers[0].label) == ("7", True)
    assert [(each.title, each.text) for each in answer.evidence] == [("Hotel (Trip)", "We sleep at the Alcazar.")]
    refused = server.upload(MANAGER, {"text": ("bare.md", "<!-- to do -->")})
    assert (refused.status_code, refused.json()["reason"]) == (422, "bare.md: holds no text besides markup")


def test_a_picture_of_many_megabytes_is_answered_and_drawn(server):
    picture = encoded(draw(SCENE).resize((1440, 960)), compress_level=0)
    assert len(picture) > 3 * limits.MAX_BODY_BYTES
    question = "How many red cubes are left of the sphere?"
    answer = answer_of(server.ask(question, image=data_url(picture), draw=True))
    assert (answer.answers[0].label, answer.reasoner) == ("2", "nscl")
    assert sum(region.weight > 0.5 for region in answer.steps[-1].attention) == 2
    drawn = server.upload(question, {"image": picture}, "/draw")
    assert (Image.open(io.BytesIO(drawn.content)).format, data_url(drawn.content)) == ("PNG", answer.drawing)


def test_a_declined_question_is_not_drawn(server):
    files = {"scene": ("s.json", json.dumps({"scenes": [SCENE]}))}
    declined = server.upload("Who wrote Emma?", files, "/draw", min_confidence=0.7)
    assert (declined.status_code, declined.json()["status"]) == (422, "declined")


@pytest.mark.parametrize("field", ["image", "scene"])
def test_a_path_is_never_read(server, tmp_path, field):
    Image.new("RGB", (8, 8)).save(tmp_path / "image", "PNG")
    (tmp_path / "scene").write_text(json.dumps(SCENE))

    def refusals(path):
        responses = [
            server.ask("How many cubes are there?", **{field: path}),
            server.client.post("/ask/batch", json={"questions": [{"question": "What is it?", field: path}]}),
            server.client.post("/ask/batch", json={"questions": ["What is it?"], field: path}),
            server.upload("What is it?", None, **{field: path}),
        ]
        assert all(each.status_code == 422 or '"status": "error"' in each.text for each in responses)
        return [each.text for each in responses]

    real = tmp_path / field
    assert refusals(str(real)) == refusals(real.as_uri()) == refusals(str(tmp_path / "missing"))


def test_only_verdicts_on_the_graph_are_kept(server):
    def verdict(question, answers):
        return server.client.post("/feedback", json={"question": question, "answers": answers, "right": True})

    assert verdict(CHEF, server.labels(CHEF)).status_code == 422
    own = server.labels(MANAGER, passages="The manager of the Berlin office is Grace Hopper.")
    assert (own, verdict(MANAGER, own).status_code) == (["Grace Hopper"], 422)
    assert verdict(MANAGER, server.labels(MANAGER)).status_code == 201
    with Workspace.open(server.directory) as workspace:
        assert [each[:2] for each in workspace.catalog.feedback()] == [(MANAGER, ["Ada Byron"])]


@pytest.fixture(scope="module")
def without_graph(serving, handbook, tmp_path_factory):
    directory = tmp_path_factory.mktemp("documents") / "workspace"
    Workspace.build([], directory, text=handbook).close()
    with serving(directory, "--readers", "2", "--timeout", "120") as server:
        yield server


def test_without_a_graph_its_routes_say_so(without_graph):
    client = without_graph.client
    assert without_graph.labels(CHEF) == ["Uppsala"]
    assert client.get("/health").is_success
    refusals = [
        client.get("/complete?q=Tomas"),
        client.get("/text2sparql", params={"question": CHEF}),
        client.post("/gerbil", data={"query": CHEF}),
        client.post("/run", json={"program": '"Tomas"'}),
        client.post("/feedback", json={"question": "Why?", "answers": [], "right": True}),
    ]
    assert {(each.status_code, "needs a graph" in each.text) for each in refusals} == {(409, True)}


def test_questions_about_one_picture_go_to_one_reader(without_graph):
    """Were they spread, the second reader would start."""
    body = {"questions": ["What is it?"] * 4, "image": data_url(bytes(2))}
    assert without_graph.client.post("/ask/batch", json=body).is_success
    assert without_graph.metric("kbqa_ready_readers") == 1

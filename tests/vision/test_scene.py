import json

import pytest
from PIL import Image

from kbqa.answer import Answer, Attention, Region, Step, Trace, Value
from kbqa.datasets.examples import read_examples
from kbqa.errors import InputError
from kbqa.pipelines import Pipeline
from kbqa.vision.drawing import draw
from kbqa.vision.scene import Edge, SceneGraph, SceneObject, read_scene, scene_kind
from tests.vision.street import street, thing


def blocks():
    objects = [
        {"shape": shape, "color": colour, "size": "large", "material": "metal", "3d_coords": [x, 0, 0.7]}
        for shape, colour, x in (("cube", "red", -2), ("sphere", "blue", 0), ("cylinder", "green", 2))
    ]
    directions = {"left": [-1, 0, 0], "right": [1, 0, 0], "front": [0, -1, 0], "behind": [0, 1, 0]}
    return {"objects": objects, "directions": directions}


def test_a_gqa_scene():
    graph = SceneGraph.of(street())
    assert scene_kind(street()) == "gqa"
    assert graph.objects[4].attributes == {"material": {"wood": 1}, "color": {"green": 1}}
    assert graph.objects[0].region == Region("1", "man", (20 / 640, 100 / 480, 100 / 640, 220 / 480))
    assert Edge(0, "wearing", 1) in graph.edges


def test_clevr_relations_come_from_lists_or_from_coordinates():
    lists = {"left": [[], ["0"], [0, 1.0]], "right": [[1, 2], [2], []], "front": [[]] * 3, "behind": [[]] * 3}
    stated = SceneGraph.of({"objects": blocks()["objects"], "relationships": lists})
    assert scene_kind(blocks()) == "clevr"
    assert Edge(0, "to the left of", 1) in stated.edges
    assert SceneGraph.of(blocks()).edges == stated.edges


def having(**fields):
    return street() | {"objects": {"1": thing("dog", 0) | fields}}


@pytest.mark.parametrize("typed", [" Dog ", "dog.", "ｄｏｇ", "\x1b[32mdog\x1b[0m", "dog\0", "dog\ud800"], ids=ascii)
def test_names_are_tidied(typed):
    assert SceneGraph.of(having(name=typed)).objects[0].name == "dog"


@pytest.mark.parametrize(
    ("scene", "cause"),
    [
        ({"things": []}, '"objects"'),
        (having(name=None), 'object 1 has no "name"'),
        (having(x=float("nan")), 'object 1: "x" needs a number'),
        (having(attributes="red"), '"attributes" needs a list'),
        (having(relations=[{"name": "on", "object": "9"}]), "leads to the object 9"),
        (street() | {"width": 0}, "more than 0"),
        (street() | {"objects": {str(n): thing("dog", 0) for n in range(257)}}, "the most is 256"),
        ({"objects": [3]}, "object 0 must be a JSON object"),
        ({"objects": blocks()["objects"]}, '"relationships", or "directions"'),
        (blocks() | {"relationships": {"left": [[], [], [3]]}}, "from 0 to 2"),
    ],
)
def test_a_bad_scene_file_is_named_with_the_cause(tmp_path, scene, cause):
    (tmp_path / "bad.json").write_text(json.dumps(scene))
    with pytest.raises(InputError, match=f"bad.json: .*{cause}"):
        read_scene(tmp_path / "bad.json")


def test_a_file_holds_one_scene_bare_or_in_an_official_layout(tmp_path):
    path = tmp_path / "scene.json"
    for document, scene in ((street(), street()), ({"77": street()}, street()), ({"scenes": [blocks()]}, blocks())):
        path.write_text(json.dumps(document))
        assert read_scene(path) == scene
    path.write_text(json.dumps({"1": street(), "2": street()}))
    with pytest.raises(InputError, match="holds 2 scenes"):
        read_scene(path)


def test_official_gqa_files(tmp_path):
    questions = {key: {"imageId": key, "question": "Is there a dog?", "answer": "yes"} for key in ("7", "8")}
    path, scenes = tmp_path / "questions.json", tmp_path / "scenes.json"
    path.write_text(json.dumps(questions))
    scenes.write_text(json.dumps({"7": street()}))
    Image.new("RGB", (4, 4)).save(tmp_path / "7.jpg")
    (example,) = read_examples(path, scenes=[scenes])
    assert (example.question.id, example.question.scene, example.answers) == ("7", street(), (("yes",),))
    (example,) = read_examples(path, scenes=[scenes], images=tmp_path)
    assert (example.question.image, example.question.scene) == (tmp_path / "7.jpg", None)
    assert example.notes["scene"] == street()
    with pytest.raises(InputError, match="--scenes"):
        read_examples(path)
    with pytest.raises(InputError, match="not a file of GQA scene graphs"):
        read_examples(path, scenes=[path])


def test_sparql_sees_only_what_is_likely():
    box = (0.0, 0.0, 0.5, 0.5)
    objects = [
        SceneObject(Region("a b", "", box), {"cat": 0.2}, {}, 0.3),
        SceneObject(Region("1", "", box), {"cat": 0.3, "dogs": 0.6}, {"color": {"red": 0.8, "tan": 0.2}}),
        SceneObject(Region("<2>", "", box), {"sofa": 1}, {}),
    ]
    graph = SceneGraph(objects, [Edge(0, "on", 2), Edge(1, "on", 2, 0.7), Edge(1, "under", 2, 0.1)]).to_rdflib()
    query = "SELECT ?name ?colour { ?x a class:animal; rdfs:label ?name; property:color ?colour; ?r [a class:couch] }"
    assert [tuple(map(str, row)) for row in graph.query(query)] == [("dogs", "red")]
    assert "%3C2%3E" in graph.serialize(format="nt")


@pytest.mark.parametrize(
    ("scene", "expected"),
    [
        (
            street(),
            {"What color is the hat?": "red", "Who is wearing the hat?": "man", "How many animals are there?": "2"},
        ),
        (blocks(), {"What is to the right of the sphere?": "cylinder", "What color is the cube?": "red"}),
    ],
    ids=["gqa", "clevr"],
)
def test_the_graph_pipeline_answers_from_a_scene(scene, expected):
    with Pipeline.from_graph(SceneGraph.of(scene).to_rdflib()) as qa:
        assert {a.question: ", ".join(map(str, a.values)) for a in qa.ask_many(list(expected))} == expected


def test_each_step_lights_what_it_looked_at(tmp_path):
    halves = [Region(str(n), "half", (n / 2, 0, n / 2 + 0.5, 1)) for n in range(2)]
    steps = [Step("find", None, [], attention=[Attention(half, 1.0), Attention("a word", 1.0)]) for half in halves]
    answer = Answer("Which?", values=[Value.of_text("this")], explanation=Trace(lambda: (steps, [])))
    Image.new("RGB", (480, 320), (0, 200, 0)).save(tmp_path / "in.png")
    draw(answer, tmp_path / "in.png", tmp_path / "out.png")
    sheet = Image.open(tmp_path / "out.png")
    assert [sheet.getpixel((sheet.width * n // 8, 250))[1] for n in (1, 3, 5, 7)] == [200, 70, 70, 200]

    draw(answer, None, tmp_path / "plain.jpg")
    draw(Answer("Which?", status="declined", reason="No."), None, tmp_path / "declined.webp")
    assert Image.open(tmp_path / "plain.jpg").width > Image.open(tmp_path / "declined.webp").width
    for name, cause in (("out.txt", "must end in"), ("in.png", "was asked about")):
        with pytest.raises(InputError, match=cause):
            draw(answer, tmp_path / "in.png", tmp_path / name)

"""What NS-CL and MAC both promise, with the shipped weights."""

import json

import pytest
import torch
from PIL import Image, ImageDraw

from kbqa.answer import Region
from kbqa.errors import InputError
from kbqa.reasoners import Schedule, reasoner_module
from kbqa.state import Example, Question
from kbqa.vision import rendered
from kbqa.vision.rendered.perception import Perception
from tests.vision.solids import SCENE, draw, encoded

ANSWERS = {
    "How many red cubes are left of the sphere?": "2",
    "What colour is the ball?": "blue",
    "Is there a green block in front of the sphere?": "yes",
    "Are there more spheres than cubes?": "no",
    "There is a large thing that is right of the big cube; what is its shape?": "sphere",
}


@pytest.fixture(scope="module", params=["nscl", "mac"])
def name(request):
    return request.param


@pytest.fixture(scope="module")
def reasoner(name):
    return reasoner_module(name).load()


@pytest.fixture(scope="module")
def picture():
    return draw(SCENE)


@pytest.mark.parametrize("context", ["scene", "image"])
def test_it_answers_and_shows_what_it_looked_at(reasoner, name, picture, context):
    given = {context: SCENE if context == "scene" else encoded(picture)}
    answers = reasoner.answer([Question(text, str(number), **given) for number, text in enumerate(ANSWERS)])
    assert [answer.values[0].value for answer in answers] == list(ANSWERS.values())
    assert all(answer.confidence > 0.7 and answer.reasoner == name for answer in answers)
    assert any(isinstance(each.target, Region) for step in answers[1].steps for each in step.attention)
    left, top, right, bottom = next(each.box for each in answers[1].evidence if each.label.endswith("sphere"))
    x, y, _ = SCENE["objects"][2]["pixel_coords"]
    assert left < x / 480 < right and top < y / 320 < bottom
    assert json.loads(json.dumps(answers[0].to_json()))["id"] == "0"


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("Is there a pink pyramid?", '"pink", "pyramid"'),
        ("Who wrote Emma?", '"who"'),
        ("Any purpel cubes?", '"purple"'),
    ],
)
def test_unknown_words_are_declined(reasoner, text, reason):
    (answer,) = reasoner.answer([Question(text, scene=SCENE)])
    assert (answer.status, answer.stage) == ("declined", "reason")
    assert reason in answer.reason


def test_nonsense_and_false_premises_get_no_confidence(reasoner):
    texts = ["of cube the many is", "?", "Is the sphere red or blue?", "What color is the cylinder?", "What is this?"]
    assert [answer.confidence < 0.5 for answer in reasoner.answer([Question(t, scene=SCENE) for t in texts])] == [
        True
    ] * 5


def test_a_bad_context_spoils_only_its_own_question(reasoner, picture):
    contexts = [
        {"image": encoded(picture)[:200]},
        {"scene": {"objects": [{"shape": "cube"}]}},
        {},
        {"scene": {"objects": {}, "width": 1, "height": 1}},
        {"scene": SCENE},
    ]
    answers = reasoner.answer([Question("How many cubes are there?", **each) for each in contexts])
    assert [answer.status for answer in answers] == ["error", "error", "error", "declined", "answered"]
    assert reasoner.answer([]) == []


def test_a_grey_picture_serves_for_all_but_colours(reasoner, picture):
    image = encoded(picture.convert("L"))
    shapes, colours = reasoner.answer(
        [Question(f"How many {each}cubes are there?", image=image) for each in ("", "red ")]
    )
    assert shapes.values[0].value == "3"
    assert colours.status == "declined" and "grey" in colours.reason


def test_unfamiliar_pictures_are_declined(reasoner, picture):
    flat = Image.new("RGB", (480, 320), "gray")
    ImageDraw.Draw(flat).ellipse((50, 100, 120, 170), "red")
    images = [encoded(each) for each in (flat, picture.rotate(180))]
    assert all(
        "unlike any" in a.reason for a in reasoner.answer([Question("Is there a ball?", image=i) for i in images])
    )
    assert not rendered.is_familiar(images[0])
    with pytest.raises(InputError, match="unlike any"):
        rendered.scene_graph(images[0])


def test_a_picture_is_looked_at_once_for_all_who_ask(picture, monkeypatch):
    looks, look = [], Perception.look
    monkeypatch.setattr(Perception, "look", lambda *given: looks.append(1) or look(*given))
    image = encoded(picture.resize((900, 600)), "WEBP", quality=95)
    assert rendered.is_familiar(image)
    for name in ("nscl", "mac"):
        assert reasoner_module(name).load().answer([Question("How many cubes?", image=image)])[0].values[0].value == "3"
    graph = rendered.scene_graph(image).likely()
    assert len(looks) == 1
    sphere = [each.name for each in graph.objects].index("sphere")
    left = [graph.objects[s].attributes["color"] for s, r, o, _ in graph.edges if (r, o) == ("to the left of", sphere)]
    assert left == [{"red": 1.0}] * 2


def test_metrics_accept_other_spellings(reasoner, name):
    golds = ["two", "Blue", "true", "yes", "ball"]
    examples = [Example(Question(text, scene=SCENE), ((gold,),)) for text, gold in zip(ANSWERS, golds, strict=True)]
    figures = reasoner_module(name).metrics(examples, reasoner.answer([each.question for each in examples]))
    assert (figures["accuracy"], figures["accuracy on yes or no"]) == (0.8, 0.5)


def test_training_needs_answers_and_contexts(name, tmp_path):
    examples = [Example(Question("How many cubes?"), (("3",),)), Example(Question("How many cubes?", scene=SCENE))]
    with pytest.raises(InputError, match="no example has both"):
        reasoner_module(name).train(examples, tmp_path, Schedule())


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs CUDA")
def test_cuda_trains_and_answers_as_the_cpu_does(name, picture, tmp_path, monkeypatch):
    texts = ANSWERS | {
        f"How many {size}warm cubes are there?": n for size, n in (("", "2"), ("big ", "1"), ("tiny ", "1"))
    }
    examples = [Example(Question(text, image=encoded(picture)), ((answer,),)) for text, answer in texts.items()]
    found = []
    for device in ("cpu", "cuda"):
        monkeypatch.setenv("KBQA_DEVICE", device)
        reasoner_module(name).train(examples, tmp_path / device, Schedule(epochs=1))
        answers = reasoner_module(name).load(tmp_path / device).answer([each.question for each in examples])
        found.append([answer.values for answer in answers])
    assert found[0] == found[1]

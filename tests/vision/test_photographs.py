import io
from pathlib import Path

import matplotlib
import numpy as np
import pytest
import torch
from PIL import Image, ImageDraw, ImageFont

from kbqa.reasoners import Schedule
from kbqa.state import Example, Question
from kbqa.vision import nsm
from kbqa.vision.images import open_image
from kbqa.vision.layout import boxes_of
from kbqa.vision.nsm import training
from kbqa.vision.photographs import NOTHING_KNOWN, perceive, perception
from kbqa.vision.photographs.dino import WIDTH
from kbqa.vision.photographs.glance import LOOKS, Glance, backbone_inputs, backbones
from kbqa.vision.photographs.training import Photograph, fit_perception
from kbqa.vision.scene import SceneGraph
from tests.vision.street import thing

PORTRAIT = Path(matplotlib.get_data_path()) / "sample_data" / "grace_hopper.jpg"


@pytest.fixture(scope="module")
def machine():
    return nsm.load()


def png(image):
    content = io.BytesIO()
    image.save(content, "PNG")
    return content.getvalue()


def test_a_portrait_shows_a_person_with_a_tie():
    graph = perceive(PORTRAIT)
    query = "ASK { ?x a class:person; relation:wearing [a class:tie] }"
    assert graph.to_rdflib().query(query).askAnswer
    left, top, right, bottom = next(each for each in graph.objects if each.name == "tie").region.box
    assert 0.35 < left < right < 0.7
    assert 0.5 < top < bottom < 0.9


def test_later_questions_reuse_what_was_seen(machine, monkeypatch):
    perceive(PORTRAIT)
    monkeypatch.setattr(perception, "glance_at", None)
    texts = ("Is there a tie?", "Is there an elephant?", "How many people are there?", "Is there a lighthouse?")
    answers = machine.answer([Question(text, image=PORTRAIT.read_bytes()) for text in texts])
    assert [answer.values[0].value for answer in answers[:3]] == ["yes", "no", "1"]
    assert answers[0].evidence[0].label == "tie"
    assert answers[3].confidence < 0.5
    assert "not trained to see “lighthouse”" in answers[3].reason


def test_pictures_of_nothing_are_declined_and_bad_ones_are_errors(machine):
    page = Image.new("RGB", (640, 480), "white")
    for y in range(0, 480, 24):
        ImageDraw.Draw(page).text(
            (5, y), f"Line {y} of a screenshot, with words. " * 2, "black", ImageFont.load_default(16)
        )
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (480, 640, 3), np.uint8))
    pictures = [*map(png, (page, noise, Image.new("L", (1, 900)))), b"no picture"]
    answers = machine.answer([Question("Is there a dog?", image=picture) for picture in pictures])
    assert [(answer.status, answer.reason) for answer in answers[:3]] == [("declined", NOTHING_KNOWN)] * 3
    assert answers[3].status == "error"


def test_training_from_photographs_with_scenes_writes_new_perception(tmp_path, monkeypatch):
    monkeypatch.setattr(training, "LEAST_PHOTOGRAPHS", 4)
    monkeypatch.setattr(training, "TUNING", training.TUNING._replace(least_generated=50))
    objects = {"1": thing("woman", 200, [], [("wearing", "2")]), "2": thing("insignia", 220, ["gold"])}
    notes, examples = {"scene": {"width": 512, "height": 600, "objects": objects}}, []
    for number in range(4):
        (tmp_path / f"{number}.jpg").write_bytes(PORTRAIT.read_bytes())
        examples.append(
            Example(Question("Is there a woman?", image=tmp_path / f"{number}.jpg"), (("yes",),), notes=notes)
        )
    report = nsm.train(examples, tmp_path / "model", Schedule(epochs=1, checkpoints=tmp_path / "cache"))
    assert "from 4 photographs" in report
    assert perception.load_perception(tmp_path / "model").repertoire.regions == ["insignia"]
    assert nsm.load(tmp_path / "model").answer([examples[0].question])[0].values[0].value == "yes"


def invented(seed):
    """Patches in which a kiln and a shelf each have a direction of their own, and each colour has a bin."""
    random, colour = torch.Generator().manual_seed(seed), seed % 2
    x = 80 * int(torch.randint(7, (), generator=random))
    objects = {"1": thing("kiln", x, [("red", "blue")[colour]], [("on", "2")], 120), "2": thing("shelf", x, y=240)}
    scene = SceneGraph.of({"width": 640, "height": 480, "objects": objects})
    glance = Glance(torch.zeros(0, 4), [], torch.zeros(0), torch.zeros(24, 32, LOOKS))
    kiln, shelf = glance.coverage(torch.from_numpy(boxes_of(scene.objects))).view(2, 24, 32, 1)
    glance.patches[..., :WIDTH] = 1 + torch.randn(24, 32, WIDTH, generator=random)
    glance.patches[..., :150] += 4 * kiln
    glance.patches[..., 150:300] += 4 * shelf
    glance.patches[..., WIDTH + colour, None] = kiln
    return Photograph(glance, scene)


def test_heads_learn_regions_and_colours():
    learnt, _ = fit_perception([invented(seed) for seed in range(24)], [invented(0).scene] * 5)
    for glance, scene in (invented(100), invented(101)):
        kiln = next(each for each in learnt.graph(glance).likely().objects if each.name == "kiln")
        assert kiln.attributes == scene.objects[0].attributes
        assert kiln.region.box == pytest.approx(scene.objects[0].region.box, abs=0.06)


@pytest.mark.gpu
@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU")
def test_cuda_sees_what_the_cpu_does():
    large, small = backbone_inputs(open_image(PORTRAIT))
    (cpu_detr, cpu_dino), (detr, dino) = (backbones(torch.device(name)) for name in ("cpu", "cuda"))
    assert torch.allclose(detr(large)[1].amax(0).cpu(), cpu_detr(large)[1].amax(0), atol=0.2)
    assert torch.cosine_similarity(dino(small).cpu(), cpu_dino(small), 2).mean() > 0.99

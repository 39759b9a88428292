from random import Random

import pytest
import torch

from kbqa.reasoners import Schedule
from kbqa.scoring.muon import Muon
from kbqa.state import Example, Question
from kbqa.vision import mac
from kbqa.vision.mac.network import Design, MacNetwork
from kbqa.vision.mac.training import practice
from kbqa.vision.rendered.generator import random_scenes
from kbqa.vision.rendered.lessons import accuracy
from tests.vision.solids import SCENE, draw, encoded, scene_of

SMALL = Design(width=32, control_width=32, steps=2, self_attention=False, gate=False)


@pytest.mark.parametrize("design", [SMALL, Design(32, 32, 3, self_attention=True, gate=True)])
def test_padding_and_the_order_of_items_change_nothing(design):
    torch.manual_seed(0)
    network, words, items = MacNetwork(9, 5, 4, design), torch.randint(9, (2, 7)), torch.randn(2, 6, 5)
    padded = network(
        words, torch.arange(7) < torch.tensor([[4], [7]]), items, torch.arange(6) < torch.tensor([[3], [6]])
    )
    alone = network(words[:1, :4], torch.ones(1, 4).bool(), items[:1, [2, 0, 1]], torch.ones(1, 3).bool())
    assert torch.allclose(padded.logits[:1], alone.logits, atol=1e-5)
    assert not padded.items[0, :, 3:].any() and not padded.words[0, :, 4:].any()
    padded.logits.sum().backward()
    assert all(parameter.grad is not None for parameter in network.parameters())


def test_muon_takes_steps_of_like_size_in_all_directions_and_resumes():
    torch.manual_seed(0)
    layer = torch.nn.Linear(32, 32)
    optimizer, before = Muon(layer, 0.1, weight_decay=0), layer.weight.detach().clone()
    layer.weight.grad = torch.diag(torch.logspace(0, -1.3, 32))
    optimizer.step()
    assert (before - layer.weight).diag().min() > (before - layer.weight).max() / 2
    resumed = Muon(layer, 0.1)
    resumed.load_state_dict(optimizer.state_dict())
    assert torch.equal(resumed.state[layer.weight]["momentum"], optimizer.state[layer.weight]["momentum"])


def test_the_shipped_network_answers_generated_questions():
    assert accuracy(mac.load().answer, list(practice(600, seed=9))) > 0.95


def test_scenes_beyond_its_training_are_declined():
    scenes = [scene_of(("small pink metal cube", 0, 0)), scene_of(*[("small red metal cube", x, 0) for x in range(11)])]
    pink, crowded = mac.load().answer([Question("How many cubes are there?", scene=scene) for scene in scenes])
    assert '"pink"' in pink.reason and "11 objects" in crowded.reason


def test_training_adds_a_word_and_forgets_little(tmp_path):
    def examples(seed):
        return [
            Example(
                Question("Is there an orb?", scene=scene), (("yes" if "sphere" in str(scene["objects"]) else "no",),)
            )
            for scene in random_scenes(150, Random(seed))
        ]

    assert "from 0.0% to" in mac.train(examples(0), tmp_path, Schedule(epochs=1))
    trained = mac.load(tmp_path)
    assert accuracy(trained.answer, examples(1)) > 0.93
    assert accuracy(trained.answer, list(practice(400, seed=9))) > 0.93


def test_from_scratch_on_pictures_it_reads_the_grid(tmp_path):
    cubes = [("large green rubber cube", -2.3, 0), ("large purple rubber cube", 2.3, 0)]
    scenes = {colour: scene_of((f"large {colour} rubber sphere", 0, 0), *cubes) for colour in ("red", "blue")}
    images = {colour: encoded(draw(scene)) for colour, scene in scenes.items()}
    examples = [Example(Question("What color is the ball?", image=i), ((colour,),)) for colour, i in images.items()] * 8
    mac.train(examples, tmp_path, Schedule(epochs=100, from_scratch=True), SMALL)
    trained = mac.load(tmp_path)
    assert (trained.model.reads, accuracy(trained.answer, examples)) == ("grid", 1)
    assert "needs a picture" in trained.answer([Question("What color is the ball?", scene=SCENE)])[0].reason

from pathlib import Path
from random import Random

import matplotlib
import pytest
import torch

from kbqa.reasoners import reasoner_module
from kbqa.state import Passage, Question
from kbqa.vision.rendered.generator import random_scenes
from tests.second_device import DEVICE, SecondDevice

TEXT = (Passage("Mill", "The mill opened in 1820 under Ada Byron. It closed in 1851, with 40 hands."),)
SOLIDS = next(iter(random_scenes(1, Random(0))))
DOG = {
    "width": 9,
    "height": 9,
    "objects": {"1": {"name": "dog", "x": 1, "y": 1, "w": 5, "h": 4, "attributes": ["red"]}},
}
PORTRAIT = Path(matplotlib.get_data_path()) / "sample_data" / "grace_hopper.jpg"
QUESTIONS = {
    "cogqa": [Question("When did the mill close?", passages=TEXT)],
    "nmn": [Question(text, passages=TEXT) for text in ("How many years was the mill open?", "Who opened the mill?")],
    "nscl": [Question("How many cubes are there?", scene=SOLIDS), Question("Is there a cube?", image=PORTRAIT)],
    "mac": [Question("How many cubes are there?", scene=SOLIDS)],
    "nsm": [Question("What color is the dog?", scene=DOG), Question("Is there a person?", image=PORTRAIT)],
}


def test_the_stand_in_fails_as_an_accelerator_would():
    with SecondDevice():
        there = torch.ones(2).to(DEVICE)
        assert (there + torch.ones(2, device=there.device)).cpu().numpy().tolist() == [2, 2]
        for stray in (lambda: there + torch.ones(2), there.numpy, lambda: torch.ones(2)[there.long()]):
            with pytest.raises(RuntimeError):
                stray()


@pytest.mark.parametrize("name", QUESTIONS)
def test_reasoners_leave_no_tensor_on_the_cpu(name, monkeypatch):
    monkeypatch.setenv("KBQA_DEVICE", str(DEVICE))
    with SecondDevice():
        answers = reasoner_module(name).load().answer(QUESTIONS[name])
        assert answers[0].to_json()["answers"]

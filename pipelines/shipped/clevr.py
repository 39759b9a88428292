"""The parts of the CLEVR data that the shipped weights learn from, and those that they are tested on."""

from pathlib import Path
from random import Random
from typing import Any

from kbqa.datasets import clevr
from kbqa.state import Example
from kbqa.textfiles import read_json
from kbqa.vision.images import ImageFolder
from kbqa.vision.rendered.generator import generated_examples

FIRST_TEST_SCENE = 250
TEST_PICTURES = 67  # the last ones by name


def official_questions(data: Path, test: bool = False, file: str = "CLEVR_val_questions.json.gz") -> list[Example]:
    path = data / "clevr" / file
    found = clevr.examples(read_json(path), path, [data / "clevr" / "CLEVR_val_scenes.json.gz"])
    return [each for each in found if (each.notes["image_index"] >= FIRST_TEST_SCENE) == test]


def pictures(data: Path, test: bool = False) -> dict[Path, Any]:
    """Each with its scene."""
    scenes = clevr.read_scenes([data / "clevr" / "CLEVR_train_scenes.json.gz"])
    files = sorted(ImageFolder(data / "clevr" / "images_train.zip").files.values())
    return {file: scenes[file.stem] for file in (files[-TEST_PICTURES:] if test else files[:-TEST_PICTURES])}


def picture_questions(scenes: dict[Path, Any], each: int, seed: int = 0) -> list[Example]:
    """The scenes give the answers, and go no further."""
    random = Random(seed)
    return [example for file, scene in scenes.items() for example in generated_examples(scene, each, random, file)]

"""Rebuilds the Neural State Machine and its perception: `python -m kbqa.pipelines.shipped.nsm DATA`."""

import argparse
from collections import defaultdict
from pathlib import Path
from typing import Any, NamedTuple

from kbqa.datasets.gqa import read_scene_graphs
from kbqa.reasoners import SHIPPED_WEIGHTS, Schedule
from kbqa.textfiles import read_json
from kbqa.vision.images import ImageFolder
from kbqa.vision.nsm.training import Picture, train_on
from kbqa.vision.scene import SceneGraph

QUESTIONS, EXACT, DECODED = "val_questions.json.gz", "val_sceneGraphs_exact.json.gz", "val_sceneGraphs_decoded.json.gz"
IMAGES = "images.zip"
_TEST_SCENES = 135


class Split(NamedTuple):
    """Exact scenes by image id. They have photographs."""

    training: dict[str, Any]
    test: dict[str, Any]


def split(gqa: Path) -> Split:
    scenes = sorted(read_scene_graphs([gqa / EXACT]).items(), key=lambda pair: int(pair[0]))
    return Split(dict(scenes[:-_TEST_SCENES]), dict(scenes[-_TEST_SCENES:]))


def training_pictures(gqa: Path) -> tuple[list[Picture], list[Picture]]:
    """All of them, and those held out: every other exact one, as the other scenes' questions are a biased sample."""
    asked, images = defaultdict(list), ImageFolder(gqa / IMAGES)
    for entry in read_json(gqa / QUESTIONS).values():
        asked[entry["imageId"]].append((entry["question"], entry["answer"]))
    exact = [Picture(SceneGraph.of(scene), images.find(key), asked[key]) for key, scene in split(gqa).training.items()]
    others = [
        Picture(SceneGraph.of(scene), None, asked[key]) for key, scene in read_scene_graphs([gqa / DECODED]).items()
    ]
    return exact + others, exact[::2]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="a folder that holds gqa/")
    parser.add_argument("--out", type=Path, default=SHIPPED_WEIGHTS)
    parser.add_argument("--cache", type=Path, help="a folder for features and checkpoints, from which a run resumes")
    arguments = parser.parse_args()
    schedule = Schedule(from_scratch=True, checkpoints=arguments.cache)
    print(train_on(*training_pictures(arguments.data / "gqa"), arguments.out, schedule))


if __name__ == "__main__":
    main()

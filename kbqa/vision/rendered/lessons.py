"""Users' examples, made ready for training."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Mapping, Sequence
from pathlib import Path
from random import Random
from typing import Any

from kbqa.answer import Answer
from kbqa.errors import InputError
from kbqa.state import Example, Question
from kbqa.vision.images import ImageSource
from kbqa.vision.rendered.contexts import UNFAMILIAR, context_key
from kbqa.vision.rendered.grading import gold_answer, metrics
from kbqa.vision.rendered.perception import Perception
from kbqa.vision.rendered.perception_training import fit_perception

LEAST_TO_VALIDATE = 200  # examples; of fewer, all are needed for training
MOST_VALIDATED = 3_000


def answered_examples(examples: Sequence[Example]) -> list[Example]:
    usable = [each for each in examples if context_key(each.question) is not None and gold_answer(each)]
    if not usable:
        raise InputError("no example has both an answer and an image or a scene")
    return usable


def picture_of(question: Question) -> ImageSource | None:
    return question.image if question.scene is None else None


def split_examples(examples: Sequence[Example], seed: int) -> tuple[list[Example], list[Example]]:
    """For training and for validation, which gets about a tenth of the scenes and pictures."""
    if len(examples) < LEAST_TO_VALIDATE:
        return list(examples), []
    keys = list(dict.fromkeys(context_key(each.question) for each in examples))
    share = min(0.1, MOST_VALIDATED / len(examples))
    held = set(Random(seed).sample(keys, int(share * len(keys))))
    parts: tuple[list[Example], list[Example]] = [], []
    for each in examples:
        parts[context_key(each.question) in held].append(each)
    return parts


def some_of(examples: Sequence[Example], most: int, random: Random) -> list[Example]:
    """A sample that takes whole scenes and pictures, since each costs far more than a question about it."""
    groups: dict[Hashable, list[Example]] = {}
    for each in examples:
        groups.setdefault(context_key(each.question), []).append(each)
    return [each for group in random.sample(list(groups.values()), len(groups)) for each in group][:most]


def accuracy(answer: Callable[[Sequence[Question]], list[Answer]], examples: Sequence[Example]) -> float:
    return metrics(examples, answer([each.question for each in examples])).get("accuracy", 0.0)


def progress_report(before: float, examples: Sequence[Example], answers: Sequence[Answer], held_out: bool) -> str:
    which = f"{len(examples):,} held-out examples" if held_out else f"the {len(examples):,} training examples"
    report = f"Accuracy on {which} went from {before:.1%} to {metrics(examples, answers)['accuracy']:.1%}."
    if strange := sum(answer.reason == UNFAMILIAR for answer in answers):
        advice = "To learn their look, train from scratch with scenes that give the objects' `pixel_coords`."
        report += f" {strange:,} of them have pictures unlike those that the model knows. {advice}"
    return report


def own_perception(examples: Sequence[Example], seed: int, cache: Path) -> Perception | None:
    """A new one, if the pictures come with their objects' centres."""
    scenes = {picture: e.notes["scene"] for e in examples if (picture := picture_of(e.question)) and "scene" in e.notes}
    centres = {picture: places for picture, scene in scenes.items() if (places := centres_in(scene))}
    if not centres:
        return None
    return fit_perception(list(centres), list(centres.values()), cache, seed=seed)


def centres_in(scene: Mapping[str, Any]) -> list[list[float]]:
    """All that training takes from the scene of a picture. Empty unless every object has its centre."""
    try:
        return [[float(each["pixel_coords"][0]), float(each["pixel_coords"][1])] for each in scene["objects"]]
    except (KeyError, IndexError, TypeError, ValueError):
        return []

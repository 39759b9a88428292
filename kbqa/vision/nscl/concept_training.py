"""Learns what concept words mean from questions and answers, by gradients that pass through the executor."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.errors import InputError
from kbqa.scoring.training import Objective, TrainingSettings, train
from kbqa.state import Example
from kbqa.vision.images import ImageSource
from kbqa.vision.nscl.concepts import Concepts
from kbqa.vision.nscl.executor import Outcome, Task, execute
from kbqa.vision.nscl.learner import Learner, task_of
from kbqa.vision.rendered.detector import MAX_FOUND
from kbqa.vision.rendered.grading import gold_answer
from kbqa.vision.rendered.language import GRAMMAR, RELATIONS
from kbqa.vision.rendered.lessons import picture_of
from kbqa.vision.rendered.stores import ViewStore
from kbqa.vision.rendered.views import View

BATCH = 256
STEPS = 1_800  # of the whole curriculum, unless there are more examples than these would see
VIEWS = 4  # of each picture, if they are few
_MISTAKES = 2e-3  # the likelihood left to any answer, since the detector misses some objects


class Stage(NamedTuple):
    most_objects: int
    longest_program: int
    share: float  # of all steps
    rate: float


# One object's attributes in small scenes, then in any; then one relation; then everything.
CURRICULUM = (
    Stage(5, 5, 0.08, 3e-3),
    Stage(MAX_FOUND, 5, 0.12, 3e-3),
    Stage(MAX_FOUND, 8, 0.3, 3e-3),
    Stage(MAX_FOUND, GRAMMAR.max_length, 0.5, 2e-3),
)
FINE_TUNING = (Stage(MAX_FOUND, GRAMMAR.max_length, 1.0, 3e-4),)


def answer_loss(outcome: Outcome, answers: Sequence[str], names: Sequence[Sequence[str]]) -> Tensor:
    """A question also says that each thing it calls "the" is there just once, which needs no label."""
    premises = torch.logaddexp(outcome.singleness, outcome.singleness.new_tensor(_MISTAKES**2).log())
    return -((outcome.likelihoods(answers, names) + _MISTAKES).log().sum() + premises.sum()) / len(answers)


def fit_concepts(
    learner: Learner,
    examples: Sequence[Example],
    stages: Sequence[Stage],
    steps: int,
    cache: Path,
    seed: int = 0,
    views: int = VIEWS,
) -> None:
    """From the examples that have pictures, as the learner's own parser reads them. No attribute is labelled."""
    pictures, tasks, answers = _parsed(learner, examples)
    if not tasks:
        raise InputError("no question about a picture could be understood, so no concept can be learnt")
    concepts, store = learner.concepts, _sights(learner, pictures, cache, views)

    def loss(batch: Tensor) -> Tensor:
        numbers = batch.tolist()
        seen = store.read(torch.tensor([tasks[number].world for number in numbers]))
        most = max(int((seen["presence"] > 0).sum(1).max()), 1)
        parts = (seen[name][:, :most].to(concepts.margins) for name in ("appearance", "centres", "presence"))
        outcome = execute([tasks[number]._replace(world=row) for row, number in enumerate(numbers)], concepts(*parts))
        return answer_loss(outcome, [answers[number] for number in numbers], [concepts.names] * len(numbers))

    objects = (store.column("presence")[:, 0] > 0.5).sum(1).numpy()[[task.world for task in tasks]]
    lengths = np.array([len(task.program) for task in tasks])
    for number, stage in enumerate(stages, 1):
        pool = np.flatnonzero((objects <= stage.most_objects) & (lengths <= stage.longest_program))
        settings = TrainingSettings(
            epochs=1,
            seed=seed + number,
            warmup=0.05,
            decay=number == len(stages),
            mixed_precision=False,
            max_gradient_norm=2,
            description=f"Concepts, lesson {number}",
        )
        if len(pool):
            objective = Objective(loss, _optimizer(concepts, stage.rate))
            train(concepts, [objective], _draws(pool, max(round(stage.share * steps), 1)), settings)


def _parsed(learner: Learner, examples: Sequence[Example]) -> tuple[list[ImageSource], list[Task], list[str]]:
    """The pictures, the tasks that are about them by number, and their answers."""
    names, read = learner.concepts.names, []
    for example in examples:
        picture, reading = picture_of(example.question), learner.lexicon.read(example.question.text)
        known = all(word in names or word in RELATIONS for each in reading.mentions for word in each.concepts)
        if picture and known and set(reading.tokens) <= learner.parser.vocabulary.keys():
            read.append((picture, reading, gold_answer(example) or ""))
    numbers: dict[ImageSource, int] = {}
    tasks, answers = [], []
    parses = learner.parser.parse([reading.tokens for _, reading, _ in read], beam=1)
    for (picture, reading, answer), found in zip(read, parses, strict=True):
        if found and found[0].log_probability > -1:
            tasks.append(task_of(found[0], reading, names, numbers.setdefault(picture, len(numbers))))
            answers.append(answer)
    return list(numbers), tasks, answers


def _optimizer(concepts: Concepts, rate: float) -> torch.optim.Optimizer:
    others = [each for name, each in concepts.named_parameters() if not name.startswith("operators")]
    groups = [
        {"params": list(concepts.operators.parameters()), "weight_decay": 0.1},
        {"params": others, "lr": 2 * rate},
    ]
    return torch.optim.AdamW(groups, rate, weight_decay=0)


def _sights(learner: Learner, pictures: Sequence[ImageSource], cache: Path, views: int) -> ViewStore:
    """The objects found in altered views of each picture, put back in their places so that the answers still hold."""
    perception = learner.perception()

    def look(pixels: Tensor, picture: int, number: int) -> dict[str, Tensor]:
        view = View.numbered(picture, number)
        sight = perception.look(view.of(pixels))
        room = MAX_FOUND - len(sight.presence)
        return {
            "appearance": functional.pad(sight.appearance, (0, 0, 0, room)).half(),
            "centres": functional.pad(view.back(sight.centres), (0, 0, 0, room)),
            "presence": functional.pad(sight.presence, (0, room)),
        }

    return ViewStore(cache, "sights", perception, pictures, look, views)


def _draws(pool: np.ndarray, steps: int) -> Callable[[np.random.Generator], list[np.ndarray]]:
    return lambda random: list(random.choice(pool, (steps, BATCH)))

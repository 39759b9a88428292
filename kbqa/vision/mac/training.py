"""Trains MAC on questions with answers, about scenes or pictures."""

from __future__ import annotations

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import chain
from pathlib import Path
from random import Random

from kbqa.reasoners import SHIPPED_WEIGHTS, Schedule
from kbqa.scoring.files import check_writable
from kbqa.scoring.training import TrainingSettings, seed_everything
from kbqa.state import Example
from kbqa.vision.mac.fitting import Lessons, calibrate, fit
from kbqa.vision.mac.model import Mac, Vocabulary, tokens_of, values_in
from kbqa.vision.mac.network import Design
from kbqa.vision.mac.reasoner import MacReasoner
from kbqa.vision.rendered import lessons
from kbqa.vision.rendered.generator import generated_examples, random_scenes
from kbqa.vision.rendered.grading import gold_answer
from kbqa.vision.rendered.perception import load_perception
from kbqa.vision.rendered.stores import working_folder
from kbqa.vision.scene import SceneGraph, scene_kind

EPOCHS, EPOCHS_FROM_SCRATCH = 5, 12
RATE, TUNING_RATE = 6e-3, 3e-4
LEAST_USES = 3  # of a word that is learnt
_LEAST_REHEARSED = 4_000
_QUESTIONS_A_SCENE = 16


def train(examples: Sequence[Example], folder: Path, schedule: Schedule, design: Design | None = None) -> str:
    """From scratch and with only pictures, it reads their grids. `design` is for a network that starts from scratch."""
    check_writable(folder)
    training, validation = lessons.split_examples(lessons.answered_examples(examples), schedule.seed)
    reasoner, checked = MacReasoner(Mac.load(SHIPPED_WEIGHTS), SHIPPED_WEIGHTS), validation or training
    before = lessons.accuracy(reasoner.answer, checked)
    seed_everything(schedule.seed)
    with working_folder(schedule.checkpoints) as cache:
        if schedule.from_scratch:
            on_pixels = all(lessons.picture_of(each.question) for each in training)
            blank = Vocabulary(values=reasoner.model.vocabulary.values, most_objects=10)
            reasoner.model = Mac(blank, design or Design(), "grid" if on_pixels else "objects")
            if on_pixels:
                (lessons.own_perception(training, schedule.seed, cache) or load_perception()).save(folder)
                reasoner.folder = folder
        known_words = len(reasoner.model.vocabulary.words)
        reasoner.model = extended_for(reasoner.model, training)
        rehearsed = 0 if schedule.from_scratch else max(len(training), _LEAST_REHEARSED)
        # Few examples are repeated, or the rehearsed ones would drown them.
        repeated = list(training) * max(rehearsed // (2 * len(training)), 1)
        taught = Lessons(reasoner, chain(repeated, practice(rehearsed, schedule.seed)), cache)
        epochs = schedule.epochs or (EPOCHS_FROM_SCRATCH if schedule.from_scratch else EPOCHS)
        checkpoint = cache / "mac-checkpoint.safetensors"
        settings = TrainingSettings(epochs, 256 if len(taught) > 50_000 else 64, schedule.seed, checkpoint=checkpoint)
        validate = (lambda: lessons.accuracy(reasoner.answer, validation)) if validation else None
        rate = RATE if schedule.from_scratch else TUNING_RATE
        fit(taught, settings, rate, schedule.from_scratch, validate, known_words)
        if validation:
            calibrate(Lessons(reasoner, validation, cache))
        checkpoint.unlink(missing_ok=True)
    reasoner.model.save(folder)
    return lessons.progress_report(before, checked, reasoner.answer([e.question for e in checked]), bool(validation))


def practice(count: int, seed: int) -> Iterator[Example]:
    """About `count` generated questions on random scenes. A few have no answer, so that MAC learns to doubt."""
    random = Random(seed)
    for scene in random_scenes(count // _QUESTIONS_A_SCENE, random):
        yield from generated_examples(scene, _QUESTIONS_A_SCENE, random, unanswerable=0.05)


def extended_for(model: Mac, examples: Sequence[Example]) -> Mac:
    """With the words, answers and values that these examples bring."""
    uses = Counter(token for each in examples for token in set(tokens_of(each.question.text)))
    scenes = {id(scene): scene for each in examples if (scene := each.question.scene) and scene_kind(scene) == "clevr"}
    values, objects = set[str](), 0
    for scene in scenes.values():
        graph = SceneGraph.of(scene)
        values, objects = values | values_in(graph), max(objects, len(graph.objects))
    words = sorted(word for word, count in uses.items() if count >= LEAST_USES)
    return model.extended(words, sorted(values), sorted({gold_answer(each) or "" for each in examples}), objects)

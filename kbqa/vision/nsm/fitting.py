"""Training the machine on questions with answers, and on questions that it generates from their scenes."""

from __future__ import annotations

import gc
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from random import Random

import numpy as np
import torch
from torch import Tensor

from kbqa.scoring.batching import shuffled_batches
from kbqa.scoring.devices import choose_device
from kbqa.scoring.training import History, Objective, TrainingSettings, seed_everything, train
from kbqa.vision.nsm.batch import Problem, collate
from kbqa.vision.nsm.concepts import YES_NO, Table, Vocabulary
from kbqa.vision.nsm.generator import generate
from kbqa.vision.nsm.graphs import Graph
from kbqa.vision.nsm.lessons import Case, Lesson, loss_of, script_of
from kbqa.vision.nsm.machine import Machine
from kbqa.vision.nsm.model import Model
from kbqa.vision.ontology import GROUPS, ontology
from kbqa.vision.scene import SceneGraph
from kbqa.words import split_words

MOST_GUESSES = 1_000  # answers that can be given although the scene does not hold them
_LARGEST_SCENE = 45  # objects in one that questions are generated from: all pairs of them have an edge


def generated_cases(
    scenes: Sequence[SceneGraph], count: int, seed: int, sightings: Sequence[Graph | None] = (), sighted: float = 1.0
) -> Iterator[Case]:
    """`sightings` holds what perception made of each scene, which replaces it in the share `sighted` of cases."""
    numbers = [number for number, scene in enumerate(scenes) if len(scene.objects) <= _LARGEST_SCENE]
    graphs: dict[int, Graph] = {}
    random = Random(seed)
    for place, (text, plan, answer, hidden) in generate([scenes[number] for number in numbers], count, seed):
        number = numbers[place]
        if sightings and (sighting := sightings[number]) and random.random() < sighted:
            # A scene leaves out many of its photograph's objects, so it cannot teach counting them.
            yield Case(text, sighting, None if plan.kind == "count" else answer, plan)
        elif hidden:
            yield Case(text, Graph(_without(scenes[number], hidden)), answer, plan)
        else:
            yield Case(text, graphs.get(number) or graphs.setdefault(number, Graph(scenes[number])), answer, plan)


def grown(start: Model | None, cases: Sequence[Case], seed: int) -> Model:
    """A new model, or `start`, with the concepts, words and answers of these cases in its vocabulary."""
    old = start.vocabulary if start else Vocabulary(ontology().phrases, [], [], Table())
    terms = [each for graph in dict.fromkeys(case.graph for case in cases) for each in graph.terms]
    phrases = {group: _merged(old.phrases[group], (t.phrase for t in terms if t.group == group)) for group in GROUPS}
    words = Counter(word for text in {case.text for case in cases} for word in split_words(text))
    answers = Counter(
        case.answer
        for case in cases
        if case.answer and case.answer not in YES_NO and not (case.plan and case.plan.kind == "count")
    )
    guesses = _merged(old.answers, (answer for answer, _ in answers.most_common(MOST_GUESSES)))
    vocabulary = Vocabulary(phrases, _merged(old.words, sorted(words)), guesses, old.table)
    if start:
        return replace(start, vocabulary=vocabulary)
    seed_everything(seed)
    return Model(vocabulary, Machine(vocabulary.table.vectors.shape[1]).to(choose_device()))


def fit(model: Model, cases: Sequence[Case], settings: TrainingSettings, rate: float) -> History:
    """A case that is listed several times counts for more."""
    made: dict[int, Lesson] = {}
    gc.disable()  # or each collection would walk all the lessons so far
    try:
        for case in cases:
            if id(case) not in made:
                problem = Problem.of(case.text, case.graph, model.vocabulary)
                made[id(case)] = Lesson(problem, case.answer, case.plan and script_of(case.plan, problem))
    finally:
        gc.enable()
    lessons, machine = [made[id(case)] for case in cases], model.machine
    table = model.vocabulary.table.including(text for each in made.values() for text in each.problem.texts())
    lengths = np.array([len(each.problem.words) for each in lessons])

    def loss(numbers: Tensor) -> Tensor:
        some = [lessons[number] for number in numbers.tolist()]
        batch = collate([each.problem for each in some], table, model.vocabulary.answers, machine.leak.device)
        return loss_of(machine(batch), batch, some, table)

    def sampler(random: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(len(lessons), settings.batch_size, random, lengths)

    optimizer = torch.optim.AdamW(machine.parameters(), rate, betas=(0.9, 0.98), weight_decay=0.01, fused=True)
    # Beliefs are long products of small numbers, so all stays in float32.
    settings = replace(settings, warmup=0.03, decay=True, mixed_precision=False, max_gradient_norm=3.0)
    return train(machine, [Objective(loss, optimizer)], sampler, replace(settings, description="State machine"))


def _merged(old: Iterable[str], new: Iterable[str]) -> list[str]:
    return list(dict.fromkeys([*old, *new]))


def _without(scene: SceneGraph, hidden: Sequence[int]) -> SceneGraph:
    objects = [each._replace(presence=0.0) if number in hidden else each for number, each in enumerate(scene.objects)]
    return replace(scene, objects=objects).likely()

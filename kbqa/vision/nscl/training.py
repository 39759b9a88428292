"""Trains the concept learner on questions with answers, about scenes or pictures."""

from __future__ import annotations

import copy
from collections.abc import Sequence
from pathlib import Path

from kbqa.reasoners import SHIPPED_WEIGHTS, Schedule
from kbqa.scoring.files import check_writable
from kbqa.scoring.training import seed_everything
from kbqa.state import Example
from kbqa.vision.nscl.concept_training import BATCH, CURRICULUM, FINE_TUNING, STEPS, fit_concepts
from kbqa.vision.nscl.concepts import Concepts
from kbqa.vision.nscl.learner import Learner
from kbqa.vision.nscl.new_words import admit_words, fit_new_concepts, judge_words
from kbqa.vision.nscl.parser_training import improve_parser, pretrained_parser
from kbqa.vision.nscl.reasoner import ConceptLearner
from kbqa.vision.rendered import lessons
from kbqa.vision.rendered.stores import working_folder

EPOCHS = 3  # over the examples with pictures
_SURE = 0.75


def train(examples: Sequence[Example], folder: Path, schedule: Schedule) -> str:
    check_writable(folder)
    training, validation = lessons.split_examples(lessons.answered_examples(examples), schedule.seed)
    reasoner = ConceptLearner(Learner.load(SHIPPED_WEIGHTS))
    learner, checked = reasoner.learner, validation or training
    before = lessons.accuracy(reasoner.answer, checked)
    pictured = [each for each in training if lessons.picture_of(each.question)]
    steps = (schedule.epochs or EPOCHS) * len(pictured) // BATCH
    with working_folder(schedule.checkpoints) as cache:
        if schedule.from_scratch:
            _start_again(learner, pictured, folder, schedule.seed, cache)
        seed_everything(schedule.seed)
        words = admit_words(learner, reasoner.answer, training)
        if schedule.from_scratch and pictured:
            fit_concepts(
                learner, pictured, CURRICULUM, max(steps, 0 if schedule.epochs else STEPS), cache, schedule.seed
            )
        fit_new_concepts(learner, words)
        improve_parser(learner, training, schedule.seed)
        if not schedule.from_scratch and pictured and any(lessons.picture_of(each.question) for each in validation):
            _fine_tune(reasoner, pictured, validation, steps, cache, schedule.seed)
    shares = judge_words(learner, reasoner.answer, words)
    reasoner.save(folder)
    answers = reasoner.answer([each.question for each in checked])
    lines = [lessons.progress_report(before, checked, answers, bool(validation))]
    for heading, doubtful in (("New words", False), ("Not learnt, so still declined", True)):
        if listed := [
            f"{word} ({shares[word]:.0%} right)" for word in shares if (word in learner.doubtful) == doubtful
        ]:
            lines.append(f"{heading}: {', '.join(listed[:30])}{' and more' * (len(listed) > 30)}.")
    if unsure := [word for word in shares if word not in learner.doubtful and learner.trust.get(word, 1) < _SURE]:
        lines.append(f"More examples are needed to be sure of {', '.join(unsure[:30])}: their confidence is low.")
    return "\n".join(lines)


def _start_again(learner: Learner, pictured: Sequence[Example], folder: Path, seed: int, cache: Path) -> None:
    """Without pictures there is nothing to learn concepts from, so the shipped ones stay."""
    learner.parser = pretrained_parser(seed)
    if pictured:
        learner.concepts = Concepts(learner.concepts.values).to(learner.concepts.margins.device)
    if perception := lessons.own_perception(pictured, seed, cache):
        perception.save(folder)
        learner.folder = folder


def _fine_tune(
    reasoner: ConceptLearner,
    pictured: Sequence[Example],
    checked: Sequence[Example],
    steps: int,
    cache: Path,
    seed: int,
) -> None:
    learner = reasoner.learner
    concepts, before = copy.deepcopy(learner.concepts), lessons.accuracy(reasoner.answer, checked)
    fit_concepts(learner, pictured, FINE_TUNING, steps, cache, seed)
    if lessons.accuracy(reasoner.answer, checked) < before:
        learner.concepts = concepts

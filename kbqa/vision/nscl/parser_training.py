"""Teaches the parser: first from generated questions and their programs, then from people's questions and answers."""

from __future__ import annotations

import math
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from random import Random
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kbqa.scoring.devices import choose_device
from kbqa.scoring.muon import Muon
from kbqa.scoring.training import Objective, TrainingSettings, seed_everything, train
from kbqa.state import Example
from kbqa.vision.nscl.learner import Job, Learner, Read, execute_jobs, readable
from kbqa.vision.nscl.parsing import FILLER, Candidate, QuestionParser, Tokens
from kbqa.vision.rendered.generator import generate, random_scenes
from kbqa.vision.rendered.grading import gold_answer
from kbqa.vision.rendered.lessons import some_of
from kbqa.vision.rendered.lexicon import Lexicon
from kbqa.vision.rendered.perception import Sight

GENERATED_QUESTIONS = 160_000
ROUNDS = 3  # of search and training, on answers
MOST_EXAMPLES = 10_000  # that are searched; wordings repeat long before
_BEAM = 12
_SETTLED = 0.1  # nats
_BATCH = 128
_REHEARSED = 3_000  # generated questions that a round mixes in, so that nothing is forgotten
_DROPPABLE = frozenset({"the", "a", "that", "to", "any", "side"})
# How likely the right program is to give the wrong answer.
_SCENE_NOISE, _PICTURE_NOISE = 0.002, 0.05
_LEAST_RIGHT = 0.7  # the share of a wording's examples that a program must explain to be learnt


class Lesson(NamedTuple):
    tokens: Tokens
    candidates: Sequence[Candidate]  # whose log-probabilities are here those of the answers, given each


def generated_lessons(count: int, random: Random) -> list[Lesson]:
    lexicon = Lexicon()
    return [
        Lesson(tokens, [Candidate(each.program, each.mentions)])
        for scene in random_scenes(math.ceil(count / 20), random)
        for each in generate(scene, 20, random, unanswerable=0.2)
        if (tokens := _roughened(lexicon.read(each.text).tokens, random))
    ]


def _roughened(tokens: Tokens, random: Random) -> Tokens:
    """People leave small words out, and put in others that the parser has yet to learn."""
    rough = [token for token in tokens if token not in _DROPPABLE or random.random() > 0.03]
    while random.random() < 0.15:
        rough.insert(random.randint(0, len(rough)), FILLER)
    return tuple(rough)


def pretrained_parser(
    seed: int,
) -> QuestionParser:
    lessons = generated_lessons(GENERATED_QUESTIONS, Random(seed))
    seed_everything(seed)
    parser = QuestionParser(sorted({token for lesson in lessons for token in lesson.tokens})).to(choose_device())
    _fit(parser, lessons, 6e-3, TrainingSettings(1, _BATCH, seed))
    return parser


def improve_parser(learner: Learner, examples: Sequence[Example], seed: int) -> None:
    """Maximises the likelihood of the answers, summed over the programs in the beam."""
    random = Random(seed)
    read = readable(learner, some_of(examples, MOST_EXAMPLES, random))
    for number in range(ROUNDS):
        lessons, doubt = _lessons_from_answers(learner, read)
        if doubt < _SETTLED:
            return
        lessons *= math.ceil(_REHEARSED / 2 / len(lessons))
        rehearsed = generated_lessons(max(_REHEARSED, len(lessons)), random)
        lessons += [lesson for lesson in rehearsed if set(lesson.tokens) <= learner.parser.vocabulary.keys()]
        _fit(learner.parser, lessons, 1e-3, TrainingSettings(1, _BATCH, seed + number))


def _lessons_from_answers(learner: Learner, read: Sequence[Read]) -> tuple[list[Lesson], float]:
    """Also how far the parser is from the lesson that it knows least, in nats.

    Examples that differ only in their concepts share one lesson, so a program that was right by luck loses.
    """
    wordings = list(dict.fromkeys(each.reading.tokens for each in read))
    candidates = dict(zip(wordings, learner.parser.parse(wordings, _BEAM), strict=True))
    read = [each for each in read if candidates[each.reading.tokens]]
    rewards: dict[Tokens, list[Tensor]] = defaultdict(list)
    for start in range(0, len(read), _BATCH):
        batch = read[start : start + _BATCH]
        for each, reward in zip(batch, _rewards(batch, candidates), strict=True):
            rewards[each.reading.tokens].append(reward)
    lessons, doubt = [], 0.0
    for tokens, rows in rewards.items():
        table, found = torch.stack(rows), candidates[tokens]
        evidence = table.log().sum(0)
        best = int((evidence + torch.tensor([each.log_probability for each in found])).argmax())
        if (table[:, best] > 0.3).float().mean() >= _LEAST_RIGHT:
            weighed = zip(found, (evidence - evidence[best]).tolist(), strict=True)
            kept = [each._replace(log_probability=weight) for each, weight in weighed if weight > -12]
            lessons += [Lesson(tokens, kept)] * math.ceil(math.sqrt(len(table)))
            doubt = max(doubt, -found[best].log_probability)
    return lessons, doubt


@torch.no_grad()
def _rewards(read: Sequence[Read], found: dict[Tokens, list[Candidate]]) -> list[Tensor]:
    """For each example, how likely each candidate makes its answer."""
    pairs = [
        (gold_answer(example) or "", Job(example.question, setting, reading, candidate))
        for example, setting, reading in read
        for candidate in found[reading.tokens]
    ]
    outcome = execute_jobs([job for _, job in pairs])
    likelihoods = outcome.likelihoods([gold for gold, _ in pairs], [job.setting.names for _, job in pairs])
    parts = (likelihoods * outcome.premises.exp()).cpu().split([len(found[reading.tokens]) for *_, reading in read])
    noises = [_PICTURE_NOISE if isinstance(setting.source, Sight) else _SCENE_NOISE for _, setting, _ in read]
    return [part + noise for part, noise in zip(parts, noises, strict=True)]


def _fit(parser: QuestionParser, lessons: Sequence[Lesson], rate: float, settings: TrainingSettings) -> None:
    def loss(numbers: Tensor) -> Tensor:
        batch = [lessons[number] for number in numbers.tolist()]
        candidates = [candidate for lesson in batch for candidate in lesson.candidates]
        owners = [row for row, lesson in enumerate(batch) for _ in lesson.candidates]
        scores = parser.score([lesson.tokens for lesson in batch], candidates, owners)
        scores = scores + scores.new_tensor([candidate.log_probability for candidate in candidates])
        if len(candidates) == len(batch):
            return -scores.mean()
        table = pad_sequence(list(scores.split([len(lesson.candidates) for lesson in batch])), True, -math.inf)
        return -table.logsumexp(1).mean()

    settings = replace(settings, warmup=0.05, decay=True, max_gradient_norm=1, description="Parser")
    train(parser, [Objective(loss, Muon(parser, rate))], len(lessons), settings)

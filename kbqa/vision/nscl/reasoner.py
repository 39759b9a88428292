"""Answers a question by parsing it, and running its program on the concepts of the scene or picture."""

from __future__ import annotations

import math
from collections.abc import Mapping, Sequence
from pathlib import Path

import torch

from kbqa.answer import Answer, Region, Step, Trace, Value
from kbqa.errors import InputError
from kbqa.scoring.batching import each_by_length
from kbqa.state import Example, Question
from kbqa.vision.images import ImageSource
from kbqa.vision.nscl.description import describe
from kbqa.vision.nscl.executor import Outcome
from kbqa.vision.nscl.explanation import explain
from kbqa.vision.nscl.learner import Job, Learner, Setting, execute_jobs
from kbqa.vision.nscl.new_words import admit_words, fit_new_concepts, judge_words
from kbqa.vision.rendered.contexts import QUESTIONS_AT_ONCE, UNFAMILIAR, DeclinedError, prepare_each, refusal
from kbqa.vision.rendered.language import GRAMMAR
from kbqa.vision.rendered.lexicon import Reading
from kbqa.vision.rendered.perception import Sight
from kbqa.vision.scene import SceneGraph

NAME = "nscl"
FALSE_PREMISE = 0.005  # a reference that is less likely than this to fit exactly one object has failed
_SOUND_PREMISE = 0.2  # above this, a doubt is more likely the fault of perception than of the question
_PAIRS_AT_ONCE = 1 << 17  # of objects, over all the questions of a batch
_NOT_UNDERSTOOD = (
    "The question was not understood. Ask for a count, a comparison, whether something is there, or one object's "
    "colour, shape, size or material."
)


class ConceptLearner:
    def __init__(self, learner: Learner) -> None:
        self.learner = learner

    @torch.no_grad()
    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        starts = range(0, len(questions), QUESTIONS_AT_ONCE)
        return [each for start in starts for each in self._answer(questions[start : start + QUESTIONS_AT_ONCE])]

    @torch.no_grad()
    def scene_graph(self, image: ImageSource) -> SceneGraph:
        """Raises an InputError if the picture cannot be read, or is not a rendered scene."""
        sight = self.learner.perception().see(image)
        if not sight.familiar:
            raise InputError(UNFAMILIAR, None if isinstance(image, bytes) else image)
        return self.graph_of(sight)

    @torch.no_grad()
    def graph_of(self, sight: Sight) -> SceneGraph:
        return describe(sight, self.learner.world_seen(sight), self.learner.concepts.names)

    def learn(self, examples: Sequence[Example]) -> dict[str, float]:
        """Learns the new concept words in a few questions with answers, and leaves all that it knew as it was.

        Gives, for each word, the share of its examples that now come out right. A word that fails stays unknown.
        """
        words = admit_words(self.learner, self.answer, examples)
        fit_new_concepts(self.learner, words)
        return judge_words(self.learner, self.answer, words)

    def save(self, folder: Path | str) -> None:
        """With its perception, since the concepts fit no other."""
        self.learner.save(Path(folder))
        self.learner.perception().save(Path(folder))

    def _answer(self, questions: Sequence[Question]) -> list[Answer]:
        answers: dict[int, Answer] = {}
        read: dict[int, tuple[Setting, Reading]] = {}
        for number, setting in enumerate(prepare_each(questions, self.learner.setting)):
            try:
                if isinstance(setting, Exception):
                    raise setting
                read[number] = setting, self.learner.read(questions[number].text, setting)
            except (InputError, DeclinedError) as cause:
                answers[number] = refusal(questions[number], NAME, cause)
        jobs: dict[int, Job] = {}
        parses = self.learner.parser.parse([reading.tokens for _, reading in read.values()])
        for (number, (known, reading)), candidates in zip(read.items(), parses, strict=True):
            if candidates:
                jobs[number] = Job(questions[number], known, reading, candidates[0])
            else:
                answers[number] = refusal(questions[number], NAME, DeclinedError(_NOT_UNDERSTOOD))
        listed = list(jobs.values())
        sizes = [max(job.setting.world.presence.shape[1], 10) ** 2 for job in listed]
        done = each_by_length(
            lambda batch: _run([listed[each] for each in batch], self.learner.trust), sizes, _PAIRS_AT_ONCE
        )
        answers.update(zip(jobs, done, strict=True))
        return [answers[number] for number in range(len(questions))]


def _run(jobs: Sequence[Job], trust: Mapping[str, float]) -> list[Answer]:
    outcome = execute_jobs(jobs)
    probabilities, columns = (part.tolist() for part in outcome.answers().max(1))
    singleness = outcome.singleness.exp().tolist()
    answers = []
    for job, start, probability, column in zip(jobs, outcome.starts, probabilities, columns, strict=True):
        program, texts = job.candidate.program, _texts(job)
        premises = singleness[start : start + len(program)]
        if failed := [position for position, premise in enumerate(premises) if premise < FALSE_PREMISE]:
            reason = _failed_reference(job, texts, outcome, start, failed[-1])
            answers.append(refusal(job.question, NAME, DeclinedError(reason)))
            continue
        soundness = min(min(premises) / _SOUND_PREMISE, 1.0) ** 0.5
        answer = Answer(job.question.text, job.question.id, reasoner=NAME)
        answer.values = [Value.of_text(outcome.answer_at(column, job.setting.names))]
        answer.confidence = min(math.exp(job.candidate.log_probability) * probability * soundness, 1.0)
        used = [answer.values[0].value, *(word for mention in job.reading.mentions for word in mention.concepts)]
        answer.confidence *= min(trust.get(word, 1.0) for word in used)
        answer.explanation = _trace(job, texts, outcome, start)
        answers.append(answer)
    return answers


def _texts(job: Job) -> list[str | None]:
    texts: list[str | None] = [None] * len(job.candidate.program)
    for position, mention in zip(job.candidate.mentions, job.reading.mentions, strict=True):
        texts[position] = mention.text
    return texts


def _failed_reference(job: Job, texts: Sequence[str | None], outcome: Outcome, start: int, position: int) -> str:
    if math.exp(job.candidate.log_probability) < 0.5:
        return _NOT_UNDERSTOOD
    presence = job.setting.world.presence[0]
    count = round(float(outcome.sets[start + position + 1, : len(presence)] @ presence))
    fitting = "no object fits" if count == 0 else f"{max(count, 2)} objects fit"
    narrowed = "" if job.candidate.program[position + 2 : position + 3] == ("scene",) else " in that place"
    return f'The question speaks of one "{texts[position + 1] or "thing"}", but {fitting}{narrowed}.'


def _trace(job: Job, texts: Sequence[str | None], outcome: Outcome, start: int) -> Trace:
    program, (source, world, names, _) = job.candidate.program, job.setting

    def steps() -> tuple[list[Step], list[Region]]:
        graph = describe(source, world, names) if isinstance(source, Sight) else source
        regions, presence = [each.region for each in graph.objects], [each.presence for each in graph.objects]
        return explain(program, texts, outcome, start, names, regions, presence)

    return Trace(steps, GRAMMAR.write(program, texts))

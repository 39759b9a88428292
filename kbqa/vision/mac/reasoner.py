"""Answers questions with a MAC network."""

from __future__ import annotations

from collections.abc import Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor
from torch.nn.utils.rnn import pad_sequence

from kbqa.answer import Answer, Attention, Region, Step, Trace, Value
from kbqa.errors import InputError
from kbqa.scoring.batching import each_by_length, pad
from kbqa.state import Question
from kbqa.vision import nscl
from kbqa.vision.mac.model import Mac, grid_items, tokens_of, values_in
from kbqa.vision.mac.network import Thought
from kbqa.vision.rendered import contexts
from kbqa.vision.rendered.contexts import QUESTIONS_AT_ONCE, DeclinedError
from kbqa.vision.rendered.lexicon import unknown_words_reason
from kbqa.vision.rendered.perception import GRID_STRIDE, Sight, load_perception
from kbqa.vision.rendered.views import HEIGHT, WIDTH, cell_places
from kbqa.vision.scene import SceneGraph

NAME = "mac"
_TOKENS_AT_ONCE = 4_096
_LEAST_ATTENTION = 0.05
_CELLS = [
    Region(f"cell {number}", "", (x / WIDTH, y / HEIGHT, (x + GRID_STRIDE) / WIDTH, (y + GRID_STRIDE) / HEIGHT))
    for number, (x, y) in enumerate(cell_places(GRID_STRIDE).view(-1, 2).tolist())
]


class Knowledge(NamedTuple):
    items: Tensor
    regions: Sequence[Region]
    grey: bool = False


class _Job(NamedTuple):
    question: Question
    tokens: list[str]
    knowledge: Knowledge


class MacReasoner:
    def __init__(self, model: Mac, folder: Path) -> None:
        """`folder` has the perception and the concepts that find a picture's objects, or else the shipped ones do."""
        self.model, self.folder = model, folder

    @cached_property
    def _describer(self) -> nscl.ConceptLearner:
        return nscl.load(self.folder)

    @torch.no_grad()
    def answer(self, questions: Sequence[Question]) -> list[Answer]:
        answers: list[Answer] = []
        for start in range(0, len(questions), QUESTIONS_AT_ONCE):
            some = questions[start : start + QUESTIONS_AT_ONCE]
            outcomes = list(map(self._job, some, contexts.prepare_each(some, self.knowledge)))
            jobs = [each for each in outcomes if isinstance(each, _Job)]
            done = iter(self._run(jobs))
            answers += [next(done) if isinstance(each, _Job) else each for each in outcomes]
        return answers

    def knowledge(self, question: Question) -> Knowledge:
        model = self.model
        if model.reads == "nothing":
            return Knowledge(torch.zeros(0, model.features), ())
        source = contexts.context_of(question, lambda: load_perception(self.folder))
        if model.reads == "grid":
            if isinstance(source, SceneGraph):
                raise DeclinedError("This MAC network was trained on pixels, and needs a picture rather than a scene.")
            return Knowledge(grid_items(source.grid), _CELLS, source.grey)
        graph = self._describer.graph_of(source).likely() if isinstance(source, Sight) else source
        if unknown := sorted(values_in(graph) - set(model.vocabulary.values)):
            raise DeclinedError(f'The scene has a "{unknown[0]}" object, and MAC knows none. Use the reasoner nscl.')
        if not 0 < len(graph.objects) <= model.vocabulary.most_objects:
            known = f"MAC was trained on 1 to {model.vocabulary.most_objects}"
            raise DeclinedError(f"The scene has {len(graph.objects)} objects, and {known}. Use the reasoner nscl.")
        regions = [each.region for each in graph.objects]
        return Knowledge(model.object_items(graph), regions, isinstance(source, Sight) and source.grey)

    def _job(self, question: Question, knowledge: Knowledge | InputError | DeclinedError) -> _Job | Answer:
        tokens = tokens_of(question.text)
        try:
            if isinstance(knowledge, Exception):
                raise knowledge
            if unknown := [token for token in tokens if token not in self.model.numbers]:
                raise DeclinedError(unknown_words_reason(unknown, self.model.vocabulary.values))
            if not tokens:
                raise DeclinedError("The question has no words to go by.")
            if knowledge.grey:
                contexts.refuse_colours(tokens)
        except (InputError, DeclinedError) as cause:
            return contexts.refusal(question, NAME, cause)
        return _Job(question, tokens, knowledge)

    def _run(self, jobs: Sequence[_Job]) -> list[Answer]:
        sizes = [len(job.tokens) + len(job.knowledge.items) for job in jobs]
        return each_by_length(lambda batch: self._answer([jobs[each] for each in batch]), sizes, _TOKENS_AT_ONCE)

    def _answer(self, jobs: Sequence[_Job]) -> list[Answer]:
        model = self.model
        words = pad([[model.numbers[token] for token in job.tokens] for job in jobs])
        items = pad_sequence([job.knowledge.items for job in jobs], batch_first=True)
        mask = torch.arange(items.shape[1]) < torch.tensor([len(job.knowledge.items) for job in jobs])[:, None]
        thought = Thought(*(part.cpu() for part in model.network(*(t.to(model.device) for t in (*words, items, mask)))))
        # What the class "no answer" takes is lost to the confidence of the best guess.
        confidences, classes = (thought.logits / model.temperature).softmax(1)[:, 1:].max(1)
        return [
            Answer(
                job.question.text,
                job.question.id,
                confidence=confidence,
                values=[Value.of_text(model.vocabulary.answers[number + 1])],
                explanation=_trace(job, thought, row),
                reasoner=NAME,
            )
            for row, (job, confidence, number) in enumerate(
                zip(jobs, confidences.tolist(), classes.tolist(), strict=True)
            )
        ]


def _trace(job: _Job, thought: Thought, row: int) -> Trace:
    tokens, regions = job.tokens, job.knowledge.regions

    def explain() -> tuple[list[Step], list[Region]]:
        steps, evidence = [], []
        for words, items in zip(thought.words[row].tolist(), thought.items[row].tolist(), strict=True):
            heeded = [Attention(*pair) for pair in zip(tokens, words, strict=False) if pair[1] >= max(words) / 3]
            looked_at = [pair for pair in zip(regions, items, strict=False) if pair[1] >= _LEAST_ATTENTION]
            found = [region for region, weight in looked_at if weight >= max(items) / 2]
            values = [Value.of_text(region.label or region.id) for region in found]
            attention = heeded + [Attention(*pair) for pair in looked_at]
            steps.append(
                Step(f"Attend to: {' '.join(str(each.target) for each in heeded)}", None, values, True, attention)
            )
            evidence += found
        return steps, list(dict.fromkeys(evidence))

    return Trace(explain)

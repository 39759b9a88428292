"""Running the machine, and reading off its best answer and the plan that it followed."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch

from kbqa.scoring.batching import each_by_length
from kbqa.vision.nsm.batch import Problem, collate
from kbqa.vision.nsm.concepts import YES_NO, Mention
from kbqa.vision.nsm.model import Model
from kbqa.vision.nsm.plans import KINDS, Kind
from kbqa.vision.ontology import attribute_type

_BATCH_EDGES = 120_000
_RANKED, _SURELY_THERE = 12, 0.9
_AS_GOOD = 0.9  # the share of the best belief at which another object fits just as well
_LISTED = 8  # of the vocabulary's answers, the most that are weighed against the scene's own


class Guess(NamedTuple):
    problem: Problem
    kind: Kind
    ranking: list[tuple[str, float]]  # answers, best first
    grounded: float  # the share of the best answer's probability that is not a guess from the vocabulary
    chosen: np.ndarray  # (CHAINS, HOPS, SLOTS): the number of each instruction's mention, or -1
    flipped: np.ndarray  # of the same shape
    certainty: float  # of the least certain instruction
    beliefs: np.ndarray  # (CHAINS, HOPS, nodes)
    needed: np.ndarray  # (words)

    @property
    def answer(self) -> str:
        return self.ranking[0][0]

    def mention(self, chain: int, hop: int, slot: int) -> Mention | None:
        number = self.chosen[chain, hop, slot]
        return self.problem.mentions[number] if number >= 0 else None

    def depth(self, chain: int) -> int:
        """How many of its hops are in use."""
        linked = [*(self.chosen[chain, :-1, -1] >= 0), False]
        return linked.index(False) + 1 if chain == 0 or (self.chosen[chain, 0] >= 0).any() else 0

    def listing(self) -> list[tuple[str, float]]:
        """For "What is in the picture?": the names of the objects that are surely there, the largest first."""
        if self.kind != "name" or (self.chosen[0, 0] >= 0).any():
            return []
        graph, found = self.problem.graph, dict[str, float]()
        for number in np.argsort(-graph.nodes[: len(graph.objects), 1], kind="stable"):
            if (each := graph.objects[number]).presence >= _SURELY_THERE:
                found[each.name] = max(each.presence, found.get(each.name, 0))
        return list(found.items())

    def all_answers(self) -> list[tuple[str, float]]:
        """The best answer, and those that a scene states just as well: a man may wear both a hat and a coat."""
        if listed := self.listing():
            return listed
        graph, beliefs = self.problem.graph, self.beliefs[0, 0]
        if graph.perceived or self.kind not in ("name", "attribute") or beliefs.max(initial=0) < 0.5:
            return self.ranking[:1]
        fitting = [graph.objects[number] for number in np.flatnonzero(beliefs >= _AS_GOOD * beliefs.max()).tolist()]
        if self.kind == "name":
            stated = {each.name for each in fitting}
        else:
            kind = attribute_type(self.answer)
            stated = {word for each in fitting for word in each.attributes.get(kind, ()) if kind != "attribute"}
        return [pair for pair in self.ranking if pair[0] in stated] if self.answer in stated else self.ranking[:1]


def guess(model: Model, problems: Sequence[Problem]) -> list[Guess]:
    table = model.vocabulary.table.including(text for problem in problems for text in problem.texts())
    device, listed = model.machine.leak.device, (*YES_NO, *model.vocabulary.answers)

    @torch.no_grad()
    def compute(numbers: list[int]) -> list[Guess]:
        some = [problems[number] for number in numbers]
        run = model.machine(collate(some, table, model.vocabulary.answers, device))
        parts = [each.cpu().numpy() for each in (*run.instructions[:4], run.beliefs, *run.outcomes)]
        return [_guess(problem, listed, *rows) for problem, *rows in zip(some, *parts, strict=True)]

    sizes = [len(each.graph.edges) + each.kinship.size + 30 * len(each.words) for each in problems]
    return each_by_length(compute, sizes, _BATCH_EDGES)


def _guess(problem: Problem, listed: Sequence[str], *rows: np.ndarray) -> Guess:
    attention, flips, kinds, needed, beliefs, terms, options, answers, counts = rows
    totals: dict[str, float] = defaultdict(float)
    sources = ((problem.graph.phrases, terms), (problem.options, options), (YES_NO, answers))
    for texts, probabilities in (*sources, ([str(counts.argmax())], counts.max(keepdims=True))):
        for text, probability in zip(texts, probabilities.tolist(), strict=False):  # which drops the padding
            totals[text] += probability
    grounded = dict(totals)
    for number in np.argpartition(-answers, min(_LISTED, len(answers) - 1))[:_LISTED].tolist():
        totals[listed[number]] += float(answers[number]) * (number >= len(YES_NO))
    ranking = sorted(totals.items(), key=lambda pair: -pair[1])[:_RANKED]
    # Two mentions of one phrase are the same instruction.
    same = np.eye(attention.shape[-1], dtype=np.float32)
    concepts = [each.term.concept if each.term else each.start for each in problem.mentions]
    same[1 : len(concepts) + 1, 1 : len(concepts) + 1] = [[one == other for other in concepts] for one in concepts]
    return Guess(
        problem,
        KINDS[int(kinds.argmax())],
        ranking,
        grounded.get(ranking[0][0], 0) / (ranking[0][1] + 1e-12),
        attention.argmax(-1) - 1,
        flips > 0,
        float((np.exp(attention) @ same).max(-1).min()),
        beliefs[..., : len(problem.graph.objects)],
        1 / (1 + np.exp(-needed[: len(problem.words)].clip(-30, 30))),
    )

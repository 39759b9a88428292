"""What the machine is trained on, and how wrong it is."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.vision.nsm.batch import Batch, Problem
from kbqa.vision.nsm.concepts import Table
from kbqa.vision.nsm.decoder import NEVER
from kbqa.vision.nsm.graphs import Graph
from kbqa.vision.nsm.machine import Run
from kbqa.vision.nsm.plans import CHAINS, HOPS, KINDS, SLOTS, TOPIC, Plan
from kbqa.vision.ontology import Group, concept

_HOPELESS = 1e-4  # an answer this improbable is most likely a fault in the scene, and teaches little


class Case(NamedTuple):
    text: str
    graph: Graph
    answer: str | None
    plan: Plan | None = None  # known only for a generated question


class Script(NamedTuple):
    """A plan, in the mentions of one question."""

    kind: int
    targets: np.ndarray  # (CHAINS, HOPS, SLOTS, 1 + mentions): what each instruction may attend to
    flips: np.ndarray  # (CHAINS, HOPS, SLOTS): 1 or 0, or -1 where it does not matter
    needed: np.ndarray  # (words)


class Lesson(NamedTuple):
    problem: Problem
    answer: str | None
    script: Script | None


def script_of(plan: Plan, problem: Problem) -> Script:
    wanted: dict[tuple[int, int, int], tuple[Group, str, int]] = {}
    for chain, hops in enumerate(plan.chains):
        for number, hop in enumerate(hops):
            if hop.name:
                wanted[chain, number, 0] = "name", hop.name, -1
            for slot, (word, negated) in enumerate(hop.attributes, 1):
                wanted[chain, number, slot] = "attribute", word, negated
            if hop.relation:
                wanted[chain, number, SLOTS - 1] = "relation", hop.relation, hop.inverse
    for chain, (group, phrase) in enumerate(plan.topics):
        wanted[(chain, *TOPIC)] = group, phrase, -1
    targets = np.zeros((CHAINS, HOPS, SLOTS, 1 + len(problem.mentions)), bool)
    flips, needed = np.full((CHAINS, HOPS, SLOTS), -1, np.int8), np.zeros(len(problem.words), bool)
    targets[..., 0] = True
    for place, (group, phrase, flip) in wanted.items():
        own = concept(group, phrase)
        found = [(n, each) for n, each in enumerate(problem.mentions, 1) if each.term and each.term.concept == own]
        longest = max((each.end - each.start for _, each in found), default=0)
        # A concept that the question only implies leaves its instruction free.
        targets[place], flips[place] = not found, flip
        for number, (start, end, _) in found:
            if end - start == longest:
                targets[(*place, number)] = needed[start:end] = True
    return Script(KINDS.index(plan.kind), targets, flips, needed)


def answer_probabilities(run: Run, batch: Batch, answers: Sequence[str | None], table: Table) -> Tensor:
    """The probability of each question's answer, from wherever it may come."""
    rows = batch.words.new_tensor([table.rows.get(answer or "", -1) for answer in answers])[:, None]
    numbers = batch.words.new_tensor([int(a) if a and a.isdecimal() and len(a) < 9 else -1 for a in answers])[:, None]
    terms, options, listed, counts = run.outcomes
    return (
        (terms * (batch.terms[..., 0] == rows)).sum(1)
        + (options * (batch.mentions[..., 4] == rows)).sum(1)
        + (listed * (batch.answers == rows)).sum(1)
        + (counts * (torch.arange(counts.shape[1], device=counts.device) == numbers)).sum(1)
    )


def loss_of(run: Run, batch: Batch, lessons: Sequence[Lesson], table: Table) -> Tensor:
    answers = [each.answer for each in lessons]
    known = batch.word_mask.new_tensor([answer is not None for answer in answers])
    total = -((answer_probabilities(run, batch, answers, table) + _HOPELESS).log() * known).sum()
    scripts = {number: each.script for number, each in enumerate(lessons) if each.script}
    if not scripts:
        return total / len(lessons)
    attention, flip_logits, kinds, needed_logits, _ = (each[list(scripts)] for each in run.instructions)
    targets, needed = np.zeros(attention.shape, bool), np.full(needed_logits.shape, -1, np.int8)
    for number, script in enumerate(scripts.values()):
        targets[number, ..., : script.targets.shape[-1]], needed[number, : len(script.needed)] = (
            script.targets,
            script.needed,
        )
    total = total - attention.masked_fill(~torch.from_numpy(targets).to(attention.device), NEVER).logsumexp(-1).sum()
    total = total + functional.nll_loss(
        kinds, batch.words.new_tensor([s.kind for s in scripts.values()]), reduction="sum"
    )
    flips = np.stack([script.flips for script in scripts.values()])
    return (total + _binary_loss(flip_logits, flips) + _binary_loss(needed_logits, needed) / 4) / len(lessons)


def _binary_loss(logits: Tensor, labels: np.ndarray) -> Tensor:
    targets = torch.from_numpy(labels).to(logits)
    return functional.binary_cross_entropy_with_logits(logits, targets, (targets >= 0).to(logits), reduction="sum")

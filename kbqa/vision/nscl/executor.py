"""Runs many programs at once on uncertain scenes. It has no parameters, and gradients pass through it.

A set is a probability for each object, and objects are taken to be independent. The steps of all programs are grouped
by height and operator, so the number of tensor operations does not grow with the number of programs.
"""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.programs.parsing.grammar import Program
from kbqa.scoring.batching import pad
from kbqa.vision.nscl.worlds import Worlds
from kbqa.vision.rendered.language import ATTRIBUTES, GRAMMAR

TRUTHS = ("no", "yes")
NOWHERE, _EVERYWHERE = -2, -1  # the columns of a concept that no object has, and of one that all have
_DOUBT = 1e-4  # left in every certainty, so that odds are finite
_TINY = 1e-12


class Task(NamedTuple):
    program: Program
    arguments: Sequence[Sequence[int]]  # for each operator: the columns of a filter's concepts, or a relation's number
    world: int


class Outcome(NamedTuple):
    """The rows are the steps of all programs, in order. Each step fills the table of its type."""

    starts: list[int]  # the row of each program's first operator, which gives its answer
    sets: Tensor  # (steps, objects); for an object, which one it is
    singleness: Tensor  # (steps): for `unique`, the log-probability that its set has exactly one member
    truths: Tensor  # (steps, 2): no, yes
    values: Tensor  # (steps, concepts)
    numbers: Tensor  # (steps, objects + 1)
    premises: Tensor  # (programs): the log-probability that all references succeed

    def answers(self) -> Tensor:
        """(programs, possible answers), supposing that the premises hold."""
        return torch.cat([table[self.starts] for table in (self.truths, self.values, self.numbers)], 1)

    def answer_at(self, column: int, names: Sequence[str]) -> str:
        concept = column - len(TRUTHS)
        if concept < 0:
            return TRUTHS[column]
        return names[concept] if concept < self.values.shape[1] else str(concept - self.values.shape[1])

    def likelihoods(self, answers: Sequence[str], names: Sequence[Sequence[str]]) -> Tensor:
        """The probability that each program gives its item of `answers`, whose world has those concept `names`."""
        table = functional.pad(self.answers(), (0, 1))
        impossible = table.shape[1] - 1
        columns = [min(self._column(*pair, impossible), impossible) for pair in zip(answers, names, strict=True)]
        return table.gather(1, torch.tensor(columns, device=table.device)[:, None])[:, 0]

    def _column(self, answer: str, names: Sequence[str], impossible: int) -> int:
        if answer in TRUTHS:
            return TRUTHS.index(answer)
        if answer in names:
            return len(TRUTHS) + names.index(answer)
        return len(TRUTHS) + self.values.shape[1] + int(answer[:9]) if answer.isdecimal() else impossible


class _Group(NamedTuple):
    """Steps with one operator, whose inputs are ready."""

    arguments: list[Sequence[int]]
    worlds: Tensor
    first: Tensor  # the rows of their inputs
    second: Tensor
    attributes: Tensor


def execute(tasks: Sequence[Task], worlds: Worlds) -> Outcome:
    rows: dict[tuple[int, str], list[tuple[int, int, int, int, int]]] = defaultdict(list)
    arguments: dict[tuple[int, str], list[Sequence[int]]] = defaultdict(list)
    starts, owners = [], list[int]()
    for number, (program, given, world) in enumerate(tasks):
        starts.append(start := len(owners))
        owners += [number] * len(program)
        for key, position, first, second, attribute in _schedule(program):
            rows[key].append((start + position, world, start + first, start + second, attribute))
            arguments[key].append(given[position])
    machine = _Machine(worlds, len(owners))
    for key in sorted(rows):
        targets, *columns = torch.from_numpy(np.array(rows[key])).to(machine.device).unbind(1)
        machine.run(key[1], targets, _Group(arguments[key], *columns))
    premises = machine.singleness.new_zeros(len(tasks))
    premises = premises.index_add(0, torch.tensor(owners, device=machine.device), machine.singleness)
    return Outcome(starts, machine.sets, machine.singleness, machine.truths, machine.values, machine.numbers, premises)


@lru_cache(maxsize=4_096)
def _schedule(program: Program) -> list[tuple[tuple[int, str], int, int, int, int]]:
    """For each step that needs work: its group, its position, those of its inputs, and its attribute."""
    heights, steps, all_inputs = [0] * len(program), [], GRAMMAR.inputs(program)
    for position in reversed(range(len(program))):
        if inputs := all_inputs[position]:
            result = GRAMMAR.operators[program[position]].result
            # What only ends a program waits until the end, and so joins one group whatever its height.
            last = GRAMMAR.max_length + (result != "number")
            heights[position] = 1 + max(heights[each] for each in inputs) if result in ("set", "object") else last
            named = program[inputs[0]] in ATTRIBUTES
            attribute = ATTRIBUTES.index(program[inputs[0]]) if named else 0
            steps.append(((heights[position], program[position]), position, inputs[named], inputs[-1], attribute))
    return steps


class _Machine:
    def __init__(self, worlds: Worlds, steps: int) -> None:
        self.worlds, self.device = worlds, worlds.presence.device
        objects, concepts = worlds.concepts.shape[1:]
        self.sets = torch.ones(steps, objects, device=self.device)  # which is what `scene` gives
        self.singleness = torch.zeros(steps, device=self.device)
        self.truths, self.values, self.numbers = (
            torch.zeros(steps, width, device=self.device) for width in (2, concepts, objects + 1)
        )
        self._concepts = functional.pad(functional.pad(worlds.concepts, (0, 1)), (0, 1), value=1.0).mT

    def run(self, operator: str, targets: Tensor, group: _Group) -> None:
        result = GRAMMAR.operators[operator].result
        if result == "object":
            self.sets[targets], self.singleness[targets] = self._unique(group)
        elif result == "set":
            self.sets[targets] = self._set(operator, group)
        elif result == "number":
            self.numbers[targets] = _count(self._present(group))
        elif result == "value":
            self.values[targets] = self._value(group.first, group)
        else:
            truth = self._truth(operator, group).clamp(0, 1)
            self.truths[targets] = torch.stack([1 - truth, truth], 1)

    def _set(self, operator: str, group: _Group) -> Tensor:
        first = self.sets[group.first]
        if operator in ("intersect", "union"):
            second = self.sets[group.second]
            return first * second if operator == "intersect" else first + second - first * second
        if operator == "same":
            values = self.worlds.values[group.worlds, :, group.attributes]
            return (first[..., None] * _apart(values @ values.mT)).sum(1)
        columns = pad(group.arguments, _EVERYWHERE)[0].to(self.device)
        if operator == "relate":
            return (first[..., None] * _apart(self.worlds.relations[group.worlds, columns[:, 0]])).sum(1)
        fitting = self._concepts[group.worlds[:, None], columns].prod(1)
        return first * (fitting if operator == "filter" else 1 - fitting)

    def _unique(self, group: _Group) -> tuple[Tensor, Tensor]:
        """Which object it is if there is exactly one, and the log-probability of that."""
        members = (self.sets[group.first].clamp(0, 1) * (1 - _DOUBT) + _TINY) * self.worlds.presence[group.worlds]
        odds = members / (1 - members)
        total = odds.sum(1).clamp(min=_TINY**2)
        return odds / total[:, None], torch.log1p(-members).sum(1) + total.log()

    def _truth(self, operator: str, group: _Group) -> Tensor:
        if operator == "exist":
            return 1 - (1 - self._present(group)).prod(1)
        if operator == "member":
            return (self.sets[group.first] * self.sets[group.second]).sum(1)
        if operator == "match":
            return (self._value(group.first, group) * self._value(group.second, group)).sum(1)
        first, second = self.numbers[group.first], self.numbers[group.second]
        if operator == "equal":
            return (first * second).sum(1)
        larger, smaller = (first, second) if operator == "more" else (second, first)
        return (larger[:, 1:] * smaller.cumsum(1)[:, :-1]).sum(1)

    def _present(self, group: _Group) -> Tensor:
        return self.sets[group.first] * self.worlds.presence[group.worlds]

    def _value(self, objects: Tensor, group: _Group) -> Tensor:
        return (self.sets[objects][..., None] * self.worlds.values[group.worlds, :, group.attributes]).sum(1)


def _apart(pairs: Tensor) -> Tensor:
    """No object is related to itself."""
    return pairs * (1 - torch.eye(pairs.shape[-1], device=pairs.device))


def _count(members: Tensor) -> Tensor:
    """The distribution of the number of members, which is Poisson-binomial."""
    counts = functional.pad(members.new_ones(len(members), 1), (0, members.shape[1]))
    for member in members.split(1, 1):
        counts = torch.lerp(counts, counts.roll(1, 1), member)
    return counts

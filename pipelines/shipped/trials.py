"""Tries the ranker on questions that it has not learnt from, and trains the judge on how it did."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from kbqa.datasets.generated import GeneratedQuestion
from kbqa.errors import ProgramError
from kbqa.pipelines.answering import is_empty
from kbqa.pipelines.lessons import menus_for
from kbqa.pipelines.stages import graph_stages
from kbqa.programs.search.exercises import Exercise, Solver
from kbqa.programs.search.judge import Case, Judge, describe
from kbqa.programs.search.model import Model
from kbqa.programs.search.searcher import program_of
from kbqa.scoring.batching import shuffled_batches
from kbqa.scoring.training import Objective, TrainingSettings, seed_everything, train
from kbqa.workspace import Workspace

Rows = tuple[tuple[str, ...], ...]
_RIVALS = 4
_UNANSWERABLE_WEIGHT = 2  # a newcomer to a graph asks for what it lacks more often than the trials do


class Trial(NamedTuple):
    """One question's programs, best first."""

    cases: list[Case]
    right: list[bool]
    empty: list[bool]
    answerable: bool
    weight: float


class Bench:
    """A model at work on one graph."""

    def __init__(self, workspace: Workspace, model: Model) -> None:
        self.stages = graph_stages(workspace, model)
        self.solver = Solver(self.stages[2], self.stages[3].executor, workspace.names.labels)

    def exercises(self, questions: Sequence[tuple[str, Rows | None]]) -> list[Exercise]:
        menus = menus_for(self.stages, [text for text, _ in questions])
        return [Exercise(menu, answers) for menu, (_, answers) in zip(menus, questions, strict=True)]

    def answered(self, questions: Sequence[GeneratedQuestion]) -> list[Exercise]:
        known: list[tuple[str, Rows | None]] = [(each.text, None) for each in questions if each.program is None]
        for question in questions:
            with suppress(ProgramError):
                if question.program:
                    rows = self.solver.rows(self.solver.executor.results([question.program])[0])
                    known.append((question.text, tuple(tuple(v.label if v else "" for v in row) for row in rows)))
        return self.exercises(known)

    def trials(self, exercises: Sequence[Exercise], weight: float = 1.0) -> Iterator[Trial]:
        search = self.solver.search
        for exercise, found in zip(exercises, search.find([e.menu for e in exercises], search.beam), strict=True):
            programs = [program_of(each) for each in found[:_RIVALS]]
            empty = list(map(is_empty, programs, self.solver.executor.results(programs)))
            answerable = exercise.answers is not None
            right = [answerable and self.solver.f1(exercise, program) == 1 for program in programs]
            yield Trial(describe(exercise.menu, found)[:_RIVALS], right, empty, answerable, weight)


def fit_judge(trials: Sequence[Trial], epochs: int = 10) -> Judge:
    """Each program's verdict is learnt alone, and a question's right programs also learn to outrank its wrong ones."""
    seed_everything(0)
    judge, trials = Judge(), [trial for trial in trials if trial.cases]
    lengths = [len(trial.cases[0].words) for trial in trials]

    def loss(batch: torch.Tensor) -> torch.Tensor:
        some = [trials[at] for at in batch.tolist()]
        logits = judge(*judge.tensors([case for trial in some for case in trial.cases]))
        logits = logits.gather(1, torch.tensor([[int(empty)] for trial in some for empty in trial.empty]))[:, 0]
        real = torch.tensor([[rank < len(trial.cases) for rank in range(_RIVALS)] for trial in some])
        right = torch.zeros_like(real).masked_scatter(real, torch.tensor([flag for t in some for flag in t.right]))
        table = torch.full(real.shape, -30.0).masked_scatter(real, logits)
        alone = functional.binary_cross_entropy_with_logits(table, right.float(), reduction="none").sum(1)
        ranked = (table.logsumexp(1) - table.masked_fill(~right, -30).logsumexp(1)) * right.any(1)
        weights = [trial.weight * (1 if trial.answerable else _UNANSWERABLE_WEIGHT) for trial in some]
        return ((alone + ranked) * torch.tensor(weights)).mean()

    def draw(random: np.random.Generator) -> list[np.ndarray]:
        return shuffled_batches(len(trials), 64, random, lengths)

    optimizer = torch.optim.AdamW(judge.parameters(), 6e-3, weight_decay=0.05)
    train(judge, [Objective(loss, optimizer)], draw, TrainingSettings(epochs, decay=True, mixed_precision=False))
    return judge


@torch.no_grad()
def best_guesses(judge: Judge, trials: Sequence[Trial]) -> tuple[torch.Tensor, list[bool]]:
    """For each trial, the logit of the program that would be answered, and whether that one is right."""
    logits, right = [], []
    for trial in trials:
        both = judge(*judge.tensors(trial.cases)) if trial.cases else torch.full((1, 2), -30.0)
        chances = torch.where(torch.tensor(trial.empty or [False]), both.amin(1), both[:, 0])
        logits.append(chances.max())
        right.append(bool(trial.cases) and trial.right[int(chances.argmax())])
    return torch.stack(logits), right

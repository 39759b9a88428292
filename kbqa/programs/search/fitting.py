"""Trains the ranker on questions whose actions are known, or known to be one of a few sequences."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.programs.search.batch import UNKNOWN_WORD, Batch, stack
from kbqa.programs.search.grammar import Draft, Grammar
from kbqa.programs.search.menu import Menu
from kbqa.programs.search.operators import OPS
from kbqa.programs.search.ranker import Memory, Progress, Ranker
from kbqa.scoring.batching import shuffled_batches


class Derivation(NamedTuple):
    """A sequence of actions, with what the grammar said at each step."""

    actions: np.ndarray
    allowed: np.ndarray
    fit: np.ndarray


class Lesson(NamedTuple):
    menu: Menu
    derivations: Sequence[Derivation]  # any of them is right; none, if the question has no answer
    content: np.ndarray | None = None  # by token: whether a program must account for it
    weight: float = 1.0


class Noise(NamedTuple):
    """How often training hides each kind of input, so that the ranker cannot lean on it alone."""

    word: float = 0.0
    meaning: float = 0.0
    part_meanings: float = 0.0


def replay(menu: Menu, actions: Sequence[int]) -> Derivation:
    grammar, draft = Grammar(menu), Draft()
    allowed, fit = [], []
    for action in actions:
        allowed.append(grammar.allowed(draft))
        fit.append(grammar.fit(draft))
        draft = grammar.apply(draft, action)
    return Derivation(np.array(actions), np.array(allowed), np.array(fit, np.float16))


def batches_of(lessons: Sequence[Lesson], size: int) -> Callable[[np.random.Generator], list[np.ndarray]]:
    """Draws batches whose lessons need similar padding."""
    steps = np.array([max((len(each.actions) for each in lesson.derivations), default=0) for lesson in lessons])
    many = np.array([len(lesson.derivations) > 1 for lesson in lessons])
    actions = np.array([len(lesson.menu.rows) for lesson in lessons])
    return lambda random: shuffled_batches(len(lessons), size, random, many * 10**6 + (steps + 1) // 2 * 1000 + actions)


def loss(ranker: Ranker, lessons: Sequence[Lesson], noise: Noise) -> Tensor:
    """The mean negative log-probability of building a right program, plus the losses of judging each word."""
    memory = ranker.read(noisy(ranker.collate([lesson.menu for lesson in lessons]), noise))
    likelihoods, covered = replayed(ranker, memory, lessons)
    total = _word_losses(memory, covered, lessons) - likelihoods
    return (total * total.new_tensor([lesson.weight for lesson in lessons])).mean()


def replayed(ranker: Ranker, memory: Memory, lessons: Sequence[Lesson]) -> tuple[Tensor, Tensor]:
    """Each lesson's log-probability of building a right program, and the words that its first derivation covers."""
    if not any(lesson.derivations for lesson in lessons):
        return memory.need.new_zeros(len(lessons)), torch.ones_like(memory.need)
    actions, allowed, fit = (tensor.to(memory.need.device) for tensor in _padded(lessons, memory.keys.shape[1]))
    progress = ranker.begin(memory, actions.shape[2])
    history = [(progress, ranker.attend(memory, progress))]
    for step in actions.unbind(1)[:-1]:
        progress = ranker.advance(memory, *history[-1], step)
        history.append((progress, ranker.attend(memory, progress)))
    # Only the state is a recurrence: all the steps are scored at once.
    states, attentions = zip(*history, strict=True)
    every = Progress(*(torch.cat(tensors, 1) for tensors in zip(*states, strict=True)))
    scores = ranker.score(memory, every, torch.cat(attentions, 1), fit.flatten(1, 2), allowed.flatten(1, 2))
    real = allowed.any(-1)
    taken = (scores.view_as(allowed).gather(-1, actions[..., None])[..., 0] * real).sum(1)
    known = real[:, 0, 0]
    likelihoods = taken.masked_fill(~real[:, 0], -1e4).logsumexp(1) * known
    ends = every.covered.unflatten(1, actions.shape[1:3])[torch.arange(len(lessons)), real[..., 0].sum(1) - 1, 0]
    return likelihoods, torch.where(known[:, None], ends, 1)


def _word_losses(memory: Memory, covered: Tensor, lessons: Sequence[Lesson]) -> Tensor:
    """Teaches which words matter, that a program covers those, and which are foreign to the graph."""
    marks = [np.zeros(0) if lesson.content is None else lesson.content + 1.0 for lesson in lessons]
    marked = stack([*marks, np.zeros(memory.need.shape[1])])[:-1].to(covered.device)
    need = functional.binary_cross_entropy(memory.need, (marked == 2).float(), (marked > 0).float(), reduction="none")
    answerable = torch.tensor([bool(lesson.derivations) for lesson in lessons], device=covered.device)
    # A question has no answer if any one of its words is foreign to the graph. Which one is left to be found.
    alien = (functional.softplus(memory.foreign) * ((marked[:, :-1] != 1) | answerable[:, None])).sum(1)
    foreign = torch.where(answerable, alien, -(1e-4 - (-alien).expm1()).log())
    return (0.2 * need - 0.1 * (marked == 2) * (covered + 0.02).log()).sum(1) + 0.5 * foreign


def _padded(lessons: Sequence[Lesson], width: int) -> tuple[Tensor, Tensor, Tensor]:
    """Actions, what was allowed and the fit, each (lessons, steps, derivations, ...)."""
    steps = max(len(each.actions) for lesson in lessons for each in lesson.derivations)
    shape = (len(lessons), steps, max(len(lesson.derivations) for lesson in lessons))
    actions, allowed = np.zeros(shape, np.int64), np.zeros((*shape, width), bool)
    fit = np.zeros((*shape, width - OPS), np.float32)
    for row, lesson in enumerate(lessons):
        for column, derivation in enumerate(lesson.derivations):
            length, size = derivation.allowed.shape
            actions[row, :length, column] = derivation.actions
            allowed[row, :length, column, :size] = derivation.allowed
            fit[row, :length, column, : size - OPS] = derivation.fit
    return torch.from_numpy(actions), torch.from_numpy(allowed), torch.from_numpy(fit)


def noisy(batch: Batch, noise: Noise) -> Batch:
    def hidden(rate: float, *shape: int) -> Tensor:
        return torch.rand(*shape, device=batch.word_ids.device) < rate

    questions, tokens = batch.word_ids.shape
    # Whole questions lose their words too, as one in another language does.
    unknown = hidden(noise.word, questions, tokens) | hidden(noise.word / 2, questions, 1)
    return batch._replace(
        word_ids=batch.word_ids.masked_fill(unknown, UNKNOWN_WORD),
        word_meanings=batch.word_meanings * ~(hidden(noise.meaning, questions, tokens) & ~unknown)[..., None],
        part_meanings=batch.part_meanings * ~hidden(noise.part_meanings, questions, 1, 1),
    )

"""Trains the checker to tell a question's program from one that only comes close."""

import random
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from kbqa.programs.search.batch import stack
from kbqa.programs.search.beam import Beam, search
from kbqa.programs.search.checker import parts_used, rows_used
from kbqa.programs.search.fitting import Derivation, Lesson, Noise, noisy
from kbqa.programs.search.menu import Menu
from kbqa.programs.search.operators import OPS
from kbqa.programs.search.ranker import Ranker
from kbqa.scoring.batching import shuffled_batches
from kbqa.scoring.training import Objective, TrainingSettings, train

_NOISE = Noise(word=0.1, meaning=0.1, part_meanings=0.25)
_SPELT_OUT = 0.9


class _Contrast(NamedTuple):
    menu: Menu
    rows: np.ndarray  # (2, 1 + parts): those of the right program, then of the wrong one; none, if there is no such
    tokens: np.ndarray  # (2, tokens): those that each leaves for its parts to explain
    weight: float  # of the wrong program


def fit_checker(ranker: Ranker, lessons: Sequence[Lesson], epochs: int = 3) -> None:
    draws = random.Random(0)
    contrasts = [
        _contrast(menu, derivations[0].actions.tolist(), _near_miss(menu, derivations[0], draws), 0.5)
        for menu, derivations, *_ in lessons
        if derivations
    ]
    hopeless = [lesson.menu for lesson in lessons if not lesson.derivations]
    for menu, found in zip(hopeless, search(ranker, hopeless, Beam(width=2)), strict=True):
        contrasts += [_contrast(menu, (), best.draft.actions, 1.5) for best in found[:1]]
    sizes = [len(each.menu.tokens) // 3 * 100 + len(each.menu.chosen) for each in contrasts]

    def loss(batch: Tensor) -> Tensor:
        some = [contrasts[at] for at in batch.tolist()]
        logits = ranker.checker(noisy(ranker.collate([each.menu for each in some]), _NOISE))
        rows = stack([*(each.rows for each in some), np.zeros((2, logits.shape[1]))], bool)[:-1].to(logits.device)
        tokens = stack([each.tokens for each in some]).to(logits.device)
        explained = logits[:, None].masked_fill(~rows[..., None], -30).logsumexp(2)
        right, wrong = (functional.softplus(-explained) * tokens).sum(2).unbind(1)
        # A wrong program leaves at least one word unexplained. Which one is left to be found.
        missed = -(1e-3 - (-wrong).expm1()).log() * wrong.new_tensor([each.weight for each in some])
        return (right * rows[:, 0, 0] + missed * rows[:, 1, 0]).mean()

    optimizer = torch.optim.AdamW(ranker.checker.parameters(), 3e-3, weight_decay=0.05, fused=True)
    settings = TrainingSettings(epochs, warmup=0.03, decay=True, mixed_precision=False, max_gradient_norm=2.0)
    train(ranker.checker, [Objective(loss, optimizer)], lambda d: shuffled_batches(len(sizes), 96, d, sizes), settings)


def _contrast(menu: Menu, right: Sequence[int], wrong: Sequence[int], weight: float) -> _Contrast:
    rows, tokens = np.zeros((2, 1 + len(menu.chosen)), bool), np.zeros((2, len(menu.tokens)), bool)
    first = OPS + menu.first_mention
    for side, actions in enumerate((right, wrong)):
        if actions:
            rows[side, rows_used(*parts_used(menu, actions), menu)] = True
            tokens[side] = ~menu.spans[[action - first for action in actions if action >= first]].any(0)
    return _Contrast(menu, rows, tokens, weight)


def _without_value(menu: Menu, actions: list[int], draws: random.Random) -> list[int]:
    """The actions, less a condition such as "female" and the hop that tests it."""
    first = OPS + menu.first_mention
    mentions = {step: menu.mentions[action - first] for step, action in enumerate(actions) if action >= first}
    values = [step for step, each in mentions.items() if each.links and menu.text[each.start : each.end].islower()]
    values = [step for step in values if mentions[step].links[0].node.term.type == "literal"]
    if not values or draws.random() < 0.5:
        return []
    step = draws.choice(values)
    return [action for at, action in enumerate(actions) if at not in (step, step - 1 if step else 1)]


def _near_miss(menu: Menu, derivation: Derivation, draws: random.Random) -> list[int]:
    """The actions, less a value, or with a relation or class exchanged for what might be taken in its absence."""
    actions = derivation.actions.tolist()
    if fewer := _without_value(menu, actions, draws):
        return fewer
    steps = [step for step, action in enumerate(actions) if OPS <= action < OPS + menu.first_mention]
    if not steps:
        return []
    likeness = menu.match[:, :, :3].max(2).astype(np.float32)
    # Mostly one that the question words: leaving out a silent link would show nowhere.
    weights = [max(likeness[menu.rows[actions[step] - OPS]].max(), 0.1) for step in steps]
    (step,) = draws.choices(steps, weights)
    lost = menu.rows[actions[step] - OPS]
    words = likeness[lost] >= 0.8 * likeness[lost].max()
    rivals = np.flatnonzero(derivation.allowed[step, OPS : OPS + menu.first_mention])
    closeness = likeness[menu.rows[rivals]][:, words].max(1, initial=0)
    fair = (menu.rows[rivals] != lost) & (closeness < _SPELT_OUT)
    if not fair.any():
        return []
    rival = draws.choices(rivals[fair].tolist(), np.exp(8 * closeness[fair]).tolist())[0]
    return [OPS + rival if action >= OPS and menu.rows[action - OPS] == lost else action for action in actions]

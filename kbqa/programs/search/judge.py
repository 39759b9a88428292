"""Estimates how likely a found program is to be right.

The ranker always finds something. The judge looks at how surely it did, and at which words the program leaves
unexplained. It is small and reads no word identities, so that what it learns holds on other graphs.
"""

from collections.abc import Collection, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from kbqa.programs import language as lang
from kbqa.programs.search.batch import stack
from kbqa.programs.search.beam import Found
from kbqa.programs.search.checker import parts_used, rows_used
from kbqa.programs.search.menu import LINKED, QUANTIFIED, Menu
from kbqa.programs.search.operators import OPS
from kbqa.words import STOP_WORDS

_WORD_CLUES, _PROGRAM_CLUES, _POOLED = 29, 32, 8
_DOUBT, _ALL_EXPLAINED = 25, 28  # where the checker's verdicts are among those clues
_UNEXPLAINED, _BENEFIT_OF_DOUBT = 0.35, 0.15


class Case(NamedTuple):
    words: np.ndarray  # (tokens, clues)
    program: np.ndarray

    @property
    def unexplained(self) -> np.ndarray:
        """The tokens that the checker finds nothing in the program for."""
        return np.flatnonzero(self.words[:, _DOUBT] > _UNEXPLAINED)


class Judge(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.word = nn.Sequential(nn.Linear(_WORD_CLUES, 24), nn.ReLU(), nn.Linear(24, _POOLED), nn.ReLU())
        self.program = nn.Sequential(nn.Linear(_PROGRAM_CLUES + 2 * _POOLED, 32), nn.ReLU(), nn.Linear(32, 2))
        self.direct = nn.Linear(_PROGRAM_CLUES, 1)

    def forward(self, words: Tensor, program: Tensor) -> Tensor:
        """Two logits a case: given that its result has something in it, and given that it is empty."""
        concerns = self.word(words) * words[..., -1:]
        pooled = torch.cat([concerns.sum(1).log1p(), concerns.amax(1), program], -1)
        logits = self.program(pooled) + self.direct(program)
        # On a small graph a program has few rivals, and wins surely even when it leaves a word unexplained.
        ceiling = (program[:, _ALL_EXPLAINED, None].sqrt() + _BENEFIT_OF_DOUBT).logit(1e-4)
        return logits if self.training else logits.minimum(ceiling)

    def tensors(self, cases: Sequence[Case]) -> tuple[Tensor, Tensor]:
        device = self.direct.weight.device
        return stack([case.words for case in cases]).to(device), stack([case.program for case in cases]).to(device)


def describe(menu: Menu, programs: Sequence[Found], familiar: Collection[str] = ()) -> list[Case]:
    """A case for each program. `familiar` words have been seen in answered examples, so they need no likeness."""
    shared = np.zeros((len(menu.tokens), _WORD_CLUES), np.float32)
    shared[:, 13:21] = menu.token_features[:, [0, 1, 8, 10, 11, 13, 18, 19]]
    shared[:, 21] = menu.token_features[:, LINKED].max(1)
    shared[:, 22] = [token.word in STOP_WORDS or not token.word.isalnum() for token in menu.tokens]
    shared[:, -1] = 1  # tells a token from padding
    known = np.array([token.word in familiar for token in menu.tokens])
    scores = [found.score for found in programs]
    return [
        _case(menu, found, shared.copy(), known, max([*scores[:rank], *scores[rank + 1 :], found.score - 6]))
        for rank, found in enumerate(programs)
    ]


def _case(menu: Menu, found: Found, words: np.ndarray, known: np.ndarray, rival: float) -> Case:
    actions = [action - OPS for action in found.draft.actions if action >= OPS]
    hops, classes = parts_used(menu, found.draft.actions)
    mentioned = [action - menu.first_mention for action in actions if action >= menu.first_mention]
    links = [menu.mentions[at].links[0] for at in mentioned if menu.mentions[at].links]
    by_hop = menu.match[menu.rows[hops]]
    words[:, 4:9] = by_hop.max(0, initial=0)[:, [0, 1, 2, 3, 6]]
    words[:, 9:12] = menu.match[menu.rows[classes]].max(0, initial=0)[:, [0, 2, 3]]
    for at in mentioned:
        words[menu.spans[at], 12] = menu.mentions[at].links[0].score if menu.mentions[at].links else 1
    words[known, 4:7] = 1
    words[:, 23] = found.owed * ~known
    words[:, 24] = found.foreign * ~known
    explained = np.logaddexp.reduce(found.explained[rows_used(hops, classes, menu)])
    surprise = np.logaddexp(0, -explained) * ((words[:, 12] == 0) & ~known)
    words[:, _DOUBT], words[:, 26] = -np.expm1(-surprise), np.log(surprise + 0.01) / 3
    words[:, 27] = words[:, _DOUBT] * found.need
    likeness = np.maximum(np.clip(2 * words[:, 4:12].max(1) - 0.3, 0, 1), words[:, 12] > 0)
    words[:, 0], words[:, 1] = found.need, found.need * (1 - likeness)
    words[:, 2], words[:, 3] = found.need * (1 - found.covered), found.covered

    wording = by_hop[:, :, :3].max((1, 2), initial=0)
    detected = menu.detector_scores[hops]
    program = found.draft.program
    clues = [
        max(found.score, -12) / 3,
        np.exp(found.score),
        max(found.score - rival, -6) / 3,
        max(found.weakest, -8) / 3,
        len(found.draft.actions) / 8,
        len(hops) / 3,
        wording.min(initial=1),
        wording.max(initial=0),
        by_hop[:, :, 5].max(1, initial=0).min(initial=1),
        detected.max(initial=0) / 10,
        max(detected.max() - menu.detector_scores.max(), -16) / 8 if hops else 0,
        bool(links),
        min((link.score for link in links), default=1),
        any(link.match in ("partial", "misspelt") for link in links),
        len(classes) > 0,
        isinstance(program, lang.Exists),
        isinstance(program, lang.Aggregate | lang.Summary | lang.Difference),
        isinstance(program, lang.Table),
        len(actions) > 1 and menu.fit[actions[0], actions[1]] < 0,
        min(words[:, 1].sum(), 3),
        min(words[:, 2].sum(), 3),
        min(len(menu.tokens), 30) / 15,
        words[:, 1].max(),
        words[:, 23].max(),
        (words[:, 23] * words[:, 21]).max(),
        (words[:, 23] * menu.token_features[:, QUANTIFIED]).max(),
        words[:, 24].max(),
        np.log(min(words[:, 24].sum(), 1) + 0.01) / 2,
        np.exp(-surprise.sum()),
        np.log(surprise.sum() + 0.02) / 2,
        words[:, _DOUBT].max(),
        sum(hop.inverse for hop in (menu.parts.hops[menu.hops[at]] for at in hops)) / 3,
    ]
    return Case(words, np.array(clues, np.float32))
